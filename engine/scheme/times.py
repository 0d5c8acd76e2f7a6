"""Durations and moments as schemes write them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time

from paraph.engine.clock import DAY, SECOND, to_datetime, to_moment
from paraph.engine.errors import ExecutionFailed

UNITS = {
    name: length
    for names, length in {
        "ms millisecond milliseconds": SECOND // 1_000,
        "s sec second seconds": SECOND,
        "m min minute minutes": 60 * SECOND,
        "h hour hours": 3_600 * SECOND,
        "d day days": DAY,
        "w week weeks": 7 * DAY,
    }.items()
    for name in names.split()
}
LONGEST = 36_500 * DAY
PART = re.compile(r"(\d{1,15}(?:\.\d{1,9})?) ?([a-z]+) *")
DURATION = re.compile(f"(?:{PART.pattern})+")


def parse_duration(value: object) -> int:
    """Microseconds in a number of seconds, or in text such as `90s` or `1d 12h`."""
    length = None
    if isinstance(value, int | float) and not isinstance(value, bool):
        length = value * SECOND
    elif isinstance(value, str) and DURATION.fullmatch(text := value.strip().lower()):
        with suppress(KeyError):
            length = sum(float(count) * UNITS[unit] for count, unit in PART.findall(text))
    if length is None or not 0 <= length <= LONGEST:
        raise ExecutionFailed(
            f"{value!r} is not a duration of up to 100 years. "
            "Write seconds as a number, or text such as '90s' or '1d 12h'."
        )
    return round(length)


def parse_moment(value: object, now: int) -> int:
    """The moment meant by a date and time, a date, the next such time of day, or a duration."""
    if isinstance(value, str):
        text = value.strip()
        with suppress(ValueError, OverflowError):
            hour, colon, rest = text.partition(":")
            if colon and len(hour) in (1, 2):
                return _next_time_of_day(time.fromisoformat(f"{hour:0>2}:{rest}"), now)
            moment = to_moment(datetime.fromisoformat(text))
            to_datetime(moment)  # An offset can push year 9999 out of range.
            return moment
    with suppress(ExecutionFailed):
        return now + parse_duration(value)
    raise ExecutionFailed(
        f"{value!r} is not a time. Write '2030-01-31T09:00:00Z', '2030-01-31', '09:00' or '2d'."
    )


def _next_time_of_day(of_day: time, now: int) -> int:
    today = to_datetime(now).astimezone(of_day.tzinfo or UTC).date()
    moment = to_moment(datetime.combine(today, of_day))
    return moment if moment > now else moment + DAY
