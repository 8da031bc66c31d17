import json
import subprocess
import sys

import polars as pl
import pytest
from click.testing import CliRunner

from microdata import KEYS, census, least_people, panel
from waymask_sdc.cli import main

KEYS_OPTION = f"--keys {','.join(KEYS)}"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    census(200).write_csv("in.csv")


def run(line, status=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def read(name):
    return pl.read_csv(name, infer_schema=False)


@pytest.mark.parametrize(
    "line",
    [
        f"anonymize {KEYS_OPTION} --k 3 --sensitive illness --l 2",
        f"recode {KEYS_OPTION} --k 3",
        f"recode-locally {KEYS_OPTION}",
        f"suppress {KEYS_OPTION} --k 3",
        "microaggregate --k 3",
        "top-code --columns income",
        "add-noise",
        f"subsample {KEYS_OPTION} --rate 0.5",
        "pram --column job --keys age",
        f"swap {KEYS_OPTION} --columns town",
        "segment --person age --place town --k 5 --attributes age2 --people people.csv",
    ],
)
def test_each_method_writes_a_table_and_a_report_and_claims_no_more(line, tmp_path):
    pl.DataFrame({"age": range(100), "age2": range(100)}).write_csv("people.csv")
    result = run(f"{line} in.csv --out out.csv --report report.html")
    assert "not differentially private" in result.stdout
    assert "not differentially private" in (tmp_path / "report.html").read_text()
    assert not read("out.csv").equals(read("in.csv"))


def test_other_cells_and_the_order_stay_as_written(tmp_path):
    rows = [f"00{row},{20 + row},{row}.50" for row in range(9)]
    (tmp_path / "in.csv").write_text("\n".join(["code,Age,fee", *rows]))
    run("anonymize in.csv --keys age --k 3 --out out.csv")
    assert read("out.csv").drop("Age").equals(read("in.csv").drop("Age"))
    assert read("out.csv")["Age"][0] == "[20, 22]"


def test_people_are_counted_and_their_rows_can_be_shuffled():
    panel().rename({"who": "user_id"}).write_parquet("in.parquet")
    result = run(f"anonymize in.parquet {KEYS_OPTION} --k 4 --out out.parquet")
    output = pl.read_parquet("out.parquet")
    assert least_people(output, KEYS, panel()["who"]) >= 4
    assert "user_id" in result.stderr and "--shuffle" in result.stderr
    run(f"anonymize in.parquet {KEYS_OPTION} --k 4 --out out.parquet --shuffle")
    shuffled = pl.read_parquet("out.parquet")
    assert not shuffled.equals(output) and shuffled.sort("income").equals(output.sort("income"))


def test_risk_as_json_says_when_it_is_unreliable(tmp_path):
    result = run(f"risk in.csv {KEYS_OPTION} --population 20000 --sensitive illness --json --report r.html")
    found = json.loads(result.stdout)
    assert found["population_uniques"] > 0 and found["reliable"] is False
    assert found["attribute"]["recursive_c"] is None
    assert "unreliable" in result.stderr and "unreliable" in (tmp_path / "r.html").read_text()


def test_suda_writes_a_row_for_each_row():
    run(f"suda in.csv {KEYS_OPTION} --population 2000 --out out.csv --report report.html")
    scores = pl.read_csv("out.csv")
    assert scores.height == 200
    assert ((scores["suda"] > 0) == (scores["population_unique"] > 0)).all()


def test_the_pram_matrix_reaches_the_analyst():
    run("pram in.csv --column job --keys age --out out.csv --matrix-out matrix.json")
    estimates = pl.read_csv(run("pram-estimate out.csv --matrix matrix.json --by sex").stdout_bytes)
    assert estimates["estimated"].sum() == pytest.approx(200, abs=1)


def test_a_column_name_stays_text_in_the_report(tmp_path):
    census(50).rename({"age": "<script>"}).write_csv("in.csv")
    run("anonymize in.csv --keys <script> --k 3 --out out.csv --report report.html")
    page = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;" in page and "<script>" not in page


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("anonymize in.csv --keys age --k 3 --out in.csv", "this is an input"),
        ("anonymize in.csv --keys age --k 3 --out out.csv --report out.csv", "same name"),
        ("anonymize in.csv --keys height --k 3 --out out.csv", "in.csv: there is no column 'height'"),
        ("anonymize in.csv --keys age --k 999 --out out.csv", "in.csv: k is 999"),
        ("microaggregate in.csv --columns sex --k 3 --out out.csv", "row 2"),
        ("pram in.csv --column job --invariant --matrix-out m.json --out out.csv", "stationary"),
        ("risk in.csv --keys income --population 5000", "every record of the sample is unique"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(line, message, tmp_path):
    before = (tmp_path / "in.csv").read_bytes()
    assert message in run(line, 1).stderr
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("in.csv", before)]


def test_anonymize_loads_no_library_that_it_does_not_need():
    program = (
        "import sys; from waymask_sdc.cli import main;"
        "main('anonymize in.csv --keys age --k 3 --out out.csv'.split(), standalone_mode=False);"
        "sys.exit(bool({'scipy', 'matplotlib', 'jinja2'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 0


def test_columns_outside_the_check_are_named_only_if_there_are_any():
    line = f"anonymize in.csv {KEYS_OPTION} --k 3 --out out.csv"
    assert "Not covered by the check: " in run(line).stdout
    census(200).select(KEYS).write_csv("in.csv")
    assert "Not covered" not in run(line).stdout
