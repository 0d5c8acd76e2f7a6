"""Runs an app under uvicorn."""

import errno
import signal
import socket
from collections.abc import Callable
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from paraph.engine.errors import InvalidInput
from paraph.settings import Settings


class WebSockets(WebSocketsSansIOProtocol):
    def shutdown(self) -> None:
        # For a client that has just said goodbye uvicorn would raise, and wait for no request.
        if not self.transport.is_closing():
            super().shutdown()


def listen(host: str, port: int) -> socket.socket:
    """Binding comes first, so that a second server stops before it touches the database."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address[:2], family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            reason = "The port is in use. Stop what uses it, or choose another with --port."
        else:
            reason = f"Cannot listen there: {getattr(error, 'strerror', error)}."
        raise InvalidInput.at(f"{host}:{port}", reason) from None
    # Connections inherit this. asyncio's own loop would not set it for a socket made this way.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def configure(
    app: ASGIApp | Callable[[], ASGIApp], settings: Settings, **options: Any
) -> uvicorn.Config:
    defaults: dict[str, Any] = {
        "lifespan": "off",
        "log_config": None,
        "access_log": False,  # the URL of a GET holds its variables
        "server_header": False,
        "proxy_headers": False,  # nothing here depends on a client's address
        "timeout_keep_alive": 75,  # longer than the idle time of common load balancers
        "timeout_graceful_shutdown": settings.shutdown_seconds,
        "ws": WebSockets,
        "ws_max_size": settings.limits.request_bytes,
        "ws_per_message_deflate": False,  # it nearly doubles the memory of a subscriber
    }
    return uvicorn.Config(app, **defaults | options)


async def serve_until_stopped(config: uvicorn.Config, listener: socket.socket) -> None:
    server = uvicorn.Server(config)
    # uvicorn raises the signal again as it returns, which would end us before the engine closes.
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, server.handle_exit)
    await server.serve([listener])
