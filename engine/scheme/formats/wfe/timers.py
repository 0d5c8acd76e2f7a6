"""Timers, as the keys of a transition."""

import re
from contextlib import suppress
from datetime import datetime, time
from itertools import product

from paraph.engine.errors import ExecutionFailed
from paraph.engine.scheme.formats.drafts import Block, embed, milliseconds
from paraph.engine.scheme.formats.wfe.elements import Element
from paraph.engine.scheme.formats.wfe.parameters import Parameters
from paraph.engine.scheme.times import parse_duration

EXAMPLES = {
    "Interval": "milliseconds, or a sum such as '1d 2h'",
    "Time": "a time of day such as '09:00'",
    "Date": "a date such as '2030-01-31'",
    "DateAndTime": "a date and time such as '2030-01-31 09:00'",
    "Expression": "an expression",
}
CLOCKS = ("%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p")
# The other engine reads dates in its host's culture, which the file does not record.
CALENDARS = ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%Y")


def read_timer(timer: Element, parameters: Parameters) -> Block:
    keys = Block(timer.line, {"timer": timer.get("Name")})
    kind, value = timer.choice("Type", EXAMPLES), timer.need("Value").strip()
    if kind == "Expression":
        keys.update(_computed(timer, value, parameters))
    elif kind and value:
        meanings = {"Interval": _intervals, "Time": _times_of_day}.get(kind, _dates)(value)
        if len(meanings) == 1:
            keys["after" if kind == "Interval" else "at"] = meanings.pop()
        else:
            fault = "is ambiguous" if meanings else "cannot be read"
            timer.refuse(f"The value '{value}' {fault}. Write {EXAMPLES[kind]}.")
    keys["restart"] = "never" if timer.flag("NotOverrideIfExists") else "every_step"
    return keys


def _computed(timer: Element, source: str, parameters: Parameters) -> dict[str, str]:
    expression, name = parameters.expression(timer, source), source.removeprefix("@")
    if name in parameters.dates:
        return {"at": embed(expression)}
    if parameters.type_of(name) in ("integer", "number"):
        return {"after": embed(expression) + "ms"}
    # Only the value can tell a date from an interval, in which a bare number is milliseconds.
    text = f"string({expression})"
    is_number = f'{text}.split("").all(c, "0123456789.".contains(c))'
    return {"at": embed(f'{is_number} ? {text} + "ms" : {text}')}


def _intervals(value: str) -> set[str]:
    if re.fullmatch(r"\d{1,15}", value):
        value = milliseconds(int(value))
    with suppress(ExecutionFailed):
        parse_duration(value)
        return {value}
    return set()


def _times_of_day(value: str) -> set[str]:
    with suppress(ValueError):
        if ":" in value:
            return {time.fromisoformat(value).isoformat()}
    return {moment.time().isoformat() for moment in _readings(value, list(CLOCKS))}


def _dates(value: str) -> set[str]:
    with suppress(ValueError):
        return {datetime.fromisoformat(value).isoformat()}
    layouts = [*CALENDARS, *map(" ".join, product(CALENDARS, CLOCKS))]
    return {moment.isoformat() for moment in _readings(value, layouts)}


def _readings(value: str, layouts: list[str]) -> list[datetime]:
    readings = []
    for layout in layouts:
        with suppress(ValueError):
            readings.append(datetime.strptime(value, layout))
    return readings
