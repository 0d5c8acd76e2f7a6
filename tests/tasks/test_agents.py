"""Agents that answer with their own token: confidence and escalation."""

import pytest

from paraph.engine.errors import Forbidden, InvalidInput
from tests.tasks.kit import (
    APPROVE,
    FORM,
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
    stand_in,
    started,
    task_of,
    tasks,
)

BOT = "refund-approver"
AGENT = f"/agents/{BOT}"


async def answer(box, confidence, response=APPROVE, who=BOT):
    return await complete(box, who, await task_of(box, who), response, confidence=confidence)


async def test_a_confident_agent_completes_the_task_as_a_person_would(sandbox):
    box, process = await started(sandbox, asking(AGENT))
    task = (await answer(box, 0.7, APPROVE | {"comment": "Charged twice."})).task
    response = {"action": "approve", "comment": "Charged twice.", "confidence": 0.7}
    assert (task.completed_by, task.response) == (BOT, response)
    assert task.path.startswith(f"{AGENT}/inbox/task-Ask-")
    added = {"completed_by": BOT, "task_path": task.path, "outcome": "approve"}
    assert await output(box, process) == response | added
    assert await past(box, process) == [("decision", "approve", BOT, None)]


async def test_a_later_step_reads_the_same_fields_of_a_form_whoever_filled_it_in(sandbox):
    box = await sandbox(asking([AGENT, "/users/mona"], task_type="input", input_schema=FORM))
    form = {"date": "2030-02-01"}
    for who, added in ("mona", {}), (BOT, {"confidence": 0.9}):
        process = await box.start("dev", "ask")
        await answer(box, 0.9, form, who)
        read = await output(box, process)
        for name in "completed_by", "task_path", "outcome", "group":
            del read[name]
        assert read == form | {"value": form} | added


async def test_too_little_confidence_escalates_and_keeps_the_draft(sandbox):
    source = asking(AGENT, min_confidence=0.75, escalation_assignee="/users/mona")
    box = await sandbox(source)
    for confidence, gave in (0.74, "a confidence of 0.74"), (None, "no confidence"):
        process, before = await box.start("dev", "ask"), await cursor(box)
        done = await answer(box, confidence)
        task = await task_of(box, "mona")
        assert (done.resumed, done.task.id, task.response) == (False, task.id, None)
        assert (task.escalated_from, task.escalated_at > task.created_at) == (BOT, True)
        assert task.escalation_reason == f"The agent gave {gave}; 0.75 is needed."
        assert task.suggestion == {"response": APPROVE, "confidence": confidence, "reasoning": None}
        assert await events(box, BOT, before, 1) == ["removed"]
        with pytest.raises(Forbidden):
            await complete(box, BOT, task, confidence=1)

        await box.answer("mona", process, "reject")
        assert "confidence" not in await output(box, process)
        assert await past(box, process) == [
            ("escalation", "Escalate", BOT, None),
            ("decision", "reject", "mona", None),
        ]


async def test_an_agent_may_pass_but_a_wrong_answer_is_refused(sandbox):
    box, _ = await started(sandbox, asking(AGENT, escalation_assignee="/users/mona"))
    for confidence, response in (0.1, {"action": "aprove"}), (1, None), (1.5, APPROVE):
        with pytest.raises(InvalidInput):
            await answer(box, confidence, response)
    task = (await answer(box, None, None)).task
    assert (task.assignee, task.suggestion) == ("mona", None)
    assert task.escalation_reason == "The agent gave no answer."


async def test_with_nobody_to_escalate_to_the_task_stays_with_the_agent(sandbox):
    box, process = await started(sandbox, asking(AGENT))
    task = (await answer(box, 0.2)).task
    assert (task.status, task.assignee, task.escalated_from) == ("pending", BOT, BOT)
    assert (await complete(box, "admin", task)).resumed
    assert "confidence" not in await output(box, process)


async def test_escalation_never_reaches_the_starter_or_the_restricted(sandbox):
    source = asking(AGENT, escalation_assignee=REVIEWERS, restrict="/users/bob")
    box, process = await started(sandbox, source, by="alice")
    await answer(box, 0.2)
    assert await box.approvers(process) == ["carol", "mona"]

    await box.install(asking(AGENT, escalation_assignee="/users/mona"))
    process = await box.start("mona", "ask")
    await answer(box, 0.2)
    assert await box.approvers(process) == [BOT]


async def test_escalation_to_a_group_asks_each_member_and_the_first_decides(sandbox):
    box, process = await started(sandbox, asking(AGENT, escalation_assignee=REVIEWERS))
    await answer(box, 0.2)
    everyone = await all_tasks(box, process)
    assert len({task.path for task in everyone}) == 4
    assert {(t.escalated_from, t.suggestion["confidence"]) for t in everyone} == {(BOT, 0.2)}
    assert (await box.timeline(process))[0].allowed_to == ["alice", "bob", "carol", "mona"]

    await (await tasks(box, "alice")).reassign((await task_of(box, "alice")).id, "dana")
    assert await box.approvers(process) == ["bob", "carol", "dana", "mona"]
    assert (await box.answer("carol", process, "approve")).resumed


async def test_an_escalated_task_follows_the_directory(sandbox):
    box, process = await started(sandbox, asking(AGENT, escalation_assignee="/groups/desk"))
    await answer(box, 0.2)
    for who, groups, approvers in [
        ("bob", ["desk"], ["bob"]),
        ("carol", ["desk"], ["bob", "carol"]),
        ("bob", [], ["carol"]),
        ("carol", [], []),
        ("bob", ["desk"], ["bob"]),
    ]:
        await save(box, who, groups=groups)
        assert await box.approvers(process) == approvers
        assert (await box.process(process)).unassigned is (not approvers)


async def test_where_several_must_answer_an_escalated_seat_stays_one_vote(sandbox):
    source = asking([AGENT, "/users/alice"], group_completion="all", escalation_assignee=REVIEWERS)
    box, process = await started(sandbox, source)
    await answer(box, 0.2)
    assert await box.approvers(process) == ["alice", "bob"]
    assert not (await box.answer("bob", process, "approve")).resumed
    assert (await box.answer("alice", process, "approve")).resumed


async def test_agents_do_not_pass_a_task_round_in_a_circle(sandbox):
    reserves = ["/agents/a", "/agents/b", AGENT]
    source = asking(AGENT, group_completion="all", escalation_assignee=reserves)
    box = await sandbox(source)
    for name in "ab":
        await save(box, name, kind="agent")
    process = await box.start("dev", "ask")
    for who in BOT, "a", "b":
        await answer(box, 0.2, who=who)
    assert await box.approvers(process) == ["b"]


async def test_an_agent_that_is_not_in_the_directory_needs_confidence_too(sandbox):
    box, _ = await started(sandbox, asking("/agents/{{ bot }}"), parameters={"bot": "new"})
    assert not (await answer(box, None, who="new")).resumed
    assert (await answer(box, 0.9, who="new")).resumed


async def test_an_unsure_agent_that_stands_in_leaves_the_task_with_its_holder(sandbox):
    box, process = await started(sandbox, asking(escalation_assignee="/users/dana"))
    await stand_in(box, BOT, "mona")
    task = await fresh(box, (await answer(box, 0.2)).task)
    assert (task.assignee, task.suggestion["confidence"]) == ("mona", 0.2)
    assert await box.approvers(process) == ["mona", BOT]
