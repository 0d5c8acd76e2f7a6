"""The engine: opens the database, runs the background duties, and hands out sessions."""

import asyncio
from collections.abc import Iterable, Mapping
from contextlib import AsyncExitStack
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from paraph.engine.access import Caller
from paraph.engine.calls.session import Session
from paraph.engine.clock import Clock
from paraph.engine.directory.edits import refiled
from paraph.engine.directory.file import DirectoryFile
from paraph.engine.duties import agents, alarms, jobs, providers, refreshes, retention
from paraph.engine.duties.webhooks import Webhook, Webhooks, by_work_id
from paraph.engine.errors import SetupError, Unavailable
from paraph.engine.limits import Limits
from paraph.engine.node.amendments import Amendment, amend
from paraph.engine.node.node import Node
from paraph.engine.node.scheduler import Duty
from paraph.engine.node.stepper import inactive
from paraph.engine.node.stopping import stop
from paraph.engine.plugins import Extensions, Plugin, SearchOrder
from paraph.engine.scheme.load import KnownNames, LoadedScheme
from paraph.engine.scheme.model import Rule
from paraph.engine.store import log, queue
from paraph.engine.store.opening import database_at, migrate_and_open
from paraph.engine.store.queue import Kind, Work
from paraph.engine.store.sqlite import Sqlite
from paraph.engine.store.tables import SHARED
from paraph.engine.store.writer import Event, Write
from paraph.engine.values import check_id

HEALTH_SECONDS = 2


class Activity(NamedTuple):
    """Figures for an operator. They hold no tenant's data."""

    commits: int
    events: int
    pending_writes: int
    subscribers: int
    running_work: int
    wake_ups_connected: bool


class Engine:
    """Use it as `async with Engine(url) as engine`.

    `wake_up_url` is how nodes tell each other of commits: by default PostgreSQL itself, or else a
    `redis://` address. `poll_seconds` is how late an event can be when that hint is lost, as it is
    between processes on one SQLite file.
    """

    def __init__(
        self,
        database_url: str = "sqlite:///paraph.db",
        *,
        plugins: Iterable[Plugin] = (),
        global_rules: Mapping[str, Rule] | None = None,
        search_order: SearchOrder = SearchOrder.LOCAL_GLOBAL_PLUGIN,
        webhooks: Iterable[Webhook] = (),
        wake_up_url: str | None = None,
        poll_seconds: float = 1,
        shutdown_seconds: float = 5,
        limits: Limits | None = None,
        clock: Clock | None = None,
    ) -> None:
        database = database_at(database_url)
        own_wake_ups = "memory://" if isinstance(database, Sqlite) else database.dsn
        self.limits = limits or Limits()
        self.clock = clock or Clock()
        self.node = Node(
            database,
            Extensions(plugins, global_rules or {}, search_order),
            self.limits,
            self.clock,
            _checked(wake_up_url) if wake_up_url else own_wake_ups,
            poll_seconds,
        )
        self._webhooks = by_work_id(webhooks)
        self._shutdown_seconds = shutdown_seconds
        self._is_open = False
        self._probe: asyncio.Task[bool] | None = None

    async def __aenter__(self) -> Self:
        node = self.node
        async with AsyncExitStack() as stack:
            await migrate_and_open(node.database)
            stack.push_async_callback(node.database.close)
            for part in node.writer, node.stepper.loads, node.tenants.revisions:
                stack.push_async_callback(part.finish)
            node.feed.position = await log.head(node.database)
            await self._assign_duties(stack)
            stack.push_async_callback(node.scheduler.stop, self._shutdown_seconds)
            for loop in node.feed.run, node.wake_ups.run, node.scheduler.run:
                stack.push_async_callback(stop, asyncio.create_task(loop()))
            stack.callback(self.end_subscriptions)
            self._stack = stack.pop_all()
        self._is_open, node.feed.is_closed = True, False
        return self

    async def __aexit__(self, *_: object) -> None:
        self._is_open = False
        if self._probe:
            self._stack.push_async_callback(stop, self._probe)
        await self._stack.aclose()

    async def _assign_duties(self, stack: AsyncExitStack) -> None:
        node = self.node
        node.scheduler.duties = {
            Kind.ALARM: Duty(partial(alarms.ring, node), slots=256),
            Kind.JOB: Duty(partial(jobs.run_job, node), slots=256),
            Kind.AGENT: Duty(partial(agents.ask_model, node), slots=64),
            Kind.SWEEP: Duty(partial(refreshes.sweep, node), slots=4),
            Kind.REFRESH: Duty(partial(refreshes.refresh, node), slots=64),
            Kind.SUBSTITUTION: Duty(partial(refreshes.substitution_turns, node), slots=16),
            Kind.RETENTION: Duty(partial(retention.prune, node), slots=1),
        }
        if self._webhooks:
            webhooks = Webhooks(node, self._webhooks)
            stack.push_async_callback(webhooks.close)
            await webhooks.enrol()
            node.scheduler.duties[Kind.WEBHOOK] = Duty(webhooks.deliver, slots=len(self._webhooks))
            stack.push_async_callback(stop, asyncio.create_task(webhooks.run()))
        write = Write()
        queue.ensure(
            write, Work("retention", Kind.RETENTION, self.clock.now() + retention.INTERVAL)
        )
        await node.writer.commit(write)

    async def session(self, caller: Caller) -> Session:
        """Make one for each operation: it brings the directory and the schemes up to date."""
        if not self._is_open:
            raise Unavailable("The engine is not open. Use it inside `async with engine`.")
        check_id(caller.tenant, "tenant", self.limits)
        check_id(caller.identity_id, "identity", self.limits)
        tenant = await self.node.tenants.current(caller.tenant)
        if not tenant.roster[caller.identity_id].active:
            raise inactive(caller)
        return Session(self.node, caller, tenant)

    @property
    def known_names(self) -> KnownNames:
        """What `load_scheme` should check a scheme's plugin names against."""
        return self.node.extensions.names

    async def install_schemes(self, schemes: Iterable[LoadedScheme]) -> None:
        """The operator's schemes, which serve every tenant."""
        by_name: dict[str, LoadedScheme] = {}
        for loaded in schemes:
            if by_name.setdefault(loaded.scheme.name, loaded) is not loaded:
                raise SetupError(f"Two schemes are named '{loaded.scheme.name}'. Rename one.")

        def edit(amendment: Amendment) -> None:
            for loaded in by_name.values():
                amendment.deploy(loaded)

        await amend(self.node, SHARED, None, edit)

    async def install_directory(self, file: DirectoryFile) -> None:
        """The operator's directory file. Only what changed in it since last time is applied."""
        providers.check_agents(file)

        def edit(amendment: Amendment) -> None:
            amendment.save(refiled(amendment.tenant.roster, file.identities))

        await amend(self.node, file.tenant, None, edit)

    async def settle(self) -> None:
        """Wait until no background work is due or running. Meant for tests and scripts."""
        await self.node.scheduler.settle()

    def end_subscriptions(self) -> None:
        """Let every subscription finish cleanly, as the first part of shutting down."""
        self.node.feed.close()

    async def is_healthy(self) -> bool:
        """Whether the database can be read and, after a failed commit, written again."""
        if not self._is_open:
            return False
        # One probe serves all who ask. It is left to run, since cancelling a statement can hang.
        if self._probe is None or self._probe.done():
            self._probe = asyncio.create_task(self._try_database())
        done, _ = await asyncio.wait([self._probe], timeout=HEALTH_SECONDS)
        return any(not probe.cancelled() and probe.result() for probe in done)

    async def _try_database(self) -> bool:
        node = self.node
        try:
            await log.head(node.database)
            if node.writer.is_failing:
                write = Write()
                write.events.append(Event(SHARED, None, 0, self.clock.now()))
                await node.writer.commit(write)
        except Exception:
            return False
        return True

    def activity(self) -> Activity:
        node = self.node
        return Activity(
            node.commits,
            node.events,
            node.writer.backlog,
            node.feed.subscribers,
            node.scheduler.running,
            node.wake_ups.is_connected,
        )


def _checked(wake_up_url: str) -> str:
    scheme = wake_up_url.partition("://")[0]
    needs = {"redis": "redis", "rediss": "redis", "postgresql": "asyncpg", "memory": "asyncio"}
    if scheme not in needs:
        raise SetupError("The wake-up URL must start with redis://, rediss:// or postgresql://.")
    try:
        _ = urlsplit(wake_up_url).port
    except ValueError:
        raise SetupError("The wake-up URL's host or port cannot be read. Correct it.") from None
    if find_spec(needs[scheme]) is None:
        extra = "postgres" if scheme == "postgresql" else "redis"
        raise SetupError(f"Wake-ups through {scheme} need Paraph's extra `{extra}`. Install it.")
    return wake_up_url
