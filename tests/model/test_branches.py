"""Parallel branches and forks."""

import pytest

from paraph.engine.errors import CommandNotAvailable, ExecutionFailed, InvalidInput
from tests.model.conftest import predicted, state, story, waits

PARALLEL = """
activities:
  Review:
    parallel: [Legal, Money]
    transitions:
      - { to: Sign }
      - { command: Withdraw, allow: starter, to: Rework, classifier: reverse }
      - { command: Note, allow: starter, to: Review, classifier: not_specified }
  Legal:
    transitions:
      - { command: Approve, allow: /users/bob, join: true }
      - { command: Return, allow: /users/bob, to: Rework, classifier: reverse }
  Money: { parallel: [Tax, Budget], transitions: [{ join: true }] }
  Tax:
    transitions:
      - { command: Approve, allow: /users/carol, join: true }
      - { command: Reject, allow: /users/carol, to: Rejected, classifier: reverse }
  Budget: { transitions: [{ command: Approve, allow: [/users/dev, /users/carol], join: true }] }
  Rework: { transitions: [{ command: Submit, allow: starter, to: Review }] }
  Sign: { transitions: [{ command: Sign, allow: /users/dana, to: Done }] }
"""


def forked(fork="true", ending="join: true, to: Collect"):
    return f"""
commands: {{ Rate: {{ inputs: {{ score: optional, amount: optional }} }} }}
activities:
  Start: {{ transitions: [{{ fork: {fork}, to: Expert }}, {{ to: Own }}] }}
  Own:
    task: {{ assignee: starter, due_in_seconds: 60, timeout_edge: Late }}
    transitions:
      - {{ outcome: approve, to: Collect }}
      - {{ outcome: reject, to: Shelved, classifier: reverse }}
  Late: {{ transitions: [{{ command: Go, allow: starter, to: Collect }}] }}
  Shelved: {{ transitions: [{{ command: Drop, allow: starter, to: Rejected }}] }}
  Collect:
    transitions:
      - {{ if: "process.open_branches == 0 && steps.Own != null", to: Done }}
  Expert:
    transitions:
      - {{ command: Rate, allow: /users/bob, {ending} }}
      - {{ command: Veto, allow: /users/bob, to: Shelved, classifier: reverse }}
"""


async def branch_names(box, process):
    return [wait.branch for wait in await waits(box, process) if wait.branch]


async def test_nested_branches_show_under_the_root_and_join_when_all_have_ended(running):
    box, process = await running(PARALLEL)
    assert await branch_names(box, process) == ["Legal", "Tax", "Budget"]
    assert await predicted(box, process) == [["bob"], ["carol"], ["carol", "dev"], [], ["dana"]]
    assert [item.process.id for item in await box.inbox("carol")] == [process.id]

    for who in "dev", "bob":
        assert (await box.execute(who, process, "Approve")).state == "Review"
    assert await predicted(box, process) == [["carol"], [], ["dana"]]
    assert (await box.execute("carol", process, "Approve")).state == "Sign"
    rows = [(row.branch, row.identity) for row in await box.timeline(process) if not row.pending]
    assert rows == [("Budget", "dev"), ("Legal", "bob"), ("Tax", "carol"), (None, None)]


async def test_a_command_that_two_branches_offer_needs_a_wait_id(running):
    box, process = await running(PARALLEL)
    with pytest.raises(InvalidInput, match="waitId"):
        await box.execute("carol", process, "Approve")
    *_, budget = await waits(box, process)
    await (await box.session("carol")).processes.execute(process.id, "Approve", wait_id=budget.id)
    assert await branch_names(box, process) == ["Legal", "Tax"]


async def test_a_rejection_deep_in_a_branch_ends_every_branch(running):
    box, process = await running(PARALLEL)
    tax = (await waits(box, process))[-2]
    await (await box.session("carol")).processes.execute(process.id, "Reject", wait_id=tax.id)
    assert await story(box, process) == [("Reject", "Tax", "Rejected")]
    assert (await box.process(process)).status == "finalized"
    assert await box.approvers(process) == []


@pytest.mark.parametrize(("who", "command"), [("bob", "Return"), ("alice", "Withdraw")])
async def test_coming_back_starts_every_branch_again(running, who, command):
    box, process = await running(PARALLEL)
    await box.execute("dev", process, "Approve")
    await box.execute(who, process, command)
    assert await box.approvers(process) == ["alice"]
    await box.execute("alice", process, "Submit")
    assert await branch_names(box, process) == ["Legal", "Tax", "Budget"]


async def test_a_self_loop_of_the_parent_leaves_its_branches_alone(running):
    box, process = await running(PARALLEL)
    await box.execute("bob", process, "Approve")
    before = await waits(box, process)
    await box.execute("alice", process, "Note")
    assert await waits(box, process) == before


async def test_an_edit_asks_a_branch_that_has_joined_again(running):
    box, process = await running(PARALLEL, amount=1)
    for who in "bob", "dev":
        await box.execute(who, process, "Approve")
    await box.edit(process, amount=2)
    assert sorted(await branch_names(box, process)) == ["Budget", "Legal", "Tax"]


async def test_a_join_does_not_outweigh_a_rejection_in_the_same_step(running):
    _, process = await running("""
activities:
  Start: { transitions: [{ fork: true, to: Pass }, { fork: true, to: Fail }] }
  Pass: { transitions: [{ join: true, to: Meet }] }
  Fail: { transitions: [{ exit: true, to: Rework }] }
  Meet: { transitions: [{ if: process.open_branches == 0, to: Done }] }
  Rework: { transitions: [{ command: Drop, allow: starter, to: Rejected }] }
""")
    assert process.state == "Rework"


async def test_a_decision_is_recorded_though_a_fork_that_it_starts_takes_over(running):
    box, process = await running("""
activities:
  Draft: { transitions: [{ command: Submit, allow: starter, to: Split }] }
  Split: { state: null, transitions: [{ fork: true, to: Screen }, { to: Done }] }
  Screen: { state: null, transitions: [{ exit: true, to: Rejected }] }
""")
    await box.execute("alice", process, "Submit")
    assert [row.kind for row in await box.timeline(process)] == ["decision", "move"]
    assert await state(box, process) == "Rejected"


async def test_the_forks_of_a_parallel_activity_start_once_its_branches_have_ended(running):
    box, process = await running("""
activities:
  Review: { parallel: [Legal], transitions: [{ fork: true, to: Audit }, { to: Sign }] }
  Legal: { transitions: [{ command: Approve, allow: /users/bob, join: true, to: Sign }] }
  Audit: { transitions: [{ command: File, allow: /users/dev, join: true }] }
  Sign: { transitions: [{ command: Sign, allow: /users/dana, to: Done }] }
""")
    assert await box.approvers(process) == ["bob"]
    await box.execute("bob", process, "Approve")
    assert await box.approvers(process) == ["dana", "dev"]


@pytest.mark.parametrize(
    ("merge", "merged"),
    [
        ("", {"amount": 1, "score": 7}),
        (", merge: {}", {"amount": 2, "score": 7}),
        (", merge: { only: [amount] }", {"amount": 2, "score": None}),
        (", merge: { except: [amount] }", {"amount": 1, "score": 7}),
    ],
)
async def test_a_fork_works_on_a_copy_and_merges_as_told(running, merge, merged):
    box, process = await running(forked(ending=f"join: true{merge}"), amount=1, score=None)
    process = await box.execute("bob", process, "Rate", amount=2, score=7)
    assert (process.state, process.parameters) == ("Own", merged)


async def test_a_fork_gets_only_what_it_copies_even_from_an_edit(running):
    text = forked("{ name: Opinion, copy: { except: [secret] } }")
    box, process = await running(text, secret=1, amount=1)
    await box.edit(process, secret=2, amount=2)
    step = await box.engine.node.stepper.open("default", process.id)
    assert step.state.branches[1].parameters == {"amount": 2}
    assert await branch_names(box, process) == ["Opinion"]


@pytest.mark.parametrize("is_parent_first", [True, False])
async def test_a_join_waits_for_the_last_of_parent_and_branch(running, is_parent_first):
    box, process = await running(forked())
    turns = [box.execute("bob", process, "Rate"), box.answer("alice", process, "approve")]
    await turns.pop(is_parent_first)
    assert await state(box, process) != "Done"
    await turns.pop()
    assert await state(box, process) == "Done"


async def test_an_exit_moves_the_parent_and_ends_its_task(running):
    box, process = await running(forked(ending="exit: true, to: Late"))
    assert (await box.execute("bob", process, "Rate")).state == "Late"
    assert [item.task for item in await box.inbox("alice")] == [None]


@pytest.mark.parametrize(("fork", "asked"), [("true", []), ("{ detached: true }", ["bob"])])
async def test_a_fork_ends_when_its_parent_turns_back_unless_detached(running, fork, asked):
    box, process = await running(forked(fork))
    await box.answer("alice", process, "reject")
    assert await box.approvers(process) == ["alice", *asked]
    await box.execute("alice", process, "Drop")
    assert await box.approvers(process) == []


async def test_a_fork_outlives_its_parents_timeout(running):
    box, process = await running(forked())
    await box.advance("2m")
    assert (await state(box, process), await box.approvers(process)) == ("Late", ["alice", "bob"])


async def test_after_an_edit_a_fork_that_had_joined_gives_its_verdict_again(running):
    box, process = await running(forked(), amount=1, score=None)
    await box.execute("bob", process, "Rate", score=9)
    await box.edit(process, amount=500)
    process = await box.execute("bob", process, "Rate", score=2)
    assert process.parameters == {"amount": 500, "score": 2}


async def test_a_self_loop_does_not_start_a_running_fork_twice(running):
    box, process = await running("""
activities:
  Open: { transitions: [{ fork: true, to: Expert }, { after: 1h, to: Open }] }
  Expert: { transitions: [{ command: Rate, allow: /users/bob, exit: true, to: Done }] }
""")
    await box.advance("3h")
    assert await branch_names(box, process) == ["Expert"]


async def test_branches_work_where_only_set_state_leads(running):
    box, process = await running("""
activities:
  Open: { transitions: [{ command: Close, allow: starter, to: Done }] }
  Check: { transitions: [{ command: Approve, allow: /users/bob, join: true }] }
  Appeal: { parallel: [Check], transitions: [{ to: Done }] }
  Orphan: { transitions: [{ join: true }] }
""")
    processes = (await box.admin()).processes
    with pytest.raises(InvalidInput, match="cannot be set"):
        await processes.set_state(process.id, "Check")
    with pytest.raises(ExecutionFailed, match="Orphan ends a branch"):
        await processes.set_state(process.id, "Orphan")
    await processes.set_state(process.id, "Appeal")
    assert (await box.execute("bob", process, "Approve")).state == "Done"


@pytest.mark.parametrize(
    ("leads_to", "asked"), [("Review", ["alice"]), ("Legal", ["alice", "dev"])]
)
async def test_rework_belongs_to_the_line_that_it_leads_back_to(running, leads_to, asked):
    box, process = await running(f"""
activities:
  Review: {{ parallel: [Legal, Tax], transitions: [{{ to: Done }}] }}
  Legal:
    transitions:
      - {{ command: Approve, allow: /users/bob, join: true }}
      - {{ command: Return, allow: /users/bob, to: Rework, classifier: reverse }}
  Tax: {{ transitions: [{{ command: Approve, allow: /users/dev, join: true }}] }}
  Rework: {{ transitions: [{{ command: Submit, allow: starter, to: {leads_to} }}] }}
""")
    await box.execute("bob", process, "Return")
    assert await box.approvers(process) == asked


@pytest.mark.parametrize("is_legal_done", ["steps.Legal != null", "cleared == true"])
async def test_after_an_edit_a_join_does_not_read_a_forks_old_result(running, is_legal_done):
    text = f"""
activities:
  Split:
    transitions:
      - {{ fork: true, to: Legal }}
      - {{ fork: true, to: Tax }}
      - {{ if: "{is_legal_done} && steps.Tax != null", to: Done }}
  Legal: {{ task: {{ assignee: /users/bob }}, transitions: [{{ to: Cleared }}] }}
  Cleared: {{ actions: [{{ set: {{ cleared: true }} }}], transitions: [{{ join: true }}] }}
  Tax: {{ task: {{ assignee: /users/dev }}, transitions: [{{ join: true }}] }}
"""
    box, process = await running(text, amount=1, cleared=None)
    await box.answer("bob", process, "approve")
    await box.edit(process, amount=2)
    assert (await box.answer("dev", process, "approve")).process.state == "Split"
    assert (await box.answer("bob", process, "approve")).process.state == "Done"


async def test_a_branch_that_runs_again_shows_no_earlier_approval_meanwhile(running):
    text = """
activities:
  Review:
    transitions:
      - { fork: true, to: Legal }
      - { command: Pay, allow: starter, if: steps.Legal.action == "approve", to: Done }
      - { command: Rework, allow: starter, to: Draft, classifier: reverse }
  Legal: { task: { assignee: /users/bob }, transitions: [{ join: true }] }
  Draft: { transitions: [{ command: Submit, allow: starter, to: Review }] }
"""
    box, process = await running(text)
    await box.answer("bob", process, "approve")
    await box.execute("alice", process, "Rework")
    await box.execute("alice", process, "Submit")
    with pytest.raises(CommandNotAvailable):
        await box.execute("alice", process, "Pay")
    await box.answer("bob", process, "approve")
    assert (await box.execute("alice", process, "Pay")).state == "Done"


async def test_a_join_at_a_hidden_activity_is_predicted_as_it_is_then_recorded(running):
    text = """
activities:
  Review: { transitions: [{ fork: true, to: Legal }, { after: 9d, to: Meet, classifier: reverse }] }
  Legal: { transitions: [{ command: Approve, allow: /users/bob, join: true, to: Meet }] }
  Meet: { state: null, transitions: [{ to: Done }] }
"""
    box, process = await running(text)
    predicted = (await box.timeline(process))[0]
    await box.execute("bob", process, "Approve")
    recorded = (await box.timeline(process))[0]
    assert (predicted.pending, recorded.pending) == (True, False)
    assert predicted.destination_state == recorded.destination_state == "Review"
