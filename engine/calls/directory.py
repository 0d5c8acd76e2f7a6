"""Identities and their substitutes."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from paraph.engine.access import AUDITOR, SERVICE
from paraph.engine.calls.base import Calls
from paraph.engine.directory.edits import patched
from paraph.engine.directory.identity import Identity, Substitution
from paraph.engine.errors import InvalidInput, did_you_mean
from paraph.engine.node.amendments import Amendment
from paraph.engine.records import AuditKind
from paraph.engine.store.paging import Page, page_of
from paraph.engine.store.search import words_of
from paraph.engine.values import check_id


class Directory(Calls):
    def identity(self, identity_id: str) -> Identity:
        """Its id, name and kind are for anyone. Show the rest only if `may_see_profile`."""
        return self._tenant.roster[identity_id]

    def may_see_profile(self, identity_id: str) -> bool:
        return identity_id == self._caller.identity_id or self._caller.has(AUDITOR)

    def substitute(self, identity: Identity) -> str | None:
        """Who stands in for them now."""
        other = identity.substitute_at(self._node.clock.now())
        return other if other and self.identity(other).active else None

    def page(
        self,
        search: str | None = None,
        *,
        group: str | None = None,
        active: bool | None = None,
        first: int = 20,
        after: str | None = None,
    ) -> Page[Identity]:
        """By name. Without a role: only the active, and not by group."""
        if group is not None or active is False:
            self._caller.require(AUDITOR, "Listing a group or the inactive")
        if not self._caller.has(AUDITOR):
            active = True
        check_id(search or None, "search", self._limits)
        entries = self._tenant.by_name
        for phrase in set(map(words_of, (search or "").split())):
            entries = [entry for entry in entries if phrase in entry.words]
        found = [
            (order, each)
            for order, _, each in entries
            if active in (None, each.active) and (group is None or group in each.groups)
        ]
        return page_of("identities", found, self._window(first, after), str)

    async def save(self, entries: Sequence[Mapping[str, Any]]) -> list[Identity]:
        """Each has an `id`, and any of name, kind, manager, groups, attributes and active."""
        self._caller.require(SERVICE, "Changing the directory")

        def edit(amendment: Amendment) -> None:
            amendment.save(patched(amendment.tenant.roster, entries, self._limits))

        tenant = await self._amend(edit)
        return [tenant.roster[entry["id"]] for entry in entries]

    async def set_substitute(
        self,
        substitute_id: str | None,
        *,
        identity_id: str | None = None,
        schemes: Sequence[str] | None = None,
        starts_at: int | None = None,
        ends_at: int | None = None,
    ) -> Identity:
        """With no substitute, ends the substitution."""
        absent = self._subject(identity_id, SERVICE)
        substitution = None
        if substitute_id is not None:
            named = None if schemes is None else list(schemes)
            substitution = Substitution(substitute_id, named, starts_at, ends_at)
            self._check(absent, substitution)

        def edit(amendment: Amendment) -> None:
            if (old := amendment.tenant.roster[absent]).substitution != substitution:
                amendment.save([replace(old, substitution=substitution)], AuditKind.SUBSTITUTE_SET)

        tenant = await self._amend(edit)
        return tenant.roster[absent]

    def _check(self, absent: str, substitution: Substitution) -> None:
        other, ends_at = substitution.substitute, substitution.ends_at
        check_id(other, "substituteId", self._limits)
        if other == absent or not self.identity(other).active:
            raise InvalidInput.at("substituteId", "Name someone else, who is active.")
        if ends_at is not None and ends_at <= (substitution.starts_at or ends_at - 1):
            raise InvalidInput.at("endsAt", "It must be after startsAt.")
        if substitution.schemes == []:
            raise InvalidInput.at("schemes", "Name at least one, or leave it out to cover all.")
        for name in substitution.schemes or ():
            check_id(name, "schemes", self._limits)
            if self._tenant.newest(name) is None:
                hint = did_you_mean(name, self._tenant.all_schemes)
                raise InvalidInput.at("schemes", f"There is no scheme '{name}'.{hint}")
