"""What one step adds to a process's records. The store writes it whole or not at all."""

from dataclasses import dataclass, field

from paraph.engine.records import (
    HistoryItem,
    InboxEventKind,
    InboxItem,
    Process,
    ProcessEventKind,
    Seat,
    Transition,
)
from paraph.engine.runtime.state import JobOrder, Round


@dataclass(slots=True)
class Change:
    before: Process
    items_before: list[InboxItem]
    alarm_before: int | None
    is_step: bool = False  # someone or something acted, as against a mere refresh
    history: list[HistoryItem] = field(default_factory=list)
    transitions: list[Transition] = field(default_factory=list)
    rounds: dict[int, Round] = field(default_factory=dict)
    seats: dict[int, tuple[Round, Seat]] = field(default_factory=dict)
    inbox: list[tuple[InboxEventKind, InboxItem]] = field(default_factory=list)
    events: list[ProcessEventKind] = field(default_factory=list)
    participants: set[str] = field(default_factory=set)
    new_in_outbox_of: set[str] = field(default_factory=set)
    watched: set[str] = field(default_factory=set)
    unwatched: set[str] = field(default_factory=set)
    jobs: list[JobOrder] = field(default_factory=list)
    dropped_jobs: list[str] = field(default_factory=list)
    drops_all_jobs: bool = False
    consultations: list[str] = field(default_factory=list)  # ids of tasks to put to a model
    reminded: set[str] = field(default_factory=set)  # ids of waits
    sets_timers: bool = False  # which need not move the next alarm, when two are due together
    deadline: int | None = None  # it must not commit at or after this moment

    @property
    def is_empty(self) -> bool:
        written = self.rounds or self.seats or self.inbox or self.participants or self.jobs
        noted = self.watched or self.unwatched or self.reminded or self.sets_timers
        return not (self.is_step or written or noted)
