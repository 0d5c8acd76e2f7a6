"""Paraph beside SpiffWorkflow, a Strawberry and ORM stack, and PostGraphile."""

import asyncio
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from sqlalchemy.ext.asyncio import create_async_engine

from benchmarks import company
from benchmarks.bench import Bench, Server, paraph, serving
from benchmarks.company import Api
from benchmarks.measure import Sample, interleaved, rate, row, table, times
from benchmarks.peers import spiff, tables
from paraph.engine.engine import Engine

CLIENTS = 32
POSTGRAPHILE = Path(__file__).parent / "peers" / "postgraphile"
POSTGRAPHILE_PAGE = """query($who: String!) {
  inbox: allItems(condition: {identity: $who}, first: 20,
                  orderBy: [PRIORITY_DESC, DUE_AT_ASC, ADDED_AT_DESC, ID_ASC]) {
    totalCount nodes { id title priority addedAt dueAt availableCommands: commands
                       process: processByProcessId { id title state status } } } }"""

expenses = company.expenses()


def jobs(bench: Bench, api: Api, clients: int = CLIENTS) -> Awaitable[float]:
    return rate(lambda _: company.job(api, next(expenses)), clients, bench.seconds)


def pages(bench: Bench, api: Api, clients: int = CLIENTS) -> Awaitable[float]:
    return rate(lambda _: company.page(api, company.any_manager()), clients, bench.seconds)


async def compare(
    bench: Bench,
    work: str,
    target: float,
    ours: Callable[[], Awaitable[float]],
    peers: dict[str, Callable[[], Awaitable[float]]],
) -> None:
    """Against the best of the peer's set-ups."""
    found = await interleaved({"Paraph": ours} | peers, bench.rounds)
    best = max(peers, key=lambda name: found[name].median)
    ratio = found["Paraph"].median / found[best].median
    row(work, found["Paraph"], best, found[best], times(ratio), times(target))


async def run(bench: Bench) -> None:
    table("Beside the peers, per second", "Work", "Paraph", "Peer", "Its rate", "Ratio", "Target")
    await _in_python(bench)
    async with paraph(await bench.empty_store("SQLite")) as ours, _stack(bench, 0) as peer:
        theirs = {"the Strawberry stack": partial(jobs, bench, peer.api)}
        await compare(bench, "Job, HTTP, 32 clients", 10, partial(jobs, bench, ours.api), theirs)

    work = f"Inbox page of {bench.large:,} rows"
    url = await bench.seeded_store("SQLite", bench.large)
    async with paraph(url) as ours, _stack(bench, bench.large) as peer:
        theirs = {"the Strawberry stack": partial(pages, bench, peer.api)}
        await compare(bench, f"{work}, SQLite", 10, partial(pages, bench, ours.api), theirs)

    url = await bench.seeded_store("PostgreSQL", bench.large)
    async with paraph(url) as ours, _postgraphile(bench) as peer:

        def their_api(who: str, _: str) -> Awaitable[object]:
            return peer.api(who, POSTGRAPHILE_PAGE, who=who)

        theirs = {"PostGraphile 4": partial(pages, bench, their_api)}
        await compare(bench, f"{work}, PostgreSQL", 2, partial(pages, bench, ours.api), theirs)


async def _in_python(bench: Bench) -> None:
    def in_threads(threads: int) -> Callable[[], Awaitable[float]]:
        file = bench.folder / "spiff.db"
        return lambda: asyncio.to_thread(spiff.rate, file, expenses, threads, bench.seconds)

    async with Engine(await bench.empty_store("SQLite")) as engine:
        ours = partial(rate, lambda _: company.job_in_python(engine, next(expenses)))
        set_ups = {f"SpiffWorkflow, threads: {n}": in_threads(n) for n in (1, 4, CLIENTS)}
        work = "Job, Python engine"
        await compare(
            bench, f"{work}, 32 clients", 2, partial(ours, CLIENTS, bench.seconds), set_ups
        )
        alone = {"SpiffWorkflow": in_threads(1)}
        await compare(bench, f"{work}, 1 client", 0.5, partial(ours, 1, bench.seconds), alone)


@asynccontextmanager
async def _stack(bench: Bench, size: int) -> AsyncIterator[Server]:
    url = bench.new_url("SQLite").replace("sqlite", "sqlite+aiosqlite", 1)
    await tables.fill(create_async_engine(url), size)
    async with serving(sys.executable, "-m", "benchmarks.peers.stack", url) as server:
        yield server


@asynccontextmanager
async def _postgraphile(bench: Bench) -> AsyncIterator[Server]:
    program = POSTGRAPHILE / "node_modules" / ".bin" / "postgraphile"
    if not program.exists():
        sys.exit(f"PostGraphile is missing. Run `npm install` in {POSTGRAPHILE}.")
    url = bench.new_url("PostgreSQL")
    await tables.fill(create_async_engine(url.replace(":", "+asyncpg:", 1)), bench.large)
    bench.postgres.run("psql", url, "-c", "VACUUM ANALYZE", "-c", "CHECKPOINT")
    options = "--disable-query-log", "--disable-graphiql", "--host", "127.0.0.1", "--port"
    async with serving(program, "-c", url, *options, NODE_ENV="production") as server:
        yield server


async def mixed(bench: Bench) -> None:
    headings = "Database", "Jobs alone", "Together", "Kept", "Pages alone", "Together", "Kept"
    table("32 writers and 8 readers at once, per second (target: each keeps 33%)", *headings)
    for database in "SQLite", "PostgreSQL":
        async with paraph(await bench.seeded_store(database, bench.large)) as server:
            writing, reading = (
                partial(jobs, bench, server.api),
                partial(pages, bench, server.api, 8),
            )
            rounds = [
                (await writing(), await reading(), *await asyncio.gather(writing(), reading()))
                for _ in range(bench.rounds + 1)
            ]
        written, read, written_mixed, read_mixed = map(Sample, zip(*rounds[1:], strict=True))
        cells = [
            (alone, together, f"{together.median / alone.median:.0%}")
            for alone, together in ((written, written_mixed), (read, read_mixed))
        ]
        row(database, *cells[0], *cells[1])
