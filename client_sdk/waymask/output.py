"""Writes whole files or none, and never over an input."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from waymask.errors import InputError

FilePath = str | os.PathLike[str]


@contextmanager
def replacing(path: FilePath, private: bool = False) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole and on disk. Pipes are written directly.

    A `private` file can be read by its owner alone.
    """
    if Path(path).exists() and not Path(path).is_file():
        with Path(path).open("wb") as file:
            yield file
        return
    target = Path(path).resolve()
    draft = target.with_name(f".waymask-{os.urandom(8).hex()}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(0o600 if private else 0o666, exist_ok=False)
        with draft.open("wb") as file:
            if target.exists() and not private:
                draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror or error}", path) from None
    finally:
        if draft.exists():
            draft.unlink()


def refuse_overwrite(output: FilePath, *inputs: FilePath) -> None:
    if Path(output).is_file() and any(Path(path).exists() and Path(output).samefile(path) for path in inputs):
        raise InputError("this is an input; choose another name for the output", output)
