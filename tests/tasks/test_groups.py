"""Rounds of several seats: the policies, and people who come and go."""

import pytest

from paraph.engine.errors import ExecutionFailed, Forbidden, LimitExceeded, TaskNotPending
from paraph.engine.limits import Limits
from paraph.engine.records import GroupProgress
from tests.tasks.kit import (
    APPROVALS_COUNT,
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
    scheme,
    stand_in,
    started,
    task_of,
    tasks,
)

THREE = ["bob", "carol", "mona"]
ALL = {"group_completion": "all"}
TWO = {"group_completion": "quorum", "group_quorum": 2}
COUNTED = {"response_condition": APPROVALS_COUNT}


def three(**policy):
    """Alice starts it, which leaves three reviewers."""
    return asking(REVIEWERS, restrict="starter", options=["approve", "reject", "abstain"], **policy)


# The policy, the answers of bob, carol and mona until one decides, the outcome, and its author.
ROUNDS = {
    "any: the first answer decides": ({}, "reject", "reject", "bob"),
    "any: one that does not count leaves it open": (COUNTED, "reject approve", "approve", "carol"),
    "any: none counts": (COUNTED, "reject reject abstain", "unsatisfied", "mona"),
    "all: they agree": (ALL, "approve approve approve", "approve", "mona"),
    "all: they agree to reject": (ALL, "reject reject reject", "reject", "mona"),
    "all: the first rejects": (ALL, "reject approve approve", "unsatisfied", "bob"),
    "all: the last dissent stands": (ALL, "reject abstain approve", "unsatisfied", "carol"),
    "all: one that does not count ends it": (ALL | COUNTED, "reject", "unsatisfied", "bob"),
    "quorum: two agree": (TWO, "approve approve", "approve", "carol"),
    "quorum: two disagree": (TWO, "reject approve", "unsatisfied", "bob"),
    "quorum: two of three count": (TWO | COUNTED, "approve reject approve", "approve", "mona"),
    "quorum: a rejection is no half": (TWO | COUNTED, "reject approve approve", "approve", "mona"),
    "quorum: one of three counts": (TWO | COUNTED, "approve reject reject", "unsatisfied", "mona"),
    "quorum: out of reach early": (TWO | COUNTED, "reject reject", "unsatisfied", "carol"),
    "quorum: answers that count need not agree": (
        TWO | {"response_condition": 'response.action != "reject"'},
        "abstain approve",
        "approve",
        "carol",
    ),
    "a condition reads the answers so far": (
        {"response_condition": "size(responses) == 2 && responses[0].completed_by == 'bob'"},
        "approve reject",
        "reject",
        "carol",
    ),
}


async def test_each_policy_decides_at_the_right_answer_with_its_real_author(sandbox):
    box = await sandbox()
    for name, (policy, answers, outcome, author) in ROUNDS.items():
        await box.install(three(**policy))
        process = await box.start("alice", "ask")
        given = dict(zip(THREE, answers.split(), strict=False))
        resumed = [(await box.answer(who, process, given[who])).resumed for who in given]
        assert resumed == [False] * (len(given) - 1) + [True], name

        read = await output(box, process)
        assert (read["outcome"], read["completed_by"]) == (outcome, author), name
        assert read["action"] == given[author], name
        assert read["task_path"].startswith(f"/users/{author}/"), name
        assert read["group"]["satisfied"] is (outcome != "unsatisfied"), name
        assert [(r["completed_by"], r["action"]) for r in read["group"]["responses"]] == [
            *given.items()
        ], name


async def test_each_member_has_a_task_that_shows_the_progress_and_left_overs_are_cancelled(sandbox):
    source = asking(REVIEWERS, **TWO, **COUNTED)
    box, process = await started(sandbox, source)
    seats = {task.assignee: task for task in await all_tasks(box, process)}
    assert sorted(seats) == ["alice", *THREE]
    assert len({task.path.split("/inbox/")[1] for task in seats.values()}) == 1
    assert seats["alice"].group == GroupProgress(4, 2, 0, 0, satisfied=False)

    await box.answer("mona", process, "approve")
    await box.answer("carol", process, "reject")
    assert (await fresh(box, seats["alice"])).group == GroupProgress(4, 2, 2, 1, satisfied=False)
    await box.answer("bob", process, "approve")

    left = await fresh(box, seats["alice"])
    assert (left.status, left.cancellation_reason) == ("cancelled", "group_completed")
    assert left.group == GroupProgress(4, 2, 3, 2, satisfied=True)
    responses = (await output(box, process))["group"]["responses"]
    assert [each["completed_by"] for each in responses] == ["mona", "carol", "bob"]
    assert await box.inbox("alice") == []
    with pytest.raises(TaskNotPending, match="group_completed"):
        await complete(box, "alice", left)
    assert [(row.trigger_name, row.destination_state) for row in await box.timeline(process)] == [
        ("approve", "Ask"),
        ("reject", "Ask"),
        ("approve", "Done"),
    ]


async def test_answers_with_no_options_always_agree(sandbox):
    box, process = await started(sandbox, asking("/groups/directors", task_type="review", **ALL))
    await box.answer("dana", process, {"action": "reject"})
    await box.answer("dev", process, None)
    assert (await output(box, process))["outcome"] == "review"

    await box.install(asking(task_type="review", for_each={"over": "[1, 2]"}))
    process = await box.start("dev", "ask")
    assert [(await box.answer("mona", process)).resumed for _ in range(2)] == [False, True]
    assert (await output(box, process))["outcome"] == "review"


async def test_a_quorum_may_be_a_template_but_must_be_a_count(sandbox):
    box = await sandbox(three(group_completion="quorum", group_quorum="{{ needed }}"))
    for needed in 3, 3.0, "3", "3.0":
        process = await box.start("alice", "ask", needed=needed)
        assert (await task_of(box, "bob", process)).group.required == 3
    for wrong in 0, -1, 1.5, True, None, "many", 10_001:
        with pytest.raises(ExecutionFailed, match="group_quorum must be a whole number"):
            await box.start("alice", "ask", needed=wrong)


async def test_a_failing_response_condition_takes_no_vote(sandbox):
    source = asking(REVIEWERS, task_type="review", response_condition="response.score > 3")
    box, process = await started(sandbox, source)
    with pytest.raises(ExecutionFailed):
        await box.answer("bob", process, {})
    assert (await box.answer("bob", process, {"score": 4})).resumed


async def test_a_seat_votes_once_and_a_real_person_votes_once(sandbox):
    box, process = await started(sandbox, three(**ALL), by="alice")
    bobs, carols, monas = [await task_of(box, who) for who in THREE]
    await stand_in(box, "bob", "carol")
    await complete(box, "bob", bobs)
    await complete(box, "admin", monas)
    for who in "bob", "admin":
        with pytest.raises(Forbidden, match="votes once"):
            await complete(box, who, carols)
    with pytest.raises(TaskNotPending):
        await complete(box, "mona", monas)
    for voter in "bob", "mona", "admin":
        with pytest.raises(Forbidden, match="already has a seat"):
            await (await tasks(box, "carol")).reassign(carols.id, voter)
    assert await box.approvers(process) == ["carol"]


async def test_a_seat_whose_holder_voted_in_another_waits_for_an_admin(sandbox):
    box, process = await started(sandbox, three(**ALL), by="alice")
    bobs, carols = await task_of(box, "bob"), await task_of(box, "carol")
    await stand_in(box, "bob", "carol")
    await complete(box, "bob", carols)
    await box.answer("mona", process, "approve")
    assert await box.inbox("bob") == []
    assert (await box.process(process)).unassigned

    await (await box.admin()).tasks.reassign(bobs.id, "dana")
    assert (await box.answer("dana", process, "approve")).resumed


async def test_coming_back_starts_a_fresh_round_in_which_old_votes_do_not_count(sandbox):
    task = {"assignee": REVIEWERS, "restrict": "starter"} | TWO
    ways = [{"outcome": "unsatisfied", "to": "Ask"}, {"to": "Done"}]
    source = scheme({"Ask": {"task": task, "transitions": ways}})
    box, process = await started(sandbox, source, by="alice")
    old = await task_of(box, "mona")
    await box.answer("bob", process, "approve")
    await box.answer("carol", process, "reject")

    new = await task_of(box, "mona")
    assert (new.path, new.group.responded) == (old.path.replace("-it0", "-it1"), 0)
    assert await box.approvers(process) == THREE
    with pytest.raises(TaskNotPending):
        await complete(box, "mona", old)
    assert not (await complete(box, "mona", new)).resumed
    assert (await box.answer("bob", process, "approve")).process.state == "Done"


async def test_joiners_get_a_seat_and_leavers_lose_theirs_with_an_event_and_no_step(sandbox):
    box, process = await started(sandbox, three(**ALL), by="alice")
    before, carols = await cursor(box), await task_of(box, "carol")
    await save(box, "carol", groups=[])
    with pytest.raises(Forbidden, match="no longer eligible"):
        await complete(box, "carol", carols)
    await save(box, "dana", groups=["reviewers"])

    assert await box.approvers(process) == ["bob", "dana", "mona"]
    assert await events(box, "carol", before, 1) == ["removed"]
    assert await events(box, "dana", before, 1) == ["added"]
    assert (await fresh(box, carols)).cancellation_reason == "no_longer_eligible"
    assert (await box.process(process)).version == process.version

    await save(box, "carol", groups=["reviewers"])
    again = await task_of(box, "carol")
    assert (again.id, again.group.required) == (carols.id, 4)


async def test_a_leavers_answer_stands_and_they_get_no_second_seat_on_return(sandbox):
    box, process = await started(sandbox, three(**TWO), by="alice")
    await box.answer("bob", process, "approve")
    for groups in [], ["reviewers"], []:
        await save(box, "bob", groups=groups)
        assert await box.approvers(process) == ["carol", "mona"]
    assert (await box.answer("carol", process, "approve")).resumed


@pytest.mark.parametrize("policy", [ALL, {"group_completion": "quorum", "group_quorum": 3}])
async def test_a_leaver_never_decides_a_round_and_an_admin_fills_the_seat(sandbox, policy):
    box, process = await started(sandbox, three(**policy, **COUNTED), by="alice")
    monas = await task_of(box, "mona")
    await box.answer("bob", process, "approve")
    await box.answer("carol", process, "approve")
    await save(box, "mona", groups=[])
    process = await box.process(process)
    assert (process.state, process.unassigned) == ("Ask", True)

    with pytest.raises(Forbidden):
        await (await tasks(box, "mona")).reassign(monas.id, "dana")
    with pytest.raises(Forbidden, match="no longer eligible"):
        await (await box.admin()).tasks.reassign(monas.id, "mona")
    assert not (await (await box.admin()).tasks.reassign(monas.id, "dana")).process.unassigned
    await box.answer("dana", process, "approve")
    assert (await output(box, process))["outcome"] == "approve"


async def test_a_quorum_that_leavers_put_out_of_reach_waits_for_a_joiner(sandbox):
    box, process = await started(sandbox, three(**TWO, **COUNTED), by="alice")
    await save(box, "carol", active=False)
    await save(box, "mona", active=False)
    assert not (await box.answer("bob", process, "approve")).resumed
    await save(box, "dana", groups=["reviewers"])
    assert (await box.answer("dana", process, "approve")).resumed


async def test_an_empty_group_approves_nothing(sandbox):
    box, process = await started(sandbox, asking("/groups/auditors", **ALL))
    assert (process.state, process.unassigned, await past(box, process)) == ("Ask", True, [])
    await save(box, "dana", groups=["auditors"])
    assert not (await box.process(process)).unassigned
    await save(box, "dana", groups=[])
    assert (await all_tasks(box, process))[0].group == GroupProgress(0, 1, 0, 0, satisfied=False)


async def test_a_task_for_one_person_follows_the_directory_and_stays_no_group(sandbox):
    box, process = await started(sandbox, asking("manager"), by="alice")
    await save(box, "alice", manager="dana")
    assert await box.approvers(process) == ["dana"]
    assert (await task_of(box, "dana")).group is None


async def test_an_assignee_who_has_left_leaves_a_seat_for_an_admin_to_fill(sandbox):
    box = await sandbox(asking())
    await save(box, "mona", active=False)
    process = await box.start("dev", "ask")
    (empty,) = await all_tasks(box, process)
    assert process.unassigned
    await (await box.admin()).tasks.reassign(empty.id, "dana")
    assert (await box.answer("dana", process, "approve")).resumed


async def test_a_group_past_the_limit_is_refused(sandbox):
    with pytest.raises(LimitExceeded, match="wait_identities"):
        await started(sandbox, asking(REVIEWERS), limits=Limits(wait_identities=3))
