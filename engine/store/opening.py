"""From a URL to an open database whose tables are this release's."""

import asyncio
import sqlite3
import threading
from contextlib import closing, suppress
from pathlib import Path

from sqlalchemy import Connection, NullPool, inspect, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from paraph.engine.errors import SetupError
from paraph.engine.store.database import Database
from paraph.engine.store.sqlite import Sqlite

NEWEST_MIGRATION = "0001"
VERSION_TABLE = "paraph_version"
READ_VERSION = f"SELECT version_num FROM {VERSION_TABLE}"
MIGRATIONS = Path(__file__).with_name("migrations")

# Alembic keeps its context in globals.
_migrating = threading.Lock()


def database_at(address: str) -> Database:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        url = make_url("unknown://")
    match url.get_backend_name():
        case "sqlite" if url.database not in (None, "", ":memory:"):
            return Sqlite(url)
        case "postgresql" | "postgres":
            try:
                from paraph.engine.store.postgres import Postgres
            except ModuleNotFoundError:
                raise SetupError(
                    "PostgreSQL needs Paraph's extra `postgres`. Install it."
                ) from None
            return Postgres(url)
    raise SetupError(
        "The database URL must look like sqlite:///paraph.db or postgresql://user@host/name."
    )


def sqlalchemy_engine(database: Database) -> AsyncEngine:
    if isinstance(database, Sqlite):
        return create_async_engine(
            database.url.set(drivername="sqlite+aiosqlite"), poolclass=NullPool
        )
    # asyncpg reads the URL itself, so options such as sslmode mean what they do to libpq.
    arguments = {"dsn": database.dsn, "timeout": 10}
    return create_async_engine("postgresql+asyncpg://", connect_args=arguments, poolclass=NullPool)


async def migrate_and_open(database: Database) -> None:
    try:
        await asyncio.to_thread(_migrate, database)
        await database.open()
    except SetupError:
        raise
    except Exception as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        reason = str(cause).partition("\n")[0] or type(cause).__name__
        url = database.url.set(query={})  # a password may be there too
        raise SetupError(f"Cannot open the database {url}: {reason}") from error


def _migrate(database: Database) -> None:
    async def run() -> None:
        async with sqlalchemy_engine(database).connect() as connection:
            await connection.run_sync(_upgrade, database)

    if isinstance(database, Sqlite):
        _prepare_file(Path(database.url.database or ""))
    with _migrating:
        asyncio.run(run())


def _prepare_file(file: Path) -> None:
    if not file.is_file():
        file.touch(mode=0o600)
        file.open("rb").close()  # a folder fails here, more plainly than in the driver's thread
    elif file.with_name(f"{file.name}-wal").exists():
        # A connection that can write would fold that log into a newer release's file.
        reader = sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)
        with closing(reader), suppress(sqlite3.OperationalError):
            for (version,) in reader.execute(READ_VERSION):
                _refuse_newer(version)


def _refuse_newer(version: str | None) -> None:
    if version and version > NEWEST_MIGRATION:
        raise SetupError(
            f"The database was written by a newer Paraph (format {version}; this one knows "
            f"{NEWEST_MIGRATION}). Upgrade Paraph. Nothing was changed."
        )


def _upgrade(connection: Connection, database: Database) -> None:
    if (version := _version(connection)) == NEWEST_MIGRATION:
        return
    _refuse_newer(version)
    if not isinstance(database, Sqlite):
        encoding = connection.execute(text("SHOW server_encoding")).scalar()
        if encoding != "UTF8":
            raise SetupError(
                f"The database's encoding is {encoding}. Make one with `createdb -E UTF8`."
            )
    from alembic import command
    from alembic.config import Config

    connection.rollback()
    database.lock_for_migration(connection)
    config = Config(attributes={"connection": connection, "version_table": VERSION_TABLE})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
    connection.commit()


def _version(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.execute(text(READ_VERSION)).scalar()
