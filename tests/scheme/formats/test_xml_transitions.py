"""How WorkflowEngine.NET's restrictions, conditions, timers and states behave."""

import pytest

from paraph.engine.errors import CommandNotAvailable, ExecutionFailed, Forbidden
from paraph.engine.records import ProcessStatus
from paraph.engine.scheme.layout import to_yaml
from paraph.engine.scheme.load import load_scheme
from tests.scheme.formats.samples import (
    ALWAYS,
    OTHERWISE,
    action,
    activity,
    allow,
    condition,
    expression,
    final,
    initial,
    parameter,
    pre_execution,
    process,
    restrict,
    role,
    tag,
    transition,
    yes_or_no,
)

ROLES = [role("staff"), role("legal"), role("finance")]


def guarded(*restrictions, **attributes):
    go = transition("A", "B", *restrictions, command="Go", **attributes)
    return process(*ROLES, initial("A"), final("B"), go)


BOTH = [restrict("legal"), restrict("finance")]


@pytest.mark.parametrize(
    ("restrictions", "attributes", "permitted"),
    [
        ([allow("legal"), allow("finance")], {}, ["carol"]),
        (
            [allow("legal"), allow("finance")],
            {"AllowConcatenationType": "Or"},
            ["bob", "carol", "dana"],
        ),
        ([allow("staff"), *BOTH], {}, ["alice", "bob"]),
        ([allow("staff"), *BOTH], {"RestrictConcatenationType": "Or"}, ["alice"]),
    ],
)
async def test_restrictions_join_by_and_unless_they_say_or(
    start, restrictions, attributes, permitted
):
    run = await start(guarded(*restrictions, **attributes))
    assert await run.approvers() == permitted
    for other in {"alice", "bob", "carol", "dana"} - set(permitted):
        with pytest.raises(Forbidden):
            await run.admin.processes.execute(run.process.id, "Go", on_behalf_of=other)
    assert await run.execute(permitted[0], "Go") == "B"


async def test_with_no_allow_anyone_but_the_restricted_may_act_and_nobody_is_asked(start):
    run = await start(guarded(restrict("legal")))
    assert await run.approvers() == []
    with pytest.raises(Forbidden):
        await run.admin.processes.execute(run.process.id, "Go", on_behalf_of="bob")
    await run.admin.processes.execute(run.process.id, "Go", on_behalf_of="alice")
    assert await run.look() == "B"


async def test_restrictions_on_an_auto_transition_only_feed_the_prediction(start):
    run = await start(
        process(
            *ROLES,
            initial("A"),
            activity("B"),
            final("C"),
            transition("A", "B", allow("legal"), command="Go"),
            transition("B", "C", allow("finance")),
        )
    )
    assert await run.predicted() == [("B", ["bob", "carol"]), ("C", ["carol", "dana"])]
    assert await run.execute("bob", "Go") == "C"


async def test_an_undeclared_actor_is_the_rule_of_that_name(start, plugin):
    plugin.identities("Author")(lambda process, value: [process.parameters["Writer"]])
    run = await start(guarded(allow("Author")), Writer="dana")
    assert await run.approvers() == ["dana"]


@pytest.mark.parametrize("value", ["", "{{ 1 }}", '{"a": 1}'])
async def test_an_actors_value_reaches_its_rule_as_written(start, plugin, value):
    plugin.identities("Echo")(lambda process, value: [f"<{value}>"])
    actor = tag("Actor", Name="Who", Rule="Echo", Value=value)
    run = await start(
        process(actor, initial("A"), transition("A", "A", allow("Who"), command="Go"))
    )
    assert await run.approvers() == [f"<{value}>"]


@pytest.mark.parametrize("name", ["anyone", "starter", "/users/alice"])
async def test_an_actor_keeps_its_meaning_under_one_of_paraphs_own_names(start, name):
    actor = tag("Actor", Name=name, Rule="CheckRole", Value="legal")
    run = await start(process(actor, initial("A"), transition("A", "A", allow(name), command="Go")))
    assert await run.approvers() == ["bob", "carol"]


@pytest.mark.parametrize(
    ("who", "amount", "target"),
    [
        ("dana", 500, "Always"),
        ("bob", 500, "First"),
        ("bob", 50, "Second"),
        ("bob", 5, "Otherwise"),
    ],
)
async def test_always_wins_then_conditions_in_order_then_otherwise(start, who, amount, target):
    source = process(
        *ROLES,
        initial("A"),
        *map(final, ["Always", "First", "Second", "Otherwise"]),
        transition("A", "Otherwise", allow("legal"), OTHERWISE, command="Go"),
        transition("A", "First", expression("@Sum > 100"), command="Go"),
        transition("A", "Second", expression("@Sum > 10"), command="Go"),
        transition("A", "Always", allow("finance"), ALWAYS, command="Go"),
    )
    run = await start(source, Sum=amount)
    assert await run.execute(who, "Go") == target


async def test_two_always_on_one_command_are_told_apart_by_their_restrictions(start):
    source = process(
        *ROLES,
        initial("A"),
        final("Legal"),
        final("Finance"),
        transition("A", "Legal", allow("legal"), ALWAYS, command="Go"),
        transition("A", "Finance", allow("finance"), ALWAYS, command="Go"),
    )
    assert await (await start(source)).execute("dana", "Go") == "Finance"
    assert await (await start(source)).execute("bob", "Go") == "Legal"


@pytest.mark.parametrize(
    ("conditions", "joining", "target"),
    [
        ([condition("Is", True), expression("false")], None, "No"),
        ([condition("Is", True), expression("false")], "Or", "Yes"),
        ([condition("Is", False, ConditionInversion=True)], None, "Yes"),
        ([expression("false or true", ConditionInversion=True)], None, "No"),
        ([condition("Is", False, ResultOnPreExecution=True)], None, "No"),
    ],
)
async def test_conditions_join_and_invert(start, plugin, conditions, joining, target):
    plugin.condition("Is")(lambda process, argument: argument)
    run = await start(yes_or_no(*conditions, ConditionsConcatenationType=joining))
    assert run.process.activity == target


@pytest.mark.parametrize(
    "text",
    [
        "@Sum > 100 and not (@Sum <> 150)",
        "@Order.Lines.Count == 2 && @(Order.Owner).StartsWith('da')",
        '@(build:targets) == "@apk"',
        "@Missing == null",
        "@CurrentState == 'A' and @ProcessId <> null",
    ],
)
async def test_expressions_read_parameters_as_the_other_engine_writes_them(start, text):
    parameters = {"Sum": 150, "Order": {"Lines": [1, 2], "Owner": "dana"}, "build:targets": "@apk"}
    source = yes_or_no(
        expression(text), parts=[parameter("build:targets"), parameter("Sum", "Int32")]
    )
    assert (await start(source, **parameters)).process.activity == "Yes"


async def test_ordering_a_missing_parameter_fails_and_does_not_take_otherwise(start):
    with pytest.raises(ExecutionFailed):
        await start(yes_or_no(expression("@Sum > 100")))


@pytest.mark.parametrize("inverted", [True, False])
async def test_result_on_pre_execution_replaces_the_result_and_is_not_inverted(start, inverted):
    test = expression(str(inverted), ConditionInversion=inverted, ResultOnPreExecution=True)
    source = process(
        *ROLES,
        initial("A"),
        final("Yes"),
        final("No"),
        transition("A", "Yes", allow("legal"), test, command="Go"),
        transition("A", "No", allow("legal"), OTHERWISE, command="Go"),
    )
    run = await start(source)
    assert await run.predicted() == [("Yes", ["bob", "carol"])]
    assert await run.execute("bob", "Go") == "No"


async def test_a_transition_with_no_classifier_can_be_taken_but_is_in_no_inbox(start):
    run = await start(guarded(allow("legal"), Classifier=None))
    assert await run.box.inbox("bob") == []
    assert await run.execute("bob", "Go") == "B"


async def test_an_activity_without_a_state_leaves_the_state_as_it_was(start):
    source = process(initial("A"), activity("Hidden", State=None), transition("A", "Hidden"))
    run = await start(source)
    assert (run.process.activity, run.process.state) == ("Hidden", "A")


async def test_a_transition_leads_out_of_a_final_activity(start):
    source = process(
        *ROLES,
        initial("A"),
        final("Step 2: done"),
        transition("A", "Step 2: done", allow("legal"), command="Go"),
        transition("Step 2: done", "A", allow("legal"), command="Reopen"),
    )
    run = await start(source)
    await run.execute("bob", "Go")
    assert run.process.status == ProcessStatus.FINALIZED
    await run.execute("bob", "Reopen")
    assert (run.process.activity, run.process.status) == ("A", ProcessStatus.IDLED)


async def test_set_state_goes_to_the_activity_marked_for_it_even_after_the_end(start):
    source = process(
        initial("A"),
        final("B"),
        activity("Prepare", State="Review", IsForSetState=False),
        activity("Decide", State="Review"),
        transition("A", "B"),
    )
    run = await start(source)
    await run.admin.processes.set_state(run.process.id, "Review")
    assert await run.look() == "Decide"
    assert run.process.status == ProcessStatus.IDLED


@pytest.mark.parametrize("updates", [True, False])
async def test_only_an_auto_update_activity_moves_to_the_newest_version(start, updates):
    def version(command):
        first = initial("A", IsAutoSchemeUpdate=updates)
        return process(
            *ROLES, first, final("B"), transition("A", "B", allow("legal"), command=command)
        )

    run = await start(version("Old"))
    await start(version("New"))
    works, fails = ("New", "Old") if updates else ("Old", "New")
    with pytest.raises(CommandNotAvailable):
        await run.execute("bob", fails)
    assert await run.execute("bob", works) == "B"


async def test_names_are_localized_by_culture_then_default_then_technical_name(start):
    def name(kind, subject, culture, text, default=False):
        return tag(
            "Localize",
            Type=kind,
            ObjectName=subject,
            Culture=culture,
            Value=text,
            IsDefault=default,
        )

    source = process(
        initial("A"),
        transition("A", "A", command="Go"),
        name("State", "A", "de-DE", "Entwurf"),
        name("State", "A", "en-US", "Draft", default=True),
        name("State", "Removed", "en-US", "Gone"),
        name("Command", "Go", "de-DE", "Los"),
        name("Parameter", "Sum", "de-DE", "Summe"),
    )
    run = await start(source)
    names = run.admin.schemes.by_key(run.process.scheme_key)
    assert [names.localized_state("A", each) for each in ("de-DE", "fr-FR")] == ["Entwurf", "Draft"]
    assert [names.localized_command("Go", each) for each in ("de-DE", "fr-FR")] == ["Los", "Go"]


async def test_only_fill_approval_history_counts_in_pre_execution(start, in_form):
    marked = [action("FillApprovalHistory"), pre_execution("FillApprovalHistory")]
    source = process(
        *ROLES,
        initial("A"),
        activity("B", pre_execution("NoPluginHasThis")),
        final("C", *marked),
        transition("A", "B", allow("legal"), command="Go"),
        transition("B", "C", allow("finance"), command="Go"),
    )
    assert [state for state, _ in await (await start(source)).predicted()] == ["B", "C"]
    manual = to_yaml(load_scheme(in_form(source)).document | {"history": {"automatic": False}})
    assert [state for state, _ in await (await start(manual)).predicted()] == ["C"]


def timed(kind, value, *parts, **attributes):
    return process(
        tag("Timer", Name="Late", Type=kind, Value=value, **attributes),
        initial("A"),
        final("B"),
        transition("A", "B", timer="Late"),
        *parts,
    )


# The clock starts at midnight UTC on 1 January 2030.
@pytest.mark.parametrize(
    ("kind", "value", "due", "seconds"),
    [
        ("Interval", "90000", None, 90),
        ("Interval", "1500", None, 1.5),
        ("Interval", "500ms", None, 0.5),
        ("Interval", "10minutes", None, 600),
        ("Interval", "1d 2h", None, 26 * 3600),
        ("Time", "09:30", None, 9.5 * 3600),
        ("Time", "1:00:30 PM", None, 13 * 3600 + 30),
        ("Date", "2030-01-03", None, 48 * 3600),
        ("Date", "01/13/2030", None, 12 * 86400),
        ("DateAndTime", "02.01.2030 06:00:00", None, 30 * 3600),
        ("DateAndTime", "2030-01-01T06:00:00+02:00", None, 4 * 3600),
        ("Expression", "@Due", "2030-01-01T02:00:00Z", 7200),
        ("Expression", "@Due", "3h", 3 * 3600),
        ("Expression", "@Due", "4000", 4),
        ("Expression", "@Due * 2", 4000, 8),
        ("Expression", "@Delay", None, 5),
        ("Expression", "@Deadline", None, 60),
    ],
)
async def test_each_type_of_timer_fires_on_time(start, kind, value, due, seconds):
    declared = [
        parameter("Delay", "Int64", InitialValue=5000),
        parameter("Deadline", "DateTime", InitialValue="2030-01-01T00:01:00"),
    ]
    run = await start(timed(kind, value, *declared), Due=due)
    assert await run.advance(seconds - 0.1) == "A"
    assert await run.advance(0.2) == "B"


@pytest.mark.parametrize("detour", ["A", "C"])
@pytest.mark.parametrize("keeps_running", [True, False])
async def test_a_timer_restarts_at_each_rest_unless_it_is_not_to_be_overridden(
    start, detour, keeps_running
):
    parts = [
        activity("C"),
        transition("A", detour, command="Go"),
        transition("C", "B", timer="Late"),
    ]
    run = await start(timed("Interval", "1h", *parts, NotOverrideIfExists=keeps_running))
    await run.advance("40m")
    await run.execute("admin", "Go")
    assert await run.advance("21m") == ("B" if keeps_running else detour)
    assert await run.advance("40m") == "B"
