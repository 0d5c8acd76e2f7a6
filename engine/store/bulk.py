"""Statements that take any number of rows as one JSON parameter, named `rows`.

So each is compiled once, and SQLite takes the interpreter's lock back once a table instead of
once a row. A record inside a row arrives as its JSON text.
"""

from collections.abc import Callable, Iterable, Sequence
from types import NoneType
from typing import Any

import msgspec
from sqlalchemy import (
    ColumnElement,
    Delete,
    Insert,
    Integer,
    Select,
    Table,
    Text,
    bindparam,
    column,
    delete,
    literal_column,
    select,
    true,
    tuple_,
)
from sqlalchemy.dialects.postgresql import insert  # SQLite takes the same ON CONFLICT
from sqlalchemy.dialects.sqlite.pysqlite import SQLiteDialect_pysqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

_encode = msgspec.json.Encoder().encode


def as_json(value: Any) -> str:
    return _encode(value).decode()


class BoundRows(SQLiteDialect_pysqlite):
    """Compiles the same statements to take each cell as a parameter, in place of `ROWS`.

    Taking large rows out of JSON costs SQLite three times as much as writing them does.
    """

    ROWS = "<rows>"


def as_parameters(rows: Iterable[Sequence[Any]]) -> list[Any]:
    plain = str, int, NoneType
    return [
        cell if isinstance(cell, plain) else _encode(cell).decode() for row in rows for cell in row
    ]


class Elements(FunctionElement[Any]):
    """A JSON array as a table with the one column `value`."""

    name = "elements"
    inherit_cache = True


class Cell(FunctionElement[Any]):
    """One place of a row that is a JSON array."""

    inherit_cache = False

    def __init__(self, row: ColumnElement[Any], place: int, like: ColumnElement[Any]) -> None:
        super().__init__(row)
        self.place = place
        self.type = like.type


class OneOf(FunctionElement[bool]):
    """`column IN (query)`, where the query runs first and its results lead to the rows."""

    inherit_cache = True

    def __init__(self, target: ColumnElement[Any], query: Select[Any]) -> None:
        super().__init__(target, query.correlate(None).scalar_subquery())


@compiles(OneOf)
def _one_of(element: OneOf, compiler: SQLCompiler, **options: Any) -> str:
    target, query = (compiler.process(each, **options) for each in element.clauses)
    # PostgreSQL would turn IN into a join, and might walk the other side of it.
    is_sqlite = compiler.dialect.name == "sqlite"
    return f"{target} IN {query}" if is_sqlite else f"{target} = ANY (ARRAY{query})"


@compiles(Elements, "sqlite")
def _sqlite_elements(element: Elements, compiler: SQLCompiler, **options: Any) -> str:
    if isinstance(compiler.dialect, BoundRows):
        return f"(VALUES {BoundRows.ROWS})"
    return f"json_each({compiler.process(element.clauses, **options)})"


@compiles(Elements, "postgresql")
def _postgres_elements(element: Elements, compiler: SQLCompiler, **options: Any) -> str:
    rows = f"json_array_elements({compiler.process(element.clauses, **options)}::json) AS element"
    # Each row becomes an array of texts. OFFSET keeps that from being redone for every cell.
    return f"(SELECT ARRAY(SELECT json_array_elements_text(element)) AS value FROM {rows} OFFSET 0)"


@compiles(Cell, "sqlite")
def _sqlite_cell(cell: Cell, compiler: SQLCompiler, **options: Any) -> str:
    row = compiler.process(cell.clauses, **options)
    if isinstance(compiler.dialect, BoundRows):
        value = f"{row.removesuffix('.value')}.column{cell.place + 1}"
    else:
        value = f"json_extract({row}, '$[{cell.place}]')"
    # Without a type, SQLite uses only part of a key that has both text and numbers.
    return f"CAST({value} AS {'INTEGER' if isinstance(cell.type, Integer) else 'TEXT'})"


@compiles(Cell, "postgresql")
def _postgres_cell(cell: Cell, compiler: SQLCompiler, **options: Any) -> str:
    text = f"{compiler.process(cell.clauses, **options)}[{cell.place + 1}]"
    return f"{text}::bigint" if isinstance(cell.type, Integer) else f'{text} COLLATE "C"'


def cells(like: Iterable[ColumnElement[Any]], name: str = "rows") -> list[ColumnElement[Any]]:
    """The places of the rows in the parameter `name`, each typed like the column given for it."""
    rows = Elements(bindparam(name, type_=Text())).table_valued(column("value"))
    return [Cell(rows.c.value, place, each) for place, each in enumerate(like)]


def among(target: ColumnElement[Any], name: str) -> ColumnElement[bool]:
    """True for the values in the parameter `name`, which `listed` makes."""
    return OneOf(target, select(*cells([target], name)))


def listed(values: Iterable[Any]) -> str:
    return as_json([[value] for value in values])


def number(value: int) -> ColumnElement[int]:
    return literal_column(str(value), Integer())


def _rows_for(table: Table) -> Select[Any]:
    # Without a WHERE, SQLite would read ON CONFLICT as the start of a join.
    return select(*cells(table.c)).where(true())


def add(table: Table) -> Insert:
    return insert(table).from_select(table.c.keys(), _rows_for(table))


def put(table: Table, *, fixed: Sequence[str] = ()) -> Insert:
    """Add or replace. Leaving `fixed` columns alone spares their indexes."""
    kept = {*fixed, *table.primary_key.columns.keys()}
    return merge(table, lambda new: {each.name: each for each in new if each.name not in kept})


def merge(
    table: Table, changes: Callable[[Any], dict[str, Any]], rows: Select[Any] | None = None
) -> Insert:
    """Add, or apply the `changes` that the new row makes to the one that has its key."""
    statement = insert(table).from_select(
        table.c.keys(), _rows_for(table) if rows is None else rows
    )
    return statement.on_conflict_do_update(
        index_elements=list(table.primary_key), set_=changes(statement.excluded)
    )


def remove(table: Table, *by: ColumnElement[Any]) -> Delete:
    """Delete by these columns, or else by the key."""
    columns = by or tuple(table.primary_key)
    if len(columns) == 1:
        return delete(table).where(among(columns[0], "rows"))
    return delete(table).where(tuple_(*columns).in_(select(*cells(columns))))
