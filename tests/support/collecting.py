"""A small study in the past, and a device that speaks to its collector."""

import hashlib
import http.client
from datetime import date, timedelta
from urllib.parse import urlsplit

import msgpack

from waymask import Calendar, Study, Zone, wire
from waymask_server.stores import Run, pseudonym_of

START = date(2026, 3, 2)
STUDY = Study("Test", Calendar("Europe/Oslo"), START, 14, 7, 2.0, tuple(map(Zone, ["home", "work", "shop"])))
COMMUTE = [0] * 4 + [1] * 9 + [None] + [2] + [0] * 9
"""23 released slots and three trips."""


def noon(day):
    return float(STUDY.calendar.edges(START + timedelta(day))[8])


def key_of(device):
    return hashlib.sha256(b"device %d" % device).digest()


def person_of(device):
    return pseudonym_of(STUDY.id, key_of(device))


def upload(device, day=0, zones=COMMUTE, first_slot=0):
    return Run(person_of(device), day // 7, START.toordinal() + day, first_slot, wire.pack_zones(zones))


def batch(device=1, day=0, zones=COMMUTE, first_slot=0, study=STUDY):
    return wire.Batch(
        study.id, key_of(device), study.start + timedelta(day), first_slot, wire.pack_zones(zones)
    )


def events_in(store, epoch=0):
    """{(pseudonym, day of the study): zones}"""
    return {
        (person, day - START.toordinal()): [None if zone == wire.SUPPRESSED else zone for zone in zones]
        for block in store.blocks(epoch)
        for person, day, zones in zip(
            block.person.tolist(), block.day.tolist(), block.zones.tolist(), strict=True
        )
    }


class Client:
    def __init__(self, url, token):
        self.port, self.token = urlsplit(url).port, token

    def ask(self, method, path, body=None, token=None, **headers):
        """The response, with its body read into `.content` and, if it is msgpack, `.reply`."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        if token != "":
            headers["Authorization"] = f"Bearer {token or self.token}"
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        response.content = response.read()
        connection.close()
        if response.headers["Content-Type"] == wire.CONTENT_TYPE and not response.headers["Content-Encoding"]:
            response.reply = msgpack.unpackb(response.content)
        return response

    def post(self, sent, **options):
        body = wire.encode_batch(sent) if isinstance(sent, wire.Batch) else sent
        return self.ask("POST", "/v1/events", body, **options)

    def erase(self, device, **options):
        return self.ask("DELETE", "/v1/events", wire.encode_erasure(key_of(device)), **options)
