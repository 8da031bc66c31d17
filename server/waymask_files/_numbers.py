"""Text to numbers, a column at a time: one decimal mark must explain every value, and only one may."""

import polars as pl

from waymask.delimited import POINT_IN_DOUBT, Layout
from waymask.errors import InputError
from waymask_files._source import FilePath, layout_at, row_of

_MISSING = ["NA", "N/A", "n/a", "na", "NaN", "nan", "NULL", "null", "None", "#N/A"]
_IDENTIFIER = r"^(-?0\d|\+\d+$|-?\d{19,}$)"
_SPELLINGS = {
    ".": r"^[-+]?(\d*|[1-9]\d{0,2}([,' \xa0\u202f]\d{3})+)(\.\d*)?([eE][-+]?\d+)?$",
    ",": r"^[-+]?(\d*|[1-9]\d{0,2}([.' \xa0\u202f]\d{3})+)(,\d*)?([eE][-+]?\d+)?$",
}
_EXACT_IN_FLOAT = 2**53


def inferred(text: pl.Series, layout: Layout) -> pl.Series:
    """`text` as numbers if every value is one and none looks like an identifier; else unchanged."""
    if not _without_missing(text.head(100)).str.contains(r"^[-+−]?[.,]?\d").all():
        return text
    if text.str.contains(_IDENTIFIER).any():
        return text
    if text.head(100).cast(pl.Int64, strict=False).count() == text.head(100).count():
        whole = text.cast(pl.Int64, strict=False)
        if whole.count() == text.count() > 0:
            return whole
    present = _without_missing(text)
    values, *others = _readings(present, layout)
    if others or not values.count() == present.count() > 0:
        return text
    if (values != values.floor()).any() or present.str.contains(
        r"[.,](0|00|0{4,})$|[[:alpha:]]|\d{19}"
    ).any():
        return values
    whole = present.cast(pl.Int64, strict=False)
    return whole.fill_null(values.cast(pl.Int64, strict=False))


def numbers(
    frame: pl.DataFrame,
    name: str,
    path: FilePath | None = None,
    *,
    minimum: float | None = None,
    maximum: float | None = None,
    allow_empty: bool = False,
) -> pl.Series:
    """A column as finite Float64. Errors name the row of `path`, so `frame` must be as it was read."""
    column = frame[name]
    if column.dtype.is_numeric():
        column = values = column.cast(pl.Float64).fill_nan(None)
    else:
        column = _without_missing(column.cast(pl.String).str.strip_chars())
        values = _parsed(column, path)
    original = frame[name]
    _refuse(column.is_not_null() & ~values.is_finite().fill_null(False), original, "not a number", path)
    if not allow_empty:
        _refuse(values.is_null(), original, "but needs a number", path)
    if minimum is not None:
        _refuse(values < minimum, original, f"but must be at least {minimum:g}", path)
    if maximum is not None:
        _refuse(values > maximum, original, f"but must be at most {maximum:g}", path)
    return values


def whole_numbers(
    frame: pl.DataFrame,
    name: str,
    path: FilePath | None = None,
    *,
    minimum: int | None = None,
    maximum: int | None = None,
    allow_empty: bool = False,
) -> pl.Series:
    """Like `numbers`, as Int64. `12.0` is whole."""
    values = numbers(frame, name, path, minimum=minimum, maximum=maximum, allow_empty=allow_empty)
    _refuse(values != values.floor(), frame[name], "not a whole number", path)
    _refuse(values.abs() >= _EXACT_IN_FLOAT, frame[name], "which is too large", path)
    return values.cast(pl.Int64)


def _parsed(text: pl.Series, path: FilePath | None) -> pl.Series:
    in_doubt = text.str.contains(r"^[-+−]?[1-9]\d{0,2}[.,]\d{3}$").any()
    values, *others = _readings(text, layout_at(path) if in_doubt else None)
    for other in others:
        _refuse(
            values != other, text, "which could be thousands or decimals; write it like 1234 or 1.2340", path
        )
    return values


def _readings(text: pl.Series, layout: Layout | None) -> list[pl.Series]:
    """The reading that leaves the fewest values unread (null); both if the file does not settle a tie."""
    plain = text.cast(pl.Float64, strict=False)
    if plain.count() == text.count() and not _points_may_group(text, layout):
        return [plain]
    text, mark = text.str.replace("−", "-", literal=True), layout and layout.decimal_mark
    point, comma = _read_with(text, "."), _read_with(text, ",")
    if point.count() != comma.count():
        return [max(point, comma, key=pl.Series.count)]
    if mark or point.count() < text.count() or point.equals(comma):
        return [comma if mark == "," else point]
    return [point, comma]


def _points_may_group(text: pl.Series, layout: Layout | None) -> bool:
    """1.200 may be 1200 in a file with decimal commas; or, between semicolons, beside one such as 950."""
    if layout is None or layout.decimal_mark == "." or not text.str.contains(POINT_IN_DOUBT).any():
        return False
    return layout.decimal_mark == "," or (layout.separator == ";" and text.str.contains(r"^\d+$").any())


def _read_with(text: pl.Series, mark: str) -> pl.Series:
    digits = text.str.replace_all(rf"[^-+\deE{mark}]", "").str.replace(",", ".", literal=True)
    return digits.cast(pl.Float64, strict=False).set(
        ~text.str.contains(_SPELLINGS[mark]).fill_null(False), None
    )


def _without_missing(text: pl.Series) -> pl.Series:
    return text.set(text.is_in([*_MISSING, ""]).fill_null(False), None)


def _refuse(wrong: pl.Series, column: pl.Series, cause: str, path: FilePath | None) -> None:
    if wrong.any():
        index = wrong.arg_true()[0]
        value = "empty" if column[index] is None else repr(str(column[index])[:60])
        raise InputError(f"{column.name} is {value}, {cause}", path, row_of(path, index))
