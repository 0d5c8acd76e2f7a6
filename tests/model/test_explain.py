"""`explain` gives each reason in a sentence."""

import pytest

from paraph.engine.errors import Forbidden
from paraph.engine.plugins import Plugin
from tests.model.conftest import save


def command(keys, settings=""):
    way = f"{{ command: Approve, to: Done, {keys} }}"
    return f"{settings}\nactivities:\n  Review: {{ transitions: [{way}] }}"


def task(keys):
    ways = "[{ outcome: unsatisfied, to: Rejected }, { to: Done }]"
    return f"activities:\n  Review: {{ task: {{ {keys} }}, transitions: {ways} }}"


def waiting(way):
    return f"activities:\n  Review: {{ transitions: [{way}] }}"


async def explain(box, process, who):
    await box.engine.settle()
    found = await (await box.admin()).worklists.explain(process.id, who)
    return found.can_act, found.in_inbox, " ".join(found.reasons)


async def says(box, process, who, sentence, can_act=False, in_inbox=False):
    *facts, text = await explain(box, process, who)
    assert sentence in text
    assert facts == [can_act, in_inbox]


MANAGER = "actors: { Boss: { rule: manager } }"
CHAIN = "for_each: { over: managers(process.started_by) }, assignee: '/users/{{ item.id }}'"
FORK = "{ fork: true, to: Sub }, { command: Go, allow: starter, to: Done }"


@pytest.mark.parametrize(
    ("text", "who", "sentence"),
    [
        (command("allow: Boss", MANAGER), "bob", "Boss (the manager of 'alice'), which does not"),
        (command("allow: /groups/directors"), "bob", "Now that is Dana, Dev."),
        (command("allow: /groups/typo"), "bob", "Now that is nobody. Too few people can act"),
        (command("allow: /groups/reviewers, restrict: starter"), "alice", "Alice as the starter"),
        (command("allow: anyone"), "bob", "anyone who sees the process, and Bob does not"),
        (task("assignee: /users/bob"), "carol", "for the identity 'bob', which does not include"),
        (
            task("assignee: /groups/reviewers, restrict: starter"),
            "alice",
            "`restrict` blocks Alice",
        ),
        (task(CHAIN), "dana", "Dana comes later in the chain at Review"),
        (waiting("{ after: 1d, to: Done }"), "bob", "waits for a timer, until 2030-01-02"),
        (waiting("{ if: amount > 5, to: Done }"), "bob", "goes on only if `amount > 5`"),
        (waiting("{ to: Done }"), "bob", "The process is finalized, at Done."),
        (waiting(""), "bob", "has no command, task or timer"),
        (waiting(FORK) + "\n  Sub: {}", "bob", "Review has open branches: Sub."),
        (command("allow: /users/bob, if: amount.x.y > 1"), "bob", "cannot be worked out"),
    ],
)
async def test_it_names_what_keeps_someone_from_acting(running, text, who, sentence):
    box, process = await running(text, amount=1)
    can_act, _, said = await explain(box, process, who)
    assert sentence in said
    assert not can_act


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        (command("allow: starter", "inbox: { enabled: false }"), "`inbox.enabled`"),
        (command("allow: starter, classifier: reverse"), "none of their commands is direct"),
        (
            command("allow: [starter, Boss]", MANAGER + "\ninbox: { actors: [Boss] }"),
            "inbox.actors",
        ),
        (command("allow: anyone"), "lets them pass without naming them"),
    ],
)
async def test_it_names_the_setting_that_keeps_work_out_of_an_inbox(running, text, sentence):
    await says(*await running(text), "alice", sentence, can_act=True)


@pytest.mark.parametrize("text", [command("allow: /users/mona"), task("assignee: /users/mona")])
async def test_it_tells_of_substitutes_and_leavers(running, text):
    box, process = await running(text)
    directory = (await box.admin()).directory
    await says(box, process, "mona", "Mona may", can_act=True, in_inbox=True)
    await directory.set_substitute("bob", identity_id="mona")
    await says(box, process, "bob", "as Mona's substitute", can_act=True, in_inbox=True)
    await directory.set_substitute("alice", identity_id="mona")
    await says(box, process, "alice", "substitute")
    await save(box, "mona", active=False)
    await says(box, process, "mona", "inactive in the directory")


async def test_it_names_the_absent_person_when_restrict_blocks_them(running):
    box, process = await running(command("allow: /groups/directors, restrict: /users/dev"))
    await (await box.admin()).directory.set_substitute("bob", identity_id="dev")
    await says(box, process, "bob", "`restrict` blocks Dev")


async def test_it_tells_of_claims_and_reassignments(running):
    box, process = await running(task("assignee: /groups/directors"))
    (item,), tasks = await box.inbox("dana"), (await box.session("dana")).tasks
    await tasks.claim(item.task_id)
    await says(box, process, "dev", "Dana has claimed it")
    await tasks.reassign(item.task_id, "bob")
    await says(box, process, "dana", "handed on to Bob")


async def test_it_tells_of_a_vote_a_question_and_a_failure(running):
    text = task("assignee: /groups/directors, group_completion: all, due_in_seconds: 60")
    box, process = await running(text)
    await box.answer("dana", process, "approve")
    await says(box, process, "dana", "already voted")
    await (await box.session("dev")).tasks.create("bob", "Is it safe?", process_id=process.id)
    await says(box, process, "carol", "'Is it safe?': it was put to /users/bob")
    await box.advance("2m")
    await says(box, process, "dev", "has no timeout_edge. An admin can retry it.")


async def test_it_tells_of_a_job(running):
    plugin = Plugin()
    plugin.job("Book")(lambda job: 1 / 0)
    text = "activities:\n  Book: { job: { run: Book }, transitions: [{ to: Done }] }"
    box, process = await running(text, plugins=[plugin])
    await says(box, process, "bob", "waits for the job 'Book'")
    await (await box.admin()).processes.set_state(process.id, "Book", prevent_execution=True)
    await says(box, process, "bob", "its job has not run")


async def test_it_tells_an_admin_that_they_can_decide_for_others(running):
    box, process = await running(command("allow: /users/bob"))
    worklists = (await box.admin()).worklists
    assert "As an admin" in (await worklists.explain(process.id)).reasons[-1]
    assert "As an admin" not in (await worklists.explain(process.id, "carol")).reasons[-1]


async def test_asking_about_someone_else_takes_a_role(running):
    box, process = await running(command("allow: /users/bob"))
    worklists = (await box.session("alice")).worklists
    assert not (await worklists.explain(process.id)).can_act
    with pytest.raises(Forbidden):
        await worklists.explain(process.id, "bob")


async def test_it_tells_of_a_deadline_that_has_passed_before_its_timer_rings(running, monkeypatch):
    box, process = await running(task("assignee: /users/bob, due_in_seconds: 60"))
    with monkeypatch.context() as patch:
        patch.delitem(box.engine.node.scheduler.duties, "alarm")
        box.clock.advance("2m")
        found = await (await box.admin()).worklists.explain(process.id, "bob")
    assert not found.can_act
    assert "its deadline has passed" in found.reasons[0]


async def test_it_tells_a_substitute_that_the_absent_person_has_voted(running):
    box, process = await running(task("assignee: /groups/directors, group_completion: all"))
    await box.answer("dana", process, "approve")
    await (await box.admin()).directory.set_substitute("bob", identity_id="dana")
    await says(box, process, "bob", "Dana, for whom Bob stands in, has already voted")


async def test_it_tells_of_a_chain_with_nobody_left_to_ask(running):
    box, process = await running(task(CHAIN))
    await save(box, "alice", manager=None)
    await says(box, process, "mona", "has nobody left to ask. Too few people can act")
