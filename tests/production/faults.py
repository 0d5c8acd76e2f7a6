"""Real servers under load and faults, and then the clients' records against the database.

The long run is `python -m tests.production`.
"""

import asyncio
import json
import random
import re
import resource
import shutil
import signal
import socket
import sys
from collections import Counter
from contextlib import AsyncExitStack, suppress
from textwrap import dedent
from urllib.parse import urlsplit

from paraph.engine.access import Caller
from paraph.engine.engine import Engine
from paraph.engine.store import log, queue
from tests.conftest import DIRECTORY, RELEASE
from tests.invariants import discrepancies
from tests.production.fault_plugin import plugin
from tests.production.load import EXECUTE, PROCESS_EVENTS, SCHEMES, Load
from tests.production.network import Cable, eventually
from tests.production.nodes import Node
from tests.servers import http_client, refused

FOLLOWERS = "admin", "mona", "dana", "temp"
UNFINISHED = """query($scheme: String) {
  processes(filter: {scheme: $scheme, status: IDLED}) { totalCount }
}"""


class Cluster:
    """Nodes on PostgreSQL, or without it on one SQLite file."""

    def __init__(self, folder, postgres, seed):
        self.folder, self.postgres = folder, postgres
        self.url = postgres.new_database() if postgres else f"sqlite:///{folder}/paraph.db"
        self.chance = random.Random(seed)
        self.load = Load([], random.Random(seed))
        self.faults = Counter()

    async def run(self, nodes, kills, rounds=1, pause=0.05):
        """Gives a sentence for each broken promise. Every other fault comes `rounds` times."""
        schemes = self.folder / "schemes"
        schemes.mkdir()
        shutil.copy(RELEASE, schemes)
        for name, source in SCHEMES.items():
            (schemes / f"{name}.yaml").write_text(dedent(source))
        faults = [self.fill_disk, self.hang_plugin, self.stall_subscriber]
        faults += [self.restart_postgres, self.cut_wake_ups] if self.postgres else []
        faults = faults * rounds + [self.kill] * kills
        self.chance.shuffle(faults)

        async with AsyncExitStack() as self._stack:
            http = await self._stack.enter_async_context(http_client())
            if self.postgres:
                self._cable = await self._stack.enter_async_context(Cable(self.url))
            self._stack.push_async_callback(self._on_every_node, Node.stop, signal.SIGKILL)
            load = self.load
            load.servers += [Node(None, http) for _ in range(nodes)]
            await self._on_every_node(self._start)
            first = await load.call("admin", "{ inbox { eventCursor } }")
            self._cursor = first["inbox"]["eventCursor"]
            async with asyncio.TaskGroup() as tasks:
                followers = [tasks.create_task(load.follow(w, self._cursor)) for w in FOLLOWERS]
                workers = [tasks.create_task(load.work(pause)) for _ in range(4)]
                for fault in faults:
                    await self._progress()
                    await fault()
                    self.faults[fault.__name__] += 1
                    print(
                        f"{self.faults.total()} of {len(faults)} faults", end="\r", file=sys.stderr
                    )
                await self._progress()
                await eventually(lambda: load.tally["hang-ups"])
                load.is_ending = True
                await asyncio.gather(*workers)
                broken = await self._audit()
                for task in followers:
                    task.cancel()
            codes = await self._on_every_node(Node.stop)
            return broken + [f"A node stopped with code {code}" for code in codes if code]

    async def _start(self, node):
        env = {"PARAPH_LIMITS_PLUGIN_SECONDS": "0.5", "PARAPH_SHUTDOWN_SECONDS": "1"}
        env |= {"PARAPH_WAKE_UP_URL": self._cable.url} if self.postgres else {}
        files = "--schemes", self.folder / "schemes", "--directory", DIRECTORY
        plugins = "--plugin", "tests.production.fault_plugin:plugin"
        await node.start(["--db", self.url, *files, *plugins], env, self.folder)

    async def _on_every_node(self, action, *arguments):
        return await asyncio.gather(*(action(node, *arguments) for node in self.load.servers))

    async def _progress(self):
        """So that each fault meets a cluster at work, at a moment that nobody chose."""
        goal = self.load.tally["acknowledged"] + 8
        await eventually(lambda: self.load.tally["acknowledged"] >= goal, patience=60)
        await asyncio.sleep(self.chance.uniform(0, 0.1))

    async def _until_unavailable(self):
        before = self.load.tally["unavailable"]
        await eventually(lambda: self.load.tally["unavailable"] > before)

    async def kill(self):
        node = self.chance.choice(self.load.servers)
        await node.stop(signal.SIGKILL)
        await self._start(node)

    async def restart_postgres(self):
        await asyncio.to_thread(self.postgres.stop, self.chance.choice(["immediate", "fast"]))
        try:
            for server in self.load.servers:
                assert (await server.get("/healthz")).status_code == 503
            await self._until_unavailable()
        finally:
            await asyncio.to_thread(self.postgres.start)

    async def cut_wake_ups(self):
        async def is_connected():
            metrics = await self.load.servers[0].get("/metrics")
            return re.search(r"paraph_wake_ups_connected\S+ 1", metrics.text)

        await eventually(is_connected)  # after an outage, there may be nothing to cut yet
        self._cable.cut()

    async def fill_disk(self):
        """Every write to a file fails, by a limit on the size of files, which needs no rights."""
        if self.postgres:
            # A backend that cannot write its log takes the server down, to recover by itself.
            unavailable = asyncio.create_task(self._until_unavailable())
            await forbid_writes(self.postgres, self.url)
            await unavailable
            await asyncio.to_thread(self.postgres.stop)
            await asyncio.to_thread(self.postgres.start)
            return
        pids = [server.process.pid for server in self.load.servers]
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        for pid in pids:
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, before[1]))
        try:
            await self._until_unavailable()
        finally:
            for pid in pids:
                resource.prlimit(pid, resource.RLIMIT_FSIZE, before)

    async def hang_plugin(self):
        process = await self.load.start("hang")
        with refused("EXECUTION_FAILED", "took over"):
            await self.load.mutate("alice", EXECUTE, processId=process, command="Go")

    async def stall_subscriber(self):
        """It asks for far more than the sockets hold, and stops reading at the first event."""
        server = self.chance.choice(self.load.servers)
        small = socket.create_connection(("127.0.0.1", urlsplit(server.url).port))
        small.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        reader, writer = await asyncio.open_connection(sock=small)
        self._stack.callback(_drop, writer)
        padding = " ".join(f"{'p' * 2_000}{n}: cursor" for n in range(50))
        variables = {"after": self._cursor}
        body = json.dumps({"query": PROCESS_EVENTS % padding, "variables": variables})
        writer.write(
            f"POST /graphql HTTP/1.1\r\nHost: 127.0.0.1\r\nAccept: text/event-stream\r\n"
            f"Authorization: Bearer {server.token('admin', 'admin')}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        await reader.readuntil(b"event: next")
        writer.transport.pause_reading()

    async def _audit(self):
        load = self.load
        for scheme in "stages", "lapse":  # their jobs and timers, on the nodes that are left

            async def is_done(scheme=scheme):
                left = await load.call("admin", UNFINISHED, scheme=scheme)
                return not left["processes"]["totalCount"]

            with suppress(TimeoutError):  # the audit below names each one that has not ended
                await eventually(is_done, patience=60)
        async with Engine(self.url, plugins=[plugin]) as engine:
            await eventually(lambda: _is_at_rest(engine))
            admin = await engine.session(Caller("admin", roles=["admin"]))
            return [
                *await self._audit_processes(admin),
                *await self._audit_events(engine, admin),
                *await discrepancies(engine),
            ]

    async def _audit_processes(self, admin):
        load, read = self.load, admin.worklists
        stored, after = {}, None
        while (page := await read.processes(first=200, after=after)).nodes:
            stored |= {process.id: process for process in page.nodes}
            after = page.end_cursor
        broken = [f"{each} is lost" for each in load.started.keys() - stored.keys()]
        broken += [f"{each} was started twice" for each in stored.keys() - load.started.keys()]
        ends = Counter(e["processId"] for e in await _process_log(admin, self._cursor, "FINALIZED"))
        for id_, process in stored.items():
            rows = (await read.history(process)).nodes
            decided = Counter(
                (row.identity, row.trigger_name)
                for row in rows
                if row.kind == "decision" and not row.pending
            )
            if decided != load.decisions[id_]:
                broken.append(f"{id_} has {decided}, but clients were told {load.decisions[id_]}")
            expected = {
                "stages": 3,
                "release": 0 if process.parameters.get("tag") == "waits" else 2,
            }
            if decided.total() != expected.get(process.scheme_name, 0):
                broken.append(f"{id_} of {process.scheme_name} has the decisions {decided}")
            if process.scheme_name == "lapse" and len(rows) != 1:
                broken.append(f"The timer of {id_} fired {len(rows)} times")
            if ends[id_] != (process.scheme_name in ("stages", "lapse")):
                broken.append(f"{id_} ended {ends[id_]} times")
        return broken

    async def _audit_events(self, engine, admin):
        broken = []
        for who in FOLLOWERS:
            if who == "admin":
                logged = await _process_log(admin, self._cursor)
            else:
                logged = await _inbox_log(engine, who, self._cursor)
            seen = self.load.events[who]
            try:
                await eventually(lambda seen=seen, logged=logged: len(seen) >= len(logged))
            except TimeoutError:
                broken.append(f"{who} is still waiting for events")
            if seen != logged:
                broken.append(
                    f"{who} saw {len(seen)} events, which are not the {len(logged)} logged"
                )
        return broken


async def forbid_writes(postgres, url):
    """No file can be written by the backends that now serve Paraph on this database."""
    backends = """SELECT pid FROM pg_stat_activity
        WHERE application_name = 'paraph' AND datname = current_database()"""
    found = await asyncio.to_thread(postgres.run, "psql", url, "-Atc", backends)
    for pid in found.stdout.split():
        limit = await asyncio.create_subprocess_exec(
            *("prlimit", "--pid", pid, "--fsize=0:"),
            user=postgres.user,
            stderr=asyncio.subprocess.DEVNULL,  # the first to fail takes the others with it
        )
        await limit.wait()


def _drop(writer):
    writer.transport.abort()


async def _is_at_rest(engine):
    """No refresh is left, not even under the lease of a node that was killed."""
    return (await queue.next_due(engine.node.database)).keys() <= {queue.Kind.RETENTION}


async def _process_log(admin, cursor, only=None):
    found = []
    while events := await admin.events.process_events(cursor, 200):
        found += [
            {"cursor": each.cursor, "kind": each.kind.name, "processId": each.process_id}
            for each in events
        ]
        cursor = events[-1].cursor
    return [each for each in found if only in (None, each["kind"])]


async def _inbox_log(engine, who, cursor):
    stretch = await log.inbox_events(engine.node.database, "default", who, int(cursor), 10**7)
    return [{"cursor": e.cursor, "kind": e.kind.name, "itemId": e.item_id} for e in stretch.events]
