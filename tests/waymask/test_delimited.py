import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from waymask import delimited
from waymask.errors import InputError


def table_in(text):
    layout = delimited.detect(text)
    batches = delimited.batches(io.StringIO(text), layout)
    rows = [row for batch in batches for row in zip(batch.rows, *batch.columns, strict=True)]
    return layout.names, rows


@pytest.mark.parametrize(
    ("text", "first_row"),
    [
        ("a,b,c\n1,x,3\n4,y,6\n", 2),
        ("a;b;c\n1;x;3\n4;y;6", 2),
        ("a\tb\tc\n1\tx\t3\n4\ty\t6\n", 2),
        ("a|b|c\n1|x|3\n4|y|6\n", 2),
        ("sep=;\na;b;c\n1;x;3\n4;y;6\n", 3),
        ("Trips, by day\n\na;b;c\n1;x;3\n4;y;6\n", 4),
        ("Title,,\n,,\na,b,c\n1,x,3\n4,y,6\n,,\n", 4),
        ("Exported,2024-01-01\nBy,someone\na,b,c\n1,x,3\n4,y,6\n", 4),
        ("Group,,Other\na,b,c\n1,x,3\n4,y,6\n", 3),
        (" a , b , c \n1, x, 3\n4, y, 6\n\n  \n", 2),
        ("a,b,c\n1,x,3,\n4,y,6,", 2),
        ('"a","b","c",\n"1","x","3",\n"4","y","6",\n', 2),
    ],
)
def test_the_table_is_found_with_its_true_rows(text, first_row):
    names, rows = table_in(text)
    assert names == ("a", "b", "c")
    assert [(row, *map(str.strip, cells)) for row, *cells in rows] == [
        (first_row, "1", "x", "3"),
        (first_row + 1, "4", "y", "6"),
    ]


@pytest.mark.parametrize(
    ("text", "names", "count"),
    [
        ("a;b\n1,5;2,5\n3,5;4,5\n", ("a", "b"), 2),
        ("film,kinds\nx,a|b\ny,c|d\n", ("film", "kinds"), 2),
        ("height\n1,5\n2,5\n", ("height",), 2),
        ("name\nAda\nBo\n", ("name",), 2),
        ('name\n"Ada, B"\n"Bo, C"\n', ("name",), 2),
        (",a,b\n0,1,2\n1,3,4\n", ("", "a", "b"), 2),
        ("a,,c\n1,2,3\n4,5,6\n", ("a", "", "c"), 2),
        ("a,,c\nx,y,z\nx,y,w\nv,y,w\n", ("a", "", "c"), 3),
        ("Jobs\nzone,2018,2019\nx,1,2\n", ("zone", "2018", "2019"), 1),
        ("Exported:,today\n\nzone,count\nx,1\ny,2\n", ("zone", "count"), 2),
        ("Exported,2024-01-01\n\nzone,count\nx,1\ny,2\n", ("zone", "count"), 2),
        ("Title\na,b\n", ("a", "b"), 0),
    ],
)
def test_no_data_row_is_taken_for_a_title_or_a_header(text, names, count):
    found, rows = table_in(text)
    assert (found, len(rows)) == (names, count)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n\n", "empty"),
        ("1,2\n3,4\n", "row 1: this row holds numbers"),
        ("a,b\n1,2\n\n3,4,5\n6,7\n8,9\n", "row 4: 3 cells"),
        ("a,b\nx,y,z\nx,y,w\n", "row 2: 3 cells"),
        ('a,b\n1,2\n3,"4\n5,6\n', "row 3: a quote"),
        ("a," * 200_000, "longer than"),
        ("a," * 20_000 + "\n", "at most 10,000 columns"),
    ],
    ids=range(7),
)
def test_faults_are_named(text, message):
    with pytest.raises(InputError, match=message):
        table_in(text)


@given(
    st.lists(st.lists(st.sampled_from(["", "1", "x y", "é", "a,b", 'q"', "l\nm"]), max_size=3), max_size=30),
    st.integers(1, 40),
    st.booleans(),
)
def test_blocks_of_any_size_give_the_rows_that_were_written(rows, block_chars, final_newline):
    csv.writer(file := io.StringIO(), lineterminator="\n").writerows([["a", "b", "c"], *rows])
    text = file.getvalue() if final_newline else file.getvalue()[:-1]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_BLOCK_CHARS", block_chars)
        batches = list(
            delimited.batches(io.StringIO(text), delimited.Layout(",", 1, ("a", "b", "c"), 3, None))
        )
    found = [list(row) for batch in batches for row in zip(*batch.columns, strict=True)]
    assert found == [[*row, "", ""][:3] for row in rows if any(row)]
