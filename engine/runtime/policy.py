"""When a round's answers decide it, and with what outcome."""

from typing import Any

from msgspec import to_builtins

from paraph.engine.errors import ExecutionFailed
from paraph.engine.records import GroupProgress, Seat, TaskStatus
from paraph.engine.runtime.state import Round
from paraph.engine.scheme.model import UNSATISFIED


def as_count(value: Any, what: str, most: int) -> int:
    number = int(value) if isinstance(value, str) and value.strip().isdecimal() else value
    if isinstance(number, bool) or number not in range(1, most + 1):
        raise ExecutionFailed(f"{what} must be a whole number from 1 to {most:,}, not {value!r}.")
    return int(number)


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


def verdict(round: Round, count: GroupProgress, by_condition: bool) -> tuple[str, Seat] | None:
    """After an answer: the outcome and the seat whose answer stands for it, or None to go on."""
    answered = round.answered
    latest = answered[-1]
    if not latest.qualifies:
        # Only an answer that does not count can put the policy out of reach. If people leaving
        # did, the round waits for others.
        within_reach = count.qualifying + len(round.pending) >= count.required
        return None if within_reach else (UNSATISFIED, latest)
    if count.qualifying < count.required:
        return None
    if by_condition or len({outcome_of(round, seat) for seat in answered}) == 1:
        return outcome_of(round, latest), latest
    dissent = [seat for seat in answered if outcome_of(round, seat) != first_outcome(round)]
    return UNSATISFIED, dissent[-1]


def outcome_of(round: Round, seat: Seat) -> str:
    """The option chosen, or the task's type where it has none."""
    return str(seat.response["action"]) if round.ask.options else round.ask.task_type


def first_outcome(round: Round) -> str:
    return round.ask.options[0].value if round.ask.options else round.ask.task_type


def answer_of(round: Round, seat: Seat) -> dict[str, Any]:
    """An answer as later steps read it: the same fields, whoever gave it."""
    assert seat.status is TaskStatus.COMPLETED
    response = seat.response
    fields = dict(response) if isinstance(response, dict) else {}
    if round.ask.input_schema is not None or not isinstance(response, dict | None):
        fields.setdefault("value", response)
    if seat.confidence is not None:
        fields.setdefault("confidence", seat.confidence)
    return fields | {"completed_by": seat.completed_by, "task_path": seat.path}


def output_of(round: Round, outcome: str, deciding: Seat) -> dict[str, Any]:
    output = answer_of(round, deciding) | {"outcome": outcome}
    if round.ask.group:
        responses = [answer_of(round, seat) for seat in round.answered]
        output["group"] = to_builtins(round.ask.group) | {"responses": responses}
    return output
