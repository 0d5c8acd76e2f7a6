"""Starting a process, and what is done to it from outside: edits, setState, cancel and retry."""

from typing import Any

from paraph.engine.errors import Conflict, InvalidInput, did_you_mean
from paraph.engine.records import HistoryKind, ProcessStatus
from paraph.engine.runtime.actions import order_job
from paraph.engine.runtime.flow import Flow, Move
from paraph.engine.runtime.parameters import edit_problems, refuse, start_problems
from paraph.engine.runtime.scope import Scope
from paraph.engine.runtime.step import Step
from paraph.engine.runtime.waits import (
    close_wait,
    end_branches,
    end_everything,
    open_wait,
    set_timers,
)
from paraph.engine.values import check_json, differences

EDITED = "parameters_changed"


def prepare(step: Step, given: dict[str, Any]) -> None:
    """Give a new process its parameters, without entering anything."""
    refuse(start_problems(step.deployment, given))
    step.process.parameters = step.deployment.defaults | given
    temporary = step.deployment.temporary
    step.state.input = {k: v for k, v in step.process.parameters.items() if k not in temporary}
    step.named.clear()


async def start(step: Step) -> None:
    step.admit(*step.starters)
    await Flow(step).run(Move(step.root, step.scheme.initial, is_first=True))


def require_running(step: Step, doing: str) -> None:
    """A failed process is still running in this sense: it can be mended."""
    if step.process.status in (ProcessStatus.FINALIZED, ProcessStatus.CANCELLED):
        raise Conflict(f"The process is {step.process.status}, so it cannot be {doing}.")


async def set_parameters(step: Step, given: dict[str, Any]) -> None:
    """People approve what they saw: a real change starts the open waits afresh, or goes back."""
    require_running(step, "edited")
    refuse(edit_problems(step.deployment, given))
    previous = step.process.parameters
    changes = differences(previous, previous | given)
    if not changes:
        return
    check_json(previous | given, "parameters", step.limits)
    step.replace_parameters(step.root, previous | given)
    for branch in step.state.branches:
        if branch.parameters is not None:
            branch.parameters = branch.parameters | {name: given[name] for name in changes}
    step.record(
        step.row(HistoryKind.EDIT, step.root, trigger_name="SetParameters", changes=changes)
    )
    if changes.keys() <= step.deployment.cosmetic:
        return

    scope = Scope(step, step.root, {"previous": previous})
    for rule in step.scheme.on_change:
        if await scope.satisfies(rule.if_):
            _start_over(step, EDITED)
            await Flow(step).run(Move(step.root, rule.to, "SetParameters"))
            return
    await _renew_waits(step)


async def _renew_waits(step: Step) -> None:
    flow = Flow(step)
    for branch, wait in list(step.state.waits()):
        if branch.wait is not wait or wait.expired:
            continue
        branch.voters = []
        if step.activity(branch).parallel:
            # A branch that has already ended gave its approval to the old values.
            flow.start_missing_branches(branch)
        if wait.job is None:
            close_wait(step, branch, EDITED, "SetParameters")
            open_wait(step, branch, replacing=wait)
            if not step.is_halted:
                await flow.refuse_empty_list(branch)
    await flow.run()


def _start_over(step: Step, reason: str) -> None:
    end_branches(step, step.state.children(step.root), reason)
    close_wait(step, step.root, reason)
    step.root.voters = []
    _clear_failure(step)


async def set_state(step: Step, state: str, executes: bool) -> None:
    if step.process.status is ProcessStatus.CANCELLED:
        raise Conflict("The process is cancelled, so its state cannot be set.")
    targets: dict[str, str] = {}
    for name, activity in step.scheme.activities.items():
        shown = step.scheme.states[name]
        if shown and activity.for_set_state and not step.deployment.depths.get(name):
            targets.setdefault(shown, name)
    if state not in targets:
        hint = did_you_mean(state, targets) or f" These can: {', '.join(targets) or 'none'}."
        raise InvalidInput.at("state", f"The state '{state:.100}' cannot be set.{hint}")

    if executes:
        row = step.decide(step.root, "SetState", [])
    elif state != step.root.state:
        row = step.row(HistoryKind.MOVE, step.root, trigger_name="SetState")
        row.identity, row.comment = step.actor, step.comment
    else:
        row = None
    _start_over(step, "state_set")
    await Flow(step).run(Move(step.root, targets[state], "SetState", row, executes=executes))


def cancel(step: Step) -> None:
    require_running(step, "cancelled")
    step.record(step.row(HistoryKind.CANCELLATION, step.root, trigger_name="Cancel"))
    end_everything(step, "process_cancelled")
    close_wait(step, step.root, "process_cancelled", "Cancel")
    step.set_status(ProcessStatus.CANCELLED)
    step.state.failed_jobs = []
    step.change.drops_all_jobs = True


async def refresh(step: Step) -> None:
    """The step that does nothing. Like every step, it ends by working the inbox out again."""


def add_comment(step: Step) -> None:
    assert step.actor
    step.admit(step.actor)
    step.record(step.row(HistoryKind.COMMENT, step.root))


async def retry(step: Step) -> None:
    """Order failed jobs again, and let a failed process take up where it stopped."""
    has_failed = step.process.status is ProcessStatus.FAILED
    if not has_failed and not step.state.failed_jobs:
        raise Conflict(f"The process is {step.process.status}, and nothing in it has failed.")
    step.record(step.row(HistoryKind.EDIT, step.root, trigger_name="Retry"))
    step.change.jobs += step.state.failed_jobs
    step.state.failed_jobs = []
    _clear_failure(step)
    if not has_failed:
        return
    flow = Flow(step)
    for branch, wait in list(step.state.waits()):
        job = step.activity(branch).job
        if wait.expired:
            close_wait(step, branch, "expired", "Retry")
            open_wait(step, branch)
            set_timers(step, branch, {}, stayed=False, rang=None)
        elif job and wait.job:
            order_job(Scope(step, branch), job, wait.job)
        await flow.refuse_empty_list(branch)
    await flow.run()


def _clear_failure(step: Step) -> None:
    if step.process.status is ProcessStatus.FAILED:
        is_final = step.activity(step.root).final
        step.set_status(ProcessStatus.FINALIZED if is_final else ProcessStatus.IDLED)
    if not step.state.failed_jobs:
        step.process.error = step.process.error_detail = None
