"""Calls made in the same instant, on one node and spread over two."""

import pytest

from paraph import Plugin
from tests.tasks.kit import (
    APPROVE,
    REJECT,
    REVIEWERS,
    Gate,
    all_tasks,
    asking,
    complete,
    output,
    past,
    race,
    save,
    scheme,
    started,
    task_of,
    tasks,
)

FIVE = ["alice", "bob", "carol", "mona", "dana"]


@pytest.fixture(params=["one node", "two nodes"])
def nodes(request, sandbox):
    """Gives two sandboxes, which may be the same one, and a process."""

    async def start(source):
        box, process = await started(sandbox, source)
        other = box if request.param == "one node" else await sandbox(clock=box.clock)
        return box, other, process

    return start


async def everyone_answers(box, other, process):
    seats = await all_tasks(box, process)
    apis = [await tasks((box, other)[n % 2], task.assignee) for n, task in enumerate(seats)]
    return await race(*(api.complete(t.id, APPROVE) for api, t in zip(apis, seats, strict=True)))


async def test_five_members_of_an_all_group_all_succeed_and_it_resumes_once(nodes):
    box, other, process = await nodes(asking([REVIEWERS, "/users/dana"], group_completion="all"))
    done, refused = await everyone_answers(box, other, process)
    assert (sorted(each.resumed for each in done), refused) == ([False] * 4 + [True], [])
    responses = (await output(box, process))["group"]["responses"]
    assert sorted(each["completed_by"] for each in responses) == sorted(FIVE)
    assert [row[2] for row in await past(box, process)] == [r["completed_by"] for r in responses]


async def test_a_quorum_takes_just_as_many_answers_as_it_needs(nodes):
    box, other, process = await nodes(asking(REVIEWERS, group_completion="quorum", group_quorum=2))
    done, refused = await everyone_answers(box, other, process)
    assert sorted(each.resumed for each in done) == [False, True]
    assert refused == ["TASK_NOT_PENDING"] * 2
    assert len(await past(box, process)) == 2


async def test_of_two_answers_to_one_task_one_counts(nodes):
    box, other, process = await nodes(asking())
    task = await task_of(box, "mona")
    (done,), refused = await race(
        complete(box, "mona", task, APPROVE), complete(other, "admin", task, REJECT)
    )
    assert refused == ["TASK_NOT_PENDING"]
    assert (await output(other, process))["completed_by"] == done.task.completed_by


async def test_one_person_cannot_vote_in_two_seats_at_once(nodes):
    box, other, _ = await nodes(asking(REVIEWERS, group_completion="quorum", group_quorum=2))
    bobs, carols = await task_of(box, "bob"), await task_of(box, "carol")
    (done,), refused = await race(complete(box, "admin", bobs), complete(other, "admin", carols))
    assert (done.resumed, refused) == (False, ["FORBIDDEN"])


async def test_of_two_claims_one_holds(nodes):
    box, other, process = await nodes(asking(REVIEWERS))
    bobs, carols = await task_of(box, "bob"), await task_of(box, "carol")
    bob, carol = await tasks(box, "bob"), await tasks(other, "carol")
    (done,), refused = await race(bob.claim(bobs.id), carol.claim(carols.id))
    assert (refused, await box.approvers(process)) == (["CONFLICT"], [done.task.assignee])


async def test_an_answer_and_a_cancellation_never_both_count(nodes):
    box, other, process = await nodes(asking())
    task, dev = await task_of(box, "mona"), await other.session("dev")
    await race(complete(box, "mona", task), dev.processes.cancel(process.id))
    (task,) = await all_tasks(box, process)
    both = task.status, task.process.status
    assert both in [("completed", "finalized"), ("cancelled", "cancelled")]
    assert len(await past(box, process)) == 1


async def test_a_question_that_is_repeated_with_its_key_is_asked_once(nodes):
    box, other, _ = await nodes(asking())
    apis = [await tasks(node, "dev") for node in (box, other, box, other)]
    done, refused = await race(*(api.create("bob", "Lunch?", idempotency_key="k") for api in apis))
    assert refused == []
    assert [task.id for (task,) in done] == [(await task_of(box, "bob")).id] * 4


def pausing(gate):
    """A plugin whose check and action wait at the gate, the first time round."""
    plugin = Plugin()

    @plugin.check("Blocked")
    async def blocked(process, identity_id, value):
        await gate.wait()
        return False

    @plugin.action("Pause")
    async def pause(process, argument):
        await gate.wait()

    return plugin


async def test_no_row_survives_for_a_member_removed_as_a_step_reads_the_group(sandbox):
    gate = Gate()
    source = scheme(
        {"Ask": {"task": {"assignee": REVIEWERS, "restrict": "x"}, "transitions": [{"to": "End"}]}},
        actors={"x": {"rule": "Blocked"}},
    )
    box = await sandbox(source, plugins=[pausing(gate)])
    other = await sandbox(clock=box.clock, plugins=[pausing(gate)])

    async def remove():
        await gate.reached()
        await save(other, "carol", groups=[])
        await other.engine.settle()
        gate.open()

    (process, _), _ = await race(box.start("dev", "ask"), remove())
    assert await box.approvers(process) == ["alice", "bob", "mona"]
    assert (await (await tasks(box, "carol")).page()).nodes == []


async def test_an_answer_under_way_is_refused_if_its_author_leaves_before_the_commit(sandbox):
    gate = Gate()
    source = scheme(
        {
            "Ask": {"task": {"assignee": REVIEWERS}, "transitions": [{"to": "End"}]},
            "End": {"final": True, "actions": [{"run": "Pause"}]},
        }
    )
    box, process = await started(sandbox, source, plugins=[pausing(gate)])
    other, task = await sandbox(clock=box.clock), await task_of(box, "carol")

    async def remove():
        await gate.reached()
        await save(other, "carol", groups=[])
        gate.open()

    _, refused = await race(complete(box, "carol", task), remove())
    assert (refused, (await box.process(process)).state) == (["FORBIDDEN"], "Ask")
