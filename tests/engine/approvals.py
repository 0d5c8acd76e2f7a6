"""Small schemes and shortcuts for the tests of commands and worklists."""

import json

import pytest

from paraph.engine.errors import ParaphError
from tests.conftest import PURCHASE

DONE = {"final": True}


@pytest.fixture
def database_url(sqlite_url):
    """Import it into a module whose rules do not depend on the database."""
    return sqlite_url


@pytest.fixture
async def box(sandbox):
    return await sandbox(PURCHASE)


def scheme(activities, **keys):
    """A scheme named `doc` that anyone starts. A list stands for an activity's transitions."""
    full = {
        name: {"transitions": activity} if isinstance(activity, list) else activity
        for name, activity in (activities | {"Done": activities.get("Done", DONE)}).items()
    }
    document = {"name": "doc", "starters": "anyone", "activities": full} | keys
    return json.dumps({key: value for key, value in document.items() if value is not None})


def review(*transitions, **keys):
    """A scheme with one stage."""
    return scheme({"Review": list(transitions)}, **keys)


def command(name="Approve", allow="/users/mona", to="Done", when=None, **keys):
    return {"command": name, "allow": allow, "to": to} | ({"if": when} if when else {}) | keys


def branches(legal="/users/bob", finance="/users/carol", **keys):
    """A scheme with two branches, each of which waits for `Approve`."""
    activities = {
        "Review": {"parallel": ["Legal", "Finance"], "transitions": [{"to": "Done"}]},
        "Legal": [{"command": "Approve", "allow": legal, "join": True}],
        "Finance": [{"command": "Approve", "allow": finance, "join": True}],
    }
    return scheme(activities, **keys)


async def begin(sandbox, source, parameters=None, **options):
    """A sandbox with this scheme, and a process of it that Alice has started."""
    box = await sandbox(source, **options)
    return box, await box.start("alice", "doc", **(parameters or {}))


async def purchase(box, amount=1500, item="Laptop", who="alice"):
    return await box.start(who, "purchase", item=item, amount=amount)


async def at_the_directors(box, **details):
    return await box.execute("mona", await purchase(box, **details), "Approve")


async def calls(box, who, *roles, **options):
    return (await box.session(who, *roles, **options)).processes


async def lists(box, who, *roles, **options):
    return (await box.session(who, *roles, **options)).worklists


async def save(box, identity_id, **fields):
    await (await box.admin()).directory.save([{"id": identity_id, **fields}])
    await box.engine.settle()


async def stand_in(box, substitute, absent, **options):
    await (await box.session(absent)).directory.set_substitute(substitute, **options)
    await box.engine.settle()


async def offered(box, process):
    """The commands in each identity's inbox item."""
    await box.engine.settle()
    page = await (await box.admin()).worklists.process_inbox(process.id)
    return {item.identity: names(item.available_commands) for item in page.nodes}


async def possible(box, who, process, **options):
    """The commands that someone could execute now, whatever the inbox holds."""
    return names(await (await box.admin()).worklists.available_commands(process.id, who, **options))


async def completed(box, process):
    return [row for row in await box.timeline(process) if not row.pending]


async def predicted(box, process):
    return [
        (row.initial_state, row.destination_state, row.allowed_to)
        for row in await box.timeline(process)
        if row.pending
    ]


async def outcome(call):
    """What the call gave, or its refusal."""
    try:
        return await call
    except ParaphError as refusal:
        return refusal


def names(commands):
    return [each.name for each in commands]


def process_ids(page):
    return [node.process.id for node in page.nodes]
