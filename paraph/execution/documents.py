"""Parses, validates and plans each document once."""

from dataclasses import dataclass
from typing import Any

from graphql import (
    ASTValidationRule,
    DocumentNode,
    FragmentDefinitionNode,
    GraphQLError,
    GraphQLSchema,
    OperationDefinitionNode,
    OverlappingFieldsCanBeMergedRule,
    ValidationContext,
    get_operation_ast,
    get_variable_values,
    parse,
    specified_rules,
    validate,
)
from graphql.execution.collect_fields import FragmentDetails
from graphql.execution.values import VariableValues

from paraph.cache import Cache
from paraph.engine.errors import did_you_mean
from paraph.engine.limits import Limits
from paraph.execution.cost import NODES_PER_TOKEN, Estimate, too_deep, too_long
from paraph.execution.plan import Plan, Planner

MOST_ERRORS = 20  # each looks for a near spelling, which takes time
MIB = 1024 * 1024
# About what the caches hold for each token of a document and each field of a plan.
TOKEN_BYTES = 600
FIELD_BYTES = 2_000


class BadRequest(Exception):
    """The client's own mistakes in a document or its variables."""

    def __init__(self, errors: list[GraphQLError]) -> None:
        self.errors = errors


@dataclass(frozen=True, eq=False)
class Operation:
    node: OperationDefinitionNode
    fragments: dict[str, FragmentDetails]
    deciding: list[str]
    weight: int


class Documents:
    def __init__(self, schema: GraphQLSchema, limits: Limits) -> None:
        self._schema = schema
        self._limits = limits
        self._rules = _rules(limits)
        self._operations: Cache[tuple[str, str | None], Operation] = Cache(16 * MIB)
        self._plans: Cache[tuple[object, ...], Plan] = Cache(32 * MIB)

    def operation(self, query: str, name: str | None) -> Operation:
        operation = self._operations.get((query, name))
        if operation is None:
            try:
                operation = self._read(query, name)
            except RecursionError:
                raise too_deep(self._limits) from None
            self._operations.put((query, name), operation, operation.weight)
        return operation

    def plan(self, operation: Operation, given: dict[str, Any]) -> tuple[Plan, VariableValues]:
        definitions = operation.node.variable_definitions or ()
        variables = get_variable_values(self._schema, definitions, given, max_errors=MOST_ERRORS)
        if isinstance(variables, list):
            raise BadRequest(variables)
        values = variables.coerced
        deciding = {name: _size(values[name]) for name in operation.deciding if name in values}
        key = (operation, *deciding.items())
        plan = self._plans.get(key)
        if plan is None:
            node, fragments, limits = operation.node, operation.fragments, self._limits
            cost = Estimate(self._schema, fragments, limits, deciding).check(node)
            try:
                plan = Planner(self._schema, node, fragments, variables, limits.query_nodes).plan()
            except GraphQLError as error:
                raise BadRequest([error]) from None
            self._plans.put(key, plan, operation.weight + cost.fields * FIELD_BYTES)
        return plan, variables

    def _read(self, query: str, name: str | None) -> Operation:
        document = self._parse(query)
        fragments = {
            node.name.value: FragmentDetails(node)
            for node in document.definitions
            if isinstance(node, FragmentDefinitionNode)
        }
        estimate = Estimate(self._schema, fragments, self._limits)
        node = get_operation_ast(document, name)
        if node:
            estimate.check(node)
        if errors := validate(self._schema, document, self._rules, max_errors=MOST_ERRORS):
            if errors[-1].message == "Validation aborted.":
                raise too_long(self._limits)
            raise BadRequest(errors)
        if not node:
            raise BadRequest([GraphQLError(_which_operation(document, name))])
        weight = len(query) + document.token_count * TOKEN_BYTES
        return Operation(node, fragments, sorted(estimate.deciding), weight)

    def _parse(self, query: str) -> DocumentNode:
        most = self._limits.query_nodes // NODES_PER_TOKEN
        try:
            return parse(query, max_lexical_tokens=most, max_comments=most)
        except GraphQLError as error:
            if error.message.startswith("Syntax Error: Document contains more than"):
                raise too_long(self._limits) from None
            if error.message.startswith("Syntax Error: Document is nested too deeply"):
                raise too_deep(self._limits) from None
            raise BadRequest([error]) from None


def _rules(limits: Limits) -> list[type[ASTValidationRule]]:
    class Merging(OverlappingFieldsCanBeMergedRule):
        """It compares every pair of fields with one name, and its own bound allows seconds."""

        def __init__(self, context: ValidationContext) -> None:
            super().__init__(context)
            self.rule_context.remaining_complexity_budget = limits.query_nodes

    return [
        Merging if rule is OverlappingFieldsCanBeMergedRule else rule for rule in specified_rules
    ]


def _size(value: Any) -> int | None:
    """A variable that decides a plan is a condition, a page size, or a list of inputs."""
    return len(value) if isinstance(value, list) else value


def _which_operation(document: DocumentNode, name: str | None) -> str:
    if name is None:
        return "The document holds several operations: choose one with operationName."
    names = [
        node.name.value
        for node in document.definitions
        if isinstance(node, OperationDefinitionNode) and node.name
    ]
    return f"The document has no operation named '{name[:100]}'.{did_you_mean(name, names)}"
