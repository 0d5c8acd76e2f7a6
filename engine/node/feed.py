"""Follows the event log once for the whole node, and wakes the subscribers that it concerns.

It hands over no events. Each subscriber reads its own from the log, at its own pace, so a slow
one costs no memory and a live one takes the same path as one that resumes.
"""

import asyncio
import logging
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from paraph.engine.errors import Unavailable
from paraph.engine.store import log
from paraph.engine.store.database import Database
from paraph.engine.store.writer import Commit

logger = logging.getLogger(__name__)

READ_AT_ONCE = 2_000


class Watcher:
    __slots__ = ("_woken", "quiet_until")

    def __init__(self) -> None:
        self._woken: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.quiet_until = 0  # between its last wake-up and this position, nothing concerned it

    def wake(self, quiet_until: int) -> None:
        if not self._woken.done():
            self.quiet_until = quiet_until
            self._woken.set_result(None)

    async def wait(self) -> None:
        await self._woken
        self._woken = asyncio.get_running_loop().create_future()


class Feed:
    def __init__(self, database: Database, poll_seconds: float) -> None:
        self._database = database
        self.poll_seconds = poll_seconds
        self._watchers: dict[Hashable, set[Watcher]] = {}
        self._behind = asyncio.Event()
        self.position = 0
        self.is_closed = False

    @property
    def subscribers(self) -> int:
        return sum(map(len, self._watchers.values()))

    @contextmanager
    def watch(self, topic: Hashable) -> Iterator[Watcher]:
        """A topic is a process's key, or a tenant and an audience."""
        watcher = Watcher()
        watchers = self._watchers.setdefault(topic, set())
        watchers.add(watcher)
        try:
            yield watcher
        finally:
            watchers.remove(watcher)
            if not watchers:
                del self._watchers[topic]

    def committed(self, commit: Commit) -> None:
        """This node's own commit needs no read, unless another node's came before it."""
        if commit.head_before == self.position:
            self._advance(commit.head, commit.events)
        else:
            self.hint(commit.head)

    def hint(self, position: int) -> None:
        if position > self.position:
            self._behind.set()

    def close(self) -> None:
        self.is_closed = True
        self._wake_all()

    async def run(self) -> None:
        while True:
            # A hint can be lost, so the log is also polled.
            with suppress(TimeoutError):
                async with asyncio.timeout(self.poll_seconds):
                    await self._behind.wait()
            self._behind.clear()
            try:
                await self._catch_up()
            except Unavailable:
                pass  # the next poll tries again
            except Exception:
                logger.exception("The event log could not be read")

    async def _catch_up(self) -> None:
        if not self._watchers:
            head = await log.head(self._database)
            if not self._watchers:
                self.position = head
                return
        stretch = await log.topics(self._database, self.position, READ_AT_ONCE)
        if stretch.is_reset:
            self.position = stretch.position
            self._wake_all()
        elif stretch.position > self.position:
            self._advance(stretch.position, (row[1:4] for row in stretch.events))
        if stretch.has_more:
            self._behind.set()

    def _advance(self, position: int, events: Iterable[Sequence[Any]]) -> None:
        if watchers := self._watchers:
            for tenant, audience, process, *_ in events:
                for topic in (tenant, audience), process:
                    for watcher in watchers.get(topic, ()):
                        watcher.wake(self.position)
        self.position = position

    def _wake_all(self) -> None:
        for watchers in self._watchers.values():
            for watcher in watchers:
                watcher.wake(0)
