"""Timings of each feature through each interface.

Each public module is one area. Its `measure(scale, folder)` makes its own data in `folder`, at `scale`
times the usual size, and yields figures.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from waymask.errors import WaymaskError

# A child inherits its parent's peak memory, so commands are started from a small process.
_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - started, peak / (2**20 if sys.platform == "darwin" else 2**10))
sys.exit(status)
"""


@dataclass(frozen=True)
class Figure:
    work: str
    interface: str  # Python, command, HTTP, app, or a peer's name
    size: str
    seconds: float
    peak_mb: float | None = None
    note: str = ""


def time_call(work: str, size: str, call: Callable[[], object], interface: str = "Python") -> Figure:
    started = time.perf_counter()
    call()
    return Figure(work, interface, size, time.perf_counter() - started)


def time_command(
    work: str, size: str, program: str, *arguments: object, interface: str = "command"
) -> Figure:
    """Run a program of this environment, such as `waymask` or `python`, for its time and peak memory."""
    command = [str(Path(sys.executable).with_name(program)), *map(str, arguments)]
    result = subprocess.run([sys.executable, "-S", "-c", _LAUNCHER, *command], capture_output=True, text=True)
    if result.returncode:
        raise WaymaskError(f"{work} failed: {result.stderr.strip()}")
    seconds, peak_mb = map(float, result.stdout.split())
    return Figure(work, interface, size, seconds, peak_mb)
