"""How WorkflowEngine.NET's forks and merges behave."""

import pytest

from paraph.engine.records import ProcessStatus
from tests.scheme.formats.samples import (
    OTHERWISE,
    action,
    activity,
    allow,
    condition,
    expression,
    final,
    fork,
    initial,
    parameter,
    process,
    role,
    set_parameter,
    transition,
)


def all_completed(mode):
    return condition("CheckAllSubprocessesCompleted", {"Mode": mode})


def two_reviews(mode, start_as=None, end_as=None):
    return process(
        role("legal"),
        role("finance"),
        initial("Split"),
        *map(activity, ["Main", "Legal", "Finance", "Join"]),
        final("Done"),
        transition("Split", "Main"),
        transition("Main", "Join", command="Ready"),
        transition("Join", "Done", all_completed(mode)),
        *(fork("Split", name, SubprocessInOutDefinition=start_as) for name in ("Legal", "Finance")),
        *(
            fork(
                name, "Join", allow(name.lower()), command="Sign", SubprocessInOutDefinition=end_as
            )
            for name in ("Legal", "Finance")
        ),
    )


@pytest.mark.parametrize("directions", [(None, None), ("Auto", "Auto"), ("Start", "Finalize")])
async def test_every_always_fork_starts_and_the_last_merge_moves_the_parent(start, directions):
    run = await start(two_reviews("AllSubprocesses", *directions))
    assert await run.places() == ["Finance", "Legal", "Main"]
    assert await run.execute("bob", "Sign") == "Main"
    assert await run.execute("dana", "Sign") == "Done"


@pytest.mark.parametrize("parent_is_first", [True, False])
async def test_a_join_may_wait_for_the_parent_too(start, parent_is_first):
    run = await start(two_reviews("AllSubprocessesAndParent"))
    signing, ready = [("bob", "Sign"), ("dana", "Sign")], [("admin", "Ready")]
    calls = ready + signing if parent_is_first else signing + ready
    reached = [await run.execute(*call) for call in calls]
    assert reached == ["Join" if parent_is_first else "Main"] * 2 + ["Done"]


async def test_a_marked_exit_may_lead_where_the_parent_has_no_way_of_its_own(start):
    source = process(
        initial("A"),
        activity("Child"),
        activity("Join"),
        final("Done"),
        fork("A", "Child", SubprocessInOutDefinition="Start"),
        fork("Child", "Join", command="End", SubprocessInOutDefinition="Finalize"),
        transition("Join", "Done", all_completed("AllSubprocesses")),
    )
    run = await start(source)
    assert run.process.activity == "A"
    assert await run.execute("admin", "End") == "Done"


@pytest.mark.parametrize(("via_set_state", "parent_at"), [(True, "B"), (False, "A")])
async def test_only_merge_via_set_state_moves_the_parent_to_the_exits_target(
    start, via_set_state, parent_at
):
    source = process(
        initial("A"),
        activity("B"),
        activity("Child"),
        transition("A", "B", command="Skip"),
        fork("A", "Child", command="Split"),
        fork("Child", "B", command="End", MergeViaSetState=via_set_state),
    )
    run = await start(source)
    assert await run.execute("admin", "Split") == "A"
    assert await run.execute("admin", "End") == parent_at
    assert await run.places() == [parent_at]


@pytest.mark.parametrize(
    ("amount", "waiting"),
    [(500, ["A", "Large", "Medium"]), (50, ["A", "Medium"]), (5, ["A", "Small"])],
)
async def test_an_otherwise_fork_starts_only_when_no_other_does(start, amount, waiting):
    source = process(
        initial("A"),
        *map(activity, ["Small", "Medium", "Large", "Asked"]),
        fork("A", "Small", OTHERWISE),
        fork("A", "Medium", expression("@Sum > 10")),
        fork("A", "Large", expression("@Sum > 100")),
        fork("A", "Asked", command="Ask"),
    )
    assert await (await start(source, Sum=amount)).places() == waiting


async def test_forks_are_chosen_apart_from_the_ordinary_transitions(start):
    source = process(
        initial("A"),
        activity("B"),
        activity("Child"),
        activity("Never"),
        transition("A", "B", OTHERWISE),
        fork("A", "Child"),
        fork("A", "Never", OTHERWISE),
    )
    assert await (await start(source)).places() == ["B", "Child"]


async def test_a_final_activity_ends_only_its_subprocess_and_merges_nothing(start):
    source = process(
        initial("A"),
        activity("Child"),
        final("ChildDone", set_parameter("Own", "child")),
        fork("A", "Child"),
        transition("Child", "ChildDone", command="End"),
    )
    run = await start(source)
    await run.execute("admin", "End")
    assert (run.process.status, run.process.parameters) == (ProcessStatus.IDLED, {})
    assert await run.places() == ["A"]


async def test_a_nested_subprocess_merges_into_its_own_parent(start):
    source = process(
        initial("A"),
        *map(activity, ["Child", "Grandchild", "ChildJoin"]),
        final("Done"),
        transition("A", "Done", command="Skip"),
        fork("A", "Child"),
        fork("Child", "Grandchild"),
        transition("Child", "ChildJoin", command="Skip child"),
        fork("Grandchild", "ChildJoin", command="Inner", MergeViaSetState=True),
        fork("ChildJoin", "Done", command="Outer", MergeViaSetState=True),
    )
    run = await start(source)
    await run.execute("admin", "Inner")
    assert await run.places() == ["A", "ChildJoin"]
    assert await run.execute("admin", "Outer") == "Done"


@pytest.mark.parametrize(
    ("command", "uncontrolled", "waiting"),
    [
        ("Forward", False, ["Child", "Forward"]),
        ("Back", False, ["Back"]),
        ("Back", True, ["Back", "Child"]),
    ],
)
async def test_a_child_ends_when_its_parent_rests_outside_its_region(
    start, command, uncontrolled, waiting
):
    source = process(
        initial("A"),
        *map(activity, ["Child", "Forward", "Back"]),
        fork("A", "Child", DisableParentStateControl=uncontrolled),
        transition("A", "Forward", command="Forward"),
        transition("A", "Back", command="Back", Classifier="Reverse"),
    )
    run = await start(source)
    await run.execute("admin", command)
    assert await run.places() == waiting


def round_trip(*actions, test=(), entry=None, exit=None):
    return process(
        parameter("Empty"),
        initial("A"),
        activity("Child", *actions),
        final("B"),
        fork("A", "Child", **entry or {}),
        fork(
            "Child",
            "B",
            *test,
            MergeViaSetState=True,
            SubprocessInOutDefinition="Finalize",
            **exit or {},
        ),
    )


@pytest.mark.parametrize(
    ("strategy", "from_child"),
    [
        (None, {"Empty", "New"}),
        ("OverwriteAll", {"Empty", "New", "One", "Two"}),
        ("OverwriteSpecified", {"New", "One"}),
        ("DontOverwriteSpecified", {"Empty", "Two"}),
    ],
)
async def test_parameters_merge_back_by_the_exits_strategy(start, strategy, from_child):
    changes = [set_parameter(name, "child") for name in ("Empty", "New", "One", "Two")]
    keys = {
        "SubprocessFinalizeParameterMergeStrategy": strategy,
        "SubprocessSpecifiedParameters": "One, New",
    }
    run = await start(round_trip(*changes, exit=keys), One="parent", Two="parent")
    assert {
        name for name, value in run.process.parameters.items() if value == "child"
    } == from_child


@pytest.mark.parametrize(
    ("strategy", "copied"),
    [(None, ["One", "Two"]), ("CopySpecified", ["One"]), ("IgnoreSpecified", ["Two"])],
)
async def test_parameters_are_copied_in_by_the_forks_strategy(start, plugin, strategy, copied):
    @plugin.action("Look")
    def look(process, argument):
        process.parameters["Seen"] = sorted(process.parameters.keys() - {"Empty"})

    keys = {
        "SubprocessStartupParameterCopyStrategy": strategy,
        "SubprocessSpecifiedParameters": '["One"]',
    }
    run = await start(round_trip(action("Look"), entry=keys), One=1, Two=2)
    assert run.process.parameters["Seen"] == copied


async def test_for_root_process_addresses_the_roots_parameter(start):
    def equals(value, root):
        keys = {
            "ParameterName": "P",
            "CompareType": "Equal",
            "Value": value,
            "ForRootProcess": root,
        }
        return condition("CheckParameter", keys)

    source = round_trip(
        set_parameter("P", "root's", ForRootProcess=True),
        set_parameter("P", "child's"),
        test=[equals("root's", True), equals("child's", False)],
    )
    run = await start(source, P="at first")
    assert (run.process.activity, run.process.parameters["P"]) == ("B", "root's")
