"""Several engines on one database."""

import asyncio
from collections import Counter
from contextlib import aclosing

import pytest

from paraph import Plugin
from paraph.engine.errors import Forbidden, NotFound
from paraph.engine.node.scheduler import LEASE
from paraph.engine.store import queue
from paraph.testing import ManualClock, Sandbox
from tests.conftest import PURCHASE, RELEASE
from tests.invariants import discrepancies
from tests.production.conftest import LAPTOP, follow_inbox, next_of
from tests.production.network import eventually

BOOKING = """
name: booking
starters: anyone
activities:
  Book: { job: { run: Book }, transitions: [{ to: Booked }] }
  Booked: { final: true }
"""
LAPSE = """
name: lapse
starters: anyone
activities:
  Open:
    transitions:
      - { command: Approve, allow: /users/mona, to: Approved }
      - { after: 1h, to: Lapsed }
  Approved: { final: true }
  Lapsed: { final: true }
"""


def booking_plugin(book):
    plugin = Plugin()
    plugin.job("Book")(book)
    return plugin


async def test_a_command_on_one_node_reaches_a_subscriber_on_another_by_polling_alone(sandbox):
    one = await sandbox(PURCHASE, wake_up_url="memory://")
    other = await sandbox(wake_up_url="memory://", poll_seconds=0.02)
    async with aclosing(await follow_inbox(other, "mona")) as events:
        arrival = asyncio.create_task(next_of(events))
        await eventually(lambda: other.engine.activity().subscribers)
        process = await one.start("alice", "purchase", **LAPTOP)
        assert (await arrival).process_id == process.id


async def test_a_client_that_completes_a_task_sees_its_own_write_on_any_node(sandbox):
    clock = ManualClock()
    nodes = [await sandbox(RELEASE, poll_seconds=3600, clock=clock) for _ in range(2)]
    for one, other in nodes, nodes[::-1]:
        process = await one.start("alice", "release", tag="v1")
        reader = await other.session("bob")
        (item,) = (await reader.worklists.inbox()).nodes
        await (await one.session("bob")).tasks.complete(item.task_id, {"action": "approve"})
        assert (await reader.worklists.inbox()).nodes == []
        assert (await reader.tasks.get(item.task_id)).completed_by == "bob"
        assert (await reader.worklists.outbox()).nodes[0].process.id == process.id


async def test_schemes_and_the_directory_are_seen_by_all_nodes_at_once(sandbox):
    one, other = [await sandbox(wake_up_url="memory://", poll_seconds=3600) for _ in range(2)]
    with pytest.raises(NotFound):
        await other.start("alice", "lapse")
    await (await one.admin()).schemes.deploy(LAPSE)
    process = await other.start("alice", "lapse")

    begun_before = await other.session("mona")
    await (await one.admin()).directory.save([{"id": "mona", "active": False}])
    with pytest.raises(Forbidden):
        await begun_before.processes.execute(process.id, "Approve")
    with pytest.raises(Forbidden):
        await other.session("mona")


async def test_each_job_is_claimed_by_one_node(sandbox):
    runs = Counter()

    async def book(job):
        runs[job.process.id] += 1

    clock, plugins = ManualClock(), [booking_plugin(book)]
    nodes = [await sandbox(BOOKING, plugins=plugins, clock=clock) for _ in range(3)]
    sessions = [await node.session("alice") for node in nodes]
    started = await asyncio.gather(*(each.processes.start("booking") for each in sessions * 15))
    await asyncio.gather(*(node.engine.settle() for node in nodes))
    assert runs == {process.id: 1 for process in started}
    assert {(await nodes[0].process(process)).state for process in started} == {"Booked"}


async def test_work_moves_on_when_its_lease_runs_out_and_the_late_result_is_ignored(sandbox):
    keys, thaw = [], asyncio.Event()

    async def book(job):
        keys.append(job.key)
        if job.attempt == 1:
            await thaw.wait()

    # Each has a clock of its own, so the first is frozen: it renews nothing.
    frozen, other = [await sandbox(BOOKING, plugins=[booking_plugin(book)]) for _ in range(2)]
    process = await (await frozen.session("alice")).processes.start("booking")
    await eventually(lambda: keys)
    await other.advance(LEASE / 1e6 - 1)
    assert len(keys) == 1
    await other.advance(2)
    booked = await other.process(process)
    assert booked.state == "Booked"
    assert keys == [keys[0]] * 2

    thaw.set()
    assert (await frozen.process(process)).revision == booked.revision


async def test_a_result_that_comes_after_its_lease_is_ignored_also_if_it_comes_first(sandbox):
    attempts = []

    async def book(job):
        attempts.append(finish := asyncio.Event())
        await finish.wait()

    options = {"plugins": [booking_plugin(book)], "poll_seconds": 0.02}
    frozen, other = [await sandbox(BOOKING, **options) for _ in range(2)]
    frozen.clock.advance(1)  # so that the job is not yet due for the other
    process = await (await frozen.session("alice")).processes.start("booking")
    await eventually(lambda: attempts)
    other.clock.advance(LEASE / 1e6 + 2)
    await eventually(lambda: len(attempts) == 2)

    attempts[0].set()
    await eventually(lambda: not frozen.engine.activity().running_work)
    meanwhile = await (await frozen.admin()).worklists.processes()
    attempts[1].set()
    assert [each.state for each in meanwhile.nodes] == ["Book"]
    assert (await other.process(process)).state == "Booked"


async def test_a_lease_is_renewed_for_as_long_as_its_work_runs(sandbox):
    attempts, finish = [], asyncio.Event()

    async def book(job):
        attempts.append(job.attempt)
        await finish.wait()

    one, other = [await sandbox(BOOKING, plugins=[booking_plugin(book)]) for _ in range(2)]
    process = await (await one.session("alice")).processes.start("booking")
    await eventually(lambda: attempts)

    async def is_renewed():
        due = await queue.next_due(one.engine.node.database)
        return due[queue.Kind.JOB] > one.clock.now() + LEASE * 3 // 4

    for _ in range(4):
        one.clock.advance(LEASE / 2e6)
        await eventually(is_renewed)
        await other.advance(LEASE / 2e6)
    finish.set()
    assert (await one.process(process)).state == "Booked"
    assert attempts == [1]


async def test_a_timer_fires_once_however_many_nodes_find_it_due(sandbox):
    clock = ManualClock()
    nodes = [await sandbox(LAPSE, clock=clock) for _ in range(3)]
    processes = [await nodes[0].start("alice", "lapse") for _ in range(10)]
    clock.advance("2h")
    await asyncio.gather(*(node.engine.settle() for node in nodes))
    for process in processes:
        assert [row.destination_state for row in await nodes[1].timeline(process)] == ["Lapsed"]
    assert await discrepancies(nodes[2].engine) == []


async def test_timers_that_came_due_while_no_node_ran_fire_once_after_a_restart(database_url):
    clock = ManualClock()
    async with Sandbox([LAPSE], database_url=database_url, clock=clock) as box:
        processes = [await box.start("alice", "lapse") for _ in range(3)]
    clock.advance("2h")
    for _ in range(2):
        async with Sandbox([LAPSE], database_url=database_url, clock=clock) as box:
            await box.engine.settle()
            for process in processes:
                assert [row.destination_state for row in await box.timeline(process)] == ["Lapsed"]
