"""Real servers on loopback, and real clients of each transport.

    async with serving(engine) as server:  # the engine is already open
        mona = server.client("mona")
        data = await mona.query("{ inbox { totalCount } }")
        async with mona.websocket() as socket:
            events = await socket.subscribe("subscription { inboxChanged { kind } }")
            assert await events.next() == {"inboxChanged": {"kind": "ADDED"}}

    async with running("demo", cwd=tmp_path) as server:  # or "serve", "--db", ...
        ...

Errors in an answer are raised as `Refusal`, which has their `code`.
"""

import asyncio
import itertools
import json
import os
import re
import signal
import ssl
import sys
from contextlib import asynccontextmanager, contextmanager, nullcontext, suppress
from typing import NamedTuple

import httpx
import pytest
import uvicorn
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from paraph.server.app import create_app
from paraph.server.listener import configure, listen, url_of
from paraph.settings import Settings
from paraph.tokens import issue_token

SECRET = "only-for-tests-0123456789-abcdefghijklmnopqrstuvwxyz"
PATIENCE = 30  # seconds before a wait counts as a hang


class Refusal(Exception):
    def __init__(self, errors, data=None):
        super().__init__(json.dumps(errors))
        self.errors, self.data = errors, data
        self.message = errors[0]["message"]
        self.code = errors[0]["extensions"]["code"]
        self.problems = errors[0]["extensions"].get("problems")


@contextmanager
def refused(code, match=None):
    with pytest.raises(Refusal) as caught:
        yield caught
    assert caught.value.code == code, caught.value
    assert match is None or re.search(match, caught.value.message), caught.value


def data_of(answer):
    if answer.get("errors"):
        raise Refusal(answer["errors"], answer.get("data"))
    return answer["data"]


class Stream:
    """The results of one operation. It raises StopAsyncIteration once complete."""

    def __init__(self, receive, stop):
        self._receive, self.stop = receive, stop

    async def next(self):
        async with asyncio.timeout(PATIENCE):
            return data_of(await self._receive())

    __anext__ = next

    def __aiter__(self):
        return self


class Socket:
    """A graphql-transport-ws client. A stream raises ConnectionClosed when the socket closes."""

    def __init__(self, connection):
        self.connection = connection
        self._ids = map(str, itertools.count())
        self._queues = {}
        self._closed = None

    async def send(self, **message):
        await self.connection.send(json.dumps(message))

    async def subscribe(self, query, /, **variables):
        """Returns once sent. To miss no event, pass a cursor as `after`."""
        id_ = next(self._ids)
        queue = self._queues[id_] = asyncio.Queue()
        await self.send(type="subscribe", id=id_, payload={"query": query, "variables": variables})

        async def receive():
            message = await queue.get()
            if message is None:
                raise self._closed
            if message["type"] == "complete":
                raise StopAsyncIteration
            payload = message["payload"]
            return {"errors": payload} if message["type"] == "error" else payload

        return Stream(receive, lambda: self.send(type="complete", id=id_))

    async def query(self, query, /, **variables):
        return await (await self.subscribe(query, **variables)).next()

    async def read(self):
        try:
            while True:
                message = json.loads(await self.connection.recv())
                if message.get("id") in self._queues:
                    self._queues[message["id"]].put_nowait(message)
        except ConnectionClosed as closed:
            self._closed = closed
            for queue in self._queues.values():
                queue.put_nowait(None)


class Client:
    def __init__(self, server, headers):
        self.url = f"{server.url}/graphql"
        self.headers = headers
        self._http = server.http

    async def post(self, query, /, **variables):
        """The whole answer, errors and all."""
        body = {"query": query, "variables": variables}
        return (await self._http.post(self.url, json=body, headers=self.headers)).json()

    async def query(self, query, /, **variables):
        """The data of a query or a mutation."""
        return data_of(await self.post(query, **variables))

    def connect(self, **options):
        """A bare WebSocket, before `connection_init`."""
        options = {"subprotocols": ["graphql-transport-ws"], "proxy": None} | options
        return connect(self.url.replace("http", "ws", 1), max_size=None, **options)

    @asynccontextmanager
    async def websocket(self, **options):
        async with self.connect(**options) as connection:
            socket = Socket(connection)
            await socket.send(type="connection_init", payload=self.headers)
            try:
                assert json.loads(await connection.recv())["type"] == "connection_ack"
            except ConnectionClosed as closed:
                code, _, message = closed.rcvd.reason.partition(": ")
                raise Refusal([{"message": message, "extensions": {"code": code}}]) from closed
            reading = asyncio.create_task(socket.read())
            try:
                yield socket
            finally:
                await connection.close()
                await reading

    @asynccontextmanager
    async def sse(self, query, /, **variables):
        """A Stream, which raises EOFError if the response ends without `complete`."""
        headers = self.headers | {"Accept": "text/event-stream"}
        body = {"query": query, "variables": variables}
        async with self._http.stream("POST", self.url, json=body, headers=headers) as response:
            assert response.headers["content-type"].startswith("text/event-stream")
            lines = response.aiter_lines()

            async def receive():
                async for line in lines:
                    if line == "event: complete":
                        raise StopAsyncIteration
                    if line.startswith("data: "):
                        return json.loads(line.removeprefix("data: "))
                raise EOFError

            try:
                yield Stream(receive, response.aclose)
            finally:
                await lines.aclose()


class Server:
    def __init__(self, url, http):
        self.url, self.http = url, http
        self.process = None  # and `log`, the path of its standard error, for a subprocess
        self.sample_tokens = {}

    def token(self, identity_id, *roles, **options):
        return self.sample_tokens.get(identity_id) or issue_token(
            SECRET, identity_id, roles=roles, **options
        )

    def client(self, identity_id=None, *roles, token=None, **options):
        """Signed in as that identity (options: tenant, seconds), by that token, or not at all."""
        token = token or (identity_id and self.token(identity_id, *roles, **options))
        return Client(self, {"Authorization": f"Bearer {token}"} if token else {})

    async def get(self, path, **options):
        return await self.http.get(self.url + path, **options)

    async def stop(self, number=signal.SIGTERM):
        """Signal the subprocess and give its exit code."""
        with suppress(ProcessLookupError):
            self.process.send_signal(number)
        async with asyncio.timeout(PATIENCE):
            return await self.process.wait()


def http_client():
    return httpx.AsyncClient(
        timeout=PATIENCE,
        trust_env=False,
        verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),  # loading certificates is slow
        limits=httpx.Limits(max_connections=None),
    )


class InProcess(uvicorn.Server):
    """Leaves the signals to pytest, and stops without uvicorn's polling."""

    capture_signals = staticmethod(nullcontext)

    def __init__(self, config):
        super().__init__(config)
        self.ready, self.done = asyncio.Event(), asyncio.Event()

    async def main_loop(self):
        self.ready.set()
        await self.done.wait()


@asynccontextmanager
async def serving_app(app, settings=None, *, port=0, **uvicorn_options):
    """Any ASGI app under uvicorn, in this event loop."""
    with listen("127.0.0.1", port) as listener:
        server = InProcess(configure(app, settings or Settings(), **uvicorn_options))
        task = asyncio.create_task(server.serve([listener]))
        task.add_done_callback(lambda _: server.ready.set())
        await server.ready.wait()
        try:
            async with http_client() as http:
                yield Server(url_of(listener), http)
        finally:
            server.done.set()
            await task


@asynccontextmanager
async def serving(engine, *, port=0, authenticate=None, samples=(), **settings):
    """Paraph around an open engine. Other keywords are settings."""
    settings = Settings(**{"jwt_secret": SECRET, "limits": engine.limits} | settings)
    app = create_app(engine, settings, authenticate=authenticate, samples=samples)
    async with serving_app(app, settings, port=port) as server:
        try:
            yield server
        finally:
            app.state.close_streams()


async def _spawn(arguments, cwd, env, stderr):
    """A variable that is given as None is left unset."""
    inherited = {name: value for name, value in os.environ.items() if "PARAPH_" not in name}
    variables = inherited | {"PARAPH_JWT_SECRET": SECRET} | (env or {})
    return await asyncio.create_subprocess_exec(
        *[sys.executable, "-m", "paraph", *map(str, arguments)],
        cwd=cwd,
        env={name: str(value) for name, value in variables.items() if value is not None},
        stdout=asyncio.subprocess.PIPE,
        stderr=stderr,
    )


class Finished(NamedTuple):
    code: int
    out: str
    err: str


async def paraph(*arguments, cwd, env=None):
    """Run a command to its end."""
    process = await _spawn(arguments, cwd, env, asyncio.subprocess.PIPE)
    try:
        async with asyncio.timeout(PATIENCE * 2):
            out, err = await process.communicate()
    except TimeoutError:
        process.kill()
        raise
    return Finished(process.returncode, out.decode(), err.decode())


_logs = itertools.count()


@asynccontextmanager
async def running(command, *arguments, cwd, env=None, port=0):
    """`paraph serve` or `paraph demo` as a subprocess, ready for requests."""
    log = cwd / f"server-{next(_logs)}.log"
    with log.open("wb") as stderr:
        process = await _spawn([command, "--port", port, *arguments], cwd, env, stderr)
    async with http_client() as http:
        server = Server(None, http)
        server.process, server.log = process, log
        try:
            async with asyncio.timeout(PATIENCE * 2):
                line = (await process.stdout.readline()).decode()
                assert "http://" in line, f"It did not start: {line}{log.read_text()}"
                server.url = re.search(r"http://\S+:\d+", line)[0]
                demo = (await server.get("/console/config.json")).json()["demo"]
            if demo:
                server.sample_tokens = {each["id"]: each["token"] for each in demo["identities"]}
            yield server
        finally:
            try:
                await server.stop()
            except TimeoutError:
                await server.stop(signal.SIGKILL)
                raise
