"""What every Waymask command shares: subcommands, errors without tracebacks, and progress."""

import importlib
import pkgutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import Any

import click

from waymask.errors import WaymaskError
from waymask.progress import Progress

_EXTRA_OF_MODULE = {"hmmlearn": "learn", "psycopg": "postgres", "kivy": "app", "dask": "dask"}


@contextmanager
def readable_errors(extra: str) -> Iterator[None]:
    """Turn a user's mistake, or a library missing from `extra`, into one line and exit status 1."""
    try:
        yield
    except WaymaskError as error:
        raise click.ClickException(str(error)) from None
    except ModuleNotFoundError as error:
        module = (error.name or "").partition(".")[0]
        needed = _EXTRA_OF_MODULE.get(module, extra)
        raise click.ClickException(
            f"this needs {module}. In Waymask's source folder, run: pip install '.[{needed}]'"
        ) from None
    except BrokenPipeError:
        raise  # click ends quietly, as `| head` expects
    except OSError as error:
        cause = error.strerror or str(error)
        raise click.ClickException(f"{error.filename}: {cause}" if error.filename else cause) from None


class Day(click.ParamType):
    """A date, in any spelling that a trace may use."""

    name = "date"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> date:
        from waymask.traces import read_date

        try:
            return date(*read_date(str(value)))
        except (ValueError, OverflowError) as error:
            self.fail(f"{value!r}: {error}", param, ctx)


class Commands(click.Group):
    """One subcommand for each public module of `package`: its `command`, imported when asked for."""

    def __init__(self, package: str, extra: str, help: str) -> None:
        super().__init__(help=help, context_settings={"show_default": True, "max_content_width": 100})
        self.package, self.extra = package, extra
        click.version_option(package_name="waymask")(self)

    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = pkgutil.iter_modules(importlib.import_module(self.package).__path__)
        return sorted(module.name.replace("_", "-") for module in modules if module.name[0] != "_")

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        with readable_errors(self.extra):
            return importlib.import_module(f"{self.package}.{cmd_name.replace('-', '_')}").command

    def invoke(self, ctx: click.Context) -> Any:
        with readable_errors(self.extra):
            return super().invoke(ctx)


@contextmanager
def progress_line(label: str) -> Iterator[Progress]:
    """Report on stderr once work has lasted a second: in place on a terminal, every 10 s in a log."""
    terminal = sys.stderr.isatty()
    due, shown = time.monotonic() + 1, False

    def report(done: int, total: int) -> None:
        nonlocal due, shown
        if time.monotonic() >= due:
            due, shown = time.monotonic() + (0.2 if terminal else 10), True
            line = f"{label}: {done / total:.0%}" if total else f"{label}: {done:,}"
            click.echo(f"\r{line}" if terminal else line, nl=not terminal, err=True)

    try:
        yield report
    finally:
        if shown and terminal:
            click.echo("\r\033[K", nl=False, err=True)
