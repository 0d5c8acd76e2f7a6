"""Errors in GraphQL's form, each with a code."""

from typing import Any

from graphql import GraphQLError

from paraph.engine.access import Caller
from paraph.engine.errors import Invalid, InvalidInput
from paraph.execution.documents import BadRequest
from paraph.resolvers.errors import explain
from paraph.server import metrics


def report(error: Exception, caller: Caller | None = None) -> list[dict[str, Any]]:
    errors = error.errors if isinstance(error, BadRequest) else [error]
    return [_entry(each, caller, mistake=isinstance(error, BadRequest)) for each in errors]


def _entry(error: Exception, caller: Caller | None, *, mistake: bool) -> dict[str, Any]:
    entry: dict[str, Any] = {}
    if isinstance(error, GraphQLError):
        entry, cause = dict(error.formatted), error.original_error
        # An argument's error points at its place in the document. One from serializing does not.
        if mistake or (isinstance(cause, GraphQLError) and cause.nodes):
            error = InvalidInput.at("", error.message)
        elif cause:
            error = cause
    told = explain(error, caller)
    metrics.errors.labels(told.code).inc()
    extensions: dict[str, Any] = {"code": told.code}
    if isinstance(error, Invalid):
        extensions["problems"] = [
            {"path": each.path, "message": each.message}
            | ({"line": each.line} if each.line else {})
            for each in error.problems
        ]
    if told.request_id:
        extensions["requestId"] = told.request_id
    return entry | {"message": told.message, "extensions": extensions}
