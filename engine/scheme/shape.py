"""Fits a document to a model, and says in the author's terms where it does not fit."""

import math
from collections.abc import Iterator, Mapping
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError

from paraph.engine.errors import InvalidScheme, Problem, did_you_mean
from paraph.engine.scheme.document import Document, Path, walk
from paraph.engine.scheme.expressions.values import excerpt, kind
from paraph.engine.scheme.model import BUILT_IN_RULES, TRIGGERS, Action, Actor, Option, Who
from paraph.engine.scheme.syntax import DEEPEST, TOO_DEEP
from paraph.engine.values import UNSTORABLE

Model = TypeVar("Model", bound=BaseModel)

# Left empty, these would quietly let more through than their author meant.
GUARDS = {"if", "restrict", "response_condition", "until", "check", *TRIGGERS}
WANTED = {
    "string_type": "text",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "int_from_float": "a whole number",
    "float_type": "a number",
    "float_parsing": "a number",
    "list_type": "a list, such as [a, b]",
    "dict_type": "a mapping of `key: value`",
    "model_type": "a mapping of `key: value`",
    "Who": "an actor, a list of actors, or {all: [...]}",
    "Condition": "an expression",
    "Input": "'required', 'optional', or a mapping with `required` and `default`",
    "Fork": "true, or a mapping of `key: value`",
    "Names": "{only: [...]} or {except: [...]}",
    "Actor": "a mapping such as {rule: group, value: finance}",
}


@cache
def keys_of(model: type[BaseModel]) -> dict[str, Any]:
    """The type of each key, as a file spells it."""
    return {field.alias or name: field.annotation for name, field in model.model_fields.items()}


@cache
def _unwrapped(annotation: Any) -> tuple[Any, bool]:
    """A type without its `| None` and its constraints, and whether it may be None."""
    if get_origin(annotation) is Annotated:
        return _unwrapped(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType) and NoneType in get_args(annotation):
        return _unwrapped(get_args(annotation)[0])[0], True
    return annotation, annotation is Any


class Shape:
    """One document on its way into a model. `data` is the document with its spelling settled."""

    def __init__(self, document: Document, model: type[BaseModel]) -> None:
        self.document = document
        self.faults: dict[Path, str] = {}
        self.misfits: list[Path] = []  # the faults that kept the model from being built
        if unstorable := list(_unstorable(document.data)):
            raise InvalidScheme(document.problems(unstorable))
        self.data: dict[str, Any] = self._settle(document.data, model, ())

    @property
    def problems(self) -> list[Problem]:
        return self.document.problems(self.faults.items())

    def build(self, model: type[Model]) -> Model | None:
        """With only misspelt keys it still gives a model, so look at `faults` too."""
        try:
            return model.model_validate(self.data)
        except ValidationError as refusal:
            for error in refusal.errors(include_url=False):
                self.misfits.append(place := self._place(error))
                self.faults.setdefault(place, _message(error))
            return None

    def _place(self, error: Mapping[str, Any]) -> Path:
        """Where the author wrote it: a short form lacks some of the model's levels."""
        path: Path = ()
        value: Any = self.data
        for key in error["loc"]:
            in_list = isinstance(value, list) and isinstance(key, int)
            if in_list or (isinstance(value, dict) and key in value):
                path, value = (*path, key), value[key]
        return (*path, error["loc"][-1]) if error["type"] == "missing" else path

    def _settle(self, value: Any, annotation: Any, path: Path) -> Any:
        wanted, nullable = _unwrapped(annotation)
        container = get_origin(wanted)
        is_model = isinstance(wanted, type) and issubclass(wanted, BaseModel)
        if value is None and not nullable:
            return [] if container is list else {} if container is dict or is_model else None
        if wanted is Who and isinstance(value, list):
            return self._settle(value, list[str], path)
        if is_model and isinstance(value, dict):
            return self._settle_keys(value, wanted, path)
        if container is list and isinstance(value, list):
            (item_type,) = get_args(wanted)
            return [self._settle(item, item_type, (*path, n)) for n, item in enumerate(value)]
        if container is dict and isinstance(value, dict):
            item_type = get_args(wanted)[1]
            if item_type is Any and (path[0] == "parameters" or path[-1] == "input_schema"):
                return self._settle_schema(value, path)
            return {key: self._settle(item, item_type, (*path, key)) for key, item in value.items()}
        if wanted in (str, Who, Option, Action) or container is Literal:
            return self.document.as_text(path, value)
        return value

    def _settle_keys(self, given: dict[str, Any], model: Any, path: Path) -> dict[str, Any]:
        keys, settled = keys_of(model), {}
        for key, value in given.items():
            here = (*path, key)
            if key not in keys:
                hint = did_you_mean(key, keys)
                self.faults[here] = f"'{excerpt(key)}' is not a key here." + (
                    hint or f" The keys are {', '.join(keys)}."
                )
                # Read on as if it were spelt right, so that one slip is one problem.
                key = hint.split("'")[1] if hint else key
                if key in given:
                    continue
            if value is None and key in GUARDS:
                self.faults[here] = f"`{key}` is empty. Fill it in, or remove it."
            is_id = model is Actor and key == "value" and str(given.get("rule")) in BUILT_IN_RULES
            ids = list[str] if isinstance(value, list) else str | None
            settled[key] = self._settle(value, ids if is_id else keys[key], here)
        return settled

    def _settle_schema(self, schema: Any, path: Path) -> Any:
        """In a JSON Schema, `required` lists text, and so do the values of a string."""
        if isinstance(schema, list):
            return [self._settle_schema(item, (*path, n)) for n, item in enumerate(schema)]
        if not isinstance(schema, dict):
            return schema
        settled = {}
        of_text = schema.get("type") in ("string", ["string", "null"], ["null", "string"])
        for key, value in schema.items():
            here = (*path, key)
            if key == "properties" and isinstance(value, dict):
                value = {k: self._settle_schema(v, (*here, k)) for k, v in value.items()}
            elif key in ("default", "const", "enum", "examples", "required", "title", "pattern"):
                if of_text or key in ("required", "title"):
                    as_list = isinstance(value, list)
                    keep = key == "required" and not as_list
                    wanted = Any if keep else list[str | None] if as_list else str | None
                    value = self._settle(value, wanted, here)
            else:
                value = self._settle_schema(value, here)
            settled[key] = value
        return settled


def _unstorable(data: dict[str, Any]) -> Iterator[tuple[Path, str]]:
    """A converted file can bring these along in the JSON that it embeds."""
    for path, value in walk(data):
        if len(path) > DEEPEST:
            yield path[:4], TOO_DEEP
            return
        if any(isinstance(text, str) and UNSTORABLE.search(text) for text in (value, *path[-1:])):
            yield path[:-1], "Text cannot hold NUL or half of a surrogate pair. Remove it."
        elif isinstance(value, float) and not math.isfinite(value):
            yield path, "This is not a finite number. If it is text, put it in quotes."


def _message(error: Mapping[str, Any]) -> str:
    given, context = error["input"], error.get("ctx", {})
    shown = f"'{excerpt(given, 40)}'" if isinstance(given, str) else kind(given)
    match error["type"]:
        case "missing":
            return f"`{error['loc'][-1]}` is missing. Add it."
        case "literal_error":
            hint = (
                did_you_mean(given, context["expected"].split("'")[1::2])
                if isinstance(given, str)
                else ""
            )
            return f"Write {context['expected']}, not {shown}.{hint}"
        case "too_short" | "string_too_short":
            return "This is empty. Fill it in."
        case "string_pattern_mismatch":
            return f"{shown} must be up to 64 small letters, digits, _ or -, a letter first."
        case wrong if wrong in WANTED:
            return f"Write {WANTED.get(context.get('class_name'), WANTED[wrong])}, not {shown}."
        case _:
            return f"{error['msg'].replace('Input', 'This', 1)}."
