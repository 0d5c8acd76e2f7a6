"""What an activity does on entry: change parameters, and order jobs for after the commit."""

from typing import Any

from paraph.engine.errors import ExecutionFailed, InvalidInput
from paraph.engine.runtime.parameters import refuse, value_problems
from paraph.engine.runtime.scope import Scope
from paraph.engine.runtime.state import Branch, JobOrder
from paraph.engine.runtime.step import Step
from paraph.engine.scheme.expressions import render, render_text
from paraph.engine.scheme.model import Action, Job, Read
from paraph.engine.scheme.times import parse_duration
from paraph.engine.values import check_object, differences


async def run_actions(step: Step, branch: Branch) -> None:
    scope = Scope(step, branch)
    for action in step.activity(branch).actions:
        if not await scope.satisfies(action.if_):
            continue
        if action.run and not step.around.extensions.has("action", action.run):
            step.around.extensions.hook("job", action.run)
            order_job(scope, action, step.new_id())
        else:
            owner = step.root if action.root else branch
            _store(step, owner, await _parameters_after(scope, action, owner))


async def _parameters_after(scope: Scope, action: Action, owner: Branch) -> Any:
    step = scope.step
    if action.run:
        view = step.view(owner)
        hook = step.around.extensions.hook("action", action.run)
        await hook(step.limits.plugin_seconds, view, render(action.argument, scope))
        return view.parameters
    kept = {k: v for k, v in step.parameters(owner).items() if k not in action.unset}
    if action.read:
        return kept | {action.read.into: await _read(scope, action.read)}
    return kept | {name: render(value, scope) for name, value in action.set.items()}


async def _read(scope: Scope, read: Read) -> list[Any]:
    process_id, identity_id = (
        None if template is None else render_text(str(template), scope)
        for template in (read.process_id, read.identity_id)
    )
    if process_id is None and identity_id is None:
        if read.list == "outbox":
            identity_id = scope.step.actor or scope.step.process.started_by
        else:
            process_id = scope.step.process.id
    return await scope.step.around.read_worklist(read, process_id, identity_id)


def _store(step: Step, owner: Branch, parameters: Any) -> None:
    """An action is held to the parameters' schemas, as a caller is."""
    try:
        parameters = check_object(parameters, "parameters", step.limits)
        for name in differences(step.parameters(owner), parameters).keys() & parameters.keys():
            refuse(value_problems(step.deployment, name, parameters[name]))
    except InvalidInput as error:
        raise ExecutionFailed(f"An action of {owner.activity} set a wrong value. {error}") from None
    step.replace_parameters(owner, parameters)


def order_job(scope: Scope, job: Action | Job, key: str) -> None:
    assert job.run
    step = scope.step
    order = JobOrder(
        key,
        job.run,
        render(job.argument, scope),
        scope.branch.activity,
        job.attempts,
        parse_duration(job.backoff),
        parse_duration(job.timeout),
        step.parameters(scope.branch),
        step.actor,
        step.represented,
        awaited=isinstance(job, Job),
        max_backoff=parse_duration(job.max_backoff),
    )
    step.change.jobs.append(order)
