"""The functions and methods. Each takes the budget, then its arguments, the receiver first."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import Any, NamedTuple

from paraph.engine.scheme.expressions.syntax import read_number
from paraph.engine.scheme.expressions.values import (
    NUMBERS,
    OPERATORS,
    Budget,
    Fault,
    boolean,
    contains,
    equal,
    excerpt,
    fingerprint,
    kind,
    plus,
    text,
)

NUMERAL = re.compile(r"([+-]?)([0-9]++(?:\.[0-9]++)?(?:[eE][+-]?[0-9]++)?)")
ANY = (object,)
TEXT = (str,)
LIST = (list,)
SIZED = (str, list, dict)


class Builtin(NamedTuple):
    apply: Callable[..., Any]
    takes: tuple[tuple[type, ...], ...]  # the types allowed for each argument
    optional: int = 0


def _on_text(change: Callable[..., Any], arguments: int = 0) -> Builtin:
    def apply(budget: Budget, value: str, *rest: str) -> Any:
        budget.spend_text(len(value))
        return change(value, *rest)

    return Builtin(apply, (TEXT,) * (1 + arguments))


def _split(budget: Budget, value: str, separator: str) -> list[str]:
    budget.spend_text(len(value))
    budget.spend(value.count(separator))
    return value.split(separator) if separator else list(value)


def _join(budget: Budget, items: list[Any], separator: str = "") -> str:
    budget.spend(len(items))
    budget.spend_text(len(items) * len(separator))
    return separator.join([text(budget, item) for item in items])


def _sum(budget: Budget, items: list[Any]) -> Any:
    budget.spend(len(items))
    return reduce(lambda total, item: plus(budget, total, item), items, 0)


def _unique(budget: Budget, items: list[Any]) -> list[Any]:
    budget.spend(len(items))
    firsts: dict[object, Any] = {}
    for item in items:
        firsts.setdefault(fingerprint(budget, item), item)
    return list(firsts.values())


def _extreme(sign: str) -> Builtin:
    beats = OPERATORS[sign]

    def apply(budget: Budget, items: list[Any]) -> Any:
        budget.spend(len(items))
        best = items[0] if items else None
        for item in items:
            best = item if beats(budget, item, best) else best
        return best

    return Builtin(apply, (LIST,))


def _number(budget: Budget, value: Any) -> Any:
    if type(value) in NUMBERS:
        return value
    if not isinstance(value, str):
        raise Fault(f"Cannot make a number of {kind(value)}.")
    budget.spend_text(len(value))
    if not (numeral := NUMERAL.fullmatch(value.strip())):
        raise Fault(f"{excerpt(value, 40)!r} is not a number.")
    return read_number(numeral[2]) * (-1 if numeral[1] == "-" else 1)


def _range(budget: Budget, count: Any) -> list[int]:
    if type(count) not in NUMBERS or count < 0 or count != int(count):
        raise Fault("range() takes a whole number that is not negative.")
    budget.spend(int(count))
    return list(range(int(count)))


def _with_aliases(table: dict[str, Any]) -> dict[str, Any]:
    return {name: entry for names, entry in table.items() for name in names.split()}


SIZE = Builtin(lambda _, value: len(value), (SIZED,))
STRING = Builtin(text, (ANY,))
FUNCTIONS: dict[str, Builtin] = {
    "truthy": Builtin(lambda _, value: bool(value), (ANY,)),
    "string": STRING,
    "number": Builtin(_number, (ANY,)),
    "range": Builtin(_range, (ANY,)),
    "size": SIZE,
}
DIRECTORY_FUNCTIONS = ("user", "managers", "members")
METHODS: dict[str, Builtin] = _with_aliases(
    {
        "length size count": SIZE,
        "contains": Builtin(contains, (SIZED, ANY)),
        "equals": Builtin(equal, (ANY, ANY)),
        "toString": STRING,
        "isEmpty": Builtin(lambda _, value: not value, ((*SIZED, type(None)),)),
        "isNotEmpty": Builtin(lambda _, value: bool(value), ((*SIZED, type(None)),)),
        "startsWith": _on_text(str.startswith, 1),
        "endsWith": _on_text(str.endswith, 1),
        "toLowerCase toLower toLowerInvariant": _on_text(str.lower),
        "toUpperCase toUpper toUpperInvariant": _on_text(str.upper),
        "trim": _on_text(str.strip),
        "split": Builtin(_split, (TEXT, TEXT)),
        "join": Builtin(_join, (LIST, TEXT), optional=1),
        "first": Builtin(lambda _, items: items[0] if items else None, (LIST,)),
        "last": Builtin(lambda _, items: items[-1] if items else None, (LIST,)),
        "sum": Builtin(_sum, (LIST,)),
        "unique distinct": Builtin(_unique, (LIST,)),
        "min": _extreme("<"),
        "max": _extreme(">"),
    }
)


def _filter(items: list[Any], results: Iterable[Any]) -> list[Any]:
    return [item for item, result in zip(items, results, strict=True) if boolean(result)]


# Each takes the list, and the values of its expression as they are asked for.
MACROS: dict[str, Callable[[list[Any], Iterator[Any]], Any]] = {
    "map": lambda _, results: list(results),
    "filter": _filter,
    "all": lambda _, results: all(map(boolean, results)),
    "exists": lambda _, results: any(map(boolean, results)),
}
