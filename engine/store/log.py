"""Reading and pruning the event log.

A cursor is the position of an event. It is good for as long as that event is in the log, which
covers a pruned log, a restored backup and another database alike.
"""

import operator
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Generic, TypeVar

import msgspec
from sqlalchemy import ColumnElement, Select, and_, bindparam, delete, select

from paraph.engine.errors import InvalidInput
from paraph.engine.keys import part_id
from paraph.engine.records import InboxEvent, InboxEventKind, ProcessEvent, ProcessEventKind
from paraph.engine.store import tables as t
from paraph.engine.store.bulk import OneOf
from paraph.engine.store.changes import PROCESS_AUDIENCE
from paraph.engine.store.database import Database, Row, Script
from paraph.engine.store.lists import read_item, tally, with_process
from paraph.engine.store.paging import beside
from paraph.engine.store.tenants import Revisions, revisions_of
from paraph.engine.store.writer import HEAD

T = TypeVar("T")
PRUNED_AT_ONCE = 2_000

_e = t.events.c
_after, _limit = bindparam("after", type_=t.Int), bindparam("limit", type_=t.Int)
_tenant = bindparam("tenant", type_=t.Str)
_cursor_event = select(_e.position).where(_e.position == _after).correlate(None).scalar_subquery()
_FACTS = HEAD, _cursor_event, *revisions_of(_tenant)


def _events(*columns: ColumnElement[Any]) -> Select[Any]:
    shown = (each.label(None) for each in (_e.position, _e.kind, _e.at, _e.record, *columns))
    return select(*shown).where(_e.position > _after).order_by(_e.position).limit(_limit)


_addressed = _e.tenant == _tenant, _e.audience == bindparam("identity")
_item = and_(t.inbox.c.process == _e.process, t.inbox.c.number == _e.item)
INBOX_EVENTS = beside(
    (tally(t.tallies.c.inbox), *_FACTS),
    _events(_e.process, _e.item, t.inbox.c.record, t.processes.c.record)
    .select_from(with_process(t.events.outerjoin(t.inbox, _item), t.inbox.c.process))
    .where(*_addressed),
)
PROCESS_EVENTS = beside(_FACTS, _events().where(*_addressed))
ALL_EVENTS = beside(_FACTS, _events(_e.process, _e.item, _e.tenant, _e.audience))
TOPICS = beside(
    _FACTS,
    select(_e.position, _e.tenant, _e.audience, _e.process)
    .where(_e.position > _after)
    .order_by(_e.position)
    .limit(_limit),
)
READ_HEAD = select(HEAD)

OLDEST = select(_e.position, _e.at).order_by(_e.position).limit(_limit)
PRUNE_EVENTS = delete(t.events).where(_e.position < bindparam("kept"))
_expired = select(t.receipts.c.key).where(t.receipts.c.at < bindparam("before")).correlate(None)
PRUNE_RECEIPTS = (
    delete(t.receipts)
    .where(OneOf(t.receipts.c.key, _expired.limit(_limit)))
    .returning(t.receipts.c.at)
)


@dataclass(slots=True)
class Stretch(Generic[T]):
    """Some events after a cursor, and where to go on from."""

    events: list[T]
    position: int
    has_more: bool
    is_reset: bool  # the cursor is not in the log; there are no events, and `position` is its head
    revisions: Revisions
    inbox_size: int = 0


def parse_cursor(cursor: str) -> int:
    if not (cursor.isascii() and cursor.isdecimal() and len(cursor) <= 18):
        raise InvalidInput.at("after", "It is not an event's `cursor` or an inbox's `eventCursor`.")
    return int(cursor)


async def head(database: Database) -> int:
    return int((await database.fetch(READ_HEAD, {}))[0][0])


async def _read(
    database: Database, statement: Select[Any], after: int | None, limit: int, **values: Any
) -> tuple[Stretch[Any], Row]:
    """With no cursor, from the oldest event that is kept."""
    rows = await database.fetch(statement, {"after": after or 0, "limit": limit, **values})
    *_, newest, cursor_event, own, shared = rows[0]
    is_reset = after is not None and cursor_event is None
    found = [] if is_reset else [row for row in rows if row[0] is not None]
    found.sort(key=operator.itemgetter(0))
    has_more = bool(found) and len(found) == limit
    position = found[-1][0] if has_more else newest
    return Stretch(found, position, has_more, is_reset, Revisions(own, shared)), rows[0]


async def inbox_events(
    database: Database, tenant: str, identity_id: str, after: int, limit: int
) -> Stretch[InboxEvent]:
    stretch, facts = await _read(
        database, INBOX_EVENTS, after, limit, tenant=tenant, identity=identity_id
    )
    size = stretch.inbox_size = facts[8]
    stretch.events = [
        InboxEvent(
            str(position),
            InboxEventKind(kind),
            at,
            size,
            part_id(key, number),
            process_id,
            item and read_item(item, process),
        )
        for position, kind, at, process_id, key, number, item, process, *_ in stretch.events
    ]
    return stretch


def read_process_event(row: Row) -> ProcessEvent:
    position, kind, at, record, *_ = row
    return ProcessEvent(str(position), ProcessEventKind(kind), at, *msgspec.json.decode(record))


async def process_events(
    database: Database, tenant: str, after: int | None, limit: int
) -> Stretch[ProcessEvent]:
    stretch, _ = await _read(
        database, PROCESS_EVENTS, after, limit, tenant=tenant, identity=PROCESS_AUDIENCE
    )
    stretch.events = [read_process_event(row) for row in stretch.events]
    return stretch


async def all_events(database: Database, after: int, limit: int) -> Stretch[Row]:
    """Of all tenants: `(position, kind, at, record, process, item, tenant, audience)`."""
    return (await _read(database, ALL_EVENTS, after, limit, tenant=t.SHARED))[0]


async def topics(database: Database, after: int, limit: int) -> Stretch[Row]:
    """Of all tenants: `(position, tenant, audience, process)`."""
    return (await _read(database, TOPICS, after, limit, tenant=t.SHARED))[0]


def prune(before: int) -> Script[bool]:
    """Delete some old events and idempotency keys. True if there may be more."""
    values = {"before": before, "limit": PRUNED_AT_ONCE}
    # Only from the start of the log, though times need not rise with positions: a gap after a
    # cursor would go unnoticed. The last old event stays, as the cursor of those who saw it.
    old = list(takewhile(lambda row: row[1] < before, (yield OLDEST, values)))
    if old:
        yield PRUNE_EVENTS, {"kept": old[-1][0]}
    receipts = yield PRUNE_RECEIPTS, values
    return PRUNED_AT_ONCE in (len(old), len(receipts))
