"""The way of a request between any transport and the executor: sign-in, context, errors."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from graphql import OperationType
from starlette.requests import HTTPConnection

from paraph.engine.access import Caller
from paraph.engine.engine import Engine
from paraph.engine.errors import Unavailable
from paraph.engine.node.stopping import stop
from paraph.execution.executor import Executor, Prepared, Result
from paraph.resolvers.context import Context
from paraph.schema.roots import schema
from paraph.server import metrics
from paraph.server.auth import Authenticate, expired, signed_in
from paraph.server.errors import report

# A GraphQL response. One without `data` is a refusal of the whole request.
Answer = dict[str, Any]
RECHECK_SECONDS = 60


class Api:
    def __init__(self, engine: Engine, authenticate: Authenticate) -> None:
        self.limits = engine.limits
        self.sign_in = partial(signed_in, authenticate)
        self._engine = engine
        self._executor = Executor(schema, engine.limits)
        self.prepare = self._executor.prepare

    async def answer(self, prepared: Prepared, connection: HTTPConnection) -> Answer:
        """Runs a query or a mutation."""
        started = time.perf_counter()
        caller = None
        try:
            if prepared.is_introspection:
                return _answer(await self._executor.execute(prepared, _no_context), None)
            caller = (await self.sign_in(connection)).caller
            result = await self._executor.execute(prepared, partial(self._context, caller))
        except Exception as error:
            return {"errors": report(error, caller)}
        metrics.seconds(prepared.plan.roots[0].name).observe(time.perf_counter() - started)
        return _answer(result, caller)

    async def stream(
        self,
        prepared: Prepared,
        connection: HTTPConnection,
        send: Callable[[Answer], Awaitable[None]],
    ) -> Answer | None:
        """Runs any operation, and sends its results. Returns the refusal that ended it, if any."""
        if prepared.kind is OperationType.SUBSCRIPTION:
            return await self._subscribe(prepared, connection, send)
        answering = asyncio.ensure_future(self.answer(prepared, connection))
        try:
            answer = await asyncio.shield(answering)
        except asyncio.CancelledError:
            # Once accepted, a mutation finishes, even if its client or the server is leaving.
            if prepared.kind is OperationType.QUERY:
                answering.cancel()
            await asyncio.wait([answering])
            raise
        if "data" not in answer:
            return answer
        await send(answer)
        return None

    async def _subscribe(
        self,
        prepared: Prepared,
        connection: HTTPConnection,
        send: Callable[[Answer], Awaitable[None]],
    ) -> Answer:
        try:
            sign_in = await self.sign_in(connection)
        except Exception as error:
            return {"errors": report(error)}
        caller = sign_in.caller

        async def deliver(result: Result) -> None:
            metrics.events.inc()
            await send(_answer(result, caller))

        async def new_context() -> Context:
            # One session serves throughout: the engine brings it up to date with each event.
            return Context(session, self.limits)

        metrics.subscriptions.inc()
        try:
            async with asyncio.timeout(min(sign_in.expires - time.time(), 10**9)):
                session = await self._engine.session(caller)
                following = self._executor.subscribe(prepared, new_context, deliver)
                if sign_in.expires < math.inf:
                    await following
                else:
                    await self._while_signed_in(asyncio.create_task(following), caller, connection)
            # Were it to complete, a client would take it that there is nothing more to come.
            raise Unavailable("The server is stopping. Subscribe again from the last cursor.")
        except Exception as error:
            return {"errors": report(expired() if type(error) is TimeoutError else error, caller)}
        finally:
            metrics.subscriptions.dec()

    async def _while_signed_in(
        self, following: asyncio.Task[None], caller: Caller, connection: HTTPConnection
    ) -> None:
        """A host's sign-in that names no end can end all the same, so the host is asked again."""
        try:
            while not (await asyncio.wait([following], timeout=RECHECK_SECONDS))[0]:
                if (await self.sign_in(connection)).caller != caller:
                    raise expired()
            following.result()
        finally:
            await stop(following)

    async def _context(self, caller: Caller) -> Context:
        return Context(await self._engine.session(caller), self.limits)


async def _no_context() -> None:
    return None


def _answer(result: Result, caller: Caller | None) -> Answer:
    if not result.errors:
        return {"data": result.data}
    errors = [entry for error in result.errors for entry in report(error, caller)]
    return {"data": result.data, "errors": errors}
