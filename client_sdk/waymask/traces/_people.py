"""Which files belong to whom, in a study's folder of traces."""

from os import PathLike
from pathlib import Path

from waymask.errors import InputError

_NOT_PEOPLE = ("readme", "license", "licence", "notes")


def people_in(path: str | PathLike[str]) -> dict[str, Path]:
    """Each person's name and trace. A file is one person; in a folder, so is each file or folder."""
    from waymask.traces._sources import files_in, is_hidden, may_be_trace

    path = Path(path)
    if not path.exists():
        raise InputError("No such file or directory", path)
    if not path.is_dir():
        return {_name(path): path}
    traces = [
        entry
        for entry in sorted(path.iterdir())
        if not is_hidden(Path(entry.name))
        and _name(entry).lower() not in _NOT_PEOPLE
        and any(map(may_be_trace, files_in(entry) if entry.is_dir() else [entry]))
    ]
    if not traces:
        raise InputError("this folder holds no trace files; it needs one file or folder a person", path)
    if len(traces) == 1 and traces[0].is_dir() and traces[0].name == "Data":  # Geolife as it unpacks
        return people_in(traces[0])
    people: dict[str, Path] = {}
    for entry in traces:
        if (other := people.setdefault(_name(entry), entry)) != entry:
            raise InputError(
                f"{other.name} and {entry.name} name the same person; put both in one folder", path
            )
    return people


def _name(path: Path) -> str:
    return path.name if path.is_dir() else Path(path.name.removesuffix(".gz")).stem
