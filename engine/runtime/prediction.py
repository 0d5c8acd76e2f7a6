"""The stages still to come, worked out when they are read. It runs no action and no job."""

import logging
from itertools import count
from typing import Any

from paraph.engine.errors import STEP_FAILURES
from paraph.engine.records import HistoryItem, HistoryKind, ProcessStatus
from paraph.engine.runtime import actors
from paraph.engine.runtime.branches import parallel_branches, start_branch
from paraph.engine.runtime.chains import follow_list
from paraph.engine.runtime.flow import choose
from paraph.engine.runtime.rounds import item_scope, items_of
from paraph.engine.runtime.scope import Scope
from paraph.engine.runtime.state import Branch
from paraph.engine.runtime.step import Step
from paraph.engine.runtime.waits import end_branches
from paraph.engine.scheme.expressions import holds
from paraph.engine.scheme.model import UNSATISFIED, Task, Transition

log = logging.getLogger(__name__)

AUTOMATIC = None, None, None  # a trigger with no command, outcome or timer


class Prediction:
    """Walks the step's branches to their ends. The step is spent afterwards."""

    def __init__(self, step: Step) -> None:
        self.step = step
        self.is_complete = step.process.status is ProcessStatus.FINALIZED
        self._visited: set[str] = set()
        self._places = count()
        self._rows: dict[int, HistoryItem] = {}

    @property
    def rows(self) -> list[HistoryItem]:
        """In the order in which the stages begin."""
        return [self._rows[place] for place in sorted(self._rows)]

    async def run(self) -> "Prediction":
        step = self.step
        step.is_prediction, step.actor, step.represented = True, None, None
        if step.process.status is ProcessStatus.IDLED:
            try:
                await self._walk(step.root)
            except STEP_FAILURES as error:
                log.debug("A prediction stopped early: %s", error.code)
        return self

    async def _walk(self, branch: Branch) -> Transition | None:
        """Gives the transition by which the branch leaves its line, if it gets that far."""
        step = self.step
        row: HistoryItem | None = None  # one that has not reached a visible state yet
        while True:
            activity = step.activity(branch)
            branch.state = step.scheme.states[branch.activity] or branch.state
            if activity.final:
                self.is_complete = True
                return None
            if branch.activity in self._visited:
                return None
            self._visited.add(branch.activity)
            step.named.clear()

            transition = await self._through_branches(branch)
            people: list[list[str]] = []
            if transition is None:
                if activity.parallel and parallel_branches(step, branch):
                    return None
                transition, people = await self._way_on(branch)
                if transition and (activity.has_work or not transition.is_automatic):
                    await self._start_forks(branch, transition)
            for allowed in people[:-1] if transition else people:
                self._add(self._row(branch, allowed), branch.activity)
            if transition is None:
                return None

            if people or row is None:
                if row:
                    self._add(row, branch.activity)
                row = self._row(branch, people[-1] if people else None)
                if people and step.scheme.history.automatic:
                    self._add(row, branch.activity)  # it stands even if the way on cannot be told
                if not people and transition.allow:
                    scope = Scope(step, branch)
                    row.allowed_to = await actors.eligible(
                        scope, transition.allow, transition.restrict
                    )
            to = transition.to or step.state.parent(branch).activity
            leaves = transition.join or step.deployment.depths[to] < branch.depth
            if (state := step.scheme.states[to]) or leaves or step.scheme.activities[to].final:
                shown = step.state.parent(branch).state if transition.join else None
                row.destination_state = state or shown or row.destination_state
                is_move = row.kind is HistoryKind.MOVE
                if not is_move or not (leaves or row.initial_state in (None, state)):
                    self._add(row, to)
                row = None
            if leaves:
                return transition
            branch.previous, branch.activity, branch.wait = branch.activity, to, None

    async def _through_branches(self, branch: Branch) -> Transition | None:
        """Walk the branch's children. Gives a transition if they take the branch elsewhere."""
        step, activity = self.step, self.step.activity(branch)
        if branch.wait is None:
            for first in activity.parallel:
                start_branch(step, branch, first)
            if not activity.has_work:
                await self._start_forks(branch, None)
        onward = None
        for child in step.state.children(branch):
            if (last := await self._walk(child)) is None:
                continue
            end_branches(step, [child], "predicted")
            if not last.join:
                onward = onward or last
            elif last.to and last.to != branch.activity:
                meeting = step.scheme.activities[last.to].transitions
                ways = [each for each in meeting if each.is_automatic and _leads_on(each)]
                onward = onward or next(iter(await choose(Scope(step, branch), ways)), None)
        return onward

    async def _start_forks(self, branch: Branch, beside: Transition | None) -> None:
        """Those that fire on entering, or else those that fire together with a transition."""
        activity = self.step.activity(branch)
        triggers = {_trigger(beside)} if beside else set()
        if beside is None or activity.has_work:
            triggers.add(AUTOMATIC)
        forks = [each for each in activity.transitions if each.fork and _trigger(each) in triggers]
        for fork in await choose(Scope(self.step, branch), forks):
            assert fork.to
            start_branch(self.step, branch, fork.to, fork)

    async def _way_on(self, branch: Branch) -> tuple[Transition | None, list[list[str]]]:
        """The first direct transition that holds, and who decides each round on the way to it."""
        step, activity = self.step, self.step.activity(branch)
        scope = Scope(step, branch)
        ways = [each for each in activity.transitions if _leads_on(each)]
        if activity.task:
            people, can_succeed = await self._rounds(branch, activity.task)
            for way in ways if can_succeed else []:
                if way.is_automatic or way.outcome not in (None, UNSATISFIED):
                    self._assume_answer(branch, activity.task, way.outcome)
                    if await choose(scope, [way]):
                        return way, people
            return None, people
        # An automatic transition would fire before anyone could act.
        chosen = await choose(scope, sorted(ways, key=lambda each: not each.is_automatic))
        if not chosen or chosen[0].command is None:
            return next(iter(chosen), None), []
        return chosen[0], [await actors.eligible(scope, chosen[0].allow, chosen[0].restrict)]

    async def _rounds(self, branch: Branch, task: Task) -> tuple[list[list[str]], bool]:
        step, wait = self.step, branch.wait
        follow_list(step, branch)
        asked: list[tuple[Any, list[str] | None]] = []
        if wait:
            asked += [
                (r.item, sorted(seat.assignee for seat in r.pending)) for r in wait.open_rounds
            ]
        items = wait.items if wait else items_of(Scope(step, branch), task.for_each)
        asked += [(item, None) for item in items]

        people, is_enough = [], False
        until = task.for_each.until if task.for_each else None
        for item, seated in asked:
            scope = item_scope(step, branch, item)
            if seated is None:
                seated = await actors.eligible(scope, task.assignee, task.restrict)
            people.append(seated)
            is_enough = is_enough or until is None or holds(until, scope)
            if is_enough and until and task.for_each and task.for_each.order == "sequential":
                break
        return people, is_enough

    def _assume_answer(self, branch: Branch, task: Task, outcome: str | None) -> None:
        action = outcome or (task.choices[0].value if task.choices else None)
        self.step.state.steps[branch.activity] = {"action": action, "outcome": action}
        self.step.state.last_answered = branch.activity

    def _row(self, branch: Branch, allowed: list[str] | None) -> HistoryItem:
        return HistoryItem(
            HistoryKind.MOVE if allowed is None else HistoryKind.DECISION,
            sort=next(self._places),
            branch=branch.name,
            initial_state=branch.state,
            destination_state=branch.state,
            allowed_to=allowed or [],
        )

    def _add(self, row: HistoryItem, arriving_at: str) -> None:
        history = self.step.scheme.history
        if history.automatic or self.step.scheme.activities[arriving_at].history:
            self._rows[row.sort] = row


def _trigger(transition: Transition) -> tuple[str | None, ...]:
    return transition.command, transition.outcome, transition.timer_name


def _leads_on(transition: Transition) -> bool:
    return transition.classifier == "direct" and transition.fork is None
