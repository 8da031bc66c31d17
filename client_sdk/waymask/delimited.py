"""Finds the table in delimited text: its separator, its header and its decimal mark.

Rows count from 1, as an editor shows them. Nothing below the header is dropped except empty rows.
Text must come with its line ends translated, as Python's text files give it.
"""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import TextIO

from waymask.errors import InputError

SAMPLE_CHARS = 1 << 18
MAX_COLUMNS = 10_000
MAX_ROW_CHARS = 1 << 20
MAX_ROWS_ABOVE_HEADER = 50
NOT_UTF8 = "this is not UTF-8 text; save it as UTF-8"

FORMULA = r"^'*\s*(=|[-+@][\s\S])"
"""Text to write behind an apostrophe: a spreadsheet would run it, or a reader would take it for escaped."""
NEGATIVE_NUMBER = r"^-[0-9]+([.,][0-9]+)?([eE][-+]?[0-9]+)?$"
POINT_IN_DOUBT = r"^[-+]?[1-9]\d{0,2}\.\d{3}$"

_SEPARATORS = "\t;,|"
_SAMPLE_ROWS = 300
_BLOCK_CHARS = 1 << 17
_BATCH_ROWS = 512
_SEP_LINE = re.compile(r'"?sep=([ -~\t])"?[,;\t]*\r?$', re.IGNORECASE | re.MULTILINE)
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)
_DECIMAL = re.compile(r"[-+]?(?![1-9]\d{0,2}[.,]\d{3}$)(?:\d+|\d{1,3}(?:[., \xa0\u202f]\d{3})+)([.,])\d+")

File = str | PathLike[str] | None
Row = tuple[int, list[str]]
"""The line on which a row ends, and its cells."""


@dataclass(frozen=True)
class Layout:
    separator: str
    header_row: int  # the data start on the next line
    names: tuple[str, ...]  # "" where a column has none
    width: int  # the most cells in a sampled row, empty ones included
    decimal_mark: str | None  # None unless the sampled numbers show it beyond doubt


@dataclass(frozen=True)
class Batch:
    """Some rows of a table, by column."""

    rows: Sequence[int]
    columns: Sequence[Sequence[str]]  # one a name; cells are not stripped

    def where(self, keep: Sequence[bool]) -> "Batch":
        columns = [list(itertools.compress(column, keep)) for column in self.columns]
        return Batch(list(itertools.compress(self.rows, keep)), columns)


def name_key(name: str) -> str:
    """What is left of a column's name without letter case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def escaped(text: str) -> str:
    return f"'{text}" if re.match(FORMULA, text) and not re.match(NEGATIVE_NUMBER, text) else text


def unescaped(text: str) -> str:
    return text[1:] if text.startswith("'") and re.match(FORMULA, text) else text


def detect(text: str, file: File = None, is_header: Callable[[list[str]], bool] | None = None) -> Layout:
    """The layout of the table that `text` starts. `is_header` can tell a header by the names it expects."""
    if len(text) >= SAMPLE_CHARS:
        text = text[: text.rfind("\n", 0, SAMPLE_CHARS) + 1]
        if not text:
            raise InputError(f"a row is longer than {SAMPLE_CHARS:,} characters", file, 1)
    declared = _SEP_LINE.match(text)
    separator = declared[1] if declared else _likeliest_separator(text)
    rows = [row for row in _sample(text, separator)[bool(declared) :] if any(row[1])]
    if not rows:
        raise InputError("the file is empty", file)
    start = _header_position(rows, is_header)
    header_row, names = rows[start][0], _trimmed(rows[start][1])
    if all(_NUMBER.fullmatch(name) for name in names if name):
        raise InputError("this row holds numbers; put a row of column names above it", file, header_row)
    if len(names) > MAX_COLUMNS:
        raise InputError(f"a table may have at most {MAX_COLUMNS:,} columns", file, header_row)
    body = [cells for _, cells in rows[start:]]
    return Layout(
        separator, header_row, tuple(names), max(map(len, body)), _decimal_mark(body[1:], separator)
    )


def batches(text: TextIO, layout: Layout, file: File = None, head: str = "") -> Iterator[Batch]:
    """The rows below the header that are not empty. `head` is what was already read from `text`."""
    blocks = _blocks(head, text, file)
    top, row = "", layout.header_row
    while top.count("\n") < row and (more := next(blocks, "")):
        top += more
    for block in itertools.chain(top.split("\n", row)[row:], blocks):
        if '"' in block:  # a quoted cell may run on into any later block
            lines = itertools.chain.from_iterable(map(io.StringIO, itertools.chain([block], blocks)))
            yield from _parsed(lines, row, layout, file)
        elif batch := _split(block, row, layout):
            yield batch
        else:
            yield from _parsed(io.StringIO(block), row, layout, file)
        row += block.count("\n")


def _blocks(head: str, text: TextIO, file: File) -> Iterator[str]:
    """The text in runs of whole lines."""
    try:
        while block := head or text.read(_BLOCK_CHARS):
            head, rest = "", text.readline(MAX_ROW_CHARS)
            if len(rest) == MAX_ROW_CHARS:
                raise InputError(f"a row is longer than {MAX_ROW_CHARS:,} characters", file)
            yield block + rest
    except UnicodeDecodeError:
        raise InputError(NOT_UTF8, file) from None


def _split(block: str, rows_before: int, layout: Layout) -> Batch | None:
    """The fast way, for lines that are equally wide and have no quotes; None for others."""
    separator, named, count = layout.separator, len(layout.names), block.count("\n")
    width = block.count(separator, 0, block.find("\n")) + 1
    cells = block.replace("\n", f"{separator}\n{separator}").split(separator)
    if not block.endswith("\n") or width < named or cells[width :: width + 1] != ["\n"] * count:
        return None
    columns = [cells[column : -1 : width + 1] for column in range(width)]
    if any(map(any, columns[named:])) or not all(map(str.strip, columns[0])):
        return None
    return Batch(range(rows_before + 1, rows_before + count + 1), columns[:named])


def _parsed(lines: Iterable[str], rows_before: int, layout: Layout, file: File) -> Iterator[Batch]:
    rows = _rows(lines, rows_before, layout, file)
    while batch := list(itertools.islice(rows, _BATCH_ROWS)):
        numbers, cells = zip(*batch, strict=True)
        yield Batch(numbers, list(zip(*cells, strict=True)))


def _rows(lines: Iterable[str], rows_before: int, layout: Layout, file: File) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=layout.separator, skipinitialspace=True, strict=True)
    width, row = len(layout.names), rows_before
    try:
        for cells in reader:
            row = rows_before + reader.line_num
            if len(cells) != width:
                if any(map(str.strip, cells[width:])):
                    raise InputError(_too_wide(cells, layout), file, row)
                cells = cells[:width] + [""] * (width - len(cells))
            if cells[0].strip() or any(map(str.strip, cells)):
                yield row, cells
    except csv.Error as error:
        raise InputError(f"a quote is out of place or never closed ({error})", file, row + 1) from None


def _too_wide(cells: list[str], layout: Layout) -> str:
    return (
        f"{len(_trimmed(cells))} cells, but the header in row {layout.header_row} has {len(layout.names)}; "
        f"name every column, and put quotes around a value that contains {layout.separator!r}"
    )


def _sample(text: str, separator: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows: list[Row] = []
    try:
        for cells in itertools.islice(reader, _SAMPLE_ROWS):
            if len(cells) > 1 or "".join(cells).strip():
                rows.append((reader.line_num, [cell.strip() for cell in cells]))
    except csv.Error:
        pass  # the rows before it are sample enough, and `batches` reports it
    return rows


def _likeliest_separator(text: str) -> str:
    """The one that splits the longest run of rows; a tab for a table of one column, which none splits."""
    scores = {separator: _fit(_sample(text, separator)) for separator in _SEPARATORS if separator in text}
    best = max(scores, key=scores.__getitem__, default="\t")
    return best if scores and any(scores[best]) else "\t"


def _fit(rows: list[Row]) -> tuple[int, int, int]:
    """The longest run of split rows, how many of them are equally wide, and that width."""
    runs = [list(run) for split, run in itertools.groupby(rows, lambda row: len(row[1]) > 1) if split]
    run = max(runs, key=len, default=[])
    if not run or (2 * len(run) < len(rows) and (len(run) < 2 or run[-1] is not rows[-1])):
        return 0, 0, 0
    if (
        run[0] is not rows[0]
        and all(cell.lstrip("-").isdigit() for cell in run[0][1])
        and len(run[0][1]) == 2
    ):
        return 0, 0, 0  # one column of numbers with decimal commas
    width, count = Counter(len(cells) for _, cells in run).most_common(1)[0]
    return len(run), count, width


def _header_position(rows: list[Row], is_header: Callable[[list[str]], bool] | None) -> int:
    """The first row with the expected names; else the first that names the columns used below it."""
    cells = [row[1] for row in rows]
    candidates = range(min(len(rows), MAX_ROWS_ABOVE_HEADER + 1))
    for position in candidates:
        if is_header and is_header(cells[position]):
            return position
    first_wide = next((position for position in candidates if sum(map(bool, cells[position])) > 1), 0)
    for position in candidates[first_wide:]:
        if _is_detail(rows, position) or not _covers(cells[position], cells[position + 1 :]):
            continue
        return first_wide if _is_data(cells[position], cells[position + 1 :]) else position
    return first_wide


def _is_detail(rows: list[Row], position: int) -> bool:
    """A line such as "Source:,census", or one such as "Exported,2024-01-01" above an empty row."""
    (row, cells), below = rows[position], rows[position + 1 : position + 2]
    if len(_trimmed(cells)) != 2 or not below:
        return False
    dated = re.match(r"\d+[-/.]\d+[-/.]\d", cells[1])
    return (cells[0].endswith(":") and not cells[1].endswith(":")) or bool(dated and below[0][0] > row + 1)


def _covers(names: list[str], below: list[list[str]]) -> bool:
    """The first column may lack a name, as a data frame's index does."""
    return all(column < len(names) and names[column] for column in _columns_used(below) if column)


def _is_data(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row has a number or a date, or a value that comes again in its column."""
    repeats = (cell and cell == other for row in below for cell, other in zip(cells, row, strict=False))
    return any(cell[:1].isdigit() for cell in cells) or any(repeats)


def _columns_used(rows: Sequence[list[str]]) -> list[int]:
    """Columns with a value in at least half of the rows that have several."""
    rows = [cells for cells in rows if sum(map(bool, cells)) > 1]
    filled = Counter(column for cells in rows for column, cell in enumerate(cells) if cell)
    return [column for column, count in filled.items() if 2 * count >= len(rows)]


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((column + 1 for column, cell in enumerate(cells) if cell.strip()), default=0)]


def _decimal_mark(rows: list[list[str]], separator: str) -> str | None:
    cells = {cell for cells in rows for cell in cells}
    numbers = filter(None, map(_DECIMAL.fullmatch, cells))
    marks = {number[1] for number in numbers if number[0].count(number[1]) == 1}
    if separator == "," and any(map(re.compile(POINT_IN_DOUBT).match, cells)):
        marks.add(".")
    return marks.pop() if len(marks) == 1 else None
