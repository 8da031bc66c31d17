"""Yields the entries of a JSON file's long lists a few at a time, without holding the file in memory.

The standard decoder does the parsing: it is compiled wherever Python runs, phones included.
"""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any, TextIO

from waymask.errors import InputError

MAX_ENTRY_CHARS = 64 << 20

_CHUNK_CHARS = 1 << 20
_SPACE = re.compile(r"\s*")
_RUN_CHARS = 1 << 16
_JOINT = re.compile(r'(\s*,\s*)\{\s*"[^"]*"')
_decode = json.JSONDecoder(strict=False).raw_decode


def runs(text: TextIO, lists: Collection[str]) -> Iterator[list[Any]]:
    """For each top-level value: its items if it is a list; else those of its `lists`, then the rest of it."""
    window = _Window(text)
    while first := window.peek():
        if first == "[":
            yield from window.items()
        elif first == "{" and not window.holds_value():
            yield from _members(window, lists)
        else:
            yield [window.value()]


def _members(window: "_Window", lists: Collection[str]) -> Iterator[list[Any]]:
    rest: dict[str, Any] = {}
    window.expect("{")
    while window.peek() != "}":
        key = str(window.value())
        window.expect(":")
        if key in lists and window.peek() == "[":
            rest[key] = []
            yield from window.items()
        else:
            rest[key] = window.value()
        if window.peek() != "}":
            window.expect(",")
    window.expect("}")
    yield [rest]


class _Window:
    """The unread part of the last chunk of text."""

    def __init__(self, text: TextIO) -> None:
        self._text, self._chars, self._at, self._lines_before = text, "", 0, 0
        self._runs_work = True

    def peek(self) -> str:
        """The next character that is not a space, or "" at the end."""
        while True:
            self._at = _SPACE.match(self._chars, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._chars) or not self._extend():
                return self._chars[self._at : self._at + 1]

    def expect(self, mark: str) -> None:
        if self.peek() != mark:
            raise self._damaged(f"expected {mark!r}", self._at)
        self._at += 1

    def holds_value(self) -> bool:
        try:
            _decode(self._chars, self._at)
        except (ValueError, RecursionError):
            return False
        return True

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _decode(self._chars, self._at)
            except json.JSONDecodeError as error:
                cut_off = error.pos > len(self._chars) - 16 or error.msg.startswith("Unterminated")
                if not (cut_off and self._extend()):
                    raise self._damaged(error.msg.removesuffix(" at"), error.pos) from None
            except (RecursionError, ValueError):
                raise self._damaged("nested too deeply, or a number too long", self._at) from None
            else:
                if end < len(self._chars) - 16 or not self._extend():  # a number may go on in the next chunk
                    self._at = end
                    return value

    def items(self) -> Iterator[list[Any]]:
        self.expect("[")
        while self.peek() != "]":
            yield from self._whole_items()
            if self.peek() != "]":
                yield [self.value()]
            if self.peek() != "]":
                self.expect(",")
        self.expect("]")

    def _whole_items(self) -> Iterator[list[Any]]:
        """The fast way through a list of objects: decode a run of them at once.

        A run ends where the text between the first two items comes again. If that lies inside an
        item, the run is no valid list, and its items are taken one by one.
        """
        chars = self._chars
        while True:
            try:
                value, end = _decode(chars, self._at)
            except (ValueError, RecursionError):
                return
            if not (joint := _JOINT.match(chars, end)):
                return
            self._at = start = joint.end(1)
            yield [value]
            stop = chars.rfind(joint[0], start, start + _RUN_CHARS) if self._runs_work else -1
            if stop > start:
                try:
                    run = json.loads(f"[{chars[start:stop]}]")
                except (ValueError, RecursionError):
                    self._runs_work = False
                else:
                    self._at = stop + len(joint[1])
                    yield run

    def _extend(self) -> bool:
        unread = len(self._chars) - self._at
        if unread > MAX_ENTRY_CHARS:
            raise InputError(
                f"one JSON entry is larger than {MAX_ENTRY_CHARS >> 20} MB", row=self._row(self._at)
            )
        more = self._text.read(max(_CHUNK_CHARS, min(unread, MAX_ENTRY_CHARS + 1 - unread)))
        if more:
            self._lines_before = self._row(self._at) - 1
            self._chars, self._at = self._chars[self._at :] + more, 0
            self._runs_work = True
        return bool(more)

    def _row(self, position: int) -> int:
        return self._lines_before + self._chars.count("\n", 0, position) + 1

    def _damaged(self, cause: str, position: int) -> InputError:
        ended = not self._chars[position:].strip() or cause.startswith("Unterminated")
        cause = "it ends early, as after a failed download" if ended else cause[0].lower() + cause[1:]
        return InputError(f"the JSON is damaged: {cause}", row=self._row(position))
