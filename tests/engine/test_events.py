"""Inbox and process events: each change once and in order, from any cursor and on any node."""

import asyncio
from contextlib import AsyncExitStack, aclosing

import pytest

from paraph.engine.errors import Forbidden, InvalidInput
from tests.engine.approvals import (
    at_the_directors,
    begin,
    branches,
    calls,
    command,
    lists,
    purchase,
    save,
    scheme,
    stand_in,
)
from tests.engine.approvals import box as box


@pytest.fixture
async def follow(sandbox):
    """Subscribes to an inbox from a cursor, or else from that of a page read just now."""
    async with AsyncExitStack() as stack:

        async def subscribe(box, who, after=None):
            session = await box.session(who)
            after = after or (await session.worklists.inbox()).event_cursor
            return await stack.enter_async_context(
                aclosing(session.events.inbox_changed(after=after))
            )

        yield subscribe


async def take(events, count):
    async with asyncio.timeout(30):
        return [await anext(events) for _ in range(count)]


async def told(events, count):
    return [(event.kind, event.process_id) for event in await take(events, count)]


async def process_events(box, after=None, **options):
    return await (await box.session("host", "service")).events.process_events(after, **options)


async def test_an_event_carries_the_item_and_the_size_of_the_inbox(box, follow):
    events = await follow(box, "mona")
    waiting = asyncio.ensure_future(take(events, 1))
    process = await purchase(box)
    (added,) = await waiting
    assert (added.kind, [added.item], added.total_count) == ("added", await box.inbox("mona"), 1)

    await box.execute("mona", process, "Approve")

    (removed,) = await take(events, 1)
    assert (removed.kind, removed.item, removed.total_count) == ("removed", None, 0)
    assert (removed.item_id, removed.process_id) == (added.item.id, process.id)


async def test_a_new_wait_for_the_same_person_is_a_removal_and_then_an_addition(sandbox, follow):
    box, process = await begin(sandbox, scheme({"One": [command(to="Two")], "Two": [command()]}))
    events = await follow(box, "mona")
    await box.execute("mona", process, "Approve")
    assert await told(events, 2) == [("removed", process.id), ("added", process.id)]


async def test_an_item_that_changes_while_it_waits_is_updated(sandbox, follow):
    box, process = await begin(sandbox, branches("/users/bob", ["/users/bob", "/users/carol"]))
    events, (before,) = await follow(box, "bob"), await box.inbox("bob")
    await box.execute("carol", process, "Approve")
    (event,) = await take(events, 1)
    assert (event.kind, event.item_id, len(event.item.available_commands)) == (
        "updated",
        before.id,
        1,
    )


async def test_a_cosmetic_edit_updates_the_title_of_an_item_that_keeps_waiting(sandbox, follow):
    parameters = {"name": {"type": "string", "cosmetic": True}}
    source = scheme({"Review": [command()]}, title="{{ name }}", parameters=parameters)
    box, process = await begin(sandbox, source, {"name": "Dsek"})
    events, (before,) = await follow(box, "mona"), await box.inbox("mona")
    await (await box.admin()).processes.set_parameters(process.id, {"name": "Desk"})
    (event,) = await take(events, 1)
    assert (event.kind, event.item_id, event.item.title) == ("updated", before.id, "Desk")


async def test_no_change_to_an_inbox_means_no_event(box, follow):
    process = await at_the_directors(box)
    events, admin = await follow(box, "dana"), await calls(box, "admin", "admin")
    await admin.refresh_inbox(process.id)
    await admin.add_comment(process.id, "Any news?")
    await save(box, "bob", groups=["directors"])
    await purchase(box)
    await admin.cancel(process.id)
    last = await at_the_directors(box)
    assert await told(events, 2) == [("removed", process.id), ("added", last.id)]


async def test_joining_leaving_and_standing_in_send_events_with_no_step(box, follow):
    process = await at_the_directors(box)
    events = await follow(box, "bob")
    await save(box, "bob", groups=["directors"])
    await save(box, "bob", groups=[])
    await stand_in(box, "bob", "dana")
    await stand_in(box, None, "dana")
    assert await told(events, 4) == [("added", process.id), ("removed", process.id)] * 2


async def test_a_client_that_slept_gets_just_what_it_missed_even_from_another_node(
    box, sandbox, follow
):
    events = await follow(box, "mona")
    seen = await purchase(box)
    (last,) = await take(events, 1)
    await events.aclose()
    missed = await purchase(box)
    await box.execute("mona", seen, "Reject")

    other = await sandbox(clock=box.clock, poll_seconds=0.02)
    events = await follow(other, "mona", last.cursor)

    assert await told(events, 2) == [("added", missed.id), ("removed", seen.id)]
    waiting = asyncio.ensure_future(told(events, 1))
    live = await purchase(box)
    assert await waiting == [("added", live.id)]


async def test_a_page_and_its_cursor_miss_nothing_while_two_nodes_write(sandbox, follow):
    box = await sandbox(scheme({"Review": [command()]}), poll_seconds=0.02)
    writers = [await calls(node, "alice") for node in (box, await sandbox(clock=box.clock))]

    async def write(alice):
        for _ in range(6):
            await asyncio.gather(*(alice.start("doc") for _ in range(10)))

    await writers[0].start("doc")
    writing = asyncio.gather(*map(write, writers))
    page = await (await lists(box, "mona")).inbox(first=200)
    events = await take(await follow(box, "mona", page.event_cursor), 121 - len(page.nodes))
    await writing

    ids = [item.id for item in page.nodes] + [event.item_id for event in events]
    assert sorted(ids) == sorted(item.id for item in await box.inbox("mona"))
    cursors = [int(event.cursor) for event in events]
    assert cursors == sorted(set(cursors))


async def test_a_cursor_older_than_the_log_gets_reset_and_then_what_follows(box, follow):
    mona = await lists(box, "mona")
    await purchase(box)
    old = (await mona.inbox()).event_cursor
    await purchase(box)
    await box.advance("8d")

    events = await follow(box, "mona", old)

    (reset,), (for_host,) = await take(events, 1), await process_events(box, old)
    assert (reset.kind, reset.total_count, reset.item, for_host.kind) == ("reset", 2, None, "reset")
    process = await purchase(box)
    assert await told(events, 1) == [("added", process.id)]
    assert [each.process_id for each in await process_events(box, for_host.cursor)] == [process.id]


async def test_a_cursor_from_another_log_gets_reset_and_other_text_is_refused(box, follow):
    for cursor in "1", "9" * 18:
        assert await told(await follow(box, "mona", cursor), 1) == [("reset", None)]
    for text in "yesterday", "-1", "9" * 19:
        with pytest.raises(InvalidInput, match="after"):
            await take(await follow(box, "mona", text), 1)


async def test_a_subscription_ends_when_its_caller_is_deactivated(box, follow):
    await purchase(box)
    events = await follow(box, "mona")
    await save(box, "mona", active=False)
    with pytest.raises(Forbidden, match="inactive"):
        await take(events, 1)


async def test_the_back_end_gets_one_event_a_step_with_the_values_as_committed(box):
    process, admin = await purchase(box), await calls(box, "admin", "admin")
    await admin.set_parameters(process.id, {"amount": 2000})
    await admin.refresh_inbox(process.id)
    await box.execute("mona", process, "Approve")
    await save(box, "dev", groups=[])
    await admin.cancel(process.id)

    events = await process_events(box)

    assert [(e.kind, e.version, e.state, e.parameters["amount"]) for e in events] == [
        ("started", 1, "ManagerReview", 1500),
        ("changed", 2, "ManagerReview", 2000),
        ("changed", 3, "DirectorReview", 2000),
        ("cancelled", 4, "DirectorReview", 2000),
    ]
    assert await process_events(box, events[0].cursor, first=2) == events[1:3]
    assert await process_events(box, events[-1].cursor) == []
    host = await box.session("host", "service")
    async with aclosing(host.events.follow_process_events(events[0].cursor)) as live:
        assert await take(live, 3) == events[1:]


async def test_a_process_that_finishes_with_no_human_step_still_tells_the_back_end(sandbox):
    box, process = await begin(sandbox, scheme({"Check": [{"to": "Done"}]}))
    events = [(each.kind, each.process_id, each.state) for each in await process_events(box)]
    assert events == [("started", process.id, "Done"), ("finalized", process.id, "Done")]


async def test_following_a_process_gives_it_as_it_stands_and_after_each_change(box):
    process = await purchase(box)
    async with aclosing((await box.session("alice")).events.process_changed(process.id)) as live:
        assert await take(live, 1) == [process]
        for who in "mona", "dana":
            process = await box.execute(who, process, "Approve")
            assert await take(live, 1) == [process]
