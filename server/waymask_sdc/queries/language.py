"""The query language: `mean(salary) where age >= 50 and (sex = F or town in (Ayr, 'St Ives'))`.

Text becomes a polars expression over the public fields, and nothing else: it is never evaluated.
"""

import math
import operator
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import polars as pl

from waymask.errors import InputError
from waymask_files import find_column

MAX_CHARACTERS = 20_000
MAX_NESTING = 20
STATISTICS = ("count", "sum", "mean", "max")

Fields = Mapping[str, Collection[str] | None]
"""The fields that may choose people: each with its categories, or None for a number."""

_TOKEN = re.compile(r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|<=|>=|<>|!=|==|[^\s(),=<>!'"]+|\S""")
_COMPARISONS = {
    **dict.fromkeys(["=", "=="], operator.eq),
    **dict.fromkeys(["!=", "<>"], operator.ne),
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
}
_SYMBOLS = {*_COMPARISONS, *"(),!'\""}


@dataclass(frozen=True)
class Query:
    statistic: str
    column: str | None
    condition: pl.Expr
    wording: str  # of the condition, the same however it was spaced, quoted or capitalised
    fields: frozenset[str]  # that the condition reads


def parse(text: str, fields: Fields) -> Query:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"a query has at most {MAX_CHARACTERS:,} characters")
    if not all(character.isprintable() or character.isspace() for character in text):
        raise InputError("the query holds a character that cannot be printed")
    return _Parser(text.strip().removesuffix(";"), fields).query()


class _Parser:
    """Each rule returns an expression and its wording."""

    def __init__(self, text: str, fields: Fields) -> None:
        self._tokens = _TOKEN.findall(text)[::-1]
        self._fields = fields
        self._used: set[str] = set()

    def query(self) -> Query:
        statistic = self._expect(*STATISTICS, "avg").replace("avg", "mean")
        column = None
        if self._take("(") and not self._take(")"):
            column = None if self._take("*") else self._word("a column")
            self._expect(")")
        if column is None and statistic != "count":
            raise InputError(f"{statistic} needs a column, as in {statistic}(salary)")
        condition, wording = self._either(0) if self._take("where") else (pl.lit(True), "")
        if self._tokens:
            raise self._unexpected("'and', 'or' or the end" if wording else "'where' or the end")
        return Query(statistic, column, condition, wording, frozenset(self._used))

    def _either(self, depth: int) -> tuple[pl.Expr, str]:
        return self._joined("or", pl.any_horizontal, lambda: self._both(depth))

    def _both(self, depth: int) -> tuple[pl.Expr, str]:
        return self._joined("and", pl.all_horizontal, lambda: self._term(depth))

    def _joined(
        self, word: str, join: Callable[..., pl.Expr], part: Callable[[], tuple[pl.Expr, str]]
    ) -> tuple[pl.Expr, str]:
        parts = [part()]
        while self._take(word):
            parts.append(part())
        if len(parts) == 1:
            return parts[0]
        expressions, wordings = zip(*parts, strict=True)
        return join(*expressions), "(" + f" {word} ".join(sorted(set(wordings))) + ")"

    def _term(self, depth: int) -> tuple[pl.Expr, str]:
        if depth > MAX_NESTING:
            raise InputError(f"a query nests at most {MAX_NESTING} deep")
        if self._take("not"):
            expression, wording = self._term(depth + 1)
            return ~expression, f"not {wording}"
        if self._take("("):
            inner = self._either(depth + 1)
            self._expect(")")
            return inner
        name = self._field()
        expression, wording = self._test(name, pl.nth(list(self._fields).index(name)))
        return expression.fill_null(False), f"{name!r} {wording}"

    def _field(self) -> str:
        word = self._word("a column")
        try:
            name = find_column(list(self._fields), word)
        except InputError:
            choices = ", ".join(self._fields)
            raise InputError(f"{word[:60]!r} is not a public column; choose by {choices}") from None
        self._used.add(name)
        return name

    def _test(self, name: str, column: pl.Expr) -> tuple[pl.Expr, str]:
        test = self._expect(*_COMPARISONS, "in", "not", "between")
        if test in ("in", "not"):
            if test == "not":
                self._expect("in")
            self._expect("(")
            values = {self._value(name)}
            while self._expect(",", ")") == ",":
                values.add(self._value(name))
            found = column.is_in(list(values))
            return (found if test == "in" else ~found), f"{test} {sorted(values)!r}"
        if self._fields[name] is not None and _COMPARISONS.get(test) not in (operator.eq, operator.ne):
            raise InputError(f"{name} holds categories, so test it with =, != or in")
        value = self._value(name)
        if test == "between":
            self._expect("and")
            end = self._value(name)
            return (column >= value) & (column <= end), f"between {value!r} {end!r}"
        return _COMPARISONS[test](column, value), f"{_COMPARISONS[test].__name__} {value!r}"

    def _value(self, name: str) -> str | float:
        word, categories = self._word("a value"), self._fields[name]
        if categories is None:
            if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", word) or math.isinf(float(word)):
                raise InputError(f"{name} holds numbers, and {word[:60]!r} is not one")
            return float(word) + 0.0
        matches = [word] if word in categories else [c for c in categories if c.casefold() == word.casefold()]
        if len(matches) != 1:
            shown = ", ".join(sorted(categories)[:20]) + (", ..." if len(categories) > 20 else "")
            raise InputError(f"{name} is never {word[:60]!r}; it is one of {shown}")
        return matches[0]

    def _word(self, what: str) -> str:
        if not self._tokens or self._tokens[-1] in _SYMBOLS:
            raise self._unexpected(what)
        word = self._tokens.pop()
        return word[1:-1].replace(word[0] * 2, word[0]) if word[0] in "'\"" else word

    def _take(self, *words: str) -> str | None:
        return self._tokens.pop().lower() if self._tokens and self._tokens[-1].lower() in words else None

    def _expect(self, *words: str) -> str:
        if word := self._take(*words):
            return word
        raise self._unexpected(" or ".join(map(repr, words)))

    def _unexpected(self, what: str) -> InputError:
        found = repr(self._tokens[-1][:60]) if self._tokens else "the end of the query"
        return InputError(f"expected {what}, but found {found}")
