"""A scheme's `inbox`, `history` and `localization`. None of them changes who is permitted."""

import pytest

from paraph import Plugin
from paraph.engine.errors import Forbidden
from tests.engine.approvals import (
    DONE,
    begin,
    command,
    completed,
    lists,
    offered,
    possible,
    predicted,
    review,
    scheme,
)
from tests.engine.approvals import database_url as database_url
from tests.servers import serving

ACTORS = {
    "Approver": {"rule": "user", "value": ["mona", "bob"]},
    "Observer": {"rule": "user", "value": ["bob", "carol"]},
    "Other": {"rule": "user", "value": "dev"},
}
CONDITIONAL = command(when="amount > 99"), command("Sign", "/users/dana")


def three_stages(**keys):
    """Only `Third` is marked as a stage of the history."""
    third = {"history": True, "transitions": [command()]}
    stages = {"First": [command(to="Second")], "Second": [command(to="Third")], "Third": third}
    return scheme(stages, **keys)


async def approve_thrice(box, process):
    for _ in range(3):
        await box.execute("mona", process, "Approve")
    return [(row.initial_state, row.destination_state) for row in await completed(box, process)]


async def test_by_default_the_inbox_does_not_look_at_conditions(sandbox):
    box, process = await begin(sandbox, review(*CONDITIONAL), {"amount": 1})
    assert await offered(box, process) == {"mona": ["Approve"], "dana": ["Sign"]}


async def test_check_conditions_leaves_a_command_out_until_its_condition_holds(sandbox):
    source = review(*CONDITIONAL, inbox={"check_conditions": True})
    box, process = await begin(sandbox, source, {"amount": 1})
    assert await offered(box, process) == {"dana": ["Sign"]}
    await (await box.admin()).processes.set_parameters(process.id, {"amount": 100})
    assert await offered(box, process) == {"mona": ["Approve"], "dana": ["Sign"]}


async def test_a_direct_command_that_is_left_out_takes_the_reverse_ones_with_it(sandbox):
    ways = command(when="amount > 99"), command("Return", classifier="reverse")
    source = review(*ways, inbox={"check_conditions": True})
    assert await offered(*await begin(sandbox, source, {"amount": 1})) == {}


async def test_checking_conditions_for_the_inbox_is_not_a_prediction(sandbox):
    plugin, seen = Plugin(), []
    plugin.condition("Open")(lambda process, _: seen.append(process.is_prediction) or False)
    way = command(when={"condition": "Open", "predict": True})
    source = review(way, inbox={"check_conditions": True})
    assert await offered(*await begin(sandbox, source, plugins=[plugin])) == {}
    assert seen == [False]


async def test_keep_reverse_only_gives_an_item_with_no_commands(sandbox):
    ways = command(), command("Return", ["/users/bob", "/users/mona"], classifier="reverse")
    box, process = await begin(sandbox, review(*ways, inbox={"keep_reverse_only": True}))
    assert await offered(box, process) == {"mona": ["Approve", "Return"], "bob": []}
    assert await possible(box, "bob", process) == ["Return"]


@pytest.mark.parametrize(
    ("allow", "kept", "listed"),
    [
        pytest.param(["Approver", "Observer"], ["Approver"], ["bob", "mona"], id="any drops one"),
        pytest.param(["Approver", "Observer"], ["Other"], [], id="any drops each"),
        pytest.param(
            {"all": ["Approver", "Observer"]}, ["Approver"], ["bob"], id="all stays whole"
        ),
        pytest.param({"all": ["Approver", "Observer"]}, ["Other"], [], id="all goes whole"),
    ],
)
async def test_the_actor_filter_narrows_the_inbox_and_revokes_nothing(sandbox, allow, kept, listed):
    source = review(command(allow=allow), actors=ACTORS, inbox={"actors": kept})
    box, process = await begin(sandbox, source)
    assert await box.approvers(process) == listed
    assert (await box.execute("bob", process, "Approve")).state == "Done"


async def test_the_actor_filter_leaves_restrict_alone(sandbox):
    way = command(allow="Approver", restrict="Observer")
    box, process = await begin(sandbox, review(way, actors=ACTORS, inbox={"actors": ["Approver"]}))
    assert await box.approvers(process) == ["mona"]
    with pytest.raises(Forbidden):
        await box.execute("bob", process, "Approve")


async def test_with_the_inbox_off_commands_and_history_still_work(sandbox):
    box, process = await begin(sandbox, three_stages(inbox={"enabled": False}))
    assert await offered(box, process) == {}
    assert len(await predicted(box, process)) == len(await approve_thrice(box, process)) == 3


async def test_with_the_inbox_off_a_task_is_still_its_assignees_to_find_and_answer(sandbox):
    activity = {"task": {"task_type": "action", "assignee": "/users/mona"}}
    stages = {"Work": activity | {"transitions": [{"to": "Done"}]}}
    box, _ = await begin(sandbox, scheme(stages, inbox={"enabled": False}))
    assert await box.inbox("mona") == []
    mona = await box.session("mona")
    (task,) = (await mona.tasks.page()).nodes
    assert (await mona.tasks.complete(task.id, {})).process.state == "Done"


async def test_with_history_off_the_inbox_works_and_nothing_is_recorded_or_predicted(sandbox):
    box, process = await begin(sandbox, review(command(), history={"enabled": False}))
    assert (await box.approvers(process), await box.timeline(process)) == (["mona"], [])
    await box.execute("mona", process, "Approve")
    mona = await lists(box, "mona")
    assert (await box.timeline(process), (await mona.outbox()).nodes) == ([], [])
    assert [each.executor for each in (await mona.transitions(process.id)).nodes] == ["mona"]


async def test_with_both_off_a_process_still_runs(sandbox):
    source = review(command(), inbox={"enabled": False}, history={"enabled": False})
    box, process = await begin(sandbox, source)
    assert (await box.execute("mona", process, "Approve")).state == "Done"


async def test_manual_history_records_and_predicts_only_the_marked_activities(sandbox):
    box, process = await begin(sandbox, three_stages(history={"automatic": False}))
    assert await predicted(box, process) == [("Second", "Third", ["mona"])]
    assert await approve_thrice(box, process) == [("Second", "Third")]


async def test_a_marked_activity_is_recorded_but_not_predicted_with_history_off(sandbox):
    box, process = await begin(sandbox, three_stages(history={"enabled": False}))
    assert await predicted(box, process) == []
    assert await approve_thrice(box, process) == [("Second", "Third")]


@pytest.mark.parametrize(
    ("history", "name"), [({}, "Comment"), ({"comment_parameter": "Why"}, "Why")]
)
async def test_the_comment_parameter_reaches_history_and_conditions_and_is_not_kept(
    sandbox, history, name
):
    ways = [command(when=f"{name} == 'urgent'", to="Rush"), command()]
    box, process = await begin(sandbox, scheme({"Review": ways, "Rush": DONE}, history=history))
    process = await box.execute("mona", process, "Approve", **{name: "urgent"})
    assert (process.state, process.parameters) == ("Rush", {})
    assert [(row.comment, row.changes) for row in await box.timeline(process)] == [("urgent", None)]


async def test_a_name_is_that_of_the_culture_or_the_default_or_the_technical_one(sandbox):
    localization = {
        "states": {"Review": {"de-DE": "Prüfung", "default": "In review"}},
        "commands": {"Approve": {"de-DE": "Genehmigen"}},
    }
    box, process = await begin(sandbox, review(command(), localization=localization))
    deployment = (await box.admin()).schemes.by_key(process.scheme_key)
    cultures = "de-DE", "DE-de", "fr", None
    states = [deployment.localized_state("Review", culture) for culture in cultures]
    commands = [deployment.localized_command("Approve", culture) for culture in cultures]
    assert states == ["Prüfung", "Prüfung", "In review", "In review"]
    assert commands == ["Genehmigen", "Genehmigen", "Approve", "Approve"]

    assert await offered(box, process) == {"mona": ["Approve"]}
    await box.execute("mona", process, "Approve")
    (row,) = await box.timeline(process)
    assert (row.initial_state, row.trigger_name) == ("Review", "Approve")


async def test_the_inbox_and_the_history_are_translated_for_each_reader(sandbox):
    localization = {
        "states": {"One": {"de": "Eins"}, "Two": {"de": "Zwei", "fr": "Deux"}},
        "commands": {"Approve": {"de": "Genehmigen"}},
    }
    source = scheme({"One": [command(to="Two")], "Two": [command()]}, localization=localization)
    box, process = await begin(sandbox, source)
    await box.execute("mona", process, "Approve")
    query = """query($in: String) {
      inbox { nodes { availableCommands { localizedName(culture: $in) } } }
      approvalHistory { nodes {
        localizedInitialState(culture: $in) localizedDestinationState(culture: $in)
        localizedTriggerName(culture: $in)
      } }
    }"""
    texts = {"de": ["Eins", "Zwei", "Genehmigen"], "fr": ["One", "Deux", "Approve"]}
    async with serving(box.engine) as server:
        for culture, expected in texts.items():
            read = await server.client("mona").query(query, **{"in": culture})
            (item,), (row,) = read["inbox"]["nodes"], read["approvalHistory"]["nodes"]
            assert list(row.values()) == expected
            assert item["availableCommands"] == [{"localizedName": expected[-1]}]
