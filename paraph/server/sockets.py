"""GraphQL over WebSocket: Strawberry keeps the protocol, and our executor does the work."""

import asyncio
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

import msgspec
from starlette.requests import HTTPConnection
from starlette.websockets import WebSocket, WebSocketDisconnect, WebSocketState
from strawberry.asgi import ASGIWebSocketAdapter, GraphQL
from strawberry.exceptions import ConnectionRejectionError
from strawberry.subscriptions import GRAPHQL_TRANSPORT_WS_PROTOCOL
from strawberry.subscriptions.protocols.graphql_transport_ws.handlers import (
    BaseGraphQLTransportWSHandler,
    Operation,
)

from paraph.engine.errors import LimitExceeded
from paraph.execution.executor import Request
from paraph.schema.roots import schema
from paraph.server.api import Answer, Api
from paraph.server.errors import report

# Close codes. Clients connect again after the first two, and so can bring a fresh token.
FORBIDDEN = 4403
TRY_AGAIN = 1013
TOO_LARGE = 1009
INVALID = 4400
REASON_BYTES = 123


class Subscribe(msgspec.Struct):
    id: str
    payload: Request


class Socket(ASGIWebSocketAdapter):
    view: "SocketEndpoint"

    async def iter_json(self, *, ignore_parsing_errors: bool = False) -> AsyncGenerator[Any, None]:
        limit = self.view.api.limits.request_bytes
        while self.ws.application_state is WebSocketState.CONNECTED:
            frame = await self.ws.receive()
            if frame["type"] == "websocket.disconnect":
                return
            # `paraph serve` refuses such a frame sooner, but a host's server may not.
            if len(text := (frame.get("text") or "").encode()) > limit:
                too_large = LimitExceeded("The message is too large.", "request_bytes", limit)
                await self.close(TOO_LARGE, str(too_large))
                return
            try:
                message = msgspec.json.decode(text, type=dict[str, Any])
                if message.get("type") == "subscribe":
                    msgspec.convert(message, Subscribe)
                elif not isinstance(message.get("id", ""), str):
                    raise ValueError("The id must be a string")
            except (ValueError, RecursionError) as error:
                await self.close(INVALID, f"Invalid message: {error}")
                return
            yield message

    async def send_json(self, message: Mapping[str, object]) -> None:
        await self._send({"type": "websocket.send", "text": msgspec.json.encode(message).decode()})

    async def close(self, code: int, reason: str) -> None:
        fitted = reason.encode()[:REASON_BYTES].decode(errors="ignore")
        await self._send({"type": "websocket.close", "code": code, "reason": fitted})

    async def _send(self, message: dict[str, Any]) -> None:
        # If the client has gone, the reading loop finds out and ends its operations.
        with suppress(WebSocketDisconnect, RuntimeError):
            await self.ws.send(message)


class Protocol(BaseGraphQLTransportWSHandler[Any, None]):
    view: "SocketEndpoint"

    async def handle_connection_init(self, message: Any) -> None:
        await super().handle_connection_init(message | {"payload": message.get("payload") or {}})

    async def handle_subscribe(self, message: Any) -> None:
        limit = self.view.api.limits.subscriptions
        # A cancelled mutation runs on, so it is tasks that count, once those that can have ended.
        if len(self.operation_tasks) >= limit > len(self.operations):
            await asyncio.wait(self.operation_tasks, timeout=1, return_when=asyncio.FIRST_COMPLETED)
        running = sum(not task.done() for task in self.operation_tasks)
        if running < limit or message["id"] in self.operations:
            return await super().handle_subscribe(message)
        error = LimitExceeded("This connection has too many operations.", "subscriptions", limit)
        refusal: Any = {"id": message["id"], "type": "error", "payload": report(error)}
        return await self.send_message(refusal)

    async def run_operation(self, operation: Operation[Any, None]) -> None:
        async def send(kind: str, **rest: Any) -> None:
            message: Any = {"id": operation.id, "type": kind, **rest}
            await operation.send_operation_message(message)

        api = self.view.api
        try:
            request = Request(operation.query, operation.operation_name, operation.variables)
            refusal: Answer | None = await api.stream(
                api.prepare(request),
                self.context["connection"],
                lambda answer: send("next", payload=answer),
            )
        except Exception as error:
            refusal = {"errors": report(error)}
        await (send("error", payload=refusal["errors"]) if refusal else send("complete"))


class SocketEndpoint(GraphQL[Any, None]):
    websocket_adapter_class = Socket
    graphql_transport_ws_handler_class = Protocol

    def __init__(self, api: Api, origins: Sequence[str]) -> None:
        super().__init__(
            schema,
            subscription_protocols=[GRAPHQL_TRANSPORT_WS_PROTOCOL],
            connection_init_wait_timeout=timedelta(seconds=10),
            max_subscriptions_per_connection=None,
            allowed_origins=origins,
        )
        self.api = api

    async def on_ws_connect(self, context: Any) -> dict[str, object]:
        socket: WebSocket = context["request"]
        context["connection"] = _with_authorization(socket, context.pop("connection_params"))
        try:
            await self.api.sign_in(context["connection"])
        except Exception as error:
            (entry,) = report(error)
            code = entry["extensions"]["code"]
            await Socket(self, socket, socket).close(
                FORBIDDEN if code == "UNAUTHENTICATED" else TRY_AGAIN, f"{code}: {entry['message']}"
            )
            raise ConnectionRejectionError from None
        return {}


def _with_authorization(socket: WebSocket, parameters: dict[str, Any]) -> HTTPConnection:
    """Browsers cannot set headers on a WebSocket, so this one comes as a connection parameter."""
    for name, value in parameters.items():
        if name.lower() == "authorization" and isinstance(value, str):
            header = b"authorization"
            others = [each for each in socket.scope["headers"] if each[0] != header]
            return HTTPConnection({**socket.scope, "headers": [*others, (header, value.encode())]})
    return socket
