"""The manual and the editors' JSON Schema say what the code does."""

import json
import re

import jsonschema_rs
import pytest

from paraph.engine.directory.file import read_directory
from paraph.engine.scheme.document import read_yaml
from paraph.engine.scheme.editor import scheme_json_schema
from paraph.engine.scheme.expressions import evaluate, render
from paraph.engine.scheme.model import Scheme
from tests.scheme.samples import EXAMPLES, ROOT, Names, load

REFERENCE = ROOT / "docs" / "reference"
PAGES = [page for page in (ROOT / "docs").rglob("*.md") if "node_modules" not in page.parts]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


SCHEMES = {
    f"{page.stem}-{number}": block
    for page in sorted([*PAGES, ROOT / "README.md"])
    for number, block in enumerate(blocks(page, "yaml"))
    if re.search(r"^activities:", block, re.MULTILINE) and re.search(r"^name:", block, re.MULTILINE)
} | {example.name: example.read_text() for example in EXAMPLES}


@pytest.mark.parametrize("source", SCHEMES.values(), ids=SCHEMES)
def test_each_complete_scheme_loads_with_no_warning_and_pleases_editors(source):
    assert load(source).warnings == []
    assert list(jsonschema_rs.iter_errors(scheme_json_schema(), read_yaml(source).data)) == []


def test_editors_flag_an_unknown_key():
    assert not jsonschema_rs.is_valid(scheme_json_schema(), {"activities": {"A": {"finl": True}}})


def test_the_committed_json_schema_is_current():
    """To renew it, write `json.dumps(scheme_json_schema(), indent=2)` to the file."""
    assert json.loads((REFERENCE / "scheme.schema.json").read_text()) == scheme_json_schema()


def test_every_key_is_described_for_editors_and_in_the_manual():
    schema = Scheme.model_json_schema()
    page = (REFERENCE / "schemes.md").read_text()
    for name, model in ({"Scheme": schema} | schema["$defs"]).items():
        for key, field in model["properties"].items():
            assert field.get("description"), (name, key)
            assert name in ("Task", "Option", "ForEach") or f"`{key}`" in page, (name, key)


def test_the_examples_of_expressions_give_what_the_page_says():
    page = REFERENCE / "expressions.md"
    scope = Names(**json.loads(blocks(page, "json")[0]))
    rows = re.findall(r"^\|[^|]+\| `([^`]+)` \| `([^`]+)` \|$", page.read_text(), re.MULTILINE)
    assert len(rows) > 35
    for source, value in rows:
        run = render if "{{" in source else evaluate
        assert json.dumps(run(source, scope)) == value, source


def test_the_manuals_directory_loads():
    file = read_directory(blocks(REFERENCE / "directory.md", "yaml")[0])
    assert (file.tenant, file.identities["007"]["active"]) == ("acme", False)
