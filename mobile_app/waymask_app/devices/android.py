"""Android, in the app's process: permissions, the recording service, and the system's file picker."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from android import activity, permissions
from jnius import autoclass

from waymask import Guard
from waymask_app.devices import Chosen, Device
from waymask_app.devices.android_service import state_folder

_FINE = "android.permission.ACCESS_FINE_LOCATION"
_ASKED = [_FINE, "android.permission.ACCESS_COARSE_LOCATION", "android.permission.POST_NOTIFICATIONS"]
_REQUEST, _RESULT_OK = 0x574D, -1


class Android(Device):
    can_record = True

    def __init__(self) -> None:
        self._activity = autoclass("org.kivy.android.PythonActivity").mActivity
        self._service = autoclass(f"{self._activity.getPackageName()}.ServiceRecorder")
        self._intent = autoclass("android.content.Intent")
        self._picked: Callable[[Any], None] = lambda uri: None
        folder = state_folder(self._activity)
        super().__init__(folder, autoclass("java.util.TimeZone").getDefault().getID(), folder)
        self._copy = folder / "chosen file"
        self._copy.unlink(missing_ok=True)
        activity.bind(on_activity_result=self._on_result)

    def may_record(self) -> bool:
        """An approximate position is kilometres wide: it cannot tell a visit to a hidden place."""
        return permissions.check_permission(_FINE)

    def start_recording(self, guard: Guard, answered: Callable[[], None]) -> None:
        def start(*_: object) -> None:
            if self.may_record():  # without it, starting a location service throws
                self._service.start(self._activity, "", "Waymask", "Positions stay on this phone.", "")
            answered()

        if self.may_record():
            start()
        else:
            permissions.request_permissions(_ASKED, start)

    def stop_recording(self) -> None:
        self._service.stop(self._activity)

    def open_permissions(self) -> None:
        package = autoclass("android.net.Uri").parse(f"package:{self._activity.getPackageName()}")
        self._activity.startActivity(self._intent("android.settings.APPLICATION_DETAILS_SETTINGS", package))

    def pick_file(self, chosen: Callable[[Chosen], None]) -> bool:
        self._picked = lambda uri: chosen(self._copied_in(self._descriptor(uri, "r")))
        self._pick(self._intent(self._intent.ACTION_OPEN_DOCUMENT), "*/*")
        return True

    def pick_destination(self, name: str, chosen: Callable[[Chosen, str], None]) -> None:
        self._picked = lambda uri: chosen(self._copied_out(self._descriptor(uri, "w")), "where you chose")
        intent = self._intent(self._intent.ACTION_CREATE_DOCUMENT)
        intent.putExtra(self._intent.EXTRA_TITLE, name)
        self._pick(intent, "application/zip")

    def _pick(self, intent: Any, kind: str) -> None:
        intent.addCategory(self._intent.CATEGORY_OPENABLE)
        intent.setType(kind)
        self._activity.startActivityForResult(intent, _REQUEST)

    def _on_result(self, request: int, result: int, intent: Any) -> None:
        if (request, result) == (_REQUEST, _RESULT_OK) and intent:
            self._picked(intent.getData())

    def _descriptor(self, uri: Any, mode: str) -> int:
        return self._activity.getContentResolver().openFileDescriptor(uri, mode).detachFd()

    @contextmanager
    def _copied_in(self, descriptor: int) -> Iterator[Path]:
        """A document has no path, and may be a pipe."""
        try:
            with os.fdopen(descriptor, "rb") as document, self._copy.open("wb") as copy:
                shutil.copyfileobj(document, copy)
            yield self._copy
        finally:
            self._copy.unlink(missing_ok=True)

    @contextmanager
    def _copied_out(self, descriptor: int) -> Iterator[Path]:
        try:
            with os.fdopen(descriptor, "wb") as document:
                yield self._copy
                document.write(self._copy.read_bytes())
        finally:
            self._copy.unlink(missing_ok=True)
