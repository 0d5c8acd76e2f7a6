"""Checks everything above `activities`."""

from typing import Any

from paraph.engine.scheme.checks.outlines import TEXT, UNKNOWN
from paraph.engine.scheme.checks.reading import with_names
from paraph.engine.scheme.checks.review import Review, is_template
from paraph.engine.scheme.document import Path
from paraph.engine.scheme.json_schema import Validator, schema_faults
from paraph.engine.scheme.model import (
    ANYONE,
    BUILT_IN_RULES,
    COSMETIC,
    STARTER,
    TEMPORARY,
    Actor,
    JsonSchema,
    Rule,
)


def check_declarations(review: Review) -> None:
    scheme, names = review.scheme, review.names
    review.label(("name",), scheme.name)
    review.template(("title",), scheme.title, names)
    review.who(("starters",), scheme.starters, names, anyone=True)
    review.who(("viewers",), scheme.viewers, names, anyone=True)
    usable = {
        name: schema
        for name, schema in (scheme.parameters or {}).items()
        if _check_parameter(review, name, schema)
    }
    for name, actor in scheme.actors.items():
        _check_actor(review, name, actor)
    for name, rule in scheme.rules.items():
        _check_rule(review, name, rule)
    for name, command in scheme.commands.items():
        for key, accepted in command.inputs.items():
            path: Path = ("commands", name, "inputs", key)
            review.parameter(path, key)
            if key in usable:
                _check_default(review, path, accepted.default, usable[key])
    before_edit = with_names(names, {"previous": names["parameters"]})
    for number, change in enumerate(scheme.on_change):
        review.condition(("on_change", number, "if"), change.if_, before_edit)
        review.activity(("on_change", number, "to"), change.to)
    for number, listed in enumerate(scheme.inbox.actors or []):
        review.actor(("inbox", "actors", number), listed, names)
    review.parameter(("history", "comment_parameter"), scheme.history.comment_parameter)


def check_json_schema(review: Review, path: Path, schema: JsonSchema) -> bool:
    faults = schema_faults(schema)
    review.errors += [((*path, *place), message) for place, message in faults]
    return not faults


def _check_parameter(review: Review, name: str, schema: JsonSchema) -> bool:
    path = ("parameters", name)
    review.parameter(path, name)
    for keyword in COSMETIC, TEMPORARY:
        if not isinstance(schema.get(keyword, False), bool):
            review.error((*path, keyword), "Write true or false.")
    if usable := check_json_schema(review, path, schema):
        _check_default(review, path, schema.get("default"), schema)
    return usable


def _check_default(review: Review, path: Path, default: Any, schema: JsonSchema) -> None:
    # A null default only makes a parameter optional, whatever its type.
    for place, message in [] if default is None else Validator(schema).faults(default):
        review.error((*path, "default", *place), f"The default does not fit. {message}")


def _check_actor(review: Review, name: str, actor: Actor) -> None:
    path, rule, value = ("actors", name), actor.rule, actor.value
    review.label(path, name)
    if name in (ANYONE, STARTER) or name.startswith("/") or is_template(name):
        review.error(path, f"'{name}' has a meaning of its own as an actor. Choose another name.")
    review.template((*path, "value"), value, review.names)
    several = isinstance(value, list) and rule in ("user", "group", "manager")
    values = value if several else [value]
    if rule not in BUILT_IN_RULES:
        own = BUILT_IN_RULES | review.scheme.rules.keys()
        review.supplied((*path, "rule"), "rule", rule, lambda known: own | known.rules)
    elif value in (None, "", []):
        if rule in ("user", "group", "parameter"):
            review.error(path, f"The rule '{rule}' needs a `value`, to say which {rule}.")
    elif not all(isinstance(each, str) and each.strip() for each in values):
        review.error((*path, "value"), f"The rule '{rule}' takes a name or an id, as text.")
    elif rule == "parameter" and not is_template(value):
        review.parameter((*path, "value"), value)
    elif rule == "decided" and not is_template(value):
        review.activity((*path, "value"), value)


def _check_rule(review: Review, name: str, rule: Rule) -> None:
    path, names = ("rules", name), with_names(review.names, {"value": UNKNOWN})
    if name in BUILT_IN_RULES:
        review.error(path, f"'{name}' is a built-in rule. Choose another name.")
    if rule.identities is None and rule.check is None:
        review.error(path, "A rule needs `identities`, `check` or both.")
    review.expression((*path, "identities"), rule.identities, names)
    review.expression((*path, "check"), rule.check, with_names(names, {"identity": TEXT}))
