"""The one scheme model. Every format is read into it, and the runtime knows nothing else.

Expressions and templates stay text here; `expressions` compiles each once.
"""

from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

Expression = str
Template = Any  # JSON, in whose strings `{{ expression }}` is filled in
JsonSchema = dict[str, Any]
Classifier = Literal["direct", "reverse", "not_specified"]

ANYONE = "anyone"
STARTER = "starter"
UNSATISFIED = "unsatisfied"
BUILT_IN_RULES = frozenset({"user", "group", "starter", "manager", "parameter", "decided"})
# No parameter, command input or answer may have one of these names.
RESERVED_NAMES = frozenset(
    {"steps", "input", "process", "parameters", "__human_response", "completed_by", "task_path"}
)
# Paraph's own keywords in the JSON Schema of a parameter.
COSMETIC = "cosmetic"
TEMPORARY = "temporary"


class Node(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Who(Node):
    """One actor, a list of which any will do, or `{all: [...]}`."""

    any: list[str] = []
    all: list[str] = []

    @model_validator(mode="before")
    @classmethod
    def _short_forms(cls, value: Any) -> Any:
        if isinstance(value, str):
            return {"any": [value]}
        return {"any": value} if isinstance(value, list) else value

    @property
    def actors(self) -> list[str]:
        return self.all or self.any


class Actor(Node):
    rule: str
    value: Template = None


class Rule(Node):
    """A rule by expression. Both parts read `value`, and `check` also reads `identity`, an id."""

    identities: Expression | None = None
    check: Expression | None = None


class Condition(Node):
    """An expression, a plugin's condition, or others combined. Exactly one form is set."""

    expression: Expression | None = None
    condition: str | None = None
    argument: Template = None
    all: list["Condition"] = []
    any: list["Condition"] = []
    not_: "Condition | None" = Field(None, alias="not")
    predict: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, value: Any) -> Any:
        if isinstance(value, bool):
            value = str(value).lower()
        return {"expression": value} if isinstance(value, str) else value


class Retry(Node):
    attempts: Annotated[int, Field(ge=1, le=100)] = 5
    backoff: str | float = "2s"  # before the second attempt; it doubles after each
    timeout: str | float = "5m"


class Job(Retry):
    """A plugin's job that the activity waits for. Its result becomes `steps.<activity>`."""

    run: str
    argument: Template = None


class Read(Node):
    """Copies a page of a worklist into a parameter."""

    list: Literal["inbox", "outbox", "history"]
    into: str
    process_id: Template = None
    identity_id: Template = None
    page: Annotated[int, Field(ge=1)] = 1
    page_size: Annotated[int, Field(ge=1)] | None = None


class Action(Retry):
    """Done on entering an activity. Exactly one of `run`, `set`, `unset` and `read` is given."""

    run: str | None = None  # a plugin's action, or a job that nothing waits for
    argument: Template = None
    set: dict[str, Template] = {}
    unset: list[str] = []
    read: Read | None = None
    root: bool = False  # in a branch with its own parameters, change the root's instead
    if_: Condition | None = Field(None, alias="if")

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, value: Any) -> Any:
        return {"run": value} if isinstance(value, str) else value


class Input(Node):
    required: bool = False
    default: Any = None

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, value: Any) -> Any:
        return {"required": value == "required"} if value in ("required", "optional") else value


class Command(Node):
    inputs: dict[str, Input] = {}
    comment: Literal["optional", "required"] = "optional"


class Names(Node):
    """A choice among parameters. With neither list, all of them."""

    only: list[str] | None = None
    except_: list[str] = Field([], alias="except")

    def __contains__(self, name: str) -> bool:
        return (self.only is None or name in self.only) and name not in self.except_


class Fork(Node):
    """Starts a branch with its own copy of the parameters. The parent does not move."""

    name: str | None = None  # the default is the activity where it starts
    copy_: Names = Field(Names(), alias="copy")
    detached: bool = False  # it goes on even when the parent leaves the fork's region

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, value: Any) -> Any:
        return {} if value is True else value


class Transition(Node):
    to: str | None = None  # only a join may leave it out
    command: str | None = None
    outcome: str | None = None
    after: Template = None
    at: Template = None
    timer: str | None = None  # names the timer, for history and to share it between transitions
    # When a running timer starts again: on coming from another activity, after every step of its
    # branch, or never, so that it carries over to other activities with a timer of that name.
    restart: Literal["on_entry", "every_step", "never"] = "on_entry"
    if_: Condition | None = Field(None, alias="if")
    predict: bool | None = None
    allow: Who | None = None
    restrict: Who | None = None
    classifier: Classifier = "direct"
    fork: Fork | None = None
    # Ends the branch, then tries for the parent the automatic transitions of `to`, or with no
    # `to`, those of the activity where the parent rests. If none holds, the parent stays.
    join: bool = False
    exit: bool = False  # ends the branch, and moves the parent to `to`
    merge: Names | None = None  # what overwrites the parent's parameters; by default only its nulls

    @cached_property
    def timer_name(self) -> str | None:
        if self.after is None and self.at is None:
            return None
        return self.timer or (f"after {self.after}" if self.at is None else f"at {self.at}")

    @cached_property
    def is_automatic(self) -> bool:
        return self.command is None and self.outcome is None and self.timer_name is None


class Option(Node):
    value: str
    label: Template = None
    style: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, value: Any) -> Any:
        return {"value": value} if isinstance(value, str) else value


class ForEach(Node):
    over: Expression
    as_: str = Field("item", alias="as")
    order: Literal["sequential", "parallel"] = "sequential"
    until: Expression | None = None


TASK_TYPE = r"^[a-z][a-z0-9_-]{0,63}$"
# What an approval offers when it names no options.
DEFAULT_OPTIONS = [Option(value="approve", label="Approve"), Option(value="reject", label="Reject")]


class Task(Node):
    task_type: Annotated[str, Field(pattern=TASK_TYPE)] = "approval"
    title: str | None = None  # the default is the process's title
    description: str | None = None
    assignee: Who
    restrict: Who | None = None
    options: list[Option] = []
    input_schema: JsonSchema | None = None
    data: Template = None
    priority: Template = None
    due_in_seconds: Template = None
    remind_every: Template = None
    timeout_edge: str | None = None
    group_completion: Literal["any", "all", "quorum"] = "any"
    group_quorum: Template = None
    response_condition: Expression | None = None
    min_confidence: Annotated[float, Field(ge=0, le=1)] = 0.7
    escalation_assignee: Who | None = None
    for_each: ForEach | None = None

    @property
    def choices(self) -> list[Option]:
        return self.options or (DEFAULT_OPTIONS if self.task_type == "approval" else [])


class Activity(Node):
    state: str | None = None  # left out, it is the activity's name; null hides the activity
    final: bool = False
    for_set_state: bool = True
    auto_update: bool = False
    history: bool = False  # marks a stage for the timeline when `history.automatic` is off
    priority: Template = None
    due: Template = None
    remind_every: Template = None
    actions: list[Action] = []
    task: Task | None = None
    job: Job | None = None
    # A branch starts at each of these activities, and shares the process's parameters. They live
    # while the parent rests here, and its automatic transitions wait until all have ended.
    parallel: list[str] = []
    on_error: str | None = None  # where to go when a job or timer has failed for the last time
    transitions: list[Transition] = []


class OnChange(Node):
    if_: Condition | None = Field(None, alias="if")
    to: str


class InboxSettings(Node):
    enabled: bool = True
    check_conditions: bool = False
    keep_reverse_only: bool = False
    actors: list[str] | None = None


class HistorySettings(Node):
    enabled: bool = True
    automatic: bool = True
    comment_parameter: str = "Comment"


class Localization(Node):
    """Names by culture, as `{technical name: {culture: text}}`. The culture `default` backs all."""

    states: dict[str, dict[str, str]] = {}
    commands: dict[str, dict[str, str]] = {}


class Scheme(Node):
    name: str
    title: str | None = None  # the default is the scheme's name
    description: str | None = None
    starters: Who | None = None
    viewers: Who | None = None
    parameters: dict[str, JsonSchema] | None = None
    undeclared_parameters: bool = False  # accept others beside those in `parameters`
    actors: dict[str, Actor] = {}
    rules: dict[str, Rule] = {}
    commands: dict[str, Command] = {}
    on_change: list[OnChange] = []
    inbox: InboxSettings = InboxSettings()
    history: HistorySettings = HistorySettings()
    localization: Localization = Localization()
    activities: Annotated[dict[str, Activity], Field(min_length=1)]

    @property
    def initial(self) -> str:
        return next(iter(self.activities))

    @property
    def takes_any_parameter(self) -> bool:
        return self.parameters is None or self.undeclared_parameters

    @cached_property
    def states(self) -> dict[str, str | None]:
        """The state that each activity shows."""
        return {
            name: activity.state if "state" in activity.model_fields_set else name
            for name, activity in self.activities.items()
        }
