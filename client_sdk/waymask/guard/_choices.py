"""What a person does with places: find one by name, add, rename, review, and choose its setting."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral

from waymask.errors import InputError
from waymask.guard._history import claim_kind
from waymask.guard._state import start_afresh
from waymask.guard._store import Store
from waymask.guard._survey import MAX_PLACES
from waymask.places import NOWHERE, Place, Setting, Window

MAX_HIDDEN = 10
MAX_NAME_LENGTH = 100
RADIUS_RANGE_M = (20, 5000)

PlaceKey = Place | int | str
"""A place, its id or its name."""


def find(places: Sequence[Place], key: PlaceKey) -> Place:
    """Errors do not repeat the name, as an app may log them."""
    wanted = key.id if isinstance(key, Place) else key
    if isinstance(wanted, Integral):
        found = [place for place in places if place.id == wanted]
    else:
        found = _named_like(places, str(wanted).strip())
    if len(found) > 1:
        raise InputError("several places have that name; use the number of one")
    if not found:
        raise InputError("there is no such place; list the places, or add it by hand")
    return found[0]


def add_place(store: Store, name: str, lat: float | None, lon: float | None, radius_m: float) -> Place:
    places = store.places()
    place = Place(store.new_place_id(), _free_name(places, name))
    if (lat is None) != (lon is None):
        raise InputError("a place needs both a latitude and a longitude; a label has neither")
    if lat is not None and lon is not None:
        place = replace(place, lat=float(lat), lon=float(lon), radius_m=float(radius_m))
        if not (abs(lat) <= 90 and abs(lon) <= 180):
            raise InputError("a latitude lies between -90 and 90, and a longitude between -180 and 180")
        if not RADIUS_RANGE_M[0] <= place.radius_m <= RADIUS_RANGE_M[1]:
            raise InputError("a place's radius is {} to {} m".format(*RADIUS_RANGE_M))
    _check_room(len(places) + 1)
    claim_kind(store, place.is_label)
    store.put_places([place])
    store.drop("surveyed")
    return place


def remove_place(store: Store, key: PlaceKey, now: float) -> None:
    store.drop_places([find(store.places(), key).id])
    store.drop("surveyed")
    start_afresh(store, now)


def set_place(
    store: Store, key: PlaceKey, setting: Setting | str, window: Window | None, now: float
) -> Place:
    places = store.places()
    before = find(places, key)
    after = _with_setting(places, before, setting, window)
    store.put_places([after])
    if (after.setting, after.window) != (before.setting, before.window):
        start_afresh(store, now)
    return after


def with_settings(places: Sequence[Place], settings: Mapping[PlaceKey, Setting | str]) -> list[Place]:
    """The places as they would be with those settings. Nothing is stored."""
    changed = list(places)
    for key, setting in settings.items():
        place = find(changed, key)
        window = place.window if setting == Setting.HIDE else None
        changed[changed.index(place)] = _with_setting(changed, place, setting, window)
    return changed


def _with_setting(
    places: Sequence[Place], place: Place, setting: Setting | str, window: Window | None
) -> Place:
    if setting not in list(Setting):
        raise InputError(f"unknown setting {setting!r}; use one of: {', '.join(Setting)}")
    changed = replace(place, setting=Setting(setting), window=window, reviewed=True)
    if window and not changed.is_hidden:
        raise InputError("only a hidden place has a weekly window")
    if changed.is_hidden and sum(other.is_hidden for other in places if other.id != place.id) >= MAX_HIDDEN:
        raise InputError(f"at most {MAX_HIDDEN} places can be hidden; one wide place can cover several")
    return changed


def review(store: Store, keys: Sequence[PlaceKey]) -> None:
    places = store.places()
    chosen = [find(places, key) for key in keys]
    store.put_places(replace(place, reviewed=True) for place in chosen if not place.reviewed)


def rename(store: Store, key: PlaceKey, name: str) -> Place:
    places = store.places()
    place = find(places, key)
    if place.is_label:
        raise InputError("a label cannot be renamed: its name is what the app reports")
    renamed = replace(place, name=_free_name([other for other in places if other is not place], name))
    store.put_places([renamed])
    return renamed


def set_home(store: Store, key: PlaceKey, is_home: bool) -> Place:
    place = replace(find(store.places(), key), is_home=bool(is_home))
    others = set(store.get("not home") or ()) - {place.id}
    store.put("not home", sorted(others if is_home else others | {place.id}))
    store.put_places([place])
    return place


def label_ids(store: Store, labels: Iterable[str | None]) -> list[int]:
    """Each label's place id, whatever its letter case. A label not seen before becomes a new place."""
    labels = list(labels)
    by_name = {place.name.casefold(): place.id for place in store.places()}
    ids: dict[str | None, int] = {}
    for label in dict.fromkeys(labels):
        name = (label or "").strip()
        if name and name.casefold() not in by_name:
            _check_room(len(by_name) + 1)
            by_name[name.casefold()] = id = store.new_place_id()
            store.put_places([Place(id, _free_name([], name))])
        ids[label] = by_name.get(name.casefold(), NOWHERE)
    return [ids[label] for label in labels]


def _named_like(places: Sequence[Place], name: str) -> list[Place]:
    return [place for place in places if place.name.casefold() == name.casefold()]


def _free_name(others: Sequence[Place], name: str) -> str:
    name = name.strip()
    if not 1 <= len(name) <= MAX_NAME_LENGTH or any(letter < " " for letter in name):
        raise InputError(f"a name or label is one line of 1 to {MAX_NAME_LENGTH} characters")
    if _named_like(others, name):
        raise InputError("another place has that name")
    return name


def _check_room(count: int) -> None:
    if count > MAX_PLACES:
        raise InputError(f"there can be at most {MAX_PLACES:,} places or different labels")
