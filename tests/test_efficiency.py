"""What keeps Paraph quick, checked without a stopwatch: few statements, each on an index."""

import asyncio
import re
import sqlite3
from contextlib import closing, contextmanager
from functools import partial

import asyncpg
import pytest

from paraph.engine.filters import (
    HistoryFilter,
    InboxFilter,
    InboxOrder,
    ParameterFilter,
    ProcessFilter,
)
from paraph.engine.records import ProcessStatus, TaskStatus
from paraph.engine.store import log, queue
from paraph.engine.store.postgres import SESSION
from paraph.testing import Sandbox
from tests.conftest import DIRECTORY, PURCHASE, REFUND, RELEASE
from tests.servers import serving

LAPTOP = {"item": "Laptop", "amount": 1500}
POLLS = queue.NEXT_DUE, log.READ_HEAD, log.TOPICS


@contextmanager
def recording(box):
    """The statements that calls cause, as SQL and arguments."""
    database, sent = box.engine.node.database, []

    def recorded(prepare, statement, values):
        prepared = prepare(statement, values)
        if not any(statement is poll for poll in POLLS):
            sent.append(prepared)
        return prepared

    with pytest.MonkeyPatch.context() as patch:
        for name in {"prepare", "prepare_rows"}.intersection(dir(database)):
            patch.setattr(database, name, partial(recorded, getattr(database, name)))
        yield sent


def reads_and_writes(sent):
    reads = sum(sql.startswith("SELECT") for sql, _ in sent)
    return reads, len(sent) - reads


async def test_a_command_takes_three_reads_and_one_write_for_each_table(box):
    process = await box.start("alice", "purchase", **LAPTOP)
    with recording(box) as sent:
        await (await box.session("mona")).processes.execute(process.id, "Approve")
    # The tenant's revision, the process, and the guards.
    assert reads_and_writes(sent) == (3, 10)


async def test_concurrent_commands_share_their_statements(box):
    processes = [await box.start("alice", "purchase", **LAPTOP) for _ in range(16)]

    async def approve(process):
        await (await box.session("mona")).processes.execute(process.id, "Approve")

    with recording(box) as sent:
        await asyncio.gather(*map(approve, processes))
    assert reads_and_writes(sent) == (3, 10)


@pytest.mark.parametrize(
    ("query", "reads"),
    [
        ("inbox { totalCount eventCursor nodes { process { id } availableCommands { name } } }", 2),
        ("outbox { totalCount nodes { process { title startedBy { name } } } }", 2),
        ("approvalHistory { totalCount nodes { process { title } allowedTo { name } } }", 2),
        ("processes { nodes { availableCommands { name } waits { approvers { name } } } }", 3),
    ],
)
async def test_a_page_takes_a_fixed_number_of_reads(box, query, reads):
    for number in range(10):
        process = await box.start("alice", "purchase", **LAPTOP)
        if number % 2:
            await box.execute("mona", process, "Approve")
    async with serving(box.engine) as server:
        with recording(box) as sent:
            (page,) = (await server.client("mona").query(f"{{ {query} }}")).values()
    assert len(page["nodes"]) >= 5
    assert reads_and_writes(sent) == (reads, 0)


async def everyday_calls(box):
    process = await box.start("alice", "purchase", **LAPTOP)
    release = await box.start("alice", "release", tag="v1")
    refund = await box.start("alice", "refund", customer="Acme", amount=5)
    await box.execute("mona", process, "Approve")
    answered = await box.answer("bob", release, "approve")
    mona, admin = await box.session("mona"), await box.admin()
    await mona.tasks.get(answered.task.path)
    await admin.processes.set_parameters(process.id, {"item": "Desk"})
    await admin.directory.save([{"id": "dev", "groups": []}])
    await admin.processes.cancel(refund.id)
    await box.advance("2h")
    await admin.events.process_events()
    await admin.worklists.history(process.id)
    await admin.worklists.transitions(process.id)
    await admin.worklists.process_inbox(process.id)
    await admin.tasks.of_process(release.id)
    await admin.admin.audit_log()
    amount = [ParameterFilter("amount", gte=1), ParameterFilter("item", in_=["Desk"])]
    await mona.worklists.inbox(filter=InboxFilter(search="desk", parameters=amount))
    await mona.worklists.outbox(filter=HistoryFilter(search="desk"))
    for session in mona, admin:
        await session.worklists.processes(ProcessFilter(search="desk eur", parameters=amount))
    await admin.admin.delete_process(process.id)


async def ordered_pages(box):
    """Each list's first page, and the one after it."""
    for _ in range(2):
        await box.execute("mona", await box.start("alice", "purchase", **LAPTOP), "Approve")
        await box.start("alice", "release", tag="v1")
    mona, admin = await box.session("mona"), await box.admin()
    filters = [
        ProcessFilter(),
        ProcessFilter(scheme="purchase"),
        ProcessFilter(state="SignOff"),
        ProcessFilter(status=ProcessStatus.IDLED),
        ProcessFilter(started_by="alice"),
    ]
    lists = [
        *(partial(mona.worklists.inbox, order_by=order) for order in InboxOrder),
        *(partial(admin.worklists.processes, filter) for filter in filters),
        mona.worklists.outbox,
        mona.worklists.history,
        mona.worklists.processes,
        mona.tasks.page,
        partial(admin.tasks.page, "*"),
        partial(mona.tasks.page, status=TaskStatus.PENDING),
    ]
    with recording(box) as sent:
        for page in lists:
            assert (await page(first=1, after=(await page(first=1)).end_cursor)).nodes
    return [(sql, arguments) for sql, arguments in sent if "LIMIT" in sql]


async def plans(database_url, sent):
    statements = dict(sent).items()
    if database_url.startswith("sqlite"):
        with closing(sqlite3.connect(database_url.removeprefix("sqlite:///"))) as connection:
            explained = [
                connection.execute(f"EXPLAIN QUERY PLAN {s}", a).fetchall() for s, a in statements
            ]
    else:
        # Sorting a few rows is cheap, so only with it off do such small tables show the index.
        settings = SESSION | {"enable_sort": "off"}
        connection = await asyncpg.connect(database_url, server_settings=settings)
        explained = [await generic_plan(connection, sql, len(a)) for sql, a in statements]
        await connection.close()
    return ["\n".join(row[-1] for row in rows) for rows in explained]


async def generic_plan(connection, sql, parameters):
    """The plan that serves all values, which is the one that the server uses."""
    await connection.execute(f"PREPARE asked AS {sql}")
    values = f"({', '.join(['NULL'] * parameters)})" if parameters else ""
    rows = await connection.fetch(f"EXPLAIN EXECUTE asked{values}")
    await connection.execute("DEALLOCATE asked")
    return rows


def whole_table_reads(plan):
    """A scan, or on PostgreSQL also a walk of an index with no condition on it."""
    nodes = re.split(r"->|InitPlan|SubPlan", plan)
    walks = [node for node in nodes if re.match(r"\s*(Seq|Index( Only)?) Scan", node)]
    return re.findall(r"SCAN paraph_\w+.*", plan) + [
        node for node in walks if "Index Cond" not in node
    ]


async def test_no_statement_reads_a_whole_table(box, database_url):
    with recording(box) as sent:
        await everyday_calls(box)
    found = await plans(database_url, sent)
    assert len(found) > 40
    # The log's newest and oldest events are the ends of its key, which takes no condition.
    scans = [
        scan for plan in found for scan in whole_table_reads(plan) if "paraph_events" not in scan
    ]
    assert scans == []


async def test_the_queue_stays_on_its_indexes_although_it_was_last_seen_almost_empty(postgres):
    url = postgres.new_database()
    async with Sandbox([PURCHASE, RELEASE, REFUND], DIRECTORY, database_url=url) as box:
        with recording(box) as sent:
            await everyday_calls(box)
    postgres.run("psql", url, "-c", "VACUUM ANALYZE paraph_work")
    found = await plans(url, [each for each in sent if "paraph_work" in each[0]])
    assert len(found) > 5
    assert [scan for plan in found for scan in whole_table_reads(plan)] == []


ALIKE_PROCESSES = """
    INSERT INTO paraph_processes (key, tenant, scheme, started_by, revision, status, state,
                                  finished_at, words, record, workings)
    SELECT key, 'large', 'common', 'robot', 1, 'finalized', 'Done', key, '', '{}', '{}'
    FROM generate_series(1, 5000) AS key
"""
INDEX_OF_FILTER = [
    (ProcessFilter(), "newest"),
    (ProcessFilter(scheme="purchase"), "scheme"),
    (ProcessFilter(state="SignOff"), "state"),
    (ProcessFilter(started_by="alice"), "starter"),
    (ProcessFilter(status=ProcessStatus.FAILED), "status"),
    (ProcessFilter(status=ProcessStatus.FAILED, scheme="common"), "status"),
    (ProcessFilter(finished_before=5), "finished"),
    (ProcessFilter(finished_after=5, status=ProcessStatus.FINALIZED), "finished"),
]


async def check_index_of_each_filter(box, database_url):
    admin = await box.admin()
    for filter, index in INDEX_OF_FILTER:
        with recording(box) as sent:
            await admin.worklists.processes(filter)
        (plan,) = await plans(database_url, sent[-1:])
        assert re.findall(r"paraph_processes_(\w+)", plan) == [index], filter


async def test_each_filter_of_processes_uses_its_own_index(sqlite_url):
    async with Sandbox([PURCHASE], DIRECTORY, database_url=sqlite_url) as box:
        await check_index_of_each_filter(box, sqlite_url)


async def test_filters_keep_their_indexes_once_most_processes_are_seen_to_be_alike(postgres):
    url = postgres.new_database()
    async with Sandbox([PURCHASE], DIRECTORY, database_url=url) as box:
        postgres.run("psql", url, "-c", ALIKE_PROCESSES, "-c", "VACUUM ANALYZE")
        await check_index_of_each_filter(box, url)


async def test_a_step_finds_each_of_its_rows_by_the_whole_key(box, database_url):
    process = await box.start("alice", "purchase", **LAPTOP)
    admin = await box.admin()
    with recording(box) as sent:
        await admin.processes.set_parameters(process.id, {"item": "Desk"})
        await admin.processes.cancel(process.id)
    text = "\n".join(await plans(database_url, sent))
    searches = re.findall(r"SEARCH \w+ USING .*|Scan using .*\n *Index Cond: .*", text)
    keys = {
        "watches": "process",
        "terms": "process",
        "inbox": "number",
        "processes": "key|rowid|id",
    }
    for table, column in keys.items():
        found = [search for search in searches if f"paraph_{table}" in search]
        assert found
        assert [search for search in found if not re.search(rf"[( ]({column}) ?=", search)] == []


async def test_pages_come_in_order_from_an_index_and_are_never_sorted(box, database_url):
    found = await plans(database_url, await ordered_pages(box))
    assert len(found) >= 26
    assert [plan for plan in found if re.search(r"\bSort\b|TEMP B-TREE", plan)] == []
