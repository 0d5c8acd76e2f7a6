"""From a file in any format to a checked scheme."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from paraph.engine.errors import InvalidScheme, LimitExceeded, Problem
from paraph.engine.limits import Limits
from paraph.engine.scheme.document import Document, read_yaml, yaml_text
from paraph.engine.scheme.model import Node, Rule, Scheme
from paraph.engine.scheme.shape import Shape

SUFFIXES = frozenset({".yaml", ".yml", ".json", ".xml"})


@dataclass(frozen=True)
class KnownNames:
    """What plugins and the operator's global rules supply."""

    rules: frozenset[str] = frozenset()
    conditions: frozenset[str] = frozenset()
    actions: frozenset[str] = frozenset()
    jobs: frozenset[str] = frozenset()


@dataclass(frozen=True)
class LoadedScheme:
    scheme: Scheme
    document: dict[str, Any]  # plain JSON, from which `Scheme.model_validate` rebuilds the scheme
    source: str
    warnings: list[Problem]


class RulesFile(Node):
    rules: dict[str, Rule]


def load_scheme(
    source: str | bytes,
    *,
    name: str | None = None,
    fallback_name: str | None = None,
    known: KnownNames | None = None,
    limits: Limits = Limits(),  # noqa: B008 (it is frozen)
) -> LoadedScheme:
    """Raises InvalidScheme with every problem. Without `known`, plugins' names go unchecked."""
    if len(source) > limits.request_bytes:
        raise LimitExceeded("The scheme is too large.", "request_bytes", limits.request_bytes)
    document, text = _read(source)
    shape = Shape(document, Scheme)
    own_name = shape.data.pop("name", None)
    if chosen := name or own_name or fallback_name:
        shape.data = {"name": chosen, **shape.data}
    scheme = shape.build(Scheme)
    if scheme is None or shape.faults:
        raise InvalidScheme(shape.problems)
    return LoadedScheme(scheme, shape.data, text, [])


def _read(source: str | bytes) -> tuple[Document, str]:
    text = yaml_text(source)
    return read_yaml(text), text


def load_rules(source: str | bytes) -> dict[str, Rule]:
    """The operator's global rules. Raises InvalidScheme."""
    shape = Shape(read_yaml(source), RulesFile)
    file = shape.build(RulesFile)
    if file is None or shape.faults:
        raise InvalidScheme(shape.problems)
    return file.rules


def scheme_files(folder: str | Path) -> list[Path]:
    """Hidden files are passed over: editors and macOS leave them beside the real ones."""
    return sorted(
        path
        for path in Path(folder).iterdir()
        if path.suffix.lower() in SUFFIXES and path.is_file() and not path.name.startswith(".")
    )
