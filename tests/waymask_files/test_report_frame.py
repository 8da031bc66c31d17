import re

import numpy as np
import polars as pl

from waymask_files.plots import figure, image_of
from waymask_files.report import KeyFigure, KeyFigures, Notice, Paragraph, Plot, Section, Table, render_report

MARKUP = '"><script>$\\bad$</script>'


def test_users_text_stays_text_and_nothing_is_fetched():
    with figure() as plot:
        plot.subplots().bar([MARKUP], [1])
    blocks = [
        Paragraph(MARKUP),
        Notice(MARKUP, "warning"),
        KeyFigures([KeyFigure(MARKUP, MARKUP, MARKUP)]),
        Table([MARKUP], [[MARKUP]], MARKUP),
        Plot(plot, MARKUP),
    ]
    page = render_report(MARKUP, [Section(MARKUP, blocks)], MARKUP)
    assert "<script" not in page
    assert page.count("&lt;script&gt;") == 14
    assert all(url.startswith(("data:", "#")) for url in re.findall(r'(?:src|href)="([^"]*)', page))


def test_a_long_table_says_that_it_is_cut():
    frame = pl.DataFrame({"name": ["a", None, "c"], "year": [2019] * 3, "share": [1 / 3, None, 1.0]})
    page = render_report("T", [Section("", [Table.of(frame, most=2)])])
    assert re.findall(r"<td[^>]*>([^<]*)", page) == ["a", "2019", "0.3333", "", "2019", ""]
    assert "The first 2 of 3 rows." in page


def test_a_crowded_plot_becomes_a_bitmap():
    with figure(2, 2) as plot:
        plot.subplots().plot(*np.random.default_rng(0).random((2, 6000)), ".")
    assert image_of(plot)[0] == "image/png"
