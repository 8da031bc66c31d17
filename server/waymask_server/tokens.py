"""The join token, which a study shares, and the operator's. Each is a private file in the study folder."""

import hashlib
import hmac
import os
import secrets
from dataclasses import dataclass
from pathlib import Path

from waymask.errors import InputError
from waymask.output import replacing

JOIN_FILE, OPERATOR_FILE, RETIRED_FILE = "join-token", "operator-token", "retired-join-tokens"
MIN_TOKEN_LENGTH = 20


@dataclass(frozen=True)
class Tokens:
    """Hashes only, compared in constant time. `retired` pairs a hash with the time its uploads end."""

    join: bytes
    operator: bytes
    retired: tuple[tuple[bytes, float], ...]

    @classmethod
    def read(cls, folder: Path) -> "Tokens":
        join, operator = (digest(read_token(folder / name)) for name in (JOIN_FILE, OPERATOR_FILE))
        if join == operator:
            raise InputError("it is the same as the join token; rotate it", folder / OPERATOR_FILE)
        return cls(join, operator, _read_retired(folder / RETIRED_FILE))

    def may_upload(self, token: str, now_s: float) -> bool:
        given = digest(token)
        return hmac.compare_digest(given, self.join) or any(
            hmac.compare_digest(given, old) and now_s < until_s for old, until_s in self.retired
        )

    def may_erase(self, token: str) -> bool:
        """Whoever once joined can always erase: the key is the proof."""
        return self.may_upload(token, float("-inf"))

    def is_operator(self, token: str) -> bool:
        return hmac.compare_digest(digest(token), self.operator)


def read_token(path: Path) -> str:
    token = path.read_text("utf-8-sig", "replace").strip()
    if len(token) < MIN_TOKEN_LENGTH or not (token.isascii() and token.isprintable()) or " " in token:
        raise InputError(f"a token is {MIN_TOKEN_LENGTH} or more ASCII characters, with no space", path)
    if os.name == "posix" and path.stat().st_mode & 0o007:
        raise InputError("other users may read this token; run chmod 600 on it", path)
    return token


def new_token(path: Path) -> None:
    write_private(path, secrets.token_urlsafe(32) + "\n")


def rotate_join_token(folder: Path, old_uploads_until_s: float) -> None:
    """Older tokens' uploads end by that time too."""
    retired = [*_read_retired(folder / RETIRED_FILE)]
    retired.append((digest(read_token(folder / JOIN_FILE)), old_uploads_until_s))
    lines = (f"{old.hex()} {min(until_s, old_uploads_until_s)}\n" for old, until_s in retired)
    write_private(folder / RETIRED_FILE, "".join(lines))
    new_token(folder / JOIN_FILE)


def write_private(path: Path, text: str) -> None:
    with replacing(path, private=True) as file:
        file.write(text.encode())


def _read_retired(path: Path) -> tuple[tuple[bytes, float], ...]:
    try:
        lines = path.read_text().splitlines() if path.exists() else []
        return tuple((bytes.fromhex(old), float(until)) for old, until in map(str.split, lines))
    except ValueError:
        raise InputError("each line must be a token's hash and a time", path) from None


def digest(token: str) -> bytes:
    return hashlib.sha256(token.encode("ascii", "replace")).digest()
