"""What a foil needs beyond the outcome, if it is to last: a margin, and no spike to stand on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from counterfoil._arrays import Floats
from counterfoil._jit import by_reference, copy, differs, jit_each, jit_inner
from counterfoil.model import Answers, Goal
from counterfoil.model.decision import NO_LABEL
from counterfoil.moves.legal import Moves, apply, permits, snap
from counterfoil.search.additive import read
from counterfoil.search.leanings import Leanings
from counterfoil.search.responses import CURVES, Contrast, Responses, height, lowest
from counterfoil.search.surrogate import Surrogate
from counterfoil.table import Sample

FURTHER = (0.12, 0.28, 0.45, 0.6)  # shares of their change by which numbers are tried further out
_SMALL = 0.5  # in MADs: a smaller change goes as much further as one of this size
_NEIGHBOURS = 10  # pairs of classes that are fitted at set-up; others are at their first use


@by_reference
class Guide(NamedTuple):
    """What is known of the model's noise, for one contrast."""

    contrast: Contrast
    surrogate: Surrogate
    responses: Responses
    disagreement: float = 0.0  # as `Noise` has it


@dataclass(frozen=True)
class Noise:
    """Makes the guide for a goal. It keeps those that it has made, which depend on no query."""

    sample: Sample
    answers: Answers  # for the sample
    responses: Responses
    sample_size: int  # before it was cut down to the rows that the search uses
    disagreement: float = 0.0  # the deviation of a row's lead among the model and its rivals
    _guides: dict[tuple[Contrast, float, bool], Guide] = field(default_factory=dict, compare=False)
    _leanings: dict[tuple[Contrast, float], Leanings] = field(default_factory=dict, compare=False)

    def pulls(self, guide: Guide, facts: Floats) -> Floats:
        """The way in which each of a fact's numbers ought to go, as `Leanings` has it."""
        if (key := (guide.contrast, guide.surrogate.noise)) not in self._leanings:
            contrasts = guide.contrast.of(self.answers.logits)
            self._leanings[key] = Leanings.of(self.sample, guide.surrogate, contrasts)
        return self._leanings[key].at(facts, self.sample)

    def guide(self, goal: Goal, fact: Answers) -> Guide:
        logits, boundary = fact.logits[0], 0.0
        if goal.label == NO_LABEL:
            contrast = Contrast(1, 0) if goal.rising == self._rises_with_score else Contrast(0, 1)
        else:
            contrast = Contrast(goal.label, int(np.where(goal.ahead, logits, -np.inf).argmax()))
        if goal.label == NO_LABEL or goal.low > -np.inf:  # nearby boundaries share one fit
            own = contrast.of(fact.logits)[0] - goal.rate(fact)[1][0]
            marks = np.quantile(contrast.of(self.answers.logits), [0.1, 0.3, 0.5, 0.7, 0.9])
            boundary = float(np.float32(marks[np.abs(marks - own).argmin()]))
        return self._guide(contrast, boundary, goal.is_probability)

    @cached_property
    def blank(self) -> Guide:
        """A guide that knows nothing."""
        return Guide(Contrast(1, 0), Surrogate.flat(self.sample.matrix.shape[1]), self.responses)

    def reread(self, answers: Answers) -> "Noise":
        """For the sample's answers once more labels are known, which no row has."""
        more = answers.logits.shape[1] - len(self.responses.logits)
        logits = np.pad(self.responses.logits, ((0, more), (0, 0), (0, 0)))
        return replace(self, answers=answers, responses=self.responses._replace(logits=logits))

    def fit_neighbours(self, is_odds: bool) -> None:
        """Of many classes, fit those that border on each other now, so that no person waits."""
        if self.answers.logits.shape[1] > 2:
            pairs = np.sort(np.argsort(self.answers.logits, axis=1)[:, -2:]).tolist()
            for pair, _ in Counter(map(tuple, pairs)).most_common(_NEIGHBOURS):
                self._guide(Contrast(*pair), 0.0, is_odds)

    def _guide(self, contrast: Contrast, boundary: float, is_odds: bool) -> Guide:
        if (key := (contrast, boundary, is_odds)) not in self._guides:
            # One fit serves both directions, and is the same whichever is asked for first.
            up, down = sorted([contrast, Contrast(contrast.other, contrast.wanted)], reverse=True)
            at = boundary if contrast == up else -boundary
            # Fewer digits, as the fit would blow up round-off that depends on the machine.
            logits = self.answers.logits.astype(np.float32).astype(float)
            # Rows that a third class wins say little about these two.
            weights = self.sample.weights * np.exp(
                logits[:, [*up]].max(axis=1) - logits.max(axis=1)
            )
            weights = (weights + 1e-12) * self.sample_size / self.sample.weights.sum()
            rising, falling = Surrogate.fit(self.sample, up.of(logits), weights, at, is_odds)
            shared = self.responses, self.disagreement
            self._guides[up, at, is_odds] = Guide(up, rising, *shared)
            self._guides[down, -at, is_odds] = Guide(down, falling, *shared)
        return self._guides[key]

    @cached_property
    def _rises_with_score(self) -> bool:
        scores, contrasts = self.answers.scores[:, -1], Contrast(1, 0).of(self.answers.logits)
        return bool(contrasts[scores.argmax()] >= contrasts[scores.argmin()])


@jit_inner
def doubts(guide: Guide, moves: Moves, row: Floats, gain: float) -> tuple[float, float]:
    """How much of a row's `gain` on the fact the surrogate lacks, and the dips just beyond it."""
    surrogate, contrast, dips = guide.surrogate, guide.contrast, 0.0
    for j in range(moves.features):
        x = row[j]
        if differs(x, moves.fact[j]):
            gain -= read(surrogate.knots, surrogate.heights, j, x)
            gain += read(surrogate.knots, surrogate.heights, j, moves.fact[j])
            if not moves.is_category[j]:
                end = _further(moves, j, x, FURTHER[-1])
                beyond = lowest(guide.responses, contrast, CURVES, j, x, end)[0]
                dips += max(height(guide.responses, contrast, CURVES, j, x) - beyond, 0.0)
    return gain, dips


@jit_inner
def _further(moves: Moves, j: int, x: float, share: float) -> float:
    """A changed number, taken further, as far as a person might go."""
    change = x - moves.fact[j]
    if moves.is_category[j] or not abs(change) > 0:
        return x
    step = np.sign(change) * share * max(abs(change), _SMALL * moves.distance.scales[j])
    return float(min(max(x + step, min(moves.widest[0, j], x)), max(moves.widest[1, j], x)))


def further(moves: Sequence[Moves], rows: Floats) -> Floats:
    """For each fact's row, some rows in which all its changed numbers go ever further."""
    _go_further(moves, rows, found := np.empty((len(rows), len(FURTHER), rows.shape[1])))
    return found


@jit_each
def _go_further(moves: Moves, row: Floats, rows: Floats) -> None:
    """The numbers stop at round values."""
    for i in range(len(rows)):
        for j in range(len(row)):
            x = rows[i, j] = _further(moves, j, row[j], FURTHER[i])
            if differs(x, row[j]):
                side = 1 if x > row[j] else -1
                rows[i, j] = snap(moves, j, x, side)
                if side * (x - rows[i, j]) > 0 and moves.subjects[j] >= 0:  # past the last of those
                    rows[i, j] = np.rint(x) if moves.is_whole[j] else x
        apply(moves, rows[i])
        for j in range(moves.features):  # what follows may go no further than the limits
            if moves.follows[j] and not permits(moves, j, rows[i, j]):
                copy(rows[i - 1] if i else row, rows[i])
