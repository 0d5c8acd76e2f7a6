"""Opening a task's rounds, and keeping their seats in line with the directory."""

from collections.abc import Set
from hashlib import blake2b
from typing import Any

from paraph.engine.directory.identity import IdentityKind
from paraph.engine.errors import ExecutionFailed, LimitExceeded
from paraph.engine.records import Ask, Seat, TaskOption, TaskStatus
from paraph.engine.runtime import actors
from paraph.engine.runtime.policy import as_count, progress
from paraph.engine.runtime.scope import Scope
from paraph.engine.runtime.state import Branch, Round, Wait
from paraph.engine.runtime.step import Step
from paraph.engine.scheme.expressions import evaluate, render, render_text
from paraph.engine.scheme.model import ForEach, Task

NO_LONGER_ELIGIBLE = "no_longer_eligible"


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


async def escalation_targets(step: Step, branch: Branch | None, round: Round) -> list[str]:
    if branch is None:
        return []
    scope, task = item_scope(step, branch, round.item), task_of(step, branch)
    named = await actors.eligible(scope, task.escalation_assignee, None)
    return sorted(await fit_for_seat(step, branch, round, set(named)))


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
    named, members, is_group = await _members(step, branch, round)
    handed_on = {seat.assignee for seat in round.seats if seat.assignee != seat.member}
    still_fit = await fit_for_seat(step, branch, round, handed_on) if handed_on else handed_on
    for seat in round.pending:
        if seat.assignee not in (members if seat.assignee == seat.member else still_fit):
            _vacate(step, round, seat, TaskStatus.CANCELLED, NO_LONGER_ELIGIBLE)

    seated, vacant = round.voters, {}
    for seat in round.seats:
        if seat.status is TaskStatus.CANCELLED:
            vacant[seat.member] = seat
        else:
            seated |= {seat.member, seat.assignee}
    for member in sorted(members - seated):
        hand_over(step, round, vacant.get(member) or _new_seat(step, branch, round, member), member)

    if not round.seats and not is_group:
        # The one assignee has left. An empty seat gives an admin something to reassign.
        for leaver in named - set(filter(step.directory.is_active, named)):
            seat = _new_seat(step, branch, round, leaver)
            _vacate(step, round, seat, TaskStatus.CANCELLED, NO_LONGER_ELIGIBLE)

    if is_group or round.ask.group or len(round.seats) > 1:
        count = progress(round, quorum_of(step, branch, round))
        if count != round.ask.group:
            round.ask.group = count
            step.change.rounds[round.number] = round


async def _members(
    step: Step, branch: Branch | None, round: Round
) -> tuple[Set[str], Set[str], bool]:
    """Whom the round's assignee names, who of them may answer, and whether it is a group."""
    if branch is None:
        assert round.asked
        _, kind, name = round.asked.split("/", 2)
        named = (step.directory.members(name) or set()) if kind == "groups" else {name}
        if len(named) > (limit := step.limits.wait_identities):
            raise LimitExceeded(f"The group '{name}' is too large.", "wait_identities", limit)
        return named, set(filter(step.directory.is_active, named)), kind == "groups"
    scope, task = item_scope(step, branch, round.item), task_of(step, branch)
    named = await actors.named_by(scope, task.assignee)
    members = await actors.permitted(scope, task.assignee, task.restrict, named)
    if round.escalated is not None:
        members = members | set(await escalation_targets(step, branch, round))
    rules = {actors.definition(scope, actor).rule for actor in task.assignee.actors}
    return named, members, "group" in rules or task.group_completion != "any"


def _new_seat(step: Step, branch: Branch | None, round: Round, member: str) -> Seat:
    addressed = task_of(step, branch).assignee.actors if branch else [round.asked]
    is_agent = _is_agent(step, member) or f"/agents/{member}" in addressed
    instance = blake2b(step.process.key.to_bytes(8), digest_size=6).hexdigest()
    name = f"task-{round.ask.step_id or 'question'}-{instance}-it{round.iteration}"
    path = f"/{'agents' if is_agent else 'users'}/{member}/inbox/{name}"
    seat = Seat(step.state.next_number(), path, member, member, step.now, is_agent=is_agent)
    if round.escalated is not None:
        first = next(other for other in round.seats if other.number == round.escalated)
        seat.escalated_from, seat.escalated_at = first.escalated_from, first.escalated_at
        seat.escalation_reason, seat.suggestion = first.escalation_reason, first.suggestion
    round.seats.append(seat)
    return seat


def hand_over(step: Step, round: Round, seat: Seat, to: str) -> None:
    """Put the seat, pending, in someone's hands."""
    if to != seat.assignee:
        if round.ask.claimed_by == seat.assignee:
            round.ask.claimed_by = to
        seat.assignee, seat.is_agent = to, _is_agent(step, to)
    seat.status, seat.cancellation_reason = TaskStatus.PENDING, None
    step.admit(to)
    step.save(round, seat)
    if step.directory.standing(to).model:
        step.change.consultations.append(step.task_id(seat))


def _is_agent(step: Step, identity_id: str) -> bool:
    return step.directory.standing(identity_id).kind is IdentityKind.AGENT
