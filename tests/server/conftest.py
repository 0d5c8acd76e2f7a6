import os

import pytest

from paraph.assembly import ConfiguredEngine
from paraph.demo.server import DIRECTORY, SCHEMES
from paraph.settings import Settings
from tests.servers import serving

START = """mutation($id: ID, $amount: JSON = {item: "Laptop", amount: 1800}) {
  startProcess(input: {scheme: "purchase", id: $id, parameters: $amount}) { process { id state } }
}"""
APPROVE = """mutation($id: ID!) {
  executeCommand(input: {processId: $id, command: "Approve"}) { process { state } }
}"""
VIEWER = "{ viewer { identity { id } tenant roles } }"
WATCH = """subscription($after: String) {
  inboxChanged(after: $after) { cursor kind totalCount item { title process { state } } }
}"""


async def cursor_of(client):
    return (await client.query("{ inbox { eventCursor } }"))["inbox"]["eventCursor"]


@pytest.fixture(autouse=True)
def no_settings_from_outside(monkeypatch):
    for name in list(os.environ):
        if name.startswith("PARAPH_") and not name.startswith("PARAPH_TEST_"):
            monkeypatch.delenv(name)


@pytest.fixture
def make_engine(sqlite_url):
    """An engine with the sample schemes and people, not yet open."""

    def make(**settings):
        samples = {"db": sqlite_url, "schemes": SCHEMES, "directory": DIRECTORY}
        return ConfiguredEngine(Settings(**samples | settings))

    return make


@pytest.fixture
async def engine(make_engine):
    async with make_engine() as engine:
        yield engine


@pytest.fixture
async def server(engine):
    async with serving(engine) as server:
        yield server
