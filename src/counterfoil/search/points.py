"""The rows that people are told of. A batch keeps them as arrays, until someone reads one."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from counterfoil._arrays import Floats
from counterfoil._jit import Parts
from counterfoil.density import KDE, Coherence, RealismScorer
from counterfoil.model import Answers


class _Batch(NamedTuple):
    rows: Floats
    choices: Floats
    answers: Answers
    typicality: Floats
    log_densities: Floats  # NaN until read, as each takes a pass over the sample
    kde: KDE | None


@dataclass(slots=True, repr=False, eq=False)
class Point:
    """A row, with the answer of the user's own model."""

    _batch: _Batch
    _at: int
    confidence: float | None = None  # that it gets the outcome, where values are withheld

    @property
    def row(self) -> Floats:
        """Its features."""
        return np.asarray(self._batch.rows[self._at])

    @property
    def choices(self) -> Floats:
        """The same, followed by the choices that are no features."""
        return np.asarray(self._batch.choices[self._at])

    @property
    def answers(self) -> Answers:
        return self._batch.answers.take(slice(self._at, self._at + 1))

    @property
    def typicality(self) -> float:
        """The percentage of real rows that are less typical."""
        return float(self._batch.typicality[self._at])

    @property
    def log_density(self) -> float:
        known, kde = self._batch.log_densities, self._batch.kde
        if kde and np.isnan(known[self._at]):
            known[self._at] = kde.log_density(self.row[None])[0]
        return float(known[self._at])

    def retold(self, answers: Answers, typicality: float, confidence: float | None) -> "Point":
        """The same row with other measures. It keeps nothing of the batch or the sample."""
        measures = np.array([typicality]), np.array([self.log_density])
        own = _Batch(self.row[None], self.choices[None], answers, *measures, None)
        return Point(own, 0, confidence)

    def __reduce__(self) -> tuple[Any, ...]:
        """Other people's rows stay behind."""
        own = self.retold(self.answers, self.typicality, self.confidence)
        return Point, (own._batch, 0, self.confidence)


def locate(
    coherence: Coherence, scorers: Sequence[RealismScorer], chosen: Parts, answers: Answers
) -> list[list[Point]]:
    """For each fact, given its scorer and its rows."""
    rows = np.ascontiguousarray(chosen.whole[:, : len(scorers[0].fact)])
    # A whole percent, so that the bump around one lone row of the sample does not show.
    typicality = np.floor(coherence.typicality(chosen.like(rows), scorers))
    unread = np.full(len(rows), np.nan)
    batch = _Batch(rows, chosen.whole, answers, typicality, unread, coherence.kde)
    return [[Point(batch, i) for i in range(*edges)] for edges in pairwise(chosen.edges)]
