import gzip
import subprocess
import sys

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from saving import save
from waymask.errors import InputError
from waymask_files import _read, column_names, numbers, read_table, table_bytes, whole_numbers, write_table

CLEAN = [("007", "a, b", 1234.5, 1200), ("008", None, -3.25, 4)]


@pytest.fixture
def saved(tmp_path):
    return lambda content, name="t.csv": save(tmp_path / name, content)


@pytest.mark.parametrize(
    "content",
    [
        'id,name,amount,n\n007,"a, b",1234.5,1200\n008,,-3.25,4\n',
        '\ufeffID,Name ,AMOUNT,N\r\n007,"a, b",1234.5,1200\r\n\r\n008,"",-3.25,4',
        'id,name,amount,n\r007,"a, b",1234.5,1200\r008,,-3.25,4\r',
        "Pay, 2024\n\nid;name;amount;n\n007;a, b;1.234,5;1.200\n008;;−3,25;4\n;;;\n",
        'id, name, amount, n\n007, "a, b", "1,234.5", "1,200"\n008, , -3.25, 4\n',
        'id,name,amount,n\n007,"a, b",1234.5,1200,\n008,,-3.25,4,\nTotal,,1231.25,1204,\n',
        gzip.compress(b"n\tid\tname\tamount\tmore\n1200\t007\ta, b\t1234.5\n4\t008\t\t-3.25\tx\n", mtime=0),
    ],
    ids=range(7),
)
def test_a_table_as_people_save_it_gives_the_clean_result(saved, content):
    frame = read_table(saved(content), ["id", "name", "amount"], optional=["n", "absent"])
    assert frame.rows() == CLEAN
    assert frame.schema == {"id": pl.String, "name": pl.String, "amount": pl.Float64, "n": pl.Int64}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["1"] * 500 + ["01"], ["1"] * 500 + ["01"]),
        (["1"] * 500 + ["1.5"], [1.0] * 500 + [1.5]),
        (["+4912345", "+4954321"], ["+4912345", "+4954321"]),
        (["12345678901234567890", "1"], ["12345678901234567890", "1"]),
        (["123456789012345678", "NA"], [123456789012345678, None]),
        (["NA", "DE"], ["NA", "DE"]),
        (["1.0", "2.0"], [1.0, 2.0]),
        (["1.125", "2"], [1.125, 2.0]),
    ],
)
def test_only_numbers_become_numbers(saved, values, expected):
    found = read_table(saved("k,v\n" + "".join(f"k,{value}\n" for value in values)))["v"].to_list()
    assert list(map(repr, found)) == list(map(repr, expected))


def test_text_stays_text_when_asked(saved):
    path = saved("Zone Id,n\n12,1.50\n")
    assert read_table(path, text=True).row(0) == ("12", "1.50")
    assert read_table(path, text=["zone_id"]).row(0) == ("12", 1.5)
    assert column_names(path) == ["Zone Id", "n"]


def test_a_total_is_dropped_only_if_it_adds_up(saved):
    assert read_table(saved("firm,n\nA,1\nB,2\nTotal,9\n")).height == 3
    assert read_table(saved("firm,n\nA,1\nB,2\nTotal,3\n")).height == 2
    assert read_table(saved("firm,n\nA,1\nB,2\nTotal,3\n"), keep_totals=True).height == 3


@pytest.mark.parametrize("text", [True, False])
@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("many", "n is 'many', not a number"),
        ("inf", "not a number"),
        ("", "n is empty"),
        ("2.5", "n is '2.5', not a whole number"),
        ("-1", "at least 0"),
        ("1e30", "too large"),
        ("1,234", "thousands or decimals"),
        ("1.000", "thousands or decimals"),
    ],
)
def test_a_bad_number_is_named_with_its_true_row(saved, value, message, text):
    path = saved(f'Title\n\nk;n\n"two\nlines";1\n\nb;{value}\n')
    with pytest.raises(InputError, match=f"t.csv, row 7: .*{message}"):
        whole_numbers(read_table(path, text=text), "n", path, minimum=0)


def test_another_column_settles_the_decimal_mark(saved):
    path = saved("a;b\n1,234;0,5\n")
    assert numbers(read_table(path, text=True), "a", path).to_list() == [1.234]
    assert read_table(saved('a,b\n41.749,"1,2"\n'))["a"].to_list() == [41.749]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2\n", "no column 'c'; the columns are a, b"),
        ("c,c\n1,2\n", "two columns are called 'c'"),
        ("c,d\n" + "1,2\n" * 400 + "1,2,3\n", "row 402: 3 cells"),
        ('c,d\n1,2\n3,"4\n5,6\n', "row 3: a quote"),
        ("c,d\nkg,cm\n1,2\n3,4\n", "row 2: this row holds units"),
        (b"c,d\n" + b"1,2\n" * 80_000 + b"1,\xe9\n", "not UTF-8"),
        (b"PK\x03\x04...", "spreadsheet"),
        (b"PAR1\x15 cut off", "Parquet file is damaged"),
        (gzip.compress(b"c\n1\n")[:-9], "gzip file is damaged"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_refused_with_the_cause(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(content), ["c"])


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_too_many_cells_are_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(_read, "MAX_CELLS", 10)
    write_table(pl.DataFrame({"a": range(11)}), tmp_path / name)
    with pytest.raises(InputError, match="at most 10 cells"):
        read_table(tmp_path / name)


def test_stray_quotes_join_no_rows(saved):
    path = saved('item,n\n5",1\npipe 7" long,2\n9",3\n3",4\n')
    assert read_table(path).rows() == [('5"', 1), ('pipe 7" long', 2), ('9"', 3), ('3"', 4)]
    assert read_table(saved('item,n\n5",1\n9",3\n')).rows() == [('5"', 1), ('9"', 3)]


def test_formulas_are_written_as_text_and_negative_numbers_as_numbers():
    frame = pl.DataFrame({"=a": ["=1+1", "@x", "-2+3", "+x", "-2.5"], "n": [-1] * 5})
    assert table_bytes(frame).decode().split() == [
        "'=a,n",
        "'=1+1,-1",
        "'@x,-1",
        "'-2+3,-1",
        "'+x,-1",
        "-2.5,-1",
    ]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".csv.gz", ".parquet"])
@given(st.lists(st.text("=-+@'\",;|\n a1é", min_size=1).map(str.strip).filter(bool), min_size=1, max_size=6))
def test_what_is_written_reads_back(tmp_path_factory, suffix, texts):
    path = tmp_path_factory.getbasetemp() / f"round{suffix}"
    frame = pl.DataFrame({"=text": texts, "n": range(-1, len(texts) - 1), "x": [-1.125] * len(texts)})
    write_table(frame, path)
    assert read_table(path, text=["=text"]).equals(frame)


def test_a_failed_write_leaves_the_old_file(saved):
    path = saved("old")
    with pytest.raises(InputError, match="parquet"):
        write_table(pl.DataFrame({"a": [[1]]}), path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_tables_need_no_report_library():
    code = "import sys, waymask_files; sys.exit('matplotlib' in sys.modules or 'jinja2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
