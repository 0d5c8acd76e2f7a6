"""Tells a slow statement from a connection that was cut in silence, and ends the wait for that.

TCP takes minutes to notice a host that vanished or a firewall that forgot a connection.
"""

import asyncio
import logging
from itertools import count
from time import monotonic
from typing import Any
from weakref import WeakSet

import asyncpg

logger = logging.getLogger(__name__)

PATIENCE_SECONDS = 1
PROBE_SECONDS = 2
AT_WORK = f"""
SELECT pid FROM pg_stat_activity
WHERE (state LIKE 'idle%' AND state_change < now() - interval '{PATIENCE_SECONDS}s') IS NOT TRUE
"""


class Watchdog:
    def __init__(self, dsn: str) -> None:
        self._dsn = dsn
        self._connections: WeakSet[Any] = WeakSet()
        self._uses: dict[int, tuple[int, float]] = {}  # the server's process, and since when
        self._tickets = count()

    async def adopt(self, connection: Any) -> None:
        self._connections.add(connection)

    def begin(self, connection: Any) -> int:
        ticket = next(self._tickets)
        self._uses[ticket] = connection.get_server_pid(), monotonic()
        return ticket

    def end(self, ticket: int | None) -> None:
        if ticket is not None:
            del self._uses[ticket]

    async def run(self) -> None:
        while True:
            await asyncio.sleep(PATIENCE_SECONDS / 2)
            long_ago = monotonic() - PATIENCE_SECONDS
            slow = {ticket: pid for ticket, (pid, since) in self._uses.items() if since < long_ago}
            if not slow or (at_work := await self._at_work()) is None:
                continue
            if any(ticket in self._uses and pid not in at_work for ticket, pid in slow.items()):
                logger.warning("PostgreSQL has gone silent. Connecting afresh.")
                # What cut one has most likely cut the idle ones too.
                for connection in list(self._connections):
                    connection.terminate()

    async def _at_work(self) -> set[int] | None:
        """The server's processes that are busy, asked over a new connection. None if unknown."""
        connection = None
        try:
            async with asyncio.timeout(PROBE_SECONDS):
                connection = await asyncpg.connect(self._dsn)
                return {row[0] for row in await connection.fetch(AT_WORK)}
        except OSError:
            return set()
        except Exception:
            return None  # it is there, but has no connection to spare, say
        finally:
            if connection:
                connection.terminate()
