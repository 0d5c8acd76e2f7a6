"""Executing a command, or saying why it cannot be."""

from collections.abc import Collection
from typing import Any

from msgspec import Struct

from paraph.engine.access import ADMIN, Caller
from paraph.engine.errors import (
    STEP_FAILURES,
    CommandNotAvailable,
    Conflict,
    Forbidden,
    InvalidInput,
    ParaphError,
    did_you_mean,
)
from paraph.engine.runtime import actors
from paraph.engine.runtime.commands import available, command_transitions, may_take
from paraph.engine.runtime.edits import renew_beside
from paraph.engine.runtime.flow import Flow, choose
from paraph.engine.runtime.parameters import command_inputs
from paraph.engine.runtime.scope import Scope
from paraph.engine.runtime.state import Branch, Ending
from paraph.engine.runtime.step import Step
from paraph.engine.scheme.model import Transition
from paraph.engine.values import check_json, check_text, differences


class Route(Struct):
    """The transitions of one command that one identity may take at one wait."""

    branch: Branch
    represented: str
    transitions: list[Transition]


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
    is_edit = row.changes and row.changes.keys() - step.deployment.cosmetic
    if is_edit and chosen[-1].to == branch.activity and step.owner(branch) is not branch:
        await renew_beside(flow, branch, command)
    flow.follow(branch, chosen, command, row, keeps_wait_with=before)
    await flow.run()


def _inputs(step: Step, command: str, given: dict[str, Any]) -> dict[str, Any]:
    """The comment may come as the comment parameter too, and is passed on as one if declared."""
    declared, name = step.deployment.command(command), step.scheme.history.comment_parameter
    given = dict(given)
    if (comment := given.get(name)) not in (None, ""):
        if not isinstance(comment, str):
            raise InvalidInput.at(f"parameters.{name}", "A comment must be text.")
        if step.comment and step.comment != comment:
            raise InvalidInput.at(f"parameters.{name}", "It differs from `comment`. Give one.")
        check_text(comment, "comment", step.limits)
        step.comment = comment
    if declared.comment == "required" and not (step.comment or "").strip():
        raise InvalidInput.at("comment", f"'{command}' needs a comment that says why.")
    if name not in declared.inputs:
        given.pop(name, None)
    elif step.comment is not None:
        given[name] = step.comment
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
    if on_behalf_of and offering:
        step.represent(on_behalf_of)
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
            if on_behalf_of is None:
                _refuse_second_vote(actor, routes[0])
            return routes[0]
        if routes:
            raise _ambiguity(command, routes)
    raise await _refusal(step, caller, command, on_behalf_of, wait_ids, bool(offering))


def _refuse_second_vote(actor: str, route: Route) -> None:
    """A self-loop keeps its wait, so a substitute's double click would vote for the absent too."""
    branch = route.branch
    loops = any(each.to == branch.activity for each in route.transitions)
    if loops and route.represented != actor and actor in branch.voters:
        raise InvalidInput.at(
            "onBehalfOf", f"You have acted here already. To act for {route.represented}, name them."
        )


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
) -> ParaphError:
    instead, endings = await _instead(step, caller), step.state.endings
    branches = {wait.id: branch for branch, wait in step.state.waits()}
    if ended := set(wait_ids) - branches.keys():
        ending = next((each for each in reversed(endings) if each.wait_id in ended), None)
        return Conflict(f"That wait has ended.{_told(step, ending)}{instead}")
    lately = _told(step, next((each for each in reversed(endings) if each.trigger), None))
    if step.is_halted or not branches:
        return CommandNotAvailable(f"The process is {step.process.status}.{lately}")
    if not wait_ids:
        return Conflict(f"The process began to wait only after this call arrived.{instead}")
    place = ", ".join(branches[wait_id].activity for wait_id in wait_ids)
    if is_offered:
        who = step.name_of(on_behalf_of or caller.identity_id)
        return Forbidden(
            f"'{command}' at {place} is not for {who}.{lately}{instead} `explain` gives the rule."
        )
    names = {t.command or "" for b in branches.values() for t in command_transitions(step, b)}
    hint = did_you_mean(command, names - {command})
    return CommandNotAvailable(f"There is no '{command:.100}' at {place}.{hint}{lately}{instead}")


def _told(step: Step, ending: Ending | None) -> str:
    if ending is None:
        return ""
    if ending.by is None:
        return f" The wait at {ending.activity} ended by {ending.trigger or 'itself'}."
    name = step.name_of(ending.by)
    who = name if name == ending.by else f"{name} ({ending.by})"
    how = f", with '{ending.trigger}'" if ending.trigger else ""
    return f" {who} acted first{how}, which ended the wait at {ending.activity}."


async def _instead(step: Step, caller: Caller) -> str:
    try:
        commands = await available(step, caller.identity_id, check_conditions=True)
    except STEP_FAILURES:
        return ""  # another command's failing rule must not hide why this one is refused
    names = ", ".join(dict.fromkeys(f"'{each.name}'" for each in commands))
    return f" You can execute {names}." if names else " You have no command here now."
