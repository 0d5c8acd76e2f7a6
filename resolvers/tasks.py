"""Tasks, and deciding many things at once."""

from collections.abc import Awaitable
from typing import Annotated

from strawberry import ID, argument

from paraph.engine.calls import session
from paraph.engine.errors import InvalidInput, LimitExceeded, ParaphError
from paraph.engine.records import DecisionResult, HistoryItem, Process, Task, TaskResult, TaskStatus
from paraph.engine.store.paging import Page
from paraph.resolvers import inputs, processes
from paraph.resolvers.arguments import After, First, TaskId
from paraph.resolvers.context import Info
from paraph.resolvers.errors import Told, explain
from paraph.resolvers.inputs import given

Status = Annotated[TaskStatus | None, argument("Only tasks with this status.")]


async def get(info: Info, id: TaskId) -> Task | None:
    return await info.context.session.tasks.get(id)


async def search(
    info: Info,
    identity_id: Annotated[
        ID | None,
        argument("The caller, if left out. With a role: someone else, or `*` for everyone."),
    ] = None,
    status: Status = None,
    first: First = 20,
    after: After = None,
) -> Page[Task]:
    tasks = info.context.session.tasks
    return await tasks.page(identity_id, status=status, first=first, after=after)


async def of_process(
    root: Process, info: Info, status: Status = None, first: First = 20, after: After = None
) -> Page[Task]:
    tasks = info.context.session.tasks
    return await tasks.of_process(root, status=status, first=first, after=after)


def of_history(root: HistoryItem, info: Info) -> Awaitable[Task | None] | None:
    return info.context.tasks_of_rows.load(root.task_id) if root.task_id else None


async def complete(
    info: Info, input: Annotated[inputs.CompleteTaskInput, argument("The answer.")]
) -> TaskResult:
    return await info.context.session.tasks.complete(**given(input))


async def create(
    info: Info, input: Annotated[inputs.CreateTaskInput, argument("What to ask, and whom.")]
) -> list[Task]:
    options = list(map(given, input.options)) if input.options else None
    return await info.context.session.tasks.create(**given(input, options=options))


async def claim(info: Info, task_id: TaskId) -> TaskResult:
    return await info.context.session.tasks.claim(task_id)


async def release(info: Info, task_id: TaskId) -> TaskResult:
    return await info.context.session.tasks.release(task_id)


async def reassign(
    info: Info, input: Annotated[inputs.ReassignTaskInput, argument("Which task, and to whom.")]
) -> TaskResult:
    return await info.context.session.tasks.reassign(**given(input))


async def decide(
    info: Info,
    input: Annotated[list[inputs.DecisionInput], argument("At most a page of decisions.")],
) -> list[DecisionResult]:
    if len(input) > (most := info.context.limits.page_size):
        raise LimitExceeded(f"{len(input):,} decisions are too many at once.", "page_size", most)

    async def one(decision: inputs.DecisionInput) -> Process | TaskResult:
        try:
            if decision.command and not decision.task:
                return await processes.execute(info, decision.command)
            if decision.task and not decision.command:
                return await complete(info, decision.task)
            raise InvalidInput.at("", "Give exactly one of `command` and `task`.")
        except ParaphError:
            raise
        except Exception as error:  # the others may commit, so their results must not be lost
            raise ParaphError(explain(error, None).message) from None

    return await session.decide(map(one, input))


def decision_error(root: DecisionResult, info: Info) -> Told | None:
    return explain(root.error, info.context.session.caller) if root.error else None
