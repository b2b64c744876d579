"""Withholding, minimising, the interview, and foils for a person who withholds."""

import json
import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from support import Spy, chance, is_approved, make_loans, merit

import counterfoil as cf
from counterfoil.disclosure import surrogate, variations
from counterfoil.disclosure.donors import BINS, Donors
from counterfoil.explainer import core_of

POLICY = {"outcome": {"favourable": "approved"}, "groups": {"money": ["income", "debt"]}}
PERSON = {
    "age": 45,
    "sex": "f",
    "school": "college",
    "school_years": 16,
    "job_years": 20,
    "income": 9_876.54,
    "debt": 0,
    "home": "own",
    "guarantor": False,
}


@pytest.fixture(scope="module")
def lender(model, loans):
    return cf.Explainer(model, loans, policy=POLICY)


@pytest.fixture(scope="module")
def strangers():
    return make_loans(200, seed=5)


def without(fact, *names):
    return {name: value for name, value in fact.items() if name not in names}


def interviewed(explainer, fact, **keywords):
    answers = {}
    while question := (state := explainer.interview(answers, **keywords)).question:
        answers[question] = fact[question]
    return state, list(answers)


def every_verb(explainer, fact, private):
    return [
        explainer.withhold(fact, private),
        explainer.sharing(fact, private),
        explainer.minimize(fact, refuse=private),
        explainer.interview(fact, refuse=private),
        explainer.explain_withholding(fact, private),
    ]


class TestWithhold:
    def test_random_replacement_averages_over_the_sample(self):
        data = make_loans(100)
        w = cf.Explainer(chance, data).withhold(PERSON, ["income", "debt"], replacement="random")
        outputs = chance(data.assign(**without(PERSON, "income", "debt")))
        assert w.score == pytest.approx(outputs.mean(), abs=0.01)  # rare values are pooled
        assert w.outcome == (np.median(outputs) > 0.5)
        assert w.confidence == pytest.approx(np.mean((outputs > 0.5) == w.outcome), abs=0.02)

    def test_nearest_rows_know_what_the_shared_values_give_away(self, loans):
        explainer = cf.Explainer(lambda rows: rows["school_years"] > 12, loans)
        shared = {"school": "college"}
        assert explainer.withhold(shared).outcome and explainer.withhold(shared).confidence > 0.99
        assert explainer.withhold(shared, replacement="random").confidence < 0.6

    def test_it_says_whether_privacy_helps(self, lender):
        poor = lender.withhold(PERSON, "money")
        assert (poor.full.outcome, poor.outcome, poor.effect) == ("refused", "approved", "helps")
        assert poor.withheld == ["income", "debt"] and "better for you" in str(poor)
        rich = PERSON | {"income": 2e5, "job_years": 0, "home": "rent", "debt": 25_000}
        assert lender.withhold(rich, ["income"]).effect == "hurts"
        assert lender.withhold(rich, ["income"], target="refused").effect == "helps"
        assert lender.withhold(rich, ["sex"]).effect == "neutral"
        everything = lender.withhold(PERSON, [])
        assert (everything.outcome, everything.confidence) == ("refused", 1)

    def test_withheld_values_never_enter(self, lender):
        results = [
            without(lender.withhold(fact, ["income", "home"]).to_dict(), "full", "effect", "text")
            for fact in (
                PERSON,
                PERSON | {"income": 1e6, "home": "houseboat"},
                without(PERSON, "income", "home"),
            )
        ]
        assert results[0] == results[1] == results[2]

    def test_one_call_in_which_only_the_full_row_has_the_secret(self, loans):
        explainer = cf.Explainer(spy := Spy(chance), loans)
        spy.calls.clear()
        explainer.withhold(PERSON, ["income"])
        (rows,) = spy.calls
        assert (
            len(rows) < 130 and len(rows[rows["income"] == PERSON["income"]].drop_duplicates()) == 1
        )
        assert rows.dtypes.equals(loans.dtypes)

    def test_missing_is_shared_and_withheld_is_not(self, loans):
        explainer = cf.Explainer(lambda rows: rows["income"].isna() | (rows["age"] > 64), loans)
        assert explainer.withhold(PERSON | {"income": None}).outcome
        assert not explainer.withhold(without(PERSON, "income")).outcome

    def test_sure_claims_come_true(self, lender, model, strangers):
        rng, claims = np.random.default_rng(0), []
        for (_, fact), decided in zip(strangers.iterrows(), model.predict(strangers), strict=True):
            w = lender.withhold(fact[rng.random(len(fact)) < 0.8])
            claims += [(w.outcome, w.outcome == decided)] if w.confidence >= 0.95 else []
        true = pd.DataFrame(claims).groupby(0)[1].agg(["mean", "size"])
        assert len(true) == 2 and (true["mean"] >= 0.94).all() and (true["size"] > 15).all()

    def test_the_outcome_is_the_likelier_one_whatever_the_average(self, loans):
        explainer = cf.Explainer(lambda rows: np.where(rows["guarantor"], 0.99, 0.45), loans)
        w = explainer.withhold(PERSON, "guarantor", replacement="random")
        assert w.score > 0.5 and w.outcome == 0 and w.confidence > 0.6 and not w.too_close

    def test_a_number_gets_an_interval(self, loans):
        explainer = cf.Explainer(lambda rows: 10 * merit(rows), loans)
        w = explainer.withhold(PERSON, "income", target=cf.Target(min=0))
        assert w.interval[0] < w.outcome < w.interval[1] and w.confidence is None
        assert w.effect == "helps" and "between" in str(w)
        with pytest.raises(cf.SettingsError, match=r"outcome\.threshold"):
            explainer.minimize(PERSON)


class TestReplacements:
    """The matrix cannot spell a rare or missing cell, and the person's own must not stand in."""

    def test_rare_missing_and_identifying_cells(self, loans):
        data = loans.assign(name=[f"person {i}" for i in loans.index], home=loans["home"].tolist())
        data.loc[::3, "debt"], data.loc[1::3, "home"] = -7, "not said"
        data.loc[2::6, "home"] = [f"rare {i % 200}" for i in range(len(data[2::6]))]
        missing = {"debt": {"missing": [-9, -7]}, "home": {"missing": ["n/a", "not said"]}}
        explainer = cf.Explainer(spy := Spy(chance), data, policy={"features": missing})
        fact = PERSON | {"name": "my name", "home": "my houseboat", "debt": -9}
        spy.calls.clear()
        explainer.withhold(fact, ["name", "home", "debt"])
        rows = spy.calls[0].iloc[:100]
        assert set(rows["home"]) == {"rent", "own", "parents", "not said"}
        assert set(rows["name"]) == {""} and rows["debt"].min() == -7
        spy.calls.clear()
        explainer.withhold(fact, ["income"])
        assert spy.calls[0][["name", "home", "debt"]].drop_duplicates().values.tolist() == [
            ["my name", "my houseboat", -9]
        ]

    def test_strict_preprocessing_sees_no_gap(self, loans):
        encoder = make_column_transformer(
            (OneHotEncoder(), ["sex", "school", "home"]), remainder=StandardScaler()
        )
        model = make_pipeline(encoder, LogisticRegression()).fit(loans, is_approved(loans))
        explainer = cf.Explainer(model, loans)
        shared = without(PERSON, "home", "debt")
        assert all(map(str, every_verb(explainer, shared, ["home", "debt"])))

    def test_a_derived_feature_gives_nothing_away(self, loans):
        data = loans.assign(burden=loans["debt"] / loans["income"])
        policy = {"features": {"burden": {"derived": "debt / income"}}}
        spy = Spy(lambda rows: rows["burden"] < 0.2)
        explainer = cf.Explainer(spy, data, policy=policy)
        spy.calls.clear()
        w = explainer.withhold(PERSON | {"debt": 9_000, "burden": 0.91125}, "income")
        rows = spy.calls[0].iloc[:100]
        np.testing.assert_allclose(rows["burden"], 9_000 / rows["income"])
        assert "burden" not in w.shared + w.withheld
        assert explainer.minimize(PERSON).shared in ([], ["debt"])
        foils = explainer.explain_withholding(without(PERSON, "income") | {"debt": 25_000})
        assert foils.found and "burden" not in foils.to_json()
        with pytest.raises(cf.SettingsError, match="follows from"):
            explainer.withhold(PERSON, "burden")

    @pytest.mark.parametrize("kind", ["polars", "numpy", "dummies", "dates"])
    def test_other_tables(self, loans, kind):
        some = loans[["income", "debt", "job_years"]]
        days = pd.Timestamp("2020-01-01") + pd.to_timedelta(loans["age"] * 9, "D")
        data, private = {
            "polars": (pl.from_pandas(loans[["income", "debt", "home"]]), "home"),
            "numpy": (some.to_numpy(), 2),
            "dummies": (some.join(pd.get_dummies(loans[["home"]])), "home"),
            "dates": (some.assign(day=days.mask(loans["guarantor"])), "day"),
        }[kind]

        def decide(rows):
            income, debt = rows.T[:2] if kind == "numpy" else (rows["income"], rows["debt"])
            return np.asarray(income - debt > 60_000)

        explainer = cf.Explainer(decide, data)
        w, *_, foils = results = every_verb(explainer, data[:1], [private])
        assert w.outcome == decide(data[:1])[0] and w.confidence > 0.99
        assert foils.found and foils.foils.shape[1] == len(explainer.features) - 1
        assert all(json.loads(result.to_json())["text"] for result in results)


class TestMinimize:
    def test_it_finds_the_smallest_set_within_its_budget(self, loans, strangers):
        explainer = cf.Explainer(spy := Spy(chance), loans)
        for _, fact in strangers.iloc[:6].iterrows():
            spy.calls.clear()
            least = explainer.minimize(fact)
            assert len(spy.calls) <= 15 and sum(map(len, spy.calls)) <= 30_000
            w = explainer.withhold(fact, least.withheld)
            assert (w.outcome, w.confidence) == (w.full.outcome, least.confidence)
            assert least.reached and least.confidence >= 0.95
            for names in combinations(fact.index, len(least.shared) - 1):
                other = explainer.withhold(fact[list(names)])
                assert other.outcome != least.outcome or other.confidence < 0.95

    def test_sensitivity_requirements_and_refusals(self, loans):
        explainer = cf.Explainer(lambda rows: rows["school_years"] > 12, loans)
        least = explainer.minimize(PERSON)
        sets = {tuple(choice.shared) for choice in [least, *least.alternatives]}
        assert {("school",), ("school_years",)} <= sets
        assert "can itself hint at the decision" in str(least)
        assert explainer.minimize(PERSON, sensitivity={"school": 5}).shared == ["school_years"]
        own = {"features": {"school_years": {"sensitivity": 5}}}
        assert explainer.minimize(PERSON, preferences=own).shared == ["school"]
        assert explainer.minimize(without(PERSON, "school"), refuse="school").cost == 1

        strict = explainer.with_policy({"features": {"age": {"required": True}}})
        assert strict.minimize(PERSON, refuse=["school"]).shared == ["age", "school_years"]
        with pytest.raises(cf.SettingsError, match="requires 'age'"):
            strict.minimize(PERSON, refuse=["age"])
        missed = explainer.minimize(PERSON, refuse=["school", "school_years"])
        assert not missed.reached and missed.confidence < 0.95 and "no choice" in str(missed)

    def test_alternatives_suffice_and_none_contains_another(self, lender, strangers):
        for _, fact in strangers.iloc[:8].iterrows():
            least = lender.minimize(fact, n=4)
            for choice in least.alternatives:
                assert lender.withhold(fact, choice.withheld).confidence >= 0.95
                assert choice.cost >= least.cost and not set(least.shared) <= set(choice.shared)

    def test_a_wide_table(self):
        data = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 120))).add_prefix("x")
        explainer = cf.Explainer(lambda rows: (rows["x7"] > 0) & (rows["x99"] > 0), data)
        assert explainer.minimize(data.iloc[0] * 0 + 1).shared == ["x7", "x99"]


class TestSharing:
    def test_each_scenario_is_what_withhold_says(self, lender):
        result = lender.sharing(PERSON, ["income"])
        assert "If you also shared income, the outcome would be “refused”" in str(result)
        assert result.scenarios[0].effect == "hurts"
        for s in result.scenarios:
            w = lender.withhold(PERSON, {"income", *s.withhold} - {*s.share})
            assert (w.outcome, w.confidence) == (s.outcome, s.confidence)
        assert "Without knowing income, the estimate" in str(lender.sharing(PERSON, []))

    def test_several_features_together(self, loans):
        explainer = cf.Explainer(lambda r: (r["debt"] > 27_000) | (r["job_years"] > 38), loans)
        first = explainer.sharing(PERSON | {"debt": 29_000, "job_years": 40}, []).scenarios[0]
        assert (first.withhold, first.outcome) == (["job_years", "debt"], False)

    def test_a_value_never_supplied_gets_a_chance(self, loans):
        explainer = cf.Explainer(lambda rows: rows["guarantor"], loans)
        result = explainer.sharing(without(PERSON, "guarantor", "sex"))
        chances = {s.share[0]: s.chance_of_change for s in result.scenarios if s.share}
        assert chances["guarantor"] == pytest.approx(1 - result.now.confidence, abs=0.05)
        assert chances["sex"] == 0

    def test_a_wide_form_gets_small_scenarios_for_bounded_work(self):
        data = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 60))).add_prefix("x")
        explainer = cf.Explainer(spy := Spy(lambda rows: rows.sum(axis=1) > 20), data)
        scenarios = explainer.sharing(data.iloc[0] * 0 + 1, []).scenarios
        assert {len(s.withhold) for s in scenarios} == {1}  # it would take 40 to tip it
        spy.calls.clear()
        assert len(explainer.sharing({"x0": 1}).scenarios) == 1 + 25 and len(spy.calls) < 15

    def test_control_characters_stay_out_of_the_plot(self, loans):
        policy = {"outcome": {"label": "a\x1b[2J", "labels": {"False": "_b\x07"}}}
        figure = cf.Explainer(lambda r: r["debt"] > 9, loans, policy=policy).sharing(PERSON).plot()
        assert "“_b ”" in [text.get_text() for text in figure.legends[0].texts]
        figure = cf.Explainer(merit, loans, policy=policy).sharing(PERSON).plot()
        assert figure.axes[0].get_xlabel() == "a [2J"

    def test_the_plot_names_each_scenario(self, lender):
        known, unknown = lender.sharing(without(PERSON, "income")).plot().axes
        assert len(known.get_yticklabels()) >= 8
        assert [label.get_text() for label in unknown.get_yticklabels()] == ["share income"]


class TestInterview:
    def test_it_finds_the_rare_class_too(self, loans):
        def decide(rows):
            return merit(rows) > 3.5

        explainer, others = cf.Explainer(decide, loans), make_loans(3_000, seed=7)
        assert decide(loans).mean() < 0.05
        for decision in (False, True):
            facts = others[decide(others) == decision].iloc[:40].to_dict("records")
            ends = [interviewed(explainer, fact) for fact in facts]
            assert np.mean([state.outcome == decision for state, _ in ends]) >= 0.94
            assert decision or np.mean([len(asked) for _, asked in ends]) <= 4.5

    def test_sensitivity_requirements_and_refusals(self, loans):
        explainer = cf.Explainer(lambda r: (r["income"] > 30_000) & (r["debt"] < 1_000), loans)
        assert explainer.interview(sensitivity={"income": 9}).question == "debt"
        assert explainer.interview(sensitivity={"debt": 9}).question == "income"
        strict = explainer.with_policy({"features": {"age": {"required": True}}})
        state, asked = interviewed(strict, PERSON, sensitivity={"debt": 9})
        assert asked == ["age", "income"] and state.settled
        state, asked = interviewed(explainer, PERSON, refuse=["income"])
        assert not state.settled and "income" not in asked and "do not settle" in str(state)
        assert "sex" not in asked  # it cannot help

    def test_dummies_are_asked_and_answered_as_one(self, loans):
        data = pd.get_dummies(loans[["income", "home"]])
        explainer = cf.Explainer(lambda rows: rows["home_own"], data)
        state, asked = interviewed(explainer, PERSON)
        assert asked == ["home"] and state.settled and state.outcome

    def test_a_misspelt_answer_is_not_taken_for_a_secret(self, lender):
        with pytest.raises(cf.DataError, match="Did you mean 'income'"):
            lender.interview({"incom": 5})


LUCK = pd.DataFrame({"pets": np.arange(400) % 2, "luck": np.arange(400) // 2 % 10})


def lucky(rows):
    """Four in five of those with a pet pass."""
    return 0.1 + 0.8 * ((rows["pets"] > 0) & (rows["luck"] > 1))


class TestFoils:
    def test_they_change_only_shared_features_and_hold_for_the_person(self, lender, model, refused):
        held = []
        for i in range(8):
            fact = refused.iloc[[i]]
            result = lender.explain_withholding(fact.drop(columns=["debt", "home"]), n=2)
            assert result.found and not {"debt", "home"} & {*result.foils}
            for option, foil in zip(result.options, result.foils.to_dict("records"), strict=True):
                w = lender.withhold(foil)
                assert w.outcome == "approved" and w.confidence >= option.confidence >= 0.95
                held.append(model.predict(fact.assign(**foil))[0] == "approved")
        assert np.mean(held) >= 0.85

    def test_the_result_holds_no_secret_and_nobody_elses_values(self, lender, loans):
        result = lender.explain_withholding(PERSON | {"debt": 28_765}, ["debt"])
        data = without(result.to_dict(), "now", "text", "assumptions")
        assert data["account"].pop("decision") == str(result.now)
        assert result.found and "debt" not in json.dumps(data)
        assert result.to_dict() == lender.explain_withholding(without(PERSON, "debt")).to_dict()
        pickled = pickle.dumps(result)
        assert not any(income.tobytes() in pickled for income in loans["income"].to_numpy())

    def test_a_rule_about_a_secret_is_kept(self, lender):
        lender = lender.with_policy(timeless := POLICY | {"assume": False})
        ruled = lender.with_policy(timeless | {"rules": ["job_years <= age - 18"]})
        free = {"features": {name: {"immutable": True} for name in without(PERSON, "job_years")}}
        shared = without(PERSON, "age")
        assert lender.explain_withholding(shared, preferences=free).found
        stuck = ruled.explain_withholding(shared, preferences=free)
        assert not stuck.found and "Sharing more" in stuck.reason and stuck.to_dict()["relaxations"]

    def test_less_sure_foils_where_there_are_no_sure_ones(self, lender):
        shared = without(PERSON, "income") | {"job_years": 0, "home": "rent"}
        only = {"features": {name: {"immutable": True} for name in without(PERSON, "home")}}
        only["features"]["guarantor"] = {}
        assert (
            0.6 <= lender.explain_withholding(shared, preferences=only).options[0].confidence < 0.95
        )
        assert not lender.explain_withholding(shared, confidence=0.95, preferences=only).found

    def test_a_way_without_a_lock_says_how_sure_it_is(self):
        lender, locks = (
            cf.Explainer(lucky, LUCK, policy={"outcome": {"threshold": 0.5}}),
            {"features": {"pets": {"immutable": True}}},
        )
        result = lender.explain_withholding({"pets": 0}, preferences=locks)
        hints = [relaxation["foil"] for relaxation in result.to_dict()["relaxations"]]
        ways = [remark for remark in result.remarks if "there is a way" in remark]
        assert any(hint["confidence"] < 0.95 for hint in hints)
        for hint, way in zip(hints, ways, strict=True):
            w = lender.withhold(hint["values"])
            assert hint["score"] == pytest.approx(w.score) and w.confidence >= hint["confidence"]
            assert f"That is {int(hint['confidence'] * 100)}% sure" in way

    @pytest.mark.parametrize("locked", [False, True])
    @pytest.mark.parametrize("has_gap", [False, True])
    def test_each_step_has_the_forecast_for_its_row(self, locked, has_gap):
        data = pd.DataFrame(np.random.default_rng(0).integers(0, 10, (600, 3)), columns=[*"abc"])

        def model(rows):
            chances = (rows["a"] + rows["b"] + rows["c"] ** 2 / 30) / 26
            is_halfway = (rows["a"] == 0) != (rows["b"] == 0)
            return chances.mask(has_gap & is_halfway)

        sample = data[(data["a"] > 0) & (data["b"] > 0) | (data["a"] + data["b"] == 0)]
        explainer = cf.Explainer(model, sample, policy={"outcome": {"threshold": 0.5}})
        locks = {"features": {"a": {"immutable": True}}} if locked else None
        told = explainer.explain_withholding({"a": 0, "b": 0}, preferences=locks).to_dict()
        *way, _ = (told["relaxations"][0]["foil"] if locked else told["foils"][0])["steps"]
        assert way
        for step in way:
            if has_gap:
                assert step["outcome"] is None and pd.isna(step["score"])
            else:
                w = explainer.withhold(step["values"])
                assert (step["outcome"], step["score"]) == (w.outcome, pytest.approx(w.score))

    def test_typicality_is_the_median_over_the_donors(self):
        rng = np.random.default_rng(0)
        data = pd.DataFrame({"saved": rng.normal(50, 10, 900), "luck": rng.normal(50, 10, 900)})
        data["luck"] = data["luck"].round().mask(rng.random(900) < 0.15, 50)  # one typical value
        explainer = cf.Explainer(lambda rows: rows["saved"] > 55, data.round())
        told = explainer.explain_withholding({"saved": 50}, target=True).to_dict()
        for row in (told["fact"], told["foils"][0]):
            cases = (row["values"] | {"luck": luck} for luck in data["luck"][:60])
            each = [explainer.what_if(case, {}).typicality for case in cases]
            assert np.quantile(each, 0.25) <= row["typicality"] <= np.quantile(each, 0.75)

    def test_what_is_likelier_than_not_is_no_miss(self):
        result = cf.Explainer(
            lucky, LUCK, policy={"outcome": {"threshold": 0.5}}
        ).explain_withholding({"pets": 0}, confidence=0.95)
        assert not result.found and "still" not in str(result)

    def test_they_hold_for_rivals(self):
        data = pd.DataFrame({"saved": np.arange(500) % 50, "luck": np.arange(500) // 50})
        mild, strict = (lambda r, bar=bar: r["saved"] + r["luck"] > bar for bar in (20, 35))
        alone, both = (
            cf.Explainer(mild, data, rivals=rivals).explain_withholding({"saved": 3}, target=True)
            for rivals in ([], [strict])
        )
        assert 20 < alone.foils["saved"][0] < 35 < both.foils["saved"][0]

    def test_a_donors_gap_reaches_the_model_as_the_sample_writes_it(self):
        data = pd.DataFrame({"saved": np.arange(500) % 50, "luck": np.arange(500) // 50})
        seen, policy = set(), {"features": {"luck": {"missing": [-9]}}}

        def model(rows):
            seen.update(rows["luck"])
            return rows["saved"] + rows["luck"] > 20

        explainer = cf.Explainer(model, data.replace({"luck": {0: -9}}), policy=policy)
        seen.clear()
        result = explainer.explain_withholding({"saved": 3}, target=True)
        assert result.foils["saved"][0] >= 30 and seen == {-9, *range(1, 10)}

    def test_with_nothing_withheld_they_are_certain(self, lender):
        assert lender.explain_withholding(PERSON, []).options[0].confidence == 1

    def test_the_searches_without_each_lock_share_the_models_calls(self, model, loans):
        sizes = []

        def counted(rows):
            sizes.append(len(rows))
            return model.predict(rows)

        explainer, shared = cf.Explainer(counted, loans), without(PERSON, "income")
        sizes.clear()
        locks = {"features": {name: {"immutable": True} for name in shared}}
        assert explainer.explain_withholding(shared, None, "approved", preferences=locks).remarks
        assert len(sizes) < 50


def test_german_text(lender):
    german = {"language": "de"}
    assert "für Sie also besser" in str(lender.withhold(PERSON, "money", preferences=german))
    assert "hindeuten" in str(lender.minimize(PERSON, preferences=german))


def test_a_saved_explainer_gives_the_same_answers(lender, model, tmp_path):
    lender.save(tmp_path / "lender.cfx")
    answers = [
        [result.to_dict() for result in every_verb(explainer, PERSON, ["home", "debt"])]
        for explainer in (lender, cf.Explainer.load(tmp_path / "lender.cfx", model))
    ]
    assert answers[0] == answers[1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda e: e.withhold(PERSON, ["mony"]), "Did you mean 'money'"),
        (lambda e: e.withhold(without(PERSON, "age"), ["debt"]), "lacks the column 'age'"),
        (lambda e: e.withhold(PERSON, [], replacement="mean"), "no replacement 'mean'"),
        (lambda e: e.withhold([PERSON, PERSON], []), "One fact"),
        (lambda e: e.minimize(PERSON, 95), "such as 0.95"),
        (lambda e: e.minimize(PERSON, sensitivity={"age": -1}), "age.sensitivity"),
        (lambda e: e.minimize(PERSON, preferences={"groups": {"a": ["age"]}}), "knowledge"),
        (lambda e: e.reasons(PERSON, 0), "count must be"),
        (lambda e: e.attributions(PERSON, groups={"a": ["agee"]}), "groups.a: .* 'age'"),
    ],
)
def test_bad_input_is_named(lender, call, message):
    with pytest.raises(cf.CounterfoilError, match=message):
        call(lender)


def test_the_guess_at_safety_is_a_ridge_regression(loans, monkeypatch):
    monkeypatch.setattr(surrogate, "_LATER_STEPS", 500)
    donors, rng = Donors.of(core_of(cf.Explainer(chance, loans)).engine), np.random.default_rng(0)
    own, givers = rng.random((600, loans.shape[1])) < 0.5, rng.integers(200, size=600)
    guess, leads = surrogate.SafetyGuess(donors, 1.0), rng.normal(size=600)
    for some in (slice(400), slice(400, None)):
        guess.learn(own[some], givers[some], leads[some])
    terms = (np.eye(BINS)[donors.bins[givers]] * ~own[:, :, None]).reshape(600, -1)
    terms = np.column_stack([terms, np.full(600, 5)])
    fitted = Ridge(fit_intercept=False).fit(terms, leads).predict(terms)
    assert guess.safety(own, givers[:, None]) == pytest.approx(fitted, abs=1e-4)


def test_donors_of_a_variation_are_weighed_as_if_it_were_the_person(loans):
    explainer = cf.Explainer(chance, loans, policy=POLICY)
    private, other = ["debt", "job_years"], PERSON | {"income": 2_000, "home": "rent"}
    forecaster = explainer._forecaster(PERSON, private, "features", "nearest")
    (varied,) = forecaster.for_others(explainer.schema.read(other).matrix, forecaster.person.shared)
    own = explainer._forecaster(other, private, "features", "nearest").now()
    assert varied.weights == pytest.approx(own.weights)
    assert varied.support == pytest.approx(own.support)


def test_a_search_at_a_lower_confidence_repeats_no_screening(loans, monkeypatch):
    def hopeless(rows):
        return chance(rows.assign(income=rows["income"] / 50))

    explainer, found, rows = cf.Explainer(spy := Spy(hopeless), loans), [], []
    fixed = {"features": {"income": {"max_change": 100}}}
    for kept in (-1, variations._MOST_SCREENED):
        monkeypatch.setattr(variations, "_MOST_SCREENED", kept)
        spy.calls.clear()
        person, private = PERSON | {"job_years": 0}, ["debt", "job_years"]
        found.append(explainer.explain_withholding(person, private, 1, preferences=fixed).to_dict())
        rows.append(sum(map(len, spy.calls)))
    assert found[0] == found[1] and rows[1] < 0.8 * rows[0]
