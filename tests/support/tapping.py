"""A finger on the running app. Import it only in a process that may open Kivy's window."""

import time
from contextlib import contextmanager

import person
from waymask_app.devices import Device
from waymask_sim.phone.driving import Driver


class Finger(Driver):
    """It finds things by what they say, scrolls to them, and touches the window there."""

    def widgets(self):
        top = self.app.root.children[0]
        return list((self.app.root if top is self.app.toast else top).walk(restrict=True))

    @property
    def text(self):
        return "\n".join(widget.text for widget in self.widgets() if hasattr(widget, "markup"))

    @property
    def page(self):
        return self.app.pages[-1]

    def find(self, name):
        found = [widget for widget in self.widgets() if getattr(widget, "name", None) == name]
        assert found, f"nothing is called {name!r} in:\n{self.text}"
        scroller = self.page.scroller
        if found[-1] in scroller.walk(restrict=True) and scroller.viewport_size[1] > scroller.height:
            scroller.scroll_to(found[-1], animate=False)
            self.frame()
        return found[-1]

    def touch(self, *path):
        from kivy.tests.common import UnitTestTouch

        touch = UnitTestTouch(*path[0])
        touch.touch_down()
        for point in path[1:]:
            touch.touch_move(*point)
            self.frame()
        touch.touch_up()

    def press(self, name):
        """Without waiting for the work that it starts."""
        widget, released = self.find(name), []
        widget.fbind("on_release", lambda _: released.append(True))
        self.touch(widget.to_window(*widget.center))
        deadline = time.monotonic() + 10
        while not released:
            assert time.monotonic() < deadline, f"a touch does not reach {name!r}"
            self.frame()
        self.frame()

    def tap(self, *names):
        for name in names:
            self.press(name)
            self.settle()

    def type(self, name, text):
        field = self.find(name).input
        field.text = ""
        field.insert_text(text)
        self.settle()

    def tick(self):
        """What the app's timer does, and once more to show the result."""
        for _ in range(2):
            self.app.tick()
            self.settle()


@contextmanager
def tapping(device):
    finger = Finger(device)
    try:
        finger.settle()
        yield finger
    finally:
        finger.close()


class Phone(Device):
    """It records nothing by itself, and its clock is set by hand."""

    can_record = True
    tick_s = 3600

    def __init__(self, folder):
        super().__init__(folder / "state", person.CALENDAR.tz, folder / "files")
        self.files.mkdir(exist_ok=True)
        self.now, self.allowed, self.recording = person.at(0) - 60, True, False

    def clock(self):
        return self.now

    def may_record(self):
        return self.allowed

    def start_recording(self, guard, answered):
        self.recording = True

    def stop_recording(self):
        self.recording = False

    def live(self, guard, first_day, days):
        self.now = person.at(first_day + days)
        guard.add_fixes(person.life(first_day, days))

    def write_history(self, name="history.csv"):
        rows = (f"{fix.time},{fix.lat},{fix.lon},{fix.accuracy_m}\n" for fix in person.life(-21, 21))
        (self.files / name).write_text("time,lat,lon,accuracy\n" + "".join(rows))


def used_phone(folder, hide=()):
    """With a history, and its places reviewed and named as in `person.SPOTS`."""
    phone = Phone(folder)
    guard, _ = person.ready(phone.folder, hide)
    with guard:
        for name in person.SPOTS:
            guard.rename(person.spot(guard, name), name)
    return phone
