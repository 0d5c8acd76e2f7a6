"""Calls that race or repeat, on one node and on two: one decision, and idempotency keys."""

import asyncio
import gc

import pytest

from paraph import Plugin
from paraph.engine.calls.session import decide
from paraph.engine.errors import AlreadyExists, Conflict, Forbidden, ParaphError, Unavailable
from paraph.engine.node.lanes import Turn
from tests.conftest import PURCHASE, RELEASE
from tests.engine.approvals import (
    begin,
    branches,
    calls,
    command,
    completed,
    outcome,
    purchase,
    save,
    scheme,
)

TWO_STAGES = scheme({"First": [command(to="Second")], "Second": [command()]})
PEN = {"item": "Pen", "amount": 5}


class Gate:
    """A condition that holds calls after they have read the process, and before they commit."""

    def __init__(self, holds):
        self._holds = holds
        self.is_full, self.opened = asyncio.Event(), asyncio.Event()
        self.plugin = Plugin()
        self.plugin.condition("Gate")(self._wait)

    async def _wait(self, process, _):
        self._holds -= 1
        if self._holds <= 0:
            self.is_full.set()
        await self.opened.wait()
        return True

    async def race(self, *racers, meanwhile=None):
        results = asyncio.gather(*map(outcome, racers))
        await self.is_full.wait()
        if meanwhile:
            await meanwhile
        self.opened.set()
        return await results


GATED = {"condition": "Gate", "predict": True}


@pytest.fixture(params=[1, 2], ids=["one node", "two nodes"])
def nodes(request, sandbox):
    """Gives two sandboxes, which may be the same, and a gate that holds one call on each."""

    async def open_nodes(*schemes):
        gate = Gate(request.param)
        one = await sandbox(*schemes, plugins=[gate.plugin])
        if request.param == 1:
            return one, one, gate
        return one, await sandbox(plugins=[gate.plugin], clock=one.clock), gate

    return open_nodes


def refusals(results):
    return [each for each in results if isinstance(each, ParaphError)]


async def test_of_two_directors_who_approve_and_reject_in_the_same_instant_one_decides(nodes):
    ways = [command(name, "/groups/directors", when=GATED) for name in ("Approve", "Reject")]
    one, other, gate = await nodes(scheme({"Review": ways}))
    process = await one.start("alice", "doc")
    dana, dev = await calls(one, "dana"), await calls(other, "dev")

    results = await gate.race(
        dana.execute(process.id, "Approve"), dev.execute(process.id, "Reject")
    )

    (refusal,), (row,) = refusals(results), await completed(one, process)
    assert isinstance(refusal, Conflict)
    assert f"({row.identity}) acted first, with '{row.trigger_name}'" in str(refusal)
    assert results.index(refusal) == ["dev", "dana"].index(row.identity)


async def test_a_double_click_never_slides_on_to_the_next_stage(nodes):
    stages = {"First": [command(to="Second", when=GATED)], "Second": [command()]}
    one, other, gate = await nodes(scheme(stages))
    process = await one.start("alice", "doc")
    sessions = [await calls(box, "mona") for box in (one, other) * 3]

    results = await gate.race(*(mona.execute(process.id, "Approve") for mona in sessions))

    assert [type(each) for each in refusals(results)] == [Conflict] * 5
    assert (await one.process(process)).state == "Second"


@pytest.fixture
async def held_up(sandbox):
    """A process at First, whose lane on one node is taken by a call that is slow to commit."""
    gate = Gate(1)
    stages = {"First": [command(to="Second"), command("Slow", when=GATED)], "Second": [command()]}
    one = await sandbox(scheme(stages), plugins=[gate.plugin])
    other = await sandbox(plugins=[gate.plugin], clock=one.clock)
    process = await one.start("alice", "doc")
    here, there = await calls(one, "mona"), await calls(other, "mona")
    slow = asyncio.create_task(outcome(here.execute(process.id, "Slow")))
    await gate.is_full.wait()

    async def queue_behind(meanwhile=None):
        queued = asyncio.create_task(outcome(here.execute(process.id, "Approve")))
        await asyncio.sleep(0)  # it arrives
        await one.engine.node.stepper.loads.finish()
        if meanwhile:
            await meanwhile
        gate.opened.set()
        assert isinstance(await slow, Conflict)
        return await queued

    return queue_behind, lambda: there.execute(process.id, "Approve")


async def test_a_command_sent_after_a_reply_is_for_the_next_stage_despite_a_slow_call(held_up):
    queue_behind, approve_elsewhere = held_up
    await approve_elsewhere()
    assert (await queue_behind()).status == "finalized"


async def test_a_command_that_queues_stays_with_the_wait_that_it_arrived_at(held_up):
    queue_behind, approve_elsewhere = held_up
    assert isinstance(await queue_behind(meanwhile=approve_elsewhere()), Conflict)


@pytest.mark.parametrize("is_reply_lost", [False, True])
async def test_a_commit_that_is_not_yet_answered_counts_as_later_than_a_second_click(
    sandbox, monkeypatch, is_reply_lost
):
    box = await sandbox(TWO_STAGES)
    process, mona = await box.start("alice", "doc"), await calls(box, "mona")
    node, is_stored, may_answer = box.engine.node, asyncio.Event(), asyncio.Event()
    commit = node.writer.commit

    async def answer_late(write):
        result = await commit(write)
        is_stored.set()
        await may_answer.wait()
        if is_reply_lost:
            raise Unavailable("The connection broke after the commit.")
        return result

    monkeypatch.setattr(node.writer, "commit", answer_late)
    first = asyncio.create_task(outcome(mona.execute(process.id, "Approve")))
    await is_stored.wait()
    second = asyncio.create_task(outcome(mona.execute(process.id, "Approve")))
    await asyncio.sleep(0)  # it arrives
    may_answer.set()
    if is_reply_lost:
        assert isinstance(await first, Unavailable)
    else:
        assert (await first).state == "Second"
    assert isinstance(await second, Conflict)
    assert (await box.process(process)).state == "Second"


async def test_a_busy_process_keeps_nothing_of_the_commands_that_it_refused(sandbox):
    box = await sandbox(TWO_STAGES)
    process, mona = await box.start("alice", "doc"), await calls(box, "mona")

    async def keep_asking():
        for _ in range(30):
            assert isinstance(await outcome(mona.execute(process.id, "Nothing")), ParaphError)
        return count_turns()

    def count_turns():
        gc.collect()
        return sum(type(each) is Turn for each in gc.get_objects())

    before = count_turns()
    assert max(await asyncio.gather(*(keep_asking() for _ in range(4)))) - before <= 4


async def test_retries_with_one_key_that_overtake_each_other_all_succeed_and_act_once(nodes):
    stages = {"First": [command(to="Second", when=GATED)], "Second": [command()]}
    one, other, gate = await nodes(scheme(stages))
    process = await one.start("alice", "doc")
    sessions = [await calls(box, "mona") for box in (one, other)]

    results = await gate.race(
        *(mona.execute(process.id, "Approve", idempotency_key="k") for mona in sessions)
    )

    assert [each.state for each in results] == ["Second", "Second"]
    assert len(await completed(one, process)) == 1


async def test_decisions_on_two_branches_in_the_same_instant_both_count(nodes):
    one, other, _ = await nodes(branches())
    process = await one.start("alice", "doc")
    bob, carol = await calls(one, "bob"), await calls(other, "carol")
    await asyncio.gather(bob.execute(process.id, "Approve"), carol.execute(process.id, "Approve"))
    assert (await one.process(process)).state == "Done"


async def test_starts_that_race_make_one_process_for_an_id_and_one_for_a_key(nodes):
    one, other, _ = await nodes(PURCHASE)
    sessions = [await calls(box, "alice") for box in (one, other) * 2]

    by_id = await asyncio.gather(*(outcome(s.start("purchase", PEN, id="PO-1")) for s in sessions))
    by_key = await asyncio.gather(
        *(s.start("purchase", PEN, idempotency_key="k") for s in sessions)
    )

    assert [type(each) for each in refusals(by_id)] == [AlreadyExists] * 3
    assert len({process.id for process in by_key}) == 1
    assert len(await one.inbox("mona")) == 2


async def test_someone_who_leaves_the_group_while_their_command_runs_is_refused(sandbox):
    gate = Gate(1)
    source = scheme({"Review": [command(allow="/groups/directors", when=GATED)]})
    one, process = await begin(sandbox, source, plugins=[gate.plugin])
    other = await sandbox(plugins=[gate.plugin], clock=one.clock)
    approval = (await calls(one, "dev")).execute(process.id, "Approve")
    leaving = (await other.admin()).directory.save([{"id": "dev", "groups": []}])

    (result,) = await gate.race(approval, meanwhile=leaving)

    assert isinstance(result, Forbidden)
    assert (await one.process(process)).state == "Review"


async def test_a_retry_after_a_lost_reply_approves_one_stage_and_not_two(sandbox):
    box, process = await begin(sandbox, TWO_STAGES)
    after_a_restart = await sandbox(clock=box.clock)
    for node in box, box, after_a_restart:
        mona = await calls(node, "mona")
        assert (await mona.execute(process.id, "Approve", idempotency_key="1")).state == "Second"
    assert (await mona.execute(process.id, "Approve", idempotency_key="2")).state == "Done"


async def test_a_key_with_other_input_is_a_conflict(sandbox):
    box, process = await begin(sandbox, TWO_STAGES)
    another, mona = await box.start("alice", "doc"), await calls(box, "mona")
    await mona.execute(process.id, "Approve", idempotency_key="k")
    for call in (
        mona.execute(process.id, "Approve", comment="Again", idempotency_key="k"),
        mona.execute(process.id, "Reject", idempotency_key="k"),
        mona.execute(another.id, "Approve", idempotency_key="k"),
        mona.start("doc", idempotency_key="k"),
    ):
        with pytest.raises(Conflict, match="other input"):
            await call


async def test_a_key_belongs_to_one_caller_in_one_tenant_and_ignores_the_order_of_names(sandbox):
    box = await sandbox(PURCHASE)

    async def start(who, tenant="default", parameters=PEN):
        session = await calls(box, who, tenant=tenant)
        return (await session.start("purchase", parameters, idempotency_key="k")).key

    first = await start("alice")
    assert await start("alice", parameters=dict(reversed(PEN.items()))) == first
    assert len({first, await start("bob"), await start("alice", "acme")}) == 3


async def test_a_refused_call_does_not_use_up_its_key(sandbox):
    box = await sandbox(PURCHASE)
    process, bob = await purchase(box, 5, who="bob"), await calls(box, "bob")
    with pytest.raises(Forbidden):
        await bob.execute(process.id, "Approve", idempotency_key="k")
    assert (await bob.start("purchase", PEN, idempotency_key="k")).id != process.id


async def test_each_of_many_decisions_stands_or_falls_alone(sandbox):
    box = await sandbox(PURCHASE, RELEASE, TWO_STAGES)
    pen, twice = await purchase(box, 5), await box.start("alice", "doc")
    (item,) = await box.inbox("mona", await box.start("alice", "release", tag="v1"))
    mona = await box.session("mona")

    results = await decide(
        [
            mona.processes.execute("nothing", "Approve"),
            mona.processes.execute(pen.id, "Approve"),
            mona.tasks.complete(item.task.id, {"action": "aprove"}),
            mona.tasks.complete(item.task.id, {"action": "approve"}),
            mona.processes.execute(twice.id, "Approve"),
            mona.processes.execute(twice.id, "Approve"),
        ]
    )

    codes = [each.error and each.error.code for each in results]
    assert codes == ["NOT_FOUND", None, "INVALID_INPUT", None, None, "CONFLICT"]
    assert (results[1].process.state, results[3].task.status) == ("Approved", "completed")
    assert (await box.process(twice)).state == "Second"


async def test_a_session_that_outlives_its_callers_place_can_change_nothing(sandbox):
    box = await sandbox(PURCHASE)
    process, mona = await purchase(box), await box.session("mona", "admin")
    await save(box, "mona", active=False)
    for call in (
        mona.processes.execute(process.id, "Approve"),
        mona.processes.start("purchase", PEN),
        mona.directory.save([{"id": "mona", "active": True}]),
        mona.schemes.deploy(TWO_STAGES),
    ):
        with pytest.raises(Forbidden, match="inactive"):
            await call
