"""Verdicts and optima against brute force, on either side of the best reachable score."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from support import Spy

import counterfoil as cf
from counterfoil import demos
from counterfoil.search import Proposal, exact
from counterfoil.search.exact import branching, verdicts
from counterfoil.search.exact.cells import roundest
from counterfoil.service.operations import Operations

NUMBERS, HOMES = ["a", "b", "c", "age"], ["rent", "own", "parents"]
CLOSEST = {"realism": 0, "sparsity": 0, "distance": "manhattan"}
LEARNERS = [
    lambda: LGBMClassifier(n_estimators=25, num_leaves=8, verbose=-1, n_jobs=1),
    lambda: RandomForestClassifier(8, max_depth=5, random_state=0),
    lambda: HistGradientBoostingClassifier(max_iter=15, max_leaf_nodes=8),
    lambda: LogisticRegression(),
    lambda: LGBMRegressor(n_estimators=25, num_leaves=8, verbose=-1, n_jobs=1),
    lambda: Ridge(),
]
RULES = [
    "a + b <= 9",
    "if home == 'own' then c >= 3",
    "not (changed(a) and changed(c))",
    "abs(change(b)) <= 2 or a == 0",
    "a * c <= 20",
    "total != 7",
    "max(a, c) >= old(b) / 2",
]
ACTIONS = {
    "shift": {
        "size": {"max": "min(a, 4)", "step": 1},
        "effects": {"a": "a - size", "c": "c + size"},
        "price": "3 * size",
    },
    "buy": {
        "when": "home != 'own'",
        "effects": {"home": "'own'", "c": "c - 1"},
        "price": 7,
        "duration": "2 years",
    },
}


def make_case(seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.integers(0, 7, (900, 3)) * 1.0, columns=[*"abc"])
    rows = rows.assign(age=rng.integers(20, 60, 900), home=rng.choice(HOMES, 900))
    rows.loc[rng.random(900) < 0.1 * (seed % 3 == 0), "c"] = np.nan
    rows["total"] = rows["a"] + rows["b"]
    wave = np.sin(rows["a"] * rows["b"] / 4 + seed) + np.cos(rows["c"].fillna(2) - rows["age"] / 4)
    merit = wave + rows["total"] / 6 + (rows["home"] == "own") + rng.normal(0, 0.5, 900)
    scaler = FunctionTransformer(np.log1p) if seed % 4 == 1 else StandardScaler()
    numbers = make_pipeline(SimpleImputer(add_indicator=seed % 2 == 0), scaler)
    steps = make_column_transformer((numbers, [*NUMBERS, "total"]), (OneHotEncoder(), ["home"]))
    last = LEARNERS[seed % len(LEARNERS)]()
    labels = np.digitize(merit, [1.5] if seed % 5 else [0.8, 2])
    model = make_pipeline(steps, last).fit(
        rows, labels if hasattr(last, "predict_proba") else merit
    )

    features = {name: {"min": 0, "max": int(rng.integers(3, 7))} for name in "abc"}
    features["a"] |= [{}, {"direction": "up"}, {"max_change": 2}, {"step": 2}][rng.integers(4)]
    features["age"] = {"clock": "years", "min": 0, "max": 70, "max_change": 3}
    features["total"] = {"derived": "a + b", "min": 0, "max": int(rng.integers(7, 13))}
    policy = {"assume": False, "durability": 0, "features": features, "realism": 0, "sparsity": 0}
    policy["rules"] = [rule for rule in RULES if rng.random() < 0.25]
    policy |= {"max_changes": int(rng.integers(1, 4))} if rng.random() < 0.4 else {}
    if rng.random() < 0.4:
        levers = [name for name in (*NUMBERS, "home") if rng.random() < 0.6]
        policy |= {"actions": ACTIONS, "levers": levers, "budget": int(rng.integers(5, 20))}
    if rng.random() < 0.25:
        features["b"]["caused_by"] = ["age", "home"]
    return rows, model, policy


def scores(model, rows):
    return (
        model.predict_proba(rows)[:, -1] if hasattr(model, "predict_proba") else model.predict(rows)
    )


def problem_for(explainer, fact, target):
    problems = []

    def spy(problem):
        problems.append(problem)
        return Proposal(problem.sample[:0], np.empty(0))

    explainer.explain(fact, target, method=spy)
    return problems[0]


def every_legal_row(problem):
    own = [[problem.fact[choice.column], *choice.values] for choice in problem.choices]
    rows = np.tile(problem.fact, (int(np.prod([*map(len, own)])), 1))
    rows[:, [choice.column for choice in problem.choices]] = [*product(*own)]
    costs = problem.cost(rows)
    return problem.apply(rows[costs < np.inf]), costs[costs < np.inf]


@pytest.mark.parametrize("seed", range(24))
def test_verdicts_and_optima_agree_with_brute_force(seed):
    rows, model, policy = make_case(seed)
    explainer = cf.Explainer(model, rows, policy=policy)

    def aim(score):
        if hasattr(model, "predict_proba"):
            return cf.Target(model.classes_[-1], probability=score)
        return cf.Target(min=score)

    def is_met(frame, score):
        is_class = hasattr(model, "classes_") and model.predict(frame) != model.classes_[-1]
        return (scores(model, frame) >= score) & ~np.asarray(is_class)

    for i in np.argsort(scores(model, rows))[[5, 200, 400]]:
        fact = rows.iloc[[i]]
        problem = problem_for(explainer, fact, aim(0.99999 if hasattr(model, "classes_") else 99))
        legal, costs = every_legal_row(problem)
        if not len(legal):
            continue
        frame, now = problem.frame(legal), scores(model, fact)[0]
        best = scores(model, frame).max()
        for score in (best - 1e-3, best + 1e-3, (best + now) / 2):
            if is_met(fact, score)[0] or (hasattr(model, "classes_") and not 0 < score < 1):
                continue
            works, problem = is_met(frame, score), problem_for(explainer, fact, aim(score))
            verdict, e = exact.settle(problem), explainer.explain(fact, aim(score))
            assert e.status == ("found" if works.any() else "impossible")
            if works.any():
                least = costs[works].min()
                assert verdict.bound < np.inf and not exact.is_hopeless(problem)
                assert exact.cheapest(problem, 2 * least).bound <= least + 1e-6
                assert not e.options[0].optimal or e.options[0].cost <= least + 1e-6
            elif is_encoded(policy, fact, model):
                assert verdict.bound == np.inf


def is_encoded(policy, fact, model):
    """Whether nothing had to be relaxed."""
    is_monotone = isinstance(model[0].transformers[0][1][-1], FunctionTransformer)
    is_relaxed = is_monotone and hasattr(model[-1], "coef_")
    is_relaxed |= "a * c <= 20" in policy["rules"] or "caused_by" in policy["features"]["b"]
    is_relaxed |= "age" in policy.get("levers", ())  # a wait beside an action's duration
    return not (is_relaxed or fact.isna().any(axis=None) or len(getattr(model, "classes_", ())) > 2)


@pytest.fixture(scope="module")
def wide():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(50, 10, (2_000, 6)).round(2), columns=[*"abcdef"])
    merit = np.sin(rows["a"] / 4) * (rows["b"] - 50) / 5 + (rows["c"] - rows["d"]) / 10
    model = LGBMClassifier(n_estimators=40, num_leaves=10, verbose=-1, n_jobs=1)
    return rows, model.fit(rows, merit + rng.normal(size=2_000) > 1)


def test_a_proof_covers_the_values_between_the_round_ones(wide):
    rows = wide[0][["a"]]
    model = RandomForestClassifier(1, bootstrap=False).fit(rows, rows["a"].between(50.02, 50.04))
    policy = {"durability": 0, "features": {"a": {"min": 40, "max": 60}}}
    explainer = cf.Explainer(model, rows, policy=policy)
    assert explainer.explain({"a": 45.0}, True).foils["a"].between(50.01, 50.05).tolist() == [True]
    e = explainer.explain({"a": 45.0}, True, preferences={"features": {"a": {"max": 50}}})
    assert e.status == "impossible"


def test_real_values_beyond_a_default_range_are_no_impossibility():
    rows = pd.DataFrame({"a": np.r_[np.linspace(0, 10, 999), 400]})
    model = Ridge().fit(rows, rows["a"])
    assert cf.Explainer(model, rows).explain({"a": 1.0}, cf.Target(min=300)).status == "not_found"
    assert cf.Explainer(model, rows).explain({"a": 1.0}, cf.Target(min=500)).status == "impossible"


def test_the_closest_foil_is_proved_so_and_a_plain_one_claims_nothing(wide):
    rows, model = wide
    explainer, facts = cf.Explainer(model, rows), rows[~model.predict(rows)][:8]
    closest = explainer.explain_many(facts, True, preferences={"realism": 0, "sparsity": 0})
    assert all(e.options[0].optimal and e.options[0].bound > 0 for e in closest)
    assert not any(e.options[0].optimal for e in explainer.explain_many(facts, True))


@pytest.mark.parametrize("seed", range(24))
def test_branching_alone_finds_the_optimum_of_brute_force(seed, monkeypatch):
    rows, model, policy = make_case(seed)
    features = policy["features"]
    features["b"].pop("caused_by", None)  # so that no column follows from two choices
    features["total"]["derived"] = "2 * a"
    policy = {key: policy[key] for key in policy.keys() - {"actions", "levers", "budget"}}
    rows = rows.assign(total=2 * rows["a"])
    explainer = cf.Explainer(model, rows, policy=policy | {"distance": "manhattan"})
    monkeypatch.setattr(verdicts, "_solve", lambda *_: pytest.fail("The solver was asked."))
    for i in np.argsort(scores(model, rows))[[5, 100, 200, 300]]:
        fact, is_class = rows.iloc[[i]], hasattr(model, "classes_")
        least = scores(model, fact)[0] + 0.4
        target = model.classes_[-1] if is_class else cf.Target(min=least)
        if is_class and model.predict(fact)[0] == target:
            continue
        with monkeypatch.context() as unsettled:
            unsettled.setattr(exact, "settle", lambda _: exact.Verdict([]))
            problem = problem_for(explainer, fact, target)
        legal, costs = every_legal_row(problem)
        said = model.predict(problem.frame(legal)) if len(legal) else costs
        cheapest = costs[said == target if is_class else said >= least].min(initial=99.0)
        assert exact.cheapest(problem, 99.0).bound == pytest.approx(cheapest)


@pytest.mark.parametrize("kind", ["trees", "line"])
def test_branching_agrees_with_the_solver_on_many_cells(wide, kind, monkeypatch):
    rows, model = wide
    if kind == "line":
        model = LogisticRegression().fit(rows, model.predict(rows))
    policy = {"features": {name: {"step": 0.25} for name in rows}, "rules": ["c - d <= 22"]}
    explainer = cf.Explainer(model, rows, policy=policy | CLOSEST)
    problems = [problem_for(explainer, own, True) for own in refused(model, rows, 6)]
    quick = [exact.cheapest(problem, 9.0).bound for problem in problems]
    monkeypatch.setattr(branching, "_WORK", 0)
    monkeypatch.setattr(branching, "_TURNS", 1)
    monkeypatch.setattr(verdicts, "_NODES_FOR_OPTIMUM", 10**6)
    assert quick == pytest.approx([exact.cheapest(own, 9.0).bound for own in problems], rel=1e-3)


def test_the_closest_options_are_the_same_alone_and_however_many_are_asked_for(wide):
    rows, model = wide
    explainer, facts = cf.Explainer(model, rows, policy=CLOSEST), refused(model, rows, 5)
    for fact, e in zip(facts, explainer.explain_many(pd.concat(facts), True, n=3), strict=True):
        assert e.options[0].optimal
        for n in (1, 2):
            assert (explainer.explain(fact, True, n=n).foils.to_numpy() == e.foils[:n]).all(
                axis=None
            )


def test_without_a_proof_the_closest_foil_gets_the_long_search(wide, monkeypatch):
    rows, model = wide
    facts = pd.concat(refused(model, rows, 20))
    monkeypatch.setattr(exact, "cheapest", lambda *_: exact.Verdict([]))

    def costs(given, **preferences):
        found = cf.Explainer(given, rows, policy=CLOSEST | preferences).explain_many(facts, True)
        return np.array([e.options[0].cost for e in found])

    short, long = costs(model, effort=1), costs(model)
    assert (long <= short).all() and long.sum() < short.sum()


def refused(model, rows, count):
    return [rows.iloc[[i]] for i in np.flatnonzero(~model.predict(rows))[:count]]


def test_what_stands_in_the_way_is_named(wide):
    rows, model = wide
    features = dict.fromkeys("abdef", {"immutable": True}) | {"c": {"max_change": 1}}  # noqa: RUF024
    fact = dict.fromkeys("abef", 50.0) | {"c": 35.0, "d": 50.0}
    e = cf.Explainer(model, rows, policy={"features": features}).explain(fact, True)
    assert e.status == "impossible" and e.finding.in_the_way[0][:2] == ("c", "max_change")


def test_no_request_waits_while_the_model_is_read(wide, monkeypatch):
    rows, model = wide
    features = dict.fromkeys("abdef", {"immutable": True}) | {"c": {"max_change": 1}}  # noqa: RUF024
    (operations := Operations(cf.Explainer(model, rows))).warm_up()
    monkeypatch.delattr("counterfoil.search.engine.read_structure")
    fact = dict.fromkeys("abdef", 50.0) | {"c": 35.0}
    body = json.dumps({"fact": fact, "target": True, "preferences": {"features": features}})
    assert json.loads(operations.call("explain", body.encode()).body)["status"] == "impossible"


@pytest.mark.parametrize(
    "limits",
    [
        {"features": {"debt": {"direction": "down", "max_change": "10%", "step": 25}}},
        {"features": {"debt": {"max_change": 40}}},
        {"features": {"debt": {"min": 0, "max": 100_000}}, "rules": ["49_900 <= debt <= 50_100"]},
    ],
)
def test_a_few_legal_rows_are_all_tried_for_a_bare_function(limits):
    rows = pd.DataFrame({"debt": np.random.default_rng(0).integers(0, 100_000, 900)})
    fact = {"debt": 50_010}
    assert (
        cf.Explainer(lambda r: r["debt"] < 9, rows, policy=limits).explain(fact, True).status
        == "impossible"
    )
    needle = Spy(lambda r: r["debt"] == 49_975)
    e = cf.Explainer(needle, rows, policy=limits).explain(fact, True)
    assert e.foils["debt"].tolist() == [49_975]


def test_a_reason_says_whether_it_alone_could_be_enough():
    rows = pd.DataFrame(
        np.random.default_rng(0).integers(0, 100, (500, 2)), columns=["big", "small"]
    )

    def chance(own):
        return 1 / (1 + np.exp(6 - own["big"] / 10 - own["small"] / 50))

    explainer = cf.Explainer(chance, rows, policy={"outcome": {"favourable": "approved"}})
    reasons = explainer.reasons(pd.DataFrame({"big": [10], "small": [10]}))[0]
    assert {reason.feature: reason.enough for reason in reasons} == {"big": True, "small": False}


def test_offers_come_cheapest_first_and_the_first_is_proved_so():
    demo = demos.load("retention")
    for e in demo.explainer().explain_many(demo.facts[:150], n=3):
        prices = [option.price for option in e.options]
        assert prices == sorted(prices)
        assert e.options[0].optimal if e.found else e.status == "impossible"


def test_an_option_is_not_called_the_cheapest_beside_an_action_that_is_hard():
    demo = demos.load("retention")
    explainer, fact = demo.explainer(), demo.facts.iloc[0]
    hard = {"actions": {"one_year": {"weight": 5}}}
    assert "the cheapest" in str(explainer.explain(fact))
    assert "the cheapest" not in str(explainer.explain(fact, preferences=hard))


def test_a_solution_just_outside_its_cell_is_still_read():
    assert roundest(2.0 + 1e-9, 2.0, 0.0, 2.0) == pytest.approx(2.0)
