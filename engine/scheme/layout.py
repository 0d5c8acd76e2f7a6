"""Writes a scheme as YAML."""

import re
import sys
from io import StringIO
from itertools import pairwise
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.emitter import RoundTripEmitter
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, SingleQuotedScalarString

WIDTH = 100
# The library quotes those of these that would be read as a constant or a number.
PLAIN = re.compile(r"[^\W\d][\w .<>=()/+*-]*(?<! )|/[\w/-]+|[0-9]+[a-df-z]+")


class Spacious(RoundTripEmitter):
    """Writes `{ to: Done }` for `{to: Done}`."""

    def write_indicator(self, indicator: Any, *args: Any, **options: Any) -> None:
        if indicator == "{" and not self.check_empty_mapping():
            indicator = "{ "
        elif indicator == "}" and not self.whitespace:
            indicator = " }"
        super().write_indicator(indicator, *args, **options)


def to_yaml(data: dict[str, Any]) -> str:
    """YAML as a person would lay it out: what is short stands on one line."""
    yaml = YAML()
    yaml.Emitter = Spacious
    yaml.width = sys.maxsize
    yaml.indent(mapping=2, sequence=4, offset=2)
    scheme = _styled(data, 0)
    scheme.fa.set_block_style()
    sections = [key for key in list(scheme)[1:] if isinstance(scheme[key], dict | list)]
    for key in sections:
        scheme.yaml_set_comment_before_after_key(key, before="\n")
    activities = scheme.get("activities")
    for before, name in pairwise(activities if isinstance(activities, dict) else ()):
        if not all(_is_inline(activities[each]) for each in (before, name)):
            activities.yaml_set_comment_before_after_key(name, before="\n")
    yaml.dump(scheme, out := StringIO())
    return out.getvalue()


def _is_inline(styled: Any) -> bool:
    return not isinstance(styled, CommentedMap) or bool(styled.fa.flow_style())


def _styled(value: Any, indent: int, key: str = "") -> Any:
    styled: Any
    if isinstance(value, str):
        if PLAIN.fullmatch(value):
            return value
        if '"' in value and "'" not in value and value.isprintable():
            return SingleQuotedScalarString(value)
        return DoubleQuotedScalarString(value)
    if isinstance(value, dict):
        styled = CommentedMap({_styled(k, 0): _styled(v, indent + 2, k) for k, v in value.items()})
        is_leaf = indent > 2 and key != "task" and not {"transitions", "task"} & value.keys()
    elif isinstance(value, list):
        styled = CommentedSeq([_styled(item, indent + 2) for item in value])
        is_leaf = not any(isinstance(item, dict | list) for item in value)
    else:
        return value
    # The quotes that repr adds and YAML lacks leave room for the spaces inside braces.
    if is_leaf and indent + len(key) + len(repr(value)) <= WIDTH + 10:
        styled.fa.set_flow_style()
    return styled
