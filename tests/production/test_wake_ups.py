"""Polling is off here, so every event that arrives was announced through broadcaster."""

import asyncio
from contextlib import aclosing

import pytest

from paraph.engine.engine import Engine
from paraph.engine.errors import SetupError
from tests.conftest import PURCHASE
from tests.production.conftest import LAPTOP, NO_POLLING, follow_inbox, next_of
from tests.production.network import Cable, RedisServer, eventually

pytestmark = pytest.mark.usefixtures("quick_heartbeat")


@pytest.fixture
def database_url(postgres_url):
    return postgres_url


@pytest.fixture(params=["postgres", "redis"])
async def cable(request, database_url):
    if request.param == "postgres":
        async with Cable(database_url) as cable:
            yield cable
    else:
        async with RedisServer() as redis, Cable(redis.url) as cable:
            yield cable


def is_connected(box):
    return box.engine.activity().wake_ups_connected


async def a_start_reaches(one, other, meanwhile=None):
    async with aclosing(await follow_inbox(other, "mona")) as events:
        first = await one.start("alice", "purchase", **LAPTOP)
        assert (await next_of(events)).process_id == first.id
        # Now it has read the log to its end, and waits to be woken.
        arrival = asyncio.create_task(next_of(events))
        second = await one.start("alice", "purchase", **LAPTOP)
        if meanwhile:
            await meanwhile()
        assert (await arrival).process_id == second.id


async def test_postgresql_carries_wake_ups_by_default(sandbox):
    one, *others = [await sandbox(PURCHASE, **NO_POLLING) for _ in range(3)]
    for other in others:
        await a_start_reaches(one, other)


async def test_wake_ups_come_back_after_their_connection_is_cut_in_silence(cable, sandbox):
    one, other = [await sandbox(PURCHASE, wake_up_url=cable.url, **NO_POLLING) for _ in range(2)]
    await a_start_reaches(one, other)
    cable.unplug()
    await eventually(lambda: not is_connected(one) and not is_connected(other))

    async def mend():
        cable.plug_in()

    await a_start_reaches(one, other, meanwhile=mend)


async def test_redis_can_go_away_and_come_back_while_commands_go_on(redis, sandbox, caplog):
    one, other = [await sandbox(PURCHASE, wake_up_url=redis.url, **NO_POLLING) for _ in range(2)]
    await a_start_reaches(one, other)
    await redis.stop()
    await eventually(lambda: not is_connected(one) and not is_connected(other))
    assert await one.engine.is_healthy()
    await a_start_reaches(one, other, meanwhile=redis.start)
    assert "Wake-ups are down" in caplog.text


async def test_an_engine_without_wake_ups_opens_says_so_and_closes_leaving_no_task(
    cable, database_url, caplog
):
    cable.unplug()
    before = asyncio.all_tasks()
    async with Engine(database_url, wake_up_url=cable.url) as engine:
        await eventually(lambda: "Wake-ups are down" in caplog.text)
        assert await engine.is_healthy()
    await eventually(lambda: asyncio.all_tasks() <= before)


def test_a_wake_up_url_of_another_kind_is_refused():
    with pytest.raises(SetupError, match="redis://"):
        Engine(wake_up_url="localhost:6379")
    with pytest.raises(SetupError, match="port"):
        Engine(wake_up_url="redis://127.0.0.1:abc")
