"""A cheap guess at how safe a choice is, so that the model is only asked about promising ones."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil.disclosure.donors import BINS, Donors


class SafetyGuess:
    """The decision's lead as a sum: a constant, and an effect for each donated value's bin."""

    def __init__(self, donors: Donors, confidence: float) -> None:
        self._cells = donors.bins + BINS * np.arange(donors.bins.shape[1], dtype=np.int32)
        self._risk = 1 - confidence
        self._designs: list[sparse.csr_matrix] = []
        self._leads: list[Floats] = []
        self._effects = np.zeros(BINS * donors.bins.shape[1] + 1)

    def learn(self, choices: Flags, givers: Ints, leads: Floats) -> None:
        """Fit again with these hybrids added."""
        usable = np.isfinite(leads)
        rows, features = np.nonzero(~choices[usable])
        cells = self._cells[givers[usable][rows], features]
        shape = (usable.sum(), len(self._effects) - 1)
        self._designs.append(sparse.csr_matrix((np.ones(len(rows)), (rows, cells)), shape))
        self._leads.append(leads[usable])
        known = np.concatenate(self._leads)
        design = sparse.hstack([sparse.vstack(self._designs), np.full((len(known), 1), 5.0)], "csr")
        self._effects = lsqr(design, known, damp=1.0, iter_lim=25)[0]
        self._by_donor = self._effects[self._cells].astype(np.float32)

    def harm(self) -> Floats:
        """Per feature, how much withholding it can lower the lead."""
        return np.asarray(self._by_donor.std(axis=0) - self._by_donor.mean(axis=0))

    def safety(self, choices: Flags, chosen: Ints) -> Floats:
        """The lead that all but the riskiest few donors leave. A choice suffices if that is > 0."""
        withheld = (~choices).astype(np.float32)[:, :, None]
        leads = 5.0 * self._effects[-1] + (self._by_donor[chosen] @ withheld)[:, :, 0]
        edge = min(int(self._risk * chosen.shape[1] + 1e-9), chosen.shape[1] - 1)
        return np.asarray(np.sort(leads)[:, max(edge - 2, 0) : edge + 3].mean(axis=1))
