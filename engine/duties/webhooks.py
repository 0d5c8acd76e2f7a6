"""Posting the event log to the host, in order and at least once, signed as Standard Webhooks."""

import asyncio
import base64
import logging
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from hashlib import blake2b
from typing import Any

import httpx
import msgspec
from standardwebhooks import Webhook as Signer

from paraph.engine.clock import SECOND, to_datetime
from paraph.engine.errors import SetupError, Unavailable
from paraph.engine.keys import part_id
from paraph.engine.node.node import Node
from paraph.engine.node.scheduler import backoff
from paraph.engine.records import InboxEventKind, InboxItem, ProcessEventKind
from paraph.engine.runtime.step import Step
from paraph.engine.store import log, queue
from paraph.engine.store.database import Row
from paraph.engine.store.queue import Kind, Work
from paraph.engine.store.tables import NEVER
from paraph.engine.store.writer import Write

logger = logging.getLogger(__name__)

READ_AT_ONCE = 200
TIMEOUT_SECONDS = 15
LONGEST_BACKOFF = 300 * SECOND
UNKNOWN_ENDPOINT_PAUSE = 30 * SECOND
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
    events: tuple[str, ...] = ("inbox", "process")  # types like `inbox.added`, or their first word
    tenant: str | None = None  # None for all

    def __post_init__(self) -> None:
        try:
            url = httpx.URL(self.url)
        except httpx.InvalidURL:
            url = httpx.URL()
        if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
            raise SetupError("A webhook's url must look like https://app.example.com/hook.")
        try:
            key = base64.b64decode(self.secret.removeprefix("whsec_"), validate=True)
        except ValueError:
            key = b""
        if len(key) < 24:
            raise SetupError(
                "A webhook's secret must be whsec_ and at least 24 random bytes in base64. "
                "`openssl rand -base64 32` makes them."
            )
        if (unknown := sorted(set(self.events) - TYPES)) or not self.events:
            raise SetupError(
                f"A webhook's events cannot be {unknown}. Choose from {sorted(TYPES)}."
            )

    @property
    def work_id(self) -> str:
        named = msgspec.json.encode([self.url, self.tenant])
        return f"webhook:{blake2b(named, digest_size=12).hexdigest()}"

    def wants(self, event: Row) -> bool:
        _, kind, _, _, _, _, tenant, _ = event[:8]
        if kind is None or self.tenant not in (None, tenant):
            return False
        return _type(event) in self.events or _type(event).partition(".")[0] in self.events


def by_work_id(endpoints: Iterable[Webhook]) -> dict[str, Webhook]:
    found: dict[str, Webhook] = {}
    for each in endpoints:
        if found.setdefault(each.work_id, each) != each:
            raise SetupError("Two webhooks have the same url and tenant. Join their events in one.")
    return found


class Webhooks:
    """Each endpoint has one row in the queue, which holds how far in the log it has come."""

    def __init__(self, node: Node, endpoints: dict[str, Webhook]) -> None:
        self._node = node
        self._endpoints = endpoints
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

    async def run(self) -> None:
        """Any commit of this node wakes the endpoints. One of a node that has none does not."""
        node = self._node
        seen = node.feed.position
        while True:
            await asyncio.sleep(node.feed.poll_seconds)
            if (position := node.feed.position) != seen:
                with suppress(Unavailable):
                    await node.writer.commit(Write())
                    seen = position

    async def deliver(self, work: Work) -> None:
        node, position = self._node, work.position or 0
        stretch = await log.all_events(node.database, position, READ_AT_ONCE)
        if (endpoint := self._endpoints.get(work.id)) is None:
            # Another node may know it, or the operator bring it back, while the log has its place.
            later = queue.put_back(work, node.clock.now() + UNKNOWN_ENDPOINT_PAUSE, attempts=0)
            await node.writer.commit(queue.finished(work) if stretch.is_reset else later)
            return
        events = list(filter(endpoint.wants, stretch.events))
        described = await asyncio.gather(*map(self._message, events))
        messages = [(event[0], message) for event, message in zip(events, described, strict=True)]
        if stretch.is_reset:
            now = to_datetime(node.clock.now())
            data = {"cursor": str(stretch.position)}
            messages = [(stretch.position, {"type": "reset", "timestamp": now, "data": data})]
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
        message_id = f"msg_{position}_reset" if message["type"] == "reset" else f"msg_{position}"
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
            host, cause = httpx.URL(endpoint.url).host, type(error).__name__
            if isinstance(error, httpx.HTTPStatusError):
                cause = f"status {error.response.status_code}"
            logger.warning("The webhook at %s failed: %s", host, cause)
            return False
        return True

    async def _message(self, event: Row) -> dict[str, Any]:
        """With enough to write a mail. What the log does not hold is as it stands now."""
        position, _, at, record, key, number, tenant, audience = event[:8]
        step = await self._node.stepper.open(tenant, key)
        roster = (await self._node.tenants.current(tenant)).roster

        def person(identity_id: str) -> dict[str, Any]:
            found = roster[identity_id]
            return {"id": identity_id, "name": found.name, "attributes": found.attributes}

        data: dict[str, Any] = {"cursor": str(position), "tenant": tenant}
        if audience:
            item_id = part_id(key, number)
            items = [_item(step, i) for i in step.state.items if i.id == item_id] if step else []
            data |= {
                "identity": person(audience),
                "itemId": item_id,
                "processId": record,
                "item": items[0] if items else None,
            }
        else:
            committed = log.read_process_event(event)
            data |= {
                "processId": committed.process_id,
                "scheme": committed.scheme,
                "state": committed.state,
                "version": committed.version,
                "parameters": committed.parameters,
                "title": step and step.process.title,
                "startedBy": step and person(step.process.started_by),
            }
        return {"type": _type(event), "timestamp": to_datetime(at), "data": data}


def _type(event: Row) -> str:
    _, kind, _, _, _, _, _, audience = event[:8]
    return f"inbox.{kind}" if audience else f"process.{kind}"


def _item(step: Step, item: InboxItem) -> dict[str, Any]:
    return {
        "title": item.title,
        "scheme": step.process.scheme_name,
        "state": item.state,
        "priority": item.priority,
        "dueAt": item.due_at and to_datetime(item.due_at),
        "commands": [command.name for command in item.available_commands],
        "taskId": item.task_id,
        "onBehalfOf": item.on_behalf_of,
    }
