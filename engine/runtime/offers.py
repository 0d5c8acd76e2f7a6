"""Working out, afresh, what should be in whose inbox."""

from collections.abc import Set

from msgspec import Struct
from msgspec.structs import replace

from paraph.engine.records import Command, InboxItem
from paraph.engine.runtime import actors
from paraph.engine.runtime.chains import follow_list
from paraph.engine.runtime.commands import as_command, command_transitions, could_hold
from paraph.engine.runtime.policy import progress
from paraph.engine.runtime.rounds import fit_for_seat, quorum_of, reseat
from paraph.engine.runtime.scope import Scope
from paraph.engine.runtime.state import Branch, Round, Wait
from paraph.engine.runtime.step import Step
from paraph.engine.scheme.model import Transition


class Offers(Struct):
    items: list[InboxItem] = []
    unassigned: bool = False  # some wait lacks the people to decide it


async def work_out(step: Step) -> Offers:
    offers = Offers()
    if step.is_halted:
        return offers
    by_identity: dict[str, InboxItem] = {}
    for branch, wait in step.state.waits():
        follow_list(step, branch)
        await _offer_commands(step, branch, wait, by_identity, offers)
    offers.items += by_identity.values()
    for waiting, round in step.state.open_rounds():
        await _offer_round(step, waiting, round, offers)
    if step.has_scheme and not step.scheme.inbox.enabled:
        offers.items = [item for item in offers.items if not item.wait_ids]  # questions stay
    return offers


async def _offer_commands(
    step: Step, branch: Branch, wait: Wait, items: dict[str, InboxItem], offers: Offers
) -> None:
    scope, settings = Scope(step, branch), step.scheme.inbox
    commands: dict[str, dict[str, Command]] = {}
    everyone: set[str] = set()
    has_direct: set[str] = set()
    staffed: dict[bool, bool] = {}  # by whether the transition is direct
    for transition in command_transitions(step, branch):
        assert transition.allow
        is_direct = transition.classifier == "direct"
        people = await actors.eligible(scope, transition.allow, transition.restrict)
        is_staffed = bool(people) or actors.is_anyone(transition.allow)
        staffed[is_direct] = staffed.get(is_direct, False) or is_staffed
        if settings.actors is not None:
            listed = await listed_by_filter(scope, transition, set(people))
            people = [each for each in people if each in listed]
        if not people or (settings.check_conditions and not await could_hold(scope, transition)):
            continue
        own = as_command(step, branch, transition, None)
        reached = dict.fromkeys(people, own)
        for absent, other in (await actors.stand_ins(scope, transition.restrict, people)).items():
            reached.setdefault(other, as_command(step, branch, transition, absent))
        for identity_id, command in reached.items():
            theirs = commands.setdefault(identity_id, {})
            earlier = theirs.get(command.name)
            if earlier is None or (earlier.on_behalf_of and not command.on_behalf_of):
                theirs[command.name] = command
        if is_direct:
            has_direct.update(reached)
        everyone.update(people)
    actors.refuse_crowd(scope, len(everyone))

    for identity_id, theirs in commands.items():
        if identity_id in has_direct or settings.keep_reverse_only:
            offered = list(theirs.values())
            absent_ids = [command.on_behalf_of for command in offered]
            item = InboxItem(
                identity_id, step.process.title, wait.priority, wait.due_at, branch.state
            )
            item.available_commands = offered if identity_id in has_direct else []
            item.wait_ids = [wait.id]
            item.on_behalf_of = absent_ids[0] if all(absent_ids) else None
            if (first := items.setdefault(identity_id, item)) is not item:
                _combine(first, item)
    offers.unassigned |= _lacks_people(step, branch, wait, staffed)


async def listed_by_filter(scope: Scope, transition: Transition, people: Set[str]) -> Set[str]:
    """The scheme's `inbox.actors`: it drops single actors of a list, but an `all` only whole."""
    assert transition.allow
    wanted = scope.step.scheme.inbox.actors
    if wanted is None:
        return people
    kept = [actor for actor in transition.allow.actors if actor in wanted]
    if not kept or transition.allow.all:
        return people if kept else set()
    return people & await actors.named_by(scope, transition.allow.model_copy(update={"any": kept}))


def _combine(item: InboxItem, other: InboxItem) -> None:
    """Commands from several branches share one item, as urgent as the most urgent of them."""
    item.available_commands = item.available_commands + other.available_commands
    item.wait_ids = item.wait_ids + other.wait_ids
    item.priority = max(item.priority, other.priority)
    item.due_at = min((due for due in (item.due_at, other.due_at) if due is not None), default=None)
    item.on_behalf_of = other.on_behalf_of and item.on_behalf_of


def _lacks_people(step: Step, branch: Branch, wait: Wait, staffed: dict[bool, bool]) -> bool:
    if step.activity(branch).final or wait.rounds or wait.job:
        return False
    if True in staffed:
        # That the starter could withdraw does not make up for an approver who has left.
        return not staffed[True]
    will_move = any(wait.timers.values()) or step.state.children(branch)
    return not (will_move or staffed.get(False))


async def _offer_round(step: Step, branch: Branch | None, round: Round, offers: Offers) -> None:
    await reseat(step, branch, round)
    ask, voters, pending = round.ask, round.voters, round.pending
    substitutes = step.directory.substitutes_of({seat.assignee for seat in pending})
    if candidates := set(substitutes.values()) - voters:
        candidates = set(await fit_for_seat(step, branch, round, candidates))
    state = branch.state if branch else step.process.state
    blank = InboxItem("", ask.title, ask.priority, ask.due_at, state, task_type=ask.task_type)
    blank.wait_ids = [branch.wait.id] if branch and branch.wait else []
    answerable = [seat for seat in pending if seat.assignee not in voters]
    for seat in answerable:
        if ask.claimed_by not in (None, seat.assignee):
            continue
        item = replace(blank, identity=seat.assignee, task_id=step.task_id(seat))
        offers.items.append(item)
        if (other := substitutes.get(seat.assignee)) in candidates:
            offers.items.append(replace(item, identity=other, on_behalf_of=seat.assignee))
    if branch:
        count = progress(round, quorum_of(step, branch, round))
        # A model that gave up with nobody to escalate to will not answer.
        able = [
            seat
            for seat in answerable
            if seat.escalated_from != seat.assignee or not step.around.roster[seat.assignee].model
        ]
        offers.unassigned |= not able or count.qualifying + len(able) < count.required
