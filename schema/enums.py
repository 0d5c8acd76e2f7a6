"""Descriptions for the engine's enums, which the API uses as they are."""

from enum import Enum

import strawberry
from strawberry.types.enum import has_enum_definition

from paraph.engine import records
from paraph.engine.directory.identity import IdentityKind
from paraph.engine.filters import InboxOrder, TimeOrder


def describe(enum: type[Enum], description: str, **values: str) -> None:
    if not has_enum_definition(enum):
        strawberry.enum(enum)
    assert has_enum_definition(enum)
    definition = enum.__strawberry_definition__
    definition.description = description
    for value in definition.values:
        value.description = values[value.name]


def describe_enums() -> None:
    describe(
        IdentityKind,
        "What an identity is.",
        USER="A person.",
        AGENT="A program or a model that answers tasks.",
    )
    describe(
        records.ProcessStatus,
        "Whether a process is still going.",
        IDLED="It waits for a person, a timer or a job.",
        FINALIZED="It has reached a final activity.",
        FAILED="A job or timer failed for the last time. An admin can retry it.",
        CANCELLED="It was cancelled.",
    )
    describe(
        records.Classifier,
        "Which way a command moves a process.",
        DIRECT="Forward, as an approval does.",
        REVERSE="Back or out, as a return or a rejection does.",
        NOT_SPECIFIED="Neither way.",
    )
    describe(
        records.TaskStatus,
        "Whether a task still waits for its answer.",
        PENDING="It waits.",
        COMPLETED="It was answered.",
        EXPIRED="Its due time passed first.",
        CANCELLED="Its answer is no longer needed.",
    )
    describe(
        records.HistoryKind,
        "What a row of the timeline records.",
        DECISION="A command, a vote, or `setState` with execution. Only these count in the outbox.",
        MOVE="A timer, an automatic move, or `setState` without execution.",
        EDIT="A change of parameters.",
        COMMENT="A comment, a question or its answer.",
        REASSIGNMENT="A task was claimed, released or reassigned.",
        ESCALATION="An agent's task went to a person.",
        CANCELLATION="The process was cancelled.",
    )
    describe(
        records.InboxEventKind,
        "How an inbox changed.",
        ADDED="A new item waits.",
        UPDATED="An item changed, and still waits.",
        REMOVED="An item left the inbox.",
        REMINDED="A reminder for an item that still waits.",
        RESET="The cursor is older than the log: query the inbox again.",
    )
    describe(
        records.ProcessEventKind,
        "What happened to a process.",
        STARTED="It started.",
        CHANGED="It took a step and goes on.",
        FINALIZED="It reached a final activity.",
        FAILED="It failed.",
        CANCELLED="It was cancelled.",
        RESET="The cursor is older than the log: query the processes again.",
    )
    describe(
        records.AuditKind,
        "What an entry of the audit log records.",
        IDENTITY_SAVED="An identity was added or changed.",
        SUBSTITUTE_SET="A substitute was set or removed.",
        SCHEME_DEPLOYED="A version of a scheme was deployed.",
        PROCESS_DELETED="A process was deleted.",
    )
    describe(
        InboxOrder,
        "How an inbox is sorted.",
        URGENCY="Highest priority first, then earliest due time, then newest.",
        NEWEST="Latest to arrive first.",
        OLDEST="Longest waiting first.",
    )
    describe(
        TimeOrder,
        "How a list is sorted by time.",
        NEWEST="Latest first.",
        OLDEST="Earliest first.",
    )
