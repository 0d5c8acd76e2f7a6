"""Leases due work from the queue and runs it. It sleeps until the next row is due."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from paraph.engine.clock import SECOND, Clock
from paraph.engine.errors import NotFound, ParaphError, Unavailable
from paraph.engine.store import queue
from paraph.engine.store.database import Database
from paraph.engine.store.queue import Kind, Work
from paraph.engine.store.tables import NEVER
from paraph.engine.store.writer import Writer

logger = logging.getLogger(__name__)

# A lease is short, and renewed while the work runs, so that a dead node's work soon moves on.
LEASE = 9 * SECOND
RENEWAL = LEASE // 3
# Only for work that another node added and did not live to do.
POLL = 5 * SECOND
LONGEST_BACKOFF = 3_600 * SECOND


class Duty(NamedTuple):
    """How one kind of work is done. Each kind has its own slots, so none can starve another."""

    run: Callable[[Work], Awaitable[None]]
    slots: int


def backoff(attempts: int) -> int:
    return min(SECOND << min(attempts - 1, 30), LONGEST_BACKOFF)


class Scheduler:
    def __init__(self, database: Database, writer: Writer, clock: Clock) -> None:
        self.duties: dict[Kind, Duty] = {}
        self._database = database
        self._writer = writer
        self._clock = clock
        self._running: dict[asyncio.Task[None], Work] = {}
        self._renew_at = NEVER
        self._sleeps_until = NEVER
        self._stirred = asyncio.Event()
        self._looking = asyncio.Lock()

    @property
    def running(self) -> int:
        return len(self._running)

    def expect(self, due_at: int) -> None:
        if due_at < self._sleeps_until:
            self._stirred.set()

    async def run(self) -> None:
        while True:
            self._stirred.clear()
            self._sleeps_until = NEVER
            try:
                until = await self._start_due_work()
            except Exception as error:
                if not isinstance(error, Unavailable):
                    logger.exception("The queue could not be read")
                await asyncio.sleep(0.5)
                continue
            self._sleeps_until = min(until, self._renew_at, self._clock.now() + POLL)
            await self._clock.wait(self._stirred, self._sleeps_until)

    async def settle(self) -> None:
        """Return once nothing is due or running."""
        while True:
            next_due = await self._start_due_work()
            if self._running:
                await asyncio.wait(list(self._running), return_when=asyncio.FIRST_COMPLETED)
            elif next_due > self._clock.now() and not self._stirred.is_set():
                return

    async def stop(self, grace_seconds: float) -> None:
        """Let running work finish for a while. What does not is handed back to the queue."""
        if self._running:
            await asyncio.wait(list(self._running), timeout=grace_seconds)
        unfinished = dict(self._running)
        for task in unfinished:
            task.cancel()
        await asyncio.gather(*unfinished, return_exceptions=True)
        now = self._clock.now()
        writes = [queue.put_back(w, now, attempts=w.attempts - 1) for w in unfinished.values()]
        await asyncio.gather(*map(self._writer.commit, writes), return_exceptions=True)

    async def _start_due_work(self) -> int:
        """Gives the time at which there may be more."""
        async with self._looking:
            busy = Counter(work.kind for work in self._running.values())
            free = {kind: duty.slots - busy[kind] for kind, duty in self.duties.items()}
            due = await queue.next_due(self._database)
            due = {kind: at for kind, at in due.items() if free.get(kind, 0) > 0}
            now = self._clock.now()
            wanted = {kind: free[kind] for kind, at in due.items() if at <= now}
            if not self._running:
                self._renew_at = NEVER
            if wanted or self._renew_at <= now:
                script = queue.lease(wanted, list(self._running.values()), now, now + LEASE)
                for work in await self._database.transact(script):
                    task = asyncio.create_task(self._do(work))
                    self._running[task] = work
                    task.add_done_callback(self._done)
                self._renew_at = now + RENEWAL
            return min(due.values(), default=NEVER)

    def _done(self, task: asyncio.Task[None]) -> None:
        del self._running[task]
        self._stirred.set()

    async def _do(self, work: Work) -> None:
        try:
            try:
                await self.duties[Kind(work.kind)].run(work)
            except NotFound:
                await self._writer.commit(queue.finished(work))  # its process is gone
            except Unavailable:
                raise
            except Exception as error:
                trace = None if isinstance(error, ParaphError) else error
                logger.warning("Attempt %d at %s failed", work.attempts, work.id, exc_info=trace)
                retry_at = self._clock.now() + backoff(work.attempts)
                await self._writer.commit(queue.put_back(work, retry_at))
        except Unavailable:
            pass  # the lease runs out, and the work is taken again
