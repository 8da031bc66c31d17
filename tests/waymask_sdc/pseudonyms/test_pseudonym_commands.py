import json
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner

from purchases import purchases
from waymask_sdc.cli import main

ROLES = "--person customer --time date"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    purchases(12).write_csv("in.csv", float_precision=3)


def run(line, status=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.mark.parametrize("out", ["out.csv", "out.parquet"])
def test_a_release_is_made_and_attacked(out):
    made = run(f"pseudonymize in.csv {ROLES} --rotate week --shift-days 2 --out {out} --map-out map.csv")
    assert "not anonymous" in made.stdout
    figures = json.loads(
        run(f"linkage in.csv {ROLES} --rotate week --released {out} --map map.csv --json").stdout
    )
    assert figures["people"] == 12
    assert max(attack["per_pseudonym"] for attack in figures["attacks"]) == 1


def test_cells_stay_as_written_and_no_secret_is_left_behind():
    run(f"pseudonymize in.csv {ROLES} --out out.csv")
    before, after = (pl.read_csv(name, infer_schema=False) for name in ("in.csv", "out.csv"))
    assert sorted(before.drop("customer").rows()) == sorted(after.drop("customer").rows())
    assert sorted(path.name for path in Path().iterdir()) == ["in.csv", "out.csv"]


def test_a_key_is_private_usable_again_and_never_replaced():
    run(f"pseudonymize in.csv {ROLES} --out a.csv --key-out key --map-out map.csv")
    run(f"pseudonymize in.csv {ROLES} --out b.csv --key-file key")
    assert Path("a.csv").read_text() == Path("b.csv").read_text()
    assert Path("key").stat().st_mode & 0o777 == Path("map.csv").stat().st_mode & 0o777 == 0o600
    key = Path("key").read_text()
    for options in ("--out c.csv --key-out key", "--out key --key-file key"):
        run(f"pseudonymize in.csv {ROLES} {options}", status=1)
    assert Path("key").read_text() == key


def test_reports_keep_names_as_text_and_hold_no_id():
    purchases(12).rename({"item": "<b>item"}).write_csv("in.csv")
    run(f"pseudonymize in.csv {ROLES} --out out.csv --report made.html")
    run(f"linkage in.csv {ROLES} --report risk.html")
    page = Path("risk.html").read_text()
    assert "&lt;b&gt;item" in page and "<b>item" not in page and ">c11<" not in page
    assert "not anonymous" in Path("made.html").read_text()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"pseudonymize in.csv {ROLES} --out in.csv", "this is an input"),
        (f"pseudonymize in.csv {ROLES} --out o.csv --key-file in.csv", "64 hexadecimal digits"),
        (f"pseudonymize in.csv {ROLES} --out o.csv --amounts price --noise 20", "such as 0.2"),
        (f"pseudonymize in.csv {ROLES} --out o.csv --start 2024-01-15", "first of a month"),
        ("linkage in.csv --person customer --time price", "in.csv, row 2: price is"),
        ("linkage in.csv --person date --time date", "two roles"),
        (f"linkage in.csv {ROLES} --columns shop", "no column 'shop'"),
    ],
)
def test_mistakes_are_named(line, cause):
    assert cause in run(line, status=1).stderr
    assert not Path("o.csv").exists()


def test_a_map_is_private_even_in_place_of_a_file_that_was_not(tmp_path):
    (tmp_path / "map.csv").touch(0o644)
    run(f"pseudonymize in.csv {ROLES} --out out.csv --map-out map.csv")
    assert (tmp_path / "map.csv").stat().st_mode & 0o077 == 0
