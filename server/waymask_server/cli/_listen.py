"""What the commands that listen share: their options, their log, and stopping on a signal."""

import asyncio
import functools
import gc
import ipaddress
import logging
import signal
import ssl
import sys
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from pathlib import Path
from typing import Any, TypeVar

import click

from waymask import InputError

Served = TypeVar("Served")
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def listen_options(command: Callable[..., None]) -> Callable[..., None]:
    """Calls `command` with `host`, `port` and `tls`, an SSLContext or None."""

    @click.option("--port", type=click.IntRange(0, 65535), default=8080, help="0 picks a free one.")
    @click.option("--host", default="127.0.0.1", help="The address to listen on.")
    @click.option("--tls-cert", type=_FILE, help="A PEM certificate chain, to serve HTTPS.")
    @click.option("--tls-key", type=_FILE, help="Its private key, if in a file of its own.")
    @click.option("--behind-proxy", is_flag=True, help="Allow plain HTTP beyond loopback: a proxy does TLS.")
    @functools.wraps(command)
    def checked(
        host: str, tls_cert: Path | None, tls_key: Path | None, behind_proxy: bool, **rest: Any
    ) -> None:
        if tls_key and not tls_cert:
            raise click.UsageError("--tls-key needs --tls-cert")
        if not (tls_cert or behind_proxy or _is_loopback(host)):
            raise click.UsageError(
                "beyond loopback, plain HTTP would show tokens and data to the network: "
                "give --tls-cert, or --behind-proxy"
            )
        command(host=host, tls=_tls_context(tls_cert, tls_key) if tls_cert else None, **rest)

    return checked


def serve_until_signalled(
    server: AbstractAsyncContextManager[Served], announce: Callable[[Served], None]
) -> None:
    async def serve() -> None:
        stop, loop = asyncio.Event(), asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            with suppress(NotImplementedError):  # Windows, where Ctrl-C cancels this task instead
                loop.add_signal_handler(number, stop.set)
        async with server as served:
            announce(served)
            await stop.wait()

    logging.basicConfig(format="%(message)s")
    logging.getLogger("waymask").setLevel(logging.INFO)
    logging.getLogger("asyncio").addFilter(_first_line_only)
    _allow_more_sockets()
    gc.freeze()
    gc.set_threshold(20_000)  # requests that wait for a commit would set off collections that free nothing
    asyncio.run(serve())


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _tls_context(cert: Path, key: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(cert, key, password="")
    except ssl.SSLError:
        raise InputError("it is not a PEM certificate with its matching, unencrypted key", cert) from None
    return context


def _first_line_only(record: logging.LogRecord) -> bool:
    """The rest of an asyncio report describes the socket, with its peer's address."""
    record.msg, record.args, record.exc_info = record.getMessage().partition("\n")[0], (), None
    return True


def _allow_more_sockets() -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < 8192:
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(8192, hard) if hard > 0 else 8192, hard))
