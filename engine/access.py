"""Who is calling, and what their roles let them do."""

from collections.abc import Collection
from dataclasses import dataclass

from paraph.engine.errors import Forbidden

DEFAULT_TENANT = "default"
# Each role can do all that those before it can.
AUDITOR, SERVICE, ADMIN = ROLES = ("auditor", "service", "admin")


@dataclass(frozen=True, slots=True)
class Caller:
    identity_id: str
    tenant: str = DEFAULT_TENANT
    roles: Collection[str] = frozenset()

    def __post_init__(self) -> None:
        # A lone string would otherwise match its substrings: "admin" in "not-admin".
        roles = [self.roles] if isinstance(self.roles, str) else self.roles
        object.__setattr__(self, "roles", frozenset(roles))

    def has(self, role: str) -> bool:
        return any(held in self.roles for held in ROLES[ROLES.index(role) :])

    def require(self, role: str, doing: str) -> None:
        if not self.has(role):
            enough = " or ".join(ROLES[ROLES.index(role) :])
            raise Forbidden(f"{doing} takes the role {enough}.")

    def subject(self, identity_id: str | None, role: str = AUDITOR) -> str:
        """The identity that a call is about: the caller, unless a role lets them name another."""
        if identity_id is None or identity_id == self.identity_id:
            return self.identity_id
        self.require(role, "Naming another identity")
        return identity_id
