"""Reads the operator's files, and names the file and line of every problem."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TypeVar

from paraph.engine.errors import Invalid, InvalidInput, LimitExceeded, Problem
from paraph.engine.limits import Limits
from paraph.engine.scheme.load import KnownNames, LoadedScheme, load_rules, load_scheme
from paraph.engine.scheme.model import Rule

T = TypeVar("T")


def read_file(path: Path, read: Callable[[bytes], T]) -> T:
    """Raises InvalidInput, with the file and line in front of each problem."""
    try:
        return read(path.read_bytes())
    except OSError as error:
        raise InvalidInput.at(str(path), f"{error.strerror}.") from None
    except LimitExceeded as error:
        raise InvalidInput.at(str(path), str(error)) from None
    except Invalid as error:
        raise InvalidInput(in_file(path, error.problems)) from None


def in_file(path: Path, problems: Iterable[Problem]) -> list[Problem]:
    """As `file:line: key: message`, which editors and terminals can follow."""
    return [
        Problem(
            f"{path}:{each.line}" if each.line else str(path), str(Problem(each.path, each.message))
        )
        for each in problems
    ]


def read_scheme(path: Path, known: KnownNames | None, limits: Limits) -> LoadedScheme:
    return read_file(
        path, partial(load_scheme, fallback_name=path.stem, known=known, limits=limits)
    )


def read_rules(path: Path | None) -> dict[str, Rule]:
    return read_file(path, load_rules) if path else {}
