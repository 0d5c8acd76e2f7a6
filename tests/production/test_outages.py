"""The database goes away and comes back, or the engine does."""

import asyncio
import sqlite3
from contextlib import aclosing, closing

import asyncpg
import pytest

from paraph.engine.access import Caller
from paraph.engine.clock import Clock
from paraph.engine.engine import Engine
from paraph.engine.errors import Unavailable
from paraph.engine.limits import Limits
from paraph.engine.store import sqlite, watchdog
from paraph.engine.store.postgres import TAKE_TURN
from paraph.testing import Sandbox
from tests.conftest import DIRECTORY, PURCHASE
from tests.production.conftest import LAPTOP, follow_inbox, next_of
from tests.production.network import Cable, eventually
from tests.production.test_nodes import BOOKING, LAPSE, booking_plugin

SOONER_THAN_A_STATEMENT_TIMES_OUT = 15


def opened(url, *schemes, **options):
    return Sandbox(schemes or [PURCHASE], DIRECTORY, database_url=url, **options)


async def start(box, key=None):
    async with asyncio.timeout(SOONER_THAN_A_STATEMENT_TIMES_OUT):
        session = await box.session("alice")
        return await session.processes.start("purchase", LAPTOP, idempotency_key=key)


@pytest.fixture
def quick_watchdog(monkeypatch):
    monkeypatch.setattr(watchdog, "PATIENCE_SECONDS", 0.2)


async def test_calls_and_subscriptions_go_on_after_postgresql_restarts(postgres, postgres_url):
    async with opened(postgres_url) as box, aclosing(await follow_inbox(box, "mona")) as events:
        await asyncio.to_thread(postgres.stop, "fast")
        try:
            arrival = asyncio.create_task(next_of(events))
            with pytest.raises(Unavailable):
                await start(box)
            assert not await box.engine.is_healthy()
        finally:
            await asyncio.to_thread(postgres.start)
        await eventually(box.engine.is_healthy)
        process = await start(box)
        assert (await arrival).process_id == process.id


@pytest.mark.usefixtures("quick_watchdog")
async def test_a_database_that_goes_silent_is_unavailable_until_it_answers_again(postgres_url):
    async with Cable(postgres_url) as cable, opened(cable.url) as box:
        cable.unplug()
        call, health = await asyncio.gather(
            start(box), box.engine.is_healthy(), return_exceptions=True
        )
        assert isinstance(call, Unavailable)
        assert health is False
        cable.plug_in()
        await eventually(box.engine.is_healthy)
        assert await start(box)


@pytest.mark.usefixtures("quick_watchdog")
async def test_connections_that_are_cut_in_silence_are_all_replaced(postgres_url):
    async with Cable(postgres_url) as cable, opened(cable.url) as box:
        await asyncio.gather(*(box.inbox("mona") for _ in range(8)))
        cable.cut()
        with pytest.raises(Unavailable):
            await start(box)
        await start(box)
        assert [len(await box.inbox("mona")) for _ in range(8)] == [1] * 8


@pytest.mark.usefixtures("quick_watchdog")
async def test_a_statement_that_is_only_slow_is_left_to_finish(postgres_url):
    async with opened(postgres_url) as box:
        other = await asyncpg.connect(postgres_url)
        await other.execute(f"BEGIN; {TAKE_TURN}")
        waiting = asyncio.create_task(start(box))
        await other.execute("SELECT pg_sleep(1.5)")
        await other.close()
        assert await waiting


async def test_an_engine_closes_although_its_database_is_silent(postgres_url):
    async with Cable(postgres_url) as cable, asyncio.timeout(SOONER_THAN_A_STATEMENT_TIMES_OUT):
        async with opened(cable.url) as box:
            cable.unplug()
        assert not await box.engine.is_healthy()


async def test_a_file_that_cannot_be_written_is_unhealthy_until_it_can(sqlite_url, monkeypatch):
    monkeypatch.setattr(sqlite, "BUSY_SECONDS", 0.05)
    async with opened(sqlite_url) as box:
        with closing(sqlite3.connect(sqlite_url.removeprefix("sqlite:///"))) as other:
            other.execute("BEGIN IMMEDIATE")
            with pytest.raises(Unavailable):
                await start(box)
            assert not await box.engine.is_healthy()
        assert await box.engine.is_healthy()
        assert await box.inbox("mona") == []


async def test_calls_beyond_the_writers_backlog_are_refused_and_change_nothing(sandbox):
    box = await sandbox(PURCHASE, limits=Limits(pending_writes=5))
    processes = (await box.session("alice")).processes
    calls = (processes.start("purchase", LAPTOP) for _ in range(40))
    results = await asyncio.gather(*calls, return_exceptions=True)
    refusals = [each for each in results if isinstance(each, Unavailable)]
    assert "pending_writes" in str(refusals[0])
    assert len(await box.inbox("mona")) == 40 - len(refusals) >= 5


async def test_closing_commits_what_the_writer_has_accepted_and_ends_subscriptions(database_url):
    async def drain(events):
        return [event async for event in events]

    async with opened(database_url) as box:
        following = asyncio.create_task(drain(await follow_inbox(box, "dana")))
        await eventually(lambda: box.engine.activity().subscribers)
        processes = (await box.session("alice")).processes
        calls = asyncio.gather(*(processes.start("purchase", LAPTOP) for _ in range(20)))
        await asyncio.sleep(0)  # one turn takes each to the writer
        assert box.engine.activity().pending_writes == 20
    assert len(await calls) == 20
    assert await following == []
    async with opened(database_url) as box:
        assert len(await box.inbox("mona")) == 20


async def test_a_job_that_closing_interrupts_is_handed_back_without_costing_an_attempt(sqlite_url):
    attempts = []

    async def book(job):
        attempts.append(job.attempt)
        if len(attempts) == 1:
            await asyncio.Event().wait()

    async with opened(sqlite_url, BOOKING, plugins=[booking_plugin(book)]) as box:
        process = await (await box.session("alice")).processes.start("booking")
        await eventually(lambda: attempts)
    async with opened(sqlite_url, BOOKING, plugins=[booking_plugin(book)], clock=box.clock) as box:
        assert (await box.process(process)).state == "Booked"
    assert attempts == [1, 1]


async def test_an_engine_that_is_not_open_says_so(sqlite_url):
    engine = Engine(sqlite_url)
    for _ in range(2):
        with pytest.raises(Unavailable, match="not open"):
            await engine.session(Caller("alice"))
        async with engine:
            assert await engine.is_healthy()


async def test_an_idle_engine_only_polls(sqlite_url, monkeypatch):
    async with opened(sqlite_url, LAPSE, poll_seconds=0.05) as box:
        await box.start("alice", "lapse")
        database, reads = box.engine.node.database, []
        fetch, commits = database.fetch, box.engine.activity().commits
        monkeypatch.setattr(database, "fetch", lambda *read: reads.append(read[0]) or fetch(*read))
        monkeypatch.setattr(database, "transact", lambda _: pytest.fail("It wrote."))
        await eventually(lambda: len(reads) >= 8)
        assert len(set(reads[2:])) == 1
        assert box.engine.activity().commits == commits


async def test_work_starts_when_it_is_due_and_not_at_the_next_poll(sqlite_url, monkeypatch):
    monkeypatch.setattr("paraph.engine.node.scheduler.POLL", 10**12)
    soon = LAPSE.replace("1h", "0.1")
    async with opened(sqlite_url, soon, clock=Clock()) as box:
        session = await box.session("alice")
        process = await session.processes.start("lapse")
        async with aclosing(session.events.process_changed(process.id)) as versions:
            while (await next_of(versions)).state != "Lapsed":
                pass
        assert (await box.process(process)).finished_at >= process.started_at + 100_000
