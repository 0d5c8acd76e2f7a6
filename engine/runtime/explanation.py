"""Why someone can or cannot act on a process, in sentences that a support person can act on."""

from paraph.engine.clock import to_datetime
from paraph.engine.errors import STEP_FAILURES
from paraph.engine.records import Explanation, ProcessStatus
from paraph.engine.runtime import actors
from paraph.engine.runtime.chains import follow_list
from paraph.engine.runtime.commands import command_transitions, could_hold, may_take
from paraph.engine.runtime.offers import listed_by_filter
from paraph.engine.runtime.rounds import fit_for_seat, item_scope, reseat, task_of
from paraph.engine.runtime.scope import Scope
from paraph.engine.runtime.state import Branch, Round, Wait
from paraph.engine.runtime.step import Step
from paraph.engine.scheme.expressions import render_text
from paraph.engine.scheme.model import ANYONE, Activity, Condition, Transition, Who

NAMES_SHOWN = 10


class Explainer:
    def __init__(self, step: Step, identity_id: str, sees_process: bool) -> None:
        self.step = step
        self.id = step.actor = step.represented = identity_id
        self.name = step.name_of(identity_id)
        self.sees_process = sees_process
        self.absent = step.directory.represented_by(identity_id)
        self.reasons: list[str] = []
        self.can_act = False
        self.open_to_them: list[tuple[Scope, Transition]] = []

    async def run(self) -> Explanation:
        step, say = self.step, self.reasons.append
        if not step.directory.is_active(self.id):
            say(f"{self.name} is inactive in the directory, so is offered nothing.")
        elif step.process.status is ProcessStatus.FAILED:
            say(f"The process has failed: {step.process.error} An admin can retry it.")
        else:
            if step.process.status is not ProcessStatus.IDLED:
                say(f"The process is {step.process.status}, at {step.process.activity}.")
            for branch, wait in step.state.waits():
                try:
                    await self._wait(branch, wait)
                except STEP_FAILURES as error:
                    say(f"Who may act at {branch.activity} cannot be worked out. {error}")
            for question in step.state.questions:
                await self._round(None, question)
        in_inbox = any(item.identity == self.id for item in step.state.items)
        if in_inbox and not self.can_act:
            say(
                "An item is in their inbox, but an item grants nothing: permission is checked live."
            )
        if self.can_act and not in_inbox:
            say(await self._why_not_in_inbox())
        if step.process.unassigned:
            say(
                "Too few people can act, so the process is unassigned. Correct the directory, "
                "or have an admin reassign a task, edit the parameters or set the state."
            )
        return Explanation(self.can_act, in_inbox, list(dict.fromkeys(self.reasons)))

    async def _wait(self, branch: Branch, wait: Wait) -> None:
        step, say, at = self.step, self.reasons.append, branch.activity
        transitions = command_transitions(step, branch)
        for transition in transitions:
            say(f"'{transition.command}' at {at}: {await self._command(branch, transition)}")
        follow_list(step, branch)
        for round in wait.open_rounds:
            await self._round(branch, round)
        if await self._is_asked_later(branch, wait):
            say(f"{self.name} comes later in the chain at {at}, if it gets that far.")
        if wait.job and (job := step.activity(branch).job):
            say(f"{at} waits for the job '{job.run}', not for a person.")
        elif children := step.state.children(branch):
            say(f"{at} has open branches: {', '.join(each.name or '' for each in children)}.")
        elif not (transitions or wait.rounds or step.activity(branch).final):
            say(f"{at} {_stillness(step.activity(branch), wait)}")

    async def _is_asked_later(self, branch: Branch, wait: Wait) -> bool:
        for item in wait.items:
            task, scope = task_of(self.step, branch), item_scope(self.step, branch, item)
            if self.id in await actors.eligible(scope, task.assignee, task.restrict):
                return True
        return False

    async def _command(self, branch: Branch, transition: Transition) -> str:
        assert transition.allow
        scope = Scope(self.step, branch)
        for represented in self.id, *self.absent:
            if await may_take(scope, transition, self.id, represented):
                break
        else:
            refusal = await self._refusal(scope, transition.allow, transition.restrict)
            return refusal or self._bar_on_standing_in()
        if not self.sees_process:
            return f"it is for anyone who sees the process, and {self.name} does not."
        if not await could_hold(scope, transition):
            return f"{self.name} is permitted, but {_condition(transition.if_)} does not hold."
        self.can_act = True
        self.open_to_them.append((scope, transition))
        if represented != self.id:
            return f"{self.name} may execute it as {self.step.name_of(represented)}'s substitute."
        return f"{self.name} may execute it: it is for {_described(scope, transition.allow)}."

    async def _refusal(self, scope: Scope, allow: Who, restrict: Who | None) -> str | None:
        """What `allow` or `restrict` has against them, and against those whom they stand in for."""
        allowed = await actors.passing(scope, allow, {self.id, *self.absent})
        if not allowed:
            named = await actors.eligible(scope, allow, restrict)
            return (
                f"it is for {_described(scope, allow)}, which does not include {self.name}. "
                f"Now that is {self._names(named)}."
            )
        if restrict:
            blocked = await actors.passing(scope, restrict, allowed | {self.id}, restricting=True)
            if self.id in blocked or allowed <= blocked:
                names = self.name if self.id in blocked else self._names(sorted(blocked))
                return f"`restrict` blocks {names} as {_described(scope, restrict)}."
        return None

    def _bar_on_standing_in(self) -> str:
        if self.id in self.step.starters:
            return f"{self.name} started the process, so cannot decide it as a substitute."
        return f"{self.name} stands in only for someone who is inactive or has no part in it."

    async def _round(self, branch: Branch | None, round: Round) -> None:
        await reseat(self.step, branch, round)
        self.reasons.append(f"The task '{round.ask.title}': {await self._seat(branch, round)}")

    async def _seat(self, branch: Branch | None, round: Round) -> str:
        step, ask = self.step, round.ask
        holders = [seat.assignee for seat in round.pending]
        theirs = [each for each in (self.id, *self.absent) if each in holders]
        if self.id in round.voters:
            return f"{self.name} has already voted in this round."
        if ask.due_at is not None and ask.due_at <= step.now:
            return "its deadline has passed."
        if theirs and ask.claimed_by not in (None, *theirs):
            return f"{step.name_of(ask.claimed_by or '')} has claimed it, and can release it."
        if self.id in theirs or (theirs and await fit_for_seat(step, branch, round, {self.id})):
            self.can_act = True
            how = "" if self.id in theirs else f" as {step.name_of(theirs[0])}'s substitute"
            return f"{self.name} may answer it{how}."
        for seat in round.pending:
            if seat.member == self.id:
                return f"it was handed on to {step.name_of(seat.assignee)}."
        if theirs:
            absent = step.name_of(theirs[0])
            return f"{self.name} is {absent}'s substitute, but asked for it or is restricted."
        if branch is None:
            return f"it was put to {round.asked}."
        if round.unlisted:
            return "the list that it repeats over has nobody left to ask."
        for absent in round.voters.intersection(self.absent):
            return f"{step.name_of(absent)}, for whom {self.name} stands in, has already voted."
        task, scope = task_of(step, branch), item_scope(step, branch, round.item)
        refusal = await self._refusal(scope, task.assignee, task.restrict)
        return refusal or f"it is with {self._names(holders)}."

    def _names(self, ids: list[str]) -> str:
        names = ", ".join(map(self.step.name_of, ids[:NAMES_SHOWN])) or "nobody"
        return f"{names}, …" if ids[NAMES_SHOWN:] else names

    async def _why_not_in_inbox(self) -> str:
        start = "It is not in their inbox, because"
        if not self.step.scheme.inbox.enabled:
            return f"{start} the scheme sets `inbox.enabled` to false."
        direct = [(scope, each) for scope, each in self.open_to_them if each.classifier == "direct"]
        if self.open_to_them and not direct:
            return f"{start} none of their commands is direct. See `inbox.keep_reverse_only`."
        is_named = not direct
        for scope, transition in direct:
            assert transition.allow
            if named := {self.id, *self.absent} & await actors.named_by(scope, transition.allow):
                if not await listed_by_filter(scope, transition, named):
                    return f"{start} the scheme's `inbox.actors` leaves their actor out."
                is_named = True
        if not is_named:
            return f"{start} the rule lets them pass without naming them, as `anyone` does."
        return f"{start} something has changed since it was worked out. `refreshInbox` redoes it."


def _stillness(activity: Activity, wait: Wait) -> str:
    """Why nothing happens at an activity that waits for nobody."""
    if moments := [moment for moment in wait.timers.values() if moment is not None]:
        return f"waits for a timer, until {to_datetime(min(moments)).isoformat()}."
    remedy = "An admin can set the state."
    if activity.job:
        return f"was set without execution, so its job has not run. {remedy}"
    ways = [each for each in activity.transitions if each.is_automatic and not each.fork]
    if ways and all(each.if_ for each in ways):
        return f"goes on only if {' or '.join(_condition(each.if_) for each in ways)}. {remedy}"
    return f"has no command, task or timer to wait for. {remedy}"


def _described(scope: Scope, who: Who) -> str:
    return (" and " if who.all else " or ").join(_actor(scope, name) for name in who.actors)


def _actor(scope: Scope, name: str) -> str:
    if name == ANYONE:
        return "anyone who sees the process"
    actor = actors.definition(scope, name)
    value = render_text(actor.value, scope) if isinstance(actor.value, str) else actor.value
    meaning = {
        "user": f"the identity '{value}'",
        "group": f"the group '{value}'",
        "starter": "the starter",
        "manager": f"the manager of '{value or scope.step.process.started_by}'",
        "parameter": f"whoever the parameter '{value}' names",
        "decided": f"whoever has decided {f'at {value}' if value else 'in this process'}",
    }.get(actor.rule, f"whoever passes the rule '{actor.rule}'")
    return f"{name} ({meaning})" if name in scope.step.scheme.actors else meaning


def _condition(condition: Condition | None) -> str:
    assert condition
    if condition.not_:
        return f"not {_condition(condition.not_)}"
    if parts := condition.all or condition.any:
        return f"({(' and ' if condition.all else ' or ').join(map(_condition, parts))})"
    return f"`{condition.expression or condition.condition}`"
