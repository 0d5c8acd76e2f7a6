"""Changes to a tenant's directory and schemes, with their audit entries and the refresh after."""

from collections.abc import Callable, Iterable
from typing import Any

from msgspec import Struct, to_builtins
from msgspec.structs import asdict

from paraph.engine.clock import to_datetime
from paraph.engine.deployment import scheme_subject
from paraph.engine.directory.identity import Identity
from paraph.engine.directory.roster import touched_by
from paraph.engine.keys import new_key
from paraph.engine.node.node import Node
from paraph.engine.node.tenants import Tenant
from paraph.engine.records import AuditKind
from paraph.engine.scheme.load import LoadedScheme
from paraph.engine.store import queue
from paraph.engine.store.queue import Kind, Work
from paraph.engine.store.tenants import (
    ADD_SCHEME,
    PUT_IDENTITIES,
    StoredScheme,
    write_audit,
    write_revision,
)
from paraph.engine.store.writer import Write
from paraph.engine.values import differences

UNAUDITED = ("filed", "past_groups")


class Sweep(Struct):
    """A refresh of every process that watches one of the subjects."""

    subjects: list[str]
    after: tuple[str, str, int] = ("", "", 0)


class Amendment:
    def __init__(self, tenant: Tenant, by: str | None, now: int) -> None:
        self.tenant = tenant
        self.now = now
        self.write = Write()
        self._by = by
        self._revision = tenant.revision + 1
        self._touched: set[str] = set()

    def save(
        self, identities: Iterable[Identity], kind: AuditKind = AuditKind.IDENTITY_SAVED
    ) -> None:
        for new in identities:
            stored = self.tenant.roster.identities.get(new.id)
            changes = differences(_as_json(stored), _as_json(new))
            if not changes:
                continue
            old = self.tenant.roster[new.id]
            self._put(new, touched_by(old, new))
            if audited := {k: v for k, v in changes.items() if k not in UNAUDITED}:
                self._audit(kind, new.id, changes=audited)
            if new.substitution and new.substitution != old.substitution:
                self._mark_ends(new.id, new.substitution.starts_at, new.substitution.ends_at)

    def touch_substitution(self, identity_id: str) -> None:
        """Its start or end is a change like any other, so a step under way cannot miss it."""
        identity = self.tenant.roster[identity_id]
        self._put(identity, touched_by(identity, identity))

    def deploy(self, loaded: LoadedScheme) -> None:
        name, tenant = loaded.scheme.name, self.tenant
        if (own := tenant.schemes.get(name)) and own.source == loaded.source:
            return
        version = 1 + max(
            (each.version for each in (own, tenant.shared.schemes.get(name)) if each), default=0
        )
        stored = StoredScheme(loaded.source, list(map(str, loaded.warnings)), loaded.document)
        self.write.rows[ADD_SCHEME].append((new_key(), tenant.name, name, version, stored))
        self._touched.add(scheme_subject(name))
        self._audit(AuditKind.SCHEME_DEPLOYED, name, version=version)

    def seal(self) -> Write:
        if self._touched:
            write_revision(self.write, self.tenant.name, self._revision)
            self._enqueue(Kind.SWEEP, self.now, Sweep(sorted(self._touched)))
        return self.write

    def _put(self, identity: Identity, touched: set[str]) -> None:
        self.write.rows[PUT_IDENTITIES].append(
            (self.tenant.name, identity.id, self._revision, identity)
        )
        self._touched |= touched

    def _mark_ends(self, identity_id: str, *moments: int | None) -> None:
        for moment in moments:
            if moment is not None and moment > self.now:
                self._enqueue(Kind.SUBSTITUTION, moment, [identity_id])

    def _enqueue(self, kind: Kind, due_at: int, payload: object) -> None:
        work = Work(f"{kind}:{new_key():x}", kind, due_at, self.tenant.name, payload=payload)
        queue.enqueue(self.write, work)

    def _audit(self, kind: AuditKind, subject: str, **details: object) -> None:
        write_audit(self.write, self.tenant.name, self._by, self.now, kind, subject, **details)


def _as_json(identity: Identity | None) -> dict[str, Any]:
    if identity is None:
        return {}
    fields: dict[str, Any] = to_builtins(asdict(identity))
    if substitution := identity.substitution:
        for end in "starts_at", "ends_at":
            moment = getattr(substitution, end)
            fields["substitution"][end] = moment and to_datetime(moment).isoformat()
    return fields


async def amend(
    node: Node, name: str, by: str | None, edit: Callable[[Amendment], object]
) -> Tenant:
    """Apply `edit` to the tenant as it stands, and again if another node got there first."""
    async with node.tenants.cached(name).amending:
        while True:
            amendment = Amendment(await node.tenants.current(name), by, node.clock.now())
            edit(amendment)
            write = amendment.seal()
            if not write.rows or await node.writer.commit(write):
                return await node.tenants.current(name)
