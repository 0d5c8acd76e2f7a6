"""Retention, backup and restore."""

import asyncio
import sqlite3
from contextlib import aclosing, closing

import pytest

from paraph.engine.clock import DAY
from paraph.engine.errors import Conflict, SetupError
from paraph.engine.store import log
from paraph.engine.store.backup import back_up, restore
from paraph.engine.store.writer import Event, Write
from tests.conftest import PURCHASE
from tests.invariants import discrepancies
from tests.production.conftest import LAPTOP, follow_inbox, next_of
from tests.production.test_outages import opened, start


async def cursor_of(box):
    return (await (await box.admin()).worklists.inbox()).event_cursor


async def events_after(box, cursor=None):
    events = await (await box.admin()).events.process_events(cursor)
    return [(event.kind, event.process_id) for event in events]


async def test_events_and_keys_are_kept_for_a_week_and_the_timeline_for_good(sandbox, monkeypatch):
    monkeypatch.setattr(log, "PRUNED_AT_ONCE", 2)
    box = await sandbox(PURCHASE)
    cursor, first = await cursor_of(box), await start(box, "key")
    await box.execute("mona", first, "Approve")
    for number in range(4):
        await start(box, f"key {number}")
    processes = (await box.session("alice")).processes

    await box.advance("6d 22h")
    assert (await events_after(box, cursor))[0] == ("started", first.id)
    with pytest.raises(Conflict):
        await processes.start("purchase", LAPTOP | {"amount": 1}, idempotency_key="key 3")
    recent = await start(box)

    await box.advance("4h")
    assert await events_after(box, cursor) == [("reset", None)]
    assert (await events_after(box))[-1] == ("started", recent.id)
    assert len(await events_after(box)) <= 2
    await processes.start("purchase", LAPTOP | {"amount": 1}, idempotency_key="key 3")
    assert (await box.timeline(first))[0].identity == "mona"


async def test_a_client_that_missed_nothing_is_not_reset_however_old_its_cursor(sandbox):
    box = await sandbox(PURCHASE)
    await start(box)
    cursor = await cursor_of(box)
    await box.advance("30d")
    process = await start(box)
    await box.advance("2h")
    assert await events_after(box, cursor) == [("started", process.id)]


async def test_pruning_leaves_no_gap_when_a_node_with_a_slow_clock_wrote_later(sandbox):
    box = await sandbox()
    node, now = box.engine.node, box.clock.now()
    await node.writer.commit(Write(events=[Event("default", None, 0, now)]))
    cursor = await log.head(node.database)
    await node.writer.commit(Write(events=[Event("default", None, 0, now - 8 * DAY)] * 3))
    await box.advance("2h")
    assert len((await log.all_events(node.database, cursor, 10)).events) == 3


async def test_an_idle_subscriber_outlives_the_events_that_were_not_for_it(sandbox):
    box = await sandbox(PURCHASE)
    async with aclosing(await follow_inbox(box, "dana")) as events:
        early = await start(box)
        await box.execute("mona", early, "Approve")
        await next_of(events)
        arrival = asyncio.create_task(next_of(events))
        late = await start(box)
        await box.advance("8d")
        await box.execute("mona", late, "Approve")
        assert ((await arrival).kind, (await arrival).process_id) == ("added", late.id)


async def test_a_backup_taken_under_load_is_whole_and_later_cursors_are_reset(sqlite_url, tmp_path):
    file, restored = tmp_path / "backup.db", f"sqlite:///{tmp_path}/restored.db"
    async with opened(sqlite_url) as box:
        early, kept = await cursor_of(box), await start(box)
        copying = asyncio.create_task(asyncio.to_thread(back_up, sqlite_url, file))
        while not copying.done():
            await box.execute("mona", await start(box), "Approve")
        await copying
        lost, late = await start(box), await cursor_of(box)
    assert [each.name for each in tmp_path.glob("backup*")] == ["backup.db"]
    assert file.stat().st_mode & 0o077 == 0

    restore(file, restored)
    async with opened(restored, clock=box.clock) as box:
        assert await discrepancies(box.engine) == []
        assert await (await box.admin()).worklists.process(lost.id) is None
        for _ in range(10):  # the log grows past where it once was
            await start(box)
        assert (await events_after(box, early))[0] == ("started", kept.id)
        assert await events_after(box, late) == [("reset", None)]
        async with aclosing(await follow_inbox(box, "mona", late)) as events:
            assert (await next_of(events)).kind == "reset"
            process = await start(box)
            assert (await next_of(events)).process_id == process.id


async def test_pg_dump_and_pg_restore_do_the_same_for_postgresql(postgres, postgres_url):
    async with opened(postgres_url) as box:
        kept = await start(box)
        postgres.run("pg_dump", "--format=custom", "--file=paraph.dump", postgres_url)
        await start(box)
        late = await cursor_of(box)
    restored = postgres.new_database()
    postgres.run("pg_restore", "--dbname", restored, "paraph.dump")
    async with opened(restored) as box:
        assert [item.process.id for item in await box.inbox("mona")] == [kept.id]
        await start(box)
        assert await events_after(box, late) == [("reset", None)]


def test_a_copy_never_overwrites_and_leaves_nothing_when_it_fails(sqlite_url, tmp_path):
    good, bad, other = (tmp_path / name for name in ("good.db", "bad.db", "other.db"))
    new = f"sqlite:///{tmp_path}/new.db"
    back_up(sqlite_url, good)
    whole = good.read_bytes()
    bad.write_bytes(whole[:-8192] + bytes(8192))
    with closing(sqlite3.connect(other)) as connection:
        connection.execute("CREATE TABLE songs (title)")
    (tmp_path / "old.db-wal").touch()
    before = set(tmp_path.iterdir())
    for reason, copy, arguments in [
        ("never overwritten", back_up, (sqlite_url, good)),
        ("never overwritten", restore, (good, sqlite_url)),
        ("no database at", back_up, (new, tmp_path / "copy.db")),
        ("No such file", back_up, (sqlite_url, tmp_path / "missing" / "copy.db")),
        ("pg_dump", back_up, ("postgresql://db/paraph", tmp_path / "copy.db")),
        ("damaged|malformed", restore, (bad, new)),
        ("not a Paraph database", restore, (other, new)),
        ("Stop the server", restore, (good, f"sqlite:///{tmp_path}/old.db")),
    ]:
        with pytest.raises(SetupError, match=reason):
            copy(*arguments)
        assert set(tmp_path.iterdir()) == before
    assert good.read_bytes() == whole
