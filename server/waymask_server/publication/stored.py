"""A publication's files, read back."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from waymask.errors import InputError
from waymask.study import Study
from waymask_server.models.flows import Flows

VERSION = 1
SUMMARY_FILE = "publication.json"
FLOWS_FILE = "flows.csv"
ARRAYS_FILE = "flows.json"


def read_summary(files: Mapping[str, bytes]) -> dict[str, Any]:
    summary = json.loads(files[SUMMARY_FILE])
    if summary["version"] > VERSION:
        raise InputError("this publication is of a newer version; update Waymask")
    return summary


def read_flows(files: Mapping[str, bytes], study: Study) -> Flows:
    """The flows of all periods together, on the scale of the capped trips."""
    if read_summary(files)["study"] != study.id:
        raise InputError("this publication is of another study")
    columns = json.loads(files[ARRAYS_FILE])["all"]
    return Flows(**{name: np.array(values, np.int64) for name, values in columns.items()})
