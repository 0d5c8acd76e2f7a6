"""The steps that wait: for a person, for a function, or for time to pass."""

from typing import Any

from paraph.engine.scheme.formats.drafts import Block, milliseconds
from paraph.engine.scheme.formats.raisin.fields import Fields
from paraph.engine.scheme.formats.raisin.language import Language

TASK_TEMPLATES = (
    "options",
    "data",
    "priority",
    "due_in_seconds",
    "escalation_assignee",
    "group_quorum",
)
TASK_VALUES = ("input_schema", "min_confidence", "group_completion")
DEFAULT_RETRIES = 3
DEFAULT_DELAY_MS = 10_000


def read_task(step: Fields, language: Language) -> Block:
    task = Block(step.line())

    def template(name: str, *keys: str, default: Any = None) -> None:
        key = next((key for key in keys if key in step), name)
        task.put(name, language.template(step, key, default), step.line(key))

    task.put("task_type", step.take("task_type", str), step.line("task_type"))
    template("title", "title", "action", default="Task")
    template("description", "task_description")
    if "assignee" not in step:
        step.need("assignee")
    for key in "assignee", *TASK_TEMPLATES:
        template(key)
    for key in TASK_VALUES:
        task.put(key, step.take(key), step.line(key))
    if (key := "response_condition") in step:
        with language.knowing({name: name for name in ("response", "responses")}):
            task.put(key, language.condition(step, key), step.line(key))
    return task


def read_job(step: Fields, language: Language) -> Block:
    job = Block(step.line("function_ref"), {"run": _function(step)})
    job.put("argument", language.template(step, "arguments", {}), step.line("arguments"))
    step.choice("execution_identity", "agent", "function")
    step.flatten("retry")
    # The other presets are the designer's, which writes them out under `retry`.
    usual_retries = 0 if step.take("retry_strategy", str) == "none" else DEFAULT_RETRIES
    retries = step.take("max_retries", int, usual_retries)
    job.put("attempts", retries + 1, step.line("max_retries"))
    delay = step.take("base_delay_ms", int, step.take("retry_base_delay_ms", int, DEFAULT_DELAY_MS))
    longest = step.take("max_delay_ms", int, step.take("retry_max_delay_ms", int))
    if retries:
        job["backoff"] = milliseconds(delay if longest is None else min(delay, longest))
    if retries > 1 and longest is not None:
        job["max_backoff"] = milliseconds(longest)
    if timeout := step.take("timeout_ms", int):
        job.put("timeout", milliseconds(timeout), step.line("timeout_ms"))
    return job


def _function(step: Fields) -> Any:
    if not isinstance(step.unread.get("function_ref"), dict):
        return step.need("function_ref")
    reference = step.mapping("function_ref")
    return reference.take("raisin:path", str) or reference.need("raisin:ref")


def read_wait(step: Fields, language: Language) -> Block:
    timer = Block(step.line())
    kinds = {"delay": ("duration", "after"), "until": ("until", "at")}
    if keys := kinds.get(step.choice("wait_type", *kinds)):
        key, trigger = keys
        if key not in step:
            step.need(key)
        value = language.template(step, key)
        if isinstance(value, int | float):
            step.refuse(key, "A bare number is ambiguous. Give a unit, as in '30s'.")
        timer.put(trigger, value, step.line(key))
    else:
        step.unread.clear()
    return timer
