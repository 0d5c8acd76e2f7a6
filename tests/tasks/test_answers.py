"""One task: what it carries, who may answer it and how, and what later steps read."""

import re

import pytest

from paraph.engine.clock import SECOND
from paraph.engine.errors import (
    CommandNotAvailable,
    Conflict,
    ExecutionFailed,
    Forbidden,
    InvalidInput,
    InvalidScheme,
    LimitExceeded,
    NotFound,
    TaskNotPending,
)
from tests.tasks.kit import (
    APPROVE,
    FORM,
    REJECT,
    REVIEWERS,
    all_tasks,
    asking,
    complete,
    fresh,
    output,
    past,
    scheme,
    started,
    task_of,
    tasks,
)


async def test_a_task_step_puts_a_pending_task_in_the_inbox_and_waits(sandbox):
    source = asking(
        title="Pay {{ sum }}?",
        description="For {{ process.started_by }}",
        priority=5,
        due_in_seconds=60,
        data={"sum": "{{ sum }}"},
        options=["pay", {"value": "hold", "label": "Hold {{ sum }}", "style": "danger"}],
    )
    box, process = await started(sandbox, source, parameters={"sum": 7})
    (item,) = await box.inbox("mona")
    task = item.task

    assert (process.status, process.state) == ("idled", "Ask")
    assert (task.task_type, task.title, task.description) == ("approval", "Pay 7?", "For dev")
    assert (task.assignee, task.status, task.priority) == ("mona", "pending", 5)
    assert (task.process.id, task.step_id, task.data) == (process.id, "Ask", {"sum": 7})
    assert [(o.value, o.label, o.style) for o in task.options] == [
        ("pay", "pay", None),
        ("hold", "Hold 7", "danger"),
    ]
    assert task.due_at == task.created_at + 60 * SECOND
    assert (item.title, item.priority, item.due_at) == (task.title, 5, task.due_at)
    assert task.group is task.response is task.completed_by is task.responded_at is None


async def test_each_run_has_its_own_path_and_a_task_is_found_by_id_or_path(sandbox):
    box, first = await started(sandbox, asking())
    second = await box.start("dev", "ask")
    one, other = await task_of(box, "mona", first), await task_of(box, "mona", second)
    assert re.fullmatch(r"/users/mona/inbox/task-Ask-[0-9a-f]{12}-it0", one.path)
    assert one.path != other.path

    mona = await tasks(box, "mona")
    assert await mona.get(one.path) == await mona.get(one.id) == one
    assert (await mona.complete(other.path, APPROVE)).task.id == other.id


async def test_completing_records_who_when_and_what_and_resumes_in_the_same_commit(sandbox):
    box, process = await started(sandbox, asking())
    task, answer = await task_of(box, "mona"), {"action": "approve", "comment": "Fine"}
    commits = box.engine.activity().commits
    done = await complete(box, "mona", task, answer)

    assert box.engine.activity().commits == commits + 1
    assert (done.resumed, done.process.status) == (True, "finalized")
    stored = await fresh(box, task)
    assert stored == done.task
    assert (stored.status, stored.completed_by, stored.response) == ("completed", "mona", answer)
    assert stored.responded_at > stored.created_at
    expected = answer | {"completed_by": "mona", "task_path": task.path, "outcome": "approve"}
    assert done.process.parameters == {"output": expected, "latest": expected}

    (row,) = await box.timeline(process)
    assert (row.kind, row.trigger_name, row.comment) == ("decision", "approve", "Fine")
    assert (row.identity, row.allowed_to, row.task_id) == ("mona", ["mona"], task.id)
    (sent,) = (await (await box.session("mona")).worklists.outbox()).nodes
    assert (sent.process.id, sent.last_approval) == (process.id, "approve")
    assert await box.inbox("mona") == []


async def test_other_types_take_any_acknowledgement_and_end_in_their_type(sandbox):
    box = await sandbox()
    for task_type, response, fields in [
        ("review", None, {}),
        ("action", {"ticket": 7}, {"ticket": 7}),
        ("sign_off-2", "seen", {"value": "seen"}),
        ("input", {"ticket": 7}, {"ticket": 7, "value": {"ticket": 7}}),
    ]:
        await box.install(asking(task_type=task_type))
        process = await box.start("dev", "ask")
        task = (await box.answer("mona", process, response)).task
        assert (task.task_type, task.options, task.response) == (task_type, [], response)
        added = {"completed_by": "mona", "task_path": task.path, "outcome": task_type}
        assert await output(box, process) == fields | added
        assert await past(box, process) == [("decision", task_type, "mona", None)]


async def test_a_scheme_with_a_task_that_cannot_work_is_refused(sandbox):
    box = await sandbox()

    def routed(outcomes, **task):
        ways = [{"outcome": each, "to": "Done"} for each in outcomes]
        return scheme({"Ask": {"task": {"assignee": REVIEWERS} | task, "transitions": ways}})

    for source, cause in [
        *((asking(task_type=slug), "task_type") for slug in ("Sign", "2nd", "a b", "a" * 65)),
        (asking(priority=6), "1 to 5"),
        (asking(group_completion="quorum"), "group_quorum"),
        (routed(["approve"]), "'reject' has no transition"),
        (routed(["approve", "reject"], group_completion="all"), "'unsatisfied' has no transition"),
        (routed(["approve"], response_condition="true"), "'unsatisfied' has no transition"),
    ]:
        with pytest.raises(InvalidScheme, match=cause):
            await box.install(source)

    await box.install(routed(["approve", "unsatisfied"], response_condition="true"))
    process = await box.start("dev", "ask")
    with pytest.raises(ExecutionFailed, match="no transition that takes the outcome 'reject'"):
        await box.answer("bob", process, "reject")
    assert {task.status for task in await all_tasks(box, process)} == {"pending"}


async def refusals(box, task, response):
    with pytest.raises(InvalidInput) as caught:
        await complete(box, "mona", task, response)
    assert (await fresh(box, task)).status == "pending"
    return {problem.path: problem.message for problem in caught.value.problems}


async def test_a_mistyped_option_is_refused_naming_the_options(sandbox):
    box, process = await started(sandbox, asking())
    task = await task_of(box, "mona")
    assert await refusals(box, task, {"action": "aprove"}) == {
        "response.action": "'aprove' is no option. The options are: approve, reject. "
        "Did you mean 'approve'?"
    }
    for wrong in None, {}, "approve", ["approve"], {"action": ["approve"]}, {"action": "Approve"}:
        assert list(await refusals(box, task, wrong)) == ["response.action"]
    assert list(await refusals(box, task, APPROVE | {"comment": 1})) == ["response.comment"]
    with pytest.raises(LimitExceeded, match="text_length"):
        await complete(box, "mona", task, APPROVE | {"comment": "x" * 10_001})
    assert await past(box, process) == []


async def test_a_form_is_checked_against_its_schema_with_the_path_of_each_fault(sandbox):
    box, process = await started(sandbox, asking(task_type="input", input_schema=FORM))
    task = await task_of(box, "mona")
    assert task.input_schema == FORM
    wrong = {"date": "2030-02-30", "lines": [{"count": 1}, {"count": "two"}]}
    assert set(await refusals(box, task, wrong)) == {"response.date", "response.lines.1.count"}
    assert await refusals(box, task, {}) == {"response.date": "This is required."}
    assert list(await refusals(box, task, None)) == ["response"]

    answer = {"date": "2030-02-01", "lines": [{"count": 2}]}
    await complete(box, "mona", task, answer)
    read = await output(box, process)
    assert (read["date"], read["value"]) == ("2030-02-01", answer)


async def test_an_input_may_be_a_single_value(sandbox):
    box, process = await started(sandbox, asking(task_type="input", input_schema={"minimum": 0}))
    assert list(await refusals(box, await task_of(box, "mona"), -1)) == ["response"]
    await box.answer("mona", process, 0)
    assert (await output(box, process))["value"] == 0


async def test_a_form_beside_options_holds_the_other_fields(sandbox):
    box, process = await started(sandbox, asking(input_schema=FORM | {"maxProperties": 1}))
    task = await task_of(box, "mona")
    assert set(await refusals(box, task, {})) == {"response.action", "response.date"}
    await complete(box, "mona", task, REJECT | {"comment": "Late", "date": "2030-02-01"})
    assert (await output(box, process))["outcome"] == "reject"


async def test_an_answer_cannot_forge_what_the_engine_adds(sandbox):
    box, _ = await started(sandbox, asking(task_type="input", input_schema=FORM))
    task = await task_of(box, "mona")
    for name in "completed_by", "task_path", "steps", "group", "outcome", "confidence", "value":
        forged = {"date": "2030-02-01", name: "dana"}
        assert list(await refusals(box, task, forged)) == [f"response.{name}"]


async def test_a_forms_own_fields_win_over_the_names_that_the_engine_adds(sandbox):
    fields = {"properties": {name: {"type": "string"} for name in ("outcome", "group", "value")}}
    form = {"allOf": [{"$ref": "#/$defs/audit"}], "$defs": {"audit": fields}}
    box, process = await started(sandbox, asking(REVIEWERS, task_type="input", input_schema=form))
    task = (await box.answer("bob", process, {"outcome": "passed"})).task
    expected = {"outcome": "passed", "completed_by": "bob", "task_path": task.path}
    assert await output(box, process) == expected


async def test_human_response_is_the_latest_answer_and_steps_keeps_each(sandbox):
    both = 'steps.Quote.action == "approve" && __human_response.action == "reject"'
    source = scheme(
        {
            "Quote": {"task": {"assignee": "/users/mona"}, "transitions": [{"to": "Pay"}]},
            "Pay": {
                "task": {"assignee": "/users/dana"},
                "transitions": [{"if": both, "to": "Split"}, {"to": "Other"}],
            },
        }
    )
    box, process = await started(sandbox, source)
    await box.answer("mona", process, "approve")
    assert (await box.answer("dana", process, "reject")).process.state == "Split"


async def test_only_the_assignee_or_an_admin_answers(sandbox):
    box, process = await started(sandbox, asking())
    task = await task_of(box, "mona")
    for who, roles, refusal in [
        ("bob", [], NotFound),
        ("dev", [], Forbidden),
        ("audit", ["auditor"], Forbidden),
        ("erp", ["service"], Forbidden),
    ]:
        with pytest.raises(refusal):
            await (await tasks(box, who, *roles)).complete(task.id, APPROVE)
    elsewhere = (await box.session("mona", "admin", tenant="other")).tasks
    assert await elsewhere.get(task.id) is await elsewhere.get(task.path) is None
    with pytest.raises(NotFound):
        await elsewhere.complete(task.id, APPROVE)

    await complete(box, "admin", task)
    assert await past(box, process) == [("decision", "approve", "admin", "mona")]
    assert (await output(box, process))["completed_by"] == "admin"


async def test_a_waiting_task_is_bypassed_by_no_command_and_only_by_an_admin(sandbox):
    box, process = await started(sandbox, asking())
    with pytest.raises(CommandNotAvailable):
        await box.execute("mona", process, "approve")
    with pytest.raises(Forbidden):
        await (await box.session("mona")).processes.set_state(process.id, "Done")
    await (await box.admin()).processes.set_state(process.id, "Done")
    assert [task.status for task in await all_tasks(box, process)] == ["cancelled"]


async def test_an_id_that_names_no_task_is_not_found(sandbox):
    box, _ = await started(sandbox, asking())
    real, admin = await task_of(box, "mona"), await tasks(box, "admin", "admin")
    for wrong in "", "7", "/users/mona/inbox/x", real.id + "9", real.id + "9" * 30, "f" * 16 + "-1":
        assert await admin.get(wrong) is None
        with pytest.raises(NotFound):
            await admin.complete(wrong, APPROVE)


async def test_a_task_is_answered_once_and_a_repeat_with_its_key_acts_no_more(sandbox):
    box, process = await started(sandbox, asking())
    task = await task_of(box, "mona")
    first = await complete(box, "mona", task, idempotency_key="k")
    assert await complete(box, "mona", task, idempotency_key="k") == first
    with pytest.raises(Conflict):
        await complete(box, "mona", task, REJECT, idempotency_key="k")
    with pytest.raises(TaskNotPending, match="Mona has"):
        await complete(box, "admin", task)
    assert len(await past(box, process)) == 1


async def test_tasks_are_listed_pending_first_then_by_priority_and_due_time(sandbox):
    box = await sandbox(asking(title="{{ t }}", priority="{{ p }}", due_in_seconds="{{ due }}"))
    for title, priority, due in [
        ("done", 5, 1),
        ("low", 1, 10),
        ("no date", "4", None),
        ("later", 4.0, 900),
        ("soon", 4, "60"),
    ]:
        process = await box.start("dev", "ask", t=title, p=priority, due=due)
        if title == "done":
            await box.answer("mona", process, "approve")
    mona, admin = await tasks(box, "mona"), await tasks(box, "admin", "admin")

    first = await mona.page(first=2)
    rest = await mona.page(after=first.end_cursor)
    order = ["soon", "later", "no date", "low", "done"]
    assert [task.title for task in first.nodes + rest.nodes] == order
    assert [task.title for task in (await mona.page(status=rest.nodes[-1].status)).nodes] == [
        "done"
    ]
    for whose in "mona", "*":
        assert [task.title for task in (await admin.page(whose)).nodes] == order
        with pytest.raises(Forbidden):
            await (await tasks(box, "bob")).page(whose)
    for wrong in 0, 6, 2.5, True, "high":
        with pytest.raises(ExecutionFailed, match="from 1 to 5"):
            await box.start("dev", "ask", t="", p=wrong, due=1)


async def test_data_and_response_are_for_the_assignee_the_starter_and_the_roles(sandbox):
    source = asking(REVIEWERS, group_completion="all", data={"salary": 9})
    box, process = await started(sandbox, source)
    task = (await box.answer("bob", process, APPROVE | {"note": "private"})).task
    for who, roles, reads in [
        ("bob", [], True),
        ("dev", [], True),
        ("audit", ["auditor"], True),
        ("carol", [], False),
    ]:
        theirs = await tasks(box, who, *roles)
        listed = next(t for t in (await theirs.of_process(process.id)).nodes if t.id == task.id)
        in_timeline = (await theirs.of_rows([task.id]))[task.id]
        for seen in listed, in_timeline, await theirs.get(task.id), await theirs.get(task.path):
            expected = ({"salary": 9}, task.response) if reads else (None, None)
            assert (seen.data, seen.response) == expected
    assert await (await tasks(box, "dana")).get(task.id) is None


async def test_task_changed_gives_the_task_as_it_stands_and_after_each_change(sandbox):
    box, process = await started(sandbox, asking())
    task = await task_of(box, "mona")
    with pytest.raises(NotFound):
        await anext((await box.session("bob")).events.task_changed(task.id))

    versions = (await box.session("dev")).events.task_changed(task.id)
    assert await anext(versions) == task
    await (await box.session("dev")).processes.add_comment(process.id, "This changes no task.")
    await (await tasks(box, "mona")).reassign(task.id, "dana")
    assert (await anext(versions)).assignee == "dana"
    await complete(box, "dana", task)
    assert (await anext(versions)).response == APPROVE
    await versions.aclose()
