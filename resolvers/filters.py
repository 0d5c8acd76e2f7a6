"""The input objects that narrow a list."""

import strawberry
from strawberry import ID
from strawberry.scalars import JSON

from paraph.engine import filters
from paraph.engine.records import HistoryKind, ProcessStatus
from paraph.resolvers.arguments import DateTime
from paraph.resolvers.inputs import given, optional, required

SCHEME = "The scheme's name."
STATE = "The state."
SEARCH = "Words in the title, in any letter case."
PARAMETERS = "Tests of the process's parameters."


@strawberry.input(description="A test of one parameter. All that is given must hold.")
class ParameterFilter:
    name: str = required("The parameter, or a dotted path into it. In a list, any item may match.")
    eq: JSON | None = optional("It equals this.")
    in_: list[JSON] | None = optional("It equals one of these.", name="in")
    gte: JSON | None = optional("It is at least this.")
    lte: JSON | None = optional("It is at most this.")


@strawberry.input(description="Narrows an inbox. All that is given must hold.")
class InboxFilter:
    scheme: str | None = optional(SCHEME)
    state: str | None = optional(STATE)
    task_type: str | None = optional("Only tasks of this type.")
    due_before: DateTime | None = optional("Only items that are due before this time.")
    search: str | None = optional(SEARCH)
    parameters: list[ParameterFilter] | None = optional(PARAMETERS)

    def for_engine(self) -> filters.InboxFilter:
        return filters.InboxFilter(**given(self, parameters=_tests(self.parameters)))


@strawberry.input(description="Narrows a list of processes. All that is given must hold.")
class ProcessFilter:
    scheme: str | None = optional(SCHEME)
    state: str | None = optional(STATE)
    status: ProcessStatus | None = optional("The status.")
    started_by: ID | None = optional("The starter.")
    finished_after: DateTime | None = optional("Only those that ended after this time.")
    finished_before: DateTime | None = optional("Only those that ended before this time.")
    unassigned: bool | None = optional("Waiting, with nobody who can act.")
    search: str | None = optional(SEARCH)
    parameters: list[ParameterFilter] | None = optional(PARAMETERS)

    def for_engine(self) -> filters.ProcessFilter:
        return filters.ProcessFilter(**given(self, parameters=_tests(self.parameters)))


@strawberry.input(description="Narrows an outbox or a timeline, which then shows no predictions.")
class HistoryFilter:
    scheme: str | None = optional(SCHEME)
    trigger_name: str | None = optional("The command or answer.")
    kind: HistoryKind | None = optional("The kind of row.")
    after: DateTime | None = optional("Only what happened after this time.")
    before: DateTime | None = optional("Only what happened before this time.")
    search: str | None = optional(SEARCH)

    def for_engine(self) -> filters.HistoryFilter:
        return filters.HistoryFilter(**given(self))


def _tests(tests: list[ParameterFilter] | None) -> list[filters.ParameterFilter] | None:
    return [filters.ParameterFilter(**given(test)) for test in tests] if tests else None
