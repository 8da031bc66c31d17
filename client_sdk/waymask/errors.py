"""The errors that a user is meant to read. Any other exception is a bug."""

from os import PathLike


class WaymaskError(Exception):
    """Something stopped the work; the message says what, and what to do."""


class InputError(WaymaskError, ValueError):
    """The caller's file, option or argument is at fault. Rows count from 1, as an editor shows them."""

    def __init__(self, cause: str, file: str | PathLike[str] | None = None, row: int | None = None) -> None:
        where = ", ".join(part for part in (file and str(file), row and f"row {row}") if part)
        super().__init__(f"{where}: {cause}" if where else cause)
        self.cause, self.file, self.row = cause, file, row


class PeerError(WaymaskError):
    """The other end of a connection is at fault."""
