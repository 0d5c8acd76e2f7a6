"""GraphQL over HTTP, written straight to ASGI because every query takes this way."""

from collections.abc import Callable

import msgspec
from graphql import OperationType
from starlette.datastructures import QueryParams
from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from paraph.engine.errors import InvalidInput, LimitExceeded, ParaphError
from paraph.execution.executor import Request
from paraph.server.api import Answer, Api
from paraph.server.errors import report
from paraph.server.sse import EventStreams

JSON = b"application/json"
GRAPHQL_JSON = b"application/graphql-response+json"
# With plain JSON a well-formed request always gets 200. The newer media type tells more.
STATUS = {"UNAUTHENTICATED": 401, "FORBIDDEN": 403, "UNAVAILABLE": 503, "INTERNAL": 500}

_decode = msgspec.json.Decoder(Request).decode
_encode = msgspec.json.Encoder().encode


class Refused(Exception):
    """The HTTP request is not a GraphQL request."""

    def __init__(self, status: int, reason: str | ParaphError) -> None:
        self.status = status
        self.error = InvalidInput.at("", reason) if isinstance(reason, str) else reason


class HttpEndpoint:
    def __init__(self, api: Api, streams: EventStreams, page: Callable[[], Response]) -> None:
        self._api = api
        self._streams = streams
        self._page = page

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        accept = headers.get(b"accept", b"")
        posted = scope["method"] == "POST"
        if not posted and (b"text/html" in accept or not scope["query_string"]):
            return await self._page()(scope, receive, send)
        media_type = GRAPHQL_JSON if GRAPHQL_JSON in accept else JSON
        streaming = b"text/event-stream" in accept
        status = 200
        try:
            request = await self._body(headers, receive) if posted else _from_url(scope)
            prepared = self._api.prepare(request)
            if prepared.kind is OperationType.MUTATION and not posted:
                raise Refused(405, "Send a mutation by POST.")
            if prepared.kind is OperationType.SUBSCRIPTION and not streaming:
                raise Refused(
                    406, "A subscription needs a WebSocket, or Accept: text/event-stream."
                )
        except Refused as refusal:
            answer: Answer = {"errors": report(refusal.error)}
            status = refusal.status
        except Exception as error:
            answer = {"errors": report(error)}
            if streaming:
                return await self._streams.refuse(answer, send)
        else:
            if streaming:
                return await self._streams.serve(prepared, HTTPConnection(scope), receive, send)
            answer = await self._api.answer(prepared, HTTPConnection(scope))
        if status == 200 and media_type is GRAPHQL_JSON and "data" not in answer:
            status = STATUS.get(answer["errors"][0]["extensions"]["code"], 400)
        return await _respond(send, status, media_type, _encode(answer))

    async def _body(self, headers: dict[bytes, bytes], receive: Receive) -> Request:
        # No browser sends this type to another origin without asking first. That stops forged
        # requests where a host signs in by cookie.
        if headers.get(b"content-type", b"").partition(b";")[0].strip().lower() != JSON:
            raise Refused(415, "Send the request with Content-Type: application/json.")
        limit = self._api.limits.request_bytes
        body = bytearray()
        more = fits = int(headers.get(b"content-length", 0)) <= limit
        while more and fits:
            message = await receive()
            body += message.get("body", b"")
            more, fits = message.get("more_body", False), len(body) <= limit
        if not fits:
            raise Refused(413, LimitExceeded("The request is too large.", "request_bytes", limit))
        try:
            return _decode(body.removeprefix(b"\xef\xbb\xbf"))
        except (ValueError, RecursionError) as error:
            raise _malformed(error) from None


def _from_url(scope: Scope) -> Request:
    try:
        given = {
            name: msgspec.json.decode(value) if name in ("variables", "extensions") else value
            for name, value in QueryParams(scope["query_string"]).items()
            if value
        }
        return msgspec.convert(given, Request)
    except (ValueError, RecursionError) as error:
        raise _malformed(error) from None


def _malformed(error: Exception) -> Refused:
    reason = "It is nested too deeply" if isinstance(error, RecursionError) else error
    return Refused(400, f'Send JSON such as {{"query": "...", "variables": {{}}}}. {reason}.')


async def _respond(send: Send, status: int, media_type: bytes, body: bytes) -> None:
    headers = [
        (b"content-type", media_type + b"; charset=utf-8"),
        (b"content-length", b"%d" % len(body)),
        (b"cache-control", b"no-store"),
    ]
    if status == 401:
        headers.append((b"www-authenticate", b"Bearer"))
    elif status == 405:
        headers.append((b"allow", b"POST"))
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
