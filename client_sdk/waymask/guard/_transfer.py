"""A person's data as files: the export that they can read, and the model file for another device."""

import io
import json
from dataclasses import asdict, replace
from datetime import UTC, date, datetime
from typing import Any

import msgpack
import numpy as np

from waymask.errors import InputError
from waymask.guard._choices import MAX_HIDDEN
from waymask.guard._deciding import Decider
from waymask.guard._history import claim_kind, record
from waymask.guard._membership import membership
from waymask.guard._model import Model
from waymask.guard._state import Marks, Settings, start_afresh
from waymask.guard._store import Store, place_from_map
from waymask.places import NOWHERE, Place, Setting
from waymask.places.place import hidden_ids
from waymask.places.readings import (
    READING,
    Readings,
    apart_m,
    are_labels,
    centres_m,
    fix_readings,
    label_readings,
)
from waymask.study import Calendar
from waymask.wire import unpack_zones

VERSION = 1
MAX_MODEL_BYTES = 256 * 2**20
_FORMAT = "waymask model"


def export_zip(store: Store, now: float) -> bytes:
    """Everything but the token and the keys, with which others could write or erase in the person's name."""
    import zipfile

    calendar, marks, joined = store.calendar, Marks.load(store), membership(store, now)
    outputs = store.outputs(marks.first, marks.tossed).tolist()
    about: dict[str, Any] = {
        "version": VERSION,
        "calendar": asdict(calendar),
        "settings": asdict(Settings.load(store)),
        "places": [{**vars(place), "window": place.window and str(place.window)} for place in store.places()],
        "study": None,
    }
    if joined:
        zones = joined.study.zones
        sent = {
            str(date.fromordinal(day)): [None if at is None else zones[at].id for at in unpack_zones(packed)]
            for day, packed in store.uploads().items()
            if packed
        }
        about["study"] = {"name": joined.study.name, "id": joined.study.id, "url": joined.url, "sent": sent}
    readings = store.readings()
    if are_labels(readings):
        history = ["time,place", *(f"{_iso(row[0])},{row[4] or ''}" for row in readings.tolist())]
    else:
        rows = (f"{_iso(time)},{lat},{lon},{accuracy:g}" for time, lat, lon, accuracy, _ in readings.tolist())
        history = ["time,lat,lon,accuracy", *rows]
    decided = (f"{_iso(calendar.start_of(at))},{id or ''}" for at, id in enumerate(outputs, marks.first))
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("waymask.json", json.dumps(about, indent=1, ensure_ascii=False))
        archive.writestr("history.csv", "\n".join([*history, ""]))
        archive.writestr("outputs.csv", "\n".join(["start,released_place", *decided, ""]))
    return data.getvalue()


def _iso(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat().replace("+00:00", "Z")


def save_model(store: Store, model: Model) -> bytes:
    """With the history, so that the other device can hide a place or relearn without waiting."""
    fields = {
        "format": _FORMAT,
        "version": VERSION,
        "calendar": store.calendar,
        "settings": Settings.load(store),
        "places": store.places(),
        "readings": store.readings().tobytes(),
        "model": model.to_map(),
    }
    return msgpack.packb(fields, default=vars)


def load_model(store: Store, decider: Decider, data: bytes, now: float) -> None:
    """Take the file's places, history and policy. Nothing that this device protects becomes less so."""
    calendar, settings, theirs, readings, model = _unpack(data)
    if calendar != store.calendar:
        raise InputError(
            f"the model has {calendar.slot_minutes}-minute slots in {calendar.tz}; learn it with "
            f"--tz {store.calendar.tz} --slot-minutes {store.calendar.slot_minutes}"
        )
    claim_kind(store, are_labels(readings))
    ids = _merge_places(store, theirs)
    if are_labels(readings):
        readings["label"] = [ids.get(label, NOWHERE) for label in readings["label"].tolist()]
    record(store, readings, now)
    own = Settings.load(store)
    merged = replace(own, delta=min(own.delta, settings.delta))
    merged.save(store)
    start_afresh(store, max(now, min(float(readings["time"].max()), now + 86400)))
    contexts = replace(
        model.contexts,
        shared=tuple(ids.get(id, NOWHERE) for id in model.contexts.shared),
        hidden=tuple(ids[id] for id in model.contexts.hidden),
    )
    first_day = date.fromordinal(-(-Marks.load(store).decided // calendar.slots))
    same = (merged.delta, merged.check) == (settings.delta, settings.check)
    fits = list(contexts.hidden) == hidden_ids(store.places()) and NOWHERE not in contexts.shared
    if same and fits and model.dates[-1] < first_day:  # if not, a model is learned here when it is needed
        decider.adopt(replace(model, contexts=contexts, first_day=first_day))


def _unpack(data: bytes) -> tuple[Calendar, Settings, list[Place], Readings, Model]:
    if len(data) > MAX_MODEL_BYTES:
        raise InputError(f"a model file is at most {MAX_MODEL_BYTES // 2**20} MB")
    try:
        fields = msgpack.unpackb(data)
        if fields["format"] != _FORMAT:
            raise ValueError
        if fields["version"] > VERSION:
            raise InputError("a newer Waymask wrote this model; update Waymask")
        places = [place_from_map(place) for place in fields["places"]]
        raw = np.frombuffer(fields["readings"], READING)
        if are_labels(raw):
            readings = label_readings(raw["time"], raw["label"])
        else:
            readings = fix_readings(raw["time"], raw["lat"], raw["lon"], raw["accuracy_m"])
        model = Model.from_map(fields["model"], places)
        if not len(readings) or list(model.contexts.hidden) != hidden_ids(places):
            raise ValueError
        return Calendar(**fields["calendar"]), Settings(**fields["settings"]), places, readings, model
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, OverflowError, msgpack.UnpackException):
        raise InputError("this is not a Waymask model, or it is damaged") from None


def _merge_places(store: Store, theirs: list[Place]) -> dict[int, int]:
    """Store their places, and keep our labels and the places that we protect. Maps their ids to ours."""
    ours = {_identity(place): place for place in store.places()}
    merged = {key: own for key, own in ours.items() if own.is_label or own.setting is not Setting.SHARE}
    homes = [place for place in (*ours.values(), *theirs) if place.is_home and not place.is_label]
    strictness, ids = list(Setting).index, {}
    for place in theirs:
        key, as_area = _identity(place), _identity(replace(place, setting=Setting.NEVER_SHOW_AREA))
        own = merged.get(key) or (merged.get(as_area) if place.setting is Setting.SHARE else None)
        id = ids[place.id] = own.id if own else store.new_place_id()
        if own and strictness(own.setting) > strictness(place.setting):
            continue
        name = f"Place {id}" if place.name == f"Place {place.id}" and not place.is_label else place.name
        window = own.window if own and own.window else place.window
        is_home = any(_overlap(place, home) for home in homes)
        merged[key] = replace(place, id=id, name=name, window=window, is_home=is_home)
    if len(hidden_ids(merged.values())) > MAX_HIDDEN:
        raise InputError(f"with those hidden here, the model would hide more than {MAX_HIDDEN} places")
    store.drop_places(place.id for place in ours.values())
    store.put_places(merged.values())
    return ids


def _identity(place: Place) -> object:
    """Hiding visits does not close an area, nor the other way round: one spot may hold a place for each."""
    if place.is_label:
        return place.name.casefold()
    return place.lat, place.lon, place.radius_m, place.setting is Setting.NEVER_SHOW_AREA


def _overlap(place: Place, other: Place) -> bool:
    return bool(apart_m(*centres_m([place, other])) <= place.radius_m + other.radius_m)
