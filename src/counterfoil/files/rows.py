"""Each format of table as a header and a stream of numbered rows."""

import csv
import gzip
import io
import json
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO
from zipfile import ZipFile

from charset_normalizer import from_bytes

from counterfoil.errors import CounterfoilError, DataError
from counterfoil.files.layout import TOP, Row, bare, fit, headed

PARQUET = (".parquet", ".pq")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BLOCK = 2**20
_LONGEST_LINE = 2**24
_LINES_PER_ROW = 1_000
_MOST_COLUMNS = 16_384  # as in Excel, and so are the rows of a sheet
_SHEET_ROWS = 2**20
_WORKBOOK_BYTES = 2**30  # unpacked, which is about 25 million cells


class Sheet(NamedTuple):
    header: list[str]
    rows: Iterator[Row]  # each as wide as the header
    delimiter: str | None = None


def suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Put it around parsing alone: the parsers raise errors of every type for a damaged file."""
    try:
        yield
    except CounterfoilError:
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error)
        if not isinstance(error, OSError | ValueError):
            cause = f"it is damaged, or is not what its name says ({cause:.200})"
        raise DataError(f"Cannot read {path}: {cause.strip().rstrip('.'):.300}.") from error


@contextmanager
def open_sheet(path: Path, expected: Collection[str] = ()) -> Iterator[Sheet]:
    """The names of the `expected` columns help to find the header."""
    if suffix(path) in (".xls", ".ods", ".numbers", ".json", ".zip"):
        raise DataError(f"Cannot read {path}. Save it as CSV, xlsx, Parquet or JSON Lines.")
    opener = _OPENERS.get(suffix(path)) or _delimited

    def guarded(rows: Iterator[Row]) -> Iterator[Row]:
        with reading(path):
            yield from rows

    with ExitStack() as opened:
        with reading(path):
            sheet = opened.enter_context(opener(path, set(map(bare, expected)) - {""}))
            if len(sheet.header) > _MOST_COLUMNS:
                raise ValueError(f"it has more than the limit of {_MOST_COLUMNS:,} columns")
        yield sheet._replace(rows=guarded(sheet.rows))


@contextmanager
def _delimited(path: Path, expected: set[str]) -> Iterator[Sheet]:
    with _text(path) as file:
        lines = _lines(file)
        top = list(islice(lines, TOP))
        delimiter = max(",;\t|", key=lambda d: fit(list(_records(top, d)), expected))
        yield Sheet(*headed(_records(chain(top, lines), delimiter), expected), delimiter)


@contextmanager
def _workbook(path: Path, expected: set[str]) -> Iterator[Sheet]:
    from openpyxl import load_workbook

    def rows(page: Any) -> Iterator[Row]:
        page.reset_dimensions()  # some programs write wrong ones
        for number, cells in enumerate(page.iter_rows(values_only=True), 1):
            if number > _SHEET_ROWS:
                raise ValueError(f"a sheet has more than Excel's {_SHEET_ROWS:,} rows")
            yield Row(number, cells)

    def likeness(page: Any) -> tuple[int, int]:
        names, _, width = fit(list(islice(rows(page), TOP)), expected)
        return names, width

    with ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > _WORKBOOK_BYTES:
            raise ValueError(
                f"it unpacks to more than {_WORKBOOK_BYTES >> 30} GiB. Save it as CSV or Parquet"
            )
    with closing(load_workbook(path, read_only=True, data_only=True)) as book:
        page = max((p for p in book.worksheets if p.sheet_state == "visible"), key=likeness)
        yield Sheet(*headed(rows(page), expected, ragged=True))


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
    **dict.fromkeys(PARQUET, _parquet),
}


@contextmanager
def _text(path: Path) -> Iterator[TextIO]:
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        block = next((b for b in iter(partial(file.read, _BLOCK), b"") if not b.isascii()), b"")
        if len(block) == _BLOCK:  # its last character may be cut in two
            block = block.rstrip(bytes(range(128, 256)))
        fitting = from_bytes(
            block, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False
        )
        if not fitting:
            raise ValueError("it is not text in UTF-8, UTF-16 or Windows-1252")
        # Not the library's own favourite, which for short UTF-8 can be Windows-1252.
        encoding = min((match.encoding for match in fitting), key=_ENCODINGS.index)
        file.seek(0)
        yield io.TextIOWrapper(file, encoding.replace("utf_8", "utf_8_sig"))


def _lines(file: TextIO) -> Iterator[str]:
    for line in iter(partial(file.readline, _LONGEST_LINE), ""):
        if len(line) == _LONGEST_LINE:
            raise ValueError(f"a line is longer than the limit of {_LONGEST_LINE:,} characters")
        yield line


def _records(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    """A quote that is never closed spoils its own line, and the lines after it are read again."""
    rest, again, used = iter(lines), deque[str](), list[str]()

    def take() -> str | None:
        if len(used) == _LINES_PER_ROW:
            return None
        if line := again.popleft() if again else next(rest, None):
            used.append(line)
        return line

    parse, number = partial(csv.reader, delimiter=delimiter, skipinitialspace=True), 1
    while True:
        with suppress(csv.Error):
            for cells in parse(iter(take, None), strict=True):
                yield Row(number, cells)
                number += len(used)
                used.clear()
            return
        again.extendleft(reversed(used[1:]))
        row = Row(number, [], "A quotation mark is not closed, or a cell is far too long.")
        with suppress(csv.Error):  # a stray sign after a closing quote does no harm
            cells = next(lenient := parse([used[0], "\n"]))
            row = Row(number, cells) if lenient.line_num == 1 else row
        yield row
        number += 1
        used.clear()
