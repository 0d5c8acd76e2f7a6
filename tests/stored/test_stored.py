"""The database of each release opens whole, and its processes go on."""

import json
import shutil
from pathlib import Path

import pytest

from paraph.engine.clock import to_datetime
from paraph.testing import ManualClock, Sandbox
from tests.invariants import discrepancies
from tests.stored import story

FOLDER = Path(__file__).parent


@pytest.mark.parametrize("release", ["0.1.0"])
async def test_what_a_release_stored_reads_the_same_and_goes_on(release, tmp_path):
    kept = json.loads((FOLDER / f"{release}.json").read_text())
    url = f"sqlite:///{shutil.copy(FOLDER / f'{release}.sqlite', tmp_path)}"
    clock = ManualClock(to_datetime(kept["now"]))
    async with Sandbox(database_url=url, clock=clock, plugins=[story.archive(True)]) as box:
        assert await story.read(box, kept["query"]) == kept["answer"]
        assert await discrepancies(box.engine) == []

        admin, alice = await box.admin(), await box.session("alice")
        stored = {each.id: each for each in (await admin.worklists.processes()).nodes}
        again = {"id": "purchase", "idempotency_key": "purchase"}
        assert await alice.processes.start("purchase", story.LAPTOP, **again) == stored["purchase"]
        await box.execute("dev", stored["purchase"], "Approve")
        await box.answer("carol", stored["release"], "approve")
        await box.answer("staff7", stored["poll"], "approve")
        for manager in "mona", "dana":
            await box.answer(manager, stored["order"], "approve")
        await admin.processes.retry("failed")
        await box.advance("3d")

        assert {id: (await box.process(each)).state for id, each in stored.items()} == {
            "poll": "Closed",
            "purchase": "Approved",
            "cancelled": "ManagerReview",
            "release": "Schedule",
            "order": "Approved",
            "refund": "Expired",
            "contract": "Filed",
            "failed": "Filed",
        }
        assert await discrepancies(box.engine) == []
