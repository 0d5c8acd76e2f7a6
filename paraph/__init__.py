"""Paraph: approvals and human tasks, with a live GraphQL API.

Names are imported on first use, so that a plugin or the engine does not load the server.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from paraph.assembly import ConfiguredEngine as ConfiguredEngine
    from paraph.engine.access import Caller as Caller
    from paraph.engine.clock import Clock as Clock
    from paraph.engine.engine import Engine as Engine
    from paraph.engine.errors import AlreadyExists as AlreadyExists
    from paraph.engine.errors import CommandNotAvailable as CommandNotAvailable
    from paraph.engine.errors import Conflict as Conflict
    from paraph.engine.errors import ExecutionFailed as ExecutionFailed
    from paraph.engine.errors import Forbidden as Forbidden
    from paraph.engine.errors import InvalidInput as InvalidInput
    from paraph.engine.errors import InvalidScheme as InvalidScheme
    from paraph.engine.errors import LimitExceeded as LimitExceeded
    from paraph.engine.errors import NotFound as NotFound
    from paraph.engine.errors import ParaphError as ParaphError
    from paraph.engine.errors import SetupError as SetupError
    from paraph.engine.errors import TaskNotPending as TaskNotPending
    from paraph.engine.errors import Unauthenticated as Unauthenticated
    from paraph.engine.errors import Unavailable as Unavailable
    from paraph.engine.limits import Limits as Limits
    from paraph.engine.plugins import Plugin as Plugin
    from paraph.server.app import create_app as create_app
    from paraph.server.auth import SignIn as SignIn
    from paraph.settings import Settings as Settings

_HOMES = {
    "Caller": "engine.access",
    "Clock": "engine.clock",
    "ConfiguredEngine": "assembly",
    "Engine": "engine.engine",
    "Limits": "engine.limits",
    "Plugin": "engine.plugins",
    "Settings": "settings",
    "SignIn": "server.auth",
    "create_app": "server.app",
} | dict.fromkeys(
    (
        "AlreadyExists",
        "CommandNotAvailable",
        "Conflict",
        "ExecutionFailed",
        "Forbidden",
        "InvalidInput",
        "InvalidScheme",
        "LimitExceeded",
        "NotFound",
        "ParaphError",
        "SetupError",
        "TaskNotPending",
        "Unauthenticated",
        "Unavailable",
    ),
    "engine.errors",
)

if not TYPE_CHECKING:  # so that a type checker still reports a misspelt name
    __all__ = sorted(_HOMES)

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'paraph' has no attribute '{name}'")
        return getattr(import_module(f"paraph.{_HOMES[name]}"), name)
