"""Whatever is passed as a cursor gives a page, a reset or INVALID_INPUT."""

import base64
import json
import random
from contextlib import suppress
from functools import partial

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from paraph.engine.errors import InvalidInput
from paraph.engine.filters import InboxOrder
from paraph.engine.store.log import parse_cursor
from paraph.engine.store.paging import Window
from tests.production.conftest import LAPTOP

ODD = [
    0,
    -1,
    2**31,
    2**63 - 1,
    2**63,
    -(2**63),
    10**30,
    1.5,
    True,
    None,
    "",
    "\0",
    "\ud800",
    [],
    {},
]
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=5
)


def encoded(value):
    return base64.urlsafe_b64encode(json.dumps(value).encode()).decode()


@settings(max_examples=300)
@given(st.text() | st.lists(json_values).map(lambda key: encoded(["tag", *key])))
@example(base64.urlsafe_b64encode(b"[" * 100_000).decode())
@example(base64.urlsafe_b64encode(b'["tag",' + b"9" * 10_000 + b"]").decode())
@example(base64.urlsafe_b64encode(b'["\xff"]').decode())
@example(encoded([]))
@example("٣")
@example("9" * 19)
@example("\ud800")
def test_a_cursor_is_read_as_a_key_that_a_database_takes_or_is_refused(text):
    with suppress(InvalidInput):
        assert 0 <= parse_cursor(text) < 2**63
    with suppress(InvalidInput):
        (part,) = Window(1, text, 0).key("tag", int)
        assert type(part) is int
        assert abs(part) < 2**63


async def test_damaged_cursors_of_every_list_give_a_page_or_invalid_input(box):
    process = await box.start("alice", "purchase", **LAPTOP)
    await box.execute("mona", process, "Approve")
    await box.start("alice", "release", tag="v1")
    admin = await box.admin()
    read = admin.worklists

    async def identities(after=None):
        return admin.directory.page(after=after)

    lists = [
        *(partial(read.inbox, "mona", order_by=order) for order in InboxOrder),
        *(partial(each, identity_id="mona") for each in (read.outbox, read.history)),
        *(partial(each, process.id) for each in (read.history, read.process_inbox)),
        partial(read.transitions, process.id),
        partial(admin.tasks.page, "*"),
        *(read.processes, admin.admin.audit_log, identities),
    ]
    cursors = [(await page()).end_cursor for page in lists]
    chance = random.Random(5)
    for page, cursor in zip(lists, cursors, strict=True):
        key = json.loads(base64.urlsafe_b64decode(cursor))
        damaged = [cursor[:end] for end in range(len(cursor))] + cursors
        for place in range(len(key) + 1):
            damaged += [encoded([*key[:place], odd, *key[place + 1 :]]) for odd in ODD]
        for place in chance.choices(range(len(cursor)), k=30):
            damaged.append(cursor[:place] + chance.choice("AQgw09-_= é") + cursor[place + 1 :])
        for text in damaged:
            with suppress(InvalidInput):
                await page(after=text)
    with pytest.raises(InvalidInput, match="not a cursor of this list"):
        await lists[0](after=cursors[1])


async def test_an_event_cursor_that_was_never_given_is_a_reset_and_never_a_silent_skip(box):
    await box.start("alice", "purchase", **LAPTOP)
    events = (await box.admin()).events
    (started,) = await events.process_events()
    for cursor in "0", "1", str(int(started.cursor) + 1), "9" * 18:
        assert [event.kind for event in await events.process_events(cursor)] == ["reset"]
    for cursor in "", "-1", " 1", "1e3", "null":
        with pytest.raises(InvalidInput):
            await events.process_events(cursor)
