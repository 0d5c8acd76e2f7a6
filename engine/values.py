"""Checks on the text and JSON that callers and plugins hand in, before anything is stored."""

import math
import re
from typing import Any

import msgspec

from paraph.engine.errors import InvalidInput, LimitExceeded
from paraph.engine.limits import Limits

# PostgreSQL refuses NUL, and half a surrogate pair has no UTF-8.
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def check_characters(text: str | None, path: str) -> None:
    if text and (found := UNSTORABLE.search(text)):
        raise InvalidInput.at(path, f"Remove the character U+{ord(found[0]):04X}: it is not text.")


def check_text(text: str | None, path: str, limits: Limits) -> None:
    if text and len(text) > limits.text_length:
        raise LimitExceeded(f"The {path} is too long.", "text_length", limits.text_length)
    check_characters(text, path)


def check_id(text: str | None, path: str, limits: Limits) -> None:
    if text == "":
        raise InvalidInput.at(path, "It cannot be empty.")
    if text and len(text) > limits.id_length:
        raise LimitExceeded(f"The {path} is too long.", "id_length", limits.id_length)
    check_characters(text, path)


def check_json(value: Any, path: str, limits: Limits) -> None:
    _check_members(value, path, limits.parameter_depth, limits)
    try:
        size = len(msgspec.json.encode(value))
    except TypeError as error:  # a plugin's subclass of str or float
        raise InvalidInput.at(path, f"Give plain JSON values. {error}.") from None
    if size > limits.parameter_bytes:
        raise LimitExceeded(f"Too much is in {path}.", "parameter_bytes", limits.parameter_bytes)


def check_object(value: Any, path: str, limits: Limits) -> dict[str, Any]:
    if value is None:
        return {}
    if not isinstance(value, dict):
        raise InvalidInput.at(path, "It must be a JSON object of names and values.")
    check_json(value, path, limits)
    return value


def _check_members(value: Any, path: str, room: int, limits: Limits) -> None:
    if isinstance(value, str):
        check_characters(value, path)
    elif isinstance(value, dict | list):
        if not room:
            raise LimitExceeded(
                f"{path[:100]} is nested too deep.", "parameter_depth", limits.parameter_depth
            )
        if isinstance(value, dict) and not all(
            isinstance(name, str) and not UNSTORABLE.search(name) for name in value
        ):
            raise InvalidInput.at(path, "Every name in it must be plain text.")
        for name, member in value.items() if isinstance(value, dict) else enumerate(value):
            _check_members(member, f"{path}.{name}", room - 1, limits)
    elif isinstance(value, int | float):
        if not abs(value) < math.inf or abs(value) > 1e308:
            raise InvalidInput.at(path, "It must be a finite number.")
    elif value is not None:
        raise InvalidInput.at(path, f"A {type(value).__name__} is not a JSON value.")


def same(left: Any, right: Any) -> bool:
    """Equality of JSON values, in which 1 equals 1.0 but not true."""
    if left is right:
        return True
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(left[name], right[name]) for name in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    return bool(left == right) and isinstance(left, bool) == isinstance(right, bool)


def differences(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    """What changed, as `{name: {from, to}}`."""
    return {
        name: {"from": before.get(name), "to": after.get(name)}
        for name in before | after
        if not same(before.get(name), after.get(name))
    }
