"""What the engine answers with. Times are microseconds (see `clock`), and people are ids."""

from enum import StrEnum, auto
from typing import Any

from msgspec import Struct

from paraph.engine.errors import ParaphError
from paraph.engine.keys import part_id

DEFAULT_PRIORITY = 3


class Record(Struct, gc=False):
    """Records are trees, so the collector of cycles need not walk the many that a page holds."""


class ProcessStatus(StrEnum):
    IDLED = auto()
    FINALIZED = auto()
    FAILED = auto()
    CANCELLED = auto()


class Process(Record, omit_defaults=True):
    key: int  # unique across tenants, and rising with time
    tenant: str
    id: str
    scheme_key: int | None  # None only for the hidden holder of a task outside any process
    scheme_name: str | None
    started_by: str
    started_at: int
    parameters: dict[str, Any]
    title: str = ""
    status: ProcessStatus = ProcessStatus.IDLED
    activity: str = ""
    state: str | None = None
    version: int = 0  # rises with every step
    revision: int = 0  # rises with every write, also one that only follows the directory
    finished_at: int | None = None
    error: str | None = None
    error_detail: str | None = None  # a plugin's exception text: for admins only
    unassigned: bool = False


class Classifier(StrEnum):
    DIRECT = auto()
    REVERSE = auto()
    NOT_SPECIFIED = auto()


class Command(Record, omit_defaults=True):
    name: str
    wait_id: str
    scheme_key: int
    classifier: Classifier = Classifier.DIRECT
    on_behalf_of: str | None = None


class Wait(Record):
    id: str
    branch: str | None
    state: str | None
    approvers: list[str]
    since: int
    due_at: int | None


class TaskStatus(StrEnum):
    PENDING = auto()
    COMPLETED = auto()
    EXPIRED = auto()
    CANCELLED = auto()


class TaskOption(Record, omit_defaults=True):
    value: str
    label: str
    style: str | None = None


class GroupProgress(Record):
    total: int
    required: int
    responded: int
    qualifying: int
    satisfied: bool


class Ask(Record, kw_only=True, omit_defaults=True):
    """What all the tasks of one round have in common."""

    task_type: str
    title: str
    description: str | None = None
    priority: int = DEFAULT_PRIORITY
    options: list[TaskOption] = []
    input_schema: dict[str, Any] | None = None
    data: Any = None
    step_id: str | None = None
    due_at: int | None = None
    created_by: str | None = None
    claimed_by: str | None = None
    group: GroupProgress | None = None


class Seat(Record, omit_defaults=True):
    """One member's place in a round. It stays the same seat when it is handed to another."""

    number: int
    path: str
    member: str
    assignee: str
    created_at: int
    status: TaskStatus = TaskStatus.PENDING
    is_agent: bool = False
    response: Any = None
    qualifies: bool = False
    completed_by: str | None = None
    responded_at: int | None = None
    cancellation_reason: str | None = None
    escalated_from: str | None = None
    escalation_reason: str | None = None
    escalated_at: int | None = None
    escalated_to: str | None = None
    passed_by: list[str] = []  # the agents that gave it up
    suggestion: dict[str, Any] | None = None


class Task(Ask, kw_only=True):
    """A seat together with what it is asked."""

    id: str
    process: Process | None
    path: str
    assignee: str
    status: TaskStatus
    created_at: int
    response: Any
    completed_by: str | None
    responded_at: int | None
    cancellation_reason: str | None
    escalated_from: str | None
    escalation_reason: str | None
    escalated_at: int | None
    suggestion: dict[str, Any] | None


class InboxItem(Record, omit_defaults=True):
    identity: str
    title: str
    priority: int
    due_at: int | None = None
    state: str | None = None
    available_commands: list[Command] = []
    wait_ids: list[str] = []
    task_id: str | None = None
    task_type: str | None = None
    on_behalf_of: str | None = None
    id: str = ""
    added_at: int = 0
    # Filled in when the item is read:
    process: Process | None = None
    task: Task | None = None


class OutboxItem(Record):
    process: Process
    first_approval_time: int
    last_approval_time: int
    approval_count: int
    last_approval: str


class HistoryKind(StrEnum):
    DECISION = auto()
    MOVE = auto()
    EDIT = auto()
    COMMENT = auto()
    REASSIGNMENT = auto()
    ESCALATION = auto()
    CANCELLATION = auto()


class HistoryItem(Record, omit_defaults=True):
    kind: HistoryKind
    sort: int = 0
    branch: str | None = None
    initial_state: str | None = None
    destination_state: str | None = None
    allowed_to: list[str] = []
    transition_time: int | None = None
    trigger_name: str | None = None
    identity: str | None = None
    on_behalf_of: str | None = None
    comment: str | None = None
    changes: dict[str, Any] | None = None
    task_id: str | None = None
    process: Process | None = None  # filled in when the row is read

    @property
    def id(self) -> str:
        assert self.process
        return part_id(self.process.key, self.sort)

    @property
    def pending(self) -> bool:
        return self.transition_time is None


class Transition(Record, omit_defaults=True):
    sort: int
    to_activity: str
    transition_time: int
    from_activity: str | None = None
    trigger_name: str | None = None
    executor: str | None = None
    actor: str | None = None


class InboxEventKind(StrEnum):
    ADDED = auto()
    UPDATED = auto()
    REMOVED = auto()
    REMINDED = auto()
    RESET = auto()


class InboxEvent(Record):
    cursor: str
    kind: InboxEventKind
    occurred_at: int
    total_count: int
    item_id: str | None = None
    process_id: str | None = None
    item: InboxItem | None = None


class ProcessEventKind(StrEnum):
    STARTED = auto()
    CHANGED = auto()
    FINALIZED = auto()
    FAILED = auto()
    CANCELLED = auto()
    RESET = auto()


class ProcessEvent(Record):
    cursor: str
    kind: ProcessEventKind
    occurred_at: int
    process_id: str | None = None
    scheme: str | None = None
    state: str | None = None
    version: int | None = None
    parameters: dict[str, Any] | None = None


class PreviewStage(Record):
    state: str | None
    allowed_to: list[str]


class Preview(Record):
    stages: list[PreviewStage]
    complete: bool


class Explanation(Record):
    can_act: bool
    in_inbox: bool
    reasons: list[str]


class TaskResult(Record):
    task: Task
    process: Process | None
    resumed: bool


class DecisionResult(Struct):
    process: Process | None = None
    task: Task | None = None
    error: ParaphError | None = None

    @property
    def ok(self) -> bool:
        return self.error is None


class Count(Record):
    scheme: str | None
    state: str | None
    count: int


class Misfit(Record):
    process_id: str
    reasons: list[str]


class Migration(Record):
    version: int
    migrated: int
    misfits: list[Misfit]


class AuditKind(StrEnum):
    IDENTITY_SAVED = auto()
    SUBSTITUTE_SET = auto()
    SCHEME_DEPLOYED = auto()
    PROCESS_DELETED = auto()


class AuditEntry(Record):
    id: str
    occurred_at: int
    identity: str | None  # None for the operator's files
    kind: AuditKind
    subject: str
    details: dict[str, Any]
