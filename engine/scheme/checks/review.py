"""The findings on one scheme, and the checks of values that occur all over it."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any

from paraph.engine.errors import ExecutionFailed, LimitExceeded, did_you_mean
from paraph.engine.limits import Limits
from paraph.engine.scheme.checks.outlines import UNKNOWN, Outline, names_of
from paraph.engine.scheme.checks.reading import Names, Reading
from paraph.engine.scheme.document import Path, dotted, walk
from paraph.engine.scheme.expressions.allowance import Allowance
from paraph.engine.scheme.expressions.compiler import compiled
from paraph.engine.scheme.expressions.syntax import TooDeep, parse
from paraph.engine.scheme.expressions.templates import pieces
from paraph.engine.scheme.expressions.values import Fault, excerpt
from paraph.engine.scheme.graph import reachable_depths
from paraph.engine.scheme.model import ANYONE, RESERVED_NAMES, STARTER, Condition, Scheme, Who
from paraph.engine.scheme.times import parse_duration, parse_moment
from paraph.engine.values import UNSTORABLE

KINDS_OF_ACTOR = ("/users/", "/groups/", "/agents/")
# Each search for a near spelling reads every name, so a huge wrong scheme gets only so many.
MOST_HINTS = 100


@dataclass(frozen=True)
class KnownNames:
    """What plugins and the operator's global rules supply."""

    rules: frozenset[str] = frozenset()
    conditions: frozenset[str] = frozenset()
    actions: frozenset[str] = frozenset()
    jobs: frozenset[str] = frozenset()


class Review:
    def __init__(self, scheme: Scheme, known: KnownNames | None, limits: Limits) -> None:
        self.scheme = scheme
        self.known = known
        self.limits = limits
        self.allowance = Allowance(limits)
        self.errors: list[tuple[Path, str]] = []
        self.warnings: list[tuple[Path, str]] = []
        self.depths = reachable_depths(scheme)
        self.names = names_of(scheme)
        self.reading = Reading(scheme.takes_any_parameter, self.hint)
        self._hints_left = MOST_HINTS

    def error(self, path: Path, message: str) -> None:
        self.errors.append((path, message))

    def hint(self, word: str, choices: Iterable[str]) -> str:
        self._hints_left -= 1
        return did_you_mean(word, choices) if self._hints_left >= 0 else ""

    def exactly_one(self, path: Path, forms: dict[str, Any], optional: bool = False) -> None:
        given = [f"`{key}`" for key, value in forms.items() if value not in (None, [], {}, False)]
        if len(given) > 1:
            self.error(path, f"{' and '.join(given)} cannot stand together. Keep one of them.")
        elif not given and not optional:
            self.error(path, f"Give one of {', '.join(f'`{key}`' for key in forms)}.")

    def label(self, path: Path, name: str | None) -> None:
        """A name that is stored and indexed."""
        if name is not None and not (name.strip() and len(name) <= self.limits.id_length):
            self.error(path, f"A name must have 1 to {self.limits.id_length} characters.")
        elif name and UNSTORABLE.search(name):
            self.error(path, "A name cannot hold NUL or half of a surrogate pair. Remove it.")

    def among(self, path: Path, what: str, name: str, names: Collection[str], remedy: str) -> None:
        if name not in names:
            hint = self.hint(name, names) or f" {remedy}"
            self.error(path, f"There is no {what} '{excerpt(name)}'.{hint}")

    def activity(self, path: Path, name: str | None) -> None:
        if name is not None:
            self.among(path, "activity", name, self.scheme.activities, "Add it to `activities`.")

    def unreserved(self, path: Path, name: str) -> None:
        if name in RESERVED_NAMES:
            self.error(path, f"'{name}' is one of Paraph's own names. Choose another.")

    def parameter(self, path: Path, name: str) -> None:
        self.label(path, name)
        self.unreserved(path, name)
        if not self.scheme.takes_any_parameter and name not in RESERVED_NAMES:
            declared = self.names["parameters"]["properties"]
            self.among(path, "parameter", name, declared, "Declare it under `parameters`.")

    def supplied(
        self, path: Path, what: str, name: str, pick: Callable[[KnownNames], Collection[str]]
    ) -> None:
        self.label(path, name)
        if self.known is not None and name not in (names := pick(self.known)):
            hint = self.hint(name, names) or " Load a plugin that does, with --plugin."
            self.error(path, f"No plugin supplies the {what} '{excerpt(name)}'.{hint}")

    def expression(self, path: Path, source: str | None, names: Names) -> Outline:
        if source is None:
            return UNKNOWN
        self.allowance.spend(source, dotted(path))
        try:
            if (tree := parse(source)).depth > self.limits.expression_depth:
                raise TooDeep
            compiled(source)
        except TooDeep:
            what = f"An expression at {dotted(path)} is nested too deep."
            raise LimitExceeded(what, "expression_depth", self.limits.expression_depth) from None
        except Fault as fault:
            self.error(path, f"Cannot read `{excerpt(source)}`. {fault}")
            return UNKNOWN
        outline = self.reading.outline(tree, names)
        while self.reading.faults:
            self.error(path, self.reading.faults.pop(0))
        return outline

    def template(self, path: Path, template: Any, names: Names) -> None:
        for place, value in walk(template, path):
            if is_template(value):
                try:
                    for source in pieces(value)[1::2]:
                        self.expression(place, source, names)
                except ExecutionFailed as unclosed:
                    self.error(place, str(unclosed))

    def condition(self, path: Path, condition: Condition | None, names: Names) -> None:
        if condition is None:
            return
        combined = {"all": condition.all, "any": condition.any}
        forms = {"expression": condition.expression, "condition": condition.condition}
        self.exactly_one(path, {**forms, **combined, "not": condition.not_})
        self.expression(path, condition.expression, names)
        if condition.condition is not None:
            place = (*path, "condition")
            self.supplied(place, "condition", condition.condition, lambda known: known.conditions)
        elif condition.argument is not None:
            self.error((*path, "argument"), "Only a plugin's `condition` takes this. Remove it.")
        self.template((*path, "argument"), condition.argument, names)
        self.condition((*path, "not"), condition.not_, names)
        for key, parts in combined.items():
            for number, part in enumerate(parts):
                self.condition((*path, key, number), part, names)

    def who(self, path: Path, who: Who | None, names: Names, anyone: bool = False) -> None:
        if who is None:
            return
        if not who.actors:
            self.error(path, "This names nobody. Give at least one actor.")
        self.exactly_one(path, {"any": who.any, "all": who.all}, optional=True)
        for number, actor in enumerate(who.actors):
            place = (*path, "all", number) if who.all else (*path, number)
            self.actor(place if len(who.actors) > 1 else path, actor, names, anyone)

    def actor(self, path: Path, actor: str, names: Names, anyone: bool = False) -> None:
        if actor.startswith(KINDS_OF_ACTOR):
            if not actor.split("/", 2)[2].strip():
                self.error(path, f"The id is missing. Write it after {actor}.")
            self.template(path, actor, names)
        elif actor == ANYONE:
            if not anyone:
                self.error(path, "`anyone` cannot stand here. Name a user, a group or an actor.")
        elif is_template(actor):
            remedy = "Write /users/{{ id }}, /groups/{{ name }} or /agents/{{ id }}."
            self.error(path, f"A template may give an actor's id but never its kind. {remedy}")
        elif actor != STARTER:
            remedy = "Declare it under `actors`, or write /users/ID, /groups/NAME or /agents/ID."
            choices = [*self.scheme.actors, STARTER, *([ANYONE] if anyone else [])]
            self.among(path, "actor", actor, choices, remedy)

    def value(self, path: Path, value: Any, names: Names, read: Callable[[Any], object]) -> None:
        """A template, or else a literal that `read` must take now as it will at run time."""
        if is_template(value):
            self.template(path, value, names)
        elif value is not None:
            try:
                read(value)
            except ExecutionFailed as refusal:
                self.error(path, excerpt(str(refusal), 300))


def is_template(value: Any) -> bool:
    return isinstance(value, str) and "{{" in value


def moment(value: Any) -> None:
    parse_moment(value, now=0)


def interval(value: Any) -> None:
    if not parse_duration(value):
        raise ExecutionFailed("This must be longer than zero.")


def is_count(value: Any, most: int) -> bool:
    """Other tools write 4 as 4.0 or "4"."""
    digits = str(value).removesuffix(".0")
    return digits.isdecimal() and len(digits) < 10 and 1 <= int(digits) <= most


def priority(value: Any) -> None:
    if not is_count(value, 5):
        raise ExecutionFailed("A priority is a whole number from 1 to 5, the most urgent.")
