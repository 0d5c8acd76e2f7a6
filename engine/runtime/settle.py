"""The end of every step: bring the process's public record and its inbox items up to date."""

from paraph.engine.records import (
    HistoryKind,
    InboxEventKind,
    InboxItem,
    ProcessEventKind,
    ProcessStatus,
)
from paraph.engine.runtime.alarms import next_alarm
from paraph.engine.runtime.offers import work_out
from paraph.engine.runtime.scope import Scope
from paraph.engine.runtime.step import Step
from paraph.engine.runtime.versions import follow_updates
from paraph.engine.scheme.expressions import render_text


async def settle(step: Step) -> bool:
    """Complete the step's change. False if there is nothing to write."""
    process, state, change = step.process, step.state, step.change
    # The inbox must come out the same whoever caused the step, and when a refresh repeats it.
    step.actor = step.represented = step.command = step.comment = None
    subjects = set()
    if step.has_scheme:
        subjects = await follow_updates(step)
        _describe(step)

    step.named.clear()
    step.directory.start_watching()
    offers = await work_out(step)
    process.unassigned = offers.unassigned
    _update_items(step, offers.items)
    subjects |= step.directory.read
    change.watched, change.unwatched = subjects - state.subjects, state.subjects - subjects
    state.subjects = subjects

    alarm = next_alarm(step)
    state.alarm = alarm.at if alarm else None
    if change.is_empty and (process, state.alarm) == (change.before, change.alarm_before):
        return False
    for row in change.history:
        if row.kind is HistoryKind.DECISION and row.identity:
            change.new_in_outbox_of |= {row.identity} - state.in_outbox_of
    state.in_outbox_of |= change.new_in_outbox_of
    process.revision += 1
    if change.is_step and step.has_scheme:
        process.version += 1
        change.events = _events(step)
    return True


def _describe(step: Step) -> None:
    process, root = step.process, step.root
    if temporary := step.deployment.temporary:
        for branch in step.state.branches:
            lasting = {k: v for k, v in step.parameters(branch).items() if k not in temporary}
            step.replace_parameters(branch, lasting)
    process.activity, process.state = root.activity, root.state
    if step.change.is_step and not step.is_halted:
        title = render_text(step.scheme.title or "", Scope(step, root))
        process.title = title[: step.limits.text_length] or step.scheme.name


def _update_items(step: Step, wanted: list[InboxItem]) -> None:
    """Write only the difference. An item that still waits keeps its id and its time."""
    stored = {(item.identity, item.task_id): item for item in step.state.items}
    arriving, reminded = [], step.change.reminded
    for item in wanted:
        old = stored.get((item.identity, item.task_id))
        if old and (item.task_id or not set(old.wait_ids).isdisjoint(item.wait_ids)):
            del stored[item.identity, item.task_id]
            item.id, item.added_at = old.id, old.added_at
            if item != old:
                arriving.append((InboxEventKind.UPDATED, item))
            if reminded and not reminded.isdisjoint(item.wait_ids):
                arriving.append((InboxEventKind.REMINDED, item))
        else:
            item.id, item.added_at = step.new_id(), step.now
            arriving.append((InboxEventKind.ADDED, item))
    step.change.inbox = [(InboxEventKind.REMOVED, item) for item in stored.values()] + arriving
    step.state.items = wanted
    step.admit(*(item.identity for _, item in arriving))


def _events(step: Step) -> list[ProcessEventKind]:
    before, process = step.change.before, step.process
    kinds = [] if before.revision else [ProcessEventKind.STARTED]
    has_ended = (process.status, process.activity) != (before.status, before.activity)
    if process.status is not ProcessStatus.IDLED and has_ended:
        kinds.append(ProcessEventKind(process.status.value))
    return kinds or [ProcessEventKind.CHANGED]
