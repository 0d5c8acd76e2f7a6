"""Facts about a scheme's shape that the runtime and the checks both need."""

from collections.abc import Callable, Iterable, Iterator

from paraph.engine.scheme.model import Activity, Scheme, Transition


def exits(activity: Activity) -> Iterator[tuple[str, int]]:
    """Each activity that can come next, and how much deeper among branches it lies."""
    for transition in activity.transitions:
        if transition.to is not None:
            yield transition.to, _descent(transition)
    for first in activity.parallel:
        yield first, 1
    for edge in _fallbacks(activity):
        yield edge, 0


def _fallbacks(activity: Activity) -> list[str]:
    edges = activity.on_error, activity.task.timeout_edge if activity.task else None
    return [edge for edge in edges if edge]


def _descent(transition: Transition) -> int:
    if transition.fork:
        return 1
    return -1 if transition.join or transition.exit else 0


def reachable_depths(scheme: Scheme) -> dict[str, int]:
    """How many branches deep each reachable activity lies. The main line is 0.

    An activity belongs to the outermost line that reaches it, and a final one to the main line.
    A branch that moves to an outer line's activity therefore moves that line, and so a rejection
    in one branch can never pass for that branch being done.
    """
    starts = dict.fromkeys([scheme.initial, *(rule.to for rule in scheme.on_change)], 0)
    while True:
        found = _depths_from(scheme, starts, {})
        if not (lifted := dict(_turns_out_of_branches(scheme, found))):
            return found
        starts |= lifted


def _turns_out_of_branches(scheme: Scheme, depth_of: dict[str, int]) -> Iterator[tuple[str, int]]:
    """Each target of a reverse transition that leads only to an outer line, with that line's depth.

    A rework step that only the branches turn back to is still the whole review's, not one branch's.
    """
    turns = (
        (source, each.to)
        for source, depth in depth_of.items()
        for each in scheme.activities[source].transitions
        if depth and each.classifier == "reverse" and each.to and depth_of.get(each.to) == depth
    )
    for source, target in turns:
        if (outer := _line_led_to(scheme, depth_of, source, target)) is not None:
            yield target, outer


def _line_led_to(scheme: Scheme, depth_of: dict[str, int], source: str, start: str) -> int | None:
    """None if the branch can come back to `source` from `start`, or can end as a branch does."""
    depth, activities = depth_of[start], scheme.activities

    def next_on_line(name: str) -> list[str]:
        ways = exits(activities[name]) if depth_of[name] == depth else ()
        return [to for to, descent in ways if not descent and to in depth_of]

    reached = spread(start, next_on_line)
    inside = {name for name in reached if depth_of[name] == depth}
    can_end = any(
        each.join or each.exit for name in inside for each in activities[name].transitions
    )
    outer = (depth_of[name] for name in reached - inside if not activities[name].final)
    return None if can_end or source in inside else max(outer, default=None)


def depths(scheme: Scheme) -> dict[str, int]:
    """Of every activity. What only `setState` can reach starts on the main line."""
    found = reachable_depths(scheme)
    targets = {target for activity in scheme.activities.values() for target, _ in exits(activity)}
    for name in sorted(scheme.activities, key=lambda name: name in targets):
        found |= _depths_from(scheme, {name: 0}, found)
    return found


def _depths_from(scheme: Scheme, starts: dict[str, int], settled: dict[str, int]) -> dict[str, int]:
    found: dict[str, int] = {}
    pending = list(starts.items())
    while pending:
        name, depth = pending.pop()
        if name in settled or (activity := scheme.activities.get(name)) is None:
            continue
        depth = 0 if activity.final else max(depth, 0)
        if name not in found or depth < found[name]:
            found[name] = depth
            pending += [(target, depth + descent) for target, descent in exits(activity)]
    return found


def within_branch(scheme: Scheme, depth_of: dict[str, int], first: str) -> set[str]:
    """The activities of the branch that starts at `first`, and of its own branches."""
    activities, depth = scheme.activities, depth_of[first]
    return spread(
        first, lambda name: (to for to, _ in exits(activities[name]) if depth_of[to] >= depth)
    )


def region(scheme: Scheme, depth_of: dict[str, int], source: str, first: str) -> set[str]:
    """Where a parent may rest while its branch, forked from `source` to `first`, lives on."""
    inside = within_branch(scheme, depth_of, first)
    merges = {to for name in inside for to in _onward(scheme.activities[name])} - inside

    def up_to_merges(name: str) -> Iterable[str]:
        return _onward(scheme.activities[name]) if name == source or name not in merges else ()

    return merges | spread(source, up_to_merges)


def lies_ahead(scheme: Scheme, here: str, there: str) -> bool:
    """Whether `there` is a stage still to come: on the way from `here` to an end, and not back."""

    def ahead_of(start: str) -> set[str]:
        return spread(start, lambda name: _onward(scheme.activities[name]))

    beyond = ahead_of(there)
    leads_to_an_end = any(scheme.activities[name].final for name in beyond - {there})
    return leads_to_an_end and here not in beyond and there in ahead_of(here)


def _onward(activity: Activity) -> list[str]:
    """Where the line itself can go next without turning back."""
    ways = (each for each in activity.transitions if each.classifier != "reverse" and not each.fork)
    return [each.to for each in ways if each.to] + _fallbacks(activity)


def spread(start: str, next_to: Callable[[str], Iterable[str]]) -> set[str]:
    reached, pending = {start}, [start]
    while pending:
        new = set(next_to(pending.pop())) - reached
        reached |= new
        pending += new
    return reached
