"""Checks a task, and that each way in which it can end leads somewhere."""

import sys
from typing import Any

from paraph.engine.errors import ExecutionFailed
from paraph.engine.scheme.checks.declarations import check_json_schema
from paraph.engine.scheme.checks.outlines import answer_to, list_of, part
from paraph.engine.scheme.checks.reading import Names, with_names
from paraph.engine.scheme.checks.review import Review, interval, is_count, priority
from paraph.engine.scheme.document import Path
from paraph.engine.scheme.model import UNSATISFIED, Activity, ForEach, Task
from paraph.engine.scheme.times import parse_duration


def check_task(review: Review, place: Path, activity: Activity, task: Task) -> None:
    path = (*place, "task")
    names: Names = review.names
    if task.for_each:
        names = _check_for_each(review, (*path, "for_each"), task.for_each)
    for key in "title", "description", "data":
        review.template((*path, key), getattr(task, key), names)
    for key in "assignee", "restrict", "escalation_assignee":
        review.who((*path, key), getattr(task, key), names)
    review.value((*path, "priority"), task.priority, names, priority)
    review.value((*path, "due_in_seconds"), task.due_in_seconds, names, parse_duration)
    review.value((*path, "remind_every"), task.remind_every, names, interval)
    review.value((*path, "group_quorum"), task.group_quorum, names, _quorum)
    review.activity((*path, "timeout_edge"), task.timeout_edge)
    if task.group_completion == "quorum" and task.group_quorum is None:
        review.error((*path, "group_completion"), "A quorum needs `group_quorum`. Add it.")
    if task.group_completion != "quorum" and task.group_quorum is not None:
        review.error((*path, "group_quorum"), "This needs `group_completion: quorum`. Add it.")
    answer = answer_to(task)
    on_answer = with_names(names, {"response": answer, "responses": list_of(answer)})
    review.expression((*path, "response_condition"), task.response_condition, on_answer)
    if task.input_schema is not None:
        check_json_schema(review, (*path, "input_schema"), task.input_schema)
        for name in part(task.input_schema, "properties"):
            review.unreserved((*path, "input_schema", "properties", name), name)
    _check_options(review, (*path, "options"), task, names)
    _check_outcomes(review, place, activity, task)


def _quorum(value: Any) -> None:
    if not is_count(value, sys.maxsize):
        raise ExecutionFailed("A quorum is a whole number from 1.")


def _check_for_each(review: Review, path: Path, each: ForEach) -> Names:
    items = review.expression((*path, "over"), each.over, review.names)
    review.unreserved((*path, "as"), each.as_)
    if not each.as_.isidentifier():
        review.error((*path, "as"), "Write a name of letters, digits and _, such as `item`.")
    names = with_names(review.names, {each.as_: part(items, "items")})
    review.expression((*path, "until"), each.until, names)
    return names


def _check_options(review: Review, path: Path, task: Task, names: Names) -> None:
    seen = set()
    for number, option in enumerate(task.options):
        review.label((*path, number), option.value)
        review.template((*path, number, "label"), option.label, names)
        if option.value == UNSATISFIED:
            review.error((*path, number), f"'{UNSATISFIED}' is Paraph's own. Choose another value.")
        elif option.value in seen:
            review.error((*path, number), f"'{option.value}' is an option twice. Keep one.")
        seen.add(option.value)


def _check_outcomes(review: Review, path: Path, activity: Activity, task: Task) -> None:
    # A task without options ends in its type.
    options = dict.fromkeys([option.value for option in task.choices] or [task.task_type])
    possible = options | {UNSATISFIED: None}
    for number, transition in enumerate(activity.transitions):
        if transition.outcome is not None:
            place = (*path, "transitions", number, "outcome")
            remedy = "Add it to the task's `options`, or remove `outcome` to take any answer."
            review.among(place, "outcome", transition.outcome, possible, remedy)
    # A fork leaves the parent where it is, with a task that is already answered.
    moves = [transition for transition in activity.transitions if not transition.fork]
    handled = {transition.outcome for transition in moves}
    filtered = task.response_condition is not None or task.for_each is not None
    demanded = [UNSATISFIED] if filtered or task.group_completion != "any" else []
    if not filtered and not any(transition.is_automatic for transition in moves):
        demanded += options
    for outcome in demanded:
        if outcome not in handled:
            remedy = f"Add `{{outcome: {outcome}, to: ...}}`."
            message = f"The outcome '{outcome}' has no transition. {remedy}"
            review.error((*path, "transitions"), message)
