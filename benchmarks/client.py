"""Light GraphQL clients. A general HTTP library would cost more than the server does."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from typing import Any

import httptools
import msgspec
from websockets.asyncio.client import ClientConnection, connect

from benchmarks.measure import expect
from paraph.tokens import issue_token

SECRET = "only-for-benchmarks-0123456789-abcdefghijklmnopqrstuvwxyz"


@cache
def bearer(who: str) -> str:
    roles = ["admin"] if who == "admin" else []
    return f"Bearer {issue_token(SECRET, who, roles=roles, seconds=86_400)}"


def data_of(answer: dict[str, Any]) -> Any:
    expect(answer.get("errors"), None)
    return answer["data"]


class Connection(asyncio.Protocol):
    """One keep-alive HTTP connection. A streamed body arrives in `parts` piece by piece."""

    def __init__(self) -> None:
        self.parts: asyncio.Queue[bytes | None] = asyncio.Queue()
        self._parser = httptools.HttpResponseParser(self)

    def connection_made(self, transport: Any) -> None:
        self.transport = transport

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_body(self, part: bytes) -> None:
        self.parts.put_nowait(part)

    def on_message_complete(self) -> None:
        self.parts.put_nowait(None)

    def connection_lost(self, error: Exception | None) -> None:
        self.parts.put_nowait(None)


class Http:
    def __init__(self, port: int) -> None:
        self.port = port
        self._idle: list[Connection] = []

    async def send(self, who: str, accept: str, query: str, variables: Any) -> Connection:
        # Servers close connections that were left idle between two rounds.
        while self._idle and self._idle[-1].transport.is_closing():
            self._idle.pop()
        if self._idle:
            connection = self._idle.pop()
        else:
            loop = asyncio.get_running_loop()
            _, connection = await loop.create_connection(Connection, "127.0.0.1", self.port)
        body = msgspec.json.encode({"query": query, "variables": variables})
        head = (
            f"POST /graphql HTTP/1.1\r\nHost: 127.0.0.1:{self.port}\r\nAccept: {accept}\r\n"
            f"Authorization: {bearer(who)}\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(body)}\r\n\r\n"
        )
        connection.transport.write(head.encode() + body)
        return connection

    async def __call__(self, who: str, query: str, /, **variables: Any) -> Any:
        connection = await self.send(who, "application/json", query, variables)
        body = b""
        while (part := await connection.parts.get()) is not None:
            body += part
        self._idle.append(connection)
        return data_of(msgspec.json.decode(body))

    async def events(self, who: str, query: str, /, **variables: Any) -> AsyncIterator[Any]:
        """A subscription over server-sent events."""
        connection = await self.send(who, "text/event-stream", query, variables)
        try:
            while (part := await connection.parts.get()) is not None:
                for line in part.splitlines():
                    if line.startswith(b"data: "):
                        yield data_of(msgspec.json.decode(line[6:]))
        finally:
            connection.transport.close()


class Socket:
    """graphql-transport-ws, for one operation at a time."""

    def __init__(self, connection: ClientConnection) -> None:
        self.connection = connection
        self._count = 0

    @classmethod
    async def open(cls, port: int, who: str) -> "Socket":
        url = f"ws://127.0.0.1:{port}/graphql"
        protocols: Any = ["graphql-transport-ws"]
        socket = cls(await connect(url, subprotocols=protocols, proxy=None, ping_interval=None))
        await socket._send(type="connection_init", payload={"Authorization": bearer(who)})
        expect((await socket._receive())["type"], "connection_ack")
        return socket

    async def _send(self, **message: Any) -> None:
        await self.connection.send(msgspec.json.encode(message), text=True)

    async def _receive(self) -> Any:
        return msgspec.json.decode(await self.connection.recv(decode=False))

    async def subscribe(self, query: str, /, **variables: Any) -> None:
        self._count += 1
        payload = {"query": query, "variables": variables}
        await self._send(type="subscribe", id=str(self._count), payload=payload)

    async def next(self) -> Any:
        while (message := await self._receive())["type"] in ("complete", "ping"):
            pass
        expect(message["type"], "next")
        return data_of(message["payload"])


@asynccontextmanager
async def over_sockets(port: int) -> AsyncIterator[Any]:
    """A caller like `Http`, with one WebSocket for each identity."""
    sockets: dict[str, Socket] = {}

    async def call(who: str, query: str, /, **variables: Any) -> Any:
        if who not in sockets:
            sockets[who] = await Socket.open(port, who)
        await sockets[who].subscribe(query, **variables)
        return await sockets[who].next()

    try:
        yield call
    finally:
        await asyncio.gather(*(socket.connection.close() for socket in sockets.values()))
