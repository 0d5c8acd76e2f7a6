"""Filling a store in bulk: three processes made by the engine itself, then copied row for row."""

import random
import sys
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from string import Template

import msgspec
from sqlalchemy import Table, select
from sqlalchemy.schema import CreateIndex, DropIndex

from benchmarks import company
from benchmarks.company import Expense
from paraph.engine.clock import to_moment
from paraph.engine.engine import Engine
from paraph.engine.scheme.load import load_scheme
from paraph.engine.store import tables as t
from paraph.engine.store.bulk import add
from paraph.engine.store.changes import ADD_TO_TALLIES
from paraph.engine.store.database import Script
from paraph.engine.store.opening import sqlalchemy_engine
from paraph.engine.store.search import terms_of
from paraph.testing import ManualClock

COPIED = t.processes, t.inbox, t.participants, t.history, t.transitions, t.watches, t.terms
INSERTS = {table: add(table) for table in COPIED} | {t.tallies: ADD_TO_TALLIES}
AT_ONCE = 5_000
# As many in a store of any size, so that stores can be compared at the same number of matches.
NEEDLES = 50
NEEDLE_AMOUNT = 77_777
MODEL = Expense("zstarter", "zmanager", "zunit", "zitem", 987_654_321)
EPOCH = datetime(2020, 1, 1, tzinfo=UTC)
TENTHS = to_moment(EPOCH) // 100_000  # the digits of a time that each copy has its own of


def population(size: int) -> Iterator[tuple[Expense, int]]:
    """Each process with its number of approvals: 40% wait for a manager, 30% for two directors.

    So there are as many inbox rows as processes. One manager has 2% of them.
    """
    chance, ordinary = random.Random(1), company.expenses(1)
    for number in range(size):
        expense, approvals = next(ordinary), (0, 0, 0, 0, 1, 1, 1, 2, 2, 2)[number % 10]
        if number % (size // NEEDLES) == 0:
            expense = company.expense_of(0, "Zeppelin", NEEDLE_AMOUNT)
        elif number % 200 < 10:
            expense = company.expense_of(0, expense.item, chance.randrange(1_001, 50_000))
        yield expense, approvals


def _amount_term(amount: int) -> str:
    return min(terms_of([], {"amount": amount}))[1]


async def _templates(scheme_key: int) -> list[dict[Table, Template]]:
    """For each number of approvals, every table's rows as JSON with `$names` to fill in."""
    found = []
    for approvals in range(3):
        with tempfile.TemporaryDirectory() as folder:
            async with Engine(f"sqlite:///{folder}/model.db", clock=ManualClock(EPOCH)) as engine:
                await engine.install_schemes([load_scheme(company.SCHEME)])
                await engine.install_directory(company.directory(MODEL))
                process_id = await company.job_in_python(engine, MODEL, approvals)
                process = await (await company.session(engine, "admin")).worklists.process(
                    process_id
                )
                assert process
                places = {
                    f'"{MODEL.item}"': '"${folded}"',
                    f" {MODEL.item}": " ${folded}",
                    MODEL.item: "${item}",
                    MODEL.starter: "${starter}",
                    MODEL.manager: "${manager}",
                    MODEL.department: "${department}",
                    _amount_term(MODEL.amount): "${amount_term}",
                    str(MODEL.amount): "${amount}",
                    process.id: "${id}",
                    str(process.scheme_key): str(scheme_key),
                    str(process.key): "${key}",
                    f"{process.key:016x}": "${hex_key}",
                    str(TENTHS): "${tenths}",
                }
                texts = {}
                for table in INSERTS:
                    rows = await engine.node.database.fetch(select(table), {})
                    text = msgspec.json.encode(rows).decode()[1:-1]
                    for value, place in places.items():
                        text = text.replace(value, place)
                    texts[table] = Template(text)
                found.append(texts)
    return found


async def seed(engine: Engine, size: int) -> None:
    await company.set_up(engine)
    (deployment,) = (await company.session(engine, "admin")).schemes.all()
    templates = await _templates(deployment.key)
    people = enumerate(population(size))
    await _on_indexes(engine, DropIndex)  # building them afterwards is much quicker
    while batch := list(islice(people, AT_ONCE)):
        if batch[0][0] % 100_000 == 0:
            print(f"Seeding: {batch[0][0]:,} of {size:,}", file=sys.stderr)
        await engine.node.database.transact(_insert(_copies(templates, batch)))
    await _on_indexes(engine, CreateIndex)


async def _on_indexes(engine: Engine, action: type[DropIndex | CreateIndex]) -> None:
    async with sqlalchemy_engine(engine.node.database).begin() as connection:
        for index in (index for table in COPIED for index in table.indexes):
            await connection.execute(action(index))


def _copies(
    templates: list[dict[Table, Template]], batch: list[tuple[int, tuple[Expense, int]]]
) -> dict[Table, list[str]]:
    rows: dict[Table, list[str]] = {table: [] for table in templates[0]}
    for number, (expense, approvals) in batch:
        tenths = TENTHS + number
        key = tenths * 100_000 << 10
        values = expense._asdict() | {
            "folded": expense.item.casefold(),
            "amount_term": _amount_term(expense.amount),
            "id": f"EX-{number}",
            "key": key,
            "hex_key": f"{key:016x}",
            "tenths": tenths,
        }
        for table, template in templates[approvals].items():
            if template.template:
                rows[table].append(template.substitute(values))
    return rows


def _insert(rows: dict[Table, list[str]]) -> Script[None]:
    yield {
        INSERTS[table]: msgspec.json.decode(f"[{','.join(texts)}]") for table, texts in rows.items()
    }
