"""Safeguards that ordinary use never meets, so that nothing else would notice their loss."""

import pytest

from paraph.engine.errors import NotFound
from tests.conftest import RELEASE
from tests.engine.approvals import begin, command, review
from tests.engine.approvals import database_url as database_url
from tests.tasks.kit import REVIEWERS, asking, complete, save, stand_in, started, task_of


async def test_a_tasks_id_opens_nothing_in_another_tenant(sandbox):
    box = await sandbox(RELEASE)
    task = await task_of(box, "bob", await box.start("alice", "release", tag="v1"))
    ours, theirs = await box.admin(), await box.session("admin", "admin", tenant="acme")
    assert list(await ours.tasks.of_rows([task.id])) == [task.id]
    assert await theirs.tasks.of_rows([task.id]) == {}


async def test_a_substitute_whom_a_command_restricts_does_not_see_its_process(sandbox):
    box, process = await begin(sandbox, review(command(restrict="/users/bob")))
    await stand_in(box, "bob", "mona")
    with pytest.raises(NotFound):
        await (await box.session("bob")).worklists.history(process.id)


async def test_who_has_voted_for_another_gets_no_seat_on_joining_the_group(sandbox):
    source = asking(REVIEWERS, options=["approve"], group_completion="all")
    box, process = await started(sandbox, source)
    await stand_in(box, "dana", "bob")
    await complete(box, "dana", await task_of(box, "bob"))
    await save(box, "dana", groups=["reviewers"])
    for who in "alice", "carol":
        await box.answer(who, process, "approve")
    assert (await box.answer("mona", process, "approve")).resumed
