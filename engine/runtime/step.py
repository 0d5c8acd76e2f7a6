"""The context of one step: the process, who acts and when, and the change so far."""

from collections.abc import Awaitable, Callable, Hashable, Set
from copy import copy, deepcopy
from typing import Any

from msgspec import Struct

from paraph.engine.deployment import Deployment
from paraph.engine.directory.roster import Roster, RosterView
from paraph.engine.errors import Conflict, Forbidden
from paraph.engine.keys import part_id
from paraph.engine.limits import Limits
from paraph.engine.plugins import Extensions, ProcessView
from paraph.engine.records import HistoryItem, HistoryKind, ProcessStatus, Seat
from paraph.engine.runtime.change import Change
from paraph.engine.runtime.state import Branch, Case, Round
from paraph.engine.scheme.model import Activity, Read, Scheme

HALTED = ProcessStatus.FAILED, ProcessStatus.CANCELLED


class Surroundings(Struct, frozen=True):
    """What a step may consult outside its own process."""

    limits: Limits
    extensions: Extensions
    roster: Roster
    newest: Callable[[str], Deployment | None]
    read_worklist: Callable[[Read, str | None, str | None], Awaitable[list[Any]]]


class Step:
    # A task outside any process has neither.
    deployment: Deployment
    scheme: Scheme

    def __init__(
        self,
        around: Surroundings,
        case: Case,
        deployment: Deployment | None,
        now: int,
        actor: str | None = None,
    ) -> None:
        self.around = around
        self.limits = around.limits
        self.process = case.process
        self.state = case.state
        self.has_scheme = deployment is not None
        if deployment:
            self.deployment, self.scheme = deployment, deployment.scheme
        self.now = now
        self.directory = RosterView(around.roster, now, case.process.scheme_name)
        self.actor = actor
        self.represented = actor
        self.command: str | None = None
        self.comment: str | None = None
        self.is_prediction = False
        self.change = Change(copy(case.process), case.state.items, case.state.alarm)
        # Whom actors name, by branch. It is forgotten whenever the answer could differ.
        self.named: dict[Hashable, Set[str]] = {}

    def move_to_version(self, deployment: Deployment) -> None:
        self.deployment, self.scheme = deployment, deployment.scheme
        self.process.scheme_key = deployment.key
        self.named.clear()

    @property
    def root(self) -> Branch:
        return self.state.branches[0]

    @property
    def starters(self) -> set[str]:
        return {self.process.started_by, self.state.initiator}

    @property
    def is_halted(self) -> bool:
        return self.process.status in HALTED

    def activity(self, branch: Branch) -> Activity:
        return self.scheme.activities[branch.activity]

    def new_id(self) -> str:
        return part_id(self.process.key, self.state.next_number())

    def task_id(self, seat: Seat) -> str:
        return part_id(self.process.key, seat.number)

    def name_of(self, identity_id: str) -> str:
        return self.around.roster[identity_id].name

    def represent(self, identity_id: str) -> None:
        if not self.directory.is_active(identity_id):
            raise Forbidden(
                f"'{identity_id}' is inactive in the directory, so nobody acts for them."
            )
        self.represented = identity_id

    def parameters(self, branch: Branch) -> dict[str, Any]:
        """Never changed in place, so that an earlier result serves as a snapshot."""
        own = self.owner(branch).parameters
        return self.process.parameters if own is None else own

    def replace_parameters(self, branch: Branch, parameters: dict[str, Any]) -> None:
        owner = self.owner(branch)
        if owner.parameters is None:
            self.process.parameters = parameters
        else:
            owner.parameters = parameters
        self.named.clear()

    def owner(self, branch: Branch) -> Branch:
        """The branch that holds the parameters which this one reads."""
        while branch.parameters is None and branch.parent is not None:
            branch = self.state.parent(branch)
        return branch

    def view(self, branch: Branch) -> ProcessView:
        return ProcessView(
            self.process.id,
            self.process.tenant,
            self.scheme.name,
            deepcopy(self.parameters(branch)),
            branch.activity,
            self.process.started_by,
            self.actor,
            self.represented,
            self.is_prediction,
            self.comment,
        )

    def set_status(self, status: ProcessStatus) -> None:
        self.process.status = status
        self.process.finished_at = None if status is ProcessStatus.IDLED else self.now

    def require_running(self, doing: str) -> None:
        """A failed process is still running in this sense: it can be mended."""
        if self.process.status in (ProcessStatus.FINALIZED, ProcessStatus.CANCELLED):
            raise Conflict(f"The process is {self.process.status}, so it cannot be {doing}.")

    def clear_failure(self) -> None:
        if self.process.status is ProcessStatus.FAILED:
            is_final = self.activity(self.root).final
            self.set_status(ProcessStatus.FINALIZED if is_final else ProcessStatus.IDLED)
        if not self.state.failed_jobs:
            self.process.error = self.process.error_detail = None

    def row(self, kind: HistoryKind, branch: Branch | None, **fields: Any) -> HistoryItem:
        """A timeline row that stays where the branch is. A move is nobody's act."""
        state = branch.state if branch else self.process.state
        row = HistoryItem(
            kind,
            branch=branch.name if branch else None,
            initial_state=state,
            destination_state=state,
            transition_time=self.now,
            **fields,
        )
        if kind is not HistoryKind.MOVE:
            row.identity, row.comment = self.actor, self.comment
            row.on_behalf_of = None if self.represented == self.actor else self.represented
        return row

    def record(self, row: HistoryItem) -> None:
        self.change.is_step = True
        if self.has_scheme:
            self.state.history_rows += 1
            row.sort = self.state.history_rows
            self.change.history.append(row)

    def is_on_timeline(self, activity: str) -> bool:
        """Whether decisions and moves that end at this activity are recorded."""
        history = self.scheme.history
        return (history.enabled and history.automatic) or self.scheme.activities[activity].history

    def decide(self, branch: Branch, trigger: str, allowed: list[str]) -> HistoryItem:
        """Count the caller as having decided here, and give the row that will say so."""
        assert self.actor and self.represented
        self.state.decisions.setdefault(branch.activity, set()).add((self.actor, self.represented))
        self.admit(self.actor, self.represented)
        self.named.clear()
        self.change.is_step = True
        return self.row(HistoryKind.DECISION, branch, trigger_name=trigger, allowed_to=allowed)

    def admit(self, *identity_ids: str) -> None:
        """Make participants of them: they see the process from now on."""
        if new := set(identity_ids) - self.state.participants:
            self.state.participants |= new
            self.change.participants |= new

    def save(self, round: Round, seat: Seat) -> None:
        self.change.rounds[round.number] = round
        self.change.seats[seat.number] = round, seat
