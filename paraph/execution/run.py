"""The state of one execution of a plan."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

from graphql import FieldNode, GraphQLError, GraphQLSchema, located_error
from graphql.execution.values import VariableValues
from graphql.pyutils import gather_with_cancel

Key: TypeAlias = str | int
Path: TypeAlias = "tuple[Path, Key] | None"
# Records a field's error, or raises it if the field cannot be null.
Fail: TypeAlias = Callable[[Exception, "Run", Path], None]


class Later(partial[Awaitable[Any]]):
    """A value that needs waiting for. Nothing starts until it is called, so it can be dropped."""


class Run:
    """Resolvers receive this as their `info`, of which they read only `context`."""

    __slots__ = ("arguments", "context", "errors", "nulled", "room", "schema", "variables", "waits")

    def __init__(
        self, schema: GraphQLSchema, variables: VariableValues, context: Any, room: int
    ) -> None:
        self.schema = schema
        self.variables = variables
        self.context = context
        self.room = room  # how many more nodes the answer may hold
        self.waits = 0  # rises with every Later, so that a parent sees cheaply if it holds any
        self.arguments: dict[object, dict[str, Any]] = {}
        self.errors: list[GraphQLError] = []
        self.nulled: set[Path] = set()

    def later(self, work: Callable[..., Awaitable[Any]], *arguments: Any) -> Later:
        self.waits += 1
        return Later(work, *arguments)

    def record(self, error: GraphQLError, path: Path) -> None:
        """Keep an error, unless it lies below a place that is already null."""
        above = path
        while above not in self.nulled:
            if above is None:
                self.nulled.add(path)
                self.errors.append(error)
                return
            above = above[0]

    async def settle(self, result: Any, places: Sequence[tuple[Key, Fail]], path: Path) -> Any:
        """Fill the Laters of an object or a list, all at once so that loaders can batch."""
        if len(places) == 1:
            await self._fill(result, *places[0], path)
        else:
            await gather_with_cancel(*[self._fill(result, *place, path) for place in places])
        return result

    async def _fill(self, result: Any, key: Key, fail: Fail, path: Path) -> None:
        try:
            result[key] = await result[key]()
        except Exception as error:
            fail(error, self, (path, key))
            result[key] = None


def failure(nodes: list[FieldNode], *, required: bool) -> Fail:
    def fail(cause: Exception, run: Run, path: Path) -> None:
        error = located_error(cause, nodes, _as_list(path))
        if required or run.room < 0:
            raise error
        run.record(error, path)

    return fail


def _as_list(path: Path) -> list[Key]:
    return [] if path is None else [*_as_list(path[0]), path[1]]
