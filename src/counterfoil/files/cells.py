"""Cells as people write them, turned into values."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from itertools import product
from math import inf
from typing import Any, TypeAlias
from unicodedata import normalize

Read: TypeAlias = Callable[[Any], Any]  # gives None for missing, and raises ValueError

BLANKS = ("", "NA", None)  # the commonest spellings of missing
_MISSING = {"", "na", "n/a", "n.a.", "nan", "null", "<na>", "#n/a", "#na", "#nv", "\\n"}
_MISSING |= {"?", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}"}
_NO_NUMBER = {"none", "missing", "unknown", "k.a."}  # in a column of text, these are categories
_FLAGS = {"true": True, "false": False, "wahr": True, "falsch": False}
_ANSWERS = _FLAGS | {"yes": True, "no": False, "ja": True, "nein": False}
_DAYS = ("%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y")
_TIMES = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_PLAIN = re.compile(r"[+-]?\d{1,18}")
_POINTED = re.compile(r"[+-]?\d+\.\d+")
_GROUPING = re.compile(r"(?<=\d)[ '\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}\b)")
_WRITTEN = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{group}]\d{{3}})+)([{mark}]\d*)?(e[+-]?\d+)?"
    )
    for mark, group in (".,", ",.")
}


class Percentage(float):
    """A number that its spreadsheet shows as a percentage: 0.837, shown as 83.7%."""


@dataclass(frozen=True)
class Unreadable:
    """A spreadsheet's cell that has no value, but is not empty either."""

    shown: str
    fault: str

    def __str__(self) -> str:
        return self.shown

    def __repr__(self) -> str:
        return repr(self.shown)


def fold(text: str) -> str:
    """Text without its letter case and stray spaces."""
    return " ".join(normalize("NFKC", text).casefold().split())


def is_missing(cell: Any) -> bool:
    if isinstance(cell, str):
        return cell.strip() == "None" or fold(cell) in _MISSING
    return cell is None or cell != cell


def is_number(cell: Any) -> bool:
    """Whether it is a bare number, under either decimal mark."""
    return bool(_readings(str(cell)))


def as_written(cell: Any) -> str | None:
    """A cell as text, with nothing read into it."""
    if isinstance(cell, datetime) and cell.time() == time() and not cell.tzinfo:
        cell = cell.date()
    return None if cell is None or cell != cell else str(cell).strip() or None


def text(cell: Any) -> str | None:
    """With each accent joined to its letter, which macOS stores apart."""
    return None if is_missing(cell) else normalize("NFC", as_written(cell) or "")


def flag(cell: Any) -> bool | None:
    if isinstance(cell, bool) or is_missing(cell):
        return cell if isinstance(cell, bool) else None
    if (value := _FLAGS.get(fold(str(cell)))) is None:
        raise ValueError("is neither true nor false")
    return value


def day(cell: Any, order: str | None = None) -> Any:
    """Only spellings that cannot swap the day and the month, unless their `order` is known."""
    if isinstance(cell, date) or is_missing(cell):
        return cell if isinstance(cell, date) else None
    written = str(cell).strip()
    with suppress(ValueError):
        return datetime.fromisoformat(written.replace("/", "-"))
    for form in product((*_DAYS, order) if order else _DAYS, _TIMES):
        with suppress(ValueError):
            return datetime.strptime(written, "".join(form))
    raise ValueError("is not a date that reads only one way. Write it like 2024-01-31")


def days(evidence: Iterable[Any]) -> Read:
    """Reads a column's dates, also 01/02/2024 if one like 31/01/2024 shows the order."""
    orders = set[str]()
    for cell in evidence:
        if isinstance(cell, date):
            return day  # a spreadsheet has converted some, and may have swapped them
        if parts := re.match(r"\s*(\d\d?)/(\d\d?)/\d{4}", str(cell)):
            orders |= {o for o, k in (("%d/%m/%Y", 1), ("%m/%d/%Y", 2)) if int(parts[k]) > 12}
    return partial(day, order=orders.pop()) if len(orders) == 1 else day


@dataclass(frozen=True)
class Numbers:
    """Reads numbers with either decimal mark. `mark` settles those that read both ways."""

    mark: str | None

    def __call__(self, cell: Any) -> int | float | None:
        if isinstance(cell, int | float) and abs(cell) != inf:
            return cell if cell == cell else None
        if _PLAIN.fullmatch(written := str(cell)):
            return int(written)
        if isinstance(cell, Decimal) or (self.mark == "." and _POINTED.fullmatch(written)):
            return float(cell)
        readings = _readings(written)
        if len(values := set(readings.values())) == 1:
            return values.pop()
        if values and self.mark:
            return readings[self.mark]
        if values:
            raise Ambiguous(
                f"could be {min(values, key=abs)} or {max(values, key=abs)}. "
                "Name the file's decimal mark with --decimal"
            )
        if is_missing(cell) or fold(written) in _NO_NUMBER:
            return None
        raise ValueError("is not a number. Correct it, or leave it empty")

    def plain(self, column: Sequence[Any]) -> list[int | float | None] | None:
        """A whole column at once, if it holds only bare numbers and blanks. It is far quicker."""
        mark, filled = self.mark or "", [cell for cell in column if cell not in BLANKS]
        with suppress(TypeError, ValueError):  # a cell is no text, or no number
            if re.fullmatch(rf"[0-9eE+\-{mark}]*", "".join(filled)) and max(map(len, filled)) < 30:
                return [
                    None if cell in BLANKS else _number(cell.replace(",", ".")) for cell in column
                ]
        return None


def decimal_mark(cells: Iterable[Any], delimiter: str | None) -> str | None:
    """That of the cells that read only one way; without any, the custom of the format."""
    marks, has_comma = set[str](), False
    for cell in {cell for cell in cells if isinstance(cell, str)}:
        if "," in cell or ("." in cell and not ("." in marks and _POINTED.fullmatch(cell))):
            readings = _readings(cell)
            marks.update(readings if len(readings) == 1 else ())
            has_comma |= bool(readings) and "," in cell
    if not marks and not has_comma and delimiter != ";":
        return "."
    return marks.pop() if len(marks) == 1 else None


class Ambiguous(ValueError):
    """A cell is a number, but it is not clear which."""


def _readings(cell: str) -> dict[str, int | float]:
    """What a cell means under each decimal mark that fits it."""
    written = _GROUPING.sub("", fold(cell).replace("\N{MINUS SIGN}", "-"))
    readings: dict[str, int | float] = {}
    written = re.sub(r"^\(([\d.,]+)\)$", r"-\1", written)  # as accountants write a loss
    for mark, group in (".,", ",."):
        if len(written) < 100 and _WRITTEN[mark].fullmatch(written):
            readings[mark] = _number(written.replace(group, "").replace(mark, "."))
    return readings


def _number(plain: str) -> int | float:
    return int(plain) if plain.lstrip("+-").isdigit() else float(plain)


def one_of(known: Sequence[Any], numbers: Read) -> Read:
    """Reads a category in the spelling of the `known` ones. Any other stays as it is."""
    spelled = {fold(v): v for v in reversed(known) if isinstance(v, str)}
    spelled |= {v.strip(): v for v in reversed(known) if isinstance(v, str)}
    spelled |= {v: v for v in known}
    has_text = any(isinstance(value, str) for value in known)
    has_flags = any(isinstance(value, bool) for value in known)

    def read(cell: Any) -> Any:
        written = as_written(cell) or ""
        loose = fold(written)
        exact = cell if isinstance(cell, str) else written
        for key in (exact, written, loose, loose.rstrip(".\0")):
            if key in spelled:
                return spelled[key]
        if has_flags and loose in _ANSWERS:
            return _ANSWERS[loose]
        if not has_text:
            return cell if isinstance(cell, date) else numbers(cell)
        return text(cell)

    return read
