"""Plugin jobs: run after the commit that ordered them, at least once."""

from copy import deepcopy
from functools import partial
from typing import Any

from paraph.engine.clock import SECOND
from paraph.engine.duties.alarms import finish_with, give_up
from paraph.engine.errors import STEP_FAILURES, ExecutionFailed, InvalidInput, NotFound
from paraph.engine.node.node import Node
from paraph.engine.plugins import Job, ProcessView
from paraph.engine.records import ProcessStatus
from paraph.engine.runtime import alarms
from paraph.engine.runtime.state import JobOrder
from paraph.engine.store import queue
from paraph.engine.store.queue import Work
from paraph.engine.values import check_json


async def run_job(node: Node, work: Work) -> None:
    order = work.read(JobOrder)
    try:
        result = await _attempt(node, work, order)
        if order.awaited:
            await finish_with(node, work, partial(alarms.finish_job, job=order, result=result))
        else:
            await node.writer.commit(queue.finished(work))
    except STEP_FAILURES as error:
        if work.attempts < order.attempts:
            retry_at = node.clock.now() + order.pause_after(work.attempts)
            await node.writer.commit(queue.put_back(work, retry_at))
        else:
            await give_up(node, work, partial(alarms.give_up_on_job, job=order), error)


async def _attempt(node: Node, work: Work, order: JobOrder) -> Any:
    step = await node.stepper.open(work.tenant, work.process or 0)
    if step is None or step.process.status is ProcessStatus.CANCELLED:
        raise NotFound("The job's process is gone.")
    view = ProcessView(
        step.process.id,
        work.tenant,
        step.scheme.name,
        deepcopy(order.parameters),
        order.activity,
        step.process.started_by,
        order.identity_id,
        order.impersonated_identity_id,
        is_prediction=False,
    )
    hook = node.extensions.hook("job", order.name)
    job = Job(order.key, order.name, deepcopy(order.argument), work.attempts, view)
    result = await hook(order.timeout / SECOND, job)
    if order.awaited:
        try:
            check_json(result, "result", node.limits)
        except InvalidInput as error:
            raise ExecutionFailed(f"{hook.label} did not return JSON.", str(error)) from None
    return result
