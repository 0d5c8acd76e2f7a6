"""Tells the other nodes, through broadcaster, that the log has grown. It is only ever a hint."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

from broadcaster import Broadcast, BroadcastBackend

from paraph.engine.node.stopping import stop

logger = logging.getLogger(__name__)

CHANNEL = "paraph"
HEARTBEAT_SECONDS = 2.0
DISCONNECT_SECONDS = 0.5
RECONNECT_SECONDS = 0.5


class WakeUps:
    """One subscription and one publisher: broadcaster's backends allow no more at once."""

    def __init__(self, url: str, on_hint: Callable[[int], None]) -> None:
        self._url = url
        self._on_hint = on_hint
        self._position = 0
        self._has_news = asyncio.Event()
        self._has_heard = False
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
                    logger.warning("Wake-ups are down (%s). Polling.", type(error).__name__)
                    is_reported = True
            self.is_connected = False
            await asyncio.sleep(RECONNECT_SECONDS)

    async def _stay_connected(self) -> None:
        # Only the backend: `Broadcast` itself, which shares one subscription among many, hangs
        # when it unsubscribes over a dead connection, and leaks a task when it cannot connect.
        backend = Broadcast(self._url)._backend
        subscribed = asyncio.Event()
        tasks = [asyncio.create_task(do(backend, subscribed)) for do in (self._listen, self._speak)]
        try:
            # A backend hangs in silence when its connection drops. So this node speaks at least
            # once a heartbeat, and starts again when it no longer hears even itself.
            while True:
                self._has_heard = False
                failed, _ = await asyncio.wait(
                    tasks, timeout=2 * HEARTBEAT_SECONDS, return_when=asyncio.FIRST_EXCEPTION
                )
                for task in failed:
                    task.result()
                if not self._has_heard:
                    raise TimeoutError
        finally:
            if not any(task.done() for task in tasks):
                # Cancelled as it connects, asyncpg would log an error.
                with suppress(TimeoutError):
                    await asyncio.wait_for(subscribed.wait(), DISCONNECT_SECONDS)
            await asyncio.gather(*map(stop, tasks))
            with suppress(Exception):
                async with asyncio.timeout(DISCONNECT_SECONDS):
                    await backend.disconnect()

    async def _listen(self, backend: BroadcastBackend, subscribed: asyncio.Event) -> None:
        await backend.connect()
        # Twice, since Redis's backend stops listening if it looks before the first has been sent.
        await backend.subscribe(CHANNEL)
        await backend.subscribe(CHANNEL)
        subscribed.set()
        while True:
            message = (await backend.next_published()).message
            self.is_connected = self._has_heard = True
            if message.isdecimal():
                self._on_hint(int(message))

    async def _speak(self, backend: BroadcastBackend, subscribed: asyncio.Event) -> None:
        await subscribed.wait()
        while True:
            self._has_news.clear()
            await backend.publish(CHANNEL, str(self._position))
            with suppress(TimeoutError):
                async with asyncio.timeout(HEARTBEAT_SECONDS):
                    await self._has_news.wait()
