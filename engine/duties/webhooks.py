"""Posting the event log to the host, in order and at least once, signed as Standard Webhooks."""

import asyncio
import base64
import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from hashlib import blake2b
from typing import Any

import httpx
import msgspec
from standardwebhooks import Webhook as Signer

from paraph.engine.clock import SECOND, to_datetime
from paraph.engine.errors import SetupError
from paraph.engine.keys import part_id
from paraph.engine.node.node import Node
from paraph.engine.node.scheduler import backoff
from paraph.engine.records import InboxEventKind, ProcessEventKind
from paraph.engine.store import log, queue
from paraph.engine.store.database import Row
from paraph.engine.store.queue import Kind, Work
from paraph.engine.store.tables import NEVER
from paraph.engine.store.writer import Write

logger = logging.getLogger(__name__)

READ_AT_ONCE = 200
TIMEOUT_SECONDS = 15
LONGEST_BACKOFF = 300 * SECOND
TYPES = {
    "inbox",
    "process",
    *(f"inbox.{kind}" for kind in InboxEventKind if kind != "reset"),
    *(f"process.{kind}" for kind in ProcessEventKind if kind != "reset"),
}


@dataclass(frozen=True)
class Webhook:
    url: str
    secret: str = field(repr=False)  # `whsec_` and base64
    events: tuple[str, ...] = (
        "inbox",
        "process",
    )  # types such as `inbox.added`, or their first word
    tenant: str | None = None  # None for all

    def __post_init__(self) -> None:
        if not self.url.startswith(("http://", "https://")):
            raise SetupError("A webhook's url must start with http:// or https://.")
        try:
            key = base64.b64decode(self.secret.removeprefix("whsec_"), validate=True)
        except ValueError:
            key = b""
        if len(key) < 24:
            raise SetupError(
                "A webhook's secret must be whsec_ and at least 24 random bytes in base64. "
                "`openssl rand -base64 32` makes them."
            )
        if unknown := sorted(set(self.events) - TYPES):
            raise SetupError(
                f"A webhook's events cannot be {unknown}. Choose from {sorted(TYPES)}."
            )

    @property
    def work_id(self) -> str:
        named = msgspec.json.encode([self.url, self.tenant])
        return f"webhook:{blake2b(named, digest_size=12).hexdigest()}"

    def wants(self, message: dict[str, Any]) -> bool:
        kind = message["type"]
        is_ours = self.tenant in (None, message["data"]["tenant"])
        return is_ours and (kind in self.events or kind.partition(".")[0] in self.events)


class Webhooks:
    """Each endpoint has one row in the queue, which holds how far in the log it has come."""

    def __init__(self, node: Node, endpoints: Iterable[Webhook]) -> None:
        self._node = node
        self._endpoints: Mapping[str, Webhook] = {each.work_id: each for each in endpoints}
        self._client = httpx.AsyncClient(timeout=TIMEOUT_SECONDS)

    async def enrol(self) -> None:
        """A new endpoint starts at the log's head. A known one goes on from where it stopped."""
        node, write = self._node, Write()
        node.writer.has_followers = True
        head = await log.head(node.database)
        for work_id in self._endpoints:
            queue.ensure(write, Work(work_id, Kind.WEBHOOK, NEVER, position=head))
        await node.writer.commit(write)

    async def close(self) -> None:
        await self._client.aclose()

    async def deliver(self, work: Work) -> None:
        node, position = self._node, work.position or 0
        if (endpoint := self._endpoints.get(work.id)) is None:
            # Another node may know it. Its place is kept in case the operator brings it back.
            await node.writer.commit(queue.put_back(work, node.clock.now() + LONGEST_BACKOFF))
            return
        stretch = await log.all_events(node.database, position, READ_AT_ONCE)
        messages = [(row[0], _message(row)) for row in stretch.events if row[1]]
        messages = [(at, message) for at, message in messages if endpoint.wants(message)]
        if stretch.is_reset:
            now = to_datetime(node.clock.now())
            messages = [(stretch.position, {"type": "reset", "timestamp": now, "data": {}})]
        attempts = work.attempts
        for event_position, message in messages:
            if not await self._post(endpoint, event_position, message):
                retry_at = node.clock.now() + min(backoff(attempts), LONGEST_BACKOFF)
                write = queue.put_back(work, retry_at, position=position, attempts=attempts)
                await node.writer.commit(write)
                return
            position, attempts = event_position, 1
        await node.writer.commit(queue.put_back(work, NEVER, position=stretch.position, attempts=0))

    async def _post(self, endpoint: Webhook, position: int, message: dict[str, Any]) -> bool:
        body, sent_at = msgspec.json.encode(message).decode(), datetime.now(UTC)
        message_id = f"msg_{position}" if message["data"] else f"msg_{position}_reset"
        headers = {
            "content-type": "application/json",
            "webhook-id": message_id,
            "webhook-timestamp": str(int(sent_at.timestamp())),
            "webhook-signature": Signer(endpoint.secret).sign(message_id, sent_at, body),
        }
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                reply = await self._client.post(endpoint.url, content=body, headers=headers)
            reply.raise_for_status()
        except (httpx.HTTPError, TimeoutError) as error:
            # The address may hold a token, so only its host is logged.
            host = httpx.URL(endpoint.url).host
            logger.warning("The webhook at %s failed: %s", host, type(error).__name__)
            return False
        return True


def _message(row: Row) -> dict[str, Any]:
    position, kind, at, record, key, item, tenant, audience, *_ = row
    data: dict[str, Any] = {"cursor": str(position), "tenant": tenant}
    if audience:
        data |= {"identityId": audience, "itemId": part_id(key, item), "processId": record}
    else:
        event = log.read_process_event(row)
        data |= {
            "processId": event.process_id,
            "scheme": event.scheme,
            "state": event.state,
            "version": event.version,
            "parameters": event.parameters,
        }
    subject = "inbox" if audience else "process"
    return {"type": f"{subject}.{kind}", "timestamp": to_datetime(at), "data": data}
