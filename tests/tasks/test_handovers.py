"""Claiming, reassigning, standing in, four eyes and cancelling."""

import pytest

from paraph.engine.clock import DAY
from paraph.engine.errors import Conflict, Forbidden, InvalidInput, NotFound, TaskNotPending
from tests.tasks.kit import (
    APPROVALS_COUNT,
    APPROVE,
    REJECT,
    REVIEWERS,
    all_tasks,
    asking,
    complete,
    cursor,
    events,
    fresh,
    output,
    past,
    save,
    scheme,
    stand_in,
    started,
    task_of,
    tasks,
)

EVERYONE = ["alice", "bob", "carol", "mona"]


async def test_a_claim_takes_the_task_out_of_the_others_inboxes_until_it_is_released(sandbox):
    box, process = await started(sandbox, asking(REVIEWERS))
    before, bobs, carols = await cursor(box), await task_of(box, "bob"), await task_of(box, "carol")
    bob, carol = await tasks(box, "bob"), await tasks(box, "carol")

    for _ in range(2):
        assert (await bob.claim(bobs.id)).task.claimed_by == "bob"
    assert await box.approvers(process) == ["bob"]
    with pytest.raises(Conflict, match="Bob has already claimed"):
        await carol.claim(carols.id)
    with pytest.raises(Forbidden, match="Bob has claimed"):
        await carol.complete(carols.id, APPROVE)
    for task in bobs, carols:
        with pytest.raises(Forbidden):
            await carol.release(task.id)

    for _ in range(2):
        assert (await bob.release(bobs.id)).task.claimed_by is None
    assert await box.approvers(process) == EVERYONE
    assert await events(box, "carol", before, 2) == ["removed", "added"]
    assert await past(box, process) == [
        ("reassignment", "Claim", "bob", None),
        ("reassignment", "Release", "bob", None),
    ]
    assert (await (await box.session("bob")).worklists.outbox()).nodes == []


async def test_a_claim_moves_with_its_seat_and_ends_when_the_holder_cannot_decide(sandbox):
    box, process = await started(sandbox, asking(REVIEWERS, response_condition=APPROVALS_COUNT))

    async def claim(who):
        return (await (await tasks(box, who)).claim((await task_of(box, who)).id)).task

    await (await tasks(box, "bob")).reassign((await claim("bob")).id, "dana")
    assert await box.approvers(process) == ["dana"]
    await box.answer("dana", process, "reject")
    assert await box.approvers(process) == ["alice", "carol", "mona"]

    await claim("carol")
    await save(box, "carol", groups=[])
    assert await box.approvers(process) == ["alice", "mona"]
    await (await box.admin()).tasks.release((await claim("mona")).id)
    assert await box.approvers(process) == ["alice", "mona"]


async def test_nobody_claims_a_task_that_they_could_not_decide_alone(sandbox):
    box, _ = await started(sandbox, asking(REVIEWERS, group_completion="all"))
    with pytest.raises(InvalidInput, match="Several must answer"):
        await (await tasks(box, "bob")).claim((await task_of(box, "bob")).id)

    await box.install(asking(REVIEWERS, response_condition=APPROVALS_COUNT))
    process = await box.start("dev", "ask")
    bobs, carols = await task_of(box, "bob", process), await task_of(box, "carol", process)
    await stand_in(box, "bob", "carol")
    await complete(box, "bob", carols, REJECT)
    with pytest.raises(Forbidden, match="votes once"):
        await (await tasks(box, "bob")).claim(bobs.id)


async def test_the_assignee_or_an_admin_reassigns_and_it_is_recorded(sandbox):
    box, process = await started(sandbox, asking(data="figures"))
    before, task = await cursor(box), await task_of(box, "mona")
    with pytest.raises(Forbidden):
        await (await tasks(box, "dev")).reassign(task.id, "bob")
    moved = await (await tasks(box, "mona")).reassign(task.id, "bob", "You know this supplier.")

    assert (moved.task.id, moved.task.assignee, moved.resumed) == (task.id, "bob", False)
    assert moved.task.data == "figures"
    assert await events(box, "mona", before, 1) == ["removed"]
    assert await events(box, "bob", before, 1) == ["added"]
    with pytest.raises(Forbidden):
        await complete(box, "mona", task)
    await (await box.admin()).tasks.reassign(task.id, "carol")
    await complete(box, "carol", task)
    with pytest.raises(TaskNotPending):
        await (await tasks(box, "carol")).reassign(task.id, "bob")

    assert await past(box, process) == [
        ("reassignment", "Reassign", "mona", None),
        ("reassignment", "Reassign", "admin", "bob"),
        ("decision", "approve", "carol", None),
    ]
    row = (await box.timeline(process))[0]
    assert (row.comment, row.allowed_to) == ("You know this supplier.", ["bob"])


async def test_reassigning_moves_the_seat_and_makes_no_new_one(sandbox):
    box, process = await started(sandbox, asking(REVIEWERS, group_completion="all"))
    task, bob = await task_of(box, "bob"), await tasks(box, "bob")
    await save(box, "gone", active=False)
    for unfit in "bob", "carol", "gone":
        with pytest.raises(Forbidden):
            await bob.reassign(task.id, unfit)
    await bob.reassign(task.id, "dana")
    await save(box, "dana", groups=["reviewers"])
    assert await box.approvers(process) == ["alice", "carol", "dana", "mona"]
    assert (await task_of(box, "dana")).group.total == 4

    await save(box, "dana", active=False)
    assert await box.approvers(process) == EVERYONE


async def test_a_substitute_sees_the_work_that_was_waiting_and_history_names_both(sandbox):
    box, process = await started(sandbox, asking(data="figures"))
    before = await cursor(box)
    await stand_in(box, "bob", "mona")
    assert await box.approvers(process) == ["bob", "mona"]
    (item,) = (await (await box.session("bob")).worklists.inbox()).nodes
    assert (item.on_behalf_of, item.task.data) == ("mona", "figures")
    assert await events(box, "bob", before, 1) == ["added"]

    await complete(box, "bob", item.task)
    assert await past(box, process) == [("decision", "approve", "bob", "mona")]
    assert (await output(box, process))["completed_by"] == "bob"
    for who, count in ("bob", 1), ("mona", 0):
        assert len((await (await box.session(who)).worklists.outbox()).nodes) == count


async def test_a_substitution_holds_between_its_two_times_and_for_its_schemes(box):
    await box.install(asking())
    process = await box.start("dev", "ask")
    await box.start("alice", "purchase", item="Desk", amount=10)
    task, now = await task_of(box, "mona", process), box.clock.now()
    await stand_in(box, "bob", "mona", schemes=["ask"], starts_at=now + DAY, ends_at=now + 3 * DAY)
    assert await box.inbox("bob") == []
    with pytest.raises(NotFound):
        await complete(box, "bob", task)

    await box.advance("1d")
    assert (await task_of(box, "bob")).id == task.id
    await box.advance("2d")
    assert await box.inbox("bob") == []
    with pytest.raises(Forbidden):
        await complete(box, "bob", task)


async def test_a_requester_who_stands_in_for_the_manager_is_offered_nothing(sandbox):
    box, process = await started(sandbox, asking("manager"), by="alice")
    await stand_in(box, "alice", "mona")
    task = await task_of(box, "mona")
    assert await box.approvers(process) == ["mona"]
    with pytest.raises(Forbidden):
        await complete(box, "alice", task)
    with pytest.raises(Forbidden):
        await (await box.admin()).tasks.reassign(task.id, "alice")


@pytest.mark.parametrize(("restrict", "by"), [("starter", "alice"), ("/users/alice", "dev")])
async def test_restrict_wins_on_every_route(sandbox, restrict, by):
    box, process = await started(sandbox, asking(REVIEWERS, restrict=restrict), by=by)
    await stand_in(box, "alice", "bob")
    assert await box.approvers(process) == ["bob", "carol", "mona"]
    assert len(await all_tasks(box, process)) == 3

    bobs, carols = await task_of(box, "bob"), await task_of(box, "carol")
    alice, as_admin = await tasks(box, "alice"), await tasks(box, "alice", "admin")
    for attempt in (
        lambda: alice.complete(bobs.id, APPROVE),
        lambda: alice.claim(bobs.id),
        lambda: as_admin.complete(carols.id, APPROVE),
        lambda: as_admin.reassign(carols.id, "alice"),
    ):
        with pytest.raises((Forbidden, NotFound)):
            await attempt()
    with pytest.raises(Forbidden, match="restricted"):
        await (await tasks(box, "bob")).reassign(bobs.id, "alice")
    assert await past(box, process) == []


async def test_a_restricted_substitute_does_not_read_the_task_either(sandbox):
    box, process = await started(sandbox, asking(restrict="/users/bob", data="figures"))
    await stand_in(box, "bob", "mona")
    task, bob = await task_of(box, "mona"), await tasks(box, "bob")
    assert await bob.get(task.id) is None
    await (await tasks(box, "mona")).create("bob", "Any news?", process_id=process.id)
    assert (await bob.get(task.id)).data is None


async def test_four_eyes_keep_out_who_decided_and_whom_they_stood_in_for(sandbox):
    second = {"assignee": REVIEWERS, "restrict": "decided"}
    source = scheme(
        {
            "First": {"task": {"assignee": "/users/mona"}, "transitions": [{"to": "Second"}]},
            "Second": {"task": second, "transitions": [{"to": "Done"}]},
        }
    )
    box, process = await started(sandbox, source)
    await stand_in(box, "bob", "mona")
    await stand_in(box, "bob", "carol")
    await box.answer("bob", process, "approve")
    assert await box.approvers(process) == ["alice", "carol"]
    with pytest.raises(Forbidden):
        await complete(box, "bob", await task_of(box, "carol"))


async def test_cancelling_ends_tasks_questions_and_deadlines_in_one_commit(sandbox):
    box, process = await started(sandbox, asking(REVIEWERS, due_in_seconds=60, timeout_edge="Late"))
    await (await tasks(box, "bob")).create("dana", "Is this planned?", process_id=process.id)
    before, task = await cursor(box), await task_of(box, "bob")
    with pytest.raises(Forbidden):
        await (await box.session("bob")).processes.cancel(process.id)
    commits = box.engine.activity().commits
    await (await box.session("dev")).processes.cancel(process.id, "Not needed.")

    ended = [(each.status, each.cancellation_reason) for each in await all_tasks(box, process)]
    assert ended == [("cancelled", "process_cancelled")] * 5
    assert box.engine.activity().commits == commits + 1
    assert await events(box, "dana", before, 1) == ["removed"]
    assert (await past(box, process))[-1] == ("cancellation", "Cancel", "dev", None)
    with pytest.raises(TaskNotPending, match="process_cancelled"):
        await complete(box, "bob", task)
    await box.advance("1h")
    assert (await box.process(process)).status == "cancelled"


async def test_leaving_the_activity_by_a_command_cancels_its_tasks(sandbox):
    ways = [{"command": "Withdraw", "allow": "starter", "to": "Withdrawn"}, {"to": "Done"}]
    source = scheme({"Ask": {"task": {"assignee": "/users/mona"}, "transitions": ways}})
    box, process = await started(sandbox, source)
    task = await task_of(box, "mona")
    await box.execute("dev", process, "Withdraw")
    assert (await fresh(box, task)).cancellation_reason == "activity_left"
    assert await box.inbox("mona") == []
