"""Which IsFork transitions enter a subprocess and which leave one, and how."""

from heapq import heappop, heappush
from typing import Any

from paraph.engine.scheme.formats.drafts import Block
from paraph.engine.scheme.formats.wfe.elements import Element
from paraph.engine.scheme.formats.wfe.parameters import json_or_text

COPYING = {"CopyAll": None, "CopySpecified": "only", "IgnoreSpecified": "except"}
MERGING = {
    "OverwriteAllNulls": None,
    "OverwriteAll": None,
    "OverwriteSpecified": "only",
    "DontOverwriteSpecified": "except",
}


def nesting(leaving: dict[str, list[Element]]) -> dict[str, int]:
    """How many subprocesses deep each activity lies. The initial one must come first."""
    depths: dict[str, int] = {}
    for start in leaving:  # What only SetState can reach belongs to the main process.
        pending = [(0, start)]
        while pending:
            depth, name = heappop(pending)
            if name in depths or name not in leaving:
                continue
            depths[name] = depth
            for transition in leaving[name]:
                descent = {None: 0, "Finalize": -1}.get(_direction(transition), 1)
                heappush(pending, (max(depth + descent, 0), transition.get("To") or ""))
    return depths


def _direction(transition: Element) -> str | None:
    if not transition.flag("IsFork"):
        return None
    return transition.choice("SubprocessInOutDefinition", ("Auto", "Start", "Finalize"), "Auto")


def subprocess_keys(transition: Element, from_depth: int, to_depth: int) -> dict[str, Any]:
    direction = _direction(transition)
    if direction is None:
        return {}
    if direction != "Finalize" and to_depth > from_depth:
        return {"fork": _fork(transition) or True}
    if direction != "Start" and to_depth < from_depth:
        return _merge(transition)
    transition.refuse(
        "This has IsFork, but neither enters nor leaves a subprocess. "
        "Every transition into and out of a subprocess needs IsFork, and no other may have it."
    )
    return {}


def _fork(transition: Element) -> Block:
    fork = Block(transition.line)
    fork.put("name", transition.get("SubprocessName"), default="")
    if "@" in fork.get("name", ""):
        transition.refuse("A SubprocessName worked out from parameters cannot be converted.")
    copying = transition.choice("SubprocessStartupParameterCopyStrategy", COPYING, "CopyAll")
    fork.put("copy", _specified(transition, COPYING[copying]), default={})
    fork.put("detached", transition.flag("DisableParentStateControl"), default=False)
    return fork


def _merge(transition: Element) -> dict[str, Any]:
    keys: dict[str, Any] = {"exit" if transition.flag("MergeViaSetState") else "join": True}
    default = "OverwriteAllNulls"
    merging = transition.choice("SubprocessFinalizeParameterMergeStrategy", MERGING, default)
    if merging != default:
        keys["merge"] = _specified(transition, MERGING[merging])
    return keys


def _specified(transition: Element, key: str | None) -> dict[str, list[str]]:
    text = transition.get("SubprocessSpecifiedParameters") or ""
    listed = json_or_text(text)
    names = map(str, listed) if isinstance(listed, list) else text.split(",")
    return {key: [name.strip() for name in names if name.strip()]} if key else {}
