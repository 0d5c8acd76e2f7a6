"""Reads an expression into a tree of terms."""

import json
import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from paraph.engine.scheme.expressions.values import Fault, excerpt, finite
from paraph.engine.values import UNSTORABLE

if TYPE_CHECKING:
    from lark import Lark

# Whatever the limits say, since compiling and evaluating recurse.
DEEPEST = 100
STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
GRAMMAR = r"""
?start: choice
?choice: either | either "?" choice ":" choice
?either: both (_OR both)*
?both: denial (_AND denial)*
?denial: equality | _NOT denial -> negation
?equality: relation | relation EQUALS relation -> chain
?relation: total | total ORDER total -> chain | total _IN total -> within
    | total _NOT _IN total -> outside
?total: product | product ((PLUS | MINUS) product)+ -> chain
?product: unary | unary (TIMES unary)+ -> chain
?unary: postfix | "!" unary -> negation | MINUS unary -> negative
?postfix: atom
    | postfix "." NAME -> member
    | postfix "." NAME "(" _terms? ")" -> method
    | postfix "[" choice "]" -> index
?atom: NUMBER -> number | string | CONSTANT -> constant | NAME -> name | AT_NAME -> at_name
    | NAME "(" _terms? ")" -> function
    | "(" choice ")" -> brackets
    | "[" _terms? "]" -> array
    | "{" (_pair ("," _pair)* ","?)? "}" -> mapping
string: STRING
key: NAME
_pair: (key | string) ":" choice
_terms: choice ("," choice)* ","?

_OR.2: /\|\||or\b/i
_AND.2: /&&|and\b/i
_NOT.2: /not\b/i
_IN.2: /in\b/i
CONSTANT.2: /(true|false|null)\b/i
EQUALS.2: /==|!=|<>/
ORDER: /[<>]=?/
PLUS: "+"
MINUS: "-"
TIMES: /[*\/%]/
// \w lacks the combining marks that many scripts need.
NAME: /[^\W\d]([0-9a-zA-Z_]|[^\x00-\x7f\s])*/
AT_NAME: /@(([0-9a-zA-Z_]|[^\x00-\x7f\s])+|\([^()]+\))/
NUMBER: /[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?(?!\w)/
STRING: /"([^"\\]|\\.)*"|'([^'\\]|\\.)*'/s
%ignore /\s+/
"""
ESCAPE = re.compile(r"(?:\\u[0-9a-fA-F]{4})+|\\.", re.DOTALL)


class Term(NamedTuple):
    kind: str
    value: Any  # a literal's value, a name, or the signs between the parts of a chain
    parts: Sequence["Term"]
    depth: int
    size: int


def term(kind: str, value: Any = None, parts: Sequence[Term] = ()) -> Term:
    depth = 1 + max((part.depth for part in parts), default=0)
    if depth > DEEPEST:
        raise TooDeep(f"It is nested more than {DEEPEST} deep.")
    return Term(kind, value, parts, depth, 1 + sum(part.size for part in parts))


class TooDeep(Fault):
    pass


def read_number(digits: str) -> float:
    approximate = finite(float(digits))
    # Python refuses very long digit strings, even when most are leading zeros.
    return int(digits.lstrip("0") or "0") if digits.isdigit() else approximate


def _unescape(escape: re.Match[str]) -> str:
    try:
        return "'" if escape[0] == "\\'" else str(json.loads(f'"{escape[0]}"'))
    except ValueError:
        raise Fault(f"{escape[0]!r} is not an escape. Write a backslash as \\\\.") from None


def _combining(kind: str) -> Callable[[Any, list[Term]], Term]:
    return lambda _, parts: term(kind, None, parts)


class Builder:
    """Lark calls the method named after each rule, from the leaves up."""

    choice = _combining("choice")
    either = _combining("or")
    both = _combining("and")
    negation = _combining("not")
    index = _combining("member")
    array = _combining("list")
    brackets = _combining("brackets")

    def chain(self, parts: list[Any]) -> Term:
        signs = ["!=" if sign == "<>" else str(sign) for sign in parts[1::2]]
        return term("chain", signs, parts[::2])

    def within(self, parts: list[Term]) -> Term:
        return term("chain", ["in"], parts)

    def outside(self, parts: list[Term]) -> Term:
        return term("not", None, [self.within(parts)])

    def negative(self, parts: list[Any]) -> Term:
        if parts[1].kind == "literal" and type(parts[1].value) in (int, float):
            return term("literal", -parts[1].value)
        return term("chain", ["-"], [term("literal", 0), parts[1]])

    def member(self, parts: list[Any]) -> Term:
        return term("member", None, [parts[0], self.key(parts[1:])])

    def method(self, parts: list[Any]) -> Term:
        return term("method", str(parts[1]), [parts[0], *parts[2:]])

    def function(self, parts: list[Any]) -> Term:
        return term("function", str(parts[0]), parts[1:])

    def mapping(self, parts: list[Term]) -> Term:
        keys = [key.value for key in parts[::2]]
        if len(set(keys)) < len(keys):
            raise Fault("An object has the same key twice.")
        return term("object", keys, parts[1::2])

    def name(self, parts: list[str]) -> Term:
        return term("name", str(parts[0]))

    def at_name(self, parts: list[str]) -> Term:
        first, *members = (word.strip() for word in parts[0].strip("@()").split("."))
        found = term("name", first)
        for key in members:
            found = self.member([found, key])
        return found

    def key(self, parts: list[str]) -> Term:
        return term("literal", str(parts[0]))

    def constant(self, parts: list[str]) -> Term:
        return term("literal", {"t": True, "f": False, "n": None}[parts[0][0].lower()])

    def number(self, parts: list[str]) -> Term:
        return term("literal", read_number(str(parts[0])))

    def string(self, parts: list[str]) -> Term:
        value = ESCAPE.sub(_unescape, parts[0][1:-1])
        if UNSTORABLE.search(value):
            raise Fault("Text cannot hold a NUL character or half of a surrogate pair.")
        return term("literal", value)


@cache
def _parser() -> "Lark":
    from lark import Lark

    return Lark(GRAMMAR, parser="lalr", transformer=Builder())


@lru_cache(maxsize=1024)
def parse(source: str) -> Term:
    from lark import UnexpectedInput, UnexpectedToken

    try:
        tree: Any = _parser().parse(source)
    except UnexpectedInput as error:
        ended = isinstance(error, UnexpectedToken) and error.token.type == "$END"
        raise Fault(
            _complaint(source, len(source) if ended else error.pos_in_stream or 0)
        ) from None
    assert isinstance(tree, Term)
    return tree


def _complaint(source: str, position: int) -> str:
    rest = source[position:]
    if not rest:
        return "It ends too soon." if source.strip() else "It is empty."
    if rest[0] in "\"'" and not re.match(STRING, rest, re.DOTALL):
        return f"The quote at character {position + 1} is never closed."
    if source.lstrip().startswith("{{"):
        return "This is an expression already: leave out the {{ }}."
    hint = {
        "=": " To compare, write ==, !=, <= or >=.",
        "&": " Write && or 'and'.",
        "|": " Write || or 'or'.",
        **dict.fromkeys("<>", " Join two comparisons with 'and'."),
        **dict.fromkeys("\u2018\u2019\u201c\u201d\u201e", " Use straight quotes."),
    }.get(rest[0], "")
    return f"Did not expect {excerpt(rest, 20)!r} at character {position + 1}.{hint}"
