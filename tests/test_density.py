import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import logsumexp
from scipy.stats import norm
from statsmodels.nonparametric.kernel_density import KDEMultivariate
from support import make_loans

import counterfoil as cf
from counterfoil.explainer import core_of

GRADES = ["low", "fair", "good", "high"]


@pytest.fixture(scope="module")
def mixed():
    rng = np.random.default_rng(0)
    x = rng.normal(size=3_000)
    grade = np.clip(np.round(x + rng.normal(size=3_000) + 1.5), 0, 3).astype(int)
    return pd.DataFrame(
        {
            "x": x,
            "y": 1e6 + 300 * rng.exponential(size=3_000),
            "grade": grade,
            "kind": rng.integers(0, 150, 3_000),
        }
    )


def named(rows):
    return rows.assign(grade=np.take(GRADES, rows["grade"]), kind="k" + rows["kind"].astype(str))


@pytest.mark.parametrize("shift", [0, 0.3, 2])
def test_it_equals_statsmodels(mixed, shift):
    bandwidths = {"x": 0.2, "y": 40.0, "grade": 0.3, "kind": 0.25}
    queries = mixed.iloc[:50].assign(x=mixed["x"] + shift, y=mixed["y"] - 100 * shift)
    oracle = KDEMultivariate(mixed.to_numpy(float), "ccou", list(bandwidths.values()), rng=0)
    ours = cf.MixedKDE(named(mixed), bandwidths, order={"grade": GRADES}).log_density(
        named(queries)
    )
    np.testing.assert_allclose(ours, np.log(oracle.pdf(queries.to_numpy(float))), atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("kernel", "oracle"),
    [
        ("gaussian", lambda d: norm.logpdf(d, scale=0.1)),
        ("exponential", lambda d: -abs(d) / 0.1 - np.log(0.2)),
    ],
)
def test_it_is_finite_and_right_far_from_the_data(mixed, kernel, oracle):
    queries = np.array([-1e6, -40.0, 0.0, 9.0, 1e3])
    ours = cf.MixedKDE(mixed[["x"]], {"x": 0.1}, kernels={"x": kernel}).log_density(
        pd.DataFrame({"x": queries})
    )
    terms = oracle(queries[:, None] - mixed["x"].to_numpy())
    np.testing.assert_allclose(ours, logsumexp(terms, axis=1) - np.log(len(mixed)), 1e-12, 1e-4)


def test_a_weight_counts_like_repeated_rows(mixed):
    rows, weights = named(mixed.iloc[:300, :3].assign(kind=1)), np.arange(300) % 4
    bandwidths = {"x": 0.3, "y": 50, "grade": 0.2}
    weighted = cf.MixedKDE(rows, bandwidths, sample_weight=weights).log_density(rows)
    repeated = cf.MixedKDE(rows.loc[rows.index.repeat(weights)], bandwidths).log_density(rows)
    np.testing.assert_allclose(weighted, repeated, atol=1e-4)


def test_missing_is_a_state_with_its_own_probability():
    column = pd.DataFrame({"c": ["a"] * 50 + ["b"] * 30 + [None] * 20})
    chances = np.exp(cf.MixedKDE(column).log_density(pd.DataFrame({"c": ["a", "b", None]})))
    assert chances.sum() == pytest.approx(1, abs=1e-5)
    np.testing.assert_allclose(chances, [0.5, 0.3, 0.2], atol=0.03)


def test_automatic_bandwidths_ignore_wild_outliers_and_survive_constant_columns(mixed):
    wild = mixed[["x"]].assign(
        x=mixed["x"].mask(mixed.index < 3, 1e9), same=7, zero=(mixed.index == 5) * 4.0
    )
    kde = cf.MixedKDE(wild)
    assert kde.bandwidths["x"] == pytest.approx(1.06 * 3_000 ** (-1 / 7), rel=0.1)
    assert np.isfinite(kde.log_density(wild)).all()


def test_pandas_polars_and_numpy_agree(mixed):
    numbers = mixed[["x", "y"]]
    first, *others = (
        cf.MixedKDE(rows).log_density(rows[:5])
        for rows in (numbers, pl.from_pandas(numbers), numbers.to_numpy())
    )
    np.testing.assert_array_equal(others, [first, first])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bandwidths": {"xx": 1}}, "no feature 'xx'. Did you mean 'x'"),
        ({"bandwidths": {"x": 0}}, "'x' must be above 0"),
        ({"bandwidths": {"grade": 1.5}}, "'grade' must be from 0 to below 1"),
        ({"order": {"grade": GRADES[:2]}}, "order lacks"),
        ({"kernels": {"kind": "gaussian"}}, "does not fit"),
        ({"sample_weight": [1, 2]}, "2 values for 3000 rows"),
    ],
)
def test_bad_options_are_named(mixed, options, message):
    with pytest.raises(cf.CounterfoilError, match=message):
        cf.MixedKDE(named(mixed), **options)


def test_typicality_is_a_percentile_of_real_rows(explainer):
    batch = explainer.explain_many(make_loans(400, seed=1), time_limit=0)
    quartiles = np.quantile([e.fact.typicality for e in batch], [0.25, 0.5, 0.75])
    np.testing.assert_allclose(quartiles, [25, 50, 75], atol=8)


def test_tied_columns_move_together_and_only_with_realism(loans):
    explainer = cf.Explainer(
        lambda rows: (rows.school_years >= 16) & (rows.school != "none"),
        loans,
        policy={"relations": []},
    )
    facts = loans[loans["school"] == "school"].iloc[:20]
    batch = explainer.explain_many(facts, True)
    assert batch.best["school"].tolist() == ["college"] * 20
    assert dict(batch[0].changes[["feature", "role"]].values[:2]) == {
        "school_years": "decisive",
        "school": "accompanying",
    }
    assert (
        explainer.explain_many(facts, True, preferences={"realism": 0})
        .best["school"]
        .eq("school")
        .all()
    )


def test_a_number_that_belongs_to_one_of_many_categories_follows_it():
    rng = np.random.default_rng(0)
    suburb, distances = rng.integers(0, 120, 6_000), np.round(rng.uniform(1, 40, 120), 1)
    data = pd.DataFrame(
        {
            "suburb": np.char.add("s", suburb.astype(str)),
            "km": distances[suburb],
            "area": rng.normal(100, 20, 6_000),
        }
    )
    best = (
        cf.Explainer(
            lambda rows: 1 / (1 + np.exp(rows.km - 15 + rows.suburb.str.len() / 99)),
            data,
            policy={"assume": False},
        )
        .explain_many(data[data["km"].between(15.1, 20)].iloc[:30], 1)
        .best
    )
    real = distances[best["suburb"].str[1:].astype(int)]
    assert np.isclose(real, best["km"]).mean() >= 0.9


def test_numbers_that_an_equation_ties_stay_tied():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        rng.normal(180, 50, (3_000, 3)).round(1), columns=["day", "night", "abroad"]
    )
    data = data.assign(charge=(0.17 * data["abroad"]).round(2), total=data["day"] + data["night"])
    explainer = cf.Explainer(
        lambda rows: 1 / (1 + np.exp((500 - rows["abroad"] - rows["day"]) / 30)), data
    )
    batch = explainer.explain_many(
        data[(data["abroad"] + data["day"]).between(380, 460)].iloc[:30], 1
    )
    best = batch.best
    assert (abs(best["charge"] - 0.17 * best["abroad"]) < 0.7).mean() >= 0.9
    assert (abs(best["total"] - best["day"] - best["night"]) < 6).mean() >= 0.9
    assert ("abroad", "charge") in batch[0].what_if(
        {"charge": batch[0].fact.values["charge"] + 4}
    ).clashes


def test_unrelated_columns_are_left_alone():
    data = pd.DataFrame(np.random.default_rng(0).uniform(size=(2_000, 4)), columns=list("abcd"))
    batch = cf.Explainer(lambda rows: rows["a"] > 0.5, data).explain_many(
        data[data["a"] < 0.5].iloc[:50], True
    )
    assert (batch.to_frame()["feature"] != "a").sum() <= 3


def test_the_bits_of_a_rows_bins_meet_in_one_leaf_of_each_tree(explainer):
    engine = core_of(explainer).engine
    trees, rows = (
        engine.coherence.trees,
        np.random.default_rng(0).permuted(engine.sample.matrix, axis=0),
    )
    ends = np.bitwise_and.reduce(trees.reach[engine.coherence.bins.find(rows[:200])], axis=1)
    assert ends.size and {int(end).bit_count() for end in ends.flat} == {1}
    slow = [sum(trees.leaves[t, int(e).bit_length() - 1] for t, e in enumerate(r)) for r in ends]
    assert engine.coherence.measure(rows[:200])[:, 0] == pytest.approx(slow, abs=1e-4)


def test_a_number_that_many_others_foretell_is_odd_when_it_strays():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(3_000, 12))).add_prefix("x")
    rows["sum"] = rows.sum(axis=1) + rng.normal(size=3_000)  # no pair shows it, and no equation
    explainer = cf.Explainer(lambda rows: rows["x0"] > 0, rows)
    facts = [row for _, row in rows[:200].iterrows() if row["sum"] < 0][:20]
    strayed = [explainer.what_if(fact, {"sum": fact["sum"] + 7}).typicality for fact in facts]
    assert np.median(strayed) < 5
