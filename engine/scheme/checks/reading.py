"""Follows what an expression reads, to find names and members that cannot be there."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping

from paraph.engine.scheme.checks import outlines
from paraph.engine.scheme.checks.outlines import UNKNOWN, Outline, list_of, part
from paraph.engine.scheme.expressions.compiler import is_macro
from paraph.engine.scheme.expressions.syntax import Term
from paraph.engine.scheme.expressions.values import SIZE_MEMBERS, excerpt
from paraph.engine.scheme.json_schema import misspelling_of

Names = Mapping[str, Outline]
Hint = Callable[[str, Iterable[str]], str]

# With one of these, a schema may allow members beyond its `properties`.
OPENING = {"allOf", "anyOf", "oneOf", "if", "$ref", "patternProperties", "dependentSchemas"}
SCALARS = {"string": "text", "number": "a number", "integer": "a number", "boolean": "a boolean"}


class Reading:
    def __init__(self, any_name: bool, hint: Hint) -> None:
        self.any_name = any_name
        self.hint = hint
        self.faults: list[str] = []
        # Each chain of members that is read from a name, such as ("steps", "Review", "action").
        self.chains: set[tuple[str, ...]] = set()

    def outline(self, term: Term, names: Names) -> Outline:
        if chain := _chain(term):
            self.chains.add(chain)
            return self._follow(chain, names)
        if is_macro(term):
            return self._macro(term, names)
        parts = [self.outline(each, names) for each in term.parts]
        match term.kind:
            case "brackets":
                return parts[0]
            case "member" if (key := _text(term.parts[1])) is not None:
                return self._member(parts[0], key, "The value")
            case "member" if "prefixItems" not in parts[0]:
                return part(parts[0], "items")
            case "function":
                return outlines.FUNCTIONS.get(term.value, UNKNOWN)
            case "method" if term.value.lower() in ("first", "last"):
                return part(parts[0], "items")
            case "method" if term.value.lower() in ("unique", "distinct"):
                return parts[0]
            case "chain" if term.value in (["=="], ["!="]):
                self._compared(parts[0], term.parts[1:])
                self._compared(parts[1], term.parts[:1])
            case "chain" if term.value == ["in"] and term.parts[1].kind == "list":
                self._compared(parts[0], term.parts[1].parts)
        return UNKNOWN

    def _follow(self, chain: tuple[str, ...], names: Names) -> Outline:
        name = chain[0]
        if name not in names and not self.any_name:
            remedy = self.hint(name, names) or " Declare it under `parameters`, or quote text."
            self.faults.append(f"Nothing is named '{excerpt(name)}' here.{remedy}")
        outline = names.get(name, UNKNOWN)
        for length, key in enumerate(chain[1:], 1):
            outline = self._member(outline, key, f"`{excerpt('.'.join(chain[:length]))}`")
        return outline

    def _member(self, owner: Outline, key: str, label: str) -> Outline:
        kind, members = str(owner.get("type")), part(owner, "properties")
        if key in members:
            return part(members, key)
        if kind in ("string", "array") and key in SIZE_MEMBERS:
            return outlines.NUMBER
        lacks = f"has no member '{excerpt(key)}'."
        if kind == "array":
            self.faults.append(f"{label} is a list, so it {lacks} Use map(), or an index.")
        elif kind in SCALARS:
            self.faults.append(f"{label} is {SCALARS[kind]}, so it {lacks} Remove the member.")
        elif OPENING & owner.keys():
            pass
        elif owner.get("additionalProperties") is False:
            listed = f" It has {excerpt(', '.join(members), 200)}." if members else ""
            if label == "`steps`":
                listed = f" Only an activity with a task or a job has an output.{listed}"
            self.faults.append(f"{label} {lacks}{self.hint(key, members) or listed}")
        elif "additionalProperties" not in owner and (meant := misspelling_of(key, members)):
            remedy = "If not, declare it under `properties`."
            self.faults.append(f"{label} {lacks} Did you mean '{meant}'? {remedy}")
        return UNKNOWN

    def _macro(self, term: Term, names: Names) -> Outline:
        owner, variable, body = term.parts
        items = self.outline(owner, names)
        result = self.outline(body, with_names(names, {variable.value: part(items, "items")}))
        return {"map": list_of(result), "filter": items}.get(term.value.lower(), UNKNOWN)

    def _compared(self, outline: Outline, others: Iterable[Term]) -> None:
        """`action != "rejct"` always holds, and so would approve by accident."""
        if not isinstance(values := outline.get("enum"), list):
            return
        for text in map(_text, others):
            if text and text not in values:
                spelt = list(map(str, values))
                hint = self.hint(text, spelt) or f" It is one of {excerpt(', '.join(spelt))}."
                self.faults.append(f"The value is never '{excerpt(text)}'.{hint}")


def with_names(names: Names, more: dict[str, Outline]) -> Names:
    return ChainMap(more, names)  # type: ignore[arg-type]  # Only the first is ever written to.


def _text(term: Term) -> str | None:
    return term.value if term.kind == "literal" and isinstance(term.value, str) else None


def _chain(term: Term) -> tuple[str, ...] | None:
    if term.kind == "name":
        return (term.value,)
    if term.kind == "member" and (key := _text(term.parts[1])) is not None:
        return (*owner, key) if (owner := _chain(term.parts[0])) else None
    return None
