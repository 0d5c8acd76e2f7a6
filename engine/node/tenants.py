"""Each tenant's directory and schemes in memory, checked against the database on every call."""

import asyncio
from collections.abc import Iterable
from functools import cached_property, partial
from typing import NamedTuple

from paraph.engine.deployment import Deployment, scheme_subject
from paraph.engine.directory.identity import Identity
from paraph.engine.directory.roster import Roster, touched_by
from paraph.engine.node.batcher import Batcher
from paraph.engine.store import tenants as stored
from paraph.engine.store.database import Database
from paraph.engine.store.search import words_of
from paraph.engine.store.tables import SHARED
from paraph.engine.store.tenants import Revisions


class Listed(NamedTuple):
    order: str
    words: str
    identity: Identity


class Tenant:
    def __init__(self, name: str, shared: "Tenant | None") -> None:
        self.name = name
        self.shared = shared or self
        self.revision = 0
        self.roster = Roster()
        self.schemes: dict[str, Deployment] = {}
        self.touched_at: dict[str, int] = {}  # the revision at which each subject last changed
        self.catching_up = asyncio.Lock()
        self.amending = asyncio.Lock()

    @property
    def revisions(self) -> Revisions:
        return Revisions(self.revision, self.shared.revision)

    @property
    def all_schemes(self) -> dict[str, Deployment]:
        return self.shared.schemes | self.schemes

    @cached_property
    def by_name(self) -> list[Listed]:
        """The directory, ready to be searched. It is worked out again after a change."""
        entries = (
            Listed(f"{each.name.casefold()}\0{each.id}", words_of(f"{each.name} {each.id}"), each)
            for each in self.roster.identities.values()
        )
        return sorted(entries)

    def newest(self, scheme: str) -> Deployment | None:
        """A tenant's own scheme wins over one that serves all."""
        return self.schemes.get(scheme) or self.shared.schemes.get(scheme)

    def has_touched(self, subjects: Iterable[str], since: Revisions) -> bool:
        own, shared = self.touched_at, self.shared.touched_at
        went_back = self.revision < since.own or self.shared.revision < since.shared
        return went_back or any(
            own.get(each, 0) > since.own or shared.get(each, 0) > since.shared for each in subjects
        )


class Tenants:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._shared = Tenant(SHARED, None)
        self._tenants = {SHARED: self._shared}
        self.revisions = Batcher(partial(stored.revisions, database))
        self.deployments: dict[int, Deployment] = {}  # a version never changes

    def cached(self, name: str) -> Tenant:
        if name not in self._tenants:
            self._tenants[name] = Tenant(name, self._shared)
        return self._tenants[name]

    async def current(self, name: str) -> Tenant:
        return await self.at(name, await self.revisions.get(name))

    async def at(self, name: str, revisions: Revisions) -> Tenant:
        """The tenant, no older than the revisions that a statement has just seen."""
        tenant = self.cached(name)
        if revisions.own != tenant.revision:
            await self._catch_up(tenant)
        if revisions.shared != self._shared.revision:
            await self._catch_up(self._shared)
        return tenant

    async def load_deployments(self, keys: Iterable[int | None]) -> None:
        if missing := {key for key in keys if key and key not in self.deployments}:
            for deployment in await stored.deployments(self._database, missing):
                self.deployments.setdefault(deployment.key, deployment)

    async def _catch_up(self, tenant: Tenant) -> None:
        seen = tenant.revision
        revision = (await self.revisions.get(tenant.name)).own
        async with tenant.catching_up:
            was_restored = revision < seen == tenant.revision
            if revision <= tenant.revision and not was_restored:
                return
            since = 0 if was_restored else tenant.revision
            identities = await stored.identities_since(self._database, tenant.name, since)
            keys = await stored.newest_scheme_keys(self._database, tenant.name)
            await self.load_deployments(keys)

            # From here on nothing is awaited, so no call sees half of a change.
            if was_restored:
                tenant.roster, tenant.touched_at = Roster(), {}
            for changed_at, identity in identities:
                for subject in touched_by(tenant.roster[identity.id], identity):
                    tenant.touched_at[subject] = max(changed_at, tenant.touched_at.get(subject, 0))
                tenant.roster.put(identity)
            vars(tenant).pop("by_name", None)
            schemes = {self.deployments[key].name: self.deployments[key] for key in keys}
            for name, deployment in schemes.items():
                if tenant.schemes.get(name) is not deployment:
                    tenant.touched_at[scheme_subject(name)] = revision
            tenant.schemes, tenant.revision = schemes, revision
