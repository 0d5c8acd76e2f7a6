"""What can be checked in the console's files without a browser."""

import json
from urllib.parse import quote

from graphql import build_schema, parse, validate

from tests.browser.node import run
from tests.conftest import ROOT

CONSOLE = ROOT / "paraph" / "console"


async def test_the_types_hold():
    await run("tsc")


async def test_the_files_are_formatted():
    await run("prettier", "--print-width", "100", "--check", CONSOLE)


async def test_every_operation_fits_the_schema():
    schema = build_schema((ROOT / "docs/reference/schema.graphql").read_text("utf-8"))
    source = (CONSOLE / "api/operations.js").read_text("utf-8")
    script = "console.log(JSON.stringify({ ...(await import(process.argv[1])) }))"
    module = f"data:text/javascript,{quote(source)}"
    operations = json.loads(await run("node", "--input-type=module", "-e", script, module))
    assert len(operations) > 20
    faults = {name: validate(schema, parse(text)) for name, text in operations.items()}
    assert {name: errors for name, errors in faults.items() if errors} == {}
