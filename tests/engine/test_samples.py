"""The sample schemes, each from start to end."""


def stages(rows):
    return [(row.initial_state, row.destination_state, row.allowed_to) for row in rows]


async def test_a_large_purchase_goes_to_the_manager_and_then_a_director(box):
    process = await box.start("alice", "purchase", item="Laptop", amount=1500)
    assert process.title == "Laptop for 1500 EUR"
    expected = [
        ("ManagerReview", "DirectorReview", ["mona"]),
        ("DirectorReview", "Approved", ["dana", "dev"]),
    ]
    assert stages(await box.timeline(process)) == expected

    await box.execute("mona", process, "Approve")
    assert await box.approvers(process) == ["dana", "dev"]
    process = await box.execute("dana", process, "Approve")

    assert (process.status, process.state) == ("finalized", "Approved")
    assert stages(await box.timeline(process)) == expected
    assert await box.inbox("dev") == []
    outbox = await (await box.session("mona")).worklists.outbox()
    assert [(item.process.id, item.last_approval) for item in outbox.nodes] == [
        (process.id, "Approve")
    ]


async def test_a_release_takes_two_sign_offs_and_a_form(box):
    process = await box.start("alice", "release", tag="v2")
    assert await box.approvers(process) == ["bob", "carol", "mona"]
    assert not (await box.answer("bob", process, "approve")).resumed
    assert (await box.answer("mona", process, "approve")).resumed
    assert await box.approvers(process) == ["alice"]
    done = await box.answer("alice", process, {"date": "2030-02-01", "announce": True})
    assert done.process.state == "Announced"


async def test_a_refund_that_nobody_answers_expires(box):
    process = await box.start("alice", "refund", customer="Acme", amount=20)
    assert not (await box.answer("refund-approver", process, "approve")).resumed
    assert await box.approvers(process) == ["mona"]
    await box.advance("1d")
    assert (await box.process(process)).state == "Expired"


async def test_an_order_goes_to_each_cost_centre_and_up_the_chain(box):
    lines = [{"centre": "it", "amount": 900}, {"centre": "sales", "amount": 400}]
    process = await box.start("alice", "order", supplier="Acme", lines=lines)
    predicted = [row.allowed_to for row in await box.timeline(process)]
    assert predicted == [["bob"], ["carol"], ["mona"], ["dana"]]
    for who in "carol", "bob", "mona", "dana":
        done = await box.answer(who, process, "approve")
    assert done.process.state == "Approved"
