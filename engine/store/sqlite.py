"""SQLite through aiosqlite: one connection that writes, and a few that read."""

import asyncio
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import aiosqlite
from sqlalchemy import ClauseElement, Connection
from sqlalchemy.dialects import sqlite

from paraph.engine.errors import Unavailable
from paraph.engine.store.bulk import BoundRows, as_parameters
from paraph.engine.store.database import Database, Row, Script, T, Values, compiled

BOUND_ROWS = BoundRows()
READERS = 4
BUSY_SECONDS = 5
WRITER_SETTINGS = """
    PRAGMA synchronous = FULL;
    PRAGMA cache_size = -32000;
    -- A statement of many rows keeps an undo journal, which would otherwise be a file.
    PRAGMA temp_store = MEMORY;
    -- Most batches touch the same few pages, and a checkpoint copies each only once.
    PRAGMA wal_autocheckpoint = 8000;
"""
OUTAGES = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_READONLY,
}


class Sqlite(Database):
    dialect = sqlite.dialect()

    async def open(self) -> None:
        self._load: dict[aiosqlite.Connection, int] = {}  # reads under way on each reader
        self._writer = await self._connect()
        try:
            await self._use_wal()
            await self._writer.executescript(WRITER_SETTINGS)
            for _ in range(READERS):
                self._load[await self._connect()] = 0
        except BaseException:
            await self.close()
            raise

    async def _connect(self) -> aiosqlite.Connection:
        # With no isolation level, the driver begins no transaction behind our back.
        return await aiosqlite.connect(
            Path(self.url.database or ""),
            isolation_level=None,
            timeout=BUSY_SECONDS,
            cached_statements=512,
        )

    async def _use_wal(self) -> None:
        # This one statement does not wait for a lock, and another node may be starting too.
        for attempts_left in reversed(range(100)):
            try:
                await self._writer.execute_fetchall("PRAGMA journal_mode=WAL")
                return
            except sqlite3.OperationalError as error:
                if not attempts_left or error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                await asyncio.sleep(0.05)

    async def close(self) -> None:
        for connection in (*self._load, self._writer):
            await connection.close()

    def lock_for_migration(self, connection: Connection) -> None:
        connection.exec_driver_sql("PRAGMA busy_timeout=60000")
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    async def fetch(self, statement: ClauseElement, values: Values) -> Sequence[Row]:
        reader = min(self._load, key=self._load.__getitem__)
        self._load[reader] += 1
        try:
            return await _on_thread(reader, self._fetch, statement, values)
        finally:
            self._load[reader] -= 1

    async def transact(self, script: Script[T]) -> T:
        return await _on_thread(self._writer, self._transact, script)

    def _fetch(
        self, connection: sqlite3.Connection, statement: ClauseElement, values: Values
    ) -> Sequence[Row]:
        return connection.execute(*self.prepare(statement, values)).fetchall()

    def prepare_rows(self, statement: ClauseElement, rows: list[Row]) -> tuple[str, list[Any]]:
        return _with_rows(statement, len(rows), len(rows[0])), as_parameters(rows)

    def _transact(self, connection: sqlite3.Connection, script: Script[T]) -> T:
        connection.execute("BEGIN IMMEDIATE")
        try:
            request = next(script)
            while True:
                if isinstance(request, dict):
                    for statement, rows in request.items():
                        for part in _in_few_sizes(rows):
                            connection.execute(*self.prepare_rows(statement, part))
                    request = script.send(())
                else:
                    request = script.send(self._fetch(connection, *request))
        except StopIteration as finished:
            connection.commit()
            result: T = finished.value
            return result
        finally:
            connection.rollback()  # does nothing after a commit


def _in_few_sizes(rows: list[Row]) -> Iterator[list[Row]]:
    """Each number of rows is a statement of its own, for SQLite to prepare and keep."""
    start = 0
    while left := len(rows) - start:
        size = min(left - left % 16 or left, 128)
        yield rows[start : start + size]
        start += size


@lru_cache(maxsize=512)
def _with_rows(statement: ClauseElement, count: int, width: int) -> str:
    row = f"({','.join('?' * width)})"
    return compiled(BOUND_ROWS, statement)[0].replace(BoundRows.ROWS, ",".join([row] * count))


async def _on_thread(connection: aiosqlite.Connection, work: Callable[..., T], *args: Any) -> T:
    """Run a whole function on the connection's thread, in one hop.

    aiosqlite's public calls would make a hop, and so wait for the event loop, per statement.
    """
    try:
        result: T = await connection._execute(work, connection._conn, *args)  # type: ignore[no-untyped-call]
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF in OUTAGES:
            raise Unavailable(f"The database is unavailable: {error}. Try again.") from error
        raise
    return result
