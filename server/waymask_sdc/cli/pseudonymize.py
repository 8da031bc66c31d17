import secrets
from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from waymask.errors import InputError
from waymask_sdc.cli import _pseudonyms
from waymask_sdc.cli._records import FILE, names_option, out_option, record_command

if TYPE_CHECKING:
    import polars as pl

    from waymask_sdc.cli._job import Job

_MOST_KEY_CHARACTERS = 1024


@record_command([])
@_pseudonyms.person_option
@_pseudonyms.time_option
@_pseudonyms.rotate_option
@_pseudonyms.start_option
@out_option
@click.option("--map-out", type=FILE, help="Also write whose each pseudonym is. Never release it.")
@click.option("--key-out", type=FILE, help="Keep the key in this new file, for later tables.")
@click.option("--key-file", type=FILE, help="Give the same pseudonyms as the run that wrote this key.")
@click.option("--shift-days", default=0, help="Move each of a person's days by up to this, in its period.")
@_pseudonyms.amounts_option
@_pseudonyms.noise_option
@_pseudonyms.item_option
@click.option("--k", type=click.IntRange(2), help="Delete the rows of items that fewer people have.")
@names_option("--drop", "Columns to leave out.")
@names_option("--keep", "Columns to release although they look like identifiers.")
def command(
    job: "Job",
    time: str,
    rotate: str,
    start: date | None,
    map_out: Path | None,
    key_out: Path | None,
    key_file: Path | None,
    item: str | None,
    **blur: Any,
) -> None:
    """Give each person in TABLE a new pseudonym every period. That is not anonymity: see `linkage`."""
    from waymask_files import read_table
    from waymask_sdc.cli._job import aligned
    from waymask_sdc.pseudonyms import Blur, Rotation, pseudonymize, wording
    from waymask_sdc.pseudonyms.renaming import KEY_BYTES

    if key_out and key_out.exists():
        raise InputError("this exists, and a key is never replaced; to use it, give --key-file", key_out)
    key = _read_key(job.guard(key_file)) if key_file else secrets.token_bytes(KEY_BYTES)
    given = job.options
    typed = {job.path.suffix.lower(), given["out"].suffix.lower()} & {".parquet", ".pq"}
    result = pseudonymize(
        read_table(job.guard(job.path), text=[given["person"]] if typed else True),
        given["person"],
        time,
        Rotation.parse(rotate, start),
        key=key,
        blur=Blur(**blur),
        item=item,
        keep=given["keep"],
        drop=given["drop"],
        path=job.path,
    )
    job.write(result.table)
    _write_secrets(result.mapping, map_out, key, key_out)
    lines = [*aligned(wording.release_figures(result).items()), f"\n{wording.NOT_ANONYMOUS}"]
    data = {"pseudonyms": result.mapping.height, "unique_rows": result.unique_rows, **asdict(result.utility)}
    _pseudonyms.finish(job, result, lines, {**data, "differentially_private": False}, result.warnings)


def _write_secrets(mapping: "pl.DataFrame", map_out: Path | None, key: bytes, key_out: Path | None) -> None:
    from waymask_files import replacing, write_table

    if map_out:
        write_table(mapping, map_out, private=True)
    if key_out:
        with replacing(key_out, private=True) as file:
            file.write(f"{key.hex()}\n".encode())


def _read_key(path: Path) -> bytes:
    from waymask_sdc.pseudonyms.renaming import KEY_BYTES

    try:
        with path.open(encoding="utf-8-sig") as file:
            key = bytes.fromhex(file.read(_MOST_KEY_CHARACTERS))
    except ValueError:
        key = b""
    if len(key) != KEY_BYTES:
        raise InputError(f"a key is {2 * KEY_BYTES} hexadecimal digits; --key-out writes one", path)
    return key
