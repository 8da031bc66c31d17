"""An output folder that can be used again. A manifest lists what was written, and only that is replaced."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from waymask import InputError
from waymask.output import replacing

MANIFEST = ".waymask-sim.json"
VERSION = 1
_NOT_OURS = "waymask-sim did not write this, and will not replace it; move it, or choose another --out"


@contextmanager
def staged(out: Path, names: Sequence[str]) -> Iterator[Path]:
    """A folder in which to write the files and folders `names`. They move into `out` once all are whole."""
    if out.exists() and not out.is_dir():
        raise InputError("--out must be a folder", out)
    ours = _read_manifest(out)
    for name in names:
        if _occupied(out / name) and not any(path.parts[0] == name for path in ours):
            raise InputError(_NOT_OURS, out / name)
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".waymask-sim-", dir=out) as draft:
        yield Path(draft)
        _move_in(Path(draft), out, names, ours)


def _move_in(draft: Path, out: Path, names: Sequence[str], ours: set[Path]) -> None:
    fresh = {path.relative_to(draft) for path in draft.rglob("*") if path.is_file()}
    for path in fresh - ours:
        if _occupied(out / path):
            raise InputError(_NOT_OURS, out / path)
    stale = {path for path in ours if path.parts[0] in names}
    _write_manifest(out, ours | fresh)
    for path in stale:
        for suffix in ("", "-wal", "-shm") if path.suffix == ".sqlite" else ("",):
            (out / f"{path}{suffix}").unlink(missing_ok=True)
    for path in fresh:
        (out / path).parent.mkdir((draft / path).parent.stat().st_mode & 0o777, parents=True, exist_ok=True)
        (draft / path).replace(out / path)
    _write_manifest(out, ours - stale | fresh)


def _occupied(path: Path) -> bool:
    return path.is_symlink() or (any(path.iterdir()) if path.is_dir() else path.exists())


def _read_manifest(out: Path) -> set[Path]:
    """The files of earlier runs, relative to `out`. One that leads out of the folder is not ours."""
    if not (out / MANIFEST).exists():
        return set()
    try:
        manifest = json.loads((out / MANIFEST).read_text("utf-8-sig"))
        newer, paths = manifest["version"] > VERSION, set(map(Path, manifest["files"]))
    except (KeyError, TypeError, ValueError):
        raise InputError("this is damaged; choose another --out", out / MANIFEST) from None
    if newer:
        raise InputError("this folder was written by a newer version; update Waymask", out)
    root = out.resolve()
    inside = (path for path in paths if path.parts and not path.is_absolute())
    return {path for path in inside if (root / path).resolve() == root / path}


def _write_manifest(out: Path, paths: set[Path]) -> None:
    with replacing(out / MANIFEST) as file:
        file.write(json.dumps({"version": VERSION, "files": sorted(map(Path.as_posix, paths))}).encode())
