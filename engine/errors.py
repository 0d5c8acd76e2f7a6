"""Every way in which Paraph refuses a call. The codes are part of the API."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import ClassVar


@dataclass(frozen=True)
class Problem:
    """One fault in an input or a scheme, at a dotted path such as `parameters.lines.0.amount`."""

    path: str
    message: str
    line: int | None = None

    def __str__(self) -> str:
        place = ", ".join(filter(None, [f"line {self.line}" if self.line else "", self.path]))
        return f"{place}: {self.message}" if place else self.message


class SetupError(Exception):
    """The operator's settings cannot work. The message is one line, and names the remedy."""


class ParaphError(Exception):
    """A refusal whose message is safe to show to the caller. Nothing has changed."""

    code: ClassVar[str] = "INTERNAL"


class Unauthenticated(ParaphError):
    code = "UNAUTHENTICATED"


class Forbidden(ParaphError):
    code = "FORBIDDEN"


class NotFound(ParaphError):
    code = "NOT_FOUND"


class AlreadyExists(ParaphError):
    code = "ALREADY_EXISTS"


class Conflict(ParaphError):
    code = "CONFLICT"


class CommandNotAvailable(ParaphError):
    code = "COMMAND_NOT_AVAILABLE"


class TaskNotPending(ParaphError):
    code = "TASK_NOT_PENDING"


class LimitExceeded(ParaphError):
    code = "LIMIT_EXCEEDED"

    def __init__(self, what: str, setting: str, limit: float) -> None:
        super().__init__(f"{what} The limit {setting} is {limit:,}.")


class Unavailable(ParaphError):
    """The database cannot be reached. A write may still have committed: retry with its key."""

    code = "UNAVAILABLE"


class ExecutionFailed(ParaphError):
    """A rule, condition, action or template failed."""

    code = "EXECUTION_FAILED"

    def __init__(self, message: str, detail: str | None = None) -> None:
        super().__init__(message)
        # A plugin's exception text may hold secrets, so only logs and admins get it.
        self.detail = detail

    @property
    def in_full(self) -> str:
        return f"{self} {self.detail}" if self.detail else str(self)


# How a scheme's own rules, conditions and actions can fail, whoever calls.
STEP_FAILURES = ExecutionFailed, LimitExceeded


class Invalid(ParaphError):
    """A refusal that lists every problem found."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = list(problems)


class InvalidInput(Invalid):
    code = "INVALID_INPUT"

    @classmethod
    def at(cls, path: str, message: str) -> "InvalidInput":
        return cls([Problem(path, message)])


class InvalidScheme(Invalid):
    code = "INVALID_SCHEME"


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing when no choice is close."""
    by_spelling = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(word[:200].casefold(), by_spelling, n=1)
    return f" Did you mean '{by_spelling[close[0]]}'?" if close else ""
