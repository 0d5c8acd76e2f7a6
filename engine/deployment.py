"""One version of a scheme, with all that is worked out from it once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import quote

from paraph.engine.scheme.graph import depths
from paraph.engine.scheme.json_schema import Validator
from paraph.engine.scheme.model import COSMETIC, TEMPORARY, Command, JsonSchema, Scheme

PLAIN_COMMAND = Command()


def scheme_subject(name: str) -> str:
    """What a process watches while it may move to a newer version."""
    return f"scheme:{name}"


@dataclass(eq=False)
class Deployment:
    key: int
    version: int
    source: str
    warnings: list[str]
    scheme: Scheme

    @property
    def name(self) -> str:
        return self.scheme.name

    @cached_property
    def depths(self) -> dict[str, int]:
        return depths(self.scheme)

    @cached_property
    def declared(self) -> dict[str, JsonSchema]:
        return self.scheme.parameters or {}

    @cached_property
    def validators(self) -> dict[str, Validator]:
        return {name: Validator(schema) for name, schema in self.declared.items()}

    @cached_property
    def defaults(self) -> dict[str, Any]:
        return {
            name: schema["default"] for name, schema in self.declared.items() if "default" in schema
        }

    @cached_property
    def cosmetic(self) -> set[str]:
        return {name for name, schema in self.declared.items() if schema.get(COSMETIC)}

    @cached_property
    def temporary(self) -> set[str]:
        return {name for name, schema in self.declared.items() if schema.get(TEMPORARY)}

    @cached_property
    def required(self) -> list[str]:
        optional = self.defaults.keys() | self.temporary
        return [name for name in self.declared if name not in optional]

    @cached_property
    def parameter_schema(self) -> JsonSchema | None:
        if self.scheme.parameters is None:
            return None
        return _object(self.declared, self.required, self.scheme.takes_any_parameter)

    def command(self, name: str) -> Command:
        return self.scheme.commands.get(name, PLAIN_COMMAND)

    def input_schema(self, command: str) -> JsonSchema | None:
        if not (inputs := self.command(command).inputs):
            return None
        properties, required = {}, []
        for name, declared in inputs.items():
            # The parameter's own default applies at the start only; here it would undo a value.
            schema = {k: v for k, v in self.declared.get(name, {}).items() if k != "default"}
            if declared.default is not None:
                schema["default"] = declared.default
            elif declared.required:
                required.append(name)
            properties[name] = schema
        return _object(properties, required, is_open=False)

    def localized_state(self, state: str | None, culture: str | None) -> str | None:
        return state and _localized(self.scheme.localization.states, state, culture)

    def localized_command(self, command: str, culture: str | None) -> str:
        return _localized(self.scheme.localization.commands, command, culture)


def _object(properties: dict[str, JsonSchema], required: list[str], is_open: bool) -> JsonSchema:
    return {
        "type": "object",
        "properties": {name: _nested(schema, name) for name, schema in properties.items()},
        "required": required,
        "additionalProperties": is_open,
    }


def _nested(part: Any, name: str) -> Any:
    """A parameter's schema, with each `$ref` pointing to where it stands in a whole form's."""
    if isinstance(part, list):
        return [_nested(each, name) for each in part]
    if not isinstance(part, dict):
        return part
    moved = {key: _nested(value, name) for key, value in part.items()}
    if isinstance(target := part.get("$ref"), str) and target.startswith("#/"):
        place = quote(name.replace("~", "~0").replace("/", "~1"))
        moved["$ref"] = f"#/properties/{place}{target[1:]}"
    return moved


def _localized(names: dict[str, dict[str, str]], name: str, culture: str | None) -> str:
    texts = {tag.lower(): text for tag, text in names.get(name, {}).items()}
    return texts.get((culture or "").lower()) or texts.get("default") or name
