"""The inbox and its events."""

import strawberry
from strawberry import ID

from paraph.engine.records import InboxEventKind
from paraph.resolvers import pages
from paraph.resolvers.arguments import DateTime
from paraph.resolvers.directory import person
from paraph.schema.directory import Identity
from paraph.schema.fields import field
from paraph.schema.pages import EDGES, NODE, NODES, Connection, Edge
from paraph.schema.processes import Command, Process
from paraph.schema.tasks import Task


@strawberry.type(description="Something that waits for an identity: commands, or a task.")
class InboxItem:
    id: ID = field("The same for as long as the item waits.")
    identity: Identity = field("Whose inbox it is in.", person("identity"))
    title: str = field("The title of the task, or else of the process.")
    priority: int = field("From 1 to 5, the most urgent.")
    added_at: DateTime = field("When it arrived.")
    due_at: DateTime | None = field("When a decision is due.")
    process: Process | None = field(
        "The root process. Null only for a task made outside any process."
    )
    available_commands: list[Command] = field("The commands on offer. Empty for a task.")
    task: Task | None = field("Set when the item is a task.")
    on_behalf_of: Identity | None = field(
        "Set when the item reaches this identity as someone's substitute.", person("on_behalf_of")
    )


@strawberry.type(description="An inbox item with its cursor.")
class InboxEdge(Edge):
    node: InboxItem = field(NODE)


@strawberry.type(description="A page of an inbox.")
class InboxConnection(Connection):
    nodes: list[InboxItem] = field(NODES)
    edges: list[InboxEdge] = field(EDGES, pages.edges)
    event_cursor: str = field(
        "Pass to `inboxChanged(after:)` to miss nothing since this page was read."
    )


@strawberry.type(description="A change to one inbox.")
class InboxEvent:
    cursor: str = field("Pass it as `after` to go on from this event.")
    kind: InboxEventKind = field("How the inbox changed.")
    item_id: ID | None = field("The item. Null on a `RESET`.")
    process_id: ID | None = field("The item's process.")
    item: InboxItem | None = field(
        "The item as it stands at delivery; null once it has left the inbox."
    )
    total_count: int = field("The size of the inbox at delivery, for a badge.")
    occurred_at: DateTime = field("When it happened.")
