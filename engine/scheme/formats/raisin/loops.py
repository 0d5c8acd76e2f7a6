"""A loop container, as hidden activities around its body, with a counter in a parameter."""

import re
from collections.abc import Callable
from typing import Any

from paraph.engine.scheme.formats.drafts import Block, embed
from paraph.engine.scheme.formats.raisin.activities import Activities, go
from paraph.engine.scheme.formats.raisin.language import Language
from paraph.engine.scheme.formats.raisin.nodes import Node

MOST_ITERATIONS = 1_000  # of a `while` loop that sets no limit of its own


class Loop:
    """Branches share the parameters, so each loop keeps its own under names that no other has."""

    def __init__(self, node: Node, activities: Activities, language: Language) -> None:
        self.node, self.activities, self.language = node, activities, language
        self.count, self.items, self.results = map(self._name, ("count", "items", "results"))
        self.collects: str | None = None  # the body's output, if anything reads the results

    def _name(self, part: str) -> str:
        stem = re.sub(r"\W|^(?=\d)", "_", self.node.id, flags=re.ASCII)
        return self.activities.new_name(f"{stem}_{part}")

    def build(self, body: Callable[[list[Node], str], str], after: str) -> None:
        node, fields, language = self.node, self.node.fields, self.language
        fields.flatten("loop")
        if sum(key in fields for key in ("over", "while", "times")) != 1:
            fields.refuse(None, "A loop needs exactly one of 'over', 'while' and 'times'.")
            fields.unread = {"times": 0}
        at_start: dict[str, Any] = {self.count: 0}
        at_end = {self.count: embed(f"{self.count} + 1")}
        if self.collects:
            at_start[self.results] = []
            at_end[self.results] = embed(f"{self.results} + [{self.collects}]")
        counters = [fields.take("index", str, "index"), "iteration"]
        item = fields.take("item", str, "item")
        again = self._name("again")
        first = node.children[0].id if node.children else again
        variables, each_time = {}, {}
        if "over" in fields:
            at_start[self.items] = embed(language.expression(fields, "over"))
            variables[item] = self.activities.new_name(item)
            each_time[variables[item]] = embed(f"{self.items}[{self.count}]")
        else:
            counters.append(item)
        turn = self._name("next") if each_time else first

        with language.knowing(dict.fromkeys(counters, self.count)):
            more = Block(fields.line(), {"if": self._goes_on(bool(each_time)), "to": turn})
            self.activities.route(node, node.id, [more, go(after)], at_start)
            if each_time:
                self.activities.route(node, turn, [go(first)], each_time)
            with language.knowing(variables):
                body(node.children, again)
        # `until` looks back at the iteration that has just been counted.
        with language.knowing(dict.fromkeys(counters, f"({self.count} - 1)") | variables):
            stop = [language.when(fields, "until", after)] if "until" in fields else []
        self.activities.route(node, again, [*stop, more, go(after)], at_end)

    def _goes_on(self, has_items: bool) -> str:
        fields, tests = self.node.fields, []
        is_bounded = not fields.take("unbounded", bool) and "while" in fields
        limit = fields.take("max_iterations", int, MOST_ITERATIONS if is_bounded else None)
        if limit is not None:
            tests.append(f"{self.count} < {limit}")
        if has_items:
            tests.append(f"{self.count} < {self.items}.length")
        elif "times" in fields:
            tests.append(f"{self.count} < {_operand(self.language.expression(fields, 'times'))}")
        else:
            tests.append(_operand(self.language.condition(fields, "while")))
        return " && ".join(tests)


def _operand(expression: str) -> str:
    return f"({expression})" if "||" in expression or "?" in expression else expression
