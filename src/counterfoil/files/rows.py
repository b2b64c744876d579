"""Each format of table as a header and a stream of numbered rows."""

import csv
import gzip
import io
import json
import zlib
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from statistics import median_high
from typing import Any, NamedTuple, TextIO
from zipfile import BadZipFile

from charset_normalizer import from_bytes

from counterfoil.errors import DataError

_TOP = 60  # rows among which the header is sought
_BLOCK = 2**20
_LONGEST_LINE = 2**24


class Row(NamedTuple):
    number: int  # as an editor or a spreadsheet shows it
    cells: Sequence[Any]
    problem: str | None = None


class Sheet(NamedTuple):
    header: list[str]
    rows: Iterator[Row]  # each as wide as the header
    delimiter: str | None = None


def fold(name: Any) -> str:
    """A column's name without its letter case, spaces and punctuation."""
    return "".join(filter(str.isalnum, str(name).casefold()))


def suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, EOFError, BadZipFile, zlib.error, csv.Error) as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise DataError(f"Cannot read {path}: {cause.rstrip('.')}.") from error


@contextmanager
def open_sheet(path: Path, expected: Collection[str] = ()) -> Iterator[Sheet]:
    """The names of the `expected` columns help to find the header."""
    if suffix(path) in (".xls", ".ods", ".numbers", ".json", ".zip"):
        raise DataError(f"Cannot read {path}. Save it as CSV, xlsx, Parquet or JSON Lines.")
    opener = _OPENERS.get(suffix(path)) or _delimited
    with reading(path), opener(path, {fold(name) for name in expected} - {""}) as sheet:
        yield sheet


@contextmanager
def _delimited(path: Path, expected: set[str]) -> Iterator[Sheet]:
    with _text(path) as file:
        lines = _lines(file)
        top = list(islice(lines, _TOP))
        delimiter = max(",;\t|", key=lambda d: _fit(list(_records(top, d)), expected))
        yield Sheet(*_headed(_records(chain(top, lines), delimiter), expected), delimiter)


@contextmanager
def _workbook(path: Path, expected: set[str]) -> Iterator[Sheet]:
    from openpyxl import load_workbook

    def rows(page: Any) -> Iterator[Row]:
        page.reset_dimensions()  # some programs write wrong ones
        return (Row(n, cells) for n, cells in enumerate(page.iter_rows(values_only=True), 1))

    try:
        with closing(load_workbook(path, read_only=True, data_only=True)) as book:
            pages = [page for page in book.worksheets if page.sheet_state == "visible"]
            page = max(pages, key=lambda page: _fit(list(islice(rows(page), _TOP)), expected)[::2])
            yield Sheet(*_headed(rows(page), expected, ragged=True))
    except (KeyError, SyntaxError) as error:  # a part is absent, or is not XML
        raise ValueError("it is not a sound xlsx workbook") from error


@contextmanager
def _json_lines(path: Path, expected: set[str]) -> Iterator[Sheet]:
    def records() -> Iterator[tuple[int, dict[str, Any] | None]]:
        with _text(path) as file:
            for number, line in enumerate(_lines(file), 1):
                record = None
                with suppress(ValueError, RecursionError):
                    record = json.loads(line)
                if line.strip():
                    yield number, record if isinstance(record, dict) else None

    # Any line may bring a key of its own, so the header takes a pass of the whole file.
    header = list({key: None for _, record in records() for key in record or ()})
    if not header:
        raise ValueError("none of its lines is a JSON object")
    rows = (
        Row(n, [*map((r or {}).get, header)], None if r else "The line is not a JSON object.")
        for n, r in records()
    )
    yield Sheet(header, rows)


@contextmanager
def _parquet(path: Path, expected: set[str]) -> Iterator[Sheet]:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        batches = (zip(*b.to_pydict().values(), strict=True) for b in file.iter_batches(2_048))
        rows = (Row(n, cells) for n, cells in enumerate(chain.from_iterable(batches), 1))
        yield Sheet(file.schema_arrow.names, rows)


_OPENERS: dict[str, Callable[[Path, set[str]], AbstractContextManager[Sheet]]] = {
    **dict.fromkeys((".xlsx", ".xlsm"), _workbook),
    **dict.fromkeys((".jsonl", ".ndjson"), _json_lines),
    **dict.fromkeys((".parquet", ".pq"), _parquet),
}


@contextmanager
def _text(path: Path) -> Iterator[TextIO]:
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        block = next((b for b in iter(partial(file.read, _BLOCK), b"") if not b.isascii()), b"")
        if len(block) == _BLOCK:  # its last character may be cut in two
            block = block.rstrip(bytes(range(128, 256)))
        guess = from_bytes(block, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100).best()
        if guess is None:
            raise ValueError("it is not text in UTF-8, UTF-16 or Windows-1252")
        file.seek(0)
        yield io.TextIOWrapper(file, guess.encoding.replace("utf_8", "utf_8_sig"))


def _lines(file: TextIO) -> Iterator[str]:
    for line in iter(partial(file.readline, _LONGEST_LINE), ""):
        if len(line) == _LONGEST_LINE:
            raise ValueError(f"a line is longer than the limit of {_LONGEST_LINE:,} characters")
        yield line


def _records(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    """A quote that is never closed spoils its own line, and the lines after it are read again."""
    rest, again, used = iter(lines), deque[str](), list[str]()

    def take() -> str | None:
        line = again.popleft() if again else next(rest, None)
        used.extend([line] if line else [])
        return line

    parse = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
    number = 1
    while True:
        try:
            cells = next(parse(iter(take, None)))
            if len(used) > 1:
                next(parse(used, strict=True))
            yield Row(number, cells)
        except StopIteration:
            return
        except csv.Error:
            again.extendleft(reversed(used[1:]))
            del used[1:]
            yield Row(number, [], "A quotation mark is not closed, or a cell is far too long.")
        number += len(used)
        used.clear()


def _filled(cells: Sequence[Any]) -> int:
    return sum(cell is not None and bool(str(cell).strip()) for cell in cells)


def _matches(row: Row, expected: set[str]) -> int:
    return len(expected.intersection(map(fold, row.cells)))


def _header(top: list[Row], expected: set[str]) -> Row | None:
    """The row with most of the expected names; else the first that is about as full as the rest."""
    top = [row for row in top if _filled(row.cells)]
    if not top:
        return None
    named = max(top, key=lambda row: _matches(row, expected))
    if _matches(named, expected) > len(expected) / 2:
        return named
    usual = median_high(_filled(row.cells) for row in top)
    enough = usual - 1 if usual > 2 else usual  # a column of row numbers often has no name
    return next(row for row in top if _filled(row.cells) >= enough)


def _fit(top: list[Row], expected: set[str]) -> tuple[int, int, int]:
    """How much some rows look like the wanted table."""
    if (header := _header(top, expected)) is None:
        return 0, 0, 0
    alike = sum(len(row.cells) == len(header.cells) > 1 for row in top)
    return _matches(header, expected), alike, _filled(header.cells)


def _headed(
    rows: Iterator[Row], expected: set[str], ragged: bool = False
) -> tuple[list[str], Iterator[Row]]:
    """With `ragged`, cells keep their column however many a row has."""
    top = list(islice(rows, _TOP))
    if (header := _header(top, expected)) is None:
        raise ValueError("it is empty")
    names = ["" if cell is None else str(cell).strip() for cell in header.cells]
    width, named = len(names), max(j for j, name in enumerate(names, 1) if name)

    def body() -> Iterator[Row]:
        for number, cells, problem in chain(top[top.index(header) + 1 :], rows):
            if cells == header.cells or not (problem or any(_filled([c]) for c in cells)):
                continue
            if not (ragged or problem) and (len(cells) < named or _filled(cells[width:])):
                problem = f"It has {len(cells)} cells, but the header has {width}."
            yield Row(number, [*cells[:width], *[None] * (width - len(cells))], problem)

    return [name or f"Unnamed: {j}" for j, name in enumerate(names)], body()
