"""Facts about a scheme's shape that the runtime and the checks both need."""

from collections.abc import Callable, Iterator

from paraph.engine.scheme.model import Activity, Scheme, Transition


def exits(activity: Activity) -> Iterator[tuple[str, int]]:
    """Each activity that can come next, and how much deeper among branches it lies."""
    for transition in activity.transitions:
        if transition.to is not None:
            yield transition.to, _descent(transition)
    for first in activity.parallel:
        yield first, 1
    for edge in activity.on_error, activity.task and activity.task.timeout_edge:
        if edge:
            yield edge, 0


def _descent(transition: Transition) -> int:
    if transition.fork:
        return 1
    return -1 if transition.join or transition.exit else 0


def depths(scheme: Scheme) -> dict[str, int]:
    """How many branches deep each reachable activity lies. The main line is 0.

    An activity belongs to the outermost line that reaches it, and a final one to the main line.
    A branch that moves to an outer line's activity therefore moves that line, and so a rejection
    in one branch can never pass for that branch being done.
    """
    found: dict[str, int] = {}
    pending = [(name, 0) for name in (scheme.initial, *(rule.to for rule in scheme.on_change))]
    while pending:
        name, depth = pending.pop()
        if (activity := scheme.activities.get(name)) is None:
            continue
        depth = 0 if activity.final else max(depth, 0)
        if name not in found or depth < found[name]:
            found[name] = depth
            pending += [(target, depth + descent) for target, descent in exits(activity)]
    return found


def region(scheme: Scheme, depth_of: dict[str, int], source: str, first: str) -> set[str]:
    """Where a parent may rest while its branch, forked from `source` to `first`, lives on."""
    depth = depth_of.get(source, 0)
    inside = _spread(scheme, first, lambda name: depth_of.get(name, 0) > depth, any_way=True)
    merges = {name for name in inside if depth_of.get(name, 0) <= depth}
    return merges | _spread(scheme, source, lambda name: name == source or name not in merges)


def _spread(
    scheme: Scheme, start: str, goes_on: Callable[[str], bool], any_way: bool = False
) -> set[str]:
    reached, pending = {start}, [start]
    while pending:
        if not goes_on(name := pending.pop()):
            continue
        for transition in scheme.activities[name].transitions:
            forward = transition.classifier != "reverse" and not transition.fork
            if transition.to and transition.to not in reached and (any_way or forward):
                reached.add(transition.to)
                pending.append(transition.to)
    return reached
