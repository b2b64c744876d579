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

_KEY_NAME = re.compile(
    r"(.* )?(id|uuid|guid|ssn|iban)|(row|customer|user|client|account) ?(id|no|nr|num|number)"
    r"|rownames?|index|unnamed \d+|pid|"
)
# These may also name a quantity, as in "education num" or "minutes on phone".
_LIKELY_KEY_NAME = re.compile(
    r"(.* )?(no|num|key|ref|reference|serial|mobile|tel|fax|msisdn|imei|passport|mrn|handy"
    r"|\w*(number|nummer|nr|phone|telefon))( ?\d)?|id .*"
)
_QUANTITY_NAME = re.compile(
    r"\b(ts|at|on|dt|day|days|ms|ns|us|net|sum|fee|tax|pay|rent|cap|lat|lon|lng|area|count|time"
    r"|times|value|worth|size|age|eur|usd|wert|zeit)\b|timestamp|date\b|datetime|epoch|unix|second"
    r"|minute|created|updated|income|salary|wage|earning|price|cost|amount|amt|balance|revenue"
    r"|sales|turnover|profit|debt|asset|saving|budget|spend|limit|total|volume|population|bytes"
    r"|distance|duration|itude|northing|easting|datum|einkommen|gehalt|preis|betrag|umsatz|kosten"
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
    known = cells[~pd.isna(cells)]
    if content in NUMERIC:
        return _are_key_numbers(words(name), known, content == "integer", is_code)
    try:
        distinct = len(pd.unique(known))
    except TypeError:  # lists and the like
        return True
    is_named = bool(_KEY_NAME.fullmatch(words(name))) and _is_varied(distinct, len(known))
    return is_named or distinct > _MAX_TEXTS or distinct > max(0.9 * len(known), _FEW)


def _is_varied(distinct: int, rows: int) -> bool:
    return distinct > max(rows / 2, MIN_ROWS) or distinct > MAX_LEVELS


def _are_key_numbers(name: str, known: Cells, are_integers: bool, is_code: bool) -> bool:
    numbers = known.astype(float)
    if not len(numbers) or (np.round(numbers) != numbers).any():
        return False
    distinct, counts = np.unique(known if are_integers else numbers, return_counts=True)
    distinct, is_quantity = distinct.astype(float), bool(_QUANTITY_NAME.search(name))
    if _KEY_NAME.fullmatch(name):
        if _is_varied(len(distinct), len(numbers)):
            return True
        # A person may have several rows.
        if not is_code and len(distinct) >= _FEW and np.median(counts) < MIN_ROWS:
            return True
    elif is_quantity:
        return False
    if np.abs(distinct).max() > MAX_EXACT:  # as floats, they have lost what would make them keys
        return are_integers
    if is_code or len(distinct) < _FEW:
        return False
    is_round = np.mean(distinct % 10 == 0) > 0.5
    if _KEY_NAME.fullmatch(name) or _LIKELY_KEY_NAME.fullmatch(name):
        is_long = np.median(distinct) >= 10_000 and not is_round
        return bool(is_long or len(distinct) > 0.95 * len(numbers))
    return not is_round and _look_issued(distinct[distinct > 0], counts[distinct > 0])


def _look_issued(distinct: Floats, counts: Ints) -> bool:
    """Whether sorted whole numbers were counted off, or drawn evenly from blocks of long ones."""
    if len(distinct) < _ENOUGH:
        return False
    low, middle, high = np.quantile(distinct, [0.05, 0.5, 0.95], method="nearest")
    if low < 10_000 or _are_times(low, high):
        return False
    # Measurements that lie close enough to have neighbours would also repeat.
    neighbours = (np.diff(distinct) == 1).sum()
    if neighbours >= _FEW and (counts > 1).sum() <= neighbours / 20:
        return True
    is_one_length = len(str(int(low))) == len(str(int(high)))
    fills_its_length = is_one_length and high > 5.5 * low
    is_long = middle >= 1e8 or (is_one_length and low >= 1e6) or (fills_its_length and low >= 1e5)
    return bool(is_long) and not _thin_out(distinct)


def _thin_out(distinct: Floats) -> bool:
    """Whether the outer tenth on either side is sparser than the middle, as measurements' are."""
    gaps, tenth = np.diff(distinct), len(distinct) // 10
    between_blocks = gaps > 100 * np.median(gaps)
    outer = np.where(between_blocks, 0, gaps)
    return bool(max(outer[:tenth].mean(), outer[-tenth:].mean()) > 2.2 * gaps[tenth:-tenth].mean())


def _are_times(low: float, high: float) -> bool:
    """Seconds, milliseconds or microseconds since 1970, or dates written like 20240131."""
    for unit in (1, 1e3, 1e6):
        # A run of less than a day would be a counter.
        is_recent = _EPOCH_SECONDS[0] <= low / unit and high / unit <= _EPOCH_SECONDS[1]
        if is_recent and (high - low) / unit >= 86_400:
            return True
    starts = (str(int(number))[:8] for number in (low, high))
    return all(re.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])", s) for s in starts)
