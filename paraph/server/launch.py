"""`paraph serve`: start, announce, and stop cleanly."""

import asyncio
import gc
import logging
import logging.config
import os
import socket
import sys
import tempfile
import threading
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from starlette.applications import Starlette
from uvicorn.config import STARTUP_FAILURE
from uvicorn.loops.auto import auto_loop_factory
from uvicorn.supervisors import Multiprocess

from paraph.assembly import ConfiguredEngine
from paraph.engine.engine import Engine
from paraph.server.app import create_app
from paraph.server.listener import configure, listen, serve_until_stopped, url_of
from paraph.server.logs import log_config
from paraph.settings import Settings, misspelt_variables
from paraph.tokens import signing_secret

logger = logging.getLogger(__name__)

SLOW_START_SECONDS = 3
EXIT_SECONDS = 2


def run_server(settings: Settings) -> None:
    logging.config.dictConfig(log_config(settings.log_level))
    for warning in misspelt_variables():
        logger.warning(warning)
    with listen(settings.host, settings.port) as listener:
        if settings.workers == 1:
            run(_serve(settings, listener))
        else:
            _supervise(settings, listener)
    _limit_exit()


def run(work: Coroutine[Any, Any, None]) -> None:
    with asyncio.Runner(loop_factory=auto_loop_factory()) as runner:
        runner.run(work)


def _limit_exit() -> None:
    """All of ours is closed by now, but Python would wait for ever for a plugin's hung thread."""
    timer = threading.Timer(EXIT_SECONDS, os._exit, [0])
    timer.daemon = True
    timer.start()


async def _serve(settings: Settings, listener: socket.socket) -> None:
    engine = ConfiguredEngine(settings)
    app = create_app(engine, settings)
    async with _opened(engine):
        _announce(listener)
        _settle_memory()
        await serve_until_stopped(configure(app, settings), listener)


@asynccontextmanager
async def _opened(engine: Engine) -> AsyncIterator[None]:
    message = "Still opening the database: migrating it, or loading the schemes and the directory."
    slow = asyncio.get_running_loop().call_later(SLOW_START_SECONDS, logger.info, message)
    async with engine:
        slow.cancel()
        yield


def _announce(listener: socket.socket) -> None:
    url = url_of(listener)
    print(f"Paraph is at {url}/ with its API at {url}/graphql")


def _settle_memory() -> None:
    # What is loaded by now lives as long as the server. Each full collection would walk it again.
    gc.collect()
    gc.freeze()
    # Requests leave few cycles, and at the default they are looked for several times in each.
    gc.set_threshold(20_000)


def _supervise(settings: Settings, listener: socket.socket) -> None:
    async def rehearse() -> None:
        signing_secret(settings)
        async with _opened(ConfiguredEngine(settings)):
            pass

    run(rehearse())  # so that a mistake is reported once, plainly, and not by every worker
    config = configure(
        partial(_worker, settings),
        settings,
        factory=True,
        lifespan="on",
        workers=settings.workers,
        log_config=log_config(settings.log_level),
        timeout_worker_healthcheck=60,
    )
    with tempfile.TemporaryDirectory(prefix="paraph-metrics-") as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        _announce(listener)
        supervisor = Multiprocess(config, [listener])
        supervisor.run()
    if any(process.exitcode == STARTUP_FAILURE for process in supervisor.processes):
        sys.exit("A worker could not start. The log above has the cause.")


def _worker(settings: Settings) -> Starlette:
    engine = ConfiguredEngine(settings)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        async with engine:
            _settle_memory()
            yield
        _limit_exit()

    app = create_app(engine, settings)
    app.router.lifespan_context = lifespan
    return app
