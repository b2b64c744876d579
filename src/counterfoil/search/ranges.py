"""The range over which a changed number works, with the rest of its foil fixed.

A reader takes a range as a promise. So it is tried at round values, and in between wherever the
model's response dips; and it ends early where a dip nearby is as deep as the margin.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from counterfoil._arrays import Floats, Ints
from counterfoil._jit import copy, first_at_least, jit_each, jit_inner
from counterfoil.moves.legal import Moves, apply, is_legal
from counterfoil.search.durability import Guide
from counterfoil.search.findings import ValidRange
from counterfoil.search.responses import CURVES, height, lowest

# Where a number is tried: shares of the round values between it and the fact, or the far end.
_INWARD = np.array([0.0, 0.05, 0.1, 0.16, 0.22, 0.29, 0.36, 0.44, 0.52, 0.62, 0.73, 0.86])
_OUTWARD = np.array([0.0, 0.03, 0.08, 0.18, 0.35, 0.6, 1.0])
_FAR = 3.0  # times the change or the MAD; nobody needs to know what works far beyond
_DOUBT = 1.0  # times the deepest dip, since this row's may be deeper than any curve's


class Trial(NamedTuple):
    """A foil with one number set further in, then further out."""

    feature: int
    rows: Floats
    needs: Floats  # the margin with which the range goes on; negative where it may not end
    inward: int  # how many rows are further in

    @classmethod
    def of_each(
        cls, moves: Sequence[Moves], guides: Sequence[Guide], foils: Floats, features: list[int]
    ) -> list[Self]:
        """One for each of these foils, which come once for each of their numbers."""
        needs, counts = np.empty((len(foils), 4 * len(_INWARD))), np.empty((len(foils), 2), int)
        rows = np.empty((*needs.shape, foils.shape[1]))
        _fill(moves, guides, foils, features, rows, needs, counts)
        return [
            cls(features[i], rows[i, :count], needs[i, :count], inward)
            for i, (inward, count) in enumerate(counts.tolist())
        ]

    def range(self, foil: Floats, margin: float, margins: Iterator[float]) -> ValidRange:
        """Around the foil's value, given its own margin. It takes one of `margins` for each row."""
        value, values = foil[self.feature], self.rows[:, self.feature].tolist()
        tried = list(zip(values, self.needs.tolist(), margins, strict=False))
        ends = []
        for side in (tried[: self.inward], tried[self.inward :]):
            end, least = value, margin
            for x, need, own in side:
                if (least := min(least, own)) <= max(need, 0):
                    break
                if need >= 0:
                    end, least = x, own
            ends.append(end)
        # A dip's place is somebody's own value, so only a round one is named.
        failures = (x for x, need, own in tried[self.inward :] if own <= 0 <= need)
        return ValidRange(min(ends), max(ends), next(failures, None))


@jit_each
def _fill(
    moves: Moves, guide: Guide, foil: Floats, j: int, rows: Floats, needs: Floats, counts: Ints
) -> None:
    """`counts` gets the number of rows that are further in, and of all."""
    own, first, stop = moves.fact[j], moves.first[j], moves.stop[j]
    count, inward, out = 0, 0, -1 if foil[j] < own else 1
    for side in (-out, out):
        beyond = np.nextafter(foil[j], side * np.inf)
        near = first_at_least(moves.grid, first, stop, beyond if side > 0 else foil[j]) - (side < 0)
        far = stop - 1 if side > 0 else first
        if side != out and own == own:
            edge = own if side > 0 else np.nextafter(own, np.inf)
            far = first_at_least(moves.grid, first, stop, edge) - (side > 0)
        elif own == own:
            reach = max(_FAR * abs(foil[j] - own), _FAR * moves.distance.scales[j])
            at = first_at_least(moves.grid, first, stop - 1, foil[j] + side * reach)
            far = at if (at - near) * side >= 0 else far
        last = foil[j]
        for share in _OUTWARD if side == out else _INWARD:
            at = near + int(share * (far - near))
            if (far - near) * side < 0 or moves.grid[at] == last:
                continue
            x = moves.grid[at]
            depth, where = _deepest_dip(guide, j, last, x) if j < moves.features else (0.0, 0.0)
            if depth > 0:
                copy(foil, rows[count])
                rows[count, j], needs[count] = where, -1.0
                apply(moves, rows[count])
                count += 1
            copy(foil, rows[count])
            rows[count, j], needs[count], last = x, _DOUBT * depth, x
            if not is_legal(moves, rows[count]):
                break
            count += 1
        inward = inward if side == out else count
    counts[0], counts[1] = inward, count


@jit_inner
def _deepest_dip(guide: Guide, j: int, a: float, b: float) -> tuple[float, float]:
    """How far any curve falls between `a` and `b` below both, and where."""
    responses, contrast, depth, where = guide.responses, guide.contrast, 0.0, np.nan
    for curve in range(CURVES):
        least, at = lowest(responses, contrast, curve, j, a, b)
        ends = min(
            height(responses, contrast, curve, j, a), height(responses, contrast, curve, j, b)
        )
        if ends - least > depth + 1e-6:
            depth, where = ends - least, at
    return depth, where
