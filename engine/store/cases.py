"""Loading processes for their steps, many in one statement."""

import zlib
from base64 import b64decode, b64encode
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from sqlalchemy import func, select

from paraph.engine.records import (
    Process,
)
from paraph.engine.runtime.state import Case, State
from paraph.engine.store import tables as t
from paraph.engine.store.bulk import as_json, cells
from paraph.engine.store.database import Database
from paraph.engine.store.tenants import Revisions, revisions_of

read_process = msgspec.json.Decoder(Process).decode
_decode_state = msgspec.json.Decoder(State).decode
_encode = msgspec.json.Encoder().encode

# The state of a wait for many people repeats itself, and is written again with every vote.
PACKED_FROM_BYTES = 16_384


def stored_state(state: State) -> msgspec.Raw | str:
    """JSON, or for a large state that JSON compressed, in base64."""
    text = _encode(state)
    if len(text) < PACKED_FROM_BYTES:
        return msgspec.Raw(text)
    return b64encode(zlib.compress(text, 1)).decode()


def _read_state(stored: str) -> State:
    return _decode_state(stored if stored[0] == "{" else zlib.decompress(b64decode(stored)))


class Receipt(Struct):
    """What a call with an idempotency key did, to answer a repeat with."""

    digest: str  # of its input
    process: int = 0
    result: Any = None


class Wanted(NamedTuple):
    tenant: str
    id: str | None
    key: int | None
    receipt_key: str | None


class Loaded(NamedTuple):
    case: Case | None
    receipt: Receipt | None
    revisions: Revisions


def _load_statement() -> Any:
    p, by_id = t.processes, t.processes.alias("by_id")
    place, tenant, process_id, key, receipt_key = cells(
        [p.c.key, p.c.tenant, p.c.id, p.c.key, t.receipts.c.key]
    )
    wanted = select(
        place.label("place"),
        tenant.label("tenant"),
        process_id.label("id"),
        key.label("key"),
        receipt_key.label("receipt_key"),
    ).subquery()
    found = select(by_id.c.key).where(by_id.c.tenant == wanted.c.tenant, by_id.c.id == wanted.c.id)
    its_key = func.coalesce(wanted.c.key, found.correlate(wanted).scalar_subquery())
    return select(
        wanted.c.place,
        p.c.tenant,
        p.c.record,
        p.c.workings,
        t.receipts.c.record,
        *revisions_of(wanted.c.tenant),
    ).select_from(
        wanted.outerjoin(p, p.c.key == its_key).outerjoin(
            t.receipts, t.receipts.c.key == wanted.c.receipt_key
        )
    )


LOAD = _load_statement()


async def load(database: Database, wanted: Sequence[Wanted]) -> list[Loaded]:
    values = {"rows": as_json([(place, *each) for place, each in enumerate(wanted)])}
    rows = sorted(await database.fetch(LOAD, values), key=lambda row: row[0])
    return [
        Loaded(
            # A key that a caller made up may be another tenant's.
            Case(read_process(record), _read_state(workings))
            if owner == wanted[place].tenant
            else None,
            receipt and msgspec.json.decode(receipt, type=Receipt),
            Revisions(*revisions),
        )
        for place, owner, record, workings, receipt, *revisions in rows
    ]
