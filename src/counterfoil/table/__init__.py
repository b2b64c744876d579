"""Frames to one numeric matrix and back. Nothing else knows dtypes."""

from counterfoil.table.cells import MAX_TEXT
from counterfoil.table.columns import Category, Column, Date, Number, OneHot
from counterfoil.table.frames import Table, as_table, tidy_frame
from counterfoil.table.identifiers import MIN_ROWS, is_identifier
from counterfoil.table.inference import infer_schema
from counterfoil.table.profile import Profile, quantiles
from counterfoil.table.sample import Sample, checked_weights, draw
from counterfoil.table.schema import Records, Schema, changed

__all__ = [
    "MAX_TEXT",
    "MIN_ROWS",
    "Category",
    "Column",
    "Date",
    "Number",
    "OneHot",
    "Profile",
    "Records",
    "Sample",
    "Schema",
    "Table",
    "as_table",
    "changed",
    "checked_weights",
    "draw",
    "infer_schema",
    "is_identifier",
    "quantiles",
    "tidy_frame",
]
