"""One caller's way into the engine, for one operation."""

import asyncio
from collections.abc import Awaitable, Iterable
from functools import cached_property

from paraph.engine.access import Caller
from paraph.engine.calls.admin import Admin
from paraph.engine.calls.directory import Directory
from paraph.engine.calls.events import Events
from paraph.engine.calls.processes import Processes
from paraph.engine.calls.schemes import Schemes
from paraph.engine.calls.tasks import Tasks
from paraph.engine.calls.worklists import Worklists
from paraph.engine.errors import ParaphError
from paraph.engine.node.node import Node
from paraph.engine.node.tenants import Tenant
from paraph.engine.records import DecisionResult, Process, TaskResult


class Session:
    """Reads see the directory and schemes as of its making, or later. Writes check them afresh."""

    def __init__(self, node: Node, caller: Caller, tenant: Tenant) -> None:
        self.caller = caller
        self._parts = node, caller, tenant

    @cached_property
    def processes(self) -> Processes:
        return Processes(*self._parts)

    @cached_property
    def tasks(self) -> Tasks:
        return Tasks(*self._parts)

    @cached_property
    def worklists(self) -> Worklists:
        return Worklists(*self._parts)

    @cached_property
    def directory(self) -> Directory:
        return Directory(*self._parts)

    @cached_property
    def schemes(self) -> Schemes:
        return Schemes(*self._parts)

    @cached_property
    def events(self) -> Events:
        return Events(*self._parts)

    @cached_property
    def admin(self) -> Admin:
        return Admin(*self._parts)


async def decide(decisions: Iterable[Awaitable[Process | TaskResult]]) -> list[DecisionResult]:
    """Run calls of `processes.execute` and `tasks.complete` together. Each stands or falls alone.

    They all arrive at once, so two commands for one process cannot approve two stages.
    """

    async def result_of(decision: Awaitable[Process | TaskResult]) -> DecisionResult:
        try:
            done = await decision
        except ParaphError as error:
            return DecisionResult(error=error)
        if isinstance(done, TaskResult):
            return DecisionResult(done.process, done.task)
        return DecisionResult(done)

    return await asyncio.gather(*map(result_of, decisions))
