"""What a plain install gives: an SDK that a phone can run, and commands that name the extra they lack."""

import subprocess
import sys
from importlib.metadata import requires

import pytest

HEAVY = [
    "scipy",
    "polars",
    "aiohttp",
    "opendp",
    "h3",
    "highspy",
    "rustworkx",
    "jinja2",
    "matplotlib",
    "kivy",
    "hmmlearn",
]
WITHOUT_EXTRAS = f"import sys; sys.modules.update(dict.fromkeys({HEAVY}))"


def run(code, *arguments, cwd=None):
    command = [sys.executable, "-c", f"{WITHOUT_EXTRAS}\n{code}", *arguments]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd)


def test_the_plain_install_needs_only_what_a_phone_has():
    plain = {need.partition(">")[0] for need in requires("waymask") if "extra" not in need}
    assert plain == {"numpy", "msgpack", "tzdata", "click"}
    result = run("from waymask import *\nfrom waymask.cli import main; main()", "--help")
    assert result.returncode == 0, result.stderr
    assert "audit" in result.stdout


@pytest.mark.parametrize(
    ("package", "arguments", "extra"),
    [
        ("waymask_server", ["init", "study", "--bbox", "0,0,1,1"], "server"),
        ("waymask_sdc", ["risk", __file__, "--keys", "age"], "sdc"),
        ("waymask_sim", ["demo"], "sim"),
    ],
)
def test_a_missing_extra_is_named(package, arguments, extra, tmp_path):
    result = run(f"from {package}.cli import main; main()", *arguments, cwd=tmp_path)
    assert result.returncode == 1
    assert f"pip install '.[{extra}]'" in result.stderr
    assert "Traceback" not in result.stderr
