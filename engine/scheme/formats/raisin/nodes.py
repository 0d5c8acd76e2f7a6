"""The tree of a flow's nodes, and what each of them is."""

from collections.abc import Iterator
from dataclasses import dataclass

from paraph.engine.scheme.formats.raisin.fields import Fields

STEPS = ("human_task", "function", "decision", "wait", "start", "end")
CONTAINERS = ("and", "or", "parallel", "loop")


@dataclass
class Node:
    id: str
    kind: str  # empty if it is refused
    disabled: bool
    fields: Fields
    children: list["Node"]


def read_nodes(owner: Fields, key: str) -> list[Node]:
    nodes = []
    for fields in owner.mappings(key):
        fields.flatten("properties")
        kind = _kind(fields)
        children = read_nodes(fields, "children") if kind in CONTAINERS else []
        disabled = fields.take("disabled", bool, False)
        nodes.append(Node(fields.need("id"), kind, disabled, fields, children))
    return nodes


def every_node(nodes: list[Node]) -> Iterator[Node]:
    for node in nodes:
        yield node
        yield from every_node(node.children)


def _kind(fields: Fields) -> str:
    known: tuple[str, ...]
    if fields.choice("node_type", "raisin:FlowStep", "raisin:FlowContainer").endswith("Container"):
        key, kind, known = "container_type", fields.need("container_type"), CONTAINERS
    else:
        key, kind, known = "step_type", fields.take("step_type", str, "default"), STEPS
        if "task_type" in fields:
            kind = "human_task"
        elif kind == "function_step":
            kind = "function"
        elif kind == "default":
            kind = _implied_kind(fields)
    if kind in known:
        return str(kind)
    if kind in CONTAINERS:
        fields.refuse(
            key, f"'{kind}' is read only as the container_type of a raisin:FlowContainer."
        )
    elif kind:
        fields.refuse(key, f"'{kind}' cannot be converted. Paraph reads {', '.join(known)}.")
    return ""


def _implied_kind(fields: Fields) -> str:
    signs = {"function_ref": "function", "agent_ref": "ai_agent", "condition": "decision"}
    return next((kind for key, kind in signs.items() if key in fields), "function")
