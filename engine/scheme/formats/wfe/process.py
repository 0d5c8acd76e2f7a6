"""The Process element, as a Paraph document."""

from typing import Any

from paraph.engine.scheme.document import Document
from paraph.engine.scheme.formats.drafts import Block, Word, finish, refuse_all
from paraph.engine.scheme.formats.wfe.calls import FILL_HISTORY, Calls
from paraph.engine.scheme.formats.wfe.elements import Element, parse_process
from paraph.engine.scheme.formats.wfe.parameters import COMMENT, Parameters, json_or_text
from paraph.engine.scheme.formats.wfe.transitions import Transitions


def read_xml(source: str | bytes) -> Document:
    process = parse_process(source)
    parameters = Parameters(process)
    calls = Calls(process, parameters)
    # Actions come first: what they set decides how conditions read it.
    activities = {name: _activity(name, part, calls) for name, part in _in_order(process).items()}
    transitions = Transitions(process, list(activities), calls)
    for name, activity in activities.items():
        activity.put("transitions", transitions.out_of(name), default=[])
        # A final activity would end the whole process here, and not just the subprocess.
        if transitions.depths[name] > 0 and activity.pop("final", False):
            activity.setdefault("transitions", []).append({"join": True, "merge": {"only": []}})

    scheme = Block(process.line)
    scheme.put("name", process.get("Name"), default="")
    if parameters.declared:
        scheme.update(parameters=parameters.declared, undeclared_parameters=True)
    scheme.put("actors", transitions.actors, default={})
    if calls.approvers and "Approver" not in calls.own_code:
        scheme["rules"] = {"Approver": calls.approver_rule()}
    scheme.put("commands", _commands(process, parameters, transitions.commands), default={})
    states = {activity.get("state", name) for name, activity in activities.items()}
    scheme.put("localization", _localization(process, states, transitions.commands), default={})
    scheme["activities"] = activities
    refuse_all(process.problems)
    return finish(scheme)


def _in_order(process: Element) -> dict[str, Element]:
    activities = process.by_name("Activities", "Activity")
    initial = [name for name, activity in activities.items() if activity.flag("IsInitial")]
    if not initial:
        process.refuse('One activity must have IsInitial="True".')
    for name in initial[1:]:
        activities[name].refuse(f"Only one activity can be initial, and '{initial[0]}' already is.")
    return {name: activities[name] for name in (*initial, *activities)}


def _activity(name: str, element: Element, calls: Calls) -> Block:
    activity = Block(element.line)
    state = element.get("State") or None
    if state != name:
        activity["state"] = state
    activity.put("final", element.flag("IsFinal"), default=False)
    activity.put("for_set_state", element.flag("IsForSetState"), default=True)
    activity.put("auto_update", element.flag("IsAutoSchemeUpdate"), default=False)
    predicted = element.all("PreExecutionImplementation", "ActionRef")
    is_marked = any(call.get("NameRef") == FILL_HISTORY for call in predicted)
    activity.put("history", is_marked, default=False)
    actions = map(calls.action, sorted(element.all("Implementation", "ActionRef"), key=_order))
    short_forms = [
        Word(action["run"], action.line) if list(action) == ["run"] else action
        for action in filter(None, actions)
    ]
    activity.put("actions", short_forms, default=[])
    return activity


def _order(call: Element) -> int:
    order = json_or_text(call.get("Order") or "0")
    if isinstance(order, int):
        return order
    call.refuse("Order must be a whole number.")
    return 0


def _commands(process: Element, parameters: Parameters, used: set[str]) -> dict[str, Block]:
    commands = {}
    for name, element in process.by_name("Commands", "Command").items():
        command, inputs = Block(element.line), Block(element.line)
        for reference in element.all("InputParameters", "ParameterRef"):
            parameter = reference.get("NameRef") or reference.need("Name")
            need = "required" if reference.flag("IsRequired") else "optional"
            if default := reference.get("DefaultValue"):
                # With a default there is always a value, so IsRequired demands nothing.
                inputs.put(parameter, {"default": parameters.value(parameter, default)})
            elif parameter == COMMENT:
                command.put("comment", need, default="optional")
                inputs.put(parameter, "optional" if parameters.is_kept(parameter) else None)
            else:
                inputs.put(parameter, need, reference.line)
        command.put("inputs", inputs, default={})
        if command and name in used:
            commands[name] = command
    return commands


def _localization(process: Element, states: set[str], commands: set[str]) -> dict[str, Any]:
    sections = {"state": states, "command": commands}
    localization: dict[str, Any] = {}
    for entry in process.all("Localization", "Localize"):
        kind, name, text = entry.need("Type").lower(), entry.get("ObjectName"), entry.get("Value")
        if text and name in sections.get(kind, ()):
            texts = localization.setdefault(f"{kind}s", {}).setdefault(name, Block(entry.line))
            for culture in entry.get("Culture"), entry.flag("IsDefault") and "default":
                if culture:
                    texts.setdefault(culture, text)
    return localization
