"""Principal reasons: true of the person, worded by the policy, and the same every time."""

import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, QuantileTransformer
from sklearn.tree import DecisionTreeClassifier
from support import Spy, chance, fit_pipeline, make_loans, merit
from xgboost import XGBClassifier

import counterfoil as cf
from counterfoil.disclosure import ProtectedReasonWarning
from counterfoil.model.blackbox import BlackBox
from counterfoil.reasons.games import ModelGame

pytestmark = pytest.mark.filterwarnings("ignore::counterfoil.disclosure.ProtectedReasonWarning")
FAVOURABLE = {"outcome": {"favourable": 1}}
FINE = {"amount": 10_000, "income": 60, "home": "own", "late": 0, "missed": 0}


@pytest.fixture(scope="module")
def applicants():
    rng, rows = np.random.default_rng(0), 1_000
    return pd.DataFrame(
        {
            "amount": rng.integers(1, 40, rows) * 1_000,
            "income": np.where(rng.random(rows) < 0.03, np.nan, rng.normal(55, 12, rows).round()),
            "home": rng.choice(["own", "rent", "boat"], rows, p=[0.5, 0.4, 0.1]),
            "late": rng.poisson(0.5, rows),
            "missed": rng.poisson(0.3, rows),
        }
    )


def lender(rows):
    """Very small loans are refused too, and so is someone who owns a home on a low income."""
    home = rows["home"].map({"own": 0.5, "rent": -0.5}).fillna(-5)
    home -= 7 * (rows["home"] == "own") * (rows["income"] < 30)
    amount = -rows["amount"] / 6_000 - 9 * (rows["amount"] < 2_000)
    total = rows["income"].fillna(-20) / 12 + amount + home - rows["late"] - rows["missed"]
    return 1 / (1 + np.exp(-total))


@pytest.fixture(scope="module")
def reasons(applicants):
    plain = cf.Explainer(lender, applicants, policy=FAVOURABLE)

    def reasons(policy, **values):
        return plain.with_policy(FAVOURABLE | policy).reasons(FINE | values)[0]

    return reasons


class TestWording:
    def test_a_single_text_is_only_used_where_it_is_true(self, reasons):
        features = {
            "amount": {"reason": "Amount too high", "reason_code": "A1"},
            "income": {"reason": "Income too low"},
            "home": {"reason": "No home of your own"},
        }

        def said(**values):
            return {r.feature: (r.text, r.code) for r in reasons({"features": features}, **values)}

        assert said(amount=39_000)["amount"] == ("Amount too high", "A1")
        assert said(amount=1_000)["amount"] == ("amount: 1,000 (too low)", None)
        assert said(income=31, late=3)["income"] == ("Income too low", None)
        assert said(income=None)["income"][0].startswith("income: ")
        assert said(home="boat")["home"][0] == "No home of your own"
        assert said(income=25)["home"][0] == "home: own"
        assert said(home="castle")["home"][0] == "home: castle"

    @pytest.mark.parametrize(
        ("values", "text", "code", "side"),
        [
            ({"amount": 39_000}, "Too much", "A", "high"),
            ({"amount": 1_000}, "Too little", 7, "low"),
            ({"income": None}, "No income given", None, "missing"),
            ({"home": "boat"}, "No fixed address", None, None),
        ],
    )
    def test_each_case_can_have_its_own(self, reasons, values, text, code, side):
        amount = {"reasons": {"high": "Too much", "low": "Too little"}, "reason_code": "A"}
        features = {
            "amount": amount | {"reason_codes": {"low": 7}},
            "income": {"reasons": {"missing": {"en": "No income given", "de": "Es fehlt"}}},
            "home": {"reasons": {"boat": "No fixed address"}},
        }
        first = reasons({"features": features}, **values)[0]
        assert (first.text, first.code, first.side) == (text, code and str(code), side)

    @pytest.mark.parametrize(
        "policy",
        [
            {"features": {name: {"reason": "Arrears"} for name in ("late", "missed")}},
            {"features": {name: {"reasons": {"high": "Arrears"}} for name in ("late", "missed")}},
            {
                "features": {
                    "late": {"reason_code": 3, "reason": "Arrears"},
                    "missed": {"reason_code": 3},
                }
            },
            {"groups": {"arrears": {"features": ["late", "missed"], "reason": "Arrears"}}},
        ],
    )
    def test_what_shares_a_text_code_or_group_is_one_reason(self, reasons, policy):
        apart = reasons({}, late=4, missed=2)
        (one,) = reasons(policy, late=4, missed=2)
        assert (one.text, one.features) == ("Arrears", ("late", "missed"))
        assert one.contribution == pytest.approx(sum(r.contribution for r in apart), rel=0.25)

    def test_a_misspelt_case_is_refused(self, reasons):
        with pytest.raises(cf.SettingsError, match=r"amount\.reasons: .*Did you mean 'high'"):
            reasons({"features": {"amount": {"reasons": {"hihg": "Too much"}}}})


def test_a_derived_ratio_can_be_the_reason(loans):
    data = loans.assign(burden=loans["debt"] / loans["income"])
    features = {"burden": {"derived": "debt / income", "reason": "Debts too high for the income"}}
    explainer = cf.Explainer(
        lambda rows: rows["burden"] < 0.3, data, policy={"features": features} | FAVOURABLE
    )
    fact = data.iloc[0].to_dict() | {"income": 20_000, "debt": 15_000}
    for given in (0.75, None):
        ((reason,),) = explainer.reasons(fact | {"burden": given})
        assert (reason.text, reason.value) == ("Debts too high for the income", 0.75)
        assert explainer.attributions(fact | {"burden": given}).idxmin() == "burden"


def test_the_baseline_decides_what_stands_out():
    """The person's `a` is average, but far below that of everyone who is approved."""
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(2_000, 2)), columns=["a", "b"])
    policy = {"outcome": {"threshold": 2.5, "favourable": 1}}
    explainer = cf.Explainer(lambda rows: 3 * rows["a"] + rows["b"], data, policy=policy)
    fact, totals = {"a": 0.2, "b": -1}, {}
    for baseline in ("everyone", "borderline", "approved"):
        (found,) = explainer.reasons(fact, baseline=baseline)
        totals[baseline] = sum(reason.contribution for reason in found)
        assert found[0].feature == ("b" if baseline == "everyone" else "a")
        exact = explainer.attributions(fact, baseline=baseline, pooled=True)
        assert found[0].contribution == pytest.approx(-exact[found[0].feature])
    assert totals["everyone"] < 2.9 < totals["borderline"] < 3.3 < totals["approved"]
    own = explainer.with_policy(policy | {"reason_baseline": "approved"})
    assert own.reasons(fact) == [found]
    with pytest.raises(cf.SettingsError, match="Did you mean 'approved'"):
        explainer.reasons(fact, baseline="aproved")
    with pytest.raises(cf.DataError, match="needs 30 rows"):
        cf.Explainer(explainer.model, data[:40], policy=policy).reasons(fact, baseline="approved")


def test_a_protected_attribute_is_reported(loans):
    explainer = cf.Explainer(lambda rows: rows["sex"] == "m", loans, policy=FAVOURABLE)
    woman = loans[loans["sex"] == "f"][:1]
    with pytest.warns(ProtectedReasonWarning, match="'sex'"):
        assert explainer.reasons(woman)[0][0].protected
    cleared = explainer.with_policy(FAVOURABLE | {"features": {"sex": {"protected": False}}})
    with warnings.catch_warnings(action="error", category=ProtectedReasonWarning):
        assert not cleared.reasons(woman)[0][0].protected
        explainer.reasons(woman.assign(sex="m"))


def tangled(rows):
    return chance(rows) * np.where(rows["home"] == "rent", 1 - rows["debt"] / 60_000, 1)


@pytest.mark.parametrize("model", [chance, tangled])
def test_neither_the_seed_nor_the_batch_matters(loans, model):
    one, other = (cf.Explainer(model, loans, seed=seed) for seed in (0, 1))
    together = one.reasons(loans[:12])
    assert together == other.reasons(loans[:12])
    alone = [pickle.loads(pickle.dumps(one)).reasons(loans[3:4], 2)[0]]
    assert [r.text for r in alone[0]] == [r.text for r in together[3][:2]]


@pytest.mark.parametrize("model", [chance, tangled])
def test_the_top_four_are_those_of_exact_attributions(model):
    data = make_loans(300)
    explainer, same = cf.Explainer(model, data), []
    facts = data[model(data) < 0.5][:20]
    for (_, fact), found in zip(facts.iterrows(), explainer.reasons(facts), strict=True):
        values = explainer.attributions(fact, outcome=0)
        same.append({r.feature for r in found} == set(values[values > 1e-9].nlargest(4).index))
    assert np.mean(same) >= 0.9


def test_an_additive_score_is_exact_for_a_few_rows_each(loans):
    explainer = cf.Explainer(spy := Spy(merit), loans)
    explainer.reasons(loans[:1])
    spy.calls.clear()
    found = explainer.reasons(loans[:50])
    assert sum(map(len, spy.calls)) < 50 * 25
    exact = explainer.attributions(loans[:1], pooled=True, background=len(loans))
    assert [r.contribution for r in found[0]] == pytest.approx([exact[r.feature] for r in found[0]])


BOOSTERS = {
    "lightgbm": lambda: LGBMClassifier(n_estimators=20, n_jobs=1, verbose=-1),
    "xgboost": lambda: XGBClassifier(n_estimators=20, n_jobs=1, enable_categorical=True),
    "histogram": lambda: HistGradientBoostingClassifier(max_iter=20),
    "classic": lambda: GradientBoostingClassifier(n_estimators=20),
    "regressor": lambda: LGBMRegressor(n_estimators=20, n_jobs=1, verbose=-1),
}


@pytest.mark.parametrize(
    ("library", "is_piped"),
    [*((name, True) for name in BOOSTERS), ("lightgbm", False), ("xgboost", False)],
)
def test_boosted_trees_are_read_and_not_asked(library, is_piped, monkeypatch):
    data = make_loans(400)[["income", "debt", "job_years", "school", "home"]]
    labels = (merit(make_loans(400)) > 0).astype(int)
    data = data.astype({"school": "category", "home": "category"})
    if library != "classic":
        data.loc[::7, "income"] = np.nan
    last = BOOSTERS[library]()
    model = fit_pipeline(data, labels, last) if is_piped else last.fit(data, labels)
    explainer, asked, finish = cf.Explainer(model, data), [], BlackBox.finish
    explainer.reasons(data[:20])

    def counted(box, prepared, decide):
        asked.append(prepared.shape[0])
        return finish(box, prepared, decide)

    monkeypatch.setattr(BlackBox, "finish", counted)
    found = explainer.reasons(data[:20])
    assert sum(asked) < 20 * 12
    for i in range(3):
        outcome = {} if library == "regressor" else {"outcome": model.predict(data[i : i + 1])[0]}
        exact = explainer.attributions(data[i : i + 1], pooled=True, **outcome)
        assert found[i][0].contribution == pytest.approx(exact[found[i][0].feature], abs=0.03)


@pytest.mark.parametrize("is_sparse", [False, True])
def test_a_pipelines_rows_are_prepared_once(loans, is_sparse, monkeypatch):
    data = loans[["income", "debt", "job_years", "school", "home"]][:400].copy()
    data.loc[::7, "debt"] = np.nan
    numbers = make_pipeline(SimpleImputer(add_indicator=True), QuantileTransformer(n_quantiles=50))
    encoder = make_column_transformer(
        (numbers, ["income", "debt", "job_years"]),
        remainder=OneHotEncoder(),
        sparse_threshold=float(is_sparse),
    )
    tree = DecisionTreeClassifier(random_state=0)
    model = make_pipeline(encoder, tree).fit(data, merit(loans[:400]) > 0)
    expected = cf.Explainer(lambda rows: model.predict_proba(rows), data).reasons(data[:8])
    explainer, prepared, prepare = cf.Explainer(model, data), [], BlackBox.prepare
    explainer.reasons(data[:8])

    def counted(box, rows):
        prepared.append(len(rows))
        return prepare(box, rows)

    monkeypatch.setattr(BlackBox, "prepare", counted)
    assert explainer.reasons(data[:8]) == expected and sum(prepared) < 8 * 15


@pytest.mark.parametrize("kind", ["two classes", "three classes", "number", "pipeline"])
def test_a_forest_is_walked_and_gives_what_asking_it_does(loans, kind, monkeypatch):
    data, truth = loans[["income", "debt", "job_years"]][:400].copy(), merit(loans[:400])
    data.loc[::7, "debt"] = data.loc[::5, "income"] = np.nan
    if kind == "number":
        model = RandomForestRegressor(5, random_state=0).fit(data, truth)
    elif kind == "pipeline":
        data["home"] = loans["home"][:400]
        model = fit_pipeline(data, truth > 0, RandomForestClassifier(5, random_state=0))
    else:
        labels = np.digitize(truth, [0] if kind == "two classes" else [-1, 1])
        model = RandomForestClassifier(5, random_state=0).fit(data, labels)
    ask = getattr(model, "predict_proba", model.predict)
    expected = cf.Explainer(lambda rows: ask(rows), data).reasons(data[:8])
    explainer, asked, finish = cf.Explainer(model, data), [], BlackBox.finish
    explainer.reasons(data[:8])

    def counted(box, prepared, *flags, **named):
        asked.append(prepared.shape[0])
        return finish(box, prepared, *flags, **named)

    monkeypatch.setattr(BlackBox, "finish", counted)
    for own, true in zip(explainer.reasons(data[:8]), expected, strict=True):
        assert {r.feature: r.contribution for r in own} == pytest.approx(
            {r.feature: r.contribution for r in true}
        )
    assert sum(asked) < 8 * 12


def test_trials_that_are_taken_along_save_calls_and_change_nothing(loans, monkeypatch):
    explainer, found, calls = cf.Explainer(spy := Spy(tangled), loans), [], []
    explainer.reasons(loans[:20])
    for room in (0, 3_000):
        monkeypatch.setattr(ModelGame, "room", room)
        spy.calls.clear()
        found.append([explainer.reasons(loans[i : i + 1]) for i in range(6)])
        calls.append(len(spy.calls))
    assert found[0] == found[1] and calls[1] < 0.7 * calls[0]


def test_a_last_step_that_needs_categories_gets_them(loans):
    data, labels = loans[["income", "debt", "job_years"]][:400], merit(loans[:400]) > 0
    years = pd.CategoricalDtype(range(99))
    trees = LGBMClassifier(n_estimators=3, num_leaves=99, min_child_samples=1, n_jobs=1, verbose=-1)
    typed = FunctionTransformer(lambda rows: rows.astype({"job_years": years}))
    model = make_pipeline(typed, trees).fit(data, labels ^ (np.arange(400) % 3 == 0))
    expected = cf.Explainer(lambda rows: model.predict_proba(rows), data).reasons(data[:3])
    assert cf.Explainer(model, data).reasons(data[:3]) == expected


def test_another_policy_keeps_what_was_learnt_of_the_model(loans):
    explainer, policy = (
        cf.Explainer(spy := Spy(merit), loans),
        {"features": {"debt": {"label": "X"}}},
    )
    explainer.reasons(loans[:1])
    other = explainer.with_policy(policy)
    spy.calls.clear()
    found = other.reasons(loans[:5], 9)
    assert sum(map(len, spy.calls)) < 5 * 30
    assert found == cf.Explainer(merit, loans, policy=policy).reasons(loans[:5], 9)
    cut = {"outcome": {"threshold": 0, "favourable": True}}
    fresh = cf.Explainer(merit, loans, policy=cut)
    assert other.with_policy(cut).reasons(loans[:5]) == fresh.reasons(loans[:5])


def test_a_person_for_whom_the_cheap_way_fails_gets_the_model_itself(loans):
    """The model is additive for everyone in the sample, but not for this income."""

    def model(rows):
        return merit(rows) - (rows["income"] > 1e6) * rows["guarantor"] * 400.0

    fact = loans.iloc[0].to_dict() | {"income": 2e6, "guarantor": True}
    explainer = cf.Explainer(model, loans)
    exact, (found,) = explainer.attributions(fact), explainer.reasons(fact)
    assert found[0].feature == "guarantor"
    assert found[0].contribution == pytest.approx(exact["guarantor"], rel=0.25)


@pytest.mark.parametrize("outcome", [{"better": "lower"}, {"favourable": 0}])
def test_a_risk_that_must_stay_low(loans, outcome):
    features = {"debt": {"reason": "Debts too high"}}
    policy = {"outcome": {"threshold": 10} | outcome, "features": features}
    explainer = cf.Explainer(lambda rows: rows["debt"] / 1_000 + 0.5, loans, policy=policy)
    fact = loans[:1].assign(debt=25_000)
    for baseline in ("everyone", "borderline"):
        assert explainer.reasons(fact, baseline=baseline)[0][0].text == "Debts too high"


@pytest.mark.parametrize("kind", ["polars", "numpy", "dummies", "dates", "keys", "tiny", "wide"])
def test_other_tables(loans, kind):
    some = loans[["income", "debt", "job_years"]]
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(loans["age"] * 9, "D")
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 200))).add_prefix("x")
    data = {
        "polars": pl.from_pandas(loans[["income", "debt", "home"]]),
        "numpy": some.to_numpy(),
        "dummies": some.join(pd.get_dummies(loans[["home"]])),
        "dates": some.assign(day=days.mask(loans["guarantor"])),
        "keys": some.assign(name=[f"person {i}" for i in loans.index]),
        "tiny": some[:12],
        "wide": some[:300].join(noise),
    }[kind]

    def band(rows):
        income = np.asarray(rows[:, 0] if kind == "numpy" else rows["income"])
        return np.take(["low", "middle", "high"], np.digitize(income, [28_000, 45_000]))

    explainer = cf.Explainer(band, data)
    for found in explainer.reasons(data[:4]):
        assert [reason.feature for reason in found] == [explainer.features[0]]
    assert explainer.reasons(data[:0]) == []


def test_sample_weights_are_the_baselines():
    data = pd.DataFrame({"a": np.arange(100) % 2, "b": np.arange(100) % 5})
    weights = np.where(data["a"] == 1, 9, 1)
    explainer = cf.Explainer(lambda r: 0.5 + r["a"] * (r["b"] + 8), data, sample_weight=weights)
    first = explainer.reasons({"a": 0, "b": 2})[0][0]
    assert (first.feature, first.contribution) == ("a", pytest.approx(-9, rel=0.1))
