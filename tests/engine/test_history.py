"""The timeline: what happened, what is predicted, and the technical log beside it."""

import pytest

from paraph import Plugin
from paraph.engine.errors import Forbidden, InvalidInput
from tests.engine.approvals import (
    DONE,
    at_the_directors,
    begin,
    branches,
    calls,
    command,
    completed,
    lists,
    predicted,
    purchase,
    review,
    save,
    scheme,
)
from tests.engine.approvals import box as box
from tests.engine.approvals import database_url as database_url

DIRECTORS = ("DirectorReview", "Approved", ["dana", "dev"])


def told(rows):
    return [
        (row.kind, row.initial_state, row.destination_state, row.trigger_name, row.identity)
        for row in rows
    ]


async def test_a_timeline_is_the_completed_stages_and_then_the_predicted_ones(box):
    process, before = await purchase(box), box.clock.now()
    await box.execute("mona", process, "Approve", comment="Within budget")

    done, ahead = await box.timeline(process)

    assert told([done]) == [("decision", "ManagerReview", "DirectorReview", "Approve", "mona")]
    assert (done.sort, done.comment, done.allowed_to) == (1, "Within budget", ["mona"])
    assert before < done.transition_time < box.clock.now()
    assert (ahead.sort, ahead.pending, ahead.allowed_to) == (2, True, ["dana", "dev"])
    assert {ahead.transition_time, ahead.trigger_name, ahead.identity, ahead.comment} == {None}


async def test_a_predicted_stage_keeps_its_id_and_place_when_it_is_completed(box):
    process = await purchase(box)
    before = [(row.id, row.sort, row.allowed_to) for row in await box.timeline(process)]
    await box.execute("mona", process, "Approve")
    await box.execute("dev", process, "Approve")
    assert [(row.id, row.sort, row.allowed_to) for row in await completed(box, process)] == before


async def test_another_route_replaces_the_predictions_and_keeps_the_completed_rows(box):
    process = await box.execute("mona", await purchase(box), "Return")
    assert (await predicted(box, process))[-1] == DIRECTORS
    await box.execute("alice", process, "Resubmit", amount=900)
    assert await predicted(box, process) == [("ManagerReview", "Approved", ["mona"])]
    returned, resubmitted = await completed(box, process)
    assert (returned.sort, returned.destination_state) == (1, "Rework")
    assert (resubmitted.sort, resubmitted.changes) == (2, {"amount": {"from": 1500, "to": 900}})


async def test_of_two_routes_between_the_same_states_history_records_the_one_taken(sandbox):
    box, process = await begin(sandbox, review(command(), command("Overrule", "/groups/directors")))
    assert await predicted(box, process) == [("Review", "Done", ["mona"])]
    await box.execute("dev", process, "Overrule")
    rows = [(row.trigger_name, row.identity, row.allowed_to) for row in await box.timeline(process)]
    assert rows == [("Overrule", "dev", ["dana", "dev"])]


async def test_a_completed_row_keeps_who_was_eligible_while_a_prediction_follows_changes(box):
    process = await at_the_directors(box)
    await save(box, "alice", manager="bob")
    await save(box, "dev", groups=[])
    assert [row.allowed_to for row in await box.timeline(process)] == [["mona"], ["dana"]]


async def test_an_automatic_move_and_a_timer_are_nobodys_approval(sandbox):
    stages = {
        "Review": [command(to="Booking")],
        "Booking": [{"to": "Cooling"}],
        "Cooling": [{"after": "1h", "timer": "Cooled", "to": "Done"}],
    }
    box, process = await begin(sandbox, scheme(stages))
    await box.execute("mona", process, "Approve", comment="Mine alone")
    await box.advance("1h")
    rows = await box.timeline(process)
    assert told(rows) == [
        ("decision", "Review", "Booking", "Approve", "mona"),
        ("move", "Booking", "Cooling", None, None),
        ("move", "Cooling", "Done", "Cooled", None),
    ]
    assert [row.comment for row in rows] == ["Mine alone", None, None]
    assert (await (await lists(box, "mona")).outbox()).nodes[0].approval_count == 1


async def test_an_activity_with_no_state_is_in_the_technical_log_but_is_no_stage(sandbox):
    routing = {"state": None, "transitions": [{"to": "Done"}]}
    box, process = await begin(sandbox, scheme({"Review": [command(to="Route")], "Route": routing}))
    assert await predicted(box, process) == [("Review", "Done", ["mona"])]
    await box.execute("mona", process, "Approve")
    assert told(await box.timeline(process)) == [("decision", "Review", "Done", "Approve", "mona")]
    log = await (await lists(box, "alice")).transitions(process.id)
    fired = [(each.from_activity, each.to_activity, each.trigger_name) for each in log.nodes]
    assert fired == [("Review", "Route", "Approve"), ("Route", "Done", None)]


@pytest.mark.parametrize(("prevents", "kind", "count"), [(False, "decision", 1), (True, "move", 0)])
async def test_set_state_is_a_decision_only_with_execution_and_always_renews_predictions(
    box, prevents, kind, count
):
    process, admin = await purchase(box), await box.admin()
    await admin.processes.set_state(process.id, "DirectorReview", prevent_execution=prevents)
    row = (kind, "ManagerReview", "DirectorReview", "SetState", "admin")
    assert told(await completed(box, process)) == [row]
    assert await predicted(box, process) == [DIRECTORS]
    assert await (await admin.worklists.outbox()).total_count() == count


async def test_edits_comments_and_cancelling_have_kinds_of_their_own_and_no_outbox(box):
    process, alice = await purchase(box), await box.session("alice")
    host = await calls(box, "host", "service")
    await host.set_parameters(process.id, {"amount": 20}, on_behalf_of="alice", comment="Typo")
    await alice.processes.add_comment(process.id, "Not needed")
    await alice.processes.cancel(process.id)
    rows = await box.timeline(process)
    assert [(row.kind, row.identity, row.on_behalf_of, row.comment) for row in rows] == [
        ("edit", "host", "alice", "Typo"),
        ("comment", "alice", None, "Not needed"),
        ("cancellation", "alice", None, None),
    ]
    assert rows[0].changes == {"amount": {"from": 1500, "to": 20}}
    assert (await alice.worklists.outbox()).nodes == (await alice.worklists.history()).nodes == []


async def test_the_rows_of_branches_belong_to_the_root_process(sandbox):
    box, process = await begin(sandbox, branches())
    await box.execute("carol", process, "Approve")
    rows = [(row.branch, row.allowed_to, row.pending) for row in await box.timeline(process)]
    assert rows[:2] == [("Finance", ["carol"], False), ("Legal", ["bob"], True)]
    (row,) = (await (await lists(box, "carol")).history()).nodes
    assert row.process.id == process.id


@pytest.mark.parametrize(
    "first",
    [
        [
            {"command": "Approve", "allow": "/users/mona", "fork": True, "to": "Side"},
            command(to="Main"),
        ],
        [command(to="Split")],
        {
            "task": {"task_type": "action", "assignee": "/users/mona"},
            "transitions": [{"fork": True, "to": "Side"}, {"to": "Main"}],
        },
    ],
    ids=["with a command", "on entering", "after a task"],
)
async def test_a_fork_is_predicted_from_the_moment_when_it_would_start(sandbox, first):
    stages = {
        "First": first,
        "Split": {"state": None, "transitions": [{"fork": True, "to": "Side"}, {"to": "Main"}]},
        "Side": [{"command": "Note", "allow": "/users/bob", "join": True}],
        "Main": [command(allow="/users/dana")],
    }
    box, process = await begin(sandbox, scheme(stages))
    assert [row[2] for row in await predicted(box, process)] == [["mona"], ["bob"], ["dana"]]


async def test_an_identitys_history_is_their_decisions_latest_first_with_no_predictions(box):
    first, second = await at_the_directors(box), await purchase(box)
    await box.execute("mona", second, "Reject")
    page = await (await lists(box, "mona")).history()
    rows = [(row.process.id, row.trigger_name) for row in page.nodes]
    assert (rows, await page.total_count()) == ([(second.id, "Reject"), (first.id, "Approve")], 2)
    assert (await (await lists(box, "dana")).history()).nodes == []


async def test_a_prediction_takes_only_direct_transitions_and_stops_where_it_has_been(sandbox):
    stages = {
        "One": [command("Drop", classifier="reverse"), command(to="Two")],
        "Two": [command("Hold", classifier="not_specified"), command(to="One")],
    }
    box, process = await begin(sandbox, scheme(stages))
    assert await predicted(box, process) == [("One", "Two", ["mona"]), ("Two", "One", ["mona"])]
    assert not (await (await calls(box, "alice")).preview("doc")).complete


async def test_predict_replaces_a_condition_in_the_prediction_only(sandbox):
    ways = [command(when="true", predict=False, to="Real"), command(when="false", predict=True)]
    box, process = await begin(sandbox, scheme({"Review": ways, "Real": DONE}))
    assert await predicted(box, process) == [("Review", "Done", ["mona"])]
    assert (await box.execute("mona", process, "Approve")).state == "Real"


async def test_predicting_runs_no_action_or_job_and_changes_nothing(sandbox):
    plugin, ran = Plugin(), []
    plugin.action("Total")(lambda *_: ran.append("action"))
    plugin.job("Send")(lambda _: ran.append("job"))
    booking = {"actions": ["Total"], "job": {"run": "Send"}, "transitions": [{"to": "Done"}]}
    source = scheme({"Review": [command(to="Booking")], "Booking": booking})
    box, process = await begin(sandbox, source, plugins=[plugin])
    assert await predicted(box, process) == [
        ("Review", "Booking", ["mona"]),
        ("Booking", "Done", []),
    ]
    assert (await box.process(process), ran) == (process, [])


async def test_a_failure_only_shortens_the_prediction_and_only_while_it_lasts(sandbox):
    plugin, budget = Plugin(), {}
    plugin.condition("HasBudget")(lambda *_: budget["left"] > 0)
    stages = {"One": [command(to="Two")], "Two": [command(when={"condition": "HasBudget"})]}
    box, process = await begin(sandbox, scheme(stages), plugins=[plugin])
    assert await predicted(box, process) == [("One", "Two", ["mona"])]
    budget["left"] = 1
    assert await predicted(box, process) == [("One", "Two", ["mona"]), ("Two", "Done", ["mona"])]


async def test_a_stage_is_predicted_even_if_the_hidden_step_after_it_cannot_be(sandbox):
    routing = {"state": None, "transitions": [{"if": "input.total > 1", "to": "Done"}]}
    box, process = await begin(sandbox, scheme({"Review": [command(to="Route")], "Route": routing}))
    assert await predicted(box, process) == [("Review", "Review", ["mona"])]


async def test_a_preview_gives_the_predicted_stages_and_starts_nothing(box):
    alice = await box.session("alice")
    preview = await alice.processes.preview("purchase", {"item": "Laptop", "amount": 1500})
    assert (await alice.worklists.processes()).nodes == []
    rows = await predicted(box, await purchase(box))
    assert [(each.state, each.allowed_to) for each in preview.stages] == [row[::2] for row in rows]
    assert preview.complete


async def test_a_preview_is_refused_as_the_start_would_be(box):
    alice = await calls(box, "alice")
    with pytest.raises(InvalidInput, match="amount: This is required"):
        await alice.preview("purchase", {"item": "Pen"})
    with pytest.raises(Forbidden):
        await alice.preview("purchase", {"item": "Pen", "amount": 1}, on_behalf_of="bob")


@pytest.mark.parametrize(
    ("read", "field", "expected"),
    [
        ({"list": "inbox"}, "identity_id", ["mona"]),
        ({"list": "inbox", "identity_id": "mona"}, "available_commands", [["Approve"]] * 2),
        ({"list": "inbox", "identity_id": "mona", "page": 2, "page_size": 1}, "title", ["doc"]),
        ({"list": "outbox", "identity_id": "mona"}, "approval_count", [1]),
        ({"list": "history"}, "destination_state", ["Two"]),
        ({"list": "history", "identity_id": "dana"}, "sort", []),
    ],
)
async def test_a_scheme_can_read_a_worklist_into_a_parameter(sandbox, read, field, expected):
    reading = DONE | {"actions": [{"read": read | {"into": "rows"}}]}
    stages = {"One": [command(to="Two")], "Two": [command()], "Done": reading}
    box, process = await begin(sandbox, scheme(stages))
    await box.start("alice", "doc")
    await box.execute("mona", process, "Approve")
    process = await box.execute("mona", process, "Approve")
    assert [row[field] for row in process.parameters["rows"]] == expected
