"""docs/examples/typescript, generated, type-checked and run against a real server."""

import asyncio
import json
import os
import re
from contextlib import AsyncExitStack
from urllib.parse import urlsplit

from paraph.testing import Sandbox
from tests.browser.node import run
from tests.conftest import DIRECTORY, PURCHASE, RELEASE, ROOT
from tests.servers import PATIENCE, serving

EXAMPLE = ROOT / "docs/examples/typescript"


async def test_the_example_keeps_a_list_current_across_a_reconnect(sqlite_url):
    for script in "generate", "check":
        await run("npm", "run", script, folder=EXAMPLE)

    async def shown():
        async with asyncio.timeout(PATIENCE):
            return [title.split()[0] for title in json.loads(await node.stdout.readline())]

    async with (
        Sandbox(PURCHASE, DIRECTORY, database_url=sqlite_url) as box,
        AsyncExitStack() as end,
    ):
        desk = await box.start("alice", "purchase", item="Desk", amount=1)
        async with serving(box.engine) as server:
            settings = {"PARAPH_URL": f"{server.url}/graphql", "PARAPH_TOKEN": server.token("mona")}
            node = await asyncio.create_subprocess_exec(
                *["node", "--import", "tsx", "main.ts"],
                cwd=EXAMPLE,
                env=os.environ | settings,
                stdout=asyncio.subprocess.PIPE,
            )
            end.push_async_callback(node.communicate)
            end.callback(node.kill)
            assert await shown() == ["Desk"]
            await box.start("alice", "purchase", item="Lamp", amount=1)
            assert await shown() == ["Desk", "Lamp"]

        await box.execute("mona", desk, "Approve")
        await box.start("alice", "purchase", item="Chair", amount=1)
        async with serving(box.engine, port=urlsplit(server.url).port):
            # One line for each missed event: nothing is replayed, and the list is not read again.
            assert await shown() == ["Lamp"]
            assert await shown() == ["Lamp", "Chair"]


async def test_the_guides_mutation_decides_a_command_and_a_task(sqlite_url):
    guide = (ROOT / "docs/how-to/front-end.md").read_text("utf-8")
    [mutation] = re.findall(r"```graphql\n(.+?)```", guide, re.DOTALL)
    sandbox = Sandbox([PURCHASE, RELEASE], DIRECTORY, database_url=sqlite_url)
    async with sandbox as box, serving(box.engine) as server:
        desk = await box.start("alice", "purchase", item="Desk", amount=1)
        await box.start("alice", "release", tag="v2")
        mona = server.client("mona")
        items = "{ inbox(orderBy: OLDEST) { nodes { availableCommands { waitId } task { id } } } }"
        first, second = (await mona.query(items))["inbox"]["nodes"]
        seen = {"waitId": first["availableCommands"][0]["waitId"], "taskId": second["task"]["id"]}
        answer = await mona.query(mutation, processId=desk.id, key="a", otherKey="b", **seen)
        assert answer["decide"] == [{"ok": True, "error": None}] * 2
        assert await box.inbox("mona") == []
