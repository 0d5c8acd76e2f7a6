"""Named actions and conditions: the built-in ones are spelled out, and a plugin has the rest."""

import json
import re
from collections.abc import Callable, Collection
from typing import Any

from paraph.engine.errors import did_you_mean
from paraph.engine.scheme.expressions import escape, quote
from paraph.engine.scheme.formats.drafts import Block, embed, free_name
from paraph.engine.scheme.formats.wfe.elements import Element
from paraph.engine.scheme.formats.wfe.parameters import NUMBER, Parameters, json_or_text

FILL_HISTORY = "FillApprovalHistory"
FILL_APPROVERS = {"FillApproversUsers": "Users", "FillApproversRoles": "Roles"}
WORKLISTS = {"GetInbox": "inbox", "GetOutbox": "outbox", "GetApprovalHistory": "history"}
ORDERINGS = {"Greater": ">", "Less": "<", "GreaterOrEqual": ">=", "LessOrEqual": "<="}
TEXT_TESTS = {
    "Contains": ["contains"],
    "StartWith": ["startsWith"],
    "EndWith": ["endsWith"],
    "StartAndEndWith": ["startsWith", "endsWith"],
}
NEGATABLE = ["Equal", "In", *TEXT_TESTS]
COMPARISONS = [*NEGATABLE, *(f"Not{name}" for name in NEGATABLE), *ORDERINGS]
TARGET = ["ParameterName", "Parameter", "ForRootProcess"]
SUBSTITUTION = re.compile(r"(?<![\w@])@[\w(]")


class Arguments:
    """The JSON object in the ActionParameter of a built-in action or condition."""

    def __init__(self, call: Element, keys: list[str]) -> None:
        self.call = call
        given = json_or_text((call.get("ActionParameter") or "").strip() or "{}")
        self.is_object = isinstance(given, dict)
        self.given: dict[str, Any] = given if self.is_object else {}
        if not self.is_object:
            call.refuse("ActionParameter must be a JSON object.")
        for key, value in self.given.items():
            if key not in keys and value not in (None, ""):
                call.refuse(f"The key '{key}' cannot be converted.{did_you_mean(key, keys)}")
            elif isinstance(value, str) and SUBSTITUTION.search(value):
                call.refuse(f"A parameter put into '{key}' with @ cannot be converted.")

    def text(self, key: str, default: str | None = None) -> str:
        value = self.given.get(key)
        if value is None or value == "":
            if default is None and self.is_object:
                self.call.refuse(f"ActionParameter needs a value for '{key}'.")
            return default or ""
        return value if isinstance(value, str) else json.dumps(value)

    def choice(self, key: str, choices: Collection[str], default: str) -> str:
        if (value := self.text(key, default)) in choices:
            return value
        self.call.refuse(f"{key} is '{value}', but must be one of {', '.join(choices)}.")
        return default

    def number(self, key: str) -> int:
        value = json_or_text(self.text(key, "0"))
        if not isinstance(value, int):
            self.call.refuse(f"{key} must be a whole number.")
        return value if isinstance(value, int) else 0

    def items(self, key: str) -> list[str]:
        parts = (part.strip() for part in self.text(key).split(self.text("Separator", ",")))
        return list(dict.fromkeys(filter(None, parts)))

    @property
    def parameter(self) -> str:
        return self.text("Parameter" if "Parameter" in self.given else "ParameterName")

    @property
    def root(self) -> bool:
        flag = self.choice("ForRootProcess", ("true", "false", "True", "False"), "false")
        return flag.lower() == "true"


class Calls:
    def __init__(self, process: Element, parameters: Parameters) -> None:
        self.parameters = parameters
        # A scheme's own code comes before a built-in of the same name.
        self.own_code = {code.get("Name") for code in process.all("CodeActions", "CodeAction")}
        # The parameter that holds the approvers of the stage, once an action fills it. Until
        # then, `Approver` and `IsApproveComplete` are a plugin's, as hosts often wrote their own.
        self.approvers: str | None = None
        self.voting_stages: set[str] = set()

    def action(self, call: Element) -> Block | None:
        name = call.need("NameRef")
        built_in: dict[str, Callable[[Element], Block | None]] = {
            "SetParameter": self._set,
            "RemoveParameter": self._remove,
            FILL_HISTORY: lambda call: None,  # Paraph records every step by itself.
            **dict.fromkeys(FILL_APPROVERS, self._fill_approvers),
            **dict.fromkeys(WORKLISTS, _read),
        }
        if name in built_in and name not in self.own_code:
            return built_in[name](call)
        return _plugin("run", name, call)

    def condition(self, call: Element, activity: str, *, counts_votes: bool) -> str | Block:
        name = call.need("NameRef")
        match None if name in self.own_code else name:
            case "CheckParameter":
                return self._check(Arguments(call, [*TARGET, "Value", "Separator", "CompareType"]))
            case "CheckAllSubprocessesCompleted":
                modes = ("AllSubprocesses", "AllSubprocessesAndParent")
                if Arguments(call, ["Mode"]).choice("Mode", modes, modes[0]) == modes[0]:
                    return "process.open_branches == 0"
                return f"process.open_branches == 0 && process.activity == {quote(activity)}"
            case "IsApproveComplete" if self.approvers:
                self.voting_stages.add(activity)
                if not counts_votes:
                    call.refuse(
                        "This belongs on an Auto transition out of the stage whose command "
                        "loops back to it, since votes are counted there."
                    )
                everyone = f"{self.approvers}.all(id, id in process.voters)"
                return f"{self.approvers}.isNotEmpty() && {everyone}"
        return _plugin("condition", name, call)

    def approver_rule(self) -> dict[str, str]:
        return {"identities": f"{self.approvers}.filter(id, !(id in process.voters))"}

    def _set(self, call: Element) -> Block:
        arguments = Arguments(call, [*TARGET, "Value"])
        name, text = arguments.parameter, arguments.text("Value", "")
        value = arguments.given.get("Value")
        if self.parameters.type_of(name) not in (None, "string"):
            value = self.parameters.value(name, text) if text else None
        elif NUMBER.fullmatch(text):
            self.parameters.numerals.add(name)
        return _change(arguments, "set", {name: escape(value)})

    def _remove(self, call: Element) -> Block:
        arguments = Arguments(call, TARGET)
        return _change(arguments, "unset", [arguments.parameter])

    def _fill_approvers(self, call: Element) -> Block:
        key = FILL_APPROVERS[call.need("NameRef")]
        arguments = Arguments(call, [key, "Separator", "GetUsersFrom", "StageName"])
        arguments.choice("GetUsersFrom", ["FromParameters"], "FromParameters")
        names = arguments.items(key)
        if self.approvers is None:
            self.approvers = free_name("Approvers", self.parameters.declared)
            self.parameters.declared[self.approvers] = Block(call.line, {"default": []})
        approvers = escape(names) if key == "Users" else embed(_members_of_each(names))
        on_arrival = "process.previous_activity != process.activity"
        return Block(call.line, {"set": {self.approvers: approvers}, "if": on_arrival})

    def _check(self, arguments: Arguments) -> str:
        name, value = arguments.parameter, arguments.text("Value", "")
        subject = self.parameters.reference(arguments.call, name, root=arguments.root)
        comparison = arguments.choice("CompareType", COMPARISONS, "Equal")
        test = comparison.removeprefix("Not")
        if test in ORDERINGS:
            if NUMBER.fullmatch(value.strip()):
                return f"number({subject}) {ORDERINGS[test]} {value.strip()}"
            return f"{subject} {ORDERINGS[test]} {quote(value)}"
        if test in TEXT_TESTS:
            tests = (f"string({subject}).{method}({quote(value)})" for method in TEXT_TESTS[test])
            holds = " && ".join(tests)
        else:
            texts = arguments.items("Value") if test == "In" else [value]
            values = [same for text in texts for same in self._spellings(name, text)]
            if len(values) == 1:
                return f"{subject} {'==' if test == comparison else '!='} {quote(values[0])}"
            holds = f"{subject} in {quote(values)}"
        return holds if test == comparison else f"!({holds})"

    def _spellings(self, name: str, text: str) -> list[Any]:
        """The values of this parameter that the other engine, which compares text, finds equal."""
        json_type = self.parameters.type_of(name)
        scalar = json_or_text(text.lower())
        if json_type == "string" or not isinstance(scalar, int | float):
            return [text]
        return [scalar] if json_type else [text, scalar]


def _plugin(key: str, name: str, call: Element) -> Block:
    block = Block(call.line, {key: name})
    if argument := call.get("ActionParameter"):
        block.put("argument", escape(json_or_text(argument)))
    return block


def _change(arguments: Arguments, key: str, value: Any) -> Block:
    action = Block(arguments.call.line, {key: value})
    action.put("root", arguments.root, default=False)
    return action


def _members_of_each(roles: list[str]) -> str:
    groups = [f"members({quote(role)})" for role in roles]
    if len(groups) == 1:
        return groups[0]
    # A role that nobody holds must stop the stage, not drop out of it.
    all_are_held = f"{quote(roles)}.all(role, members(role).isNotEmpty())"
    return f"{all_are_held} ? ({' + '.join(groups)}).unique() : []"


def _read(call: Element) -> Block:
    worklist = WORKLISTS[call.need("NameRef")]
    owners = ["IdentityId"] if worklist == "outbox" else ["ProcessId", "IdentityId"]
    arguments = Arguments(call, ["ParameterName", "Parameter", *owners, "PageIndex", "PageSize"])
    read = Block(call.line, {"list": worklist, "into": arguments.parameter})
    read.put("process_id", escape(arguments.text("ProcessId", "")), default="")
    read.put("identity_id", escape(arguments.text("IdentityId", "")), default="")
    page, size = arguments.number("PageIndex"), arguments.number("PageSize")
    if page > 0 and size > 0:
        read.put("page", page, default=1)
        read["page_size"] = size
    return Block(call.line, {"read": read})
