"""The long fault run."""

import argparse
import asyncio
import json
import shutil
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from tests.postgres import PostgresServer
from tests.production.faults import Cluster


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--nodes", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--sqlite", action="store_true", help="one file instead of PostgreSQL")
    options, began = parser.parse_args(), time.monotonic()
    with ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(prefix="paraph-faults-"))
        print(f"The nodes' logs are in {folder}, which a clean run removes.", file=sys.stderr)
        postgres = None if options.sqlite else stack.enter_context(PostgresServer(durable=True))
        cluster = Cluster(folder, postgres, options.seed)
        rounds = max(1, options.kills // 40)
        broken = asyncio.run(cluster.run(options.nodes, options.kills, rounds, pause=0.1))
    load = cluster.load
    figures = {"processes": len(load.started), "events": sum(map(len, load.events.values()))}
    figures |= {"seconds": round(time.monotonic() - began), "broken promises": len(broken)}
    print(*broken, json.dumps({**cluster.faults, **load.tally, **figures}, indent=2), sep="\n")
    if broken:
        sys.exit(1)
    shutil.rmtree(folder)


main()
