"""Faults of the process model that users met in other products. Each runs on both databases."""

import pytest

from paraph.engine.errors import TaskNotPending
from paraph.engine.filters import ProcessFilter
from tests.model.conftest import on_both, save, state, waits

pytestmark = on_both

TWO_REVIEWS = """
activities:
  Review:
    parallel: [Legal, Finance]
    transitions: [{ to: Done }, { after: 2d, to: Rejected, classifier: reverse }]
  Legal:
    task: { assignee: /users/mona, due_in_seconds: 86400, timeout_edge: Rejected }
    transitions: &decide [{ outcome: approve, join: true }, { outcome: reject, to: Rejected }]
  Finance:
    task: { assignee: [/users/mona, /users/dana], remind_every: 1h }
    transitions: *decide
"""


async def unassigned(box, wanted=True):
    page = await (await box.admin()).worklists.processes(ProcessFilter(unassigned=wanted))
    return [process.id for process in page.nodes]


async def test_an_admin_repairs_a_process_whose_only_approver_has_left(box):
    purchase = await box.start("alice", "purchase", item="Desk", amount=10)
    order = await box.start("alice", "order", supplier="A", lines=[{"centre": "it", "amount": 1}])
    await box.answer("bob", order, "approve")
    (seat,) = await box.inbox("mona", order)
    assert await unassigned(box) == []

    await save(box, "mona", active=False)
    assert await unassigned(box) == [order.id, purchase.id]
    assert await unassigned(box, wanted=False) == []

    await (await box.admin()).tasks.reassign(seat.task_id, "dev")
    assert (await box.answer("dev", order, "approve")).process.state == "Approved"
    await save(box, "alice", manager="dana")
    assert await unassigned(box) == []
    assert (await box.execute("dana", purchase, "Approve")).state == "Approved"


async def test_cancelling_ends_tasks_timers_and_branches_in_one_commit(running):
    box, process = await running(TWO_REVIEWS)
    alice, commits = await box.session("alice"), box.engine.activity().commits
    await alice.processes.cancel(process.id)
    assert box.engine.activity().commits == commits + 1

    tasks = (await alice.tasks.of_process(process.id)).nodes
    assert [(task.status, task.cancellation_reason) for task in tasks] == [
        ("cancelled", "process_cancelled")
    ] * 3
    assert await box.inbox("mona") == await box.inbox("dana") == await waits(box, process) == []
    cancelled = await box.process(process)
    await box.advance("3d")
    assert await box.process(process) == cancelled


async def test_two_branches_that_wait_for_one_person_give_two_tasks(running):
    box, process = await running(TWO_REVIEWS)
    first, second = (item.task for item in await box.inbox("mona"))
    assert first.id != second.id
    assert first.path != second.path
    await box.answer("mona", process, "approve")
    assert await state(box, process) == "Review"
    assert (await box.answer("mona", process, "approve")).process.state == "Done"


@pytest.mark.parametrize(
    ("who", "cause"),
    [("carol", "the group 'directors'"), ("dev", "`restrict`"), ("dana", "`amount > 100`")],
)
async def test_explain_names_why_a_command_list_is_empty(running, who, cause):
    text = """
activities:
  Review:
    transitions:
      - { command: Pay, allow: /groups/directors, restrict: /users/dev, if: amount > 100, to: Done }
"""
    box, process = await running(text, amount=5)
    worklists = (await box.admin()).worklists
    assert await worklists.available_commands(process.id, who) == []
    explanation = await worklists.explain(process.id, who)
    assert not explanation.can_act
    assert cause in explanation.reasons[0]


async def test_a_vote_does_not_count_once_the_amount_is_raised(running):
    text = """
activities:
  Vote:
    task: { assignee: /groups/directors, group_completion: all, title: "Pay {{ amount }}?" }
    transitions:
      - { outcome: approve, to: Done }
      - { outcome: reject, to: Rejected }
      - { outcome: unsatisfied, to: Rejected }
"""
    box, process = await running(text, amount=100)
    await box.answer("dana", process, "approve")
    (old,) = await box.inbox("dev")
    await box.edit(process, amount=9000)

    with pytest.raises(TaskNotPending, match="parameters_changed"):
        await (await box.session("dev")).tasks.complete(old.task_id, {"action": "approve"})
    assert not (await box.answer("dev", process, "approve")).resumed
    assert [item.title for item in await box.inbox("dana")] == ["Pay 9000?"]
    (edit,) = [row for row in await box.timeline(process) if row.kind == "edit"]
    assert edit.changes == {"amount": {"from": 100, "to": 9000}}
    assert (await box.answer("dana", process, "approve")).process.state == "Done"
