"""How much margin a foil gets: by its price, by the kind of model, and by the rivals."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import counterfoil as cf
from counterfoil.explainer import core_of

ROWS = pd.DataFrame(np.random.default_rng(0).normal(50, 10, (4_000, 2)), columns=["a", "b"]).round(
    1
)
ONLY_A = {"features": {"b": {"immutable": True}}}


def linear(shift=0.0):
    return lambda rows: expit((rows["a"] + rows["b"] - 100) / 10 + shift)


def score(explainer, a):
    return explainer.explain({"a": a, "b": 50.0}, 1, preferences=ONLY_A).options[0].score


def test_a_foil_buys_more_margin_where_it_is_cheap():
    explainer, fact = cf.Explainer(linear(), ROWS), {"a": 45.0, "b": 50.0}
    cheap, dear = (
        explainer.explain(fact, 1, preferences=ONLY_A | {"sparsity": k}).options[0].score
        for k in (10, 0.1)  # the more a change costs at all, the less its size counts
    )
    assert cheap > dear > 0.5


def test_a_linear_models_foils_survive_stronger_regularisation():
    rng = np.random.default_rng(1)
    labels = rng.random(len(ROWS)) < linear(-1.5)(ROWS)
    model, shrunk = (LogisticRegression(C=c).fit(ROWS, labels) for c in (1, 1e-4))
    explainer, facts = cf.Explainer(model, ROWS), ROWS[~model.predict(ROWS)][:50]
    tight, usual = (
        shrunk.predict(explainer.explain_many(facts, True, preferences={"durability": d}).best)
        for d in (0, 1)
    )
    assert tight.mean() < 0.2 and usual.mean() > 0.8


@pytest.mark.parametrize("step", [0.01, 5.0])
def test_a_model_is_known_as_smooth_or_stepped_by_its_answers(step):
    explainer = cf.Explainer(lambda rows: linear()(rows // step * step), ROWS)
    assert core_of(explainer).engine.noise.responses.is_smooth == (step < 1)


def test_rivals_that_disagree_more_call_for_more_margin():
    def rivals(apart):  # all are milder than the model, so none has to be won over
        return [linear(apart), linear(apart / 2)]

    margins = [
        core_of(cf.Explainer(linear(), ROWS, rivals=rivals(apart))).engine.noise.disagreement
        for apart in (0.05, 0.5)
    ]
    assert margins[1] == pytest.approx(10 * margins[0], rel=0.05)
    stricter = cf.Explainer(linear(), ROWS, rivals=[linear(-0.6), linear(0.6)])
    assert score(stricter, 40.0) > expit(0.6) > score(cf.Explainer(linear(), ROWS), 40.0)


def test_a_foil_holds_when_a_number_goes_on_past_the_default_range():
    def chance(rows):  # advice on "a" ends at 78, and real values at 81
        return 0.2 + 0.6 * (rows["a"].between(70, 79) | (rows["b"] > 72))

    e = cf.Explainer(chance, ROWS).explain({"a": 50.0, "b": 40.0}, 1)
    assert e.changes["feature"].tolist() == ["b"]


def test_more_margin_does_not_make_another_option():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(50, 10, (3_000, 12)).round(1)).add_prefix("x")
    explainer = cf.Explainer(lambda x: expit((x - 50) @ (1 / np.arange(1, 13)) / 8), rows)
    facts = rows[(rows - 50) @ (1 / np.arange(1, 13)) < -8][:12]
    told = [[*map(_decisive, e.options)] for e in explainer.explain_many(facts, 1, n=6)]
    assert all(len(options) == 6 for options in told)
    assert np.mean([options[1:].count(options[0]) for options in told]) < 2


def _decisive(option):
    return {change.feature for change in option.changes if change.role == "decisive"}
