"""Timers, deadlines and reminders."""

from collections.abc import Awaitable, Callable
from functools import partial

from paraph.engine.errors import STEP_FAILURES, ParaphError
from paraph.engine.node.node import Node
from paraph.engine.node.stepper import Call
from paraph.engine.runtime import alarms
from paraph.engine.runtime.step import Step
from paraph.engine.store.queue import Work

ATTEMPTS = 5


async def finish_with(node: Node, work: Work, act: Callable[[Step], Awaitable[object]]) -> None:
    """Make a step of the work's process, and finish the work in the same commit."""
    await node.stepper.run(Call(work.tenant, work.process, work=work), act)


async def give_up(
    node: Node, work: Work, act: Callable[..., Awaitable[None]], error: ParaphError
) -> None:
    """Take the error transition. If that fails too, the process fails."""
    try:
        await finish_with(node, work, partial(act, error=error, may_reroute=True))
    except STEP_FAILURES:
        await finish_with(node, work, partial(act, error=error, may_reroute=False))


async def ring(node: Node, work: Work) -> None:
    try:
        await finish_with(node, work, alarms.ring)
    except STEP_FAILURES as error:
        if work.attempts < ATTEMPTS:
            raise
        await give_up(node, work, alarms.give_up_on_alarm, error)
