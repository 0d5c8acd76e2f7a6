import json

import pytest

from paraph.engine.errors import ExecutionFailed, LimitExceeded
from paraph.engine.scheme.expressions import evaluate, holds, render, render_text
from tests.scheme.samples import Names

SCOPE = Names(
    amount=1200.0,
    nothing=None,
    index=1,
    order={"in": 1, "length": 9, "lines": [1, 2]},
    größe=3,
    राशि=2,
    trap="{{ amount }}",
    huge=10**308,
    **{"Some Name": {"x": 5}},
)


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("1 + 2 * 3 - 4", 3),
        ("10 - 2 - 3", 5),
        ("6 / 2", 3),
        ("-7 % 2", -1),
        ("amount * 2", 2400.0),
        ("1.1 * 3", 3.3),
        ("[333.33, 333.33, 333.34].sum() <= 1000", True),
        ("9007199254740993 - 1", 9007199254740992),
        ("true or false and false", True),
        ("NOT false And True || Null", True),
        ("false && missing", False),
        ("false ? 1 : true ? 2 : 3", 2),
        ("1 < 2 == true", True),
        ("@amount <> 5", True),
        ("@order.lines[index]", 2),
        ("@(Some Name).x + @(Some Name.x)", 10),
        ("order.in + order.length + größe", 13),
        ("राशि * @राशि", 4),
        ("order.lines[-1]", None),
        ("order.absent.deeper", None),
        ("[1, [true]] == [1.0, [true]]", True),
        ("[1] == [true]", False),
        ("{a: 0} == {a: false}", False),
        ("1 in [true, '1']", False),
        ("3 not in order.lines", True),
        ("'lines' in order", True),
        ("[1, 1.0, true, '1', [1], [1.0]].unique()", [1, True, "1", [1]]),
        ("[[1, 2], [3]].map(x, x.map(y, y + x.length))", [[3, 4], [4]]),
        ("[1].map(x, [5].map(x, x)[0] + x)", [6]),
        ("[1, 2].exists(amount, amount == 2) && amount == 1200", True),
        ("[].sum()", 0),
        ("[].max()", None),
        ("['b', 'a'].min()", "a"),
        ("'Ab'.ToLower().Contains('ab') && 'ab'.Length == order.lines.Count", True),
        (r"'it\'s \u00e9\ud83d\ude00\n'", "it's é😀\n"),
        ("number(' -007 ')", -7),
        ("[truthy('0'), truthy([]), truthy(0.0)]", [True, False, False]),
        ("user(7).asked", ["user", "7"]),
    ],
)
def test_an_expression_has_its_value(source, value):
    assert json.dumps(evaluate(source, SCOPE)) == json.dumps(value)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("missing", "Nothing is named 'missing'"),
        ("nothing < 5", "Cannot compare null with a number"),
        ("'9' > 5", "Cannot compare text with a number"),
        ("true + 1", "a boolean + a number"),
        ("'a' + 1", "text + a number"),
        ("'a' * 9", "text * a number"),
        ("-nothing", "null"),
        ("[1, null].sum()", "null"),
        ("[null].max()", "null"),
        ("1 && true", "true or false, not a number"),
        ("!nothing", "true or false, not null"),
        ("[1].filter(x, x)", "true or false"),
        ("1 in nothing", "in null"),
        ("nothing.contains('a')", "contains() does not work with null"),
        ("nothing.all(x, true)", "needs a list"),
        ("amount.currency", "'currency' from a number"),
        ("1 / 0", "zero"),
        ("1.5 % 0", "zero"),
        ("1e308 * 10", "too large"),
        ("huge * huge", "too large"),
        ("1e999", "too large"),
        ("number('nan')", "not a number"),
        ("number('1,5')", "not a number"),
        ("range(-1)", "whole number"),
        ("user('')", "needs an id"),
        ("members(nothing)", "needs an id"),
        ("managers(true)", "needs an id"),
        ("amount = 5", "write =="),
        ("1 < amount < 5", "Join two comparisons"),
        ("amount >", "ends too soon"),
        ("'open", "never closed"),
        ("{{ amount }}", "leave out"),
        ("", "empty"),
        (r"'\u0000'", "NUL"),
        (r"'\ud800'", "surrogate"),
        (r"'C:\dir'", "not an escape"),
        ("{a: 1, a: 2}", "same key"),
        ("'a'.startWith('a')", "Did you mean 'startsWith'"),
        ("'a'.trim(1)", "takes no arguments"),
        ("[1].map(1, 2)", "Write map(item"),
        ("open('file')", "no function 'open'"),
        ("(" * 2000 + "1" + ")" * 2000, "nested"),
    ],
    ids=lambda text: text[:30],
)
def test_a_failure_names_the_expression_and_the_cause(source, cause):
    with pytest.raises(ExecutionFailed) as failure:
        evaluate(source, SCOPE)
    assert cause in str(failure.value)
    assert source[:20] in str(failure.value)


@pytest.mark.parametrize("source", ["amount", "nothing", "'true'", "[true]"])
def test_only_a_boolean_is_a_condition(source):
    with pytest.raises(ExecutionFailed, match="true or false"):
        holds(source, SCOPE)


DOUBLED = "[[1]]" + ".map(x, [x, x])" * 40


@pytest.mark.parametrize(
    "source",
    [
        "range(1e15)",
        "range(999).map(a, range(999).map(b, 1))",
        "['ab']" + ".map(x, x + x)" * 40,
        "[[1]]" + ".map(x, x + x)" * 40,
        "range(9999).join(range(9999).join(''))",
        DOUBLED,
        f"string({DOUBLED})",
        f"{DOUBLED} == {DOUBLED}",
        f"{DOUBLED}.unique().length",
    ],
    ids=range(9),
)
def test_time_and_memory_are_bounded(source):
    with pytest.raises(LimitExceeded, match="expression_steps"):
        evaluate(source, SCOPE)


def test_the_expressions_of_a_template_share_one_budget():
    assert render("{{ range(60000).length }}", SCOPE) == 60000
    with pytest.raises(LimitExceeded):
        render(["{{ range(60000).length }}"] * 2, SCOPE)


def test_a_long_flat_condition_is_not_deep():
    assert holds(" or ".join(f"index == {n}" for n in range(200, 0, -1)), SCOPE)


def test_a_result_shares_nothing_with_the_parameters():
    evaluate("order", SCOPE)["lines"].append(3)
    assert SCOPE.values["order"]["lines"] == [1, 2]


def test_a_fault_in_the_directory_is_not_taken_for_an_unknown_name():
    class Broken(Names):
        def call(self, function, identity_or_group):
            raise KeyError(identity_or_group)

    with pytest.raises(KeyError):
        evaluate("user('a')", Broken())


def test_a_template_is_filled_in_throughout_and_only_once():
    template = {"{{ k }}": ["{{ trap }}", "<{{ trap }}>", "{{ {a: {b: '}}'}}}}", 5, None]}
    assert render(template, SCOPE) == {
        "{{ k }}": ["{{ amount }}", "<{{ amount }}>", {"a": {"b": "}}"}}, 5, None]
    }


def test_text_shows_values_as_people_write_them():
    template = "{{ amount }}|{{ 1e21 }}|{{ 0.00001 }}|{{ true }}|{{ nothing }}|{{ {a: 'é'} }}"
    assert render_text(template, SCOPE) == f'1200|1{"0" * 21}|0.00001|true||{{"a": "é"}}'


@pytest.mark.parametrize("template", ["a {{ amount", "{{ amount }", "{{ 'a }}"])
def test_an_unclosed_template_is_refused(template):
    with pytest.raises(ExecutionFailed, match="closing"):
        render(template, SCOPE)
