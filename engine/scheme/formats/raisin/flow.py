"""A flow, in either form, as a Paraph document."""

from paraph.engine.limits import Limits
from paraph.engine.scheme.document import Document, walk
from paraph.engine.scheme.expressions import escape
from paraph.engine.scheme.formats.drafts import Block, finish, member, refuse_all
from paraph.engine.scheme.formats.raisin.activities import Activities, go
from paraph.engine.scheme.formats.raisin.fields import Fields
from paraph.engine.scheme.formats.raisin.language import Language, steps_named
from paraph.engine.scheme.formats.raisin.loops import Loop
from paraph.engine.scheme.formats.raisin.nodes import Node, read_nodes
from paraph.engine.scheme.formats.raisin.steps import read_job, read_task, read_wait
from paraph.engine.scheme.model import UNSATISFIED


def is_flow(document: Document) -> bool:
    data = document.data
    return "activities" not in data and any(
        key in data for key in ("nodes", "workflow_data", "node_type")
    )


def read_flow(document: Document, limits: Limits) -> Document:
    flow = Fields(document, []).at((), document.data)
    flow.choice("node_type", "raisin:Flow")
    flow.flatten("properties")
    flow.flatten("workflow_data")
    metadata = flow.mapping("metadata")
    scheme = Block(flow.line())
    for key in "name", "title", "description":
        text = flow.take(key, str) or metadata.take(key, str)
        scheme.put(key, escape(text) if key == "title" else text, flow.line(key), default="")
    if not flow.take("enabled", bool, True):
        flow.refuse("enabled", "The flow is disabled, but Paraph would run it. Enable it first.")
    scheme["activities"] = Converter(flow, limits).convert()
    for key in "id", "path", "workspace":  # where the flow was stored
        flow.take(key)
    flow.refuse_the_rest()
    refuse_all(flow.problems)
    return finish(scheme)


class Converter:
    def __init__(self, flow: Fields, limits: Limits) -> None:
        self.flow = flow
        self.forgiving = flow.choice("error_strategy", "fail_fast", "continue") == "continue"
        self.roots = read_nodes(flow, "nodes")
        self.activities = Activities(self.roots)
        self.language = Language(limits)
        nodes = self.activities.nodes
        self.loops = {
            name: Loop(node, self.activities, self.language)
            for name, node in nodes.items()
            if node.kind == "loop"
        }
        texts = (value for _, value in walk(flow.document.data) if isinstance(value, str))
        for name in {name for text in texts for name in steps_named(text)} & nodes.keys():
            self.language.outputs[name] = self._output(nodes[name])

    def convert(self) -> dict[str, Block]:
        if not self.roots:
            self.flow.refuse("nodes", "A flow needs a list of 'nodes'.")
        if self.roots and self._is_flat():
            return self.activities.linked(self._flat())
        return self.activities.linked(self._sequence(self.roots, self.activities.end))

    def _is_flat(self) -> bool:
        """A tree read as flat would end after its first step, so a doubtful flow is a tree."""
        first, keys = self.roots[0], {key for node in self.roots for key in node.fields.paths}
        is_linked = "next_node" in keys or "edges" in self.flow
        begins_flat = first.kind == "start" or "node_type" not in first.fields.paths
        return "node_type" not in keys or (is_linked and begins_flat)

    def _output(self, node: Node) -> str | None:
        """An expression for what the node gave. Paraph keeps only tasks' and jobs' outputs."""
        if node.disabled or not node.kind:
            return "null"
        if node.kind in ("human_task", "function"):
            return member("steps", node.id)
        if node.kind == "parallel":
            outputs = [self._output(child) for child in node.children]
            branches = (
                f'branch_{index}: {{status: "completed", output: {output}}}'
                for index, output in enumerate(outputs)
            )
            return f"{{{', '.join(branches)}}}" if all(outputs) else None
        if node.kind not in ("and", "loop") or not node.children:
            return None
        last = self._output(node.children[-1])
        if last and (loop := self.loops.get(node.id)):
            loop.collects = last
            count, results = (member("parameters", name) for name in (loop.count, loop.results))
            return f"{{count: {count}, results: {results}}}"
        return last

    def _flat(self) -> str:
        kinds = {node.id: node.kind for node in self.roots}
        edges: dict[str, str | None] = {}
        for edge in self.flow.mappings("edges"):
            source, target = edge.need("from"), self.activities.edge(edge, "to")
            if edges.setdefault(source, target) != target and kinds.get(source) != "decision":
                edge.refuse(None, f"'{source}' has a second edge. Branch with a decision.")
            edge.refuse_the_rest()
        for node, sibling in zip(self.roots, [*self.roots[1:], None], strict=True):
            after = self.activities.edge(node.fields, "next_node")
            if node.kind == "decision" and node.id in edges and not _has_both_arms(node):
                node.fields.refuse(None, "With 'edges', name both 'yes_branch' and 'no_branch'.")
            if node.kind in ("start", "decision") and node.id not in edges and sibling:
                after = after or sibling.id
            self._build(node, after or edges.get(node.id) or self.activities.end)
        return next((node for node in self.roots if node.kind == "start"), self.roots[0]).id

    def _sequence(self, nodes: list[Node], after: str) -> str:
        entries = [*(node.id for node in nodes), after]
        for node, following in zip(nodes, entries[1:], strict=True):
            self._build(node, following)
        return entries[0]

    def _build(self, node: Node, after: str) -> None:
        fields, activities = node.fields, self.activities
        match "" if node.disabled else node.kind:
            case "":
                activities.pass_on(node, after)
                return
            case "start" | "and":
                activities.pass_on(node, self._sequence(node.children, after))
            case "end":
                activities.add(node, final=True)
            case "human_task":
                self._task(node, after)
            case "function":
                self._function(node, after)
            case "wait":
                timer = read_wait(fields, self.language)
                timer["to"] = after
                activities.add(node, transitions=[timer])
            case "decision":
                yes, no = (activities.edge(fields, f"{arm}_branch") for arm in ("yes", "no"))
                choices = [self.language.when(fields, "condition", yes or after), go(no or after)]
                activities.route(node, node.id, choices)
            case "or":
                self._one_of(node, after)
            case "parallel":
                self._parallel(node, after)
            case "loop" if node.id in self.loops:
                self.loops[node.id].build(self._sequence, after)
        fields.refuse_the_rest()

    def _on_error(self, fields: Fields, after: str, *, forgiving: bool) -> str | None:
        goes_on = fields.take("continue_on_fail", bool, forgiving)
        return self.activities.edge(fields, "error_edge") or (after if goes_on else None)

    def _task(self, node: Node, after: str) -> None:
        task = read_task(node.fields, self.language)
        task.put("timeout_edge", self.activities.edge(node.fields, "timeout_edge"))
        activity = self.activities.add(node, task=task)
        # Only the step itself may say that going on without its answer is harmless.
        activity.put("on_error", self._on_error(node.fields, after, forgiving=False))
        activity["transitions"] = [go(after)]
        if task.get("group_completion", "any") != "any" or "response_condition" in task:
            activity["transitions"].append({"outcome": UNSATISFIED, "to": after})

    def _function(self, node: Node, after: str) -> None:
        activity = self.activities.add(node, job=read_job(node.fields, self.language))
        on_error = self._on_error(node.fields, after, forgiving=self.forgiving)
        if self.activities.edge(node.fields, "timeout_edge") not in (None, on_error):
            message = "A function that times out has failed, so this must equal its 'error_edge'."
            node.fields.refuse("timeout_edge", message)
        activity.put("on_error", on_error)
        activity["transitions"] = [go(after)]

    def _one_of(self, node: Node, after: str) -> None:
        choices = []
        for rule in node.fields.mappings("rules"):
            if (target := self.activities.edge(rule, "next_step")) is None:
                rule.need("next_step")
            choices.append(self.language.when(rule, "condition", target or after))
            rule.refuse_the_rest()
        guards = [
            self.language.when(child.fields, "condition", child.id)
            for child in node.children
            if "condition" in child.fields and child.kind != "decision"
        ]
        choices = choices or guards or [go(child.id) for child in node.children]
        self.activities.route(node, node.id, [*choices, go(after)])
        for child in node.children:
            self._build(child, after)

    def _parallel(self, node: Node, after: str) -> None:
        activities = self.activities
        node.fields.choice("merge_strategy", "merge_all", "all_success")
        firsts = [child.id for child in node.children]
        activities.add(node, parallel=firsts, transitions=[go(after)])
        outer_end, activities.end = activities.end, activities.add_join(node)
        for child in node.children:
            self._build(child, activities.end)
        activities.end = outer_end


def _has_both_arms(decision: Node) -> bool:
    return "yes_branch" in decision.fields and "no_branch" in decision.fields
