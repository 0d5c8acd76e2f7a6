"""Previews, comments, questions, reading worklists, deletion and the audit log."""

import json

import pytest

from paraph.engine.errors import Forbidden, InvalidInput, NotFound
from paraph.engine.plugins import Plugin
from paraph.engine.store import tables as t
from tests.invariants import discrepancies, dump
from tests.model.conftest import on_both, save, scheme, waits

LINES = [{"centre": "it", "amount": 900}, {"centre": "sales", "amount": 400}]


async def test_a_preview_gives_the_stages_of_a_start_and_stores_nothing(box):
    given, before = {"supplier": "Acme", "lines": LINES}, await dump(box.engine)
    preview = await (await box.admin()).processes.preview("order", given, on_behalf_of="alice")
    assert await dump(box.engine) == before
    rows = await box.timeline(await box.start("alice", "order", **given))
    assert [(stage.state, stage.allowed_to) for stage in preview.stages] == [
        (row.initial_state, row.allowed_to) for row in rows
    ]
    assert (len(rows), preview.complete) == (4, True)


async def test_a_preview_says_when_it_cannot_reach_the_end_and_refuses_as_a_start_would(box):
    processes = (await box.session("alice")).processes
    too_much = {"supplier": "Acme", "lines": [{"centre": "it", "amount": 1e9}]}
    assert not (await processes.preview("order", too_much)).complete
    with pytest.raises(InvalidInput, match="lines: This is required"):
        await processes.preview("order", {"supplier": "Acme"})
    with pytest.raises(Forbidden):
        await processes.preview("order", too_much, on_behalf_of="bob")


async def test_comments_and_questions_show_in_the_timeline_and_disturb_no_wait(box):
    process = await box.start("alice", "purchase", item="Desk", amount=10)
    before, mona = await waits(box, process), await box.session("mona")
    await mona.processes.add_comment(process.id, "{{ amount }} <b>seems</b> low")
    await mona.tasks.create("dev", "Which desk?", process_id=process.id, task_type="input")
    await box.answer("dev", process, {"comment": "The oak one"})

    rows = [(row.kind, row.identity, row.comment) for row in await box.timeline(process)]
    assert rows[:3] == [
        ("comment", "mona", "{{ amount }} <b>seems</b> low"),
        ("comment", "mona", "Which desk?"),
        ("comment", "dev", "The oak one"),
    ]
    assert await waits(box, process) == before
    assert (await (await box.session("dev")).worklists.outbox()).nodes == []


async def test_a_stranger_cannot_comment_or_ask_and_an_open_question_ends_with_the_process(box):
    process = await box.start("alice", "purchase", item="Desk", amount=10)
    bob = await box.session("bob")
    with pytest.raises(NotFound):
        await bob.processes.add_comment(process.id, "Hello")
    with pytest.raises(NotFound):
        await bob.tasks.create("dev", "Why?", process_id=process.id)
    await (await box.session("alice")).tasks.create("dev", "Why?", process_id=process.id)
    await box.execute("mona", process, "Approve")
    assert await box.inbox("dev") == []


async def test_an_action_reads_the_timeline_as_it_was_stored(running):
    box, process = await running("""
activities:
  First: { transitions: [{ command: Go, allow: /users/bob, to: Second }] }
  Second: { transitions: [{ command: Go, allow: /users/bob, to: Third }] }
  Third:
    actions: [{ read: { list: history, into: rows } }, { read: { list: outbox, into: mine } }]
    transitions: [{ to: Done }]
""")
    await box.execute("bob", process, "Go")
    read = (await box.execute("bob", process, "Go")).parameters
    assert [row["destination_state"] for row in read["rows"]] == ["Second"]
    assert [(row["process_id"], row["approval_count"]) for row in read["mine"]] == [(process.id, 1)]


@on_both
async def test_a_deleted_process_leaves_only_its_audit_entry_and_removal_events(sandbox):
    plugin = Plugin()
    plugin.job("Mail")(lambda job: 1 / 0)
    text = """
title: "{{ secret }}"
activities:
  Draft: { transitions: [{ command: Submit, allow: /users/bob, to: Vote }] }
  Vote:
    actions: [Mail]
    task: { assignee: /groups/directors, group_completion: all, due_in_seconds: 60 }
    transitions: [{ outcome: unsatisfied, to: Rejected }, { to: Done }]
"""
    box = await sandbox(scheme(text), plugins=[plugin])
    admin, alice = await box.admin(), await box.session("alice")
    for id, secret in ("kept", "other"), ("PO-7", "zanzibar"):
        process = await alice.processes.start("test", {"secret": secret}, id=id, idempotency_key=id)
        await box.execute("bob", process, "Submit", comment=secret)
        await box.answer("dana", process, {"action": "approve", "comment": secret})
    cursor = (await admin.worklists.inbox("dev")).event_cursor
    with pytest.raises(Forbidden):
        await (await box.session("host", "service")).admin.delete_process("PO-7")
    await admin.admin.delete_process("PO-7")

    rows = [(table, row) for table, found in (await dump(box.engine)).items() for row in found]
    assert not [row for _, row in rows if "zanzibar" in json.dumps(row)]
    naming = {(table, row.get("kind")) for table, row in rows if "PO-7" in json.dumps(row)}
    assert naming == {(t.audit, None), (t.events, "removed")}
    assert await discrepancies(box.engine) == []
    assert await (await admin.worklists.outbox("dana")).total_count() == 1

    events = admin.events.inbox_changed("dev", cursor)
    event = await anext(events)
    await events.aclose()
    assert (event.kind, event.process_id, event.total_count) == ("removed", "PO-7", 1)
    assert {each.process_id for each in await admin.events.process_events()} == {"kept"}
    with pytest.raises(NotFound):
        await admin.admin.delete_process("PO-7")
    await alice.processes.start("test", {"secret": "again"}, id="PO-7")


@on_both
async def test_the_audit_log_keeps_who_changed_what_for_good(running):
    text = "activities:\n  Open: { transitions: [{ to: Done }] }"
    box, process = await running(text)
    admin = await box.admin()
    await save(box, "bob", groups=["directors"])
    await (await box.session("mona")).directory.set_substitute("bob")
    await admin.schemes.deploy(scheme(text) + "# again")
    await admin.admin.delete_process(process.id)
    await box.advance("30d")

    auditor = (await box.session("eve", "auditor")).admin
    first = await auditor.audit_log(first=2)
    entries = first.nodes + (await auditor.audit_log(first=2, after=first.end_cursor)).nodes
    assert [(each.kind, each.identity, each.subject) for each in entries] == [
        ("process_deleted", "admin", process.id),
        ("scheme_deployed", "admin", "test"),
        ("substitute_set", "mona", "mona"),
        ("identity_saved", "admin", "bob"),
    ]
    assert entries[-1].details["changes"]["groups"]["to"] == ["directors"]
    elsewhere = await (await box.session("eve", "auditor", tenant="other")).admin.audit_log()
    assert [each.identity for each in elsewhere.nodes] == [None]  # the operator's scheme
    with pytest.raises(Forbidden):
        await (await box.session("bob")).admin.audit_log()
