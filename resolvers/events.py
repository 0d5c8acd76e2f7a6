"""The event log, read or followed."""

from collections.abc import AsyncGenerator
from typing import Annotated

from strawberry import argument

from paraph.engine.records import InboxEvent, Process, ProcessEvent, Task
from paraph.resolvers.arguments import First, ProcessId, TaskId, Whose
from paraph.resolvers.context import Info

Since = Annotated[
    str | None, argument("First replay all that came since this cursor. If left out, start now.")
]


async def logged(
    info: Info,
    after: Annotated[
        str | None, argument("An event's cursor. If left out, start at the oldest that is kept.")
    ] = None,
    first: First = 100,
) -> list[ProcessEvent]:
    return await info.context.session.events.process_events(after, first)


def inbox(
    info: Info, identity_id: Whose = None, after: Since = None
) -> AsyncGenerator[InboxEvent, None]:
    return info.context.session.events.inbox_changed(identity_id, after)


def process(info: Info, process_id: ProcessId) -> AsyncGenerator[Process, None]:
    return info.context.session.events.process_changed(process_id)


def task(info: Info, task_id: TaskId) -> AsyncGenerator[Task, None]:
    return info.context.session.events.task_changed(task_id)


def processes(info: Info, after: Since = None) -> AsyncGenerator[ProcessEvent, None]:
    return info.context.session.events.follow_process_events(after)
