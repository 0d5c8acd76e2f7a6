"""A person or an agent, as the directory knows them."""

from enum import StrEnum, auto
from typing import Any

from msgspec import Struct


class IdentityKind(StrEnum):
    USER = auto()
    AGENT = auto()


class Substitution(Struct, frozen=True):
    substitute: str
    schemes: list[str] | None = None
    starts_at: int | None = None
    ends_at: int | None = None

    def is_current(self, now: int) -> bool:
        has_begun = self.starts_at is None or self.starts_at <= now
        return has_begun and (self.ends_at is None or now < self.ends_at)


class Identity(Struct, frozen=True, omit_defaults=True):
    id: str
    name: str
    kind: IdentityKind = IdentityKind.USER
    active: bool = True
    manager: str | None = None
    groups: list[str] = []
    attributes: dict[str, Any] = {}
    substitution: Substitution | None = None
    # Only the operator's directory file can set these four.
    model: str | None = None
    instructions: str | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    # So that a group which has been emptied is told apart from a misspelt one.
    past_groups: list[str] = []
    # This identity's entry in the directory file, as last applied.
    filed: dict[str, Any] | None = None

    def substitute_at(self, now: int) -> str | None:
        current = self.substitution and self.substitution.is_current(now)
        return self.substitution.substitute if self.substitution and current else None
