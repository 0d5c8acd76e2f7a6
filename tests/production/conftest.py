import asyncio

import pytest

from paraph.engine.node import wakeups
from tests.production.network import RedisServer
from tests.servers import PATIENCE

LAPTOP = {"item": "Laptop", "amount": 1800}
NO_POLLING = {"poll_seconds": 3600}  # so that only a wake-up can explain an event's arrival


async def next_of(events):
    async with asyncio.timeout(PATIENCE):
        return await anext(events)


async def follow_inbox(box, who, after=None):
    """From the given cursor, or else from now."""
    session = await box.session(who)
    after = after or (await session.worklists.inbox()).event_cursor
    return session.events.inbox_changed(after=after)


@pytest.fixture
async def redis():
    async with RedisServer() as server:
        yield server


@pytest.fixture
def quick_heartbeat(monkeypatch):
    monkeypatch.setattr(wakeups, "HEARTBEAT_SECONDS", 0.2)
    monkeypatch.setattr(wakeups, "RECONNECT_SECONDS", 0.05)
