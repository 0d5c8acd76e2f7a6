"""What an answer must look like, and what later steps read of it."""

from typing import Any

from msgspec import to_builtins

from paraph.engine.errors import Problem, did_you_mean
from paraph.engine.records import Ask, Seat
from paraph.engine.runtime.policy import Verdict
from paraph.engine.runtime.state import Round
from paraph.engine.scheme.json_schema import Validator, field_names
from paraph.engine.scheme.model import RESERVED_NAMES

# The engine adds these to an answer, unless the task's form has a field of that name.
ADDED_NAMES = frozenset({"group", "confidence", "outcome", "rounds"})


def problems(ask: Ask, response: Any) -> list[Problem]:
    fields = response if isinstance(response, dict) else {}
    declared = field_names(ask.input_schema)
    added = ADDED_NAMES if ask.input_schema is None else ADDED_NAMES | {"value"}
    found = [
        Problem(f"response.{name}", f"'{name}' is one of the engine's own names. Leave it out.")
        for name in fields
        if name in RESERVED_NAMES or (name in added and name not in declared)
    ]
    if ask.options:
        found += _choice_problems(ask, fields)
        # Beside options, a form holds the other fields.
        response = {
            k: v for k, v in fields.items() if k in declared or k not in ("action", "comment")
        }
    if ask.input_schema is not None:
        found += Validator(ask.input_schema).problems(response, "response")
    return found


def _choice_problems(ask: Ask, fields: dict[str, Any]) -> list[Problem]:
    found = []
    values, action = [option.value for option in ask.options], fields.get("action")
    if action not in values:
        wrong = "An `action` is needed" if action is None else f"{action!r:.100} is no option"
        hint = did_you_mean(action, values) if isinstance(action, str) else ""
        message = f"{wrong}. The options are: {', '.join(values)}.{hint}"
        found.append(Problem("response.action", message))
    if not isinstance(fields.get("comment"), str | None):
        found.append(Problem("response.comment", "A comment must be text."))
    return found


def comment_in(response: Any) -> str | None:
    comment = response.get("comment") if isinstance(response, dict) else None
    return comment if isinstance(comment, str) else None


def from_agent(ask: Ask, response: Any, confidence: float, reasoning: str | None) -> dict[str, Any]:
    """An agent's answer as it is kept: a person's fields, with how sure it was and why."""
    added = {"comment": reasoning} if reasoning else {}
    return added | {"confidence": confidence} | _fields(ask, response)


def _fields(ask: Ask, response: Any) -> dict[str, Any]:
    if not isinstance(response, dict):
        return {} if response is None else {"value": response}
    is_input = ask.task_type == "input" or ask.input_schema is not None
    if is_input and "value" not in response and "value" not in field_names(ask.input_schema):
        return response | {"value": response}
    return response


def answer_of(round: Round, seat: Seat) -> dict[str, Any]:
    """An answer as later steps read it: the same fields, whoever gave it."""
    author = {"completed_by": seat.completed_by, "task_path": seat.path}
    return _fields(round.ask, seat.response) | author


def output_of(round: Round, verdict: Verdict, **more: Any) -> dict[str, Any]:
    added = {"outcome": verdict.outcome, **more}
    if round.ask.group:
        responses = [answer_of(round, seat) for seat in round.answered]
        added["group"] = to_builtins(round.ask.group) | {"responses": responses}
    declared = field_names(round.ask.input_schema)
    return answer_of(round, verdict.seat) | {k: v for k, v in added.items() if k not in declared}
