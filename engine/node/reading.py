"""Worklists as plain JSON, for a scheme's `read` action."""

from typing import Any

from paraph.engine.clock import to_datetime
from paraph.engine.errors import LimitExceeded
from paraph.engine.filters import HistoryFilter, InboxOrder, TimeOrder
from paraph.engine.limits import Limits
from paraph.engine.records import HistoryItem, InboxItem, OutboxItem
from paraph.engine.scheme.model import Read
from paraph.engine.store import cases
from paraph.engine.store.database import Database
from paraph.engine.store.lists import Lists
from paraph.engine.store.paging import Page, Window


async def read_worklist(
    database: Database,
    limits: Limits,
    tenant: str,
    read: Read,
    process_id: str | None,
    identity_id: str | None,
) -> list[dict[str, Any]]:
    """As stored before this step. Without a page size, the whole list, or else an error."""
    size = read.page_size or limits.page_size
    window = Window.of(limits, size, None, (read.page - 1) * size)
    lists = Lists(database, tenant)
    page: Page[Any]
    if process_id is not None and read.list != "outbox":
        ((case, _, _),) = await cases.load(database, [cases.Wanted(tenant, process_id, None, None)])
        if case is None:
            return []
        if read.list == "inbox":
            page = await lists.items_of(case.process.key, window)
        else:
            everything = HistoryFilter()
            page = await lists.filtered_timeline(
                case.process, None, everything, TimeOrder.OLDEST, window
            )
    elif read.list == "inbox":
        page = await lists.inbox(identity_id or "", None, InboxOrder.NEWEST, window)
    else:
        of_identity = lists.outbox if read.list == "outbox" else lists.decisions
        page = await of_identity(identity_id or "", None, TimeOrder.NEWEST, window)
    if read.page_size is None and page.has_next_page:
        raise LimitExceeded(f"The {read.list} needs a page_size.", "page_size", limits.page_size)
    return [_as_json(node) for node in page.nodes]


def _as_json(node: InboxItem | OutboxItem | HistoryItem) -> dict[str, Any]:
    fields: dict[str, Any] = {"process_id": node.process.id if node.process else None}
    if isinstance(node, InboxItem):
        return fields | {
            "identity_id": node.identity,
            "title": node.title,
            "added_at": _time(node.added_at),
            "available_commands": [command.name for command in node.available_commands],
        }
    if isinstance(node, OutboxItem):
        return fields | {
            "first_approval_time": _time(node.first_approval_time),
            "last_approval_time": _time(node.last_approval_time),
            "approval_count": node.approval_count,
            "last_approval": node.last_approval,
        }
    return fields | {
        "sort": node.sort,
        "kind": node.kind.value,
        "identity_id": node.identity,
        "allowed_to": node.allowed_to,
        "initial_state": node.initial_state,
        "destination_state": node.destination_state,
        "trigger_name": node.trigger_name,
        "transition_time": _time(node.transition_time or 0),
        "comment": node.comment,
    }


def _time(moment: int) -> str:
    return to_datetime(moment).isoformat()
