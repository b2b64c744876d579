"""The rows that stand for the population."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil.errors import DataError
from counterfoil.table.alignment import aligned
from counterfoil.table.columns import Category
from counterfoil.table.frames import Table, as_table, count_rows
from counterfoil.table.identities import Identity, find_identities
from counterfoil.table.profile import Profile
from counterfoil.table.relations import Relation, find_relations
from counterfoil.table.schema import Schema

MAX_ROWS = 50_000  # more would make the set-up slower, and the estimates hardly better
MAX_CELLS = 3_000_000


def checked_weights(sample_weight: Any, rows: int) -> Floats:
    """A weight for each of the `rows`, or a `DataError` that says what is wrong with them."""
    if sample_weight is None:
        return np.ones(rows)
    try:
        weights = np.asarray(sample_weight, float)
    except (TypeError, ValueError):
        raise DataError("sample_weight must hold one number per row of the sample.") from None
    if weights.shape != (rows,):
        raise DataError(f"sample_weight has {weights.size} values for {rows} rows. Give one each.")
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise DataError("sample_weight must be finite, not negative, and not all zero.")
    return weights


def draw(data: Any, sample_weight: Any, rng: np.random.Generator) -> tuple[Table, Floats]:
    """Rows of `data` in random order, so that any first part is a sample too, and their weights."""
    index = data.index if isinstance(data, pd.DataFrame) else None
    weights = checked_weights(aligned(sample_weight, index, "sample_weight"), count_rows(data))
    most = min(MAX_ROWS, max(MAX_CELLS // max(data.shape[1], 1), 5_000))
    rows = rng.permutation(np.flatnonzero(weights))[:most]
    return replace(as_table(data, rows), is_sample=True), weights[rows]


@dataclass(frozen=True)
class Sample:
    """The sample as a matrix, with its weights and what it shows of each number."""

    schema: Schema
    matrix: Floats
    weights: Floats
    profiles: tuple[Profile, ...]  # blank for categories

    @classmethod
    def of(cls, schema: Schema, matrix: Floats, weights: Floats) -> Self:
        profiles = tuple(
            Profile(unlisted=not np.isin(values[values == values], column.offered).all())
            if isinstance(column, Category)
            else Profile.of(values, weights, getattr(column, "codes", ()))
            for column, values in zip(schema.columns, matrix.T, strict=True)
        )
        return cls(schema, matrix, weights, profiles)

    @cached_property
    def identities(self) -> list[Identity]:
        """The equations between columns that hold in these rows."""
        return find_identities(self.schema, self.matrix, self.profiles)

    @cached_property
    def relations(self) -> list[Relation]:
        """The orders and implications between columns that these rows keep."""
        return find_relations(self.schema, self.matrix, self.profiles, self.identities)

    def is_blank(self, row: Floats) -> Flags:
        """Which cells are missing, or hold a code among amounts."""
        return np.asarray((row != row) | (row[..., None] == self._codes).any(axis=-1))

    @cached_property
    def _codes(self) -> Floats:
        codes = np.full((len(self.profiles), max(len(p.codes) for p in self.profiles)), np.nan)
        for own, profile in zip(codes, self.profiles, strict=True):
            own[: len(profile.codes)] = profile.codes
        return codes

    def without_rare_values(self) -> Ints:
        """The rows that hold no rare category; all rows, if there are none."""
        rare = [len(getattr(column, "levels", ())) or np.nan for column in self.schema.columns]
        rows = np.flatnonzero(~(self.matrix == rare).any(axis=1))
        return rows if len(rows) else np.arange(len(self.matrix))
