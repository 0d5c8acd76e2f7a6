"""What belongs to a tenant as a whole: its directory, its schemes and its audit log."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from sqlalchemy import ColumnElement, bindparam, func, literal_column, select, tuple_

from paraph.engine.deployment import Deployment
from paraph.engine.directory.identity import Identity
from paraph.engine.keys import new_key
from paraph.engine.records import AuditEntry, AuditKind
from paraph.engine.scheme.model import Scheme
from paraph.engine.store import tables as t
from paraph.engine.store.bulk import add, among, cells, listed, number, put
from paraph.engine.store.database import Database, Row
from paraph.engine.store.paging import Criteria, Listing, Order, Page, Window
from paraph.engine.store.writer import TENANT_REVISION, Write


class Revisions(NamedTuple):
    own: int
    shared: int


class StoredScheme(Struct):
    source: str
    warnings: list[str]
    # As it was read then, so that a later reader cannot change a running process.
    document: dict[str, Any]


def revisions_of(tenant: ColumnElement[Any]) -> tuple[ColumnElement[int], ...]:
    def revision(name: ColumnElement[Any]) -> ColumnElement[int]:
        found = select(t.tenants.c.revision).where(t.tenants.c.tenant == name)
        return func.coalesce(found.correlate_except(t.tenants).scalar_subquery(), number(0))

    return revision(tenant), revision(literal_column(f"'{t.SHARED}'"))


(_name,) = cells([t.tenants.c.tenant])
REVISIONS = select(_name, *revisions_of(_name))
CHANGED_IDENTITIES = select(t.identities.c.revision, t.identities.c.record).where(
    t.identities.c.tenant == bindparam("tenant"), t.identities.c.revision > bindparam("after")
)
# Keys rise with time, but versions are what is promised.
_s, _other = t.schemes.c, t.schemes.alias("other").c
NEWEST_SCHEMES = select(_s.key).where(
    _s.tenant == bindparam("tenant"),
    _s.version
    == select(func.max(_other.version))
    .where(_other.tenant == _s.tenant, _other.name == _s.name)
    .scalar_subquery(),
)
SCHEMES = select(_s.key, _s.version, _s.record).where(among(_s.key, "keys"))
PUT_REVISION, PUT_IDENTITIES = put(t.tenants), put(t.identities)
ADD_SCHEME, ADD_AUDIT = add(t.schemes), add(t.audit)
AUDIT = Listing(t.audit, (t.audit.c.record,))
AUDIT_ORDER = Order("audit", (t.audit.c.key,), descending=True)

_w = t.watches.c
_watch_key = _w.subject, _w.tenant, _w.process
_after = (bindparam(f"after{n}", type_=column.type) for n, column in enumerate(_watch_key))
WATCHERS_ANYWHERE = (
    select(*_watch_key)
    .where(among(_w.subject, "subjects"), tuple_(*_watch_key) > tuple_(*_after))
    .order_by(*_watch_key)
    .limit(bindparam("limit", type_=t.Int))
)
WATCHERS = WATCHERS_ANYWHERE.where(_w.tenant == bindparam("tenant"))


async def revisions(database: Database, names: Sequence[str]) -> list[Revisions]:
    rows = await database.fetch(REVISIONS, {"rows": listed(set(names))})
    found = {name: Revisions(own, shared) for name, own, shared in rows}
    return [found[name] for name in names]


async def identities_since(
    database: Database, tenant: str, after: int
) -> list[tuple[int, Identity]]:
    rows = await database.fetch(CHANGED_IDENTITIES, {"tenant": tenant, "after": after})
    return [(revision, msgspec.json.decode(record, type=Identity)) for revision, record in rows]


async def newest_scheme_keys(database: Database, tenant: str) -> list[int]:
    return [row[0] for row in await database.fetch(NEWEST_SCHEMES, {"tenant": tenant})]


async def deployments(database: Database, keys: Collection[int]) -> list[Deployment]:
    found = []
    for key, version, record in await database.fetch(SCHEMES, {"keys": listed(keys)}):
        stored = msgspec.json.decode(record, type=StoredScheme)
        scheme = Scheme.model_validate(stored.document)
        found.append(Deployment(key, version, stored.source, stored.warnings, scheme))
    return found


async def watchers(
    database: Database, tenant: str, subjects: list[str], after: Row, limit: int
) -> Sequence[Row]:
    """`(subject, tenant, process)` in order. For the shared tenant, those of all tenants."""
    values = {"tenant": tenant, "subjects": listed(subjects), "limit": limit}
    values |= {f"after{place}": part for place, part in enumerate(after)}
    return await database.fetch(WATCHERS_ANYWHERE if tenant == t.SHARED else WATCHERS, values)


async def audit_page(database: Database, tenant: str, window: Window) -> Page[AuditEntry]:
    """A tenant's own entries, and those of the schemes that all tenants share."""
    criteria = Criteria().add(t.audit.c.tenant, among, listed([tenant, t.SHARED]))
    page, _ = await AUDIT.page(database, criteria, AUDIT_ORDER, window)
    return page.showing([msgspec.json.decode(row[0], type=AuditEntry) for row in page.nodes])


def write_audit(
    write: Write,
    tenant: str,
    by: str | None,
    now: int,
    kind: AuditKind,
    subject: str,
    **details: Any,
) -> None:
    key = new_key()
    entry = AuditEntry(f"{key:x}", now, by, kind, subject, details)
    write.rows[ADD_AUDIT].append((tenant, key, entry))


def write_revision(write: Write, tenant: str, revision: int) -> None:
    """Move the tenant on to this revision from the one before it."""
    write.expect(TENANT_REVISION, tenant, value=revision - 1)
    write.rows[PUT_REVISION].append((tenant, revision))
