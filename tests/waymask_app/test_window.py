"""Kivy has one window a process, and much global state. So what needs them runs in processes of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SUITES = sorted(Path(__file__).with_name("window").glob("taps_*.py"))


def run(home, *arguments, **variables):
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("KIVY", "KCFG", "XDG"))}
    environment = {
        **kept,
        "HOME": str(home),
        "MESA_SHADER_CACHE_DISABLE": "true",
        "SDL_VIDEODRIVER": "offscreen",
        **variables,
    }
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)


@pytest.fixture(scope="module")
def window(require, tmp_path_factory):
    opening = "import waymask_app; from kivy.core.window import Window; assert Window.size"
    require(run(tmp_path_factory.mktemp("home"), "-c", opening).returncode == 0, "Kivy and OpenGL")


@pytest.mark.parametrize("suite", SUITES, ids=lambda suite: suite.stem)
def test_taps(window, suite, tmp_path):
    (home := tmp_path / "home").mkdir()
    options = ("-q", "-x", "-p", "no:cacheprovider", "--basetemp", tmp_path / "work")
    result = run(home, "-m", "pytest", *options, suite, KCFG_KIVY_LOG_LEVEL="debug")
    assert result.returncode == 0, result.stdout[-8000:]
    assert list(home.iterdir()) == []


def command(package, before=""):
    return "-c", f"{before}\nfrom {package}.cli import main; main()"


def test_the_simulator_plays_a_person_and_draws_the_screens(window, tmp_path):
    from PIL import Image

    result = run(tmp_path, *command("waymask_sim"), "app", "--picture", tmp_path / "app.png")
    assert (result.returncode, result.stderr) == (0, "")
    with Image.open(tmp_path / "app.png") as strip:
        screens = {strip.crop((16 + 376 * at, 16, 376 * (at + 1), 656)).tobytes() for at in range(5)}
    assert len(screens) == 5


def test_the_command_opens_the_app_and_closes(window, tmp_path):
    closing = (
        "import waymask_app.launch as launch; create = launch.create_app\n"
        "def closing(device):\n"
        "    app = create(device); app.start_over = app.stop; return app\n"
        "launch.create_app = closing"
    )
    result = run(tmp_path, *command("waymask_app", closing), "--folder", tmp_path / "state", TZ="Asia/Tokyo")
    assert (result.returncode, result.stderr) == (0, "")
    from waymask import Guard

    with Guard(tmp_path / "state") as guard:
        assert guard.calendar.tz == "Asia/Tokyo"
        assert guard.status().paused


@pytest.mark.parametrize(
    ("before", "arguments", "variables", "message"),
    [
        ("import sys; sys.modules['kivy'] = None", ["--tz", "UTC"], {}, "pip install '.[app]'"),
        ("", ["--tz", "Mars/Olympus"], {}, "unknown time zone 'Mars/Olympus'"),
        ("", [], {"TZ": "nowhere"}, "--tz Europe/Berlin"),
    ],
)
def test_the_command_names_what_is_wrong(tmp_path, before, arguments, variables, message):
    result = run(tmp_path, *command("waymask_app", before), *arguments, **variables)
    assert result.returncode == 1
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_the_command_says_so_if_there_is_no_display(window, tmp_path):
    result = run(tmp_path, *command("waymask_app"), "--tz", "UTC", SDL_VIDEODRIVER="none")
    assert result.returncode == 1
    assert result.stderr.startswith("Error: no window could be opened")
