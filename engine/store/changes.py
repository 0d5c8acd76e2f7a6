"""Turning a step's change into rows."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import Any

from sqlalchemy import ColumnElement, func, select, true

from paraph.engine.records import (
    HistoryKind,
    InboxEventKind,
    InboxItem,
    Process,
    ProcessStatus,
    TaskStatus,
)
from paraph.engine.runtime.change import Change
from paraph.engine.runtime.state import Case
from paraph.engine.store import queue
from paraph.engine.store import tables as t
from paraph.engine.store.bulk import add, cells, merge, put, remove
from paraph.engine.store.cases import Receipt, stored_state
from paraph.engine.store.queue import Kind, Work
from paraph.engine.store.search import terms_of, words_of
from paraph.engine.store.writer import (
    PROCESS_WITH_ID,
    RECEIPT_FOR,
    Event,
    Write,
)

PROCESS_AUDIENCE = ""


def _add_to_tallies() -> Any:
    tenant, identity, *amounts = (
        cell.label(column.name)
        for cell, column in zip(cells(t.tallies.c), t.tallies.c, strict=True)
    )
    rows = select(tenant, identity, *amounts).subquery()
    sums = (func.sum(rows.c[amount.name]) for amount in amounts)
    totals = select(rows.c.tenant, rows.c.identity, *sums).where(true())
    return merge(
        t.tallies,
        lambda new: {each.name: t.tallies.c[each.name] + new[each.name] for each in amounts},
        totals.group_by(rows.c.tenant, rows.c.identity),
    )


def _take_decision(new: Any) -> dict[str, ColumnElement[Any]]:
    old = t.participants.c
    return {
        "decisions": old.decisions + new.decisions,
        "first_at": func.coalesce(old.first_at, new.first_at),
        "last_at": new.last_at,
        "last_trigger": new.last_trigger,
    }


PUT_PROCESS = put(t.processes, fixed=["tenant", "id", "scheme", "started_by"])
PUT_ITEMS, DROP_ITEMS = put(t.inbox, fixed=["tenant", "identity", "age"]), remove(t.inbox)
PUT_PARTICIPANTS = merge(t.participants, _take_decision)
ADD_TO_TALLIES = _add_to_tallies()
ADD_HISTORY, ADD_TRANSITIONS, ADD_RECEIPT = add(t.history), add(t.transitions), add(t.receipts)
PUT_ROUNDS, PUT_TASKS = put(t.rounds), put(t.tasks, fixed=["tenant", "path"])
ADD_WATCHES, DROP_WATCHES = add(t.watches), remove(t.watches)
ADD_TERMS, DROP_TERMS = add(t.terms), remove(t.terms)


def alarm_id(process_key: int) -> str:
    return f"alarm:{process_key:x}"


def path_key(path: str) -> str:
    """A task's path may be longer than an index entry can be."""
    return blake2b(path.encode(), digest_size=12).hexdigest()


def number_of(part_id: str) -> int:
    return int(part_id[17:])


def write_change(write: Write, case: Case, change: Change, now: int) -> None:
    process, rows = case.process, write.rows
    key, tenant = process.key, process.tenant
    write.deadline = change.deadline
    if not change.before.revision and process.scheme_key:
        write.expect(PROCESS_WITH_ID, tenant, process.id)
    rows[PUT_PROCESS].append(_process_row(case))

    for row in change.history:
        decider = row.identity if row.kind is HistoryKind.DECISION else None
        rows[ADD_HISTORY].append(
            (key, row.sort, tenant, decider, now, row.kind, row.trigger_name, row)
        )
    for transition in change.transitions:
        rows[ADD_TRANSITIONS].append((key, transition.sort, transition))
    for subject in change.watched:
        rows[ADD_WATCHES].append((subject, tenant, key))
    for subject in change.unwatched:
        rows[DROP_WATCHES].append((subject, tenant, key))
    write_items(write, process, change.inbox, now)
    if change.rounds:
        _write_tasks(write, process, change)
    if process.scheme_key:
        _write_participants(write, process, change, now)
        _write_terms(write, case, change)
    _write_work(write, case, change, now)

    for kind in change.events:
        values = process.id, process.scheme_name, process.state, process.version, process.parameters
        write.events.append(Event(tenant, PROCESS_AUDIENCE, key, now, kind, record=values))
    if not write.events:
        write.events.append(Event(tenant, None, key, now))


def write_receipt(write: Write, key: str, receipt: Receipt, now: int) -> None:
    write.expect(RECEIPT_FOR, key)
    write.rows[ADD_RECEIPT].append((key, receipt.process, now, receipt))


def _process_row(case: Case) -> tuple[Any, ...]:
    process = case.process
    return (
        process.key,
        process.tenant,
        process.id or None,
        process.scheme_name,
        process.started_by,
        process.revision,
        process.status,
        process.state,
        process.finished_at,
        1 if process.unassigned and process.status is ProcessStatus.IDLED else None,
        words_of(process.title),
        process,
        stored_state(case.state),
    )


def write_items(
    write: Write, process: Process, changes: Iterable[tuple[InboxEventKind, InboxItem]], now: int
) -> None:
    key, tenant, rows = process.key, process.tenant, write.rows
    for kind, item in changes:
        number = number_of(item.id)
        write.events.append(
            Event(tenant, item.identity, key, now, kind, number, process.id or None)
        )
        if kind is InboxEventKind.REMOVED:
            rows[DROP_ITEMS].append((key, number))
            rows[ADD_TO_TALLIES].append((tenant, item.identity, -1, 0, 0))
        elif kind is not InboxEventKind.REMINDED:
            order = -item.priority, item.due_at or t.NEVER, -item.added_at
            filters = process.scheme_name, item.state, item.task_type, words_of(item.title)
            rows[PUT_ITEMS].append((key, number, tenant, item.identity, *order, *filters, item))
            if kind is InboxEventKind.ADDED:
                rows[ADD_TO_TALLIES].append((tenant, item.identity, 1, 0, 0))


def _write_tasks(write: Write, process: Process, change: Change) -> None:
    key = process.key
    write.rows[PUT_ROUNDS] += ((key, number, each.ask) for number, each in change.rounds.items())
    for number, (round, seat) in change.seats.items():
        is_done = seat.status is not TaskStatus.PENDING
        order = int(is_done), -round.ask.priority, round.ask.due_at or t.NEVER
        place = process.tenant, seat.assignee, path_key(seat.path), seat.status
        write.rows[PUT_TASKS].append((key, number, round.number, *place, *order, seat))


def _write_participants(write: Write, process: Process, change: Change, now: int) -> None:
    key, tenant, rows = process.key, process.tenant, write.rows
    decisions = [row for row in change.history if row.kind is HistoryKind.DECISION]
    last_triggers = {row.identity: row.trigger_name for row in decisions}
    for who, trigger in last_triggers.items():
        count = sum(row.identity == who for row in decisions)
        rows[PUT_PARTICIPANTS].append((tenant, who, key, count, now, now, trigger))
        rows[ADD_TO_TALLIES].append((tenant, who, 0, int(who in change.new_in_outbox_of), count))
    for who in change.participants.difference(last_triggers):
        rows[PUT_PARTICIPANTS].append((tenant, who, key, 0, None, None, None))


def _titles(process: Process, items: list[InboxItem]) -> set[str]:
    return {process.title, *(item.title for item in items)}


def _write_terms(write: Write, case: Case, change: Change) -> None:
    process, before = case.process, change.before
    titles, titles_before = _titles(process, case.state.items), _titles(before, change.items_before)
    is_edited = process.parameters is not before.parameters or not before.revision
    if titles == titles_before and not is_edited:
        return
    new = terms_of(titles, process.parameters if is_edited else {})
    old = (
        terms_of(titles_before, before.parameters if is_edited else {})
        if before.revision
        else set()
    )
    write.rows[ADD_TERMS] += ((process.tenant, *term, process.key) for term in new - old)
    write.rows[DROP_TERMS] += ((process.tenant, *term, process.key) for term in old - new)


def _write_work(write: Write, case: Case, change: Change, now: int) -> None:
    key, tenant, alarm = case.process.key, case.process.tenant, case.state.alarm
    if alarm != change.alarm_before:
        _write_alarm(write, case)
    if change.drops_all_jobs:
        write.rows[queue.DROP_JOBS].append((key,))
    ordered = {job.key: job for job in change.jobs}
    for job_key in change.dropped_jobs:
        if ordered.pop(job_key, None) is None:
            queue.drop(write, job_key)
    for job in ordered.values():
        queue.enqueue(write, Work(job.key, Kind.JOB, now, tenant, key, payload=job))
    for task_id in dict.fromkeys(change.consultations):
        queue.enqueue(write, Work(task_id, Kind.AGENT, now, tenant, key))


def finish_work(write: Write, work: Work, case: Case) -> None:
    """Call it after `write_change`, which may have put new work under the same id."""
    queue.under_lease(write, work)
    if any(each.id == work.id for each in write.rows[queue.PUT]):
        return
    if work.kind == Kind.ALARM:
        _write_alarm(write, case)
    else:
        queue.drop(write, work.id)


def _write_alarm(write: Write, case: Case) -> None:
    """A process has one row in the queue for all its timers: due when the earliest is."""
    key = case.process.key
    if case.state.alarm is None:
        queue.drop(write, alarm_id(key))
    else:
        queue.enqueue(
            write, Work(alarm_id(key), Kind.ALARM, case.state.alarm, case.process.tenant, key)
        )
