"""What an operation would cost, worked out in one pass over its text however fragments nest."""

from typing import Any, NamedTuple

from graphql import (
    FieldNode,
    FragmentSpreadNode,
    GraphQLField,
    GraphQLSchema,
    InlineFragmentNode,
    IntValueNode,
    ListValueNode,
    OperationDefinitionNode,
    SelectionNode,
    SelectionSetNode,
    VariableNode,
    get_named_type,
    get_nullable_type,
    is_list_type,
)
from graphql.execution.collect_fields import FragmentDetails

from paraph.engine.errors import LimitExceeded
from paraph.engine.limits import Limits
from paraph.execution.calls import definition

# Reading and planning a token or field takes several times as long as answering with a node.
NODES_PER_TOKEN = 5


class Cost(NamedTuple):
    depth: int = 0
    fields: int = 0  # with fragments written out
    nodes: int = 0  # with page sizes multiplied


class Estimate:
    """Also measures a document that is not yet validated, to spare validation the worst."""

    def __init__(
        self,
        schema: GraphQLSchema,
        fragments: dict[str, FragmentDetails],
        limits: Limits,
        variables: dict[str, Any] | None = None,
    ) -> None:
        self._schema = schema
        self._fragments = fragments
        self._limits = limits
        self._variables = variables
        self._known: dict[str, Cost] = {}
        self.deciding: set[str] = set()  # the variables on which the cost or the plan depends

    def check(self, operation: OperationDefinitionNode) -> Cost:
        limits = self._limits
        root = self._schema.get_root_type(operation.operation)
        cost = self._selections(root, operation.selection_set)
        if cost.depth > limits.query_depth:
            raise too_deep(limits)
        if cost.fields * NODES_PER_TOKEN > limits.query_nodes:
            raise too_long(limits)
        if cost.nodes > limits.query_nodes:
            what = f"The operation could give {cost.nodes:,} nodes: ask for smaller pages."
            raise LimitExceeded(what, "query_nodes", limits.query_nodes)
        return cost

    def _selections(self, parent: Any, selections: SelectionSetNode | None) -> Cost:
        if not selections or not selections.selections:
            return Cost()
        costs = [self._selection(parent, selection) for selection in selections.selections]
        depths, fields, nodes = zip(*costs, strict=True)
        return Cost(max(depths), sum(fields), sum(nodes))

    def _selection(self, parent: Any, node: SelectionNode) -> Cost:
        for directive in node.directives or ():
            for argument in directive.arguments or ():
                if isinstance(argument.value, VariableNode):
                    self.deciding.add(argument.value.name.value)
        if isinstance(node, InlineFragmentNode):
            return self._selections(parent, node.selection_set)
        if isinstance(node, FragmentSpreadNode):
            return self._fragment(node.name.value)
        assert isinstance(node, FieldNode)
        name = node.name.value
        field = self._schema.get_field(parent, name) if hasattr(parent, "fields") else None
        if not isinstance(field, GraphQLField):
            field = None
        below = self._selections(field and get_named_type(field.type), node.selection_set)
        own = field and definition(field)
        return Cost(
            below.depth + (name != "ofType"),  # tools nest it deeply, but it soon ends in null
            below.fields + 1,
            below.nodes * (self._size(field, node) if field else 1)
            + (own.metadata.get("cost", 1) if own else 1),
        )

    def _fragment(self, name: str) -> Cost:
        if name not in self._known:
            self._known[name] = Cost()  # a cycle or an unknown name is for validation to report
            if name in self._fragments:
                fragment = self._fragments[name].definition
                type_ = self._schema.get_type(fragment.type_condition.name.value)
                self._known[name] = self._selections(type_, fragment.selection_set)
        return self._known[name]

    def _size(self, field: GraphQLField, node: FieldNode) -> int:
        """How many items a field can give: its page size, or one for each of a list of inputs."""
        if "first" in field.args:
            name, size = "first", definition(field.args["first"]).default
        elif "input" in field.args and is_list_type(get_nullable_type(field.args["input"].type)):
            name, size = "input", 1
        else:
            return 1
        value = next((each.value for each in node.arguments or () if each.name.value == name), None)
        if isinstance(value, VariableNode):
            self.deciding.add(value.name.value)
            size = 1 if self._variables is None else self._variables.get(value.name.value, size)
        elif isinstance(value, ListValueNode):
            size = len(value.values)
        elif isinstance(value, IntValueNode):
            size = int(value.value[:12])
        # The engine refuses a page that is too large, and names the right limit.
        return max(1, min(size or 1, self._limits.page_size))


def too_deep(limits: Limits) -> LimitExceeded:
    return LimitExceeded("The operation is nested too deeply.", "query_depth", limits.query_depth)


def too_long(limits: Limits) -> LimitExceeded:
    what = (
        f"The document has more than {limits.query_nodes // NODES_PER_TOKEN:,} tokens or fields:"
        " split it, and pass values as variables."
    )
    return LimitExceeded(what, "query_nodes", limits.query_nodes)
