"""Writes a scheme as YAML."""

import json
import re
import sys
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import yaml

from paraph.engine.scheme.document import CONSTANTS, Path

WIDTH = 100
PLAIN = re.compile(r"[^\W\d][\w .<>=()/+*-]*(?<! )|/[\w/-]+|[0-9]+[a-df-z]+")


class Heading(yaml.ScalarEvent):
    """A key with a blank line above it."""


class Spacious(yaml.Dumper):
    """Indents lists, sets headings apart, and writes `{ to: Done }` for `{to: Done}`."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow)

    def expect_block_mapping_key(self, first: bool = False) -> None:
        if isinstance(self.event, Heading):
            self.write_line_break()
            self.write_line_break()
        super().expect_block_mapping_key(first)

    def write_double_quoted(self, text: str, split: bool = True) -> None:
        """Escapes just what cannot be seen. The library would escape an emoji too."""
        quoted = json.dumps(text, ensure_ascii=False)
        signs = (sign if sign.isprintable() else ascii(sign)[1:-1] for sign in quoted)
        self.write_indicator("".join(signs), True)

    def write_indicator(self, indicator: str, *args: Any, **options: Any) -> None:
        if indicator == "{" and not self.check_empty_mapping():
            indicator = "{ "
        elif indicator == "}" and not self.whitespace:
            indicator = " }"
        super().write_indicator(indicator, *args, **options)


def to_yaml(data: dict[str, Any]) -> str:
    """YAML as a person would lay it out: what is short stands on one line."""
    start = yaml.StreamStartEvent(), yaml.DocumentStartEvent()
    events = [*start, *_events(data, ()), yaml.DocumentEndEvent(), yaml.StreamEndEvent()]
    return str(yaml.emit(events, Dumper=Spacious, width=sys.maxsize, allow_unicode=True))


def _events(value: Any, path: Path) -> Iterator[yaml.Event]:
    if isinstance(value, dict):
        yield yaml.MappingStartEvent(None, None, True, flow_style=_is_inline(value, path))
        headings = _headings(value, path)
        for key, item in value.items():
            yield _scalar(key, Heading if key in headings else yaml.ScalarEvent)
            yield from _events(item, (*path, key))
        yield yaml.MappingEndEvent()
    elif isinstance(value, list):
        yield yaml.SequenceStartEvent(None, None, True, flow_style=_is_inline(value, path))
        for number, item in enumerate(value):
            yield from _events(item, (*path, number))
        yield yaml.SequenceEndEvent()
    else:
        yield _scalar(value, yaml.ScalarEvent)


def _scalar(value: Any, kind: type[yaml.ScalarEvent]) -> yaml.Event:
    if not isinstance(value, str):
        value, style = json.dumps(value), None
    elif PLAIN.fullmatch(value) and value not in CONSTANTS:
        style = None
    else:
        style = "'" if '"' in value and "'" not in value and value.isprintable() else '"'
    return kind(None, None, (True, True), value, style=style)


def _headings(mapping: dict[str, Any], path: Path) -> set[str]:
    """The sections of the file, and the activities, unless two neighbours take a line each."""
    if not path:
        return {key for key in list(mapping)[1:] if isinstance(mapping[key], dict | list)}
    if path != ("activities",):
        return set()
    short = {name: _is_inline(each, (*path, name)) for name, each in mapping.items()}
    return {name for before, name in pairwise(mapping) if not (short[before] and short[name])}


def _is_inline(value: Any, path: Path) -> bool:
    key = path[-1] if path and isinstance(path[-1], str) else ""
    if isinstance(value, dict):
        is_leaf = len(path) > 1 and key != "task" and not {"transitions", "task"} & value.keys()
    elif isinstance(value, list):
        is_leaf = not any(isinstance(item, dict | list) for item in value)
    else:
        return True
    # The quotes that repr adds and YAML lacks leave room for the spaces inside braces.
    return is_leaf and 2 * len(path) + len(key) + len(repr(value)) <= WIDTH + 10
