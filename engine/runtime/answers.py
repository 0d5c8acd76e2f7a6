"""Answering a task. People, substitutes, admins and agents all come this way."""

from dataclasses import dataclass
from typing import Any

from paraph.engine.access import ADMIN, Caller
from paraph.engine.clock import to_datetime
from paraph.engine.errors import Forbidden, TaskNotPending
from paraph.engine.records import HistoryItem, HistoryKind, Seat, TaskStatus
from paraph.engine.runtime import actors, policy, responses
from paraph.engine.runtime.chains import follow_list
from paraph.engine.runtime.flow import Flow
from paraph.engine.runtime.parameters import refuse
from paraph.engine.runtime.policy import Verdict
from paraph.engine.runtime.rounds import (
    NO_LONGER_ELIGIBLE,
    close_round,
    fit_for_seat,
    is_agent,
    item_scope,
    open_rounds,
    quorum_of,
    reseat,
    task_of,
)
from paraph.engine.runtime.state import Branch, Round
from paraph.engine.runtime.step import Step
from paraph.engine.scheme.expressions import holds
from paraph.engine.scheme.model import UNSATISFIED, Task
from paraph.engine.values import check_text

DEFAULT_CONFIDENCE: float = Task.model_fields["min_confidence"].default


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


def require_unused_vote(caller: Caller, place: Place) -> None:
    if {caller.identity_id, place.seat.assignee} & place.round.voters:
        raise Forbidden("Each person votes once in a round. Reassign this task to someone else.")


async def complete(
    step: Step,
    caller: Caller,
    place: Place,
    response: Any,
    confidence: float | None,
    reasoning: str | None = None,
) -> bool:
    """Take an answer, or escalate an agent's that is not sure enough. True if the process moved."""
    ask, seat, me = place.round.ask, place.seat, caller.identity_id
    require_pending(step, seat)
    await act_for_holder(step, caller, place)
    if ask.claimed_by and ask.claimed_by != seat.assignee and not caller.has(ADMIN):
        raise Forbidden(f"{step.name_of(ask.claimed_by)} has claimed this task.")
    require_unused_vote(caller, place)

    by_agent = is_agent(step, me) or (seat.is_agent and me == seat.assignee)
    doubt = _doubt(step, place, confidence) if by_agent else None
    if doubt and response is None:
        await escalate(step, place, "The agent gave no answer.", None)
        return False
    refuse(responses.problems(ask, response))
    if doubt:
        draft = {"response": response, "confidence": confidence, "reasoning": reasoning}
        await escalate(step, place, doubt, draft)
        return False
    if by_agent and confidence is not None:
        response = responses.from_agent(ask, response, confidence, reasoning)
    step.comment = responses.comment_in(response)
    check_text(step.comment, "response.comment", step.limits)
    return await _vote(step, me, place, response)


def _doubt(step: Step, place: Place, confidence: float | None) -> str | None:
    needed = task_of(step, place.branch).min_confidence if place.branch else DEFAULT_CONFIDENCE
    if confidence is not None and confidence >= needed:
        return None
    gave = "no confidence" if confidence is None else f"a confidence of {confidence:g}"
    return f"The agent gave {gave}; {needed:g} is needed."


async def _vote(step: Step, voter: str, place: Place, response: Any) -> bool:
    branch, round, seat = place.branch, place.round, place.seat
    allowed = sorted(each.assignee for each in round.pending)
    seat.status, seat.response = TaskStatus.COMPLETED, response
    seat.completed_by, seat.responded_at = voter, step.now
    round.seats.remove(seat)
    round.seats.append(seat)  # answers keep their order
    round.ask.claimed_by = None
    step.admit(voter)
    step.save(round, seat)
    verdict, task_id = _count(step, place), step.task_id(seat)
    if branch is None:
        step.state.questions.remove(round)
        step.record(step.row(HistoryKind.COMMENT, None, trigger_name="Answer", task_id=task_id))
        return False

    row = step.decide(branch, policy.outcome_of(round, seat), allowed)
    row.task_id = task_id
    if verdict and task_of(step, branch).for_each:
        outcome = _chain_outcome(step, branch, round, verdict.outcome)
        verdict = Verdict(outcome, verdict.seat) if outcome else None
    if verdict:
        await _resume(step, branch, round, verdict, row)
    elif step.is_on_timeline(branch.activity):
        step.record(row)
    return verdict is not None


def _count(step: Step, place: Place) -> Verdict | None:
    """Count the answer, and close the round if it decides."""
    branch, round, seat = place.branch, place.round, place.seat
    condition = task_of(step, branch).response_condition if branch else None
    seat.qualifies = True
    if branch and condition:
        so_far = [responses.answer_of(round, each) for each in round.answered]
        scope = item_scope(step, branch, round.item)
        seat.qualifies = holds(condition, scope.including(response=so_far[-1], responses=so_far))
    count = policy.progress(round, quorum_of(step, branch, round))
    if round.ask.group:
        round.ask.group = count
    if verdict := policy.verdict(round, count, by_condition=condition is not None):
        count.satisfied = verdict.outcome != UNSATISFIED
        round.output = responses.output_of(round, verdict)
        close_round(step, round, TaskStatus.CANCELLED, "group_completed")
    return verdict


async def _resume(
    step: Step, branch: Branch, round: Round, verdict: Verdict, row: HistoryItem
) -> None:
    assert branch.wait
    output = round.output
    if task_of(step, branch).for_each:
        rounds = [each.output for each in branch.wait.rounds if each.output]
        output = responses.output_of(round, verdict, rounds=rounds)
    for other in branch.wait.open_rounds:
        close_round(step, other, TaskStatus.CANCELLED, "group_completed")
    step.state.steps[branch.activity] = output
    step.state.last_answered = branch.activity
    flow = Flow(step)
    await flow.conclude(branch, verdict.outcome, row)
    await flow.run()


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
    """Pass an agent's task on. With nobody to take it, it stays, and says why."""
    branch, round, seat, agent = place.branch, place.round, place.seat, step.actor
    assert agent
    seat.escalated_from, seat.escalated_at = agent, step.now
    seat.escalation_reason, seat.suggestion = reason, draft
    # An agent that only stands in for the holder leaves the task with them.
    if agent == seat.assignee:
        seat.passed_by = sorted({*seat.passed_by, agent})
        if round.ask.claimed_by == agent:
            round.ask.claimed_by = None
    step.save(round, seat)
    await reseat(step, branch, round)
    step.comment = reason
    row = step.row(HistoryKind.ESCALATION, branch, trigger_name="Escalate")
    holders = {each.assignee for each in round.pending if each.escalated_from == agent}
    row.allowed_to, row.task_id = sorted(holders - {agent}), step.task_id(seat)
    step.record(row)
