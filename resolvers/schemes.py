"""Schemes, and the parts of other records that are looked up in theirs."""

from typing import Annotated, Any

from strawberry import argument

from paraph.engine.deployment import Deployment
from paraph.engine.records import Command, HistoryItem, Migration, Process
from paraph.resolvers.arguments import Culture
from paraph.resolvers.context import Info
from paraph.resolvers.inputs import DeploySchemeInput, MigrateProcessesInput, given


def newest(info: Info) -> list[Deployment]:
    return info.context.session.schemes.all()


def description(root: Deployment) -> str | None:
    return root.scheme.description


def source(root: Deployment, info: Info) -> str | None:
    return info.context.session.schemes.source(root)


async def can_start(root: Deployment, info: Info) -> bool:
    return await info.context.session.processes.can_start(root)


async def deploy(
    info: Info, input: Annotated[DeploySchemeInput, argument("The scheme.")]
) -> Deployment:
    return await info.context.session.schemes.deploy(**given(input))


async def migrate(
    info: Info, input: Annotated[MigrateProcessesInput, argument("Which processes.")]
) -> Migration:
    return await info.context.session.admin.migrate(**given(input))


def of(root: Process | Command, info: Info) -> Deployment:
    return info.context.session.schemes.by_key(root.scheme_key)


def process_state(root: Process, info: Info, culture: Culture = None) -> str | None:
    return of(root, info).localized_state(root.state, culture)


def command_name(root: Command, info: Info, culture: Culture = None) -> str:
    return of(root, info).localized_command(root.name, culture)


def command_input_schema(root: Command, info: Info) -> dict[str, Any] | None:
    return of(root, info).input_schema(root.name)


def comment_required(root: Command, info: Info) -> bool:
    return of(root, info).command(root.name).comment == "required"


def initial_state(root: HistoryItem, info: Info, culture: Culture = None) -> str | None:
    return _of_row(root, info).localized_state(root.initial_state, culture)


def destination_state(root: HistoryItem, info: Info, culture: Culture = None) -> str | None:
    return _of_row(root, info).localized_state(root.destination_state, culture)


def trigger_name(root: HistoryItem, info: Info, culture: Culture = None) -> str | None:
    return root.trigger_name and _of_row(root, info).localized_command(root.trigger_name, culture)


def _of_row(row: HistoryItem, info: Info) -> Deployment:
    assert row.process
    return of(row.process, info)
