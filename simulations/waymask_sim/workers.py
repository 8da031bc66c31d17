"""Running people side by side. Any `concurrent.futures.Executor` will do: people share nothing."""

import multiprocessing
import os
import signal
import sys
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from typing import TypeVar

import numpy as np

from waymask import WaymaskError
from waymask.progress import Progress, silent

Item = TypeVar("Item")
Result = TypeVar("Result")

_FEW_TASKS, _LARGEST_TASK = 400, 10  # small tasks share out evenly, and stop soon when interrupted
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


def generator_for(seed: int, name: str, *keys: int) -> np.random.Generator:
    """A person's coins depend on the seed and their name, not on who else runs, or where."""
    return np.random.default_rng([seed, zlib.crc32(name.encode(errors="replace")), *keys])


def run_each(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    executor: Executor | None,
    progress: Progress = silent,
) -> list[Result]:
    """Results in the order of `items`. Without an executor, the work is done in this thread."""
    size = min(len(items) // _FEW_TASKS + 1, _LARGEST_TASK)
    chunks = [items[at : at + size] for at in range(0, len(items), size)]
    if executor is None:
        results = []
        for item in items:
            results.append(work(item))
            progress(len(results), len(items))
        return results
    futures = []
    try:
        with _interrupts_held():
            for chunk in chunks:
                futures.append(executor.submit(_run_chunk, work, chunk))  # each can be cancelled
        for done, future in enumerate(as_completed(futures), 1):
            future.result()
            progress(done, len(futures))
    except BrokenExecutor:
        raise WaymaskError("a worker died, perhaps for want of memory; try fewer --jobs") from None
    finally:
        for future in futures:
            future.cancel()
    return [result for future in futures for result in future.result()]


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A worker that is started meanwhile inherits this, so Ctrl-C cannot break into its imports."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _run_chunk(work: Callable[[Item], Result], chunk: Sequence[Item]) -> list[Result]:
    return [work(item) for item in chunk]


def is_local(executor: Executor | None) -> bool:
    """Whether its workers are sure to share this machine's files and loopback."""
    return executor is None or isinstance(executor, ProcessPoolExecutor | ThreadPoolExecutor)


@contextmanager
def all_cores(jobs: int | None = None) -> Iterator[Executor]:
    """A process a core, each with one BLAS thread. They are spawned, as a fork hangs once polars has run."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
    context = multiprocessing.get_context("spawn")
    with (
        environment(**_ONE_THREAD),
        ProcessPoolExecutor(jobs or cores, context, _follow_parent) as pool,
    ):
        yield pool


def _follow_parent() -> None:
    """A worker leaves Ctrl-C to its parent, and ends if that is killed."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def dask_cluster(address: str) -> Iterator[Executor]:
    """The workers of the Dask scheduler at `address`. They need the same version of Waymask."""
    from dask.distributed import Client

    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError):
        raise WaymaskError(f"no Dask scheduler answers at {address}") from None
    with client, client.get_executor(pure=False) as executor:
        yield executor


@contextmanager
def environment(**values: str | None) -> Iterator[None]:
    """Set environment variables for a while; None removes one."""
    before = {name: os.environ.get(name) for name in values}
    _set(values)
    try:
        yield
    finally:
        _set(before)


def _set(values: dict[str, str | None]) -> None:
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
