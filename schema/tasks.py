"""Tasks, and deciding many things at once."""

import strawberry
from strawberry import ID
from strawberry.scalars import JSON

from paraph.engine.records import TaskStatus
from paraph.resolvers import pages, tasks
from paraph.resolvers.arguments import DateTime
from paraph.resolvers.directory import person
from paraph.schema.directory import Identity
from paraph.schema.fields import field
from paraph.schema.pages import EDGES, NODE, NODES, Connection, Edge
from paraph.schema.processes import Process


@strawberry.type(description="One of the answers that an approval offers.")
class TaskOption:
    value: str = field("What to send as the response's `action`.")
    label: str = field("The text to show.")
    style: str | None = field("The scheme's hint on how to show it, such as `danger`.")


@strawberry.type(description="How far a group has come with its task.")
class GroupProgress:
    total: int = field("How many seats there are.")
    required: int = field("How many answers the policy needs.")
    responded: int = field("How many have answered.")
    qualifying: int = field("How many answers meet the response condition.")
    satisfied: bool = field("Whether the policy is met.")


@strawberry.type(description="A question to one person or agent.")
class Task:
    id: ID = field("Unique in the tenant.")
    path: str = field("A readable address, accepted wherever the id is.")
    task_type: str = field("`approval`, `input`, `review`, `action`, or the scheme's own type.")
    title: str = field("What is asked, in a line.")
    description: str | None = field("What is asked, in full.")
    assignee: Identity = field("Who is asked.", person("assignee"))
    status: TaskStatus = field("Whether it still waits.")
    priority: int = field("From 1 to 5, the most urgent.")
    options: list[TaskOption] = field("The answers that it offers.")
    input_schema: JSON | None = field("JSON Schema that the response must meet.")
    data: JSON | None = field(
        "What to show with it. Null unless the caller is its assignee, its creator or the"
        " process's starter, or has a role."
    )
    process: Process | None = field("Null for a task outside any process.")
    step_id: str | None = field("The activity that asks it.")
    created_at: DateTime = field("When it was made.")
    created_by: Identity | None = field("Who made it with `createTask`.", person("created_by"))
    due_at: DateTime | None = field("When it expires.")
    claimed_by: Identity | None = field("Who holds it for their group.", person("claimed_by"))
    response: JSON | None = field("The answer, for those who may see `data`.")
    completed_by: Identity | None = field("Who really answered.", person("completed_by"))
    responded_at: DateTime | None = field("When it was answered.")
    cancellation_reason: str | None = field("Why it was cancelled, such as `group_completed`.")
    escalated_from: Identity | None = field(
        "The agent that had it first.", person("escalated_from")
    )
    escalation_reason: str | None = field("Why the agent did not settle it.")
    escalated_at: DateTime | None = field("When it was escalated.")
    suggestion: JSON | None = field("The answer that an agent was not sure enough to give.")
    group: GroupProgress | None = field("Set when a group is asked.")


@strawberry.type(description="A task with its cursor.")
class TaskEdge(Edge):
    node: Task = field(NODE)


@strawberry.type(description="A page of tasks.")
class TaskConnection(Connection):
    nodes: list[Task] = field(NODES)
    edges: list[TaskEdge] = field(EDGES, pages.edges)


@strawberry.type(description="The result of a mutation on a task.")
class TaskPayload:
    task: Task = field("The task after it.")
    process: Process | None = field("The task's process after it.")
    resumed: bool = field("Whether this call moved the process on.")


@strawberry.type(description="One fault in an input or a scheme.")
class Problem:
    path: str = field("Where it is, as in `parameters.amount`.")
    message: str = field("What is wrong.")
    line: int | None = field("The line, in a scheme.")


@strawberry.type(description="Why one decision was refused.")
class DecisionError:
    code: str = field("As `extensions.code` of an error.")
    message: str = field("The cause and the remedy.")
    problems: list[Problem] = field("The faults of an `INVALID_INPUT`.")


@strawberry.type(description="What became of one decision.")
class DecisionResult:
    ok: bool = field("Whether it was committed.")
    process: Process | None = field("The process after it.")
    task: Task | None = field("The task after it.")
    error: DecisionError | None = field("Why it was refused.", tasks.decision_error)
