"""The expression language and its templates: see docs/reference/expressions.md."""

from paraph.engine.scheme.expressions.compiler import Scope, evaluate, holds
from paraph.engine.scheme.expressions.templates import escape, quote, render, render_text

__all__ = ["Scope", "escape", "evaluate", "holds", "quote", "render", "render_text"]
