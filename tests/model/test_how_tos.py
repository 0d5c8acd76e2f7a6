"""The how-to pages' examples, run as they are printed."""

from contextlib import asynccontextmanager

import pytest

from tests.conftest import DIRECTORY, ROOT
from tests.model.conftest import save, state
from tests.scheme.test_reference import blocks
from tests.servers import serving

PAGES = ROOT / "docs" / "how-to"


@pytest.fixture
def page(sandbox):
    """A sandbox with the page's scheme, and a function that runs its next operation."""

    @asynccontextmanager
    async def open_page(name):
        *directory, scheme = blocks(PAGES / f"{name}.md", "yaml")
        operations = blocks(PAGES / f"{name}.md", "graphql")
        box = await sandbox(scheme, directory=next(iter(directory), DIRECTORY))
        async with serving(box.engine) as server:

            async def run_next():
                (result,) = (await server.client("root", "admin").query(operations.pop(0))).values()
                return result

            yield box, run_next
        assert operations == []

    return open_page


async def start(box, scheme, **parameters):
    return await (await box.session("alice")).processes.start(scheme, parameters, id="DOC-1")


async def test_the_approval_matrix(page):
    async with page("approval-matrix") as (box, run_next):
        preview, route = await run_next(), ["bob", "carol", "mona", "dana"]
        assert [stage["allowedTo"] for stage in preview["stages"]] == [[{"id": id}] for id in route]
        assert preview["complete"]
        process = await start(box, "requisition", centres=["it", "sales"], total=1300)
        for who in route:
            await box.answer(who, process, "approve")
        assert await state(box, process) == "Approved"


async def test_the_parallel_review(page):
    async with page("parallel-review") as (box, run_next):
        await save(box, "bob", groups=["legal"])
        await save(box, "carol", groups=["finance"])
        process = await start(box, "contract", value=500)
        legal = {"branch": "Legal", "state": "Legal", "approvers": [{"id": "bob"}]}
        assert await run_next() == {"state": "Review", "waits": [legal]}

        await box.edit(process, value=20_000)
        await box.answer("bob", process, "approve")
        assert (await box.answer("carol", process, "reject")).process.state == "Rework"
        await box.execute("alice", process, "Resubmit")
        for who in "bob", "carol":
            await box.answer(who, process, "approve")
        assert await state(box, process) == "Signed"


async def test_the_escalation(page):
    async with page("escalation") as (box, run_next):
        process = await start(box, "travel")
        await save(box, "mona", active=False)
        assert await run_next() == {"nodes": [{"id": "DOC-1", "state": "Review"}]}
        await save(box, "mona", active=True)
        await box.advance("3d")
        assert await box.approvers(process) == ["dana", "dev", "mona"]
        await box.advance("2d")
        assert await state(box, process) == "Lapsed"


async def test_changing_a_running_process(page):
    async with page("change-a-running-process") as (box, run_next):
        process = await start(box, "invoice", amount=100)
        await box.execute("mona", process, "Approve")
        assert "the group 'directors'" in (await run_next())["reasons"][0]
        assert await run_next() == {"process": {"state": "Manager", "version": 3}}
        assert await run_next() == {"process": {"state": "Director"}}
        await box.advance("1d")
        assert await run_next() == {"process": {"status": "IDLED"}}
        (source,) = blocks(PAGES / "change-a-running-process.md", "yaml")
        await box.install(source.replace("mona", "bob"))
        assert await run_next() == {"migrated": 1, "misfits": []}
        assert await run_next() == "DOC-1"


async def test_testing_a_scheme(tmp_path, monkeypatch):
    (scheme,), (code,) = (blocks(PAGES / "test-a-scheme.md", kind) for kind in ("yaml", "python"))
    (tmp_path / "leave.yaml").write_text(scheme)
    monkeypatch.chdir(tmp_path)
    exec(code, module := {})
    await module["test_only_the_manager_approves"]()
    await module["test_a_request_lapses"]()


async def test_a_sandbox_starts_a_scheme_that_names_no_starters(sandbox):
    box = await sandbox("name: plain\nactivities: { Done: { final: true } }")
    assert (await box.start("alice", "plain")).started_by == "alice"
