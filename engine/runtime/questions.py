"""Questions: tasks that a caller asks, and that no scheme has or waits for."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from paraph.engine.errors import Conflict, InvalidInput, Problem
from paraph.engine.limits import Limits
from paraph.engine.records import Ask, HistoryKind, ProcessStatus, Seat, TaskOption
from paraph.engine.runtime.parameters import refuse
from paraph.engine.runtime.rounds import reseat
from paraph.engine.runtime.state import Round
from paraph.engine.runtime.step import Step
from paraph.engine.scheme.json_schema import check_schema, field_names
from paraph.engine.scheme.model import DEFAULT_OPTIONS, RESERVED_NAMES, TASK_TYPE
from paraph.engine.values import check_json, check_text


def checked(
    limits: Limits,
    task_type: str,
    title: str,
    description: str | None,
    options: Sequence[Mapping[str, str | None] | str] | None,
    input_schema: Any,
    data: Any,
    priority: int,
) -> Ask:
    given = [{"value": each} if isinstance(each, str) else dict(each) for each in options or ()]
    if not given and task_type == "approval":
        given = [option.model_dump() for option in DEFAULT_OPTIONS]
    check_text(title, "title", limits)
    check_text(description, "description", limits)
    for path, value in ("options", given), ("inputSchema", input_schema), ("data", data):
        check_json(value, path, limits)

    values = [each.get("value") or "" for each in given]
    faults = {
        "title": not title.strip() and "It cannot be empty.",
        "taskType": not re.fullmatch(TASK_TYPE, task_type)
        and "Use up to 64 small letters, digits, - and _, starting with a letter.",
        "priority": priority not in range(1, 6) and "It must be from 1 to 5.",
        "options": (not all(values) or len(set(values)) < len(values))
        and "Each needs a value of its own.",
        "inputSchema": not isinstance(input_schema, dict | None)
        and "It must be a JSON Schema object.",
    }
    problems = [Problem(path, fault) for path, fault in faults.items() if fault]
    if isinstance(input_schema, dict):
        problems += check_schema(input_schema, "inputSchema") or [
            Problem("inputSchema", f"'{name}' is one of the engine's own names. Rename the field.")
            for name in sorted(field_names(input_schema) & RESERVED_NAMES)
        ]
    refuse(problems)
    return Ask(
        task_type=task_type,
        title=title,
        description=description,
        priority=priority,
        options=[
            TaskOption(value, each.get("label") or value, each.get("style"))
            for value, each in zip(values, given, strict=True)
        ],
        input_schema=input_schema,
        data=data,
    )


async def ask(step: Step, assignee: str, question: Ask) -> list[Seat]:
    """Open a round that no branch waits for."""
    if step.process.status is not ProcessStatus.IDLED:
        raise Conflict(f"The process is {step.process.status}, so it takes no more questions.")
    number = step.state.next_number()
    round = Round(number, question, iteration=number if step.has_scheme else 0, asked=assignee)
    step.state.questions.append(round)
    await reseat(step, None, round)
    if not (seats := round.pending):
        raise InvalidInput.at("assignee", f"'{assignee}' names nobody who is active.")
    assert step.actor
    step.admit(step.actor)
    step.comment = question.title
    row = step.row(HistoryKind.COMMENT, None, trigger_name="Question")
    row.allowed_to, row.task_id = [seat.assignee for seat in seats], step.task_id(seats[0])
    step.record(row)
    return seats
