import pytest

from tests.conftest import DIRECTORY
from tests.invariants import discrepancies


@pytest.fixture
async def running(sandbox):
    """Alice starts a process of the scheme. After the test, all that is stored must be right."""
    boxes = []

    async def start(text, /, plugins=(), limits=None, **parameters):
        options = {"directory": DIRECTORY, "plugins": plugins, "limits": limits}
        boxes.append(box := await sandbox(scheme(text), **options))
        return box, await box.start("alice", "test", **parameters)

    yield start
    for box in boxes:
        await box.engine.settle()
        assert await discrepancies(box.engine) == []


def scheme(text):
    """Adds a name, and the final activities Done and Rejected."""
    ends = "  Done: { final: true }\n  Rejected: { final: true }\n"
    return f"name: test\nstarters: anyone\n{text.rstrip()}\n{ends}"


async def state(box, process):
    return (await box.process(process)).state


async def waits(box, process):
    await box.engine.settle()
    return await (await box.admin()).worklists.waits(process.id)


async def story(box, process):
    """The timeline so far, as `(trigger, from, to)`."""
    rows = [row for row in await box.timeline(process) if not row.pending]
    return [(row.trigger_name, row.initial_state, row.destination_state) for row in rows]


async def predicted(box, process):
    return [row.allowed_to for row in await box.timeline(process) if row.pending]


async def save(box, id, **fields):
    await (await box.admin()).directory.save([{"id": id, **fields}])
    await box.engine.settle()


@pytest.fixture
def database_url(request, sqlite_url):
    """The model's rules do not depend on the database. `on_both` marks the tests that do."""
    return request.getfixturevalue(f"{getattr(request, 'param', 'sqlite')}_url")


on_both = pytest.mark.parametrize("database_url", ["sqlite", "postgres"], indirect=True)
