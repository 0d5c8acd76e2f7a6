"""Calls a field's own function, without the layers that Strawberry wraps it in for each call."""

from collections.abc import Callable
from functools import partial
from inspect import iscoroutinefunction
from typing import Any

from graphql import (
    FieldNode,
    GraphQLField,
    GraphQLInputObjectType,
    GraphQLInputType,
    GraphQLList,
    GraphQLNonNull,
    get_argument_values,
)
from strawberry.schema.schema_converter import GraphQLCoreConverter

from paraph.execution.run import Later, Run

Resolve = Callable[[Any, Run], Any]
Convert = Callable[[Any], Any]


def definition(element: Any) -> Any:
    """What Strawberry made a graphql-core element from. Introspection's elements have nothing."""
    return element.extensions.get(GraphQLCoreConverter.DEFINITION_BACKREF)


def resolver(field: GraphQLField, node: FieldNode) -> Resolve:
    """That of a coroutine function gives a Later."""
    arguments = _arguments(field, node)
    if not definition(field):
        resolve: Any = field.resolve
        return lambda source, run: resolve(source, run, **arguments(run))

    base = definition(field).base_resolver
    function: Callable[..., Any] = base.wrapped_func
    name = function.__qualname__
    if iscoroutinefunction(function):
        function = partial(Later, function)
    root = base.self_parameter or base.root_parameter or base.parent_parameter
    leading = [parameter for parameter in (root, base.info_parameter) if parameter]
    if list(base.signature.parameters.values())[: len(leading)] != leading:
        raise TypeError(f"{name} must take its root first, then info.")
    if not base.info_parameter:
        if root:
            return lambda source, run: function(source, **arguments(run))
        return lambda source, run: function(**arguments(run))
    if not root:
        return lambda source, run: function(run, **arguments(run))
    if field.args:
        return lambda source, run: function(source, run, **arguments(run))
    return function


def _arguments(field: GraphQLField, node: FieldNode) -> Callable[[Run], dict[str, Any]]:
    convert = _keywords(field.args)
    # Lists and objects are made afresh for each run, since a resolver may change them.
    if all(hasattr(argument.value, "value") for argument in node.arguments or ()):
        constant = convert(get_argument_values(field, node))
        if not any(isinstance(value, list | dict) for value in constant.values()):
            return lambda run: constant

    def arguments(run: Run) -> dict[str, Any]:
        found = run.arguments.get(convert)
        if found is None:
            found = run.arguments[convert] = convert(
                get_argument_values(field, node, run.variables)
            )
        return found

    return arguments


def _keywords(inputs: dict[str, Any]) -> Callable[[dict[str, Any]], dict[str, Any]]:
    """Turns coerced arguments or input fields into Python's names and Strawberry's classes."""
    names = {
        name: definition(each).python_name if definition(each) else each.out_name or name
        for name, each in inputs.items()
    }
    converters = {name: _converter(each.type) for name, each in inputs.items()}
    return lambda values: {
        names[name]: value if value is None or not (convert := converters[name]) else convert(value)
        for name, value in values.items()
    }


def _converter(type_: GraphQLInputType) -> Convert | None:
    if isinstance(type_, GraphQLNonNull):
        return _converter(type_.of_type)
    if isinstance(type_, GraphQLList) and (convert := _converter(type_.of_type)):
        return lambda items: [None if item is None else convert(item) for item in items]
    if isinstance(type_, GraphQLInputObjectType):
        make, keywords = definition(type_).origin, _keywords(type_.fields)
        return lambda values: make(**keywords(values))
    return None
