"""A file's column of cells as values."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from functools import lru_cache
from random import Random
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from counterfoil.files import cells
from counterfoil.files.cells import Ambiguous, Numbers, Percentage, Read, Unreadable
from counterfoil.files.expectations import Expected
from counterfoil.files.units import Amounts, split_unit, usual_unit
from counterfoil.table import Category, Date, OneHot, Schema

EVIDENCE = 2_000  # rows that show the decimal mark, and cells that show a column's type
MOSTLY = 0.9  # a column is of numbers, and the rest are slips, from this share of its values up


class Values(NamedTuple):
    """A column's cells, how they were read, and what came of it."""

    cells: Sequence[Any]
    read: Read
    values: list[Any]  # None for a missing value and for a fault
    faults: dict[int, str]  # by position

    def drawn(self, count: int) -> "Values":
        """Some cells at random, at the same positions in every column of a table."""
        some = Random(0).sample(range(len(self.cells)), min(count, len(self.cells)))
        return Values([self.cells[i] for i in some], self.read, [self.values[i] for i in some], {})


def as_series(values: Iterable[Any], dtype: str | None = None) -> pd.Series:
    """Missing is NaN, as in a frame that pandas has read, which the model probably learnt from."""
    return pd.Series([np.nan if value is None else value for value in values], dtype=dtype)


def read_column(name: str, column: Sequence[Any], read: Read) -> Values:
    remembered, values, faults = lru_cache(4_096)(read), [], {}
    for i, cell in enumerate(column):
        try:
            if isinstance(cell, Unreadable):
                raise ValueError(cell.fault)
            values.append(remembered(cell) if isinstance(cell, str) else read(cell))
        except ValueError as error:
            values.append(None)
            faults[i] = f"Column {name!r} holds {cell!r:.60}, which {error}."
    return Values(column, read, values, faults)


def guess_column(name: str, column: Sequence[Any], expected: Expected, numbers: Numbers) -> Values:
    """A sample's column, of which only the model may know something."""
    if name in expected.hashed:
        return read_column(name, column, _as_hashed(column))
    known = expected.categories.get(name)
    if not known and (values := numbers.plain(column)):
        return Values(column, numbers, values, {})
    filled = [c for c in column if c not in cells.BLANKS and not isinstance(c, Unreadable)]
    evidence = filled[:: max(len(filled) // EVIDENCE, 1)]
    counts, has_dates = Counter(map(str, evidence)), any(isinstance(c, date) for c in evidence)
    unit = usual_unit(c if isinstance(c, Percentage) else str(c) for c in evidence)
    amounts: Read = Amounts(numbers, unit) if unit else numbers
    if known:
        return read_column(name, column, cells.one_of(known, amounts))
    candidates: list[Read] = [cells.day] if has_dates else [cells.flag, amounts]
    return read_column(name, column, next((r for r in candidates if _fits(r, counts)), cells.text))


def decimal_mark(evidence: Iterable[Any], delimiter: str | None) -> str | None:
    """As `cells.decimal_mark`, for numbers whose currency may show it too."""
    texts = {cell for cell in evidence if isinstance(cell, str) and ("," in cell or "." in cell)}
    split = [split_unit(text) for text in texts]
    bare, units = [number for number, _ in split], {unit for _, unit in split}
    mark = cells.decimal_mark(bare, ";" if "€" in units else delimiter)  # 1.234 € is in doubt
    return mark or (cells.decimal_mark([*bare, "0.5"], None) if units & {"$", "£"} else None)


def column_readers(
    schema: Schema,
    model: Any,
    numbers: Callable[[str], Read],
    evidence: Mapping[str, Sequence[Any]],
) -> dict[str, Read]:
    """For each of the model's columns, a function from a cell to its value.

    `numbers` gives the function for a column's numbers, and `evidence` its first cells.
    """
    expected = Expected.by(model)
    readers: dict[str, Read] = {}
    for column in schema.columns:
        name = column.name
        if isinstance(column, OneHot):
            readers |= {own: cells.one_of([False, True], numbers(own)) for own in column.members}
        elif isinstance(column, Date):
            readers[name] = cells.days(evidence.get(name, ()))
        elif not isinstance(column, Category):
            codes = {code for code in column.missing if isinstance(code, str)}
            readers[name] = _or_missing(numbers(name), codes)
        elif known := [*expected.categories.get(name, ()), *column.levels]:
            codes = {code for code in column.missing if type(code) is type(known[0])}
            other = cells.text if any(isinstance(v, str) for v in known) else numbers(name)
            readers[name] = cells.one_of([*known, *codes], other)
        else:
            is_number = any(k in str(schema.layout.dtypes[name]).lower() for k in ("int", "float"))
            readers[name] = numbers(name) if is_number else cells.text
    return readers


def cell_readers(schema: Schema, model: Any, decimal: str | None = None) -> dict[str, Read]:
    """For each of the model's columns, a function from a cell as it was typed to its value."""
    return column_readers(schema, model, lambda name: Numbers(decimal), {})


def _or_missing(read: Read, codes: set[str]) -> Read:
    return (lambda cell: None if cells.as_written(cell) in codes else read(cell)) if codes else read


def _as_hashed(column: Sequence[Any]) -> Read:
    """As it is written, as "01" is not 1 and "None" not missing. Only plain values get a type."""
    written = {text for cell in column if (text := cells.as_written(cell))}
    if all(re.fullmatch(r"0|-?[1-9]\d{0,17}", text) for text in written):
        return Numbers(None)
    return cells.flag if {*map(cells.fold, written)} <= {"true", "false"} else cells.as_written


def _fits(read: Read, counts: Counter[str]) -> bool:
    """Whether it reads nearly all cells, and nearly all distinct ones."""
    good, bad = [], []
    for cell, count in counts.items():
        try:
            if read(cell) is not None:
                good.append(count)
        except Ambiguous:
            good.append(count)
        except ValueError:
            bad.append(count)
            if len(bad) > (1 - MOSTLY) * len(counts):
                return False
    return all(size(good) > MOSTLY * size(good + bad) for size in (len, sum))
