"""Warnings: what is allowed, but seldom meant."""

from collections.abc import Iterator

from paraph.engine.scheme.checks.review import Review
from paraph.engine.scheme.document import Path
from paraph.engine.scheme.model import ANYONE, UNSATISFIED, Activity, Scheme, Transition

Advice = Iterator[tuple[Path, str]]


def advise(review: Review) -> Advice:
    scheme = review.scheme
    read = {chain[: 3 if chain[0] == "steps" else 2] for chain in review.reading.chains}
    transitions = [each for activity in scheme.activities.values() for each in activity.transitions]
    joins = any(transition.join for transition in transitions)
    for name, activity in scheme.activities.items():
        path = ("activities", name)
        if name not in review.depths:
            yield path, f"Nothing leads to '{name}'. Add a transition to it, or remove it."
            continue
        if not (activity.final or activity.transitions or (activity.parallel and not joins)):
            remedy = "Add a transition, or `final: true`."
            if review.depths[name]:
                remedy = "Add a transition, such as `{join: true}`."
            yield path, f"'{name}' is a dead end: a process waits there for good. {remedy}"
        yield from _unreachable_transitions(path, activity)
        if _decides_nothing(name, activity, read):
            remedy = f"Add a transition for each `outcome`, or read `steps.{name}.action`."
            yield (*path, "task"), f"Nothing reads this decision: any answer goes on. {remedy}"
        if why := _why_in_no_inbox(scheme, activity):
            yield path, f"The commands at '{name}' reach nobody's inbox. {why}"
    offered = {transition.command for transition in transitions if transition.command}
    for name in scheme.commands:
        if name not in offered:
            hint = review.hint(name, offered) or " Use it in a transition, or remove it."
            yield ("commands", name), f"No transition has the command '{name}'.{hint}"


def _unreachable_transitions(path: Path, activity: Activity) -> Advice:
    task = activity.task
    waits = task or activity.job or activity.parallel
    certain: set[object] = set()  # what an earlier transition always takes
    leaves_at_once = any(map(_always_leaves, activity.transitions)) and not waits
    for number, transition in enumerate(activity.transitions):
        trigger = transition.command, transition.outcome, transition.timer_name
        guard = repr((transition.allow, transition.restrict)) if transition.command else None
        any_answer = transition.outcome not in (None, UNSATISFIED) and (None,) * 4 in certain
        place = (*path, "transitions", number)
        if leaves_at_once and not transition.is_automatic:
            yield place, "This never fires: another always leaves at once. Give that one an `if`."
        elif transition.fork:
            continue
        elif any_answer or {(*trigger, guard), (*trigger, None)} & certain:
            yield place, "This never fires: an earlier transition always does. Move this one up."
        elif transition.if_ is None:
            for_all = transition.restrict is None and _allowed(transition) == [ANYONE]
            certain.add((*trigger, None if for_all else guard))
    if task and task.timeout_edge and task.due_in_seconds is None and activity.due is None:
        yield (*path, "task", "timeout_edge"), "The task never expires. Add `due_in_seconds`."


def _always_leaves(transition: Transition) -> bool:
    return transition.is_automatic and transition.if_ is None and not transition.fork


def _allowed(transition: Transition) -> list[str]:
    return transition.allow.actors if transition.allow else []


def _decides_nothing(name: str, activity: Activity, read: set[tuple[str, ...]]) -> bool:
    task = activity.task
    if not task or len(task.choices) < 2 or task.response_condition or task.for_each:
        return False
    if any(transition.outcome not in (None, UNSATISFIED) for transition in activity.transitions):
        return False
    ways = [(), ("action",), ("outcome",), ("group",)]
    outputs = ("steps", name), ("__human_response",)
    return not read & {("steps",), *((*output, *way) for output in outputs for way in ways)}


def _why_in_no_inbox(scheme: Scheme, activity: Activity) -> str | None:
    commands = [transition for transition in activity.transitions if transition.command]
    if not commands or activity.task or activity.job or activity.parallel or activity.final:
        return None
    if not scheme.inbox.enabled:
        return None
    if not scheme.inbox.keep_reverse_only:
        commands = [transition for transition in commands if transition.classifier == "direct"]
    if not commands:
        return "Give one `classifier: direct`, or set `inbox.keep_reverse_only`."
    actors = {actor for transition in commands for actor in _allowed(transition)} - {ANYONE}
    if not actors:
        return "`anyone` names nobody: allow a user, a group or an actor."
    if scheme.inbox.actors is not None and not (actors := actors & {*scheme.inbox.actors}):
        return "Add one of their actors to `inbox.actors`."
    only_check = {name for name, rule in scheme.rules.items() if rule.identities is None}
    if all(actor in scheme.actors and scheme.actors[actor].rule in only_check for actor in actors):
        return "A rule with only `check` names nobody: give it `identities`."
    return None
