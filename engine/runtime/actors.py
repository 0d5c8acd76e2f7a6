"""Whom a scheme's actors name, and who passes `allow` and `restrict`."""

from collections.abc import Hashable, Iterable, Set
from functools import lru_cache
from typing import Any

from paraph.engine.errors import ExecutionFailed, LimitExceeded
from paraph.engine.plugins import PluginRule
from paraph.engine.runtime.scope import Scope, as_boolean
from paraph.engine.scheme.expressions import evaluate, holds, render
from paraph.engine.scheme.model import ANYONE, BUILT_IN_RULES, STARTER, Actor, Rule, Who
from paraph.engine.values import UNSTORABLE

PATH_RULES = {"users": "user", "agents": "user", "groups": "group"}
NOBODY: frozenset[str] = frozenset()


async def eligible(scope: Scope, allow: Who | None, restrict: Who | None) -> list[str]:
    """Those whom `allow` names and who are permitted, in a stable order."""
    if allow is None:
        return []
    # The transitions of one activity are mostly for the same people.
    key = scope.branch.number, _key(allow), restrict and _key(restrict)
    known = {} if scope.extra else scope.step.named
    if key not in known:
        known[key] = await permitted(scope, allow, restrict, await named_by(scope, allow))
    return sorted(known[key])


def _key(who: Who) -> Hashable:
    return *who.any, None, *who.all


async def named_by(scope: Scope, who: Who) -> Set[str]:
    """The candidates for an inbox. Of an `all`, they are only those who can pass every part."""
    named: Set[str] = NOBODY
    for actor in who.actors:
        named = named | await _named(scope, actor, restricting=False)
    for actor in who.all:
        if actor != ANYONE and not _own_check(scope, actor):
            named = named & await _named(scope, actor, restricting=False)
    refuse_crowd(scope, len(named))
    return named


def refuse_crowd(scope: Scope, people: int) -> None:
    if people > (limit := scope.step.limits.wait_identities):
        what = f"{scope.branch.activity} would wait for {people:,} people."
        raise LimitExceeded(what, "wait_identities", limit)


async def permitted(scope: Scope, allow: Who, restrict: Who | None, ids: Set[str]) -> Set[str]:
    allowed = await passing(scope, allow, ids)
    return await unrestricted(scope, restrict, allowed)


async def unrestricted(scope: Scope, restrict: Who | None, ids: Set[str]) -> Set[str]:
    """Those of them who are active and whom `restrict` does not block."""
    active = scope.step.directory.active_among(ids)
    if restrict is None:
        return active
    return active - await passing(scope, restrict, active, restricting=True)


async def stand_ins(scope: Scope, restrict: Who | None, ids: Iterable[str]) -> dict[str, str]:
    """The substitute of each who has one that may act here."""
    if not (substitutes := scope.step.directory.substitutes_of(set(ids))):
        return {}
    fit = await fit_to_take_over(scope, restrict, set(substitutes.values()))
    return {absent: other for absent, other in substitutes.items() if other in fit}


async def fit_to_take_over(scope: Scope, restrict: Who | None, ids: Set[str]) -> Set[str]:
    """Who may be handed another's decision. No side door leads the starter to their own process."""
    return await unrestricted(scope, restrict, ids - scope.step.starters)


async def passing(scope: Scope, who: Who, ids: Set[str], restricting: bool = False) -> Set[str]:
    found = ids if who.all else NOBODY
    for actor in who.actors:
        if who.all:
            found = await _passing(scope, actor, found, restricting)
        else:
            found = found | await _passing(scope, actor, ids - found, restricting)
    return found


def is_anyone(who: Who) -> bool:
    return ANYONE in who.any or who.all == [ANYONE]


def without_anyone(who: Who) -> Who | None:
    rest = [actor for actor in who.actors if actor != ANYONE]
    return who.model_copy(update={"all" if who.all else "any": rest}) if rest else None


def definition(scope: Scope, actor: str) -> Actor:
    return scope.step.scheme.actors.get(actor) or _undeclared(actor)


@lru_cache(maxsize=4096)
def _undeclared(actor: str) -> Actor:
    if not actor.startswith("/"):
        return Actor(rule=actor)
    _, kind, value = actor.split("/", 2)
    return Actor(rule=PATH_RULES[kind], value=value)


def _custom_rule(scope: Scope, actor: Actor) -> Rule | PluginRule | None:
    if actor.rule in BUILT_IN_RULES:
        return None
    step = scope.step
    if (rule := step.around.extensions.rule(actor.rule, step.scheme)) is None:
        raise ExecutionFailed(
            f"No plugin of this server supplies the rule '{actor.rule}' for '{step.scheme.name}'."
        )
    return rule


def _own_check(scope: Scope, name: str) -> Rule | PluginRule | None:
    """The actor's rule if it has a check. Otherwise those pass whom the actor names."""
    rule = _custom_rule(scope, definition(scope, name))
    return rule if rule and rule.check else None


async def _passing(scope: Scope, name: str, ids: Set[str], restricting: bool) -> Set[str]:
    if name == ANYONE:
        return ids
    if (rule := _own_check(scope, name)) is None:
        return ids & await _named(scope, name, restricting)
    value = render(definition(scope, name).value, scope)
    return {each for each in sorted(ids) if await _check(scope, rule, each, value)}


async def _check(scope: Scope, rule: Rule | PluginRule, identity_id: str, value: Any) -> bool:
    assert rule.check
    if isinstance(rule.check, str):
        return holds(rule.check, scope.including(value=value, identity=identity_id))
    step = scope.step
    view = step.view(scope.branch)
    answer = await rule.check(step.limits.plugin_seconds, view, identity_id, value)
    return as_boolean(answer, rule.check.label)


async def _named(scope: Scope, name: str, restricting: bool) -> Set[str]:
    if name == ANYONE:
        return NOBODY
    if scope.extra:
        return await _resolve(scope, name, restricting)
    known, key = scope.step.named, (scope.branch.number, name, restricting)
    if key not in known:
        known[key] = await _resolve(scope, name, restricting)
    return known[key]


async def _resolve(scope: Scope, name: str, restricting: bool) -> Set[str]:
    actor = definition(scope, name)
    rule = _custom_rule(scope, actor)
    value = render(actor.value, scope)
    if rule is None:
        return _built_in(scope, name, actor, value, restricting)
    if rule.identities is None:
        return NOBODY
    if isinstance(rule, Rule):
        found = evaluate(rule.identities, scope.including(value=value))
    else:
        step = scope.step
        found = await rule.identities(step.limits.plugin_seconds, step.view(scope.branch), value)
    return _ids(scope, name, found, may_be_missing=not restricting)


def _built_in(scope: Scope, name: str, actor: Actor, value: Any, restricting: bool) -> Set[str]:
    step = scope.step
    match actor.rule:
        case "user":
            return _ids(scope, name, value)
        case "group":
            groups = _ids(scope, name, value)
            return NOBODY.union(*(_members(scope, group, restricting) for group in groups))
        case "manager":
            of = _ids(scope, name, value) if actor.value else {step.process.started_by}
            return {manager for each in of if (manager := step.directory.identity(each).manager)}
        case "parameter":
            found = step.parameters(scope.branch).get(str(value))
            return _ids(scope, name, found, may_be_missing=not restricting)
        case "decided":
            return {
                who
                for activity, decisions in step.state.decisions.items()
                if not value or activity == value
                for acted, represented in decisions
                for who in ((acted, represented) if restricting else (represented,))
            }
    assert actor.rule == STARTER
    return step.starters if restricting else {step.process.started_by}


def _members(scope: Scope, group: str, restricting: bool) -> Set[str]:
    members = scope.step.directory.members(group)
    if members is None and restricting:
        raise ExecutionFailed(
            f"`restrict` names the group '{group}', which has never had a member. "
            "Correct its name, or add someone to it."
        )
    return members or NOBODY


def _ids(scope: Scope, actor: str, value: Any, may_be_missing: bool = False) -> Set[str]:
    """One id or several. A missing value may leave nobody allowed, but never nobody restricted."""
    if value is None and may_be_missing:
        return NOBODY
    several = isinstance(value, Iterable) and not isinstance(value, str | bytes | dict)
    ids = [str(each) if type(each) is int else each for each in (value if several else [value])]
    for each in ids:
        fits = isinstance(each, str) and 0 < len(each) <= scope.step.limits.id_length
        if not fits or UNSTORABLE.search(each):
            raise ExecutionFailed(f"The actor '{actor}' gave {each!r:.60}, which is not an id.")
    return set(ids)
