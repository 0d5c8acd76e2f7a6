"""Checking what a caller wants to ask, outside any scheme."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from paraph.engine.errors import Problem
from paraph.engine.limits import Limits
from paraph.engine.records import Ask, TaskOption
from paraph.engine.runtime.parameters import refuse
from paraph.engine.scheme.json_schema import check_schema, field_names
from paraph.engine.scheme.model import DEFAULT_OPTIONS, RESERVED_NAMES, TASK_TYPE
from paraph.engine.values import check_json, check_text


def question(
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
