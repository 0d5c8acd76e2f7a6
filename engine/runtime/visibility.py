"""Who may see a process and its tasks."""

from contextlib import suppress

from paraph.engine.access import AUDITOR, Caller
from paraph.engine.errors import STEP_FAILURES
from paraph.engine.runtime import actors
from paraph.engine.runtime.commands import command_transitions, may_take
from paraph.engine.runtime.rounds import fit_for_seat
from paraph.engine.runtime.scope import Scope
from paraph.engine.runtime.step import Step


async def sees(step: Step, caller: Caller) -> bool:
    if caller.identity_id in step.state.participants or caller.has(AUDITOR):
        return True
    try:
        return await _is_let_in(step, caller.identity_id)
    except STEP_FAILURES:
        return False  # a failing rule must not tell a stranger that the process exists


async def tasks_as_substitute(step: Step, identity_id: str) -> set[str]:
    """The ids of absent people's tasks that they may take over. A failing rule gives them none."""
    absent, found = step.directory.represented_by(identity_id), set[str]()
    for branch, round in step.state.open_rounds():
        seats = [seat for seat in round.pending if seat.assignee in absent]
        with suppress(*STEP_FAILURES):
            if seats and await fit_for_seat(step, branch, round, {identity_id}):
                found.update(map(step.task_id, seats))
    return found


async def _is_let_in(step: Step, identity_id: str) -> bool:
    absent = step.directory.represented_by(identity_id)
    if absent and await tasks_as_substitute(step, identity_id):
        return True
    if not step.has_scheme:
        return False
    viewers = step.scheme.viewers
    if viewers and await actors.passing(Scope(step, step.root), viewers, {identity_id}):
        return True
    for branch, _ in step.state.waits():
        scope = Scope(step, branch)
        for transition in command_transitions(step, branch):
            # `anyone` means those who already see the process, so it lets nobody in.
            allow = transition.allow and actors.without_anyone(transition.allow)
            if allow is None:
                continue
            if await actors.passing(scope, allow, {identity_id}):
                return True
            for each in absent:
                is_named = await actors.passing(scope, allow, {each})
                if is_named and await may_take(scope, transition, identity_id, each):
                    return True
    return False
