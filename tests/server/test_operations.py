"""Every operation and field reaches the engine with its arguments, and reads its records."""

import pytest
from graphql import get_named_type, is_leaf_type, is_required_argument

from paraph.demo.stories import seed
from paraph.engine.calls.tasks import Tasks
from paraph.engine.limits import Limits
from paraph.schema.roots import schema
from paraph.server import examples
from tests.server.conftest import START
from tests.servers import refused, serving

TYPES = schema._schema.type_map


def everything(type_name, depth=3):
    """A selection of all that can be reached from a type, to some depth."""
    parts = ["__typename"]
    for name, field in TYPES[type_name].fields.items():
        assert not any(map(is_required_argument, field.args.values()))
        inner = get_named_type(field.type)
        if is_leaf_type(inner):
            parts.append(name)
        elif depth:
            size = "(first: 3)" if "first" in field.args else ""
            parts.append(f"{name}{size} {everything(inner.name, depth - 1)}")
    return "{ " + " ".join(parts) + " }"


async def call(client, operation, depth=2):
    name = operation.partition("(")[0]
    kind = "Query" if name in TYPES["Query"].fields else "Mutation"
    result = get_named_type(TYPES[kind].fields[name].type)
    selection = "" if is_leaf_type(result) else everything(result.name, depth)
    client.called.add(name)
    return (await client.query(f"{kind.lower()} {{ {operation} {selection} }}"))[name]


@pytest.fixture
async def demo(make_engine):
    async with make_engine(limits=Limits(query_nodes=10**7)) as engine, serving(engine) as server:
        await seed(engine)
        yield server


async def test_every_operation_answers_with_every_field(demo):
    mona, bob, admin = demo.client("mona"), demo.client("bob"), demo.client("root", "admin")
    called = mona.called = bob.called = admin.called = set()

    substitution = '{substituteId: "dev", schemes: ["order"], endsAt: "2999-01-01T01:00:00+01:00"}'
    profile = (await call(mona, f"setSubstitute(input: {substitution})"))["profile"]
    assert profile["substitute"]["id"] == "dev"
    assert profile["substitution"]["endsAt"] == "2999-01-01T00:00:00Z"
    assert (await call(mona, "setSubstitute(input: {})"))["profile"]["substitute"] is None
    (zoe,) = await call(admin, 'saveIdentities(input: {id: "zoe", kind: AGENT, managerId: "bob"})')
    assert (zoe["kind"], zoe["profile"]["manager"]["name"]) == ("AGENT", "Bob")
    (zoe,) = await call(admin, 'saveIdentities(input: {id: "zoe", managerId: null})')
    assert (zoe["kind"], zoe["profile"]["manager"]) == ("AGENT", None)

    question = '{assignee: "/groups/reviewers", title: "Lunch?", options: [{value: "yes"}]}'
    tasks = {t["assignee"]["id"]: t for t in await call(admin, f"createTask(input: {question})")}
    task = f'taskId: "{tasks["bob"]["id"]}"'
    assert (await call(bob, f"claimTask({task})"))["task"]["claimedBy"]["id"] == "bob"
    assert (await call(bob, f"releaseTask({task})"))["task"]["claimedBy"] is None
    handed = (await call(bob, f'reassignTask(input: {{{task}, to: "dev"}})'))["task"]
    assert (await call(admin, f'task(id: "{handed["path"]}")'))["assignee"]["id"] == "dev"
    answer = f'{{taskId: "{tasks["mona"]["id"]}", response: {{action: "yes"}}}}'
    assert (await call(mona, f"completeTask(input: {answer})"))["task"]["status"] == "COMPLETED"

    start = '{scheme: "purchase", id: "P", parameters: {item: "Pen", amount: 2}}'
    for client, operation, state in [
        (bob, f"startProcess(input: {start})", "ManagerReview"),
        (bob, 'addComment(processId: "P", comment: "Soon")', "ManagerReview"),
        (admin, 'setParameters(input: {processId: "P", parameters: {amount: 5000}})', None),
        (mona, 'executeCommand(input: {processId: "P", command: "Approve"})', "DirectorReview"),
        (admin, 'setState(input: {processId: "P", state: "Rework"})', "Rework"),
        (admin, 'refreshInbox(processId: "P")', "Rework"),
        (bob, 'cancelProcess(input: {processId: "P"})', None),
    ]:
        assert state in (None, (await call(client, operation))["process"]["state"])
    with refused("CONFLICT"):
        await call(admin, 'retryProcess(processId: "P")')
    assert await call(admin, 'deleteProcess(processId: "P")') == "P"
    source = "name: one\\nactivities: {A: {final: true}}"
    assert (await call(admin, f'deployScheme(input: {{source: "{source}"}})'))["source"]
    assert (await call(admin, 'migrateProcesses(input: {scheme: "one"})'))["migrated"] == 0
    (result,) = await call(
        mona, 'decide(input: {command: {processId: "PO-106", command: "Reject"}})'
    )
    assert result["process"]["state"] == "Rejected"

    timeline = await call(admin, 'approvalHistory(processId: "RE-302")', 3)
    assert "carol" in [row["task"] and row["task"]["assignee"]["id"] for row in timeline["nodes"]]
    small = '{parameters: [{name: "amount", in: [120, 650], gte: 200}], status: FINALIZED}'
    assert [each["id"] for each in (await call(admin, f"processes(filter: {small})"))["nodes"]] == [
        "PO-101"
    ]
    for client, operation in [
        (mona, "inbox(orderBy: OLDEST)"),
        (mona, 'inbox(filter: {search: "phones", parameters: {name: "amount", eq: 2300}})'),
        (mona, 'outbox(filter: {triggerName: "Return"}, orderBy: OLDEST)'),
        (mona, "approvalHistory(filter: {kind: DECISION}, offset: 1)"),
        (admin, 'tasks(identityId: "*", status: PENDING, first: 5)'),
        (admin, 'identities(group: "directors")'),
        (admin, "auditLog"),
    ]:
        page = await call(client, operation, 3)
        assert 0 < len(page["nodes"]) == len(page["edges"]) <= page["totalCount"], operation
        assert page["edges"][-1]["cursor"] == page["pageInfo"]["endCursor"]
    for operation in [
        "viewer",
        "schemes",
        "processCounts",
        "processEvents",
        'inboxCounts(identityId: "mona")',
        'process(id: "PO-105")',
        'currentApprovers(processId: "PO-104", command: "Reject")',
        'explain(processId: "PO-104", identityId: "bob")',
        'previewProcess(scheme: "release", parameters: {tag: "v1"}, onBehalfOf: "bob")',
    ]:
        assert await call(admin, operation, 3), operation
    assert called == {*TYPES["Query"].fields, *TYPES["Mutation"].fields}


async def test_every_subscription_answers_with_every_field(demo):
    admin = demo.client("root", "admin")
    known = await admin.query('{ inbox { eventCursor } tasks(identityId: "*") { nodes { id } } }')
    after, task = known["inbox"]["eventCursor"], known["tasks"]["nodes"][0]["id"]
    await demo.client("alice").query(START)
    async with admin.websocket() as socket:
        for operation, type_name in [
            (f'inboxChanged(identityId: "mona", after: "{after}")', "InboxEvent"),
            (f'processEvents(after: "{after}")', "ProcessEvent"),
            ('processChanged(processId: "RF-402")', "Process"),
            (f'taskChanged(taskId: "{task}")', "Task"),
        ]:
            event = await socket.query(
                f"subscription {{ it: {operation} {everything(type_name)} }}"
            )
            assert event["it"]["__typename"] == type_name


async def test_each_of_many_decisions_stands_or_falls_alone(demo, monkeypatch):
    async def broken(*arguments, **keywords):
        raise KeyError("private")

    monkeypatch.setattr(Tasks, "complete", broken)
    query = """mutation($all: [DecisionInput!]!) {
      decide(input: $all) { ok error { code message problems { path } } } }"""
    decisions = [
        {"command": {"processId": "PO-105", "command": "Approve"}},
        {"command": {"processId": "PO-104", "command": "Approve"}},
        {"task": {"taskId": "any"}},
        {},
    ]
    results = (await demo.client("mona").query(query, all=decisions))["decide"]
    codes = [result["ok"] or result["error"]["code"] for result in results]
    assert codes == [True, "FORBIDDEN", "INTERNAL", "INVALID_INPUT"]
    assert "private" not in str(results)
    with refused("LIMIT_EXCEEDED", "page_size"):
        await demo.client("mona").query(query, all=[{}] * 201)


async def test_the_tasks_of_a_timeline_are_loaded_at_once(demo, monkeypatch):
    batches, real = [], Tasks.of_rows
    monkeypatch.setattr(Tasks, "of_rows", lambda self, ids: batches.append(ids) or real(self, ids))
    await demo.client("carol").query("{ approvalHistory { nodes { task { title } } } }")
    assert [len(batch) for batch in batches] == [3]


async def test_graphiqls_examples_work_on_any_server(server):
    async with server.client("anyone").websocket() as socket:
        for example in examples.ANYWHERE:
            if example is not examples.WATCH:  # the demo's test runs that one
                assert await socket.query(example.query)
