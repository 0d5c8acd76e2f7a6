"""What expressions and conditions can see of a step."""

from typing import Any

from paraph.engine.clock import to_datetime
from paraph.engine.directory.identity import Identity
from paraph.engine.errors import ExecutionFailed
from paraph.engine.runtime.state import Branch
from paraph.engine.runtime.step import Step
from paraph.engine.scheme.expressions import holds, render
from paraph.engine.scheme.model import Condition


class Scope:
    """The names of one branch, and any that the place of the expression adds."""

    __slots__ = ("branch", "extra", "max_steps", "step")

    def __init__(self, step: Step, branch: Branch, extra: dict[str, Any] | None = None) -> None:
        self.step = step
        self.branch = branch
        self.extra = extra or {}
        self.max_steps = step.limits.expression_steps

    def including(self, **names: Any) -> "Scope":
        return Scope(self.step, self.branch, self.extra | names)

    def lookup(self, name: str) -> Any:
        if name in self.extra:
            return self.extra[name]
        step, state = self.step, self.step.state
        parameters = step.parameters(self.branch)
        # A start parameter that the scheme does not declare cannot stand in for a real error.
        if name == "error" and state.error and name not in step.deployment.declared:
            return state.error
        if name in parameters:
            return parameters[name]
        match name:
            case "parameters":
                return parameters
            case "input":
                return state.input
            case "steps":
                return state.steps
            case "__human_response":
                return state.steps.get(state.last_answered or "")
            case "process":
                return self._process()
            case "error":
                return state.error
            case step.scheme.history.comment_parameter:
                return step.comment
            case _ if name in step.deployment.declared:
                return None
        raise KeyError(name)

    def call(self, function: str, identity_or_group: str) -> Any:
        directory = self.step.directory
        if function == "members":
            return sorted(directory.active_among(directory.members(identity_or_group) or set()))
        if function == "managers":
            return [_as_json(manager) for manager in directory.managers(identity_or_group)]
        return _as_json(directory.identity(identity_or_group))

    def _process(self) -> dict[str, Any]:
        step, process, branch = self.step, self.step.process, self.branch
        return {
            "id": process.id,
            "scheme": process.scheme_name,
            "started_by": process.started_by,
            "started_at": to_datetime(process.started_at).isoformat(),
            "parameters": process.parameters,
            "activity": branch.activity,
            "state": branch.state,
            "previous_activity": branch.previous,
            "open_branches": len(step.state.children(branch)),
            "voters": list(branch.voters),
            "command": step.command,
            "identity_id": step.actor,
            "impersonated_identity_id": step.represented,
            "is_prediction": step.is_prediction,
        }

    async def satisfies(self, condition: Condition | None) -> bool:
        if condition is None:
            return True
        if self.step.is_prediction and condition.predict is not None:
            return condition.predict
        if condition.expression is not None:
            return holds(condition.expression, self)
        if condition.condition is not None:
            return await self.ask_plugin(condition.condition, render(condition.argument, self))
        if condition.not_ is not None:
            return not await self.satisfies(condition.not_)
        decisive = bool(condition.any)  # one true decides `any`, and one false decides `all`
        for part in condition.any or condition.all:
            if await self.satisfies(part) is decisive:
                return decisive
        return not decisive

    async def ask_plugin(self, name: str, argument: Any) -> bool:
        step = self.step
        hook = step.around.extensions.hook("condition", name)
        answer = await hook(step.limits.plugin_seconds, step.view(self.branch), argument)
        return as_boolean(answer, hook.label)


def as_boolean(answer: Any, source: str) -> bool:
    if not isinstance(answer, bool):
        raise ExecutionFailed(f"{source} must return True or False, not {type(answer).__name__}.")
    return answer


def _as_json(identity: Identity) -> dict[str, Any]:
    return {
        "id": identity.id,
        "name": identity.name,
        "kind": identity.kind.value,
        "active": identity.active,
        "manager": identity.manager,
        "groups": identity.groups,
        "attributes": identity.attributes,
    }
