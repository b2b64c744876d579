"""The visible sheets of an xlsx workbook as rows."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook

from counterfoil.files.cells import Percentage, Unreadable, is_missing
from counterfoil.files.layout import Row

_SHEET_ROWS = 2**20  # as in Excel
_WORKBOOK_BYTES = 2**30  # unpacked, which is about 25 million cells
_NOT_CALCULATED = "is a formula without a stored value. Open the file in a spreadsheet and save it"


@contextmanager
def open_workbook(path: Path) -> Iterator[list[Callable[[], Iterator[Row]]]]:
    """For each sheet, a function that reads it from the top."""
    with ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > _WORKBOOK_BYTES:
            raise ValueError(
                f"it unpacks to more than {_WORKBOOK_BYTES >> 30} GiB. Save it as CSV or Parquet"
            )

    with ExitStack() as opened:

        @cache
        def book(data_only: bool) -> Any:
            loaded = load_workbook(path, read_only=True, data_only=data_only)
            return opened.enter_context(closing(loaded))

        def cells(title: str, data_only: bool) -> Iterator[tuple[int, Any]]:
            page = book(data_only)[title]
            page.reset_dimensions()  # some programs write wrong ones
            yield from enumerate(page.iter_rows(), 1)

        def rows(title: str) -> Iterator[Row]:
            # openpyxl gives formulas or their values, so a sheet that has any is read twice.
            values = cells(title, data_only=True)
            for number, own in cells(title, data_only=False):
                if number > _SHEET_ROWS:
                    raise ValueError(f"a sheet has more than Excel's {_SHEET_ROWS:,} rows")
                has_formula = any(cell.data_type == "f" for cell in own)
                stored = next(row for n, row in values if n == number) if has_formula else own
                yield Row(number, [*map(_content, own, stored)])

        visible = [page for page in book(False).worksheets if page.sheet_state == "visible"]
        yield [partial(rows, page.title) for page in visible]


def _content(cell: Any, stored: Any) -> Any:
    value = stored.value
    if cell.data_type == "f" and value is None and stored.data_type != "str":  # else it gave ""
        return Unreadable(str(getattr(cell.value, "text", cell.value)), _NOT_CALCULATED)
    if stored.data_type == "e" and not is_missing(value):
        return Unreadable(value, "is the error of a formula. Correct it, or leave it empty")
    if type(value) in (int, float) and _scales(stored.number_format):
        return Percentage(value)
    return value


@cache
def _scales(number_format: str) -> bool:
    """A percent sign in quotes or after a backslash is mere text."""
    return "%" in "".join(number_format.replace("\\%", "").split('"')[::2])
