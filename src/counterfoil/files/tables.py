"""Reads a sample, whose types must be found out, and facts, whose types the sample gives."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from heapq import nsmallest
from itertools import chain, compress, islice
from os import PathLike
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from counterfoil.errors import DataError, suggest
from counterfoil.files import cells
from counterfoil.files.cells import Numbers
from counterfoil.files.columns import EVIDENCE, MOSTLY, cell_readers, guess_column, read_column
from counterfoil.files.expectations import Expected
from counterfoil.files.layout import UNNAMED, Row, bare
from counterfoil.files.rows import PARQUET, Sheet, open_sheet, reading, suffix
from counterfoil.results.flat import passing
from counterfoil.table import Number, Schema

_DRAWN_ROWS, _DRAWN_CELLS = 200_000, 4_000_000  # an explainer draws fewer still from these
_ADD_OR_IGNORE = "Add it, or if it is no feature, give it `ignore = true` in the policy."


class Chunk(NamedTuple):
    """Some rows of a file of facts. All are indexed by the rows' numbers in the file."""

    facts: pd.DataFrame  # the rows that could be read, in the columns that the model takes
    others: pd.DataFrame  # every row's identifiers and other columns, as text
    problems: dict[int, str]  # why a row could not be read


def read_table(
    path: str | PathLike[str],
    model: Any = None,
    *,
    decimal: str | None = None,
    skipped: Callable[[int, str], None] | None = None,
    draw: bool = False,
) -> pd.DataFrame:
    """A CSV, TSV, xlsx, Parquet or JSON Lines file as a frame.

    Args:
        path: The file. A text file may be gzipped.
        model: If given, columns and categories get the spellings and dtypes that it knows.
        decimal: "." or ",", for a file whose numbers do not show which it uses.
        skipped: Is told the number and the fault of each bad row, which is then left out.
            Without it, a bad row is an error.
        draw: Of a large file, keep only a random part that is enough for an explainer.
    """
    path, expected = Path(path), Expected.by(model)
    if suffix(path) in PARQUET:
        frame = _read_parquet(path, draw)
        names = _spelled([*map(str, frame)], expected.names, path)
        return expected.typed(frame.set_axis(names, axis=1))
    with open_sheet(path, expected.names) as sheet:
        names, lot = _spelled(sheet.header, expected.names, path), Random(0).random
        rows = sorted(
            nsmallest(_enough(len(names)), sheet.rows, key=lambda _: lot()) if draw else sheet.rows
        )
    problems = {row.number: row.problem for row in rows if row.problem}
    rows = [row for row in rows if not (row.problem or all(map(cells.is_missing, row.cells)))]
    numbers = Numbers(decimal or _mark(rows, range(len(names)), sheet.delimiter))
    columns, taken = {}, expected.taken(names)
    for name, column in _columns(rows, names).items():
        values, faults = guess_column(name, column, expected, numbers)
        if faults and name not in taken:  # they are no reason to lose a row
            values, faults = read_column(name, column, cells.text)
        columns[name] = values
        problems = {rows[i].number: fault for i, fault in faults.items()} | problems
    for number, problem in sorted(problems.items()):
        if skipped is None or len(problems) > max(len(rows) * (1 - MOSTLY), 1):
            raise DataError(f"Row {number} of {path}: {problem}")
        skipped(number, problem)
    sound = [row.number not in problems for row in rows]
    padding = _padding(rows, names, expected.names)
    kept = {name: _series(compress(own, sound)) for name, own in columns.items()}
    return expected.typed(pd.DataFrame(kept).drop(columns=padding))


def _enough(columns: int) -> int:
    return min(_DRAWN_ROWS, max(_DRAWN_CELLS // max(columns, 1), 5_000))


def _read_parquet(path: Path, draw: bool) -> pd.DataFrame:
    import pyarrow as pa
    from pyarrow.dataset import dataset

    with reading(path):
        path.stat()  # for its words, if there is no such file
        source = dataset(path, partitioning="hive")  # a file, or a folder as Spark writes it
        rows, enough = source.count_rows(), _enough(len(source.schema))
        if not draw or rows <= enough:
            return pd.read_parquet(path)
        lot = np.random.default_rng(0).random
        batches = source.to_batches(batch_size=enough // 10, use_threads=False)
        drawn = (batch.filter(lot(len(batch)) < enough / rows) for batch in batches)
        return pa.Table.from_batches(drawn, source.schema).to_pandas()


def read_facts(
    path: str | PathLike[str],
    schema: Schema,
    model: Any = None,
    *,
    decimal: str | None = None,
    size: int = 500,
    partial: bool = False,
) -> Generator[Chunk, None, None]:
    """A file of facts in chunks of `size` rows, however long it is. Bad rows stay in.

    With `partial`, the file may lack some of the model's columns.
    """
    with open_sheet(Path(path), schema.inputs) as sheet:
        yield from in_chunks(sheet, Path(path), schema, model, decimal, size, partial)


def in_chunks(
    sheet: Sheet,
    path: Path,
    schema: Schema,
    model: Any,
    decimal: str | None,
    size: int = 500,
    partial: bool = False,
) -> Iterator[Chunk]:
    names = _spelled(sheet.header, schema.inputs, path)
    inputs = [name for name in schema.inputs if name in names]
    if not partial and (absent := [name for name in schema.inputs if name not in names]):
        advice = suggest(absent[0], [name for name in names if name not in schema.inputs])
        if not advice.startswith("Did"):
            advice = "The model takes it." if Expected.by(model).names else _ADD_OR_IGNORE
        raise DataError(f"{path} lacks the column {', '.join(map(repr, absent[:10]))}. {advice}")
    if not (top := list(islice(sheet.rows, EVIDENCE))):
        raise DataError(f"{path} has a header, but no rows.")
    at = {name: j for j, name in enumerate(names)}
    numeric = [at[c.name] for c in schema.columns if isinstance(c, Number) and c.name in at]
    decimal = decimal or _mark(top, numeric, sheet.delimiter)
    readers, padding = cell_readers(schema, model, decimal), _padding(top, names, schema.inputs)
    others = [name for name in passing(schema, names) if name not in padding]
    stream = chain(top, sheet.rows)
    while rows := list(islice(stream, size)):
        index = pd.Index([row.number for row in rows])
        problems = {row.number: row.problem for row in rows if row.problem}
        columns, values = _columns(rows, names), {}
        for name in inputs:
            values[name], faults = read_column(name, columns[name], readers[name])
            problems = {rows[i].number: fault for i, fault in faults.items()} | problems
        texts = {name: [*map(cells.as_written, columns[name])] for name in others}
        facts = pd.DataFrame(values, index, dtype=object).drop(index=list(problems))
        yield Chunk(facts, pd.DataFrame(texts, index, dtype="string"), problems)


def _spelled(header: list[str], expected: Sequence[str], path: Path) -> list[str]:
    """The header in the expected spelling, where it differs only in case, spaces or signs."""
    exact = {*header, *(name.replace(" ", "_") for name in header)}  # as LightGBM stores them
    wanted = {bare(name): name for name in expected if name not in exact or name in header}
    own = set(expected) & set(header)
    names = [name if name in own else wanted.get(bare(name), name) for name in header]
    names = [old if new in own else new for old, new in zip(header, names, strict=True)]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(f"Two columns of {path} are named {twice[0]!r}. Rename or drop one.")
    return names


def _mark(rows: list[Row], columns: Sequence[int], delimiter: str | None) -> str | None:
    return cells.decimal_mark((row.cells[j] for row in rows[:EVIDENCE] for j in columns), delimiter)


def _columns(rows: list[Row], names: list[str]) -> dict[str, Sequence[Any]]:
    columns = zip(*(row.cells for row in rows), strict=True) if rows else [()] * len(names)
    return dict(zip(names, columns, strict=True))


def _series(values: Iterable[Any]) -> pd.Series:
    """Missing is NaN, as in a frame that pandas has read, which the model probably learnt from."""
    return pd.Series([np.nan if value is None else value for value in values])


def _padding(rows: list[Row], names: list[str], expected: Sequence[str]) -> list[str]:
    """Columns without a name or a value, which spreadsheets leave at the sides."""
    return [
        name
        for j, name in enumerate(names)
        if name.startswith(UNNAMED) and name not in expected
        if all(cells.is_missing(row.cells[j]) for row in rows)
    ]
