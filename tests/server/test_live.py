"""Subscriptions, over a WebSocket and over server-sent events."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from paraph.server import metrics
from tests.server.conftest import APPROVE, START, VIEWER, WATCH, cursor_of
from tests.servers import refused, serving


@asynccontextmanager
async def over_websocket(client, query, **variables):
    async with client.websocket() as socket:
        yield await socket.subscribe(query, **variables)


def over_sse(client, query, **variables):
    return client.sse(query, **variables)


@pytest.fixture(params=[over_websocket, over_sse])
def watch(request):
    return request.param


async def closing_code(connection):
    with pytest.raises(ConnectionClosed) as caught:
        while True:
            await connection.recv()
    return caught.value.rcvd.code


async def test_an_inbox_is_followed_and_resumed_from_a_cursor(server, watch):
    alice, mona = server.client("alice"), server.client("mona")
    async with watch(mona, WATCH, after=await cursor_of(mona)) as events:
        await alice.query(START, id="PO-1")
        added = (await events.next())["inboxChanged"]
    assert (added["kind"], added["totalCount"]) == ("ADDED", 1)
    assert added["item"] == {"title": "Laptop for 1800 EUR", "process": {"state": "ManagerReview"}}

    await mona.query(APPROVE, id="PO-1")
    async with watch(mona, WATCH, after=added["cursor"]) as events:
        removed = (await events.next())["inboxChanged"]
    assert (removed["kind"], removed["totalCount"], removed["item"]) == ("REMOVED", 0, None)


async def test_each_event_is_answered_from_fresh_data(server, watch):
    alice = server.client("alice")
    await alice.query(START, id="PO-1")
    query = 'subscription { processChanged(processId: "PO-1") { waits { approvers { name } } } }'
    async with watch(alice, query) as events:
        assert (await events.next())["processChanged"]["waits"] == [
            {"approvers": [{"name": "Mona"}]}
        ]
        rename = 'mutation { saveIdentities(input: [{id: "dana", name: "Dana D."}]) { id } }'
        await server.client("hr", "service").query(rename)
        await server.client("mona").query(APPROVE, id="PO-1")
        (wait,) = (await events.next())["processChanged"]["waits"]
        assert wait["approvers"] == [{"name": "Dana D."}, {"name": "Dev"}]


async def test_queries_and_mutations_give_one_result_and_complete(server, watch):
    async with watch(server.client("alice"), START, id="PO-1") as results:
        assert [result async for result in results] == [
            {"startProcess": {"process": {"id": "PO-1", "state": "ManagerReview"}}}
        ]


async def test_refusals_come_with_their_codes(server, watch):
    alice = server.client("alice")
    for code, query in [
        ("INVALID_INPUT", "subscription {"),
        ("INVALID_INPUT", 'subscription { inboxChanged(after: "nonsense") { kind } }'),
        ("FORBIDDEN", 'subscription { inboxChanged(identityId: "mona") { kind } }'),
        ("NOT_FOUND", 'subscription { processChanged(processId: "none") { id } }'),
    ]:
        async with watch(alice, query) as events:
            with refused(code):
                await events.next()
    for stranger in server.client(), server.client(token="forged"):
        with refused("UNAUTHENTICATED"):
            async with watch(stranger, WATCH) as events:
                await events.next()


async def test_a_subscription_ends_when_its_token_expires(server, watch):
    await server.client("alice").query(START, id="PO-1")
    query = 'subscription { processChanged(processId: "PO-1") { id } }'
    async with watch(server.client("alice", seconds=2), query) as events:
        await events.next()
        with refused("UNAUTHENTICATED", "expired"):
            await events.next()


async def test_a_subscription_is_released_when_its_client_leaves(server, watch):
    def open_subscriptions():
        return metrics.registry.get_sample_value("paraph_subscriptions")

    alice = server.client("alice")
    await alice.query(START, id="PO-1")
    before = open_subscriptions()
    async with watch(alice, 'subscription { processChanged(processId: "PO-1") { id } }') as events:
        await events.next()
        assert open_subscriptions() == before + 1
    async with asyncio.timeout(10):
        while open_subscriptions() > before:
            await alice.query(VIEWER)


async def test_a_mutation_finishes_when_its_client_hangs_up(server, engine, watch, monkeypatch):
    accepted, proceed = asyncio.Event(), asyncio.Event()
    real = engine.session

    async def held(caller):
        if caller.identity_id == "alice":
            accepted.set()
            await proceed.wait()
        return await real(caller)

    monkeypatch.setattr(engine, "session", held)
    mona = server.client("mona")
    async with watch(mona, WATCH, after=await cursor_of(mona)) as events:
        async with watch(server.client("alice"), START):
            await accepted.wait()
        await mona.query(VIEWER)  # by now the server has seen the hang-up
        proceed.set()
        assert (await events.next())["inboxChanged"]["kind"] == "ADDED"


@pytest.mark.parametrize("turns", range(4))
async def test_a_client_that_leaves_as_the_server_stops_does_not_break_the_stop(engine, turns):
    async with serving(engine) as server:
        connection = await server.client("mona").connect()
        leaving = asyncio.create_task(connection.close())
        for _ in range(turns):  # at one of these, its goodbye is read but its socket still open
            await asyncio.sleep(0)
    await leaving
    assert connection.close_code in (1000, 1012)


async def test_a_mistake_in_one_operation_leaves_the_socket_open(server):
    async with server.client("alice").websocket() as socket:
        with refused("INVALID_INPUT", "Syntax Error"):
            await socket.query("{")
        assert (await socket.query(VIEWER))["viewer"]["identity"] == {"id": "alice"}


async def test_a_malformed_message_closes_the_socket_with_4400(server, caplog):
    alice = server.client("alice")
    for message in [
        "{",
        "[]",
        b"binary",
        "{}",
        json.dumps({"type": "é" * 500}),
        json.dumps({"type": "complete", "id": []}),
        json.dumps({"type": "subscribe", "id": "1", "payload": {"query": 5}}),
    ]:
        async with alice.connect() as connection:
            await connection.send(json.dumps({"type": "connection_init", "payload": alice.headers}))
            await connection.send(message)
            assert await closing_code(connection) == 4400
    assert not caplog.records


async def test_the_legacy_protocol_and_compression_are_off(server):
    async with server.client().connect(subprotocols=["graphql-ws"]) as connection:
        assert await closing_code(connection) == 4406
    async with server.client().connect(compression="deflate") as connection:
        assert "Sec-WebSocket-Extensions" not in connection.response.headers


async def test_a_socket_opens_only_from_its_own_or_a_listed_origin(engine):
    async with serving(engine, origins=["https://app.example.com"]) as server:
        alice = server.client("alice")
        for origin in server.url, "https://app.example.com":
            async with alice.websocket(origin=origin) as socket:
                assert await socket.query(VIEWER)
        with pytest.raises(InvalidStatus, match="403"):
            await alice.connect(origin="https://example.org")
