"""Each operation through each interface that users call, one call at a time."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, NamedTuple
from uuid import uuid4

from benchmarks import company
from benchmarks.bench import DATABASES, SMALL, Bench, paraph
from benchmarks.client import over_sockets
from benchmarks.company import BUSIEST, Api
from benchmarks.measure import Sample, expect, milliseconds, row, table
from paraph.engine.calls.session import Session
from paraph.engine.engine import Engine

ROUNDS = 60
EXPENSE = company.expense_of(0, "Laptop", 2_000)
PERSON = "{ id name }"


class Operation(NamedTuple):
    """`$id` and `id` are those of the process, or of the task once there is one."""

    name: str
    who: str
    graphql: str
    python: Callable[[Session, str], Awaitable[Any]]


def _mutation(call: str) -> str:
    return f"mutation($id: ID!) {{ it: {call} {{ process {{ id state }} }} }}"


def _query(field: str) -> str:
    return f"query($id: ID!) {{ it: {field} }}" if "$id" in field else f"{{ it: {field} }}"


_PARAMETERS = '{item: "Laptop", amount: 2000, department: "unit0"}'
OPERATIONS = [
    Operation(
        "previewProcess",
        EXPENSE.starter,
        _query(
            f'previewProcess(scheme: "expense", parameters: {_PARAMETERS})'
            f"{{ stages {{ allowedTo {PERSON} }} }}"
        ),
        lambda s, _: s.processes.preview("expense", EXPENSE.parameters),
    ),
    Operation(
        "startProcess",
        EXPENSE.starter,
        _mutation(
            f'startProcess(input: {{scheme: "expense", id: $id, parameters: {_PARAMETERS}}})'
        ),
        lambda s, id: s.processes.start("expense", EXPENSE.parameters, id=id),
    ),
    Operation(
        "inbox",
        BUSIEST,
        company.PAGE.replace("inbox", "it: inbox"),
        lambda s, _: s.worklists.inbox(),
    ),
    Operation(
        "inbox, 200 items",
        BUSIEST,
        _query(
            f"inbox(first: 200) {{ edges {{ cursor node {{ title identity {PERSON}"
            f"process {{ parameters startedBy {PERSON} }} }} }} }}"
        ),
        lambda s, _: s.worklists.inbox(first=200),
    ),
    Operation(
        "processes, each with its live commands",
        BUSIEST,
        _query(
            "processes { nodes { id availableCommands { name } waits { approvers { name } } } }"
        ),
        lambda s, _: _with_commands(s),
    ),
    Operation(
        "approvalHistory, with predictions",
        BUSIEST,
        _query(f"approvalHistory(processId: $id) {{ nodes {{ pending allowedTo {PERSON} }} }}"),
        lambda s, id: s.worklists.history(id),
    ),
    Operation(
        "currentApprovers",
        BUSIEST,
        _query(f"currentApprovers(processId: $id) {PERSON}"),
        lambda s, id: s.worklists.current_approvers(id),
    ),
    Operation(
        "explain",
        BUSIEST,
        _query("explain(processId: $id) { reasons }"),
        lambda s, id: s.worklists.explain(id),
    ),
    Operation(
        "addComment",
        BUSIEST,
        _mutation('addComment(processId: $id, comment: "Why?")'),
        lambda s, id: s.processes.add_comment(id, "Why?"),
    ),
    Operation(
        "setParameters",
        "admin",
        _mutation("setParameters(input: {processId: $id, parameters: {amount: 3000}})"),
        lambda s, id: s.processes.set_parameters(id, {"amount": 3000}),
    ),
    Operation(
        "executeCommand",
        BUSIEST,
        _mutation('executeCommand(input: {processId: $id, command: "Approve"})'),
        lambda s, id: s.processes.execute(id, "Approve"),
    ),
    Operation(
        "outbox",
        BUSIEST,
        _query("outbox { totalCount nodes { lastApproval process { title } } }"),
        lambda s, _: s.worklists.outbox(),
    ),
    Operation(
        "cancelProcess",
        "admin",
        _mutation("cancelProcess(input: {processId: $id})"),
        lambda s, id: s.processes.cancel(id),
    ),
    Operation(
        "createTask",
        "admin",
        'mutation { it: createTask(input: {assignee: "/users/ann", title: "May I?"}) { id } }',
        lambda s, _: s.tasks.create("/users/ann", "May I?"),
    ),
    Operation(
        "completeTask",
        "ann",
        _mutation('completeTask(input: {taskId: $id, response: {action: "approve"}})'),
        lambda s, id: s.tasks.complete(id, {"action": "approve"}),
    ),
]


async def _with_commands(session: Session) -> Any:
    lists = session.worklists
    found = (await lists.processes()).nodes
    return await asyncio.gather(*map(lists.available_commands, found), *map(lists.waits, found))


async def _through(call: Callable[[Operation, str], Awaitable[Any]]) -> dict[str, float]:
    spent = defaultdict(list)
    for _ in range(ROUNDS):
        current = str(uuid4())
        for operation in OPERATIONS:
            calling = asyncio.ensure_future(call(operation, current))
            spent[operation.name].append(await milliseconds(calling))
            expect(bool(answer := calling.result()), True)
            if operation.name == "createTask":
                current = answer[0]["id"] if isinstance(answer[0], dict) else answer[0].id
    return {name: Sample(values).median for name, values in spent.items()}


async def _over(api: Api, operation: Operation, current: str) -> Any:
    variables = {"id": current} if "$id" in operation.graphql else {}
    return (await api(operation.who, operation.graphql, **variables))["it"]


async def _in_python(engine: Engine, operation: Operation, current: str) -> Any:
    return await operation.python(await company.session(engine, operation.who), current)


async def run(bench: Bench) -> None:
    columns = {}
    for database in DATABASES:
        url = await bench.seeded_store(database, SMALL)
        async with Engine(url) as engine:
            columns[f"{database}: Python"] = await _through(partial(_in_python, engine))
        async with paraph(url) as server, over_sockets(server.api.port) as sockets:
            columns[f"{database}: HTTP"] = await _through(partial(_over, server.api))
            columns[f"{database}: WebSocket"] = await _through(partial(_over, sockets))
    table("Each operation, one at a time, in ms", "Operation", *columns)
    for operation in OPERATIONS:
        row(operation.name, *(column[operation.name] for column in columns.values()))
