import pytest

from paraph.engine.scheme.json_schema import Validator, check_schema

FORM = {
    "type": "object",
    "required": ["date"],
    "additionalProperties": False,
    "$defs": {"line": {"required": ["amount"], "properties": {"amount": {"minimum": 0}}}},
    "properties": {
        "date": {"type": "string", "format": "date"},
        "size": {"enum": ["S", "M"]},
        "lines": {"items": {"$ref": "#/$defs/line"}},
    },
}


def test_each_problem_is_at_its_own_field():
    answer = {"dat": 1, "size": "L", "lines": [{"amount": -1}, {}]}
    found = {each.path: each.message for each in Validator(FORM).problems(answer, "response")}
    assert found == {
        "response.date": "This is required.",
        "response.dat": "This is not a field. Did you mean 'date'?",
        "response.size": "'L' is not one of 'S', 'M'.",
        "response.lines.0.amount": "-1 is less than the minimum of 0.",
        "response.lines.1.amount": "This is required.",
    }


def test_formats_are_checked():
    assert check_schema(FORM, "form") == []
    assert Validator(FORM).problems({"date": "2030-02-28"}, "") == []
    assert [each.path for each in Validator(FORM).problems({"date": "2030-02-30"}, "")] == ["date"]


def test_messages_are_few_and_short():
    found = Validator({"items": {"maxLength": 1}}).problems(["x" * 5000] * 99, "list")
    assert len(found) == 50
    assert all(len(each.message) < 250 and "longer than 1" in each.message for each in found)


def test_a_large_schema_with_a_large_value_gives_the_first_problem_only():
    schema = {"items": {"allOf": [{"minimum": n} for n in range(1, 1000)]}}
    assert len(Validator(schema).problems([0] * 50_000, "list")) == 1


def test_a_pattern_that_would_backtrack_for_ever_just_fails_to_match():
    assert len(Validator({"pattern": "^(a+)+$"}).problems("a" * 5000 + "b", "text")) == 1


DOUBLING = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(20)}


@pytest.mark.parametrize(
    ("schema", "path", "cause"),
    [
        ("string", "s", "is an object"),
        ({"minimun": 1}, "s.minimun", "Did you mean 'minimum'"),
        ({"items": {"max": 1}}, "s.items.max", "Did you mean 'maximum'"),
        ({"format": "datetime"}, "s.format", "Did you mean 'date-time'"),
        ({"required": True}, "s.required", "unless it has a `default`"),
        ({"minimum": "1"}, "s.minimum", "not valid JSON Schema"),
        ({"pattern": r"(a*)*\1b"}, "s.pattern", "back-references"),
        ({"$ref": "other.json"}, "s.$ref", "part of this schema"),
        ({"$ref": "#/$defs/absent"}, "s.$ref", "part of this schema"),
        ({"items": {"$ref": "#"}}, "s.items.$ref", "back to itself"),
        ({"$dynamicRef": "#a"}, "s.$dynamicRef", "not supported"),
        ({"$defs": DOUBLING | {"d20": {}}}, "s", "Simplify"),
    ],
)
def test_an_unusable_schema_is_refused_at_the_keyword(schema, path, cause):
    (problem,) = check_schema(schema, "s")
    assert problem.path == path
    assert cause in problem.message
