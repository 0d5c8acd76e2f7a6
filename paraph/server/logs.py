"""Logs as one JSON object a line, on standard error."""

import logging
import traceback
from datetime import UTC, datetime
from typing import Any

import msgspec

from paraph.engine.errors import ExecutionFailed

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}


class JsonFormatter(logging.Formatter):
    """An exception's text often quotes the values at hand, so it is left out unless asked for."""

    def __init__(self, exception_text: bool = False) -> None:
        super().__init__()
        self._exception_text = exception_text

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        } | {name: value for name, value in vars(record).items() if name not in _STANDARD}
        if record.exc_info and (error := record.exc_info[1]):
            line["exception"] = self._describe(error)
            if record.name == "paraph.engine.plugins":  # the operator's own code
                line["exception"]["text"] = str(error)
        return msgspec.json.encode(line, enc_hook=str).decode()

    def _describe(self, error: BaseException) -> dict[str, Any]:
        described: dict[str, Any] = {"type": type(error).__qualname__}
        if isinstance(error, ExecutionFailed):
            described["text"] = error.detail
        elif self._exception_text or isinstance(error, OSError):
            described["text"] = str(error)
        described["stack"] = [
            f"{frame.filename}:{frame.lineno} {frame.name}"
            for frame in traceback.extract_tb(error.__traceback__)
        ]
        if error.__cause__ and error.__cause__ is not error:
            described["cause"] = self._describe(error.__cause__)
        return described


def log_config(level: str) -> dict[str, Any]:
    """Libraries log only warnings: below that, they write out URLs, frames and SQL values."""
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"json": {"()": JsonFormatter, "exception_text": level == "debug"}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
        "root": {"level": "ERROR" if level == "error" else "WARNING", "handlers": ["stderr"]},
        "loggers": {"paraph": {"level": level.upper()}},
    }
