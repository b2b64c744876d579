"""A cheap guess at how safe a choice is, so that the model is only asked about promising ones."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil.disclosure.donors import BINS, Donors

_CONSTANT = 5.0  # in place of 1, so that the fit shrinks the constant less than the effects


class SafetyGuess:
    """The decision's lead as a sum: a constant, and an effect for each donated value's bin."""

    harm: Floats  # per feature, how much withholding it can lower the lead

    def __init__(self, donors: Donors, confidence: float) -> None:
        self._cells = donors.bins + BINS * np.arange(donors.bins.shape[1], dtype=np.int32)
        self._risk = 1 - confidence
        self._design = sparse.csr_matrix((0, BINS * donors.bins.shape[1] + 1))
        self._leads: Floats = np.empty(0)

    def learn(self, choices: Flags, givers: Ints, leads: Floats) -> None:
        """Fit again with these hybrids added."""
        usable, width = np.isfinite(leads), self._design.shape[1]
        terms = np.pad(~choices[usable], ((0, 0), (0, 1)), constant_values=True)
        cells = np.pad(self._cells[givers[usable]], ((0, 0), (0, 1)), constant_values=width - 1)
        columns, starts = cells[terms], np.r_[0, terms.sum(axis=1).cumsum()]
        values = np.where(columns == width - 1, _CONSTANT, 1.0)
        added = sparse.csr_matrix((values, columns, starts), (len(terms), width))
        self._design = sparse.vstack([self._design, added], "csr")
        self._leads = np.r_[self._leads, leads[usable]]
        effects = lsqr(self._design, self._leads, damp=1.0, iter_lim=25)[0]
        self._constant = _CONSTANT * effects[-1]
        self._by_donor = effects[self._cells].astype(np.float32)
        self.harm = self._by_donor.std(axis=0) - self._by_donor.mean(axis=0)

    def safety(self, choices: Flags, chosen: Ints) -> Floats:
        """The lead that all but the riskiest few donors leave. A choice suffices if that is > 0."""
        withheld = (~choices).astype(np.float32)[:, :, None]
        leads = self._constant + (self._by_donor[chosen] @ withheld)[:, :, 0]
        edge = min(int(self._risk * chosen.shape[1] + 1e-9), chosen.shape[1] - 1)
        return np.asarray(np.sort(leads)[:, max(edge - 2, 0) : edge + 3].mean(axis=1))
