"""A scheme that another product runs in production, driven over GraphQL from start to end."""

import pytest

from paraph import Plugin
from tests.conftest import SHARED
from tests.servers import refused, serving

FILE = SHARED / "real-schemes" / "appbuilder-1.xml"
OWNER, ADMINS = ["alice"], ["dana", "dev"]
# Where it rests, who is asked, what they are offered, and the states that the first command passes.
STOPS = [
    ("Readiness Check", OWNER, ["Continue"], []),
    (
        "Approval",
        ADMINS,
        ["Approve", "Hold", "Reject"],
        ["Product Creation", "Check Product Creation"],
    ),
    (
        "App Builder Configuration",
        OWNER,
        ["New App", "Existing App", "Transfer to Authors"],
        ["Product Build", "Check Product Build"],
    ),
    ("App Store Preview", ADMINS, ["Approve", "Reject"], []),
    ("Create App Store Entry", ADMINS, ["Continue", "Reject"], ["Set Google Play Uploaded"]),
    (
        "Verify and Publish",
        OWNER,
        ["Approve", "Reject", "Email Reviewers"],
        ["Product Publish", "Check Product Publish"],
    ),
    ("Make It Live", ADMINS, ["Continue", "Reject"], []),
]
PLACE = """query($id: ID!) { process(id: $id) {
  state status currentApprovers { id }
  approvalHistory { nodes {
    kind initialState destinationState pending triggerName comment identity { id } allowedTo { id }
  } }
} }"""
INBOX = "{ inbox { nodes { process { id } availableCommands { name waitId } } } }"
EXECUTE = "mutation($input: ExecuteCommandInput!) { executeCommand(input: $input) { __typename } }"

pytestmark = pytest.mark.skipif(not FILE.exists(), reason="The scheme is not beside the project")


def host():
    """Its builds are done at once, and its project is new to the store."""
    plugin = Plugin()
    for rule, people in {"IsOwner": OWNER, "IsOrgAdmin": ADMINS, "IsAuthor": []}.items():
        plugin.identities(rule)(lambda *_, people=people: people)
    for name in (
        "ProductCreated",
        "BuildCompleted",
        "PublishCompleted",
        "BuildFailed",
        "PublishFailed",
    ):
        plugin.condition(f"BuildEngine_{name}")(lambda *_, name=name: "Failed" not in name)
    for name in "Project_HasAuthors", "Build_AnyMatchingStatus":
        plugin.condition(name)(lambda *_: False)
    for name in "UpdateProductTransition", "Project_SetStatus", "Build_SetStatus":
        plugin.action(name)(lambda *_: None)
    for name in "CreateProduct", "BuildProduct", "PublishProduct":
        plugin.job(f"BuildEngine_{name}")(lambda _: None)
    plugin.job("SendReviewerLinkToProductFiles")(lambda _: None)
    return plugin


def ids(identities):
    return [each["id"] for each in identities]


def expected_timeline(decided):
    """The whole way to the end. The first stops are completed, and the rest predicted."""
    rows = []
    for number, (state, people, commands, passed) in enumerate(STOPS):
        pending = number >= decided
        act = (None, None, None) if pending else (commands[0], people[0], f"Stop {number}")
        rows.append(("DECISION", state, people, pending, *act))
        rows += [("MOVE", each, [], pending, None, None, None) for each in passed]
    return rows


async def check_place(client, decided):
    process = (await client.query(PLACE, id="app-1"))["process"]
    rows = process["approvalHistory"]["nodes"]
    assert [
        (
            *(row["kind"], row["initialState"], ids(row["allowedTo"]), row["pending"]),
            *(row["triggerName"], row["identity"] and row["identity"]["id"], row["comment"]),
        )
        for row in rows
    ] == expected_timeline(decided)
    onward = [row["initialState"] for row in rows[1:]]
    assert [row["destinationState"] for row in rows] == [*onward, "Published"]
    return process["state"], process["status"], ids(process["currentApprovers"])


async def test_an_app_goes_from_readiness_check_to_published(sandbox):
    box = await sandbox(plugins=[host()])
    async with serving(box.engine) as server:
        admin = server.client("admin", "admin")
        clients = {who: server.client(who) for who in OWNER + ADMINS}
        await admin.query(
            """mutation($source: String!) {
              deployScheme(input: {source: $source, name: "app"}) { version }
              startProcess(input: {scheme: "app", id: "app-1", onBehalfOf: "alice"}) { __typename }
            }""",
            source=FILE.read_text(),
        )

        for number, (state, people, commands, _) in enumerate(STOPS):
            assert await check_place(clients["alice"], number) == (state, "IDLED", people)
            for who, client in clients.items():
                items = (await client.query(INBOX))["inbox"]["nodes"]
                assert [item["process"]["id"] for item in items] == ["app-1"] * (who in people)
                for item in items:
                    waits = {each["name"]: each["waitId"] for each in item["availableCommands"]}
                    assert sorted(waits) == sorted(commands)
            decision = {"processId": "app-1", "command": commands[0], "comment": f"Stop {number}"}
            with refused("FORBIDDEN"):
                await admin.query(EXECUTE, input=decision)
            await clients[people[0]].query(EXECUTE, input=decision | {"waitId": waits[commands[0]]})

        assert await check_place(clients["alice"], len(STOPS)) == ("Published", "FINALIZED", [])
        for who, counts in {"alice": [3], "dana": [4], "dev": []}.items():
            read = await clients[who].query(
                "{ inbox { totalCount } outbox { nodes { approvalCount } } }"
            )
            assert read["inbox"]["totalCount"] == 0
            assert [item["approvalCount"] for item in read["outbox"]["nodes"]] == counts
