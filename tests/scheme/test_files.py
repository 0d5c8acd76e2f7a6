"""Files as people save and type them."""

import codecs
import json
import re

import pytest

from paraph.engine.directory.file import read_directory
from paraph.engine.errors import InvalidInput, LimitExceeded
from paraph.engine.limits import Limits
from paraph.engine.scheme.document import read_yaml
from paraph.engine.scheme.layout import to_yaml
from paraph.engine.scheme.load import load_scheme, scheme_files
from tests.scheme.samples import DEMO, each_example, load, problems

END = "activities: {Done: {final: true}}\n"
SAVED = {
    "byte order mark": lambda text: text.encode("utf-8-sig"),
    "mark left in text": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "UTF-16 from Windows": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 big-endian": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "document markers": lambda text: f"---\n{text}---\n",
    "JSON with tabs": lambda text: json.dumps(read_yaml(text).data, indent="\t"),
    "JSON on one line": lambda text: json.dumps(read_yaml(text).data, separators=(",", ":")),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_however_a_file_is_saved_it_reads_the_same(save):
    scheme = (DEMO / "schemes" / "order.yaml").read_text()
    scheme = re.sub("description: .*", "description: |\n  Café 😀\n  Zoë", scheme, count=1)
    assert load(save(scheme)).document == load(scheme).document
    people = (DEMO / "directory.yaml").read_text()
    assert read_directory(save(people)) == read_directory(people)


@pytest.mark.parametrize("name", ["purchase", "order"])
def test_sorted_keys_do_not_make_a_scheme_start_at_its_end(name):
    document = load((DEMO / "schemes" / f"{name}.yaml").read_text()).document
    (problem,) = problems(json.dumps(document, sort_keys=True))
    assert "would start at 'Approved'" in problem.message


def test_no_other_order_of_keys_makes_a_scheme_start_at_its_end():
    document = load((DEMO / "schemes" / "refund.yaml").read_text()).document
    backwards = dict(reversed(document["activities"].items()))
    (problem,) = problems(json.dumps(document | {"activities": backwards}))
    assert "would start at 'Expired'" in problem.message


@pytest.mark.parametrize(
    "word", ["007", "42", "1.10", "1e3", "12e4567", "0x1F", "+41", "no", "True", "2030-01-31"]
)
def test_where_text_is_wanted_a_word_stays_as_typed(word):
    scheme = load(f"""
        name: {word}
        parameters:
          code: {{ type: string, enum: [{word}], default: {word} }}
        actors:
          {word}: {{ rule: user, value: &word {word} }}
        activities:
          Ask:
            task: {{ title: *word, assignee: [{word}], options: [{word}] }}
            transitions: [{{ outcome: {word}, to: {word} }}]
          {word}: {{ final: yes, state: {word} }}
    """).scheme
    ask = scheme.activities["Ask"]
    assert {
        *(scheme.name, scheme.parameters["code"]["default"], scheme.actors[word].value),
        *(ask.task.title, ask.task.assignee.actors[0], ask.task.options[0].value),
        *(ask.transitions[0].outcome, ask.transitions[0].to, scheme.states[word]),
    } == {word}
    people = read_directory(f"users:\n  {word}: {{groups: [{word}]}}\n  b: {{manager: {word}}}")
    assert people.identities[word]["groups"] == [people.identities["b"]["manager"]] == [word]


def test_where_any_json_may_stand_only_jsons_numbers_are_numbers():
    data = read_yaml("a: [1, -2.5, 1e3, true, null, 007, no, 2030-01-31, 12:30, !!str 5]").data
    assert data == {"a": [1, -2.5, 1000, True, None, "007", "no", "2030-01-31", "12:30", "5"]}


@pytest.mark.parametrize("ensure_ascii", [True, False])
@pytest.mark.parametrize("text", ["😀", "a \x85 b \u2028 c\u2029", "\\ud83d \\😀", "\\\\ufdd3"])
def test_text_in_json_reads_as_json_would_read_it(text, ensure_ascii):
    data = {text: [text]}
    assert read_yaml(json.dumps(data, ensure_ascii=ensure_ascii)).data == data


def test_any_escape_gives_its_character():
    source = r'a: "\uD83D\ude00 \ufdd0 \U0000FDD3ud83d \L\N"'
    assert read_yaml(source).data == {"a": "😀 \ufdd0 \ufdd3ud83d \u2028\x85"}


@pytest.mark.parametrize("form", ["{}", "'{}'", "|-\n  {}"])
def test_only_a_real_line_break_ends_a_line_and_only_double_quotes_have_escapes(form):
    text = "C:\\ud83d\\ude00 one\u2028two\x85three"
    document = read_yaml(f"a: {form.format(text)}\nb: 1")
    assert document.data == {"a": text, "b": 1}
    assert document.line(("b",)) == 2 + form.count("\n")


def test_a_tab_may_stand_between_a_key_and_its_value():
    assert read_yaml("a:\t1\t# one\nb: two\t\n").data == {"a": 1, "b": "two"}


def test_a_merge_key_brings_in_what_is_not_overridden():
    data = read_yaml("a: &a {x: 1, y: 1}\nb: &b {x: 2, z: 2}\nc: {y: 3, <<: [*a, *b]}").data
    assert data["c"] == {"x": 1, "y": 3, "z": 2}


BOMB = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(50))
UNCLEAR = [
    ("name: a\ntitle: b\nname: c\n", 3, "already given on line 1"),
    ('{"name": "a",\n"name": "b"}', 2, "already given on line 1"),
    ("activities:\n\tDone: {}\n", 2, "tabs"),
    (END + "title: {{ item }}\n", 2, "in quotes"),
    (END + "title: {{ item }} for you\n", 2, "in quotes"),
    (END + "starters: {all: [/users/{{ id }}]}\n", 2, "in quotes"),
    (END + "on_change:\n  - if: !urgent\n", 3, "leading !"),
    (END + "on_change:\n  - if: ! urgent\n", 3, "leading !"),
    (END + "on_change:\n  - if: @Sum > 1\n", 3, "in quotes"),
    (END + "title: !%C0%80\n", 2, "leading !"),
    (END + "title: Re: order\n", 2, "in quotes"),
    (END + "title: 'open\nname: a\n", 2, "quote"),
    (END + "title: *nowhere\n", 2, "No anchor"),
    (END + "title: &loop [*loop]\n", 2, "No anchor"),
    (END + "title: .inf\n", 2, "finite"),
    (END + 'title: "a\\0b"\n', 2, "NUL"),
    (END + 'title: "\\ud800"\n', 2, "surrogate"),
    (END + "title: a\0b\n", 2, "U+0000"),
    (END + "---\nname: b\n", 2, "second document"),
    (END + "title: " + "[" * 5000, 2, "nested more than 64"),
    (END + "title: " + "[" * 70 + "]" * 70, 2, "nested more than 64"),
    (END + "title: \ufdd0\n", 2, "U+FDD0"),
    ((END + "\n\ntitle: \a\n").encode("utf-16"), 4, "U+0007"),
    (END + "title: &équipe a\n", 2, "Name an anchor with"),
    (END + "parameters: {a:, b:}\n", 2, "Give a value"),
    (END + 'title: "C:\\Users"\n', 2, "write a backslash as"),
    ('{\n\t"name": "a"\n\t"title": "b"\n}', 3, "Check the commas"),
    (END + "title: a\n\tname: b\n", 3, "tabs"),
    ((END + "title: Café\n").encode("cp1252"), 2, "Save the file as UTF-8"),
    (END.encode("utf-16-le"), 1, "save the file as UTF-8"),
    (BOMB, 16, "Aliases repeat"),
    ("# nothing\n", 1, "empty"),
    ("name:\xa0a\n" + END, 1, "no-break space"),
    ("activities:\n\xa0\xa0Done: {}\n", 2, "no-break space"),
    (f"```yaml\n{END}```\n", 1, "starts with ```"),
    ('// Orders\n{\n"name": "a"}', 1, "starts with //"),
    ("%YAML 1.3\n---\n" + END, 1, "version"),
    (END + 'title: "\\U99999999"', 2, "escape"),
    ("- a\n", 1, "not a mapping"),
]


@pytest.mark.parametrize(("source", "line", "cause"), UNCLEAR, ids=[each[2] for each in UNCLEAR])
def test_an_unclear_file_is_refused_with_the_cause_and_line(source, line, cause):
    (problem,) = problems(source)
    assert cause in problem.message
    assert problem.line == line


@pytest.mark.parametrize(
    ("source", "size"),
    [
        (END, 4),
        ("activities: {A: {transitions: [&go {to: B}, *go, *go]}, B: {final: true}}", 12),
        (END + 'title: \'{{ 1 + 1 + 1 }} {{ "a + b" + "c" }}\'', 8),
    ],
    ids=["values", "repeated values", "words and signs"],
)
def test_a_scheme_may_be_as_large_as_its_limit_and_no_larger(source, size):
    load_scheme(source, name="a", limits=Limits(scheme_size=size))
    with pytest.raises(LimitExceeded, match="scheme_size"):
        load_scheme(source, name="a", limits=Limits(scheme_size=size - 1))


@each_example
def test_written_yaml_reads_back_and_looks_like_the_examples(example):
    document = load(example.read_bytes()).document
    written = to_yaml(document)
    assert load(written).document == document
    assert ": { final: true }\n" in written
    assert "      - { " in written


def test_written_text_escapes_only_what_cannot_be_seen():
    assert to_yaml({"a": "Café 😀\n\xa0\u2028"}) == 'a: "Café 😀\\n\\xa0\\u2028"\n'


def test_a_folders_schemes_are_found_by_any_case_of_their_ending(tmp_path):
    for name in "a.yaml", "b.YML", "c.json", "d.Xml", "._a.yaml", "a.yaml~", "notes.md":
        (tmp_path / name).touch()
    assert [path.name for path in scheme_files(tmp_path)] == ["a.yaml", "b.YML", "c.json", "d.Xml"]


def test_each_identity_of_a_directory_has_every_key():
    file = read_directory("tenant: 42\nusers:\n  ann:\nagents:\n  bot: {model: m, active: no}")
    blank = dict.fromkeys(["manager", "model", "instructions", "base_url", "api_key_env"])
    blank |= {"groups": [], "attributes": {}}
    assert file.tenant == "42"
    assert file.identities == {
        "ann": blank | {"name": "ann", "kind": "user", "active": True},
        "bot": blank | {"name": "bot", "kind": "agent", "active": False, "model": "m"},
    }


@pytest.mark.parametrize(
    ("source", "line", "cause"),
    [
        ("users:\n  a: {manager: b}\n  b: {manager: c}\n  c: {manager: b}", 4, "b → c → b"),
        ("users:\n  a: {manager: a}", 2, "circle"),
        ("users:\n  a:\nagents:\n  a:", 4, "a user too"),
        ("users:\n  a:\n  a:", 3, "already given"),
        ("users:\n  a: {group: [x]}", 2, "Did you mean 'groups'"),
        ("users:\n  a: {groups: x}", 2, "Write a list"),
        ("users:\n  a: {model: m}", 2, "not a key"),
        ("users:\n  a: {active: }", 2, "true or false"),
        ("users:\n  a: {attributes: {limit: 1,000}}", 2, "holds a comma"),
        ("users:\n  '': {}", 2, "1 to 255"),
        ("agents:\n  a: {instructions: Approve}", 2, "need a `model`"),
        ("", 1, "empty"),
    ],
)
def test_a_wrong_directory_is_refused_with_the_cause_and_line(source, line, cause):
    with pytest.raises(InvalidInput) as refusal:
        read_directory(source)
    (problem,) = refusal.value.problems
    assert cause in problem.message
    assert problem.line == line
