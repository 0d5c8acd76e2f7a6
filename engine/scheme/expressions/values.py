"""What the operators mean for JSON values, and what each costs."""

import json
import operator
import sys
from collections.abc import Callable, Hashable
from decimal import Context, Decimal, DecimalException
from typing import Any

from paraph.engine.errors import LimitExceeded

CHARACTERS_PER_STEP = 32
NUMBERS = (int, float)
KINDS: dict[type, str] = {
    type(None): "null",
    bool: "a boolean",
    int: "a number",
    float: "a number",
    str: "text",
    list: "a list",
    dict: "an object",
}
DECIMAL = Context(prec=40)


class Fault(Exception):
    """Why an expression cannot be read or has no value, as a sentence."""


class Budget:
    """Steps left. Whatever is built or walked is paid for by size, which bounds memory too."""

    __slots__ = ("left", "limit")

    def __init__(self, limit: int) -> None:
        self.left = self.limit = limit

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise LimitExceeded("An expression takes too long.", "expression_steps", self.limit)

    def spend_text(self, length: int) -> None:
        self.spend(length // CHARACTERS_PER_STEP)


def kind(value: Any) -> str:
    return KINDS.get(type(value), "an unknown value")


def excerpt(text: str, length: int = 120) -> str:
    return text if len(text) <= length else f"{text[:length]}…"


def finite(number: float) -> float:
    if not abs(number) <= sys.float_info.max:
        raise Fault("A number is too large.")
    return number


def boolean(value: Any) -> bool:
    if value is True or value is False:
        return value
    raise Fault(f"A condition must be true or false, not {kind(value)}.")


def copied(budget: Budget, value: Any) -> Any:
    """A copy that shares nothing. Lists that hold one list many times are paid for in full."""
    if isinstance(value, str):
        budget.spend_text(len(value))
    elif isinstance(value, list | tuple):
        budget.spend(len(value))
        return [copied(budget, item) for item in value]
    elif isinstance(value, dict):
        budget.spend(len(value))
        return {copied(budget, key): copied(budget, item) for key, item in value.items()}
    return value


def text(budget: Budget, value: Any) -> str:
    if isinstance(value, str):
        budget.spend_text(len(value))
        return value
    if value is None:
        return ""
    if type(value) is int:
        shown = str(value)
    elif type(value) is float:
        shown = format(_decimal(value).normalize(DECIMAL), "f") if value else "0"
    else:
        shown = json.dumps(copied(budget, value), ensure_ascii=False)
    budget.spend_text(len(shown))
    return shown


def fingerprint(budget: Budget, value: Any) -> Hashable:
    """Equal for equal JSON values only. In Python, `True == 1`."""
    if isinstance(value, str):
        budget.spend_text(len(value))
        return value
    if isinstance(value, list):
        budget.spend(len(value))
        return tuple([fingerprint(budget, item) for item in value])
    if isinstance(value, dict):
        budget.spend(len(value))
        return frozenset([(key, fingerprint(budget, item)) for key, item in value.items()])
    # Numbers become bytes, since their own hashes can be made to collide.
    if type(value) is float and value.is_integer():
        value = int(value)
    return repr(value).encode()


def equal(budget: Budget, left: Any, right: Any) -> bool:
    if type(left) is not type(right):
        return type(left) in NUMBERS and type(right) in NUMBERS and bool(left == right)
    if isinstance(left, list | dict):
        return len(left) == len(right) and fingerprint(budget, left) == fingerprint(budget, right)
    if isinstance(left, str):
        budget.spend_text(len(left))
    return bool(left == right)


def contains(budget: Budget, whole: Any, part: Any) -> bool:
    if isinstance(whole, list):
        budget.spend(len(whole))
        return any(equal(budget, item, part) for item in whole)
    if isinstance(whole, str) and isinstance(part, str):
        budget.spend_text(len(whole))
        return part in whole
    if isinstance(whole, dict) and isinstance(part, str):
        return part in whole
    raise Fault(f"Cannot look for {kind(part)} in {kind(whole)}.")


SIZE_MEMBERS = frozenset({"length", "size", "Length", "Count"})


def member(owner: Any, key: Any) -> Any:
    if isinstance(owner, dict) and isinstance(key, str):
        return owner.get(key)
    if owner is None:
        return None
    if isinstance(owner, list) and type(key) in NUMBERS and key == int(key):
        return owner[int(key)] if 0 <= key < len(owner) else None
    if isinstance(owner, list | str) and isinstance(key, str) and key in SIZE_MEMBERS:
        return len(owner)
    wanted = f"'{excerpt(key)}'" if isinstance(key, str) else f"an item by {kind(key)}"
    raise Fault(f"Cannot read {wanted} from {kind(owner)}.")


Operator = Callable[[Budget, Any, Any], Any]


def _ordering(test: Callable[[Any, Any], bool]) -> Operator:
    def compare(budget: Budget, left: Any, right: Any) -> bool:
        if isinstance(left, str) and isinstance(right, str):
            budget.spend_text(len(left))
        elif type(left) not in NUMBERS or type(right) not in NUMBERS:
            raise Fault(f"Cannot compare {kind(left)} with {kind(right)}.")
        return test(left, right)

    return compare


def _decimal(number: float) -> Decimal:
    return Decimal(repr(number))


def _arithmetic(sign: str, exact: Callable[[Decimal, Decimal], Decimal]) -> Operator:
    """Amounts are reckoned in decimal, so that 0.1 + 0.2 stays within a limit of 0.3."""
    whole = {"+": operator.add, "-": operator.sub, "*": operator.mul}.get(sign)

    def calculate(budget: Budget, left: Any, right: Any) -> Any:
        if type(left) not in NUMBERS or type(right) not in NUMBERS:
            raise Fault(f"Cannot work out {kind(left)} {sign} {kind(right)}.")
        integers = type(left) is int and type(right) is int
        if whole and integers:
            return finite(whole(left, right))
        if not whole and right == 0:
            raise Fault("Cannot divide by zero.")
        try:
            result = exact(_decimal(finite(left)), _decimal(finite(right)))
        except DecimalException:
            raise Fault("A number is too large.") from None
        return int(result) if integers and result == int(result) else finite(float(result))

    return calculate


plus = _arithmetic("+", DECIMAL.add)


def _add(budget: Budget, left: Any, right: Any) -> Any:
    if isinstance(left, str) and isinstance(right, str):
        budget.spend_text(len(left) + len(right))
        return left + right
    if isinstance(left, list) and isinstance(right, list):
        budget.spend(len(left) + len(right))
        return left + right
    return plus(budget, left, right)


OPERATORS: dict[str, Operator] = {
    "==": equal,
    "!=": lambda budget, left, right: not equal(budget, left, right),
    "<": _ordering(operator.lt),
    "<=": _ordering(operator.le),
    ">": _ordering(operator.gt),
    ">=": _ordering(operator.ge),
    "in": lambda budget, left, right: contains(budget, right, left),
    "+": _add,
    "-": _arithmetic("-", DECIMAL.subtract),
    "*": _arithmetic("*", DECIMAL.multiply),
    "/": _arithmetic("/", DECIMAL.divide),
    "%": _arithmetic("%", DECIMAL.remainder),
}
