"""The default search where it is hard: wide tables, flat models and unrelated columns."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support import Spy, differences

import counterfoil as cf
from counterfoil.moves.grid import round_numbers
from counterfoil.search.candidates import Candidates
from counterfoil.search.edits import add_all


def related(rows, columns):
    """Every column follows the same three causes."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, 3)) @ rng.normal(size=(3, columns))
    return pd.DataFrame(values + rng.normal(size=values.shape) / 2).add_prefix("x")


@pytest.fixture(scope="module")
def wide():
    return related(400, 200)


def test_a_wide_table_is_glanced_at_before_the_few_features_that_matter_are_swept(wide):
    spy = Spy(lambda rows: 1 / (1 + np.exp(-rows["x170"] - rows["x3"] / 10)))
    explainer = cf.Explainer(spy, wide)
    fact = wide[wide["x170"].between(-1, -0.5)].iloc[[0]]
    spy.calls.clear()
    e = explainer.explain(fact, 1, preferences={"realism": 0})
    assert list(e.changes["feature"]) == ["x170"]
    assert sum(map(len, spy.calls)) < 5 * wide.shape[1]


def test_a_wide_table_with_a_target_out_of_reach_ends_with_a_reason(wide):
    explainer = cf.Explainer(lambda rows: rows["x0"], wide)
    assert explainer.explain(wide.iloc[0], cf.Target(min=1e6)).status == "not_found"


def test_a_borrowed_row_loses_its_spare_changes_in_bulk(wide):
    needed = ["x5", "x50", "x100"]
    signs = np.sign(wide[needed].corr()["x5"])
    spy = Spy(lambda rows: (rows[needed] * signs > 0).all(axis=1).astype(int))
    explainer = cf.Explainer(spy, wide)
    fact = wide[(wide[needed] * signs < 0).all(axis=1)].iloc[[0]]
    spy.calls.clear()
    e = explainer.explain(fact, 1, preferences={"realism": 0})
    assert sorted(e.changes["feature"]) == sorted(needed)
    assert len(spy.calls) < 30


def test_a_value_that_goes_with_no_other_is_not_changed_for_realism():
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(100, 20, (3_000, 6)).round(), columns=list("abcdef"))
    data["charge"] = data["a"] * 0.25
    facts = data[data["a"] < 90].iloc[:40]
    best = cf.Explainer(lambda rows: rows["a"], data).explain_many(facts, cf.Target(min=150)).best
    changed = differences(best, facts)
    assert len(best) == 40 and changed["charge"].all()
    assert not changed[list("bcdef")].any(axis=None)


def test_a_time_limit_ends_an_exhaustive_search_between_calls(monkeypatch):
    data = pd.DataFrame(np.random.default_rng(0).integers(0, 10, (500, 4)), columns=list("abcd"))
    spy = Spy(lambda rows: rows.sum(axis=1) + 0.5)
    explainer, target = cf.Explainer(spy, data), cf.Target(min=99)
    assert explainer.explain(data.iloc[0], target).status == "impossible"
    spy.calls.clear()
    monkeypatch.setattr("time.monotonic", lambda: sum(map(len, spy.calls)))  # a second a row
    assert explainer.explain(data.iloc[0], target, time_limit=5_000).status == "timed_out"
    assert sum(map(len, spy.calls)) < 6_100


@pytest.mark.parametrize(
    ("unit", "scale", "step"), [(1 / 32, 6, 1), (0.25, 2, 0.25), (0.25, 40, 1), (12, 60, 12)]
)
def test_round_values_are_multiples_of_the_unit_that_people_say(unit, scale, step):
    values = round_numbers(120, 240, 170, scale, unit)
    assert np.diff(values).min() == step and not (values % step).any()


def test_a_time_limit_leaves_no_needless_change(wide, monkeypatch):
    needed = ["x5", "x50", "x100"]
    signs = np.sign(wide[needed].corr()["x5"])
    spy = Spy(lambda rows: (rows[needed] * signs > 0).all(axis=1).astype(int))
    explainer = cf.Explainer(spy, wide)
    fact = wide[(wide[needed] * signs < 0).all(axis=1)].iloc[[0]]
    spy.calls.clear()
    monkeypatch.setattr("counterfoil.search.candidates._ROWS_PER_LOOK", 1)
    # Time is up once the model has seen a valid row, which is a borrowed one.
    now, answer = [0], spy.function

    def timed(rows):
        answers = answer(rows)
        now[0] += 9 * answers.any()
        return answers

    spy.function = timed
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    e = explainer.explain(fact, 1, preferences={"realism": 0}, time_limit=1)
    assert e.timed_out and sorted(e.changes["feature"]) == sorted(needed)


def test_a_row_that_waits_for_its_answer_takes_no_place(explainer, fact):
    def method(problem):
        (candidates,) = Candidates.of_each([problem], 8)
        j = problem.facts.schema.position("income", "")
        rows = np.tile(problem.fact, (3, 1))
        rows[:, j] = 150_000, 160_000, 140_000
        add_all(candidates.archive, rows[:2])
        yield from candidates.ask()
        add_all(candidates.archive, rows[2:])
        candidates.archive.margins[3] = 1.0  # as memory that was never set may have it
        candidates.reject([1])
        chosen.append(candidates.shortlist.best)
        return cf.search.Proposal(rows[:0], np.empty(0))

    chosen = []
    explainer.explain(fact, method=method, preferences={"realism": 0})
    assert set(chosen) == {2}


def with_rare_estates(rows=3_000):
    """Five scores, and land that is mostly small."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(10, size=(rows, 5)), columns=[*"abcde"])
    return data.assign(land=np.where(rng.random(rows) < 0.03, 90_000, rng.integers(100, 200, rows)))


def test_a_far_fetched_change_gives_way_to_those_of_a_real_row():
    def model(rows):
        return (rows[[*"abcde"]] > 4).all(axis=1) | (rows["land"] > 80_000)

    data = with_rare_estates()
    data.loc[data["land"] > 200, [*"abcde"]] = 0
    facts = data[(data[[*"abcde"]] < 5).all(axis=1) & ~model(data)].iloc[:20]
    best = cf.Explainer(model, data).explain_many(facts, True).best
    assert len(best) == 20 and (best["land"] < 200).all()


def test_the_search_goes_on_where_its_best_row_stands_on_a_spike():
    def model(rows):
        on_spike = (rows["a"] == 3) & (rows["e"] == 0)
        return expit(
            5 * on_spike + (rows["b"] + rows["c"] + rows["d"]) / 4 + rows["land"] / 2e4 - 3.5
        )

    data = with_rare_estates()
    facts = data[data["land"] < 200].iloc[:20].assign(a=2, b=1, c=1, d=1, e=0)
    best = cf.Explainer(model, data).explain_many(facts, 1).best
    # An estate is the only other single change that works.
    assert len(best) == 20 and (best["land"] < 1_000).mean() >= 0.75
