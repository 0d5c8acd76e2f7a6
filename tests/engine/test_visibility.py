"""Who sees a process, what each role adds, and that nothing crosses between tenants."""

from contextlib import aclosing

import pytest

from paraph import Caller, Plugin
from paraph.engine.errors import Forbidden, NotFound
from paraph.engine.filters import InboxFilter, ProcessFilter
from tests.engine.approvals import (
    at_the_directors,
    begin,
    calls,
    command,
    lists,
    outcome,
    purchase,
    review,
    save,
)
from tests.engine.approvals import box as box

PEN = {"item": "Pen", "amount": 5}
ROLES = [None, "auditor", "service", "admin"]


async def sight(box, who, process, *roles):
    """Whether they find it by its id, and whether it is in their list."""
    theirs = await lists(box, who, *roles)
    listed = [each.id for each in (await theirs.processes()).nodes]
    return await theirs.process(process.id) is not None, process.id in listed


async def test_the_starter_and_all_who_were_ever_offered_a_process_see_it_for_good(box):
    process = await purchase(box)
    assert await sight(box, "dev", process) == (False, False)
    await box.execute("mona", process, "Approve")
    await save(box, "dev", groups=[])
    await box.execute("dana", process, "Approve")
    for who in "alice", "mona", "dana", "dev":
        assert await sight(box, who, process) == (True, True)
    assert await sight(box, "bob", process) == (False, False)
    assert await sight(box, "bob", process, "auditor") == (True, True)


async def test_viewers_and_those_who_pass_allow_see_it_by_id_while_that_lasts(sandbox):
    recall = command("Recall", "/groups/owners-it", classifier="reverse")
    box, process = await begin(sandbox, review(command(), recall, viewers="/groups/owners-sales"))
    for who in "bob", "carol":
        assert await sight(box, who, process) == (True, False)
        await save(box, who, groups=[])
        assert await sight(box, who, process) == (False, False)


async def test_to_a_stranger_a_process_does_not_exist_on_any_path(box):
    process, bob = await purchase(box), await box.session("bob")
    read, act = bob.worklists, bob.processes
    by_id = read.history, read.process_inbox, read.transitions, read.current_approvers, read.waits
    for call in *by_id, read.actors, read.available_commands, read.explain, act.cancel:
        with pytest.raises(NotFound):
            await call(process.id)
    with pytest.raises(NotFound):
        await act.add_comment(process.id, "Hello")
    with pytest.raises(NotFound):
        await anext(bob.events.process_changed(process.id))
    assert (await read.processes(ProcessFilter(search="laptop"))).nodes == []
    assert await read.process_counts() == []


async def test_a_failing_rule_does_not_tell_a_stranger_that_the_process_exists(sandbox):
    plugin = Plugin()
    plugin.check("Down")(lambda *_: 1 / 0)
    source = review(command(allow="It"), actors={"It": {"rule": "Down"}})
    box, process = await begin(sandbox, source, plugins=[plugin])
    with pytest.raises(NotFound):
        await box.execute("bob", process, "Approve")


async def test_a_subscriber_who_loses_sight_of_a_process_gets_no_more_of_it(sandbox):
    box, process = await begin(sandbox, review(command(), viewers="/groups/owners-it"))
    async with aclosing((await box.session("bob")).events.process_changed(process.id)) as versions:
        assert (await anext(versions)).state == "Review"
        await save(box, "bob", groups=[])
        await box.execute("mona", process, "Approve")
        with pytest.raises(NotFound):
            await anext(versions)


@pytest.mark.parametrize("role", ROLES)
async def test_each_role_can_do_all_that_the_one_before_it_can_and_no_more(box, role):
    process, dev = await at_the_directors(box), await box.session("dev", *filter(None, [role]))
    read, act = dev.worklists, dev.processes

    async def follow_anothers_inbox():
        await dev.events.inbox_changed("mona").aclose()

    needs = {
        "auditor": [
            read.inbox("mona"),
            read.inbox_counts("mona"),
            read.outbox("mona"),
            read.history(identity_id="mona"),
            read.available_commands(process.id, "dana"),
            read.explain(process.id, "dana"),
            dev.events.process_events(),
            dev.admin.audit_log(),
            follow_anothers_inbox(),
        ],
        "service": [
            act.start("purchase", PEN, on_behalf_of="bob"),
            act.set_parameters(process.id, {"amount": 2000}),
            act.refresh_inbox(process.id),
            dev.directory.save([{"id": "erin"}]),
            dev.directory.set_substitute("bob", identity_id="mona"),
        ],
        "admin": [dev.schemes.deploy(review(command())), act.set_state(process.id, "Rework")],
    }
    for needed, attempts in [*needs.items(), ("service", [act.cancel(process.id)])]:
        refusals = [isinstance(await outcome(each), Forbidden) for each in attempts]
        assert refusals == [ROLES.index(role) < ROLES.index(needed)] * len(attempts), needed


async def test_an_auditor_cannot_comment_on_a_process_that_they_have_no_part_in(box):
    process = await purchase(box)
    with pytest.raises(Forbidden):
        await (await calls(box, "bob", "auditor")).add_comment(process.id, "Hello")


def test_a_role_is_a_whole_word():
    assert not Caller("eve", roles="not-admin").has("auditor")


async def test_starting_takes_a_role_unless_the_scheme_names_starters(sandbox):
    box = await sandbox(
        review(command(), name="closed", starters=None),
        review(command(), name="directors", starters="/groups/directors"),
    )
    for who, roles, expected in [
        ("alice", [], [False, False]),
        ("alice", ["auditor"], [False, False]),
        ("dana", [], [False, True]),
        ("host", ["service"], [True, True]),
    ]:
        session = await box.session(who, *roles)
        act, schemes = session.processes, session.schemes.all()
        started = [not isinstance(await outcome(act.start(s.name)), Forbidden) for s in schemes]
        assert started == [await act.can_start(each) for each in schemes] == expected


async def test_a_scheme_whose_starters_only_the_parameters_can_tell_is_offered_to_all(sandbox):
    actors = {"Owner": {"rule": "parameter", "value": "owner"}}
    box = await sandbox(review(command(), starters="Owner", actors=actors))
    bob = await box.session("bob")
    assert await bob.processes.can_start(*bob.schemes.all())
    assert (await box.start("bob", "doc", owner="bob")).state == "Review"
    with pytest.raises(Forbidden):
        await box.start("bob", "doc", owner="alice")


async def test_someone_who_may_not_start_a_process_cannot_probe_for_ids(sandbox):
    box = await sandbox(review(command(), starters="/users/alice"))
    await (await calls(box, "alice")).start("doc", id="PO-1")
    for process_id in "PO-1", "PO-2":
        with pytest.raises(Forbidden):
            await (await calls(box, "bob")).start("doc", id=process_id)


async def test_an_inactive_identity_can_do_nothing_whatever_its_roles(box):
    await save(box, "mona", active=False)
    with pytest.raises(Forbidden, match="inactive"):
        await box.session("mona", "admin")


async def test_two_tenants_with_an_alice_and_a_po_1_share_no_row_count_or_event(box):
    await box.install(directory="{tenant: acme, users: {alice: {name: Alicia, manager: mona}}}")
    tenants = {"default": "Laptop", "acme": "Anvil"}
    cursor = (await (await lists(box, "mona")).inbox()).event_cursor
    for tenant, item in tenants.items():
        alice = await calls(box, "alice", tenant=tenant)
        await alice.start("purchase", {"item": item, "amount": 5}, id="PO-1")
    await (await calls(box, "mona")).execute("PO-1", "Approve")

    for tenant, waiting in ("default", 0), ("acme", 1):
        mona, item = await box.session("mona", "admin", tenant=tenant), tenants[tenant]
        read = mona.worklists
        pages = (
            await read.inbox(),
            await read.outbox(),
            await read.history(),
            await read.processes(),
        )
        expected = [waiting, 1 - waiting, 1 - waiting, 1]
        assert [len(page.nodes) for page in pages] == expected
        assert [await page.total_count() for page in pages] == expected
        assert [each.count for each in await read.process_counts()] == [1]
        assert (await read.process("PO-1")).parameters["item"] == item
        assert {each.parameters["item"] for each in await mona.events.process_events()} == {item}
        assert len((await read.processes(ProcessFilter(search="anvil"))).nodes) == waiting
        assert (await read.inbox(filter=InboxFilter(search="laptop"))).nodes == []
        async with aclosing(mona.events.inbox_changed(after=cursor)) as events:
            assert (await anext(events)).total_count == waiting


async def test_a_record_of_one_tenant_opens_nothing_in_another(box):
    process, foreign = await purchase(box), await lists(box, "admin", "admin", tenant="acme")
    for call in foreign.history, foreign.process_inbox, foreign.transitions:
        with pytest.raises(NotFound):
            await call(process)


async def test_a_tenant_has_its_own_directory_and_its_own_scheme_wins_there_only(box):
    acme = await box.session("admin", "admin", tenant="acme")
    await acme.schemes.deploy(review(command()), "purchase")
    assert (await acme.processes.start("purchase")).state == "Review"
    assert (await purchase(box)).state == "ManagerReview"
    assert (acme.directory.page().nodes, acme.directory.identity("alice").name) == ([], "alice")
