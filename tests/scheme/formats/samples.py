"""Short ways to write schemes in the other products' formats. Each element gets its own line."""

import json
from xml.sax.saxutils import quoteattr

import pytest

from paraph.engine.errors import InvalidScheme
from paraph.engine.scheme.load import load_scheme

SECTIONS = {
    "Actor": "Actors",
    "Parameter": "Parameters",
    "Command": "Commands",
    "Timer": "Timers",
    "Activity": "Activities",
    "Transition": "Transitions",
    "CodeAction": "CodeActions",
    "Localize": "Localization",
    "ActionRef": "Implementation",
    "ParameterRef": "InputParameters",
    "Restriction": "Restrictions",
    "Trigger": "Triggers",
    "Condition": "Conditions",
}


def tag(name, *children, **attributes):
    """An element, whose children are sorted into the sections where the format keeps them."""
    sections = {}
    for child in children:
        kind = child[1:].split(None, 1)[0].partition(">")[0]
        sections.setdefault(SECTIONS.get(kind), []).append(child)
    inside = [
        line
        for section, members in sections.items()
        for line in ([f"<{section}>", *members, f"</{section}>"] if section else members)
    ]
    listed = "".join(
        f" {key}={quoteattr(str(value))}" for key, value in attributes.items() if value is not None
    )
    return (
        "\n".join([f"<{name}{listed}>", *inside, f"</{name}>"]) if inside else f"<{name}{listed} />"
    )


def process(*parts, **attributes):
    return tag("Process", *parts, **{"Name": "sample"} | attributes)


def activity(name, *children, **attributes):
    usual = {"Name": name, "State": name, "IsForSetState": True}
    return tag("Activity", *children, **usual | attributes)


def initial(name, *children, **attributes):
    return activity(name, *children, IsInitial=True, **attributes)


def final(name, *children, **attributes):
    return activity(name, *children, IsFinal=True, **attributes)


def transition(source, target, *children, command=None, timer=None, **attributes):
    kind = "Command" if command else "Timer" if timer else "Auto"
    trigger = tag("Trigger", Type=kind, NameRef=command or timer)
    usual = {"From": source, "To": target, "Classifier": "Direct"}
    return tag("Transition", trigger, *children, **usual | attributes)


def fork(source, target, *children, **attributes):
    return transition(source, target, *children, IsFork=True, **attributes)


def role(name):
    return tag("Actor", Name=name, Rule="CheckRole", Value=name)


def allow(actor):
    return tag("Restriction", Type="Allow", NameRef=actor)


def restrict(actor):
    return tag("Restriction", Type="Restrict", NameRef=actor)


def parameter(name, type="String", **attributes):
    return tag("Parameter", **{"Name": name, "Type": type, "Purpose": "Persistence"} | attributes)


def _argument(argument):
    text = argument if isinstance(argument, str) else json.dumps(argument)
    return [] if argument is None else [f"<ActionParameter><![CDATA[{text}]]></ActionParameter>"]


def action(name, argument=None, order=1):
    return tag("ActionRef", *_argument(argument), Order=order, NameRef=name)


def pre_execution(name):
    return f"<PreExecutionImplementation>\n{action(name)}\n</PreExecutionImplementation>"


def set_parameter(name, value, **keys):
    return action("SetParameter", {"ParameterName": name, "Value": value, **keys})


def condition(name, argument=None, **attributes):
    return tag("Condition", *_argument(argument), Type="Action", NameRef=name, **attributes)


def expression(text, **attributes):
    inside = f"<Expression><![CDATA[{text}]]></Expression>"
    return tag("Condition", inside, Type="Expression", **attributes)


ALWAYS = tag("Condition", Type="Always")
OTHERWISE = tag("Condition", Type="Otherwise")


def yes_or_no(*conditions, parts=(), actions=(), **attributes):
    """A scheme that ends at once, in Yes if the conditions hold and in No otherwise."""
    return process(
        *parts,
        initial("A", *actions),
        final("Yes"),
        final("No"),
        transition("A", "No", OTHERWISE),
        transition("A", "Yes", *conditions, **attributes),
    )


def flow(*nodes, **keys):
    properties = {"name": "sample", "workflow_data": {"version": 1, "nodes": nodes, **keys}}
    return json.dumps({"node_type": "raisin:Flow", "properties": properties}, indent=1)


def step(id, **properties):
    return {"id": id, "node_type": "raisin:FlowStep", "properties": properties}


def ask(id, assignee="/users/bob", **properties):
    return step(id, **{"task_type": "approval", "assignee": assignee, "action": id} | properties)


def call(id, function="/lib/echo", **properties):
    return step(id, function_ref=function, **properties)


def container(id, kind, *children, **keys):
    node = {"id": id, "node_type": "raisin:FlowContainer", "container_type": kind}
    return node | keys | {"children": children}


def refusals(source, **options):
    """Each problem's text, with the line of the source that it points at."""
    with pytest.raises(InvalidScheme) as refusal:
        load_scheme(source, **options)
    lines = source.splitlines()
    return [(str(problem), lines[problem.line - 1]) for problem in refusal.value.problems]
