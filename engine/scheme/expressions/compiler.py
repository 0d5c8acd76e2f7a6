"""Turns terms into closures, once for each text, and runs them."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, Protocol

from paraph.engine.errors import ExecutionFailed, did_you_mean
from paraph.engine.scheme.expressions.library import (
    DIRECTORY_FUNCTIONS,
    FUNCTIONS,
    MACROS,
    METHODS,
    Builtin,
)
from paraph.engine.scheme.expressions.syntax import Term, parse
from paraph.engine.scheme.expressions.values import (
    OPERATORS,
    Budget,
    Fault,
    boolean,
    copied,
    excerpt,
    kind,
    member,
)

# .NET spells the same methods with a capital.
METHODS_BY_LOWER_CASE = {name.lower(): method for name, method in METHODS.items()}


class Scope(Protocol):
    """What an expression can read."""

    @property
    def max_steps(self) -> int: ...

    def lookup(self, name: str) -> Any:
        """The value of a name. Raises KeyError for an unknown one."""

    def call(self, function: str, identity_or_group: str) -> Any:
        """The result of `user`, `managers` or `members`."""


class Run(Budget):
    """One evaluation, or all those of one template."""

    __slots__ = ("scope", "variables")

    def __init__(self, scope: Scope) -> None:
        self.left = self.limit = scope.max_steps
        self.scope = scope
        self.variables: dict[int, Any] = {}  # of the macros, by how deep each is nested

    def value_of(self, source: str, finish: Callable[["Run", Any], Any]) -> Any:
        try:
            code, size = compiled(source)
            self.spend(size)
            return finish(self, code(self))
        except Fault as fault:
            raise ExecutionFailed(f"The expression `{excerpt(source)}` failed. {fault}") from None


Code = Callable[[Run], Any]
Variables = tuple[str, ...]


def evaluate(text: str, scope: Scope) -> Any:
    return Run(scope).value_of(text, copied)


def holds(text: str, scope: Scope) -> bool:
    return bool(Run(scope).value_of(text, lambda _, value: boolean(value)))


@lru_cache(maxsize=8192)
def compiled(source: str) -> tuple[Code, int]:
    tree = parse(source)
    return _compile(tree, ()), tree.size


def is_macro(term: Term) -> bool:
    return term.kind == "method" and term.value.lower() in MACROS


def _compile(term: Term, variables: Variables) -> Code:
    if is_macro(term):
        return _macro(term, variables)
    value, parts = term.value, [_compile(part, variables) for part in term.parts]
    match term.kind:
        case "literal":
            return lambda run: value
        case "name":
            return _name(value, variables)
        case "brackets":
            return parts[0]
        case "member":
            owner, key = parts
            return lambda run: member(owner(run), key(run))
        case "list":
            return lambda run: [part(run) for part in parts]
        case "object":
            return lambda run: {key: part(run) for key, part in zip(value, parts, strict=True)}
        case "not":
            return lambda run: not boolean(parts[0](run))
        case "and" | "or":
            return _logic(parts, decisive=term.kind == "or")
        case "choice":
            test, then, otherwise = parts
            return lambda run: then(run) if boolean(test(run)) else otherwise(run)
        case "chain":
            return _chain(value, parts)
        case "method":
            if (method := METHODS_BY_LOWER_CASE.get(value.lower())) is None:
                raise Fault(_unknown("method", value, [*METHODS, *MACROS]))
            return _call(value, method, parts, receivers=1)
        case _:
            return _call(value, _function(value), parts, receivers=0)


def _unknown(what: str, name: str, choices: list[str]) -> str:
    hint = did_you_mean(name, choices) or f" The {what}s are {', '.join(choices)}."
    return f"There is no {what} '{excerpt(name)}'.{hint}"


def _name(name: str, variables: Variables) -> Code:
    if name in variables:
        level = max(level for level, variable in enumerate(variables) if variable == name)
        return lambda run: run.variables[level]

    def look_up(run: Run) -> Any:
        try:
            return run.scope.lookup(name)
        except KeyError:
            raise Fault(f"Nothing is named '{excerpt(name)}'.") from None

    return look_up


def _logic(parts: list[Code], decisive: bool) -> Code:
    def decide(run: Run) -> bool:
        for part in parts:
            if boolean(part(run)) is decisive:
                return decisive
        return not decisive

    return decide


def _chain(signs: list[str], parts: list[Code]) -> Code:
    first = parts[0]
    rest = [(OPERATORS[sign], part) for sign, part in zip(signs, parts[1:], strict=True)]

    def fold(run: Run) -> Any:
        value = first(run)
        for apply, part in rest:
            value = apply(run, value, part(run))
        return value

    return fold


def _function(name: str) -> Builtin:
    if name in FUNCTIONS:
        return FUNCTIONS[name]
    if name not in DIRECTORY_FUNCTIONS:
        raise Fault(_unknown("function", name, [*FUNCTIONS, *DIRECTORY_FUNCTIONS]))

    def ask_directory(run: Run, key: Any) -> Any:
        if key == "" or type(key) not in (str, int):
            raise Fault(f"{name}() needs an id, not {'empty text' if key == '' else kind(key)}.")
        found = run.scope.call(name, str(key))
        run.spend(len(found) if isinstance(found, list) else 1)
        return found

    return Builtin(ask_directory, ((object,),))


def _call(name: str, builtin: Builtin, parts: list[Code], receivers: int) -> Code:
    apply, takes, optional = builtin
    if not len(takes) - optional <= len(parts) <= len(takes):
        wanted = ("no arguments", "one argument")[len(takes) - receivers]
        raise Fault(f"{name}() takes {wanted}, not {len(parts) - receivers}.")

    def call(run: Run) -> Any:
        arguments = [part(run) for part in parts]
        for argument, types in zip(arguments, takes, strict=False):
            if not isinstance(argument, types):
                raise Fault(f"{name}() does not work with {kind(argument)}.")
        return apply(run, *arguments)

    return call


def _macro(term: Term, variables: Variables) -> Code:
    name, level = term.value, len(variables)
    if len(term.parts) != 3 or term.parts[1].kind != "name":
        raise Fault(f"Write {name}(item, expression), where the expression reads the item.")
    owner, variable, body = term.parts
    source, each = _compile(owner, variables), _compile(body, (*variables, variable.value))
    gather, cost = MACROS[name.lower()], body.size

    def results(run: Run, items: list[Any]) -> Iterator[Any]:
        for item in items:
            run.spend(cost)
            run.variables[level] = item
            yield each(run)

    def expand(run: Run) -> Any:
        if not isinstance(items := source(run), list):
            raise Fault(f"{name}() needs a list, not {kind(items)}.")
        return gather(items, results(run, items))

    return expand
