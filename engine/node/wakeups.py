"""Tells the other nodes, through broadcaster, that the log has grown. It is only ever a hint."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

from broadcaster import Broadcast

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
        while True:
            try:
                await self._stay_connected()
            except Exception as error:
                if self.is_connected:
                    logger.warning(
                        "Wake-ups are down (%s). Polling meanwhile.", type(error).__name__
                    )
            self.is_connected = False
            await asyncio.sleep(RECONNECT_SECONDS)

    async def _stay_connected(self) -> None:
        # A backend hangs in silence when its connection drops. So this node speaks at least once
        # a heartbeat, and starts again when it no longer hears even itself.
        broadcast = Broadcast(self._url)
        try:
            async with asyncio.timeout(2 * HEARTBEAT_SECONDS) as silence:
                await broadcast.connect()
                async with broadcast.subscribe(CHANNEL) as heard, asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._speak(broadcast))
                    while True:
                        message = (await heard.get()).message
                        silence.reschedule(
                            asyncio.get_running_loop().time() + 2 * HEARTBEAT_SECONDS
                        )
                        self.is_connected = True
                        if message.isdecimal():
                            self._on_hint(int(message))
        finally:
            with suppress(Exception):
                await asyncio.wait_for(broadcast.disconnect(), HEARTBEAT_SECONDS)

    async def _speak(self, broadcast: Broadcast) -> None:
        while True:
            self._has_news.clear()
            await broadcast.publish(CHANNEL, str(self._position))
            with suppress(TimeoutError):
                async with asyncio.timeout(HEARTBEAT_SECONDS):
                    await self._has_news.wait()
