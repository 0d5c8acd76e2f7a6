"""`python -m tests.stored` keeps a database of this release, and what it answers."""

import asyncio
import json
import sqlite3
import sys
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from paraph.testing import Sandbox
from tests.stored import story


async def main():
    file = Path(__file__).with_name(f"{version('paraph')}.sqlite")
    if file.exists():
        sys.exit(f"{file.name} exists. What a release wrote is never written again.")
    async with Sandbox(database_url=f"sqlite:///{file}", plugins=[story.archive(False)]) as box:
        await story.tell(box)
        answer = await story.read(box, story.QUERY)
        kept = {"now": box.clock.now(), "query": story.QUERY, "answer": answer}
    file.with_suffix(".json").write_text(json.dumps(kept) + "\n")
    with closing(sqlite3.connect(file)) as database:
        database.executescript("PRAGMA journal_mode = DELETE; PRAGMA page_size = 1024; VACUUM")


asyncio.run(main())
