"""Reads a sample, whose types must be found out, and facts, whose types the sample gives."""

from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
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
from counterfoil.files.columns import (
    EVIDENCE,
    MOSTLY,
    Values,
    as_series,
    column_readers,
    decimal_mark,
    guess_column,
    read_column,
)
from counterfoil.files.conventions import Conventions
from counterfoil.files.expectations import Expected
from counterfoil.files.layout import UNNAMED, Row, bare
from counterfoil.files.probe import ROWS
from counterfoil.files.rows import PARQUET, Sheet, open_sheet, parquet_dataset, reading, suffix
from counterfoil.files.units import Amounts, usual_unit
from counterfoil.results.flat import passing
from counterfoil.settings import Policy, SettingsLike, load
from counterfoil.table import Category, Number, Schema

CHUNK_ROWS = 500
_DRAWN_ROWS, _DRAWN_CELLS = 200_000, 4_000_000  # an explainer draws fewer still from these
_ADD_HEADER = "If it has no header, name its columns in order with --columns."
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
    columns: Sequence[str] = (),
    policy: SettingsLike = None,
    conventions: Conventions | None = None,
    skipped: Callable[[int, str], None] | None = None,
    draw: bool = False,
) -> pd.DataFrame:
    """Read a table as people save it.

    Args:
        path: A CSV or other text file, which may be gzipped; xlsx; JSON Lines; or Parquet, as a
            file or a folder of parts.
        model: If given, columns and categories get the spellings, types and sizes that it takes.
            To find those out, it may be asked about some rows.
        decimal: "." or ",", for a file whose numbers do not show which it uses.
        columns: The columns' names in order, for a file without a header.
        policy: Tells which columns the model does not take, and names categories.
        conventions: Notes how doubtful cells were read, so that facts can be read alike.
        skipped: Is told the number and the fault of each bad row, which is then left out.
            Without it, a bad row is an error.
        draw: Of a large file, keep only a random part that is enough for an explainer.

    Returns:
        A frame in which missing values are NaN.

    Raises:
        DataError: The file is no table, has no header, or has bad rows.

    Example:
        >>> explainer = Explainer(model, read_table("sample.xlsx", model))
    """
    path, expected, policy = Path(path), Expected.by(model), load(policy)
    conventions, spellings = conventions or Conventions(), expected.names or [*policy.features]
    if suffix(path) in PARQUET:
        frame = _read_parquet(path, draw)
        frame = frame.set_axis(_spelled([*map(str, frame)], spellings, path), axis=1)
        return expected.typed(_without_units(frame, model, decimal, policy, conventions))
    with open_sheet(path, expected.names, columns) as sheet:
        names, lot = _spelled(sheet.header, spellings, path), Random(0).random
        rows = sorted(
            nsmallest(_enough(len(names)), sheet.rows, key=lambda _: lot()) if draw else sheet.rows
        )
    problems = {row.number: row.problem for row in rows if row.problem}
    rows = [row for row in rows if not (row.problem or all(map(cells.is_missing, row.cells)))]
    numbers = Numbers(decimal or _mark(rows, range(len(names)), sheet.delimiter))
    padding, taken = _padding(rows, names, expected.names), expected.taken(names)
    read = {
        name: guess_column(name, column, expected, numbers)
        for name, column in _columns(rows, names).items()
        if name not in padding
    }
    read = conventions.settle_sample(read, model, policy, sheet.padded)
    for name, column in read.items():
        if column.faults and (name not in taken or policy.feature(name).ignore):
            read[name] = read_column(name, column.cells, cells.text)  # no reason to lose a row
        else:
            problems = {rows[i].number: fault for i, fault in column.faults.items()} | problems
    for number, problem in sorted(problems.items()):
        if skipped is None or len(problems) > max(len(rows) * (1 - MOSTLY), 1):
            raise DataError(f"Row {number} of {path}: {problem}")
        skipped(number, problem)
    sound = [row.number not in problems for row in rows]
    kept = {name: as_series(compress(own.values, sound)) for name, own in read.items()}
    return expected.typed(pd.DataFrame(kept))


def _enough(columns: int) -> int:
    return min(_DRAWN_ROWS, max(_DRAWN_CELLS // max(columns, 1), 5_000))


def _read_parquet(path: Path, draw: bool) -> pd.DataFrame:
    import pyarrow as pa

    with reading(path):
        source = parquet_dataset(path)
        rows, enough = source.count_rows(), _enough(len(source.schema))
        if not draw or rows <= enough:
            return source.to_table().to_pandas()
        lot = np.random.default_rng(0).random
        batches = source.to_batches(batch_size=enough // 10, use_threads=False)
        drawn = (batch.filter(lot(len(batch)) < enough / rows) for batch in batches)
        return pa.Table.from_batches(drawn, source.schema).to_pandas()


def _without_units(
    frame: pd.DataFrame, model: Any, decimal: str | None, policy: Policy, conventions: Conventions
) -> pd.DataFrame:
    """A typed table keeps its types, but for text like "83.7%" where the model takes numbers."""
    texts = [name for name in frame if pd.api.types.infer_dtype(frame[name]) == "string"]
    if not (texts := [name for name in texts if usual_unit(frame[name].dropna()[:ROWS])]):
        return frame
    own = {name: frame[name].to_numpy(object, na_value=None).tolist() for name in frame}
    numbers = Numbers(decimal or decimal_mark(chain(*(own[n][:EVIDENCE] for n in texts)), None))
    read = {name: Values(column, lambda cell: cell, column, {}) for name, column in own.items()}
    for name in texts:
        guess = guess_column(name, own[name], Expected.by(model), numbers)
        read |= {name: guess} if isinstance(guess.read, Amounts) and not guess.faults else {}
    settled = conventions.settle_sample(read, model, policy, padded=False)
    amounts = {name: own for name, own in settled.items() if isinstance(own.read, Amounts)}
    return frame.assign(**{n: as_series(own.values).to_numpy() for n, own in amounts.items()})


def read_facts(
    path: str | PathLike[str],
    schema: Schema,
    model: Any = None,
    *,
    decimal: str | None = None,
    columns: Sequence[str] = (),
    conventions: Conventions | None = None,
    size: int = CHUNK_ROWS,
    partial: bool = False,
) -> Generator[Chunk, None, None]:
    """Read a file of facts piece by piece, however long it is. Bad rows stay in.

    Args:
        path: As for `read_table`, and so are `model`, `decimal` and `columns`.
        schema: The sample's, which gives each column's type.
        conventions: Those that the sample was read with.
        size: The rows of a chunk.
        partial: Whether the file may lack some of the model's columns.

    Yields:
        The chunks, in the file's order.

    Raises:
        DataError: The file is no table, lacks a column or has no rows.
    """
    with open_sheet(Path(path), schema.inputs, columns) as sheet:
        yield from in_chunks(sheet, Path(path), schema, model, decimal, size, partial, conventions)


def in_chunks(
    sheet: Sheet,
    path: Path,
    schema: Schema,
    model: Any,
    decimal: str | None,
    size: int = CHUNK_ROWS,
    partial: bool = False,
    conventions: Conventions | None = None,
) -> Iterator[Chunk]:
    names = _spelled(sheet.header, schema.inputs, path)
    inputs = [name for name in schema.inputs if name in names]
    if not partial and (absent := [name for name in schema.inputs if name not in names]):
        advice = suggest(absent[0], [name for name in names if name not in schema.inputs])
        if not advice.startswith("Did"):
            advice = "The model takes it." if Expected.by(model).names else _ADD_OR_IGNORE
            advice = advice if inputs else _ADD_HEADER
        raise DataError(f"{path} lacks the column {', '.join(map(repr, absent[:10]))}. {advice}")
    if not (top := list(islice(sheet.rows, EVIDENCE))):
        raise DataError(f"{path} has a header, but no rows.")
    at, evidence = {name: j for j, name in enumerate(names)}, _columns(top, names)
    numeric = [at[c.name] for c in schema.columns if isinstance(c, Number) and c.name in at]
    numbers = Numbers(decimal or _mark(top, numeric, sheet.delimiter))
    own = conventions or Conventions()
    readers = column_readers(
        schema, model, lambda n: own.numbers(n, numbers, evidence.get(n, ())), evidence
    )
    for name in (c.name for c in schema.columns if type(c) is Category):
        readers[name] = own.category(name, readers[name])
    padding = _padding(top, names, schema.inputs)
    others = [name for name in passing(schema, names) if name not in padding]
    stream = chain(top, sheet.rows)
    while rows := list(islice(stream, size)):
        index = pd.Index([row.number for row in rows])
        problems = {row.number: row.problem for row in rows if row.problem}
        columns, values = _columns(rows, names), {}
        for name in inputs:
            _, _, values[name], faults = read_column(name, columns[name], readers[name])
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
    return decimal_mark((row.cells[j] for row in rows[:EVIDENCE] for j in columns), delimiter)


def _columns(rows: list[Row], names: list[str]) -> dict[str, Sequence[Any]]:
    columns = zip(*(row.cells for row in rows), strict=True) if rows else [()] * len(names)
    return dict(zip(names, columns, strict=True))


def _padding(rows: list[Row], names: list[str], expected: Sequence[str]) -> list[str]:
    """Columns without a name or a value, which spreadsheets leave at the sides."""
    return [
        name
        for j, name in enumerate(names)
        if name.startswith(UNNAMED) and name not in expected
        if all(cells.is_missing(row.cells[j]) for row in rows)
    ]
