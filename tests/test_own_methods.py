"""A user's own method: the public check, and the finishing that it gets."""

import numpy as np
import pandas as pd
import pytest
from support import differences

import counterfoil as cf
from counterfoil.search import Proposal
from counterfoil.search.methods import METHODS
from counterfoil.testing import check_method


def nearest_row(problem):
    rows = problem.sample[:2_000]
    margins, _ = yield from problem.rate(rows)
    rows = rows[margins > 0]
    costs = np.nansum(np.abs(rows - problem.fact) / problem.strides, axis=1)
    return Proposal(rows[np.argsort(costs)], np.sort(costs))


@pytest.mark.parametrize("method", [*METHODS, nearest_row])
def test_each_method_keeps_the_contract(method):
    check_method(method)


def by_chance(problem):
    rows = np.random.default_rng().permutation(problem.sample)
    return Proposal(rows, np.zeros(len(rows)))


def by_global_seed(problem):
    np.random.seed(problem.seed % 1_000)  # noqa: NPY002
    return (yield from nearest_row(problem))


def sorting(problem):
    problem.sample.sort(axis=0)
    return (yield from nearest_row(problem))


def boasting(problem):
    return (yield from nearest_row(problem))._replace(exhaustive=True)


@pytest.mark.parametrize(
    ("method", "promise"),
    [
        (by_chance, "same answer"),
        (by_global_seed, "global generator"),
        (sorting, "leave the sample"),
        (boasting, "exhaustive"),
        (lambda problem: Proposal(problem.fact[None], np.zeros(1)), "find foils"),
    ],
)
def test_the_check_names_a_broken_promise(method, promise):
    with pytest.raises(AssertionError, match=promise):
        check_method(method)


def test_a_borrowed_row_is_rounded_and_pruned(explainer, model, loans, refused):
    best = explainer.explain_many(refused, "approved", method=nearest_row).best
    moved = differences(best, refused)
    assert len(best) >= 25 and (model.predict(best) == "approved").all()
    assert moved["income"].any() and not best["income"][moved["income"]].isin(loans["income"]).any()
    assert moved.sum(axis=1).mean() < 3


def test_a_verbatim_method_keeps_its_rows_and_costs(explainer, fact):
    def exact(problem):
        row = problem.fact.copy()
        row[explainer.features.index("income")] = 89_123.45
        return Proposal(row[None], np.array([7.0]))

    exact.verbatim = True
    (option,) = explainer.explain(fact, "approved", method=exact).options
    assert (option.values["income"], option.cost, option.durable) == (89_123.45, 7.0, None)


def test_a_method_can_prove_that_there_is_no_foil():
    data = pd.DataFrame({"cards": np.arange(100) % 5})

    def every_row(problem):
        return Proposal(np.arange(5.0)[:, None], np.zeros(5), exhaustive=True)

    explainer, target = cf.Explainer(lambda rows: rows["cards"] + 0.5, data), cf.Target(min=9)
    assert explainer.explain(data[:1], target, method=every_row).status == "impossible"
    assert explainer.explain(data[:1], target, method=nearest_row).status == "not_found"
