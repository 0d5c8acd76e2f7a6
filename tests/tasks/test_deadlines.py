"""Expiry and reminders."""

import asyncio

import pytest

from paraph import Plugin
from paraph.engine.errors import TaskNotPending
from paraph.testing import Sandbox
from tests.conftest import DIRECTORY
from tests.tasks.kit import (
    REVIEWERS,
    all_tasks,
    asking,
    complete,
    cursor,
    events,
    fresh,
    past,
    race,
    scheme,
    started,
    task_of,
)

A_MINUTE = {"assignee": "/users/mona", "due_in_seconds": 60, "timeout_edge": "Late"}


async def test_expiry_takes_all_the_waits_tasks_and_then_the_timeout_edge(sandbox):
    source = asking(**A_MINUTE | {"assignee": REVIEWERS, "group_completion": "all"})
    box, process = await started(sandbox, source)
    await box.answer("bob", process, "approve")
    before, late = await cursor(box), await task_of(box, "carol")
    await box.advance("59s")
    assert (await box.process(process)).state == "Ask"

    await box.advance("1s")
    assert (await box.process(process)).state == "Late"
    statuses = sorted(task.status for task in await all_tasks(box, process))
    assert statuses == ["completed", "expired", "expired", "expired"]
    assert await events(box, "carol", before, 1) == ["removed"]
    assert (await past(box, process))[-1] == ("move", "Timeout", None, None)
    with pytest.raises(TaskNotPending, match="expired"):
        await complete(box, "carol", late)


async def test_with_no_timeout_edge_the_process_fails_and_a_retry_asks_again(sandbox):
    task = {"assignee": "/users/mona", "due_in_seconds": 60}
    source = scheme({"Ask": {"task": task, "on_error": "Other", "transitions": [{"to": "Done"}]}})
    box, process = await started(sandbox, source)
    first = await task_of(box, "mona")
    await box.advance("1m")
    process = await box.process(process)
    assert (process.status, process.state) == ("failed", "Ask")
    assert "no timeout_edge" in process.error
    assert ((await fresh(box, first)).status, await box.inbox("mona")) == ("expired", [])

    await (await box.admin()).processes.retry(process.id)
    assert (await task_of(box, "mona")).path.endswith("-it1")
    assert (await box.answer("mona", process, "approve")).process.state == "Done"


async def test_an_answer_after_the_due_time_is_refused_even_if_the_timer_is_late(sandbox):
    box, _ = await started(sandbox, asking(**A_MINUTE))
    task = await task_of(box, "mona")
    box.engine.node.scheduler.duties.clear()
    box.clock.advance("1m")
    with pytest.raises(TaskNotPending, match="expired at 2030-01-01T00:01:00"):
        await complete(box, "mona", task)
    assert (await fresh(box, task)).status == "pending"


async def test_an_answer_that_begins_in_time_but_would_commit_too_late_is_refused(sandbox):
    plugin = Plugin()

    @plugin.action("Dawdle")
    async def dawdle(process, argument):
        box.clock.advance("1m")

    source = scheme(
        {
            "Ask": {"task": A_MINUTE, "transitions": [{"to": "Done"}]},
            "Done": {"final": True, "actions": [{"run": "Dawdle"}]},
        }
    )
    box, process = await started(sandbox, source, plugins=[plugin])
    with pytest.raises(TaskNotPending, match="expired"):
        await box.answer("mona", process, "approve")
    assert (await box.process(process)).state == "Late"


async def test_an_answer_and_an_expiry_on_another_node_never_both_count(sandbox):
    box, process = await started(sandbox, asking(**A_MINUTE))
    task, ahead = await task_of(box, "mona"), await sandbox()
    ahead.clock.advance("2m")
    await race(complete(box, "mona", task), ahead.engine.settle())
    both = (await fresh(box, task)).status, (await box.process(process)).state
    assert both in [("completed", "Done"), ("expired", "Late")]
    assert len(await past(box, process)) == 1


async def test_a_deadline_that_passes_while_no_server_runs_fires_once(sandbox, database_url):
    async with Sandbox([asking(**A_MINUTE)], DIRECTORY, database_url=database_url) as stopped:
        process = await stopped.start("dev", "ask")
    stopped.clock.advance("1h")
    (box, _), _ = await race(*(sandbox(directory=None, clock=stopped.clock) for _ in range(2)))
    await wait_until_it_ends(box, process)
    assert await past(box, process) == [("move", "Timeout", None, None)]


async def wait_until_it_ends(box, process):
    versions = (await box.admin()).events.process_changed(process.id)
    async with asyncio.timeout(30):
        while (await anext(versions)).status == "idled":
            pass
    await versions.aclose()


@pytest.mark.parametrize(
    ("task", "way_out"),
    [
        ({"due_in_seconds": 60, "timeout_edge": "Route"}, {"after": "1d"}),
        ({}, {"after": "1m"}),
        ({}, {"command": "Skip", "allow": "starter"}),
    ],
    ids=["expiry", "timer", "command"],
)
async def test_a_visit_with_no_answer_does_not_inherit_an_earlier_approval(sandbox, task, way_out):
    approved = 'steps.Ask.action == "approve" || __human_response.action == "approve"'
    source = scheme(
        {
            "Ask": {
                "task": {"assignee": "/users/mona"} | task,
                "transitions": [way_out | {"to": "Route"}, {"to": "Ask"}],
            },
            "Route": {"transitions": [{"if": approved, "to": "Paid"}, {"to": "Unpaid"}]},
        }
    )
    box, process = await started(sandbox, source)
    await box.answer("mona", process, "approve")
    await box.advance("1m")
    if "command" in way_out:
        await box.execute("dev", process, "Skip")
    assert (await box.process(process)).state == "Unpaid"


async def test_reminders_go_to_those_who_have_not_answered(sandbox):
    source = asking("/groups/directors", group_completion="all", remind_every="1h")
    box, process = await started(sandbox, source)
    before = await cursor(box)
    await box.advance("1h")
    await box.answer("dev", process, "approve")
    await box.advance("1h")
    box.clock.advance("10h")  # as if no server ran: the ten that were missed come as one
    await box.answer("dana", process, "approve")

    assert await events(box, "dev", before, 2) == ["reminded", "removed"]
    assert await events(box, "dana", before, 4) == ["reminded"] * 3 + ["removed"]
    assert [row[0] for row in await past(box, process)] == ["decision"] * 2


async def test_a_reminder_whose_rule_fails_neither_moves_nor_fails_the_process(sandbox):
    plugin, people = Plugin(), [["mona"]]
    plugin.identities("Owner")(lambda process, value: people[0])
    task = {"assignee": "owner", "remind_every": "1h"}
    source = scheme(
        {"Ask": {"task": task, "on_error": "Other", "transitions": [{"to": "Done"}]}},
        actors={"owner": {"rule": "Owner"}},
    )
    box, process = await started(sandbox, source, plugins=[plugin])
    before = await cursor(box)
    people.clear()
    await box.advance("1h 2m")
    process = await box.process(process)
    assert (process.status, process.state) == ("idled", "Ask")

    people.append(["mona"])
    await box.advance("5m")
    assert await events(box, "mona", before, 1) == ["reminded"]
