"""The activities that a flow becomes, and the edges between them."""

from itertools import takewhile
from typing import Any

from paraph.engine.scheme.formats.drafts import Block, free_name, suggestion
from paraph.engine.scheme.formats.raisin.fields import Fields
from paraph.engine.scheme.formats.raisin.nodes import Node, every_node
from paraph.engine.scheme.model import RESERVED_NAMES


class Activities:
    """Until `linked`, an edge may name a node that will turn out to need no activity."""

    def __init__(self, roots: list[Node]) -> None:
        self.nodes: dict[str, Node] = {}
        for node in every_node(roots):
            if (first := self.nodes.setdefault(node.id, node)) is not node and node.id:
                node.fields.refuse("id", f"This id is already used on line {first.fields.line()}.")
        self._built: dict[str, Block] = {}
        self._leads_to: dict[str, str] = {}
        self._joins: set[str] = set()
        self._names = {*self.nodes, *RESERVED_NAMES, "error"}
        ends = (node.id for node in roots if node.kind == "end")
        self.end = next(ends, None) or self.new_name("end")  # of the flow, or of the branch

    def new_name(self, wish: str) -> str:
        """For an activity or a parameter that the flow itself does not name."""
        self._names.add(name := free_name(wish, self._names))
        return name

    def edge(self, fields: Fields, key: str) -> str | None:
        target: str | None = fields.take(key, str)
        if not target or target in self.nodes:
            return target or None
        if target != "end":
            hint = suggestion(target, self.nodes, fields.problems)
            fields.refuse(key, f"No node is '{target}'.{hint}")
        return self.end

    def add(self, node: Node, name: str | None = None, **keys: Any) -> Block:
        activity = self._built[name or node.id] = Block(node.fields.line(), keys)
        return activity

    def pass_on(self, node: Node, target: str) -> None:
        self._leads_to[node.id] = target

    def route(
        self, node: Node, name: str, choices: list[Block], values: dict[str, Any] | None = None
    ) -> None:
        """Adds a hidden activity that sets parameters, then takes the first choice that holds."""
        activity = self.add(node, name, state=None)
        activity.put("actions", [{"set": values}] if values else None)
        tested = list(takewhile(lambda choice: choice.get("if", "true") != "true", choices))
        activity["transitions"] = [*tested, go(choices[len(tested)]["to"])]

    def add_join(self, node: Node) -> str:
        self._joins.add(name := self.new_name(f"{node.id}_join"))
        self.add(node, name, state=None, transitions=[{"join": True}])
        return name

    def linked(self, first: str) -> dict[str, Block]:
        built = self._built
        built.setdefault(self.end, Block(None, {"final": True}))
        needed = set()
        for activity in built.values():
            for owner, key in (activity, "on_error"), (activity.get("task", {}), "timeout_edge"):
                if key in owner:
                    owner[key] = self._resolve(owner[key])
                    needed.add(owner[key])
            if "parallel" in activity:
                branches = map(self._resolve, activity["parallel"])
                activity["parallel"] = [name for name in branches if name not in self._joins]
            for transition in activity.get("transitions", []):
                if "to" in transition:
                    transition["to"] = self._resolve(transition["to"])
                # A transition can end its branch itself. Other edges need the join's activity.
                if transition.get("to") in self._joins:
                    del transition["to"]
                    transition["join"] = True
        kept = built.keys() - (self._joins - needed)
        return {name: built[name] for name in (self._resolve(first), *built) if name in kept}

    def _resolve(self, name: str) -> str:
        passed = set()
        while name in self._leads_to and name not in passed:
            passed.add(name)
            name = self._leads_to[name]
        if name not in self._built and name in self.nodes:
            self.nodes[name].fields.refuse(None, "The flow comes here, but this node never runs.")
        return name


def go(target: str) -> Block:
    return Block(None, {"to": target})
