"""Checks what is left of a scheme of the wrong shape, so that one try shows every problem."""

from copy import deepcopy
from typing import Any

from pydantic import ValidationError

from paraph.engine.limits import Limits
from paraph.engine.scheme.checks import KnownNames, check
from paraph.engine.scheme.document import Path
from paraph.engine.scheme.model import STARTER, Scheme


def errors_beside(
    misfits: list[Path], data: dict[str, Any], known: KnownNames | None, limits: Limits
) -> list[tuple[Path, str]]:
    """The errors that taking out the misfits cannot itself have caused."""
    data = deepcopy(data)
    mended = {_mend(data, path) for path in misfits}
    try:
        errors = check(Scheme.model_validate(data), known, limits).errors
    except ValidationError:
        return []
    # A transition that was taken out may be the one that an outcome lacks.
    lists = {path[:3] for path in mended}
    return [
        (path, message)
        for path, message in errors
        if path not in lists and not any(path[:n] in mended for n in range(1, len(path) + 1))
    ]


def _mend(data: dict[str, Any], path: Path) -> Path:
    """Takes out a misfit that little else depends on. Gives the part that is now in doubt."""
    match path:
        case ("activities", name, "transitions" | "actions" as key, int(number), *inner):
            items = data["activities"][name][key]
            if inner and isinstance(items[number], dict):
                items[number].pop(inner[0], None)
            else:
                items[number] = {}
            return path[:4]
        case ("activities", name, "task", key, *_):
            task = data["activities"][name]["task"]
            task.pop(key, None)
            task.setdefault("assignee", STARTER)
            return path[:4] if key in ("assignee", "restrict", "min_confidence") else path[:2]
        case ("activities", name, str(key)) if key not in ("task", "job", "parallel"):
            data["activities"][name].pop(key, None)
        case ("actors", name, *_):
            data["actors"][name] = {"rule": STARTER}
        case ("parameters" | "rules" | "commands" as section, name, *_):
            data[section][name] = {}
            return path[:2]
        case ("name",):
            data["name"] = "?"
        case (str(key), *_) if key not in ("activities", "actors", "rules"):
            data.pop(key, None)
    return path
