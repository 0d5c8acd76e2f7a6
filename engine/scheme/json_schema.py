"""JSON Schema for parameters and forms. The schemas come from users, so their cost is bounded."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from itertools import islice
from typing import Any
from urllib.parse import unquote

import jsonschema_rs
from jsonschema_rs import ValidationError

from paraph.engine.errors import Problem, did_you_mean
from paraph.engine.scheme.document import Path, dotted, walk
from paraph.engine.scheme.expressions.values import excerpt
from paraph.engine.scheme.model import COSMETIC, TEMPORARY

MOST_PROBLEMS = 50
MOST_SUBSCHEMAS = 2_000  # with every $ref written out
DEEPEST = 48
# The library gathers every error before it returns one. Past this many pairs of a subschema and a
# value, only the first error is asked for.
MOST_PAIRS = 200_000

# fmt: off
HOLD_SCHEMAS = {
    "additionalItems", "additionalProperties", "allOf", "anyOf", "contains", "contentSchema",
    "else", "if", "items", "not", "oneOf", "prefixItems", "propertyNames", "then",
    "unevaluatedItems", "unevaluatedProperties",
}
NAME_SCHEMAS = {
    "$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties", "properties",
}
KEYWORDS = HOLD_SCHEMAS | NAME_SCHEMAS | {
    "$anchor", "$comment", "$id", "$ref", "$schema", "const", "contentEncoding", "contentMediaType",
    "default", "dependentRequired", "deprecated", "description", "enum", "examples",
    "exclusiveMaximum", "exclusiveMinimum", "format", "maxContains", "maxItems", "maxLength",
    "maxProperties", "maximum", "minContains", "minItems", "minLength", "minProperties", "minimum",
    "multipleOf", "pattern", "readOnly", "required", "title", "type", "uniqueItems", "writeOnly",
    COSMETIC, TEMPORARY,
}
# fmt: on
MISTAKEN_KEYWORDS = {"min": "minimum", "max": "maximum", "regex": "pattern", "optional": "default"}
TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
FORMATS = ("date", "date-time", "time", "duration", "email", "hostname", "uri", "uuid")


class Unusable(Exception):
    def __init__(self, path: Path, message: str) -> None:
        self.path, self.message = path, message


class Validator:
    """Takes a schema that `check_schema` has passed."""

    def __init__(self, schema: Any) -> None:
        self._schema = schema
        self._size = sum(1 for _ in _subschemas(schema))
        self._compiled = jsonschema_rs.validator_for(
            schema,
            offline=True,
            validate_formats=True,
            # This engine matches in linear time, so that no pattern can stall the server.
            pattern_options=jsonschema_rs.RegexOptions(size_limit=2**21),
        )

    def problems(self, value: Any, path: str) -> list[Problem]:
        return [_problem(path, *fault) for fault in self.faults(value)]

    def faults(self, value: Any) -> list[tuple[Path, str]]:
        try:
            if self._compiled.is_valid(value):
                return []
            if self._size * sum(1 for _ in walk(value)) > MOST_PAIRS:
                self._compiled.validate(value)
            errors = self._compiled.iter_errors(value)
        except ValidationError as first:
            errors = iter([first])
        except (ValueError, RecursionError):
            return [((), "This is not JSON that can be stored: check its text and its nesting.")]
        faults = (fault for error in errors for fault in self._explain(error))
        return list(dict.fromkeys(islice(faults, MOST_PROBLEMS)))

    def _explain(self, error: ValidationError) -> Iterator[tuple[Path, str]]:
        path, detail = tuple(error.instance_path), error.kind.as_dict()
        match error.kind.name:
            case "required":
                yield (*path, detail["property"]), "This is required."
            case "additionalProperties" | "unevaluatedProperties":
                owner = _follow(self._schema, error.schema_path[:-1])
                fields = owner.get("properties", {}) if isinstance(owner, dict) else {}
                for name in detail["unexpected"]:
                    yield (
                        (*path, excerpt(name)),
                        f"This is not a field.{did_you_mean(name, fields)}",
                    )
            case "enum":
                options = excerpt(", ".join(map(repr, detail["options"])), 200)
                yield path, f"{excerpt(repr(error.instance), 60)} is not one of {options}."
            case _:
                # The value comes first and may be long. The rule that it breaks comes last.
                told = error.message
                yield path, f"{told}." if len(told) <= 200 else f"{told[:60]}…{told[-120:]}."


def check_schema(schema: Any, path: str) -> list[Problem]:
    return [_problem(path, *fault) for fault in schema_faults(schema)]


def schema_faults(schema: Any) -> list[tuple[Path, str]]:
    if not isinstance(schema, dict):
        return [((), "A JSON Schema is an object, such as {type: string}.")]
    try:
        slips = [slip for path, part in _subschemas(schema) for slip in _slips(path, part)]
        if not slips:
            Validator(schema)
    except Unusable as refusal:
        return [(refusal.path, refusal.message)]
    except ValidationError as error:
        message = f"This is not valid JSON Schema: {excerpt(error.message, 200)}."
        if error.kind.as_dict().get("format") == "regex":
            message += " A pattern cannot be huge, or use look-around or back-references."
        return [(tuple(error.instance_path), message)]
    except ValueError as error:
        return [((), f"This is not valid JSON Schema: {excerpt(str(error), 200)}.")]
    return list(dict.fromkeys(slips))[:MOST_PROBLEMS]


def inlined(schema: Any, root: Any = None) -> Any:
    """With each $ref written out, so that it can be read alone or be put inside another schema."""
    root = root or schema
    if isinstance(schema, list):
        return [inlined(part, root) for part in schema]
    if not isinstance(schema, dict):
        return schema
    target = inlined(_target(root, schema["$ref"], ())[1], root) if "$ref" in schema else {}
    result = target if isinstance(target, dict) else {}
    for key, value in schema.items():
        if key.startswith("$") or key == "definitions":
            continue
        if key in NAME_SCHEMAS:
            named = {name: inlined(part, root) for name, part in value.items()}
            result[key] = result.get(key, {}) | named
        else:
            result[key] = inlined(value, root) if key in HOLD_SCHEMAS else value
    return result


def field_names(schema: Any) -> set[str]:
    """The members that a schema names for the object itself, also through $ref, allOf and such."""
    names: set[str] = set()
    parts = [inlined(schema)]
    while parts:
        if isinstance(part := parts.pop(), dict):
            names.update(part.get("properties", ()))
            parts += (part.get("then"), part.get("else"))
            parts += (each for key in ("allOf", "anyOf", "oneOf") for each in part.get(key, ()))
    return names


def _problem(base: str, path: Path, message: str) -> Problem:
    return Problem(dotted((base, *path) if base else path), message)


def _slips(path: Path, schema: dict[str, Any]) -> Iterator[tuple[Path, str]]:
    """JSON Schema ignores what it does not know, so a misspelt rule would check nothing."""
    for key in [key for key in schema if key not in KEYWORDS][:MOST_PROBLEMS]:
        if meant := MISTAKEN_KEYWORDS.get(key) or misspelling_of(key, KEYWORDS):
            yield (*path, key), f"'{key}' is not a JSON Schema keyword. Did you mean '{meant}'?"
    if (meant := misspelling_of(name := str(schema.get("format")), FORMATS)) and meant != name:
        yield (*path, "format"), f"There is no format '{name}'. Did you mean '{meant}'?"
    if isinstance(kind := schema.get("type"), str) and kind not in TYPES:
        hint = did_you_mean(kind, TYPES) or f" The types are {', '.join(TYPES)}."
        yield (*path, "type"), f"There is no type '{excerpt(kind)}'.{hint}"
    if isinstance(schema.get("required"), bool):
        remedy = "A parameter is required unless it has a `default`."
        yield (*path, "required"), f"`required` lists the fields that an object needs. {remedy}"


def misspelling_of(word: str, choices: Iterable[str]) -> str | None:
    """Stricter than a hint, since this decides whether an allowed word is refused."""
    if word.startswith("x-"):
        return None
    return next(iter(get_close_matches(word[:100], sorted(choices), n=1, cutoff=0.82)), None)


def _subschemas(root: Any) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Every subschema, through each $ref. Raises Unusable where that would not end soon."""
    pending: list[tuple[Path, Any, tuple[Path, ...]]] = [((), root, ())]
    count = 0
    while pending:
        path, schema, outer = pending.pop()
        if (count := count + 1) > MOST_SUBSCHEMAS or len(outer) > DEEPEST:
            size = f"over {MOST_SUBSCHEMAS:,} parts or {DEEPEST} levels"
            raise Unusable((), f"With each $ref written out, the schema has {size}. Simplify it.")
        if not isinstance(schema, dict):
            continue
        if path in outer:
            raise Unusable((*outer[-1], "$ref"), "This $ref leads back to itself. Remove the loop.")
        yield path, schema
        pending += [(at, part, (*outer, path)) for at, part in _parts(root, path, schema)][::-1]


def _parts(root: Any, path: Path, schema: dict[str, Any]) -> Iterator[tuple[Path, Any]]:
    for key, value in schema.items():
        here = (*path, key)
        if key in ("$dynamicRef", "$recursiveRef") or (key == "$id" and path):
            raise Unusable(here, f"{key} is not supported here. Use $ref with #/$defs/name.")
        if key == "$ref":
            yield _target(root, value, here)
        elif key in NAME_SCHEMAS and isinstance(value, dict):
            yield from (((*here, name), part) for name, part in value.items())
        elif key in HOLD_SCHEMAS and isinstance(value, list):
            yield from (((*here, n), part) for n, part in enumerate(value))
        elif key in HOLD_SCHEMAS:
            yield here, value


def _target(root: Any, reference: Any, path: Path) -> tuple[Path, Any]:
    if isinstance(reference, str) and (reference == "#" or reference.startswith("#/")):
        keys = [k.replace("~1", "/").replace("~0", "~") for k in unquote(reference).split("/")[1:]]
        if (found := _follow(root, keys)) is not None:
            return tuple(keys), found
    raise Unusable(path, "A $ref must point at a part of this schema, such as #/$defs/name.")


def _follow(value: Any, keys: list[Any]) -> Any:
    for key in keys:
        if isinstance(value, list):
            value = {str(n): item for n, item in enumerate(value)}
        value = value.get(str(key)) if isinstance(value, dict) else None
    return value
