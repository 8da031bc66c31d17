"""Open the window and run the app. Kivy's settings must be made before its window is imported."""

import gc
from typing import TYPE_CHECKING

from waymask import WaymaskError
from waymask_app.devices import Device

if TYPE_CHECKING:
    from waymask_app.app import WaymaskApp

WIDTH, HEIGHT = 360, 640
# Kivy logs a traceback for two parts that the app does not use, and for a display that is missing.
_NOISE = ("Cutbuffer:", "Input: MTDev", "Window: Unable to find")


def create_app(device: Device) -> "WaymaskApp":
    from kivy.config import Config
    from kivy.logger import Logger
    from kivy.utils import platform

    Logger.addFilter(lambda record: not str(record.msg).startswith(_NOISE))
    Config.set("graphics", "width", WIDTH)
    Config.set("graphics", "height", HEIGHT)
    Config.set("graphics", "minimum_width", 320)
    Config.set("graphics", "minimum_height", 480)
    Config.set("kivy", "exit_on_escape", 0)
    if platform not in ("android", "ios"):
        for name in Config.options("input"):
            Config.remove_option("input", name)
        Config.set("input", "mouse", "mouse,disable_multitouch")

    from kivy.clock import Clock
    from kivy.core.window import Window

    if Window is None:
        raise WaymaskError("no window could be opened; the app needs a display with OpenGL ES 2")
    Clock.max_iteration = 60  # nested boxes take their heights from their text, within one frame

    from waymask_app.app import WaymaskApp

    gc.freeze()  # searching the imported modules for garbage would cost several frames each time
    return WaymaskApp(device)


def run_on_phone() -> None:
    from kivy.utils import platform

    from waymask_app.devices.process import prepare_process

    prepare_process()
    if platform == "android":
        from waymask_app.devices.android import Android

        create_app(Android()).run()
    else:
        from waymask_app.devices.ios import IPhone

        create_app(IPhone()).run()
