"""Serves the demo. It hands out tokens to anyone, so only pages of its own may reach it."""

import asyncio
import logging.config
import os
import secrets
import socket
import tempfile
from pathlib import Path

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from paraph.assembly import ConfiguredEngine
from paraph.demo.agent import pass_on_refunds
from paraph.demo.stories import seed
from paraph.engine.access import ADMIN
from paraph.engine.directory.file import read_directory
from paraph.files import read_file
from paraph.server.app import create_app
from paraph.server.launch import run
from paraph.server.listener import configure, listen, serve_until_stopped, url_of
from paraph.server.logs import log_config
from paraph.server.pages import SampleIdentity
from paraph.settings import Settings, read_settings
from paraph.tokens import issue_token

SCHEMES = Path(__file__).with_name("schemes")
DIRECTORY = Path(__file__).with_name("directory.yaml")
TOKEN_SECONDS = 30 * 86_400


class DemoSettings(Settings):
    """Deaf to the environment, so that a real database or secret is never picked up."""

    @classmethod
    def settings_customise_sources(cls, settings_cls, init_settings, **others):  # type: ignore[no-untyped-def,override]
        return (init_settings,)


class OwnPagesOnly:
    """Host stops a site that points its name at 127.0.0.1; Origin stops any other site."""

    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app = app
        suffix = "" if port == 80 else f":{port}"
        self._hosts = {f"127.0.0.1{suffix}", f"localhost{suffix}"}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        app = self._app
        if host not in self._hosts or headers.get("origin", f"http://{host}") != f"http://{host}":
            reason = "The demo answers only its own pages, at the address that it printed."
            app = PlainTextResponse(reason, 403) if scope["type"] == "http" else WebSocketClose()
        await app(scope, receive, send)


def run_demo(port: int | None) -> None:
    logging.config.dictConfig(log_config("warning"))
    port = read_settings(
        DemoSettings, port=os.environ.get("PARAPH_PORT") if port is None else port
    ).port
    with listen("127.0.0.1", port) as listener, tempfile.TemporaryDirectory() as folder:
        run(_serve(listener, Path(folder)))


async def _serve(listener: socket.socket, folder: Path) -> None:
    secret = secrets.token_hex(32)
    database = f"sqlite:///{folder / 'demo.db'}"
    settings = read_settings(
        DemoSettings, db=database, schemes=SCHEMES, directory=DIRECTORY, jwt_secret=secret
    )
    async with ConfiguredEngine(settings) as engine:
        await seed(engine)
        app = create_app(engine, settings, samples=_samples(secret))
        url = url_of(listener)
        print(
            f"Console:   {url}/\n"
            f"GraphiQL:  {url}/graphql\n"
            "Anyone on this machine can sign in, and nothing is kept. Ctrl+C stops the demo."
        )
        guarded = OwnPagesOnly(app, listener.getsockname()[1])
        agent = asyncio.create_task(pass_on_refunds(engine))
        try:
            await serve_until_stopped(configure(guarded, settings), listener)
        finally:
            agent.cancel()


def _samples(secret: str) -> list[SampleIdentity]:
    entries = read_file(DIRECTORY, read_directory).identities
    people: list[tuple[str, str, list[str]]] = [
        (id_, entry["name"], []) for id_, entry in entries.items() if entry["kind"] == "user"
    ]
    return [
        SampleIdentity(
            id_, name, roles, issue_token(secret, id_, roles=roles, seconds=TOKEN_SECONDS)
        )
        for id_, name, roles in [*people, ("admin", "Admin", [ADMIN])]
    ]
