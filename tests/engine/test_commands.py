"""Executing commands: which transition fires, what a command may carry, and each refusal."""

import jsonschema_rs
import pytest

from paraph import Limits, Plugin
from paraph.engine.errors import (
    AlreadyExists,
    CommandNotAvailable,
    Conflict,
    ExecutionFailed,
    Forbidden,
    InvalidInput,
    LimitExceeded,
    NotFound,
)
from tests.engine.approvals import (
    DONE,
    at_the_directors,
    begin,
    branches,
    calls,
    command,
    completed,
    lists,
    offered,
    possible,
    purchase,
    review,
    scheme,
)
from tests.engine.approvals import box as box
from tests.engine.approvals import database_url as database_url

AMOUNT = {"amount": {"type": "number", "default": 10}}
TAKES_AMOUNT = {"parameters": AMOUNT, "commands": {"Approve": {"inputs": {"amount": "optional"}}}}


async def wait_id(box, process):
    (wait,) = await (await box.admin()).worklists.waits(process.id)
    return wait.id


@pytest.mark.parametrize(("amount", "state"), [(1000, "Approved"), (1000.5, "DirectorReview")])
async def test_the_first_transition_whose_condition_holds_fires(box, amount, state):
    assert (await at_the_directors(box, amount=amount)).state == state


async def test_a_transition_that_is_not_for_the_caller_is_passed_over(sandbox):
    activities = {"Review": [command(allow="/users/dana", to="Fast"), command()], "Fast": DONE}
    box, process = await begin(sandbox, scheme(activities))
    assert (await box.execute("mona", process, "Approve")).state == "Done"


async def test_a_stranger_is_told_what_they_would_be_told_of_no_process(box):
    process, dev = await purchase(box), await calls(box, "dev")
    with pytest.raises(NotFound) as hidden:
        await dev.execute(process.id, "Approve")
    with pytest.raises(NotFound) as absent:
        await dev.execute("nothing", "Approve")
    assert str(hidden.value) == str(absent.value)


async def test_a_command_that_is_for_someone_else_is_forbidden(box):
    with pytest.raises(Forbidden, match=r"'Approve' at ManagerReview is not for Alice.*no command"):
        await box.execute("alice", await purchase(box), "Approve")


async def test_no_role_stands_in_for_allow(box):
    process = await purchase(box)
    with pytest.raises(Forbidden):
        await (await box.admin()).processes.execute(process.id, "Approve")


async def test_a_misspelt_command_is_refused_with_what_is_possible(box):
    hint = r"Did you mean 'Approve'\? You can execute 'Approve', 'Return', 'Reject'"
    with pytest.raises(CommandNotAvailable, match=hint):
        await box.execute("mona", await purchase(box), "approve")


async def test_a_command_none_of_whose_conditions_holds_is_not_available(sandbox):
    source = review(command(when="amount > 99"), command("Reject"), parameters=AMOUNT)
    box, process = await begin(sandbox, source)
    with pytest.raises(CommandNotAvailable, match=r"No condition.*You can execute 'Reject'\.$"):
        await box.execute("mona", process, "Approve")
    assert await box.process(process) == process


async def test_a_late_command_is_told_who_decided_first(box):
    process = await box.execute("dana", await at_the_directors(box), "Reject")
    with pytest.raises(CommandNotAvailable, match=r"finalized. Dana \(dana\) .* with 'Reject'"):
        await box.execute("dev", process, "Approve")


async def test_a_wait_that_has_ended_is_a_conflict_even_if_the_stage_came_round_again(box):
    process = await purchase(box)
    seen = await wait_id(box, process)
    await box.execute("mona", process, "Return")
    await box.execute("alice", process, "Resubmit", amount=900)
    with pytest.raises(Conflict, match=r"Mona \(mona\) .* with 'Return'.*can execute 'Approve'"):
        await (await calls(box, "mona")).execute(process.id, "Approve", wait_id=seen)


async def test_an_approval_of_values_that_were_edited_since_is_a_conflict(box):
    process = await purchase(box, 100)
    seen = await wait_id(box, process)
    await (await box.admin()).processes.set_parameters(process.id, {"amount": 999})
    with pytest.raises(Conflict, match="SetParameters"):
        await (await calls(box, "mona")).execute(process.id, "Approve", wait_id=seen)


async def test_the_wait_of_one_process_decides_nothing_in_another(box):
    one, other = await purchase(box), await purchase(box)
    with pytest.raises(Conflict):
        await (await calls(box, "mona")).execute(
            other.id, "Approve", wait_id=await wait_id(box, one)
        )


async def test_a_failing_condition_of_another_command_does_not_hide_a_refusal(sandbox):
    box, process = await begin(sandbox, review(command(when="x.y > 1")), {"x": {}})
    with pytest.raises(CommandNotAvailable, match="no 'Sign' at Review"):
        await box.execute("mona", process, "Sign")


async def test_a_cancelled_process_takes_no_command(box):
    process = await purchase(box)
    await (await calls(box, "alice")).cancel(process.id)
    with pytest.raises(CommandNotAvailable, match="cancelled"):
        await box.execute("mona", process, "Approve")


async def test_a_command_that_two_branches_offer_needs_its_wait(sandbox):
    box, process = await begin(sandbox, branches("/users/bob", "/users/bob"))
    with pytest.raises(InvalidInput, match=r"waitId.*\(Legal\).*\(Finance\)"):
        await box.execute("bob", process, "Approve")
    (item,) = await box.inbox("bob")
    bob = await calls(box, "bob")
    await bob.execute(process.id, "Approve", wait_id=item.available_commands[1].wait_id)
    assert [row.branch for row in await completed(box, process)] == ["Finance"]
    assert (await bob.execute(process.id, "Approve")).state == "Done"


async def test_a_self_loop_keeps_its_wait_unless_it_changes_a_parameter(sandbox):
    box, process = await begin(sandbox, review(command(to="Review"), **TAKES_AMOUNT))
    first = await wait_id(box, process)
    await box.execute("mona", process, "Approve", amount=10.0, comment="Seen")
    assert await wait_id(box, process) == first
    await box.execute("mona", process, "Approve", amount=11)
    assert await wait_id(box, process) != first


async def test_an_approver_cannot_change_the_amount_on_the_way(box):
    process = await purchase(box)
    with pytest.raises(InvalidInput, match="'Approve' does not take 'amount'"):
        await box.execute("mona", process, "Approve", amount=1)
    assert await box.process(process) == process


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"amount": "12"}, "parameters.amount"),
        ({"amount": None}, "parameters.amount"),
        ({"amount": -1}, "parameters.amount"),
        ({"amount": float("nan")}, "finite"),
        ({"amuont": 1}, "Did you mean 'amount'"),
        ({"steps": {}}, "engine's own names"),
        ({"completed_by": "dana"}, "engine's own names"),
        ({"comment": "a\0b"}, "U.0000"),
    ],
)
async def test_a_wrong_input_is_refused_by_name(box, inputs, message):
    process = await box.execute("mona", await purchase(box), "Return")
    with pytest.raises(InvalidInput, match=message):
        await box.execute("alice", process, "Resubmit", **inputs)


async def test_an_input_may_be_required_or_have_a_default(sandbox):
    inputs = {"code": "required", "note": {"default": "none"}}
    box, process = await begin(sandbox, review(command(), commands={"Approve": {"inputs": inputs}}))
    with pytest.raises(InvalidInput, match="code: This is required"):
        await box.execute("mona", process, "Approve")
    process = await box.execute("mona", process, "Approve", code=7)
    assert process.parameters == {"code": 7, "note": "none"}


async def test_permission_is_checked_before_inputs_are_merged(sandbox):
    source = review(
        command(allow="Approver"),
        actors={"Approver": {"rule": "parameter", "value": "approver"}},
        commands={"Approve": {"inputs": {"approver": "optional"}}},
    )
    box, process = await begin(sandbox, source, {"approver": "mona"})
    with pytest.raises(Forbidden):
        await box.execute("alice", process, "Approve", approver="alice")
    await box.execute("mona", process, "Approve", approver="bob")
    assert [row.allowed_to for row in await completed(box, process)] == [["mona"]]


@pytest.mark.parametrize(
    "condition", ["amount > 99", "parameters.amount > 99", {"condition": "IsLarge"}]
)
async def test_a_condition_sees_the_inputs_so_it_hides_no_command_beforehand(sandbox, condition):
    plugin = Plugin()
    plugin.condition("IsLarge")(lambda process, _: process.parameters["amount"] > 99)
    source = review(command(when=condition), inbox={"check_conditions": True}, **TAKES_AMOUNT)
    box, process = await begin(sandbox, source, plugins=[plugin])
    assert await offered(box, process) == {"mona": ["Approve"]}
    assert await possible(box, "mona", process) == ["Approve"]
    assert (await box.execute("mona", process, "Approve", amount=100)).state == "Done"


async def test_commands_are_listed_with_or_without_their_conditions(sandbox):
    source = review(command(when="amount > 99"), command("Reject"), parameters=AMOUNT)
    box, process = await begin(sandbox, source)
    assert await possible(box, "mona", process) == ["Reject"]
    assert await possible(box, "mona", process, check_conditions=False) == ["Approve", "Reject"]
    assert await possible(box, "alice", process, check_conditions=False) == []


@pytest.mark.parametrize("condition", ["x.missing > 1", "x", "x.text > 1"])
async def test_a_condition_that_cannot_be_judged_fails_the_call_and_takes_no_other_way(
    sandbox, condition
):
    source = review(command(when=condition), command())
    box, process = await begin(sandbox, source, {"x": {"text": "2"}})
    with pytest.raises(ExecutionFailed):
        await box.execute("mona", process, "Approve")
    assert await box.process(process) == process


@pytest.mark.parametrize("comment", [None, "", " \n"])
async def test_a_command_can_demand_a_comment(sandbox, comment):
    source = review(command(), commands={"Approve": {"comment": "required"}})
    box, process = await begin(sandbox, source)
    with pytest.raises(InvalidInput, match="needs a comment"):
        await box.execute("mona", process, "Approve", comment=comment)
    assert (await box.execute("mona", process, "Approve", Comment="Fine")).state == "Done"


async def test_a_comment_is_held_to_the_same_rules_as_a_parameter(sandbox):
    box, process = await begin(sandbox, review(command()), limits=Limits(text_length=20))
    with pytest.raises(LimitExceeded, match="text_length"):
        await box.execute("mona", process, "Approve", Comment="x" * 21)
    with pytest.raises(InvalidInput, match="must be text"):
        await box.execute("mona", process, "Approve", Comment=5)
    with pytest.raises(InvalidInput, match="differs from `comment`"):
        await box.execute("mona", process, "Approve", Comment="Yes", comment="No")


async def test_a_start_reports_every_wrong_parameter_at_once(box):
    with pytest.raises(InvalidInput) as refusal:
        await box.start("alice", "purchase", amount="much", colour="red")
    paths = {problem.path for problem in refusal.value.problems}
    assert paths == {"parameters.amount", "parameters.colour", "parameters.item"}


async def test_a_misspelt_scheme_is_refused_with_the_nearest_name(box):
    with pytest.raises(NotFound, match="Did you mean 'purchase'"):
        await box.start("alice", "purchse")


async def test_a_process_id_is_used_once(box):
    alice = await calls(box, "alice")
    await alice.start("purchase", {"item": "Pen", "amount": 1}, id="PO-1")
    with pytest.raises(AlreadyExists):
        await alice.start("purchase", {"item": "Ink", "amount": 2}, id="PO-1")
    assert [item.title for item in await box.inbox("mona")] == ["Pen for 1 EUR"]


async def test_a_value_is_stored_as_given_and_never_read_as_a_template(sandbox):
    values = {"text": "{{ 1 + 1 }} 😀", "long": 2**70 + 1, "deep": [{"a": None}], "real": 0.1}
    _, process = await begin(sandbox, review(command(), title="{{ text }}"), values)
    assert (process.parameters, process.title) == (values, values["text"])


async def test_the_forms_of_a_start_and_a_command_keep_their_references(sandbox):
    lines = {"items": {"$ref": "#/$defs/line"}, "$defs": {"line": {"type": "number"}}}
    inputs = {"Approve": {"inputs": {"lines/all": "required"}}}
    box = await sandbox(review(command(), parameters={"lines/all": lines}, commands=inputs))
    (deployment,) = (await box.admin()).schemes.all()
    for form in deployment.parameter_schema, deployment.input_schema("Approve"):
        assert jsonschema_rs.is_valid(form, {"lines/all": [1]})
        assert not jsonschema_rs.is_valid(form, {"lines/all": ["one"]})
        assert not jsonschema_rs.is_valid(form, {})


async def test_a_running_process_keeps_its_version_of_the_scheme(sandbox):
    box, old = await begin(sandbox, review(command()))
    schemes = (await box.admin()).schemes
    changed = review(command("Sign", "/users/dana"))
    assert [(await schemes.deploy(changed)).version for _ in range(2)] == [2, 2]
    assert await offered(box, await box.start("alice", "doc")) == {"dana": ["Sign"]}
    assert (await box.execute("mona", old, "Approve")).state == "Done"


async def test_a_command_can_reopen_a_finished_process(sandbox):
    reopening = DONE | {"transitions": [command("Reopen", "starter", "Review")]}
    box, process = await begin(sandbox, scheme({"Review": [command()], "Done": reopening}))
    await box.execute("mona", process, "Approve")
    assert await offered(box, process) == {"alice": ["Reopen"]}
    process = await box.execute("alice", process, "Reopen")
    assert (process.status, process.finished_at) == ("idled", None)
    assert await (await lists(box, "alice")).current_approvers(process.id) == ["mona"]
