"""Choosing a file, with the system's picker or a list of our own, and importing a history from it."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from kivy.clock import mainthread

from waymask import InputError, read_trace
from waymask_app import words
from waymask_app.devices import Chosen
from waymask_app.faults import sentence
from waymask_app.screens.page import Page, Parts
from waymask_app.widgets import theme
from waymask_app.widgets.basics import emptiness
from waymask_app.widgets.controls import Field, button, item, listing

if TYPE_CHECKING:
    from waymask_app.app import WaymaskApp

AT_ONCE = 20
_IMPORTING = "Reading your history"


def choose_file(app: "WaymaskApp", chosen: Callable[[Chosen], None], folders: bool = False) -> None:
    if not app.device.pick_file(mainthread(chosen)):
        app.open(FileList(app, chosen, folders))


def import_history(app: "WaymaskApp", then: Callable[[], None] = lambda: None) -> None:
    due = 0.0

    def progress(done: int, total: int) -> None:
        nonlocal due
        if total and time.monotonic() > due:
            due = time.monotonic() + 0.2
            app.report_progress(_IMPORTING, f"{done / total:.0%}")

    def read(file: Chosen) -> list[str]:
        with file as path:
            try:
                trace = read_trace(path, app.guard.calendar.tz, progress)
            except InputError as error:
                raise InputError(error.cause, error.file and Path(error.file).name, error.row) from None
        if trace.labels is not None:
            raise InputError("this file holds labels, not positions")
        app.guard.import_history(trace)
        return list(trace.notes())

    def report(notes: list[str]) -> None:
        then()
        status = app.now.status
        days, places = words.counted(status.history_days, "day"), words.counted(len(app.now.places), "place")
        found = f"You now have {days} of history and {places}."
        short = f" Sharing needs {status.needed_days} days." * (status.history_days < status.needed_days)
        app.ask(
            "History imported",
            "\n".join([f"{found}{short} Imported days are never sent.", *map(sentence, notes)]),
        )

    def start(file: Chosen) -> None:
        app.do(_IMPORTING, partial(read, file), report, "Not imported", slow=True)

    choose_file(app, start, folders=True)


class FileList(Page):
    title = "Choose a file"

    def __init__(self, app: "WaymaskApp", chosen: Callable[[Chosen], None], folders: bool) -> None:
        super().__init__(app)
        self._chosen, self._takes_folders = chosen, folders
        self.folder, self.most = app.device.files, AT_ONCE
        self.entries: list[tuple[bool, Path]] | None = None
        self.typed = Field("Folder or file")
        self.typed.input.bind(on_text_validate=lambda _: self._enter(Path(self.typed.value.strip("'\""))))
        self._enter(self.folder)

    def shown(self) -> object:
        return self.folder, self.entries, self.most

    def _enter(self, path: Path) -> None:
        def show(found: tuple[Path, list[tuple[bool, Path]] | None]) -> None:
            path, entries = found
            if entries is None:
                self._choose(path)
            else:
                self.typed.input.text, self.scroller.scroll_y = str(path), 1
                self.change(folder=path, entries=entries, most=AT_ONCE)

        self.app.workers.previews.submit(
            partial(_look, self.folder, path), show, partial(self.app.ask, "Cannot open that")
        )

    def _choose(self, path: Path) -> None:
        self.close()
        self._chosen(nullcontext(path))

    def pinned(self) -> Parts:
        yield self.typed

    def body(self) -> Parts:
        entries = self.entries or []
        lines = [
            item(
                "folder" if is_folder else "file",
                words.one_line(path.name),
                "",
                partial(self._enter, path),
                theme.GREY if is_folder else theme.BLUE,
                one_line=True,
            )
            for is_folder, path in entries[: self.most]
        ]
        up = item("back", "Up one folder", "", partial(self._enter, self.folder.parent), theme.GREY)
        yield listing(up, *lines)
        if self.entries == []:
            yield emptiness("folder", "This folder is empty", "Put the file here, or go to another folder.")
        if len(entries) > self.most:
            yield button("Show more", lambda: self.change(most=self.most + AT_ONCE), theme.GREY, quiet=True)

    def footer(self) -> Parts:
        if self._takes_folders and self.entries and self.folder != self.app.device.files:
            yield button("Use this whole folder", partial(self._choose, self.folder), quiet=True)


def _look(folder: Path, path: Path) -> tuple[Path, list[tuple[bool, Path]] | None]:
    """The whole path and, unless it is a file, its entries, newest first, with whether each is a folder."""
    path = folder / path.expanduser()
    if path.is_file():
        return path, None
    entries = [entry for entry in path.iterdir() if not entry.name.startswith(".")]
    entries.sort(key=lambda entry: -entry.lstat().st_mtime)
    return path, [(entry.is_dir(), entry) for entry in entries]
