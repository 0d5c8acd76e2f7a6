"""People approve what they saw: a change of parameters starts waits afresh, or goes back."""

from typing import Any

from paraph.engine.records import HistoryKind
from paraph.engine.runtime.branches import start_again
from paraph.engine.runtime.flow import Flow, Move
from paraph.engine.runtime.parameters import edit_problems, refuse
from paraph.engine.runtime.scope import Scope
from paraph.engine.runtime.state import Branch, Wait
from paraph.engine.runtime.step import Step
from paraph.engine.runtime.waits import EDITED, close_wait, open_wait, start_over
from paraph.engine.scheme.graph import exits, lies_ahead, spread
from paraph.engine.values import check_json, differences

TRIGGER = "SetParameters"


async def set_parameters(step: Step, given: dict[str, Any]) -> None:
    step.require_running("edited")
    refuse(edit_problems(step.deployment, given))
    previous = step.process.parameters
    changes = differences(previous, previous | given)
    changes = {k: v for k, v in changes.items() if k not in step.deployment.temporary}
    if not changes:
        return
    check_json(previous | given, "parameters", step.limits)
    step.replace_parameters(step.root, previous | given)
    for branch in step.state.branches:
        if (own := branch.parameters) is not None:
            copied = (name for name in changes if name in own or name not in previous)
            branch.parameters = own | {name: given[name] for name in copied}
    step.record(step.row(HistoryKind.EDIT, step.root, trigger_name=TRIGGER, changes=changes))
    if changes.keys() <= step.deployment.cosmetic:
        return

    flow, root = Flow(step), step.root
    if target := await _sent_back_to(step, previous):
        flow.leave(root, EDITED, TRIGGER)
        start_over(step, EDITED)
        for name in _to_be_redone(step, target):
            step.state.steps.pop(name, None)
        await flow.run(Move(root, target, TRIGGER, keeps_wait_with=previous))
        return
    for branch, wait in list(step.state.waits()):
        if step.is_halted:
            wait.outdated = True
        elif branch.wait is wait:
            await renew(flow, branch, wait)
    await flow.run()


async def _sent_back_to(step: Step, previous: dict[str, Any]) -> str | None:
    """An edit never sends a process forward, past people who have yet to decide."""
    scope = Scope(step, step.root, {"previous": previous})
    for rule in step.scheme.on_change:
        is_ahead = lies_ahead(step.scheme, step.root.activity, rule.to)
        if not is_ahead and await scope.satisfies(rule.if_):
            return rule.to
    return None


def _to_be_redone(step: Step, target: str) -> set[str]:
    """The stages from `target` on. The way may now skip one, whose result must not stand in."""
    activities = step.scheme.activities

    def onward(name: str) -> set[str]:
        back = {each.to for each in activities[name].transitions if each.classifier == "reverse"}
        return {to for to, _ in exits(activities[name]) if to not in back}

    # A way back need not be marked as reverse, so the earlier stages are taken out.
    first_reached = spread(step.scheme.initial, lambda name: () if name == target else onward(name))
    earlier = {
        name
        for name in first_reached & step.state.steps.keys() - {target}
        if step.deployment.depths[name] or target in spread(name, onward)
    }
    return spread(target, onward) - earlier


async def renew_beside(flow: Flow, editor: Branch, command: str) -> None:
    """A command that changes parameters and stays is an edit for every line that shares them."""
    step = flow.step
    for branch, wait in list(step.state.waits()):
        is_beside = branch is not editor and step.owner(branch) is step.owner(editor)
        if is_beside and branch.wait is wait:
            await renew(flow, branch, wait, command)


async def renew(flow: Flow, branch: Branch, wait: Wait, trigger: str = TRIGGER) -> None:
    """Votes, a job's result and the branches that have joined were all for the old values."""
    step = flow.step
    branch.voters = []
    close_wait(step, branch, EDITED, trigger)
    open_wait(step, branch, replacing=wait, orders_job=wait.job is not None)
    running = {child.name for child in step.state.children(branch)}
    joined = [each for name, each in wait.joined.items() if name not in running]
    flow.launch(branch, [start_again(step, branch, each) for each in joined])
    await flow.refuse_empty_list(branch)
