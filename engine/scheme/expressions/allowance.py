"""Holds a scheme's expressions to their limits before the slow work of reading them."""

import re

from paraph.engine.errors import LimitExceeded
from paraph.engine.limits import Limits
from paraph.engine.scheme.expressions.syntax import STRING

# An unclosed quote takes the rest, or each later one would scan to the end.
TOKEN = re.compile(rf"""{STRING}|["'].*|\w+|\S""", re.DOTALL)


class Allowance:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.tokens = 0

    def spend(self, source: str, place: str) -> None:
        if len(source) > (limit := self.limits.expression_length):
            what = f"An expression at {place} is too long."
            raise LimitExceeded(what, "expression_length", limit)
        self.tokens += max(1, len(TOKEN.findall(source)))
        if self.tokens > (limit := self.limits.scheme_size):
            what = "The scheme's expressions have too many words and signs."
            raise LimitExceeded(what, "scheme_size", limit)
