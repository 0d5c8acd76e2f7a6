"""What is known at load of the values that expressions read, written as JSON Schemas."""

from typing import Any

from paraph.engine.scheme.model import UNSATISFIED, Activity, Scheme, Task

Outline = dict[str, Any]

UNKNOWN: Outline = {}
TEXT: Outline = {"type": "string"}
NUMBER: Outline = {"type": "number"}
BOOLEAN: Outline = {"type": "boolean"}


def record(*unknown: str, **members: Outline) -> Outline:
    properties = dict.fromkeys(unknown, UNKNOWN) | members
    return {"type": "object", "properties": properties, "additionalProperties": False}


def list_of(item: Outline) -> Outline:
    return {"type": "array", "items": item}


def part(outline: Outline, key: str) -> Outline:
    """A part of a user's schema, which may be a boolean or plain wrong."""
    return found if isinstance(found := outline.get(key), dict) else UNKNOWN


def widened(outline: Outline, members: dict[str, Outline]) -> Outline:
    properties = part(outline, "properties")
    return outline | {"properties": members | properties} if properties else UNKNOWN


IDENTITY = record(
    "attributes",
    id=TEXT,
    name=TEXT,
    kind={"enum": ["user", "agent"]},
    active=BOOLEAN,
    manager=TEXT,
    groups=list_of(TEXT),
)
FUNCTIONS = {"user": IDENTITY, "managers": list_of(IDENTITY), "members": list_of(TEXT)}


def parameters_of(scheme: Scheme) -> Outline:
    declared = {scheme.history.comment_parameter: UNKNOWN} | (scheme.parameters or {})
    return record() | {"properties": declared, "additionalProperties": scheme.takes_any_parameter}


def names_of(scheme: Scheme) -> dict[str, Outline]:
    """The names that every expression of this scheme can read."""
    parameters = parameters_of(scheme)
    process = record(
        *("id", "scheme", "started_by", "started_at", "activity", "state", "previous_activity"),
        *("command", "identity_id", "impersonated_identity_id"),
        parameters=parameters,
        open_branches=NUMBER,
        voters=list_of(TEXT),
        is_prediction=BOOLEAN,
    )
    steps = {
        name: _output(activity)
        for name, activity in scheme.activities.items()
        if activity.task or activity.job
    }
    answers = [steps[name] for name, activity in scheme.activities.items() if activity.task]
    return {
        "error": record(step_id=TEXT, message=TEXT),
        **parameters["properties"],
        "parameters": parameters,
        "input": parameters,
        "process": process,
        "steps": record() | {"properties": steps},
        "__human_response": _any_of(answers),
    }


def answer_to(task: Task) -> Outline:
    members = dict.fromkeys(["completed_by", "task_path", "comment"], TEXT) | {"confidence": NUMBER}
    if values := [option.value for option in task.choices]:
        members["action"] = {"enum": values}
    if task.input_schema is not None:
        return widened(task.input_schema, members | {"value": UNKNOWN})
    return record() | {"properties": members} if values else UNKNOWN


def _output(activity: Activity) -> Outline:
    if activity.task is None:
        return UNKNOWN
    counts = dict.fromkeys(["total", "required", "responded", "qualifying"], NUMBER)
    group = record(satisfied=BOOLEAN, responses=list_of(UNKNOWN), **counts)
    values = [option.value for option in activity.task.choices] or [activity.task.task_type]
    outcome = {"enum": [*values, UNSATISFIED]}
    output = widened(answer_to(activity.task), {"group": group, "outcome": outcome})
    return widened(output, {"rounds": list_of(output)}) if activity.task.for_each else output


def _any_of(outputs: list[Outline]) -> Outline:
    if len(outputs) == 1:
        return outputs[0]
    if outputs and all(output.get("additionalProperties") is False for output in outputs):
        return record(*{name for output in outputs for name in output["properties"]})
    return UNKNOWN
