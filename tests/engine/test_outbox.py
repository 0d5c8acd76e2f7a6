"""The outbox, and the filters and orders that it shares with the history."""

from paraph.engine.filters import HistoryFilter, TimeOrder
from paraph.engine.records import HistoryKind
from tests.engine.approvals import box as box
from tests.engine.approvals import calls, command, lists, process_ids, purchase, review


async def test_the_outbox_sums_up_each_process_once_with_the_latest_decision_first(box):
    twice, once, _ = await purchase(box), await purchase(box), await purchase(box)
    await box.execute("mona", twice, "Return")
    await box.execute("mona", once, "Reject")
    await box.execute("alice", twice, "Resubmit")
    await box.execute("mona", twice, "Approve")
    mona = await lists(box, "mona")

    page = await mona.outbox()

    summaries = [(item.process.id, item.approval_count, item.last_approval) for item in page.nodes]
    assert summaries == [(twice.id, 2, "Approve"), (once.id, 1, "Reject")]
    assert await page.total_count() == 2
    times = [row.transition_time for row in (await mona.history(twice.id, "mona")).nodes]
    assert [page.nodes[0].first_approval_time, page.nodes[0].last_approval_time] == times
    assert process_ids(await mona.outbox(order_by=TimeOrder.OLDEST)) == [once.id, twice.id]
    assert process_ids(await mona.outbox(first=1, offset=1)) == [once.id]


async def test_an_item_that_someone_else_decided_does_not_move_to_the_outbox(box):
    process = await box.execute("mona", await purchase(box), "Approve")
    await box.execute("dana", process, "Approve")
    for who in "dev", "alice":
        page = await (await lists(box, who)).outbox()
        assert (page.nodes, await page.total_count()) == ([], 0)


async def test_the_outbox_and_the_history_of_an_identity_take_the_same_filters(box):
    await box.install(review(command("Sign"), title="Lease"))
    laptop = await box.execute("mona", await purchase(box), "Approve")
    noon = box.clock.now()
    desk = await box.execute("mona", await purchase(box, item="Desk"), "Reject")
    lease = await box.execute("mona", await box.start("alice", "doc"), "Sign")
    mona = await lists(box, "mona")

    for wanted, expected in [
        (HistoryFilter(), [lease, desk, laptop]),
        (HistoryFilter(scheme="purchase"), [desk, laptop]),
        (HistoryFilter(trigger_name="Reject"), [desk]),
        (HistoryFilter(after=noon), [lease, desk]),
        (HistoryFilter(before=noon), [laptop]),
        (HistoryFilter(search="LAP"), [laptop]),
        (HistoryFilter(scheme="purchase", after=noon, kind=HistoryKind.DECISION), [desk]),
        (HistoryFilter(kind=HistoryKind.COMMENT), []),
    ]:
        ids = [process.id for process in expected]
        for read in mona.outbox, mona.history:
            page = await read(filter=wanted)
            assert (process_ids(page), await page.total_count()) == (ids, len(ids)), wanted
            assert process_ids(await read(filter=wanted, order_by=TimeOrder.OLDEST)) == ids[::-1]


async def test_a_timeline_can_be_reversed_and_a_filter_leaves_its_predictions_out(box):
    process = await box.execute("mona", await purchase(box), "Return")
    await (await calls(box, "alice")).add_comment(process.id, "Why?")
    await box.execute("alice", process, "Resubmit")
    alice = await lists(box, "alice")

    async def sorts(identity_id=None, order_by=None, **filter):
        wanted = HistoryFilter(**filter)
        page = await alice.history(process.id, identity_id, filter=wanted, order_by=order_by)
        assert await page.total_count() == len(page.nodes)
        return [row.sort for row in page.nodes]

    assert await sorts() == [1, 2, 3, 4, 5]
    assert await sorts(order_by=TimeOrder.NEWEST) == [5, 4, 3, 2, 1]
    assert await sorts(kind=HistoryKind.COMMENT) == [2]
    assert await sorts(kind=HistoryKind.DECISION, order_by=TimeOrder.NEWEST) == [3, 1]
    assert await sorts(trigger_name="Return") == [1]
    assert await sorts("alice") == [3]
