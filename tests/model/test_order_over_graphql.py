"""A host's back end takes an order through its approvals, knowing only the API."""

from tests.conftest import DIRECTORY, SAMPLES
from tests.servers import refused, running

PREVIEW = """query ($order: JSON) {
  previewProcess(scheme: "order", parameters: $order, onBehalfOf: "alice") {
    complete stages { state allowedTo { id } } } }"""
START = """mutation ($order: JSON) {
  startProcess(input: { scheme: "order", id: "PO-1", parameters: $order, onBehalfOf: "alice" }) {
    process { state } } }"""
EDIT = """mutation ($order: JSON!) {
  setParameters(input: { processId: "PO-1", parameters: $order }) { process { state } } }"""
APPROVE = """mutation ($id: ID!) {
  completeTask(input: { taskId: $id, response: { action: "approve" } }) { process { state } } }"""
EVENTS = "{ processEvents { kind processId state parameters } }"


def order(it):
    lines = [{"centre": "it", "amount": it}, {"centre": "sales", "amount": 400}]
    return {"supplier": "Acme", "lines": lines}


async def test_an_order_is_previewed_approved_raised_and_approved_again(tmp_path):
    files = "--schemes", SAMPLES / "schemes", "--directory", DIRECTORY
    async with running("serve", *files, cwd=tmp_path) as server:
        host = server.client("erp", "service")

        async def task_of(who):
            inbox = await server.client(who).query("{ inbox { nodes { task { id } } } }")
            (item,) = inbox["inbox"]["nodes"]
            return item["task"]["id"]

        async def approve(who):
            done = await server.client(who).query(APPROVE, id=await task_of(who))
            return done["completeTask"]["process"]["state"]

        preview = (await host.query(PREVIEW, order=order(500)))["previewProcess"]
        assert preview["complete"]
        assert [(stage["state"], *stage["allowedTo"]) for stage in preview["stages"]] == [
            ("CostCentres", {"id": "bob"}),
            ("CostCentres", {"id": "carol"}),
            ("Management", {"id": "mona"}),
        ]

        await host.query(START, order=order(500))
        assert [await approve(who) for who in ("bob", "carol")] == ["CostCentres", "Management"]
        for_the_old_amount = await task_of("mona")
        raised = await host.query(EDIT, order=order(5000))
        assert raised["setParameters"]["process"]["state"] == "CostCentres"
        with refused("TASK_NOT_PENDING"):
            await server.client("mona").query(APPROVE, id=for_the_old_amount)
        states = [await approve(who) for who in ("carol", "bob", "mona", "dana")]
        assert states == ["CostCentres", "Management", "Management", "Approved"]

        events = (await host.query(EVENTS))["processEvents"]
        assert [each["kind"] for each in events] == ["STARTED", *["CHANGED"] * 6, "FINALIZED"]
        assert events[0]["parameters"] == order(500)
        assert events[-1] == {
            "kind": "FINALIZED",
            "processId": "PO-1",
            "state": "Approved",
            "parameters": order(5000),
        }
