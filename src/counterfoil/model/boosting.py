"""A boosted model's trees, read from LightGBM, XGBoost or scikit-learn, as bit masks.

The leaves of a tree are numbered from left to right. A split that sends a row to the right rules
out the leaves on its left, and the row ends in the first leaf that no split rules out. So each
column gives one mask per tree, and the masks of any mix of rows combine with AND.

What is read here is only a guess at the model. Whoever uses it confirms it with the model itself.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from counterfoil._arrays import Cells, Floats, Ints
from counterfoil.model.adapters import Pipeline
from counterfoil.model.blackbox import BlackBox

_MOST_LEAVES = 64  # the bits of a mask
_MOST_TREES = 2_000


class _Node(NamedTuple):
    column: int
    test: float | list[int]  # the highest value, or the categories, that go left
    missing_left: bool
    left: Any
    right: Any


_Tree = tuple[Any, Callable[[Any], _Node | float]]  # its root, and what reads a node or a leaf


@dataclass(frozen=True)
class BoostedTrees:
    """The splits by column, each with its tree and the leaves that remain if a row goes right."""

    splits: dict[int, list[tuple[int, _Node, int]]]
    leaves: Floats  # per tree, their values
    precision: type  # in which the library compares
    absent: float  # what a sparse matrix's absent cell means

    @classmethod
    def read(cls, box: BlackBox) -> Self | None:
        """None for any other model, and for too many or too large trees."""
        model = box.adapter.last.model if isinstance(box.adapter, Pipeline) else box.model
        module = type(model).__module__
        reader = next((own for start, own in _READERS.items() if module.startswith(start)), None)
        try:
            trees = list(reader(model)) if reader else []
        except (AttributeError, KeyError):  # no trees, or in a layout of another version
            return None
        splits: dict[int, list[tuple[int, _Node, int]]] = {}
        leaves = np.zeros((len(trees), _MOST_LEAVES))

        def visit(tree: int, key: Any, first: int) -> int:
            """Number the leaves under a node from `first`, and return the next number."""
            node = trees[tree][1](key)
            if not isinstance(node, _Node):
                leaves[tree, first] = node
                return first + 1
            middle = visit(tree, node.left, first)
            remaining = ~((1 << middle) - (1 << first)) % 2**_MOST_LEAVES
            split = tree, node._replace(left=None, right=None), remaining
            splits.setdefault(node.column, []).append(split)
            return visit(tree, node.right, middle)

        if not 0 < len(trees) <= _MOST_TREES:
            return None
        try:
            for tree, (root, _) in enumerate(trees):
                visit(tree, root, 0)
        except (IndexError, RecursionError):  # too many leaves
            return None
        precision = np.float32 if reader in (_xgboost, _classic) else np.float64
        return cls(splits, leaves, precision, np.nan if reader is _xgboost else 0.0)

    def numbers(self, prepared: Any) -> Floats:
        """Rows as the trees see them, from what the model's last step takes."""
        if sparse.issparse(prepared):
            cells, dense = prepared.tocoo(), np.full(prepared.shape, self.absent)
            dense[cells.row, cells.col] = cells.data
            return np.asarray(dense.astype(self.precision), float)
        frame = pd.DataFrame(prepared.to_pandas() if hasattr(prepared, "to_pandas") else prepared)
        columns = [
            own.cat.codes.where(own.notna()) if own.dtype == "category" else own
            for _, own in frame.items()
        ]
        numbers = [own.to_numpy(self.precision, na_value=np.nan) for own in columns]
        return np.asarray(np.column_stack(numbers), float)

    def masks(self, rows: Floats, columns: Ints) -> Cells:
        """Per row and tree, the leaves that the splits on these columns leave open."""
        masks = np.full((len(self.leaves), len(rows)), 2**_MOST_LEAVES - 1, np.uint64)
        for column in columns.tolist():
            values = np.ascontiguousarray(rows[:, column])
            is_missing = np.isnan(values)
            for tree, node, remaining in self.splits.get(column, ()):
                is_set = isinstance(node.test, list)
                goes_left = np.isin(values, node.test) if is_set else values <= node.test
                goes_left[is_missing] = node.missing_left
                masks[tree, ~goes_left] &= np.uint64(remaining)
        return masks.T


def _lightgbm(model: Any) -> Iterator[_Tree]:
    def read(node: dict[str, Any]) -> _Node | float:
        if "split_feature" not in node:
            return float(node["leaf_value"])
        test, missing_left = node["threshold"], node["default_left"]
        if node["decision_type"] == "==":
            test, missing_left = [*map(int, str(test).split("||"))], False
        elif node["missing_type"] == "None":  # it takes a gap for 0
            missing_left = test >= 0
        children = node["left_child"], node["right_child"]
        return _Node(node["split_feature"], test, missing_left, *children)

    for tree in getattr(model, "booster_", model).dump_model()["tree_info"]:
        yield tree["tree_structure"], read


def _xgboost(model: Any) -> Iterator[_Tree]:
    booster = model.get_booster() if hasattr(model, "get_booster") else model
    trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
    if (best := booster.attr("best_iteration")) and (
        booster is not model or booster.attr("scikit_learn")
    ):
        trees = trees[: int(best) + 1]
    for tree in trees:

        def read(k: int, tree: dict[str, Any] = tree) -> _Node | float:
            left, right = tree["left_children"][k], tree["right_children"][k]
            column, cut = tree["split_indices"][k], np.float32(tree["split_conditions"][k])
            missing_left = bool(tree["default_left"][k])
            if left < 0:
                return float(cut)
            if k not in tree["categories_nodes"]:  # values under the cut go left
                return _Node(column, float(np.nextafter(cut, -np.inf)), missing_left, left, right)
            place = tree["categories_nodes"].index(k)
            start, size = tree["categories_segments"][place], tree["categories_sizes"][place]
            # The listed categories go right.
            return _Node(column, tree["categories"][start:][:size], not missing_left, right, left)

        yield 0, read


def _histogram(model: Any) -> Iterator[_Tree]:
    for stage in model._predictors:

        def read(k: int, nodes: Any = stage[0].nodes) -> _Node | float:
            keys = "feature_idx", "num_threshold", "missing_go_to_left", "left", "right"
            node = _Node(*(nodes[k][key].item() for key in keys))
            return float(nodes[k]["value"]) if nodes[k]["is_leaf"] else node

        yield 0, read


def _classic(model: Any) -> Iterator[_Tree]:
    for estimator in model.estimators_.ravel():

        def read(k: int, tree: Any = estimator.tree_) -> _Node | float:
            left, right = tree.children_left[k], tree.children_right[k]
            if left < 0:
                return float(tree.value[k, 0, 0])
            return _Node(int(tree.feature[k]), float(tree.threshold[k]), False, left, right)

        yield 0, read


_READERS = {  # by the start of the model's module
    "lightgbm": _lightgbm,
    "xgboost": _xgboost,
    "sklearn.ensemble._hist_gradient_boosting": _histogram,
    "sklearn.ensemble._gb": _classic,
}
