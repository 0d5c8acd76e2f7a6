"""All that a process remembers between steps, beyond its public record."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from paraph.engine.clock import SECOND
from paraph.engine.records import (
    DEFAULT_PRIORITY,
    Ask,
    InboxItem,
    Process,
    Seat,
    TaskStatus,
)


class Part(Struct, eq=False, gc=False, omit_defaults=True):
    """Parts are changed in place, and compare by identity."""


class Round(Part):
    """One asking of a task's assignees."""

    number: int
    ask: Ask
    iteration: int = 0
    item: Any = None  # of a `for_each`
    unlisted: bool = False  # its item has left the list, so nobody is asked for it
    asked: str | None = None  # the actor that a question is put to; a scheme names its own
    seats: list[Seat] = []
    output: dict[str, Any] | None = None  # set once the round is decided

    @property
    def pending(self) -> list[Seat]:
        return self._having(TaskStatus.PENDING)

    @property
    def answered(self) -> list[Seat]:
        """In the order of their answers."""
        return self._having(TaskStatus.COMPLETED)

    def _having(self, status: TaskStatus) -> list[Seat]:
        return [seat for seat in self.seats if seat.status is status]

    @property
    def voters(self) -> set[str]:
        """Everyone who has had their one vote, in person or through someone else."""
        return {who for seat in self.answered for who in (seat.assignee, seat.completed_by) if who}


class Wait(Part):
    """One stay of one branch at an activity."""

    id: str
    since: int
    priority: int = DEFAULT_PRIORITY
    due_at: int | None = None
    remind_every: int | None = None
    remind_at: int | None = None
    timers: dict[str, int | None] = {}  # None: it has rung, and will not ring again
    rounds: list[Round] = []
    items: list[Any] = []  # of a `for_each`, those not asked yet
    job: str | None = None
    joined: dict[str, "Branch"] = {}  # by name, as each would start again
    expired: bool = False
    concluded: bool = False  # its task or job has given a result
    outdated: bool = False  # edited while the process had failed: a retry starts it afresh

    @property
    def open_rounds(self) -> list[Round]:
        return [] if self.expired else [round for round in self.rounds if round.output is None]


class Branch(Part):
    """A line of work. The first branch is the process's main line."""

    number: int
    activity: str
    name: str | None = None
    parent: int | None = None
    depth: int = 0
    first: str = ""  # the activity where it started
    forked_at: str | None = None  # for a fork that ends when its parent leaves the region
    parameters: dict[str, Any] | None = None  # None: it shares its parent's
    filled: dict[str, Any] = {}  # what it put in its parent's nulls when it ended
    state: str | None = None  # of the last activity that showed one
    previous: str | None = None
    voters: list[str] = []
    wait: Wait | None = None


class Ending(Struct):
    """How a wait ended, to tell a caller who came too late."""

    wait_id: str
    activity: str
    trigger: str | None
    by: str | None


class JobOrder(Struct, omit_defaults=True):
    """A job as it stands in the queue."""

    key: str
    name: str
    argument: Any
    activity: str
    attempts: int
    backoff: int
    timeout: int
    parameters: dict[str, Any]  # as they were when the job was ordered
    identity_id: str | None = None
    impersonated_identity_id: str | None = None
    awaited: bool = False
    max_backoff: int = 3_600 * SECOND

    def pause_after(self, attempt: int) -> int:
        return min(self.backoff << (attempt - 1), max(self.backoff, self.max_backoff))


class State(Part):
    initiator: str  # who really started it; `Process.started_by` is whom they acted for
    input: dict[str, Any] = {}
    steps: dict[str, Any] = {}
    last_answered: str | None = None  # the activity whose output is `__human_response`
    error: dict[str, Any] | None = None
    branches: list[Branch] = []
    questions: list[Round] = []
    iterations: dict[str, int] = {}
    decisions: dict[str, set[tuple[str, str]]] = {}  # by activity: who acted, and for whom
    endings: list[Ending] = []
    failed_jobs: list[JobOrder] = []
    # The rows that other tables hold for this process, so that a step writes only the difference.
    items: list[InboxItem] = []
    subjects: set[str] = field(default_factory=set)
    participants: set[str] = field(default_factory=set)
    in_outbox_of: set[str] = field(default_factory=set)
    alarm: int | None = None
    history_rows: int = 0
    transition_rows: int = 0
    last_number: int = 0

    def next_number(self) -> int:
        self.last_number += 1
        return self.last_number

    def waits(self) -> Iterator[tuple[Branch, Wait]]:
        return ((branch, branch.wait) for branch in self.branches if branch.wait)

    def open_rounds(self) -> Iterator[tuple[Branch | None, Round]]:
        """Each with the branch that waits for it; a question has none."""
        for branch, wait in self.waits():
            yield from ((branch, round) for round in wait.open_rounds)
        yield from ((None, round) for round in self.questions)

    def parent(self, branch: Branch) -> Branch:
        return next(other for other in self.branches if other.number == branch.parent)

    def children(self, branch: Branch) -> list[Branch]:
        return [other for other in self.branches if other.parent == branch.number]


class Case(Struct):
    """A process as it is loaded for a step."""

    process: Process
    state: State
