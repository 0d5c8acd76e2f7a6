"""Migrations, and databases that cannot be used."""

import asyncio
import gc
import shutil
import sqlite3
import stat
import sys
from contextlib import closing
from pathlib import Path

import asyncpg
import pytest
from alembic.script import ScriptDirectory
from sqlalchemy import inspect, text

from paraph.engine.engine import Engine
from paraph.engine.errors import SetupError
from paraph.engine.store import opening
from paraph.engine.store.tables import metadata
from tests.conftest import migrated
from tests.postgres import free_port

OPEN_ON_A_SIGNAL = """
import asyncio, sys, alembic.command
from paraph.engine.engine import Engine

async def main():
    async with Engine(sys.argv[1]) as engine:
        print(await engine.is_healthy())

print("ready", flush=True)
input()
asyncio.run(main())
"""


@pytest.fixture(params=["sqlite", "postgres"])
def new_database(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres").new_database
    names = iter("abc")
    return lambda: f"sqlite:///{tmp_path}/{next(names)}.db"


async def on(url, function):
    async with opening.sqlalchemy_engine(opening.database_at(url)).begin() as connection:
        return await connection.run_sync(function)


def shape(connection):
    """As the database itself describes it."""
    found, tables = inspect(connection), {}
    for name in set(found.get_table_names()) - {opening.VERSION_TABLE}:
        columns = [
            (each["name"], repr(each["type"]), each["nullable"], each["default"])
            for each in found.get_columns(name)
        ]
        key = found.get_pk_constraint(name)["constrained_columns"]
        tables[name] = sorted(columns), key, found.get_table_options(name)
    definitions = {
        "sqlite": "SELECT name, sql FROM sqlite_master WHERE type = 'index'",
        "postgresql": """
            SELECT indexname, indexdef FROM pg_indexes WHERE schemaname = 'public'
            UNION SELECT table_name || '.' || column_name, collation_name
            FROM information_schema.columns WHERE table_schema = 'public'
            UNION SELECT relname, reloptions::text FROM pg_class WHERE relname LIKE 'paraph%'
            AND relkind = 'r'
        """,
    }
    rows = connection.execute(text(definitions[connection.dialect.name]))
    return tables, {name: sql for name, sql in rows if opening.VERSION_TABLE not in name}


async def test_migrations_give_the_tables_indexes_and_collations_of_the_model(new_database):
    modelled = new_database()
    await on(modelled, metadata.create_all)
    tables, details = await on(await migrated(new_database()), shape)
    assert tables.keys() == metadata.tables.keys()
    model_tables, model_details = await on(modelled, shape)
    assert tables == model_tables
    assert details == model_details


def test_the_newest_migration_is_alembics_head():
    assert ScriptDirectory(str(opening.MIGRATIONS)).get_heads() == [opening.NEWEST_MIGRATION]


async def test_processes_that_start_together_migrate_once(new_database):
    url, pipe = new_database(), asyncio.subprocess.PIPE
    command = sys.executable, "-c", OPEN_ON_A_SIGNAL, url
    nodes = [
        await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe) for _ in range(3)
    ]
    for node in nodes:
        await node.stdout.readline()
    said = await asyncio.gather(*(node.communicate(b"\n") for node in nodes))
    assert [out.strip() for out, _ in said] == [b"True"] * 3
    versions = await on(url, lambda each: each.execute(text(opening.READ_VERSION)).all())
    assert versions == [(opening.NEWEST_MIGRATION,)]


@pytest.mark.parametrize("was_killed", [False, True])
async def test_a_file_from_a_newer_release_is_refused_untouched(sqlite_url, tmp_path, was_killed):
    file, copy = Path(sqlite_url.removeprefix("sqlite:///")), tmp_path / "copy"
    with closing(sqlite3.connect(file)) as newer:
        newer.execute(f"UPDATE {opening.VERSION_TABLE} SET version_num = '0999'")
        newer.commit()
        if was_killed:  # and so left its last commits in the write-ahead log
            file = shutil.copytree(tmp_path, copy) / file.name

    def contents():
        files = file.parent.glob(f"{file.name}*")
        return {each.name: each.read_bytes() for each in files if each.suffix != ".db-shm"}

    before = contents()
    with pytest.raises(SetupError, match=r"newer Paraph \(format 0999.*Nothing was changed"):
        await migrated(f"sqlite:///{file}")
    assert contents() == before


async def test_postgresql_from_a_newer_release_is_refused_untouched(postgres):
    url = await migrated(postgres.new_database())
    postgres.run("psql", url, "-c", f"UPDATE {opening.VERSION_TABLE} SET version_num = '0999'")

    def dump():
        lines = postgres.run("pg_dump", url).stdout.splitlines()
        return [line for line in lines if "restrict " not in line]  # a random key of each dump

    before = dump()
    with pytest.raises(SetupError, match="newer Paraph"):
        await migrated(url)
    assert dump() == before


async def test_postgresql_in_an_encoding_that_cannot_hold_every_name_is_refused(postgres):
    connection = await asyncpg.connect(postgres.url("postgres"))
    await connection.execute("CREATE DATABASE latin ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
    await connection.close()
    with pytest.raises(SetupError, match=r"LATIN1.*UTF8"):
        await migrated(postgres.url("latin"))


@pytest.mark.parametrize("rest", [":hunter2@127.0.0.1:{}/db", "@127.0.0.1:{}/db?password=hunter2"])
async def test_a_server_that_is_not_there_is_named_without_its_password(rest):
    with pytest.raises(SetupError, match="Cannot open the database") as caught:
        await migrated("postgresql://paraph" + rest.format(free_port()))
    assert "hunter2" not in str(caught.value)


async def test_a_file_that_is_no_database_is_refused_and_kept(tmp_path):
    file = tmp_path / "notes.txt"
    file.write_text("Not a database. " * 20)
    with pytest.raises(SetupError, match="not a database"):
        await migrated(f"sqlite:///{file}")
    assert file.read_text() == "Not a database. " * 20


async def test_a_folder_is_refused_as_one(tmp_path):
    with pytest.raises(SetupError, match="Is a directory"):
        await Engine(f"sqlite:///{tmp_path}").__aenter__()


async def test_a_new_file_is_private_to_its_owner(tmp_path):
    async with Engine(f"sqlite:///{tmp_path}/new ü.db"):
        assert {stat.S_IMODE(file.stat().st_mode) for file in tmp_path.iterdir()} == {0o600}


@pytest.mark.parametrize("url", ["paraph.db", "sqlite://", "sqlite:///:memory:", "mysql://db/x"])
def test_a_url_that_cannot_keep_data_is_refused_with_examples(url):
    with pytest.raises(SetupError, match=r"sqlite:///paraph\.db or postgresql://"):
        Engine(url)


async def test_an_engine_that_closes_at_once_logs_nothing(database_url, caplog):
    gc.collect()  # a future's unread error is logged when it is collected, an earlier test's too
    caplog.clear()
    for _ in range(3):
        await migrated(database_url)
    gc.collect()
    assert caplog.messages == []
