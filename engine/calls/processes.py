"""Starting processes, and acting on them."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any
from uuid import uuid4

from paraph.engine.access import ADMIN, SERVICE
from paraph.engine.calls.base import Calls
from paraph.engine.deployment import Deployment
from paraph.engine.errors import (
    AlreadyExists,
    Conflict,
    ExecutionFailed,
    Forbidden,
    InvalidInput,
    NotFound,
    did_you_mean,
)
from paraph.engine.keys import new_key
from paraph.engine.node.stepper import Call
from paraph.engine.node.tenants import Tenant
from paraph.engine.records import Preview, PreviewStage, Process
from paraph.engine.runtime import actors, edits, execution, lifecycle
from paraph.engine.runtime.prediction import Prediction
from paraph.engine.runtime.scope import Scope
from paraph.engine.runtime.state import Branch, Case, State
from paraph.engine.runtime.step import Step
from paraph.engine.values import check_id, check_object, check_text

Parameters = dict[str, Any] | None


class Processes(Calls):
    async def start(
        self,
        scheme: str,
        parameters: Parameters = None,
        *,
        id: str | None = None,
        on_behalf_of: str | None = None,
        idempotency_key: str | None = None,
    ) -> Process:
        given = check_object(parameters, "parameters", self._limits)
        check_id(id, "id", self._limits)
        check_id(scheme, "scheme", self._limits)
        check_id(on_behalf_of, "onBehalfOf", self._limits)
        call = self._call(id, idempotency_key, "start", scheme, id, given, on_behalf_of)
        call.create = partial(self._new_case, scheme, id, on_behalf_of)

        async def act(step: Step) -> None:
            await self._prepare(step, given)
            await lifecycle.start(step)

        try:
            return await self._run(call, act)
        except AlreadyExists:
            # Someone who may not start a process must not learn which ids are taken.
            await self._prepare(await self._draft(scheme, on_behalf_of), given)
            raise

    async def preview(
        self, scheme: str, parameters: Parameters = None, *, on_behalf_of: str | None = None
    ) -> Preview:
        given = check_object(parameters, "parameters", self._limits)
        check_id(on_behalf_of, "onBehalfOf", self._limits)
        check_id(scheme, "scheme", self._limits)
        step = await self._draft(scheme, on_behalf_of)
        await self._prepare(step, given)
        prediction = await Prediction(step).run()
        stages = [PreviewStage(row.initial_state, row.allowed_to) for row in prediction.rows]
        return Preview(stages, prediction.is_complete)

    async def can_start(self, deployment: Deployment) -> bool:
        """True also when only the parameters can tell."""
        step, who = await self._draft(deployment.name), deployment.scheme.starters
        scope = Scope(step, step.root)
        if who and any(actors.definition(scope, each).rule == "parameter" for each in who.actors):
            return True
        try:
            return await self._is_starter(step)
        except ExecutionFailed:
            return True

    async def _draft(self, scheme: str, on_behalf_of: str | None = None) -> Step:
        """A process that is not started, and never stored."""
        case = self._new_case(scheme, None, on_behalf_of, self._tenant)
        return await self._node.stepper.begin(self._tenant, case, self._caller.identity_id)

    def _new_case(
        self, scheme: str, id: str | None, on_behalf_of: str | None, tenant: Tenant
    ) -> Case:
        if (deployment := tenant.newest(scheme)) is None:
            hint = did_you_mean(scheme, tenant.all_schemes)
            raise NotFound(f"There is no scheme '{scheme:.100}'.{hint or ' Deploy it first.'}")
        me, now = self._caller.identity_id, self._node.clock.now()
        process = Process(
            new_key(),
            tenant.name,
            id or str(uuid4()),
            deployment.key,
            scheme,
            on_behalf_of or me,
            now,
            {},
        )
        return Case(process, State(me, branches=[Branch(0, deployment.scheme.initial)]))

    async def _prepare(self, step: Step, given: dict[str, Any]) -> None:
        me, starter = self._caller.identity_id, step.process.started_by
        if starter != me and step.directory.substitute(starter) != me:
            self._caller.require(SERVICE, "Starting a process for someone else")
        step.represent(starter)
        if step.scheme.starters is None:
            self._caller.require(
                SERVICE, f"Starting '{step.scheme.name}', which names no starters,"
            )
        lifecycle.prepare(step, given)
        if not await self._is_starter(step):
            raise Forbidden(f"'{starter}' is not among the starters of '{step.scheme.name}'.")

    async def _is_starter(self, step: Step) -> bool:
        who, starter = step.scheme.starters, {step.process.started_by}
        if (who and actors.is_anyone(who)) or self._caller.has(SERVICE):
            return True
        return who is not None and bool(await actors.passing(Scope(step, step.root), who, starter))

    async def execute(
        self,
        process_id: str,
        command: str,
        parameters: Parameters = None,
        *,
        comment: str | None = None,
        on_behalf_of: str | None = None,
        wait_id: str | None = None,
        idempotency_key: str | None = None,
    ) -> Process:
        given = check_object(parameters, "parameters", self._limits)
        check_text(command, "command", self._limits)
        check_text(comment, "comment", self._limits)  # before it is digested
        check_id(on_behalf_of, "onBehalfOf", self._limits)
        check_id(wait_id, "waitId", self._limits)
        what = process_id, command, given, comment, on_behalf_of, wait_id
        call = self._call(process_id, idempotency_key, "execute", *what)
        call.binds_on_arrival = not wait_id

        async def act(step: Step) -> None:
            waits = [wait_id] if wait_id else call.waits_on_arrival
            await execution.execute(step, self._caller, command, given, on_behalf_of, waits)

        return await self._run(call, act, comment)

    async def set_parameters(
        self,
        process_id: str,
        parameters: Parameters,
        *,
        comment: str | None = None,
        on_behalf_of: str | None = None,
        expected_version: int | None = None,
    ) -> Process:
        self._caller.require(SERVICE, "Editing parameters")
        given = check_object(parameters, "parameters", self._limits)
        check_id(on_behalf_of, "onBehalfOf", self._limits)

        async def act(step: Step) -> None:
            if expected_version not in (None, version := step.process.version):
                raise Conflict(
                    f"The process is at version {version}, not {expected_version}. Read it again."
                )
            step.represent(on_behalf_of or self._caller.identity_id)
            await edits.set_parameters(step, given)

        return await self._run(self._call(process_id), act, comment)

    async def set_state(
        self,
        process_id: str,
        state: str,
        *,
        prevent_execution: bool = False,
        comment: str | None = None,
    ) -> Process:
        self._caller.require(ADMIN, "Setting the state")
        check_text(state, "state", self._limits)
        act = partial(lifecycle.set_state, state=state, executes=not prevent_execution)
        return await self._run(self._call(process_id), act, comment)

    async def cancel(self, process_id: str, comment: str | None = None) -> Process:
        async def act(step: Step) -> None:
            if self._caller.identity_id not in step.starters:
                self._caller.require(SERVICE, "Cancelling someone else's process")
            lifecycle.cancel(step)

        return await self._run(self._call(process_id), act, comment)

    async def add_comment(self, process_id: str, comment: str) -> Process:
        if not comment.strip():
            raise InvalidInput.at("comment", "It cannot be empty.")

        async def act(step: Step) -> None:
            await self._require_voice(step, "Commenting")
            lifecycle.add_comment(step)

        return await self._run(self._call(process_id), act, comment)

    async def refresh_inbox(self, process_id: str) -> Process:
        self._caller.require(SERVICE, "Refreshing an inbox")
        return await self._run(self._call(process_id), lifecycle.refresh)

    async def retry(self, process_id: str) -> Process:
        self._caller.require(ADMIN, "Retrying a process")
        return await self._run(self._call(process_id), lifecycle.retry)

    async def _run(
        self, call: Call, act: Callable[[Step], Awaitable[None]], comment: str | None = None
    ) -> Process:
        check_text(comment, "comment", self._limits)
        call.comment = comment
        step, _ = await self._node.stepper.run(call, act)
        return self._shown(step.process)
