"""The one table reader and writer. The one HTML report frame is in `report`, and its plots in `plots`."""

from waymask.output import refuse_overwrite, replacing
from waymask_files._numbers import numbers, whole_numbers
from waymask_files._read import column_names, find_column, read_table
from waymask_files._source import row_of
from waymask_files._write import table_bytes, write_table

__all__ = [
    "column_names",
    "find_column",
    "numbers",
    "read_table",
    "refuse_overwrite",
    "replacing",
    "row_of",
    "table_bytes",
    "whole_numbers",
    "write_table",
]
