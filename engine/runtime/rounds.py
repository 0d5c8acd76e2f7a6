"""Opening a task's rounds, and keeping their seats in line with the directory."""

from collections.abc import Set
from hashlib import blake2b
from typing import Any, NamedTuple

from msgspec.structs import replace

from paraph.engine.directory.identity import IdentityKind
from paraph.engine.errors import ExecutionFailed, LimitExceeded
from paraph.engine.records import Ask, Seat, TaskOption, TaskStatus
from paraph.engine.runtime import actors
from paraph.engine.runtime.policy import as_count, progress
from paraph.engine.runtime.scope import Scope
from paraph.engine.runtime.state import Branch, Round, Wait
from paraph.engine.runtime.step import Step
from paraph.engine.scheme.expressions import evaluate, render, render_text
from paraph.engine.scheme.model import ForEach, Task, Who

NO_LONGER_ELIGIBLE = "no_longer_eligible"


class Assignees(NamedTuple):
    """Whom a round is put to, as the directory stands."""

    named: Set[str]
    members: Set[str]  # those of them who may answer
    agents: Set[str]  # those named as `/agents/ID`, who need not be in the directory
    is_group: bool


def task_of(step: Step, branch: Branch) -> Task:
    task = step.activity(branch).task
    assert task
    return task


def item_scope(step: Step, branch: Branch, item: Any) -> Scope:
    for_each = task_of(step, branch).for_each
    return Scope(step, branch, {for_each.as_: item} if for_each else None)


def items_of(scope: Scope, for_each: ForEach | None) -> list[Any]:
    """What a task is repeated for. A plain task is asked once."""
    if for_each is None:
        return [None]
    items = evaluate(for_each.over, scope)
    if not isinstance(items, list):
        raise ExecutionFailed(f"`over: {for_each.over}` must give a list, not {items!r:.60}.")
    if len(items) > (limit := scope.step.limits.wait_identities):
        raise LimitExceeded(f"`{for_each.over}` has too many items.", "wait_identities", limit)
    return list(items)


def open_rounds(step: Step, branch: Branch, wait: Wait) -> None:
    """Ask for the next item, or for all of them at once."""
    for_each = task_of(step, branch).for_each
    count = len(wait.items) if for_each and for_each.order == "parallel" else 1
    due, wait.items = wait.items[:count], wait.items[count:]
    for item in due:
        iteration = step.state.iterations.get(branch.activity, 0)
        step.state.iterations[branch.activity] = iteration + 1
        ask = _ask(item_scope(step, branch, item), wait)
        wait.rounds.append(Round(step.state.next_number(), ask, iteration, item))


def _ask(scope: Scope, wait: Wait) -> Ask:
    step, branch = scope.step, scope.branch
    task = task_of(step, branch)
    priority = render(task.priority, scope)
    return Ask(
        task_type=task.task_type,
        title=render_text(task.title or step.scheme.title or "", scope) or step.scheme.name,
        description=task.description and render_text(task.description, scope),
        priority=wait.priority if priority is None else as_count(priority, "A priority", 5),
        options=[
            TaskOption(
                each.value, render_text(str(each.label or ""), scope) or each.value, each.style
            )
            for each in task.choices
        ],
        input_schema=task.input_schema,
        data=render(task.data, scope),
        step_id=branch.activity,
        due_at=wait.due_at,
    )


def close_round(step: Step, round: Round, status: TaskStatus, reason: str | None = None) -> None:
    for seat in round.pending:
        _vacate(step, round, seat, status, reason)


def _vacate(step: Step, round: Round, seat: Seat, status: TaskStatus, reason: str | None) -> None:
    seat.status, seat.cancellation_reason = status, reason
    if round.ask.claimed_by == seat.assignee:
        round.ask.claimed_by = None
    step.save(round, seat)


async def fit_for_seat(step: Step, branch: Branch | None, round: Round, ids: Set[str]) -> Set[str]:
    """Those of them who may be handed a seat of this round, or stand in for its holder."""
    if branch is None:
        # Nobody answers their own question through a side door.
        return set(filter(step.directory.is_active, ids)) - {round.ask.created_by}
    scope = item_scope(step, branch, round.item)
    return await actors.fit_to_take_over(scope, task_of(step, branch).restrict, ids)


def quorum_of(step: Step, branch: Branch | None, round: Round) -> int | None:
    """How many answers decide the round. None means everyone's."""
    if branch is None or (task := task_of(step, branch)).group_completion == "any":
        return 1
    if task.group_completion == "all":
        return None
    quorum = render(task.group_quorum, item_scope(step, branch, round.item))
    return as_count(quorum, "group_quorum", step.limits.wait_identities)


async def reseat(step: Step, branch: Branch | None, round: Round) -> None:
    """Give joiners a seat and take unanswered ones from leavers. This never decides a round."""
    assignees = await _assignees(step, branch, round)
    await _unseat_leavers(step, branch, round, assignees.members)
    _seat_joiners(step, round, assignees)
    if branch and any(seat.passed_by for seat in round.seats):
        await _follow_escalation(step, branch, round)
    if assignees.is_group or round.ask.group or len(round.pending) > 1:
        count = progress(round, quorum_of(step, branch, round))
        if count != round.ask.group:
            round.ask.group = count
            step.change.rounds[round.number] = round


async def _assignees(step: Step, branch: Branch | None, round: Round) -> Assignees:
    if branch is None:
        assert round.asked
        _, kind, name = round.asked.split("/", 2)
        named = (step.directory.members(name) or set()) if kind == "groups" else {name}
        if len(named) > (limit := step.limits.wait_identities):
            raise LimitExceeded(f"The group '{name}' is too large.", "wait_identities", limit)
        active = set(filter(step.directory.is_active, named))
        return Assignees(named, active, named if kind == "agents" else set(), kind == "groups")
    if round.unlisted:
        return Assignees(set(), set(), set(), is_group=False)
    scope, task = item_scope(step, branch, round.item), task_of(step, branch)
    named = await actors.named_by(scope, task.assignee)
    members = await actors.permitted(scope, task.assignee, task.restrict, named)
    paths = [actor for actor in task.assignee.actors if actor.startswith("/agents/")]
    agents = await actors.named_by(scope, Who(any=paths)) if paths else set()
    rules = {actors.definition(scope, actor).rule for actor in task.assignee.actors}
    return Assignees(named, members, agents, "group" in rules or task.group_completion != "any")


async def _unseat_leavers(
    step: Step, branch: Branch | None, round: Round, members: Set[str]
) -> None:
    pending = [seat for seat in round.pending if seat.assignee != seat.escalated_to]
    handed_on = {seat.assignee for seat in pending if seat.assignee != seat.member}
    still_fit = await fit_for_seat(step, branch, round, handed_on) if handed_on else handed_on
    for seat in pending:
        if seat.assignee not in (members if seat.assignee == seat.member else still_fit):
            _vacate(step, round, seat, TaskStatus.CANCELLED, NO_LONGER_ELIGIBLE)


def _seat_joiners(step: Step, round: Round, assignees: Assignees) -> None:
    """An empty seat goes back to its member, but never to an agent that has given it up."""
    seated, vacant = round.voters, {}
    for seat in round.seats:
        if seat.status is not TaskStatus.CANCELLED:
            seated |= {seat.member, seat.assignee}
        elif seat.member in seat.passed_by:
            seated.add(seat.member)
        else:
            vacant[seat.member] = seat
    for member in sorted(assignees.members - seated):
        seat = vacant.get(member) or _new_seat(step, round, member, assignees)
        seat.escalated_to = None
        hand_over(step, round, seat, member)

    if not round.seats and not assignees.is_group:
        # The one assignee has left. An empty seat gives an admin something to reassign.
        for leaver in sorted(assignees.named):
            if not step.directory.is_active(leaver):
                seat = _new_seat(step, round, leaver, assignees)
                _vacate(step, round, seat, TaskStatus.CANCELLED, NO_LONGER_ELIGIBLE)


async def _follow_escalation(step: Step, branch: Branch, round: Round) -> None:
    """Seats that agents gave up follow `escalation_assignee`, as the others follow `assignee`.

    Where one answer decides, all whom it names are asked. Elsewhere a seat stays one vote.
    """
    scope, task = item_scope(step, branch, round.item), task_of(step, branch)
    named = await actors.eligible(scope, task.escalation_assignee, None)
    targets = await fit_for_seat(step, branch, round, set(named))
    for seat in round.pending:
        if seat.assignee == seat.escalated_to and seat.assignee not in targets:
            _vacate(step, round, seat, TaskStatus.CANCELLED, NO_LONGER_ELIGIBLE)

    given_up = [seat for seat in round.seats if seat.passed_by]
    spare = [
        seat
        for seat in given_up
        if seat.status is TaskStatus.CANCELLED
        or (seat.status is TaskStatus.PENDING and seat.assignee == seat.escalated_from)
    ]
    busy = {who for seat in round.pending for who in (seat.assignee, seat.escalated_to)}
    busy |= round.voters | {agent for seat in given_up for agent in seat.passed_by}
    asks_all = quorum_of(step, branch, round) == 1
    for target in sorted(targets - busy):
        if not (spare or asks_all):
            break
        seat = spare.pop(0) if spare else _copy_of(step, round, given_up[0], target)
        seat.escalated_to = target
        hand_over(step, round, seat, target)


def _new_seat(step: Step, round: Round, member: str, assignees: Assignees) -> Seat:
    agent = member in assignees.agents or is_agent(step, member)
    path = _path(step, round, member, agent)
    seat = Seat(step.state.next_number(), path, member, member, step.now, is_agent=agent)
    round.seats.append(seat)
    return seat


def _copy_of(step: Step, round: Round, escalated: Seat, holder: str) -> Seat:
    number, agent = step.state.next_number(), is_agent(step, holder)
    # The holder may have had a seat of their own in this round, with the plain path.
    path = f"{_path(step, round, holder, agent)}-{number}"
    seat = replace(escalated, number=number, path=path, assignee=holder, is_agent=agent)
    seat.created_at, seat.qualifies = step.now, False
    seat.response = seat.completed_by = seat.responded_at = None
    round.seats.append(seat)
    return seat


def _path(step: Step, round: Round, holder: str, agent: bool) -> str:
    instance = blake2b(step.process.key.to_bytes(8), digest_size=6).hexdigest()
    name = f"task-{round.ask.step_id or 'question'}-{instance}-it{round.iteration}"
    return f"/{'agents' if agent else 'users'}/{holder}/inbox/{name}"


def hand_over(step: Step, round: Round, seat: Seat, to: str) -> None:
    """Put the seat, pending, in someone's hands."""
    if to != seat.assignee:
        if round.ask.claimed_by == seat.assignee and seat.status is TaskStatus.PENDING:
            round.ask.claimed_by = to
        seat.assignee, seat.is_agent = to, is_agent(step, to)
    seat.status, seat.cancellation_reason = TaskStatus.PENDING, None
    step.admit(to)
    step.save(round, seat)
    if step.directory.standing(to).model:
        step.change.consultations.append(step.task_id(seat))


def is_agent(step: Step, identity_id: str) -> bool:
    return step.directory.standing(identity_id).kind is IdentityKind.AGENT
