"""What the app says about privacy, in one place. Each sentence must be true of `waymask.Guard`."""

from datetime import date, datetime

from waymask import Calendar, Place, Setting, Settings, UploadReport, Window
from waymask.study import time_zone

Point = tuple[str, str, str]
"""An icon, a heading and its explanation."""

PROMISES: tuple[Point, ...] = (
    ("lock", "Your positions stay with you", "So do your places, their names and what you hide."),
    ("zone", "A study gets only zones", "A zone number for each time of day, or nothing, once you join."),
    ("hidden", "Hidden visits get cover", "Other hours are left out too, so a gap gives little away."),
)

LIMITS: tuple[Point, ...] = (
    (
        "calendar",
        "That you go there at all",
        "It covers when you go, one place and one day at a time. Over weeks, someone may work out that "
        "you go somewhere, or went this week.",
    ),
    (
        "clock",
        "The days it learned from",
        "How often gaps come reflects your past routine, hidden visits included.",
    ),
    (
        "alert",
        "A change of routine",
        "If you start going to a hidden place much more often, it gets too little cover until Waymask "
        "learns your routine anew.",
    ),
    ("pin", "A visit with no position", "If your phone finds no position there, the visit gets no cover."),
    ("pause", "When you hide or pause", "A study can notice the long gap, though not the reason."),
    (
        "person",
        "Someone who knows you better",
        "The limit assumes the routine that Waymask learned. Whoever knows more may guess more. A study's "
        "staff could also recognise you by your zones.",
    ),
)

SETTINGS: dict[Setting, tuple[str, str]] = {
    Setting.SHARE: ("Share", "Its zone may be sent. Never its name or position."),
    Setting.NEVER_SHOW_AREA: (
        "Never show this area",
        "No place in its zone is sent. Gaps may still tell when you are there.",
    ),
    Setting.HIDE: ("Hide my visits", "Never sent, and extra gaps cover when you go."),
}

LEVELS = {0.05: "Strongest", 0.1: "Strong", 0.2: "Lighter"}
"""Names for values of δ."""

COST_OF_CHANGE = (
    "A change blanks all that is not sent yet and the rest of today. It protects you from the next day "
    "on, and cannot reach what was already sent."
)
COST_OF_IMPORT = (
    "Waymask learns your routine anew, which blanks all that is not sent yet and the rest of today."
)
LEAVING = (
    "The study erases what you sent. Totals that it has already published stay, and so do backups or "
    "copies that its staff have made."
)
HIDING_HOME = (
    "Hiding home leaves very few trips, and its zone can still be sent for places nearby. To keep where "
    "you live private, choose “Never show this area”."
)
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


def bound(settings: Settings) -> str:
    """δ, as an example. Only the adaptive check also bounds a visit at any time of the day."""
    when = "in some hour or on some day" if settings.check == "adaptive" else "in some hour"
    return (
        f"Say your routine gives a 10% chance that you were at a hidden place {when}. For someone who "
        "knows only the routine that Waymask learned, what you share can raise that to "
        f"{min(100.0, 10 + 100 * settings.delta):g}% at most."
    )


def delay(settings: Settings) -> str:
    hours = settings.delay_hours
    wait = counted(int(hours // 24), "day") if hours % 24 == 0 else f"{hours:g} hours"
    return f"Each day is sent {wait} after it ends." if hours else "Each day is sent when it ends."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def one_line(text: str, most: int = 200) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text[:most])


def short_date(day: date) -> str:
    return f"{day.day} {day:%b}"


def clock(minute: int) -> str:
    return "{:02}:{:02}".format(*divmod(minute, 60))


def window(hours: Window) -> str:
    days = ", ".join(WEEKDAYS[day] for day in hours.weekdays)
    return f"{days}, {clock(hours.start_minute)}–{clock(hours.end_minute)}"


def stay(start: float, end: float, calendar: Calendar) -> str:
    first, last = (datetime.fromtimestamp(time, time_zone(calendar.tz)) for time in (start, end))
    until = f"{last:%a} " * (end - start >= 86400)
    return f"{first:%a} {short_date(first)} {first:%H:%M}–{until}{last:%H:%M}"


def visits(place: Place) -> str:
    return f"Visited on {counted(place.visits, 'day')}" if place.visits else "Not visited yet"


def standing(place: Place) -> str:
    if not place.reviewed:
        return "Kept back"
    return {Setting.SHARE: "Shared", Setting.NEVER_SHOW_AREA: "Area never shown", Setting.HIDE: "Hidden"}[
        place.setting
    ]


def uploaded(report: UploadReport) -> str:
    return f"Sent {counted(report.sent, 'day')}." if report.sent else "Nothing is due yet."
