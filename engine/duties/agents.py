"""Putting a task to the model behind its agent. The answer takes the same path as a person's."""

from contextlib import suppress
from functools import partial

from paraph.engine.access import Caller
from paraph.engine.duties.alarms import STEP_FAILURES, finish_with
from paraph.engine.duties.models import Draft, ModelFailed, consult
from paraph.engine.errors import Forbidden, InvalidInput, NotFound, TaskNotPending
from paraph.engine.node.node import Node
from paraph.engine.node.scheduler import backoff
from paraph.engine.records import TaskStatus
from paraph.engine.runtime import answers
from paraph.engine.runtime.answers import Place, RoundIsOver
from paraph.engine.runtime.step import Step
from paraph.engine.store import queue
from paraph.engine.store.changes import number_of
from paraph.engine.store.queue import Work

ATTEMPTS = 3


async def ask_model(node: Node, work: Work) -> None:
    step = await node.stepper.open(work.tenant, work.process or 0)
    if step is None:
        raise NotFound("The task's process is gone.")
    place = await _pending_seat(step, work)
    agent = step.around.roster[place.seat.assignee]
    if not agent.model:
        raise NotFound("The task has gone to someone else.")
    parameters = step.parameters(place.branch) if place.branch else step.process.parameters

    async def answer(step: Step, draft: Draft) -> None:
        place = await _pending_seat(step, work, agent.id)
        caller = Caller(agent.id, work.tenant)
        await answers.complete(
            step, caller, place, draft.response, draft.confidence, draft.reasoning
        )

    async def escalate(step: Step, reason: str, draft: Draft | None) -> None:
        place = await _pending_seat(step, work, agent.id)
        await answers.escalate(step, place, reason, draft._asdict() if draft else None)

    try:
        draft = await consult(agent, place.round.ask, parameters, node.limits)
    except ModelFailed as failure:
        if failure.may_pass and work.attempts < ATTEMPTS:
            await node.writer.commit(
                queue.put_back(work, node.clock.now() + backoff(work.attempts))
            )
        else:
            await finish_with(
                node, work, partial(escalate, reason=str(failure), draft=failure.draft)
            )
        return
    try:
        await finish_with(node, work, partial(answer, draft=draft))
    except (InvalidInput, Forbidden, *STEP_FAILURES) as error:
        reason = f"The model's answer could not be taken. {error}"
        await finish_with(node, work, partial(escalate, reason=reason, draft=draft))


async def _pending_seat(step: Step, work: Work, agent_id: str | None = None) -> Place:
    """An answer counts only while the task is still pending, and still the agent's."""
    with suppress(RoundIsOver, TaskNotPending):
        place = await answers.find_seat(step, number_of(work.id))
        seat = place.seat
        if seat.status is TaskStatus.PENDING and agent_id in (None, seat.assignee):
            step.actor = step.represented = seat.assignee
            return place
    raise NotFound("The task no longer waits for this agent.")
