"""Processes and their commands."""

from typing import TYPE_CHECKING, Annotated

import strawberry
from strawberry import ID, lazy
from strawberry.scalars import JSON

from paraph.engine.records import Classifier, ProcessEventKind, ProcessStatus
from paraph.resolvers import pages, processes, schemes, tasks, worklists
from paraph.resolvers.arguments import DateTime
from paraph.resolvers.directory import people, person
from paraph.schema.directory import Identity
from paraph.schema.fields import LIVE, PREDICTION, QUERY, field
from paraph.schema.pages import EDGES, NODE, NODES, Connection, Edge
from paraph.schema.schemes import Scheme

if TYPE_CHECKING:
    from paraph.schema.history import ApprovalHistoryConnection, TransitionConnection
    from paraph.schema.inbox import InboxConnection
    from paraph.schema.tasks import TaskConnection


@strawberry.type(description="One stay of one branch at an activity.")
class Wait:
    id: ID = field("New for every stay, also at the same activity.")
    branch: str | None = field("The branch's name. Null on the main line.")
    state: str | None = field("The state that the branch shows.")
    approvers: list[Identity] = field("Who has it in their inbox.", people("approvers"))
    since: DateTime = field("When the stay began.")
    due_at: DateTime | None = field("When a decision is due.")


@strawberry.type(description="A decision that is open to someone now.")
class Command:
    name: str = field("The name that `executeCommand` takes.")
    wait_id: ID = field(
        "Pass it to `executeCommand`, so that the decision applies to just what the user saw."
    )
    localized_name: str = field("The name to show.", schemes.command_name)
    classifier: Classifier = field("Which way it moves the process.")
    input_schema: JSON | None = field(
        "JSON Schema of the parameters that the command takes.", schemes.command_input_schema
    )
    comment_required: bool = field("Whether it needs a comment.", schemes.comment_required)
    on_behalf_of: Identity | None = field(
        "Set when it is offered to a substitute, who passes this id to `executeCommand`.",
        person("on_behalf_of"),
    )


@strawberry.type(description="One document's way through a scheme.")
class Process:
    id: ID = field("Unique in the tenant.")
    scheme: Scheme = field("The version of the scheme that it runs on.", schemes.of)
    title: str = field("The scheme's title, filled in from the parameters.")
    status: ProcessStatus = field("Whether it is still going.")
    activity: str = field("The activity where its main line stands.")
    state: str | None = field("Where it stands, as users know it.")
    localized_state: str | None = field("The state's name to show.", schemes.process_state)
    parameters: JSON = field("Its data, by name.")
    version: int = field("Rises with every step.")
    started_by: Identity = field("For whom it was started.", person("started_by"))
    started_at: DateTime = field("When it started.")
    finished_at: DateTime | None = field("When it ended.")
    error: str | None = field("Why it failed. Only admins see a plugin's exception text.")
    waits: list[Wait] = field(
        "Where it waits now: one entry for each open branch.", processes.waits, QUERY
    )
    available_commands: list[Command] = field(
        "What the caller may execute now, checked live, whatever the inbox holds.",
        processes.available_commands,
        LIVE,
    )
    current_approvers: list[Identity] = field(
        "Who has it in their inbox now.", processes.approvers, QUERY
    )
    actors: list[Identity] = field(
        "Who may execute a command now, checked live, whatever the inbox holds.",
        processes.actors,
        LIVE,
    )
    inbox: Annotated["InboxConnection", lazy(".inbox")] = field(
        "The inbox rows of everyone, for this process.", worklists.inbox_of_process, QUERY
    )
    approval_history: Annotated["ApprovalHistoryConnection", lazy(".history")] = field(
        "The timeline: what has happened, then the predicted stages.",
        worklists.history_of_process,
        PREDICTION,
    )
    transition_history: Annotated["TransitionConnection", lazy(".history")] = field(
        "The technical log: every transition that fired.", worklists.transitions, QUERY
    )
    tasks: Annotated["TaskConnection", lazy(".tasks")] = field(
        "Its tasks, whoever they are for.", tasks.of_process, QUERY
    )


@strawberry.type(description="A process with its cursor.")
class ProcessEdge(Edge):
    node: Process = field(NODE)


@strawberry.type(description="A page of processes.")
class ProcessConnection(Connection):
    nodes: list[Process] = field(NODES)
    edges: list[ProcessEdge] = field(EDGES, pages.edges)


@strawberry.type(description="The result of a mutation on a process.")
class ProcessPayload:
    process: Process = field("The process after it.", processes.itself)


@strawberry.type(description="A start, step or end. Its values are those committed with it.")
class ProcessEvent:
    cursor: str = field("Pass it as `after` to go on from this event.")
    kind: ProcessEventKind = field("What happened.")
    process_id: ID | None = field("The process. Null on a `RESET`, as are the fields below.")
    scheme: str | None = field("The name of its scheme.")
    state: str | None = field("Its state.")
    version: int | None = field("Its version.")
    parameters: JSON | None = field("Its parameters.")
    occurred_at: DateTime = field("When it happened.")


@strawberry.type(description="Why someone can or cannot act on a process.")
class Explanation:
    can_act: bool = field("Whether a command or task is open to them.")
    in_inbox: bool = field("Whether the process is in their inbox.")
    reasons: list[str] = field("The rules, conditions and settings behind both, in sentences.")


@strawberry.type(description="How many items share a scheme and a state.")
class Count:
    scheme: str | None = field("The scheme's name. Null for tasks outside any process.")
    state: str | None = field("The state.")
    count: int = field("How many.")
