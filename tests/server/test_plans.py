"""A compiled plan answers exactly as Strawberry's own executor does."""

import asyncio
import enum
import random
from functools import partial

import msgspec
import pytest
import strawberry
from graphql import get_introspection_query, get_named_type, is_leaf_type
from strawberry.dataloader import DataLoader
from strawberry.extensions import ParserCache, ValidationCache
from strawberry.scalars import JSON
from strawberry.schema.schema import StrawberryGraphQLCoreExecutionContext

from paraph.engine.limits import Limits
from paraph.execution import documents
from paraph.execution.documents import BadRequest
from paraph.execution.executor import Executor, Request


class World:
    """Every value is decided by the seed and its place, never by the order of execution."""

    def __init__(self, seed):
        self.seed = seed
        self.faults = random.Random(seed).choice([0, 0.03, 0.2])
        self.steps = []
        self.abandoned = []
        self.loader = DataLoader(self._load)

    async def _load(self, places):
        return [Record(self, place) for place in places]

    def value(self, place, make):
        chance = random.Random(f"{self.seed}{place}")
        if chance.random() < self.faults:
            raise ValueError(f"{place} failed")
        return None if chance.random() < self.faults else make(chance)

    def record(self, place):
        return self.value(place, lambda chance: Record(self, place))

    def records(self, place):
        def item(chance, index):
            return None if chance.random() < self.faults else Record(self, f"{place}{index}")

        return self.value(place, lambda c: [item(c, index) for index in range(c.randrange(5))])


class Record:
    def __init__(self, world, place):
        self.world, self.place = world, place

    def __getattr__(self, name):
        place, world = f"{self.place}/{name}", self.world
        if name in ("child", "sure_child"):
            return world.record(place)
        if name in ("children", "sure_children", "holes"):
            return world.records(place)
        if name not in LEAVES:
            raise AttributeError(name)
        good, bad = LEAVES[name]
        return world.value(place, lambda c: c.choice(bad if c.random() < world.faults else good))


@strawberry.enum
class Colour(enum.StrEnum):
    RED = "red"
    BLUE = "blue"


LEAVES = {
    "id": (["a", 7], [1.5]),
    "text": (["", "é", 5, True], [object]),
    "sure_text": (["x"], [object]),
    "number": ([0, -3, 2.0, True], [2**40, "many"]),
    "ratio": ([0.5, 1], [float("nan")]),
    "flag": ([True, False, 0], ["yes"]),
    "colour": (["red", Colour.BLUE], ["green"]),
    "data": ([{"a": [1, None]}, 0, "s"], [[]]),
    "grid": ([[], [["a"], ["b", "c"]], [None]], [[["a", None]]]),
}


@strawberry.input
class Shade:
    main_colour: Colour = Colour.RED
    note: str | None = strawberry.UNSET
    in_: list[int] | None = strawberry.field(name="in", default=None)


@strawberry.input
class Paint:
    shades: list[Shade | None]
    extra: JSON | None = None


@strawberry.type
class Thing:
    id: strawberry.ID
    text: str | None
    sure_text: str
    number: int | None
    ratio: float | None
    flag: bool
    colour: Colour | None
    data: JSON | None
    grid: list[list[str] | None] | None
    child: "Thing | None"
    sure_child: "Thing"
    children: "list[Thing] | None"
    sure_children: "list[Thing]"
    holes: "list[Thing | None] | None"

    @strawberry.field
    def echo(self, page_size: int = 3, paint: Paint | None = None) -> str | None:
        return self.world.value(f"{self.place}/echo", lambda _: f"{page_size} {paint}")

    @strawberry.field
    def loaded(self, info: strawberry.Info) -> "Thing | None":
        return info.context.loader.load(f"{self.place}/loaded") if len(self.place) % 3 else None

    @strawberry.field
    async def slow(self) -> "Thing | None":
        await asyncio.sleep(0)
        return self.world.record(f"{self.place}/slow")

    @strawberry.field
    async def sure_slow(self, info: strawberry.Info, page_size: int = 1) -> "list[Thing]":
        return info.context.records(f"{self.place}/sure_slow{page_size}")


@strawberry.type
class Query:
    @strawberry.field
    def thing(self, info: strawberry.Info) -> Thing | None:
        return info.context.record("thing")

    @strawberry.field
    async def things(self, info: strawberry.Info, page_size: int = 1) -> list[Thing]:
        return info.context.records(f"things{page_size}")


@strawberry.type
class Mutation:
    @strawberry.mutation
    async def step(self, info: strawberry.Info, page_size: int = 1) -> Thing | None:
        info.context.steps.append("begin")
        await asyncio.sleep(0)
        info.context.steps.append("end")
        return info.context.record(f"step{len(info.context.steps)}")

    @strawberry.mutation
    def sure_step(self, info: strawberry.Info) -> Thing:
        info.context.steps.append("sure")
        return info.context.record(f"sure{len(info.context.steps)}")


class Stock(StrawberryGraphQLCoreExecutionContext):
    """The one difference: when an error nulls an object, the stock executor still starts the
    object's other fields in the background, and a plan drops them. Here they are held back."""

    def settle_in_background(self, awaitables):
        self.context_value.abandoned.extend(awaitables)


class QuietSchema(strawberry.Schema):
    def process_errors(self, errors, execution_context=None):
        pass


SCHEMA = QuietSchema(
    Query, Mutation, execution_context_class=Stock, extensions=[ParserCache, ValidationCache]
)
VARIABLES = {
    "yes": ("Boolean!", [True, False]),
    "maybe": ("Boolean = true", [True, False] * 5 + [None, ...]),
    "size": ("Int = 2", [1, 5, ...] * 5 + [None, "two"]),
    "colour": ("Colour! = BLUE", ["RED", ...]),
    "paint": ("Paint", [None, ..., {"shades": [{"note": None, "in": 4}, None], "extra": [1]}]),
}
ARGUMENTS = {
    "pageSize": ["4", "$size"],
    "paint": ["null", "$paint", '{shades: {mainColour: $colour, in: [1]}, extra: {a: "b"}}'],
}


class Writer:
    """Writes a random valid document."""

    def __init__(self, chance):
        self.chance = chance
        self.fragments = []

    def document(self):
        kind = self.chance.choice(["query", "query", "mutation"])
        body = self.selections(SCHEMA._schema.type_map[kind.title()], 3)
        text = "\n".join([body, *self.fragments])
        used = [f"${name}: {type_}" for name, (type_, _) in VARIABLES.items() if f"${name}" in text]
        return f"{kind} {'(' + ', '.join(used) + ')' if used else ''} {text}"

    def selections(self, type_, depth):
        count = self.chance.randint(1, 4)
        return "{ " + "\n".join(self.selection(type_, depth) for _ in range(count)) + " }"

    def selection(self, type_, depth):
        pick = self.chance.choice
        directive = pick([""] * 12 + ["@skip(if: $yes)", "@include(if: $maybe)", "@skip(if: true)"])
        form = pick(["field"] * 10 + (["inline", "spread", "typename"] if depth else []))
        if form == "typename":
            return "__typename"
        if form == "inline":
            return (
                f"... {pick(['', f'on {type_}'])} {directive} {self.selections(type_, depth - 1)}"
            )
        if form == "spread":
            body = self.selections(type_, depth - 1)
            name = f"F{len(self.fragments)}"
            self.fragments.append(f"fragment {name} on {type_} {body}")
            return f"...{name} {directive} " + pick(["", f"...{name}"])
        fields = {name: get_named_type(field.type) for name, field in type_.fields.items()}
        leaves = [name for name in fields if is_leaf_type(fields[name])]
        name = pick(leaves if leaves and (depth <= 0 or pick([True, False, False])) else [*fields])
        given = [each for each in type_.fields[name].args if pick([True, False])]
        arguments = ", ".join(f"{each}: {pick(ARGUMENTS[each])}" for each in given)
        alias = f"a{self.chance.getrandbits(40)}: " if given else pick(["", "", f"the_{name}: "])
        below = "" if name in leaves else self.selections(fields[name], max(depth - 1, 0))
        return f"{alias}{name}{f'({arguments})' if given else ''} {directive} {below}"


async def planned(executor, query, variables=None, world=None):
    try:
        prepared = executor.prepare(Request(query, variables=variables))
    except BadRequest as refusal:
        return None, refusal.errors
    return await executor.execute(prepared, partial(asyncio.sleep, 0, world))


def in_order(value):
    return repr(
        msgspec.to_builtins(value)
    )  # unlike ==, it tells the order of keys, and 1 from True


@pytest.mark.parametrize("batch", range(4))
async def test_a_plan_answers_exactly_as_the_stock_executor(batch):
    executor = Executor(SCHEMA, Limits())
    clean = partial_answers = by_column = 0
    for number in range(batch * 60, batch * 60 + 60):
        chance = random.Random(number)
        query = Writer(chance).document()
        for seed in range(3):  # the later runs use the cached plan, with other variables
            picked = {name: chance.choice(values) for name, (_, values) in VARIABLES.items()}
            variables = {name: value for name, value in picked.items() if value is not ...}
            ours, theirs = World(number * 3 + seed), World(number * 3 + seed)

            data, errors = await planned(executor, query, variables, ours)
            stock = await SCHEMA.execute(query, variables, theirs)

            assert in_order(data) == in_order(stock.data), query
            assert ours.steps == theirs.steps
            assert [e.formatted for e in errors] == [e.formatted for e in stock.errors or []], query
            while theirs.abandoned:
                await asyncio.gather(theirs.abandoned.pop(), return_exceptions=True)
            clean += bool(data and not errors)
            partial_answers += bool(data and errors)
            by_column += "Row(" in repr(data)
    assert clean > 50
    assert partial_answers > 20
    assert by_column > 10
    await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)


async def test_introspection_answers_exactly_as_the_stock_executor():
    query = get_introspection_query(
        specified_by_url=True, directive_is_repeatable=True, input_value_deprecation=True
    )
    data, errors = await planned(Executor(SCHEMA, Limits()), query)
    assert not errors
    assert in_order(data) == in_order((await SCHEMA.execute(query)).data)


def test_a_document_is_parsed_validated_and_planned_once(monkeypatch):
    calls = []

    def counted(name, real, *arguments, **keywords):
        calls.append(name)
        return real(*arguments, **keywords)

    for name in "parse", "validate", "Planner":
        monkeypatch.setattr(documents, name, partial(counted, name, getattr(documents, name)))
    executor = Executor(SCHEMA, Limits())
    for size in range(5):
        query = "query($size: Int!) { things(pageSize: $size) { id } }"
        executor.prepare(Request(query, variables={"size": size}))
    assert calls == ["parse", "validate", "Planner"]


async def test_a_resolver_that_changes_a_literal_does_not_change_the_next_request():
    @strawberry.type
    class Root:
        @strawberry.field
        def grow(self, items: JSON) -> int:
            items.append(0)
            return len(items)

    executor = Executor(strawberry.Schema(Root), Limits())
    for _ in range(2):
        assert (await planned(executor, "{ grow(items: [1]) }")).data == {"grow": 2}


def test_a_field_with_permissions_is_refused_rather_than_served_without_them():
    class Never(strawberry.BasePermission):
        def has_permission(self, source, info, **arguments):
            return False

    @strawberry.type
    class Root:
        secret: str = strawberry.field(permission_classes=[Never])

    with pytest.raises(TypeError, match="permissions"):
        Executor(strawberry.Schema(Root), Limits()).prepare(Request("{ secret }"))
