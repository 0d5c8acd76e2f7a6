"""Large and awkward inputs, through the Python engine: groups, sweeps, deadlines and branches."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from itertools import pairwise
from pathlib import Path
from typing import Any

from benchmarks.bench import DATABASES, Bench
from benchmarks.measure import Sample, expect, milliseconds, row, table
from paraph.engine.filters import ProcessFilter
from paraph.engine.records import TaskStatus
from paraph.engine.scheme.layout import to_yaml
from paraph.engine.scheme.load import load_scheme
from paraph.testing import Sandbox

ORDER = Path(__file__).parent.parent / "paraph" / "demo" / "schemes" / "order.yaml"
MANY = 10_000
APPROVE = {"action": "approve"}
DONE = {"Done": {"final": True}}
Figures = dict[str, float]


def scheme(name: str, activities: dict[str, Any]) -> str:
    return to_yaml({"name": name, "starters": "anyone", "activities": activities | DONE})


def task_scheme(name: str, **task: Any) -> str:
    ways = [{"to": "Done"}, {"outcome": "unsatisfied", "to": "Done"}]
    return scheme(name, {"Ask": {"task": task, "transitions": ways}})


def chain(length: int) -> str:
    names = [*(f"Stage{n}" for n in range(length)), "Done"]
    way = {"command": "Approve", "allow": "/groups/team", "if": "amount > 10"}
    return scheme(
        "chain", {name: {"transitions": [way | {"to": to}]} for name, to in pairwise(names)}
    )


async def join(box: Sandbox, group: str, people: Iterable[str]) -> None:
    await (await box.admin()).directory.save([{"id": who, "groups": [group]} for who in people])


async def start_many(box: Sandbox, name: str) -> None:
    processes = (await box.session("starter")).processes
    for _ in range(MANY // 500):
        await asyncio.gather(*(processes.start(name) for _ in range(500)))


async def answer_all(
    box: Sandbox, process: Any, people: Iterable[str], end: str = "Done"
) -> list[float]:
    spent = []
    for who in people:
        session = await box.session(who)
        (task,) = (await session.tasks.page(status=TaskStatus.PENDING, first=1)).nodes
        spent.append(await milliseconds(session.tasks.complete(task.id, APPROVE)))
    expect((await box.process(process)).state, end)
    return spent


async def timed_start(box: Sandbox, name: str, **parameters: Any) -> tuple[Any, float]:
    starting = asyncio.ensure_future(
        (await box.session("starter")).processes.start(name, parameters)
    )
    spent = await milliseconds(starting)
    return starting.result(), spent


async def one_task(box: Sandbox) -> Figures:
    await box.install(task_scheme("single", assignee="/users/ann"))
    spent = [
        (await answer_all(box, await box.start("starter", "single"), ["ann"]))[0] for _ in range(50)
    ]
    return {"completeTask, one assignee": Sample(spent).median}


async def large_group(box: Sandbox) -> Figures:
    people = [f"member{n}" for n in range(1_000)]
    await join(box, "crowd", people)
    await box.install(task_scheme("vote", assignee="/groups/crowd", group_completion="all"))
    process, started = await timed_start(box, "vote")
    figures = {
        "Start a task for 1,000 members": started,
        "One of their votes": Sample(await answer_all(box, process, people)).median,
    }
    process, _ = await timed_start(box, "vote")
    admin = await box.admin()
    tasks = [(await admin.tasks.page(who, first=1)).nodes[0] for who in people]
    sessions = [await box.session(who) for who in people]
    votes = (
        each.tasks.complete(task.id, APPROVE) for each, task in zip(sessions, tasks, strict=True)
    )
    figures["All 1,000 votes at once"] = await milliseconds(asyncio.gather(*votes))
    expect((await box.process(process)).state, "Done")
    return figures


async def directory_refresh(box: Sandbox) -> Figures:
    await join(box, "team", ["ann"])
    way = {"command": "Approve", "allow": "/groups/team", "to": "Done"}
    await box.install(
        scheme("waiting", {"Wait": {"transitions": [way]}}),
        task_scheme("other", assignee="/users/ann"),
    )
    await start_many(box, "waiting")
    await join(box, "team", ["bea"])
    settling = asyncio.ensure_future(milliseconds(box.engine.settle()))
    meanwhile = []
    while not settling.done():
        meanwhile.append((await timed_start(box, "other"))[1])
    expect(await (await (await box.session("bea")).worklists.inbox()).total_count(), MANY)
    return {
        f"A joiner reaches {MANY:,} waiting processes": settling.result(),
        "The slowest command meanwhile": max(meanwhile),
    }


async def deadlines(box: Sandbox) -> Figures:
    await box.install(
        task_scheme("due", assignee="/users/ann", due_in_seconds=60, timeout_edge="Done")
    )
    await start_many(box, "due")
    box.clock.advance("2m")
    spent = await milliseconds(box.engine.settle())
    done = await (await box.admin()).worklists.processes(ProcessFilter("due", "Done"))
    expect(await done.total_count(), MANY)
    return {f"{MANY:,} deadlines fall due together": spent}


async def branches(box: Sandbox) -> Figures:
    people = [f"reviewer{n}" for n in range(20)]
    reviews = {
        who: {"task": {"assignee": f"/users/{who}"}, "transitions": [{"join": True}]}
        for who in people
    }
    fork = {"Reviews": {"parallel": people, "transitions": [{"to": "Done"}]}}
    await box.install(scheme("branches", fork | reviews))
    process, started = await timed_start(box, "branches")
    answers = await answer_all(box, process, people)
    return {"Start 20 branches": started, "End one of them": Sample(answers).median}


async def long_order(box: Sandbox) -> Figures:
    owners = [f"owner{n}" for n in range(200)]
    entries: list[dict[str, Any]] = [{"id": who, "groups": [f"owners-{who}"]} for who in owners]
    entries += [{"id": "starter", "manager": "boss"}, {"id": "boss", "attributes": {"limit": 1e9}}]
    await (await box.admin()).directory.save(entries)
    await box.install(ORDER)
    order = {"supplier": "Acme", "lines": [{"centre": who, "amount": 10.5} for who in owners]}
    previewing = asyncio.ensure_future(
        (await box.session("starter")).processes.preview("order", order)
    )
    previewed = await milliseconds(previewing)
    expect(len(previewing.result().stages), 201)
    process, started = await timed_start(box, "order", **order)
    answers = await answer_all(box, process, [*owners, "boss"], "Approved")
    return {
        "Preview an order with 200 cost centres": previewed,
        "Start it": started,
        "Approve one cost centre": Sample(answers).median,
    }


async def long_scheme(box: Sandbox) -> Figures:
    text = chain(200)
    loaded = await milliseconds(asyncio.to_thread(load_scheme, text))
    await join(box, "team", ["ann"])
    await box.install(text)
    process, _ = await timed_start(box, "chain", amount=20)
    reading = asyncio.ensure_future(box.timeline(process))
    predicted = await milliseconds(reading)
    expect(len(reading.result()), 200)
    return {"Load a scheme of 200 activities": loaded, "Predict its 200 stages": predicted}


CASES: list[Callable[[Sandbox], Awaitable[Figures]]] = [
    one_task,
    large_group,
    directory_refresh,
    deadlines,
    branches,
    long_order,
    long_scheme,
]


async def run(bench: Bench) -> None:
    table("Large inputs, through the Python engine, in ms", "Work", *DATABASES)
    for case in CASES:
        found = []
        for database in DATABASES:
            async with Sandbox(database_url=bench.new_url(database)) as box:
                found.append(await case(box))
        for name in found[0]:
            row(name, *(figures[name] for figures in found))
