"""Keyset pages. A cursor holds the sort key of a row, so it stays right while rows come and go."""

import base64
import operator
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
from sqlalchemy import (
    ColumnElement,
    FromClause,
    Select,
    Text,
    bindparam,
    func,
    literal_column,
    select,
    true,
    tuple_,
)

from paraph.engine.errors import InvalidInput, LimitExceeded
from paraph.engine.limits import Limits
from paraph.engine.store import tables as t
from paraph.engine.store.bulk import number
from paraph.engine.store.database import Database, Row
from paraph.engine.values import check_characters

T = TypeVar("T")
Column = ColumnElement[Any]
Test = Callable[..., ColumnElement[bool]]
Shape = tuple[tuple[Column, Test, tuple[str, ...]], ...]


@dataclass(slots=True)
class Window:
    first: int
    after: str | None
    offset: int

    @classmethod
    def of(
        cls, limits: Limits, first: int, after: str | None, offset: int | None = None
    ) -> "Window":
        for name, value in ("first", first), ("offset", offset or 0):
            if not 0 <= value < 2**31:
                raise InvalidInput.at(name, "It must be zero or more.")
        if first > limits.page_size:
            raise LimitExceeded(f"A page of {first:,} is too large.", "page_size", limits.page_size)
        return cls(first, after, offset or 0)

    def key(self, tag: str, *types: type) -> tuple[Any, ...] | None:
        """The sort key in the cursor, which must come from the list called `tag`."""
        if self.after is None:
            return None
        try:
            found, *key = msgspec.json.decode(base64.urlsafe_b64decode(self.after), type=list)
            in_range = all(abs(part) < 2**63 for part in key if type(part) is int)
            if found == tag and tuple(map(type, key)) == types and in_range:
                return tuple(key)
        except (ValueError, RecursionError, msgspec.DecodeError):
            pass
        raise InvalidInput.at("after", "It is not a cursor of this list in this order.")


@dataclass(slots=True)
class Page(Generic[T]):
    nodes: list[T]
    keys: Sequence[Sequence[Any]]
    tag: str
    has_next_page: bool
    has_previous_page: bool
    total: int | Callable[[], Awaitable[int]]
    event_cursor: str = ""

    def cursor(self, index: int) -> str:
        return base64.urlsafe_b64encode(msgspec.json.encode([self.tag, *self.keys[index]])).decode()

    @property
    def start_cursor(self) -> str | None:
        return self.cursor(0) if self.nodes else None

    @property
    def end_cursor(self) -> str | None:
        return self.cursor(-1) if self.nodes else None

    async def total_count(self) -> int:
        """Counted only when asked for, unless it came with the page."""
        return self.total if isinstance(self.total, int) else await self.total()

    def showing(self, nodes: list[Any]) -> "Page[Any]":
        self.nodes = nodes
        return self


def page_of(tag: str, rows: Sequence[tuple[Any, T]], window: Window, key_type: type) -> Page[T]:
    """A page of `(key, node)` pairs that are in memory, sorted by key."""
    after = window.key(tag, key_type)
    rest = [row for row in rows if after is None or row[0] > after[0]][window.offset :]
    shown = rest[: window.first]
    keys, nodes = [[key] for key, _ in shown], [node for _, node in shown]
    return Page(nodes, keys, tag, len(rest) > len(shown), len(rest) < len(rows), len(rows))


class Criteria:
    """A WHERE clause as a shape, by which its statement is cached, and its values."""

    def __init__(self, **values: Any) -> None:
        self.shape: Shape = ()
        self.values = values

    def add(self, column: Column, test: Test, *values: Any) -> "Criteria":
        """`test` is given the column and a parameter's name for each value. None means no test."""
        if None not in values:
            names = tuple(f"v{len(self.values) + place}" for place in range(len(values)))
            self.values.update(zip(names, values, strict=True))
            self.shape += ((column, test, names),)
        return self

    def equal(self, column: Column, value: Any) -> "Criteria":
        if isinstance(value, str):
            check_characters(value, "filter")
        return self.add(column, equals, value)

    def only_confirm(self) -> None:
        """Keep the tests of text so far from choosing the index, for a better one is to come."""
        self.shape = tuple(
            (column, _confirms if test is equals and isinstance(column.type, Text) else test, names)
            for column, test, names in self.shape
        )


def _comparison(compare: Callable[[Any, Any], Any]) -> Test:
    return lambda column, name: compare(column, bindparam(name))


equals, below, above = map(_comparison, (operator.eq, operator.lt, operator.gt))


def _confirms(column: Column, name: str) -> ColumnElement[bool]:
    return column.concat(literal_column("''")) == bindparam(name)


def is_set(column: Column) -> ColumnElement[bool]:
    return column.is_not(None)


def is_unset(column: Column) -> ColumnElement[bool]:
    return column.is_(None)


def conditions(shape: Shape) -> list[ColumnElement[bool]]:
    return [test(column, *names) for column, test, names in shape]


def beside(facts: Sequence[Column], rows: Select[Any]) -> Select[Any]:
    """Each row followed by the facts, from one snapshot. With no rows: nulls and the facts."""
    found = rows.subquery()
    return select(*found.c, *facts).select_from(
        select(number(1).label("one")).subquery().outerjoin(found, true())
    )


class Order(NamedTuple):
    tag: str
    columns: tuple[Column, ...]  # whole numbers, unique together
    descending: bool = False


@dataclass(frozen=True, eq=False)
class Listing:
    source: FromClause
    columns: tuple[Column, ...]

    async def page(
        self,
        database: Database,
        criteria: Criteria,
        order: Order,
        window: Window,
        facts: tuple[Column, ...] = (),
    ) -> tuple[Page[Row], Row]:
        """The rows, which begin with the listing's columns, and the values of `facts`."""
        after = window.key(order.tag, *[int] * len(order.columns))
        values = criteria.values | {"limit": window.first + 1, "offset": window.offset}
        if after:
            values |= {f"after{place}": part for place, part in enumerate(after)}
        rows = await database.fetch(_page(self, criteria.shape, order, bool(after), facts), values)
        start, end = len(self.columns), len(self.columns) + len(order.columns)
        found = rows[0][end:] if facts else ()
        # A join need not keep the order of its rows.
        keyed = [(tuple(row[start:end]), row) for row in rows if row[start] is not None]
        keyed.sort(key=operator.itemgetter(0), reverse=order.descending)
        shown = keyed[: window.first]
        page = Page(
            [row for _, row in shown],
            [key for key, _ in shown],
            order.tag,
            has_next_page=len(keyed) > len(shown),
            has_previous_page=bool(after or window.offset),
            total=lambda: self.count(database, criteria),
        )
        return page, found

    async def count(self, database: Database, criteria: Criteria) -> int:
        return int((await self.counts(database, criteria))[0][0])

    async def counts(self, database: Database, criteria: Criteria, *by: Column) -> Sequence[Row]:
        return await database.fetch(_counts(self, criteria.shape, by), criteria.values)

    async def all(self, database: Database, criteria: Criteria) -> Sequence[Row]:
        return await database.fetch(_all(self, criteria.shape), criteria.values)


@lru_cache(maxsize=1024)
def _all(listing: Listing, shape: Shape) -> Select[Any]:
    columns = (column.label(None) for column in listing.columns)
    return select(*columns).select_from(listing.source).where(*conditions(shape))


@lru_cache(maxsize=1024)
def _page(
    listing: Listing, shape: Shape, order: Order, has_cursor: bool, facts: tuple[Column, ...]
) -> Select[Any]:
    rows = _all(listing, shape).add_columns(*(column.label(None) for column in order.columns))
    if has_cursor:
        key = tuple_(*order.columns)
        after = tuple_(*(bindparam(f"after{n}", type_=t.Int) for n in range(len(order.columns))))
        rows = rows.where(key < after if order.descending else key > after)
    rows = (
        rows.order_by(*(each.desc() if order.descending else each for each in order.columns))
        .limit(bindparam("limit", type_=t.Int))
        .offset(bindparam("offset", type_=t.Int))
    )
    return beside(facts, rows) if facts else rows


@lru_cache(maxsize=1024)
def _counts(listing: Listing, shape: Shape, by: tuple[Column, ...]) -> Select[Any]:
    counted = select(*by, func.count()).select_from(listing.source).where(*conditions(shape))
    return counted.group_by(*by)
