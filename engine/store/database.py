"""The one way to either database: statements compiled once, and run on the driver itself.

SQLAlchemy's async adapter takes several turns of the event loop for each statement, which under
load costs more than the statement does.
"""

from abc import ABC, abstractmethod
from collections.abc import Generator, Mapping, Sequence
from functools import lru_cache
from typing import Any, ClassVar, TypeVar

from sqlalchemy import URL, ClauseElement, Connection, Dialect
from sqlalchemy.sql.compiler import SQLCompiler

T = TypeVar("T")
Row = Sequence[Any]
Values = Mapping[str, Any]
# Statements from `bulk`, each with its rows. No two touch one row, so any order will do.
Bulk = dict[ClauseElement, list[Row]]
# A transaction, written once for both drivers: it yields statements and is sent their rows.
Script = Generator[tuple[ClauseElement, Values] | Bulk, Sequence[Row], T]


class Database(ABC):
    dialect: ClassVar[Dialect]

    def __init__(self, url: URL) -> None:
        self.url = url

    @property
    def dsn(self) -> str:
        """The URL as a driver takes it, password included."""
        return self.url.set(drivername=self.dialect.name).render_as_string(hide_password=False)

    @abstractmethod
    async def open(self) -> None: ...

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    async def fetch(self, statement: ClauseElement, values: Values) -> Sequence[Row]:
        """Read. One statement sees one snapshot."""

    @abstractmethod
    async def transact(self, script: Script[T]) -> T:
        """Write, durably, with every other writer of the database shut out."""

    @abstractmethod
    def lock_for_migration(self, connection: Connection) -> None:
        """Begin a transaction that keeps nodes which start together from both migrating."""

    def prepare(self, statement: ClauseElement, values: Values) -> tuple[str, list[Any]]:
        sql, names, constants = compiled(self.dialect, statement)
        return sql, [values[name] if name in values else constants[name] for name in names]


@lru_cache(maxsize=2048)
def compiled(dialect: Dialect, statement: ClauseElement) -> tuple[str, list[str], dict[str, Any]]:
    sql = statement.compile(dialect=dialect)
    assert isinstance(sql, SQLCompiler)
    constants = {name: bind.value for bind, name in sql.bind_names.items() if not bind.required}
    return sql.string, list(sql.positiontup or ()), constants
