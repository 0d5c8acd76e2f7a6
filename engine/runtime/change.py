"""What one step adds to a process's records. The store writes it whole or not at all."""

from msgspec import Struct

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


class Change(Struct):
    before: Process
    items_before: list[InboxItem]
    alarm_before: int | None
    is_step: bool = False  # someone or something acted, as against a mere refresh
    history: list[HistoryItem] = []
    transitions: list[Transition] = []
    rounds: dict[int, Round] = {}
    seats: dict[int, tuple[Round, Seat]] = {}
    inbox: list[tuple[InboxEventKind, InboxItem]] = []
    events: list[ProcessEventKind] = []
    participants: set[str] = set()
    new_in_outbox_of: set[str] = set()
    watched: set[str] = set()
    unwatched: set[str] = set()
    jobs: list[JobOrder] = []
    dropped_jobs: list[str] = []
    drops_all_jobs: bool = False
    consultations: list[str] = []  # ids of tasks to put to a model
    reminded: set[str] = set()  # ids of waits
    sets_timers: bool = False  # which need not move the next alarm, when two are due together
    deadline: int | None = None  # it must not commit at or after this moment

    @property
    def is_empty(self) -> bool:
        written = self.rounds or self.seats or self.inbox or self.participants or self.jobs
        noted = self.watched or self.unwatched or self.reminded or self.sets_timers
        return not (self.is_step or written or noted)
