"""A flow's templates and conditions, in Paraph's words."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from paraph.engine.limits import Limits
from paraph.engine.scheme.document import dotted
from paraph.engine.scheme.expressions import escape, quote
from paraph.engine.scheme.expressions.allowance import Allowance
from paraph.engine.scheme.formats.drafts import QUOTED, Block, embed
from paraph.engine.scheme.formats.raisin.fields import Fields

INSIDE = rf"""(?:{QUOTED}|(?!\$\{{)[^{{}}"'])*+"""
# A marker that is never closed is plain text. It matches too, so that it is scanned only once.
MARKER = re.compile(rf"\{{\{{({INSIDE})(\}}\}})?|\$\{{({INSIDE})(\}})?")
STEP = r"""steps(?:\.(?P<step>\w+(?:-\w+)*)|\[["'](?P<quoted>[^"'\]]*)["']\])"""
# A bare name is what is left after outputs, strings, members, functions and numbers.
WORD = re.compile(rf"{STEP}|{QUOTED}|\.\s*\w+|\w+\(|\d\w*|(?P<name>\w+)")
TOKEN = re.compile(rf"{QUOTED}|\|\||&&|[<>=!]=|\w+|\s+|.", re.DOTALL)
KNOWN_WORDS = {"input", "steps", "error", "__human_response", "true", "false", "null", "in", "not"}
SYMBOLS = {"and": "&&", "or": "||"}
COMPARISONS = {"==", "!=", "<", "<=", ">", ">="}
BOOLEAN = re.compile(r"true|false|[\w.]+\.(contains|startsWith|endsWith|is(Not)?Empty)\([^()]*\)")
DEEPEST = 32


class Language:
    def __init__(self, limits: Limits) -> None:
        self.allowance = Allowance(limits)
        self.variables: dict[str, str] = {}  # a loop's names, and the parameters that hold them
        # What stands for each `steps.<id>`. None where nothing can.
        self.outputs: dict[str, str | None] = {}

    def template(self, fields: Fields, key: str, default: Any = None) -> Any:
        def convert(value: Any) -> Any:
            if isinstance(value, dict):
                return {name: convert(item) for name, item in value.items()}
            if isinstance(value, list):
                return [convert(item) for item in value]
            return self._text(value, fields, key) if isinstance(value, str) else value

        return convert(fields.take(key, default=default))

    def expression(self, fields: Fields, key: str) -> str:
        """An expression, which flows write with or without a template's markers."""
        if not isinstance(fields.unread.get(key, ""), str):
            return quote(fields.take(key))
        source = fields.need(key).strip()
        return self._rename(_inside(MARKER.fullmatch(source)) or source, fields, key)

    def condition(self, fields: Fields, key: str) -> str:
        return _boolean(TOKEN.findall(self.expression(fields, key)))

    def when(self, fields: Fields, key: str, target: str) -> Block:
        return Block(fields.line(key), {"if": self.condition(fields, key), "to": target})

    @contextmanager
    def knowing(self, variables: dict[str, str]) -> Iterator[None]:
        around, self.variables = self.variables, self.variables | variables
        yield
        self.variables = around

    def _text(self, text: str, fields: Fields, key: str) -> str:
        if _inside(MARKER.fullmatch(text.strip())):
            text = text.strip()
        parts, position = [], 0
        for marker in filter(_inside, MARKER.finditer(text)):
            literal = text[position : marker.start()]
            parts.append(embed(quote(literal)) if literal.endswith("{") else escape(literal))
            parts.append(embed(self._rename(_inside(marker), fields, key)))
            position = marker.end()
        return "".join([*parts, escape(text[position:])])

    def _rename(self, source: str, fields: Fields, key: str) -> str:
        def rename(word: re.Match[str]) -> str:
            step, name = word["step"] or word["quoted"], word["name"]
            if step in self.outputs:
                if self.outputs[step] is None:
                    fields.refuse(key, f"'{step}' has no output here. Read a task's or function's.")
                return self.outputs[step] or word[0]
            if name in SYMBOLS:
                return SYMBOLS[name]
            if name and name not in self.variables and name not in KNOWN_WORDS:
                # A flow's bare names come from any earlier output. Here the starter would set them.
                fields.refuse(
                    key,
                    f"The name '{name}' cannot be converted. "
                    f"Say where it comes from, as in input.{name} or steps.<id>.{name}.",
                )
            return self.variables.get(name, word[0])

        self.allowance.spend(source, dotted((*fields.path, key)))
        return WORD.sub(rename, source).strip()


def _inside(marker: re.Match[str] | None) -> str:
    return (marker and ((marker[2] and marker[1]) or (marker[4] and marker[3]))) or ""


def steps_named(text: str) -> set[str]:
    return {match["step"] or match["quoted"] for match in re.finditer(STEP, text)}


def _boolean(tokens: list[str], depth: int = 0) -> str:
    """Flows take any value as true or false, also under `&&`, `||` and `!`. Paraph does not."""
    text = "".join(tokens).strip()
    outermost, level = [], 0
    for index, token in enumerate(tokens):
        level -= token in (")", "]")
        if level == 0 and not token.isspace():
            outermost.append(index)
        level += token in ("(", "[")
    shape = [tokens[index] for index in outermost]
    if depth > DEEPEST or not shape or BOOLEAN.fullmatch(text):
        return text
    if "?" in shape:
        return f"truthy({text})"
    for operator in "||", "&&":
        if cuts := [index for index in outermost if tokens[index] == operator]:
            spans = zip([-1, *cuts], [*cuts, len(tokens)], strict=True)
            operands = (_boolean(tokens[start + 1 : end], depth + 1) for start, end in spans)
            return f" {operator} ".join(operands)
    if shape[0] == "not":
        return "not " + _boolean(tokens[outermost[0] + 1 :], depth + 1)
    if COMPARISONS.intersection(shape):
        return text
    if shape[0] == "!":
        return "!" + _boolean(tokens[outermost[0] + 1 :], depth + 1)
    if shape == ["(", ")"]:
        return f"({_boolean(tokens[outermost[0] + 1 : outermost[1]], depth + 1)})"
    return f"truthy({text})"
