import shutil
import socket
import ssl
import subprocess
from dataclasses import replace
from datetime import timedelta
from email.utils import formatdate

import pytest

from person import DAY, HOUR, START, at, live, mock_collector, ready, spot, town
from waymask import Calendar, Guard, InputError, Offer, PeerError, Zone, fetch_offer
from waymask.guard import _client


@pytest.fixture
def collector():
    with mock_collector() as server:
        yield server


@pytest.fixture
def joined(collector, tmp_path):
    """A Guard with three days due."""
    guard, clock = ready(tmp_path, hide=())
    guard.join(collector.offer)
    live(guard, clock, 0, 4)
    with guard:
        yield guard, clock


def test_each_day_is_sent_once_a_day_late(joined, collector):
    guard, clock = joined
    clock.now -= 1
    assert guard.upload().sent == 2
    clock.now += 1
    assert (guard.upload().sent, guard.upload().sent) == (1, 0)
    assert [batch.day for batch in collector.batches()] == [START + timedelta(day) for day in range(3)]
    assert collector.requests[0][2]["Authorization"] == "Bearer token"
    assert [slot.zone for slot in guard.day(START)] == collector.zones()[:24]
    assert {slot.state for slot in guard.day(START)} == {"sent"}
    assert {slot.state for slot in guard.day(START + timedelta(3))[:-1]} == {"waiting"}


def test_the_timeline_still_shows_what_was_sent_after_hiding(joined, collector):
    guard, _ = joined
    guard.upload()
    guard.hide(spot(guard, "work"))
    assert [slot.zone for slot in guard.day(START)] == collector.zones()[:24]
    assert not any(slot.released for slot in guard.day(START + timedelta(3)))


def test_each_epoch_has_a_key_of_its_own_and_leaving_erases_all():
    guard, clock = ready(hide=())
    with mock_collector(town(days=4, epoch_days=2)) as collector:
        guard.join(collector.offer)
        live(guard, clock, 0, 8)
        assert guard.upload().sent == 4
        keys = [batch.key for batch in collector.batches()]
        assert keys[0] == keys[1] != keys[2] == keys[3]
        assert guard.leave().erased == 2
        erasures = b"".join(body for method, *_, body in collector.requests if method == "DELETE")
    assert all(key in erasures for key in keys)
    assert (guard.status().membership, guard.status().pending_erasures) == (None, 0)


def test_failures_back_off_and_the_queue_survives_a_restart(joined, collector, tmp_path):
    guard, clock = joined
    waits = []
    for _ in range(6):
        collector.script = [(503, {}, {"error": "busy"})]
        report = guard.upload()
        assert (report.sent, report.waiting) == (0, 3) and "busy" in report.error
        assert guard.upload().retry_at == report.retry_at
        waits.append(report.retry_at - clock.now)
        clock.now = report.retry_at
    assert len(collector.requests) == 6
    assert all(30 * 2**at <= wait <= 60 * 2**at for at, wait in enumerate(waits))
    with Guard(tmp_path, clock=clock) as again:
        assert again.upload().sent == 3 and again.status().membership.error is None


@pytest.mark.parametrize("header", ["7200", formatdate(at(4) + 7200, usegmt=True)])
def test_retry_after_is_honoured(joined, collector, header):
    guard, clock = joined
    collector.script = [(429, {"Retry-After": header}, {})]
    assert guard.upload().retry_at == clock.now + 7200
    clock.now += HOUR
    assert guard.upload().sent == 0
    clock.now += HOUR
    assert guard.upload().sent == 3


@pytest.mark.parametrize("header", ["soon", "-5", "9" * 400, "²"])
def test_a_senseless_retry_after_stops_nothing_for_good(joined, collector, header):
    guard, clock = joined
    collector.script = [(503, {"Retry-After": header}, {})]
    assert 0 < guard.upload().retry_at - clock.now <= 7 * DAY


@pytest.mark.parametrize(("status", "refused"), [(400, 1), (409, 1), (413, 1), (500, 0)])
def test_one_bad_batch_does_not_block_the_queue(joined, collector, status, refused):
    guard, _ = joined
    collector.script = [(status, {}, {"error": "not\x1b[2J this"})]
    report = guard.upload()
    assert (report.sent, report.refused, report.waiting) == (2, refused, 1 - refused)
    assert "not [2J this" in report.error
    assert guard.upload(now=True).sent == 1 - refused


@pytest.mark.parametrize(
    "answer",
    [(401, {}, {}), (404, {}, b"<html>"), (425, {}, {}), (200, {}, b"<html>"), (200, {}, b"x" * 70_000)],
)
def test_no_day_is_lost_to_an_answer_that_is_not_about_it(joined, collector, answer):
    guard, _ = joined
    collector.script = [answer]
    report = guard.upload()
    assert (report.sent, report.waiting) == (0, 3) and report.error
    assert guard.upload(now=True).sent == 3


def test_a_new_token_keeps_the_key_and_the_queue(joined, collector):
    guard, _ = joined
    collector.script = [None, (401, {}, {})]
    assert "new one" in guard.upload().error
    guard.join(Offer(collector.url, "fresh", collector.study))
    assert guard.upload().sent == 2
    assert len({batch.key for batch in collector.batches()}) == 1
    assert collector.requests[-1][2]["Authorization"] == "Bearer fresh"


def test_a_redirect_is_not_followed(joined, collector):
    guard, _ = joined
    with mock_collector() as other:
        collector.script = [(307, {"Location": f"{other.url}/v1/events"}, {})] * 2
        assert "redirect" in guard.upload().error
        with pytest.raises(PeerError, match="redirect"):
            fetch_offer(collector.link)
    assert not other.requests


@pytest.mark.parametrize("host", ["study.invalid", "192.0.2.1", "localhost.invalid", "127.0.0.1.invalid"])
def test_plain_http_is_refused_before_any_connection(host, monkeypatch):
    monkeypatch.setattr(socket, "create_connection", lambda *_, **__: pytest.fail("it tried to connect"))
    with pytest.raises(InputError, match="https"):
        fetch_offer(f"http://{host}/#token")
    with pytest.raises(InputError, match="https"):
        Offer(f"http://{host}", "token", town())


def test_a_collector_that_is_silent_or_speaks_no_tls_is_an_error(collector, monkeypatch):
    monkeypatch.setattr(_client, "TIMEOUT_S", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(PeerError, match="cannot reach"):
        fetch_offer(f"http://127.0.0.1:{silent.getsockname()[1]}/#token")
    with pytest.raises(PeerError, match="cannot reach"):
        fetch_offer(collector.link.replace("http", "https"))


def test_a_certificate_must_be_trusted(tmp_path, monkeypatch, require):
    require(shutil.which("openssl"), "openssl")
    make = "openssl req -x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=test"
    subprocess.run([*make.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=tmp_path, check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    with mock_collector(tls=tls) as collector:
        with pytest.raises(PeerError, match="certificate verify failed"):
            fetch_offer(collector.link)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
        assert fetch_offer(collector.link).study == collector.study


def test_terms_that_do_not_match_their_id_are_refused(collector):
    collector.script = [(200, {}, {**collector.study.to_map(), "epsilon": 50.0})]
    with pytest.raises(PeerError, match="do not match"):
        fetch_offer(collector.link)


def test_consent_shows_the_length_and_the_total_epsilon(collector):
    text = " ".join(fetch_offer(collector.link).consent)
    assert "14 days, from 2027-01-25 to 2027-02-07" in text and "ε = 1 for the whole study" in text
    assert "token" not in repr(collector.offer)


def test_a_changed_study_gets_nothing_until_fresh_consent(joined, collector):
    guard, clock = joined
    collector.study = replace(collector.study, epsilon=9.0)
    collector.script = [(409, {}, {"error": "another study"})]
    assert "changed its terms" in guard.upload().error
    assert guard.status().membership.needs_consent
    assert guard.upload(now=True).sent == 0 and len(collector.batches()) == 1
    guard.join(fetch_offer(collector.link))
    live(guard, clock, 4, 2)
    assert guard.upload().sent == 1
    assert (collector.batches()[-1].study, collector.batches()[-1].day) == (
        collector.study.id,
        START + timedelta(4),
    )


def test_leaving_offline_erases_later_even_after_erase(joined, collector):
    guard, clock = joined
    guard.upload()
    collector.script = [(503, {}, {})]
    assert guard.erase().error and guard.status().pending_erasures == 1
    clock.now += HOUR
    assert guard.upload().erased == 1 and guard.status().pending_erasures == 0


def test_leaving_while_a_batch_is_on_its_way_erases_again(joined, collector, tmp_path):
    guard, clock = joined

    def leave_meanwhile():
        with Guard(tmp_path, clock=clock) as app:
            app.leave()

    collector.script = [leave_meanwhile]
    guard.upload()
    assert len(collector.batches()) == 1 and guard.status().pending_erasures == 1
    clock.now += 300
    assert guard.upload().erased == 1 and guard.status().pending_erasures == 0


def test_hiding_reaches_the_batches_of_a_round_that_has_begun(joined, collector):
    guard, _ = joined
    collector.script = [guard.relearn]
    guard.upload()
    assert 0 in collector.zones()[:24] and collector.zones()[24:] == [None] * 48


def test_a_study_in_another_time_zone_gets_its_own_slots():
    guard, clock = ready(hide=())
    with mock_collector(town(Calendar("Europe/London"))) as collector:
        guard.join(collector.offer)
        live(guard, clock, 0, 3)
        assert guard.upload().sent == 1
        assert collector.zones() == [release.zone for release in guard.releases(study=town())][2:26]


def test_a_study_that_cannot_be_joined_says_why(joined, collector):
    guard, _ = joined
    with pytest.raises(InputError, match="another study"):
        guard.join(Offer("https://other.invalid", "token", town()))
    guard.leave()
    with pytest.raises(InputError, match="ended on"):
        guard.join(Offer(collector.url, "token", town(days=2, epoch_days=2)))
    with pytest.raises(InputError, match="collects labels"):
        guard.join(Offer(collector.url, "token", replace(town(), zones=(Zone("walking"),))))


def test_a_real_collector_stores_what_was_released_and_erases_it(tmp_path):
    pytest.importorskip("aiohttp")
    from waymask_server.collector import running_collector
    from waymask_server.folder import create_study
    from waymask_server.settings import Settings

    folder = create_study(tmp_path / "study", town(), Settings())
    guard, clock = ready()

    def events():
        with folder.open_store() as store:
            return sum(tally.events for tally in store.tallies().values())

    with running_collector(folder, clock=clock) as running:
        guard.join(fetch_offer(running.link))
        live(guard, clock, 0, 5)
        assert guard.upload().sent == 4
        assert events() == sum(release.zone is not None for release in guard.releases(study=town())) > 0
        assert guard.leave().erased == 1
        assert events() == 0
