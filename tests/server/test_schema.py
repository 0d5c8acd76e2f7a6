"""The served schema against its contract and its snapshot."""

from pathlib import Path

import pytest
from graphql import (
    build_schema,
    find_breaking_changes,
    find_dangerous_changes,
    is_introspection_type,
    is_specified_scalar_type,
)

from paraph.schema.roots import schema

ROOT = Path(__file__).parents[2]
CONTRACT = ROOT.parent / "shared/design/api.graphql"


def elements(schema):
    """Every type, field, argument, input field and enum value, by its dotted name."""
    for name, type_ in schema.type_map.items():
        if not is_introspection_type(type_) and not is_specified_scalar_type(type_):
            yield name, type_
            for member_name, member in getattr(
                type_, "fields", getattr(type_, "values", {})
            ).items():
                yield f"{name}.{member_name}", member
                for argument_name, argument in getattr(member, "args", {}).items():
                    yield f"{name}.{member_name}.{argument_name}", argument


@pytest.mark.skipif(not CONTRACT.exists(), reason="the API contract is not beside this checkout")
def test_the_served_schema_keeps_all_of_the_contract():
    contract, served = build_schema(CONTRACT.read_text("utf-8")), build_schema(str(schema))
    assert find_breaking_changes(contract, served) == []
    changes = find_dangerous_changes(contract, served)
    assert [change for change in changes if "OPTIONAL" not in change.type.name] == []

    def shape(element):
        default = getattr(element.ast_node, "default_value", None)
        return str(getattr(element, "type", "")), default and getattr(default, "value", None)

    ours = dict(elements(served))
    for name, element in elements(contract):
        assert shape(ours[name]) == shape(element), name


def test_everything_is_described():
    found = dict(elements(schema._schema))
    assert {"Query.inbox.first", "InboxOrder.NEWEST", "ParameterFilter.in"} <= found.keys()
    assert [name for name, element in found.items() if not element.description] == []


def test_the_snapshot_is_current():
    snapshot = (ROOT / "docs/reference/schema.graphql").read_text("utf-8")
    assert snapshot == f"{schema}\n", "Run: paraph schema > docs/reference/schema.graphql"
