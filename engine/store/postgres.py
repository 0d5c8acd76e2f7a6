"""PostgreSQL through asyncpg: one connection that writes, and a pool that reads."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from functools import lru_cache
from typing import Any

import asyncpg
from sqlalchemy import ClauseElement, Connection
from sqlalchemy.dialects.postgresql.asyncpg import dialect as asyncpg_dialect

from paraph.engine.errors import Unavailable
from paraph.engine.store.bulk import as_json
from paraph.engine.store.database import Bulk, Database, Row, Script, T, Values
from paraph.engine.store.watchdog import Watchdog

READERS = 8
CONNECT_SECONDS = 2
STATEMENT_SECONDS = 30
# Writers on all nodes take turns. So guards are plain reads, no two can deadlock, and events
# become visible in the order of their positions.
TAKE_TURN = f"SELECT pg_advisory_xact_lock({int.from_bytes(b'paraph')})"
SESSION = {
    "application_name": "paraph",
    "jit": "off",
    "max_parallel_workers_per_gather": "0",  # starting them takes longer than our statements do
    # Every statement here goes from a few keys to their rows by an index, whatever its values. So
    # it is planned once, and in a way that stays right when a small table grows.
    "plan_cache_mode": "force_generic_plan",
    **{
        f"enable_{method}": "off"
        for method in ("seqscan", "bitmapscan", "hashjoin", "mergejoin", "material", "memoize")
    },
    "random_page_cost": "1.1",
    "synchronous_commit": "on",
    "statement_timeout": f"{STATEMENT_SECONDS}s",
    # A node that freezes in its turn must not shut out the others.
    "idle_in_transaction_session_timeout": "10s",
}
OUTAGES = (
    OSError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.InvalidTransactionStateError,
    asyncpg.PostgresSystemError,
    asyncpg.InternalServerError,  # its name for a file that cannot grow past a limit
)


class Postgres(Database):
    dialect = asyncpg_dialect(paramstyle="numeric_dollar")  # type: ignore[no-untyped-call]

    async def open(self) -> None:
        self._watchdog = Watchdog(self.dsn)
        self._writer, self._readers = await self._pool(1), await self._pool(READERS)
        self._watching = asyncio.create_task(self._watchdog.run())

    async def _pool(self, size: int) -> "asyncpg.Pool[Any]":
        return await asyncpg.create_pool(
            self.dsn,
            min_size=0,
            max_size=size,
            timeout=CONNECT_SECONDS,
            max_inactive_connection_lifetime=0,  # it would set a timer after every statement
            statement_cache_size=512,
            server_settings=SESSION,
            init=self._watchdog.adopt,
            reset=_keep_session,
        )

    async def close(self) -> None:
        self._watching.cancel()
        with suppress(TimeoutError):  # a pool whose closing is cancelled drops its connections
            async with asyncio.timeout(CONNECT_SECONDS):
                await asyncio.gather(self._writer.close(), self._readers.close())
        await asyncio.wait([self._watching])

    def lock_for_migration(self, connection: Connection) -> None:
        connection.exec_driver_sql(TAKE_TURN)

    async def fetch(self, statement: ClauseElement, values: Values) -> Sequence[Row]:
        sql, arguments = self.prepare(statement, values)
        async with self._connection(self._readers) as connection:
            rows: Sequence[Row] = await connection.fetch(sql, *arguments)
            return rows

    async def transact(self, script: Script[T]) -> T:
        async with self._connection(self._writer) as connection:
            try:
                await connection.execute(f"BEGIN ISOLATION LEVEL READ COMMITTED; {TAKE_TURN}")
                request = next(script)
                while True:
                    if isinstance(request, dict):
                        sql, arguments = self._as_one(request)
                    else:
                        sql, arguments = self.prepare(*request)
                    request = script.send(await connection.fetch(sql, *arguments))
            except StopIteration as finished:
                await connection.execute("COMMIT")
                result: T = finished.value
                return result
            except BaseException:
                if not connection.is_closed():
                    connection.terminate()  # rolls back, and cannot hang
                raise

    def _as_one(self, bulk: Bulk) -> tuple[str, list[Any]]:
        """One round trip for all tables, since other nodes wait for as long as the turn lasts."""
        parts = sorted(self.prepare(each, {"rows": as_json(rows)}) for each, rows in bulk.items())
        return _joined(tuple(sql for sql, _ in parts)), [rows for _, (rows,) in parts]

    @asynccontextmanager
    async def _connection(self, pool: "asyncpg.Pool[Any]") -> AsyncIterator[Any]:
        ticket = None
        try:
            async with pool.acquire(timeout=STATEMENT_SECONDS) as connection:
                ticket = self._watchdog.begin(connection)
                yield connection
        except OUTAGES as error:
            raise Unavailable("The database is unavailable. Try again shortly.") from error
        finally:
            self._watchdog.end(ticket)  # only now, since giving it back can hang too


@lru_cache(maxsize=512)
def _joined(statements: tuple[str, ...]) -> str:
    parts = (f"part{n} AS ({sql.replace('$1', f'${n}')})" for n, sql in enumerate(statements, 1))
    return f"WITH {', '.join(parts)} SELECT"


async def _keep_session(connection: Any) -> None:
    """No statement changes the session, so spare the round trip that would reset it."""
