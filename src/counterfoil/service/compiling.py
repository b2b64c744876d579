"""Compiles the search before the first request, which would otherwise time out while it waits."""

from functools import cache
from importlib.util import find_spec

import numpy as np
import pandas as pd

from counterfoil.density.companions import callers
from counterfoil.explainer import Explainer, core_of
from counterfoil.model.structure.structure import Trees
from counterfoil.moves import Moves
from counterfoil.moves.legal import rounded
from counterfoil.moves.machine import ADD, operate
from counterfoil.search import Problem, Proposal
from counterfoil.search.exact import branching
from counterfoil.search.exact.leaves import Reach


@cache
def compile_search() -> None:
    """On a toy, as the user's model may be slow, and its cases may not take every path.

    numba keeps the code on disk, from where the workers load it.
    """
    rows = pd.DataFrame({"number": np.arange(40) % 8, "kind": ["a", "b"] * 20})
    toy = Explainer(lambda rows: rows["number"] > 5, rows, policy={"steps": 20})
    toy.explain(rows[:1], n=2)
    toy.explain(rows[:1], preferences={"features": {"number": {"immutable": True}}})
    toy.explain(rows[:1], method="foerster")
    toy.what_if(rows[:1], {"number": 7})
    core_of(toy).engine.coherence.clashes(toy.sample.matrix[0])  # which only an odd row needs
    (scorer,) = core_of(toy).engine.coherence.scorers(toy.sample.matrix[:1])
    callers(scorer, toy.sample.matrix[1], [0], [1])  # and this, one with a spare change
    action = {"size": {"max": 7}, "effects": {"number": "number + size"}, "price": "size"}
    toy.with_policy({"actions": {"add": action}}).explain(rows[:1])
    # A proposal with two changes that are needed and many to take back reaches all of the finish.
    wide = pd.DataFrame(np.random.default_rng(0).integers(10, size=(60, 7)), columns=[*"abcdefg"])
    both = Explainer(lambda rows: (rows["a"] > 4) & (rows["b"] > 4), wide, policy={"realism": 0})
    both.explain(dict.fromkeys(wide, 2), True)  # too many rows to try them all
    both.explain(dict.fromkeys(wide, 2), True, method=_all_at_once)
    both.minimize(dict.fromkeys(wide, 7))
    _compile_proofs(core_of(toy).engine.base.around(toy.sample.matrix[0]))


def _compile_proofs(moves: Moves) -> None:
    """Only a model that can be read gets there, and its library may not be installed."""
    none, zero = np.array([-1]), np.zeros(1)
    leaf = Trees(np.array([0]), none, none, none, zero, np.array([True]), zero[:, None])
    branches, _ = Reach(leaf, {}, np.zeros((1, 1))).branches({})
    first, ends, unmoved = np.array([0]), np.array([0, 1]), np.full(len(moves.fact), -1)
    lever = branching.Levers(first, ends, zero, zero, zero[None], np.array([False]), unmoved)
    branching.search(moves, lever, branches, zero, 1.0, np.inf)
    rounded(operate(ADD, zero, zero), 0.0, 1.0)


def _all_at_once(problem: Problem) -> Proposal:
    """Each choice at its highest, read as a user's own method would."""
    rows = np.array([[choice.values[-1] for choice in problem.choices]])
    return Proposal(rows, problem.cost(rows))


def _compile_for_pipelines() -> None:
    """A service compiles this part while it reads a pipeline. An image needs it in advance."""
    from sklearn.compose import make_column_transformer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    rows = pd.DataFrame({"number": np.arange(40) % 8, "kind": ["a", "b"] * 20})
    encoder = make_column_transformer((StandardScaler(), ["number"]), (OneHotEncoder(), ["kind"]))
    model = make_pipeline(encoder, LogisticRegression()).fit(rows, rows["number"] > 5)
    Explainer(model, rows).explain(rows[:1])


if __name__ == "__main__":  # the Dockerfile runs this
    compile_search()
    if find_spec("sklearn"):
        _compile_for_pipelines()
