"""A file's column of cells as values."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from typing import Any, NamedTuple

from counterfoil.files import cells
from counterfoil.files.cells import Ambiguous, Numbers, Read
from counterfoil.files.expectations import Expected
from counterfoil.table import Category, Date, OneHot, Schema

EVIDENCE = 2_000  # rows that show the decimal mark, and cells that show a column's type
MOSTLY = 0.9  # a column is of numbers, and the rest are slips, from this share of its values up


class Values(NamedTuple):
    values: list[Any]
    faults: dict[int, str]  # by position


def read_column(name: str, column: Sequence[Any], read: Read) -> Values:
    remembered, values, faults = lru_cache(4_096)(read), [], {}
    for i, cell in enumerate(column):
        try:
            values.append(remembered(cell) if isinstance(cell, str) else read(cell))
        except ValueError as error:
            values.append(None)
            faults[i] = f"Column {name!r} holds {cell!r:.60}, which {error}."
    return Values(values, faults)


def guess_column(name: str, column: Sequence[Any], expected: Expected, numbers: Numbers) -> Values:
    """A sample's column, of which only the model may know something."""
    if name in expected.hashed:
        return read_column(name, column, _as_hashed(column))
    if known := expected.categories.get(name):
        return read_column(name, column, cells.one_of(known, numbers))
    if values := numbers.plain(column):
        return Values(values, {})
    filled = [cell for cell in column if cell not in cells.BLANKS]
    evidence = filled[:: max(len(filled) // EVIDENCE, 1)]
    counts, has_dates = Counter(map(str, evidence)), any(isinstance(c, date) for c in evidence)
    candidates: list[Read] = [cells.day] if has_dates else [cells.flag, numbers]
    return read_column(name, column, next((r for r in candidates if _fits(r, counts)), cells.text))


def cell_readers(schema: Schema, model: Any, decimal: str | None = None) -> dict[str, Read]:
    """For each of the model's columns, a function from a cell as it was typed to its value."""
    expected, numbers = Expected.by(model), Numbers(decimal)
    readers: dict[str, Read] = {}
    for column in schema.columns:
        name = column.name
        if isinstance(column, OneHot):
            readers |= dict.fromkeys(column.members, cells.one_of([False, True], numbers))
        elif isinstance(column, Date):
            readers[name] = cells.day
        elif not isinstance(column, Category):
            codes = {code for code in column.missing if isinstance(code, str)}
            readers[name] = _or_missing(numbers, codes)
        elif known := [*expected.categories.get(name, ()), *column.levels]:
            codes = {code for code in column.missing if type(code) is type(known[0])}
            readers[name] = cells.one_of([*known, *codes], numbers)
        else:
            is_number = any(k in str(schema.layout.dtypes[name]).lower() for k in ("int", "float"))
            readers[name] = numbers if is_number else cells.text
    return readers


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
