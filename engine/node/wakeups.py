"""Tells the other nodes, through broadcaster, that the log has grown. It is only ever a hint."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

from broadcaster import Broadcast, BroadcastBackend

logger = logging.getLogger(__name__)

CHANNEL = "paraph"
HEARTBEAT_SECONDS = 2.0
RECONNECT_SECONDS = 0.5


class WakeUps:
    """One subscription and one publisher: broadcaster's backends allow no more at once."""

    def __init__(self, url: str, on_hint: Callable[[int], None]) -> None:
        self._url = url
        self._on_hint = on_hint
        self._position = 0
        self._has_news = asyncio.Event()
        self.is_connected = False

    def announce(self, position: int) -> None:
        self._position = position
        self._has_news.set()

    async def run(self) -> None:
        is_reported = False
        while True:
            try:
                await self._stay_connected()
            except Exception as error:
                if self.is_connected or not is_reported:
                    cause = error.exceptions[0] if isinstance(error, ExceptionGroup) else error
                    logger.warning("Wake-ups are down (%s). Polling.", type(cause).__name__)
                    is_reported = True
            self.is_connected = False
            await asyncio.sleep(RECONNECT_SECONDS)

    async def _stay_connected(self) -> None:
        # Only the backend: `Broadcast` itself, which shares one subscription among many, hangs
        # when it unsubscribes over a dead connection, and leaks a task when it cannot connect.
        backend = Broadcast(self._url)._backend
        # A backend hangs in silence when its connection drops. So this node speaks at least once
        # a heartbeat, and starts again when it no longer hears even itself.
        patience, loop = 2 * HEARTBEAT_SECONDS, asyncio.get_running_loop()
        try:
            async with asyncio.timeout(patience) as silence, asyncio.TaskGroup() as tasks:
                await backend.connect()
                await backend.subscribe(CHANNEL)
                tasks.create_task(self._speak(backend))
                while True:
                    message = (await backend.next_published()).message
                    silence.reschedule(loop.time() + patience)
                    self.is_connected = True
                    if message.isdecimal():
                        self._on_hint(int(message))
        finally:
            with suppress(Exception):
                async with asyncio.timeout(RECONNECT_SECONDS):
                    await backend.disconnect()

    async def _speak(self, backend: BroadcastBackend) -> None:
        while True:
            self._has_news.clear()
            await backend.publish(CHANNEL, str(self._position))
            with suppress(TimeoutError):
                async with asyncio.timeout(HEARTBEAT_SECONDS):
                    await self._has_news.wait()
