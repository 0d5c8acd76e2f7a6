"""Copying a live SQLite database, and putting a copy back."""

import sqlite3
from contextlib import closing
from pathlib import Path

from paraph.engine.errors import SetupError
from paraph.engine.store.opening import VERSION_TABLE, database_at
from paraph.engine.store.sqlite import Sqlite


def back_up(database_url: str, to: Path) -> None:
    """Write one consistent snapshot. Servers go on reading and writing meanwhile."""
    _copy(_file_of(database_url), to)


def restore(backup: Path, database_url: str) -> None:
    """Make a new database from a backup. Clients with later cursors then get RESET."""
    file = _file_of(database_url)
    if (leftover := file.with_name(f"{file.name}-wal")).exists():
        raise SetupError(f"{leftover} exists. Stop the server, and move the old files away first.")
    _copy(backup, file)


def _file_of(database_url: str) -> Path:
    database = database_at(database_url)
    if not isinstance(database, Sqlite):
        raise SetupError("This is for SQLite. On PostgreSQL, use pg_dump and pg_restore.")
    return Path(database.url.database or "")


def _copy(source: Path, target: Path) -> None:
    if target.exists():
        raise SetupError(f"{target} exists, and is never overwritten. Move it away first.")
    if not source.is_file():
        raise SetupError(f"There is no database at {source}.")
    # A copy that fails half-way must not pass for a whole one.
    partial = target.with_name(f"{target.name}.partial")
    try:
        partial.unlink(missing_ok=True)
        partial.touch(mode=0o600)
        with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(partial)) as new:
            if not old.execute(f"PRAGMA table_info({VERSION_TABLE})").fetchall():
                raise SetupError(f"{source} is not a Paraph database.")
            old.backup(new)
            # So the copy is one file, which can also be read where nothing can be written.
            new.execute("PRAGMA journal_mode=DELETE").fetchall()
            if new.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
                raise SetupError(f"{source} is damaged. Use an earlier backup.")
        partial.rename(target)
    except (OSError, sqlite3.Error) as error:
        raise SetupError(f"Cannot copy {source} to {target}: {error}") from error
    finally:
        if partial.exists():
            partial.unlink()
