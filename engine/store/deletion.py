"""Deleting a process with all that it stored."""

from collections import Counter

from sqlalchemy import bindparam, null, select, update

from paraph.engine.records import InboxEventKind
from paraph.engine.runtime.state import Case
from paraph.engine.store import tables as t
from paraph.engine.store.bulk import among, listed, remove
from paraph.engine.store.changes import ADD_TO_TALLIES, DROP_WATCHES, PROCESS_AUDIENCE, write_items
from paraph.engine.store.database import Database
from paraph.engine.store.writer import PROCESS_REVISION, Event, Write

_BY_PROCESS = t.history, t.transitions, t.rounds, t.tasks, t.terms, t.receipts, t.work
DROP_BY_KEY = [remove(t.processes), *(remove(table, table.c.process) for table in _BY_PROCESS)]
DROP_PARTICIPANTS = remove(t.participants)
DECIDERS = select(t.history.c.decider).where(
    t.history.c.process == bindparam("key"), t.history.c.decider.is_not(None)
)
# Those that take an item out of an inbox stay, for the subscribers who have yet to hear of it.
TELLING_EVENTS = select(t.events.c.position).where(
    t.events.c.tenant == bindparam("tenant"),
    among(t.events.c.audience, "audiences"),
    t.events.c.process == bindparam("key"),
    t.events.c.kind != bindparam("kept"),
)
# The rows stay, without the process's values, since clients may hold them as cursors.
BLANK_EVENTS = (
    update(t.events)
    .where(among(t.events.c.position, "rows"))
    .values(audience=null(), kind=null(), item=null(), record=null())
)


async def write_deletion(database: Database, write: Write, case: Case, now: int) -> None:
    process, state, rows = case.process, case.state, write.rows
    key, tenant = process.key, process.tenant
    write.expect(PROCESS_REVISION, key, value=process.revision)
    for statement in DROP_BY_KEY:
        rows[statement].append((key,))
    rows[DROP_PARTICIPANTS] += ((tenant, who, key) for who in state.participants)
    rows[DROP_WATCHES] += ((subject, tenant, key) for subject in state.subjects)
    write_items(write, process, [(InboxEventKind.REMOVED, item) for item in state.items], now)
    write.events.append(Event(tenant, None, key, now))

    values = {"key": key, "tenant": tenant}
    decisions = Counter(row[0] for row in await database.fetch(DECIDERS, values))
    rows[ADD_TO_TALLIES] += ((tenant, who, 0, -1, -count) for who, count in decisions.items())
    audiences = listed([PROCESS_AUDIENCE, *state.participants])
    values |= {"audiences": audiences, "kept": InboxEventKind.REMOVED.value}
    rows[BLANK_EVENTS] += map(tuple, await database.fetch(TELLING_EVENTS, values))
