"""Answering a task. People, substitutes, admins and agents all come this way."""

from dataclasses import dataclass
from typing import Any

from paraph.engine.access import ADMIN, Caller
from paraph.engine.clock import to_datetime
from paraph.engine.errors import Forbidden, Problem, TaskNotPending, did_you_mean
from paraph.engine.records import Ask, HistoryItem, HistoryKind, Seat, TaskStatus
from paraph.engine.runtime import actors, policy
from paraph.engine.runtime.flow import Flow
from paraph.engine.runtime.parameters import refuse
from paraph.engine.runtime.rounds import (
    NO_LONGER_ELIGIBLE,
    close_round,
    escalation_targets,
    fit_for_seat,
    hand_over,
    item_scope,
    open_rounds,
    quorum_of,
    reseat,
    task_of,
)
from paraph.engine.runtime.state import Branch, Round
from paraph.engine.runtime.step import Step
from paraph.engine.scheme.expressions import holds
from paraph.engine.scheme.json_schema import Validator
from paraph.engine.scheme.model import RESERVED_NAMES, UNSATISFIED, Task

DEFAULT_CONFIDENCE: float = Task.model_fields["min_confidence"].default
# The engine adds these to an answer, unless a form has a field of that name.
ADDED_NAMES = frozenset({"group", "confidence", "outcome", "rounds"})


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
                await reseat(step, branch, round)
                return Place(branch, round, seat)
    raise RoundIsOver


def require_pending(step: Step, seat: Seat) -> None:
    if seat.cancellation_reason == NO_LONGER_ELIGIBLE:
        raise Forbidden(f"{step.name_of(seat.assignee)} is no longer eligible for this task.")
    if seat.completed_by:
        raise TaskNotPending(f"{step.name_of(seat.completed_by)} has already answered the task.")
    if seat.status is not TaskStatus.PENDING:
        reason = f" ({seat.cancellation_reason})" if seat.cancellation_reason else ""
        raise TaskNotPending(f"The task is {seat.status}{reason}.")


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


def response_problems(ask: Ask, response: Any) -> list[Problem]:
    fields = response if isinstance(response, dict) else {}
    declared = (ask.input_schema or {}).get("properties", {})
    problems = [
        Problem(f"response.{name}", f"'{name}' is one of the engine's own names. Leave it out.")
        for name in fields
        if name in RESERVED_NAMES or (name in ADDED_NAMES and name not in declared)
    ]
    if ask.options:
        values, action = [option.value for option in ask.options], fields.get("action")
        if action not in values:
            wrong = "An `action` is needed" if action is None else f"{action!r:.100} is no option"
            hint = did_you_mean(action, values) if isinstance(action, str) else ""
            message = f"{wrong}. The options are: {', '.join(values)}.{hint}"
            problems.append(Problem("response.action", message))
        if not isinstance(fields.get("comment"), str | None):
            problems.append(Problem("response.comment", "A comment must be text."))
        # Beside options, a form holds the other fields.
        response = {
            k: v for k, v in fields.items() if k in declared or k not in ("action", "comment")
        }
    if ask.input_schema is not None:
        problems += Validator(ask.input_schema).problems(response, "response")
    return problems


async def complete(
    step: Step,
    caller: Caller,
    place: Place,
    response: Any,
    confidence: float | None,
    reasoning: str | None = None,
) -> bool:
    """Take an answer. True if it moved the process on."""
    branch, round, seat = place.branch, place.round, place.seat
    require_pending(step, seat)
    await act_for_holder(step, caller, place)
    if round.ask.claimed_by not in (None, seat.assignee) and not caller.has(ADMIN):
        raise Forbidden(f"{step.name_of(round.ask.claimed_by or '')} has claimed this task.")
    if {caller.identity_id, seat.assignee} & round.voters:
        raise Forbidden("Each person votes once in a round. Reassign this task to someone else.")
    refuse(response_problems(round.ask, response))

    is_agent = step.directory.standing(caller.identity_id).kind == "agent"
    if is_agent or (seat.is_agent and caller.identity_id == seat.assignee):
        needed = task_of(step, branch).min_confidence if branch else DEFAULT_CONFIDENCE
        if confidence is None or confidence < needed:
            gave = "no confidence" if confidence is None else f"a confidence of {confidence:g}"
            draft = {"response": response, "confidence": confidence, "reasoning": reasoning}
            await escalate(step, place, f"The agent gave {gave}; {needed:g} is needed.", draft)
            return False
        seat.confidence = confidence

    allowed = sorted(each.assignee for each in round.pending)
    comment = response.get("comment") if isinstance(response, dict) else None
    step.comment = comment if isinstance(comment, str) else reasoning
    seat.status, seat.response = TaskStatus.COMPLETED, response
    seat.completed_by, seat.responded_at = caller.identity_id, step.now
    round.seats.append(round.seats.pop(round.seats.index(seat)))  # answers keep their order
    round.ask.claimed_by = None
    step.admit(caller.identity_id)
    step.save(round, seat)
    _count(step, branch, round, seat)

    if branch is None:
        step.state.questions.remove(round)
        step.comment = step.comment or (response if isinstance(response, str) else None)
        task_id = step.task_id(seat)
        step.record(step.row(HistoryKind.COMMENT, None, trigger_name="Answer", task_id=task_id))
        return False
    row = step.decide(branch, policy.outcome_of(round, seat), allowed)
    row.task_id = step.task_id(seat)
    return await _go_on(step, branch, round, row)


def _count(step: Step, branch: Branch | None, round: Round, seat: Seat) -> None:
    """Count the answer, and close the round if it decides."""
    condition = task_of(step, branch).response_condition if branch else None
    seat.qualifies = True
    if branch and condition:
        responses = [policy.answer_of(round, each) for each in round.answered]
        scope = item_scope(step, branch, round.item)
        seat.qualifies = holds(
            condition, scope.including(response=responses[-1], responses=responses)
        )
    count = policy.progress(round, quorum_of(step, branch, round))
    if round.ask.group:
        round.ask.group = count
    if decided := policy.verdict(round, count, by_condition=condition is not None):
        count.satisfied = decided[0] != UNSATISFIED
        round.output = policy.output_of(round, *decided)
        close_round(step, round, TaskStatus.CANCELLED, "group_completed")


async def _go_on(step: Step, branch: Branch, round: Round, row: HistoryItem) -> bool:
    wait, for_each = branch.wait, task_of(step, branch).for_each
    assert wait
    outcome = round.output["outcome"] if round.output else None
    if for_each and outcome is not None:
        outcome = _chain_outcome(step, branch, round, outcome)
    if outcome is None:
        if step.is_on_timeline(branch.activity):
            step.record(row)
        return False

    assert round.output
    output = round.output | {"outcome": outcome}
    if for_each:
        output["rounds"] = [each.output for each in wait.rounds if each.output]
    for other in wait.open_rounds:
        close_round(step, other, TaskStatus.CANCELLED, "group_completed")
    step.state.steps[branch.activity] = output
    step.state.last_answered = branch.activity
    flow = Flow(step)
    await flow.conclude(branch, outcome, row)
    await flow.run()
    return True


def _chain_outcome(step: Step, branch: Branch, round: Round, outcome: str) -> str | None:
    """The outcome of a whole `for_each` after one of its rounds, or None if more are to come."""
    wait, for_each = branch.wait, task_of(step, branch).for_each
    assert wait and for_each
    if outcome != policy.first_outcome(round):
        return UNSATISFIED
    if wait.open_rounds:
        return None
    asked = wait.rounds if for_each.order == "parallel" else [round]
    until = for_each.until
    if until and any(holds(until, item_scope(step, branch, each.item)) for each in asked):
        return outcome
    if wait.items:
        open_rounds(step, branch, wait)
        return None
    return UNSATISFIED if until else outcome


async def escalate(step: Step, place: Place, reason: str, draft: dict[str, Any] | None) -> None:
    """Pass an agent's task to a person. With nobody to take it, it stays, and says why."""
    branch, round, seat = place.branch, place.round, place.seat
    seat.escalated_from, seat.escalated_at = seat.assignee, step.now
    seat.escalation_reason, seat.suggestion = reason, draft
    step.save(round, seat)
    busy = round.voters | {each.assignee for each in round.pending}
    targets = [each for each in await escalation_targets(step, branch, round) if each not in busy]
    if targets:
        hand_over(step, round, seat, targets[0])
        if len(targets) > 1 and quorum_of(step, branch, round) == 1:
            round.escalated = seat.number
    step.comment = reason
    task_id = step.task_id(seat)
    step.record(
        step.row(
            HistoryKind.ESCALATION,
            branch,
            trigger_name="Escalate",
            allowed_to=targets,
            task_id=task_id,
        )
    )
