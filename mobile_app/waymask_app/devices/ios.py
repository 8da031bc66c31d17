"""iOS: CoreLocation in the app's own process, which background location keeps running."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ios import get_safe_area
from pyobjus import autoclass, objc_str, protocol
from pyobjus.dylib_manager import load_framework

from waymask import Guard, WaymaskError
from waymask_app.devices import Device
from waymask_app.devices.recorder import Recorder

FIX_EVERY_S = 30
_AUTHORIZED = (3, 4)  # always, and when in use
_ACCURACY_M = 100.0
_POSITION = re.compile(r"<([-+]?[\d.]+),\s*([-+]?[\d.]+)>")


class IPhone(Device):
    """Documents is what the Files app shows, so the Guard is kept outside it."""

    can_record = True

    def __init__(self) -> None:
        load_framework("/System/Library/Frameworks/CoreLocation.framework")
        zone = _text(_get(_get(autoclass("NSTimeZone"), "localTimeZone"), "name"))
        super().__init__(Path.home() / "Library/Application Support/waymask", zone, Path.home() / "Documents")
        _exclude_from_backup(self.folder)
        self._manager = autoclass("CLLocationManager").alloc().init()
        self._recorder: Recorder | None = None
        self._answered: Callable[[], None] = lambda: None
        self._last_time = 0.0

    def insets_dp(self) -> tuple[float, float]:
        area = get_safe_area()
        return area["top"], area["bottom"]

    def may_record(self) -> bool:
        precise = _get(self._manager, "accuracyAuthorization") == 0
        return precise and _get(self._manager, "authorizationStatus") in _AUTHORIZED

    def start_recording(self, guard: Guard, answered: Callable[[], None]) -> None:
        self._recorder, self._answered = self._recorder or Recorder(guard), answered
        manager = self._manager
        manager.delegate = self
        manager.desiredAccuracy = _ACCURACY_M
        manager.allowsBackgroundLocationUpdates = True
        manager.pausesLocationUpdatesAutomatically = False  # or uploads would wait for the person to move
        manager.requestWhenInUseAuthorization()
        manager.startUpdatingLocation()

    def stop_recording(self) -> None:
        self._manager.stopUpdatingLocation()
        if self._recorder:
            self._recorder.stop()
        self._recorder = None

    def open_permissions(self) -> None:
        settings = autoclass("NSURL").URLWithString_(objc_str("app-settings:"))
        application = _get(autoclass("UIApplication"), "sharedApplication")
        application.openURL_options_completionHandler_(settings, autoclass("NSDictionary").dictionary(), None)

    @protocol("CLLocationManagerDelegate")
    def locationManager_didChangeAuthorizationStatus_(self, manager: Any, status: Any) -> None:
        self._answered()

    @protocol("CLLocationManagerDelegate")
    def locationManager_didUpdateLocations_(self, manager: Any, locations: Any) -> None:
        for at in range(_get(locations, "count")):
            self._take(locations.objectAtIndex_(at))

    def _take(self, location: Any) -> None:
        """pyobjus cannot return the `coordinate` struct, so the position is read from the description."""
        time = _get(_get(location, "timestamp"), "timeIntervalSince1970")
        accuracy_m = _get(location, "horizontalAccuracy")  # negative if the position is not valid
        found = _POSITION.search(_text(_get(location, "description")))
        if self._recorder and found and accuracy_m >= 0 and abs(time - self._last_time) >= FIX_EVERY_S:
            self._last_time = time
            self._recorder.add(time, float(found[1]), float(found[2]), accuracy_m)


def _exclude_from_backup(folder: Path) -> None:
    folder.mkdir(0o700, parents=True, exist_ok=True)
    url = autoclass("NSURL").fileURLWithPath_(objc_str(str(folder)))
    yes = autoclass("NSNumber").numberWithBool_(True)
    if not url.setResourceValue_forKey_error_(yes, objc_str("NSURLIsExcludedFromBackupKey"), None):
        raise WaymaskError("the app's data cannot be kept out of backups")


def _get(owner: Any, name: str) -> Any:
    """pyobjus offers a property as a value or as a method, depending on the version of iOS."""
    value = getattr(owner, name)
    return value() if callable(value) else value


def _text(string: Any) -> str:
    text = _get(string, "UTF8String")
    return text.decode() if isinstance(text, bytes) else text
