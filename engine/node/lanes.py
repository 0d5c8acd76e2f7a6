"""Calls for one process queue behind each other, and each remembers the waits it arrived at."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Hashable
from types import TracebackType
from typing import NamedTuple

from paraph.engine.runtime.state import Case
from paraph.engine.store.cases import Loaded


class OpenWaits(NamedTuple):
    revision: int
    ids: Collection[str]


def open_waits(case: Case | None) -> OpenWaits:
    if case is None:
        return OpenWaits(0, ())
    return OpenWaits(case.process.revision, [wait.id for _, wait in case.state.waits()])


class Lane:
    def __init__(self) -> None:
        self.lock = asyncio.Lock()
        self.users = 0
        self.since_commit: set[Turn] = set()  # those in it who queued since its last commit


class Turn:
    """One call's place in a lane.

    A command belongs to the wait that was open when it arrived. If it looked only once its turn
    had come, a double click would approve two stages. So one that must queue calls `look` at once.
    What the call in front has read would not do: another node may have moved the process since.
    """

    def __init__(
        self,
        lanes: dict[Hashable, Lane],
        name: Hashable,
        look: Callable[[], Awaitable[Loaded]] | None,
    ) -> None:
        self._lanes = lanes
        self._name = name
        self._look = look
        self._earliest: OpenWaits | None = None

    async def __aenter__(self) -> "Turn":
        lane = self._lane = self._lanes.get(self._name) or self._lanes.setdefault(
            self._name, Lane()
        )
        lane.users += 1
        try:
            if self._look and lane.users > 1:
                lane.since_commit.add(self)
                self.saw(open_waits((await self._look()).case))
            await lane.lock.acquire()
        except BaseException:
            self._leave()
            raise
        return self

    def saw(self, waits: OpenWaits) -> Collection[str]:
        """Gives the ids of the waits on arrival, which are the earliest that it has seen."""
        if self._earliest is None or waits.revision < self._earliest.revision:
            self._earliest = waits
        return self._earliest.ids

    def committed(self, before: OpenWaits) -> None:
        """Those behind may have seen this commit, but they were sent before it was answered."""
        for turn in self._lane.since_commit:
            turn.saw(before)
        self._lane.since_commit.clear()

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self._lane.lock.release()
        self._leave()

    def _leave(self) -> None:
        self._lane.since_commit.discard(self)
        self._lane.users -= 1
        if not self._lane.users:
            del self._lanes[self._name]
