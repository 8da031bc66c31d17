from pathlib import Path
from typing import TYPE_CHECKING, Any

from waymask_sdc.cli._records import (
    RELEASE,
    infer_zeros_option,
    k_option,
    keys_option,
    record_command,
    zeros_option,
)

if TYPE_CHECKING:
    from waymask_sdc.cli._job import Job


@record_command(RELEASE)
@keys_option
@k_option(2)
@zeros_option
@infer_zeros_option()
def command(job: "Job", zeros: Path | None, **options: Any) -> None:
    """Make TABLE k-anonymous, for a small k, by pairing rare rows with similar ones."""
    from waymask_sdc.protection.local_recoding import recode_locally

    table = job.read(options["keys"])
    job.release(
        recode_locally(table, zeros=job.read_other(zeros), **options, progress=job.progress, **job.roles)
    )
