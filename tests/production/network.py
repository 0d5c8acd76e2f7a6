"""What lies between nodes: a Redis server of the tests' own, and a cable that can be cut."""

import asyncio
import inspect
import shutil
from contextlib import suppress
from urllib.parse import urlsplit

from tests.needs import need
from tests.postgres import free_port
from tests.servers import PATIENCE


async def eventually(condition, patience=PATIENCE):
    """For what real servers do in their own time. Gives the first true value."""
    async with asyncio.timeout(patience):
        while True:
            found = condition()
            if found := await found if inspect.isawaitable(found) else found:
                return found
            await asyncio.sleep(0.02)


class RedisServer:
    async def __aenter__(self):
        need(shutil.which("redis-server"), "Redis")
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        await self.start()
        return self

    async def __aexit__(self, *_):
        await self.stop()

    async def start(self):
        options = "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""
        self._process = await asyncio.create_subprocess_exec(
            "redis-server", *options, stdout=asyncio.subprocess.PIPE
        )
        async for line in self._process.stdout:
            if b"Ready to accept" in line:
                return
        raise RuntimeError("Redis did not start")

    async def stop(self):
        with suppress(ProcessLookupError):
            self._process.kill()
        await self._process.communicate()


class Cable:
    """A TCP proxy to a server on loopback. `url` is that server's, through the proxy."""

    def __init__(self, url):
        self._target = url
        self._port = urlsplit(url).port
        self._live = set()
        self._writers = []
        self._pumps = set()
        self._is_unplugged = False

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        port = self._server.sockets[0].getsockname()[1]
        self.url = self._target.replace(f":{self._port}", f":{port}")
        return self

    async def __aexit__(self, *_):
        self._server.close()
        for writer in self._writers:
            writer.transport.abort()
        await asyncio.gather(*self._pumps)

    def cut(self):
        """Open connections carry nothing from now on, and neither end is told. New ones work."""
        self._live.clear()

    def unplug(self):
        """New connections get no answer either."""
        self._is_unplugged = True
        self.cut()

    def plug_in(self):
        self._is_unplugged = False

    async def _accept(self, near_reader, near):
        self._pumps.add(asyncio.current_task())
        self._writers.append(near)
        if self._is_unplugged:
            return
        try:
            far_reader, far = await asyncio.open_connection("127.0.0.1", self._port)
        except OSError:
            near.close()
            return
        self._writers.append(far)
        self._live |= {near, far}
        if self._server.is_serving():
            await asyncio.gather(self._pump(near_reader, far), self._pump(far_reader, near))
        else:
            far.close()

    async def _pump(self, reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                if writer in self._live and not writer.is_closing():
                    writer.write(data)
        if writer in self._live:
            writer.close()
