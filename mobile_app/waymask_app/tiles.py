"""A background map from a local MBTiles file. No tile is ever fetched: that would give the places away."""

import html
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from waymask import InputError
from waymask.output import replacing

FILE_NAME = "map.mbtiles"
MAX_TILE_BYTES = 2**21
_KINDS = {b"\x89PN": "png", b"\xff\xd8\xff": "jpg", b"RIF": "webp"}
_TILE = "SELECT tile_data FROM tiles WHERE zoom_level = ? AND tile_column = ? AND tile_row = ?"


class Tiles:
    """Rows count from the south, as in the file."""

    def __init__(self, path: Path) -> None:
        try:
            self._db = sqlite3.connect(
                f"{path.resolve().as_uri()}?mode=ro", uri=True, check_same_thread=False
            )
            about = dict(self._db.execute("SELECT name, value FROM metadata"))
            first = self._db.execute("SELECT tile_data FROM tiles LIMIT 1").fetchone()
        except sqlite3.Error:
            raise InputError("this is not an MBTiles map", path.name) from None
        if not first or not kind_of(first[0]):
            raise InputError("this map holds no picture tiles; vector maps cannot be shown", path.name)
        self.credit = html.unescape(re.sub("<[^>]*>", "", str(about.get("attribution") or "")[:1000]))

    @classmethod
    def kept_in(cls, folder: Path) -> "Tiles | None":
        try:
            return cls(folder / FILE_NAME)
        except InputError:
            return None

    def covering(self, zoom: int, column: int, row: int) -> tuple[int, int, int] | None:
        """That tile or, failing it, the nearest coarser one that holds it."""
        for up in range(min(zoom, 6) + 1):
            if self.picture(key := (zoom - up, column >> up, row >> up)):
                return key
        return None

    def picture(self, key: tuple[int, int, int]) -> bytes | None:
        try:
            found = self._db.execute(_TILE, key).fetchone()
        except sqlite3.Error:
            return None
        return found[0] if found and kind_of(found[0]) else None

    def close(self) -> None:
        self._db.close()


def kind_of(data: object) -> str | None:
    return _KINDS.get(data[:3]) if isinstance(data, bytes) and len(data) <= MAX_TILE_BYTES else None


def keep_map(source: Path, folder: Path) -> None:
    """Copy a map beside the Guard's file, if it can be shown."""
    with closing(Tiles(source)), source.open("rb") as data, replacing(folder / FILE_NAME, True) as kept:
        shutil.copyfileobj(data, kept)
