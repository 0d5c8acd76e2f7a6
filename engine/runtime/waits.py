"""Opening and closing a branch's wait, with its tasks, timers and job."""

from paraph.engine.clock import SECOND
from paraph.engine.records import TaskStatus
from paraph.engine.runtime.actions import order_job
from paraph.engine.runtime.policy import as_count
from paraph.engine.runtime.rounds import close_round, items_of, open_rounds
from paraph.engine.runtime.scope import Scope
from paraph.engine.runtime.state import Branch, Ending, Wait
from paraph.engine.runtime.step import Step
from paraph.engine.scheme.expressions import render
from paraph.engine.scheme.model import Transition
from paraph.engine.scheme.times import parse_duration, parse_moment

# Why a wait ended, as its cancelled tasks tell it.
LEFT = "activity_left"
EDITED = "parameters_changed"
ENDINGS_KEPT = 8
# A timer or reminder that is due again at once must not spin the scheduler.
SHORTEST_REPEAT = SECOND


def open_wait(
    step: Step, branch: Branch, replacing: Wait | None = None, orders_job: bool = True
) -> Wait:
    """A wait that replaces another after an edit keeps its due times, and none of its votes."""
    scope, activity = Scope(step, branch), step.activity(branch)
    task = activity.task
    wait = branch.wait = Wait(step.new_id(), step.now)
    if (priority := render(activity.priority, scope)) is not None:
        wait.priority = as_count(priority, "A priority", 5)
    if replacing and not replacing.expired:
        wait.due_at, wait.timers = replacing.due_at, replacing.timers
        wait.remind_every, wait.remind_at = replacing.remind_every, replacing.remind_at
    else:
        _set_due_times(scope, wait)
    if task:
        wait.items = items_of(scope, task.for_each)
        open_rounds(step, branch, wait)
    if activity.job and orders_job:
        wait.job = step.new_id()
        order_job(scope, activity.job, wait.job)
    return wait


def _set_due_times(scope: Scope, wait: Wait) -> None:
    activity, now = scope.step.activity(scope.branch), scope.step.now
    task = activity.task
    if task and (seconds := render(task.due_in_seconds, scope)) is not None:
        is_digits = isinstance(seconds, str) and seconds.isdecimal()
        wait.due_at = now + parse_duration(f"{seconds}s" if is_digits else seconds)
    elif (due := render(activity.due, scope)) is not None:
        wait.due_at = parse_moment(due, now)
    if every := render((task and task.remind_every) or activity.remind_every, scope):
        wait.remind_every = max(parse_duration(every), SHORTEST_REPEAT)
        wait.remind_at = now + wait.remind_every


def set_timers(
    step: Step, branch: Branch, running: dict[str, int | None], stayed: bool, rang: str | None
) -> None:
    """Start the activity's timers, but for those in `running` that carry on.

    `rang` is the timer, if any, that caused this step.
    """
    assert branch.wait
    timers: dict[str, int | None] = {}
    for transition in step.activity(branch).transitions:
        name = transition.timer_name
        if name is None or name in timers:
            continue
        has_rung = running.get(name, 0) is None
        carries_on = transition.restart == "never" or (stayed and transition.restart == "on_entry")
        if carries_on and name in running and not (has_rung and (name == rang or not stayed)):
            timers[name] = running[name]
            continue
        moment = timers[name] = _ringing_time(Scope(step, branch), transition)
        if moment <= step.now and (rang or has_rung):
            is_spent = stayed and has_rung and transition.at is not None
            timers[name] = None if is_spent else step.now + SHORTEST_REPEAT
    branch.wait.timers = timers
    step.change.sets_timers = True


def _ringing_time(scope: Scope, transition: Transition) -> int:
    if transition.at is not None:
        return parse_moment(render(transition.at, scope), scope.step.now)
    return scope.step.now + parse_duration(render(transition.after, scope))


def close_wait(step: Step, branch: Branch, reason: str, trigger: str | None = None) -> None:
    if (wait := branch.wait) is None:
        return
    for round in wait.open_rounds:
        close_round(step, round, TaskStatus.CANCELLED, reason)
    if not wait.concluded:
        # This visit ends with no result. An earlier visit's must not be taken for it.
        step.state.steps.pop(branch.activity, None)
    if wait.job:
        step.change.dropped_jobs.append(wait.job)
    ending = Ending(wait.id, branch.activity, trigger, step.actor)
    step.state.endings = [*step.state.endings, ending][-ENDINGS_KEPT:]
    branch.wait = None


def end_branches(step: Step, branches: list[Branch], reason: str) -> None:
    for branch in branches:
        end_branches(step, step.state.children(branch), reason)
        close_wait(step, branch, reason)
        step.state.branches.remove(branch)


def end_everything(step: Step, reason: str) -> None:
    """All but the main line's own wait."""
    end_branches(step, step.state.children(step.root), reason)
    for question in step.state.questions:
        close_round(step, question, TaskStatus.CANCELLED, reason)
    step.state.questions = []


def start_over(step: Step, reason: str) -> None:
    """Clear the way for the main line to be put somewhere else."""
    end_branches(step, step.state.children(step.root), reason)
    close_wait(step, step.root, reason)
    step.root.voters = []
    step.clear_failure()
