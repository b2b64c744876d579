import numpy as np
import pandas as pd
import pytest

import counterfoil as cf
from counterfoil.distance import Chain

PLAIN = {"realism": 0, "sparsity": 0}


def test_a_chain_worked_by_hand():
    # Rows: a, b, c, rare, missing. Each gains a ninth of its peak: (9, 3, 0) becomes (10, 4, 1).
    densities = np.array([[9, 3, 0], [9, 9, 9], [0, 0, 18], [0, 0, 0], [9, 0, 9]], float)
    chain = Chain.from_densities(densities, np.full(3, 1 / 3))
    expected = np.array([[10, 4, 1], [1, 1, 1], [1, 1, 10], [1, 1, 1], [10, 1, 10]], float)
    np.testing.assert_allclose(chain.transitions, expected / expected.sum(axis=1, keepdims=True))
    assert chain.typical == pytest.approx((2.75 + 11) / 2)  # the median of 2, 2, 2.75, 11, 11, 14

    routes = chain.routes(np.ones((5, 3), bool))
    # a -> c directly has 1/15; through b it has 4/15 x 1/3 = 4/45, which is likelier.
    np.testing.assert_allclose(routes.costs[0, 1:] * chain.typical, [15 / 4 - 1, 45 / 4 - 1])
    assert (routes.path(0, 2), routes.hops[0, 2]) == ([2], 1)  # the detour only sets the cost

    legal = np.ones((5, 3), bool)
    legal[2, 0] = False
    routes = chain.routes(legal)
    assert routes.costs[2, 0] * chain.typical == pytest.approx(12 * 3 - 1)
    assert (routes.path(2, 0), routes.hops[2, 0]) == ([1, 0], 2)


def test_the_chain_is_the_mean_density_after_swapping(loans):
    data = loans[["school", "income"]].iloc[:120]
    features = {"school": {"bandwidth": 0.1}, "income": {"bandwidth": 4_000}}
    chain = cf.Explainer(
        lambda rows: rows["income"], data, policy={"features": features}
    ).transitions("school")
    own = data[data["school"] == "none"]
    means = np.zeros(4)
    for i in own.index:
        others = cf.MixedKDE(data.drop(i), {"school": 0.1, "income": 4_000})
        means += np.exp(
            others.log_density(pd.DataFrame({"school": chain.columns, "income": own["income"][i]}))
        )
    smooth = means + means.max() / 9
    np.testing.assert_allclose(chain.loc["none"], smooth / smooth.sum(), rtol=1e-3)


def test_a_typical_change_costs_about_one_whatever_the_number_of_levels():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {"county": rng.integers(0, 418, 12_000).astype(str), "cellar": rng.random(12_000) < 0.5}
    )
    fact = {"county": "7", "cellar": False}
    for model in (lambda rows: rows["county"] == "8", lambda rows: rows["cellar"]):
        one, three = (
            cf.Explainer(model, data, policy={"beta": beta})
            .explain(fact, True, preferences=PLAIN)
            .options[0]
            .distance
            for beta in (1, 3)
        )
        assert 0.3 < one < 3
        assert three == pytest.approx(3 * one)


@pytest.mark.parametrize(
    ("name", "combine"),
    [("manhattan", lambda x: 2 * x + 1), ("euclidean", lambda x: np.sqrt(2 * x**2 + 1))],
)
def test_the_plain_distances(loans, name, combine):
    data = loans[["income", "home"]]
    explainer = cf.Explainer(
        lambda rows: (rows["income"] >= 60_000) & (rows["home"] == "own"), data
    )
    preferences = PLAIN | {"distance": name, "features": {"income": {"weight": 2}}}
    e = explainer.explain({"income": 30_000, "home": "rent"}, True, preferences=preferences)
    mad = (data["income"] - data["income"].median()).abs().median()
    assert e.options[0].distance == pytest.approx(combine(30_000 / mad))
    assert e.options[0].cost == pytest.approx(e.options[0].distance)


def test_knowledge_edits_the_chain(loans):
    data = loans[["home", "income"]].assign(
        home=loans["home"].mask(loans.index % 10 == 0, "no information")
    )

    def chain(**keys):
        policy = {"features": {"home": {"missing": ["no information"], **keys}}}
        return cf.Explainer(lambda rows: rows["income"], data, policy=policy).transitions("home")

    plain = chain()
    assert "no information" not in plain.columns
    edited = chain(
        reweight=[["rent", "own", 0.1]],
        frequencies={"no information": "observed", "own": {"own": 3, "rent": 1}},
    )
    shares = data["home"].value_counts().drop("no information")
    np.testing.assert_allclose(edited.loc["missing", shares.index], shares / shares.sum())
    assert edited.loc["own"].to_dict() == {"rent": 0.25, "own": 0.75, "parents": 0}
    odds = [table.loc["rent", "own"] / table.loc["rent", "rent"] for table in (plain, edited)]
    assert odds[1] == pytest.approx(odds[0] / 10)


def test_sample_weights_change_what_is_usual(loans):
    data, fact = loans[["home"]], {"home": "rent"}
    for favoured in ("own", "parents"):
        weights = np.where(data["home"] == favoured, 20, 1)
        explainer = cf.Explainer(lambda rows: rows["home"] != "rent", data, sample_weight=weights)
        assert explainer.explain(fact, True).foils["home"].tolist() == [favoured]
