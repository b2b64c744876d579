"""A cheap guess at how safe a choice is, so that the model is only asked about promising ones."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from counterfoil._arrays import Cells, Flags, Floats, Ints
from counterfoil._jit import jit
from counterfoil.disclosure.donors import BINS, Donors

_CONSTANT = 0.04  # its share of the ridge, so that the fit shrinks it less than the effects
_FIRST_STEPS, _LATER_STEPS = 12, 4  # of conjugate gradients; a later fit starts from the last


class SafetyGuess:
    """The decision's lead as a sum: a constant, and an effect for each donated value's bin."""

    harm: Floats  # per feature, how much withholding it can lower the lead

    def __init__(self, donors: Donors, confidence: float) -> None:
        self._cells = donors.bins + BINS * np.arange(donors.bins.shape[1], dtype=np.int32)
        self._risk = 1 - confidence
        self._effects = np.zeros(BINS * donors.bins.shape[1] + 1)  # the last is the constant
        self._ridge = np.r_[np.ones(len(self._effects) - 1), _CONSTANT]
        self._totals, self._counts = np.zeros((2, len(self._effects)))
        self._hybrids: list[tuple[Cells, Ints]] = []  # their terms, and where each one's start

    def learn(self, choices: Flags, givers: Ints, leads: Floats) -> None:
        """Fit again with these hybrids added, by ridge regression."""
        usable, size = np.isfinite(leads), len(self._effects)
        has = np.pad(~choices[usable], ((0, 0), (0, 1)), constant_values=True)
        cells = np.pad(self._cells[givers[usable]], ((0, 0), (0, 1)), constant_values=size - 1)
        terms, counts = cells[has].view(np.uint32), has.sum(axis=1)
        self._totals += np.bincount(terms, np.repeat(leads[usable], counts), size)
        self._counts += np.bincount(terms, minlength=size)
        steps = _LATER_STEPS if self._hybrids else _FIRST_STEPS
        self._hybrids.append((terms, np.r_[0, counts.cumsum()]))
        normal, scaling = (
            LinearOperator((size, size), product, dtype=float)
            for product in (self._normal, lambda x: x / (self._counts + self._ridge))
        )
        self._effects, _ = cg(
            normal, self._totals, self._effects, rtol=1e-9, maxiter=steps, M=scaling
        )
        self._by_donor = self._effects.astype(np.float32)[self._cells]
        self.harm = self._by_donor.std(axis=0) - self._by_donor.mean(axis=0)

    def safety(self, choices: Flags, chosen: Ints) -> Floats:
        """The lead that all but the riskiest few donors leave. A choice suffices if that is > 0."""
        withheld = (~choices).astype(np.float32)[:, :, None]
        leads = self._effects[-1] + (self._by_donor[chosen] @ withheld)[:, :, 0]
        edge = min(int(self._risk * chosen.shape[1] + 1e-9), chosen.shape[1] - 1)
        return np.asarray(np.sort(leads)[:, max(edge - 2, 0) : edge + 3].mean(axis=1))

    def _normal(self, effects: Floats) -> Floats:
        product = np.asarray(self._ridge * effects)
        for terms, starts in self._hybrids:
            _add_normal(terms, starts, effects, product)
        return product


@jit
def _add_normal(terms: Cells, starts: Ints, effects: Floats, product: Floats) -> None:
    """Add `X.T @ X @ effects`, where a row of X is 1 at a hybrid's terms and else 0."""
    for i in range(len(starts) - 1):
        own, total = terms[starts[i] : starts[i + 1]], 0.0
        for at in range(len(own)):
            total += effects[own[at]]
        for at in range(len(own)):
            product[own[at]] += total
