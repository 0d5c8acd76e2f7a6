"""Moving along transitions until every branch rests."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from msgspec import Struct

from paraph.engine.errors import ExecutionFailed, LimitExceeded
from paraph.engine.records import HistoryItem, ProcessStatus
from paraph.engine.runtime import branches
from paraph.engine.runtime.actions import run_actions
from paraph.engine.runtime.branches import parallel_branches, start_branch
from paraph.engine.runtime.scope import Scope
from paraph.engine.runtime.state import Branch, Wait
from paraph.engine.runtime.step import Step
from paraph.engine.runtime.trail import log_transition, record_stage, show_arrival
from paraph.engine.runtime.waits import (
    EDITED,
    LEFT,
    close_wait,
    end_branches,
    end_everything,
    open_wait,
    set_timers,
)
from paraph.engine.scheme.model import UNSATISFIED, Names, Transition
from paraph.engine.values import differences


class Move(Struct):
    """A branch on its way to an activity."""

    branch: Branch
    to: str
    trigger: str | None = None
    row: HistoryItem | None = None  # of the decision that caused it
    # The parameters before the call. Given these, a self-loop keeps its wait if they still stand,
    # and at least its due times if not.
    keeps_wait_with: dict[str, Any] | None = None
    merge: Names | None = None
    is_first: bool = False
    executes: bool = True


class Join(NamedTuple):
    """A branch has ended, so its parent may be able to go on."""

    parent: Branch
    meeting: str | None
    was_parallel: bool


async def choose(scope: Scope, candidates: Iterable[Transition]) -> list[Transition]:
    """Every fork whose condition holds, then the first other transition whose condition does."""
    forks: list[Transition] = []
    ordinary: list[Transition] = []
    for transition in candidates:
        if transition.fork is None and ordinary:
            continue
        if scope.step.is_prediction and transition.predict is not None:
            is_open = transition.predict
        else:
            is_open = await scope.satisfies(transition.if_)
        if is_open:
            (forks if transition.fork else ordinary).append(transition)
    return forks + ordinary


class Flow:
    """The moves still to make in this step. A list, not recursion: chains may be long."""

    def __init__(self, step: Step) -> None:
        self.step = step
        self._moves: list[Move] = []  # the last is next
        self._joins: list[Join] = []  # taken once all else rests, when the parent's place is known
        self._left: dict[Branch, Wait] = {}  # where each branch that is under way last waited
        self._rang: str | None = None  # the timer that set it all off

    async def run(self, *moves: Move) -> None:
        step, limit = self.step, self.step.limits.automatic_steps
        step.change.is_step = True
        self._moves += reversed(moves)
        count = 0
        while self._moves or self._joins:
            branch = self._moves[-1].branch if self._moves else self._joins[0].parent
            if count > limit:
                what = f"The process keeps moving by itself, around {branch.activity}."
                raise LimitExceeded(what, "automatic_steps", limit)
            count += 1
            work = self._moves.pop() if self._moves else self._joins.pop(0)
            if branch in step.state.branches:
                await (self._enter(work) if isinstance(work, Move) else self._resume(work))

    def follow(
        self,
        branch: Branch,
        chosen: list[Transition],
        trigger: str | None = None,
        row: HistoryItem | None = None,
        keeps_wait_with: dict[str, Any] | None = None,
        source: str | None = None,
    ) -> None:
        """Put on the list the transitions that `choose` gave, out of `source` or the branch's."""
        step, last = self.step, chosen[-1]
        self._rang = self._rang or last.timer_name
        forks = [
            start_branch(step, branch, each.to, each, source)
            for each in chosen
            if each.fork and each.to
        ]
        if last.fork:
            record_stage(step, row, branch.activity)
        elif last.join:
            self._join(branch, last, trigger, row)
        else:
            assert last.to
            record_stage(step, row, last.to)  # ahead of whatever the forks record
            self._moves.append(Move(branch, last.to, trigger, row, keeps_wait_with, last.merge))
        self.launch(branch, forks, trigger)

    def launch(self, parent: Branch, children: list[Branch], trigger: str | None = None) -> None:
        """Let new branches enter their first activities, in order and before all else."""
        for child in children:
            log_transition(self.step, parent.activity, child.activity, trigger)
        self._moves += (Move(child, child.activity, is_first=True) for child in reversed(children))

    async def conclude(self, branch: Branch, outcome: str | None, row: HistoryItem | None) -> None:
        """Leave an activity whose task was decided or whose job is done."""
        assert branch.wait
        branch.wait.concluded = True
        candidates = [
            each
            for each in self.step.activity(branch).transitions
            if (each.is_automatic and outcome != UNSATISFIED)
            or (outcome is not None and each.outcome == outcome)
        ]
        chosen = await choose(Scope(self.step, branch), candidates)
        if not _moves_on(chosen):
            what = f"the outcome '{outcome}'" if outcome else "the job's result"
            raise ExecutionFailed(
                f"{branch.activity} has no transition that takes {what}. The scheme needs one."
            )
        self.follow(branch, chosen, row.trigger_name if row else outcome, row)

    async def refuse_empty_list(self, branch: Branch) -> None:
        """A `for_each` over nothing has nobody's approval."""
        if self.step.activity(branch).task and branch.wait and not branch.wait.rounds:
            self.step.state.steps[branch.activity] = {"outcome": UNSATISFIED, "rounds": []}
            await self.conclude(branch, UNSATISFIED, None)

    def leave(self, branch: Branch, reason: str, trigger: str | None) -> None:
        """End the branch's wait, and with it the branches of a `parallel` activity."""
        if branch.wait:
            self._left[branch] = branch.wait
            end_branches(self.step, parallel_branches(self.step, branch), reason)
            close_wait(self.step, branch, reason, trigger)

    async def _enter(self, move: Move) -> None:
        step, source = self.step, move.branch.activity
        branch, activity = self._mover(move), step.scheme.activities[move.to]
        stays = branch is move.branch and move.to == source and not move.is_first
        before = move.keeps_wait_with if stays else None
        if before is None:
            self.leave(branch, LEFT, move.trigger)
        if not move.is_first:
            log_transition(step, source, move.to, move.trigger)
            branch.previous = source
        if not stays:
            branch.voters = []
        elif step.command and step.command == move.trigger and step.represented:
            branch.voters = list(dict.fromkeys([*branch.voters, step.represented]))
        branch.activity = move.to
        step.named.clear()
        row = show_arrival(step, branch, move.branch, move.trigger, move.row)

        if move.executes and activity.actions:
            await run_actions(step, branch)
        if before is not None and self._has_changed(branch, before):
            self.leave(branch, EDITED, move.trigger)
        if activity.parallel and branch.wait is None:
            self.launch(branch, [start_branch(step, branch, first) for first in activity.parallel])
        if move.executes and not activity.has_work and await self._pass_through(branch, row):
            return
        await self._rest(branch, stays, keeps_due_times=before is not None, executes=move.executes)

    def _mover(self, move: Move) -> Branch:
        """A move to an outer line's activity moves that line, in place of what it was to do."""
        branch = branches.exit_to(self.step, move.branch, move.to, move.merge, move.trigger)
        if branch is not move.branch:
            self._moves = [other for other in self._moves if other.branch is not branch]
            self._forget_joins(branch)
        return branch

    def _has_changed(self, branch: Branch, before: dict[str, Any]) -> bool:
        changed = differences(before, self.step.parameters(branch))
        return bool(changed.keys() - self.step.deployment.temporary)

    async def _pass_through(self, branch: Branch, row: HistoryItem | None) -> bool:
        """Take the automatic transitions that hold. True if one of them moves the branch on."""
        step = self.step
        candidates = [
            each
            for each in step.activity(branch).transitions
            # While the wait is kept, so are the branches that were forked on the way into it.
            if each.is_automatic and not (branch.wait and branches.is_running(step, branch, each))
        ]
        if chosen := candidates and await choose(Scope(step, branch), candidates):
            self.follow(branch, chosen, row=row)
        return _moves_on(chosen)

    async def _rest(
        self, branch: Branch, stayed: bool, keeps_due_times: bool, executes: bool
    ) -> None:
        step, activity = self.step, self.step.activity(branch)
        left = self._left.pop(branch, None)
        if branch is step.root:
            status = ProcessStatus.FINALIZED if activity.final else ProcessStatus.IDLED
            if not (stayed and status is step.process.status):
                step.set_status(status)
            if activity.final:
                end_everything(step, "process_finalized")
                self._joins.clear()
        if activity.final and not activity.transitions:
            return
        earlier = branch.wait or left
        if branch.wait is None:
            branches.end_strays(step, branch)
            open_wait(step, branch, left if keeps_due_times else None, orders_job=executes)
        set_timers(step, branch, earlier.timers if earlier else {}, stayed, self._rang)
        await self.refuse_empty_list(branch)

    def _join(
        self, branch: Branch, transition: Transition, trigger: str | None, row: HistoryItem | None
    ) -> None:
        step = self.step
        parent = branches.join(step, branch, transition.merge, trigger)
        meeting = transition.to or parent.activity
        log_transition(step, branch.activity, meeting, trigger)
        if row:
            row.destination_state = step.scheme.states[meeting] or parent.state
            record_stage(step, row, meeting)
        self._joins.append(Join(parent, transition.to, was_parallel=branch.parameters is None))

    async def _resume(self, join: Join) -> None:
        """Try the meeting's automatic transitions for the parent, or those of its own activity."""
        step, (parent, meeting, was_parallel) = self.step, join
        is_there = meeting in (None, parent.activity)
        if meeting and not is_there and not step.scheme.activities[meeting].has_work:
            await self._go_on_from(meeting, parent, forks=True)
        if (is_there or was_parallel) and not self._moves and parent.wait:
            own = step.activity(parent)
            if not (own.task or own.job or parallel_branches(step, parent)):
                # Any other activity has started its forks on entry.
                await self._go_on_from(parent.activity, parent, forks=was_parallel)

    async def _go_on_from(self, source: str, parent: Branch, forks: bool) -> None:
        transitions = self.step.scheme.activities[source].transitions
        candidates = [
            each for each in transitions if each.is_automatic and (forks or not each.fork)
        ]
        if chosen := await choose(Scope(self.step, parent), candidates):
            self._forget_joins(parent)
            self.follow(parent, chosen, source=source)

    def _forget_joins(self, parent: Branch) -> None:
        self._joins = [join for join in self._joins if join.parent is not parent]


def _moves_on(chosen: list[Transition]) -> bool:
    return bool(chosen) and chosen[-1].fork is None
