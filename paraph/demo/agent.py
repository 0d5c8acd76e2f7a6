"""The demo's refund agent. It has no model, so it passes every refund on to a person."""

from contextlib import suppress

from paraph.engine.access import Caller
from paraph.engine.engine import Engine
from paraph.engine.errors import ParaphError

AGENT = "refund-approver"


async def pass_on_refunds(engine: Engine) -> None:
    """Works as any outside agent would: it reads its inbox, and then follows it."""
    agent = await engine.session(Caller(AGENT))
    waiting = await agent.worklists.inbox()
    seen: set[str | None] = set()

    async def pass_on(task_id: str | None) -> None:
        if task_id and task_id not in seen:
            seen.add(task_id)
            with suppress(ParaphError):  # someone else was quicker
                await agent.tasks.complete(task_id)

    for item in waiting.nodes:
        await pass_on(item.task_id)
    async for event in agent.events.inbox_changed(after=waiting.event_cursor):
        if event.item:
            await pass_on(event.item.task_id)
