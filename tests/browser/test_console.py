"""The console in Chromium, against a real server."""

import signal
from urllib.parse import quote, urlsplit

from playwright.async_api import expect

from paraph.engine.records import HistoryKind
from tests.browser.conftest import in_browser, press, timeline, titles
from tests.servers import running

pytestmark = in_browser

TWICE = """
name: twice
starters: anyone
activities:
  First: { transitions: [{ command: Approve, allow: /users/mona, to: Second }] }
  Second: { transitions: [{ command: Approve, allow: /users/mona, to: Done }] }
  Done: { final: true }
"""
HELP_DESK = """
name: desk
starters: anyone
activities:
  Help:
    task: { task_type: action, title: Fix the printer, assignee: /groups/directors }
    transitions: [{ to: Done }]
  Done: { final: true }
"""
TRIP = """
name: trip
starters: anyone
parameters:
  reason: { type: string, maxLength: 500, description: A sentence or two. }
  leaves: { type: string, format: date-time }
  seats: { enum: [1, 2] }
  cabin: { oneOf: [{ const: y, title: Economy }, { const: j, title: Business }], default: y }
  extras: { type: array, items: { enum: [hotel, car] } }
  stops: { type: array, items: { type: string }, default: [Basel] }
  contact:
    type: object
    properties: { mail: { type: [string, "null"], format: email }, urgent: { type: boolean } }
  anything: { default: { a: 1 } }
commands:
  Trim: { inputs: { seats: required } }
activities:
  Review:
    transitions:
      - { command: Approve, allow: /users/mona, to: Done }
      - { command: Trim, allow: /users/mona, to: Done }
  Done: { final: true }
"""
RECORD_NOTIFICATIONS = """
window.raised = [];
document.hasFocus = () => false;
window.Notification = class extends Notification {
  constructor(title, options) { super(title, options); raised.push(options.body); }
};
"""


async def purchase(box, item="Laptop", amount=1800):
    return await box.start("alice", "purchase", item=item, amount=amount)


async def decisions(box, process):
    rows = await box.timeline(process)
    return [
        row.trigger_name for row in rows if row.kind is HistoryKind.DECISION and not row.pending
    ]


async def choose(page, name):
    await page.get_by_role("dialog").get_by_role("radio", name=name).check()


async def test_one_approves_and_the_others_inbox_changes_with_no_reload(box, window):
    await purchase(box)
    dana, mona = await window("dana"), await window("mona")
    await expect(dana.get_by_text("All clear")).to_be_visible()
    await dana.evaluate("window.sameDocument = true")

    await titles(mona).wait_for()
    await mona.keyboard.press("j")
    await expect(timeline(mona).locator(".current")).to_contain_text("Manager review")
    await expect(timeline(mona).locator(".predicted")).to_contain_text("Director review")
    for key in "d", "Tab", *"Fine by me", "Tab", "Enter":
        await mona.keyboard.press(key)

    await expect(titles(mona)).to_have_count(0)
    await expect(titles(dana)).to_have_text(["Laptop for 1800 EUR"])
    await expect(dana).to_have_title("(1) My Tasks · Paraph")
    await dana.get_by_role("link", name="Laptop").click()
    await expect(timeline(dana)).to_contain_text("Fine by me")
    await press(dana, "Reject")
    await expect(timeline(mona)).to_contain_text("Dana chose Reject at Director review")
    await mona.keyboard.type("gc")
    await expect(mona.locator(".row")).to_contain_text("Rejected")
    assert await dana.evaluate("window.sameDocument")


async def test_a_form_puts_errors_beside_their_fields_and_previews_the_approvers(box, window):
    alice = await window("alice", "new/order")
    await alice.get_by_label("Supplier").fill("Acme")
    await press(alice, "Add to Lines")
    centres, amounts = alice.get_by_label("Centre"), alice.get_by_label("Amount")
    await centres.nth(0).fill("it")
    await centres.nth(1).fill("sales")
    await amounts.nth(0).fill("12,50")
    for typed, problem in ("1,200", "Write 1200 or 1.2000"), ("-4", "less than the minimum"):
        await amounts.nth(1).fill(typed)
        await press(alice, "Submit request")
        await expect(alice.locator(".entry").nth(1)).to_contain_text(problem)
        await expect(amounts.nth(1)).to_be_focused()

    await amounts.nth(1).fill("1200")
    await expect(alice.locator(".preview bdi")).to_have_text(["Bob", "Carol", "Mona", "Dana"])
    await press(alice, "Submit request")
    await expect(titles(alice)).to_have_text(["Order from Acme"])
    await expect(timeline(alice).locator(".predicted bdi")).to_have_text(["Mona", "Dana"])
    [item] = await box.inbox("bob")
    lines = [{"centre": "it", "amount": 12.5}, {"centre": "sales", "amount": 1200}]
    assert item.process.parameters == {"supplier": "Acme", "lines": lines}


async def test_each_kind_of_field_gives_a_value_of_its_type(box, window):
    await box.install(TRIP)
    mona = await window("mona", "new/trip")
    await mona.get_by_label("Reason").fill("One\nTwo")
    await mona.get_by_label("Leaves").fill("2031-07-01T09:30")
    await mona.get_by_label("Seats").select_option("2")
    await mona.get_by_label("car").check()
    await mona.get_by_label("Mail").fill("mona@example.com")
    await press(mona, "Submit request")
    await press(mona, "Trim")
    [item] = await box.inbox("mona")
    await mona.get_by_role("dialog").get_by_label("Seats").select_option("1")
    await press(mona.get_by_role("dialog"), "Trim")

    await expect(timeline(mona)).to_contain_text("Done")
    assert (await box.process(item.process)).parameters == {
        "reason": "One\nTwo",
        "leaves": "2031-07-01T07:30:00.000Z",
        "seats": 1,
        "cabin": "y",
        "extras": ["car"],
        "stops": ["Basel"],
        "contact": {"mail": "mona@example.com", "urgent": False},
        "anything": {"a": 1},
    }


async def test_a_quorum_shows_its_progress_and_leads_to_an_input_task(box, window):
    release = await box.start("alice", "release", tag="v2")
    alice, bob = await window("alice", "requests"), await window("bob", f"process/{release.id}")
    await bob.get_by_label("Add a comment").fill("Half typed")
    await box.answer("carol", release, "approve")
    await expect(timeline(bob)).to_contain_text("1 of 2 needed · 1 of 3 answered")
    await expect(bob.get_by_label("Add a comment")).to_have_value("Half typed")
    await press(bob, "Approve")

    await alice.get_by_role("link", name="Schedule").click()
    await press(alice, "Submit")
    await expect(alice.get_by_label("Date")).to_have_attribute("aria-invalid", "true")
    await alice.get_by_label("Date").fill("2031-05-04")
    await alice.get_by_label("Announce").check()
    await press(alice, "Submit")
    await expect(timeline(alice)).to_contain_text("2031-05-04")
    assert (await box.process(release)).state == "Announced"


async def test_after_a_restart_it_resumes_from_its_cursor(box, profile, sqlite_url, tmp_path):
    await profile.grant_permissions(["notifications"])
    await profile.add_init_script(RECORD_NOTIFICATIONS)
    async with running("serve", "--db", sqlite_url, cwd=tmp_path) as first:
        mona = await profile.new_page()
        await mona.goto(f"{first.url}/#/settings")
        await mona.get_by_label("Token").fill(first.token("mona"))
        await press(mona, "Sign in")
        await mona.get_by_label("Notifications").check()
        await mona.get_by_role("link", name="My Tasks").click()
        before = await purchase(box, "Before", 1)
        await mona.wait_for_function("() => raised.length")
        await first.stop(signal.SIGKILL)

    await expect(mona.get_by_text("Offline")).to_be_visible()
    await purchase(box, "Meanwhile", 2)
    async with running("serve", "--db", sqlite_url, cwd=tmp_path, port=urlsplit(first.url).port):
        await mona.evaluate("dispatchEvent(new Event('online'))")
        await expect(titles(mona)).to_have_text(["Meanwhile for 2 EUR", "Before for 1 EUR"])
        await expect(mona.get_by_text("Offline")).to_be_hidden()
        await box.execute("mona", before, "Approve")
        await expect(titles(mona)).to_have_text(["Meanwhile for 2 EUR"])
    # Only events raise these, so each came once: none was missed, and none replayed.
    assert await mona.evaluate("raised") == ["Before for 1 EUR", "Meanwhile for 2 EUR"]


async def test_users_text_stays_text(box, server, window):
    markup = '<img src=x onerror="alert(1)"><b>&amp;</b>'
    session = await box.session("alice")
    odd_id = "a/b?c#d é%"
    await session.processes.start("purchase", {"item": markup, "amount": 5}, id=odd_id)
    mona = await window("mona", f"process/{quote(odd_id, safe='')}")
    await mona.get_by_label("Leave a comment").fill(markup)
    await press(mona, "Comment")

    await expect(timeline(mona).locator("blockquote")).to_have_text(markup)
    await expect(titles(mona)).to_have_text([f"{markup} for 5 EUR"])
    await expect(mona.get_by_role("heading", level=2)).to_have_text(f"{markup} for 5 EUR")
    await expect(mona.locator("main :is(img, b), [style]")).to_have_count(0)
    assert "unsafe" not in (await server.get("/")).headers["content-security-policy"]


async def test_a_stale_page_decides_nothing(box, profile, window):
    await box.install(TWICE)
    process = await box.start("alice", "twice")
    await profile.route_web_socket("**/graphql", lambda _: None)  # it hears of no change
    mona = await window("mona", f"process/{process.id}")
    await expect(mona.get_by_text("Your decision: First")).to_be_visible()
    await box.execute("mona", process, "Approve")

    await press(mona, "Approve")
    await expect(mona.locator(".toast.bad")).to_contain_text("Mona")
    await expect(mona.get_by_text("Your decision: Second")).to_be_visible()
    assert await decisions(box, process) == ["Approve"]


async def test_a_double_click_or_a_lost_reply_decides_one_stage(box, window):
    await box.install(TWICE)
    process = await box.start("alice", "twice")
    mona = await window("mona", f"process/{process.id}")
    await mona.get_by_role("button", name="Approve").dblclick(delay=100)
    await expect(mona.get_by_text("This has changed")).to_be_visible()
    await expect(mona.get_by_role("button", name="Approve")).to_have_count(0)
    assert await decisions(box, process) == ["Approve"]
    await press(mona, "Review")
    await press(mona, "Approve")
    await expect(timeline(mona)).to_contain_text("Done")

    async def lose_the_reply(route):
        if "mutation" in route.request.post_data:
            await route.fetch()
        await route.abort()

    await mona.get_by_role("link", name="New request").click()
    await mona.get_by_role("link", name="Twice").click()
    await mona.route("**/graphql", lose_the_reply)
    await press(mona, "Submit request")
    await expect(mona.get_by_role("alert")).to_contain_text("cannot be reached")
    await mona.unroute_all(behavior="wait")
    await press(mona, "Submit request")
    await expect(mona.get_by_role("heading", name="My requests")).to_be_visible()
    assert len(await box.inbox("mona")) == 1


async def test_bulk_approval_takes_commands_and_tasks_and_reports_each_refusal(box, window):
    laptop, desk = await purchase(box), await purchase(box, "Desk", 300)
    release = await box.start("alice", "release", tag="v2")
    mona = await window("mona")
    await mona.get_by_role("searchbox").fill("amount>=1000")
    await expect(titles(mona)).to_have_text(["Laptop for 1800 EUR"])
    await mona.get_by_role("searchbox").fill("")
    await expect(titles(mona)).to_have_count(3)

    await mona.get_by_label("Select all").check()
    await press(mona, "Approve")
    await box.execute("mona", desk, "Return")
    await press(mona.get_by_role("dialog"), "Approve")
    await expect(mona.get_by_role("dialog", name="2 of 3 items")).to_contain_text("Desk")
    made = [await decisions(box, each) for each in (laptop, release, desk)]
    assert made == [["Approve"], ["approve"], ["Return"]]


async def test_a_task_is_claimed_reassigned_and_asked_about(box, window):
    await box.install(HELP_DESK)
    process = await box.start("alice", "desk")
    dana, bob = await window("dana", f"process/{process.id}"), await window("bob")
    await press(dana, "Claim")
    await expect(dana.get_by_text("Claimed by you")).to_be_visible()
    assert await box.inbox("dev") == []

    await press(dana, "Ask someone")
    await choose(dana, "Bob")
    await dana.get_by_label("Your question").fill("Which floor?")
    await press(dana, "Ask")
    await bob.get_by_role("link", name="Which floor?").click()
    await bob.get_by_role("textbox", name="Answer").fill("The third")
    await press(bob, "Submit")
    await expect(timeline(dana).locator("blockquote")).to_have_text(["Which floor?", "The third"])

    await press(dana, "Reassign")
    await choose(dana, "Bob")
    await press(dana.get_by_role("dialog"), "Reassign")
    await press(bob, "Review")
    await press(bob, "Mark as done")
    await expect(timeline(dana)).to_contain_text("Bob completed Help")


async def test_a_substitute_sees_overdue_work_and_the_agents_suggestion(box, window):
    laptop = await purchase(box)
    refund = await box.start("carol", "refund", customer="Hotel", amount=880)
    [item] = await box.inbox("refund-approver")
    draft = {"action": "approve", "comment": "No receipt"}
    await (await box.session("refund-approver")).tasks.complete(item.task.id, draft, confidence=0.5)
    mona, bob = await window("mona", "settings"), await window("bob", f"process/{laptop.id}")
    await expect(bob.get_by_text("Not found")).to_be_visible()
    await press(mona, "Set a substitute")
    await choose(mona, "Bob")
    await press(mona, "Save")

    await press(bob, "Approve")
    await expect(timeline(bob)).to_contain_text("Bob, for Mona, chose Approve")
    await bob.get_by_role("link", name="Overdue").click()
    await expect(bob.locator(".suggestion")).to_contain_text("suggests Approve refund50% sure")
    await press(bob, "Approve refund")
    await expect(titles(bob)).to_have_count(0)
    assert (await box.process(refund)).state == "Refunded"


async def test_an_admin_finds_unassigned_work_learns_why_and_fills_the_seat(box, server, window):
    await box.start("alice", "order", supplier="Acme", lines=[{"centre": "it", "amount": 5}])
    leave = 'mutation { saveIdentities(input: [{id: "bob", active: false}]) { id } }'
    await server.client("root", "admin").query(leave)
    await box.engine.settle()

    admin = await window("root", "unassigned", "admin")
    await admin.get_by_role("link", name="Order from Acme").click()
    await press(admin, "More actions")
    await press(admin, "Explain who can act")
    await expect(admin.locator(".explanation")).to_contain_text("Cannot act")
    await admin.keyboard.press("Escape")
    await press(admin, "Reassign from Bob")
    await choose(admin, "Carol")
    await press(admin.get_by_role("dialog"), "Reassign")
    await expect(admin.get_by_text("Nothing is stuck")).to_be_visible()
    assert len(await box.inbox("carol")) == 1
