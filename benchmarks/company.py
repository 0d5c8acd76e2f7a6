"""The company that all benchmarks work in, and the two pieces of work that the peers also do."""

import itertools
import json
import random
from collections.abc import Awaitable, Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

from benchmarks.measure import expect
from paraph.engine.access import Caller
from paraph.engine.calls.session import Session
from paraph.engine.directory.file import DirectoryFile, read_directory
from paraph.engine.engine import Engine
from paraph.engine.scheme.load import load_scheme

Api = Callable[..., Awaitable[Any]]  # (who, query, **variables) -> data

EMPLOYEES, MANAGERS, DEPARTMENTS = 4_400, 500, 50  # with two directors each, 5,000 people
BUSIEST = "manager0"
GOODS = [
    "Laptop",
    "Desk",
    "Chair",
    "Monitor",
    "Licence",
    "Training",
    "Travel",
    "Catering",
    "Server",
    "Phone",
]

SCHEME = """
name: expense
title: "{{ item }} for {{ amount }} EUR"
starters: anyone
parameters:
  item: { type: string }
  amount: { type: number, minimum: 0 }
  department: { type: string }
actors:
  Manager: { rule: manager }
  Director: { rule: group, value: "{{ department }}-directors" }
activities:
  ManagerReview:
    transitions:
      - { command: Approve, allow: Manager, if: amount > 1000, to: DirectorReview }
      - { command: Approve, allow: Manager, to: Approved }
      - { command: Reject, allow: Manager, to: Rejected, classifier: reverse }
  DirectorReview:
    transitions:
      - { command: Approve, allow: Director, restrict: starter, to: Approved }
      - { command: Reject, allow: Director, restrict: starter, to: Rejected, classifier: reverse }
  Approved: { final: true }
  Rejected: { final: true }
"""

START = """mutation($parameters: JSON) {
  startProcess(input: {scheme: "expense", parameters: $parameters}) { process { id state } } }"""
APPROVE = """mutation($id: ID!) {
  executeCommand(input: {processId: $id, command: "Approve"}) { process { id state } } }"""
PAGE = """{ inbox(first: 20) { totalCount nodes {
  id title priority addedAt dueAt
  process { id title state status } availableCommands { name } } } }"""


class Expense(NamedTuple):
    starter: str
    manager: str
    department: str
    item: str
    amount: int

    @property
    def director(self) -> str:
        return f"{self.department}-a"

    @property
    def parameters(self) -> dict[str, Any]:
        return {"item": self.item, "amount": self.amount, "department": self.department}


def expense_of(employee: int, item: str, amount: int) -> Expense:
    department = f"unit{employee % DEPARTMENTS}"
    return Expense(f"employee{employee}", f"manager{employee % MANAGERS}", department, item, amount)


def expenses(seed: int = 0) -> Iterator[Expense]:
    chance = random.Random(seed)
    while True:
        employee = chance.randrange(EMPLOYEES)
        yield expense_of(employee, chance.choice(GOODS), chance.randrange(1_001, 50_000))


@cache
def directory(*more: Expense) -> DirectoryFile:
    entries: dict[str, dict[str, Any]] = {}
    for each in itertools.chain((expense_of(n, "", 0) for n in range(EMPLOYEES)), more):
        entries[each.starter] = {"manager": each.manager}
        entries[each.manager] = {"manager": each.director}
        for seat in "ab":
            entries[f"{each.department}-{seat}"] = {"groups": [f"{each.department}-directors"]}
    return read_directory(json.dumps({"users": entries}))


async def set_up(engine: Engine) -> None:
    await engine.install_schemes([load_scheme(SCHEME)])
    await engine.install_directory(directory())
    await engine.settle()


async def session(engine: Engine, who: str) -> Session:
    return await engine.session(Caller(who, roles=["admin"] if who == "admin" else []))


async def job_in_python(engine: Engine, expense: Expense, approvals: int = 2) -> str:
    """Start, the manager approves, a director approves. Each call is durable before the next."""
    starter = await session(engine, expense.starter)
    process = await starter.processes.start("expense", expense.parameters)
    expect(process.state, "ManagerReview")
    for who, state in [(expense.manager, "DirectorReview"), (expense.director, "Approved")][
        :approvals
    ]:
        process = await (await session(engine, who)).processes.execute(process.id, "Approve")
        expect(process.state, state)
    return process.id


async def start(api: Api, expense: Expense) -> str:
    reply = await api(expense.starter, START, parameters=expense.parameters)
    expect(reply["startProcess"]["process"]["state"], "ManagerReview")
    return str(reply["startProcess"]["process"]["id"])


async def approve(api: Api, who: str, process_id: str, state: str) -> None:
    reply = await api(who, APPROVE, id=process_id)
    expect(reply["executeCommand"]["process"], {"id": process_id, "state": state})


async def job(api: Api, expense: Expense) -> None:
    process_id = await start(api, expense)
    await approve(api, expense.manager, process_id, "DirectorReview")
    await approve(api, expense.director, process_id, "Approved")


def any_manager() -> str:
    return f"manager{random.randrange(1, MANAGERS)}"


async def page(api: Api, who: str, query: str = PAGE) -> None:
    inbox = (await api(who, query))["inbox"]
    last = inbox["nodes"][-1]
    expect((len(inbox["nodes"]), inbox["totalCount"] >= 20), (20, True))
    expect((last["process"]["state"], len(last["availableCommands"])), ("ManagerReview", 2))
