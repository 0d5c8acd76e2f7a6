"""Paraph as a Starlette app, to serve alone or to mount in another."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute

from paraph.engine.engine import Engine
from paraph.engine.errors import InvalidInput
from paraph.server.api import Api
from paraph.server.auth import Authenticate, Tokens
from paraph.server.http import HttpEndpoint
from paraph.server.metrics import serve_metrics
from paraph.server.pages import CONSOLE, ConsoleFiles, Pages, SampleIdentity
from paraph.server.sockets import SocketEndpoint
from paraph.server.sse import EventStreams
from paraph.settings import Settings, read_settings


def create_app(
    engine: Engine,
    settings: Settings | None = None,
    *,
    authenticate: Authenticate | None = None,
    samples: Sequence[SampleIdentity] = (),
) -> Starlette:
    """The API, the console, /healthz and /metrics.

    Served alone, the app opens and closes the engine. Starlette does not run the lifespan of a
    mounted app, so a host does that in its own.

    `authenticate` replaces bearer tokens with the host's sign-in. Of the settings, only those for
    tokens and origins count here.
    """
    settings = settings or read_settings()
    provider = None
    if authenticate is None:
        tokens = authenticate = Tokens(settings)
        provider = tokens.provider
    elif "*" in settings.origins:
        reason = "With '*', any site could act with your users' cookies. List the origins."
        raise InvalidInput.at("PARAPH_ORIGINS", reason)
    api = Api(engine, authenticate)
    streams = EventStreams(api)
    pages = Pages(settings, provider, samples)

    async def health(request: Request) -> Response:
        if await engine.is_healthy():
            return JSONResponse({"status": "ok"})
        return JSONResponse({"status": "unavailable"}, 503)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        async with engine:
            yield

    cors = Middleware(
        CORSMiddleware,
        allow_origins=settings.origins,
        allow_methods=["GET", "POST"],
        allow_headers=["*"],
        allow_credentials="*" not in settings.origins,
    )
    app = Starlette(
        routes=[
            Route("/graphql", HttpEndpoint(api, streams, pages.graphiql), methods=["GET", "POST"]),
            WebSocketRoute("/graphql", SocketEndpoint(api, settings.origins)),
            Route("/healthz", health),
            Route("/metrics", partial(serve_metrics, engine)),
            Route("/", pages.console),
            Route("/console/config.json", pages.config),
            Mount("/console", ConsoleFiles(directory=CONSOLE)),
        ],
        middleware=[cors] if settings.origins else [],
        lifespan=lifespan,
    )
    app.state.close_streams = streams.close
    return app
