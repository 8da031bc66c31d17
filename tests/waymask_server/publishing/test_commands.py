import re

import polars as pl
import pytest
from click.testing import CliRunner

from flows import seed_noise
from waymask_server.cli import main

ZONES = "id,lat,lon\n01,41.0,-71.0\n02,41.1,-71.0\n03,41.0,-71.1\n"
COUNTS = "origin,destination,count\n01,02,900\n02,03,400\n03,03,200\n"
PEOPLE = "person,origin,destination\n" + "a,01,02\n" * 500 + "".join(f"p{n},02,03\n" for n in range(40))


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(flows, *options, zones=ZONES, epsilon=1000):
        (tmp_path / "flows.csv").write_text(flows)
        (tmp_path / "zones.csv").write_text(zones)
        line = f"synthesize flows.csv --zones zones.csv --epsilon {epsilon} --out out.csv"
        return CliRunner().invoke(main, [*line.split(), *options], catch_exceptions=False)

    return run


def written(name="out.csv"):
    return pl.read_csv(name, schema_overrides={"origin": pl.String, "destination": pl.String})


def test_counts_come_back_in_the_same_form(run, tmp_path):
    assert "if nobody made more than 1 trip" in run(COUNTS).output
    assert (tmp_path / "out.csv").read_text() == COUNTS


def test_letter_case_matters_only_where_it_tells_zones_apart(run):
    zones = "id\nCafé\nab\nAB\n"
    run("origin,destination,count\nCAFE\u0301,AB,50\n", zones=zones)
    assert written().rows() == [("Café", "AB", 50)]
    assert "'Ab' is not one of the zones" in run("origin,destination,count\nAb,AB,50\n", zones=zones).output


def test_two_runs_differ(run):
    outputs = set()
    for _ in range(3):
        run(COUNTS, epsilon=0.05)
        outputs.add(tuple(written().rows()))
    assert len(outputs) > 1


@pytest.mark.parametrize(
    ("flows", "options", "kept"),
    [
        (PEOPLE, [], 8),
        (PEOPLE, ["--cap", "3"], 3),
        (PEOPLE.replace("person", "Rider ID"), ["--person", "rider_id"], 8),
        (
            "Person;Origin;Destination;Count\na;01;02;500\n" + "".join(f"{n};02;03;1\n" for n in range(40)),
            [],
            8,
        ),
    ],
)
def test_each_person_is_capped(run, monkeypatch, flows, options, kept):
    monkeypatch.setattr("waymask_server.synthesis.private._LOT_ROWS", 30)
    run(flows, *options)
    assert written().rows() == [("01", "02", kept), ("02", "03", 40)]


def test_zones_come_from_their_own_file_and_may_be_labels(run, monkeypatch):
    seed_noise(monkeypatch)
    result = run("origin,destination,count\n", zones="id\nbus\ntram\n", epsilon=0.01)
    assert "mostly noise" in result.output and set(written()["origin"]) <= {"bus", "tram"} and len(written())


def test_intervals_replicates_bands_and_expansion(run, tmp_path):
    (tmp_path / "people.csv").write_text("id,population\n01,9000\n02,100\n03,0\n")
    flows = "origin,destination,band,count\n01,02,am,600\n01,02,pm,300\n02,03,pm,400\n"
    run(flows, "--draws", "3", "--bands", "am, pm", "--expand-to", "people.csv")
    assert written().rows() == [("01", "02", 900, 900, 900, 9000), ("02", "03", 400, 400, 400, 100)]
    assert written("out-draws.csv")["draw"].to_list() == [1, 1, 2, 2, 3, 3]
    assert written("out-bands.csv")["band", "count"].rows() == [("am", 600), ("pm", 300), ("pm", 400)]


def test_people_are_expanded_by_their_trips_under_the_higher_cap(run, tmp_path):
    (tmp_path / "people.csv").write_text("id,population\n01,1000\n02,0\n03,0\n")
    run(
        "person,origin,destination,count\n" + "".join(f"{n},01,02,30\n" for n in range(900)),
        "--expand-to",
        "people.csv",
    )
    assert written()["expanded"].sum() == pytest.approx(30_000, rel=0.01)


@pytest.mark.parametrize(
    ("flows", "options", "zones", "cause"),
    [
        (COUNTS + "\n04,01,1\n", [], ZONES, "flows.csv, row 6: origin '04' is not one of the zones"),
        (COUNTS + "01,2,1\n", [], ZONES, "row 5: destination '2' is not one of the zones; is it '02'?"),
        (COUNTS + "01,02,-1\n", [], ZONES, "flows.csv, row 5"),
        (COUNTS + "01,02,1.5\n", [], ZONES, "flows.csv, row 5"),
        (PEOPLE + ",01,02\n", [], ZONES, "row 542: person is empty"),
        (PEOPLE + "A,01,02\n", [], ZONES, "person 'A' and 'a' may be one person"),
        (PEOPLE + "Zoë,01,02\nZoe\u0308.,01,02\n", [], ZONES, "may be one person"),
        ("origin,destination\n01,02\n", [], ZONES, "a column count, or a column person"),
        ("user_id,origin,destination,count\n7,01,02,5\n", [], ZONES, "pass --person 'user_id'"),
        ("Employee,origin,destination,count\n7,01,02,5\n", [], ZONES, "pass --person 'Employee'"),
        ("ad_id,origin,destination,count\n7,01,02,5\n", [], ZONES, "pass --person 'ad_id'"),
        ("person,origin,destination,Trips\n7,01,02,5\n", [], ZONES, "'Trips' holds the number"),
        (COUNTS, ["--person", "origin"], ZONES, "the column of people"),
        (COUNTS, [], ZONES + "01,40,-70\n", "zones.csv, row 5: zone '01' is listed twice"),
        (COUNTS, [], ZONES + "04,400,-70\n", "zones.csv, row 5"),
        (COUNTS, [], "id,x,y\n01,1,2\n", "lat and lon"),
        (COUNTS, ["--epsilon", "nan"], ZONES, "epsilon must be"),
        (COUNTS, ["--delta", "1"], ZONES, "delta must be"),
        (COUNTS, ["--cap", "0"], ZONES, "cap must be"),
        (COUNTS, ["--model", "onthemap", "--draws", "2"], ZONES, "cost epsilon again"),
        (COUNTS, ["--model", "onthemap", "--intervals"], ZONES, "no intervals"),
        (COUNTS, ["--prior", "flows.csv"], ZONES, "must be public"),
        (COUNTS, ["--out", "flows.csv"], ZONES, "this is an input"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(run, tmp_path, flows, options, zones, cause):
    result = run(flows, *options, zones=zones)
    assert result.exit_code == 1 and cause in result.output
    assert not (tmp_path / "out.csv").exists() and (tmp_path / "flows.csv").read_text() == flows


def forecast(line):
    return CliRunner().invoke(main, ["forecast", *line.split()], catch_exceptions=False)


def noise_errors(line):
    return [int(row[1]) for row in re.finditer(r"(\d+)%.*%.*%", forecast(line).output)]


def test_a_forecast_improves_with_people_and_fewer_zones_and_worsens_with_hiding(monkeypatch):
    seed_noise(monkeypatch)
    plan, more_people, fewer_zones = noise_errors("--participants 600 --zones 12")
    assert (
        max(more_people, fewer_zones) < plan < noise_errors("--participants 600 --zones 12 --hide-home 1")[0]
    )


def test_a_forecast_can_imitate_public_flows(run, monkeypatch):
    seed_noise(monkeypatch)
    run(COUNTS)
    assert noise_errors("--participants 3000 --zones zones.csv --flows flows.csv")[0] <= 2
    assert "both --flows" in forecast("--participants 3000 --zones zones.csv").output
    assert "from 0 to 1" in forecast("--participants 3000 --hide-home 30").output
