"""Webhooks, against a real receiver that verifies them as a host would."""

import base64
from types import SimpleNamespace

import pytest
import standardwebhooks
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from paraph.engine.duties import webhooks
from paraph.engine.duties.webhooks import Webhook
from paraph.engine.engine import Engine
from paraph.engine.errors import SetupError
from paraph.engine.store import queue
from tests.conftest import PURCHASE, RELEASE, ROOT
from tests.production.conftest import LAPTOP
from tests.production.network import eventually
from tests.production.test_outages import opened, start
from tests.scheme.test_reference import blocks
from tests.servers import serving_app

PAGE = ROOT / "docs" / "how-to" / "webhooks.md"
SECRET = "whsec_" + base64.b64encode(b"only for the tests of webhooks").decode()


@pytest.fixture
async def host():
    host = SimpleNamespace(messages=[], tries=[], status=204)

    async def receive(request):
        headers = dict(request.headers)
        message = standardwebhooks.Webhook(SECRET).verify(await request.body(), headers)
        host.tries.append(headers["webhook-id"])
        if host.status == 204:
            host.messages.append(message | {"path": request.url.path})
        return Response(status_code=host.status, headers={"location": "/elsewhere"})

    app = Starlette(routes=[Route("/{name}", receive, methods=["POST"])])
    async with serving_app(app) as server:
        host.hook = lambda path="/hook", **options: Webhook(server.url + path, SECRET, **options)
        host.started = lambda: [
            each["data"]["processId"] for each in host.messages if each["type"] == "process.started"
        ]
        yield host


async def test_every_event_arrives_signed_and_in_the_order_of_the_log(host, sandbox, monkeypatch):
    monkeypatch.setattr(webhooks, "READ_AT_ONCE", 2)
    box = await sandbox(PURCHASE, webhooks=[host.hook()])
    process = await box.start("alice", "purchase", **LAPTOP)
    await box.execute("mona", process, "Reject")
    kinds = ["inbox.added", "process.started", "inbox.removed", "process.finalized"]
    assert [each["type"] for each in host.messages] == kinds
    cursors = [int(each["data"]["cursor"]) for each in host.messages]
    assert cursors == sorted(cursors)
    assert len(set(host.tries)) == 4


async def test_a_message_holds_what_a_mail_needs(host, sqlite_url):
    async with opened(sqlite_url, RELEASE, webhooks=[host.hook()]) as box:
        email = {"email": "bob@example.com"}
        await (await box.admin()).directory.save([{"id": "bob", "attributes": email}])
        process = await box.start("alice", "release", tag="Ünï 1")
        (item,) = await box.inbox("bob")
        await box.answer("bob", process, "approve")
    added, removed = (m["data"] for m in host.messages if m["data"].get("itemId") == item.id)
    assert added["identity"] == {"id": "bob", "name": "Bob", "attributes": email}
    assert (added["tenant"], added["processId"]) == ("default", process.id)
    assert added["item"] == {
        "title": "Sign off release Ünï 1",
        "scheme": "release",
        "state": "SignOff",
        "priority": 4,
        "dueAt": None,
        "commands": [],
        "taskId": item.task_id,
        "onBehalfOf": None,
    }
    assert removed["item"] is None
    started = next(m["data"] for m in host.messages if m["type"] == "process.started")
    assert (started["title"], started["startedBy"]["name"]) == ("Release Ünï 1", "Alice")
    assert started["parameters"] == {"tag": "Ünï 1"}


async def test_each_endpoint_gets_only_its_types_and_its_tenant(host, sqlite_url):
    hooks = [
        host.hook("/ends", events=("process.finalized",)),
        host.hook("/inbox", events=("inbox",), tenant="default"),
        host.hook("/acme", tenant="acme"),
    ]
    async with opened(sqlite_url, webhooks=hooks) as box:
        await box.execute("mona", await start(box), "Reject")
        await (await box.session("erp", tenant="acme")).processes.start("purchase", LAPTOP)
        await box.engine.settle()
    assert sorted((each["path"], each["type"]) for each in host.messages) == [
        ("/acme", "process.started"),
        ("/ends", "process.finalized"),
        ("/inbox", "inbox.added"),
        ("/inbox", "inbox.removed"),
    ]


@pytest.mark.parametrize("status", [500, 404, 307])
async def test_a_refused_message_is_retried_ever_later_and_nothing_overtakes_it(
    host, sqlite_url, status, caplog
):
    async with opened(sqlite_url, webhooks=[host.hook("/token-123")]) as box:
        host.status = status
        processes = [await start(box), await start(box)]
        await box.advance("20s")
        assert host.tries == [host.tries[0]] * 5  # at 0, 1, 3, 7 and 15 seconds
        host.status = 204
        await box.advance("20s")
    assert host.started() == [process.id for process in processes]
    assert f"status {status}" in caplog.text
    assert "token-123" not in caplog.text


async def test_a_new_endpoint_starts_from_now_and_resumes_after_a_restart(host, database_url):
    async with opened(database_url) as box:
        await start(box)
    expected = []
    for hooks in [host.hook()], [], [host.hook()]:
        async with opened(database_url, webhooks=hooks, clock=box.clock) as box:
            expected.append((await box.start("alice", "purchase", **LAPTOP)).id)
    assert host.started() == expected


async def test_nodes_share_an_endpoint_and_it_hears_also_of_nodes_without_it(host, sandbox):
    options = {"webhooks": [host.hook()], "poll_seconds": 0.05}
    one, other = await sandbox(PURCHASE, **options), await sandbox(PURCHASE, **options)
    expected = [(await start(box)).id for box in (one, other, one, other)]
    await eventually(lambda: len(host.started()) == 4)
    script = await sandbox(PURCHASE)
    await one.engine.settle()
    await other.engine.settle()
    expected.append((await start(script)).id)
    await eventually(lambda: len(host.started()) >= 5)
    assert host.started() == expected


async def test_an_endpoint_that_was_down_for_longer_than_the_log_gets_a_reset(host, sqlite_url):
    async with opened(sqlite_url, webhooks=[host.hook()]) as box:
        host.status = 503
        await box.start("alice", "purchase", **LAPTOP)
        box.clock.advance("8d")
        await box.engine.settle()
        host.status = 204
        await box.advance("10m")
        later = await box.start("alice", "purchase", **LAPTOP)
    assert host.messages[0]["type"] == "reset"
    assert host.started() == [later.id]


async def test_an_endpoint_that_was_taken_away_is_forgotten_with_its_events(host, sqlite_url):
    async with opened(sqlite_url, webhooks=[host.hook("/old")]) as box:
        pass
    async with opened(sqlite_url, webhooks=[host.hook("/new")]) as box:
        await box.start("alice", "purchase", **LAPTOP)
        box.clock.advance("8d")
        await box.advance("1m")
        due = await queue.next_due(box.engine.node.database)
    assert due[queue.Kind.WEBHOOK] > box.clock.now() + 10**12
    assert {each["path"] for each in host.messages} == {"/new"}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"url": "app.example.com/hook"}, "url must look like"),
        ({"url": "https://"}, "url must look like"),
        ({"url": "https://app.example.com:port/"}, "url must look like"),
        ({"secret": "whsec_c2hvcnQ="}, "24 random bytes"),
        ({"secret": "correct horse battery staple, and longer"}, "24 random bytes"),
        ({"events": ("inbox.add",)}, "inbox.added"),
        ({"events": ()}, "Choose from"),
    ],
)
def test_an_endpoint_that_cannot_work_is_refused_at_the_start(change, reason):
    with pytest.raises(SetupError, match=reason):
        Webhook(**{"url": "https://app.example.com/hook", "secret": SECRET} | change)


def test_two_entries_for_one_endpoint_are_refused_rather_than_one_dropped():
    url = "https://app.example.com/hook"
    with pytest.raises(SetupError, match="same url"):
        Engine(webhooks=[Webhook(url, SECRET, ("inbox",)), Webhook(url, SECRET, ("process",))])


async def test_the_manuals_receiver_prints_what_the_page_shows(sqlite_url, monkeypatch, capsys):
    (source,), (printed,) = blocks(PAGE, "python"), blocks(PAGE, "text")
    monkeypatch.setenv("HOOK_SECRET", SECRET)
    exec(source, receiver := {})
    async with serving_app(receiver["app"]) as server:
        url = f"{server.url}/hook"
        async with opened(sqlite_url, webhooks=[Webhook(url, SECRET)]) as box:
            alice = await box.session("alice")
            process = await alice.processes.start("purchase", LAPTOP, id="PO-1")
            await box.engine.settle()
            await box.execute("mona", process, "Reject")
        assert (await server.http.post(url, json={"type": "reset"})).status_code == 401
    assert capsys.readouterr().out == printed
    assert all(f"`{kind}`" in PAGE.read_text() for kind in webhooks.TYPES)
