"""YAML and JSON files as plain data that remembers its lines."""

import math
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from yaml import MarkedYAMLError, events

from paraph.engine.errors import InvalidScheme, LimitExceeded, Problem
from paraph.engine.scheme.syntax import (
    DEEPEST,
    QUOTE_TEMPLATE,
    TOO_DEEP,
    parse,
    syntax_problem,
    yaml_text,
)

Path = tuple[str | int, ...]

MOST_REPEATED = 100_000  # values that aliases may add to a file
CONSTANTS = {
    spelling: value
    for word, value in {"true": True, "false": False, "null": None, "~": None, "": None}.items()
    for spelling in (word, word.title(), word.upper())
}
# Narrower than YAML's numbers, so that ids such as 007, 0x1F and +4179 stay as they were typed.
NUMBER = re.compile(r"-?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
NOT_FINITE = re.compile(r"[+-]?\.(?:inf|nan)", re.IGNORECASE)
# Text copied from a web page has these where YAML needs a space.
FALSE_SPACE = re.compile("^-?\xa0|^[^ ]+:\xa0")
QUOTE_TAG = "YAML reads a leading ! as a tag. Put the whole value in quotes."


def dotted(path: Path) -> str:
    return ".".join(map(str, path))


def walk(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """A JSON value and everything in it, each with its path."""
    yield path, value
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from walk(item, (*path, key))


@dataclass(frozen=True)
class Document:
    data: dict[str, Any]
    lines: dict[Path, int]
    # How each unquoted number, boolean and null was typed, for the places where text is wanted.
    spellings: dict[Path, str] = field(default_factory=dict)

    def line(self, path: Path) -> int | None:
        prefixes = (path[:length] for length in range(len(path), -1, -1))
        return next((self.lines[prefix] for prefix in prefixes if prefix in self.lines), None)

    def problem(self, path: Path, message: str) -> Problem:
        return Problem(dotted(path), message, self.line(path))

    def problems(self, faults: Iterable[tuple[Path, str]]) -> list[Problem]:
        """In the order of the file."""
        found = dict.fromkeys(self.problem(*fault) for fault in faults)
        return sorted(found, key=lambda problem: problem.line or 0)

    def as_text(self, path: Path, value: Any) -> Any:
        """A number or boolean as it was typed. Any other value is left alone."""
        if isinstance(value, int | float):
            return self.spellings.get(path, str(value).lower())
        return value


def check_size(values: int, most_values: int) -> None:
    if values > most_values:
        raise LimitExceeded("The scheme has too many values.", "scheme_size", most_values)


def read_yaml(source: str | bytes, most_values: int = sys.maxsize) -> Document:
    """Reads YAML 1.2, and so JSON. Raises InvalidScheme."""
    text = yaml_text(source)
    composer = Composer(text, most_values)
    try:
        data = composer.document()
    except MarkedYAMLError as error:
        composer.problems.append(syntax_problem(error, text))
    except UnicodeDecodeError:  # from the % escapes that only a tag may have
        composer.complain((), QUOTE_TAG)
    if composer.problems:
        raise InvalidScheme(composer.problems)
    return Document(data, composer.lines, composer.spellings)


class Composer:
    """Builds data from the parser's events. The library's own builder has no bounds."""

    def __init__(self, source: str, most_values: int) -> None:
        self.source = source
        self.most_values = most_values
        self.stream = parse(source)
        self.line = 1
        self.lines: dict[Path, int] = {}
        self.spellings: dict[Path, str] = {}
        self.problems: list[Problem] = []
        self.anchors: dict[str, tuple[Path, Any]] = {}
        self.written = 0
        self.repeated = 0

    def document(self) -> dict[str, Any]:
        self.next()
        empty = isinstance(self.next(), events.StreamEndEvent)
        data = None if empty else self.value(self.next(), ())
        while not empty and self.next() and isinstance(self.next(), events.DocumentStartEvent):
            start = self.line
            if self.value(self.next(), ()) is not None:
                self.line = start
                raise self.refusal((), "A second document starts here. Give it a file of its own.")
        if not isinstance(data, dict):
            self.line = self.lines.get((), 1)
            found = "is empty" if data is None else "is not a mapping"
            raise self.refusal((), f"The file {found}. It should hold lines of `key: value`.")
        return data

    def next(self) -> Any:
        event = next(self.stream)
        self.line = event.start_mark.line + 1
        return event

    def complain(self, path: Path, message: str) -> None:
        self.problems.append(Problem(dotted(path), message, self.line))

    def refusal(self, path: Path, message: str) -> InvalidScheme:
        self.complain(path, message)
        return InvalidScheme(self.problems)

    def check_depth(self, path: Path) -> None:
        if len(path) > DEEPEST:
            raise self.refusal(path[:4], TOO_DEEP)

    def value(self, event: Any, path: Path) -> Any:
        self.check_depth(path)
        self.written += 1
        check_size(self.written, self.most_values)
        self.lines.setdefault(path, self.line)
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self.anchors:
                hint = "Define it above, or put the value in quotes."
                raise self.refusal(path, f"No anchor &{event.anchor} is complete here. {hint}")
            return self.repeat(*self.anchors[event.anchor], path)
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            self.complain(path, QUOTE_TAG)
        if isinstance(event, events.ScalarEvent):
            value = self.scalar(event, path)
        elif isinstance(event, events.MappingStartEvent):
            value = self.mapping(path)
        else:
            value = []
            while not isinstance(item := self.next(), events.SequenceEndEvent):
                value.append(self.value(item, (*path, len(value))))
        if event.anchor:
            self.anchors[event.anchor] = path, value
        return value

    def repeat(self, origin: Path, value: Any, path: Path) -> Any:
        self.check_depth(path)
        characters = len(str(path[-1])) + (len(value) if isinstance(value, str) else 0)
        self.repeated += 1 + characters // 32
        if self.repeated > MOST_REPEATED:
            message = f"Aliases repeat more than {MOST_REPEATED:,} values. Use fewer of them."
            raise self.refusal(path[:4], message)
        if isinstance(value, dict):
            return {k: self.repeat((*origin, k), v, (*path, k)) for k, v in value.items()}
        if isinstance(value, list):
            return [self.repeat((*origin, n), v, (*path, n)) for n, v in enumerate(value)]
        if origin in self.spellings:
            self.spellings[path] = self.spellings[origin]
        return value

    def mapping(self, path: Path) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, tuple[Path, Any]] = {}
        while not isinstance(event := self.next(), events.MappingEndEvent):
            key_end = event.end_mark.index
            if not isinstance(event, events.ScalarEvent):
                raise self.refusal(path, f"A key must be text. {QUOTE_TEMPLATE}")
            key = self.text(event, path)
            here = (*path, key)
            if key in own:
                first = self.lines[here]
                self.complain(here, f"'{key}' is already given on line {first}. Keep one of them.")
            self.lines[here] = self.line
            given = self.next()
            # In `{limit: 1,000}` YAML sees the keys `limit` and `000`.
            if ":" not in self.source[key_end : given.end_mark.index]:
                remedy = "Add a colon and a value, or put text that holds a comma in quotes."
                self.complain(here, f"'{key}' stands alone. {remedy}")
            value = self.value(given, here)
            if key == "<<" and not event.style:
                merged = self.merge(value, here) | merged
            else:
                own[key] = value
        inherited = {k: self.repeat(*merged[k], (*path, k)) for k in merged if k not in own}
        return inherited | own

    def merge(self, value: Any, path: Path) -> dict[str, tuple[Path, Any]]:
        """The entries that `<<` brings in, each with where it stands. The earliest wins."""
        sources = [(path, value)]
        if isinstance(value, list):
            sources = [((*path, n), item) for n, item in enumerate(value)]
        entries: dict[str, tuple[Path, Any]] = {}
        for origin, source in sources:
            if not isinstance(source, dict):
                raise self.refusal(path, "<< takes a mapping, or a list of mappings.")
            for key, item in source.items():
                entries.setdefault(key, ((*origin, key), item))
        return entries

    def text(self, event: Any, path: Path) -> str:
        text: str = event.value
        if not event.style and FALSE_SPACE.search(text):
            raise self.refusal(path, "This line has a no-break space. Type a plain one instead.")
        if event.style != '"':
            return text
        # JSON escapes a character past U+FFFF as two halves, which the parser leaves apart.
        with suppress(UnicodeError):
            if "\0" not in text:
                return text.encode("utf-16", "surrogatepass").decode("utf-16")
        self.complain(path, "Text cannot hold NUL or half of a surrogate pair. Remove the escape.")
        return ""

    def scalar(self, event: Any, path: Path) -> Any:
        text = self.text(event, path)
        if event.style or event.tag:
            return text
        if text in CONSTANTS:
            self.spellings[path] = text
            return CONSTANTS[text]
        if NOT_FINITE.fullmatch(text):
            self.complain(path, f"{text} is not a finite number. If it is text, put it in quotes.")
        # An id such as 12e4567 only looks like a number. Where one is wanted, text is refused.
        elif NUMBER.fullmatch(text) and math.isfinite(float(text)):
            self.spellings[path] = text
            return int(text) if text.lstrip("-").isdigit() else float(text)
        return text
