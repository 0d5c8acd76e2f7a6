"""Executing a command for someone else: as an admin, or as their substitute."""

import pytest

from paraph import Plugin
from paraph.engine.clock import SECOND
from paraph.engine.errors import Forbidden, InvalidInput, NotFound
from tests.conftest import PURCHASE
from tests.engine.approvals import (
    DONE,
    at_the_directors,
    begin,
    calls,
    command,
    completed,
    lists,
    possible,
    process_ids,
    purchase,
    review,
    save,
    scheme,
    stand_in,
)
from tests.engine.approvals import box as box
from tests.engine.approvals import database_url as database_url

HOUR = 3600 * SECOND
FOUR_EYES = scheme(
    {
        "One": [command(to="Two")],
        "Two": [command(allow=["/users/mona", "/groups/directors"], restrict="Earlier")],
    },
    actors={"Earlier": {"rule": "decided"}},
)


async def test_history_keeps_both_identities_and_the_outbox_is_of_the_one_who_acted(box):
    process, admin = await purchase(box), await box.admin()
    await admin.processes.execute(process.id, "Approve", on_behalf_of="mona")

    (row,), (fired,) = (
        await completed(box, process),
        (await admin.worklists.transitions(process)).nodes,
    )
    assert (row.identity, row.on_behalf_of) == (fired.executor, fired.actor) == ("admin", "mona")
    for read in admin.worklists.outbox, admin.worklists.history:
        assert process_ids(await read()) == [process.id]
        assert process_ids(await read(identity_id="mona")) == []


async def test_allow_is_checked_for_the_one_who_is_represented(box):
    process, mona = await purchase(box), await calls(box, "mona", "admin")
    assert (await possible(box, "mona", process))[0] == "Approve"
    with pytest.raises(Forbidden, match="not for Bob"):
        await mona.execute(process.id, "Approve", on_behalf_of="bob")


@pytest.mark.parametrize("roles", [(), ("auditor",), ("service",)])
async def test_acting_for_someone_takes_an_admin_or_their_substitute(box, roles):
    process, alice = await purchase(box), await calls(box, "alice", *roles)
    with pytest.raises(Forbidden, match="admin, or being their substitute"):
        await alice.execute(process.id, "Approve", on_behalf_of="mona")


async def test_restrict_is_checked_for_the_admin_too(box):
    process, alice = await at_the_directors(box), await calls(box, "alice", "admin")
    with pytest.raises(Forbidden):
        await alice.execute(process.id, "Approve", on_behalf_of="dana")


async def test_in_restrict_the_starter_is_also_whoever_started_it_for_them(box):
    dana = await calls(box, "dana", "service")
    process = await dana.start("purchase", {"item": "Car", "amount": 9999}, on_behalf_of="alice")
    await box.execute("mona", process, "Approve")
    assert (process.started_by, await box.approvers(process)) == ("alice", ["dev"])


async def test_four_eyes_count_both_who_acted_and_whom_they_acted_for(sandbox):
    box, process = await begin(sandbox, FOUR_EYES)
    await stand_in(box, "dana", "mona")
    await stand_in(box, "dana", "dev")
    await box.execute("dana", process, "Approve")
    assert await box.approvers(process) == ["dev"]
    with pytest.raises(Forbidden):
        await (await calls(box, "dana")).execute(process.id, "Approve", on_behalf_of="dev")


async def test_nobody_acts_for_an_inactive_identity(box):
    process, admin = await purchase(box), await calls(box, "admin", "admin")
    await stand_in(box, "bob", "mona")
    await save(box, "mona", active=False)
    assert await box.approvers(process) == []
    for call in (
        admin.execute(process.id, "Approve", on_behalf_of="mona"),
        admin.set_parameters(process.id, {"amount": 1}, on_behalf_of="mona"),
        admin.start("purchase", {"item": "Pen", "amount": 1}, on_behalf_of="mona"),
        box.execute("bob", process, "Approve"),
    ):
        with pytest.raises(Forbidden):
            await call


async def test_an_action_is_told_who_acts_and_for_whom(sandbox):
    plugin = Plugin()

    @plugin.action("Stamp")
    def stamp(process, _):
        process.parameters["by"] = [process.identity_id, process.impersonated_identity_id]

    source = scheme({"Review": [command()], "Done": DONE | {"actions": ["Stamp"]}})
    box, process = await begin(sandbox, source, plugins=[plugin])
    done = await (await box.admin()).processes.execute(process.id, "Approve", on_behalf_of="mona")
    assert done.parameters == {"by": ["admin", "mona"]}
    done = await box.execute("mona", await box.start("alice", "doc"), "Approve")
    assert done.parameters == {"by": ["mona", "mona"]}


@pytest.mark.parametrize("named", [None, "mona"])
async def test_a_substitute_gets_the_work_that_was_waiting_and_history_names_both(box, named):
    process = await purchase(box)
    await stand_in(box, "bob", "mona")
    (item,) = await box.inbox("bob")
    assert {item.on_behalf_of, *(each.on_behalf_of for each in item.available_commands)} == {"mona"}
    assert await box.approvers(process) == ["bob", "mona"]

    await (await calls(box, "bob")).execute(process.id, "Approve", on_behalf_of=named)

    (row,) = await completed(box, process)
    assert (row.identity, row.on_behalf_of, row.allowed_to) == ("bob", "mona", ["mona"])


async def test_a_substitution_begins_and_ends_by_the_clock(box):
    process, now = await purchase(box), box.clock.now()
    await stand_in(box, "bob", "mona", starts_at=now + HOUR, ends_at=now + 2 * HOUR)
    with pytest.raises(NotFound):
        await box.execute("bob", process, "Approve")
    await box.advance("1h")
    assert await box.approvers(process) == ["bob", "mona"]
    await box.advance("1h")
    assert await box.approvers(process) == ["mona"]
    with pytest.raises(Forbidden):
        await box.execute("bob", process, "Approve")


async def test_a_substitution_can_be_for_named_schemes_and_be_withdrawn(sandbox):
    box = await sandbox(PURCHASE, review(command()))
    covered, _ = await box.start("alice", "doc"), await purchase(box)
    await stand_in(box, "bob", "mona", schemes=["doc"])
    assert [item.process.id for item in await box.inbox("bob")] == [covered.id]
    await stand_in(box, None, "mona")
    assert await box.inbox("bob") == []


async def test_a_substitute_is_offered_nothing_on_their_own_request_and_is_refused(box):
    await stand_in(box, "alice", "mona")
    own, other = await purchase(box), await purchase(box, who="bob")
    assert [item.process.id for item in await box.inbox("alice")] == [other.id]
    assert await possible(box, "alice", own) == []
    for named in None, "mona":
        with pytest.raises(Forbidden):
            await (await calls(box, "alice")).execute(own.id, "Approve", on_behalf_of=named)


async def test_a_substitute_hands_nothing_on_to_their_own_substitute(box):
    await stand_in(box, "bob", "mona")
    await stand_in(box, "carol", "bob")
    assert await box.approvers(await purchase(box)) == ["bob", "mona"]


async def test_a_substitute_who_may_act_in_their_own_right_does_so(box):
    await stand_in(box, "dev", "dana")
    process = await at_the_directors(box)
    assert [item.on_behalf_of for item in await box.inbox("dev")] == [None]
    await box.execute("dev", process, "Approve")
    assert (await completed(box, process))[-1].on_behalf_of is None


async def test_a_substitute_of_several_says_for_whom(box):
    for director in "dana", "dev":
        await stand_in(box, "bob", director)
    process, bob = await at_the_directors(box), await calls(box, "bob")
    with pytest.raises(InvalidInput, match=r"onBehalfOf.*dana, dev"):
        await bob.execute(process.id, "Approve")
    assert (await bob.execute(process.id, "Approve", on_behalf_of="dev")).state == "Approved"


async def test_anyone_does_not_let_a_substitute_bring_in_a_stranger(sandbox):
    box, process = await begin(sandbox, review(command(allow="anyone"), viewers="/users/bob"))
    await stand_in(box, "bob", "dev")
    with pytest.raises(Forbidden):
        await (await calls(box, "bob")).execute(process.id, "Approve", on_behalf_of="dev")
    assert await (await lists(box, "dev")).process(process.id) is None


async def test_an_inactive_substitute_stands_in_for_nobody(box):
    process = await purchase(box)
    await stand_in(box, "bob", "mona")
    await save(box, "bob", active=False)
    directory = (await box.session("mona")).directory
    assert directory.substitute(directory.identity("mona")) is None
    assert await box.approvers(process) == ["mona"]


@pytest.mark.parametrize(
    ("substitute", "options", "message"),
    [
        ("mona", {}, "someone else"),
        ("", {}, "cannot be empty"),
        ("bob", {"starts_at": 5, "ends_at": 5}, "after startsAt"),
        ("bob", {"schemes": []}, "at least one"),
        ("bob", {"schemes": ["purchse"]}, "Did you mean 'purchase'"),
    ],
)
async def test_a_substitution_that_cannot_work_is_refused(box, substitute, options, message):
    with pytest.raises(InvalidInput, match=message):
        await stand_in(box, substitute, "mona", **options)
