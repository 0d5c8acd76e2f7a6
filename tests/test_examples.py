"""The tutorial, followed step by step, and the folders in docs/examples."""

import asyncio
import json
import os
import re
import subprocess
import sys
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from pathlib import Path

import pytest

from paraph.testing import ManualClock, Sandbox
from paraph.tokens import issue_token
from tests.conftest import ROOT
from tests.servers import PATIENCE, running, serving

EXAMPLES = ROOT / "docs/examples"
TUTORIAL = (ROOT / "docs/tutorial.md").read_text()
OWN_SECRET = {"PARAPH_JWT_SECRET": None}
FOLLOW = """subscription ($after: String) {
  inboxChanged(after: $after) { item { title task { id } } }
}"""
ANSWER = """mutation ($task: ID!, $response: JSON) {
  completeTask(input: { taskId: $task, response: $response }) { resumed }
}"""


async def event_cursor(client):
    return (await client.query("{ inbox { eventCursor } }"))["inbox"]["eventCursor"]


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", TUTORIAL, re.DOTALL)


async def test_the_tutorial_leads_from_an_empty_folder_to_approved_leave(tmp_path):
    def shell(command):
        path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        return subprocess.check_output(command, shell=True, cwd=tmp_path, env=path, text=True)

    make_folder, check, serve, make_token = blocks("sh")
    shell(make_folder)
    names = re.findall(r"^Save .* as `(.*)`:", TUTORIAL, re.MULTILINE)
    for name, text in zip(names, blocks("yaml"), strict=True):
        assert text == (EXAMPLES / "leave" / name).read_text()
        (tmp_path / name).write_text(text)
    assert [shell(check)] == blocks("text")

    async with running(*serve.split()[1:], cwd=tmp_path, env=OWN_SECRET) as server:
        secret = (tmp_path / "paraph.secret").read_text().strip()
        tokens = {who: issue_token(secret, who) for who in ("mona", "sam", "hana")}
        tokens["alice"] = shell(make_token).strip()
        cursor = await event_cursor(server.client(token=tokens["sam"]))
        for operation, answer in zip(blocks("graphql"), blocks("json"), strict=True):
            client = server.client(token=tokens[operation.split()[1]])
            if "{ inbox " in operation:  # it follows a substitution in the background
                async with client.sse(FOLLOW, after=cursor) as events:
                    await events.next()
            assert await client.query(operation) == json.loads(answer)


@asynccontextmanager
async def example(name, **options):
    folder = EXAMPLES / name
    schemes = list((folder / "schemes").iterdir())
    async with Sandbox(schemes, folder / "directory.yaml", **options) as box:
        yield box


async def test_short_leave_needs_only_the_manager():
    async with example("leave") as box:
        request = await box.start("alice", "leave", first_day="2030-07-01", days=5)
        assert (await box.execute("mona", request, "Approve")).state == "Approved"


@pytest.mark.parametrize(
    ("finance", "state"), [("approve", "Signed"), ("reject", "Rejected"), (None, "Lapsed")]
)
async def test_a_contract_needs_both_reviews_by_its_deadline(finance, state):
    async with example("contract", clock=ManualClock(datetime(2030, 1, 1, tzinfo=UTC))) as box:
        deal = await box.start("alice", "contract", supplier="Mill", sign_by="2030-01-08T00:00:00Z")
        assert await box.approvers(deal) == ["finn", "lena"]
        await box.answer("lena", deal, "approve")
        await box.advance("6d")
        assert await box.approvers(deal) == ["finn"]
        if finance:
            await box.answer("finn", deal, finance)
        await box.advance("1d")
        assert (await box.process(deal)).state == state
        assert await box.approvers(deal) == []


@pytest.mark.parametrize(
    ("answer", "code", "last_line"),
    [("approve", 0, "Refunded 80 EUR on order 1042."), ("reject", 1, "Refused: refund")],
)
async def test_the_agent_refunds_only_when_a_person_allows_it(answer, code, last_line):
    async with example("agent") as box, serving(box.engine) as server:
        mona = server.client("mona")
        cursor = await event_cursor(mona)
        agent = await asyncio.create_subprocess_exec(
            *(sys.executable, "-u", EXAMPLES / "agent/agent.py"),
            env={"PARAPH_URL": mona.url, "PARAPH_TOKEN": server.token("assistant")},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        async with mona.sse(FOLLOW, after=cursor) as events:
            item = (await events.next())["inboxChanged"]["item"]
        assert item["title"] == "refund: Charged twice"
        await mona.query(ANSWER, task=item["task"]["id"], response={"action": answer})
        output, _ = await asyncio.wait_for(agent.communicate(), PATIENCE)
    assert output.decode().splitlines() == ["Order 1042 was charged twice.", last_line]
    assert agent.returncode == code
