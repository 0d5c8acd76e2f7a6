"""When a round's answers decide it, and with what outcome."""

from typing import Any, NamedTuple

from paraph.engine.errors import ExecutionFailed
from paraph.engine.records import GroupProgress, Seat
from paraph.engine.runtime.state import Round
from paraph.engine.scheme.checks.review import is_count
from paraph.engine.scheme.model import UNSATISFIED


class Verdict(NamedTuple):
    outcome: str
    seat: Seat  # whose answer stands for the round


def as_count(value: Any, what: str, most: int) -> int:
    if not is_count(value, most):
        raise ExecutionFailed(
            f"{what} must be a whole number from 1 to {most:,}, not {value!r:.60}."
        )
    return int(float(value))


def progress(round: Round, quorum: int | None) -> GroupProgress:
    """How far the round has come. With no `quorum`, every seat is needed."""
    answered = round.answered
    total = len(answered) + len(round.pending)
    return GroupProgress(
        total=total,
        required=max(total, 1) if quorum is None else quorum,
        responded=len(answered),
        qualifying=sum(seat.qualifies for seat in answered),
        satisfied=False,
    )


def verdict(round: Round, count: GroupProgress, by_condition: bool) -> Verdict | None:
    """What the latest answer decides, or None if the round goes on."""
    answered = round.answered
    latest = answered[-1]
    if not latest.qualifies:
        # Only an answer that does not count can put the policy out of reach. If people leaving
        # did, the round waits for others.
        within_reach = count.qualifying + len(round.pending) >= count.required
        return None if within_reach else Verdict(UNSATISFIED, latest)
    if count.qualifying < count.required:
        return None
    if by_condition or len({outcome_of(round, seat) for seat in answered}) == 1:
        return Verdict(outcome_of(round, latest), latest)
    dissent = [seat for seat in answered if outcome_of(round, seat) != first_outcome(round)]
    return Verdict(UNSATISFIED, dissent[-1])


def outcome_of(round: Round, seat: Seat) -> str:
    """The option chosen, or the task's type where it has none."""
    return str(seat.response["action"]) if round.ask.options else round.ask.task_type


def first_outcome(round: Round) -> str:
    return round.ask.options[0].value if round.ask.options else round.ask.task_type
