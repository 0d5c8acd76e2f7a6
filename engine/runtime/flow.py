"""Moving along transitions until every branch rests."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from paraph.engine.errors import ExecutionFailed, LimitExceeded
from paraph.engine.records import HistoryItem, HistoryKind, ProcessStatus
from paraph.engine.records import Transition as Fired
from paraph.engine.runtime.actions import run_actions
from paraph.engine.runtime.scope import Scope
from paraph.engine.runtime.state import Branch
from paraph.engine.runtime.step import Step
from paraph.engine.runtime.waits import (
    close_wait,
    end_branches,
    end_everything,
    open_wait,
    set_timers,
)
from paraph.engine.scheme.graph import region
from paraph.engine.scheme.model import UNSATISFIED, Transition
from paraph.engine.values import differences

LEFT = "activity_left"


@dataclass(slots=True)
class Move:
    """A branch on its way to an activity."""

    branch: Branch
    to: str
    trigger: str | None = None
    # The decision that caused it. Its destination is the next state that shows.
    row: HistoryItem | None = None
    # The parameters before the call, if a self-loop that leaves them so is to keep the wait.
    keeps_wait_with: dict[str, Any] | None = None
    is_first: bool = False
    executes: bool = True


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


def start_branch(step: Step, parent: Branch, first: str, fork: Transition | None = None) -> Branch:
    """A branch of a `parallel` activity, or one that a fork starts."""
    child = Branch(step.state.next_number(), first, first, parent.number, parent.depth + 1)
    if fork and fork.fork:
        child.name = fork.fork.name or first
        copied = fork.fork.copy_
        child.parameters = {k: v for k, v in step.parameters(parent).items() if k in copied}
        if not fork.fork.detached:
            source = next(
                name
                for name, activity in step.scheme.activities.items()
                if any(each is fork for each in activity.transitions)
            )
            reach = region(step.scheme, step.deployment.depths, source, first)
            child.region = sorted(reach | {parent.activity})
    else:
        child.region = [parent.activity]
    step.state.branches.append(child)
    if len(step.state.branches) > (limit := step.limits.automatic_steps):
        raise LimitExceeded("Too many branches are open.", "automatic_steps", limit)
    return child


class Flow:
    """The moves still to make in this step. A list, not recursion: chains may be long."""

    def __init__(self, step: Step) -> None:
        self.step = step
        self._moves: list[Move] = []  # the last is next
        self._joins: list[tuple[Branch, str | None]] = []
        self._count = 0

    async def run(self, *moves: Move) -> None:
        step = self.step
        step.change.is_step = True
        self._moves += reversed(moves)
        while self._moves or self._joins:
            self._count += 1
            if self._count > (limit := step.limits.automatic_steps):
                raise LimitExceeded(
                    f"The process keeps moving by itself, around {step.root.activity}.",
                    "automatic_steps",
                    limit,
                )
            if self._moves:
                move = self._moves.pop()
                if move.branch in step.state.branches:
                    await self._enter(move)
            else:
                await self._resume_parent(*self._joins.pop(0))

    def follow(
        self,
        branch: Branch,
        chosen: list[Transition],
        trigger: str | None = None,
        row: HistoryItem | None = None,
        keeps_wait_with: dict[str, Any] | None = None,
    ) -> None:
        """Put the transitions that `choose` gave on the list."""
        moves = []
        for transition in chosen:
            if transition.fork:
                assert transition.to
                child = start_branch(self.step, branch, transition.to, transition)
                self._log(branch.activity, transition.to, trigger)
                moves.append(Move(child, transition.to, is_first=True))
            elif transition.join:
                self._join(branch, transition, trigger, row)
                row = None
            else:
                assert transition.to
                if self.step.deployment.depths.get(transition.to, 0) < branch.depth:
                    self._merge(branch, transition)
                moves.append(Move(branch, transition.to, trigger, row, keeps_wait_with))
                row = None
        if row:
            self._record(row, branch.activity)
        self._moves += reversed(moves)

    async def conclude(self, branch: Branch, outcome: str | None, row: HistoryItem | None) -> None:
        """Leave an activity whose task was decided or whose job is done."""
        candidates = [
            each
            for each in self.step.activity(branch).transitions
            if (each.is_automatic and outcome != UNSATISFIED)
            or (outcome is not None and each.outcome == outcome)
        ]
        chosen = await choose(Scope(self.step, branch), candidates)
        if all(each.fork for each in chosen):
            what = f"the outcome '{outcome}'" if outcome else "the job's result"
            raise ExecutionFailed(
                f"{branch.activity} has no transition that takes {what}. The scheme needs one."
            )
        self.follow(branch, chosen, row.trigger_name if row else outcome, row)

    async def _enter(self, move: Move) -> None:
        step, source = self.step, move.branch.activity
        branch = self._line_that_owns(move)
        activity = step.scheme.activities[move.to]
        old_wait = branch.wait
        stays = branch is move.branch and move.to == source and not move.is_first
        may_keep_wait = stays and move.keeps_wait_with is not None
        if not may_keep_wait:
            close_wait(step, branch, LEFT, move.trigger)
        if not move.is_first:
            self._log(source, move.to, move.trigger)
            branch.previous = source
        if not stays:
            branch.voters = []
        elif step.command and step.command == move.trigger and step.represented:
            branch.voters = list(dict.fromkeys([*branch.voters, step.represented]))
        branch.activity = move.to
        step.named.clear()
        row = self._show_state(branch, move)
        if move.executes and activity.actions:
            await run_actions(step, branch)
        if move.keeps_wait_with is not None and may_keep_wait:
            changed = differences(move.keeps_wait_with, step.parameters(branch))
            if changed.keys() - step.deployment.temporary:
                close_wait(step, branch, "parameters_changed", move.trigger)

        if activity.parallel and branch.wait is None:
            self._start_parallel(branch)
        elif move.executes and not (activity.task or activity.job or activity.parallel):
            automatic = [each for each in activity.transitions if each.is_automatic]
            chosen = await choose(Scope(step, branch), automatic) if automatic else []
            if not all(each.fork for each in chosen):
                self.follow(branch, chosen, row=row)
                return
            self.follow(branch, chosen)
        if row:
            self._record(row, move.to)
        await self._rest(branch, move, old_wait.timers if old_wait else {}, stays)

    def _line_that_owns(self, move: Move) -> Branch:
        """A move to an outer line's activity ends the branch, and moves that line instead."""
        step, branch = self.step, move.branch
        while branch.depth > step.deployment.depths.get(move.to, 0):
            parent = step.state.parent(branch)
            if branch is not move.branch:
                self._merge(branch, None)
            close_wait(step, branch, LEFT, move.trigger)
            end_branches(step, [branch], LEFT)
            branch = parent
        if branch is not move.branch:
            self._moves = [other for other in self._moves if other.branch is not branch]
        return branch

    def _show_state(self, branch: Branch, move: Move) -> HistoryItem | None:
        """Record the arrival. Gives back the decision's row if the activity is hidden."""
        state, row = self.step.scheme.states[move.to], move.row
        if state is None:
            return row
        if row is None and move.branch.state not in (None, state):
            row = self.step.row(HistoryKind.MOVE, move.branch, trigger_name=move.trigger)
        branch.state = state
        if row:
            row.destination_state = state
            self._record(row, move.to)
        return None

    async def _rest(
        self, branch: Branch, move: Move, timers: dict[str, int | None], stayed: bool
    ) -> None:
        step, activity = self.step, self.step.activity(branch)
        strays = [
            child
            for child in step.state.children(branch)
            if child.region is not None and branch.activity not in child.region
        ]
        end_branches(step, strays, LEFT)
        if branch is step.root:
            step.set_status(ProcessStatus.FINALIZED if activity.final else ProcessStatus.IDLED)
            if activity.final:
                end_everything(step, "process_finalized")
                self._joins.clear()
        if activity.final and not activity.transitions:
            return
        if branch.wait is None:
            open_wait(step, branch)
        set_timers(step, branch, timers, stayed, rang=move.trigger)
        await self.refuse_empty_list(branch)

    async def refuse_empty_list(self, branch: Branch) -> None:
        """A `for_each` over nothing has nobody's approval."""
        if self.step.activity(branch).task and branch.wait and not branch.wait.rounds:
            self.step.state.steps[branch.activity] = {"outcome": UNSATISFIED, "rounds": []}
            await self.conclude(branch, UNSATISFIED, None)

    def _start_parallel(self, branch: Branch) -> None:
        step = self.step
        earlier = [each for each in step.state.children(branch) if each.parameters is None]
        end_branches(step, earlier, LEFT)
        self.start_missing_branches(branch)

    def start_missing_branches(self, branch: Branch) -> None:
        """Start each branch of a `parallel` activity that is not running."""
        step = self.step
        running = {each.name for each in step.state.children(branch)}
        firsts = [first for first in step.activity(branch).parallel if first not in running]
        children = [start_branch(step, branch, first) for first in firsts]
        for child in children:
            self._log(branch.activity, child.activity, None)
        self._moves += (Move(child, child.activity, is_first=True) for child in reversed(children))

    def _join(
        self, branch: Branch, transition: Transition, trigger: str | None, row: HistoryItem | None
    ) -> None:
        step = self.step
        parent = step.state.parent(branch)
        meeting = transition.to or parent.activity
        self._log(branch.activity, meeting, trigger)
        if row:
            row.destination_state = step.scheme.states[meeting] or parent.state
            self._record(row, meeting)
        self._merge(branch, transition)
        close_wait(step, branch, LEFT, trigger)
        end_branches(step, [branch], LEFT)
        self._joins.append((parent, transition.to))

    def _merge(self, branch: Branch, transition: Transition | None) -> None:
        if branch.parameters is None:
            return
        parent = self.step.state.parent(branch)
        theirs, chosen = self.step.parameters(parent), transition.merge if transition else None
        taken = {
            name: value
            for name, value in branch.parameters.items()
            if (theirs.get(name) is None if chosen is None else name in chosen)
        }
        self.step.replace_parameters(parent, theirs | taken)

    async def _resume_parent(self, parent: Branch, meeting: str | None) -> None:
        step = self.step
        if parent not in step.state.branches:
            return
        is_there = meeting in (None, parent.activity)
        activity = step.scheme.activities[meeting or parent.activity]
        # On these, an automatic transition means "when the work is done", and it is not.
        sharing = any(each.parameters is None for each in step.state.children(parent))
        if activity.task or activity.job or (activity.parallel and (sharing or not is_there)):
            return
        automatic = [
            each
            for each in activity.transitions
            if each.is_automatic and not (is_there and each.fork)
        ]
        chosen = await choose(Scope(step, parent), automatic)
        if chosen:
            self._joins = [join for join in self._joins if join[0] is not parent]
        self.follow(parent, chosen)

    def _record(self, row: HistoryItem, arriving_at: str) -> None:
        if self.step.is_on_timeline(arriving_at):
            self.step.record(row)

    def _log(self, source: str, target: str, trigger: str | None) -> None:
        step = self.step
        step.state.transition_rows += 1
        step.change.transitions.append(
            Fired(
                step.state.transition_rows,
                target,
                step.now,
                source,
                trigger,
                step.actor,
                step.represented,
            )
        )
