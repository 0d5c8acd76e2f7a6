"""Each call against a small store and a large one, with as many matches in both."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from benchmarks import company
from benchmarks.bench import DATABASES, SMALL, Bench, paraph
from benchmarks.company import BUSIEST, Api
from benchmarks.measure import expect, interleaved, milliseconds, row, table, times
from benchmarks.seeding import NEEDLE_AMOUNT, NEEDLES

CALLS = 100  # enough for a round of jobs to meet a checkpoint
_SHOWN = "nodes { id title state }"
_ITEMS = "nodes { id title process { id state } }"
_AMOUNT = f'parameters: [{{name: "amount", eq: {NEEDLE_AMOUNT}}}]'
_RANGE = 'parameters: [{name: "amount", gte: 60000}]'
_ZEPPELIN = 'search: "zeppelin"'
# Who asks, the list, what to show of it, and the count that it must have, if that is known.
READS: dict[str, tuple[str, str, str, int | None]] = {
    "Inbox page and count, the busiest user": (BUSIEST, "inbox", f"totalCount {_ITEMS}", None),
    "Inbox page, oldest first": (BUSIEST, "inbox(orderBy: OLDEST)", _ITEMS, None),
    "Outbox page and count": (BUSIEST, "outbox", "totalCount nodes { process { title } }", None),
    "Own decisions and count": (
        BUSIEST,
        "approvalHistory(first: 20)",
        "totalCount nodes { triggerName }",
        None,
    ),
    "Own processes": (BUSIEST, "processes", _SHOWN, None),
    "All processes in one state": ("admin", 'processes(filter: {state: "Approved"})', _SHOWN, None),
    "All failed processes, of which there are none": (
        "admin",
        "processes(filter: {status: FAILED})",
        f"totalCount {_SHOWN}",
        0,
    ),
    "All processes of a scheme that has none": (
        "admin",
        'processes(filter: {scheme: "leave"})',
        f"totalCount {_SHOWN}",
        0,
    ),
    "Inbox search": (BUSIEST, f"inbox(filter: {{{_ZEPPELIN}}})", f"totalCount {_ITEMS}", NEEDLES),
    "Inbox by parameter": (
        BUSIEST,
        f"inbox(filter: {{{_AMOUNT}}})",
        f"totalCount {_ITEMS}",
        NEEDLES,
    ),
    **{
        f"Processes by {name}": (
            "admin",
            f"processes(filter: {{{test}}})",
            f"totalCount {_SHOWN}",
            NEEDLES,
        )
        for name, test in {
            "a word": _ZEPPELIN,
            "a rare and a common word": 'search: "eur zeppelin"',
            "a parameter": _AMOUNT,
            "a range and a state": f'{_RANGE}, state: "ManagerReview"',
        }.items()
    },
}

expenses = company.expenses(2)


async def _read(api: Api, who: str, field: str, shown: str, total: int | None) -> None:
    found = (await api(who, f"{{ found: {field} {{ {shown} }} }}"))["found"]
    expect(len(found["nodes"]), 20 if total is None else min(total, 20))
    if total is not None:
        expect(found["totalCount"], total)


async def _second_page(api: Api) -> None:
    query = "query($after: String) { inbox(after: $after) { pageInfo { endCursor } nodes { id } } }"
    cursor = (await api(BUSIEST, query))["inbox"]["pageInfo"]["endCursor"]
    expect(len((await api(BUSIEST, query, after=cursor))["inbox"]["nodes"]), 20)


async def _mean(call: Callable[[Api], Awaitable[Any]], api: Api) -> float:
    return sum([await milliseconds(call(api)) for _ in range(CALLS)]) / CALLS


async def run(bench: Bench) -> None:
    calls: dict[str, Callable[[Api], Awaitable[Any]]] = {
        "The job (three commands)": lambda api: company.job(api, next(expenses)),
        "Two inbox pages, by cursor": _second_page,
    }
    for name, (who, field, shown, total) in READS.items():
        calls[name] = partial(_read, who=who, field=field, shown=shown, total=total)
    for database in DATABASES:
        title = f"{database} as it grows, in ms over HTTP (target: within {times(1.5)})"
        table(title, "Call", f"{SMALL:,} processes", f"{bench.large:,}", "Ratio")
        urls = [await bench.seeded_store(database, size) for size in (SMALL, bench.large)]
        async with paraph(urls[0]) as small, paraph(urls[1]) as large:
            for name, call in calls.items():
                sides = {
                    "small": partial(_mean, call, small.api),
                    "large": partial(_mean, call, large.api),
                }
                few, many = (await interleaved(sides, bench.rounds)).values()
                row(name, few, many, times(many.median / few.median))
