import gzip
import io
import math
import tarfile
import tracemalloc
import zipfile

import numpy as np
import pytest
from click.testing import CliRunner

from saving import save
from waymask.cli import main
from waymask.errors import InputError
from waymask.traces import Fix, Fixes, _sources, people_in, read_trace

NOON = 1718452800  # 2024-06-15T12:00:00Z


def csv_of(*times):
    return "time,lat,lon\n" + "".join(f'"{time}",1,{2 + number / 100}\n' for number, time in enumerate(times))


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


@pytest.fixture
def saved(tmp_path):
    return lambda content, name="t.csv": save(tmp_path / name, content)


@pytest.mark.parametrize(
    "time",
    [
        *(NOON * 1000**power for power in range(4)),
        "2024-06-15T12:00:00.0000000Z",
        "2024-06-15 13:00:00 +0100",
        "2024-06-15 12:00:00 UTC",
        "20240615T120000Z",
        "2024-06-15 14:00",
        "20240615140000",
        "15.06.2024 14:00:00",
        "15/06/24 14:00",
        "6/15/2024 2:00:00 PM",
        "Sat, 15 Jun 2024 12:00:00 GMT",
        "June 15, 2024 at 2:00 pm",
        "2024:06:15 14:00:00",
    ],
)
def test_spellings_of_one_moment(saved, time):
    assert read_trace(saved(csv_of(time)), "Europe/Paris").fixes.time.tolist() == [NOON]


def test_a_late_row_settles_whether_the_day_comes_first(saved):
    def first_day(last):
        text = "time,lat,lon\n" + "06/07/2024 12:00Z,1,2\n" * 20_000 + f"{last} 12:00Z,1,2\n"
        return (read_trace(saved(text)).fixes.time[0] - NOON) / 86400

    assert (first_day("13/07/2024"), first_day("07/13/2024")) == (21, -8)


@pytest.mark.parametrize("step", [1, -1])
def test_the_repeated_hour_follows_the_order_of_the_file(saved, step):
    clocks = ["00:10", "00:40", "01:10", "01:40", "01:10", "01:40", "02:10", "02:40"][::step]
    fixes = read_trace(saved(csv_of(*(f"2024-11-03 {clock}" for clock in clocks))), "America/New_York").fixes
    assert np.diff(fixes.time).tolist() == [1800] * 7
    assert np.all(np.diff(fixes.lon) * step > 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (csv_of(NOON, "2024-06-15 12:00"), "row 3: .* no time zone.*--tz"),
        (csv_of("06/07/2024 12:00Z"), "row 2: .*day or the month first"),
        (csv_of("2024-06-15"), "without a time of day"),
        (csv_of("2024-06-15 12:00 CST"), "not a date and time"),
        (csv_of("1.71845E+09"), "rounded"),
        (csv_of("45458.5"), "day number"),
        (f"Title\ntime,lat,lon\n\n{NOON},151,33\n", "row 4: lat is '151'"),
        (f"time,lat,lon\n{NOON},1,east\n", "row 2: lon is 'east'"),
        (f"time,lat,place\n{NOON},1,x\n", "no lon column"),
        (f'time,location\n{NOON},"52.52, 13.405"\n', "row 2: .*a position, not a label"),
        (f"user,time,lat,lon\na,{NOON},1,2\nb,{NOON},1,3\n", "several people"),
    ],
)
def test_a_doubtful_table_is_refused(saved, text, message):
    with pytest.raises(InputError, match=f"t.csv.*{message}"):
        read_trace(saved(text))


def test_labels_are_sorted_and_stays_spread(saved):
    trace = read_trace(saved(f"start,end,Context\n{NOON + 1000},,NA\n{NOON},{NOON + 900},hall\n{NOON},,\n"))
    assert (trace.labels.time - NOON).tolist() == [0, 450, 900, 1000]
    assert trace.labels.label.tolist() == ["hall", "hall", "hall", "NA"]
    assert (len(trace.fixes), trace.skipped) == (0, {"rows without a label": 1})


def test_of_repeated_fixes_the_most_accurate_stays():
    fixes = Fixes.of([Fix(2, 1, 1), Fix(1, 5, 5, 3), Fix(2, 1, 1, 30), Fix(2, 1, 2, 7), Fix(2, 1, 1, 10)])
    assert list(fixes) == [Fix(1, 5, 5, 3), Fix(2, 1, 2, 7), Fix(2, 1, 1, 10)]
    assert len(fixes.between(1, 2)) == 1
    assert math.isnan(Fixes.from_arrays([1], [1], [1]).accuracy_m[0])


def test_folders_and_archives_make_one_trace(saved):
    saved(csv_of(NOON + 3), "me/a.CSV")
    saved(gzip.compress(csv_of(NOON + 2).encode()), "me/deep/b.csv.gz")
    inner = zipped({"c.csv": csv_of(NOON)})
    saved(
        zipped({"in.zip": inner, "x.jpg": "", "Settings.json": '{"a": 1}', "__MACOSX/._c.csv": ""}),
        "me/t.zip",
    )
    folder = saved("junk", "me/.hidden.csv").parent
    with tarfile.open(folder / "d.tgz", "w:gz") as archive:
        archive.add(saved(csv_of(NOON + 1)), "d.csv")
    reports = []
    trace = read_trace(folder, progress=lambda done, total: reports.append(done / total))
    assert (trace.fixes.time - NOON).tolist() == [0, 1, 2, 3]
    assert trace.skipped == {"files that are not traces": 2}
    assert reports == sorted(reports) and reports[-1] == 1


def test_a_damaged_file_in_an_archive_is_named(saved):
    with pytest.raises(InputError, match=r"t.zip/b.gpx, row 1: the XML is damaged"):
        read_trace(saved(zipped({"a.csv": csv_of(NOON), "b.gpx": "<gpx><trk>"}), "t.zip"))
    with pytest.raises(InputError, match="damaged or incomplete"):
        read_trace(saved(zipped({"a.csv": csv_of(NOON)})[:-30], "t.zip"))


def test_archives_past_the_limits_are_refused(saved, monkeypatch):
    monkeypatch.setattr(_sources, "MIN_ALLOWANCE_BYTES", 1 << 20)
    padding = b"[" + b" " * (4 << 20)
    for content in zipped({"a.json": padding}), gzip.compress(padding):
        with pytest.raises(InputError, match="unpacks to over"):
            read_trace(saved(content))
    content = csv_of(NOON)
    for _ in range(5):
        content = zipped({"a.zip": content})
    with pytest.raises(InputError, match="nested more than 4"):
        read_trace(saved(content))


def test_a_long_export_is_not_held_in_memory(saved):
    record = '{"latitudeE7": 1, "longitudeE7": 2, "timestampMs": "%d000", "note": "%s"}'
    path = saved('{"locations": [' + ",".join(record % (NOON + n, "x" * 4000) for n in range(5000)) + "]}")
    tracemalloc.start()
    count, peak = len(read_trace(path).fixes), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 5000
    assert peak < path.stat().st_size / 2


def test_people_are_the_files_and_folders_of_a_folder(saved):
    for name in "bo/Trajectory/1.plt", "README.txt", "empty/photo.jpg", ".hidden.csv":
        saved("", f"study/{name}")
    ada = saved("", "study/ada.csv.gz")
    assert people_in(ada.parent) == {"ada": ada, "bo": ada.parent / "bo"}
    assert people_in(ada) == {"ada": ada}
    saved("", "study/ada.gpx")
    with pytest.raises(InputError, match="same person"):
        people_in(ada.parent)


def test_the_command_prints_sorted_csv_that_reads_back(saved):
    path = saved(f"lat,lon,time,acc\n1.5,2,{NOON + 0.25},-1\n3,4,2024-06-15 13:00,8\n5,6,,\n")
    result = CliRunner().invoke(main, ["read", str(path), "--tz", "Europe/Paris"])
    assert result.stdout == (
        "time,lat,lon,accuracy\n2024-06-15T11:00:00.000Z,3.0,4.0,8.0\n2024-06-15T12:00:00.250Z,1.5,2.0,\n"
    )
    assert result.stderr == "Skipped 1: points without a time\n"
    assert CliRunner().invoke(main, ["read", str(saved(result.stdout))]).stdout == result.stdout


def test_the_command_keeps_a_label_from_running_as_a_formula(saved):
    printed = CliRunner().invoke(main, ["read", str(saved(f"time,label\n{NOON},=1+1\n"))]).stdout
    assert printed == "time,context\n2024-06-15T12:00:00Z,'=1+1\n"
    assert read_trace(saved(printed)).labels.label.tolist() == ["=1+1"]
