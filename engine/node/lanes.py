"""Calls for one process queue behind each other, and each remembers the waits it arrived at."""

import asyncio
from collections.abc import Collection, Hashable
from types import TracebackType


class Lane:
    def __init__(self) -> None:
        self.lock = asyncio.Lock()
        self.users = 0
        self.open_waits: Collection[str] | None = None  # as the call in front loaded them
        self.not_yet_told: list[Turn] = []


class Turn:
    """One call's place in a lane.

    A command belongs to the wait that was open when it arrived. If it looked only once its turn
    had come, a double click would approve two stages.
    """

    def __init__(self, lanes: dict[Hashable, Lane], name: Hashable) -> None:
        self._lanes = lanes
        self._name = name
        self.waits_on_arrival: Collection[str] = ()

    async def __aenter__(self) -> "Turn":
        lane = self._lane = self._lanes.get(self._name) or self._lanes.setdefault(
            self._name, Lane()
        )
        lane.users += 1
        if lane.open_waits is None:
            lane.not_yet_told.append(self)
        else:
            self.waits_on_arrival = lane.open_waits
        try:
            await lane.lock.acquire()
        except BaseException:
            self._leave()
            raise
        return self

    def saw(self, wait_ids: Collection[str]) -> None:
        lane = self._lane
        lane.open_waits = wait_ids
        for turn in lane.not_yet_told:
            turn.waits_on_arrival = wait_ids
        lane.not_yet_told.clear()

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self._lane.open_waits = None
        self._lane.lock.release()
        self._leave()

    def _leave(self) -> None:
        self._lane.users -= 1
        if not self._lane.users:
            del self._lanes[self._name]
            self._lane.not_yet_told.clear()  # a cycle, which would be left to the collector
