"""The kinds of feature, and how each one's cells become numbers.

In the matrix a number is itself, a date is days since 1970 and a category is the position of its
level. NaN is missing, however it was spelled. A category that is rare or new gets the code after
the last level. The matrix cannot spell those cells, and need not: no foil changes to one, and an
unchanged cell is always copied from the fact.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from counterfoil._arrays import Cells, Flags, Floats
from counterfoil.errors import DataError, SettingsError, suggest
from counterfoil.table.frames import objects

Columns: TypeAlias = Mapping[str, Cells]
_DAY = np.timedelta64(1, "D")
_EPOCH = np.datetime64("1970-01-01")


@dataclass(frozen=True)
class _Column:
    name: str

    @property
    def sources(self) -> tuple[str, ...]:
        """The columns of the user's frame that hold this feature."""
        return (self.name,)

    def _refuse(self, value: Any, wanted: str) -> DataError:
        value = value.item() if isinstance(value, np.generic) else value
        return DataError(f"Column {self.name!r} holds {value!r:.60}, which is not {wanted}.")


@dataclass(frozen=True)
class Number(_Column):
    whole: bool = False  # changed values stay whole
    bounds: tuple[float, float] | None = None  # of an integer dtype, which holds no fractions
    single: bool = False  # float32
    missing: tuple[Any, ...] = ()
    decimal: bool = False  # `decimal.Decimal`, as databases give money
    gap: Any = None  # the sample's commonest code for missing; None if that is an empty cell

    def read(self, columns: Columns) -> tuple[Floats, Columns]:
        """The matrix column, and the cells as the model will get them."""
        cells = columns[self.name]
        if cells.dtype == object:
            words = [word for word in self.missing if isinstance(word, str)]
            cells = np.where(pd.isna(cells) | pd.Index(cells).isin(words), np.nan, cells)
        try:
            raw = cells.astype(float)
        except (TypeError, ValueError, OverflowError):
            wrong = next(cell for cell in cells if not _is_number(cell))
            raise self._refuse(wrong, "a number. Correct it, or leave it empty") from None
        if self.single:  # as it is written, so that 0.1 is the same value in both precisions
            raw = raw.astype(np.float32).astype(str).astype(float)
        if np.isinf(raw).any():
            raise self._refuse(raw[np.isinf(raw)][0], "finite. Correct it, or leave it empty")
        if self.bounds and (odd := _misfits(raw, *self.bounds)).any():
            wanted = "a whole number that the sample's dtype holds"
            advice = "Round it, or give the sample's column a float dtype"
            raise self._refuse(raw[odd][0], f"{wanted}. {advice}")
        codes = [code for code in self.missing if not isinstance(code, str)]
        values = np.where(np.isin(raw, codes), np.nan, raw) if codes else raw
        return values, {self.name: self._cells(raw)}

    def write(self, codes: Floats, moved: Flags, own: Columns) -> None:
        """Overwrite the `moved` cells of `own` with what `codes` stand for."""
        own[self.name][moved] = self._cells(codes)

    def value(self, code: float) -> Any:
        """A code as a plain Python value."""
        if code != code:
            return None
        return int(code) if self.whole and code % 1 == 0 else float(code)

    def code(self, value: Any, key: str) -> float:
        """A value from the settings at `key`, as the matrix holds it."""
        if isinstance(value, str | date):
            raise SettingsError(f"{key}: {self.name!r} holds numbers, so {value!r} does not fit.")
        return float(value)

    def _cells(self, values: Floats) -> Cells:
        if not self.decimal:
            return values
        return objects([Decimal(repr(v)) if v == v else None for v in values.tolist()])


@dataclass(frozen=True)
class Date(_Column):
    unit: str = "us"
    zone: Any = None
    as_objects: bool = False  # `datetime.date`
    missing: tuple[Any, ...] = ()
    whole = True

    def read(self, columns: Columns) -> tuple[Floats, Columns]:
        cells = columns[self.name]
        times = self._times(cells)
        if (unread := times.isna() & ~pd.isna(cells)).any():
            raise self._refuse(cells[unread][0], "a date. Write it like 2024-01-31")
        local = times.tz_localize(None)
        codes = (local.to_numpy() - _EPOCH) / _DAY
        if self.missing:
            codes[times.isin(self._times(objects(self.missing)))] = np.nan
        return codes, {self.name: self._cells(times)}

    def write(self, codes: Floats, moved: Flags, own: Columns) -> None:
        own[self.name][moved] = self._cells(
            self._times(_EPOCH + np.round(codes).astype(int) * _DAY)
        )

    def value(self, code: float) -> Any:
        return None if code != code else (_EPOCH + int(np.floor(code)) * _DAY).item()

    def code(self, value: Any, key: str) -> float:
        try:
            return float((np.datetime64(date.fromisoformat(str(value))) - _EPOCH) / _DAY)
        except ValueError:
            raise SettingsError(
                f"{key}: {self.name!r} holds dates, so write {value!r} like 2024-01-31."
            ) from None

    def _times(self, cells: Cells) -> pd.DatetimeIndex:
        aware = cells.dtype == object and any(getattr(c, "tzinfo", None) for c in cells)
        times = pd.to_datetime(cells, errors="coerce", format="ISO8601", utc=aware)
        if times.tz is not None:
            return times.tz_convert(self.zone).as_unit(self.unit)
        summer = np.zeros(len(times), bool)
        return times.tz_localize(self.zone, summer, "shift_forward").as_unit(self.unit)

    def _cells(self, times: pd.DatetimeIndex) -> Cells:
        if self.as_objects:
            return objects([None if pd.isna(day) else day for day in times.date])
        return np.array(times.tz_convert(None) if self.zone else times)


@dataclass(frozen=True)
class Category(_Column):
    """An identifier is a category without levels: every value is the fact's own."""

    levels: tuple[Any, ...] = ()
    ordered: bool = False
    hidden: frozenset[int] = frozenset()  # rare levels that only hold their place in the order
    missing: tuple[Any, ...] = ()
    blank: Any = field(default=np.nan, compare=False)  # how the sample spells an empty cell
    gap: Any = None  # its commonest word for missing; None if that is an empty cell

    @cached_property
    def offered(self) -> list[int]:
        """The codes of the levels that may be proposed or listed."""
        return [code for code in range(len(self.levels)) if code not in self.hidden]

    def read(self, columns: Columns) -> tuple[Floats, Columns]:
        raw = columns[self.name].astype(object)
        absent = pd.isna(raw)
        other = len(self.levels)
        try:
            codes = np.array([self._codes.get(cell, other) for cell in raw.tolist()], float)
        except TypeError:
            wrong = next(cell for cell in raw if cell.__hash__ is None or type(cell) is tuple)
            raise self._refuse(wrong, "a single value") from None
        known = codes < other
        raw[known] = self._levels[codes[known].astype(int)]
        raw[absent], codes[absent] = self.blank, np.nan
        if other and all(isinstance(v, bool) for v in self.levels):
            for cell in raw[codes == other]:
                if cell not in (True, False):
                    raise self._refuse(cell, "true or false")
        return codes, {self.name: raw}

    def write(self, codes: Floats, moved: Flags, own: Columns) -> None:
        own[self.name][moved] = self._levels[codes.astype(int)]

    def value(self, code: float) -> Any:
        return self.levels[int(code)] if code < len(self.levels) else None

    def code(self, value: Any, key: str) -> float:
        """NaN for a spelling of missing. A rare level is as unknown as one that does not exist."""
        code = self._codes.get(
            value, self._codes.get(str(value), np.nan if value == "missing" else None)
        )
        if code is None or code in self.hidden:
            valid = suggest(value, [self.levels[i] for i in self.offered])
            raise SettingsError(f"{key}: {self.name!r} has no category {value!r}. {valid}")
        return code

    @cached_property
    def _levels(self) -> Cells:
        return objects(self.levels)

    @cached_property
    def _codes(self) -> dict[Any, float]:
        exact = {level: float(code) for code, level in enumerate(self.levels)}
        typed = {level: code for level, code in exact.items() if not isinstance(level, str)}
        as_text = {text: code for v, code in typed.items() for text in (str(v), str(v).lower())}
        return as_text | exact | dict.fromkeys(self.missing, np.nan)


@dataclass(frozen=True)
class OneHot(Category):
    """Dummy columns that together hold one category. A level after the last stands for all 0."""

    members: tuple[str, ...] = ()

    @property
    def sources(self) -> tuple[str, ...]:
        return self.members

    def read(self, columns: Columns) -> tuple[Floats, Columns]:
        raw = {name: Number(name).read(columns)[0] for name in self.members}
        dummies = np.column_stack(list(raw.values()))
        total = dummies.sum(axis=1)
        legal = np.isin(dummies, (0, 1)).all(axis=1) & (total <= 1)
        if not (legal | np.isnan(total)).all():
            raise DataError(
                f"The columns {', '.join(self.members)} encode one category, so they hold 0 or 1 "
                "and at most one of them is 1. Correct the row."
            )
        codes = np.where(total == 0, len(self.members), dummies.argmax(axis=1))
        return np.where(legal, codes, np.nan), raw

    def write(self, codes: Floats, moved: Flags, own: Columns) -> None:
        for code, name in enumerate(self.members):
            own[name][moved] = codes == code


Column: TypeAlias = Number | Date | Category


def _misfits(values: Floats, low: float, high: float) -> Flags:
    return np.asarray((values % 1 > 0) | (values < low) | (values > high))


def _is_number(cell: Any) -> bool:
    try:
        float(cell)
    except (TypeError, ValueError, OverflowError):
        return False
    return True
