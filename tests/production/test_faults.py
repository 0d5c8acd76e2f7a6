"""A short, seeded fault run on each database, and what long runs have found."""

import shutil

import pytest

from paraph.engine.errors import Unavailable
from tests.needs import need
from tests.production.faults import Cluster, forbid_writes
from tests.production.test_outages import opened, start


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
async def test_no_fault_breaks_a_promise(database, request, tmp_path):
    need(shutil.which("prlimit"), "Linux's prlimit")
    postgres = request.getfixturevalue("postgres") if database == "postgres" else None
    cluster = Cluster(tmp_path, postgres, seed=1)
    assert await cluster.run(nodes=2, kills=3) == []
    faults = {"kill", "fill_disk", "hang_plugin", "stall_subscriber"}
    faults |= {"restart_postgres", "cut_wake_ups"} if postgres else set()
    assert cluster.faults.keys() == faults
    assert all(cluster.load.tally[met] for met in ("unanswered", "unavailable", "hang-ups"))
    assert all(cluster.load.events[who] for who in ("admin", "mona", "dana"))


async def test_a_table_that_cannot_grow_is_an_outage_and_no_fault_of_the_server(postgres):
    need(shutil.which("prlimit"), "Linux's prlimit")
    url = postgres.new_database()
    async with opened(url) as box:
        await forbid_writes(postgres, url)
        with pytest.raises(Unavailable) as outage:
            await start(box)
        assert "could not extend file" in str(outage.value.__cause__)
