import datetime

import numpy as np
import polars as pl
import pytest

import waymask_sdc as sdc
from microdata import KEYS, census, least_people, panel
from waymask.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::waymask_sdc.DisclosureWarning")


@pytest.mark.parametrize("name", ["pseudonym", "Customer ID", "userId", "id", "e-mail", "kunde"])
def test_k_counts_people_without_being_told(name):
    table = panel().drop("income").rename({"who": name})
    with pytest.warns(sdc.DisclosureWarning) as raised:
        release = sdc.anonymize(table, KEYS, 5)
    assert any("80 people" in str(warning.message) for warning in raised)
    assert least_people(release.table, KEYS, table[name]) >= 5
    assert name not in release.table.columns


def test_counting_rows_would_not_protect_those_people():
    table = panel()
    assert least_people(sdc.anonymize(table, KEYS, 5, person=False).table, KEYS, table["who"]) == 1


def test_a_binary_pseudonym_is_found():
    table = panel().with_columns(pseudonym=pl.col("who").cast(pl.String).cast(pl.Binary)).drop("who")
    release = sdc.suppress(table, KEYS, 3)
    assert release.after.people == 80
    assert "pseudonym" not in release.table.columns


def test_007_and_7_are_two_people_and_blank_ids_are_one():
    table = pl.DataFrame({"who": ["007", "7", None, None], "x": [1, 1, 1, 1]})
    assert sdc.measure_risk(table, ["x"], person="who").sample.k == 3


def test_names_are_left_out_and_ids_are_pointed_out():
    serials = [f"{row:05}" for row in range(600)]
    table = census().with_columns(
        pl.Series("Surname", [f"N{serial}" for serial in serials]),
        pl.Series("reply", [f"u{serial}@example.org" for serial in serials]),
        pl.Series("case_id", serials),
        pl.Series("person", serials),
    )
    release = sdc.anonymize(table, KEYS, 5)
    assert release.table.columns == [*census().columns, "case_id"]
    assert release.table["case_id"].to_list() == serials
    assert all(name in " ".join(release.warnings) for name in ("Surname", "reply", "case_id"))
    chosen = sdc.anonymize(table, KEYS, 5, keep=["surname"], drop=["case_id"])
    assert chosen.table.columns == [*census().columns, "Surname"]


def test_ids_that_repeat_are_never_passed_in_silence():
    table = census().with_columns(van_id=pl.int_range(pl.len()) % 50)
    assert any("--person van_id" in warning for warning in sdc.measure_risk(table, KEYS).warnings)


def test_a_numeric_id_among_the_amounts_is_pointed_out():
    release = sdc.microaggregate(panel().with_columns(pl.col("income") // 5000), 3, method="mdav")
    assert any("--person who" in warning for warning in release.warnings)


@pytest.mark.parametrize("word", ["#DIV/0!", "1２"])
def test_a_stray_word_among_numbers_is_pointed_out(word):
    table = census().with_columns(pl.col("age").cast(pl.String).shift(fill_value=word))
    assert any(word in warning for warning in sdc.anonymize(table, KEYS, 5).warnings)
    assert any(word in warning for warning in sdc.measure_risk(table, ["sex"], sensitive="age").warnings)


def birthdays():
    days = np.random.default_rng(0).integers(0, 20, 600) - 366 * census()["age"]
    return (days + 20_000).cast(pl.Date)


@pytest.mark.parametrize("born", [2020 - pl.col("age"), birthdays()])
@pytest.mark.parametrize("method", [sdc.anonymize, sdc.suppress, sdc.recode])
def test_a_column_that_gives_a_key_away_is_left_out(method, born):
    table = census().with_columns(born=born)
    release, kept = method(table, KEYS, 5), method(table, KEYS, 5, keep=["born"])
    assert (release.table.columns, kept.table.columns) == (census().columns, table.columns)
    assert all("'born'" in found.warnings[0] and "true age" in found.warnings[0] for found in (release, kept))


def test_a_column_stays_if_its_key_is_unchanged_or_it_agrees_only_within_a_person():
    table = census().with_columns(born=2020 - pl.col("age"))
    assert "born" in sdc.subsample(table, KEYS, 0.5).table
    assert "born" in sdc.pram(table, "job", KEYS)[0].table
    assert "income" in sdc.anonymize(panel(), KEYS, 5, person="who").table
    assert "income" in sdc.anonymize(pl.concat([census(), census()[:50]]), KEYS, 5).table


def test_rows_sorted_by_a_key_are_pointed_out():
    assert "sorted by 'age'" in sdc.anonymize(census().sort("age"), KEYS, 5).warnings[0]


@pytest.mark.parametrize("rows_each", [1, 3])
def test_one_persons_pseudonyms_in_five_epochs_are_not_five_people(rows_each):
    export = pl.DataFrame({"person": list("abcde"), "epoch": range(5), "night_zone": "Z1"})
    export = pl.concat([export] * rows_each)
    with pytest.raises(InputError, match="--epoch"):
        sdc.anonymize(export, ["night_zone"], 5)
    assert any("understated" in warning for warning in sdc.measure_risk(export, ["night_zone"]).warnings)
    assert sdc.anonymize(export.with_columns(epoch=0), ["night_zone"], 5).after.k == 5


def test_an_ordinary_table_raises_no_warning():
    assert sdc.anonymize(census().with_columns(student=pl.col("age") % 2), KEYS, 5).warnings == ()


@pytest.mark.parametrize("as_text", [False, True])
def test_dates_become_ranges(as_text):
    days = pl.Series("day", [datetime.date(2020, 1, 1) + datetime.timedelta(int(n)) for n in np.arange(40)])
    release = sdc.anonymize((days.cast(pl.String) if as_text else days).to_frame(), ["day"], 10)
    assert release.table["day"][0] == "[2020-01-01, 2020-01-10]"


@pytest.mark.parametrize(
    ("keys", "k", "roles", "message"),
    [
        (["height"], 3, {}, "no column 'height'"),
        ([], 3, {}, "columns to work on"),
        (KEYS, 1, {}, "at least 2"),
        (KEYS, 601, {}, "only 600 people"),
        (KEYS, 3, {"person": "age"}, "two roles"),
    ],
)
def test_mistakes_are_named(keys, k, roles, message):
    with pytest.raises(InputError, match=message):
        sdc.anonymize(census(), keys, k, **roles)


def test_a_misspelt_role_is_refused():
    with pytest.raises(TypeError, match="persn"):
        sdc.anonymize(panel(), KEYS, 3, persn="who")
