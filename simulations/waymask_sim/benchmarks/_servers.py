"""Throw-away servers on loopback, each in a process of its own: a collector, a bare handler, PostgreSQL."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from waymask.errors import WaymaskError

_BARE_SERVER = """
import socket, msgpack
from aiohttp import web

async def unpack(request):
    msgpack.unpackb(await request.read())
    return web.Response(body=b"ok")

app = web.Application()
app.router.add_post("/v1/events", unpack)
listener = socket.create_server(("127.0.0.1", 0))
print(f"Listening on http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
web.run_app(app, sock=listener, access_log=None, print=None)
"""


class Server:
    """Runs Python with `arguments` until the block ends."""

    def __init__(self, *arguments: object, **options: Any) -> None:
        self.process = subprocess.Popen(
            [sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, text=True, **options
        )
        assert self.process.stdout
        first_line = self.process.stdout.readline()
        if not first_line.startswith("Listening on "):
            self.__exit__()
            raise WaymaskError("the server did not start")
        self.url = first_line.split()[-1]
        self.port = int(self.url.rpartition(":")[2])

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        with self.process:
            self.process.terminate()


def collector_process(folder: Path, *options: object, **popen_options: Any) -> Server:
    return Server("-m", "waymask_server", "serve", folder, "--port", 0, *options, **popen_options)


def bare_process() -> Server:
    """An aiohttp handler that only unpacks the body."""
    return Server("-c", _BARE_SERVER)


def postgres_programs() -> Path | None:
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), reverse=True), shutil.which("pg_ctl")]
    return next((Path(path).resolve().parent for path in found if path), None)


class Cluster:
    """Listens only on a socket file in its own folder. PostgreSQL refuses root, so root runs it as nobody."""

    def __init__(self, programs: Path, folder: Path) -> None:
        self._programs, self._folder, self._databases = programs, folder, 0
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "-D", "data", "-U", "waymask", "-A", "trust", "-E", "UTF8", "--no-sync")

    def start(self) -> None:
        options = f"-c listen_addresses='' -c unix_socket_directories='{self._folder}'"
        self._run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", options)

    def crash(self) -> None:
        """Stop with no checkpoint, so that the next start has to recover."""
        self._run("pg_ctl", "stop", "-D", "data", "-m", "immediate")

    def new_database(self) -> str:
        """The URL of an empty schema, which is much quicker to make than a database."""
        self._databases += 1
        name = f"study{self._databases}"
        self._run(
            "psql", "-X", "-h", self._folder, "-U", "waymask", "-c", f"CREATE SCHEMA {name}", "postgres"
        )
        return (
            f"postgresql://waymask@/postgres?host={quote(str(self._folder))}&options=-csearch_path%3D{name}"
        )

    def _run(self, program: str, *arguments: object) -> None:
        command = [str(self._programs / program), *map(str, arguments)]
        result = subprocess.run(command, cwd=self._folder, user=self._user, capture_output=True, text=True)
        if result.returncode:
            raise WaymaskError(f"{program} failed: {result.stderr.strip()}")


@contextmanager
def postgres_cluster(programs: Path) -> Iterator[Cluster]:
    with tempfile.TemporaryDirectory(prefix="waymask-pg-") as folder:
        cluster = Cluster(programs, Path(folder))
        cluster.start()
        try:
            yield cluster
        finally:
            cluster.crash()
