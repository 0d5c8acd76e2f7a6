"""A question that an activity puts to people or agents."""

# ruff: noqa: RUF012 (pydantic copies each default)

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from paraph.engine.scheme.model.base import Expression, JsonSchema, Node, Template, Who


class Option(Node):
    """An answer to choose. Text alone is its value."""

    value: str
    """The answer's `action`, and the outcome that it gives."""
    label: Template = None
    """What people see."""
    style: str | None = None
    """A hint for the client, such as `danger`."""

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, value: Any) -> Any:
        return {"value": value} if isinstance(value, str) else value


class ForEach(Node):
    """Repeats the task for each item of a list. Each repetition must end in the first option."""

    over: Expression
    """An expression that gives the list."""
    as_: str = Field("item", alias="as")
    """The name under which the task reads its item."""
    order: Literal["sequential", "parallel"] = "sequential"
    """One repetition after another, or all at once."""
    until: Expression | None = None
    """The item for which this holds is the last."""


TASK_TYPE = r"^[a-z][a-z0-9_-]{0,63}$"
# What an approval offers when it names no options.
DEFAULT_OPTIONS = [Option(value="approve", label="Approve"), Option(value="reject", label="Reject")]


class Task(Node):
    """A question in the inbox of each assignee. The activity waits for the answer."""

    task_type: Annotated[str, Field(pattern=TASK_TYPE)] = "approval"
    """`approval`, `input`, `review`, `action`, or a type of your own."""
    title: str | None = None
    """A template. The default is the process's title."""
    description: str | None = None
    """A template for the text under the title."""
    assignee: Who
    """Who is asked."""
    restrict: Who | None = None
    """Who may never answer, by whatever route the task comes to them."""
    options: list[Option] = []
    """The answers to choose from. An approval's default is `approve` and `reject`."""
    input_schema: JsonSchema | None = None
    """The JSON Schema that an answer must fit."""
    data: Template = None
    """Any JSON for your own client."""
    priority: Template = None
    """From 1 to 5, the most urgent."""
    due_in_seconds: Template = None
    """How long until the task expires."""
    remind_every: Template = None
    """The time between reminders."""
    timeout_edge: str | None = None
    """The activity to go to when the task expires. Without one, the process fails."""
    group_completion: Literal["any", "all", "quorum"] = "any"
    """How many of the assignees must answer."""
    group_quorum: Template = None
    """The number of answers that a quorum needs."""
    response_condition: Expression | None = None
    """Which answers count. It reads `response` and `responses`."""
    min_confidence: Annotated[float, Field(ge=0, le=1)] = 0.7
    """An agent that is less sure than this escalates."""
    escalation_assignee: Who | None = None
    """Who is asked when an agent escalates."""
    for_each: ForEach | None = None
    """Repeats the task for each item of a list."""

    @property
    def choices(self) -> list[Option]:
        return self.options or (DEFAULT_OPTIONS if self.task_type == "approval" else [])
