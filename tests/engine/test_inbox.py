"""Who has what in their inbox, and how it follows every kind of change."""

import json

import pytest

from paraph import Limits, Plugin
from paraph.engine.errors import ExecutionFailed, Forbidden, LimitExceeded
from paraph.engine.filters import InboxOrder, ProcessFilter
from tests.engine.approvals import (
    at_the_directors,
    begin,
    branches,
    calls,
    command,
    lists,
    offered,
    process_ids,
    purchase,
    review,
    save,
    scheme,
)
from tests.engine.approvals import box as box
from tests.engine.approvals import database_url as database_url

BY_PARAMETER = {"Approver": {"rule": "parameter", "value": "approver"}}


def team_plugin(members):
    plugin = Plugin()
    plugin.identities("Team")(lambda process, value: members)
    return plugin


FOR_TEAM = review(command(allow="Team"), actors={"Team": {"rule": "Team"}})


async def test_an_approval_moves_a_document_to_the_next_inbox_and_the_approvers_outbox(box):
    process = await purchase(box)
    (item,) = await box.inbox("mona")
    assert (item.process.id, item.identity, item.title) == (process.id, "mona", process.title)
    assert await box.inbox("dana") == []

    await box.execute("mona", process, "Approve")

    assert await box.inbox("mona") == []
    assert [item.process.id for item in await box.inbox("dana")] == [process.id]
    assert process_ids(await (await lists(box, "mona")).outbox()) == [process.id]


async def test_each_member_of_a_team_has_an_item_and_the_team_itself_has_none(box):
    process = await at_the_directors(box)
    both = ["Approve", "Reject"]
    assert await offered(box, process) == {"dana": both, "dev": both}
    assert await (await (await box.admin()).worklists.process_inbox(process)).total_count() == 2
    assert await box.inbox("directors") == []


async def test_an_item_lists_each_command_once_whatever_its_classifier(box):
    assert await offered(box, await purchase(box)) == {"mona": ["Approve", "Return", "Reject"]}


@pytest.mark.parametrize("classifier", ["reverse", "not_specified"])
async def test_someone_with_no_direct_command_has_no_item_but_may_act(sandbox, classifier):
    source = review(command(), command("Recall", "/users/bob", classifier=classifier))
    box, process = await begin(sandbox, source)
    assert await offered(box, process) == {"mona": ["Approve"]}
    assert (await box.execute("bob", process, "Recall")).state == "Done"


async def test_current_approvers_can_be_narrowed_to_one_command(sandbox):
    box, process = await begin(sandbox, review(command(), command("Sign", "/groups/directors")))
    alice = await lists(box, "alice")
    assert await alice.current_approvers(process.id) == ["dana", "dev", "mona"]
    assert await alice.current_approvers(process.id, "Sign") == ["dana", "dev"]
    assert await alice.current_approvers(process.id, "Other") == []


async def test_the_commands_of_all_branches_share_one_item_under_the_root_process(sandbox):
    box, process = await begin(sandbox, branches("/users/bob", ["/users/bob", "/users/carol"]))
    assert await offered(box, process) == {"bob": ["Approve", "Approve"], "carol": ["Approve"]}
    (before,) = await box.inbox("bob")

    await box.execute("carol", process, "Approve")

    assert await offered(box, process) == {"bob": ["Approve"]}
    (after,) = await box.inbox("bob")
    assert (after.process.id, after.id, after.added_at) == (process.id, before.id, before.added_at)


async def test_a_line_with_branches_shows_as_a_wait_only_if_it_has_work_of_its_own(sandbox):
    stages = json.loads(branches())["activities"]
    stages["Review"]["transitions"].append(command("Withdraw", "anyone"))
    box = await sandbox(branches(), scheme(stages, name="own"))
    for name, expected in ("doc", ["Legal", "Finance"]), ("own", ["Review", "Legal", "Finance"]):
        waits = await (await lists(box, "alice")).waits((await box.start("alice", name)).id)
        assert [wait.state for wait in waits] == expected


async def test_a_finished_process_leaves_every_inbox(box):
    assert await offered(box, await box.execute("dev", await at_the_directors(box), "Reject")) == {}


async def test_a_new_wait_is_a_new_item_even_for_the_same_person(sandbox):
    box, process = await begin(sandbox, scheme({"One": [command(to="Two")], "Two": [command()]}))
    (first,) = await box.inbox("mona")
    await box.execute("mona", process, "Approve")
    (second,) = await box.inbox("mona")
    assert (second.id != first.id, second.added_at > first.added_at) == (True, True)


async def test_an_item_grants_nothing_and_its_lack_forbids_nothing(sandbox):
    team = ["bob"]
    box, process = await begin(sandbox, FOR_TEAM, plugins=[team_plugin(team)])
    team[:] = ["carol"]
    assert await box.approvers(process) == ["bob"]
    with pytest.raises(Forbidden):
        await box.execute("bob", process, "Approve")
    assert (await box.execute("carol", process, "Approve")).state == "Done"


async def test_a_refresh_follows_outside_data_and_writes_only_the_difference(sandbox):
    team = ["bob", "dev"]
    box, process = await begin(sandbox, FOR_TEAM, plugins=[team_plugin(team)])
    (before,) = await box.inbox("dev")
    team[0] = "carol"

    refreshed = await (await calls(box, "host", "service")).refresh_inbox(process.id)

    assert await box.approvers(process) == ["carol", "dev"]
    (after,) = await box.inbox("dev")
    assert (after.id, after.added_at) == (before.id, before.added_at)
    assert refreshed.version == process.version


async def test_a_rule_that_throws_while_the_inbox_is_rebuilt_leaves_the_old_inbox(sandbox):
    plugin, is_down = Plugin(), False

    @plugin.identities("Team")
    def team(process, value):
        yield "bob"
        if is_down and process.activity == "Second":
            raise ConnectionError

    stages = {"First": [command(allow="Team", to="Second")], "Second": [command(allow="Team")]}
    source = scheme(stages, actors={"Team": {"rule": "Team"}})
    box, process = await begin(sandbox, source, plugins=[plugin])
    before, is_down = (await box.inbox("bob"), await box.process(process)), True

    with pytest.raises(ExecutionFailed, match="The rule 'Team' failed"):
        await box.execute("bob", process, "Approve")

    assert (await box.inbox("bob"), await box.process(process)) == before
    assert (await (await lists(box, "bob")).outbox()).nodes == []


async def test_the_inbox_follows_an_edit_of_the_parameter_that_names_the_approver(sandbox):
    source = review(command(allow="Approver"), actors=BY_PARAMETER)
    box, process = await begin(sandbox, source, {"approver": "bob"})
    await (await box.admin()).processes.set_parameters(process.id, {"approver": "carol"})
    assert await box.approvers(process) == ["carol"]


async def test_the_inbox_follows_a_group_a_manager_and_a_leaver_with_no_step(box):
    at_directors, at_manager = await at_the_directors(box), await purchase(box)
    await save(box, "bob", groups=["directors"])
    await save(box, "dana", groups=[])
    assert await box.approvers(at_directors) == ["bob", "dev"]
    await save(box, "dev", active=False)
    assert await box.approvers(at_directors) == ["bob"]
    await save(box, "alice", manager="carol")
    assert await box.approvers(at_manager) == ["carol"]
    assert (await box.process(at_directors)).version == at_directors.version


@pytest.mark.parametrize("prevent_execution", [False, True])
async def test_the_inbox_follows_set_state_with_or_without_execution(box, prevent_execution):
    process, admin = await purchase(box), await box.admin()
    await admin.processes.set_state(process.id, "Rework", prevent_execution=prevent_execution)
    assert await offered(box, process) == {"alice": ["Resubmit"]}


async def test_a_process_with_nobody_to_act_waits_and_shows_as_unassigned(box):
    await purchase(box)
    process, admin = await purchase(box, who="dev"), await lists(box, "admin", "admin")
    found = await admin.processes(ProcessFilter(unassigned=True))
    assert [(each.id, each.state) for each in found.nodes] == [(process.id, "ManagerReview")]

    await save(box, "dev", manager="dana")

    assert await box.approvers(process) == ["dana"]
    assert (await admin.processes(ProcessFilter(unassigned=True))).nodes == []


async def test_commas_in_commands_ids_and_names_come_back_whole(sandbox):
    who, name = "cn=Ольга,ou=a/b", "Petrova, Olga"
    source = review(command("Yes, sign", f"/users/{who}"), command("No, wait", f"/users/{who}"))
    box, process = await begin(sandbox, source)
    await save(box, who, name=name)
    assert await offered(box, process) == {who: ["Yes, sign", "No, wait"]}

    await box.execute(who, process, "Yes, sign")

    (row,) = await box.timeline(process)
    assert (row.allowed_to, row.identity, row.trigger_name) == ([who], who, "Yes, sign")
    assert (await box.admin()).directory.identity(who).name == name
    assert (await (await lists(box, who)).outbox()).nodes[0].last_approval == "Yes, sign"


async def test_an_identity_id_is_an_exact_string(box):
    await purchase(box)
    for other in "Mona", "mona ", "mon":
        assert await box.inbox(other) == []


async def test_urgency_is_priority_then_due_time_then_the_newest(sandbox):
    activity = {"priority": "{{ priority }}", "due": "{{ due }}", "transitions": [command()]}
    box = await sandbox(scheme({"Review": activity}, title="{{ name }}"))
    work = [("old", None, None), ("late", 3, "2d"), ("low", 1, "1h"), ("top", 5, None)]
    for name, priority, due in [*work, ("soon", 3, "1d"), ("new", 3, None)]:
        await box.start("alice", "doc", name=name, priority=priority, due=due)
    mona = await lists(box, "mona")

    async def titles(order):
        return " ".join(item.title for item in (await mona.inbox(order_by=order)).nodes)

    assert await titles(InboxOrder.URGENCY) == "top soon late new old low"
    assert await titles(InboxOrder.NEWEST) == "new soon top low late old"
    assert await titles(InboxOrder.OLDEST) == "old late low top soon new"


async def test_the_limit_on_people_counts_those_whom_one_wait_would_reach(sandbox):
    def allowing(name, *allows):
        return review(*(command(f"Way {n}", who) for n, who in enumerate(allows)), name=name)

    box = await sandbox(
        allowing("group", "/groups/reviewers"),
        allowing("sum", "/groups/directors", ["/users/bob", "/users/carol"]),
        allowing("overlap", {"all": ["/groups/reviewers", "/groups/owners-it"]}),
        limits=Limits(wait_identities=3),
    )
    for name in "group", "sum":
        with pytest.raises(LimitExceeded, match=r"4 people.*wait_identities"):
            await box.start("alice", name)
    assert await box.approvers(await box.start("alice", "overlap")) == ["bob"]
