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

PAGE = 1_000
AT_ONCE = 100  # few enough that commands get their turn
PATIENCE_SECONDS = 1


async def sweep(node: Node, work: Work) -> None:
    """Refresh a page of the watchers, then note how far it has come, so a restart goes on there."""
    state = work.read(Sweep)
    rows = await tenants.watchers(node.database, work.tenant, state.subjects, state.after, PAGE)
    processes = iter(dict.fromkeys((tenant, key) for _, tenant, key in rows))

    async def refresh_some() -> None:
        for process in processes:
            await _refresh_or_defer(node, *process)

    await asyncio.gather(*(refresh_some() for _ in rows[:AT_ONCE]))
    if len(rows) < PAGE:
        await node.writer.commit(queue.finished(work))
        return
    subject, tenant, key = rows[-1]
    rest = Sweep(state.subjects[state.subjects.index(subject) :], (subject, tenant, key))
    await node.writer.commit(queue.put_back(work, node.clock.now(), attempts=0, payload=rest))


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
