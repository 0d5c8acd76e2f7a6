"""`paraph serve` as a process that starts in a moment, for a run that starts hundreds.

Each is forked from one that has only done the imports, and runs the real command from there.
"""

import asyncio
import multiprocessing
import os
import re
import signal
import sys
from itertools import count

from paraph import cli
from tests.production.network import eventually
from tests.servers import SECRET, Server

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(["paraph.server.launch", "asyncpg", "alembic.command", __name__])
_numbers = count()


def _serve(arguments, env, log):
    with log.open("a") as file:
        for stream in sys.stdout, sys.stderr:
            os.dup2(file.fileno(), stream.fileno())
    for name in [name for name in os.environ if name.startswith("PARAPH_")]:
        del os.environ[name]
    os.environ.update(env, PARAPH_JWT_SECRET=SECRET)
    sys.argv = ["paraph", "serve", "--port", "0", *map(str, arguments)]
    cli.main()


class Node(Server):
    async def start(self, arguments, env, folder):
        log = self.log = folder / f"node-{next(_numbers)}.log"
        log.touch()
        self.process = _forks.Process(target=_serve, args=(arguments, env, log), daemon=True)
        await asyncio.to_thread(self.process.start)

        def address():
            assert self.process.is_alive(), log.read_text()
            return re.search(r"Paraph is at (\S+)/ ", log.read_text())

        self.url = (await eventually(address, patience=60))[1]

    async def stop(self, number=signal.SIGTERM):
        if self.process and self.process.is_alive():
            os.kill(self.process.pid, number)
            await eventually(lambda: not self.process.is_alive())
        return self.process and self.process.exitcode
