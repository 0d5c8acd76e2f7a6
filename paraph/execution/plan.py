"""Compiles an operation into closures that answer as graphql-core's executor does.

The stock executor works out for every value which fields to collect, how to resolve them and what
type they have. Here that is done once, and a plain attribute costs one `getattr`.
"""

from asyncio import Future
from collections.abc import Callable
from functools import cache, lru_cache
from inspect import iscoroutinefunction
from types import NoneType
from typing import Any, NamedTuple

from graphql import (
    FieldNode,
    GraphQLEnumType,
    GraphQLError,
    GraphQLInt,
    GraphQLList,
    GraphQLNonNull,
    GraphQLObjectType,
    GraphQLOutputType,
    GraphQLScalarType,
    GraphQLSchema,
    OperationDefinitionNode,
    get_nullable_type,
    is_leaf_type,
)
from graphql.execution.collect_fields import (
    FieldDetailsList,
    FragmentDetails,
    collect_fields,
    collect_subfields,
)
from graphql.execution.values import VariableValues

from paraph.engine.errors import LimitExceeded
from paraph.execution import columns
from paraph.execution.calls import Resolve, definition, resolver
from paraph.execution.columns import Column
from paraph.execution.run import Fail, Later, Path, Run, failure

# Turns a resolved value into its part of the answer, or into a Later.
Complete = Callable[[Any, Run, Path], Any]

# Values of these Python types go into the answer as they are.
READY: dict[str, set[type]] = {"String": {str}, "ID": {str}, "Boolean": {bool}}
COLUMNS_FROM = 3  # a shorter list is quicker item by item


class Value(NamedTuple):
    """How the values of one type and selection are answered."""

    ready: set[type]
    complete: Complete
    fail: Fail
    column: Column | None  # None where some field below must be waited for


class Step(NamedTuple):
    """How one field of a selection is answered."""

    key: str
    attribute: str | None
    resolve: Resolve
    ready: set[type]
    complete: Complete
    fail: Fail
    column: Column | None


class Root(NamedTuple):
    """A top-level field."""

    name: str
    key: str
    nodes: list[FieldNode]
    answer: Complete  # gives an object with just this field
    subscribe: Resolve | None


class Plan(NamedTuple):
    roots: list[Root]
    answer: Complete


class Planner:
    """The variables decide `@skip` and `@include`, so a plan holds for one set of those."""

    def __init__(
        self,
        schema: GraphQLSchema,
        operation: OperationDefinitionNode,
        fragments: dict[str, FragmentDetails],
        variables: VariableValues,
        node_limit: int,
    ) -> None:
        self._schema = schema
        self._operation = operation
        self._scope = schema, fragments, variables
        self._node_limit = node_limit
        self._steps = 0

    def plan(self) -> Plan:
        type_ = self._schema.get_root_type(self._operation.operation)
        assert type_, "Validation refuses other operations."
        roots, steps = [], []
        for key, details in collect_fields(*self._scope, type_, self._operation)[0].items():
            nodes = [detail.node for detail in details]
            name = nodes[0].name.value
            step = self._step(type_, key, details)
            live = type_ is self._schema.subscription_type
            subscribe = resolver(type_.fields[name], nodes[0]) if live else None
            roots.append(Root(name, key, nodes, _object([step]), subscribe))
            steps.append(step)
        return Plan(roots, _object(steps))

    def _step(self, parent: GraphQLObjectType, key: str, details: FieldDetailsList) -> Step:
        self._steps += 1
        node = details[0].node
        name = node.name.value
        field = self._schema.get_field(parent, name)
        assert field, "Validation refuses unknown fields."
        ready, complete, fail, column = self._value(field.type, details, f"{parent.name}.{name}")
        own = definition(field)
        if own and own.extensions:
            raise TypeError(f"A plan would skip the permissions or extensions of {name}.")
        if field.subscribe:
            return Step(key, None, _itself, ready, complete, fail, None)
        if own and own.is_basic_field:
            column = column and columns.attributes(own.python_name, column)
            return Step(key, own.python_name, _itself, ready, complete, fail, column)
        resolve = _constant(parent.name) if name == "__typename" else resolver(field, node)
        waits = own and iscoroutinefunction(own.base_resolver.wrapped_func)
        column = columns.resolved(resolve, column) if column and not waits else None
        return Step(key, None, resolve, ready, _perhaps_waiting(complete), fail, column)

    def _value(self, type_: GraphQLOutputType, details: FieldDetailsList, label: str) -> Value:
        required = isinstance(type_, GraphQLNonNull)
        inner: Any = get_nullable_type(type_)
        ready = set() if required else {NoneType}

        def null() -> None:
            if required:
                raise TypeError(f"Cannot return null for non-nullable field {label}.")

        if isinstance(inner, GraphQLList):
            before = self._steps
            item = self._value(inner.of_type, details, label)
            width = self._steps - before
            complete = _list(item, null, width, self._node_limit)
            column = item.column and columns.lists(item.column, width)
        elif is_leaf_type(inner):
            ready |= READY.get(inner.name, set())
            complete, column = _leaf(_serializer(inner), null), columns.leaves(_serializer(inner))
        else:
            complete, column = self._selection(inner, details, null)
        fail = failure([detail.node for detail in details], required=required)
        return Value(ready, complete, fail, column and columns.checked(ready, column))

    def _selection(
        self, type_: GraphQLObjectType, details: FieldDetailsList, null: Callable[[], None]
    ) -> tuple[Complete, Column | None]:
        assert isinstance(type_, GraphQLObjectType), "Unions and interfaces are not planned."
        try:
            fields = collect_subfields(*self._scope, self._operation, type_, details)[0]
        except GraphQLError as error:  # a null given to a directive fails just this field
            message, nodes = error.message, error.nodes

            def refuse(value: Any) -> None:
                raise GraphQLError(message, nodes)

            return _leaf(refuse, null), None
        steps = [self._step(type_, key, each) for key, each in fields.items()]
        by_key = {step.key: step.column for step in steps if step.column}
        column = columns.objects(by_key) if by_key and len(by_key) == len(steps) else None
        return _object(steps, null), column


def _constant(value: Any) -> Resolve:
    return lambda source, run: value


def _itself(source: Any, run: Run) -> Any:
    return source


@cache
def _serializer(type_: GraphQLEnumType | GraphQLScalarType) -> Callable[[Any], Any]:
    # A few enum values and small numbers fill most pages, and checking them is slow.
    repeats = isinstance(type_, GraphQLEnumType) or type_ is GraphQLInt
    serialize = type_.coerce_output_value
    return lru_cache(maxsize=256, typed=True)(serialize) if repeats else serialize


def _leaf(serialize: Callable[[Any], Any], null: Callable[[], None]) -> Complete:
    return lambda value, run, path: null() if value is None else serialize(value)


def _object(steps: list[Step], null: Callable[[], None] | None = None) -> Complete:
    plain: list[Any] = [step[:-1] for step in steps]  # exact tuples unpack faster

    def complete_object(source: Any, run: Run, path: Path) -> Any:
        if source is None and null:
            return null()
        waits = run.waits
        result = {}
        for key, attribute, resolve, ready, complete, fail in plain:
            try:
                value = getattr(source, attribute) if attribute else resolve(source, run)
                result[key] = value if type(value) in ready else complete(value, run, (path, key))
            except Exception as error:
                fail(error, run, (path, key))
                result[key] = None
        if run.waits == waits:
            return result
        places = [(step.key, step.fail) for step in steps if type(result[step.key]) is Later]
        return run.later(run.settle, result, places, path) if places else result

    return complete_object


def _list(of: Value, null: Callable[[], None], width: int, node_limit: int) -> Complete:
    ready, complete, fail, column = of

    def complete_list(items: Any, run: Run, path: Path) -> Any:
        if items is None:
            return null()
        run.room -= len(items) * width
        if run.room < 0:
            what = "The lists in the answer are too long: ask for fewer fields."
            raise LimitExceeded(what, "query_nodes", node_limit)
        if column and len(items) >= COLUMNS_FROM:
            room = run.room
            try:
                return column(list(items), run)
            except Exception:
                run.room = room
        waits = run.waits
        result = []
        for index, item in enumerate(items):
            try:
                result.append(item if type(item) in ready else complete(item, run, (path, index)))
            except Exception as error:
                fail(error, run, (path, index))
                result.append(None)
        if run.waits == waits:
            return result
        places = [(index, fail) for index, item in enumerate(result) if type(item) is Later]
        return run.later(run.settle, result, places, path) if places else result

    return complete_list


def _perhaps_waiting(complete: Complete) -> Complete:
    """Even a plain function may give a loader's future, and so wait only when it has to."""

    async def finish(waiting: Later | Future[Any], run: Run, path: Path) -> Any:
        result = complete(await (waiting() if isinstance(waiting, Later) else waiting), run, path)
        return await result() if type(result) is Later else result

    def complete_resolved(value: Any, run: Run, path: Path) -> Any:
        if isinstance(value, (Later, Future)):
            return run.later(finish, value, run, path)
        return complete(value, run, path)

    return complete_resolved
