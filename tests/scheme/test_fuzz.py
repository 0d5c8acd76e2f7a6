"""Whatever comes in, the result is a value or one of Paraph's own refusals."""

import json
import os
from contextlib import suppress
from copy import deepcopy

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from paraph.engine.errors import ParaphError
from paraph.engine.scheme.diagram import mermaid
from paraph.engine.scheme.document import read_yaml, walk
from paraph.engine.scheme.expressions import escape, evaluate, quote, render
from paraph.engine.scheme.expressions.library import FUNCTIONS, METHODS
from paraph.engine.scheme.expressions.values import OPERATORS
from paraph.engine.scheme.json_schema import KEYWORDS, Validator, check_schema
from paraph.engine.scheme.layout import to_yaml
from paraph.engine.scheme.load import KnownNames, load_scheme
from paraph.engine.scheme.model import Scheme
from tests.scheme.samples import Names
from tests.scheme.test_reference import SCHEMES

ROUNDS = int(os.environ.get("PARAPH_TEST_FUZZ_ROUNDS", "60"))
fuzz = settings(
    max_examples=ROUNDS,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)

SIGNS = [*"{}[]()'\"\\:,-!&*#@?|<>=%. \t\n\r\x85\u2028", "{{", "}}", "<<", "null", "true", "007"]
SIGNS += ["1e3", "1", "e", "x", "_", "a", "---", "!!", "\\U", "\\u", "9" * 8, "%YAML 1.", "\ufeff"]
SIGNS += ["\\ud83d", "\\ude00", "😀", "\ufdd0", "\ufdd3"]
characters = st.characters(exclude_categories=["Cs"], exclude_characters="\0")
texts = st.lists(st.sampled_from(SIGNS) | characters, max_size=8).map("".join)
scalars = st.none() | st.booleans() | st.integers() | texts
scalars |= st.floats(allow_nan=False, allow_infinity=False)


def json_values(keys=texts, leaves=scalars):
    return st.recursive(
        leaves,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
        max_leaves=8,
    )


def _compound(inner):
    def pick(names):
        return st.sampled_from(sorted(names))

    return st.one_of(
        st.builds("({} {} {})".format, inner, pick([*OPERATORS, "&&", "or"]), inner),
        st.builds("({}).{}({})".format, inner, pick(METHODS), inner | st.just("")),
        st.builds("({}).{}(x, {})".format, inner, pick(["map", "filter", "all"]), inner),
        st.builds("{}({})".format, pick([*FUNCTIONS, "user", "-", "!"]), inner),
        st.builds("({})[{}]".format, inner, inner),
    )


expressions = st.recursive(json_values().map(quote) | st.just("x"), _compound, max_leaves=6)


@fuzz
@given(expressions | texts)
def test_an_expression_gives_json_or_a_refusal(source):
    with suppress(ParaphError):
        value = evaluate(source, Names(x=[1, 2.5]))
        assert json.loads(json.dumps(value, allow_nan=False, ensure_ascii=False).encode()) == value


@fuzz
@given(json_values())
def test_any_value_survives_quoting_escaping_and_writing(value):
    exactly = json.dumps(value)
    assert json.dumps(evaluate(quote(value), Names())) == exactly
    assert json.dumps(render(escape(value), Names())) == exactly
    assert json.dumps(read_yaml(to_yaml({"a": value})).data["a"]) == exactly
    assert json.dumps(read_yaml(json.dumps({"a": value})).data["a"]) == exactly


def load_or_refuse(source):
    with suppress(ParaphError):
        loaded = load_scheme(source, fallback_name="fuzz", known=KnownNames(jobs={"SendToErp"}))
        assert Scheme.model_validate(json.loads(json.dumps(loaded.document))) == loaded.scheme
        assert mermaid(loaded.scheme)


sources = st.sampled_from(sorted(SCHEMES.values()))
MODELS = [Scheme.model_json_schema(), *Scheme.model_json_schema()["$defs"].values()]
keys = st.sampled_from(sorted({key for model in MODELS for key in model["properties"]} | KEYWORDS))
words = st.sampled_from(["Review", "Approved", "starter", "object", "string", "#", "{{ steps.a }}"])


@fuzz
@given(sources, st.integers(0, 999), st.integers(0, 9), texts.map(str.encode) | st.binary())
def test_damaged_text_gives_a_scheme_or_a_refusal(source, start, length, noise):
    source = source.encode()
    load_or_refuse(source[:start] + noise + source[start + length :])


@fuzz
@given(sources.map(lambda source: read_yaml(source).data), st.data())
def test_a_damaged_structure_gives_a_scheme_or_a_refusal(scheme, data):
    scheme = deepcopy(scheme)
    for _ in range(data.draw(st.integers(1, 3))):
        owners = [part for _, part in walk(scheme) if isinstance(part, dict) and part]
        owner = owners[data.draw(st.integers(0, len(owners) - 1))]
        key = data.draw(st.sampled_from(sorted(owner)) | keys)
        owner[key] = data.draw(json_values(keys, scalars | words | expressions))
    load_or_refuse(json.dumps(scheme))


schema_keys = st.sampled_from(sorted(KEYWORDS))


@fuzz
@given(st.dictionaries(schema_keys, json_values(schema_keys, scalars | words)), json_values())
def test_a_schema_that_passes_the_check_can_judge_any_value(schema, value):
    if not check_schema(schema, "schema"):
        assert all(each.path.startswith("v") for each in Validator(schema).problems(value, "v"))
