"""The first tables."""

import time

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

INT = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
STR = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def table(name: str, key: str, required: str = "", optional: str = "", rowid: bool = False) -> None:
    """Columns are written as `name` for text and `name#` for a whole number."""
    columns = [
        sa.Column(
            each.rstrip("#"),
            INT if each.endswith("#") else STR,
            primary_key=group is key,
            nullable=group is optional,
            autoincrement=False,
        )
        for group in (key, required, optional)
        for each in group.split()
    ]
    op.create_table(f"paraph_{name}", *columns, sqlite_with_rowid=rowid)


def index(name: str, columns: str, only_with: str | None = None, unique: bool = False) -> None:
    where = None if only_with is None else sa.text(f"{only_with} IS NOT NULL")
    op.create_index(
        f"paraph_{name}",
        f"paraph_{name.partition('_')[0]}",
        columns.split(),
        unique=unique,
        sqlite_where=where,
        postgresql_where=where,
    )


def upgrade() -> None:
    table("tenants", "tenant", required="revision#")

    table("identities", "tenant id", required="revision# record")
    index("identities_changed", "tenant revision")

    table("schemes", "key#", required="tenant name version# record", rowid=True)
    index("schemes_version", "tenant name version", unique=True)

    table("audit", "tenant key#", required="record")

    table(
        "processes",
        "key#",
        required="tenant started_by revision# status words record workings",
        optional="id scheme state finished_at# unassigned#",
        rowid=True,
    )
    index("processes_finished", "tenant finished_at", only_with="finished_at")
    index("processes_id", "id tenant", unique=True)
    index("processes_newest", "tenant key", only_with="scheme")
    index("processes_scheme", "scheme tenant key")
    index("processes_starter", "started_by tenant key")
    index("processes_state", "state tenant key")
    index("processes_status", "status tenant key")
    index("processes_unassigned", "tenant unassigned key", only_with="unassigned")
    if op.get_context().dialect.name == "postgresql":
        # A plan serves all values. Having seen that most rows share one, the planner would look
        # for a rare one by walking the table in the order of its key.
        kinds = {"scheme": 10, "status": 20, "state": 50, "tenant": 100, "started_by": 5_000}
        for name, count in kinds.items():
            op.execute(f"ALTER TABLE paraph_processes ALTER {name} SET (n_distinct = {count})")

    table(
        "inbox",
        "process# number#",
        required="tenant identity urgency# due# age# words record",
        optional="scheme state task_type",
    )
    index("inbox_age", "tenant identity age process number")
    index("inbox_urgency", "tenant identity urgency due age process number")

    table(
        "participants",
        "tenant identity process#",
        required="decisions#",
        optional="first_at# last_at# last_trigger",
    )
    index("participants_outbox", "tenant identity last_at process", only_with="last_at")

    table("tallies", "tenant identity", required="inbox# outbox# decisions#")

    table(
        "history",
        "process# sort#",
        required="tenant at# kind record",
        optional="decider trigger_name",
    )
    index("history_decider", "tenant decider at process sort", only_with="decider")

    table("transitions", "process# sort#", required="record")

    table("rounds", "process# number#", required="record")

    table(
        "tasks",
        "process# number#",
        required="round# tenant assignee path status done# urgency# due# record",
    )
    index("tasks_assignee", "assignee tenant done urgency due process number")
    index("tasks_everyone", "tenant done urgency due process number")
    index("tasks_path", "path")

    table("watches", "subject tenant process#")

    table("terms", "tenant name value process#")
    index("terms_process", "process name value")

    table(
        "events",
        "position#",
        required="tenant process# at#",
        optional="audience kind item# record",
        rowid=True,
    )
    index("events_audience", "tenant audience position")

    table("receipts", "key", required="process# at# record")
    index("receipts_age", "at")
    index("receipts_process", "process")

    table(
        "work",
        "id",
        required="kind due_at# tenant attempts#",
        optional="process# lease# position# payload",
    )
    index("work_due", "kind due_at")
    index("work_process", "process")

    # The log is never empty, so that there is always a cursor to give.
    now = time.time_ns() // 1_000
    op.execute(
        f"INSERT INTO paraph_events (position, tenant, process, at) VALUES ({now}, '', 0, 0)"
    )
