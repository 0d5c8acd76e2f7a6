"""Reading, answering, asking and handing on tasks."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from paraph.engine.access import AUDITOR, SERVICE
from paraph.engine.calls.base import Calls
from paraph.engine.clock import SECOND
from paraph.engine.errors import InvalidInput, NotFound
from paraph.engine.keys import new_key, part_id, split_part_id
from paraph.engine.node.tenants import Tenant
from paraph.engine.records import DEFAULT_PRIORITY, Process, Task, TaskResult, TaskStatus
from paraph.engine.runtime import answers, handovers, questions
from paraph.engine.runtime.seats import Place, RoundIsOver, find_seat, not_pending
from paraph.engine.runtime.state import Case, State
from paraph.engine.runtime.step import Step
from paraph.engine.store.lists import task_from
from paraph.engine.store.paging import Page
from paraph.engine.values import check_characters, check_id, check_json, check_text

EVERYONE = "*"


def no_such_task() -> NotFound:
    return NotFound("There is no such task, or you may not see it.")


class Tasks(Calls):
    async def get(self, id_or_path: str) -> Task | None:
        key = await self._locate(id_or_path)
        if key is None or not await self._visible(key[0]):
            return None
        return (await self._tasks_by_id([part_id(*key)])).get(part_id(*key))

    async def of_rows(self, task_ids: Iterable[str]) -> dict[str, Task]:
        """The tasks that timeline rows name. Seeing the rows is what lets the caller in."""
        return await self._tasks_by_id(task_ids)

    async def page(
        self,
        identity_id: str | None = None,
        *,
        status: TaskStatus | None = None,
        first: int = 20,
        after: str | None = None,
    ) -> Page[Task]:
        """One identity's tasks, or with `*` everyone's."""
        if identity_id == EVERYONE:
            self._caller.require(AUDITOR, "Listing everyone's tasks")
        assignee = None if identity_id == EVERYONE else self._subject(identity_id)
        page = await self._lists.tasks(assignee, None, status, self._window(first, after))
        await self._show_tasks(page.nodes)
        return page

    async def of_process(
        self,
        process: str | Process,
        *,
        status: TaskStatus | None = None,
        first: int = 20,
        after: str | None = None,
    ) -> Page[Task]:
        key = await self._key(process)
        page = await self._lists.tasks(None, key, status, self._window(first, after))
        await self._show_tasks(page.nodes)
        return page

    async def complete(
        self,
        task_id: str,
        response: Any = None,
        *,
        confidence: float | None = None,
        idempotency_key: str | None = None,
    ) -> TaskResult:
        check_json(response, "response", self._limits)
        if confidence is not None and not 0 <= confidence <= 1:
            raise InvalidInput.at("confidence", "It must be from 0 to 1.")
        act = partial(answers.complete, response=response, confidence=confidence)
        return await self._act(task_id, act, None, idempotency_key, response, confidence)

    async def claim(self, task_id: str) -> TaskResult:
        return await self._act(task_id, handovers.claim)

    async def release(self, task_id: str) -> TaskResult:
        return await self._act(task_id, handovers.release)

    async def reassign(self, task_id: str, to: str, comment: str | None = None) -> TaskResult:
        check_id(to, "to", self._limits)
        check_text(comment, "comment", self._limits)
        return await self._act(task_id, partial(handovers.reassign, to=to), comment)

    async def _locate(self, id_or_path: str) -> tuple[int, int] | None:
        check_characters(id_or_path, "taskId")
        if not id_or_path.startswith("/"):
            return split_part_id(id_or_path)
        task = await self._lists.task_by_path(id_or_path)
        return split_part_id(task.id) if task else None

    async def _act(
        self,
        task_id: str,
        act: Callable[..., Awaitable[bool | None]],
        comment: str | None = None,
        idempotency_key: str | None = None,
        *input: object,
    ) -> TaskResult:
        if (key := await self._locate(task_id)) is None:
            raise no_such_task()
        call = self._call(key[0], idempotency_key, "task", key, *input)
        call.missing, call.comment = "task", comment
        places: dict[Step, Place] = {}

        async def on_seat(step: Step) -> bool:
            place = places[step] = await find_seat(step, key[1])
            return bool(await act(step, self._caller, place))

        try:
            step, resumed = await self._node.stepper.run(call, on_seat)
        except RoundIsOver:
            for task in await self._lists.tasks_by_key([key]):
                raise not_pending(self._tenant.roster, task) from None
            raise no_such_task() from None
        if place := places.get(step):
            tasks = [task_from(step.process, place.round.ask, place.seat)]
        else:  # a repeat of an earlier call
            tasks = await self._lists.tasks_by_key([key])
        # Nothing is blanked: whoever may act on a task may read it, even as they hand it on.
        await self._show([tasks[0].process])
        return TaskResult(tasks[0], tasks[0].process, resumed)

    async def create(
        self,
        assignee: str,
        title: str,
        *,
        process_id: str | None = None,
        task_type: str = "approval",
        description: str | None = None,
        options: Sequence[Mapping[str, str | None] | str] | None = None,
        input_schema: dict[str, Any] | None = None,
        data: Any = None,
        priority: int = DEFAULT_PRIORITY,
        due_in_seconds: int | None = None,
        idempotency_key: str | None = None,
    ) -> list[Task]:
        """Ask `/users/ID`, `/groups/NAME` or `/agents/ID` something. A bare id is a user's."""
        kind, name = self._address(assignee)
        ask = questions.checked(
            self._limits, task_type, title, description, options, input_schema, data, priority
        )
        if due_in_seconds is not None and not 0 < due_in_seconds < 2**31:
            raise InvalidInput.at("dueInSeconds", "It must be a positive number of seconds.")
        what = process_id, assignee, ask, due_in_seconds
        call = self._call(process_id, idempotency_key, "ask", *what)
        if process_id is None:
            call.create = self._new_holder

        async def act(step: Step) -> list[int]:
            if process_id is not None:
                await self._require_voice(step, "Asking a question")
            if kind == "groups" or step.directory.identity(name).model:
                self._caller.require(SERVICE, "Addressing a group or a model")
            due_at = due_in_seconds and step.now + due_in_seconds * SECOND
            asked = replace(ask, created_by=step.actor, due_at=due_at)
            return [seat.number for seat in await questions.ask(step, f"/{kind}/{name}", asked)]

        step, numbers = await self._node.stepper.run(call, act)
        task_ids = [part_id(step.process.key, number) for number in numbers]
        tasks = await self._tasks_by_id(task_ids)
        return [tasks[task_id] for task_id in task_ids if task_id in tasks]

    def _address(self, assignee: str) -> tuple[str, str]:
        path = assignee if assignee.startswith("/") else f"/users/{assignee}"
        kind, _, name = path[1:].partition("/")
        if kind not in ("users", "groups", "agents"):
            raise InvalidInput.at("assignee", "Write /users/ID, /groups/NAME or /agents/ID.")
        check_id(name, "assignee", self._limits)
        return kind, name

    def _new_holder(self, tenant: Tenant) -> Case:
        """A task outside any process lives in a process that has no scheme, and no list shows."""
        me, now = self._caller.identity_id, self._node.clock.now()
        return Case(Process(new_key(), tenant.name, "", None, None, me, now, {}), State(me))
