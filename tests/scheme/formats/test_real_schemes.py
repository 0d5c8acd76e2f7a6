"""Schemes that other people wrote. They are not ours to ship, so these tests skip without them."""

import re

import pytest

from paraph.engine.records import HistoryKind, ProcessStatus
from tests.conftest import SHARED

PEOPLE = {"IsOwner": "owner", "IsOrgAdmin": "boss", "IsAuthor": "author"}
WORK = {"CreateProduct": "Product", "BuildProduct": "Build", "PublishProduct": "Publish"}
POLL = None  # nobody is asked, and a timer finds the work done

CREATE = [("Check Product Creation", POLL)]
BUILD = [("Check Product Build", POLL)]
PUBLISH = [("Verify and Publish", ("owner", "Approve")), ("Check Product Publish", POLL)]
BY_AUTHORS = [
    ("Synchronize Data", ("owner", "Transfer to Authors")),
    ("Author Download", ("author", "Continue")),
    ("Author Upload", ("author", "Continue")),
    ("Synchronize Data", ("owner", "Continue")),
]
# The first build of each fails, and the authors repair it.
BUILD_TWICE = [*BUILD, *BY_AUTHORS, *BUILD]
TO_THE_STORE = [
    ("Create App Store Entry", ("boss", "Continue")),
    ("Verify and Publish", ("owner", "Email Reviewers")),
    *PUBLISH,
    ("Make It Live", ("boss", "Continue")),
]
ROUTES = {
    "appbuilder-1.xml": [
        ("Readiness Check", ("owner", "Continue")),
        ("Approval", ("boss", "Hold")),
        ("Approval Pending", ("boss", "Approve")),
        *CREATE,
        ("App Builder Configuration", ("owner", "New App")),
        *BUILD_TWICE,
        ("App Store Preview", ("boss", "Approve")),
        *TO_THE_STORE,
    ],
    "appbuilder-2.xml": [
        *CREATE,
        ("App Builder Configuration", ("owner", "New App")),
        *BUILD_TWICE,
        *TO_THE_STORE,
    ],
    "appbuilder-4.xml": [*BUILD_TWICE, *PUBLISH],
    "appbuilder-7.xml": [
        *CREATE,
        ("App Builder Configuration", ("owner", "Continue")),
        *BUILD_TWICE,
        *PUBLISH,
    ],
}


def shared(path):
    if not (file := SHARED / path).exists():
        pytest.skip(f"{path} is not beside this checkout")
    return file.read_bytes()


def be_the_host(plugin):
    """Gives back how each kind of outside work stands: running, done or failed."""
    work = {}
    for rule, person in PEOPLE.items():
        plugin.identities(rule)(
            lambda process, value, person=person: [person] if value == "" else []
        )
    for job, kind in WORK.items():
        plugin.action(f"BuildEngine_{job}")(
            lambda process, argument, kind=kind: work.update({kind: "running"})
        )
    for kind, ending, status in [
        ("Product", "Created", "done"),
        ("Build", "Completed", "done"),
        ("Build", "Failed", "failed"),
        ("Publish", "Completed", "done"),
        ("Publish", "Failed", "failed"),
    ]:
        plugin.condition(f"BuildEngine_{kind}{ending}")(
            lambda process, argument, kind=kind, status=status: work.get(kind) == status
        )
    for name in "Build_SetStatus", "Project_SetStatus":
        plugin.action(name)(lambda process, argument: process.parameters.update(argument))
    for name in "UpdateProductTransition", "SendReviewerLinkToProductFiles":
        plugin.job(name)(lambda job: None)
    plugin.condition("Project_HasAuthors")(lambda process, argument: True)
    plugin.condition("Should_Execute_Activity")(
        lambda process, argument: process.parameters["ShouldExecute"][argument]
    )
    plugin.condition("Build_AnyMatchingStatus")(
        lambda process, argument: any(process.parameters.get(k) == v for k, v in argument.items())
    )
    return work


@pytest.mark.parametrize("file", ROUTES)
async def test_a_production_scheme_runs_to_its_end_timers_included(start, plugin, file):
    source, work = shared(f"real-schemes/{file}"), be_the_host(plugin)
    run = await start(source)
    build_results = iter(["failed", "done"])
    for state, decision in ROUTES[file]:
        assert run.process.state == state
        if decision is POLL:
            assert await run.approvers() == []
            assert await run.advance("65s") == state
            [kind] = [kind for kind, status in work.items() if status == "running"]
            work[kind] = next(build_results) if kind == "Build" else "done"
            assert await run.advance("20s") == state
            await run.advance("10s")
        else:
            assert decision[0] in await run.approvers()
            await run.execute(*decision)
    assert (run.process.state, run.process.status) == ("Published", ProcessStatus.FINALIZED)
    rows = await run.box.timeline(run.process)
    decided = [(row.identity, row.trigger_name) for row in rows if row.kind == HistoryKind.DECISION]
    assert decided == [decision for _, decision in ROUTES[file] if decision is not POLL]


async def test_the_scheme_in_the_vendors_page_on_rules_runs(start, plugin):
    page = shared("sources/rules.txt").decode()
    plugin.identities("IsApprover")(lambda process, value: ["dana"])
    run = await start(re.search(r"<\?xml.*?</Process>", page)[0])
    [item] = await run.box.inbox("dana")
    assert [command.name for command in item.available_commands] == ["Approve"]
    assert await run.execute("dana", "Approve") == "Approved"
    assert run.process.status == ProcessStatus.FINALIZED
