"""Applying changes from the API and from the directory file to the identities that are stored."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from paraph.engine.directory.identity import Identity, IdentityKind
from paraph.engine.directory.roster import Roster
from paraph.engine.errors import InvalidInput, Problem, did_you_mean
from paraph.engine.limits import Limits
from paraph.engine.values import check_id, check_object, check_text, same

API_FIELDS = ("id", "name", "kind", "manager", "groups", "attributes", "active")


def patched(roster: Roster, entries: Sequence[Mapping[str, Any]], limits: Limits) -> list[Identity]:
    """Fields that are left out or null keep their values, but a null manager is cleared."""
    found: dict[str, Identity] = {}
    for place, entry in enumerate(entries):
        path = f"input.{place}"
        for name in entry.keys() - API_FIELDS:
            raise InvalidInput.at(
                f"{path}.{name}", f"No such field.{did_you_mean(name, API_FIELDS)}"
            )
        given = {k: v for k, v in entry.items() if v is not None or k == "manager"}
        check_object(given.get("attributes"), f"{path}.attributes", limits)
        try:
            checked = msgspec.convert({"name": ""} | given, Identity)
        except msgspec.ValidationError as error:
            raise InvalidInput.at(path, str(error)) from None
        check_id(checked.id, f"{path}.id", limits)
        check_id(checked.manager, f"{path}.managerId", limits)
        check_text(checked.name, f"{path}.name", limits)
        for group in checked.groups:
            check_id(group, f"{path}.groups", limits)
        old = found.get(checked.id) or roster[checked.id]
        found[checked.id] = _with(old, {name: getattr(checked, name) for name in given})
    _refuse_circles(roster, found)
    return list(found.values())


def _with(old: Identity, changes: dict[str, Any]) -> Identity:
    new = replace(old, **changes)
    return replace(
        new,
        name=new.name or new.id,
        kind=IdentityKind(new.kind),
        groups=list(dict.fromkeys(new.groups)),
        past_groups=sorted({*old.past_groups, *old.groups} - {*new.groups}),
    )


def _refuse_circles(roster: Roster, changed: dict[str, Identity]) -> None:
    """Someone who is their own manager would approve their own requests."""
    cleared: set[str] = set()
    for start in changed:
        chain: dict[str, None] = {}
        current: str | None = start
        while current is not None and current not in cleared:
            if current in chain:
                circle = " -> ".join([*list(chain)[-20:], current])
                raise InvalidInput(
                    [Problem("managerId", f"Managers go round in a circle: {circle}.")]
                )
            chain[current] = None
            current = (changed.get(current) or roster[current]).manager
        cleared.update(chain)


def refiled(roster: Roster, entries: Mapping[str, dict[str, Any]]) -> list[Identity]:
    """Only what changed in the file since last time, so a restart undoes nothing done by API."""
    taken_out = {
        each.id: each.filed | {"active": False}
        for each in roster.identities.values()
        if each.filed and each.id not in entries
    }
    found = {
        identity_id: _with(old, dict(_file_changes(old, entry)) | {"filed": entry})
        for identity_id, entry in (taken_out | dict(entries)).items()
        if not same((old := roster[identity_id]).filed, entry)
    }
    _refuse_circles(roster, found)
    return list(found.values())


def _file_changes(old: Identity, entry: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    # Someone new to the file is compared with a blank entry, so what it leaves out stays.
    blank = Identity(old.id, old.id)
    before = old.filed or {name: getattr(blank, name) for name in entry}
    for name, value in entry.items():
        was = before.get(name)
        if name == "groups":
            dropped = set(was or ()) - set(value)
            added = [group for group in value if group not in (was or ())]
            yield name, [group for group in old.groups if group not in dropped] + added
        elif name == "attributes":
            was = was or {}
            kept = {k: v for k, v in old.attributes.items() if k in value or k not in was}
            yield name, kept | {k: v for k, v in value.items() if not same(was.get(k, ...), v)}
        elif value != was:
            yield name, value
