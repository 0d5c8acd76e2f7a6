"""The background refresh after a change to the directory."""

import asyncio

import pytest

from paraph import Plugin
from paraph.engine.duties import refreshes
from paraph.testing import Sandbox
from tests.conftest import DIRECTORY
from tests.tasks.kit import Gate, cursor, events, save, scheme

# The rule runs whenever a process's inbox is worked out, which shows who was refreshed.
WATCHED = {"seen": {"rule": "Seen"}}
ASKING = scheme(
    {
        "Ask": {
            "task": {"assignee": ["/groups/{{ team }}", "seen"]},
            "transitions": [{"to": "Done"}],
        }
    },
    actors=WATCHED,
)
SIGN = {"command": "Sign", "allow": ["/groups/{{ team }}", "seen"], "to": "Done"}
COMMANDING = scheme({"Ask": {"transitions": [SIGN]}}, actors=WATCHED)


class Witness(Plugin):
    def __init__(self):
        super().__init__()
        self.seen, self.trouble = set(), {}
        self.identities("Seen")(self.note)

    async def note(self, process, value):
        self.seen.add(process.id)
        if trouble := self.trouble.get(process.id):
            await trouble()
        return []


async def waiting(box, witness, *teams):
    ids = [(await box.start("alice", "ask", team=team)).id for team in teams]
    witness.seen.clear()
    return ids


async def inbox_ids(box, who):
    return sorted(item.process.id for item in await box.inbox(who))


@pytest.mark.parametrize("source", [ASKING, COMMANDING], ids=["tasks", "commands"])
async def test_a_change_refreshes_just_the_processes_that_depend_on_it(sandbox, source):
    witness = Witness()
    box = await sandbox(source, plugins=[witness])
    _, directors, empty = await waiting(box, witness, "reviewers", "directors", "auditors")

    await save(box, "erik", name="Erik")
    await box.engine.settle()
    assert witness.seen == set()
    await save(box, "erik", groups=["directors", "auditors"])
    assert await inbox_ids(box, "erik") == sorted([directors, empty])
    assert witness.seen == {directors, empty}
    await save(box, "erik", active=False)
    assert await inbox_ids(box, "erik") == []


async def test_a_sweep_goes_on_after_a_restart_from_where_it_was(
    sandbox, database_url, monkeypatch
):
    monkeypatch.setattr(refreshes, "PAGE", 2)
    monkeypatch.setattr(refreshes, "PATIENCE_SECONDS", 60)
    witness, gate = Witness(), Gate()
    async with Sandbox([ASKING], DIRECTORY, database_url=database_url, plugins=[witness]) as first:
        ids = await waiting(first, witness, *["directors"] * 6)
        before = await cursor(first)
        witness.trouble[ids[2]] = gate.wait
        await save(first, "erik", groups=["directors"])
        await gate.reached()
    witness.trouble.clear()
    witness.seen.clear()

    box = await sandbox(plugins=[witness], clock=first.clock)
    assert await inbox_ids(box, "erik") == sorted(ids)
    assert witness.seen == set(ids[2:])
    assert await events(box, "erik", before, 6) == ["added"] * 6


async def test_a_failing_rule_holds_up_no_other_process_and_is_tried_again(sandbox):
    async def fail():
        raise ConnectionError

    witness = Witness()
    box = await sandbox(ASKING, plugins=[witness])
    broken, *others = await waiting(box, witness, *["directors"] * 3)
    witness.trouble[broken] = fail
    await save(box, "erik", groups=["directors"])
    assert await inbox_ids(box, "erik") == sorted(others)
    assert len(await box.inbox("dana")) == 3

    witness.trouble.clear()
    await box.advance("1m")
    assert len(await box.inbox("erik")) == 3


async def test_a_slow_rule_holds_up_no_later_page_and_no_answer(sandbox, monkeypatch):
    monkeypatch.setattr(refreshes, "PAGE", 2)
    monkeypatch.setattr(refreshes, "PATIENCE_SECONDS", 0.05)
    witness, gate = Witness(), Gate()
    box = await sandbox(ASKING, plugins=[witness])
    slow, *others = await waiting(box, witness, *["directors"] * 5)
    before, witness.trouble[slow] = await cursor(box), gate.wait
    await save(box, "erik", groups=["directors"])

    assert await events(box, "erik", before, 4) == ["added"] * 4
    erik = await box.session("erik")
    items = (await erik.worklists.inbox()).nodes
    assert sorted(item.process.id for item in items) == sorted(others)
    async with asyncio.timeout(30):
        assert (await erik.tasks.complete(items[0].task_id, {"action": "approve"})).resumed
    gate.open()
    assert slow in await inbox_ids(box, "erik")
