import json

import pytest

from waymask import InputError
from waymask_sim.output import MANIFEST, staged


def run(out, files):
    with staged(out, ["report.html", "study"]) as draft:
        for name, text in files.items():
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_text(text)


def contents(out):
    files = (path for path in out.rglob("*") if path.is_file() and path.name != MANIFEST)
    return {path.relative_to(out).as_posix(): path.read_text() for path in files}


def test_a_second_run_replaces_its_own_files_and_no_others(tmp_path):
    run(tmp_path, {"report.html": "1", "study/old": "1", "study/events.sqlite": "1"})
    for name in ("notes.txt", "study/export.csv", "study/events.sqlite-wal"):
        (tmp_path / name).write_text("theirs")
    run(tmp_path, {"report.html": "2", "study/events.sqlite": "2"})
    kept = {"notes.txt": "theirs", "study/export.csv": "theirs"}
    assert contents(tmp_path) == {"report.html": "2", "study/events.sqlite": "2", **kept}


@pytest.mark.parametrize("name", ["report.html", "study/study.toml"])
def test_someone_elses_file_is_refused_before_any_work(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("theirs")
    with pytest.raises(InputError, match="did not write this"), staged(tmp_path, ["report.html", "study"]):
        pytest.fail("the work began")
    assert contents(tmp_path) == {name: "theirs"}


def test_a_failed_run_leaves_the_last_one_whole(tmp_path):
    run(tmp_path, {"report.html": "1"})
    with pytest.raises(KeyboardInterrupt), staged(tmp_path, ["report.html"]) as draft:
        (draft / "report.html").write_text("half")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"report.html": "1"}


def test_a_manifest_cannot_reach_outside_its_folder(tmp_path):
    out, other = tmp_path / "out", tmp_path / "precious"
    other.write_text("theirs")
    run(out, {"study/a": "1"})
    (out / "study/link").symlink_to(tmp_path)
    files = ["study/a", "study/../../precious", "study/link/precious", str(other)]
    (out / MANIFEST).write_text(json.dumps({"version": 1, "files": files}))
    run(out, {"study/a": "2"})
    assert other.read_text() == "theirs"


@pytest.mark.parametrize(("text", "cause"), [('{"version": 2, "files": []}', "newer"), ("[", "damaged")])
def test_an_unreadable_manifest_is_refused(tmp_path, text, cause):
    (tmp_path / MANIFEST).write_text(text)
    with pytest.raises(InputError, match=cause):
        run(tmp_path, {})
