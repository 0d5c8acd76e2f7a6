"""What happens with nobody calling: timers, deadlines, reminders and the ends of jobs."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from paraph.engine.errors import ExecutionFailed, ParaphError
from paraph.engine.records import HistoryKind, ProcessStatus, TaskStatus
from paraph.engine.runtime.flow import Flow, Move, choose
from paraph.engine.runtime.rounds import close_round, task_of
from paraph.engine.runtime.scope import Scope
from paraph.engine.runtime.state import Branch, JobOrder, Round
from paraph.engine.runtime.step import Step
from paraph.engine.runtime.waits import set_timers
from paraph.engine.values import UNSTORABLE


class Alarm(NamedTuple):
    at: int
    kind: Literal["deadline", "timer", "reminder"]
    branch: Branch | None
    timer: str | None = None
    question: Round | None = None


def next_alarm(step: Step) -> Alarm | None:
    return None if step.is_halted else min(_alarms(step), key=lambda each: each.at, default=None)


def _alarms(step: Step) -> Iterator[Alarm]:
    for branch, wait in step.state.waits():
        if wait.due_at is not None and wait.open_rounds:
            yield Alarm(wait.due_at, "deadline", branch)
        for name, moment in wait.timers.items():
            if moment is not None:
                yield Alarm(moment, "timer", branch, name)
        if wait.remind_at is not None:
            yield Alarm(wait.remind_at, "reminder", branch)
    for question in step.state.questions:
        if question.ask.due_at is not None:
            yield Alarm(question.ask.due_at, "deadline", None, question=question)


async def ring(step: Step) -> None:
    """Act on the earliest alarm, if it is due. One at a time, so that a failure has one cause."""
    alarm = next_alarm(step)
    if alarm is None or alarm.at > step.now:
        return
    if alarm.question:
        close_round(step, alarm.question, TaskStatus.EXPIRED)
        step.state.questions.remove(alarm.question)
        return
    assert alarm.branch and alarm.branch.wait
    wait = alarm.branch.wait
    if alarm.timer:
        await _fire_timer(step, alarm.branch, alarm.timer)
    elif alarm.kind == "deadline":
        await _expire(step, alarm.branch)
    else:
        assert wait.remind_every
        # Reminders missed while the server was down come as one.
        missed = (step.now - alarm.at) // wait.remind_every
        wait.remind_at = alarm.at + (missed + 1) * wait.remind_every
        step.change.reminded.add(wait.id)


async def _fire_timer(step: Step, branch: Branch, name: str) -> None:
    assert branch.wait
    wait = branch.wait
    candidates = [each for each in step.activity(branch).transitions if each.timer_name == name]
    chosen = await choose(Scope(step, branch), candidates)
    wait.timers[name] = None
    if not chosen:
        # Its condition does not hold yet: a timer that repeats asks again next time.
        running = dict(wait.timers)
        set_timers(step, branch, running, stayed=True, rang=name)
        wait.timers = running | {name: wait.timers[name]}
        return
    flow = Flow(step)
    flow.follow(branch, chosen, name, keeps_wait_with=step.parameters(branch))
    await flow.run()


async def _expire(step: Step, branch: Branch) -> None:
    _expire_tasks(step, branch)
    if edge := task_of(step, branch).timeout_edge:
        await Flow(step).run(Move(branch, edge, "Timeout"))
    else:
        cause = f"The task at {branch.activity} expired, and it has no timeout_edge."
        await fail(step, branch, ExecutionFailed(cause), may_reroute=False)


def _expire_tasks(step: Step, branch: Branch) -> None:
    assert branch.wait
    for round in branch.wait.open_rounds:
        close_round(step, round, TaskStatus.EXPIRED)
    branch.wait.expired = True


async def give_up_on_alarm(step: Step, error: ParaphError, may_reroute: bool) -> None:
    """A reminder is no reason to move or fail a process, so it is tried for as long as it takes."""
    alarm = next_alarm(step)
    if alarm and alarm.branch and alarm.at <= step.now and alarm.kind != "reminder":
        if alarm.kind == "deadline":
            _expire_tasks(step, alarm.branch)
        await fail(step, alarm.branch, error, may_reroute)


def _waiting_for(step: Step, job: JobOrder) -> Branch | None:
    if step.is_halted:
        return None
    return next((branch for branch, wait in step.state.waits() if wait.job == job.key), None)


async def finish_job(step: Step, job: JobOrder, result: Any) -> None:
    """A result that nothing waits for any more is ignored."""
    if branch := _waiting_for(step, job):
        assert branch.wait
        branch.wait.job = None
        step.state.steps[branch.activity] = result
        flow = Flow(step)
        await flow.conclude(branch, None, None)
        await flow.run()


async def give_up_on_job(step: Step, job: JobOrder, error: ParaphError, may_reroute: bool) -> None:
    if branch := _waiting_for(step, job):
        await fail(step, branch, error, may_reroute)
    elif not job.awaited:
        # The process has gone on without it. It is kept, and shown, for an admin to retry.
        step.state.failed_jobs.append(job)
        _show_error(step, error)


async def fail(step: Step, branch: Branch, error: ParaphError, may_reroute: bool = True) -> None:
    """Take the activity's error transition, or halt the process until an admin retries it."""
    if may_reroute and (handler := step.activity(branch).on_error):
        step.state.error = {"step_id": branch.activity, "message": str(error)}
        await Flow(step).run(Move(branch, handler, "Error"))
        return
    for _, round in step.state.open_rounds():
        close_round(step, round, TaskStatus.CANCELLED, "process_failed")
    step.set_status(ProcessStatus.FAILED)
    _show_error(step, error)
    step.record(step.row(HistoryKind.MOVE, branch, trigger_name="Fail", comment=str(error)))


def _show_error(step: Step, error: ParaphError) -> None:
    detail = error.detail if isinstance(error, ExecutionFailed) else None
    step.process.error = str(error)
    step.process.error_detail = detail and UNSTORABLE.sub("?", detail)
    step.change.is_step = True
