"""Tells the columns that name a person or a record from those that measure something.

Both mistakes do harm: an identifier that is missed gets changed and saved, and a quantity that is
taken for one is never changed. So a name only counts with values that fit it, and values alone only
count where they lie as no measurement does.
"""

import re

import numpy as np
import pandas as pd

from counterfoil._arrays import Cells, Floats, Ints
from counterfoil.settings import Feature, words
from counterfoil.table.cells import MAX_EXACT

MIN_ROWS = 5  # a value that fewer rows share could point to a person
MAX_LEVELS = 1_000  # the most common are proposed; the rest are treated as rare
NUMERIC = ("integer", "floating", "mixed-integer-float", "decimal")  # as pandas infers them
TIMES = ("date", "datetime", "datetime64")

_MAX_TEXTS = 20_000  # more different ones are free text or keys
_FEW = 20  # so few different values may all be unique by chance
_ENOUGH = 50  # different values, to judge how they are spread
_THIN = 2.2  # times the usual gap: even spreads seldom reach it, and bell curves mostly do
_LONG = 10_000  # shorter numbers are only keys if their name says so

_KEY_NAME = re.compile(
    r"(.* )?(id|uuid|guid|ssn|iban)|(row|customer|user|client|account) ?(id|no|nr|num|number)"
    r"|rownames?|index|unnamed \d+|pid|"
)
# These may also name a quantity, as in "education num" or "minutes on phone".
_NUMBER_NAME = re.compile(r"(.* )?(no|nr)|.+ num|.+(number|nummer|nr)")
_CONTACT_OR_RECORD_NAME = re.compile(
    r"(.* )?(key|ref|reference|serial|mobile|tel|fax|msisdn|imei|passport|mrn|handy|e ?mail"
    r"|\w*phone|\w*telefon)( ?\d)?|id .*"
    r"|customer|client|patient|member|applicant|employee|account|policy|contract|invoice|card"
)
_QUANTITY_NAME = re.compile(
    r"\b(ts|at|on|dt|date|days?|ms|ns|us|net|sum|fee|tax|pay|rent|cap|lat|lon|lng|km|area|count"
    r"|times?|value|worth|size|age|eur|usd|wert|zeit)\b|timestamp|datetime|epoch|unix|seconds"
    r"|minutes|created|updated|income|salary|wage|earning|price|cost|amount|amt|balance|revenue"
    r"|sales|turnover|profit|debt|asset|saving|budget|spend|limit|total|volume|population|bytes"
    r"|distance|duration|mileage|itude|northing|easting"
    r"|datum|einkommen|gehalt|preis|betrag|umsatz|kosten"
)
# From 1990 to 2040, in seconds since 1970
_EPOCH_SECONDS = (631_152_000, 2_208_988_800)


def is_identifier(name: str, cells: Cells, feature: Feature, is_code: bool = False) -> bool:
    """Whether a column tells who or which a row is, rather than what it is like.

    Args:
        name: The column's name.
        cells: Its values in the sample.
        feature: What the policy says of it, which decides where it gives a kind or an order.
        is_code: Whether its numbers are known to be categories, such as postcodes.

    Returns:
        True for text that hardly repeats, and for whole numbers that are named like a key or
        look issued rather than measured.
    """
    if feature.kind or feature.order:
        return feature.kind == "identifier"
    content = pd.api.types.infer_dtype(cells)
    if content in TIMES:
        return False
    name, known = words(name), cells[~pd.isna(cells)]
    if content in NUMERIC:
        return _are_key_numbers(name, known, content == "integer", is_code)
    try:
        distinct = len(pd.unique(known))
    except TypeError:  # lists and the like
        return True
    if _KEY_NAME.fullmatch(name) and _is_varied(distinct, len(known)):
        return True
    if _suggests_key(name) and distinct >= _ENOUGH and not is_code:  # a person may have many rows
        return True
    return distinct > _MAX_TEXTS or distinct > max(0.9 * len(known), _FEW)


def _suggests_key(name: str) -> bool:
    return any(p.fullmatch(name) for p in (_KEY_NAME, _NUMBER_NAME, _CONTACT_OR_RECORD_NAME))


def _is_varied(distinct: int, rows: int) -> bool:
    return distinct > max(rows / 2, MIN_ROWS) or distinct > MAX_LEVELS


def _are_key_numbers(name: str, known: Cells, are_integers: bool, is_code: bool) -> bool:
    numbers = known.astype(float)
    if not len(numbers) or (np.round(numbers) != numbers).any():
        return False
    exact, counts = np.unique(known if are_integers else numbers, return_counts=True)
    distinct, is_round = exact.astype(float), np.mean(exact % 10 == 0) > 0.5
    if is_key_name := bool(_KEY_NAME.fullmatch(name)):
        if _is_varied(len(distinct), len(numbers)):
            return True
    elif _QUANTITY_NAME.search(name):
        is_numbering = _NUMBER_NAME.fullmatch(name) and np.median(distinct) >= _LONG
        if not is_numbering:  # as a "tax number" is
            return False
    if np.abs(distinct).max() > MAX_EXACT:  # floats this large have lost the digits of a key
        return are_integers and not is_round
    if is_code or len(distinct) < _FEW:
        return False
    if is_key_name and np.median(counts) < MIN_ROWS:  # a person may have several rows
        return True
    if _suggests_key(name):
        return _could_be_issued(distinct, counts, is_round)
    return not is_round and _look_issued(distinct[distinct > 0], counts[distinct > 0])


def _could_be_issued(distinct: Floats, counts: Ints, is_round: bool) -> bool:
    """Whether sorted whole numbers are long or never repeat, and do not trail off like counts."""
    low, middle, high = np.quantile(distinct, [0.05, 0.5, 0.95])
    is_long = middle >= _LONG and not is_round
    if not (is_long or counts.max() == 1):
        return False
    is_like_phone = (low >= 1e6 and high < 20 * low) or middle >= 1e8
    return bool(is_like_phone or len(distinct) < _ENOUGH or not _thin_ends(distinct)[1])


def _look_issued(distinct: Floats, counts: Ints) -> bool:
    """Whether sorted whole numbers were counted off, or drawn evenly from blocks of long ones."""
    if len(distinct) < _ENOUGH:
        return False
    low, middle, high = np.quantile(distinct, [0.05, 0.5, 0.95], method="nearest")
    if low < _LONG or _are_times(low, high):
        return False
    # Measurements that lie close enough to have neighbours would also repeat.
    neighbours = (np.diff(distinct) == 1).sum()
    if neighbours >= _FEW and (counts > 1).sum() <= neighbours / 20:
        return True
    is_one_length = len(str(int(low))) == len(str(int(high)))
    fills_its_length = is_one_length and high > 5.5 * low
    is_long = middle >= 1e8 or (is_one_length and low >= 1e6) or (fills_its_length and low >= 1e5)
    return bool(is_long) and not any(_thin_ends(distinct))


def _thin_ends(distinct: Floats) -> tuple[bool, bool]:
    """Whether the lowest and the highest tenth are sparser than the rest, as measurements' are."""
    gaps, tenth = np.diff(distinct), len(distinct) // 10
    within_blocks = np.where(gaps > 100 * np.median(gaps), 0, gaps)
    wide = _THIN * gaps[tenth:-tenth].mean()
    return within_blocks[:tenth].mean() > wide, within_blocks[-tenth:].mean() > wide


def _are_times(low: float, high: float) -> bool:
    """Seconds, milliseconds or microseconds since 1970, or dates written like 20240131."""
    for unit in (1, 1e3, 1e6):
        # A run of less than a day would be a counter.
        is_recent = _EPOCH_SECONDS[0] <= low / unit and high / unit <= _EPOCH_SECONDS[1]
        if is_recent and (high - low) / unit >= 86_400:
            return True
    starts = (str(int(number))[:8] for number in (low, high))
    return all(re.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])", s) for s in starts)
