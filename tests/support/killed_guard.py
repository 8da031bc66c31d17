"""Run a Guard again and again in a child that is killed at a random moment, and log all that it showed."""

import os
import random
import signal
import sys
import time
from contextlib import contextmanager

from person import DAY, HOUR, Clock, at, life
from waymask import Guard
from waymask.guard._store import Store

ROUNDS = 25


@contextmanager
def commit_late(self):
    if not self._db.in_transaction:
        self._db.execute("BEGIN IMMEDIATE")
    yield self


def run(folder, log, fixes, started):
    clock = Clock(at(0))
    guard = Guard(folder, clock=clock)
    clock.now = max(guard.status().last_time + HOUR, at(2))
    while clock.now < at(80):
        guard.add_fixes(fixes.between(clock.now - 2 * DAY, clock.now))
        lines = "".join(f"{release.cursor} {release.place}\n" for release in guard.releases()[-72:])
        os.write(log, lines.encode())
        os.write(started, b".")
        guard.upload(now=True)
        clock.now += 5 * HOUR


def main(folder, log_path, fault):
    if fault == "commits-late":
        Store.transaction = commit_late
    log, fixes, chance = (
        os.open(log_path, os.O_WRONLY | os.O_CREAT | os.O_APPEND),
        life(0, 80),
        random.Random(0),
    )
    for _ in range(ROUNDS if fault == "sound" else 4):
        wait, started = os.pipe()
        if not (child := os.fork()):
            run(folder, log, fixes, started)
            os._exit(0)
        os.close(started)
        assert os.read(wait, 1), "the child failed before its first release"
        time.sleep(chance.uniform(0, 0.06))
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        os.close(wait)


if __name__ == "__main__":
    main(*sys.argv[1:])
