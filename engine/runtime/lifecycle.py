"""Starting a process, and what is done to it from outside: edits, setState, cancel and retry."""

from typing import Any

from paraph.engine.errors import Conflict, InvalidInput, did_you_mean
from paraph.engine.records import HistoryKind, ProcessStatus
from paraph.engine.runtime.actions import order_job
from paraph.engine.runtime.branches import start_again
from paraph.engine.runtime.flow import Flow, Move
from paraph.engine.runtime.parameters import edit_problems, refuse, start_problems
from paraph.engine.runtime.scope import Scope
from paraph.engine.runtime.state import Branch, Wait
from paraph.engine.runtime.step import Step
from paraph.engine.runtime.waits import (
    EDITED,
    close_wait,
    end_branches,
    end_everything,
    open_wait,
    set_timers,
)
from paraph.engine.scheme.graph import lies_ahead
from paraph.engine.values import check_json, differences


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
    changes = {k: v for k, v in changes.items() if k not in step.deployment.temporary}
    if not changes:
        return
    check_json(previous | given, "parameters", step.limits)
    step.replace_parameters(step.root, previous | given)
    for branch in step.state.branches:
        if (own := branch.parameters) is not None:
            copied = (name for name in changes if name in own or name not in previous)
            branch.parameters = own | {name: given[name] for name in copied}
    step.record(
        step.row(HistoryKind.EDIT, step.root, trigger_name="SetParameters", changes=changes)
    )
    if changes.keys() <= step.deployment.cosmetic:
        return

    flow, root = Flow(step), step.root
    if target := await _sent_back_to(step, previous):
        flow.leave(root, EDITED, "SetParameters")
        _start_over(step, EDITED)
        await flow.run(Move(root, target, "SetParameters", keeps_wait_with=previous))
        return
    for branch, wait in list(step.state.waits()):
        if step.is_halted:
            wait.outdated = True
        elif branch.wait is wait:
            await _renew(flow, branch, wait)
    await flow.run()


async def _sent_back_to(step: Step, previous: dict[str, Any]) -> str | None:
    """An edit never sends a process forward, past people who have yet to decide."""
    scope = Scope(step, step.root, {"previous": previous})
    for rule in step.scheme.on_change:
        is_ahead = lies_ahead(step.scheme, step.root.activity, rule.to)
        if not is_ahead and await scope.satisfies(rule.if_):
            return rule.to
    return None


async def _renew(flow: Flow, branch: Branch, wait: Wait) -> None:
    """Votes, a job's result and the branches that have joined were all for the old values."""
    step = flow.step
    branch.voters = []
    close_wait(step, branch, EDITED, "SetParameters")
    open_wait(step, branch, replacing=wait, orders_job=wait.job is not None)
    running = {child.name for child in step.state.children(branch)}
    joined = [each for name, each in wait.joined.items() if name not in running]
    flow.launch(branch, [start_again(step, branch, each) for each in joined])
    await flow.refuse_empty_list(branch)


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
        if shown and activity.for_set_state and not step.deployment.depths[name]:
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
        if branch.wait is not wait:
            continue
        if wait.outdated:
            await _renew(flow, branch, wait)
        elif wait.expired:
            close_wait(step, branch, "expired", "Retry")
            open_wait(step, branch).joined = wait.joined
            await flow.refuse_empty_list(branch)
        elif wait.job and (job := step.activity(branch).job):
            order_job(Scope(step, branch), job, wait.job)
        if wait.expired and branch.wait:
            set_timers(step, branch, {}, stayed=False, rang=None)
    await flow.run()


def _clear_failure(step: Step) -> None:
    if step.process.status is ProcessStatus.FAILED:
        is_final = step.activity(step.root).final
        step.set_status(ProcessStatus.FINALIZED if is_final else ProcessStatus.IDLED)
    if not step.state.failed_jobs:
        step.process.error = step.process.error_detail = None
