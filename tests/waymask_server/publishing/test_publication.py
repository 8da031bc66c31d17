import io
import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from flows import MONDAY, commuters, grid_study, seed_noise, total_variation
from waymask.errors import InputError
from waymask.study import Calendar
from waymask_server.publication import PublicationSettings, draw_publication, read_flows, read_summary
from waymask_server.trips import EventBlock, trips_of

STUDY = grid_study()


@pytest.fixture(autouse=True)
def seeded(monkeypatch):
    seed_noise(monkeypatch)


def publish(blocks, study=STUDY, epoch=0, epsilon=1.0, delta=0.0, **options):
    return draw_publication(blocks, study, epoch, epsilon, delta, PublicationSettings(**options))


def table(publication, name):
    return pl.read_csv(io.BytesIO(publication.files[name]))


def test_a_towns_flows_and_rate_of_travel_come_through():
    block = commuters(STUDY, 2000)
    halves = [EventBlock(*(part[rows] for part in vars(block).values())) for rows in np.s_[:7000, 7000:]]
    made, trips = publish(iter(halves)), trips_of(block)
    summary = read_summary(made.files)
    assert total_variation(trips.matrix(12), read_flows(made.files, STUDY).matrix(12)) < 0.07
    assert not summary["mostly_noise"]
    assert read_summary(publish([block], epsilon=10).files)["contributors"] == pytest.approx(2000, rel=0.03)
    assert summary["trips_per_person_day_low"] < len(trips) / 14_000 < summary["trips_per_person_day_high"]
    assert table(made, "flows.csv")["share"].sum() == pytest.approx(1, abs=1e-3)
    assert (made.cost.epsilon, made.cost.delta, made.cost.cap, made.cost.model) == (1, 0, 8, "gravity")


def test_every_download_holds_the_same_flows():
    made = publish([commuters(STUDY, 500)])
    flows = table(made, "flows.csv")
    features = json.loads(made.files["flows.geojson"])["features"]
    assert pl.read_parquet(made.files["flows.parquet"]).equals(flows)
    assert [feature["properties"] for feature in features] == flows.to_dicts()
    assert features[0]["geometry"]["coordinates"][0] == [-71, 41]
    assert table(made, "flowmap-flows.csv").rename({"dest": "destination"}).equals(flows[:, :3])
    assert table(made, "flowmap-locations.csv").columns == ["id", "name", "lat", "lon"]
    assert set(read_summary(made.files)["files"]) == set(made.files)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{"draws": 1, "weekends": True}, {"model": "onthemap", "delta": 1e-6}])
@pytest.mark.parametrize(("people", "zones"), [(0, 1), (0, 12), (24, 2), (24, 12), (24, 60)])
def test_too_few_people_are_published_as_mostly_noise(people, zones, options):
    study = grid_study(zones)
    made = publish([commuters(study, people)] if people else [], study, **options)
    assert read_summary(made.files)["mostly_noise"]
    assert len(json.loads(made.files["flows.geojson"])["features"]) == len(read_flows(made.files, study))
    assert made.cost.delta == options.get("delta", 0)


def test_days_outside_the_epoch_count_for_nothing():
    study = grid_study(days=14, epoch_days=7)
    summary = read_summary(publish([commuters(STUDY, 300)], study, epoch=1, epsilon=1000).files)
    assert (summary["trips"], summary["contributors"], summary["first_day"]) == (0, 0, "2027-01-11")


@pytest.mark.parametrize("model", ["gravity", "onthemap"])
def test_periods_add_up_to_the_whole_and_show_the_morning_peak(model):
    made = publish([commuters(STUDY, 4000)], bands=("07:00", "10:00"), weekends=True, model=model)
    by_time, ends = table(made, "flows-by-time.csv"), ["origin", "destination"]
    summed = by_time.group_by(ends).agg(pl.col("count").sum())
    assert summed.sort(ends).equals(table(made, "flows.csv")[:, :3].sort(ends))
    trips = {
        key: part["count"].sum() / by_time["count"].sum() for key, part in by_time.group_by("days", "band")
    }
    assert 0.33 < trips["weekdays", "07:00-10:00"] < 0.47 and trips.get(("weekends", "07:00-10:00"), 0) < 0.03


def test_a_trip_after_midnight_belongs_to_the_evening_before():
    settings = PublicationSettings(bands=("19:00", "07:00"), weekends=True)
    day, slot = MONDAY.toordinal() + np.array([0, 0, 4, 5]), np.array([2, 3, 22, 5])
    assert [settings.periods[n] for n in settings.period_of(Calendar(), day, slot)] == [
        ("weekdays", "19:00-07:00"),
        ("weekdays", "07:00-19:00"),
        ("weekdays", "19:00-07:00"),
        ("weekends", "07:00-19:00"),
    ]


def test_expanding_weighs_up_the_zones_with_few_contributors(tmp_path):
    people = [50_000] + [5000] * 11
    pl.DataFrame({"id": [zone.id for zone in STUDY.zones], "population": people}).write_csv(
        tmp_path / "p.csv"
    )
    made = publish([commuters(STUDY, 4000)], expand_to=tmp_path / "p.csv")
    flows, rate = table(made, "flows.csv"), read_summary(made.files)["trips_per_person_day"]
    assert flows["population_trips_per_day"].sum() == pytest.approx(rate * sum(people), rel=0.01)
    weight = flows["population_trips_per_day"] / flows["count"]
    touches = (flows["origin"] == "Z1") | (flows["destination"] == "Z1")
    assert weight.filter(touches).median() > 3 * weight.filter(~touches).median()


def test_labels_are_published_without_a_map_and_stay_text():
    study = grid_study(names=["=1+1", "walking", "in a meeting"], labels=True)
    block = commuters(study, 1000)
    made = publish([block], study)
    assert total_variation(trips_of(block).matrix(3), read_flows(made.files, study).matrix(3)) < 0.03
    assert "flows.geojson" not in made.files and read_summary(made.files)["mean_km"] is None
    assert b"\n'=1+1," in made.files["flows.csv"]


def test_a_newer_version_or_another_study_is_refused():
    files = publish([]).files
    with pytest.raises(InputError, match="another study"):
        read_flows(files, replace(STUDY, name="Elsewhere"))
    with pytest.raises(InputError, match="newer version"):
        read_summary({"publication.json": b'{"version": 2}'})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": "flat"}, "gravity or onthemap"),
        ({"cap": 0}, "cap must be"),
        ({"cap": 2.5}, "cap must be"),
        ({"model": "onthemap", "draws": 2}, "cost epsilon again"),
        ({"weekends": "yes"}, "true or false"),
        ({"bands": "07:00"}, "a list"),
        ({"bands": ["07:00"]}, "2 to 24"),
        ({"bands": ["7:00", "07:00"]}, "different times"),
        ({"bands": ["07:00", "noon"]}, "not 'noon'"),
        ({"bands": ["07:30", "10:00"]}, "where slots do"),
        ({"prior": "missing.csv"}, "missing.csv"),
    ],
)
def test_bad_settings_are_refused_before_the_study_starts(options, cause):
    with pytest.raises((InputError, OSError), match=cause):
        PublicationSettings(**options).check(STUDY)
