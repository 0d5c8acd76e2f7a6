"""`for_each`: chains and matrices."""

import pytest

from paraph.engine.errors import ExecutionFailed, Forbidden
from tests.model.conftest import predicted, save, state

CHAIN = """
activities:
  Chain:
    task:
      for_each:
        over: managers(process.started_by)
        as: boss
        until: boss.attributes.limit >= amount
      assignee: "/users/{{ boss.id }}"
    transitions: [{ outcome: approve, to: Done }, { outcome: unsatisfied, to: Rejected }]
"""
LIST = """
activities:
  Each:
    task:
      for_each: { over: %s, order: %s }
      assignee: "/users/{{ item }}"
      title: For {{ item }}
    transitions: [{ outcome: approve, to: Done }, { outcome: unsatisfied, to: Rejected }]
"""


@pytest.mark.parametrize(
    ("amount", "asked", "end"),
    [
        (1000, ["mona"], "Done"),
        (1001, ["mona", "dana"], "Done"),
        (50_001, ["mona", "dana"], "Rejected"),
    ],
)
async def test_a_chain_goes_up_until_a_limit_covers_the_amount(running, amount, asked, end):
    box, process = await running(CHAIN, amount=amount)
    for place, who in enumerate(asked):
        assert await predicted(box, process) == [[each] for each in asked[place:]]
        assert await box.approvers(process) == [who]
        await box.answer(who, process, "approve")
    assert await state(box, process) == end


@pytest.mark.parametrize("order", ["sequential", "parallel"])
async def test_any_other_answer_leaves_the_whole_unsatisfied(running, order):
    box, process = await running(LIST % ("who", order), who=["bob", "carol", "dev"])
    await box.answer("bob", process, "approve")
    assert (await box.answer("carol", process, "reject")).process.state == "Rejected"
    assert await box.inbox("dev") == []


async def test_a_matrix_asks_all_at_once_and_needs_them_all(running):
    box, process = await running(LIST % ("who", "parallel"), who=["bob", "carol", "bob"])
    assert [item.title for item in await box.inbox("bob")] == ["For bob"] * 2
    assert await predicted(box, process) == [["bob"], ["carol"], ["bob"]]
    answers = [await box.answer(who, process, "approve") for who in ("bob", "carol", "bob")]
    assert [each.resumed for each in answers] == [False, False, True]
    assert await state(box, process) == "Done"


@pytest.mark.parametrize("order", ["sequential", "parallel"])
async def test_an_empty_list_approves_nothing(running, order):
    _, process = await running(LIST % ("who", order), who=[])
    assert process.state == "Rejected"


async def test_a_value_that_is_no_list_fails_the_call(running):
    with pytest.raises(ExecutionFailed, match="must give a list"):
        await running(LIST % ("who", "parallel"), who="bob")


async def test_a_chain_follows_a_change_of_manager(running):
    box, process = await running(CHAIN, amount=2000)
    (old,) = await box.inbox("mona")
    await save(box, "dev", manager="dana", attributes={"limit": 10})
    await save(box, "alice", manager="dev")
    assert await box.approvers(process) == ["dev"]
    assert await predicted(box, process) == [["dev"], ["dana"]]
    assert (await (await box.admin()).tasks.get(old.task_id)).status == "cancelled"


async def test_a_former_manager_is_refused_before_the_refresh_has_come(running, monkeypatch):
    box, _ = await running(CHAIN, amount=10)
    (old,) = await box.inbox("mona")
    with monkeypatch.context() as patch:
        patch.delitem(box.engine.node.scheduler.duties, "sweep")
        await (await box.admin()).directory.save([{"id": "alice", "manager": "dana"}])
        with pytest.raises(Forbidden, match="no longer eligible"):
            await (await box.session("mona")).tasks.complete(old.task_id, {"action": "approve"})


async def test_a_limit_counts_as_it_stands_at_the_answer(running):
    box, process = await running(CHAIN, amount=500)
    (before,) = await box.inbox("mona")
    await save(box, "mona", attributes={"limit": 100})
    assert [item.id for item in await box.inbox("mona")] == [before.id]
    assert await predicted(box, process) == [["mona"], ["dana"]]
    await box.answer("mona", process, "approve")
    assert await box.approvers(process) == ["dana"]


async def test_answers_stand_when_the_list_changes(running):
    box, process = await running(LIST % ("members('directors')", "parallel"))
    await box.answer("dana", process, "approve")
    await save(box, "bob", groups=["directors"])
    await save(box, "dev", groups=[])
    assert await box.approvers(process) == ["bob"]
    assert (await box.answer("bob", process, "approve")).process.state == "Done"


async def test_a_list_that_shrinks_to_nothing_decides_nothing(running):
    box, process = await running(CHAIN, amount=2000)
    await box.answer("mona", process, "approve")
    await save(box, "mona", manager=None)
    process = await box.process(process)
    assert (process.state, process.unassigned, await box.approvers(process)) == ("Chain", True, [])
    await save(box, "mona", manager="dana")
    assert (await box.answer("dana", process, "approve")).process.state == "Done"


async def test_an_edit_starts_a_chain_again_from_its_first_link(running):
    box, process = await running(CHAIN, amount=2000)
    await box.answer("mona", process, "approve")
    await box.edit(process, amount=3000)
    assert await box.approvers(process) == ["mona"]
