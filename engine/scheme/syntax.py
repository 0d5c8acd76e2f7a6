"""From a YAML or JSON file to the parser's events, or to what is wrong with its syntax."""

import re
from collections.abc import Iterator
from typing import Any

import yaml
from yaml.reader import Reader, ReaderError

from paraph.engine.errors import InvalidScheme, Problem

DEEPEST = 64
TOO_DEEP = f"This is nested more than {DEEPEST} deep. Flatten it."
QUOTE_TEMPLATE = 'Put a value with {{ }} in quotes, as in "{{ amount }}".'

# libyaml parses many times faster than Python can, but keeps two rules of YAML 1.1. It takes three
# more characters for line breaks, and refuses the two escapes that JSON writes for an emoji.
# So it is shown stand-ins, from the characters that Unicode leaves to a program's own use.
HIDDEN, STAND_INS = "\x85\u2028\u2029\\", "\ufdd0\ufdd1\ufdd2\ufdd3"
BACKSLASH = STAND_INS[-1]
RESERVED = re.compile(f"[{STAND_INS}]")
# The escape of a stand-in is hidden too, so that it is not mistaken for one.
ESCAPE = re.compile(r"(?<!\\)((?:\\\\)*+)\\(?=(?:u|U0000)(?i:d[89a-f][0-9a-f]|fdd)[0-9a-fA-F])")
HIDDEN_ESCAPE = re.compile(f"{BACKSLASH}(?:u|U0000)(....)")
HIDE_BREAKS = str.maketrans(HIDDEN[:-1], STAND_INS[:-1])
SHOW = str.maketrans(STAND_INS, HIDDEN)


class Decoder(Reader):
    def check_printable(self, data: str) -> None:
        """Left to `yaml_text`, which needs the decoded text to give the line."""


def yaml_text(source: str | bytes) -> str:
    try:
        text = str(Decoder(source).buffer).removesuffix("\0").removeprefix("\ufeff")
    except ReaderError as error:
        assert isinstance(source, bytes)
        message = f"This is not {error.encoding.upper()} text. Save the file as UTF-8."
        line = 1 + source.count(b"\n", 0, error.position)
        raise InvalidScheme([Problem("", message, line)]) from None
    if found := Reader.NON_PRINTABLE.search(text) or RESERVED.search(text):
        remedy = "Remove it, or save the file as UTF-8."
        message = f"The character U+{ord(found[0]):04X} is not allowed. {remedy}"
        raise InvalidScheme([Problem("", message, 1 + text.count("\n", 0, found.start()))])
    return text


def parse(text: str) -> Iterator[Any]:
    """Raises MarkedYAMLError. Two escaped halves of a character are left as two."""
    shown = ESCAPE.sub(rf"\1{BACKSLASH}", text).translate(HIDE_BREAKS)
    events: Iterator[Any] = yaml.parse(shown, yaml.CBaseLoader)
    return events if shown == text else map(_restored, events)


def _restored(event: Any) -> Any:
    if isinstance(event, yaml.ScalarEvent) and RESERVED.search(event.value):
        pieces = HIDDEN_ESCAPE.split(event.value) if event.style == '"' else [event.value]
        pieces[::2] = [text.translate(SHOW) for text in pieces[::2]]
        pieces[1::2] = [chr(int(code, 16)) for code in pieces[1::2]]
        event.value = "".join(pieces)
    return event


def syntax_problem(error: Any, text: str) -> Problem:
    context, cause = error.context or "", error.problem
    # An unclosed quote or a missing colon is noticed only further down.
    began_earlier = context.startswith("while scanning a") and "tab" not in cause
    index = (error.context_mark if began_earlier else error.problem_mark).line
    line = "".join(text.split("\n")[index : index + 1])
    if "nesting depth" in cause:
        return Problem("", TOO_DEEP, index + 1)
    if "tab" in cause or text.startswith("\t", error.problem_mark.index):
        remedy = "Replace the tabs on this line with spaces."
    elif stray := re.search(r"^ *(```|//)", text, re.MULTILINE):
        index = text.count("\n", 0, stray.start())
        remedy = f"Remove each line that starts with {stray[1]}. A comment starts with #."
    elif "{{" in line:
        remedy = QUOTE_TEMPLATE
    elif context.endswith(("anchor", "alias")):
        remedy = "Name an anchor with A to Z, digits, - and _, or put the value in quotes."
    elif context == "while parsing a quoted scalar":
        remedy = "Between double quotes, write a backslash as \\\\."
    elif "incompatible" in cause:
        remedy = "Remove the %YAML version."
    elif "unexpected ':'" in cause:
        remedy = "Give a value after each colon, or put text that holds one in quotes."
    elif "flow" in context:
        remedy = f"Check the commas, quotes and brackets from line {error.context_mark.line + 1}."
    else:
        remedy = (
            "Check the indentation, and put in quotes a value that holds ': ' "
            "or starts with a sign such as @, * or a quote."
        )
    cause = ", ".join(filter(None, [context, cause]))
    return Problem("", f"This is not valid YAML or JSON: {cause}. {remedy}", index + 1)
