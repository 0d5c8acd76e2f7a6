"""Time, as whole microseconds since 1970 in UTC. It is injected, so tests never sleep."""

import asyncio
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

SECOND = 1_000_000
DAY = 86_400 * SECOND
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Clock:
    def now(self) -> int:
        return time.time_ns() // 1_000

    async def wait(self, event: asyncio.Event, until: int) -> None:
        """Return when the event is set or the moment has come, whichever is first."""
        with suppress(TimeoutError):
            async with asyncio.timeout((until - self.now()) / SECOND):
                await event.wait()


def to_datetime(moment: int) -> datetime:
    return EPOCH + timedelta(0, 0, moment)


def to_moment(when: datetime) -> int:
    """A time with no offset is taken as UTC, never as the server's own zone."""
    aware = when if when.tzinfo else when.replace(tzinfo=UTC)
    return (aware - EPOCH) // timedelta(microseconds=1)
