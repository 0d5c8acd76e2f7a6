"""A mapping in a flow, read key by key, so that whatever is left over can be refused."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from paraph.engine.errors import Problem, did_you_mean
from paraph.engine.scheme.document import Document, Path

NOTES = frozenset(
    {"action", "name", "title", "label", "description", "comment", "notes", "tags", "version"}
    | {"position", "layout", "ui", "icon", "color", "collapsed", "metadata", "format", "on_error"}
)
REFUSED = {
    "compensation_ref": "Compensation",
    "compensation_input_mapping": "Compensation",
    "fan_out": "Fan-out",
    "router": "Routing by an agent",
    "agent_ref": "An AI step",
    "flow_ref": "A sub-flow",
    "isolated_branch": "An isolated branch",
    "lua_script": "A script",
}
KINDS: dict[Any, str] = {
    str: "text",
    bool: "true or false",
    int: "a whole number",
    list: "a list",
    dict: "a mapping",
}


@dataclass
class Fields:
    document: Document
    problems: list[Problem]
    path: Path = ()
    unread: dict[str, Any] = field(default_factory=dict)
    paths: dict[str, Path] = field(default_factory=dict)
    asked: set[str] = field(default_factory=set)

    def at(self, path: Path, value: Any) -> "Fields":
        fields = Fields(self.document, self.problems, path)
        if isinstance(value, dict):
            fields.unread = {key: item for key, item in value.items() if item is not None}
            fields.paths = {key: (*path, key) for key in value}
        else:
            fields.refuse(None, "This must be a mapping.")
        return fields

    def path_of(self, key: str | None) -> Path:
        return self.paths.get(key, self.path) if key else self.path

    def line(self, key: str | None = None) -> int | None:
        return self.document.line(self.path_of(key))

    def refuse(self, key: str | None, message: str) -> None:
        self.problems.append(self.document.problem(self.path_of(key), message))

    def __contains__(self, key: str) -> bool:
        return key in self.unread

    def take(self, key: str, kind: type = object, default: Any = None) -> Any:
        self.asked.add(key)
        if key not in self.unread:
            return default
        value = self.unread.pop(key)
        if kind is str:
            value = self.document.as_text(self.path_of(key), value)
        if not isinstance(value, kind):
            self.refuse(key, f"This must be {KINDS[kind]}.")
            return default
        return value

    def need(self, key: str, kind: type = str) -> Any:
        if self.unread.get(key, "") == "":
            self.refuse(None, f"'{key}' is missing.")
        return self.take(key, kind, kind())

    def choice(self, key: str, *choices: str) -> str:
        """The first choice is the default."""
        value: str = self.take(key, str, choices[0])
        if value not in choices:
            self.refuse(key, f"'{value}' cannot be converted. Use {' or '.join(choices)}.")
        return value

    def mapping(self, key: str) -> "Fields":
        return self.at(self.path_of(key), self.take(key, dict, {}))

    def mappings(self, key: str) -> list["Fields"]:
        items = enumerate(self.take(key, list, []))
        return [self.at((*self.path_of(key), index), item) for index, item in items]

    def flatten(self, key: str) -> None:
        """Treats the keys of a nested mapping as this one's own."""
        inner = self.mapping(key)
        self.unread |= inner.unread
        self.paths |= inner.paths

    def refuse_the_rest(self, notes: Collection[str] = NOTES) -> None:
        for key, value in self.unread.items():
            if key not in notes and value is not False and value not in ("", [], {}):
                advice = did_you_mean(str(key), self.asked)
                self.refuse(key, f"{REFUSED.get(key, repr(key))} cannot be converted.{advice}")
