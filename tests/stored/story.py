"""A little of everything that Paraph stores, and a query that reads it all back."""

from paraph import Plugin
from tests.conftest import DIRECTORY, ORDER, PURCHASE, REFUND, RELEASE
from tests.servers import serving

CONTRACT = """
name: contract
starters: anyone
activities:
  Reviews: { parallel: [Legal, Finance], transitions: [{ to: File }] }
  Legal: { task: { assignee: /users/carol }, transitions: [{ join: true }] }
  Finance:
    remind_every: 1d
    transitions: [{ command: Approve, allow: /users/dev, join: true }, { after: 3d, join: true }]
  File: { job: { run: File, attempts: 1 }, transitions: [{ to: Filed }] }
  Filed: { final: true }
"""
POLL = """
name: poll
starters: anyone
activities:
  Vote: { task: { assignee: /groups/staff }, transitions: [{ to: Closed }] }
  Closed: { final: true }
"""
LAPTOP = {"item": "Laptop", "amount": 1800}
QUERY = """
{
  schemes { name version source }
  identities(first: 10) { totalCount nodes { id name } }
  auditLog(first: 10) { totalCount nodes { kind subject details occurredAt } }
  processEvents { cursor kind processId state parameters }
  tasks(identityId: "*", first: 20) {
    totalCount nodes { id title status assignee { id } response dueAt suggestion }
  }
  inbox(identityId: "mona") {
    totalCount nodes { id title addedAt onBehalfOf { id } availableCommands { name waitId } }
  }
  outbox(identityId: "bob") { totalCount nodes { lastApproval process { id } } }
  found: processes(filter: {search: "laptop", parameters: [{name: "amount", gte: 1000}]}) {
    nodes { id }
  }
  processes {
    nodes {
      id title status state parameters startedAt scheme { version }
      waits { id branch state }
      approvalHistory { nodes { kind pending triggerName identity { id } comment changes } }
    }
  }
}"""


def archive(is_up):
    plugin = Plugin()

    @plugin.job("File")
    async def file(job):
        assert is_up

    return plugin


async def tell(box):
    await box.install(PURCHASE, RELEASE, REFUND, ORDER, CONTRACT, POLL, directory=DIRECTORY)
    admin, alice, bob = await box.admin(), await box.session("alice"), await box.session("bob")
    # Enough people for the poll's state to be stored compressed.
    await admin.directory.save([{"id": f"staff{n}", "groups": ["staff"]} for n in range(60)])

    async def start(id, scheme, **parameters):
        return await alice.processes.start(scheme, parameters, id=id, idempotency_key=id)

    await start("poll", "poll")
    purchase = await start("purchase", "purchase", **LAPTOP)
    await alice.processes.add_comment("purchase", "Für Zoë")
    await alice.tasks.create("/users/dev", "Which model?", process_id="purchase")
    await box.execute("mona", purchase, "Approve")
    await alice.processes.cancel((await start("cancelled", "purchase", **LAPTOP)).id)
    await box.answer("bob", await start("release", "release", tag="v1"), "approve")

    order = await start("order", "order", supplier="Acme", lines=[{"centre": "it", "amount": 5}])
    await box.edit(order, lines=[{"centre": "it", "amount": 5000}])
    await box.answer("bob", order, "approve")

    await start("refund", "refund", customer="Bakery", amount=40)
    (item,) = await box.inbox("refund-approver")
    agent = await box.session("refund-approver")
    await agent.tasks.complete(item.task.id, {"action": "approve"}, confidence=0.5)

    await box.answer("carol", await start("contract", "contract"), "approve")
    failed = await start("failed", "contract")
    await box.answer("carol", failed, "approve")
    await box.execute("dev", failed, "Approve")

    await bob.tasks.create("/users/carol", "Lunch?")
    await admin.directory.set_substitute("mona", identity_id="dana")
    await admin.schemes.deploy(POLL.replace("Closed", "Over"))
    await box.engine.settle()


async def read(box, query):
    async with serving(box.engine) as server:
        return await server.client("root", "admin").query(query)
