"""Parameters: their types and values, and how expressions name them."""

import json
import re
from contextlib import suppress
from typing import Any

from paraph.engine.scheme.formats.drafts import QUOTED, Block, member
from paraph.engine.scheme.formats.wfe.elements import Element
from paraph.engine.scheme.model import TEMPORARY, HistorySettings

COMMENT = HistorySettings().comment_parameter
JSON_TYPES = {
    name: json_type
    for json_type, names in {
        "string": "string char character guid uuid datetime datetimeoffset localdatetime",
        "integer": "byte sbyte short int integer long biginteger int16 int32 int64 "
        "uint16 uint32 uint64",
        "number": "single float double decimal bigdecimal",
        "boolean": "bool boolean",
    }.items()
    for name in names.split()
}
SYSTEM_PARAMETERS = {
    "ProcessId": "process.id",
    "RootProcessId": "process.id",
    "SchemeCode": "process.scheme",
    "CurrentActivity": "process.activity",
    "CurrentActivityName": "process.activity",
    "CurrentState": "process.state",
    "PreviousActivity": "process.previous_activity",
    "PreviousActivityName": "process.previous_activity",
    "CurrentCommand": "process.command",
    "IdentityId": "process.identity_id",
    "ImpersonatedIdentityId": "process.impersonated_identity_id",
    "IsPreExecution": "process.is_prediction",
    "CreationDate": "process.started_at",
}
# System parameters with no counterpart. Read as undeclared ones, they would always be null.
UNAVAILABLE = re.compile(
    "PreviousState|Previous(State|Activity)For(Direct|Reverse)(Name)?|ParentProcessId|SchemeId"
    "|Executed(Activity|ActivityState|Timer|Transition)|TenantId|IdentityIds|SubprocessName"
    "|LastTransitionDate|StartTransitionalProcessActivity"
)
# As in `System.Int32, mscorlib`, `java.lang.Long` or `Int32?`. Generic types take any value.
PLAIN_TYPE = re.compile(r"(?:\w+\.)*+(\w+)\??(?:,|$)")
NUMBER = re.compile(r"-?\d{1,18}(\.\d+)?")
# A string literal, which is left alone, or `@Name`, or `@(Name.Member)`.
REFERENCE = re.compile(rf"{QUOTED}|@(\w+)|@\(([^()]+)\)")
NUMBER_AFTER = re.compile(r"\s*[-+*/%<>=!]+\s*-?\d")
NUMBER_BEFORE = re.compile(r"(?<![\w.])[\d.]+\s*[-+*/%<>=!]+\s*$")


def json_or_text(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
        json.dumps(value, allow_nan=False)  # Python reads NaN and Infinity, which JSON lacks.
        return value
    return text


class Parameters:
    def __init__(self, process: Element) -> None:
        self.declared: dict[str, Block] = {}
        # Those to which SetParameter gives a number as text.
        self.numerals: set[str] = set()
        self.dates: set[str] = set()
        for name, element in process.by_name("Parameters", "Parameter").items():
            purpose = element.choice("Purpose", ("Temporary", "Persistence", "System"), "Temporary")
            if purpose != "System":
                self._declare(name, element, temporary=purpose == "Temporary")

    def _declare(self, name: str, element: Element, *, temporary: bool) -> None:
        schema = self.declared[name] = Block(element.line)
        plain = PLAIN_TYPE.match(element.get("Type") or "")
        type_name = plain[1].lower() if plain else ""
        schema.put("type", JSON_TYPES.get(type_name))
        if "date" in type_name:
            self.dates.add(name)
        if initial := element.get("InitialValue"):
            schema["default"] = self.value(name, initial)
        elif not temporary:
            schema["default"] = None
        schema.put(TEMPORARY, temporary, default=False)
        if isinstance(schema.get("default"), dict | list):
            schema.pop("type", None)  # Hosts keep JSON in parameters that they declare as String.

    def type_of(self, name: str) -> str | None:
        return self.declared[name].get("type") if name in self.declared else None

    def is_kept(self, name: str) -> bool:
        return name in self.declared and TEMPORARY not in self.declared[name]

    def value(self, name: str, text: str) -> Any:
        """What the text of an initial or default value means for this parameter."""
        json_type = self.type_of(name)
        value = json_or_text(text.lower() if json_type == "boolean" else text)
        return text if json_type == "string" and isinstance(value, int | float) else value

    def reference(self, reader: Element, name: str, *, root: bool = False) -> str:
        """An expression that is null, and no error, while the parameter is not set."""
        if root:
            return member("process.parameters", name)
        if name in self.declared or name == COMMENT:
            return f"@{name}" if name.isascii() and name.isidentifier() else _in_parameters(name)
        if UNAVAILABLE.fullmatch(name):
            reader.refuse(f"The system parameter {name} cannot be converted.")
        return SYSTEM_PARAMETERS.get(name) or _in_parameters(name)

    def expression(self, reader: Element, source: str) -> str:
        def rewrite(match: re.Match[str]) -> str:
            if not (path := match[1] or match[2]):
                return match[0]
            name, dot, members = (path, "", "") if path in self.declared else path.partition(".")
            if ":" in path and path not in self.declared:
                reader.refuse(f"The format in {match[0]} cannot be converted.")
            reference = self.reference(reader, name) + dot + members
            if name in self.numerals and (
                NUMBER_AFTER.match(source, match.end())
                or NUMBER_BEFORE.search(source, max(match.start() - 40, 0), match.start())
            ):
                return f"number({reference})"
            return reference

        return REFERENCE.sub(rewrite, source).strip()


def _in_parameters(name: str) -> str:
    return member("parameters", name)
