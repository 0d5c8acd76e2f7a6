"""GraphQL over server-sent events, with a connection for each operation."""

import asyncio
import signal
import threading
from functools import partial
from types import FrameType

import msgspec
from starlette.requests import HTTPConnection
from starlette.types import Receive, Send
from strawberry.http.streaming import SSETransport

from paraph.execution.executor import Prepared
from paraph.server.api import Answer, Api

SSE = SSETransport()
HEADERS = [(name.lower().encode(), value.encode()) for name, value in SSE.headers.items()]


class EventStreams:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._open: set[asyncio.Task[None]] = set()
        self._watching_signals = False

    def close(self) -> None:
        """End every stream without `complete`, which tells its client to connect again."""
        for stream in self._open:
            stream.cancel()

    async def refuse(self, refusal: Answer, send: Send) -> None:
        await _start(send)
        await _finish(send, refusal)
        await _write(send, "", more=False)

    async def serve(
        self, prepared: Prepared, connection: HTTPConnection, receive: Receive, send: Send
    ) -> None:
        async def run() -> None:
            await _finish(send, await self._api.stream(prepared, connection, partial(_next, send)))

        self._close_on_exit_signal()
        await _start(send)
        stream = asyncio.create_task(run())
        hang_up = asyncio.create_task(_disconnected(receive))
        hang_up.add_done_callback(lambda _: stream.cancel())
        if prepared.kind.value == "subscription":
            self._open.add(stream)
        try:
            while not (await asyncio.wait([stream], timeout=SSE.heartbeat_interval))[0]:
                await _write(send, SSE.encode_comment("ping"))
            await _write(send, "", more=False)
        finally:
            self._open.discard(stream)
            hang_up.cancel()

    def _close_on_exit_signal(self) -> None:
        # A server that is stopping waits for open responses, and ASGI has no way to tell us so.
        if self._watching_signals or threading.current_thread() is not threading.main_thread():
            return
        self._watching_signals = True
        loop = asyncio.get_running_loop()
        handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

        def handle(number: int, frame: FrameType | None) -> None:
            if not loop.is_closed():
                # After the listener has closed, so that clients do not come straight back.
                loop.call_soon_threadsafe(loop.call_later, 0.2, self.close)
            handler = handlers[signal.Signals(number)]
            assert callable(handler)
            handler(number, frame)

        for number, handler in handlers.items():
            if callable(handler):
                signal.signal(number, handle)


async def _disconnected(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


async def _start(send: Send) -> None:
    await send({"type": "http.response.start", "status": 200, "headers": HEADERS})
    await _write(send, SSE.encode_comment("open"))  # takes the headers through any proxy


async def _next(send: Send, answer: Answer) -> None:
    await _write(send, SSE.encode_event("next", msgspec.json.encode(answer).decode()))


async def _finish(send: Send, refusal: Answer | None) -> None:
    if refusal:
        await _next(send, refusal)
    await _write(send, SSE.encode_complete())


async def _write(send: Send, text: str, *, more: bool = True) -> None:
    await send({"type": "http.response.body", "body": text.encode(), "more_body": more})
