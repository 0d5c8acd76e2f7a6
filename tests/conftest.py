"""Fixtures for real databases and engines. Tests that take `database_url` run on both."""

import asyncio
import gc
import os
import shutil
import time
from contextlib import AsyncExitStack
from pathlib import Path

import asyncpg
import pytest
from hypothesis import HealthCheck, settings

from paraph.engine.engine import Engine
from paraph.engine.store.tables import metadata
from paraph.testing import Sandbox
from tests.needs import need
from tests.postgres import PostgresServer, find_programs

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
MEMORY = Path("/dev/shm")
SAMPLES = ROOT / "paraph" / "demo"
DIRECTORY = SAMPLES / "directory.yaml"
PURCHASE, RELEASE, REFUND, ORDER = (
    SAMPLES / "schemes" / f"{name}.yaml" for name in ("purchase", "release", "refund", "order")
)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure():
    # Tests start Python many times, and with no bytecode each would compile every library again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    # SQLite syncs every commit, which costs nothing in memory. A container may have too little.
    if MEMORY.is_dir() and shutil.disk_usage(MEMORY).free > 1024**3:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", str(MEMORY))
    gc.set_threshold(20_000)  # as the server does


def pytest_collection_modifyitems(items):
    # Workers share out the last tests, and each would spend seconds importing the models' clients.
    items.sort(key=lambda item: item.path.name != "test_models.py")


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk all that is imported


def pytest_xdist_auto_num_workers():
    return min(os.cpu_count() + 1, 8)  # one more than the cores, since tests wait for their servers


def run_aside(coroutine):
    """On a loop of its own, so as not to disturb the one that the tests use."""
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        return runner.run(coroutine)


async def migrated(url):
    async with Engine(url):
        return url


async def emptied(url):
    """Quicker than a new database. The log is left with one event, as a new one has."""
    statements = [f"DELETE FROM {name}" for name in metadata.tables]
    columns, now = "position, tenant, process, at", time.time_ns() // 1000
    statements.append(f"INSERT INTO paraph_events ({columns}) VALUES ({now}, '', 0, 0)")
    connection = await asyncpg.connect(url)
    await connection.execute("; ".join(statements))
    await connection.close()
    return url


@pytest.fixture(scope="session")
def postgres():
    need(find_programs(), "PostgreSQL")
    # Statistics taken at a chance moment would change the plans that tests look at.
    with PostgresServer(autovacuum="off") as server:
        yield server


@pytest.fixture(scope="session")
def reused_postgres_url(postgres):
    return run_aside(migrated(postgres.new_database()))


@pytest.fixture(scope="session")
def blank_sqlite_file(tmp_path_factory):
    file = tmp_path_factory.mktemp("blank") / "paraph.db"
    run_aside(migrated(f"sqlite:///{file}"))
    return file


@pytest.fixture
def sqlite_url(blank_sqlite_file, tmp_path):
    return f"sqlite:///{shutil.copy(blank_sqlite_file, tmp_path)}"


@pytest.fixture
def postgres_url(reused_postgres_url):
    return run_aside(emptied(reused_postgres_url))


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    return request.getfixturevalue(f"{request.param}_url")


@pytest.fixture
async def sandbox(database_url):
    """Opens a `Sandbox` with the sample directory. Open two, and they are two nodes."""
    async with AsyncExitStack() as stack:

        async def open_sandbox(*schemes, directory=DIRECTORY, **options):
            box = Sandbox(schemes, directory, database_url=database_url, **options)
            return await stack.enter_async_context(box)

        yield open_sandbox


@pytest.fixture
async def box(sandbox):
    """A sandbox with the four sample schemes."""
    return await sandbox(PURCHASE, RELEASE, REFUND, ORDER)
