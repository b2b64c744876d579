"""Finds the table among a file's rows: its header, and the rows around it that hold no data."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import chain, islice, pairwise
from statistics import median_high
from typing import Any, NamedTuple

from counterfoil.files.cells import fold, is_missing, is_number
from counterfoil.files.units import split_unit

TOP = 60  # rows among which the header is sought
UNNAMED = "Unnamed: "  # and its position, as pandas calls a column without a name

_AMOUNT = re.compile(r"\s*[+\-\N{MINUS SIGN}]?[.,]?\d")
_NUMBER = re.compile(r"\b\d")  # as in "<25", but not in "m2"
_BRACKETED = re.compile(r"\s*[\[(].*[\])]\s*")
_TOTAL = re.compile(r"((grand )?totals?|sum|(gesamt)?summe|(ins)?gesamt(ergebnis)?) ?:?")


class Row(NamedTuple):
    number: int  # as an editor or a spreadsheet shows it
    cells: Sequence[Any]
    problem: str | None = None


class Names(NamedTuple):
    """What is known of a table's columns before it is read."""

    expected: set[str]  # bare names, which help to find the header
    given: Sequence[str] = ()  # by the user, for a table without a header


def bare(name: Any) -> str:
    """A column's name without its letter case, spaces and punctuation."""
    return "".join(filter(str.isalnum, fold(str(name))))


def fit(top: list[Row], expected: set[str]) -> tuple[int, int, int]:
    """How much some rows look like the table with the `expected` bare names."""
    if (header := _header(top, expected)) is None:
        return 0, 0, 0
    alike = sum(len(row.cells) == len(header.cells) > 1 for row in top)
    return _matches(header, expected), alike, len(_filled(header.cells))


def headed(
    rows: Iterator[Row], known: Names, ragged: bool = False, row_names: bool = False
) -> tuple[list[str], Iterator[Row]]:
    """The columns' names, and the rows of data, each as wide as those.

    With `ragged`, cells keep their column however many a row has. With `row_names`, each row may
    start with a number that has no cell in the header, as R's `write.table` writes it.
    """
    top = list(islice(rows, TOP))
    if (header := _header(top, known.expected)) is None:
        raise ValueError("it is empty")
    below = top[top.index(header) + 1 :]
    if not _is_header(header, below, known):
        below, header = [header, *below], _given_header(header, known.given)
    names = ["" if cell is None else str(cell).strip() for cell in header.cells]
    if row_names and _has_row_names(names, below):
        names.insert(0, "")
    body = (
        row
        for row in chain(below, rows)
        if row.cells != header.cells and (row.problem or any(map(_is_filled, row.cells)))
    )
    data = _without_total(_without_units(_squared(body, names, ragged)))
    return [name or f"{UNNAMED}{j}" for j, name in enumerate(names)], data


def _header(top: list[Row], expected: set[str]) -> Row | None:
    """The row with most of the expected names; else the first that is about as full as the rest."""
    top = [row for row in top if _filled(row.cells)]
    if not top:
        return None
    named = max(top, key=lambda row: _matches(row, expected))
    if _matches(named, expected) > len(expected) / 2:
        return named
    usual = median_high(len(_filled(row.cells)) for row in top)
    enough = usual - 1 if usual > 2 else usual  # a column of row numbers often has no name
    return next(row for row in top if len(_filled(row.cells)) >= enough)


def _is_header(row: Row, below: list[Row], known: Names) -> bool:
    """Or is it the first row of data: numbers above numbers, and words that come again below?"""
    for names in (known.expected, set(map(bare, known.given))):
        if _matches(row, names) > len(names) / 2 > 0:
            return True
    rows = [own.cells for own in below if len(own.cells) >= len(row.cells)]
    rows = [cells for cells in rows if cells != row.cells]
    numbers, repeats = [], []
    for name, *column in zip(row.cells, *rows, strict=False):
        column = [cell for cell in column if not is_missing(cell)]
        if is_missing(name) or not column:
            continue
        if 2 * sum(map(_is_value, column)) <= len(column):
            repeats.append(name in column)
        elif _is_value(name):
            numbers.append(str(name).strip())
        else:
            return True
    if known.given or not rows:
        return not (known.given or 2 * sum(map(_is_value, row.cells)) > len(row.cells))
    if any(repeats) and numbers:
        return False
    return _is_series(numbers) if numbers else 2 * sum(repeats) <= len(repeats)


def _is_series(names: list[str]) -> bool:
    """Columns may be numbered, or named after years or wavelengths."""
    if not all(name.isdecimal() and len(name) < 10 for name in names):
        return False
    steps = {int(b) - int(a) for a, b in pairwise(names)}
    if len(names) > 2 and len(steps) == 1:
        return steps != {0}
    is_years = all(1900 <= int(name) <= 2100 for name in names) and 0 not in steps
    return is_years or (steps <= {1} and names[0] in "01")


def _given_header(first: Row, names: Sequence[str]) -> Row:
    if not names:
        raise ValueError(
            f"it has no header, as row {first.number} looks like data. Add a first row with the "
            "columns' names, or name them in order with --columns age,income,..."
        )
    if len(names) != len(first.cells) and len(names) != len(_filled(first.cells)):
        raise ValueError(f"it has {len(first.cells)} columns, but --columns names {len(names)}")
    return Row(0, list(names))


def _has_row_names(names: list[str], below: list[Row]) -> bool:
    rows = [row.cells for row in below if row.cells]
    firsts = {cells[0] for cells in rows if len(cells) == len(names) + 1 and _is_filled(cells[-1])}
    return len(firsts) == len(rows) > 1 and all(str(first).isdecimal() for first in firsts)


def _is_value(cell: Any) -> bool:
    return isinstance(cell, date) or is_number(split_unit(cell)[0])


def _squared(rows: Iterable[Row], names: list[str], ragged: bool) -> Iterator[Row]:
    """A row is short if it lacks a named cell, and long if it has pushed one past the names."""
    width, named = len(names), max(j for j, name in enumerate(names, 1) if name)
    for row in rows:
        number, cells, problem = row
        if len(cells) == width:
            yield row
            continue
        is_askew = len(cells) < named or (len(cells) > width and _filled(cells[named:]))
        if is_askew and not (ragged or problem):
            problem = f"The header has {width} cells, but this row has {len(cells)}."
        yield Row(number, [*cells[:width], *[None] * (width - len(cells))], problem)


def _without_units(rows: Iterator[Row]) -> Iterator[Row]:
    """A first row of units has no number, and words only in brackets or above numbers."""
    top = list(islice(rows, TOP))

    def is_unit(cell: Any, *below: Any) -> bool:
        if is_missing(cell):
            return True
        if cell in below or _NUMBER.search(str(cell)):
            return False
        known = [own for own in below if not is_missing(own)]
        is_above_numbers = 2 * sum(map(_is_amount, known)) >= len(known)
        return is_above_numbers or bool(_BRACKETED.fullmatch(str(cell)))

    is_table = len(top) > 1 and len(top[0].cells) > 1 and not top[0].problem
    has_units = is_table and all(map(is_unit, *(row.cells for row in top)))
    yield from chain(top[has_units:], rows)


def _without_total(rows: Iterator[Row]) -> Iterator[Row]:
    """A last row of sums begins with a word like "Total", which no other row begins with."""
    held, is_value = None, False
    for row in rows:
        if held:
            yield held
            held, is_value = None, True
        if not is_value and _is_total(row):
            held = row
        else:
            yield row


def _is_total(row: Row) -> bool:
    filled = filter(_is_filled, row.cells)
    first = next(filled, None)
    is_named = isinstance(first, str) and _TOTAL.fullmatch(first.strip().casefold())
    return bool(is_named) and all(_is_amount(cell) or is_missing(cell) for cell in filled)


def _is_amount(cell: Any) -> bool:
    return bool(_AMOUNT.match(str(cell)))


def _is_filled(cell: Any) -> bool:
    return cell is not None and bool(str(cell).strip())


def _filled(cells: Sequence[Any]) -> list[Any]:
    return list(filter(_is_filled, cells))


def _matches(row: Row, expected: set[str]) -> int:
    return len(expected.intersection(map(bare, row.cells))) if expected else 0
