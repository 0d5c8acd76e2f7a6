"""Reads the file of users and agents that `--directory` names."""

# ruff: noqa: RUF012 (pydantic copies each default)

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from paraph.engine.errors import InvalidInput, InvalidScheme
from paraph.engine.limits import Limits
from paraph.engine.scheme.document import Path, read_yaml
from paraph.engine.scheme.model import Node
from paraph.engine.scheme.shape import Shape


@dataclass(frozen=True)
class DirectoryFile:
    tenant: str
    identities: dict[str, dict[str, Any]]


class User(Node):
    name: str | None = None
    manager: str | None = None
    groups: list[str] = []
    attributes: dict[str, Any] = {}
    active: bool = True


class Agent(User):
    model: str | None = None
    instructions: str | None = None
    base_url: str | None = None
    api_key_env: str | None = None


class Listing(Node):
    tenant: str = "default"
    users: dict[str, User] = {}
    agents: dict[str, Agent] = {}


def read_directory(source: str | bytes) -> DirectoryFile:
    """Raises InvalidInput with every problem and its line."""
    try:
        shape = Shape(read_yaml(source), Listing)
    except InvalidScheme as refusal:
        raise InvalidInput(refusal.problems) from None
    if listing := shape.build(Listing):
        shape.faults |= dict(_faults(listing)) | dict(_manager_cycles(listing))
    if listing is None or shape.faults:
        raise InvalidInput(shape.problems)
    blank = Agent().model_dump()
    identities = {
        identity: blank | entry.model_dump() | {"name": entry.name or identity, "kind": kind}
        for kind, entries in (("user", listing.users), ("agent", listing.agents))
        for identity, entry in entries.items()
    }
    return DirectoryFile(listing.tenant, identities)


def _entries(listing: Listing) -> dict[Path, User]:
    users: dict[Path, User] = {("users", key): user for key, user in listing.users.items()}
    return users | {("agents", key): agent for key, agent in listing.agents.items()}


def _faults(listing: Listing) -> Iterator[tuple[Path, str]]:
    ids: dict[Path, str | None] = {("tenant",): listing.tenant}
    for path, entry in _entries(listing).items():
        ids |= {path: str(path[1]), (*path, "manager"): entry.manager}
        ids |= {(*path, "groups", n): group for n, group in enumerate(entry.groups)}
    for path, name in ids.items():
        if name is not None and not 0 < len(name) <= Limits.id_length:
            yield path, f"Write 1 to {Limits.id_length} characters here."
    for identity, agent in listing.agents.items():
        if identity in listing.users:
            yield ("agents", identity), f"'{identity}' is a user too. Give the agent its own id."
        elif (agent.instructions or agent.base_url or agent.api_key_env) and not agent.model:
            yield ("agents", identity), "Its other settings need a `model`. Add one."


def _manager_cycles(listing: Listing) -> Iterator[tuple[Path, str]]:
    entries = {str(path[1]): (path, entry.manager) for path, entry in _entries(listing).items()}
    visited: set[str] = set()
    for first in entries:
        chain: list[str] = []
        identity: str | None = first
        while identity is not None and identity in entries and identity not in visited:
            visited.add(identity)
            chain.append(identity)
            identity = entries[identity][1]
        if identity in chain:
            circle = " → ".join([*chain[chain.index(identity) :], identity])
            path = (*entries[chain[-1]][0], "manager")
            yield path, f"The managers form a circle: {circle}. Leave the top one without any."
