"""What browsers load: the console and GraphiQL. Their URLs are relative, to suit any mount."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from string import Template
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope
from strawberry.http.websocket_origin import normalize_origin

from paraph.server import examples
from paraph.server.provider import Provider
from paraph.settings import Settings

CONSOLE = Path(__file__).parent.parent / "console"
GRAPHIQL = Path(__file__).with_name("graphiql.html")

POLICY = "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'"
NO_FRAMING = "frame-ancestors 'none'"
HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": f"{POLICY}; {NO_FRAMING}",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
PRIVATE = HEADERS | {"Cache-Control": "no-store"}


class SampleIdentity(NamedTuple):
    """Someone whom a visitor of the demo may be."""

    id: str
    name: str
    roles: list[str]
    token: str


class ConsoleFiles(StaticFiles):
    def file_response(
        self,
        full_path: str | os.PathLike[str],
        stat_result: os.stat_result,
        scope: Scope,
        status_code: int = 200,
    ) -> Response:
        response = super().file_response(full_path, stat_result, scope, status_code)
        response.headers.update(HEADERS)
        return response


class Pages:
    def __init__(
        self, settings: Settings, provider: Provider | None, samples: Sequence[SampleIdentity]
    ) -> None:
        self._settings = settings
        self._provider = provider if settings.oidc_client_id else None
        self._samples = samples
        self._console = (CONSOLE / "index.html").read_bytes()
        self._graphiql = _graphiql(samples)

    async def console(self, request: Request) -> Response:
        addresses = await self._provider.addresses() if self._provider else []
        origins = dict.fromkeys(filter(None, map(_origin, addresses)))
        policy = "; ".join([POLICY, NO_FRAMING, " ".join(["connect-src 'self'", *origins])])
        return HTMLResponse(self._console, headers=HEADERS | {"Content-Security-Policy": policy})

    async def config(self, request: Request) -> Response:
        settings = self._settings
        oidc = {
            "issuer": settings.oidc_issuer,
            "clientId": settings.oidc_client_id,
            "scope": settings.oidc_scope,
            "audience": settings.oidc_audience,
        }
        demo = {"identities": [sample._asdict() for sample in self._samples]}
        config = {"oidc": oidc if self._provider else None, "demo": demo if self._samples else None}
        return JSONResponse(config, headers=PRIVATE)

    def graphiql(self) -> Response:
        return HTMLResponse(
            self._graphiql, headers=PRIVATE | {"Content-Security-Policy": NO_FRAMING}
        )


def _origin(address: str) -> str | None:
    scheme, host, *_ = urlsplit(address)
    return normalize_origin(f"{scheme}://{host}")


def _graphiql(samples: Sequence[SampleIdentity]) -> str:
    tokens = {sample.id: sample.token for sample in samples}

    def tab(example: examples.Example) -> dict[str, Any]:
        token = tokens.get(example.sample_identity, "PASTE-A-TOKEN")
        who = f"In the Headers pane is a token for {example.sample_identity}."
        hint = (
            who if samples else "In the Headers pane, paste the output of `paraph token YOUR-ID`."
        )
        headers = json.dumps({"Authorization": f"Bearer {token}"}, indent=2)
        return {"query": f"# {hint}\n{example.query}", "headers": headers}

    # The demo's tokens die with it, so its tabs are not brought back from an earlier visit.
    tabs = [tab(example) for example in (examples.IN_THE_DEMO if samples else examples.ANYWHERE)]
    options = json.dumps({"tabs": tabs, "remember": not samples}).replace("<", "\\u003c")
    return Template(GRAPHIQL.read_text("utf-8")).substitute(options=options)
