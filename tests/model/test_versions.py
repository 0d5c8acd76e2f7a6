"""Running processes and new versions of their scheme."""

import pytest

from paraph.engine.errors import Forbidden, NotFound
from tests.model.conftest import on_both, scheme, state, waits

ONE = """
activities:
  Review:
    auto_update: %s
    transitions: [{ command: Approve, allow: /users/bob, to: Vote }, { after: 2d, to: Rejected }]
  Vote:
    task: { assignee: /groups/directors, group_completion: all }
    transitions: [{ outcome: unsatisfied, to: Rejected }, { to: Done }]
"""
STAYS, UPDATES = ONE % "false", ONE % "true"
FORKS = """
activities:
  Start: { transitions: [{ fork: true, to: Expert }, { command: Go, allow: starter, to: Meet }] }
  Expert: { transitions: [{ command: Rate, allow: /users/bob, join: true, to: Meet }] }
  Meet: { transitions: [{ if: process.open_branches == 0, to: Done }] }
"""


async def deploy(box, text):
    admin = await box.admin()
    await admin.schemes.deploy(scheme(text))
    await box.engine.settle()
    return admin.admin


async def test_a_running_process_keeps_its_version_and_a_new_one_takes_the_newest(running):
    box, old = await running(STAYS)
    await deploy(box, STAYS.replace("bob", "carol"))
    new = await box.start("alice", "test")
    assert (await box.approvers(old), await box.approvers(new)) == (["bob"], ["carol"])


async def test_a_process_at_an_auto_update_activity_moves_on_with_its_wait_and_timer(running):
    box, process = await running(UPDATES)
    (before,) = await waits(box, process)
    await box.advance("1d")
    await deploy(box, UPDATES.replace("bob", "carol"))
    assert [(each.id, each.approvers) for each in await waits(box, process)] == [
        (before.id, ["carol"])
    ]
    assert "version 1 to version 2" in (await box.timeline(process))[0].comment
    await box.advance("1d")
    assert await state(box, process) == "Rejected"


async def test_a_process_updates_when_it_next_rests_at_such_an_activity(running):
    box, process = await running(UPDATES)
    await box.execute("bob", process, "Approve")
    await deploy(box, UPDATES.replace("bob", "carol"))
    assert (await box.process(process)).scheme_key == process.scheme_key
    await (await box.admin()).processes.set_state(process.id, "Review")
    assert await box.approvers(process) == ["carol"]


@on_both
async def test_a_dry_run_lists_what_would_not_fit_and_a_real_one_moves_the_rest(running):
    box, fits = await running(STAYS)
    misfit = await box.execute("bob", await box.start("alice", "test"), "Approve")
    admin = await deploy(box, STAYS.replace("bob", "carol").replace("Vote", "Board"))

    for dry_run, approver in (True, "bob"), (False, "carol"):
        result = await admin.migrate("test", dry_run=dry_run)
        assert (result.version, result.migrated) == (2, 1)
        assert [(each.process_id, each.reasons) for each in result.misfits] == [
            (misfit.id, ["It waits at Vote, which the new version does not have."])
        ]
        assert await box.approvers(fits) == [approver]
    assert await box.process(misfit) == misfit
    assert (await admin.migrate("test", dry_run=False)).migrated == 0


@pytest.mark.parametrize(
    ("newer", "reason"),
    [
        ("activities:\n  Review: { transitions: [{ to: Done }] }", "is now automatic"),
        ("activities:\n  Review: { final: true }", "is now final"),
        ("parameters: { cost: { type: number } }" + STAYS, "cost: This is required"),
        ("parameters: { amount: { type: string } }" + STAYS, "parameters.amount"),
        ('title: "{{ amount + [] }}"' + STAYS, "amount + []"),
    ],
)
@pytest.mark.parametrize("dry_run", [True, False])
async def test_a_misfit_says_why(running, newer, reason, dry_run):
    box, _ = await running(STAYS, amount=1)
    result = await (await deploy(box, newer)).migrate("test", dry_run=dry_run)
    assert result.migrated == 0
    assert reason in result.misfits[0].reasons[0]


@pytest.mark.parametrize(
    ("change", "asked"),
    [(("bob", "carol"), ["dev"]), (("task: {", "task: { title: Sure?,"), ["dana", "dev"])],
)
async def test_votes_stay_unless_the_task_now_asks_something_else(running, change, asked):
    box, process = await running(STAYS)
    await box.execute("bob", process, "Approve")
    await box.answer("dana", process, "approve")
    admin = await deploy(box, "parameters: { tier: { default: 1 } }" + STAYS.replace(*change))
    await admin.migrate("test", dry_run=False)
    assert await box.approvers(process) == asked
    assert (await box.process(process)).parameters == {"tier": 1}


async def test_a_fork_lives_on_through_a_stage_that_the_new_version_adds(running):
    box, process = await running(FORKS)
    added = "  Extra: { transitions: [{ command: Go, allow: starter, to: Meet }] }"
    admin = await deploy(box, FORKS.replace("starter, to: Meet", "starter, to: Extra") + added)
    await admin.migrate("test", dry_run=False)
    for _ in range(2):
        await box.execute("alice", process, "Go")
    assert (await state(box, process), await box.approvers(process)) == ("Meet", ["bob"])


async def test_named_processes_are_migrated_by_an_admin_alone(running):
    box, named = await running(STAYS)
    other, done = await box.start("alice", "test"), await box.start("alice", "test")
    await (await box.admin()).processes.cancel(done.id)
    admin = await deploy(box, STAYS.replace("bob", "carol"))
    result = await admin.migrate("test", [named.id, named.id, done.id, "typo"], dry_run=False)
    assert (result.migrated, {each.process_id for each in result.misfits}) == (1, {done.id, "typo"})
    assert await box.approvers(other) == ["bob"]
    with pytest.raises(NotFound):
        await admin.migrate("tset")
    with pytest.raises(Forbidden):
        await (await box.session("host", "service")).admin.migrate("test")
