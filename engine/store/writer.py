"""The one writer. It commits everything that is waiting as one batch, with one sync to disk."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from msgspec import Struct, field
from sqlalchemy import Column, ColumnElement, bindparam, func, select, text, union_all, update
from sqlalchemy.sql import ClauseElement

from paraph.engine.clock import Clock
from paraph.engine.errors import Unavailable
from paraph.engine.store import tables as t
from paraph.engine.store.bulk import add, as_json, cells, number
from paraph.engine.store.database import Database, Script

BATCH_SIZE = 256


class Guard:
    """A check that one column of one row still has the value that was read. 0 stands for none."""

    def __init__(self, name: str, value: Column[Any], *key: Column[Any]) -> None:
        self.name = name
        index, expected, *wanted = cells([value, value, *key], name)
        found = select(value).where(*(k == w for k, w in zip(key, wanted, strict=True)))
        actual = func.coalesce(found.correlate_except(value.table).scalar_subquery(), number(0))
        self.failures = select(index).where(actual != expected)


TENANT_REVISION = Guard("tenant", t.tenants.c.revision, t.tenants.c.tenant)
PROCESS_REVISION = Guard("process", t.processes.c.revision, t.processes.c.key)
PROCESS_WITH_ID = Guard("id", t.processes.c.key, t.processes.c.tenant, t.processes.c.id)
RECEIPT_FOR = Guard("receipt", t.receipts.c.process, t.receipts.c.key)
LEASE = Guard("lease", t.work.c.lease, t.work.c.id)
GUARDS = TENANT_REVISION, PROCESS_REVISION, PROCESS_WITH_ID, RECEIPT_FOR, LEASE

HEAD: ColumnElement[int] = select(func.max(t.events.c.position)).correlate(None).scalar_subquery()
# Gives the log's head, and the index of each write whose guard fails.
CHECK = union_all(select(HEAD), *(guard.failures for guard in GUARDS))
ADD_EVENTS = add(t.events)
# Work that follows the log sleeps until there is an event past its position.
WAKE_FOLLOWERS = (
    update(t.work)
    .where(text("kind = 'webhook'"), t.work.c.due_at == t.NEVER, t.work.c.position < HEAD)
    .values(due_at=bindparam("now"))
    .returning(t.work.c.id)
)


class Event(NamedTuple):
    tenant: str
    audience: str | None
    process: int
    at: int
    kind: str | None = None
    item: int | None = None
    record: Any = None


class Write(Struct):
    """Rows that commit together, provided that every guard holds."""

    rows: defaultdict[ClauseElement, list[Any]] = field(default_factory=lambda: defaultdict(list))
    events: list[Event] = []
    guards: dict[tuple[Guard, tuple[Any, ...]], int] = {}
    # Guarded rows that it changes itself: of two writes that do, only the first can commit.
    takes: set[tuple[Guard, tuple[Any, ...]]] = set()
    deadline: int | None = None
    work_due_at: int = t.NEVER

    def expect(self, guard: Guard, *key: Any, value: int = 0, takes: bool = True) -> None:
        self.guards[guard, key] = value
        if takes:
            self.takes.add((guard, key))


class Commit(NamedTuple):
    head_before: int
    head: int
    events: list[Event]
    work_due_at: int
    stale: set[int]


class Writer:
    def __init__(
        self, database: Database, clock: Clock, capacity: int, on_commit: Callable[[Commit], None]
    ) -> None:
        self._database = database
        self._clock = clock
        self._capacity = capacity
        self._on_commit = on_commit
        self._waiting: list[tuple[Write, asyncio.Future[bool]]] = []
        self._running: asyncio.Task[None] | None = None
        self.has_followers = False
        self.is_failing = False

    @property
    def backlog(self) -> int:
        return len(self._waiting)

    async def commit(self, write: Write) -> bool:
        """False if a guard failed. A caller that is cancelled stops waiting, not the commit."""
        if len(self._waiting) >= self._capacity:
            raise Unavailable(
                f"The server is behind: {self._capacity:,} writes are waiting, which is the limit "
                "pending_writes. Nothing was changed. Try again shortly."
            )
        result = asyncio.get_running_loop().create_future()
        self._waiting.append((write, result))
        if self._running is None:
            self._running = asyncio.create_task(self._drain())
        return bool(await result)

    async def finish(self) -> None:
        if self._running:
            await asyncio.shield(self._running)

    async def _drain(self) -> None:
        try:
            while self._waiting:
                batch, self._waiting = self._waiting[:BATCH_SIZE], self._waiting[BATCH_SIZE:]
                await self._commit_batch(batch)
        finally:
            self._running = None

    async def _commit_batch(self, batch: list[tuple[Write, asyncio.Future[bool]]]) -> None:
        try:
            commit = await self._database.transact(self._script([write for write, _ in batch]))
        except Exception as error:
            # After an outage the batch may or may not have committed, so it is never repeated.
            is_outage = self.is_failing = isinstance(error, Unavailable)
            for entry in batch:
                if len(batch) > 1 and not is_outage:
                    await self._commit_batch([entry])
                elif not entry[1].done():
                    entry[1].set_exception(error)
            return
        self.is_failing = False
        self._on_commit(commit)
        for index, (_, result) in enumerate(batch):
            if not result.done():
                result.set_result(index not in commit.stale)

    def _script(self, writes: list[Write]) -> Script[Commit]:
        expectations: dict[Guard, list[Any]] = {guard: [] for guard in GUARDS}
        for index, write in enumerate(writes):
            for (guard, key), value in write.guards.items():
                expectations[guard].append((index, value, *key))
        found = yield CHECK, {guard.name: as_json(rows) for guard, rows in expectations.items()}
        *failed, head = sorted(row[0] for row in found)  # a position is above any index

        now = self._clock.now()
        stale = set(failed)
        rows: defaultdict[ClauseElement, list[Any]] = defaultdict(list)
        events: list[Event] = []
        due_at = t.NEVER
        for write in _survivors(writes, stale, now):
            for statement, more in write.rows.items():
                rows[statement] += more
            events += write.events
            due_at = min(due_at, write.work_due_at)

        # Positions follow real time, so those of events lost in a restore are never given again.
        first = max(head + 1, time.time_ns() // 1_000)
        rows[ADD_EVENTS] = [(position, *event) for position, event in enumerate(events, first)]
        if bulk := {statement: values for statement, values in rows.items() if values}:
            yield bulk
        if self.has_followers and (yield WAKE_FOLLOWERS, {"now": now}):
            due_at = now
        return Commit(head, first + len(events) - 1 if events else head, events, due_at, stale)


def _survivors(writes: list[Write], stale: set[int], now: int) -> Iterator[Write]:
    """The writes that can commit. The indexes of the others are added to `stale`."""
    taken: set[Any] = set()
    for index, write in enumerate(writes):
        is_late = write.deadline is not None and write.deadline <= now
        if index in stale or is_late or not taken.isdisjoint(write.guards):
            stale.add(index)
        else:
            taken |= write.takes
            yield write
