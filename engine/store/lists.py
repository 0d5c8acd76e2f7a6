"""The queries behind the inbox, outbox, history, process and task lists."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec
from msgspec.structs import asdict
from sqlalchemy import ColumnElement, FromClause, and_, bindparam, func, select, tuple_

from paraph.engine.filters import HistoryFilter, InboxFilter, InboxOrder, ProcessFilter, TimeOrder
from paraph.engine.keys import part_id
from paraph.engine.records import (
    Ask,
    Count,
    HistoryItem,
    HistoryKind,
    InboxItem,
    OutboxItem,
    Process,
    Seat,
    Task,
    TaskStatus,
    Transition,
)
from paraph.engine.store import tables as t
from paraph.engine.store.bulk import as_json, cells, number
from paraph.engine.store.cases import read_process
from paraph.engine.store.changes import path_key
from paraph.engine.store.database import Database, Row
from paraph.engine.store.paging import (
    Column,
    Criteria,
    Listing,
    Order,
    Page,
    Window,
    above,
    below,
    is_set,
    is_unset,
)
from paraph.engine.store.search import narrow
from paraph.engine.store.writer import HEAD

_p, _i, _h, _k, _who = t.processes.c, t.inbox.c, t.history.c, t.tasks.c, t.participants.c


def tally(column: Column) -> ColumnElement[int]:
    """The size of one list of the identity in the parameters `tenant` and `identity`."""
    mine = t.tallies.c.tenant == bindparam("tenant"), t.tallies.c.identity == bindparam("identity")
    return func.coalesce(select(column).where(*mine).scalar_subquery(), number(0))


def with_process(source: FromClause, key: Column) -> FromClause:
    # An outer join, which both databases leave out of a count that does not need it.
    return source.outerjoin(t.processes, _p.key == key)


INBOX = Listing(with_process(t.inbox, _i.process), (_i.record, _p.record))
INBOX_ORDERS = {
    InboxOrder.URGENCY: Order("urgency", (_i.urgency, _i.due, _i.age, _i.process, _i.number)),
    InboxOrder.NEWEST: Order("newest", (_i.age, _i.process, _i.number)),
    InboxOrder.OLDEST: Order("oldest", (_i.age, _i.process, _i.number), descending=True),
}
ITEM_ORDER = Order("items", (_i.number,))
INBOX_FACTS = HEAD, tally(t.tallies.c.inbox)
OUTBOX = Listing(
    with_process(t.participants, _who.process),
    (_p.record, _who.first_at, _who.last_at, _who.decisions, _who.last_trigger),
)
OUTBOX_FACTS = (tally(t.tallies.c.outbox),)
DECISIONS = Listing(with_process(t.history, _h.process), (_h.record, _p.record))
DECISION_FACTS = (tally(t.tallies.c.decisions),)
TIMELINE = Listing(t.history, (_h.record,))
TRANSITIONS = Listing(t.transitions, (t.transitions.c.record,))
ALL_PROCESSES = Listing(t.processes, (_p.record,))
_KEY_OF_MATCHES = _p.key + number(0)  # in no index's order, so the matches are found, then sorted
OWN_PROCESSES = Listing(with_process(t.participants, _who.process), (_p.record,))
_its_round = and_(t.rounds.c.process == _k.process, t.rounds.c.number == _k.round)
TASKS = Listing(
    with_process(t.tasks.outerjoin(t.rounds, _its_round), _k.process),
    (_k.record, t.rounds.c.record, _p.record, _k.tenant),
)
TASK_ORDER = Order("tasks", (_k.done, _k.urgency, _k.due, _k.process, _k.number))

_read_item = msgspec.json.Decoder(InboxItem).decode
_read_row = msgspec.json.Decoder(HistoryItem).decode


def read_item(item_record: str, process_record: str) -> InboxItem:
    item, process = _read_item(item_record), read_process(process_record)
    item.process = process if process.scheme_key else None
    return item


def task_from(process: Process, ask: Ask, seat: Seat) -> Task:
    shown = {name: value for name, value in asdict(seat).items() if name in Task.__struct_fields__}
    owner = process if process.scheme_key else None
    return Task(id=part_id(process.key, seat.number), process=owner, **asdict(ask), **shown)


def _read_task(row: Row) -> Task:
    seat, ask = msgspec.json.decode(row[0], type=Seat), msgspec.json.decode(row[1], type=Ask)
    return task_from(read_process(row[2]), ask, seat)


def _has_key(process: Column, name: str) -> ColumnElement[bool]:
    key = [process, _k.number]
    return tuple_(*key).in_(select(*cells(key, name)))


class Lists:
    """One tenant's lists. Who may read them is for the caller to check."""

    def __init__(self, database: Database, tenant: str) -> None:
        self._database = database
        self._tenant = tenant

    def _of(self, identity_id: str, tenant: Column, identity: Column) -> Criteria:
        criteria = Criteria(tenant=self._tenant, identity=identity_id)
        return criteria.equal(tenant, self._tenant).equal(identity, identity_id)

    async def inbox(
        self, identity_id: str, filter: InboxFilter | None, order: InboxOrder, window: Window
    ) -> Page[InboxItem]:
        criteria = self._of(identity_id, _i.tenant, _i.identity)
        if filter:
            criteria.equal(_i.scheme, filter.scheme).equal(_i.state, filter.state)
            criteria.equal(_i.task_type, filter.task_type).add(_i.due, below, filter.due_before)
            columns = _i.process, _i.words
            await narrow(self._database, criteria, columns, filter.search, filter.parameters)
        page, (head, size) = await INBOX.page(
            self._database, criteria, INBOX_ORDERS[order], window, INBOX_FACTS
        )
        if len(criteria.shape) == 2:
            page.total = size
        page.event_cursor = str(head)
        return page.showing([read_item(row[0], row[1]) for row in page.nodes])

    async def inbox_counts(self, identity_id: str) -> list[Count]:
        criteria = self._of(identity_id, _i.tenant, _i.identity)
        return _as_counts(await INBOX.counts(self._database, criteria, _i.scheme, _i.state))

    async def items_of(self, key: int, window: Window) -> Page[InboxItem]:
        criteria = Criteria().equal(_i.process, key)
        page, (head,) = await INBOX.page(self._database, criteria, ITEM_ORDER, window, (HEAD,))
        page.event_cursor = str(head)
        return page.showing([read_item(row[0], row[1]) for row in page.nodes])

    async def outbox(
        self, identity_id: str, filter: HistoryFilter | None, order: TimeOrder, window: Window
    ) -> Page[OutboxItem]:
        criteria = self._of(identity_id, _who.tenant, _who.identity).add(_who.last_at, is_set)
        await self._narrow(criteria, filter, _who.process, _who.last_at, _who.last_trigger)
        by_time = Order(f"outbox {order}", (_who.last_at, _who.process), order is TimeOrder.NEWEST)
        page, (size,) = await OUTBOX.page(self._database, criteria, by_time, window, OUTBOX_FACTS)
        if len(criteria.shape) == 3:
            page.total = size
        return page.showing([OutboxItem(read_process(row[0]), *row[1:5]) for row in page.nodes])

    async def decisions(
        self, identity_id: str, filter: HistoryFilter | None, order: TimeOrder, window: Window
    ) -> Page[HistoryItem]:
        criteria = self._of(identity_id, _h.tenant, _h.decider)
        await self._narrow(criteria, filter, _h.process, _h.at, _h.trigger_name)
        by_time = Order(
            f"decisions {order}", (_h.at, _h.process, _h.sort), order is TimeOrder.NEWEST
        )
        page, (size,) = await DECISIONS.page(
            self._database, criteria, by_time, window, DECISION_FACTS
        )
        if len(criteria.shape) == 2:
            page.total = size
        return page.showing([_history_item(row[0], read_process(row[1])) for row in page.nodes])

    async def _narrow(
        self,
        criteria: Criteria,
        filter: HistoryFilter | None,
        key: Column,
        at: Column,
        trigger: Column,
    ) -> None:
        if filter is None:
            return
        criteria.equal(_p.scheme, filter.scheme).equal(trigger, filter.trigger_name)
        criteria.add(at, above, filter.after).add(at, below, filter.before)
        if filter.kind not in (None, HistoryKind.DECISION):
            criteria.add(at, is_unset)  # these lists hold nothing but decisions
        await narrow(self._database, criteria, (key, _p.words), filter.search, None)

    async def timeline(self, process: Process, first: int, last: int) -> list[HistoryItem]:
        """The rows whose sort numbers lie between the two."""
        criteria = Criteria().equal(_h.process, process.key)
        criteria.add(_h.sort, above, first - 1).add(_h.sort, below, last + 1)
        rows = await TIMELINE.all(self._database, criteria)
        return sorted((_history_item(row[0], process) for row in rows), key=lambda row: row.sort)

    async def filtered_timeline(
        self,
        process: Process,
        identity_id: str | None,
        filter: HistoryFilter,
        order: TimeOrder,
        window: Window,
    ) -> Page[HistoryItem]:
        criteria = Criteria(tenant=self._tenant).equal(_h.process, process.key)
        criteria.equal(_h.decider, identity_id).equal(_h.kind, filter.kind and filter.kind.value)
        await self._narrow(criteria, replace(filter, kind=None), _h.process, _h.at, _h.trigger_name)
        by_sort = Order(f"filtered {order}", (_h.sort,), order is TimeOrder.NEWEST)
        page, _ = await DECISIONS.page(self._database, criteria, by_sort, window)
        return page.showing([_history_item(row[0], process) for row in page.nodes])

    async def transitions(self, key: int, window: Window) -> Page[Transition]:
        criteria = Criteria().equal(t.transitions.c.process, key)
        order = Order("transitions", (t.transitions.c.sort,))
        page, _ = await TRANSITIONS.page(self._database, criteria, order, window)
        return page.showing([msgspec.json.decode(row[0], type=Transition) for row in page.nodes])

    async def processes(
        self, participant: str | None, filter: ProcessFilter, window: Window
    ) -> Page[Process]:
        listing, criteria, sort_key = await self._processes(participant, filter)
        order = Order("processes", (sort_key,), descending=True)
        page, _ = await listing.page(self._database, criteria, order, window)
        return page.showing([read_process(row[0]) for row in page.nodes])

    async def process_counts(self, participant: str | None, filter: ProcessFilter) -> list[Count]:
        listing, criteria, _ = await self._processes(participant, filter)
        return _as_counts(await listing.counts(self._database, criteria, _p.scheme, _p.state))

    async def _processes(
        self, participant: str | None, filter: ProcessFilter
    ) -> tuple[Listing, Criteria, Column]:
        criteria = Criteria(tenant=self._tenant)
        criteria.equal(_p.scheme, filter.scheme).equal(_p.state, filter.state)
        criteria.equal(_p.status, filter.status and filter.status.value)
        sort_key: Column
        if participant is None:
            listing, key, sort_key = ALL_PROCESSES, _p.key, _p.key
            if (filter.finished_after, filter.finished_before) != (None, None):
                criteria.only_confirm()
                sort_key = _KEY_OF_MATCHES
            criteria.equal(_p.tenant, self._tenant).add(_p.scheme, is_set)
        else:
            listing, key, sort_key = OWN_PROCESSES, _who.process, _who.process
            criteria.equal(_who.tenant, self._tenant).equal(_who.identity, participant)
        criteria.equal(_p.started_by, filter.started_by)
        criteria.add(_p.finished_at, above, filter.finished_after)
        criteria.add(_p.finished_at, below, filter.finished_before)
        if filter.unassigned:
            criteria.equal(_p.unassigned, 1)
        elif filter.unassigned is not None:
            criteria.add(_p.unassigned, is_unset)
        await narrow(
            self._database,
            criteria,
            (key, _p.words),
            filter.search,
            filter.parameters,
            within_a_list=participant is not None,
        )
        return listing, criteria, sort_key

    async def tasks(
        self, assignee: str | None, key: int | None, status: TaskStatus | None, window: Window
    ) -> Page[Task]:
        """Those of one assignee, those of one process, or with neither, all."""
        criteria = Criteria().equal(_k.process, key).equal(_k.assignee, assignee)
        if key is None:
            criteria.equal(_k.tenant, self._tenant)
        order = TASK_ORDER
        if status:
            criteria.equal(_k.done, int(status is not TaskStatus.PENDING))
            criteria.equal(_k.status, status.value)
            order = Order("tasks of one status", TASK_ORDER.columns[1:])
        page, _ = await TASKS.page(self._database, criteria, order, window)
        return page.showing([_read_task(row) for row in page.nodes])

    async def tasks_by_key(self, keys: Sequence[tuple[int, int]]) -> list[Task]:
        return await self._tasks_where(Criteria().add(_k.process, _has_key, as_json(keys)))

    async def task_by_path(self, path: str) -> Task | None:
        found = await self._tasks_where(Criteria().equal(_k.path, path_key(path)))
        return next((task for task in found if task.path == path), None)

    async def _tasks_where(self, criteria: Criteria) -> list[Task]:
        # The tenant is checked here, so that the database goes by the key and not by the tenant.
        rows = await TASKS.all(self._database, criteria)
        return [_read_task(row) for row in rows if row[3] == self._tenant]


def _history_item(record: str, process: Process) -> HistoryItem:
    row = _read_row(record)
    row.process = process
    return row


def _as_counts(rows: Sequence[Any]) -> list[Count]:
    counts = (Count(*row) for row in rows)
    return sorted(counts, key=lambda each: (each.scheme or "", each.state or ""))
