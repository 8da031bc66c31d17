"""Android's foreground service of type `location`: a process of its own, on the same Guard folder."""

import math
from pathlib import Path
from typing import Any

from jnius import PythonJavaClass, autoclass, java_method

from waymask import Guard
from waymask_app.devices.process import prepare_process
from waymask_app.devices.recorder import Recorder

FIX_EVERY_MS = 120_000


def state_folder(context: Any) -> Path:
    """Android leaves this folder out of backups, and out of transfers to a new phone."""
    return Path(context.getNoBackupFilesDir().getAbsolutePath()) / "waymask"


class Listener(PythonJavaClass):
    """A proxy gets no default methods, so each one of the interface is here."""

    __javainterfaces__ = ("android/location/LocationListener",)

    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self._recorder = recorder

    @java_method("(Landroid/location/Location;)V")
    def onLocationChanged(self, location: Any) -> None:
        accuracy_m = location.getAccuracy() if location.hasAccuracy() else math.nan
        self._recorder.add(
            location.getTime() / 1000, location.getLatitude(), location.getLongitude(), accuracy_m
        )

    @java_method("(Ljava/util/List;)V", name="onLocationChanged")
    def onLocationsChanged(self, locations: Any) -> None:
        """What Android 12 and later call."""
        for at in range(locations.size()):
            self.onLocationChanged(locations.get(at))

    @java_method("(I)V")
    def onFlushComplete(self, request: int) -> None: ...

    @java_method("(Ljava/lang/String;)V")
    def onProviderEnabled(self, provider: str) -> None: ...

    @java_method("(Ljava/lang/String;)V")
    def onProviderDisabled(self, provider: str) -> None: ...

    @java_method("(Ljava/lang/String;ILandroid/os/Bundle;)V")
    def onStatusChanged(self, provider: str, status: int, extras: Any) -> None: ...


def listen(context: Any, recorder: Recorder) -> Listener:
    """Keep the result: Java holds no reference to it. Fixes come by time, whether the phone moves or not."""
    manager, listener = context.getSystemService("location"), Listener(recorder)
    offered, looper = manager.getAllProviders(), autoclass("android.os.Looper").getMainLooper()
    has_fused = autoclass("android.os.Build$VERSION").SDK_INT >= 31 and offered.contains("fused")
    for provider in ["fused"] if has_fused else filter(offered.contains, ("network", "gps")):
        manager.requestLocationUpdates(provider, FIX_EVERY_MS, 0.0, listener, looper)
    return listener


def serve() -> None:
    """Runs until the app stops the service, which ends the process."""
    prepare_process()
    context = autoclass("org.kivy.android.PythonService").mService
    if Guard.exists(folder := state_folder(context)):
        recorder = Recorder(Guard(folder))
        listener = listen(context, recorder)
        recorder.wait()
        context.getSystemService("location").removeUpdates(listener)
