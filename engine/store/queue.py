"""The durable queue's rows: adding, leasing and finishing work."""

from collections.abc import Iterable, Mapping
from enum import StrEnum, auto
from typing import Any, NamedTuple, TypeVar

import msgspec
from sqlalchemy import bindparam, delete, func, select, text, tuple_, update

from paraph.engine.keys import new_key
from paraph.engine.store import tables as t
from paraph.engine.store.bulk import OneOf, among, as_json, cells, merge, number, put, remove
from paraph.engine.store.database import Database, Script
from paraph.engine.store.writer import LEASE, Write

T = TypeVar("T")


class Kind(StrEnum):
    ALARM = auto()
    JOB = auto()
    AGENT = auto()
    SWEEP = auto()
    REFRESH = auto()
    SUBSTITUTION = auto()
    WEBHOOK = auto()
    RETENTION = auto()


class Work(NamedTuple):
    """A row of the queue, in the order of its columns."""

    id: str
    kind: str
    due_at: int
    tenant: str = t.SHARED
    process: int | None = None
    lease: int | None = None
    attempts: int = 0
    position: int | None = None
    payload: Any = None  # a list or a struct

    def read(self, type_: type[T]) -> T:
        return msgspec.convert(self.payload, type_)


_w = t.work.c
PUT = put(t.work)
ENSURE = merge(t.work, lambda new: {"kind": new.kind})
DROP = remove(t.work)
# As an expression, the kind cannot lead SQLite to the index of all jobs.
DROP_JOBS = delete(t.work).where(among(_w.process, "rows"), text("kind || '' IN ('job', 'agent')"))
NEXT_DUE = select(
    *(select(func.min(_w.due_at)).where(_w.kind == kind.value).scalar_subquery() for kind in Kind)
)
HELD = select(_w.id).where(_w.id == bindparam("id"), _w.lease == bindparam("lease"))
RENEW = (
    update(t.work)
    .where(among(_w.id, "rows"), tuple_(_w.id, _w.lease).in_(select(*cells([_w.id, _w.lease]))))
    .values(due_at=bindparam("until"))
)
_due = t.work.alias("due")
TAKE = (
    update(t.work)
    .where(
        OneOf(
            _w.id,
            select(_due.c.id)
            .where(_due.c.kind == bindparam("wanted"), _due.c.due_at <= bindparam("now"))
            .order_by(_due.c.due_at)
            .limit(bindparam("count", type_=t.Int)),
        )
    )
    .values(due_at=bindparam("until"), lease=bindparam("token"), attempts=_w.attempts + number(1))
    .returning(*t.work.c)
)


def enqueue(write: Write, work: Work) -> None:
    """Add the work, in place of any with its id. That ends the other's lease."""
    write.rows[PUT].append(work)
    write.work_due_at = min(write.work_due_at, work.due_at)


def ensure(write: Write, work: Work) -> None:
    """Add standing work, unless it is there already."""
    write.rows[ENSURE].append(work)
    write.work_due_at = min(write.work_due_at, work.due_at)


def drop(write: Write, work_id: str) -> None:
    write.rows[DROP].append((work_id,))


def under_lease(write: Write, work: Work) -> Write:
    """The write counts only while the lease is still this worker's."""
    write.expect(LEASE, work.id, value=work.lease or 0)
    return write


def finished(work: Work) -> Write:
    write = under_lease(Write(), work)
    drop(write, work.id)
    return write


def put_back(work: Work, due_at: int, **changes: Any) -> Write:
    write = under_lease(Write(), work)
    enqueue(write, work._replace(due_at=due_at, lease=None, **changes))
    return write


async def next_due(database: Database) -> dict[Kind, int]:
    (row,) = await database.fetch(NEXT_DUE, {})
    return {kind: due_at for kind, due_at in zip(Kind, row, strict=True) if due_at is not None}


async def is_held(database: Database, work: Work) -> bool:
    return bool(await database.fetch(HELD, {"id": work.id, "lease": work.lease}))


def lease(
    wanted: Mapping[Kind, int], held: Iterable[Work], now: int, until: int
) -> Script[list[Work]]:
    """Renew the leases that are held, then take up to so many due rows of each kind."""
    yield RENEW, {"rows": as_json([(work.id, work.lease) for work in held]), "until": until}
    taken = []
    for kind, count in wanted.items():
        values = {"wanted": kind.value, "count": count, "token": new_key()}
        for row in (yield TAKE, values | {"now": now, "until": until}):
            work = Work(*row)
            taken.append(work._replace(payload=work.payload and msgspec.json.decode(work.payload)))
    return taken
