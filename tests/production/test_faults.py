"""A short, seeded fault run on each database."""

import shutil

import pytest

from tests.needs import need
from tests.production.faults import Cluster


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
async def test_no_fault_breaks_a_promise(database, request, tmp_path):
    need(shutil.which("prlimit"), "Linux's prlimit")
    postgres = request.getfixturevalue("postgres") if database == "postgres" else None
    cluster = Cluster(tmp_path, postgres, seed=1)
    assert await cluster.run(nodes=2, kills=3) == []
    assert cluster.load.tally["lost"]
    assert all(cluster.load.events[who] for who in ("admin", "mona", "dana"))
