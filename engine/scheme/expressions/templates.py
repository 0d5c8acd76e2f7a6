"""JSON in whose strings `{{ expression }}` is filled in."""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from paraph.engine.errors import ExecutionFailed
from paraph.engine.scheme.expressions.compiler import Run, Scope
from paraph.engine.scheme.expressions.syntax import STRING
from paraph.engine.scheme.expressions.values import copied, excerpt, text

# An unclosed quote is matched too, or each later one would start another search to the end.
STRING_OR_BRACE = re.compile(f"{STRING}|[{{}}\"']", re.DOTALL)


def render(template: Any, scope: Scope) -> Any:
    """The template's value. A string that is a single expression keeps that expression's type."""
    if template is None or (isinstance(template, str) and "{{" not in template):
        return template
    run = Run(scope)

    def fill(string: str) -> Any:
        parts = pieces(string)
        if len(parts) == 3 and parts[0] == parts[2] == "":
            return run.value_of(parts[1], copied)
        return _fill_text(run, parts)

    return _map_templates(template, fill)


def render_text(template: str, scope: Scope) -> str:
    return _fill_text(Run(scope), pieces(template)) if "{{" in template else template


def quote(value: Any) -> str:
    """The expression whose value this is."""
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def escape(value: Any) -> Any:
    """The template that renders to exactly this value."""
    return _map_templates(value, lambda string: string.replace("{{", "{{ '{{' }}"))


def _map_templates(value: Any, change: Callable[[str], Any]) -> Any:
    if isinstance(value, str):
        return change(value) if "{{" in value else value
    if isinstance(value, list):
        return [_map_templates(item, change) for item in value]
    if isinstance(value, dict):
        return {key: _map_templates(item, change) for key, item in value.items()}
    return value


def _fill_text(run: Run, parts: tuple[str, ...]) -> str:
    return "".join([run.value_of(part, text) if n % 2 else part for n, part in enumerate(parts)])


@lru_cache(maxsize=8192)
def pieces(template: str) -> tuple[str, ...]:
    """Plain text and expressions by turns, with plain text first and last."""
    parts, position = [], 0
    while (start := template.find("{{", position)) >= 0:
        end = _end_of_expression(template, start + 2)
        parts += [template[position:start], template[start + 2 : end].strip()]
        position = end + 2
    return (*parts, template[position:])


def _end_of_expression(template: str, start: int) -> int:
    open_braces = 0
    for token in STRING_OR_BRACE.finditer(template, start):
        if token[0] in "\"'":
            break
        if open_braces <= 0 and template.startswith("}}", token.start()):
            return token.start()
        open_braces += (token[0] == "{") - (token[0] == "}")
    raise ExecutionFailed(
        f"`{excerpt(template[start - 2 :], 60)}` lacks its closing }}}} or a closing quote. "
        "For the braces themselves, write {{ '{{' }}."
    )
