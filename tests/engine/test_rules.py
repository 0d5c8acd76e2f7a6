"""Actors and rules: who passes `allow` and `restrict`, and where a rule is looked up."""

import pytest

from paraph import Plugin
from paraph.engine.errors import ExecutionFailed, Forbidden, NotFound
from paraph.engine.plugins import SearchOrder
from paraph.engine.records import Classifier
from paraph.engine.scheme.model import Rule
from tests.conftest import SHARED
from tests.engine.approvals import (
    begin,
    calls,
    command,
    lists,
    offered,
    possible,
    review,
    save,
    scheme,
)
from tests.engine.approvals import database_url as database_url

PEOPLE = "alice", "bob", "carol", "dana", "dev", "mona"
LEFT, RIGHT = (
    {"rule": "user", "value": ["bob", "carol"]},
    {"rule": "user", "value": ["carol", "dev"]},
)


async def who_may(box, process):
    return [who for who in PEOPLE if await possible(box, who, process)]


def for_actor(actor, **keys):
    return review(command(allow="It"), actors={"It": actor}, **keys)


def naming(who, **options):
    plugin = Plugin(**options)
    plugin.identities("Mine")(lambda process, value: [who])
    return plugin


@pytest.mark.parametrize(
    ("allow", "restrict", "expected"),
    [
        (["Left", "Right"], None, ["bob", "carol", "dev"]),
        ({"all": ["Left", "Right"]}, None, ["carol"]),
        ("Left", "Right", ["bob"]),
        ("/groups/reviewers", ["Left", "Right"], ["alice", "mona"]),
        ("/groups/reviewers", {"all": ["Left", "Right"]}, ["alice", "bob", "mona"]),
        ("starter", "starter", []),
    ],
)
async def test_allow_must_pass_and_restrict_must_not(sandbox, allow, restrict, expected):
    way = command(allow=allow) | ({"restrict": restrict} if restrict else {})
    box, process = await begin(sandbox, review(way, actors={"Left": LEFT, "Right": RIGHT}))
    assert await who_may(box, process) == await box.approvers(process) == expected


@pytest.mark.parametrize(
    ("actor", "expected"),
    [
        ({"rule": "user", "value": "{{ owner }}"}, ["mona"]),
        ({"rule": "group", "value": "owners-{{ centre }}"}, ["bob"]),
        ({"rule": "group", "value": ["owners-it", "directors"]}, ["bob", "dana", "dev"]),
        ({"rule": "group", "value": "never-heard-of"}, []),
        ({"rule": "starter"}, ["alice"]),
        ({"rule": "manager"}, ["mona"]),
        ({"rule": "manager", "value": "{{ owner }}"}, ["dana"]),
        ({"rule": "parameter", "value": "owner"}, ["mona"]),
        ({"rule": "parameter", "value": "team"}, ["carol", "dev"]),
        ({"rule": "parameter", "value": "absent"}, []),
    ],
    ids=str,
)
async def test_each_built_in_rule_names_and_passes_the_same_people(sandbox, actor, expected):
    parameters = {"owner": "mona", "centre": "it", "team": ["dev", "carol"]}
    box, process = await begin(sandbox, for_actor(actor), parameters)
    assert await who_may(box, process) == await box.approvers(process) == expected


async def test_a_template_gives_an_id_and_never_a_kind_or_a_list_in_text(sandbox):
    box = await sandbox(review(command(allow="/users/{{ who }}")))
    for who in "/groups/directors", "../groups/directors", "dana,dev", "anyone":
        assert await box.approvers(await box.start("alice", "doc", who=who)) == [who]
    for who in "", None, {"id": "dana"}, True:
        with pytest.raises(ExecutionFailed, match="not an id"):
            await box.start("alice", "doc", who=who)


@pytest.mark.parametrize(
    ("restrict", "message"),
    [("/groups/interms", "never had a member"), ("Author", "not an id")],
)
async def test_a_restriction_that_finds_nothing_to_go_by_fails(sandbox, restrict, message):
    actors = {"Author": {"rule": "parameter", "value": "author"}}
    with pytest.raises(ExecutionFailed, match=message):
        await begin(sandbox, review(command(restrict=restrict), actors=actors))


async def test_a_group_that_has_been_emptied_restricts_nobody_on_any_node(sandbox):
    box = await sandbox(review(command(restrict="/groups/owners-it")))
    await save(box, "bob", groups=[])
    for node in box, await sandbox(clock=box.clock):
        assert await node.approvers(await node.start("alice", "doc")) == ["mona"]


async def test_anyone_is_whoever_sees_the_process_and_names_nobody(sandbox):
    source = review(command(allow="anyone", restrict="starter"), viewers="/users/bob")
    box, process = await begin(sandbox, source)
    assert (await box.approvers(process), await who_may(box, process)) == ([], ["bob"])
    assert await (await lists(box, "alice")).actors(process.id) == []
    with pytest.raises(NotFound):
        await box.execute("carol", process, "Approve")
    done = await (await box.admin()).processes.execute(process.id, "Approve", on_behalf_of="carol")
    assert done.state == "Done"


@pytest.mark.parametrize(("value", "left"), [({}, ["mona"]), ({"value": "Two"}, ["bob", "mona"])])
async def test_four_eyes_keeps_out_who_decided_anywhere_or_at_one_activity(sandbox, value, left):
    team = "/groups/reviewers"
    stages = {
        "One": [command(allow=team, to="Two")],
        "Two": [command(allow=team, to="Three")],
        "Three": [command(allow=team, restrict=["starter", "Earlier"])],
    }
    source = scheme(stages, actors={"Earlier": {"rule": "decided"} | value})
    box, process = await begin(sandbox, source)
    await box.execute("bob", process, "Approve")
    await box.execute("carol", process, "Approve")
    assert await box.approvers(process) == left
    with pytest.raises(Forbidden):
        await box.execute("carol", process, "Approve")


async def test_actors_share_a_rule_with_values_of_their_own_and_transitions_share_an_actor(sandbox):
    source = review(
        command(allow="It"),
        command("Reject", "It"),
        command("Sell", "Sales"),
        actors={"It": {"rule": "Owns", "value": "it"}, "Sales": {"rule": "Owns", "value": "sales"}},
        rules={"Owns": {"identities": "members('owners-' + value)"}},
    )
    expected = {"bob": ["Approve", "Reject"], "carol": ["Sell"]}
    assert await offered(*await begin(sandbox, source)) == expected


@pytest.mark.parametrize("place", ["scheme", "global", "plugin"])
@pytest.mark.parametrize(
    ("parts", "listed", "permitted"),
    [
        pytest.param(["identities"], ["bob", "carol"], ["bob", "carol"], id="a list is its check"),
        pytest.param(["check"], [], ["carol", "dev"], id="a check names nobody"),
        pytest.param(["identities", "check"], ["carol"], ["carol", "dev"], id="each has its job"),
    ],
)
async def test_the_missing_half_of_a_rule_is_derived(sandbox, place, parts, listed, permitted):
    expressions = {"identities": "['bob', value]", "check": "identity in [value, 'dev']"}
    functions = {
        "identities": lambda process, value: ["bob", value],
        "check": lambda process, identity_id, value: identity_id in (value, "dev"),
    }
    rule, plugin = {part: expressions[part] for part in parts}, Plugin()
    for part in parts if place == "plugin" else []:
        getattr(plugin, part)("Mine")(functions[part])
    local = {"Mine": rule} if place == "scheme" else {}
    source = for_actor({"rule": "Mine", "value": "carol"}, rules=local)
    global_rules = {"Mine": Rule(**rule)} if place == "global" else {}

    box, process = await begin(sandbox, source, plugins=[plugin], global_rules=global_rules)

    assert (await box.approvers(process), await who_may(box, process)) == (listed, permitted)
    assert (await box.execute(permitted[-1], process, "Approve")).state == "Done"


async def test_a_check_narrows_a_group_in_an_all(sandbox):
    source = review(
        command(allow={"all": ["/groups/directors", "Signer"]}),
        actors={"Signer": {"rule": "HasLimit"}},
        rules={"HasLimit": {"check": "user(identity).attributes.limit != null"}},
    )
    box, process = await begin(sandbox, source)
    assert await box.approvers(process) == ["dana"]
    await save(box, "dev", attributes={"limit": 1})
    assert await box.approvers(process) == ["dana", "dev"]


@pytest.mark.parametrize("order", [None, *SearchOrder])
async def test_a_rule_is_looked_up_in_the_scheme_the_global_rules_and_plugins(sandbox, order):
    box = await sandbox(
        for_actor({"rule": "Mine"}, rules={"Mine": {"identities": "'local'"}}),
        for_actor({"rule": "Mine"}, name="bare"),
        global_rules={"Mine": Rule(identities="'global'")},
        plugins=[naming("plugin")],
        **({"search_order": order} if order else {}),
    )
    places = (order or "local,global,plugin").split(",")
    assert await box.approvers(await box.start("alice", "doc")) == places[:1]
    places.remove("local")
    assert await box.approvers(await box.start("alice", "bare")) == places[:1]


async def test_several_plugins_are_combined_and_the_first_with_a_rule_supplies_it_whole(sandbox):
    second = naming("carol")
    second.check("Mine")(lambda *_: True)
    second.identities("Theirs")(lambda *_: "dev")
    actors = {"Mine": {"rule": "Mine"}, "Theirs": {"rule": "Theirs"}}
    source = review(command(allow=list(actors)), actors=actors)
    box, process = await begin(sandbox, source, plugins=[naming("bob"), second])
    assert await who_may(box, process) == await box.approvers(process) == ["bob", "dev"]


@pytest.mark.parametrize(("name", "who"), [("doc", "bob"), ("docs", "carol")])
async def test_a_plugin_may_supply_its_rules_to_named_schemes_only(sandbox, name, who):
    source = review(command(allow="Mine"), actors={"Mine": {"rule": "Mine"}})
    plugins = [naming("bob", rules_for=name), naming("carol")]
    box, process = await begin(sandbox, source, plugins=plugins)
    assert await who_may(box, process) == await box.approvers(process) == [who]


async def test_the_list_of_actors_is_live_and_can_be_narrowed_by_classifier_or_command(sandbox):
    plugin, team = Plugin(), ["mona"]
    plugin.identities("Mine")(lambda *_: team)
    source = review(
        command(allow="Team", restrict="starter"),
        command("Return", "/users/bob", classifier="reverse"),
        command("Hold", "/users/carol", classifier="not_specified"),
        actors={"Team": {"rule": "Mine"}},
    )
    box, process = await begin(sandbox, source, plugins=[plugin])
    team[:] = "dev", "alice"
    alice = await lists(box, "alice")
    assert await alice.actors(process.id) == ["bob", "carol", "dev"]
    assert await alice.actors(process.id, [Classifier.DIRECT]) == ["dev"]
    assert await alice.actors(process.id, [Classifier.REVERSE]) == ["bob"]
    assert await alice.actors(process.id, command="Hold") == ["carol"]
    assert await alice.current_approvers(process.id) == ["mona"]


async def test_the_xml_scheme_printed_in_the_other_products_manual_runs_as_it_is(sandbox):
    manual = SHARED / "sources" / "rules.txt"
    if not manual.exists():
        pytest.skip("The other product's manual is not beside the project")
    (source,) = (line for line in manual.read_text().splitlines() if line.startswith("<?xml"))
    plugin = Plugin()
    plugin.identities("IsApprover")(lambda *_: ["user-42"])
    plugin.identities("IsOwner")(lambda process, _: [process.started_by])
    box = await sandbox(plugins=[plugin])
    await (await box.admin()).schemes.deploy(source, "review")
    process = await (await calls(box, "host", "service")).start("review", on_behalf_of="alice")

    assert await offered(box, process) == {"user-42": ["Approve"]}
    assert await possible(box, "alice", process) == []
    process = await box.execute("user-42", process, "Approve")

    assert (process.activity, process.status) == ("Approved", "finalized")
    assert [row.identity for row in await box.timeline(process)] == ["user-42"]
    assert (await (await lists(box, "user-42")).outbox()).nodes[0].last_approval == "Approve"
