"""From a file in any format to a checked scheme."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from paraph.engine.errors import InvalidScheme, LimitExceeded, Problem
from paraph.engine.limits import Limits
from paraph.engine.scheme.checks import KnownNames, check, check_rules
from paraph.engine.scheme.checks.salvage import errors_beside
from paraph.engine.scheme.document import Document, check_size, read_yaml, walk
from paraph.engine.scheme.formats.raisin import is_flow, read_flow
from paraph.engine.scheme.formats.wfe import is_xml, read_xml, xml_text
from paraph.engine.scheme.model import Node, Rule, Scheme
from paraph.engine.scheme.shape import Shape
from paraph.engine.scheme.syntax import yaml_text

__all__ = ["KnownNames", "LoadedScheme", "load_rules", "load_scheme", "scheme_files"]

SUFFIXES = frozenset({".yaml", ".yml", ".json", ".xml"})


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
    document, text = _read(source, limits)
    # Aliases and converting can add to what was written.
    for values, _ in enumerate(walk(document.data), 1):
        check_size(values, limits.scheme_size)
    shape = Shape(document, Scheme)
    own_name = shape.data.pop("name", None)
    if chosen := name or own_name or fallback_name:
        shape.data = {"name": chosen, **shape.data}
    scheme = shape.build(Scheme)
    if scheme is None:
        errors = errors_beside(shape.misfits, shape.data, known, limits)
        raise InvalidScheme(document.problems([*shape.faults.items(), *errors]))
    review = check(scheme, known, limits)
    if errors := [*shape.faults.items(), *review.errors]:
        raise InvalidScheme(document.problems(errors))
    return LoadedScheme(scheme, shape.data, text, document.problems(review.warnings))


def _read(source: str | bytes, limits: Limits) -> tuple[Document, str]:
    if is_xml(source):
        return read_xml(source), xml_text(source)
    document = read_yaml(text := yaml_text(source), limits.scheme_size)
    return read_flow(document, limits) if is_flow(document) else document, text


def load_rules(source: str | bytes) -> dict[str, Rule]:
    """The operator's global rules. Raises InvalidScheme."""
    shape = Shape(read_yaml(source), RulesFile)
    if file := shape.build(RulesFile):
        shape.faults |= check_rules(file.rules)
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
