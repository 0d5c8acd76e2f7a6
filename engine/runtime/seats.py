"""Finding a task in its process, and who may act on it now."""

from dataclasses import dataclass

from paraph.engine.access import ADMIN, Caller
from paraph.engine.clock import to_datetime
from paraph.engine.directory.roster import Roster
from paraph.engine.errors import Forbidden, TaskNotPending
from paraph.engine.records import Seat, Task, TaskStatus
from paraph.engine.runtime import actors
from paraph.engine.runtime.chains import follow_list
from paraph.engine.runtime.rounds import (
    NO_LONGER_ELIGIBLE,
    fit_for_seat,
    item_scope,
    reseat,
    task_of,
)
from paraph.engine.runtime.state import Branch, Round
from paraph.engine.runtime.step import Step


@dataclass(slots=True)
class Place:
    """Where a task sits in its process."""

    branch: Branch | None
    round: Round
    seat: Seat


class RoundIsOver(Exception):
    """The process no longer holds the task. Its stored record says what became of it."""


async def find_seat(step: Step, number: int) -> Place:
    """The task's seat, after the directory has had its say: permission is checked live."""
    for branch, round in step.state.open_rounds():
        for seat in round.seats:
            if seat.number == number and not step.is_halted:
                if (due_at := round.ask.due_at) is not None and due_at <= step.now:
                    raise TaskNotPending(f"The task expired at {to_datetime(due_at).isoformat()}.")
                step.change.deadline = due_at
                if branch and branch.wait:
                    follow_list(step, branch)
                    if round not in branch.wait.rounds:
                        raise not_eligible(step, seat.assignee)
                await reseat(step, branch, round)
                return Place(branch, round, seat)
    raise RoundIsOver


def not_eligible(step: Step, identity_id: str) -> Forbidden:
    return Forbidden(f"{step.name_of(identity_id)} is no longer eligible for this task.")


def require_pending(step: Step, seat: Seat) -> None:
    if seat.cancellation_reason == NO_LONGER_ELIGIBLE:
        raise not_eligible(step, seat.assignee)
    if seat.status is not TaskStatus.PENDING:
        raise not_pending(step.around.roster, seat)


def not_pending(roster: Roster, task: Seat | Task) -> TaskNotPending:
    if task.completed_by:
        return TaskNotPending(f"{roster[task.completed_by].name} has already answered the task.")
    reason = f" ({task.cancellation_reason})" if task.cancellation_reason else ""
    return TaskNotPending(f"The task is {task.status}{reason}, so it takes no answer.")


async def act_for_holder(step: Step, caller: Caller, place: Place) -> None:
    """Let the holder, their substitute or an admin act on the seat, and nobody else."""
    actor, holder = caller.identity_id, place.seat.assignee
    step.represented = holder
    if actor == holder:
        return
    if step.directory.substitute(holder) == actor:
        is_fit = bool(await fit_for_seat(step, place.branch, place.round, {actor}))
    elif not caller.has(ADMIN):
        raise Forbidden(f"The task is for {step.name_of(holder)}, their substitute or an admin.")
    elif place.branch:
        scope = item_scope(step, place.branch, place.round.item)
        restrict = task_of(step, place.branch).restrict
        is_fit = bool(await actors.unrestricted(scope, restrict, {actor}))
    else:
        is_fit = True
    if not is_fit:
        raise Forbidden(
            "You cannot decide this for another: it is your own, or you are restricted."
        )


def require_unused_vote(caller: Caller, place: Place) -> None:
    if {caller.identity_id, place.seat.assignee} & place.round.voters:
        raise Forbidden("Each person votes once in a round. Reassign this task to someone else.")
