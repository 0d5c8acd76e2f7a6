"""Search on the words of titles and the values of parameters, from one index on both databases.

Text is folded here rather than in SQL, so letter case is ignored alike in every script, and no
character is special.
"""

import re
import struct
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, bindparam, exists, func, select
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from paraph.engine.errors import InvalidInput
from paraph.engine.filters import ParameterFilter
from paraph.engine.store import tables as t
from paraph.engine.store.bulk import OneOf, among, listed, number
from paraph.engine.store.database import Database
from paraph.engine.store.paging import Column, Criteria
from paraph.engine.values import check_characters

# Scripts that put no spaces between words: Thai, Lao, Myanmar, Khmer, kana and Han.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
TOKEN = re.compile(f"[^\\W_{UNSPACED}]+|\\S")
TITLE = ""  # the name under which a title's words are indexed
TOP = "\U0010ffff"
LONGEST_TERM = 100
MOST_TESTS = 16
# With fewer matches than this, the index finds them sooner than a walk of one person's list.
FEW = 2_000


@lru_cache(maxsize=4096)
def words_of(title: str) -> str:
    """The folded tokens, each after a space, so that the start of a word is a substring."""
    folded = unicodedata.normalize("NFKC", title).casefold()
    # Turkish pairs İ with i and I with the dotless one; other languages pair I with i.
    folded = folded.replace("i\u0307", "i").replace("\u0131", "i")
    return "".join(f" {token}" for token in TOKEN.findall(folded))


def terms_of(titles: Iterable[str], parameters: dict[str, Any]) -> set[tuple[str, str]]:
    words = {word[:LONGEST_TERM] for title in titles for word in words_of(title).split()}
    return {(TITLE, word) for word in words}.union(_leaves("", parameters))


def _leaves(path: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, member in value.items():
            yield from _leaves(f"{path}.{name}", member)
    elif isinstance(value, list):
        for element in value:
            yield from _leaves(path, element)
    else:
        yield _shortened(path), _sortable(value)


def _shortened(text: str) -> str:
    if len(text) <= LONGEST_TERM:
        return text
    return text[:LONGEST_TERM] + blake2b(text.encode(), digest_size=12).hexdigest()


def _sortable(value: Any) -> str:
    """Text that sorts as the value does among those of its type, which its first letter gives."""
    if isinstance(value, str):
        return f"s{_shortened(value)}"
    if value is None or isinstance(value, bool):
        return "z" if value is None else f"b{value:d}"
    (bits,) = struct.unpack(">Q", struct.pack(">d", value + 0.0))
    ordered = bits ^ (2**64 - 1) if bits >> 63 else bits | 1 << 63
    # Whole numbers too long for a float differ in what it rounded away.
    rest = value - int(float(value)) if isinstance(value, int) else 0
    return f"n{ordered:016x}" + (f"{(rest + 2**63) % 2**64:016x}" if rest else "8")


class Term(NamedTuple):
    """A name, and either a list of values or the two ends of a range."""

    name: str
    bounds: tuple[str, ...]


def _parameter_terms(path: str, wanted: ParameterFilter) -> Iterator[Term]:
    def sortable(value: Any) -> str:
        is_number = isinstance(value, int | float) and abs(value) <= 1e308
        if not (is_number or isinstance(value, str | None)):
            raise InvalidInput.at(
                path, "Compare with text, a number or a boolean, by a dotted name."
            )
        check_characters(value if isinstance(value, str) else None, path)
        return _sortable(value)

    check_characters(wanted.name, path)
    name = _shortened(f".{wanted.name}")
    ends = [None if end is None else sortable(end) for end in (wanted.gte, wanted.lte)]
    kinds = {end[0] for end in ends if end}
    if len(kinds) > 1:
        raise InvalidInput.at(path, "`gte` and `lte` must be of one type.")
    if not kinds and wanted.eq is ... and wanted.in_ is None:
        raise InvalidInput.at(path, "Give `eq`, `in`, `gte` or `lte`.")
    for kind in kinds:
        yield Term(name, (ends[0] or kind, ends[1] or kind + TOP))
    if wanted.eq is not ...:
        yield Term(name, (sortable(wanted.eq),) * 2)
    if wanted.in_ is not None:
        yield Term(name, (listed(map(sortable, wanted.in_)),))


async def narrow(
    database: Database,
    criteria: Criteria,
    columns: tuple[Column, Column],
    search: str | None,
    filters: Sequence[ParameterFilter] | None,
    within_a_list: bool = True,
) -> None:
    """Add tests on a row's `(process, words)`. The rarest term leads; the others only confirm."""
    process, words = columns
    check_characters(search, "filter.search")
    phrases = list(dict.fromkeys(map(words_of, (search or "").split())))
    by_value = [
        term
        for place, wanted in enumerate(filters or ())
        for term in _parameter_terms(f"filter.parameters.{place}", wanted)
    ]
    if len(phrases) + len(by_value) > MOST_TESTS:
        raise InvalidInput.at("filter", f"Give at most {MOST_TESTS} words and comparisons.")
    tokens = sorted({token[:LONGEST_TERM] for each in phrases for token in each.split()})
    by_word = [Term(TITLE, (token, token + TOP)) for token in sorted(tokens, key=len)[-4:]]

    leader = await _rarest(database, criteria.values["tenant"], by_value + by_word, within_a_list)
    if leader:
        if process is not t.participants.c.process:  # whose key starts with the identity
            criteria.only_confirm()
        criteria.add(process, _is_among_matches, leader.name, *leader.bounds)
    for term in by_value:
        if term is not leader:
            criteria.add(process, _has_term, term.name, *term.bounds)
    for phrase in phrases:
        criteria.add(words, _contains, phrase)


async def _rarest(
    database: Database, tenant: str, terms: list[Term], only_if_few: bool
) -> Term | None:
    if not terms or (len(terms) == 1 and not only_if_few):
        return next(iter(terms), None)
    rarest, fewest = None, FEW
    while rarest is None:
        for term in terms:
            values = {"tenant": tenant, "name": term.name, "limit": fewest}
            values |= {f"bound{place}": bound for place, bound in enumerate(term.bounds)}
            ((count,),) = await database.fetch(_count_up_to(len(term.bounds)), values)
            if count < fewest:
                rarest, fewest = term, count
        if only_if_few:
            break
        fewest *= 16
    return rarest


def _value_test(name: str, *bounds: str) -> list[ColumnElement[bool]]:
    value, first, last = t.terms.c.value, bounds[0], bounds[-1]
    in_range = [value >= bindparam(first), value <= bindparam(last)]
    return [t.terms.c.name == bindparam(name), *(in_range if bounds[1:] else [among(value, first)])]


def _matches(name: str, *bounds: str) -> Select[Any]:
    mine = t.terms.c.tenant == bindparam("tenant")
    return select(t.terms.c.process).where(mine, *_value_test(name, *bounds))


@cache
def _count_up_to(bounds: int) -> Select[Any]:
    matches = _matches("name", *(f"bound{place}" for place in range(bounds)))
    return select(func.count()).select_from(
        matches.limit(bindparam("limit", type_=t.Int)).subquery()
    )


def _is_among_matches(process: Column, *names: str) -> ColumnElement[bool]:
    return OneOf(process, _matches(*names))


def _has_term(process: Column, *names: str) -> ColumnElement[bool]:
    return exists().where(t.terms.c.process == process, *_value_test(*names))


class PlaceOf(FunctionElement[int]):
    """Where a text first stands in another, or 0. Unlike LIKE, it has no special characters."""

    inherit_cache = True
    type = t.Int


@compiles(PlaceOf)
def _place_of(element: PlaceOf, compiler: SQLCompiler, **options: Any) -> str:
    function = "instr" if compiler.dialect.name == "sqlite" else "strpos"
    return f"{function}({compiler.process(element.clauses, **options)})"


def _contains(words: Column, name: str) -> ColumnElement[bool]:
    return PlaceOf(words, bindparam(name, type_=t.Str)) > number(0)
