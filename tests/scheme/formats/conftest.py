"""Every behaviour is checked twice: for the file as it is, and for what `paraph convert` prints."""

from contextlib import AsyncExitStack

import pytest

from paraph.engine.plugins import Plugin
from paraph.engine.scheme.layout import to_yaml
from paraph.engine.scheme.load import load_scheme
from paraph.testing import Sandbox

DIRECTORY = """
users:
  alice: { groups: [staff] }
  bob: { groups: [staff, legal] }
  carol: { groups: [staff, legal, finance] }
  dana: { groups: [finance] }
agents:
  robot: {}
"""


class Run:
    """One process, started by an admin, and how it stood after the last call."""

    def __init__(self, box, admin, process):
        self.box, self.admin, self.process = box, admin, process

    async def look(self):
        self.process = await self.box.process(self.process)
        return self.process.activity

    async def execute(self, who, command, **inputs):
        await self.box.execute(who, self.process, command, **inputs)
        return await self.look()

    async def answer(self, who, response="approve"):
        await self.box.answer(who, self.process, response)
        return await self.look()

    async def advance(self, duration):
        await self.box.advance(duration)
        return await self.look()

    async def approvers(self):
        return await self.box.approvers(self.process)

    async def places(self):
        """Where the root and each of its branches rest."""
        waits = await self.admin.worklists.waits(self.process.id)
        return sorted([self.process.state, *(wait.state for wait in waits if wait.branch)])

    async def tasks(self, who):
        return [item.task for item in await self.box.inbox(who, self.process)]

    async def predicted(self):
        rows = await self.box.timeline(self.process)
        return [(row.destination_state, row.allowed_to) for row in rows if row.pending]


@pytest.fixture
def plugin():
    return Plugin()


@pytest.fixture(params=["original", "converted"])
def in_form(request):
    if request.param == "original":
        return lambda source: source
    return lambda source: to_yaml(load_scheme(source, fallback_name="sample").document)


@pytest.fixture
async def start(in_form, plugin, sqlite_url):
    """Deploys a scheme and starts a process. Set up `plugin` before the first call."""
    async with AsyncExitStack() as stack:
        boxes = []

        async def start(source, **parameters):
            if not boxes:
                box = Sandbox((), DIRECTORY, database_url=sqlite_url, plugins=[plugin])
                boxes.append(await stack.enter_async_context(box))
            box = boxes[0]
            await (await box.admin()).schemes.deploy(in_form(source), "sample")
            admin = await box.admin()
            run = Run(box, admin, await admin.processes.start("sample", parameters))
            await run.look()
            return run

        yield start
