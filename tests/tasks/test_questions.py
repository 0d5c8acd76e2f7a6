"""createTask: asking someone, about a process or outside any."""

import asyncio

import pytest

from paraph.engine.errors import Conflict, Forbidden, InvalidInput, NotFound, TaskNotPending
from tests.tasks.kit import (
    APPROVE,
    FORM,
    REVIEWERS,
    asking,
    complete,
    cursor,
    events,
    fresh,
    past,
    save,
    stand_in,
    started,
    task_of,
    tasks,
)


async def test_a_task_outside_any_process_is_in_the_inbox_but_in_no_outbox_or_timeline(sandbox):
    box = await sandbox()
    before, dev, mona = await cursor(box), await tasks(box, "dev"), await box.session("mona")
    (task,) = await dev.create("/users/mona", "Deploy {{ now }}?", data={"build": 7}, priority=5)
    assert (task.title, task.process, task.step_id) == ("Deploy {{ now }}?", None, None)
    assert [option.value for option in task.options] == ["approve", "reject"]
    assert (task.created_by, task.data, task.priority) == ("dev", {"build": 7}, 5)
    assert (await mona.tasks.page()).nodes == [await task_of(box, "mona")] == [task]
    assert await (await tasks(box, "bob")).get(task.id) is None
    with pytest.raises(Forbidden):
        await dev.complete(task.id, APPROVE)

    done = await mona.tasks.complete(task.path, APPROVE)
    assert (done.process, done.resumed) == (None, False)
    assert (await dev.get(task.id)).response == APPROVE
    assert await events(box, "mona", before, 2) == ["added", "removed"]
    assert (await mona.worklists.outbox()).nodes == (await mona.worklists.history()).nodes == []
    admin = await box.admin()
    assert (await admin.worklists.processes()).nodes == await admin.events.process_events() == []


async def test_the_asker_waits_for_the_answer_from_another_node(sandbox):
    box = await sandbox(poll_seconds=0.01)
    other, dev = await sandbox(clock=box.clock), await box.session("dev")
    (task,) = await dev.tasks.create("mona", "When?", task_type="input", input_schema=FORM)
    waiting = asyncio.create_task(dev.events.answer(task.id))
    with pytest.raises(InvalidInput, match=r"response\.date"):
        await complete(other, "mona", task, {})
    assert not waiting.done()
    await complete(other, "mona", task, {"date": "2030-02-01"})
    assert (await asyncio.wait_for(waiting, 30)).response == {"date": "2030-02-01"}
    assert (await dev.events.answer(task.id)).completed_by == "mona"


async def test_a_question_expires_and_leaves_its_process_alone(sandbox):
    box, process = await started(sandbox, asking())
    dev = await box.session("dev")
    for about in None, process.id:
        (task,) = await dev.tasks.create("bob", "Now?", due_in_seconds=60, process_id=about)
        await box.advance("1m")
        assert ((await dev.events.answer(task.id)).status, await box.inbox("bob")) == (
            "expired",
            [],
        )
        with pytest.raises(TaskNotPending):
            await complete(box, "bob", task)
    assert (await box.process(process)).status == "idled"


async def test_a_group_is_asked_by_a_role_and_its_first_answer_ends_the_others(sandbox):
    box = await sandbox()
    with pytest.raises(Forbidden, match="service or admin"):
        await (await tasks(box, "dev")).create(REVIEWERS, "Who can help?")
    erp = await tasks(box, "erp", "service")
    danas, devs = await erp.create("/groups/directors", "Which?", options=["this", "that"])
    await save(box, "erik", groups=["directors"])
    await complete(box, "erik", await task_of(box, "erik"), {"action": "that"})
    for task in danas, devs:
        assert (await fresh(box, task)).cancellation_reason == "group_completed"


async def test_a_question_about_a_process_shows_in_its_timeline_and_disturbs_no_wait(sandbox):
    box, process = await started(sandbox, asking(REVIEWERS, group_completion="all"))
    await box.answer("bob", process, "approve")
    monas = await task_of(box, "mona")
    (task,) = await (await tasks(box, "mona")).create(
        "dana", "What is the limit?", process_id=process.id, task_type="input"
    )
    assert not (await complete(box, "dana", task, "It is 5,000.")).resumed

    assert await task_of(box, "mona") == await fresh(box, monas)
    assert (await fresh(box, monas)).group.responded == 1
    assert (await past(box, process))[1:] == [
        ("comment", "Question", "mona", None),
        ("comment", "Answer", "dana", None),
    ]
    assert (await (await box.session("dana")).worklists.outbox()).nodes == []
    # The response is not for every participant, so the timeline does not repeat it.
    comments = [row.comment for row in await box.timeline(process)]
    assert comments[1:3] == ["What is the limit?", None]
    for who, response in ("mona", "It is 5,000."), ("dev", "It is 5,000."), ("carol", None):
        assert (await (await tasks(box, who)).get(task.id)).response == response


async def test_only_a_participant_asks_about_a_process_and_only_while_it_runs(sandbox):
    box, process = await started(sandbox, asking())
    for who, roles, refusal in ("bob", [], NotFound), ("audit", ["auditor"], Forbidden):
        with pytest.raises(refusal):
            await (await tasks(box, who, *roles)).create("dana", "Why?", process_id=process.id)
    mona = await tasks(box, "mona")
    (task,) = await mona.create("dana", "Why?", process_id=process.id)
    await box.answer("mona", process, "approve")
    assert (await fresh(box, task)).cancellation_reason == "process_finalized"
    with pytest.raises(Conflict):
        await mona.create("dana", "Why?", process_id=process.id)


async def test_nobody_answers_their_own_question_by_a_side_door(sandbox):
    box = await sandbox()
    dev = await tasks(box, "dev")
    (task,) = await dev.create("mona", "May I?")
    await stand_in(box, "dev", "mona")
    assert await box.inbox("dev") == []
    with pytest.raises(Forbidden):
        await dev.complete(task.id, APPROVE)
    with pytest.raises(Forbidden):
        await (await tasks(box, "mona")).reassign(task.id, "dev")

    await stand_in(box, "bob", "mona")
    assert (await complete(box, "bob", await task_of(box, "bob"))).task.completed_by == "bob"


async def test_a_question_that_cannot_work_is_refused_with_the_field(sandbox):
    box = await sandbox()
    await save(box, "gone", active=False)
    erp = await tasks(box, "erp", "service")
    for wrong, path in [
        ({"assignee": "/teams/it"}, "assignee"),
        ({"assignee": "/users/"}, "assignee"),
        ({"assignee": "/groups/typo"}, "assignee"),
        ({"assignee": "gone"}, "assignee"),
        ({"title": " "}, "title"),
        ({"title": "a\x00"}, "title"),
        ({"task_type": "Sign off"}, "taskType"),
        ({"task_type": "review\n"}, "taskType"),
        ({"priority": 0}, "priority"),
        ({"options": ["yes", "yes"]}, "options"),
        ({"options": [{"label": "Yes"}]}, "options"),
        ({"input_schema": {"type": "strng"}}, "inputSchema.type"),
        ({"input_schema": {"$ref": "form.json"}}, "inputSchema.$ref"),
        ({"input_schema": {"properties": {"steps": {}}}}, "inputSchema"),
        ({"due_in_seconds": 0}, "dueInSeconds"),
    ]:
        with pytest.raises(InvalidInput) as caught:
            await erp.create(**{"assignee": "mona", "title": "Well?"} | wrong)
        assert [problem.path for problem in caught.value.problems] == [path], wrong
    assert (await erp.page("*")).nodes == []
