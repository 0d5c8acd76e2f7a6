"""What the benchmarks run on: databases, seeded stores and server processes, all on loopback."""

import asyncio
import os
import signal
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import NamedTuple

from benchmarks import company
from benchmarks.client import SECRET, Http
from benchmarks.seeding import seed
from paraph.engine.engine import Engine
from tests.postgres import PostgresServer, free_port

DATABASES = "SQLite", "PostgreSQL"
SMALL = 10_000


class Server(NamedTuple):
    api: Http
    pid: int


@dataclass
class Bench:
    folder: Path
    large: int  # processes in the large store
    rounds: int
    seconds: float  # of one round
    subscribers: int
    stack: ExitStack
    _names: Iterator[int] = field(default_factory=count)
    _seeded: dict[tuple[str, int], str] = field(default_factory=dict)

    @cached_property
    def postgres(self) -> PostgresServer:
        server = PostgresServer(durable=True, shared_buffers="2GB", max_wal_size="8GB")
        return self.stack.enter_context(server)

    def new_url(self, database: str) -> str:
        if database == "SQLite":
            return f"sqlite:///{self.folder}/{next(self._names)}.db"
        return self.postgres.new_database()

    async def empty_store(self, database: str) -> str:
        return await self._prepared(database, company.set_up)

    async def seeded_store(self, database: str, size: int) -> str:
        if (database, size) not in self._seeded:
            url = await self._prepared(database, lambda engine: seed(engine, size))
            self._seeded[database, size] = url
        return self._seeded[database, size]

    async def _prepared(self, database: str, fill: Callable[[Engine], Awaitable[None]]) -> str:
        async with Engine(url := self.new_url(database)) as engine:
            await fill(engine)
        if database == "PostgreSQL":
            self.postgres.run("psql", url, "-c", "VACUUM ANALYZE", "-c", "CHECKPOINT")
        return url


@asynccontextmanager
async def serving(*command: object, **variables: str) -> AsyncIterator[Server]:
    """Run a server whose command ends where its port goes."""
    port = free_port()
    process = await asyncio.create_subprocess_exec(
        *map(str, (*command, port)), env=os.environ | variables, stdout=asyncio.subprocess.DEVNULL
    )
    try:
        async with asyncio.timeout(60):
            await _until_listening(port)
        yield Server(Http(port), process.pid)
    finally:
        with suppress(ProcessLookupError):
            process.send_signal(signal.SIGTERM)
        await process.wait()


async def _until_listening(port: int) -> None:
    while True:
        with suppress(OSError):
            _, writer = await asyncio.open_connection("127.0.0.1", port)
            return writer.close()
        await asyncio.sleep(0.02)


@asynccontextmanager
async def paraph(url: str, workers: int = 1) -> AsyncIterator[Server]:
    command = sys.executable, "-m", "paraph", "serve", "--db", url, "--workers", workers, "--port"
    async with serving(*command, PARAPH_JWT_SECRET=SECRET, PARAPH_LOG_LEVEL="warning") as server:
        await server.api("admin", "{ viewer { tenant } }")
        yield server
