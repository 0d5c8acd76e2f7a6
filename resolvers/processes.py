"""Reading processes, and acting on them."""

from typing import Annotated, Any

from strawberry import ID, argument
from strawberry.scalars import JSON

from paraph.engine.directory.identity import Identity
from paraph.engine.records import Classifier, Command, Count, Explanation, Preview, Process, Wait
from paraph.engine.store.paging import Page
from paraph.resolvers import inputs
from paraph.resolvers.arguments import After, First, OnlyCommand, ProcessId, Whose
from paraph.resolvers.context import Info
from paraph.resolvers.filters import ProcessFilter
from paraph.resolvers.inputs import given

Filter = Annotated[ProcessFilter | None, argument("Which processes.")]


async def get(info: Info, id: ProcessId) -> Process | None:
    return await info.context.session.worklists.process(id)


async def search(
    info: Info, filter: Filter = None, first: First = 20, after: After = None
) -> Page[Process]:
    narrowed = filter.for_engine() if filter else None
    return await info.context.session.worklists.processes(narrowed, first=first, after=after)


async def counts(info: Info, filter: Filter = None) -> list[Count]:
    narrowed = filter.for_engine() if filter else None
    return await info.context.session.worklists.process_counts(narrowed)


def itself(root: Process) -> Process:
    return root


async def waits(root: Process, info: Info) -> list[Wait]:
    return await info.context.session.worklists.waits(root)


async def available_commands(
    root: Process,
    info: Info,
    identity_id: Whose = None,
    check_conditions: Annotated[
        bool, argument("Leave out a command when none of its conditions holds.")
    ] = True,
) -> list[Command]:
    worklists = info.context.session.worklists
    return await worklists.available_commands(root, identity_id, check_conditions)


async def approvers(root: Process | str, info: Info, command: OnlyCommand = None) -> list[Identity]:
    ids = await info.context.session.worklists.current_approvers(root, command)
    return list(map(info.context.identity, ids))


async def approvers_by_id(
    info: Info, process_id: ProcessId, command: OnlyCommand = None
) -> list[Identity]:
    return await approvers(process_id, info, command)


async def actors(
    root: Process,
    info: Info,
    classifiers: Annotated[
        list[Classifier] | None, argument("Only for commands that lead these ways.")
    ] = None,
    command: OnlyCommand = None,
) -> list[Identity]:
    ids = await info.context.session.worklists.actors(root, classifiers, command)
    return list(map(info.context.identity, ids))


async def explain(info: Info, process_id: ProcessId, identity_id: Whose = None) -> Explanation:
    return await info.context.session.worklists.explain(process_id, identity_id)


async def preview(
    info: Info,
    scheme: Annotated[str, argument("The scheme's name.")],
    parameters: Annotated[JSON | None, argument("As `startProcess` would get them.")] = None,
    on_behalf_of: Annotated[ID | None, argument("The starter, if not the caller.")] = None,
) -> Preview:
    unchecked: Any = parameters
    processes = info.context.session.processes
    return await processes.preview(scheme, unchecked, on_behalf_of=on_behalf_of)


async def start(
    info: Info, input: Annotated[inputs.StartProcessInput, argument("What to start.")]
) -> Process:
    return await info.context.session.processes.start(**given(input))


async def execute(
    info: Info, input: Annotated[inputs.ExecuteCommandInput, argument("The decision.")]
) -> Process:
    return await info.context.session.processes.execute(**given(input))


async def cancel(
    info: Info, input: Annotated[inputs.CancelProcessInput, argument("What to cancel, and why.")]
) -> Process:
    return await info.context.session.processes.cancel(**given(input))


async def comment(
    info: Info, process_id: ProcessId, comment: Annotated[str, argument("The text.")]
) -> Process:
    return await info.context.session.processes.add_comment(process_id, comment)


async def set_parameters(
    info: Info, input: Annotated[inputs.SetParametersInput, argument("The edit.")]
) -> Process:
    return await info.context.session.processes.set_parameters(**given(input))


async def set_state(
    info: Info, input: Annotated[inputs.SetStateInput, argument("The move.")]
) -> Process:
    return await info.context.session.processes.set_state(**given(input))


async def refresh_inbox(info: Info, process_id: ProcessId) -> Process:
    return await info.context.session.processes.refresh_inbox(process_id)


async def retry(info: Info, process_id: ProcessId) -> Process:
    return await info.context.session.processes.retry(process_id)


async def delete(info: Info, process_id: ProcessId) -> str:
    return await info.context.session.admin.delete_process(process_id)
