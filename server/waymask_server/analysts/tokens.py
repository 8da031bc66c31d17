"""A token for each analyst. Only its hash is kept, as the name of a file that holds the analyst's name."""

import re
import secrets
from pathlib import Path

from waymask import InputError
from waymask_server.tokens import digest, write_private

SUBFOLDER = "analysts"


def issue_token(folder: Path, analyst: str) -> str:
    """A new token, which replaces any that the analyst had."""
    if not re.fullmatch(r"\w[\w.@+ -]{0,99}", analyst):
        raise InputError("an analyst's name has up to 100 letters, digits, spaces and the marks . @ + - _")
    (folder / SUBFOLDER).mkdir(0o700, exist_ok=True)
    revoke_token(folder, analyst)
    token = secrets.token_urlsafe(32)
    write_private(_path_of(folder, token), analyst)
    return token


def revoke_token(folder: Path, analyst: str) -> bool:
    """Whether the analyst had one."""
    paths = [path for path, name in _names(folder).items() if name == analyst]
    for path in paths:
        path.unlink()
    return bool(paths)


def analysts_of(folder: Path) -> list[str]:
    return sorted(_names(folder).values())


def analyst_with(folder: Path, token: str) -> str | None:
    try:
        return _path_of(folder, token).read_text("utf-8")
    except FileNotFoundError:
        return None


def _path_of(folder: Path, token: str) -> Path:
    return folder / SUBFOLDER / digest(token).hex()


def _names(folder: Path) -> dict[Path, str]:
    return {path: path.read_text("utf-8") for path in (folder / SUBFOLDER).glob("[!.]*")}
