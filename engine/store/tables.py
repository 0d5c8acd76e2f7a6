"""The tables. A row keeps its record as JSON, beside just the columns that queries need."""

from typing import Any

from sqlalchemy import BigInteger, Column, Index, Integer, MetaData, Table, Text, text

# SQLite makes only an INTEGER key the row's address. Its integers are 64-bit all the same.
Int = BigInteger().with_variant(Integer(), "sqlite")
# Compared by code point on both databases, whatever PostgreSQL's locale.
Str = Text().with_variant(Text(collation="C"), "postgresql")

NEVER = 2**62
SHARED = ""  # the tenant of the schemes that serve every tenant

metadata = MetaData()


def _table(name: str, *parts: Any, clustered: bool = True) -> Table:
    return Table(f"paraph_{name}", metadata, *parts, sqlite_with_rowid=not clustered)


def _key(name: str, type_: Any = Int) -> Column[Any]:
    return Column(name, type_, primary_key=True, autoincrement=False)


def _value(name: str, type_: Any = Str) -> Column[Any]:
    return Column(name, type_, nullable=False)


def _index(name: str, *columns: str, where: str | None = None, unique: bool = False) -> Index:
    only = None if where is None else text(where)
    return Index(
        f"paraph_{name}", *columns, unique=unique, sqlite_where=only, postgresql_where=only
    )


# A tenant's revision rises with each change to its directory or schemes.
tenants = _table("tenants", _key("tenant", Str), _value("revision", Int))

identities = _table(
    "identities",
    _key("tenant", Str),
    _key("id", Str),
    _value("revision", Int),
    _value("record"),
    _index("identities_changed", "tenant", "revision"),
)

schemes = _table(
    "schemes",
    _key("key"),
    _value("tenant"),
    _value("name"),
    _value("version", Int),
    _value("record"),
    _index("schemes_version", "tenant", "name", "version", unique=True),
    clustered=False,
)

audit = _table("audit", _key("tenant", Str), _key("key"), _value("record"))

# A task outside any process has a row here too, with no id and no scheme.
processes = _table(
    "processes",
    _key("key"),
    _value("tenant"),
    Column("id", Str),
    Column("scheme", Str),
    _value("started_by"),
    _value("revision", Int),
    _value("status"),
    Column("state", Str),
    Column("finished_at", Int),
    Column("unassigned", Int),
    _value("words"),
    _value("record"),
    _value("workings"),
    # The tenant comes second, or a planner with no statistics yet might pick any of these for it.
    _index("processes_id", "id", "tenant", unique=True),
    _index("processes_newest", "tenant", "key", where="scheme IS NOT NULL"),
    _index("processes_scheme", "scheme", "tenant", "key"),
    _index("processes_starter", "started_by", "tenant", "key"),
    _index("processes_status", "status", "tenant", "key"),
    _index("processes_state", "state", "tenant", "key"),
    _index("processes_finished", "tenant", "finished_at", where="finished_at IS NOT NULL"),
    _index("processes_unassigned", "tenant", "unassigned", "key", where="unassigned IS NOT NULL"),
    clustered=False,
)

# Priority and time are negated, and no due time is NEVER, so that each order is one index range.
inbox = _table(
    "inbox",
    _key("process"),
    _key("number"),
    _value("tenant"),
    _value("identity"),
    _value("urgency", Int),
    _value("due", Int),
    _value("age", Int),
    Column("scheme", Str),
    Column("state", Str),
    Column("task_type", Str),
    _value("words"),
    _value("record"),
    _index("inbox_urgency", "tenant", "identity", "urgency", "due", "age", "process", "number"),
    _index("inbox_age", "tenant", "identity", "age", "process", "number"),
)

# Who sees a process. For those who have decided in it, the row is also their outbox summary.
participants = _table(
    "participants",
    _key("tenant", Str),
    _key("identity", Str),
    _key("process"),
    _value("decisions", Int),
    Column("first_at", Int),
    Column("last_at", Int),
    Column("last_trigger", Str),
    _index(
        "participants_outbox",
        "tenant",
        "identity",
        "last_at",
        "process",
        where="last_at IS NOT NULL",
    ),
)

# The sizes of each identity's lists, so that a count does not grow with their history.
tallies = _table(
    "tallies",
    _key("tenant", Str),
    _key("identity", Str),
    _value("inbox", Int),
    _value("outbox", Int),
    _value("decisions", Int),
)

history = _table(
    "history",
    _key("process"),
    _key("sort"),
    _value("tenant"),
    Column("decider", Str),
    _value("at", Int),
    _value("kind"),
    Column("trigger_name", Str),
    _value("record"),
    _index(
        "history_decider", "tenant", "decider", "at", "process", "sort", where="decider IS NOT NULL"
    ),
)

transitions = _table("transitions", _key("process"), _key("sort"), _value("record"))

# What a round asks is stored once, however many tasks it has.
rounds = _table("rounds", _key("process"), _key("number"), _value("record"))

tasks = _table(
    "tasks",
    _key("process"),
    _key("number"),
    _value("round", Int),
    _value("tenant"),
    _value("assignee"),
    _value("path"),
    _value("status"),
    _value("done", Int),
    _value("urgency", Int),
    _value("due", Int),
    _value("record"),
    _index("tasks_assignee", "assignee", "tenant", "done", "urgency", "due", "process", "number"),
    _index("tasks_everyone", "tenant", "done", "urgency", "due", "process", "number"),
    _index("tasks_path", "path"),
)

# What each waiting process read from the directory.
watches = _table("watches", _key("subject", Str), _key("tenant", Str), _key("process"))

# Words of titles and values of parameters, for search.
terms = _table(
    "terms",
    _key("tenant", Str),
    _key("name", Str),
    _key("value", Str),
    _key("process"),
    _index("terms_process", "process", "name", "value"),
)

# `audience` is an identity for an inbox event, empty for a process event, and null for a mere
# note that the process was written.
events = _table(
    "events",
    _key("position"),
    _value("tenant"),
    Column("audience", Str),
    _value("process", Int),
    _value("at", Int),
    Column("kind", Str),
    Column("item", Int),
    Column("record", Str),
    _index("events_audience", "tenant", "audience", "position"),
    clustered=False,
)

# One row for each idempotency key.
receipts = _table(
    "receipts",
    _key("key", Str),
    _value("process", Int),
    _value("at", Int),
    _value("record"),
    _index("receipts_age", "at"),
    _index("receipts_process", "process"),
)

# The one durable queue. While a row is leased, `due_at` is when the lease runs out.
work = _table(
    "work",
    _key("id", Str),
    _value("kind"),
    _value("due_at", Int),
    _value("tenant"),
    Column("process", Int),
    Column("lease", Int),
    _value("attempts", Int),
    Column("position", Int),
    Column("payload", Str),
    _index("work_due", "kind", "due_at"),
    _index("work_process", "process"),
)
