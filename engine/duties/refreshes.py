"""Bringing inboxes in line after a change to the directory, a substitution or a scheme."""

import asyncio
from contextlib import suppress

from paraph.engine.duties.alarms import finish_with
from paraph.engine.errors import NotFound, Unavailable
from paraph.engine.node.amendments import Sweep, amend
from paraph.engine.node.node import Node
from paraph.engine.node.stepper import Call
from paraph.engine.runtime import lifecycle
from paraph.engine.store import queue, tenants
from paraph.engine.store.queue import Kind, Work
from paraph.engine.store.writer import Write

# Few enough that commands get their turn between two pages.
PAGE = 100
PAGES_BETWEEN_CHECKPOINTS = 10
PATIENCE_SECONDS = 1


async def sweep(node: Node, work: Work) -> None:
    """Refresh some of the watchers, then note how far it has come, so a restart goes on there."""
    state = work.read(Sweep)
    for _ in range(PAGES_BETWEEN_CHECKPOINTS):
        rows = await tenants.watchers(node.database, work.tenant, state.subjects, state.after, PAGE)
        processes = {(tenant, key) for _, tenant, key in rows}
        await asyncio.gather(*(_refresh_or_defer(node, *process) for process in processes))
        if len(rows) < PAGE:
            await node.writer.commit(queue.finished(work))
            return
        subject, tenant, key = rows[-1]
        state = Sweep(state.subjects[state.subjects.index(subject) :], (subject, tenant, key))
    await node.writer.commit(queue.put_back(work, node.clock.now(), attempts=0, payload=state))


async def _refresh_or_defer(node: Node, tenant: str, key: int) -> None:
    """A process whose rules fail or are slow gets its own row, and holds up no other."""
    try:
        with suppress(NotFound):
            async with asyncio.timeout(PATIENCE_SECONDS):
                await node.stepper.run(Call(tenant, key), lifecycle.refresh)
    except Unavailable:
        raise
    except Exception:
        write = Write()
        queue.enqueue(write, Work(f"refresh:{key:x}", Kind.REFRESH, node.clock.now(), tenant, key))
        await node.writer.commit(write)


async def refresh(node: Node, work: Work) -> None:
    await finish_with(node, work, lifecycle.refresh)


async def substitution_turns(node: Node, work: Work) -> None:
    """A substitution starts or ends."""
    (identity_id,) = work.read(list[str])
    await amend(node, work.tenant, None, lambda each: each.touch_substitution(identity_id))
    await node.writer.commit(queue.finished(work))
