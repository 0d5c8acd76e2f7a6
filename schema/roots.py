"""The operations, and the schema that holds them."""

import strawberry
from strawberry import ID
from strawberry.schema.config import StrawberryConfig

from paraph.engine.clock import to_datetime
from paraph.resolvers import directory, events, processes, schemes, tasks, worklists
from paraph.resolvers.arguments import DateTime, read_time
from paraph.schema.directory import AuditConnection, Identity, IdentityConnection, Viewer
from paraph.schema.enums import describe_enums
from paraph.schema.fields import LIVE, PREDICTION, QUERY, feed, field
from paraph.schema.history import ApprovalHistoryConnection, OutboxConnection
from paraph.schema.inbox import InboxConnection, InboxEvent
from paraph.schema.processes import (
    Count,
    Explanation,
    Process,
    ProcessConnection,
    ProcessEvent,
    ProcessPayload,
)
from paraph.schema.schemes import Migration, Preview, Scheme
from paraph.schema.tasks import DecisionResult, Task, TaskConnection, TaskPayload

# A root field can search a whole tenant or commit, so one request cannot hold thousands.
SEARCH = WRITE = 100


@strawberry.type(description="What can be read. Everything belongs to the caller's tenant.")
class Query:
    viewer: Viewer = field("The caller.", directory.viewer)
    inbox: InboxConnection = field(
        "My Tasks: everything that the identity can act on now, commands and tasks in one list.",
        worklists.inbox,
        SEARCH,
    )
    inbox_counts: list[Count] = field(
        "The size of an inbox by scheme and state, for badges.", worklists.inbox_counts, SEARCH
    )
    outbox: OutboxConnection = field(
        "Completed by me: one summary per process, by the time of the latest decision.",
        worklists.outbox,
        SEARCH,
    )
    approval_history: ApprovalHistoryConnection = field(
        "With `processId`, that timeline in order, predictions included."
        " Otherwise one identity's decisions, latest first.",
        worklists.history,
        PREDICTION,
    )
    current_approvers: list[Identity] = field(
        "Who has the process in their inbox now.", processes.approvers_by_id, QUERY
    )
    process: Process | None = field(
        "Null when the process does not exist or the caller may not see it.", processes.get, QUERY
    )
    process_counts: list[Count] = field(
        "How many processes the caller sees, by scheme and state.", processes.counts, SEARCH
    )
    task: Task | None = field(
        "Null when the task does not exist or the caller may not see it.", tasks.get, QUERY
    )
    explain: Explanation = field(
        "Why the identity can or cannot act on the process, and why it is in their inbox or not.",
        processes.explain,
        LIVE,
    )
    preview_process: Preview = field(
        "The stages that a process would go through, and who would decide each, without"
        " starting it.",
        processes.preview,
        PREDICTION,
    )
    process_events: list[ProcessEvent] = field(
        "For the host's back end, with a role: what happened to all processes since the cursor.",
        events.logged,
        QUERY,
    )
    identities: IdentityConnection = field(
        "The directory. Anyone may search its active identities, as a picker does.",
        directory.search,
        SEARCH,
    )
    audit_log: AuditConnection = field(
        "With a role: changes to the directory and the schemes, and deletions, newest first.",
        directory.audit_log,
        QUERY,
    )
    processes: ProcessConnection = field(
        "The processes that the caller takes part in, or with a role all, newest first.",
        processes.search,
        SEARCH,
    )
    tasks: TaskConnection = field(
        "One identity's tasks: pending first, then by priority and due time.", tasks.search, SEARCH
    )
    schemes: list[Scheme] = field("The newest version of each scheme.", schemes.newest, QUERY)


@strawberry.type(description="What can be done. Each is on disk before it answers.")
class Mutation:
    start_process: ProcessPayload = field(
        "Start a process. It takes `service` or `admin`, unless the scheme names `starters`.",
        processes.start,
        WRITE,
    )
    execute_command: ProcessPayload = field(
        "Decide a process by one of its available commands.", processes.execute, WRITE
    )
    complete_task: TaskPayload = field(
        "Answer a task. If that settles its wait, the process moves on in the same commit.",
        tasks.complete,
        WRITE,
    )
    decide: list[DecisionResult] = field(
        "Execute many commands and answer many tasks. Each succeeds or fails alone.",
        tasks.decide,
        WRITE,
    )
    create_task: list[Task] = field(
        "Ask a person, a group or an agent something, about a process or outside any.",
        tasks.create,
        WRITE,
    )
    claim_task: TaskPayload = field(
        "Take a task that any one of a group may answer out of the others' inboxes.",
        tasks.claim,
        WRITE,
    )
    release_task: TaskPayload = field(
        "Give a claimed task back to the group.", tasks.release, WRITE
    )
    reassign_task: TaskPayload = field(
        "As its assignee or an admin, hand a task to someone else.", tasks.reassign, WRITE
    )
    cancel_process: ProcessPayload = field(
        "As its starter, `service` or `admin`, end a process with all its tasks and timers.",
        processes.cancel,
        WRITE,
    )
    add_comment: ProcessPayload = field("Write in a process's timeline.", processes.comment, WRITE)
    set_substitute: Identity = field(
        "Let someone see and act on an absent person's items.", directory.set_substitute, WRITE
    )
    deploy_scheme: Scheme = field(
        "With `admin`: deploy a scheme for this tenant. Running processes keep their version.",
        schemes.deploy,
        WRITE,
    )
    save_identities: list[Identity] = field(
        "With `service` or `admin`: add or change identities. Inboxes follow in the background.",
        directory.save,
        WRITE,
    )
    set_parameters: ProcessPayload = field(
        "With `service` or `admin`: edit a process. Open waits start afresh, without old votes.",
        processes.set_parameters,
        WRITE,
    )
    set_state: ProcessPayload = field(
        "With `admin`: move a process to a state.", processes.set_state, WRITE
    )
    refresh_inbox: ProcessPayload = field(
        "With `service` or `admin`: work the inbox out again after something outside Paraph"
        " changed.",
        processes.refresh_inbox,
        WRITE,
    )
    retry_process: ProcessPayload = field(
        "With `admin`: try again what made a process fail.", processes.retry, WRITE
    )
    delete_process: ID = field(
        "With `admin`: delete a process and its history, and give its id. It is in the audit log.",
        processes.delete,
        WRITE,
    )
    migrate_processes: Migration = field(
        "With `admin`: move running processes to the newest version of their scheme.",
        schemes.migrate,
        WRITE,
    )


@strawberry.type(description="What can be watched, over a WebSocket or server-sent events.")
class Subscription:
    inbox_changed: InboxEvent = feed("Every change to one inbox, in commit order.", events.inbox)
    process_changed: Process = feed(
        "The process as it stands, then again after each change.", events.process
    )
    task_changed: Task = feed("The task as it stands, then again after each change.", events.task)
    process_events: ProcessEvent = feed("The `processEvents` query, live.", events.processes)


describe_enums()
DATE_TIME = strawberry.scalar(
    name="DateTime",
    description="A time in RFC 3339, such as `2027-03-01T09:30:00Z`. Answers are in UTC.",
    serialize=to_datetime,
    parse_value=read_time,
)
schema = strawberry.Schema(
    Query, Mutation, Subscription, config=StrawberryConfig(scalar_map={DateTime: DATE_TIME})
)
