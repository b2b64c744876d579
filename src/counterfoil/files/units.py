"""Numbers with a percent sign, a currency or a unit."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any
from unicodedata import normalize

from babel.numbers import is_currency

from counterfoil.files.cells import Ambiguous, Numbers, Percentage, is_number

PERCENT = "%"
_CURRENCY = r"[A-Z]{0,2}[$£¥\u20a0-\u20bf]"
_BARE = re.compile(r"[\d.,+-]*|\D*")
_SIGN = r"[+\-\N{MINUS SIGN}]?"
_WITH_UNIT = re.compile(
    rf"(?P<sign>{_SIGN})(?P<before>{_CURRENCY}|%|[A-Z]{{3}}(?= ))? ?"
    rf"(?P<number>{_SIGN}[.,]?\d(?:[\d.,'\N{{RIGHT SINGLE QUOTATION MARK}} ]*\d)?)(?:[.,]-)?"
    rf"(?P<gap> ?)(?P<after>(?:{_CURRENCY}|%|°?[^\W\d]+[23]?\.?)(?:/[^\W\d]+[23]?)?|sq\.? ?ft\.?)?"
)
# Any other letters need a space before them, as "12A" and "3rd" are names.
_ATTACHED = {"mg", "g", "kg", "lb", "mm", "cm", "m", "km", "ft", "m2", "m3", "ml", "h", "min"}
_ATTACHED |= {"yr", "mo", "kw", "kwh", "eur", "usd"}
_MULTIPLES = {"k", "thousand", "tsd", "teur", "mn", "mio", "mill", "million", "millionen", "bn"}
_MULTIPLES |= {"billion", "mrd", "hundred", "dozen", "lakh", "crore"}
_SAME = {"eur": "€", "euro": "€", "usd": "$", "us$": "$", "gbp": "£", "percent": PERCENT}


def split_unit(cell: Any) -> tuple[Any, str | None]:
    """A cell's number as it is written, and its unit in one spelling; else the cell and None."""
    if isinstance(cell, Percentage):
        return shifted(cell, 2), PERCENT
    if not isinstance(cell, str) or len(cell) > 100 or _BARE.fullmatch(cell):
        return cell, None
    written = " ".join(normalize("NFKC", cell).split())
    written = re.sub(r"^(\D*)\((.*)\)(\D*)$", r"-\1\2\3", written)  # as accountants write a loss
    if not (parts := _WITH_UNIT.fullmatch(written)) or (parts["before"] and parts["after"]):
        return cell, None
    if not (own := parts["before"] or parts["after"]):
        return cell, None
    unit = own.casefold().rstrip(".")
    unit = re.sub(r"(?<=\w\w)(s|(?<=jahr)e|(?<=monat)e|(?<=tag)e)$", "", unit)
    if parts["before"]:
        is_unit = not own.isalpha() or is_currency(own)
    else:
        is_unit = bool(parts["gap"]) or not unit.isalnum() or unit in _ATTACHED
    if not is_unit or unit in _MULTIPLES or own == "M" or not is_number(parts["number"]):
        return cell, None
    return parts["sign"] + parts["number"], _SAME.get(unit, unit)


def usual_unit(cells: Iterable[Any]) -> str | None:
    """A column's commonest unit. A mere word counts only if most of its numbers have a unit."""
    split = [split_unit(cell) for cell in cells]
    units = Counter(unit for _, unit in split if unit)
    if not units:
        return None
    unit = units.most_common(1)[0][0]
    bare = sum(is_number(cell) for cell, own in split if not own)
    return unit if not unit.isalpha() or unit in _ATTACHED or units.total() >= bare else None


def shifted(number: float, places: int) -> float:
    """With the decimal mark moved, which unlike 83.7 / 100 gives exactly 0.837."""
    return float(Decimal(str(number)).scaleb(places))


@dataclass(frozen=True)
class Amounts:
    """Reads a column's numbers, with its unit or without. Any other unit is a fault."""

    numbers: Numbers
    unit: str | None
    fractions: bool | None = False  # whether 83.7% is 0.837; None if nothing shows it

    def __call__(self, cell: Any) -> int | float | None:
        written, unit = split_unit(cell) if self.unit else (cell, None)
        if unit not in (None, self.unit):
            raise ValueError(f"is not in {self.unit!r} like the others. Convert it")
        if not (number := self.numbers(written)) or self.unit != PERCENT or self.fractions is False:
            return number
        if self.fractions and (unit or abs(number) <= 1):
            return shifted(number, -2) if unit else number
        raise Ambiguous(
            f"could be {number} or {shifted(number, -2)}. "
            + ("Say which the model takes with --percent" if unit else "Give it its % sign")
        )
