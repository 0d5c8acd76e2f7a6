"""Following an inbox, a process, a task or all processes. Each reads the log at its own pace."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from paraph.engine.access import AUDITOR
from paraph.engine.calls.base import Calls
from paraph.engine.calls.tasks import Tasks, no_such_task
from paraph.engine.errors import Unavailable
from paraph.engine.keys import split_part_id
from paraph.engine.records import (
    InboxEvent,
    InboxEventKind,
    Process,
    ProcessEvent,
    ProcessEventKind,
    Task,
    TaskStatus,
)
from paraph.engine.store import log
from paraph.engine.store.changes import PROCESS_AUDIENCE
from paraph.engine.store.log import Stretch

T = TypeVar("T")
READ_AT_ONCE = 100
RETRY_SECONDS = 0.5


class Events(Calls):
    def inbox_changed(
        self, identity_id: str | None = None, after: str | None = None
    ) -> AsyncGenerator[InboxEvent, None]:
        subject = self._subject(identity_id)

        async def read(position: int) -> Stretch[InboxEvent]:
            database, tenant = self._node.database, self._tenant.name
            stretch = await log.inbox_events(database, tenant, subject, position, READ_AT_ONCE)
            await self._node.tenants.at(tenant, stretch.revisions)
            await self._show_items([event.item for event in stretch.events if event.item])
            if stretch.is_reset:
                cursor, now = str(stretch.position), self._node.clock.now()
                stretch.events = [InboxEvent(cursor, InboxEventKind.RESET, now, stretch.inbox_size)]
            return stretch

        return self._follow(subject, after, read)

    async def process_events(
        self, after: str | None = None, first: int = 100
    ) -> list[ProcessEvent]:
        """With no cursor, from the oldest event that is kept."""
        self._caller.require(AUDITOR, "Reading all processes' events")
        position = None if after is None else log.parse_cursor(after)
        return (await self._process_events(position, self._window(first, None).first)).events

    def follow_process_events(self, after: str | None = None) -> AsyncGenerator[ProcessEvent, None]:
        """With no cursor, from now on."""
        self._caller.require(AUDITOR, "Following all processes' events")
        return self._follow(PROCESS_AUDIENCE, after, self._process_events)

    async def _process_events(
        self, position: int | None, limit: int = READ_AT_ONCE
    ) -> Stretch[ProcessEvent]:
        stretch = await log.process_events(self._node.database, self._tenant.name, position, limit)
        await self._node.tenants.at(self._tenant.name, stretch.revisions)
        if stretch.is_reset:
            cursor, now = str(stretch.position), self._node.clock.now()
            stretch.events = [ProcessEvent(cursor, ProcessEventKind.RESET, now)]
        return stretch

    async def _follow(
        self, audience: str, after: str | None, read: Callable[[int], Awaitable[Stretch[T]]]
    ) -> AsyncGenerator[T, None]:
        feed = self._node.feed
        # Watching begins before the first read, so no event can fall between the two.
        with feed.watch((self._tenant.name, audience)) as watcher:
            position = (
                await log.head(self._node.database) if after is None else log.parse_cursor(after)
            )
            while not feed.is_closed:
                stretch = await self._patiently(partial(read, position))
                for event in stretch.events:
                    yield event
                position, has_more = stretch.position, stretch.has_more
                del stretch  # an idle subscriber holds no events
                if not has_more:
                    await watcher.wait()
                    # Skipping what did not concern it keeps an idle cursor inside the log.
                    position = max(position, watcher.quiet_until)

    def process_changed(self, process_id: str) -> AsyncGenerator[Process, None]:
        async def read() -> tuple[int, Process, object]:
            process = self._shown((await self._open(process_id)).process)
            return process.key, process, process.revision

        return self._versions(read)

    def task_changed(self, task_id: str) -> AsyncGenerator[Task, None]:
        async def read() -> tuple[int, Task, object]:
            task = await Tasks(self._node, self._caller, self._tenant).get(task_id)
            if not (task and (key := split_part_id(task.id))):
                raise no_such_task()
            return key[0], task, replace(task, process=None)

        return self._versions(read)

    async def answer(self, task_id: str) -> Task:
        """Wait until the task is no longer pending."""
        async with aclosing(self.task_changed(task_id)) as versions:
            async for task in versions:
                if task.status is not TaskStatus.PENDING:
                    return task
        raise Unavailable("The engine closed while the task was pending.")

    async def _versions(
        self, read: Callable[[], Awaitable[tuple[int, T, object]]]
    ) -> AsyncGenerator[T, None]:
        """`read` gives a process's key, the record, and what tells its versions apart."""
        feed, last = self._node.feed, None
        key, _, _ = await read()
        with feed.watch(key) as watcher:
            while not feed.is_closed:
                _, record, version = await self._patiently(read)
                if version != last:
                    last = version
                    yield record
                await watcher.wait()

    async def _patiently(self, read: Callable[[], Awaitable[T]]) -> T:
        """A subscription outlives an outage of the database, but not its caller's place in it."""
        while True:
            try:
                result = await read()
            except Unavailable:
                if self._node.feed.is_closed:
                    raise
                await asyncio.sleep(RETRY_SECONDS)
                continue
            self._require_active()
            return result
