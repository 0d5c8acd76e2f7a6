"""Input past a limit is refused before any work, with an error that names the limit."""

import json

import pytest
from graphql import get_introspection_query
from websockets.exceptions import ConnectionClosed

from paraph.cache import Cache
from paraph.engine.errors import LimitExceeded
from paraph.engine.limits import Limits
from paraph.execution.executor import Executor, Request
from paraph.schema.roots import schema
from paraph.server.app import create_app
from paraph.settings import Settings
from tests.server.conftest import VIEWER, WATCH
from tests.servers import SECRET, refused, serving, serving_app

PAGES = "processes(first: %s) { nodes { tasks(first: %s) { nodes { id title } } } }"


def prepare(query, **variables):
    return Executor(schema, Limits()).prepare(Request(query, variables=variables))


def managers(levels, leaf="id"):
    return "profile { manager { " * levels + leaf + " } }" * levels


def doubling(type_, leaf, wrap):
    fragments = [
        f"fragment F{n} on {type_} {{ {' '.join(wrap % (key, f'...F{n + 1}') for key in 'ab')} }}"
        for n in range(40)
    ]
    return " ".join([*fragments, f"fragment F40 on {type_} {{ {leaf} }}"])


TOO_MUCH = {
    "nesting": ("query_depth", "{ viewer { identity { " + managers(7) + " } } }"),
    "nesting in fragments": (
        "query_depth",
        f"{{ viewer {{ identity {{ {managers(4, '...F')} }} }} }}"
        f" fragment F on Identity {{ {managers(4)} }}",
    ),
    "nesting past the parser": ("query_depth", "{ a " * 3000 + "}" * 3000),
    "a chain of fragments": (
        "query_depth",
        "{ ...F0 }" + "".join(f" fragment F{n} on Query {{ ...F{n + 1} }}" for n in range(1000)),
    ),
    "pages multiplied": ("query_nodes", "{ " + PAGES % (200, 200) + " }"),
    "aliases": (
        "query_nodes",
        "{" + "".join(f" a{n}: {PAGES % (50, 50)}" for n in range(20)) + "}",
    ),
    "predictions": (
        "query_nodes",
        "{ processes(first: 200) { nodes {"
        + "".join(f" a{n}: approvalHistory(first: 1) {{ totalCount }}" for n in range(3))
        + "} } }",
    ),
    "a fragment bomb": (
        "query_nodes",
        "{ ...F0 } " + doubling("Query", "__typename", "%s: __typename %s"),
    ),
    "a bomb in introspection": (
        "query_nodes",
        '{ __type(name: "ID") { ...F0 } } ' + doubling("__Type", "name", "%s: ofType { %s }"),
    ),
    "tokens": ("query_nodes", "{" + " a" * 400_000 + "}"),
    "comments": ("query_nodes", "#\n" * 400_000 + "{ __typename }"),
    "one field many times": ("query_nodes", "{" + " viewer { tenant }" * 300 + "}"),
}


@pytest.mark.parametrize("case", TOO_MUCH)
def test_an_operation_that_asks_too_much_is_refused(case):
    limit, query = TOO_MUCH[case]
    with pytest.raises(LimitExceeded, match=limit):
        prepare(query)


def test_operations_at_the_limits_pass():
    assert prepare("{ viewer { identity { " + managers(6) + " } } }")
    assert prepare("{ " + PAGES % (200, 50) + " }")
    assert prepare(get_introspection_query(specified_by_url=True, input_value_deprecation=True))


def test_page_sizes_in_variables_count_on_every_request():
    executor = Executor(schema, Limits())
    query = "query($a: Int = 200, $b: Int!) { " + PAGES % ("$a", "$b") + " }"
    assert executor.prepare(Request(query, variables={"b": 10}))
    with pytest.raises(LimitExceeded, match="query_nodes"):
        executor.prepare(Request(query, variables={"b": 200}))


def test_a_list_of_decisions_counts_like_a_page():
    query = """mutation($all: [DecisionInput!]!) {
      decide(input: $all) { process { tasks(first: 200) { nodes { id } } } } }"""
    assert prepare(query, all=[{}] * 10)
    with pytest.raises(LimitExceeded, match="query_nodes"):
        prepare(query, all=[{}] * 200)


async def test_lists_without_a_page_size_are_counted_as_they_are_read(server):
    names = " ".join(f"a{n}: name" for n in range(2000))
    with refused("LIMIT_EXCEEDED", "query_nodes") as caught:
        await server.client().query(f"{{ __schema {{ types {{ fields {{ {names} }} }} }} }}")
    assert (len(caught.value.errors), caught.value.data) == (1, None)


async def test_too_large_a_page_names_the_page_size(server):
    with refused("LIMIT_EXCEEDED", "page_size"):
        await server.client("alice").query("{ inbox(first: 1000000) { nodes { id } } }")


async def test_too_large_a_request_gets_413_whether_or_not_it_declares_its_length(make_engine):
    async def chunks():
        for _ in range(10):
            yield b" " * 1000

    async with make_engine(limits=Limits(request_bytes=5000)) as engine, serving(engine) as server:
        for content in b" " * 5001, chunks():
            response = await server.http.post(
                f"{server.url}/graphql",
                content=content,
                headers={"Content-Type": "application/json"},
            )
            assert response.status_code == 413
            assert response.json()["errors"][0]["extensions"]["code"] == "LIMIT_EXCEEDED"


@pytest.mark.parametrize("servers_own_limit", [5000, 2**20])
async def test_too_large_a_frame_closes_the_socket(make_engine, servers_own_limit):
    async with make_engine(limits=Limits(request_bytes=5000)) as engine:
        app = create_app(engine, Settings(jwt_secret=SECRET))
        async with (
            serving_app(app, ws_max_size=servers_own_limit) as server,
            server.client().connect() as connection,
        ):
            await connection.send(json.dumps({"type": "ping", "payload": {"a": "a" * 5000}}))
            with pytest.raises(ConnectionClosed) as caught:
                await connection.recv()
            assert caught.value.rcvd.code == 1009


async def test_a_connection_holds_only_so_many_subscriptions(make_engine):
    async with (
        make_engine(limits=Limits(subscriptions=2)) as engine,
        serving(engine) as server,
        server.client("mona").websocket() as socket,
    ):
        first = await socket.subscribe(WATCH)
        await socket.subscribe(WATCH)
        with refused("LIMIT_EXCEEDED", "subscriptions"):
            await socket.query(WATCH)
        await first.stop()
        assert await socket.query(VIEWER)


def test_the_cache_drops_the_least_recently_used_by_weight():
    cache = Cache(10)
    for key in "abc":
        cache.put(key, key, 3)
    cache.get("a")
    cache.put("d", "d", 4)
    assert [key for key in "abcd" if cache.get(key)] == ["a", "c", "d"]
    assert cache.put("huge", "huge", 11) == "huge"
    assert cache.get("huge") is None
