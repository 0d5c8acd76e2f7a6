"""How soon an event reaches the next approver, what subscribers cost, and a second worker."""

import asyncio
import resource
import statistics
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import psutil

from benchmarks import company
from benchmarks.against_peers import jobs, pages
from benchmarks.bench import DATABASES, Bench, Server, paraph
from benchmarks.client import Http, Socket
from benchmarks.measure import expect, interleaved, row, table, times

FOLLOW = """subscription($after: String) { inboxChanged(after: $after) {
  kind processId totalCount item { id title availableCommands { name } } } }"""
COMMANDS = 500
ROUNDS_OF_LOAD = 15, 45, 90  # after which the memory is read
MEGABYTE = 2**20
EXPENSE = company.expense_of(1, "Laptop", 2_000)


async def _cursor(api: Http) -> str:
    return str((await api("admin", "{ inbox { eventCursor } }"))["inbox"]["eventCursor"])


async def _follower(api: Http, who: str, cursor: str) -> Socket:
    socket = await Socket.open(api.port, who)
    await socket.subscribe(FOLLOW, after=cursor)
    return socket


async def _delays(api: Http, next_event: Callable[[], Awaitable[Any]]) -> list[float]:
    """The command's round trip and the event's delay, each at p50 and p99, in milliseconds."""

    async def heard(kind: str, process_id: str) -> float:
        event = (await next_event())["inboxChanged"]
        expect((event["kind"], event["processId"]), (kind, process_id))
        return time.perf_counter()

    trips, delays = [], []
    for _ in range(COMMANDS):
        process_id = await company.start(api, EXPENSE)
        added = asyncio.create_task(heard("ADDED", process_id))
        sent = time.perf_counter()
        await company.approve(api, EXPENSE.manager, process_id, "DirectorReview")
        trips.append((time.perf_counter() - sent) * 1_000)
        delays.append((await added - sent) * 1_000)
        await company.approve(api, EXPENSE.director, process_id, "Approved")
        await heard("REMOVED", process_id)
    trip, delay = (statistics.quantiles(values, n=100) for values in (trips, delays))
    return [trip[49], delay[49], trip[98], delay[98]]


def _megabytes(server: Server) -> float:
    return float(psutil.Process(server.pid).memory_info().rss / MEGABYTE)


async def events(bench: Bench) -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    title = f"From a command to the next approver, with {bench.subscribers:,} subscribers, in ms"
    percentiles = [f"{what} p{at}" for at in (50, 99) for what in ("Command", "Event", "Ratio")]
    table(title, "Set-up", *percentiles)
    memory = []
    for database in DATABASES:
        async with paraph(await bench.empty_store(database)) as server:
            api, cursor = server.api, await _cursor(server.api)
            at_rest = _megabytes(server)
            crowd = [await _follower(api, f"employee{n}", cursor) for n in range(bench.subscribers)]
            director = await _follower(api, EXPENSE.director, cursor)
            _show_delays(f"{database}, WebSocket", await _delays(api, director.next))
            each = (_megabytes(server) - at_rest) * 1_024 / bench.subscribers
            await director.connection.close()
            stream = api.events(EXPENSE.director, FOLLOW, after=await _cursor(api))
            _show_delays(f"{database}, SSE", await _delays(api, partial(anext, stream)))
            await stream.aclose()
            await asyncio.gather(*(socket.connection.close() for socket in crowd))
        memory.append((database, at_rest, each, *await _growth(bench, database)))

    loaded = (f"After {bench.seconds * n:g} s of jobs, MB" for n in ROUNDS_OF_LOAD)
    headings = "At rest, MB", "A subscriber, KB", *loaded
    table("Memory (targets: 150 MB, 64 KB, flat)", "Database", *headings)
    for figures in memory:
        row(*figures)


def _show_delays(name: str, figures: list[float]) -> None:
    trip, delay, slow_trip, slow_delay = figures
    row(
        name, trip, delay, times(delay / trip), slow_trip, slow_delay, times(slow_delay / slow_trip)
    )


async def _growth(bench: Bench, database: str) -> list[float]:
    async with paraph(await bench.empty_store(database)) as server:
        sizes = []
        for _ in range(ROUNDS_OF_LOAD[-1]):
            await jobs(bench, server.api)
            sizes.append(_megabytes(server))
    return [sizes[n - 1] for n in ROUNDS_OF_LOAD]


async def workers(bench: Bench) -> None:
    headings = "Jobs a second", "Pages a second", "Event p50, ms", "Event p99, ms"
    table("One worker and two, on PostgreSQL", "Workers", *headings)
    url = await bench.seeded_store("PostgreSQL", bench.large)
    async with paraph(url) as one, paraph(url, workers=2) as two:
        servers = {"1": one, "2": two}
        rates = [
            await interleaved(
                {name: partial(work, bench, server.api) for name, server in servers.items()},
                bench.rounds,
            )
            for work in (jobs, pages)
        ]
        for name, server in servers.items():
            # Of two workers, the subscriber may be on the other. Across two servers it surely is.
            listener = server if server is one else one
            director = await _follower(listener.api, EXPENSE.director, await _cursor(server.api))
            _, delay, _, slow_delay = await _delays(server.api, director.next)
            await director.connection.close()
            row(name, rates[0][name], rates[1][name], delay, slow_delay)
