"""The path of every step: load the process, work out the change, commit it, or start again."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Collection, Hashable
from functools import partial
from hashlib import blake2b
from typing import Any

import msgspec
from msgspec import Struct

from paraph.engine.access import Caller
from paraph.engine.clock import Clock
from paraph.engine.deployment import scheme_subject
from paraph.engine.errors import AlreadyExists, Conflict, Forbidden, NotFound, Unavailable
from paraph.engine.limits import Limits
from paraph.engine.node.batcher import Batcher
from paraph.engine.node.lanes import Lane, Turn, open_waits
from paraph.engine.node.reading import read_worklist
from paraph.engine.node.tenants import Tenant, Tenants
from paraph.engine.plugins import Extensions
from paraph.engine.runtime.settle import settle
from paraph.engine.runtime.state import Case
from paraph.engine.runtime.step import Step, Surroundings
from paraph.engine.runtime.visibility import sees
from paraph.engine.store import cases
from paraph.engine.store.cases import Loaded, Receipt, Wanted
from paraph.engine.store.changes import finish_work, write_change, write_receipt
from paraph.engine.store.database import Database
from paraph.engine.store.queue import Work, is_held
from paraph.engine.store.tables import SHARED
from paraph.engine.store.tenants import Revisions
from paraph.engine.store.writer import PROCESS_REVISION, TENANT_REVISION, Write, Writer

ATTEMPTS = 200


class Call(Struct):
    """A step to make. With no caller, the engine itself acts."""

    tenant: str
    process: str | int | None  # an id, a key, or None for a new process that nobody can know of
    caller: Caller | None = None
    comment: str | None = None
    missing: str = "process"  # what to say is not found
    create: Callable[[Tenant], Case] | None = None
    idempotency_key: str | None = None
    input: Any = None  # what must be the same when the key is repeated
    work: Work | None = None  # leased work, which the same commit finishes
    binds_on_arrival: bool = False  # it names no wait, so it is for those in `waits_on_arrival`
    waits_on_arrival: Collection[str] = ()


class Stepper:
    def __init__(
        self,
        database: Database,
        writer: Writer,
        tenants: Tenants,
        extensions: Extensions,
        limits: Limits,
        clock: Clock,
    ) -> None:
        self._database = database
        self._writer = writer
        self._tenants = tenants
        self._extensions = extensions
        self._limits = limits
        self._clock = clock
        self._lanes: dict[Hashable, Lane] = {}
        self.loads = Batcher(partial(cases.load, database))

    async def open(self, tenant: str, process: str | int, actor: str | None = None) -> Step | None:
        """The process as it stands, to read from. Nothing done to it is stored."""
        loaded = await self._load(tenant, process)
        current = await self._tenants.at(tenant, loaded.revisions)
        return await self.begin(current, loaded.case, actor) if loaded.case else None

    async def begin(self, tenant: Tenant, case: Case, actor: str | None) -> Step:
        key, known = case.process.scheme_key, self._tenants.deployments
        if key and key not in known:
            await self._tenants.load_deployments([key])
        read = partial(read_worklist, self._database, self._limits, tenant.name)
        around = Surroundings(self._limits, self._extensions, tenant.roster, tenant.newest, read)
        return Step(around, case, known[key] if key else None, self._clock.now(), actor)

    async def run(self, call: Call, act: Callable[[Step], Awaitable[Any]]) -> tuple[Step, Any]:
        """Gives the process as committed, and what `act` gave, which must be JSON."""
        look = partial(self._load, call.tenant, call.process) if call.binds_on_arrival else None
        async with Turn(self._lanes, (call.tenant, call.process or id(call)), look) as turn:
            for attempt in range(ATTEMPTS):
                if done := await self._attempt(call, act, turn, is_first=not attempt):
                    return done
                if call.work and not await is_held(self._database, call.work):
                    raise NotFound("The work was dropped, or another worker has it now.")
                if attempt > 1:  # other nodes want the same process
                    await asyncio.sleep(random.random() * min(attempt, 50) / 1_000)
        raise Unavailable(
            "The process keeps changing under this call. Nothing was done. Try again."
        )

    async def _attempt(
        self, call: Call, act: Callable[[Step], Awaitable[Any]], turn: Turn, is_first: bool
    ) -> tuple[Step, Any] | None:
        receipt_key = digest = None
        if call.caller and call.idempotency_key is not None:
            receipt_key = _digest([call.tenant, call.caller.identity_id, call.idempotency_key])
            digest = _digest(call.input)
        if call.process is None and receipt_key is None and is_first:
            tenant, case = self._tenants.cached(call.tenant), None  # the commit checks its revision
        else:
            case, receipt, seen = await self._load(call.tenant, call.process, receipt_key)
            tenant = await self._tenants.at(call.tenant, seen)
            if receipt:
                return await self._repeat(call, receipt, digest)
        call.waits_on_arrival = turn.saw(waits := open_waits(case))

        revisions = tenant.revisions
        step = await self._admit(call, tenant, case)
        step.comment = call.comment
        result = await act(step)
        write, case = Write(), Case(step.process, step.state)
        if await settle(step):
            write_change(write, case, step.change, step.now)
        if receipt_key and digest:
            write_receipt(write, receipt_key, Receipt(digest, case.process.key, result), step.now)
        if call.work:
            finish_work(write, call.work, case)
        if not write.rows:
            return step, result
        write.expect(PROCESS_REVISION, case.process.key, value=step.change.before.revision)
        is_stale = False
        try:
            is_stale = not await self._commit(write, step, tenant, revisions)
        finally:
            if not is_stale:  # a commit whose outcome is unknown may be stored too
                turn.committed(waits)
        return None if is_stale else (step, result)

    async def _load(
        self, tenant: str, process: str | int | None, receipt_key: str | None = None
    ) -> Loaded:
        if isinstance(process, str):
            return await self.loads.get(Wanted(tenant, process, None, receipt_key))
        return await self.loads.get(Wanted(tenant, None, process, receipt_key))

    async def _repeat(
        self, call: Call, receipt: Receipt, digest: str | None
    ) -> tuple[Step, Any] | None:
        if receipt.digest != digest:
            raise Conflict("This idempotencyKey was used with other input. Use a new key.")
        step = await self.open(call.tenant, receipt.process)
        return (step, receipt.result) if step else None

    async def _admit(self, call: Call, tenant: Tenant, case: Case | None) -> Step:
        caller = call.caller
        if call.create:
            if case:
                raise AlreadyExists(
                    f"The process '{call.process}' exists. Give another id, or none."
                )
            case = call.create(tenant)
        actor = caller.identity_id if caller else None
        step = await self.begin(tenant, case, actor) if case else None
        if step and caller and not step.directory.is_active(caller.identity_id):
            raise inactive(caller)
        if not step or (caller and not call.create and not await sees(step, caller)):
            raise NotFound(f"There is no such {call.missing}, or you may not see it.")
        return step

    async def _commit(self, write: Write, step: Step, tenant: Tenant, read_at: Revisions) -> bool:
        """A change to the directory or the schemes spoils only the steps that read what changed."""
        read = step.directory.read | step.directory.read_before
        read.add(scheme_subject(step.process.scheme_name or ""))
        revisions = read_at
        while True:
            write.expect(TENANT_REVISION, tenant.name, value=revisions.own, takes=False)
            write.expect(TENANT_REVISION, SHARED, value=revisions.shared, takes=False)
            if await self._writer.commit(write):
                return True
            await self._tenants.current(tenant.name)
            if tenant.revisions == revisions or tenant.has_touched(read, read_at):
                return False
            revisions = tenant.revisions


def inactive(caller: Caller) -> Forbidden:
    return Forbidden(f"'{caller.identity_id}' is inactive in the directory, so can do nothing.")


def _digest(value: Any) -> str:
    return blake2b(msgspec.json.encode(value, order="sorted"), digest_size=16).hexdigest()
