"""Shapley values and principal reasons."""

import sys
from itertools import combinations
from math import factorial

import numpy as np
import pandas as pd
import pytest
import shap
from matplotlib import pyplot
from support import Spy, chance, make_loans

import counterfoil as cf
from counterfoil.disclosure import to_shap


def enumerate_shapley(function, fact, background, players):
    """The definition, with nothing of Counterfoil's in it."""
    count, worth = len(players), {}
    for size in range(count + 1):
        for members in combinations(players, size):
            own = {name: fact[name] for player in members for name in players[player]}
            worth[frozenset(members)] = function(background.assign(**own)).mean()
    return pd.Series(
        {
            player: sum(
                factorial(len(s)) * factorial(count - len(s) - 1) * (worth[s | {player}] - before)
                for s, before in worth.items()
                if player not in s
            )
            / factorial(count)
            for player in players
        }
    )


def tangled(rows):
    a = np.nan_to_num(rows.to_numpy(float), nan=2.0)
    return (
        np.tanh(a[:, 0] * a[:, 1] + a[:, 2]) + a[:, 3] * (a[:, 4] > 0) * a[:, 5] + a[:, 6:].max(1)
    )


def numbers(rows, columns):
    values = np.random.default_rng(1).normal(size=(rows, columns))
    return pd.DataFrame(values, columns=[f"x{j}" for j in range(columns)])


def test_ten_features_with_gaps_equal_the_enumeration():
    data = numbers(60, 10).mask(lambda rows: rows > 1.4)
    fact = data.iloc[3].copy().mask(data.columns == "x2")
    values = cf.Explainer(tangled, data).attributions(fact)
    expected = enumerate_shapley(tangled, fact, data, {name: [name] for name in data})
    np.testing.assert_allclose(values, expected, atol=1e-8)
    assert values.attrs["exact"] and values.attrs["background"] == 60
    assert values.sum() + tangled(data).mean() == pytest.approx(tangled(fact.to_frame().T)[0])


def test_they_equal_shaps_and_need_no_shap(monkeypatch):
    data = numbers(40, 7)
    oracle = shap.KernelExplainer(lambda rows: tangled(pd.DataFrame(rows)), data.to_numpy())
    expected = oracle.shap_values(data.iloc[0].to_numpy(), nsamples=2**7, l1_reg=False)
    monkeypatch.setitem(sys.modules, "shap", None)
    values = cf.Explainer(tangled, data).attributions(data.iloc[0])
    np.testing.assert_allclose(values, expected, atol=1e-8)


def test_shap_can_plot_them(explainer, loans):
    each = [explainer.attributions(loans.iloc[i], background=30) for i in range(6)]
    one = to_shap(each[0])
    assert one.base_values + one.values.sum() == pytest.approx(each[0].attrs["output"])
    pyplot.figure()  # shap draws on the current one, which may be another test's
    labels = shap.plots.waterfall(one, show=False).figure.axes[0].get_yticklabels()
    assert any(f"{loans['home'][0]} = home" in label.get_text() for label in labels)
    for plot in (shap.plots.bar, shap.plots.beeswarm):
        pyplot.figure()
        assert "income" in str(plot(to_shap(each), show=False).get_yticklabels())
    pyplot.close("all")
    with pytest.raises(cf.DataError, match="differ in their features"):
        to_shap([each[0], each[1].drop("age")])


def test_more_features_are_estimated_closely_and_still_add_up():
    data = numbers(40, 11)
    values = cf.Explainer(tangled, data).attributions(data.iloc[0])
    expected = enumerate_shapley(tangled, data.iloc[0], data, {name: [name] for name in data})
    assert not values.attrs["exact"]
    assert np.abs(values - expected).sum() < 0.01 * np.abs(expected).sum()
    assert values.sum() == pytest.approx(expected.sum())


def test_a_group_is_one_player():
    data = make_loans(300)
    groups = {"money": ["income", "debt"], "schooling": ["school", "school_years"]}
    explainer = cf.Explainer(chance, data, policy={"groups": groups})
    values = explainer.attributions(data.iloc[0], groups=True)
    alone = {name: [name] for name in ["age", "sex", "job_years", "home", "guarantor"]}
    expected = enumerate_shapley(chance, data.iloc[0], data, groups | alone)
    np.testing.assert_allclose(values[expected.index], expected, atol=1e-8)
    assert values.equals(explainer.attributions(data.iloc[0], groups=groups))
    with pytest.raises(cf.SettingsError, match="'debt' is in two groups"):
        explainer.attributions(data.iloc[0], groups=groups | {"owed": ["debt"]})


def test_dummies_are_one_feature_and_the_label_can_be_chosen(loans):
    data = pd.get_dummies(loans[["income", "home"]])
    explainer = cf.Explainer(lambda r: 0.2 + 0.5 * r["home_own"].to_numpy(float), data)
    fact = data[data["home_own"]].iloc[0]
    values = explainer.attributions(fact)
    assert list(values.index) == ["income", "home"]
    assert values["home"] == pytest.approx(0.5 * (1 - data["home_own"].mean()), abs=0.002)
    np.testing.assert_allclose(explainer.attributions(fact, outcome=0), -values, atol=1e-9)


def test_a_large_background_is_chunked_and_reported():
    data, spy = make_loans(200_000), Spy(chance)
    explainer = cf.Explainer(spy, data)
    spy.calls.clear()
    values = explainer.attributions(data.iloc[0], background=10**6)
    assert values.attrs["background"] == 8_192
    assert max(map(len, spy.calls)) <= 20_000 < sum(map(len, spy.calls))
    assert values.attrs["base"] == pytest.approx(chance(data).mean(), abs=0.01)
    fewer = explainer.attributions(data.iloc[0], background=1_000)
    assert fewer.attrs["background"] == 1_000
    assert np.abs(fewer - values).sum() < 0.01 * np.abs(values).sum()


@pytest.mark.parametrize("extra", [0, 6])  # enumerated, and sampled
def test_a_budget_bounds_the_rows_and_keeps_the_picture(loans, extra):
    data = loans.assign(**{f"copy {k}": loans["age"] + k for k in range(extra)})
    explainer = cf.Explainer(spy := Spy(chance), data)
    full = explainer.attributions(data[:1])
    spy.calls.clear()
    rough = explainer.attributions(data[:1], budget=20_000)
    assert sum(map(len, spy.calls)) < 30_000
    assert (rough - full).abs().max() < 0.1 * full.abs().max()


def test_the_sample_weights_are_the_backgrounds():
    data, weights = numbers(50, 2), np.arange(1, 51)
    explainer = cf.Explainer(lambda r: 3 * r["x0"], data, sample_weight=weights)
    expected = 3 * (data["x0"][0] - np.average(data["x0"], weights=weights))
    assert explainer.attributions(data.iloc[0])["x0"] == pytest.approx(expected)


def test_withheld_values_are_not_needed(explainer, fact):
    values = explainer.attributions(fact.drop(columns="income"), withheld="income")
    assert "income" not in values
    assert values.equals(explainer.attributions(fact, withheld=["income"]))


def test_the_global_generator_is_left_alone():
    before = np.random.get_state()  # noqa: NPY002
    for columns in (7, 14):
        data = numbers(30, columns)
        cf.Explainer(tangled, data).attributions(data.iloc[0])
    np.testing.assert_equal(np.random.get_state(), before)  # noqa: NPY002


def test_reasons_speak_for_each_decision_whatever_the_batch(explainer, model, loans):
    facts = loans.iloc[:12]
    batch = explainer.reasons(facts, 3)
    assert set(model.predict(facts)) == {"approved", "refused"}
    for i, (reasons, decided) in enumerate(zip(batch, model.predict(facts), strict=True)):
        values = explainer.attributions(facts.iloc[i], outcome=decided, background=200)
        assert 1 <= len(reasons) <= 3
        assert values[reasons[0].feature] > values.max() - 0.03
        assert all(r.contribution > 0 and r.value == facts.iloc[i][r.feature] for r in reasons)
        alone = explainer.reasons(facts.iloc[[i]], 3)[0]
        assert [r.text for r in alone] == [r.text for r in reasons]


def test_reasons_use_the_policys_wording_even_where_no_foil_exists(loans):
    features = {
        "income": {"label": {"en": "your income", "de": "Ihr Einkommen"}, "unit": "€"},
        "debt": {"reason": "Debts are too high"},
    }
    locked = {name: features.get(name, {}) | {"immutable": True} for name in loans}
    policy = {"features": locked, "outcome": {"favourable": 1}}
    explainer = cf.Explainer(chance, loans, policy=policy)
    fact = loans.iloc[0].to_dict() | {"income": 12_000, "debt": 29_000}
    assert not explainer.explain(fact).found
    (reasons,) = explainer.reasons(fact, 2, preferences={"language": "de"})
    assert {r.text for r in reasons} == {
        "Ihr Einkommen: 12.000 € (zu niedrig)",
        "Debts are too high",
    }
    (favoured,) = explainer.reasons(fact | {"income": 90_000, "debt": 0}, 9)
    assert "debt: 0" in [r.text for r in favoured]


def test_reasons_for_a_number_go_either_way():
    data = numbers(200, 3)
    explainer = cf.Explainer(lambda r: 100 + 5 * r["x0"] - 9 * r["x1"], data)
    (reasons,) = explainer.reasons({"x0": 2, "x1": 2, "x2": 2})
    assert [r.text for r in reasons] == ["x1: 2 (lowers it)", "x0: 2 (raises it)"]
    cut = explainer.with_policy({"outcome": {"threshold": 100}})
    assert [r.feature for r in cut.reasons({"x0": 2, "x1": 2, "x2": 2})[0]] == ["x1"]
