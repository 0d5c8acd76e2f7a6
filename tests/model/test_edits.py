"""What is done to a running process from outside: edits, setState, refreshInbox and retry."""

import asyncio

import pytest

from paraph.engine.errors import CommandNotAvailable, Conflict, Forbidden, InvalidInput
from paraph.engine.plugins import Plugin
from tests.model.conftest import state, story, waits

STAGES = """
parameters:
  amount: { type: number }
  memo: { type: string, default: "", cosmetic: true }
  entries: { type: integer, default: 0 }
%s
activities:
  Draft: { transitions: [{ command: Submit, allow: starter, to: Manager }] }
  Manager:
    due: 2d
    actions: [{ set: { entries: "{{ entries + 1 }}" } }]
    transitions:
      - { command: Approve, allow: /users/mona, to: Directors }
      - { command: Return, allow: /users/mona, to: Draft, classifier: reverse }
      - { after: 3d, to: Rejected, classifier: reverse }
  Directors:
    task: { assignee: /groups/directors, group_completion: all, due_in_seconds: 600 }
    transitions: [{ outcome: unsatisfied, to: Rejected, classifier: reverse }, { to: Done }]
  Routing: { for_set_state: false, transitions: [{ to: Done }] }
  Release: { transitions: [{ to: Done }] }
"""
PLAIN = STAGES % ""
SENDS_BACK = STAGES % "on_change: [{ if: amount > previous.amount, to: Manager }]"
CHECKED = """
activities:
  Check:
    job: { run: Check, argument: "{{ amount }}", attempts: 1 }
    transitions: [{ if: steps.Check, to: Done }, { to: Rejected }]
"""


async def at(running, text, stage):
    box, process = await running(text, amount=100)
    await box.execute("alice", process, "Submit")
    if stage == "Directors":
        await box.execute("mona", process, "Approve")
    return box, await box.process(process), (await box.admin()).processes


def checking(check):
    plugin = Plugin()
    plugin.job("Check")(check)
    return [plugin]


@pytest.mark.parametrize("text", [PLAIN, SENDS_BACK], ids=["in place", "sent to where it is"])
async def test_an_edit_starts_the_wait_afresh_with_the_same_due_times(running, text):
    box, process, processes = await at(running, text, "Manager")
    (old,), (item,) = await waits(box, process), await box.inbox("mona")
    await box.advance("1d")
    await processes.set_parameters(process.id, {"amount": 200}, comment="VAT", on_behalf_of="bob")

    (new,) = await waits(box, process)
    assert (new.id != old.id, new.due_at) == (True, old.due_at)
    assert (await box.inbox("mona"))[0].id != item.id
    with pytest.raises(Conflict):
        await (await box.session("mona")).processes.execute(process.id, "Approve", wait_id=old.id)
    row = (await box.timeline(process))[1]
    assert (row.kind, row.identity, row.on_behalf_of, row.comment) == (
        "edit",
        "admin",
        "bob",
        "VAT",
    )
    await box.advance("2d")
    assert await state(box, process) == "Rejected"


@pytest.mark.parametrize(("amount", "stage"), [(101, "Manager"), (99, "Directors")])
async def test_on_change_sends_the_process_back_when_its_condition_holds(running, amount, stage):
    box, process, _ = await at(running, SENDS_BACK, "Directors")
    assert (await box.edit(process, amount=amount)).state == stage


async def test_on_change_never_sends_a_process_forward(running):
    box, process = await running(SENDS_BACK, amount=1)
    assert (await box.edit(process, amount=2)).state == "Draft"


async def test_a_cosmetic_edit_is_recorded_and_disturbs_nothing(running):
    box, process, _ = await at(running, STAGES % "on_change: [{ to: Manager }]", "Directors")
    await box.answer("dana", process, "approve")
    await box.edit(process, memo="typo", amount=100.0)
    assert (await box.answer("dev", process, "approve")).process.state == "Done"
    edits = [row.changes for row in await box.timeline(process) if row.kind == "edit"]
    assert edits == [{"memo": {"from": "", "to": "typo"}}]


async def test_an_edit_that_changes_nothing_is_no_step(running):
    box, process, _ = await at(running, PLAIN, "Manager")
    assert await box.edit(process, amount=100) == process


async def test_a_wrong_edit_is_refused_and_changes_nothing(running):
    box, process, processes = await at(running, PLAIN, "Manager")
    with pytest.raises(Conflict, match="at version 2, not 1"):
        await processes.set_parameters(process.id, {"amount": 1}, expected_version=1)
    with pytest.raises(InvalidInput, match="Did you mean 'amount'"):
        await box.edit(process, amont=1)
    with pytest.raises(InvalidInput, match=r"parameters\.amount"):
        await box.edit(process, amount="1")
    with pytest.raises(Forbidden):
        await (await box.session("alice")).processes.set_parameters(process.id, {"amount": 1})
    assert await box.process(process) == process

    await processes.set_parameters(process.id, {"amount": 1}, expected_version=2)
    await processes.set_state(process.id, "Done")
    with pytest.raises(Conflict, match="finalized, so it cannot be edited"):
        await box.edit(process, amount=2)


async def test_a_jobs_result_for_the_old_values_is_not_used(running):
    begun, may_end = asyncio.Event(), asyncio.Event()

    async def check(job):
        begun.set()
        await may_end.wait()
        return job.argument < 100

    may_end.set()
    box, _ = await running(CHECKED, plugins=checking(check), amount=1)
    begun.clear(), may_end.clear()
    processes = (await box.admin()).processes
    process = await processes.start("test", {"amount": 1})
    await begun.wait()
    await processes.set_parameters(process.id, {"amount": 5000})
    may_end.set()
    assert await state(box, process) == "Rejected"


async def test_a_failed_process_is_mended_by_an_edit_and_goes_on_at_the_retry(running):
    asked = []

    async def check(job):
        asked.append(job.argument)
        return 1 / job.argument > 0

    box, process = await running(CHECKED, plugins=checking(check), amount=0)
    assert (process.status, "ZeroDivisionError" in process.error) == ("failed", True)
    assert ((await box.edit(process, amount=4)).status, asked) == ("failed", [0])

    await (await box.admin()).processes.retry(process.id)
    process = await box.process(process)
    assert (process.state, process.error, asked) == ("Done", None, [0, 4])


@pytest.mark.parametrize(("amount", "asked"), [(1, ["dev"]), (2, ["dana", "dev"])])
async def test_votes_outlast_a_failure_but_not_an_edit_during_it(running, amount, asked):
    text = """
activities:
  Both: { parallel: [Vote, Slow], transitions: [{ to: Done }] }
  Vote:
    task: { assignee: /groups/directors, group_completion: all }
    transitions: [{ outcome: unsatisfied, to: Rejected }, { join: true }]
  Slow: { task: { assignee: /users/bob, due_in_seconds: 60 }, transitions: [{ join: true }] }
"""
    box, process = await running(text, amount=1)
    await box.answer("dana", process, "approve")
    await box.advance("2m")
    assert (await box.edit(process, amount=amount)).status == "failed"
    assert await box.approvers(process) == []
    await (await box.admin()).processes.retry(process.id)
    assert await box.approvers(process) == ["bob", *asked]


async def test_only_an_admin_retries_and_only_what_has_failed(running):
    box, process, processes = await at(running, PLAIN, "Directors")
    with pytest.raises(Conflict, match="nothing in it has failed"):
        await processes.retry(process.id)
    await box.advance("11m")
    with pytest.raises(Forbidden):
        await (await box.session("host", "service")).processes.retry(process.id)
    assert (await processes.retry(process.id)).status == "idled"
    await box.advance("9m")
    assert await box.approvers(process) == ["dana", "dev"]


@pytest.mark.parametrize(
    ("prevented", "kind", "entries"), [(False, "decision", 2), (True, "move", 1)]
)
async def test_set_state_refreshes_the_inbox_with_or_without_execution(
    running, prevented, kind, entries
):
    box, process, processes = await at(running, PLAIN, "Directors")
    process = await processes.set_state(process.id, "Manager", prevent_execution=prevented)
    assert (process.parameters["entries"], await box.approvers(process)) == (entries, ["mona"])
    row = (await box.timeline(process))[2]
    assert (row.kind, row.trigger_name, row.identity) == (kind, "SetState", "admin")
    outbox = await (await box.admin()).worklists.outbox()
    assert len(outbox.nodes) == (not prevented)


async def test_without_execution_no_automatic_transition_fires_and_no_job_runs(running):
    box, process, processes = await at(running, PLAIN, "Manager")
    parked = await processes.set_state(process.id, "Release", prevent_execution=True)
    assert (parked.state, parked.unassigned) == ("Release", True)
    assert (await processes.set_state(process.id, "Release")).state == "Done"

    asked = []
    plugins = checking(lambda job: asked.append(job.argument) or True)
    box, process = await running(CHECKED, plugins=plugins, amount=1)
    await (await box.admin()).processes.set_state(process.id, "Check", prevent_execution=True)
    assert ((await box.edit(process, amount=2)).state, asked) == ("Check", [1])


async def test_set_state_reopens_a_finished_or_failed_process_but_not_a_cancelled_one(running):
    box, process, processes = await at(running, PLAIN, "Directors")
    await box.advance("11m")
    mended = await processes.set_state(process.id, "Done")
    assert (mended.status, mended.error) == ("finalized", None)
    reopened = await processes.set_state(process.id, "Draft")
    assert (reopened.status, reopened.finished_at) == ("idled", None)
    assert (await story(box, process))[-1] == ("SetState", "Done", "Draft")

    for wrong, hint in ("Routing", "These can: Draft"), ("manager", "Did you mean 'Manager'"):
        with pytest.raises(InvalidInput, match=hint):
            await processes.set_state(process.id, wrong)
    with pytest.raises(Forbidden):
        await (await box.session("host", "service")).processes.set_state(process.id, "Done")
    await processes.cancel(process.id)
    with pytest.raises(Conflict):
        await processes.set_state(process.id, "Draft")


async def test_refresh_inbox_follows_a_change_outside_and_writes_only_the_difference(running):
    plugin, owners = Plugin(), ["bob", "carol"]
    plugin.identities("Owners")(lambda process, value: owners)
    text = """
actors: { Owner: { rule: Owners } }
activities:
  Review: { transitions: [{ command: Approve, allow: Owner, to: Done }] }
"""
    box, process = await running(text, plugins=[plugin])
    (before,), admin = await box.inbox("bob"), await box.admin()
    owners[1] = "dev"
    assert "`refreshInbox`" in (await admin.worklists.explain(process.id, "dev")).reasons[-1]
    assert "grants nothing" in (await admin.worklists.explain(process.id, "carol")).reasons[-1]

    assert (await admin.processes.refresh_inbox(process.id)).version == process.version
    assert await box.approvers(process) == ["bob", "dev"]
    assert [(item.id, item.added_at) for item in await box.inbox("bob")] == [
        (before.id, before.added_at)
    ]


GATED = """
on_change: [{ if: amount > previous.amount, to: Gate }]
activities:
  Form:
    task: { task_type: input, assignee: starter }
    transitions: [{ to: Gate }]
  Gate:
    transitions:
      - { command: Ask, allow: starter, to: Legal }
      - { command: Redo, allow: starter, to: Form }
      - { command: Pay, allow: starter, if: steps.Legal.action == "approve", to: Paying }
  Legal:
    task: { assignee: /users/bob }
    transitions: [{ after: 1d, if: steps.Legal.action == "approve", to: Done }, { to: Gate }]
  Paying: { transitions: [{ if: steps.Form.iban == "CH1", to: Done }, { to: Rejected }] }
"""


async def approved_at_the_gate(running):
    box, process = await running(GATED, amount=5)
    await box.answer("alice", process, {"iban": "CH1"})
    await box.execute("alice", process, "Ask")
    await box.answer("bob", process, "approve")
    return box, process


@pytest.mark.parametrize("is_asked_again", [False, True])
async def test_going_back_forgets_the_approvals_ahead_and_keeps_what_came_before(
    running, is_asked_again
):
    box, process = await approved_at_the_gate(running)
    if is_asked_again:
        await box.execute("alice", process, "Ask")
    await box.edit(process, amount=9)
    with pytest.raises(CommandNotAvailable):
        await box.execute("alice", process, "Pay")
    await box.execute("alice", process, "Ask")
    await box.answer("bob", process, "approve")
    assert (await box.execute("alice", process, "Pay")).state == "Done"


async def test_a_wait_that_an_edit_starts_afresh_keeps_no_earlier_visits_approval(running):
    box, process = await approved_at_the_gate(running)
    await box.execute("alice", process, "Ask")
    await box.edit(process, amount=1)
    await box.advance("25h")
    assert await state(box, process) == "Legal"


@pytest.mark.parametrize(
    ("inputs", "asked"), [({"amount": 9}, ["carol", "dana", "dev"]), ({"memo": "x"}, ["dev"])]
)
async def test_a_command_that_edits_in_one_branch_asks_the_others_again(running, inputs, asked):
    text = """
parameters: { amount: { type: number }, memo: { default: "", cosmetic: true } }
commands: { Amend: { inputs: { amount: optional, memo: optional } } }
activities:
  All: { parallel: [Vote, Check, Own], transitions: [{ to: Done }] }
  Vote:
    task: { assignee: /groups/directors, group_completion: all }
    transitions: [{ outcome: unsatisfied, to: Rejected }, { join: true }]
  Check: { transitions: [{ command: Approve, allow: /users/carol, join: true }] }
  Own:
    transitions:
      - { command: Amend, allow: starter, to: Own }
      - { command: Confirm, allow: starter, join: true }
"""
    box, process = await running(text, amount=1)
    await box.answer("dana", process, "approve")
    await box.execute("carol", process, "Approve")
    await box.execute("alice", process, "Amend", **inputs)
    assert await box.approvers(process) == ["alice", *asked]
