"""Answers a list of objects one field at a time, so that the loops run in C.

This way knows nothing of errors or of waiting. Whatever is out of the ordinary raises, and the
plan then answers that list item by item. So only fields that merely read may come this way.
"""

from asyncio import Future
from collections.abc import Callable, Set
from functools import lru_cache
from itertools import chain, islice, repeat
from operator import attrgetter
from types import NoneType
from typing import Any

import msgspec

from paraph.execution.calls import Resolve
from paraph.execution.run import Run

# Turns one field's values, of all the items, into their parts of the answer.
Column = Callable[[list[Any], Run], list[Any]]


class Unusual(Exception):
    pass


def checked(ready: Set[type], complete: Column) -> Column:
    """Passes on values of the `ready` types as they are, and gives `complete` no null."""

    def column(values: list[Any], run: Run) -> list[Any]:
        types = set(map(type, values))
        if types <= ready:
            return values
        if NoneType not in types:
            return complete(values, run)
        if NoneType not in ready:
            raise Unusual
        present = iter(complete([value for value in values if value is not None], run))
        return [None if value is None else next(present) for value in values]

    return column


def leaves(serialize: Callable[[Any], Any]) -> Column:
    return lambda values, run: list(map(serialize, values))


def attributes(name: str, complete: Column) -> Column:
    read = attrgetter(name)
    return lambda sources, run: complete(list(map(read, sources)), run)


def resolved(resolve: Resolve, complete: Column) -> Column:
    def column(sources: list[Any], run: Run) -> list[Any]:
        values = list(map(resolve, sources, repeat(run)))
        if any(issubclass(type_, Future) for type_ in set(map(type, values))):
            raise Unusual
        return complete(values, run)

    return column


def objects(fields: dict[str, Column]) -> Column:
    keys, columns = tuple(fields), tuple(fields.values())
    return lambda sources, run: list(map(_row(keys), *[each(sources, run) for each in columns]))


@lru_cache(maxsize=512)
def _row(keys: tuple[str, ...]) -> type[msgspec.Struct]:
    """It is encoded as a dict would be, and is several times quicker to make."""
    names = {f"field{place}": key for place, key in enumerate(keys)}
    return msgspec.defstruct("Row", list(names), rename=names, gc=False)


def lists(complete: Column, width: int) -> Column:
    def column(values: list[Any], run: Run) -> list[Any]:
        sizes = list(map(len, values))
        run.room -= sum(sizes) * width
        if run.room < 0:
            raise Unusual
        items = iter(complete(list(chain.from_iterable(values)), run))
        return list(map(list, map(islice, repeat(items), sizes)))

    return column
