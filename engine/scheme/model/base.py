"""The words that every part of a scheme uses."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

Expression = str
Template = Any  # JSON, in whose strings `{{ expression }}` is filled in
JsonSchema = dict[str, Any]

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
    # The text under each key is what editors show for it.
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


class Who(Node):
    """One actor, a list of which any will do, or `{all: [...]}`."""

    any: list[str] = []
    """An identity must match one of these actors."""
    all: list[str] = []
    """An identity must match each of these actors."""

    @model_validator(mode="before")
    @classmethod
    def _short_forms(cls, value: Any) -> Any:
        if isinstance(value, str):
            return {"any": [value]}
        return {"any": value} if isinstance(value, list) else value

    @property
    def actors(self) -> list[str]:
        return self.all or self.any


class Condition(Node):
    """An expression, a plugin's condition, or others combined. Exactly one form is set."""

    expression: Expression | None = None
    """An expression that gives true or false."""
    condition: str | None = None
    """The name of a plugin's condition."""
    argument: Template = None
    """What the plugin's condition is given."""
    all: list["Condition"] = []
    """Holds when each of these does."""
    any: list["Condition"] = []
    """Holds when one of these does."""
    not_: "Condition | None" = Field(None, alias="not")
    """Holds when this one does not."""
    predict: bool | None = None
    """What a prediction takes for the result."""

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, value: Any) -> Any:
        if isinstance(value, bool):
            value = str(value).lower()
        return {"expression": value} if isinstance(value, str) else value
