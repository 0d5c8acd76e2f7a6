"""What the resolvers of one operation, or of one event, share."""

from functools import cached_property
from typing import TypeAlias

import strawberry
from strawberry.dataloader import DataLoader

from paraph.engine.calls.session import Session
from paraph.engine.limits import Limits
from paraph.engine.records import Task


class Context:
    """The engine fetches a page with its processes, and batches the loading of processes."""

    def __init__(self, session: Session, limits: Limits) -> None:
        self.session = session
        self.limits = limits
        self.identity = session.directory.identity

    @cached_property
    def tasks_of_rows(self) -> DataLoader[str, Task | None]:
        session = self.session

        async def load(task_ids: list[str]) -> list[Task | None]:
            return list(map((await session.tasks.of_rows(task_ids)).get, task_ids))

        return DataLoader(load)


# Resolvers take their root first, then this, and read only its `context`: see paraph.execution.
Info: TypeAlias = strawberry.Info[Context, None]
