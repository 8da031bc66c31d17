"""Results on records, for the terminal and as HTML. A report is for the data's holder, not for release."""

from os import PathLike


def write_report(result: object, path: str | PathLike[str], subtitle: str = "") -> None:
    """One self-contained page for the result of any method, or of `measure_risk` or `suda`."""
    from waymask_files import report
    from waymask_sdc.reports.pages import page_of

    report.write_report(path, *page_of(result), subtitle=subtitle)
