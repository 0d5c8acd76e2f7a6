"""Putting a task to the model behind its agent. The answer takes the same path as a person's."""

from contextlib import suppress
from functools import partial

from paraph.engine.access import Caller
from paraph.engine.clock import SECOND
from paraph.engine.duties.alarms import finish_with
from paraph.engine.duties.models import Draft, ModelFailed, consult
from paraph.engine.errors import STEP_FAILURES, Forbidden, InvalidInput, NotFound, TaskNotPending
from paraph.engine.node.node import Node
from paraph.engine.node.scheduler import backoff
from paraph.engine.records import TaskStatus
from paraph.engine.runtime import answers
from paraph.engine.runtime.seats import Place, RoundIsOver, find_seat
from paraph.engine.runtime.step import Step
from paraph.engine.store import queue
from paraph.engine.store.changes import number_of
from paraph.engine.store.queue import Work

ATTEMPTS = 5
# Rather than wait longer for a provider, the task goes to a person.
LONGEST_PAUSE = 300 * SECOND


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
        await finish_with(node, work, partial(answer, draft=draft))
    except ModelFailed as failure:
        if retry_at := _retry_time(failure, work, node.clock.now(), place.round.ask.due_at):
            await node.writer.commit(queue.put_back(work, retry_at))
        else:
            await finish_with(node, work, partial(escalate, reason=str(failure), draft=None))
    except (InvalidInput, Forbidden, *STEP_FAILURES) as error:
        # Every participant reads the reason, and a list of problems would quote the answer.
        why = "It does not fit the task." if isinstance(error, InvalidInput) else error
        reason = f"The model's answer could not be taken. {why}"
        await finish_with(node, work, partial(escalate, reason=reason, draft=draft))


def _retry_time(failure: ModelFailed, work: Work, now: int, due_at: int | None) -> int | None:
    if failure.retry_after is None or work.attempts >= ATTEMPTS:
        return None
    pause = max(backoff(work.attempts), int(failure.retry_after * SECOND))
    is_too_long = pause > LONGEST_PAUSE or (due_at is not None and now + pause >= due_at)
    return None if is_too_long else now + pause


async def _pending_seat(step: Step, work: Work, agent_id: str | None = None) -> Place:
    """An answer counts only while the task is still pending, and still the agent's."""
    with suppress(RoundIsOver, TaskNotPending):
        place = await find_seat(step, number_of(work.id))
        seat = place.seat
        if seat.status is TaskStatus.PENDING and agent_id in (None, seat.assignee):
            step.actor = step.represented = seat.assignee
            return place
    raise NotFound("The task no longer waits for this agent.")
