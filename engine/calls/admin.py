"""Keeping house: migrating and deleting processes, and the audit log."""

import asyncio
from collections.abc import AsyncIterator, Sequence

from paraph.engine.access import ADMIN, AUDITOR
from paraph.engine.calls.base import Calls
from paraph.engine.deployment import Deployment
from paraph.engine.errors import NotFound, ParaphError, Unavailable
from paraph.engine.filters import ProcessFilter
from paraph.engine.records import AuditEntry, AuditKind, Migration, Misfit, ProcessStatus
from paraph.engine.runtime import versions
from paraph.engine.runtime.settle import settle
from paraph.engine.runtime.state import Case
from paraph.engine.runtime.step import Step
from paraph.engine.store.deletion import write_deletion
from paraph.engine.store.paging import Page, Window
from paraph.engine.store.tenants import audit_page, write_audit
from paraph.engine.store.writer import Write

MIGRATED_AT_ONCE = 100


class DoesNotFit(Exception):
    """Its arguments are the reasons."""


class Admin(Calls):
    async def audit_log(self, *, first: int = 50, after: str | None = None) -> Page[AuditEntry]:
        self._caller.require(AUDITOR, "Reading the audit log")
        return await audit_page(self._node.database, self._tenant.name, self._window(first, after))

    async def delete_process(self, process_id: str) -> str:
        self._caller.require(ADMIN, "Deleting a process")
        while True:
            step, write = await self._open(process_id), Write()
            process, now = step.process, step.now
            await write_deletion(self._node.database, write, Case(process, step.state), now)
            me, kind = self._caller.identity_id, AuditKind.PROCESS_DELETED
            details = {"scheme": process.scheme_name, "status": process.status}
            write_audit(write, process.tenant, me, now, kind, process_id, **details)
            if await self._node.writer.commit(write):
                return process_id

    async def migrate(
        self, scheme: str, process_ids: Sequence[str] | None = None, *, dry_run: bool = True
    ) -> Migration:
        """Move running processes to the newest version. Each moves whole, or stays and says why."""
        self._caller.require(ADMIN, "Migrating processes")
        if (newest := self._tenant.newest(scheme)) is None:
            raise NotFound(f"There is no scheme '{scheme:.100}'.")
        migration = Migration(newest.version, 0, [])
        async for ids in self._behind(newest, process_ids):
            await asyncio.gather(*(self._migrate(each, newest, dry_run, migration) for each in ids))
        migration.misfits.sort(key=lambda misfit: misfit.process_id)
        return migration

    async def _behind(
        self, newest: Deployment, process_ids: Sequence[str] | None
    ) -> AsyncIterator[Sequence[str]]:
        if process_ids is not None:
            ids = list(dict.fromkeys(process_ids))
            for start in range(0, len(ids), MIGRATED_AT_ONCE):
                yield ids[start : start + MIGRATED_AT_ONCE]
            return
        for status in ProcessStatus.IDLED, ProcessStatus.FAILED:
            running = ProcessFilter(newest.name, status=status)
            window = Window(MIGRATED_AT_ONCE, None, 0)
            while (page := await self._lists.processes(None, running, window)).nodes:
                yield [each.id for each in page.nodes if each.scheme_key != newest.key]
                window.after = page.end_cursor

    async def _migrate(
        self, process_id: str, newest: Deployment, dry_run: bool, tally: Migration
    ) -> None:
        async def act(step: Step) -> bool:
            if step.deployment is newest:
                return False
            step.require_running("migrated")
            if step.scheme.name != newest.name:
                raise DoesNotFit(f"It follows the scheme '{step.scheme.name}'.")
            if reasons := versions.misfits(step, newest):
                raise DoesNotFit(*reasons)
            await versions.migrate(step, newest)
            return True

        try:
            if dry_run:
                moved = await act(step := await self._open(process_id))
                await settle(step)
            else:
                _, moved = await self._node.stepper.run(self._call(process_id), act)
            tally.migrated += moved
        except Unavailable:
            raise
        except (DoesNotFit, ParaphError) as error:
            tally.misfits.append(Misfit(process_id, list(error.args)))
