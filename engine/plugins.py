"""The host's Python: rules, conditions, actions and jobs that schemes refer to by name."""

import asyncio
import inspect
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, TypeVar

from paraph.engine.errors import ExecutionFailed
from paraph.engine.scheme.load import KnownNames
from paraph.engine.scheme.model import Rule, Scheme

log = logging.getLogger(__name__)

Function = TypeVar("Function", bound=Callable[..., Any])
THREADS_PER_FUNCTION = 32


@dataclass
class ProcessView:
    """What a plugin is told of a process. Only an action's changes to `parameters` are kept."""

    id: str
    tenant: str
    scheme: str
    parameters: dict[str, Any]
    activity: str
    started_by: str
    identity_id: str | None
    impersonated_identity_id: str | None
    is_prediction: bool
    comment: str | None = None


@dataclass(frozen=True)
class Job:
    """One attempt at a job. `key` is the same on every attempt: use it to act only once."""

    key: str
    name: str
    argument: Any
    attempt: int
    process: ProcessView


class Hook:
    """One function of a plugin."""

    def __init__(self, kind: str, name: str, function: Callable[..., Any]) -> None:
        self.label = f"The {kind} '{name}'"
        self._function = function
        # A pool for each function, so that one that hangs takes no threads from the others.
        self._pool = ThreadPoolExecutor(THREADS_PER_FUNCTION, f"paraph-{name}")

    async def __call__(self, seconds: float, *arguments: Any) -> Any:
        # An argument may be a part of the scheme or of the parameters, which are not its to change.
        own = [deepcopy(each) if isinstance(each, dict | list) else each for each in arguments]
        try:
            async with asyncio.timeout(seconds) as limit:
                return await self._run(own)
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise  # the call itself was given up, as against something that the plugin awaited
            if limit.expired():
                raise ExecutionFailed(f"{self.label} took over {seconds:g} seconds.") from None
            log.warning("%s failed", self.label, exc_info=error)
            raise ExecutionFailed(
                f"{self.label} failed.", f"{type(error).__name__}: {error}"[:2_000]
            ) from error

    async def _run(self, arguments: list[Any]) -> Any:
        if inspect.isasyncgenfunction(self._function):
            return [each async for each in self._function(*arguments)]
        if inspect.iscoroutinefunction(self._function):
            return _drained(await self._function(*arguments))
        loop = asyncio.get_running_loop()
        result = await loop.run_in_executor(self._pool, self._run_in_thread, arguments)
        return _drained(await result) if inspect.isawaitable(result) else result

    def _run_in_thread(self, arguments: list[Any]) -> Any:
        try:
            return _drained(self._function(*arguments))
        except StopIteration as error:  # a future cannot carry one, and would never finish
            raise RuntimeError("StopIteration") from error


def _drained(result: Any) -> Any:
    """A generator's body has not run yet, and must run where the function does."""
    return list(result) if isinstance(result, Iterator) else result


class Plugin:
    """A set of named functions, each sync or async. Register them with the decorators.

    With `rules_for`, its rules serve only the schemes of those names.
    """

    def __init__(self, *, rules_for: str | Iterable[str] | None = None) -> None:
        names = [rules_for] if isinstance(rules_for, str) else rules_for
        self.rules_for = None if names is None else frozenset(names)
        self.hooks: dict[tuple[str, str], Hook] = {}

    def identities(self, name: str) -> Callable[[Function], Function]:
        """`(process, value) -> ids`: whom a rule names."""
        return self._register("rule", name)

    def check(self, name: str) -> Callable[[Function], Function]:
        """`(process, identity_id, value) -> bool`: whether one identity passes a rule."""
        return self._register("rule check", name)

    def condition(self, name: str) -> Callable[[Function], Function]:
        """`(process, argument) -> bool`."""
        return self._register("condition", name)

    def action(self, name: str) -> Callable[[Function], Function]:
        """`(process, argument)`: changes `process.parameters` and nothing else. May run twice."""
        return self._register("action", name)

    def job(self, name: str) -> Callable[[Function], Function]:
        """`(job) -> JSON`: an outside effect. Runs after the commit, at least once."""
        return self._register("job", name)

    def _register(self, kind: str, name: str) -> Callable[[Function], Function]:
        if not isinstance(name, str):
            raise TypeError(f'Give the {kind} a name, as in @plugin.condition("HasBudget").')

        def register(function: Function) -> Function:
            if (kind, name) in self.hooks:
                raise ValueError(f"This plugin already has the {kind} '{name}'.")
            self.hooks[kind, name] = Hook(kind, name, function)
            return function

        return register


@dataclass(frozen=True)
class PluginRule:
    identities: Hook | None
    check: Hook | None
    schemes: frozenset[str] | None  # None for all


class SearchOrder(StrEnum):
    """Where a rule's name is looked up first: the scheme, the global rules or the plugins."""

    LOCAL_GLOBAL_PLUGIN = "local,global,plugin"
    LOCAL_PLUGIN_GLOBAL = "local,plugin,global"
    GLOBAL_LOCAL_PLUGIN = "global,local,plugin"
    GLOBAL_PLUGIN_LOCAL = "global,plugin,local"
    PLUGIN_LOCAL_GLOBAL = "plugin,local,global"
    PLUGIN_GLOBAL_LOCAL = "plugin,global,local"


class Extensions:
    """All that the operator adds to schemes. Of two plugins with one name, the first wins."""

    def __init__(
        self, plugins: Iterable[Plugin], global_rules: Mapping[str, Rule], order: SearchOrder
    ) -> None:
        self._global_rules = global_rules
        self._order = order.split(",")
        self._hooks: dict[tuple[str, str], Hook] = {}
        self._rules: dict[str, list[PluginRule]] = {}
        for plugin in plugins:
            self._hooks = plugin.hooks | self._hooks
            for name in {name for kind, name in plugin.hooks if kind.startswith("rule")}:
                both = plugin.hooks.get(("rule", name)), plugin.hooks.get(("rule check", name))
                self._rules.setdefault(name, []).append(PluginRule(*both, plugin.rules_for))

    def has(self, kind: str, name: str) -> bool:
        return (kind, name) in self._hooks

    def hook(self, kind: str, name: str) -> Hook:
        if not self.has(kind, name):
            raise ExecutionFailed(f"No plugin of this server supplies the {kind} '{name}'.")
        return self._hooks[kind, name]

    def rule(self, name: str, scheme: Scheme) -> Rule | PluginRule | None:
        supplied = (
            rule
            for rule in self._rules.get(name, ())
            if rule.schemes is None or scheme.name in rule.schemes
        )
        places: dict[str, Rule | PluginRule | None] = {
            "local": scheme.rules.get(name),
            "global": self._global_rules.get(name),
            "plugin": next(supplied, None),
        }
        return next(filter(None, map(places.get, self._order)), None)

    @property
    def names(self) -> KnownNames:
        def named(wanted: str) -> frozenset[str]:
            return frozenset(name for kind, name in self._hooks if kind == wanted)

        rules = frozenset([*self._rules, *self._global_rules])
        return KnownNames(rules, named("condition"), named("action"), named("job"))
