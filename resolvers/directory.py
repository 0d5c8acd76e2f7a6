"""Identities, substitutes and the audit log."""

from collections.abc import Callable
from typing import Annotated, Any

from strawberry import argument

from paraph.engine.access import ROLES, Caller
from paraph.engine.directory.identity import Identity
from paraph.engine.records import AuditEntry
from paraph.engine.store.paging import Page
from paraph.resolvers.arguments import After, First
from paraph.resolvers.context import Info
from paraph.resolvers.inputs import IdentityInput, SetSubstituteInput, given


def person(attribute: str) -> Callable[..., Identity | None]:
    """A resolver for a record's attribute that holds an id."""

    def resolve(root: Any, info: Info) -> Identity | None:
        identity_id = getattr(root, attribute)
        return None if identity_id is None else info.context.identity(identity_id)

    return resolve


def people(attribute: str) -> Callable[..., list[Identity]]:
    def resolve(root: Any, info: Info) -> list[Identity]:
        return list(map(info.context.identity, getattr(root, attribute)))

    return resolve


def viewer(info: Info) -> Caller:
    return info.context.session.caller


def roles(root: Caller) -> list[str]:
    return [role for role in ROLES if role in root.roles]


def profile(root: Identity, info: Info) -> Identity | None:
    return root if info.context.session.directory.may_see_profile(root.id) else None


def substitute(root: Identity, info: Info) -> Identity | None:
    identity_id = info.context.session.directory.substitute(root)
    return None if identity_id is None else info.context.identity(identity_id)


def search(
    info: Info,
    search: Annotated[str | None, argument("Words in the name or the id.")] = None,
    first: First = 20,
    after: After = None,
    group: Annotated[str | None, argument("Only this group's members. It takes a role.")] = None,
    active: Annotated[bool | None, argument("Seeing the inactive takes a role.")] = None,
) -> Page[Identity]:
    directory = info.context.session.directory
    return directory.page(search, group=group, active=active, first=first, after=after)


async def audit_log(info: Info, first: First = 50, after: After = None) -> Page[AuditEntry]:
    return await info.context.session.admin.audit_log(first=first, after=after)


async def save(
    info: Info, input: Annotated[list[IdentityInput], argument("All are saved, or none.")]
) -> list[Identity]:
    entries = list(map(given, input))
    for entry in entries:
        if "manager_id" in entry:
            entry["manager"] = entry.pop("manager_id")
    return await info.context.session.directory.save(entries)


async def set_substitute(
    info: Info, input: Annotated[SetSubstituteInput, argument("Who stands in, and when.")]
) -> Identity:
    directory = info.context.session.directory
    return await directory.set_substitute(**{"substitute_id": None, **given(input)})
