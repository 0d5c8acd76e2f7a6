"""Starting a process, and what is done to it from outside: setState, cancel and retry."""

from typing import Any

from paraph.engine.errors import Conflict, InvalidInput, did_you_mean
from paraph.engine.records import HistoryKind, ProcessStatus
from paraph.engine.runtime.actions import order_job
from paraph.engine.runtime.edits import renew
from paraph.engine.runtime.flow import Flow, Move
from paraph.engine.runtime.parameters import refuse, start_problems
from paraph.engine.runtime.scope import Scope
from paraph.engine.runtime.step import Step
from paraph.engine.runtime.waits import (
    close_wait,
    end_everything,
    open_wait,
    set_timers,
    start_over,
)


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
    start_over(step, "state_set")
    await Flow(step).run(Move(step.root, targets[state], "SetState", row, executes=executes))


def cancel(step: Step) -> None:
    step.require_running("cancelled")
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
    step.clear_failure()
    if not has_failed:
        return
    flow = Flow(step)
    for branch, wait in list(step.state.waits()):
        if branch.wait is not wait:
            continue
        if wait.outdated:
            await renew(flow, branch, wait)
        elif wait.expired:
            close_wait(step, branch, "expired", "Retry")
            open_wait(step, branch).joined = wait.joined
            await flow.refuse_empty_list(branch)
        elif wait.job and (job := step.activity(branch).job):
            order_job(Scope(step, branch), job, wait.job)
        if wait.expired and branch.wait:
            set_timers(step, branch, {}, stayed=False, rang=None)
    await flow.run()
