"""Frames to one typed table."""

from ftree.data.arguments import ColumnsOrValues, Data, Labels, Orders, Row, TableOptions
from ftree.data.matching import Unseen, encode, labelled_table
from ftree.data.rows import RowFunction, Rows
from ftree.data.table import Table
from ftree.data.training import training_table
from ftree.kernels.members import Members

__all__ = [
    "ColumnsOrValues",
    "Data",
    "Labels",
    "Members",
    "Orders",
    "Row",
    "RowFunction",
    "Rows",
    "Table",
    "TableOptions",
    "Unseen",
    "encode",
    "labelled_table",
    "training_table",
]
