"""The top level of a scheme."""

# ruff: noqa: RUF012 (pydantic copies each default)

from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from paraph.engine.scheme.model.activity import Activity
from paraph.engine.scheme.model.base import Condition, Expression, JsonSchema, Node, Template, Who


class Actor(Node):
    """A rule with its value, under a name that `allow`, `restrict` and `assignee` can use."""

    rule: str
    """`user`, `group`, `starter`, `manager`, `parameter`, `decided`, or a rule of your own."""
    value: Template = None
    """What the rule is given."""


class Rule(Node):
    """A rule by expression. Both parts read `value`, and `check` also reads `identity`, an id."""

    identities: Expression | None = None
    """Gives the ids that the rule names. Without it, the rule names nobody for the inbox."""
    check: Expression | None = None
    """Whether `identity` passes. Without it, those in `identities` do."""


class Input(Node):
    """A parameter that a command sets. `required` or `optional` alone will do."""

    required: bool = False
    """The command is refused without it."""
    default: Any = None
    """Its value when the caller gives none."""

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, value: Any) -> Any:
        return {"required": value == "required"} if value in ("required", "optional") else value


class Command(Node):
    """What a command accepts. One that takes only a comment need not be declared."""

    inputs: dict[str, Input] = {}
    """The parameters that the caller may set."""
    comment: Literal["optional", "required"] = "optional"
    """Whether the caller must say why."""


class OnChange(Node):
    """Sends a process elsewhere when its parameters are edited."""

    if_: Condition | None = Field(None, alias="if")
    """It reads the old parameters as `previous`."""
    to: str
    """The activity to go to."""


class InboxSettings(Node):
    """Which commands put a process in an inbox. None of this changes who is permitted."""

    enabled: bool = True
    """Whether any command or task does."""
    check_conditions: bool = False
    """Leave out a command whose `if` does not hold."""
    keep_reverse_only: bool = False
    """Also list those who have no direct command."""
    actors: list[str] | None = None
    """List only those whom these actors name."""


class HistorySettings(Node):
    """Which activities are stages of the timeline, and where comments go."""

    enabled: bool = True
    """Whether stages are recorded and predicted."""
    automatic: bool = True
    """Every activity with a state is a stage. When off, only those marked `history` are."""
    comment_parameter: str = "Comment"
    """The name under which expressions and plugins read a command's comment."""


class Localization(Node):
    """Names by culture, as `{technical name: {culture: text}}`. The culture `default` backs all."""

    states: dict[str, dict[str, str]] = {}
    """The names of states."""
    commands: dict[str, dict[str, str]] = {}
    """The names of commands."""


class Scheme(Node):
    """A graph of activities, along whose transitions a process moves."""

    name: str
    """The name by which processes are started. The default is the file's."""
    title: str | None = None
    """A template for each process's title. The default is the scheme's name."""
    description: str | None = None
    """What the scheme is for."""
    starters: Who | None = None
    """Who may start a process, beside the roles `service` and `admin`."""
    viewers: Who | None = None
    """Who may look up a process by its id, beside its participants."""
    parameters: dict[str, JsonSchema] | None = None
    """The JSON Schema of each parameter. One is required unless it has a `default`."""
    undeclared_parameters: bool = False
    """Accept others beside those in `parameters`."""
    actors: dict[str, Actor] = {}
    """Names for people, each given by a rule."""
    rules: dict[str, Rule] = {}
    """Rules written as expressions."""
    commands: dict[str, Command] = {}
    """What each command accepts."""
    on_change: list[OnChange] = []
    """Where an edit sends a process. The first whose condition holds applies."""
    inbox: InboxSettings = InboxSettings()
    """Which commands put a process in an inbox."""
    history: HistorySettings = HistorySettings()
    """What the timeline holds."""
    localization: Localization = Localization()
    """The names of states and commands in other languages."""
    activities: Annotated[dict[str, Activity], Field(min_length=1)]
    """The activities by name. A process starts at the first."""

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
