"""What has been decided: the outbox, the timeline and the technical log."""

import strawberry
from strawberry import ID
from strawberry.scalars import JSON

from paraph.engine.records import HistoryKind
from paraph.resolvers import pages, schemes, tasks
from paraph.resolvers.arguments import DateTime
from paraph.resolvers.directory import people, person
from paraph.schema.directory import Identity
from paraph.schema.fields import field
from paraph.schema.pages import EDGES, NODE, NODES, Connection, Edge
from paraph.schema.processes import Process
from paraph.schema.tasks import Task


@strawberry.type(description="One identity's decisions on one process, summed up.")
class OutboxItem:
    process: Process = field("The process, as it stands now.")
    first_approval_time: DateTime = field("When they first decided.")
    last_approval_time: DateTime = field("When they last decided.")
    approval_count: int = field("How often they decided.")
    last_approval: str = field("Their last command or answer.")


@strawberry.type(description="An outbox item with its cursor.")
class OutboxEdge(Edge):
    node: OutboxItem = field(NODE)


@strawberry.type(description="A page of an outbox.")
class OutboxConnection(Connection):
    nodes: list[OutboxItem] = field(NODES)
    edges: list[OutboxEdge] = field(EDGES, pages.edges)


@strawberry.type(description="A row of a timeline: something that happened, or a predicted stage.")
class ApprovalHistoryItem:
    id: ID = field("Unique among rows. A predicted row gives its id up to what really happens.")
    process: Process = field("The root process.")
    sort: int = field("Its place in the timeline.")
    kind: HistoryKind = field("What it records.")
    branch: str | None = field("The branch's name. Null on the main line.")
    initial_state: str | None = field("The state before.")
    localized_initial_state: str | None = field(
        "The name to show for the state before.", schemes.initial_state
    )
    destination_state: str | None = field("The state after.")
    localized_destination_state: str | None = field(
        "The name to show for the state after.", schemes.destination_state
    )
    allowed_to: list[Identity] = field("Who was, or will be, eligible.", people("allowed_to"))
    pending: bool = field("True for a predicted stage; the fields below are then null.")
    transition_time: DateTime | None = field("When it happened.")
    trigger_name: str | None = field("The command, answer or timer.")
    localized_trigger_name: str | None = field(
        "The name to show for the trigger.", schemes.trigger_name
    )
    identity: Identity | None = field("Who really acted.", person("identity"))
    on_behalf_of: Identity | None = field("For whom they acted.", person("on_behalf_of"))
    comment: str | None = field("What they wrote.")
    changes: JSON | None = field("The parameters that this row changed: `{name: {from, to}}`.")
    task: Task | None = field(
        "The task that the row is about: a vote, question, reassignment, claim or escalation.",
        tasks.of_history,
    )


@strawberry.type(description="A row of a timeline with its cursor.")
class ApprovalHistoryEdge(Edge):
    node: ApprovalHistoryItem = field(NODE)


@strawberry.type(description="A page of timeline rows.")
class ApprovalHistoryConnection(Connection):
    nodes: list[ApprovalHistoryItem] = field(NODES)
    edges: list[ApprovalHistoryEdge] = field(EDGES, pages.edges)


@strawberry.type(description="A transition that fired.")
class Transition:
    from_activity: str | None = field("Where it began. Null for the start.")
    to_activity: str = field("Where it led.")
    trigger_name: str | None = field("The command, outcome or timer that fired it.")
    executor: Identity | None = field("Who really acted.", person("executor"))
    actor: Identity | None = field("In whose name they acted.", person("actor"))
    transition_time: DateTime = field("When it fired.")


@strawberry.type(description="A transition with its cursor.")
class TransitionEdge(Edge):
    node: Transition = field(NODE)


@strawberry.type(description="A page of transitions.")
class TransitionConnection(Connection):
    nodes: list[Transition] = field(NODES)
    edges: list[TransitionEdge] = field(EDGES, pages.edges)
