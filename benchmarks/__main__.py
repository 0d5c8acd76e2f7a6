"""Run every benchmark, or those that are named, and print the results as Markdown."""

import argparse
import gc
import os
import platform
import sqlite3
import tempfile
from contextlib import ExitStack
from pathlib import Path

import uvloop

from benchmarks import against_peers, features, interfaces, live, scale, start_up
from benchmarks.bench import Bench

# `scale` reads the seeded stores before the others add to them.
PARTS = {
    "peers": against_peers.run,
    "scale": scale.run,
    "mixed": against_peers.mixed,
    "workers": live.workers,
    "events": live.events,
    "features": features.run,
    "interfaces": interfaces.run,
    "start-up": start_up.run,
}


async def run(bench: Bench, parts: list[str]) -> None:
    for name in parts:
        await PARTS[name](bench)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--large", type=int, default=1_000_000, help="processes in the large store")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=2, help="the length of a round")
    parser.add_argument("--subscribers", type=int, default=5_000)
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"no such part: {', '.join(unknown)}")
    if options.large < 100_000:
        parser.error("--large must be 100000 or more, for every manager to have a full page")
    print(
        f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, "
        f"SQLite {sqlite3.sqlite_version}. Medians of {options.rounds} rounds (lowest to highest)."
    )
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or start-up would time Python's compiler
    gc.freeze()  # so that neither side pays for collections over the other's imported modules
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="paraph-bench-")))
        bench = Bench(
            folder, options.large, options.rounds, options.seconds, options.subscribers, stack
        )
        uvloop.run(run(bench, options.parts or list(PARTS)))


main()
