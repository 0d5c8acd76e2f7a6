"""How a list is narrowed and ordered. A field left out does not narrow it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any

from paraph.engine.records import HistoryKind, ProcessStatus


@dataclass(frozen=True)
class ParameterFilter:
    """`name` may be a dotted path, and matches any element of a list on the way."""

    name: str
    eq: Any = ...  # None is a value too
    in_: Sequence[Any] | None = None
    gte: Any = None
    lte: Any = None


class InboxOrder(StrEnum):
    URGENCY = auto()
    NEWEST = auto()
    OLDEST = auto()


class TimeOrder(StrEnum):
    NEWEST = auto()
    OLDEST = auto()


@dataclass(frozen=True)
class InboxFilter:
    scheme: str | None = None
    state: str | None = None
    task_type: str | None = None
    due_before: int | None = None
    search: str | None = None
    parameters: Sequence[ParameterFilter] | None = None


@dataclass(frozen=True)
class ProcessFilter:
    scheme: str | None = None
    state: str | None = None
    status: ProcessStatus | None = None
    started_by: str | None = None
    finished_after: int | None = None
    finished_before: int | None = None
    unassigned: bool | None = None
    search: str | None = None
    parameters: Sequence[ParameterFilter] | None = None


@dataclass(frozen=True)
class HistoryFilter:
    scheme: str | None = None
    trigger_name: str | None = None
    kind: HistoryKind | None = None
    after: int | None = None
    before: int | None = None
    search: str | None = None
