"""The writer alone. Its rows here are rows of the queue, of a kind that nothing runs."""

import asyncio
import time
from types import SimpleNamespace

import pytest
from sqlalchemy import select, text

from paraph.engine.errors import Unavailable
from paraph.engine.store import log, queue, writer
from paraph.engine.store import tables as t
from paraph.engine.store.bulk import add
from paraph.engine.store.cases import Receipt
from paraph.engine.store.changes import write_receipt
from paraph.engine.store.opening import database_at
from paraph.engine.store.writer import Event, Write, Writer
from paraph.testing import ManualClock
from tests.conftest import PURCHASE
from tests.production.conftest import LAPTOP

ADD_ONCE, NAMES = add(t.work), select(t.work.c.id).where(t.work.c.kind == "test")


@pytest.fixture
async def rig(database_url):
    database, clock, commits = database_at(database_url), ManualClock(), []
    await database.open()

    async def names():
        return sorted(row[0] for row in await database.fetch(NAMES, {}))

    rig = SimpleNamespace(database=database, clock=clock, commits=commits, names=names)
    rig.writer = Writer(database, clock, 1_000, commits.append)
    rig.together = lambda *writes: asyncio.gather(
        *map(rig.writer.commit, writes), return_exceptions=True
    )
    yield rig
    await database.close()


def row(name, **options):
    write = Write(**options)
    write.rows[ADD_ONCE].append(queue.Work(name, "test", t.NEVER))
    write.events.append(Event("default", None, 0, 0, record=name))
    return write


def guarded(name, guard, *key, **options):
    write = row(name)
    write.expect(guard, *key, **options)
    return write


async def test_all_that_waits_commits_as_one_batch_with_its_events_in_order(rig):
    head = await log.head(rig.database)
    assert await rig.together(row("b"), row("a", work_due_at=7), row("c", work_due_at=9)) == [1] * 3
    (commit,) = rig.commits
    assert (commit.head_before, commit.head) == (head, await log.head(rig.database))
    assert commit.work_due_at == 7
    assert [event.record for event in commit.events] == ["b", "a", "c"]
    stored = (await log.all_events(rig.database, head, 10)).events
    assert [event[3] for event in stored] == ["b", "a", "c"]
    assert await rig.names() == ["a", "b", "c"]


async def test_a_batch_has_a_largest_size_and_the_rest_follows(rig):
    count = writer.BATCH_SIZE + 1
    assert await rig.together(*(row(str(n)) for n in range(count))) == [True] * count
    assert [len(commit.events) for commit in rig.commits] == [writer.BATCH_SIZE, 1]
    assert rig.writer.backlog == 0


async def test_a_commit_without_events_leaves_the_head_where_it_is(rig):
    head = await log.head(rig.database)
    assert await rig.writer.commit(Write())
    assert rig.commits[0].head == head


async def test_positions_rise_even_when_the_clock_goes_back(rig, monkeypatch):
    before = time.time_ns() // 1_000
    await rig.writer.commit(row("a"))
    monkeypatch.setattr(writer, "time", SimpleNamespace(time_ns=lambda: 0))
    await rig.writer.commit(row("b"))
    first, second = (commit.head for commit in rig.commits)
    assert before <= first == second - 1


async def test_one_bad_write_does_not_spoil_its_batch(rig):
    await rig.writer.commit(row("taken"))
    bad = row("half")
    bad.rows[ADD_ONCE].append(queue.Work("taken", "test", 0))
    first, error, last = await rig.together(row("a"), bad, row("b"))
    assert first is last is True
    assert isinstance(error, Exception)
    assert not isinstance(error, Unavailable)
    assert await rig.names() == ["a", "b", "taken"]
    assert not rig.writer.is_failing


async def test_a_batch_whose_fate_is_unknown_is_never_repeated(rig, monkeypatch):
    transact, tries = rig.database.transact, []

    async def lose_the_reply(script):
        tries.append(await transact(script))
        raise Unavailable("The connection dropped.")

    with monkeypatch.context() as patch:
        patch.setattr(rig.database, "transact", lose_the_reply)
        results = await rig.together(row("a"), row("b"))
    assert [type(each) for each in results] == [Unavailable] * 2
    assert (len(tries), rig.commits, rig.writer.is_failing) == (1, [], True)
    assert await rig.writer.commit(row("c"))
    assert not rig.writer.is_failing


async def test_each_guard_passes_on_the_stored_value_and_on_no_other(rig, sandbox):
    box = await sandbox(PURCHASE)
    process = await box.start("alice", "purchase", **LAPTOP)
    setup = Write()
    write_receipt(setup, "key", Receipt("digest", process.key, None), 0)
    queue.enqueue(setup, queue.Work("leased", "other", t.NEVER, lease=41))
    await rig.writer.commit(setup)
    revision = (await box.engine.node.tenants.current("default")).revision
    cases = {
        writer.TENANT_REVISION: (["default"], revision, ["nobody"]),
        writer.PROCESS_REVISION: ([process.key], process.revision, [1]),
        writer.PROCESS_WITH_ID: (["default", process.id], process.key, ["other", process.id]),
        writer.RECEIPT_FOR: (["key"], process.key, ["unused"]),
        writer.LEASE: (["leased"], 41, ["dropped"]),
    }
    assert set(cases) == set(writer.GUARDS)
    for guard, (key, value, absent) in cases.items():
        tries = (key, value + 1), (key, 0), (absent, value), (key, value), (absent, 0)
        writes = (guarded(f"{guard.name}{n}", guard, *k, value=v) for n, (k, v) in enumerate(tries))
        assert await rig.together(*writes) == [False, False, False, True, True]
        assert len(rig.commits[-1].events) == 2
    assert await rig.names() == sorted(f"{guard.name}{n}" for guard in cases for n in (3, 4))


async def test_in_one_batch_a_write_spoils_those_after_it_that_read_what_it_changes(rig):
    def on_tenant(name, **options):
        return guarded(name, writer.TENANT_REVISION, "acme", **options)

    writes = [
        on_tenant("stale, so it takes nothing", value=5),
        on_tenant("a reads", takes=False),
        on_tenant("b reads", takes=False),
        on_tenant("c changes"),
        on_tenant("reads too late", takes=False),
        on_tenant("changes too late"),
    ]
    assert await rig.together(*writes) == [False, True, True, True, False, False]
    assert await rig.names() == ["a reads", "b reads", "c changes"]


async def test_a_deadline_is_decided_at_the_commit(rig):
    now = rig.clock.now()
    results = rig.together(row("late", deadline=now + 10**6), row("timely", deadline=now + 10**7))
    rig.clock.advance(2)
    assert await results == [False, True]
    assert await rig.names() == ["timely"]


@pytest.mark.parametrize("name", ["a", "taken"])
async def test_a_cancelled_caller_stops_neither_its_commit_nor_the_others(rig, name):
    await rig.writer.commit(row("taken"))
    leaves, stays = (asyncio.create_task(rig.writer.commit(row(each))) for each in (name, "b"))
    await asyncio.sleep(0)
    leaves.cancel()
    await rig.writer.finish()
    assert await rig.names() == sorted({name, "b", "taken"})
    assert await stays


async def test_a_transaction_that_fails_half_way_leaves_nothing(rig):
    def script():
        yield {ADD_ONCE: [queue.Work("half", "test", t.NEVER)]}
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        await rig.database.transact(script())
    assert await rig.writer.commit(row("next"))
    assert await rig.names() == ["next"]


async def test_a_commit_waits_for_the_disk(rig, database_url):
    """Only a power cut would show the difference, so the writing connection is asked."""
    question, answer = {
        "sqlite": ("PRAGMA synchronous", 2),  # FULL
        "postgresql": ("SHOW synchronous_commit", "on"),
    }[database_url.partition(":")[0]]

    def script():
        return (yield text(question), {})

    assert (await rig.database.transact(script()))[0][0] == answer
