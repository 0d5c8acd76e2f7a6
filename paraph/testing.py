"""Test your own schemes against a real engine, with a clock that moves only when you say so."""

import asyncio
from collections.abc import Iterable
from contextlib import AsyncExitStack
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from paraph.engine.access import ADMIN, DEFAULT_TENANT, SERVICE, Caller
from paraph.engine.calls.session import Session
from paraph.engine.clock import Clock, to_moment
from paraph.engine.directory.file import read_directory
from paraph.engine.engine import Engine
from paraph.engine.errors import NotFound
from paraph.engine.records import HistoryItem, InboxItem, Process, TaskResult
from paraph.engine.scheme.load import load_scheme
from paraph.engine.scheme.times import parse_duration
from paraph.engine.store import queue

Source = str | Path  # the text itself, or a file


class ManualClock(Clock):
    """Stands still but for a microsecond at each reading, so that things keep their order."""

    def __init__(self, start: datetime = datetime(2030, 1, 1, tzinfo=UTC)) -> None:
        self._now = to_moment(start)
        self._sleepers: dict[asyncio.Event, int] = {}

    def now(self) -> int:
        self._now += 1
        return self._now

    def advance(self, duration: str | float) -> None:
        """Jump ahead by seconds, or by text such as `2d 4h`."""
        self.advance_to(self._now + parse_duration(duration))

    def advance_to(self, moment: int) -> None:
        self._now = max(self._now, moment)
        for event, until in self._sleepers.items():
            if until <= self._now:
                event.set()

    async def wait(self, event: asyncio.Event, until: int) -> None:
        if until > self._now:
            self._sleepers[event] = until
            try:
                await event.wait()
            finally:
                del self._sleepers[event]


class Sandbox:
    """An engine on a throwaway database. Each shortcut also waits for the work that it causes.

    Other keyword arguments, such as `plugins`, go to the `Engine`.
    """

    def __init__(
        self,
        schemes: Iterable[Source] = (),
        directory: Source | None = None,
        *,
        database_url: str | None = None,
        clock: ManualClock | None = None,
        **engine_options: Any,
    ) -> None:
        self.clock = clock or ManualClock()
        self._schemes = [schemes] if isinstance(schemes, str | Path) else list(schemes)
        self._directory = directory
        self._database_url = database_url
        self._options = {"shutdown_seconds": 0} | engine_options

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            url = self._database_url
            if url is None:
                url = f"sqlite:///{stack.enter_context(TemporaryDirectory())}/paraph.db"
            engine = Engine(url, clock=self.clock, **self._options)  # type: ignore[arg-type]
            self.engine = await stack.enter_async_context(engine)
            await self.install(*self._schemes, directory=self._directory)
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    async def install(self, *schemes: Source, directory: Source | None = None) -> None:
        engine = self.engine
        await engine.install_schemes(
            load_scheme(
                _content(source),
                fallback_name=source.stem if isinstance(source, Path) else None,
                known=engine.known_names,
                limits=engine.limits,
            )
            for source in schemes
        )
        if directory is not None:
            await engine.install_directory(read_directory(_content(directory)))
        await engine.settle()

    async def session(self, who: str, *roles: str, tenant: str = DEFAULT_TENANT) -> Session:
        """The whole engine API, as this caller."""
        return await self.engine.session(Caller(who, tenant, roles))

    async def admin(self) -> Session:
        return await self.session("admin", ADMIN)

    async def advance(self, duration: str | float) -> None:
        """Let time pass, stopping at each timer, deadline and retry on the way."""
        until = self.clock.now() + parse_duration(duration)
        node = self.engine.node
        while True:
            await self.engine.settle()
            if self.clock.now() > until:
                return
            due = await queue.next_due(node.database)
            stops = due.keys() & node.scheduler.duties.keys() - {queue.Kind.RETENTION}
            self.clock.advance_to(min([until, *(due[kind] for kind in stops)]))

    async def start(self, who: str, scheme: str, /, **parameters: Any) -> Process:
        """In person, or through the host's back end where the scheme names no starters."""
        session = await self.session(who)
        if any(each.name == scheme and not each.scheme.starters for each in session.schemes.all()):
            session = await self.session("service", SERVICE)
        process = await session.processes.start(scheme, parameters, on_behalf_of=who)
        return await self.process(process)

    async def execute(self, who: str, process: Process, command: str, /, **inputs: Any) -> Process:
        comment = inputs.pop("comment", None)
        session = await self.session(who)
        await session.processes.execute(process.id, command, inputs, comment=comment)
        return await self.process(process)

    async def answer(self, who: str, process: Process, response: Any = None) -> TaskResult:
        """Answer the first task of the process in this person's inbox. Text picks an option."""
        task = next((item.task for item in await self.inbox(who, process) if item.task), None)
        if task is None:
            raise NotFound(f"'{who}' has no task of this process in their inbox.")
        if task.options and isinstance(response, str):
            response = {"action": response}
        result = await (await self.session(who)).tasks.complete(task.id, response)
        result.process = await self.process(process)
        return result

    async def edit(self, process: Process, /, **parameters: Any) -> Process:
        """Change parameters, as the host's back end would."""
        await (await self.admin()).processes.set_parameters(process.id, parameters)
        return await self.process(process)

    async def process(self, process: Process) -> Process:
        """The process as it stands once all due work is done."""
        await self.engine.settle()
        if (current := await (await self.admin()).worklists.process(process.id)) is None:
            raise NotFound(f"The process '{process.id}' no longer exists.")
        return current

    async def approvers(self, process: Process) -> list[str]:
        await self.engine.settle()
        return await (await self.admin()).worklists.current_approvers(process.id)

    async def inbox(self, who: str, process: Process | None = None) -> list[InboxItem]:
        await self.engine.settle()
        size = self.engine.limits.page_size
        page = await (await self.admin()).worklists.inbox(who, first=size)
        return [
            item
            for item in page.nodes
            if process is None or (item.process and item.process.key == process.key)
        ]

    async def timeline(self, process: Process) -> list[HistoryItem]:
        """What has happened, then the stages that are predicted."""
        await self.engine.settle()
        size = self.engine.limits.page_size
        return (await (await self.admin()).worklists.history(process.id, first=size)).nodes


def _content(source: Source) -> str | bytes:
    return source.read_bytes() if isinstance(source, Path) else source
