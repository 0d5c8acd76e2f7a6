"""Executes queries, mutations and subscriptions, whichever transport brought them."""

from collections.abc import Awaitable, Callable
from contextlib import aclosing
from typing import Any, NamedTuple

import msgspec
import strawberry
from graphql import GraphQLError, OperationType, located_error
from graphql.execution.values import VariableValues

from paraph.engine.limits import Limits
from paraph.execution.documents import Documents
from paraph.execution.plan import Complete, Plan
from paraph.execution.run import Later, Run

NewContext = Callable[[], Awaitable[Any]]

# The estimate counts a list without a page size as one item. Such lists are counted as they are
# read, and may take an answer this many times past the limit.
SLACK = 4


class Request(msgspec.Struct, rename="camel"):
    query: str
    operation_name: str | None = None
    variables: dict[str, Any] | None = None
    extensions: dict[str, Any] | None = None


class Result(NamedTuple):
    data: dict[str, Any] | None  # for msgspec to encode: the items of a list may be structs
    errors: list[GraphQLError]


class Prepared(NamedTuple):
    """A valid request within the limits."""

    kind: OperationType
    plan: Plan
    variables: VariableValues

    @property
    def is_introspection(self) -> bool:
        return all(root.name.startswith("__") for root in self.plan.roots)


class Executor:
    def __init__(self, schema: strawberry.Schema, limits: Limits) -> None:
        self._schema = schema._schema
        self._documents = Documents(self._schema, limits)
        self._room = limits.query_nodes * SLACK

    def prepare(self, request: Request) -> Prepared:
        """Raises BadRequest or LimitExceeded."""
        operation = self._documents.operation(request.query, request.operation_name or None)
        plan, variables = self._documents.plan(operation, request.variables or {})
        return Prepared(operation.node.operation, plan, variables)

    async def execute(self, prepared: Prepared, new_context: NewContext) -> Result:
        run = Run(self._schema, prepared.variables, await new_context(), self._room)
        if prepared.kind is not OperationType.MUTATION:
            return Result(await _answer(prepared.plan.answer, None, run), run.errors)
        data: dict[str, Any] = {}
        for root in prepared.plan.roots:
            if data:  # so that each mutation sees what those before it did
                run.context = await new_context()
            part = await _answer(root.answer, None, run)
            if part is None:
                return Result(None, run.errors)
            data |= part
        return Result(data, run.errors)

    async def subscribe(
        self,
        prepared: Prepared,
        new_context: NewContext,
        deliver: Callable[[Result], Awaitable[None]],
    ) -> None:
        """Delivers each event from a context of its own. Raises what ends the subscription."""
        (root,) = prepared.plan.roots
        assert root.subscribe
        variables, room = prepared.variables, self._room
        try:
            events = root.subscribe(None, Run(self._schema, variables, await new_context(), room))
            async with aclosing(events):
                async for event in events:
                    run = Run(self._schema, variables, await new_context(), room)
                    await deliver(Result(await _answer(root.answer, event, run), run.errors))
                    del run, event  # an idle subscriber holds on to nothing
        except Exception as error:
            raise located_error(error, root.nodes, [root.key]) from None


async def _answer(complete: Complete, source: Any, run: Run) -> dict[str, Any] | None:
    try:
        data = complete(source, run, None)
        answer: dict[str, Any] = await data() if type(data) is Later else data
    except GraphQLError as error:
        run.record(error, None)
        return None
    return answer
