"""Answering a task. People, substitutes, admins and agents all come this way."""

from typing import Any

from paraph.engine.access import ADMIN, Caller
from paraph.engine.errors import Forbidden
from paraph.engine.records import HistoryItem, HistoryKind, TaskStatus
from paraph.engine.runtime import policy, responses
from paraph.engine.runtime.flow import Flow
from paraph.engine.runtime.parameters import refuse
from paraph.engine.runtime.policy import Verdict
from paraph.engine.runtime.rounds import (
    close_round,
    is_agent,
    item_scope,
    open_rounds,
    quorum_of,
    reseat,
    task_of,
)
from paraph.engine.runtime.seats import Place, act_for_holder, require_pending, require_unused_vote
from paraph.engine.runtime.state import Branch, Round
from paraph.engine.runtime.step import Step
from paraph.engine.scheme.expressions import holds
from paraph.engine.scheme.model import UNSATISFIED, Task
from paraph.engine.values import check_text

DEFAULT_CONFIDENCE: float = Task.model_fields["min_confidence"].default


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
