"""What all calls share: who is asking, and showing them records with only what they may see."""

import asyncio
from collections.abc import Callable, Iterable, Sequence

from paraph.engine.access import ADMIN, AUDITOR, SERVICE, Caller
from paraph.engine.directory.roster import RosterView
from paraph.engine.errors import NotFound
from paraph.engine.keys import split_part_id
from paraph.engine.node.amendments import Amendment, amend
from paraph.engine.node.node import Node
from paraph.engine.node.stepper import Call, inactive
from paraph.engine.node.tenants import Tenant
from paraph.engine.records import InboxItem, Process, Task, TaskStatus
from paraph.engine.runtime.step import Step
from paraph.engine.runtime.visibility import sees, tasks_as_substitute
from paraph.engine.store.lists import Lists
from paraph.engine.store.paging import Window
from paraph.engine.values import check_characters, check_id


class Calls:
    def __init__(self, node: Node, caller: Caller, tenant: Tenant) -> None:
        self._node = node
        self._caller = caller
        self._tenant = tenant
        self._limits = node.limits
        self._lists = Lists(node.database, tenant.name)

    def _window(self, first: int, after: str | None, offset: int | None = None) -> Window:
        return Window.of(self._limits, first, after, offset)

    def _subject(self, identity_id: str | None, role: str = AUDITOR) -> str:
        check_id(identity_id, "identityId", self._limits)
        return self._caller.subject(identity_id, role)

    def _call(
        self, process: str | int | None, idempotency_key: str | None = None, *input: object
    ) -> Call:
        if isinstance(process, str):
            check_id(process, "processId", self._limits)
        check_id(idempotency_key, "idempotencyKey", self._limits)
        return Call(
            self._tenant.name, process, self._caller, idempotency_key=idempotency_key, input=input
        )

    async def _amend(self, edit: Callable[[Amendment], object]) -> Tenant:
        def checked(amendment: Amendment) -> None:
            self._require_active()
            edit(amendment)

        return await amend(self._node, self._tenant.name, self._caller.identity_id, checked)

    def _require_active(self) -> None:
        if not self._tenant.roster[self._caller.identity_id].active:
            raise inactive(self._caller)

    async def _visible(self, process: str | int) -> Step | None:
        if isinstance(process, str):
            check_characters(process, "id")
        step = await self._node.stepper.open(self._tenant.name, process, self._caller.identity_id)
        return step if step and await sees(step, self._caller) else None

    async def _open(self, process: str | Process) -> Step:
        """The process as it stands now. Whoever was given its record has been let in already."""
        if isinstance(process, str):
            step = await self._visible(process)
        else:
            me = self._caller.identity_id
            step = await self._node.stepper.open(self._tenant.name, process.key, me)
        if step is None:
            raise NotFound("There is no such process, or you may not see it.")
        return step

    async def _key(self, process: str | Process) -> int:
        if isinstance(process, Process) and process.tenant == self._tenant.name:
            return process.key
        return (await self._open(process)).process.key

    async def _require_voice(self, step: Step, doing: str) -> None:
        """An auditor reads everything, but writes only where no role is needed to be let in."""
        plain = Caller(self._caller.identity_id, self._caller.tenant)
        if not await sees(step, plain):
            self._caller.require(SERVICE, f"{doing} on a process that you have no part in")

    def _shown(self, process: Process) -> Process:
        if process.error_detail:
            if self._caller.has(ADMIN):
                process.error = f"{process.error} {process.error_detail}"
            process.error_detail = None
        return process

    async def _show(self, processes: Iterable[Process | None]) -> None:
        """Also loads their schemes, so that `Schemes.by_key` need not wait."""
        keys = {self._shown(each).scheme_key for each in processes if each}
        await self._node.tenants.load_deployments(keys)

    async def _show_tasks(self, tasks: Sequence[Task]) -> None:
        await self._show(task.process for task in tasks)
        me, roster, now = self._caller.identity_id, self._tenant.roster, self._node.clock.now()
        as_substitute = []
        for task in [] if self._caller.has(AUDITOR) else tasks:
            process = task.process
            concerned = task.assignee, task.created_by, task.completed_by, task.escalated_from
            if me in concerned or (process and me == process.started_by):
                continue
            view = RosterView(roster, now, process.scheme_name if process else None)
            if task.status is TaskStatus.PENDING and view.substitute(task.assignee) == me:
                as_substitute.append(task)
            else:
                _blank(task)
        if as_substitute:
            await asyncio.gather(*map(self._blank_unless_offered, as_substitute))

    async def _blank_unless_offered(self, task: Task) -> None:
        """A substitute whom `restrict` keeps from a task may not read it either."""
        key = split_part_id(task.id)
        step = await self._node.stepper.open(self._tenant.name, key[0]) if key else None
        if not step or task.id not in await tasks_as_substitute(step, self._caller.identity_id):
            _blank(task)

    async def _tasks_by_id(self, task_ids: Iterable[str]) -> dict[str, Task]:
        keys = [key for task_id in task_ids if (key := split_part_id(task_id))]
        tasks = await self._lists.tasks_by_key(keys) if keys else []
        await self._show_tasks(tasks)
        return {task.id: task for task in tasks}

    async def _show_items(self, items: Sequence[InboxItem]) -> None:
        await self._show(item.process for item in items)
        if task_ids := {item.task_id for item in items if item.task_id}:
            tasks = await self._tasks_by_id(task_ids)
            for item in items:
                item.task = tasks.get(item.task_id or "")


def _blank(task: Task) -> None:
    task.data = task.response = task.suggestion = None
