"""Changing who holds a task: claim, release and reassign."""

from paraph.engine.access import ADMIN, Caller
from paraph.engine.errors import Conflict, Forbidden, InvalidInput
from paraph.engine.records import HistoryKind
from paraph.engine.runtime.rounds import (
    NO_LONGER_ELIGIBLE,
    fit_for_seat,
    hand_over,
    reseat,
    task_of,
)
from paraph.engine.runtime.seats import (
    Place,
    act_for_holder,
    not_eligible,
    require_pending,
    require_unused_vote,
)
from paraph.engine.runtime.step import Step


async def claim(step: Step, caller: Caller, place: Place) -> None:
    ask, holder = place.round.ask, place.seat.assignee
    require_pending(step, place.seat)
    await act_for_holder(step, caller, place)
    if place.branch and task_of(step, place.branch).group_completion != "any":
        raise InvalidInput.at("taskId", "Several must answer this task, so nobody can claim it.")
    require_unused_vote(caller, place)
    if ask.claimed_by is None:
        ask.claimed_by = holder
        _record(step, place, "Claim", [holder])
    elif ask.claimed_by != holder:
        raise Conflict(f"{step.name_of(ask.claimed_by)} has already claimed this task.")


async def release(step: Step, caller: Caller, place: Place) -> None:
    ask = place.round.ask
    require_pending(step, place.seat)
    await act_for_holder(step, caller, place)
    if ask.claimed_by is None:
        return
    if ask.claimed_by != place.seat.assignee and not caller.has(ADMIN):
        raise Forbidden(f"Only {step.name_of(ask.claimed_by)} or an admin can release this task.")
    ask.claimed_by = None
    _record(step, place, "Release", sorted(seat.assignee for seat in place.round.pending))


async def reassign(step: Step, caller: Caller, place: Place, to: str) -> None:
    round, seat = place.round, place.seat
    fills_empty_seat = seat.cancellation_reason == NO_LONGER_ELIGIBLE and caller.has(ADMIN)
    if not fills_empty_seat:
        require_pending(step, seat)
    if caller.identity_id != seat.assignee:
        caller.require(ADMIN, "Reassigning someone else's task")
    name = step.name_of(to)
    if to in round.voters or any(other.assignee == to for other in round.pending):
        raise Forbidden(f"{name} already has a seat in this round, and each person has one.")
    if not await fit_for_seat(step, place.branch, round, {to}):
        raise Forbidden(
            f"{name} cannot be given this task: they are inactive, restricted, or asked for it."
        )
    if step.around.roster[to].model:
        caller.require(ADMIN, "Handing a task to a model")
    step.represented = seat.assignee
    hand_over(step, round, seat, to)
    # Someone who has lost this very seat, by leaving the group, cannot be given it back.
    await reseat(step, place.branch, round)
    if seat.assignee != to or seat not in round.pending:
        raise not_eligible(step, to)
    _record(step, place, "Reassign", [to])


def _record(step: Step, place: Place, what: str, now_with: list[str]) -> None:
    step.save(place.round, place.seat)
    row = step.row(HistoryKind.REASSIGNMENT, place.branch, trigger_name=what)
    row.allowed_to, row.task_id = now_with, step.task_id(place.seat)
    step.record(row)
