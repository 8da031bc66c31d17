import asyncio
import gc
import logging
import signal
import ssl
import sys
from contextlib import AbstractAsyncContextManager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from waymask import InputError
from waymask_server.cli._study import folder_argument

if TYPE_CHECKING:
    from waymask_server.collector import Collector

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@folder_argument
@click.option("--port", type=click.IntRange(0, 65535), default=8080, help="0 picks a free one.")
@click.option("--host", default="127.0.0.1", help="The address to listen on.")
@click.option("--tls-cert", type=_FILE, help="A PEM certificate chain, to serve HTTPS.")
@click.option("--tls-key", type=_FILE, help="Its private key, if in a file of its own.")
@click.option("--behind-proxy", is_flag=True, help="Allow plain HTTP beyond loopback: a proxy does the TLS.")
@click.option("--upkeep/--no-upkeep", default=True, help="Publish closed epochs and delete old events.")
def command(
    directory: Path,
    port: int,
    host: str,
    tls_cert: Path | None,
    tls_key: Path | None,
    behind_proxy: bool,
    upkeep: bool,
) -> None:
    """Collect uploads, and serve what is published."""
    from waymask_server.collector import serving
    from waymask_server.folder import StudyFolder

    if tls_key and not tls_cert:
        raise click.UsageError("--tls-key needs --tls-cert")
    if not (tls_cert or behind_proxy or host in ("localhost", "::1") or host.startswith("127.")):
        raise click.UsageError(
            "beyond loopback, plain HTTP would show tokens and whereabouts to the network: "
            "give --tls-cert, or --behind-proxy"
        )
    folder = StudyFolder.open(directory)
    folder.settings.publication.check(folder.study)
    tls = _tls_context(tls_cert, tls_key) if tls_cert else None
    logging.basicConfig(format="%(message)s")
    logging.getLogger("waymask").setLevel(logging.INFO)
    logging.getLogger("asyncio").addFilter(_first_line_only)
    _allow_more_sockets()
    gc.freeze()
    gc.set_threshold(20_000)  # requests that wait for a commit would set off collections that free nothing
    asyncio.run(_until_signalled(serving(folder, host, port, tls, upkeep=upkeep), directory))


async def _until_signalled(server: "AbstractAsyncContextManager[Collector]", directory: Path) -> None:
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):  # Windows, where Ctrl-C cancels this task instead
            loop.add_signal_handler(number, stop.set)
    async with server as collector:
        click.echo(f"Listening on {collector.url}")
        click.echo(f"For the link that participants join by: waymask-server link {directory} {collector.url}")
        await stop.wait()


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
