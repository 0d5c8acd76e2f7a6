"""Checks an activity, with its actions and transitions."""

from paraph.engine.errors import ExecutionFailed
from paraph.engine.scheme.checks.review import Review, interval, moment, priority
from paraph.engine.scheme.checks.tasks import check_task
from paraph.engine.scheme.document import Path
from paraph.engine.scheme.model import TRIGGERS, Action, Activity, Names, Retry, Transition
from paraph.engine.scheme.times import parse_duration


def check_activity(review: Review, name: str, activity: Activity) -> None:
    path, names = ("activities", name), review.names
    review.label(path, name)
    review.label((*path, "state"), activity.state)
    waits = {"task": activity.task, "job": activity.job, "parallel": activity.parallel}
    review.exactly_one(path, {**waits, "final": activity.final}, optional=True)
    review.value((*path, "priority"), activity.priority, names, priority)
    review.value((*path, "due"), activity.due, names, moment)
    review.value((*path, "remind_every"), activity.remind_every, names, interval)
    review.activity((*path, "on_error"), activity.on_error)
    for number, action in enumerate(activity.actions):
        _check_action(review, (*path, "actions", number), action)
    if activity.task:
        check_task(review, path, activity, activity.task)
    if job := activity.job:
        review.supplied((*path, "job", "run"), "job", job.run, lambda known: known.jobs)
        review.template((*path, "job", "argument"), job.argument, names)
        _check_retry(review, (*path, "job"), job)
        if not any(each.is_automatic and not each.fork for each in activity.transitions):
            remedy = "Add `{to: ...}`."
            review.error((*path, "transitions"), f"The job's result has no transition. {remedy}")
    started: set[str] = set()
    for number, first in enumerate(activity.parallel):
        place = (*path, "parallel", number)
        review.activity(place, first)
        _check_branch_start(review, place, name, first)
        if first in started:
            review.error(place, f"'{first}' is listed twice. Keep one.")
        started.add(first)
    timers: dict[str | None, object] = {}
    for number, transition in enumerate(activity.transitions):
        place = (*path, "transitions", number)
        setting = transition.after, transition.at, transition.restart
        if transition.timer_name and timers.setdefault(transition.timer_name, setting) != setting:
            remedy = "Set both alike, or give each a `timer` name of its own."
            review.error(place, f"An earlier transition sets this timer otherwise. {remedy}")
        _check_trigger(review, place, activity, transition)
        _check_target(review, place, name, transition)


def _check_action(review: Review, path: Path, action: Action) -> None:
    forms = {"run": action.run, "set": action.set, "unset": action.unset, "read": action.read}
    review.exactly_one(path, forms)
    review.condition((*path, "if"), action.if_, review.names)
    if action.run is not None:
        review.supplied(path, "action or job", action.run, lambda known: known.actions | known.jobs)
        review.template((*path, "argument"), action.argument, review.names)
        _check_retry(review, path, action)
    else:
        for key in sorted(action.model_fields_set & {"argument", *Retry.model_fields}):
            review.error((*path, key), f"`{key}` goes with `run`. Remove it.")
    for name, value in action.set.items():
        review.parameter((*path, "set", name), name)
        review.template((*path, "set", name), value, review.names)
    for number, name in enumerate(action.unset):
        review.parameter((*path, "unset", number), name)
    if read := action.read:
        review.parameter((*path, "read", "into"), read.into)
        review.template((*path, "read", "process_id"), read.process_id, review.names)
        review.template((*path, "read", "identity_id"), read.identity_id, review.names)


def _check_retry(review: Review, path: Path, retry: Retry) -> None:
    readers = {"backoff": parse_duration, "max_backoff": parse_duration, "timeout": interval}
    for key, read in readers.items():
        try:
            read(getattr(retry, key))
        except ExecutionFailed as refusal:
            review.error((*path, key), str(refusal))


def _check_trigger(review: Review, path: Path, activity: Activity, transition: Transition) -> None:
    names = review.names
    # `after: 0` is a trigger too.
    triggers = {key: getattr(transition, key) is not None for key in TRIGGERS}
    review.exactly_one(path, triggers, optional=True)
    review.label((*path, "command"), transition.command)
    review.label((*path, "timer"), transition.timer)
    review.value((*path, "after"), transition.after, names, parse_duration)
    review.value((*path, "at"), transition.at, names, moment)
    review.condition((*path, "if"), transition.if_, names)
    review.who((*path, "allow"), transition.allow, names, anyone=True)
    review.who((*path, "restrict"), transition.restrict, names)
    if transition.command is not None and transition.allow is None:
        review.error(path, "A command must say who may run it. Add `allow`, or `allow: anyone`.")
    if transition.outcome is not None and activity.task is None:
        review.error((*path, "outcome"), "Only a task has an outcome. Add one, or use `command`.")
    if transition.outcome is not None:
        for key in sorted(transition.model_fields_set & {"allow", "restrict"}):
            remedy = "Use the task's `assignee` and `restrict`."
            review.error((*path, key), f"`{key}` does not limit who answers a task. {remedy}")
    if transition.timer_name is None:
        for key in sorted(transition.model_fields_set & {"timer", "restart"}):
            review.error((*path, key), f"`{key}` goes with `after` or `at`. Add one of them.")


def _check_target(review: Review, path: Path, source: str, transition: Transition) -> None:
    kinds = {"fork": transition.fork, "join": transition.join, "exit": transition.exit}
    review.exactly_one(path, kinds, optional=True)
    review.activity((*path, "to"), transition.to)
    if transition.to is None and not transition.join:
        review.error(path, "`to` is missing. Name the next activity.")
    if transition.fork and transition.to:
        _check_branch_start(review, (*path, "to"), source, transition.to)
        _check_names(review, (*path, "fork", "copy"), transition.fork.copy_)
        review.label((*path, "fork", "name"), transition.fork.name)
    ending = "join" if transition.join else "exit" if transition.exit else None
    if ending and review.depths.get(source) == 0:
        remedy = "Reach it only through `parallel` or `fork`."
        review.error((*path, ending), f"'{source}' is on the main line, not in a branch. {remedy}")
    if transition.merge is not None:
        _check_names(review, (*path, "merge"), transition.merge)
        if not ending:
            review.error((*path, "merge"), "`merge` goes with `join` or `exit`. Add one of them.")


def _check_branch_start(review: Review, path: Path, source: str, first: str) -> None:
    depths = review.depths
    if source in depths and first in depths and depths[first] <= depths[source]:
        why = "is final" if review.scheme.activities[first].final else "is reached outside it too"
        remedy = "Give the branch an activity of its own."
        review.error(path, f"A branch cannot start at '{first}', which {why}. {remedy}")


def _check_names(review: Review, path: Path, choice: Names) -> None:
    for key, names in ("only", choice.only or []), ("except", choice.except_):
        for number, name in enumerate(names):
            review.parameter((*path, key, number), name)
