"""A random forest, scored by walking its trees with several rows at once."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from counterfoil._arrays import Cells, Floats, Ints
from counterfoil.model.structure import trees as readers
from counterfoil.model.structure.ensemble import Ensemble
from counterfoil.model.structure.libraries import read_sum
from counterfoil.reasons.games import Trials, prepared_donors
from counterfoil.reasons.last_step import LastStep
from counterfoil.reasons.loops import sum_trees

_LANES = 16  # rows that go down a tree together


@dataclass(frozen=True)
class Forest(LastStep):
    """The nodes of all trees, as `sum_trees` takes them."""

    roots: Ints
    nodes: Cells
    values: Floats

    @classmethod
    def find(cls, trials: Trials) -> Self | None:
        """None unless the trees give the model's own scores."""
        box = trials.donors.engine.oracle.box
        model = read_sum(box, {"sklearn.ensemble._forest": readers.forest})
        if not model or (trees := model.trees).value.shape[1] != len(trials.mix):
            return None
        if not (prepared := prepared_donors(trials.donors, model.numbers)):
            return None
        nodes, values = _packed(trees, prepared[1].shape[1]), trials.mixed(trees.value)
        return cls(trials, *prepared, trees.roots, nodes, values / len(trees.roots)).proved()

    def scores(self, rows: Floats) -> Floats:
        sums, lanes = np.zeros(len(rows)), np.empty(_LANES, np.uint32)
        single = rows.astype(np.float32)  # as the forest reads them
        cells, limits = np.hstack([single, -single]).ravel(), self.nodes.view(np.float32)
        sum_trees(self.roots, self.nodes, limits, self.values, cells, lanes, sums)
        return sums


def _packed(trees: Ensemble, width: int) -> Cells:
    """A missing value is above no limit. Where it has to go right, the column is read negated."""
    is_turned, children = ~trees.missing_left, np.array([trees.left, trees.right])
    children = np.where(is_turned, children[::-1], children)
    children = np.where(trees.left < 0, np.arange(len(trees.left)), children)
    exact = np.where(is_turned, np.nextafter(-trees.threshold, -np.inf), trees.threshold)
    limits = exact.astype(np.float32)
    limits = np.where(limits > exact, np.nextafter(limits, np.float32(-np.inf)), limits)
    columns = np.maximum(trees.column, 0) + width * is_turned
    return np.column_stack([*children, columns, limits.view(np.uint32)]).astype(np.uint32).ravel()
