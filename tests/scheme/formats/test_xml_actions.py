"""How WorkflowEngine.NET's parameters, actions and built-ins behave."""

import asyncio

import pytest

from paraph.engine.errors import ExecutionFailed, Forbidden, InvalidInput
from tests.scheme.formats.samples import (
    action,
    activity,
    allow,
    condition,
    expression,
    final,
    initial,
    parameter,
    process,
    role,
    set_parameter,
    tag,
    transition,
    yes_or_no,
)


async def test_actions_run_by_order_on_entry_the_initial_activity_included(start, plugin):
    @plugin.action("Note")
    def note(process, argument):
        process.parameters["Notes"] = [*process.parameters.get("Notes", []), argument]

    first = initial("A", action("Note", "{{ text }}", 10), action("Note", {"a": "{{ 1 }}"}, 9))
    run = await start(process(first, final("B", action("Note")), transition("A", "B")))
    assert run.process.parameters["Notes"] == [{"a": "{{ 1 }}"}, "{{ text }}", None]


async def test_an_action_may_be_a_job_that_nothing_waits_for(start, plugin):
    sent = []
    plugin.job("SendEmail")(lambda job: sent.append(job.argument))
    await start(process(initial("A", action("SendEmail", {"To": "a@example.com"}))))
    assert sent == [{"To": "a@example.com"}]


async def test_a_code_action_comes_from_the_plugin_even_under_a_built_ins_name(start, plugin):
    plugin.action("SetParameter")(lambda process, argument: process.parameters.update(Own=argument))
    code = tag("CodeAction", "<ActionCode>Set();</ActionCode>", Name="SetParameter", Type="Action")
    run = await start(process(initial("A", action("SetParameter", "x")), code))
    assert run.process.parameters == {"Own": "x"}


def with_inputs(*inputs):
    references = [tag("ParameterRef", Name=name, NameRef=name, **keys) for name, keys in inputs]
    return tag("Command", *references, Name="Go")


async def test_a_temporary_parameter_lasts_one_call_and_a_persistent_one_stays(start):
    source = process(
        parameter("Urgent", "Boolean", Purpose=None),
        parameter("Sum", "Decimal"),
        parameter("Stage", InitialValue="first"),
        with_inputs(("Urgent", {}), ("Sum", {})),
        initial("A"),
        activity("B"),
        activity("C"),
        transition("A", "B", command="Go"),
        transition("B", "C", expression("@Urgent == true")),
    )
    run = await start(source, Undeclared=1)
    assert await run.execute("admin", "Go", Urgent=True, Sum=2.5) == "C"
    assert run.process.parameters == {"Sum": 2.5, "Stage": "first", "Undeclared": 1}


async def test_a_command_takes_its_input_parameters_with_their_defaults(start):
    source = process(
        parameter("Sum", "Int32"),
        parameter("Days", "Int32"),
        with_inputs(
            ("Sum", {"IsRequired": True}), ("Days", {"IsRequired": True, "DefaultValue": 3})
        ),
        initial("A"),
        transition("A", "A", command="Go"),
    )
    run = await start(source)
    for wrong in {}, {"Sum": "many"}, {"Sum": 1, "Other": 2}:
        with pytest.raises(InvalidInput):
            await run.execute("admin", "Go", **wrong)
    await run.execute("admin", "Go", Sum=7)
    assert run.process.parameters == {"Sum": 7, "Days": 3}


@pytest.mark.parametrize(("purpose", "kept"), [("Temporary", None), ("Persistence", "Too much")])
@pytest.mark.parametrize("key", ["Comment", "comment"])
async def test_a_required_comment_is_demanded_and_reaches_the_timeline(start, purpose, kept, key):
    source = process(
        parameter("Comment", Purpose=purpose),
        with_inputs(("Comment", {"IsRequired": True, "DefaultValue": ""})),
        initial("A"),
        final("B"),
        transition("A", "B", command="Go"),
    )
    run = await start(source)
    with pytest.raises(InvalidInput):
        await run.execute("admin", "Go")
    await run.execute("admin", "Go", **{key: "Too much"})
    assert [row.comment for row in await run.box.timeline(run.process)] == ["Too much"]
    assert run.process.parameters.get("Comment") == kept


async def test_an_expression_reads_the_comment_though_it_is_not_declared(start):
    go = transition("A", "B", expression("@Comment == 'Fine'"), command="Go")
    run = await start(process(initial("A"), final("B"), go))
    assert await run.execute("admin", "Go", comment="Fine") == "B"


async def test_parameters_are_set_as_text_or_as_their_declared_type_and_removed(start):
    first = initial(
        "A",
        set_parameter("Text", "25"),
        set_parameter("Braces", "{{ 1 }} a@example.com"),
        set_parameter("Count", "25"),
        set_parameter("Flag", "True"),
        action("SetParameter", {"Parameter": "Older", "Value": "", "ForRootProcess": False}),
        action("RemoveParameter", {"ParameterName": "Old"}),
    )
    run = await start(
        process(parameter("Count", "Int32"), parameter("Flag", "Boolean"), first), Old=1
    )
    assert run.process.parameters == {
        "Text": "25",
        "Braces": "{{ 1 }} a@example.com",
        "Count": 25,
        "Flag": True,
        "Older": "",
    }


@pytest.mark.parametrize("text", ["@Level > 9", "100 > @Level", "@Level == '25'"])
async def test_a_number_set_as_text_compares_as_either(start, text):
    run = await start(yes_or_no(expression(text), actions=[set_parameter("Level", "25")]))
    assert run.process.activity == "Yes"


@pytest.mark.parametrize(
    ("comparison", "value", "holds_for", "fails_for"),
    [
        ("Equal", "red", ["red"], ["Red", None]),
        ("Equal", "5", ["5", 5], ["05", 6]),
        ("Equal", "True", ["True", True], [False, 1]),
        ("NotEqual", "red", ["blue"], ["red"]),
        ("NotEqual", "5", [6], [5, "5"]),
        ("Contains", "ell", ["yellow"], ["red", None]),
        ("NotContains", "ell", ["red"], ["yellow"]),
        ("StartWith", '"y', ['"yellow"'], ["yellow"]),
        ("EndWith", "5", ["A5", 15], ["5A"]),
        ("NotStartAndEndWith", "a", ["ab"], ["aba"]),
        ("Greater", "9", [10, "10"], [9]),
        ("Less", "10", [9.5, "9"], [10]),
        ("GreaterOrEqual", "2030-01-31", ["2030-01-31"], ["2030-01-30"]),
        ("LessOrEqual", "-1", [-1], [0]),
        ("In", "a,b; c;3", ["a,b", "c", 3], ["a", None]),
        ("NotIn", "a; b", ["c"], ["b"]),
    ],
)
async def test_check_parameter_compares(start, comparison, value, holds_for, fails_for):
    keys = {"ParameterName": "P", "CompareType": comparison, "Value": value, "Separator": ";"}
    source = yes_or_no(condition("CheckParameter", keys))
    reached = [(await start(source, P=each)).process.activity for each in holds_for + fails_for]
    assert reached == ["Yes"] * len(holds_for) + ["No"] * len(fails_for)


@pytest.mark.parametrize("value", ["10", "m"])
async def test_a_missing_parameter_is_never_less_than_anything(start, value):
    keys = {"ParameterName": "P", "CompareType": "Less", "Value": value}
    with pytest.raises(ExecutionFailed):
        await start(yes_or_no(condition("CheckParameter", keys)))


def stages(*fills):
    names = [*(f"Stage{number}" for number in range(1, len(fills) + 1)), "Done"]
    parts = [tag("Actor", Name="Approver", Rule="Approver"), final("Done"), initial("Draft")]
    for name, following, fill in zip(names, names[1:], fills, strict=False):
        parts += [
            activity(name, fill),
            transition(name, name, allow("Approver"), command="Approve"),
            transition(name, following, condition("IsApproveComplete")),
            transition(name, "Draft", allow("Approver"), command="Return", Classifier="Reverse"),
        ]
    return process(*parts, transition("Draft", "Stage1"))


def users(names, **keys):
    return action("FillApproversUsers", {"Users": names, **keys})


def roles(names):
    return action("FillApproversRoles", {"Roles": names, "Separator": ","})


async def test_each_approver_of_a_stage_votes_once_and_the_last_moves_it_on(start):
    run = await start(stages(users("alice, bob"), users("bob;dana;", Separator=";")))
    assert await run.execute("bob", "Approve") == "Stage1"
    assert await run.approvers() == ["alice"]
    with pytest.raises(Forbidden):
        await run.execute("bob", "Approve")
    assert await run.execute("alice", "Approve") == "Stage2"
    assert await run.approvers() == ["bob", "dana"]
    assert await run.execute("dana", "Approve") == "Stage2"
    assert await run.execute("bob", "Approve") == "Done"


async def test_a_substitutes_double_click_does_not_vote_for_the_absent_too(start):
    run = await start(stages(users("bob, carol")))
    await run.admin.directory.set_substitute("bob", identity_id="carol")
    await run.execute("bob", "Approve")
    with pytest.raises(InvalidInput, match="To act for carol, name them"):
        await run.execute("bob", "Approve")
    bob = await run.box.session("bob")
    await bob.processes.execute(run.process.id, "Approve", on_behalf_of="carol")
    assert await run.look() == "Done"


async def test_votes_given_in_the_same_instant_all_count(start):
    run = await start(stages(roles("legal, finance")))
    voters = await run.approvers()
    assert voters == ["bob", "carol", "dana"]
    await asyncio.gather(*(run.execute(who, "Approve") for who in voters))
    assert await run.look() == "Done"


async def test_old_votes_do_not_count_when_the_document_comes_back(start):
    run = await start(stages(users("alice, bob")))
    await run.execute("alice", "Approve")
    await run.execute("bob", "Return")
    assert await run.approvers() == ["alice", "bob"]
    assert await run.execute("bob", "Approve") == "Stage1"


async def test_approvers_are_filled_only_on_entry_from_another_activity(start):
    run = await start(stages(roles("legal")))
    await run.admin.directory.save([{"id": "erin", "groups": ["legal"]}])
    await run.execute("bob", "Approve")
    assert await run.approvers() == ["carol"]
    await run.execute("carol", "Return")
    assert await run.approvers() == ["bob", "carol", "erin"]


@pytest.mark.parametrize("fill", [roles("nobody"), roles("legal, nobody"), users(" , ")])
async def test_an_empty_list_or_role_approves_nothing(start, fill):
    run = await start(stages(fill), Approvers=["alice"])
    assert (run.process.activity, await run.approvers()) == ("Stage1", [])


async def test_a_host_that_fills_its_own_approvers_keeps_its_rule_and_condition(start, plugin):
    plugin.action("FillApprovers")(lambda process, argument: None)
    plugin.identities("Approver")(lambda process, value: ["dana"])
    plugin.condition("IsApproveComplete")(lambda process, argument: process.identity_id == "dana")
    run = await start(stages(action("FillApprovers")))
    assert await run.execute("dana", "Approve") == "Done"


async def test_worklists_are_read_into_parameters_by_page(start):
    def read(name, into, **keys):
        return action(name, {"ParameterName": into, **keys})

    waiting = process(
        role("legal"), initial("A"), transition("A", "A", allow("legal"), command="Go")
    )
    runs = [await start(waiting) for _ in range(3)]
    await runs[0].execute("bob", "Go")
    first = runs[0].process.id
    reader = initial(
        "A",
        read("GetInbox", "All", IdentityId="bob", PageIndex=0, PageSize=2),
        read("GetInbox", "Unsized", IdentityId="bob", PageIndex=2, PageSize=-1),
        read("GetInbox", "Second", IdentityId="bob", PageIndex=2, PageSize="2"),
        read("GetInbox", "OfProcess", ProcessId=first),
        read("GetOutbox", "Outbox", IdentityId="bob"),
        read("GetOutbox", "Empty", IdentityId="carol"),
        read("GetApprovalHistory", "History", IdentityId="bob"),
    )
    pages = (await start(process(reader))).process.parameters
    sizes = {name: len(page) for name, page in pages.items()}
    assert (sizes.pop("All"), sizes.pop("Unsized")) == (3, 3), "below 1, there is no paging"
    assert sizes == {"Second": 1, "OfProcess": 2, "Outbox": 1, "Empty": 0, "History": 1}
