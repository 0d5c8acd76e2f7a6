"""GraphQL over HTTP, and the pages beside it."""

import asyncio
import json
import logging
import shutil
from pathlib import Path

from graphql import get_introspection_query

from paraph.engine.errors import Unavailable
from paraph.server.logs import JsonFormatter
from tests.needs import need
from tests.server.conftest import APPROVE, START, VIEWER, WATCH
from tests.servers import refused, serving

JSON = {"Content-Type": "application/json"}
MODERN = {"Accept": "application/graphql-response+json"}


async def post(server, headers=(), **options):
    client = server.client("alice")
    return await server.http.post(client.url, headers=client.headers | dict(headers), **options)


async def test_the_graphql_http_audit_passes_every_must_and_should(server):
    here = Path(__file__).parent
    need(shutil.which("node"), "Node")
    need(
        (here / "node_modules/graphql-http").is_dir(), "graphql-http (npm install in tests/server)"
    )
    node = await asyncio.create_subprocess_exec(
        "node", "audit.mjs", f"{server.url}/graphql", cwd=here, stdout=asyncio.subprocess.PIPE
    )
    results = json.loads((await node.communicate())[0])
    assert sum(result["name"].startswith("MUST") for result in results) > 10
    assert [result for result in results if result["status"] != "ok"] == []


async def test_the_clients_own_mistakes_stay_readable(server):
    alice = server.client("alice")
    with refused("INVALID_INPUT", "Syntax Error") as caught:
        await alice.query("{\n inbox { totalCount }")
    assert caught.value.errors[0]["locations"] == [{"line": 2, "column": 22}]
    with refused("INVALID_INPUT", "Did you mean 'inbox'"):
        await alice.query("{ inbux { totalCount } }")
    with refused("INVALID_INPUT", r"\$n.*Int cannot represent"):
        await alice.query("query($n: Int!) { inbox(first: $n) { totalCount } }", n="many")
    with refused("INVALID_INPUT", "'first'"):
        await alice.query("query($n: Int = 1) { inbox(first: $n) { totalCount } }", n=None)
    with refused("INVALID_INPUT", "operationName"):
        await alice.query("query A { __typename } query B { __typename }")
    for time in "tomorrow", "2027-03-01T09:30:00", "0001-01-01T00:00:00+10:00", 5:
        with refused("INVALID_INPUT", "with its offset"):
            query = "query($t: DateTime) { inbox(filter: {dueBefore: $t}) { totalCount } }"
            await alice.query(query, t=time)


async def test_a_refusal_has_its_code_path_and_problems(server):
    with refused("INVALID_INPUT") as caught:
        await server.client("alice").query(START, amount={"item": "Pen", "amount": -1})
    assert caught.value.errors[0]["path"] == ["startProcess"]
    assert [problem["path"] for problem in caught.value.problems] == ["parameters.amount"]


async def test_what_is_not_a_graphql_request_gets_a_coded_4xx(server):
    deep = b'{"query": "{a}", "variables": {"a": ' + b"[" * 100_000 + b"}"
    for body in b"", b"{", b"[]", b'{"query": 1}', b'{"query": "\xff"}', b'"\\ud800"', deep:
        response = await post(server, JSON, content=body)
        assert response.status_code == 400
        assert response.json()["errors"][0]["extensions"]["code"] == "INVALID_INPUT"
    assert (await post(server, json={"query": WATCH})).status_code == 406


async def test_a_body_saved_with_a_byte_order_mark_is_read(server):
    response = await post(server, JSON, content=json.dumps({"query": VIEWER}).encode("utf-8-sig"))
    assert response.json()["data"]["viewer"]["identity"] == {"id": "alice"}


async def test_nothing_that_a_form_or_link_can_send_runs_a_mutation(server):
    alice = server.client("alice")
    body = json.dumps({"query": START})
    for kind in "text/plain", "text/plain; application/json", "multipart/form-data", "":
        assert (await post(server, {"Content-Type": kind}, content=body)).status_code == 415
    for accept in "application/json", "text/event-stream":
        headers = alice.headers | {"Accept": accept}
        response = await server.get("/graphql", params={"query": START}, headers=headers)
        assert response.status_code == 405
    assert await alice.query("{ processes { totalCount } }") == {"processes": {"totalCount": 0}}


async def test_the_newer_media_type_has_telling_statuses(server):
    response = await post(server, MODERN | {"Authorization": ""}, json={"query": VIEWER})
    assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")
    assert (await post(server, MODERN, json={"query": "{ nope }"})).status_code == 400


async def test_each_mutation_of_a_request_sees_those_before_it(server):
    data = await server.client("root", "admin").query("""mutation {
      a: saveIdentities(input: [{id: "root", name: "Ruth", managerId: "mona"}]) { name }
      b: startProcess(input: {scheme: "purchase", id: "P", parameters: {item: "Pen", amount: 2}}) {
        process { startedBy { name } waits { approvers { id } } } }
      c: cancelProcess(input: {processId: "P"}) { process { waits { id } } }
    }""")
    assert data["b"]["process"] == {
        "startedBy": {"name": "Ruth"},
        "waits": [{"approvers": [{"id": "mona"}]}],
    }
    assert data["c"]["process"] == {"waits": []}


async def test_an_internal_error_is_masked_and_logged_under_a_request_id(
    server, engine, monkeypatch, caplog
):
    async def broken(caller):
        raise KeyError("salary=" + "90000")

    monkeypatch.setattr(engine, "session", broken)
    alice = server.client("alice")
    with refused("INTERNAL") as caught:
        await alice.query(VIEWER)
    (record,) = [record for record in caplog.records if record.levelno == logging.ERROR]
    line = JsonFormatter().format(record)
    assert json.loads(line)["request_id"] == caught.value.errors[0]["extensions"]["requestId"]
    assert json.loads(line)["exception"]["type"] == "KeyError"
    assert "90000" not in line + str(caught.value)


async def test_a_plugins_exception_text_is_for_admins_only(make_engine, tmp_path):
    (tmp_path / "leaky.py").write_text(
        "from paraph import Plugin\nplugin = Plugin()\n"
        "@plugin.action('Fail')\ndef fail(process, argument): raise ValueError('hunter2')\n"
    )
    source = "name: leaky\nstarters: anyone\nactivities: {A: {actions: [Fail], final: true}}"
    start = 'mutation { startProcess(input: {scheme: "leaky"}) { process { id } } }'
    deploy = "mutation($s: String!) { deployScheme(input: {source: $s}) { name } }"
    async with (
        make_engine(plugin=[f"{tmp_path}/leaky.py:plugin"]) as engine,
        serving(engine) as server,
    ):
        admin = server.client("root", "admin")
        await admin.query(deploy, s=source)
        with refused("EXECUTION_FAILED", "hunter2"):
            await admin.query(start)
        with refused("EXECUTION_FAILED") as caught:
            await server.client("erp", "service").query(start)
        assert "hunter2" not in str(caught.value)


async def test_introspection_and_graphiql_need_no_token(server):
    for nobody in server.client(), server.client(token="stale"):
        assert (await nobody.query(get_introspection_query()))["__schema"]["types"]
    with refused("UNAUTHENTICATED"):
        await server.client().query("{ __typename ...F } fragment F on Query { schemes { name } }")
    page = await server.get("/graphql", headers={"Accept": "text/html"})
    assert "GraphiQL" in page.text


async def test_only_listed_origins_pass_cors(engine):
    async with serving(engine, origins="https://App.example.com/") as server:
        for origin, allowed in ("https://app.example.com", True), ("https://example.org", False):
            headers = {
                "Origin": origin,
                "Access-Control-Request-Method": "POST",
                "Access-Control-Request-Headers": "authorization,content-type",
            }
            response = await server.http.options(f"{server.url}/graphql", headers=headers)
            assert (response.headers.get("access-control-allow-origin") == origin) is allowed


async def test_the_console_comes_under_a_strict_policy(server):
    for path in "/", "/console/main.js":
        response = await server.get(path)
        assert response.status_code == 200
        policy = response.headers["content-security-policy"]
        assert policy.startswith("default-src 'self';")
        assert "unsafe" not in policy
    assert (await server.get("/console/config.json")).json() == {"oidc": None, "demo": None}
    assert (await server.get("/console/missing.js")).status_code == 404


async def test_health_follows_the_database(server, engine, monkeypatch):
    async def away(*arguments):
        raise Unavailable("The database cannot be reached.")

    assert (await server.get("/healthz")).status_code == 200
    monkeypatch.setattr(engine.node.database, "fetch", away)
    assert (await server.get("/healthz")).status_code == 503


async def test_metrics_hold_no_tenants_data(server):
    await server.client("alice").query(START.replace("mutation", "mutation Private"), id="PO-77")
    await server.client("bob", tenant="acme").post(APPROVE, id="PO-77")
    text = (await server.get("/metrics")).text
    assert 'paraph_operation_seconds_count{field="startProcess"}' in text
    assert 'paraph_errors_total{code="NOT_FOUND"}' in text
    assert not [word for word in ("alice", "acme", "PO-77", "Private", "purchase") if word in text]
