"""Cursors, numbered pages and totals, for every list."""

import asyncio
from functools import partial

import pytest

from paraph.engine.errors import InvalidInput, LimitExceeded
from paraph.engine.filters import InboxOrder, TimeOrder
from tests.engine.approvals import box as box
from tests.engine.approvals import calls, lists, process_ids, purchase


async def five_purchases(box):
    alice = await calls(box, "alice")
    parameters = {"item": "Pen", "amount": 1500}
    return await asyncio.gather(*(alice.start("purchase", parameters) for _ in range(5)))


async def test_deciding_the_items_of_one_page_skips_and_repeats_nothing_on_the_next(box):
    await five_purchases(box)
    mona = await lists(box, "mona")
    expected, seen, cursor = process_ids(await mona.inbox()), [], None
    while (page := await mona.inbox(first=2, after=cursor)).nodes:
        seen, cursor = seen + process_ids(page), page.end_cursor
        for item in page.nodes:
            await box.execute("mona", item.process, "Reject")
        await purchase(box)
    assert seen == expected
    assert len(set(seen)) == 5


async def test_every_list_reads_the_same_whole_by_cursor_and_by_offset(box):
    first, *others = await five_purchases(box)
    for _ in range(2):
        await box.execute("mona", first, "Return")
        await box.execute("alice", first, "Resubmit")
    for process in *others, first:
        await box.execute("mona", process, "Approve")
    admin = await box.admin()
    read = admin.worklists

    async def identities(**window):
        return admin.directory.page(**window)

    numbered = [partial(read.inbox, "dana", order_by=order) for order in InboxOrder]
    for order in TimeOrder:
        numbered += [
            partial(read.outbox, "mona", order_by=order),
            partial(read.history, None, "mona", order_by=order),
            partial(read.history, first.id, order_by=order),
        ]
    for listing in *numbered, read.processes, partial(read.transitions, first.id), identities:
        whole, cursor = (await listing()).nodes, None
        assert len(whole) >= 5
        for start in range(0, len(whole), 2):
            pages = [await listing(first=2, after=cursor)]
            if listing in numbered:
                pages.append(await listing(first=2, offset=start))
            for page in pages:
                assert page.nodes == whole[start : start + 2], listing
                assert await page.total_count() == len(whole)
                assert page.has_previous_page == (start > 0)
                assert page.has_next_page == (start + 2 < len(whole))
            cursor = pages[0].end_cursor


async def test_an_empty_page_still_has_its_total_and_its_event_cursor(box):
    await purchase(box)
    mona = await lists(box, "mona")
    for page in await mona.inbox(first=0), await mona.inbox(offset=5):
        assert (page.nodes, page.end_cursor, await page.total_count()) == ([], None, 1)
        assert page.event_cursor == (await mona.inbox()).event_cursor


async def test_a_page_that_cannot_be_is_refused(box):
    process, mona = await purchase(box), await lists(box, "mona")
    of_another_order = (await mona.inbox(order_by=InboxOrder.NEWEST)).end_cursor
    for listing in mona.inbox, mona.outbox, mona.history, partial(mona.history, process.id):
        for name, value in [("first", -1), ("offset", -1)] + [
            ("after", cursor) for cursor in ("", "page 2", "é", "W10=", of_another_order)
        ]:
            with pytest.raises(InvalidInput, match=name):
                await listing(**{name: value})
        with pytest.raises(LimitExceeded, match="page_size"):
            await listing(first=201)
