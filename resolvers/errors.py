"""What a caller may be told about an error."""

import logging
import secrets
from collections.abc import Sequence
from typing import NamedTuple

from paraph.engine.access import ADMIN, Caller
from paraph.engine.errors import ExecutionFailed, Invalid, ParaphError, Problem

logger = logging.getLogger(__name__)


class Told(NamedTuple):
    code: str
    message: str
    problems: Sequence[Problem] = ()
    request_id: str | None = None  # finds the rest of the story in the log


def explain(error: Exception, caller: Caller | None) -> Told:
    if isinstance(error, ExecutionFailed) and error.detail:
        message = error.in_full if caller and caller.has(ADMIN) else str(error)
        return Told(
            error.code, message, request_id=_log(logging.WARNING, "A plugin failed.", error)
        )
    if isinstance(error, ParaphError):
        return Told(error.code, str(error), error.problems if isinstance(error, Invalid) else ())
    request_id = _log(logging.ERROR, "An operation failed.", error)
    message = f"Something went wrong on the server. Its log has the cause, under {request_id}."
    return Told("INTERNAL", message, request_id=request_id)


def _log(level: int, message: str, error: Exception) -> str:
    request_id = secrets.token_hex(8)
    logger.log(level, message, exc_info=error, extra={"request_id": request_id})
    return request_id
