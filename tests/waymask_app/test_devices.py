"""The phones' adapters against small fakes of pyjnius and pyobjus. None of this has met a real phone."""

import configparser
import importlib
import os
import sys
import threading
import time
from dataclasses import astuple
from pathlib import Path
from types import SimpleNamespace as Fake
from unittest.mock import MagicMock

import pytest

from waymask import Guard, WaymaskError
from waymask_app.devices import Device
from waymask_app.devices.recorder import Recorder

FINE = "android.permission.ACCESS_FINE_LOCATION"
APP = Path(__file__).parents[2] / "mobile_app"


@pytest.fixture
def platform(monkeypatch):
    """`classes` holds a mock for each class that an adapter asks for."""
    classes = {}

    def marked(signature, name=None):
        return lambda method: setattr(method, "java", (name or method.__name__, signature)) or method

    def autoclass(name):
        return classes.setdefault(name, MagicMock(name=name))

    modules = {
        "jnius": Fake(autoclass=autoclass, PythonJavaClass=object, java_method=marked),
        "android": MagicMock(),
        "pyobjus": Fake(autoclass=autoclass, objc_str=str, protocol=lambda _: lambda method: method),
        "pyobjus.dylib_manager": MagicMock(),
        "ios": MagicMock(),
        "certifi": Fake(where=lambda: "cacert.pem"),
    }
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    yield Fake(cls=autoclass, android=modules["android"])
    for name in ("android", "android_service", "ios", "process"):
        sys.modules.pop(f"waymask_app.devices.{name}", None)


def adapter(name):
    return importlib.import_module(f"waymask_app.devices.{name}")


class JavaList(list):
    size, get, contains = list.__len__, list.__getitem__, list.__contains__


def wait_for(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.fixture
def android(platform, tmp_path):
    activity = platform.cls("org.kivy.android.PythonActivity").mActivity
    activity.getPackageName.return_value = "org.waymask.waymask"
    activity.getNoBackupFilesDir().getAbsolutePath.return_value = str(tmp_path / "no_backup")
    platform.cls("java.util.TimeZone").getDefault().getID.return_value = "Europe/Berlin"
    platform.activity, platform.device = activity, adapter("android").Android()
    return platform


@pytest.mark.parametrize("granted", [True, False])
def test_android_starts_its_service_only_with_precise_location(android, granted):
    permissions, answered = android.android.permissions, MagicMock()
    service = android.cls("org.waymask.waymask.ServiceRecorder")
    permissions.check_permission.return_value = False
    android.device.start_recording(None, answered)
    asked, callback = permissions.request_permissions.call_args.args
    assert FINE in asked and not service.start.called
    permissions.check_permission.side_effect = lambda name: granted or name != FINE
    callback(asked, [granted, True, True])
    assert service.start.called == granted and answered.called


def test_android_copies_documents_in_and_out_and_keeps_no_copy(android, tmp_path):
    device, chosen, document = android.device, [], tmp_path / "document"
    device.open_guard().close()
    result = android.android.activity.bind.call_args.kwargs["on_activity_result"]
    descriptor = android.activity.getContentResolver().openFileDescriptor().detachFd

    device.pick_destination("mine.zip", lambda file, where: chosen.append(file))
    request = android.activity.startActivityForResult.call_args.args[1]
    result(request, 0, None)  # cancelled
    descriptor.return_value = os.open(document, os.O_WRONLY | os.O_CREAT)
    result(request, -1, MagicMock())
    with chosen.pop() as path:
        path.write_bytes(b"data")

    assert device.pick_file(chosen.append)
    descriptor.return_value = os.open(document, os.O_RDONLY)
    result(request, -1, MagicMock())
    with chosen.pop() as path:
        assert path.read_bytes() == b"data"
    assert not chosen and list((tmp_path / "no_backup/waymask").iterdir()) == [device.folder / "guard.sqlite"]


@pytest.mark.parametrize(("version", "providers"), [(30, ["network", "gps"]), (31, ["fused"])])
def test_the_service_stores_fixes_under_their_own_times(android, monkeypatch, version, providers):
    service, recorders = adapter("android_service"), []
    monkeypatch.setattr(service, "prepare_process", lambda: None)
    monkeypatch.setattr(service, "Recorder", lambda guard: recorders.append(Recorder(guard)) or recorders[0])
    android.cls("org.kivy.android.PythonService").mService = android.activity
    android.cls("android.os.Build$VERSION").SDK_INT = version
    manager = android.activity.getSystemService("location")
    manager.getAllProviders.return_value = JavaList(["passive", "network", "fused", "gps"])
    with Guard(android.device.folder) as guard:
        (thread := threading.Thread(target=service.serve, daemon=True)).start()
        wait_for(lambda: manager.requestLocationUpdates.call_count == len(providers))
        requests = [call.args for call in manager.requestLocationUpdates.call_args_list]
        assert [(request[0], request[2]) for request in requests] == [(name, 0) for name in providers]
        late = int(time.time()) - 7200
        fixes = (
            Fake(
                getTime=lambda at=at: 1000 * at,
                getLatitude=lambda: 52.5,
                getLongitude=lambda: 13.4,
                hasAccuracy=bool,
            )
            for at in (late - 600, late)
        )
        requests[0][3].onLocationsChanged(JavaList(fixes))
        wait_for(lambda: guard.status().last_time == late)
        recorders[0].stop()
        thread.join()


def test_the_listener_has_every_method_of_its_interface(platform):
    methods = vars(adapter("android_service").Listener).values()
    assert {method.java for method in methods if hasattr(method, "java")} == {
        ("onLocationChanged", "(Landroid/location/Location;)V"),
        ("onLocationChanged", "(Ljava/util/List;)V"),
        ("onFlushComplete", "(I)V"),
        ("onProviderEnabled", "(Ljava/lang/String;)V"),
        ("onProviderDisabled", "(Ljava/lang/String;)V"),
        ("onStatusChanged", "(Ljava/lang/String;ILandroid/os/Bundle;)V"),
    }


def test_the_build_declares_a_location_service_and_no_backup():
    (spec := configparser.ConfigParser()).read(APP / "buildozer.spec")
    name, script, *options = spec["app"]["services"].split(":")
    assert name == "Recorder" and (APP / script).is_file()
    assert {"foreground", "foregroundServiceType=location"} <= set(options)
    assert {"ACCESS_FINE_LOCATION", "FOREGROUND_SERVICE_LOCATION"} <= set(
        spec["app"]["android.permissions"].split(",")
    )
    assert not spec["app"].getboolean("android.allow_backup")


def test_a_phone_gets_certificates_and_logs_no_exceptions_words(platform, monkeypatch, caplog):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(sys, "excepthook", None)
    monkeypatch.setattr(threading, "excepthook", None)
    adapter("process").prepare_process()
    (thread := threading.Thread(target=float, args=("clinic",))).start()
    thread.join()
    sys.excepthook(KeyError, KeyError("clinic"), None)
    assert os.environ == {"SSL_CERT_FILE": "cacert.pem"}
    assert "ValueError" in caplog.text and "KeyError" in caplog.text and "clinic" not in caplog.text


@pytest.fixture
def iphone(platform, tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    platform.cls("NSTimeZone").localTimeZone = lambda: Fake(name=Fake(UTF8String=lambda: b"Europe/Berlin"))
    platform.exclude = platform.cls("NSURL").fileURLWithPath_().setResourceValue_forKey_error_
    return platform


def test_ios_keeps_its_state_out_of_backups_or_does_not_start(iphone):
    device = adapter("ios").IPhone()
    iphone.cls("NSURL").fileURLWithPath_.assert_called_with(str(device.folder))
    assert iphone.exclude.call_args.args[1] == "NSURLIsExcludedFromBackupKey"
    assert not device.folder.is_relative_to(device.files)
    iphone.exclude.return_value = False
    with pytest.raises(WaymaskError, match="backups"):
        adapter("ios").IPhone()


def test_ios_passes_on_valid_fixes_with_their_own_times(iphone):
    def location(at, accuracy_m):
        words = f"<-33.86880000,+151.20930000> +/- {accuracy_m:.2f}m (speed -1.00 mps / course -1.00)"
        return Fake(
            timestamp=Fake(timeIntervalSince1970=lambda: at),
            horizontalAccuracy=accuracy_m,
            description=Fake(UTF8String=lambda: words),
        )

    device, guard = adapter("ios").IPhone(), MagicMock()
    manager = iphone.cls("CLLocationManager").alloc().init()
    manager.accuracyAuthorization, manager.authorizationStatus = 1, 4
    device.start_recording(guard, lambda: None)
    assert manager.allowsBackgroundLocationUpdates is True and not device.may_record()
    manager.accuracyAuthorization = 0
    assert device.may_record()
    found = [location(1e9, -1), location(1e9 + 1, 65), location(1e9 + 2, 65), location(1e9 + 90, 10)]
    device.locationManager_didUpdateLocations_(
        manager, Fake(count=lambda: 4, objectAtIndex_=found.__getitem__)
    )
    wait_for(lambda: guard.add_fixes.call_count == 2)
    device.stop_recording()
    fixes = [astuple(fix) for call in guard.add_fixes.call_args_list for fix in call.args[0]]
    assert fixes == [(1e9 + 1, -33.8688, 151.2093, 65), (1e9 + 90, -33.8688, 151.2093, 10)]
    assert manager.stopUpdatingLocation.called


def test_the_timer_starts_uploads_and_a_fix_does_not():
    idle, moving = MagicMock(), MagicMock()
    idle.upload.side_effect = moving.add_fixes.side_effect = WaymaskError("the disk is full")
    recorders = Recorder(idle, upload_every_s=0.01), Recorder(moving)
    for at in range(5):
        recorders[1].add(1e9 + at, 52.5, 13.4)
    wait_for(lambda: idle.upload.call_count > 1 and moving.add_fixes.call_count == 5)
    for recorder in recorders:
        recorder.stop()
        recorder.wait()
    assert not moving.upload.called


def test_an_export_replaces_no_file(tmp_path):
    (tmp_path / "mine.zip").touch()
    chosen = []
    Device(tmp_path / "state", "UTC", tmp_path).pick_destination(
        "mine.zip", lambda file, _: chosen.append(file)
    )
    with chosen[0] as path:
        assert path == tmp_path / "mine-2.zip"
