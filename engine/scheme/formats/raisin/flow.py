"""A flow's nodes, in either form, as a graph of activities."""

import re
from dataclasses import dataclass
from typing import Any

from paraph.engine.errors import did_you_mean
from paraph.engine.scheme.document import Document
from paraph.engine.scheme.expressions import escape
from paraph.engine.scheme.formats.drafts import (
    Block,
    embed,
    finish,
    free_name,
    refuse_all,
)
from paraph.engine.scheme.formats.raisin.fields import Fields
from paraph.engine.scheme.formats.raisin.language import Language
from paraph.engine.scheme.formats.raisin.steps import read_job, read_task, read_wait
from paraph.engine.scheme.model import RESERVED_NAMES, UNSATISFIED

KINDS = ["start", "end", "human_task", "function", "decision", "wait"]
CONTAINERS = ["and", "or", "parallel", "loop"]
MOST_ITERATIONS = 1_000  # of a `while` loop that sets no limit of its own


def is_flow(document: Document) -> bool:
    data = document.data
    return "activities" not in data and any(
        key in data for key in ("nodes", "workflow_data", "node_type")
    )


def read_flow(document: Document) -> Document:
    outer = Fields(document, []).at((), document.data)
    outer.choice("node_type", "raisin:Flow")
    outer.flatten("properties")
    outer.flatten("workflow_data")
    metadata = outer.mapping("metadata")
    scheme = Block(outer.line())
    for key in "name", "title", "description":
        text = outer.take(key, str) or metadata.take(key, str)
        scheme.put(key, escape(text) if key == "title" else text, outer.line(key), default="")
    if not outer.take("enabled", bool, True):
        outer.refuse("enabled", "The flow is disabled, but Paraph would run it. Enable it first.")
    scheme["activities"] = Flow(outer).activities()
    for key in "id", "path", "workspace":  # where the flow was stored
        outer.take(key)
    outer.refuse_the_rest()
    refuse_all(outer.problems)
    return finish(scheme)


@dataclass
class Node:
    id: str
    kind: str
    fields: Fields
    children: list["Node"]


class Flow:
    def __init__(self, data: Fields) -> None:
        self.data = data
        self.language = Language()
        self.forgiving = data.choice("error_strategy", "fail_fast", "continue") == "continue"
        self.nodes: dict[str, Node] = {}
        self.roots = [self._node(fields) for fields in data.mappings("nodes")]
        self.built: dict[str, Block] = {}
        self.leads_to: dict[str, str] = {}  # for nodes that do nothing themselves
        self.joins: set[str] = set()
        self.names = {*self.nodes, *RESERVED_NAMES, "error"}  # of activities and parameters
        ends = (node.id for node in self.roots if node.kind == "end")
        self.end = next(ends, None) or self._new_name("end")

    def activities(self) -> dict[str, Block]:
        if not self.roots:
            self.data.refuse("nodes", "A flow needs a list of 'nodes'.")
        if self.roots and "node_type" not in self.roots[0].fields:
            first = self._flat()
        else:
            first = self._sequence(self.roots, self.end)
        self.built.setdefault(self.end, Block(self.data.line("nodes"), {"final": True}))
        first = self._resolve(first)
        self._link()
        return {name: self.built[name] for name in (first, *self.built) if name in self.built}

    def _node(self, fields: Fields) -> Node:
        fields.flatten("properties")
        node = Node(fields.need("id"), _kind(fields), fields, [])
        if first := self.nodes.get(node.id):
            fields.refuse("id", f"This id is already used on line {first.fields.line('id')}.")
        self.nodes[node.id] = node
        if node.kind in CONTAINERS:
            node.children = [self._node(child) for child in fields.mappings("children")]
        if node.kind not in ("human_task", "function"):
            self.language.outputs[node.id] = None
        elif fields.unread.get("disabled") is True:
            self.language.outputs[node.id] = "null"
        return node

    def _new_name(self, wish: str) -> str:
        self.names.add(name := free_name(wish, self.names))
        return name

    def _edge(self, fields: Fields, key: str) -> str | None:
        target: str | None = fields.take(key, str)
        if not target or target in self.nodes:
            return target or None
        if target != "end":
            fields.refuse(key, f"No node is '{target}'.{did_you_mean(target, self.nodes)}")
        return self.end

    def _flat(self) -> str:
        edges: dict[str, str | None] = {}
        for edge in self.data.mappings("edges"):
            source = edge.need("from")
            if source in edges and source in self.nodes and self.nodes[source].kind != "decision":
                edge.refuse(None, f"'{source}' has a second edge. Branch with a decision.")
            edges.setdefault(source, self._edge(edge, "to"))
            edge.refuse_the_rest()
        for node, sibling in zip(self.roots, [*self.roots[1:], None], strict=True):
            after = self._edge(node.fields, "next_node") or edges.get(node.id)
            if after is None and sibling and node.kind in ("start", "decision"):
                after = sibling.id
            self._build(node, after or self.end)
        return next((node for node in self.roots if node.kind == "start"), self.roots[0]).id

    def _sequence(self, nodes: list[Node], after: str) -> str:
        entries = [*(node.id for node in nodes), after]
        for node, following in zip(nodes, entries[1:], strict=True):
            self._build(node, following)
        return entries[0]

    def _build(self, node: Node, after: str) -> None:
        fields = node.fields
        fields.choice("node_type", "raisin:FlowStep", "raisin:FlowContainer")
        if fields.take("disabled", bool) or node.kind in ("", "start"):
            self.leads_to[node.id] = after
            return
        match node.kind:
            case "end":
                self._add(node, node.id, final=True)
            case "human_task":
                self._task(node, after)
            case "function":
                self._function(node, after)
            case "wait":
                timer = read_wait(fields, self.language)
                timer["to"] = after
                self._add(node, node.id, transitions=[timer])
            case "decision":
                yes, no = (self._edge(fields, arm) or after for arm in ("yes_branch", "no_branch"))
                self._route(node, node.id, [self._when(fields, "condition", yes)], no)
            case "and":
                self.leads_to[node.id] = self._sequence(node.children, after)
            case "or":
                self._one_of(node, after)
            case "parallel":
                self._parallel(node, after)
            case "loop":
                self._loop(node, after)
        fields.refuse_the_rest()

    def _add(self, node: Node, name: str, **keys: Any) -> Block:
        self.built[name] = Block(node.fields.line(), keys)
        return self.built[name]

    def _route(
        self, node: Node, name: str, choices: list[Block], otherwise: str, **values: Any
    ) -> None:
        """Adds a hidden activity that sets some parameters and moves on."""
        activity = self._add(node, name, state=None)
        activity.put("actions", [{"set": values}] if values else None)
        if not any(choice["if"] == "true" for choice in choices):
            choices = [*choices, Block(None, {"if": "true", "to": otherwise})]
        last = next(index for index, choice in enumerate(choices) if choice["if"] == "true")
        activity["transitions"] = [*choices[:last], {"to": choices[last]["to"]}]

    def _when(self, fields: Fields, key: str, target: str) -> Block:
        return Block(fields.line(key), {"if": self.language.condition(fields, key), "to": target})

    def _on_error(self, fields: Fields, after: str, *, forgiving: bool) -> str | None:
        goes_on = fields.take("continue_on_fail", bool) or forgiving
        return self._edge(fields, "error_edge") or (after if goes_on else None)

    def _task(self, node: Node, after: str) -> None:
        task = read_task(node.fields, self.language)
        # A task can fail only by expiring, and only the step itself may say that this is harmless.
        on_error = self._on_error(node.fields, after, forgiving=False)
        on_expiry = on_error if "due_in_seconds" in task else None
        task.put("timeout_edge", self._edge(node.fields, "timeout_edge") or on_expiry)
        transitions = [{"to": after}]
        if task.get("group_completion", "any") != "any" or "response_condition" in task:
            transitions.append({"outcome": UNSATISFIED, "to": after})
        self._add(node, node.id, task=task, transitions=transitions)

    def _function(self, node: Node, after: str) -> None:
        activity = self._add(node, node.id, job=read_job(node.fields, self.language))
        on_error = self._on_error(node.fields, after, forgiving=self.forgiving)
        if self._edge(node.fields, "timeout_edge") not in (None, on_error):
            message = "A function that times out has failed, so this must equal its 'error_edge'."
            node.fields.refuse("timeout_edge", message)
        activity.put("on_error", on_error)
        activity["transitions"] = [{"to": after}]

    def _one_of(self, node: Node, after: str) -> None:
        choices = []
        for rule in node.fields.mappings("rules"):
            if (target := self._edge(rule, "next_step")) is None:
                rule.need("next_step")
            choices.append(self._when(rule, "condition", target or after))
            rule.refuse_the_rest()
        guarded = [child for child in node.children if "condition" in child.fields]
        guards = [
            self._when(child.fields, "condition", child.id)
            for child in guarded
            if child.kind != "decision"
        ]
        choices = choices or guards
        first_child = node.children[0].id if node.children else after
        self._route(node, node.id, choices, after if choices else first_child)
        for child in node.children:
            self._build(child, after)

    def _parallel(self, node: Node, after: str) -> None:
        node.fields.choice("merge_strategy", "merge_all", "all_success")
        activity = self._add(node, node.id)
        activity.put("parallel", [child.id for child in node.children], default=[])
        activity["transitions"] = [{"to": after}]
        self.joins.add(join := self._new_name(f"{node.id}_join"))
        for child in node.children:
            self._build(child, join)
        self._add(node, join, state=None, transitions=[{"join": True}])

    def _loop(self, node: Node, after: str) -> None:
        fields, language = node.fields, self.language
        fields.flatten("loop")
        if sum(key in fields for key in ("over", "while", "times")) != 1:
            fields.refuse(None, "A loop needs exactly one of 'over', 'while' and 'times'.")
            fields.unread = {"times": 0}
        stem = "loop_" + re.sub(r"\W", "_", node.id, flags=re.ASCII)
        done, turn, again = (self._new_name(f"{stem}_{part}") for part in ("done", "turn", "again"))
        start: dict[str, Any] = {done: 0}
        values = {fields.take("index", str, "index"): done}
        item, limit = fields.take("item", str, "item"), fields.take("max_iterations", int)
        tests = []
        if "over" in fields:
            start[items := self._new_name(f"{stem}_items")] = embed(
                language.expression(fields, "over")
            )
            tests.append(f"{done} < {items}.length")
            values[item] = f"{items}[{done}]"
        else:
            values["iteration"] = done
        if "times" in fields:
            tests.append(f"{done} < {_operand(language.expression(fields, 'times'))}")
        if not fields.take("unbounded", bool) and limit is None and "while" in fields:
            limit = MOST_ITERATIONS
        if limit is not None:
            tests.append(f"{done} < {limit}")

        # Branches share the parameters, so each loop keeps its variables under names of its own.
        around = language.variables
        language.variables = around | {name: self._new_name(name) for name in values}
        turn_values = {language.variables[name]: embed(value) for name, value in values.items()}
        if "while" in fields:
            tests.append(_operand(language.condition(fields, "while")))
        more = [Block(fields.line(), {"if": " && ".join(tests), "to": turn})]
        stop = [self._when(fields, "until", after)] if "until" in fields else []
        self._route(node, node.id, more, after, **start)
        self._route(node, turn, [], node.children[0].id if node.children else again, **turn_values)
        self._sequence(node.children, again)
        self._route(node, again, [*stop, *more], after, **{done: embed(f"{done} + 1")})
        language.variables = around

    def _resolve(self, name: str) -> str:
        passed = set()
        while name in self.leads_to and name not in passed:
            passed.add(name)
            name = self.leads_to[name]
        if name not in self.built and name in self.nodes:
            self.nodes[name].fields.refuse(None, "The flow comes here, but this node never runs.")
        return name

    def _link(self) -> None:
        """Points every edge at an activity, and ends branches without a detour where it can."""
        needed = set()
        for activity in self.built.values():
            for owner, key in (activity, "on_error"), (activity.get("task", {}), "timeout_edge"):
                if key in owner:
                    owner[key] = self._resolve(owner[key])
                    needed.add(owner[key])
            if "parallel" in activity:
                activity["parallel"] = [self._resolve(first) for first in activity["parallel"]]
                needed.update(activity["parallel"])
            for transition in activity.get("transitions", []):
                if "to" in transition:
                    transition["to"] = self._resolve(transition["to"])
                if transition.get("to") in self.joins:
                    del transition["to"]
                    transition["join"] = True
        for join in self.joins - needed:
            del self.built[join]


def _kind(fields: Fields) -> str:
    """What a node does, or nothing if that is refused."""
    if fields.unread.get("node_type") == "raisin:FlowContainer":
        key, kind, known = "container_type", fields.need("container_type"), CONTAINERS
    else:
        key, kind, known = "step_type", fields.take("step_type", str, "default"), KINDS
        if "task_type" in fields:
            return "human_task"
        if kind == "default":
            is_decision = "condition" in fields and "function_ref" not in fields
            kind = (
                "ai_agent" if "agent_ref" in fields else "decision" if is_decision else "function"
            )
    if kind.removesuffix("_step") in known:
        return str(kind.removesuffix("_step"))
    if kind:
        fields.refuse(key, f"'{kind}' cannot be converted. Paraph reads {', '.join(known)}.")
    return ""


def _operand(expression: str) -> str:
    return f"({expression})" if "||" in expression or "?" in expression else expression
