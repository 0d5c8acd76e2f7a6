"""The examples of the pages on tasks, run as they are written, and the demo's agent."""

import asyncio
import os
import re
import sys
from textwrap import indent

import pytest

from paraph.engine.scheme.model import Option, Task
from tests.conftest import ROOT
from tests.scheme.test_reference import blocks
from tests.servers import running, serving
from tests.tasks.kit import APPROVE, REJECT, complete, task_of

REFERENCE = ROOT / "docs" / "reference" / "tasks.md"
QUORUM, AGENT, SCRIPT = (
    ROOT / "docs" / "how-to" / f"{name}.md" for name in ("quorum", "agent", "ask-from-a-script")
)


@pytest.fixture
def database_url(sqlite_url):
    return sqlite_url


async def next_task(box, who):
    """Waits for it to arrive."""
    session = await box.session(who)
    page = await session.worklists.inbox()
    if page.nodes:
        return page.nodes[0].task
    arrivals = session.events.inbox_changed(after=page.event_cursor)
    try:
        return (await asyncio.wait_for(anext(arrivals), 30)).item.task
    finally:
        await arrivals.aclose()


async def test_the_reference_names_every_key_and_its_example_runs(sandbox):
    for key in [*Task.model_fields, *Option.model_fields]:
        assert f"`{key}`" in REFERENCE.read_text()
    box = await sandbox(blocks(REFERENCE, "yaml")[0])
    answered, ignored = [await box.start("dev", "delivery", order=order) for order in "AB"]
    done = await box.answer("bob", answered, {"date": "2030-02-01", "express": True})
    await box.advance("1d")
    assert (done.process.state, (await box.process(ignored)).state) == ("Express", "Overdue")


async def test_the_quorum_ends_as_its_table_says(sandbox):
    box = await sandbox(blocks(QUORUM, "yaml")[0])
    rows = re.findall(r"^\| ([a-z, ]+) \| `(\w+)` \|$", QUORUM.read_text(), re.MULTILINE)
    assert len(rows) == 4
    for answers, state in rows:
        process = await box.start("alice", "contract", supplier="Acme")
        for who, action in zip(["bob", "carol", "mona"], answers.split(", "), strict=False):
            await box.answer(who, process, action)
        assert (await box.process(process)).state == state

    task = await task_of(box, "bob", await box.start("alice", "contract", supplier="Acme"))
    async with serving(box.engine) as server:
        data = await server.client("bob").query(blocks(QUORUM, "graphql")[0], task=task.id)
    group = {"required": 2, "qualifying": 1, "total": 3}
    assert data["completeTask"] == {"resumed": False, "task": {"group": group}}


async def test_the_agent_decides_small_refunds_and_leaves_the_rest_to_mona(sandbox, provider):
    hosted, source, local = blocks(AGENT, "yaml")
    inbox, answer = blocks(AGENT, "graphql")
    box = await sandbox(source, directory=hosted)

    async def refund(amount, confidence):
        provider.replies = [{"reasoning": "Why", "decision": "approve", "confidence": confidence}]
        return await box.start("alice", "refund", customer="Acme", amount=amount)

    async with serving(box.engine) as server:
        unsure = await refund(5_000, 0.5)
        (item,) = (await server.client("mona").query(inbox))["inbox"]["nodes"]
        assert item["task"]["escalatedFrom"] == {"id": "refund-approver"}
        assert item["task"]["suggestion"]["response"] == APPROVE
        assert (await box.answer("mona", unsure, "approve")).process.state == "Refunded"
        assert (await refund(5_000, 1)).state == "Confirm"

        here = local.replace("http://127.0.0.1:8080/v1", provider.urls["openai"])
        await box.install(directory=here)
        assert ((await refund(20, 0.9)).state, provider.asked[-1].model) == ("Refunded", "local")

        await box.install(directory="agents: {refund-approver: {}}")
        task = await task_of(box, "refund-approver", await refund(20, 0))
        data = await server.client("refund-approver").query(answer, task=task.id)
        assert data == {"completeTask": {"resumed": True}}


async def test_the_script_waits_for_the_answer_and_exits_by_it(sandbox):
    box = await sandbox()
    async with serving(box.engine) as server:
        env = {"PARAPH_URL": f"{server.url}/graphql", "PARAPH_TOKEN": server.token("script")}

        async def run(build, response):
            script = await asyncio.create_subprocess_exec(
                *[sys.executable, "-c", blocks(SCRIPT, "python")[0], build],
                env=os.environ | env | {"no_proxy": "127.0.0.1"},
                stderr=asyncio.subprocess.PIPE,
            )
            if response:
                await complete(box, "mona", await next_task(box, "mona"), response)
            _, said = await asyncio.wait_for(script.communicate(), 30)
            return script.returncode, said.decode().strip()

        assert await run("1", APPROVE) == (0, "")
        assert await run("2", REJECT) == await run("2", None) == (1, "Not approved: reject")


async def test_an_embedding_program_asks_in_two_calls(sandbox):
    box, names = await sandbox(), {}
    body = indent(blocks(SCRIPT, "python")[1] + "return answered", "    ")
    exec(f"async def ask(session):\n{body}", names)
    asking = asyncio.create_task(names["ask"](await box.session("script")))
    await complete(box, "mona", await next_task(box, "mona"))
    assert (await asking).response == APPROVE


async def test_in_the_demo_a_refund_escalates_to_mona_with_no_model(tmp_path):
    start = """mutation { startProcess(input: {
        scheme: "refund", parameters: {customer: "Acme", amount: 20}
    }) { process { tasks { nodes { id } } } } }"""
    follow = "subscription ($id: ID!) { taskChanged(taskId: $id) { assignee { id } status } }"
    async with running("demo", cwd=tmp_path) as server:
        alice = server.client("alice")
        (task,) = (await alice.query(start))["startProcess"]["process"]["tasks"]["nodes"]
        async with alice.sse(follow, id=task["id"]) as versions:
            while (now := (await versions.next())["taskChanged"])["assignee"]["id"] != "mona":
                pass
        assert now["status"] == "PENDING"
    assert (server.process.returncode, server.log.read_text()) == (0, "")
