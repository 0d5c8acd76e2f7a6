"""Which commands someone may execute, and executing one."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from paraph.engine.access import ADMIN, Caller
from paraph.engine.errors import (
    CommandNotAvailable,
    Conflict,
    Forbidden,
    InvalidInput,
    did_you_mean,
)
from paraph.engine.records import Classifier, Command
from paraph.engine.runtime import actors
from paraph.engine.runtime.flow import Flow, choose
from paraph.engine.runtime.parameters import command_inputs
from paraph.engine.runtime.scope import Scope
from paraph.engine.runtime.state import Branch, Ending
from paraph.engine.runtime.step import Step
from paraph.engine.scheme.model import Transition
from paraph.engine.values import check_json, differences


@dataclass(slots=True)
class Route:
    """The transitions of one command that one identity may take at one wait."""

    branch: Branch
    represented: str
    transitions: list[Transition]


def command_transitions(step: Step, branch: Branch) -> list[Transition]:
    if step.is_halted:
        return []
    return [each for each in step.activity(branch).transitions if each.command is not None]


def as_command(step: Step, branch: Branch, transition: Transition, absent: str | None) -> Command:
    assert branch.wait and transition.command is not None
    classifier = Classifier(transition.classifier)
    return Command(transition.command, branch.wait.id, step.deployment.key, classifier, absent)


async def may_take(
    scope: Scope, transition: Transition, actor: str, represented: str, is_admin: bool = False
) -> bool:
    """Allow is checked for the represented identity, and restrict for both."""
    assert transition.allow
    if not await actors.permitted(scope, transition.allow, transition.restrict, {represented}):
        return False
    if actor == represented:
        return True
    fit = actors.unrestricted if is_admin else actors.fit_to_take_over
    return bool(await fit(scope, transition.restrict, {actor}))


async def available(step: Step, identity_id: str, check_conditions: bool) -> list[Command]:
    """What the identity may execute now, in their own right or else as a substitute."""
    found: dict[tuple[str, str], Command] = {}
    for represented in (identity_id, *step.directory.represented_by(identity_id)):
        step.actor, step.represented = identity_id, represented
        for branch, wait in step.state.waits():
            scope = Scope(step, branch)
            for transition in command_transitions(step, branch):
                key = wait.id, transition.command or ""
                if key in found or not await may_take(scope, transition, identity_id, represented):
                    continue
                if not check_conditions or await could_hold(scope, transition):
                    absent = None if represented == identity_id else represented
                    found[key] = as_command(step, branch, transition, absent)
    return list(found.values())


async def could_hold(scope: Scope, transition: Transition) -> bool:
    """A condition that may read the command's inputs cannot be judged before they are given."""
    assert transition.command is not None
    step = scope.step
    if transition.if_ is None:
        return True
    inputs = step.deployment.command(transition.command).inputs
    scope = Watchful(step, scope.branch, {*inputs, step.scheme.history.comment_parameter})
    step.command, before = transition.command, step.command
    try:
        return await scope.satisfies(transition.if_)
    except ReadsInput:
        return True
    finally:
        step.command = before


class ReadsInput(BaseException):
    """Not an Exception, so that it passes through the evaluator's own error handling."""


class Watchful(Scope):
    def __init__(self, step: Step, branch: Branch, unknown: Collection[str]) -> None:
        super().__init__(step, branch)
        self._unknown = unknown

    def lookup(self, name: str) -> Any:
        if name in self._unknown:
            raise ReadsInput
        return super().lookup(name)


async def execute(
    step: Step,
    caller: Caller,
    command: str,
    given: dict[str, Any],
    on_behalf_of: str | None,
    wait_ids: Collection[str],
) -> None:
    """Execute a command at one of `wait_ids`: the wait that was named, or those open on arrival."""
    route = await _route(step, caller, command, on_behalf_of, wait_ids)
    branch, scope = route.branch, Scope(step, route.branch)
    step.represented, step.command = route.represented, command
    allowed = [
        await actors.eligible(scope, each.allow, each.restrict) for each in route.transitions
    ]

    before = step.parameters(branch)
    if inputs := _inputs(step, command, given):
        step.replace_parameters(branch, before | inputs)
        check_json(step.parameters(branch), "parameters", step.limits)
    chosen = await choose(scope, route.transitions)
    if not chosen:
        step.replace_parameters(branch, before)
        raise CommandNotAvailable(
            f"No condition of '{command}' holds at {branch.activity}.{await _instead(step, caller)}"
        )

    taken = next(n for n, each in enumerate(route.transitions) if each is chosen[-1])
    row = step.decide(branch, command, allowed[taken])
    if inputs:
        lasting = {k: v for k, v in inputs.items() if k not in step.deployment.temporary}
        row.changes = differences(before, before | lasting) or None
    flow = Flow(step)
    flow.follow(branch, chosen, command, row, keeps_wait_with=before)
    await flow.run()


def _inputs(step: Step, command: str, given: dict[str, Any]) -> dict[str, Any]:
    """The comment may come as the comment parameter too, and is passed on as one if declared."""
    declared, name = step.deployment.command(command), step.scheme.history.comment_parameter
    given = dict(given)
    if step.comment is None and (comment := given.get(name)) is not None:
        if not isinstance(comment, str):
            raise InvalidInput.at(f"parameters.{name}", "A comment must be text.")
        step.comment = comment
    if declared.comment == "required" and not (step.comment or "").strip():
        raise InvalidInput.at("comment", f"'{command}' needs a comment that says why.")
    if name not in declared.inputs:
        given.pop(name, None)
    elif step.comment is not None:
        given.setdefault(name, step.comment)
    inputs = command_inputs(step.deployment, command, given)
    if step.comment is not None and name in step.deployment.temporary:
        inputs = inputs | {name: step.comment}
    return inputs


async def _route(
    step: Step, caller: Caller, command: str, on_behalf_of: str | None, wait_ids: Collection[str]
) -> Route:
    actor, is_admin = caller.identity_id, caller.has(ADMIN)
    offering = [
        (branch, transitions)
        for branch, wait in step.state.waits()
        if wait.id in wait_ids
        and (transitions := [t for t in command_transitions(step, branch) if t.command == command])
    ]
    absent = step.directory.represented_by(actor)
    if on_behalf_of not in (None, actor, *absent) and not is_admin:
        raise Forbidden(
            f"Acting for {step.name_of(on_behalf_of or '')} takes the role admin, "
            "or being their substitute now."
        )
    for represented in [[on_behalf_of]] if on_behalf_of else [[actor], absent]:
        routes = []
        for branch, transitions in offering:
            for each in represented:
                step.represented, scope = each, Scope(step, branch)
                by_role = is_admin and on_behalf_of is not None and each not in absent
                if taken := [
                    t for t in transitions if await may_take(scope, t, actor, each, by_role)
                ]:
                    routes.append(Route(branch, each, taken))
        if len(routes) == 1:
            return routes[0]
        if routes:
            raise _ambiguity(command, routes)
    raise await _refusal(step, caller, command, on_behalf_of, wait_ids, bool(offering))


def _ambiguity(command: str, routes: list[Route]) -> InvalidInput:
    waits = {route.branch.wait.id: route.branch for route in routes if route.branch.wait}
    if len(waits) > 1:
        listed = ", ".join(f"{wait_id} ({branch.activity})" for wait_id, branch in waits.items())
        return InvalidInput.at("waitId", f"Several branches offer '{command}'. Name one: {listed}.")
    listed = ", ".join(route.represented for route in routes)
    return InvalidInput.at("onBehalfOf", f"You stand in for several people. Name one: {listed}.")


async def _refusal(
    step: Step,
    caller: Caller,
    command: str,
    on_behalf_of: str | None,
    wait_ids: Collection[str],
    is_offered: bool,
) -> Exception:
    instead = await _instead(step, caller)
    endings = step.state.endings
    if ended := set(wait_ids) - {wait.id for _, wait in step.state.waits()}:
        ending = next((each for each in reversed(endings) if each.wait_id in ended), None)
        return Conflict(f"That wait has ended.{_told(step, ending)}{instead}")
    lately = _told(step, endings[-1] if endings else None)
    place = ", ".join(b.activity for b, wait in step.state.waits() if wait.id in wait_ids)
    if is_offered:
        who = step.name_of(on_behalf_of or caller.identity_id)
        return Forbidden(
            f"'{command}' at {place} is not for {who}.{lately}{instead} `explain` gives the rule."
        )
    if step.is_halted or not place:
        return CommandNotAvailable(f"The process is {step.process.status}.{lately}")
    names = [t.command or "" for b, _ in step.state.waits() for t in command_transitions(step, b)]
    hint = did_you_mean(command, names)
    return CommandNotAvailable(f"There is no '{command:.100}' at {place}.{hint}{lately}{instead}")


def _told(step: Step, ending: Ending | None) -> str:
    if ending is None:
        return ""
    if ending.by and ending.trigger:
        name = step.name_of(ending.by)
        who = name if name == ending.by else f"{name} ({ending.by})"
        return f" {who} decided {ending.activity} first, with '{ending.trigger}'."
    return f" The wait at {ending.activity} ended by {ending.trigger or 'a change to the process'}."


async def _instead(step: Step, caller: Caller) -> str:
    commands = await available(step, caller.identity_id, check_conditions=False)
    names = ", ".join(dict.fromkeys(f"'{each.name}'" for each in commands))
    return f" You can execute {names}." if names else " You have no command here now."
