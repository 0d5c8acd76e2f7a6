"""Keeping the directory by API and by file, and listing it."""

import asyncio

import pytest

from paraph.engine.errors import Forbidden, InvalidInput
from tests.engine.approvals import at_the_directors, lists, purchase, save
from tests.engine.approvals import box as box

FILE = "users: {ann: {name: Ann, groups: [legal], attributes: {limit: 1, site: Oslo}}, ben: {}}"


async def identity(box, identity_id):
    return (await box.admin()).directory.identity(identity_id)


async def audit(box):
    return (await (await box.admin()).admin.audit_log()).nodes


async def test_fields_that_are_left_out_keep_their_values(box):
    await save(box, "mona", name="Mona Lisa")
    await save(box, "mona", manager=None, groups=None)
    mona = await identity(box, "mona")
    assert (mona.name, mona.manager, mona.groups) == ("Mona Lisa", None, ["reviewers"])
    assert mona.attributes == {"limit": 1000}


async def test_one_wrong_entry_refuses_the_whole_change(box):
    directory = (await box.admin()).directory
    for entry, message in [
        ({"id": ""}, "input.1.id"),
        ({"name": "Nobody"}, "id"),
        ({"id": "ben", "group": ["a"]}, "Did you mean 'groups'"),
        ({"id": "ben", "groups": "legal"}, "groups"),
        ({"id": "ben", "attributes": [1]}, "JSON object"),
        ({"id": "ben", "model": "any"}, "No such field"),
        ({"id": "ben", "manager": "ben"}, "circle"),
        ({"id": "dana", "manager": "alice"}, "dana -> alice -> mona -> dana"),
    ]:
        with pytest.raises(InvalidInput, match=message):
            await directory.save([{"id": "ann"}, entry])
    assert directory.page("ann").nodes == []


async def test_changes_on_two_nodes_in_the_same_instant_are_both_kept(box, sandbox):
    other = await sandbox(clock=box.clock)
    await asyncio.gather(save(box, "bob", name="Robert"), save(other, "bob", groups=["directors"]))
    for node in box, other:
        bob = await identity(node, "bob")
        assert (bob.name, bob.groups) == ("Robert", ["directors"])


async def test_a_change_reaches_just_the_processes_that_depend_on_it(box):
    depends, other = await at_the_directors(box), await purchase(box)
    await save(box, "erin", groups=["directors"])
    assert await box.approvers(depends) == ["dana", "dev", "erin"]
    assert await box.process(other) == other


async def test_a_restart_with_the_same_file_brings_back_no_leaver_and_writes_nothing(sandbox):
    box = await sandbox(directory=FILE)
    await save(box, "ben", active=False)
    await save(box, "ann", groups=[])
    before = await audit(box)

    restarted = await sandbox(directory=FILE, clock=box.clock)

    assert not (await identity(restarted, "ben")).active
    assert (await identity(restarted, "ann")).groups == []
    assert await audit(restarted) == before


async def test_only_what_changed_in_the_file_is_applied(sandbox):
    box = await sandbox(directory=FILE)
    attributes = {"limit": 1, "site": "Rome", "floor": 2}
    await save(box, "ann", name="Anne", groups=["legal", "board"], attributes=attributes)

    await box.install(directory=FILE.replace("legal", "tax").replace("limit: 1", "limit: 9"))

    ann = await identity(box, "ann")
    assert (ann.name, ann.groups) == ("Anne", ["board", "tax"])
    assert ann.attributes == attributes | {"limit": 9}


async def test_taking_someone_out_of_the_file_deactivates_them_until_they_are_put_back(sandbox):
    box = await sandbox(directory=FILE)
    await save(box, "eve", name="Never filed")
    for file, active in (FILE.replace(", ben: {}", ""), False), (FILE, True):
        await box.install(directory=file)
        assert [(await identity(box, who)).active for who in ("ben", "eve")] == [active, True]


async def test_each_real_change_goes_to_the_audit_log_with_who_made_it(box):
    for _ in range(2):
        await save(box, "bob", name="Robert")
        await (await box.session("mona")).directory.set_substitute("bob")
        await (await box.session("nobody")).directory.set_substitute(None)
    substitution, renaming, from_file, *_ = await audit(box)
    assert (substitution.kind, substitution.identity) == ("substitute_set", "mona")
    assert (renaming.identity, renaming.subject, from_file.identity) == ("admin", "bob", None)
    assert renaming.details == {"changes": {"name": {"from": "Bob", "to": "Robert"}}}


async def test_an_id_that_is_not_in_the_directory_works_and_is_its_own_name(box):
    process = await purchase(box, who="guest")
    assert (await (await lists(box, "guest")).process(process.id)).started_by == "guest"
    assert (await identity(box, "guest")).name == "guest"


async def test_anyone_can_search_the_active_by_name_or_id_in_any_letter_case(box):
    directory = (await box.session("alice")).directory

    def found(search):
        return [each.id for each in directory.page(search).nodes]

    assert found("D") == ["dana", "dev"]
    await save(box, "dev", active=False)
    await save(box, "u-17", name="Дарья O'Neil")
    assert [found(each) for each in ("D", "o'neil ДАР", "u-17", "%")] == [
        ["dana"],
        ["u-17"],
        ["u-17"],
        [],
    ]


async def test_a_group_the_inactive_and_others_profiles_take_a_role(box):
    await save(box, "dev", active=False)
    alice, auditor = await box.session("alice"), await box.session("audra", "auditor")
    for options, expected in [
        ({"group": "directors"}, ["dana", "dev"]),
        ({"active": False}, ["dev"]),
    ]:
        assert [each.id for each in auditor.directory.page(**options).nodes] == expected
        with pytest.raises(Forbidden):
            alice.directory.page(**options)
    assert [alice.directory.may_see_profile(who) for who in ("alice", "bob")] == [True, False]
    assert auditor.directory.may_see_profile("bob")
