"""`paraph serve` and `paraph demo` as real processes."""

import asyncio
import json
import re
import signal

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from paraph import Caller, Engine
from paraph.demo.server import DIRECTORY, SCHEMES
from tests.server.conftest import START, VIEWER, WATCH, cursor_of
from tests.servers import SECRET, Client, paraph, refused, running

SAMPLES = "--schemes", SCHEMES, "--directory", DIRECTORY
NO_SECRET = {"PARAPH_JWT_SECRET": None}

# `Hold` goes on once the test makes a file. `Hang` never returns.
PLUGIN = """
import asyncio, pathlib, threading
from paraph import Plugin

plugin = Plugin()

@plugin.action("Hold")
async def hold(process, argument):
    print("holding", flush=True)
    while not pathlib.Path("go").exists():
        await asyncio.sleep(0.01)

@plugin.action("Hang")
def hang(process, argument):
    print("hanging", flush=True)
    threading.Event().wait()
"""


def start(scheme):
    return f'mutation {{ startProcess(input: {{scheme: "{scheme}"}}) {{ process {{ status }} }} }}'


async def processes_in(file):
    async with Engine(f"sqlite:///{file}") as engine:
        alice = await engine.session(Caller("alice"))
        return len((await alice.worklists.processes()).nodes)


@pytest.fixture
def slow_schemes(tmp_path):
    (tmp_path / "slow.py").write_text(PLUGIN)
    (tmp_path / "schemes").mkdir()
    for name in "Hold", "Hang":
        text = f"starters: anyone\nactivities: {{A: {{actions: [{name}], final: true}}}}"
        (tmp_path / "schemes" / f"{name.lower()}.yaml").write_text(text)
    return "--schemes", "schemes", "--plugin", "slow.py:plugin"


async def test_a_first_server_trusts_paraph_token_and_can_be_backed_up_live(tmp_path):
    async with running("serve", *SAMPLES, cwd=tmp_path, env=NO_SECRET) as server:
        token = (await paraph("token", "alice", cwd=tmp_path, env=NO_SECRET)).out.strip()
        alice = server.client(token=token)
        await alice.query(START, amount={"item": "Confidential", "amount": 5})
        assert await paraph("backup", "copy.db", cwd=tmp_path) == (0, "Wrote copy.db.\n", "")
        await alice.query(START)
        await server.get("/graphql", params={"query": "{ Confidential }"}, headers=alice.headers)
        assert await server.stop(signal.SIGINT) == 0
    log = server.log.read_text()
    assert "Made a new secret" in json.loads(log.splitlines()[0])["message"]
    assert token not in log
    assert "Confidential" not in log

    restored = "--db", "sqlite:///restored.db"
    assert (await paraph("restore", "copy.db", *restored, cwd=tmp_path)).code == 0
    assert await processes_in(tmp_path / "restored.db") == 1


async def test_stopping_closes_subscriptions_and_finishes_accepted_mutations(
    tmp_path, slow_schemes
):
    patient = {"PARAPH_SHUTDOWN_SECONDS": 1000, "PARAPH_LIMITS_PLUGIN_SECONDS": 1000}
    async with running("serve", *slow_schemes, cwd=tmp_path, env=patient) as server:
        alice = server.client("alice")
        async with alice.websocket() as socket, alice.sse(WATCH) as stream:
            events = await socket.subscribe(WATCH)
            await socket.subscribe(start("hold"))
            over_http = asyncio.create_task(alice.query(start("hold")))
            for _ in range(2):
                assert await server.process.stdout.readline() == b"holding\n"
            stopping = asyncio.create_task(server.stop())
            with pytest.raises(ConnectionClosed, match="1012"):
                await events.next()
            with pytest.raises(EOFError):
                await stream.next()
        (tmp_path / "go").touch()
        assert (await over_http)["startProcess"]["process"] == {"status": "FINALIZED"}
        assert await stopping == 0
    assert server.log.read_text() == ""
    assert await processes_in(tmp_path / "paraph.db") == 2


async def test_workers_share_events_and_metrics_and_exit_despite_a_hung_plugin(
    tmp_path, slow_schemes
):
    quick = {"PARAPH_LIMITS_PLUGIN_SECONDS": 0.2, "PARAPH_POLL_SECONDS": 0.05}
    async with running("serve", *slow_schemes, "--workers", 2, cwd=tmp_path, env=quick) as server:
        # Each request comes on a new connection, so either worker may get it.
        alice = Client(server, server.client("alice").headers | {"Connection": "close"})
        ask = 'mutation { createTask(input: {assignee: "/users/alice", title: "Hi"}) { id } }'
        async with alice.sse(WATCH, after=await cursor_of(alice)) as events:
            await asyncio.gather(*[alice.query(ask) for _ in range(10)])
            assert {(await events.next())["inboxChanged"]["kind"] for _ in range(10)} == {"ADDED"}
            metrics = (await server.get("/metrics")).text
            assert 'paraph_operation_seconds_count{field="createTask"} 10.0' in metrics
            with refused("EXECUTION_FAILED", "took over"):
                await alice.query(start("hang"))
            assert await server.stop() == 0


async def test_one_worker_exits_despite_a_hung_plugin(tmp_path, slow_schemes):
    quick = {"PARAPH_LIMITS_PLUGIN_SECONDS": 0.1}
    async with running("serve", *slow_schemes, cwd=tmp_path, env=quick) as server:
        with refused("EXECUTION_FAILED", "took over"):
            await server.client("alice").query(start("hang"))
        assert await server.stop() == 0


async def test_the_demo_is_self_contained_and_its_examples_work(tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    ignored = {"PARAPH_DB": "sqlite:///real.db", "PARAPH_HOST": "0.0.0.0", "TMPDIR": scratch}
    async with running("demo", cwd=tmp_path, env=ignored | {"PARAPH_JWT_SECRET": SECRET}) as server:
        assert server.url.startswith("http://127.0.0.1:")
        counts = await server.client("admin").query("{ processCounts { scheme state } }")
        for scheme in "order", "purchase", "refund", "release":
            assert sum(count["scheme"] == scheme for count in counts["processCounts"]) >= 2
        with refused("UNAUTHENTICATED"):
            await server.client("signed-with-the-real-secret").query(VIEWER)

        page = (await server.get("/graphql", headers={"Accept": "text/html"})).text
        tabs = json.loads(re.search(r'id="options">(.*?)</script>', page)[1])["tabs"]
        (watch,) = [tab for tab in tabs if "subscription" in tab["query"]]
        async with Client(server, json.loads(watch["headers"])).websocket() as socket:
            events = await socket.subscribe(watch["query"])
            answers = [
                await Client(server, json.loads(tab["headers"])).query(tab["query"])
                for tab in tabs
                if tab is not watch
            ]
            assert (await events.next())["inboxChanged"]["kind"] == "ADDED"
        assert answers[-2]["executeCommand"]["process"]["state"] == "Approved"

        for headers in {"Host": "example.org"}, {"Origin": "http://localhost:1"}:
            assert (await server.get("/console/config.json", headers=headers)).status_code == 403
        with pytest.raises(InvalidStatus, match="403"):
            await server.client("alice").connect(origin="https://example.org")
        assert await server.stop() == 0
    assert sorted(tmp_path.rglob("*")) == [scratch, server.log]
