"""A Paraph document under construction, whose parts remember where they came from."""

from collections.abc import Container, Iterable
from itertools import count
from typing import Any, NamedTuple

from paraph.engine.errors import InvalidScheme, Problem, did_you_mean
from paraph.engine.scheme.document import Document, Path
from paraph.engine.scheme.expressions import quote

# A string in an expression. An unclosed one matches too, or each later quote would scan to the end.
QUOTED = r""""(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?"""


class Block(dict[str, Any]):
    """A mapping with the source line of the whole, and of each key that has one of its own."""

    def __init__(self, line: int | None, entries: dict[str, Any] | None = None) -> None:
        super().__init__(entries or {})
        self.line = line
        self.lines: dict[str, int | None] = {}

    def put(self, key: str, value: Any, line: int | None = None, *, default: Any = None) -> None:
        """Sets a key, unless it would say nothing."""
        if value is not None and value != default:
            self[key] = value
            self.lines[key] = line


class Word(NamedTuple):
    """An item of a list that is plain text, with its source line."""

    text: str
    line: int | None


def refuse_all(problems: list[Problem]) -> None:
    if problems:
        raise InvalidScheme(sorted(dict.fromkeys(problems), key=lambda problem: problem.line or 0))


def suggestion(word: str, choices: Iterable[str], problems: list[Problem]) -> str:
    """Only the first problems get one, since each takes a search through all the names."""
    return did_you_mean(word, choices) if len(problems) < 20 else ""


def finish(scheme: Block) -> Document:
    lines: dict[Path, int] = {}

    def plain(value: Any, path: Path, line: int | None) -> Any:
        own_lines = value.lines if isinstance(value, Block) else {}
        if line := (value.line if isinstance(value, Block | Word) else line):
            lines[path] = line
        if isinstance(value, dict):
            return {key: plain(v, (*path, key), own_lines.get(key)) for key, v in value.items()}
        if isinstance(value, list):
            return [plain(item, (*path, index), None) for index, item in enumerate(value)]
        return value.text if isinstance(value, Word) else value

    return Document(plain(scheme, (), None), lines)


def free_name(wish: str, taken: Container[str]) -> str:
    names = (f"{wish}_{number}" if number > 1 else wish for number in count(1))
    return next(name for name in names if name not in taken)


def member(owner: str, name: str) -> str:
    """An expression for a member of an object, whatever characters its name has."""
    if name.isascii() and name.isidentifier():
        return f"{owner}.{name}"
    return f"{owner}[{quote(name)}]"


def embed(expression: str) -> str:
    return "{{ " + expression + " }}"


def milliseconds(number: float) -> str:
    return f"{number // 1000:.0f}s" if number % 1000 == 0 else f"{number}ms"
