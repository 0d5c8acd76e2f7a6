"""Deleting old events and idempotency keys."""

from paraph.engine.clock import DAY
from paraph.engine.node.node import Node
from paraph.engine.store import log, queue
from paraph.engine.store.queue import Work

INTERVAL = DAY // 24


async def prune(node: Node, work: Work) -> None:
    now = node.clock.now()
    # A little at a time, so that commands get their turn at the database in between.
    while await node.database.transact(log.prune(now - round(node.limits.retention_days * DAY))):
        pass
    await node.writer.commit(queue.put_back(work, now + INTERVAL, attempts=0))
