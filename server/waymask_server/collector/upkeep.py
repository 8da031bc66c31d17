"""Publishing and deleting on time, in a process of their own, so that uploads go on meanwhile."""

import asyncio
import os
import sys

from aiohttp import web

from waymask_server.collector.context import CLOCK, COUNTERS, FOLDER, READER, log
from waymask_server.epochs import due_epochs
from waymask_server.folder import DATABASE_VARIABLE
from waymask_server.recovery import expired_epochs
from waymask_server.stores import StoreError

CHECK_EVERY_S = 10
RETRY_AFTER_S = 600


async def keep_up_forever(app: web.Application) -> None:
    while True:
        try:
            if await _is_due(app) and not await _run_upkeep(app):
                app[COUNTERS].upkeep_failures += 1
                await asyncio.sleep(RETRY_AFTER_S)
        except (StoreError, OSError) as error:
            app[COUNTERS].upkeep_failures += 1
            log.error("Upkeep could not start: %s", error)
        await asyncio.sleep(CHECK_EVERY_S)


async def _is_due(app: web.Application) -> bool:
    folder, now_s = app[FOLDER], app[CLOCK]()
    return await app[READER].call(
        lambda store: bool(due_epochs(folder, store, now_s) or expired_epochs(folder, store, now_s))
    )


async def _run_upkeep(app: web.Application) -> bool:
    """If it is cut short, nothing was published, and the next run starts over."""
    arguments = "upkeep", "--now", str(app[CLOCK]()), "--", str(app[FOLDER].path)
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        *("-P", "-m", "waymask_server", *arguments),
        env={**os.environ, DATABASE_VARIABLE: app[FOLDER].settings.database or ""},
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    try:
        output, _ = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    for line in output.decode(errors="replace").splitlines():
        (log.error if process.returncode else log.info)("%s", line)
    return process.returncode == 0
