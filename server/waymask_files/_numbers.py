"""Text to numbers, a column at a time: one decimal mark must explain every value, and only one may."""

import polars as pl

from waymask.errors import InputError
from waymask_files._source import FilePath, decimal_mark_of, row_of

_MISSING = ["NA", "N/A", "n/a", "na", "NaN", "nan", "NULL", "null", "None", "#N/A"]
_IDENTIFIER = r"^(-?0\d|\+\d+$|-?\d{19,}$)"
_GROUPED = r"^[-+]?[1-9]\d{0,2}\.\d{3}$"
_SPELLINGS = {
    ".": r"^[-+]?(\d*|[1-9]\d{0,2}([,' \xa0\u202f]\d{3})+)(\.\d*)?([eE][-+]?\d+)?$",
    ",": r"^[-+]?(\d*|[1-9]\d{0,2}([.' \xa0\u202f]\d{3})+)(,\d*)?([eE][-+]?\d+)?$",
}
_EXACT_IN_FLOAT = 2**53


def inferred(text: pl.Series, decimal_mark: str | None) -> pl.Series:
    """`text` as numbers if every value is one and none looks like an identifier; else unchanged."""
    if not _without_missing(text.head(100)).str.contains(r"^[-+−]?[.,]?\d").all():
        return text
    if text.str.contains(_IDENTIFIER).any():
        return text
    whole = text.cast(pl.Int64, strict=False)
    if whole.null_count() == text.null_count() < len(text):
        return whole
    text_or_null = _without_missing(text)
    values, *others = _readings(text_or_null, decimal_mark)
    if others or not values.null_count() == text_or_null.null_count() < len(text):
        return text
    whole = text_or_null.cast(pl.Int64, strict=False)
    return whole if whole.null_count() == values.null_count() else values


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
    values, *others = _readings(text, decimal_mark_of(path) if in_doubt else None)
    for other in others:
        cause = (
            "where the comma could mark thousands or decimals; write it without thousands marks, as 1234.5"
        )
        _refuse(values != other, text, cause, path)
    return values


def _readings(text: pl.Series, decimal_mark: str | None) -> list[pl.Series]:
    """The reading that leaves the fewest values unread (null); both if the file does not settle a tie."""
    plain = text.cast(pl.Float64, strict=False)
    if plain.null_count() == text.null_count() and not (
        decimal_mark == "," and text.str.contains(_GROUPED).any()
    ):
        return [plain]
    text = text.str.replace("−", "-", literal=True)
    point, comma = (_read_with(text, mark) for mark in ".,")
    if point.null_count() != comma.null_count():
        return [min(point, comma, key=pl.Series.null_count)]
    if decimal_mark or point.null_count() > text.null_count() or point.equals(comma):
        return [comma if decimal_mark == "," else point]
    return [point, comma]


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
