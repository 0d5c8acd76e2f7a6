"""One tenant's identities in memory, and a view of them that remembers what was read.

A step stores what it read as its *subjects*. A later change refreshes only the processes that
have one of the subjects that it touches.
"""

from collections import defaultdict
from collections.abc import Iterator, Set

from paraph.engine.directory.identity import Identity


def user_subject(identity_id: str) -> str:
    return f"user:{identity_id}"


def group_subject(name: str) -> str:
    return f"group:{name}"


def touched_by(old: Identity, new: Identity) -> set[str]:
    """The subjects whose readers may come to another result after this change."""
    groups = set(old.groups) ^ set(new.groups)
    # A substitution is also saved unchanged, when it starts and when it ends.
    if old.substitution or new.substitution or (old.active, old.kind) != (new.active, new.kind):
        groups.update(new.groups)
    return {user_subject(new.id), *map(group_subject, groups)}


class Roster:
    def __init__(self) -> None:
        self.identities: dict[str, Identity] = {}
        self.groups: dict[str, set[str]] = {}
        self.stands_in_for: defaultdict[str, set[str]] = defaultdict(set)
        # Few are either, so a large group is checked by set arithmetic and not member by member.
        self.inactive: set[str] = set()
        self.with_substitution: set[str] = set()

    def __getitem__(self, identity_id: str) -> Identity:
        """An id need not be in the directory. Its name is then the id."""
        return self.identities.get(identity_id) or Identity(identity_id, identity_id)

    def put(self, new: Identity) -> None:
        old = self[new.id]
        self.identities[new.id] = new
        for name in (*old.groups, *new.past_groups):
            self.groups.setdefault(name, set()).discard(new.id)
        for name in new.groups:
            self.groups.setdefault(name, set()).add(new.id)
        (self.inactive.discard if new.active else self.inactive.add)(new.id)
        if old.substitution:
            self.with_substitution.discard(new.id)
            self.stands_in_for[old.substitution.substitute].discard(new.id)
        if new.substitution:
            self.with_substitution.add(new.id)
            self.stands_in_for[new.substitution.substitute].add(new.id)


class RosterView:
    """The roster as one step reads it, at one time and for one scheme."""

    def __init__(self, roster: Roster, now: int, scheme: str | None) -> None:
        self.roster = roster
        self._now = now
        self._scheme = scheme
        self.read: set[str] = set()  # since `start_watching`
        self.read_before: set[str] = set()
        self._in_groups_read: set[str] = set()

    def start_watching(self) -> None:
        self.read_before |= self.read
        self.read, self._in_groups_read = set(), set()

    def identity(self, identity_id: str) -> Identity:
        self.read.add(user_subject(identity_id))
        return self.roster[identity_id]

    def members(self, group: str) -> Set[str] | None:
        """None for a group that has never existed."""
        self.read.add(group_subject(group))
        if (members := self.roster.groups.get(group)) is None:
            return None
        self._in_groups_read |= members
        return frozenset(members)

    def managers(self, identity_id: str) -> Iterator[Identity]:
        seen = {identity_id}
        identity = self.identity(identity_id)
        while identity.manager is not None and identity.manager not in seen:
            seen.add(identity.manager)
            identity = self.identity(identity.manager)
            yield identity

    def standing(self, identity_id: str) -> Identity:
        """For `active`, `kind` and `substitution`, whose changes also touch every group."""
        if identity_id in self._in_groups_read:
            return self.roster[identity_id]
        return self.identity(identity_id)

    def is_active(self, identity_id: str) -> bool:
        return self.standing(identity_id).active

    def active_among(self, ids: Set[str]) -> Set[str]:
        self._read_standing(ids)
        return ids - self.roster.inactive

    def substitutes_of(self, ids: Set[str]) -> dict[str, str]:
        """Who stands in now for each of them who has someone."""
        self._read_standing(ids)
        absent = sorted(ids & self.roster.with_substitution)
        return {each: other for each in absent if (other := self.substitute(each))}

    def _read_standing(self, ids: Set[str]) -> None:
        self.read.update(map(user_subject, ids - self._in_groups_read))

    def substitute(self, identity_id: str) -> str | None:
        """Who stands in for the identity now, in this scheme."""
        substitution = self.standing(identity_id).substitution
        if substitution is None or not substitution.is_current(self._now):
            return None
        covered = substitution.schemes is None or self._scheme in substitution.schemes
        other = substitution.substitute
        return other if covered and self.is_active(other) else None

    def represented_by(self, identity_id: str) -> list[str]:
        absent = sorted(self.roster.stands_in_for.get(identity_id, ()))
        return [other for other in absent if self.substitute(other) == identity_id]
