"""A made-up person in a made-up town, a clock to set by hand, and a collector that answers as it is told."""

import threading
from contextlib import contextmanager
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import msgpack
import numpy as np
import pytest

from waymask import Calendar, Fixes, Guard, Offer, Study, Zone
from waymask.study.zones import METRES_PER_DEGREE
from waymask.wire import decode_batch, unpack_zones

CALENDAR = Calendar("Europe/Berlin", 60)
START = date(2027, 1, 25)  # a Monday
HOUR, DAY = 3600, 86400
SPOTS = {
    "home": (52.51, 13.41),
    "neighbour": (52.515, 13.415),
    "work": (52.51, 13.43),
    "gym": (52.51, 13.45),
    "clinic": (52.51, 13.47),
}


def town(calendar=CALENDAR, days=14, epoch_days=14, start=START, height=0.02):
    """Four zones in a row, of about 3 km² each: home and neighbour, work, gym, clinic."""
    south, north = 52.51 - height / 2, 52.51 + height / 2
    zones = tuple(
        Zone(
            f"z{at}",
            52.51,
            west + 0.01,
            (((west, south), (west + 0.02, south), (west + 0.02, north), (west, north)),),
        )
        for at, west in enumerate((13.40, 13.42, 13.44, 13.46))
    )
    return Study("Town", calendar, start, days, epoch_days, 1.0, zones)


def at(day, hour=4.0, calendar=CALENDAR):
    """The time of `hour` o'clock (4 to 28) on the day that lies `day` days after START."""
    return float(calendar.edges(START + timedelta(day))[0]) + (hour - 4) * HOUR


def routine(rng):
    """A day's spots by the hour, from 04:00."""
    day = ["home"] * 24
    day[5:13] = ["work"] * 8
    day[14:16] = [rng.choice(["gym", "neighbour", "home"])] * 2
    if rng.random() < 0.3:
        day[rng.integers(6, 12)] = "clinic"
    return day


def fixes_of(days, first_day, rng, noise_m=12.0, calendar=CALENDAR):
    """A fix every 20 minutes. An hour that is None has none."""
    rows = [
        (edges[hour] + minute * 60, *SPOTS[spot])
        for offset, day in enumerate(days, first_day)
        for edges in [Calendar(calendar.tz).edges(START + timedelta(offset))]
        for hour, spot in enumerate(day)
        for minute in (10, 30, 50)
        if spot and edges[hour] < edges[hour + 1]
    ]
    time, lat, lon = np.array(rows).T
    north, east = rng.normal(0, noise_m / METRES_PER_DEGREE, (2, len(time)))
    return Fixes.from_arrays(time, lat + north, lon + east / 0.61, np.full(len(time), 20.0))


def life(first_day, days, seed=0):
    rng = np.random.default_rng([seed, first_day + 10_000])
    return fixes_of([routine(rng) for _ in range(days)], first_day, rng)


def spot(guard, name):
    lat, lon = SPOTS[name]
    return min(guard.places(), key=lambda place: abs(place.lat - lat) + abs(place.lon - lon))


class Clock:
    def __init__(self, now):
        self.now = now

    def __call__(self):
        return self.now


def ready(folder=None, hide=("clinic",), seed=0, delay_hours=24, history_days=21, **options):
    """A Guard, and its clock, a minute before START, with a history and every place reviewed."""
    clock = Clock(at(0) - 60)
    options.setdefault("rng", np.random.default_rng(seed))
    guard = Guard(folder, CALENDAR, clock=clock, durable=False, **options)
    guard.import_history(life(-history_days, history_days))
    guard.configure(delay_hours=delay_hours)
    guard.review(*guard.places())
    for name in hide:
        guard.hide(spot(guard, name))
    return guard, clock


def live(guard, clock, first_day, days, seed=0):
    """Feed those days, and leave the clock at their end."""
    clock.now = at(first_day + days)
    guard.add_fixes(life(first_day, days, seed))


def released(guard, first_day=0, days=1):
    """The places of `releases()` on those days."""
    first = guard.calendar.number(START + timedelta(first_day))
    return [release.place for release in guard.releases(after=first - 1)][: days * guard.calendar.slots]


class MockCollector(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def answer(self):
        server = self.server
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) != length:  # the sender was killed halfway, and a real collector stores nothing
            self.close_connection = True
            return
        server.requests.append((self.command, self.path, dict(self.headers), body))
        usual = {"GET": server.study.to_map(), "POST": {"stored": 1}, "DELETE": {"erased": True}}[
            self.command
        ]
        scripted = server.script.pop(0) if server.script else None
        status, headers, fields = (scripted() if callable(scripted) else scripted) or (200, {}, usual)
        data = fields if isinstance(fields, bytes) else msgpack.packb(fields)
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(data)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_DELETE = answer

    def log_message(self, *_):
        pass


@contextmanager
def mock_collector(study=None, tls=None):
    """`script` holds the next answers as (status, headers, fields), or calls that make them; None is 200."""
    with ThreadingHTTPServer(("127.0.0.1", 0), MockCollector) as server:
        server.study, server.script, server.requests = study or town(), [], []
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.link = f"{server.url}/#token"
        server.offer = Offer(server.url, "token", server.study)
        server.batches = lambda: [
            decode_batch(body) for method, *_, body in server.requests if method == "POST"
        ]
        server.zones = lambda: [zone for batch in server.batches() for zone in unpack_zones(batch.zones)]
        thread = threading.Thread(target=server.serve_forever, args=(0.005,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


def also_broken(**faults):
    """Run a privacy test as it is, and again under each fault, where it must fail.

    A fault takes pytest's monkeypatch and breaks one mechanism. The test takes a folder.
    """

    def decorate(check):
        @pytest.mark.parametrize("fault", ["sound", *faults])
        def test(fault, tmp_path, monkeypatch):
            if fault == "sound":
                check(tmp_path)
            else:
                faults[fault](monkeypatch)
                with pytest.raises(AssertionError):
                    check(tmp_path)

        return test

    return decorate
