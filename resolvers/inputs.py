"""The input objects of mutations."""

from typing import Any

import strawberry
from strawberry import ID, UNSET
from strawberry.scalars import JSON

from paraph.engine.directory.identity import IdentityKind
from paraph.resolvers.arguments import DateTime

KEY = (
    "Makes a retry safe: a repeat with the same key succeeds without acting again, and the same key"
    " with other input is a `CONFLICT`."
)
PROCESS = "The process's id."
TASK = "The task's id or path."
COMMENT = "For the timeline."


def required(description: str) -> Any:
    return strawberry.field(description=description)


def optional(description: str, default: object = UNSET, name: str | None = None) -> Any:
    return strawberry.field(description=description, default=default, name=name)


def given(input: object, **instead: Any) -> dict[str, Any]:
    """The fields that the client sent or that have a default, as keywords for the engine."""
    return {name: value for name, value in vars(input).items() if value is not UNSET} | instead


@strawberry.input(description="A process to start.")
class StartProcessInput:
    scheme: str = required("The scheme's name.")
    id: ID | None = optional(
        "The host's own document id, unique in the tenant. Generated when left out."
    )
    parameters: JSON | None = optional("An object that meets the scheme's `parameterSchema`.")
    on_behalf_of: ID | None = optional(
        "Start it for this identity, as their substitute, `service` or `admin`."
    )
    idempotency_key: str | None = optional(KEY)


@strawberry.input(description="A command to execute.")
class ExecuteCommandInput:
    process_id: ID = required(PROCESS)
    command: str = required("The command's name.")
    parameters: JSON | None = optional("An object that meets the command's `inputSchema`.")
    comment: str | None = optional(COMMENT)
    on_behalf_of: ID | None = optional("Act for this identity, as their substitute or an admin.")
    wait_id: ID | None = optional("Refuse with `CONFLICT` if this wait has ended.")
    idempotency_key: str | None = optional(KEY)


@strawberry.input(description="An answer to a task.")
class CompleteTaskInput:
    task_id: ID = required(TASK)
    response: JSON | None = optional(
        "For an approval, `{action, comment}` with an option's value as the action."
        " For an input task, an object that meets its `inputSchema`."
    )
    confidence: float | None = optional("An agent's confidence, 0 to 1.")
    idempotency_key: str | None = optional(KEY)


@strawberry.input(description="One decision among many. Give exactly one of the two fields.")
class DecisionInput:
    command: ExecuteCommandInput | None = optional("A command to execute.")
    task: CompleteTaskInput | None = optional("An answer to a task.")


@strawberry.input(description="One of the answers that an approval offers.")
class TaskOptionInput:
    value: str = required("What comes back as the response's `action`.")
    label: str | None = optional("The text to show. The value, if left out.")
    style: str | None = optional("A hint on how to show it, such as `danger`.")


@strawberry.input(description="A question to ask.")
class CreateTaskInput:
    process_id: ID | None = optional("The process that it is about. Its waits are not disturbed.")
    assignee: str = required(
        "`/users/ID`, `/agents/ID` or `/groups/NAME`."
        " A group, or an agent with a model, takes `service` or `admin`."
    )
    title: str = required("What is asked, in a line.")
    task_type: str = optional("`approval`, `input`, `review`, `action`, or your own.", "approval")
    description: str | None = optional("What is asked, in full.")
    options: list[TaskOptionInput] | None = optional(
        "The answers to offer. An approval offers `approve` and `reject` if left out."
    )
    input_schema: JSON | None = optional("JSON Schema that the response must meet.")
    data: JSON | None = optional("What to show with it.")
    priority: int = optional("From 1 to 5, the most urgent.", 3)
    due_in_seconds: int | None = optional("How soon it expires.")
    idempotency_key: str | None = optional(KEY)


@strawberry.input(description="A task to hand on.")
class ReassignTaskInput:
    task_id: ID = required(TASK)
    to: ID = required("Who gets it.")
    comment: str | None = optional(COMMENT)


@strawberry.input(description="A process to cancel.")
class CancelProcessInput:
    process_id: ID = required(PROCESS)
    comment: str | None = optional(COMMENT)


@strawberry.input(description="A substitution, in place of any earlier one.")
class SetSubstituteInput:
    identity_id: ID | None = optional(
        "Who is absent. The caller, if left out; naming someone else takes `service` or `admin`."
    )
    substitute_id: ID | None = optional("Who stands in. Leave it out to end the substitution.")
    schemes: list[str] | None = optional("The schemes that it covers. All, if left out.")
    starts_at: DateTime | None = optional("When it begins. At once, if left out.")
    ends_at: DateTime | None = optional("When it ends. Never, if left out.")


@strawberry.input(description="An edit of a process.")
class SetParametersInput:
    process_id: ID = required(PROCESS)
    parameters: JSON = required("The parameters to change. The others keep their values.")
    comment: str | None = optional(COMMENT)
    on_behalf_of: ID | None = optional("Whose edit it is, for the timeline.")
    expected_version: int | None = optional("Refuse with `CONFLICT` unless this is its version.")


@strawberry.input(description="A move of a process, outside its transitions.")
class SetStateInput:
    process_id: ID = required(PROCESS)
    state: str = required("The state to move to.")
    prevent_execution: bool = optional(
        "Run none of the activity's actions or automatic transitions.", False
    )
    comment: str | None = optional(COMMENT)


@strawberry.input(description="A scheme to deploy.")
class DeploySchemeInput:
    source: str = required("Paraph YAML or JSON, WorkflowEngine.NET XML, or a RaisinDB flow.")
    name: str | None = optional("Overrides the name in the source.")


@strawberry.input(description="Processes to move to the newest version of their scheme.")
class MigrateProcessesInput:
    scheme: str = required("The scheme's name.")
    process_ids: list[ID] | None = optional("All that run on an older version, if left out.")
    dry_run: bool = optional("Only report what would happen.", True)


@strawberry.input(description="An identity to add or change. Fields left out keep their values.")
class IdentityInput:
    id: ID = required("The id, as in a token's `sub`.")
    name: str | None = optional("The name to show.")
    kind: IdentityKind | None = optional("Whether this is a person or an agent.")
    manager_id: ID | None = optional("Their manager. Null for none.")
    groups: list[str] | None = optional("All the groups that they belong to.")
    attributes: JSON | None = optional("An object of the host's own facts, replacing the last.")
    active: bool | None = optional("False for someone who has left.")
