"""Input far past each limit, sent to a real server that cannot take much more memory."""

import dataclasses
import json
import re
import resource
from pathlib import Path

from paraph.engine.limits import Limits
from tests.conftest import SAMPLES
from tests.needs import need
from tests.production.load import START
from tests.servers import Refusal, running

HEADROOM = 256 * 1024**2
DEPLOY = "mutation($source: String!) { deployScheme(input: {source: $source}) { name } }"
COMMENT = 'mutation($text: String!) { addComment(processId: "any", comment: $text) { __typename } }'
WATCH = "subscription { inboxChanged { kind } }"
# These are not about input. The tests of outages, faults, agents and retention cover them.
OTHERS = {"pending_writes", "plugin_seconds", "model_seconds", "retention_days"}


def scheme(name, *transitions):
    activities = {"A": {"transitions": [*transitions, {"to": "End"}]}, "End": {"final": True}}
    return json.dumps({"name": name, "starters": "anyone", "activities": activities})


def start(name="purchase", **fields):
    return START, {"input": {"scheme": name, **fields}}


def deploy(condition):
    return DEPLOY, {"source": scheme("bad", {"if": condition, "to": "End"})}


def deploy_yaml(*transitions):
    head = "name: bad\nactivities:\n  End: {final: true}\n  A:\n    transitions:\n"
    return DEPLOY, {"source": head + "".join(f"    - {each}\n" for each in transitions)}


def deploy_flow(title):
    step = {"step_type": "human_task", "task_type": "approval", "assignee": "/users/a"}
    node = {"id": "ask", "node_type": "raisin:FlowStep", "properties": step | {"action": title}}
    return DEPLOY, {"source": json.dumps({"name": "bad", "nodes": [node]})}


CROWD = {
    "name": "crowd",
    "starters": "anyone",
    "actors": {"All": {"rule": "parameter", "value": "ids"}},
    "activities": {
        "A": {"transitions": [{"command": "Go", "allow": "All", "to": "End"}]},
        "End": {"final": True},
    },
}
SCHEMES = [
    scheme("heavy", {"if": "n.map(a, n.map(b, n.map(c, 1).sum()).sum()).sum() > 0", "to": "End"}),
    scheme("loop", {"if": "true", "to": "A"}),
    json.dumps(CROWD),
]
DOUBLINGS = "".join(f"fragment f{n} on Query {{ ...f{n + 1} ...f{n + 1} }}" for n in range(60))
PAGES = "processes(first: 200) { nodes { inbox(first: 200) { nodes { process { tasks(first: 200) {"
CASES = [
    ("request_bytes", *start(parameters={"item": "x" * 20_000_000})),
    ("parameter_bytes", *start(parameters={"item": [0] * 300_000})),
    ("parameter_depth", *start(parameters={"item": json.loads("[" * 300 + "]" * 300)})),
    ("id_length", *start(id="x" * 1_000_000)),
    ("text_length", COMMENT, {"text": "x" * 1_000_000}),
    ("scheme_size", *deploy_yaml(*["to: End"] * 60_000)),
    ("scheme_size", *deploy_yaml(*[f"if: {n}{' + 1' * 900}\n      to: End" for n in range(250)])),
    ("scheme_size", *deploy_flow("{{ 1 }}" * 140_000)),
    ("expression_length", *deploy("1 + " * 200_000 + "1 > 0")),
    ("expression_length", *deploy_yaml("to: End\n      if: " + "1 + " * 250_000 + "1 > 0")),
    ("expression_length", *deploy_flow("{{ " + "input.a + " * 100_000 + "1 }}")),
    ("expression_depth", *deploy("[" * 1_900 + "]" * 1_900)),
    ("expression_steps", *start("heavy", parameters={"n": [1] * 50_000})),
    ("page_size", "{ processEvents(first: 201) { kind } }", {}),
    (
        "query_depth",
        "{ viewer { identity " + "{ profile { manager " * 2_000 + "{ id }" + "}" * 4_002,
        {},
    ),
    ("query_nodes", "{" + PAGES + " nodes { id }" + "}" * 7, {}),
    ("query_nodes", "{" + " a: viewer { tenant }" * 40_000 + "}", {}),
    (
        "query_nodes|query_depth",
        "{ ...f0 }" + DOUBLINGS + "fragment f60 on Query { __typename }",
        {},
    ),
    ("automatic_steps", *start("loop")),
    ("wait_identities", *start("crowd", parameters={"ids": [str(n) for n in range(30_000)]})),
]


async def refusal_of(asking):
    try:
        await asking
    except Refusal as refusal:
        return f"{refusal.code}: {refusal.message}"
    return "It was accepted."


async def subscribe_too_often(client):
    async with client.websocket() as socket:
        streams = [await socket.subscribe(WATCH) for _ in range(1_000)]
        await streams[-1].next()


def cap_memory(pid):
    in_use = int(re.search(r"VmData:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024
    resource.prlimit(pid, resource.RLIMIT_DATA, (in_use + HEADROOM,) * 2)


async def test_input_past_each_limit_is_refused_by_name_under_a_memory_cap(tmp_path):
    need(hasattr(resource, "prlimit"), "Linux")
    async with running("serve", "--schemes", SAMPLES / "schemes", cwd=tmp_path) as server:
        admin = server.client("root", "admin")
        for source in SCHEMES:
            await admin.query(DEPLOY, source=source)
        cap_memory(server.process.pid)
        answers = [
            (limit, await refusal_of(admin.query(q, **values))) for limit, q, values in CASES
        ]
        answers.append(("subscriptions", await refusal_of(subscribe_too_often(admin))))
        assert await admin.query("{ processes { totalCount } }") == {"processes": {"totalCount": 0}}
    for limit, answer in answers:
        assert re.match(f"LIMIT_EXCEEDED: .*({limit})", answer, re.DOTALL), (limit, answer[:300])
    tried = {name for limit, _ in answers for name in limit.split("|")}
    assert tried | OTHERS == {field.name for field in dataclasses.fields(Limits)}
