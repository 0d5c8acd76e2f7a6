"""Which commands someone may execute."""

from collections.abc import Collection
from typing import Any

from paraph.engine.records import Classifier, Command
from paraph.engine.runtime import actors
from paraph.engine.runtime.scope import Scope
from paraph.engine.runtime.state import Branch
from paraph.engine.runtime.step import Step
from paraph.engine.scheme.model import Transition


def command_transitions(step: Step, branch: Branch) -> list[Transition]:
    if step.is_halted:
        return []
    return [each for each in step.activity(branch).transitions if each.command is not None]


def as_command(step: Step, branch: Branch, transition: Transition, absent: str | None) -> Command:
    assert branch.wait and transition.command is not None
    classifier = Classifier(transition.classifier)
    return Command(transition.command, branch.wait.id, step.deployment.key, classifier, absent)


async def may_take(
    scope: Scope, transition: Transition, actor: str, represented: str, is_admin: bool = False
) -> bool:
    """Allow is checked for the represented identity, and restrict for both."""
    allow = transition.allow
    assert allow
    if not (actor == represented or is_admin or represented in scope.step.state.participants):
        allow = actors.without_anyone(allow)  # a substitute cannot bring in a stranger
    if not (allow and await actors.permitted(scope, allow, transition.restrict, {represented})):
        return False
    if actor == represented:
        return True
    fit = actors.unrestricted if is_admin else actors.fit_to_take_over
    return bool(await fit(scope, transition.restrict, {actor}))


async def available(step: Step, identity_id: str, check_conditions: bool) -> list[Command]:
    """What the identity may execute now, in their own right or else as a substitute."""
    found: dict[tuple[str, str], Command] = {}
    for represented in (identity_id, *step.directory.represented_by(identity_id)):
        step.actor, step.represented = identity_id, represented
        for branch, wait in step.state.waits():
            scope = Scope(step, branch)
            for transition in command_transitions(step, branch):
                key = wait.id, transition.command or ""
                if key in found or not await may_take(scope, transition, identity_id, represented):
                    continue
                if not check_conditions or await could_hold(scope, transition):
                    absent = None if represented == identity_id else represented
                    found[key] = as_command(step, branch, transition, absent)
    return list(found.values())


async def could_hold(scope: Scope, transition: Transition) -> bool:
    """A condition that may read the command's inputs cannot be judged before they are given."""
    assert transition.command is not None
    step = scope.step
    if transition.if_ is None:
        return True
    scope = BeforeInputs(step, scope.branch, step.deployment.command(transition.command).inputs)
    step.command, before = transition.command, step.command
    try:
        return await scope.satisfies(transition.if_)
    except ReadsInput:
        return True
    finally:
        step.command = before


class ReadsInput(BaseException):
    """Not an Exception, so that it passes through the evaluator's own error handling."""


class BeforeInputs(Scope):
    def __init__(self, step: Step, branch: Branch, inputs: Collection[str]) -> None:
        super().__init__(step, branch)
        self._comment = step.scheme.history.comment_parameter
        self._inputs = {*inputs} - {self._comment}

    def lookup(self, name: str) -> Any:
        if name == self._comment or name in self._inputs or (self._inputs and name == "parameters"):
            raise ReadsInput
        return super().lookup(name)

    async def ask_plugin(self, name: str, argument: Any) -> bool:
        if self._inputs:  # there is no telling which parameters a plugin reads
            raise ReadsInput
        return await super().ask_plugin(name, argument)
