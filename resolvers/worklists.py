"""The inbox, the outbox and the timeline."""

from typing import Annotated

from strawberry import ID, argument

from paraph.engine.filters import InboxOrder, TimeOrder
from paraph.engine.records import Count, HistoryItem, InboxItem, OutboxItem, Process, Transition
from paraph.engine.store.paging import Page
from paraph.resolvers.arguments import After, First, Offset, Whose
from paraph.resolvers.context import Info
from paraph.resolvers.filters import HistoryFilter, InboxFilter

Decisions = Annotated[HistoryFilter | None, argument("Which items.")]


async def inbox(
    info: Info,
    identity_id: Whose = None,
    filter: Annotated[InboxFilter | None, argument("Which items.")] = None,
    order_by: Annotated[InboxOrder, argument("How to sort them.")] = InboxOrder.URGENCY,
    first: First = 20,
    after: After = None,
    offset: Offset = None,
) -> Page[InboxItem]:
    narrowed = filter.for_engine() if filter else None
    return await info.context.session.worklists.inbox(
        identity_id, filter=narrowed, order_by=order_by, first=first, after=after, offset=offset
    )


async def inbox_counts(info: Info, identity_id: Whose = None) -> list[Count]:
    return await info.context.session.worklists.inbox_counts(identity_id)


async def outbox(
    info: Info,
    identity_id: Whose = None,
    filter: Decisions = None,
    order_by: Annotated[TimeOrder, argument("How to sort them.")] = TimeOrder.NEWEST,
    first: First = 20,
    after: After = None,
    offset: Offset = None,
) -> Page[OutboxItem]:
    narrowed = filter.for_engine() if filter else None
    return await info.context.session.worklists.outbox(
        identity_id, filter=narrowed, order_by=order_by, first=first, after=after, offset=offset
    )


async def history(
    info: Info,
    process_id: Annotated[ID | None, argument("The process whose timeline to give.")] = None,
    identity_id: Whose = None,
    filter: Decisions = None,
    order_by: Annotated[
        TimeOrder | None, argument("If left out: `OLDEST` for a process, `NEWEST` for an identity.")
    ] = None,
    first: First = 50,
    after: After = None,
    offset: Offset = None,
) -> Page[HistoryItem]:
    return await info.context.session.worklists.history(
        process_id,
        identity_id,
        filter=filter.for_engine() if filter else None,
        order_by=order_by,
        first=first,
        after=after,
        offset=offset,
    )


async def history_of_process(
    root: Process, info: Info, first: First = 50, after: After = None, offset: Offset = None
) -> Page[HistoryItem]:
    worklists = info.context.session.worklists
    return await worklists.history(root, first=first, after=after, offset=offset)


async def inbox_of_process(
    root: Process, info: Info, first: First = 20, after: After = None
) -> Page[InboxItem]:
    return await info.context.session.worklists.process_inbox(root, first=first, after=after)


async def transitions(
    root: Process, info: Info, first: First = 50, after: After = None
) -> Page[Transition]:
    return await info.context.session.worklists.transitions(root, first=first, after=after)
