"""Compares all that is stored for a tenant with what it should be. Call it on a settled engine."""

from collections import Counter, defaultdict

import msgspec
from sqlalchemy import select

from paraph.engine.clock import DAY
from paraph.engine.records import InboxItem, ProcessStatus, Seat
from paraph.engine.runtime.settle import settle
from paraph.engine.store import tables as t
from paraph.engine.store.changes import number_of

READS = {table: select(table) for table in t.metadata.tables.values()}
BY_PROCESS = (
    *(t.inbox, t.participants, t.history, t.transitions, t.rounds, t.tasks),
    *(t.watches, t.terms, t.receipts, t.work),
)


async def dump(engine):
    """Every row of every table, as dictionaries."""
    return {
        table: [
            dict(zip(table.c.keys(), row, strict=True))
            for row in await engine.node.database.fetch(read, {})
        ]
        for table, read in READS.items()
    }


async def discrepancies(engine, tenant="default"):
    """A sentence for each thing that is wrong."""
    everything = await dump(engine)
    keys = {None, *(row["key"] for row in everything[t.processes])}
    rows = {
        table: [row for row in found if row.get("tenant", tenant) == tenant]
        for table, found in everything.items()
    }
    of_process = defaultdict(lambda: defaultdict(list))
    for table in BY_PROCESS:
        for row in rows[table]:
            of_process[row["process"]][table].append(row)

    pairs = [("processes that have rows but do not exist", of_process.keys() - keys, set())]
    pairs += [*_outboxes(rows), *_replay(engine, rows)]
    for row in rows[t.processes]:
        step = await engine.node.stepper.open(tenant, row["key"])
        found = [*_stored(step, of_process[row["key"]]), *await _afresh(step)]
        pairs += [(f"{row['id'] or row['key']}: {what}", *both) for what, *both in found]
    return [f"{what}: {found} and not {right}" for what, found, right in pairs if found != right]


def _stored(step, rows):
    """A process's rows in each table, against its own state."""
    state, is_halted = step.state, step.is_halted
    items = [msgspec.json.decode(row["record"], type=InboxItem) for row in rows[t.inbox]]
    yield "inbox rows", {each.id: each for each in items}, {each.id: each for each in state.items}
    yield "watches", {row["subject"] for row in rows[t.watches]}, state.subjects
    if step.has_scheme:
        yield "participants", {row["identity"] for row in rows[t.participants]}, state.participants
    for table, count in (t.history, state.history_rows), (t.transitions, state.transition_rows):
        yield table.name, sorted(row["sort"] for row in rows[table]), list(range(1, count + 1))

    pending = [row for row in rows[t.tasks] if row["status"] == "pending"]
    stored = {row["number"]: msgspec.json.decode(row["record"], type=Seat) for row in pending}
    seats = {seat.number: seat for _, round in state.open_rounds() for seat in round.pending}
    yield "pending tasks", stored, seats
    offered = {number_of(item.task_id) for item in items if item.task_id}
    yield "items whose task is not pending", offered - stored.keys(), set()
    if is_halted:
        yield "work offered by a halted process", [*items, *pending], []
    if step.process.status in (ProcessStatus.FINALIZED, ProcessStatus.CANCELLED):
        yield "branches that outlive their process", state.branches[1:], []

    queued = {row["id"]: row["kind"] for row in rows[t.work]}
    yield "a queued alarm", "alarm" in queued.values(), state.alarm is not None
    awaited = {wait.job for _, wait in state.waits() if wait.job and not is_halted}
    yield "awaited jobs that are not queued", awaited - queued.keys(), set()


async def _afresh(step):
    """A step that does nothing works the inbox out again, and must find nothing to change."""
    before = step.process.unassigned, step.state.alarm
    await settle(step)
    change = step.change
    return [
        ("inbox changes that a refresh finds", change.inbox, []),
        ("task changes that a refresh finds", [seat for _, seat in change.seats.values()], []),
        ("subjects that are read but not watched", change.watched, set()),
        ("unassigned, and the next alarm", before, (step.process.unassigned, step.state.alarm)),
    ]


def _outboxes(rows):
    decisions = defaultdict(list)
    for row in sorted(rows[t.history], key=lambda row: row["sort"]):
        if row["kind"] == "decision":
            decisions[row["decider"], row["process"]].append(row)
    grouped = {
        key: (len(found), found[0]["at"], found[-1]["at"], found[-1]["trigger_name"])
        for key, found in decisions.items()
    }
    summary = "decisions", "first_at", "last_at", "last_trigger"
    stored = {
        (row["identity"], row["process"]): tuple(row[name] for name in summary)
        for row in rows[t.participants]
        if row["decisions"]
    }
    for key in stored.keys() | grouped.keys():
        yield f"the outbox row {key}", stored.get(key), grouped.get(key)

    counts = {
        "inbox": Counter(row["identity"] for row in rows[t.inbox]),
        "outbox": Counter(who for who, _ in grouped),
        "decisions": Counter(row["decider"] for row in rows[t.history] if row["decider"]),
    }
    for name, right in counts.items():
        tallies = {row["identity"]: row[name] for row in rows[t.tallies] if row[name]}
        yield f"{name} counts", tallies, dict(right)


def _replay(engine, rows):
    """The log may have been pruned, so an old item need not have its first events."""
    kinds = defaultdict(list)
    for event in sorted(rows[t.events], key=lambda event: event["position"]):
        if event["item"] is not None:
            kinds[event["audience"], event["process"], event["item"]].append(event["kind"])
    added_at = {
        (row["identity"], row["process"], row["number"]): -row["age"] for row in rows[t.inbox]
    }
    kept_since = engine.clock.now() - engine.limits.retention_days * DAY
    for key in kinds.keys() | {key for key, at in added_at.items() if at > kept_since}:
        seen = kinds[key]
        is_there = bool(seen) and seen[-1] != "removed"
        yield f"whether the events {seen} leave the item {key}", is_there, key in added_at
        is_disordered = "added" in seen[1:] or "removed" in seen[:-1]
        yield f"whether the events {seen} of the item {key} are out of order", is_disordered, False
