"""Deploying schemes, and reading those that are deployed."""

import asyncio

from paraph.engine.access import ADMIN, AUDITOR
from paraph.engine.calls.base import Calls
from paraph.engine.deployment import Deployment
from paraph.engine.scheme.load import load_scheme
from paraph.engine.values import check_id


class Schemes(Calls):
    def all(self) -> list[Deployment]:
        """The newest version of each."""
        newest = self._tenant.all_schemes
        return [newest[name] for name in sorted(newest)]

    def by_key(self, key: int | None) -> Deployment:
        """The version behind the `scheme_key` of a record that the engine gave."""
        assert key
        return self._node.tenants.deployments[key]

    def source(self, deployment: Deployment) -> str | None:
        return deployment.source if self._caller.has(AUDITOR) else None

    async def deploy(self, source: str | bytes, name: str | None = None) -> Deployment:
        """Changed text makes a new version. A running process keeps the version that it has."""
        self._caller.require(ADMIN, "Deploying a scheme")
        check_id(name, "name", self._limits)
        known = self._node.extensions.names
        loaded = await asyncio.to_thread(
            load_scheme, source, name=name, known=known, limits=self._limits
        )
        tenant = await self._amend(lambda amendment: amendment.deploy(loaded))
        return tenant.schemes[loaded.scheme.name]
