"""Where a process stands: its open waits, and who could act on them."""

from collections.abc import Collection

from paraph.engine.records import Classifier, Wait
from paraph.engine.runtime import actors
from paraph.engine.runtime.commands import command_transitions
from paraph.engine.runtime.scope import Scope
from paraph.engine.runtime.step import Step


async def live_actors(
    step: Step, classifiers: Collection[Classifier] | None, command: str | None
) -> list[str]:
    """Who is named and permitted on the open waits' commands, whatever the inbox holds."""
    found: set[str] = set()
    for branch, _ in step.state.waits():
        for each in command_transitions(step, branch):
            is_wanted = classifiers is None or each.classifier in classifiers
            if is_wanted and command in (None, each.command):
                found.update(await actors.eligible(Scope(step, branch), each.allow, each.restrict))
    return sorted(found)


def current_approvers(step: Step, command: str | None) -> list[str]:
    return sorted(
        {
            item.identity
            for item in step.state.items
            if command is None or any(each.name == command for each in item.available_commands)
        }
    )


def open_waits(step: Step) -> list[Wait]:
    """A line that only waits for its branches is left out: they are where the process waits."""
    found = []
    for branch, wait in step.state.waits():
        approvers = sorted({item.identity for item in step.state.items if wait.id in item.wait_ids})
        has_its_own = command_transitions(step, branch) or wait.rounds or wait.job
        if has_its_own or not step.state.children(branch):
            found.append(
                Wait(wait.id, branch.name, branch.state, approvers, wait.since, wait.due_at)
            )
    return found
