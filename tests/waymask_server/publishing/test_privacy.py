"""Two audits of whole publications, each shown to catch broken builds."""

import math
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats

from flows import MONDAY, commuters, grid_study, region, seed_noise
from waymask_server import noise
from waymask_server.models import gravity, scale, survey, tally, weighing
from waymask_server.models.geography import Geography
from waymask_server.models.release import Recipe, grain_of, release
from waymask_server.publication import PublicationSettings, draw_publication
from waymask_server.synthesis.private import TripTable
from waymask_server.synthesis.synthesize import synthesize
from waymask_server.trips import GAP, EventBlock

EPSILON = 1.0


def halve_the_noise(monkeypatch):
    monkeypatch.setattr(noise, "laplace", lambda c, s, e, *_, real=noise.laplace: real(c, s, 2 * e))


def drop_the_cap(monkeypatch):
    monkeypatch.setattr(tally, "cap_trips", lambda person, trips, cap, grain: trips * grain)


def audited_epsilon(most_runs):
    """A 99.9% lower bound on the loss, from how often one flow is high with and without a 500-trip person."""
    crowd = np.arange(4000)
    rows = np.array([crowd, crowd % 2, crowd // 2 % 2, 0 * crowd, 0 * crowd + 1])
    tables = TripTable(*rows), TripTable(*np.c_[rows, [4000, 0, 1, 0, 500]])
    geography, high, bound = Geography(2, None, loops=True), np.zeros(2), 0.0
    for runs in range(1, most_runs + 1):
        for side, table in enumerate(tables):
            made = release(table.tally(8, grain_of("gravity")), None, geography, Recipe("gravity", EPSILON))
            high[side] += made.synthetic.flows.matrix(2)[0, 1] >= 1008
        if runs % 100 == 0 and high[1]:
            level = 1e-3 / 2 / (most_runs // 100)
            at_most = stats.beta.ppf(1 - level, high[0] + 1, max(runs - high[0], 1e-9))
            bound = math.log(stats.beta.ppf(level, high[1], runs - high[1] + 1) / at_most)
            if bound > EPSILON:
                break
    return bound


def test_an_empirical_audit_finds_a_loss_but_no_more_than_epsilon():
    assert 0 < audited_epsilon(600) <= EPSILON


@pytest.mark.parametrize("break_it", [halve_the_noise, drop_the_cap])
def test_the_empirical_audit_catches_a_broken_build(monkeypatch, break_it):
    break_it(monkeypatch)
    assert audited_epsilon(1500) > EPSILON  # it stops once it has, most often within 400 runs


class DivergedError(Exception):
    """What is measured, or its budget, depends on exact data."""


def replayed_loss(monkeypatch, publish, data, neighbour):
    """Publish `data`, then give `neighbour` the same noisy figures.

    Returns the most that the two outputs' chances can differ, in logs, and whether the outputs are
    the same. They differ only if something exact got past the noise.
    """
    seed_noise(monkeypatch)
    laplace, urn, log, loss = noise.laplace, noise.polya_urn, [], 0.0

    def recorded(real):
        def call(exact, *public):
            log.append((np.array(exact), public[:2], real(exact, *public)))
            return log[-1][2]

        return call

    def replayed(loss_of):
        def call(exact, *public):
            nonlocal loss
            before, parameters, noisy = log.pop(0)
            if (parameters, before.shape) != (public[:2], np.shape(exact)):
                raise DivergedError
            loss += loss_of(before, np.array(exact), *parameters)
            return noisy

        return call

    def laplace_loss(before, after, sensitivity, epsilon):
        return np.abs(after - before).sum() * epsilon / sensitivity

    def urn_loss(before, after, ball, draws):
        return (np.abs(after - before) / ball * np.log1p(draws * ball / np.minimum(before, after))).sum()

    outputs = []
    calls = (recorded(laplace), recorded(urn)), (replayed(laplace_loss), replayed(urn_loss))
    for blocks, (add_noise, draw) in zip((data, neighbour), calls, strict=True):
        rng = np.random.default_rng(0)
        monkeypatch.setattr(noise, "laplace", add_noise)
        monkeypatch.setattr(noise, "polya_urn", draw)
        monkeypatch.setattr(noise, "generator", lambda rng=rng: rng)
        monkeypatch.setattr(noise, "uniform_below", lambda bounds: np.asarray(bounds) // 2)
        try:
            outputs.append(publish(blocks))
        except DivergedError:
            return loss, False
    return loss, outputs[0] == outputs[1] and not log


def restless(study, route):
    """One more person, who moves along `route` in every slot: over 500 trips in 28 days."""
    zones = np.resize(np.array(route, np.uint32), (study.days, 24))
    return EventBlock(np.zeros(study.days, int), MONDAY.toordinal() + np.arange(study.days), zones)


def replay(monkeypatch, route=(0, 1, 2), labels=False, **options):
    """With no `route`, the neighbour is an epoch in which nobody took part."""
    study = grid_study(8, days=28, labels=labels)
    crowd, settings = commuters(study, 1500), PublicationSettings(**options)
    crowd.zones[crowd.day - MONDAY.toordinal() > crowd.person % 28] = GAP  # so that trips get a weight
    return replayed_loss(
        monkeypatch,
        lambda blocks: draw_publication(blocks, study, 0, EPSILON, 0.0, settings),
        [crowd],
        [crowd, restless(study, route)] if route else [],
    )


OPTIONS = [
    {},
    {"labels": True, "draws": 2},
    {"bands": ("07:00", "16:00"), "weekends": True},
    {"model": "onthemap"},
    {"model": "onthemap", "weekends": True},
]


@pytest.mark.parametrize("route", [(0, 1), (0, 1, 2, 7, 5, 7)])
@pytest.mark.parametrize("options", OPTIONS)
def test_one_more_person_moves_all_figures_together_by_at_most_epsilon(monkeypatch, route, options):
    loss, same = replay(monkeypatch, route, **options)
    assert (0.15 if "model" in options else 0.999) < loss <= EPSILON + 1e-12 and same


@pytest.mark.parametrize("dense_zones", [4, 1024])
@pytest.mark.parametrize("options", OPTIONS[1:4])
def test_the_same_noisy_figures_give_the_same_bytes_even_if_nobody_took_part(
    monkeypatch, options, dense_zones
):
    monkeypatch.setattr(gravity, "MAX_DENSE_ZONES", dense_zones)
    assert replay(monkeypatch, None, **options)[1]


def replay_table(monkeypatch, tmp_path, people, origin, **options):
    """A sparse table of 30 zones, with and without one person's trips from `origin` to zone 0.

    With no `origin`, the other table is empty.
    """
    geography, shares = region(30)
    pl.DataFrame(geography.centres, ["lat", "lon"]).with_row_index("id").write_csv(tmp_path / "zones.csv")
    cell = np.random.default_rng(0).choice(900, 500, p=shares.ravel())
    rows = np.c_[np.r_[cell // 30, origin or 0], np.r_[cell % 30, 0], np.arange(501) % 2, np.ones(501, int)]
    rows[-1, -1] = 500 if people else options.get("cap", 1)
    frame = pl.DataFrame(rows, ["origin", "destination", "band", "count"])

    def publish(some):
        (some.with_row_index("person") if people else some).write_csv(tmp_path / "flows.csv")
        made = synthesize(tmp_path / "flows.csv", tmp_path / "zones.csv", EPSILON, **options)
        frames = [each.rows() for each in (made.flows, made.bands, made.draws) if each is not None]
        return frames, made.release.mostly_noise, made.release.synthetic.expected_error

    return replayed_loss(monkeypatch, publish, frame[:-1], frame[:0] if origin is None else frame)


@pytest.mark.parametrize("origin", [0, 7, 26])
@pytest.mark.parametrize(
    ("people", "options"), [(False, {}), (False, {"cap": 3, "bands": ("0", "1")}), (True, {"draws": 1})]
)
def test_synthesize_spends_epsilon_on_a_trip_in_any_cell(monkeypatch, tmp_path, people, origin, options):
    loss, same = replay_table(monkeypatch, tmp_path, people, origin, **options)
    assert 0.999 < loss <= EPSILON + 1e-12 and same


@pytest.mark.parametrize("people", [False, True])
def test_synthesize_gives_the_same_rows_from_the_same_noisy_figures_of_no_trips(
    monkeypatch, tmp_path, people
):
    assert replay_table(monkeypatch, tmp_path, people, None)[1]


def test_the_replay_catches_a_trip_that_counts_as_both_heavy_and_light(monkeypatch, tmp_path):
    monkeypatch.setattr(tally.Tally, "where", lambda self, rows: self)
    assert replay_table(monkeypatch, tmp_path, False, 0)[0] > EPSILON + 0.01


def test_the_replay_catches_cells_chosen_from_exact_counts(monkeypatch, tmp_path):
    def exact_sums(self, counted, *budgets, real=survey._Table.measure_sums):
        sums = real(self, counted, *budgets)
        return replace(
            sums, origins=replace(sums.origins, values=counted.sums(counted.origin, 30) / counted.grain)
        )

    monkeypatch.setattr(survey._Table, "measure_sums", exact_sums)
    assert not replay_table(monkeypatch, tmp_path, False, None)[1]


def test_the_replay_catches_a_weight_above_one(monkeypatch):
    monkeypatch.setattr(weighing, "trip_weight", lambda levels_below: 1.5 * 2 ** (-levels_below / 2))
    assert replay(monkeypatch)[0] > 1.2 * EPSILON


def test_so_it_is_with_public_data_and_with_many_zones(monkeypatch, tmp_path):
    (tmp_path / "prior.csv").write_text("origin,destination,count\nZ1,Z2,50\nZ3,Z8,20\n")
    (tmp_path / "people.csv").write_text("id,population\n" + "".join(f"Z{n + 1},900\n" for n in range(8)))
    monkeypatch.setattr(gravity, "MAX_DENSE_ZONES", 4)
    public = {"prior": tmp_path / "prior.csv", "expand_to": tmp_path / "people.csv"}
    loss, same = replay(monkeypatch, **public, weekends=True, draws=1)
    assert 0.99 < loss <= EPSILON + 1e-12 and same


def test_the_replay_catches_a_missing_cap(monkeypatch):
    drop_the_cap(monkeypatch)
    assert replay(monkeypatch)[0] > 10


def test_the_replay_catches_a_budget_spent_twice(monkeypatch):
    monkeypatch.setattr(
        noise, "split", lambda epsilon, weights: [1.1 * epsilon * w / sum(weights) for w in weights]
    )
    assert replay(monkeypatch)[0] > EPSILON


def test_the_replay_catches_an_exact_figure_in_the_output(monkeypatch):
    monkeypatch.setattr(scale, "_clipped_sum", lambda values, most, epsilon: int(values.sum()))
    assert not replay(monkeypatch)[1]
