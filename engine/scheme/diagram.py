"""A scheme as a Mermaid flowchart."""

import re
from collections.abc import Iterator

from paraph.engine.scheme.expressions.values import excerpt
from paraph.engine.scheme.model import Activity, Condition, Scheme, Transition, Who

# All else becomes an entity, so that no name is read as Mermaid, Markdown, HTML or mathematics.
UNSAFE = re.compile(r"[^\w ,.?!=+/()'-]|(?<![^\W_])_|_(?![^\W_])|^[\d+-]")


def mermaid(scheme: Scheme) -> str:
    """Reverse transitions, expiry and errors are dotted. The start of a branch is thick."""
    nodes = {name: f"a{number}" for number, name in enumerate(scheme.activities)}
    lines = ['start((" "))']
    lines += [nodes[name] + _box(name, activity) for name, activity in scheme.activities.items()]
    lines.append(f"start --> {nodes[scheme.initial]}")
    for name, activity in scheme.activities.items():
        for arrow, label, target in _edges(activity):
            end = nodes[target] if target else f'{nodes[name]}_end((("join")))'
            lines.append(_edge(nodes[name], arrow, label, end))
    for change in scheme.on_change:
        lines.append(_edge('edit>"edit"]', "-.->", _condition(change.if_), nodes[change.to]))
    return "flowchart TD\n" + "".join(f"    {line}\n" for line in lines)


def _escaped(text: str) -> str:
    return UNSAFE.sub(lambda found: f"#{ord(found[0])};", " ".join(text.split()))


def _box(name: str, activity: Activity) -> str:
    lines = [name]
    if task := activity.task:
        lines.append(f"{task.task_type} by {_who(task.assignee)}")
    if activity.job:
        lines.append(f"job {activity.job.run}")
    label = '"' + "<br>".join(map(_escaped, lines)) + '"'
    if activity.final:
        return f"([{label}])"
    return f"[[{label}]]" if activity.parallel else f"[{label}]"


def _edge(source: str, arrow: str, label: str, target: str) -> str:
    text = f'|"{_escaped(label)}"|' if label.strip() else ""
    return f"{source} {arrow}{text} {target}"


def _edges(activity: Activity) -> Iterator[tuple[str, str, str | None]]:
    for first in activity.parallel:
        yield "==>", "", first
    for transition in activity.transitions:
        line = "-.->" if transition.classifier == "reverse" else "-->"
        yield "==>" if transition.fork else line, _label(transition), transition.to
    if activity.task and activity.task.timeout_edge:
        yield "-.->", "expired", activity.task.timeout_edge
    if activity.on_error:
        yield "-.->", "error", activity.on_error


def _label(transition: Transition) -> str:
    words = [transition.command or transition.outcome or transition.timer_name]
    if transition.command and transition.allow:
        words.append(f"by {_who(transition.allow)}")
    if transition.if_:
        words.append(f"if {_condition(transition.if_)}")
    return " ".join(filter(None, words))


def _who(who: Who) -> str:
    return (" and " if who.all else " or ").join(who.actors)


def _condition(condition: Condition | None) -> str:
    if condition is None:
        return ""
    if condition.not_:
        return f"not ({_condition(condition.not_)})"
    parts = [f"({_condition(part)})" for part in condition.all or condition.any]
    combined = (" and " if condition.all else " or ").join(parts)
    return excerpt(condition.expression or condition.condition or combined, 80)
