"""No reply, or sequence of replies, gives away a value that fewer than five rows share."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import Spy

import counterfoil as cf
from counterfoil.disclosure.pooling import pooled_numbers
from counterfoil.service.operations import OPERATIONS, Operations
from counterfoil.table import Number

FACT = {"income": 30_000, "debt": 9_000, "job": "clerk"}
RARE, NEW = "astronaut", "astronomer"


def chance(rows):
    return 1 / (1 + np.exp(-(rows["income"] - 2 * rows["debt"] - 20_000) / 9_000))


@pytest.fixture(scope="module")
def rows():
    rng, count = np.random.default_rng(0), 1_500
    income, debt = rng.lognormal(10.5, 0.5, count), rng.gamma(2, 4_000, count)
    jobs = pd.Categorical([RARE] * 2 + [*rng.choice(["clerk", "cook"], count - 2)])
    return pd.DataFrame({"income": income.round(2), "debt": debt.round(2), "job": jobs})


@pytest.fixture(scope="module")
def operations(rows):
    return Operations(cf.Explainer(Spy(chance), rows))


def ask(operations, name, **question):
    return json.loads(operations.call(name, json.dumps(question).encode()).body)


@pytest.mark.parametrize("verb", ["withhold", "sharing", "minimize", "interview", "attributions"])
def test_no_rare_value_even_reaches_the_model(rows, verb):
    """Then no average, interval or confidence can depend on one."""
    explainer = cf.Explainer(spy := Spy(chance), rows)
    spy.calls.clear()
    options = {
        "minimize": {"refuse": ["debt", "job"]},
        "attributions": {"withheld": ["debt", "job"], "pooled": True},
    }
    getattr(explainer, verb)({"income": 30_000}, **options.get(verb, {}))
    seen = pd.concat(spy.calls)
    assert seen["debt"].nunique() > 20 and RARE not in set(seen["job"])
    assert not any(seen[name].isin(rows[name]).any() for name in ("income", "debt"))


def test_backgrounds_differ_by_many_rows_or_none(rows):
    explainer = cf.Explainer(chance, rows[:73])
    sizes = {
        explainer.attributions(FACT, **{key: size}).attrs["background"]
        for key, size in product(("budget", "background"), [*range(1, 80, 3), 250, 400, 10_000])
    }
    assert min(sizes) == 30 and max(sizes) == 73 and np.diff(sorted(sizes)).min() >= 5


def test_a_confidence_does_not_add_donors_one_by_one(rows):
    explainer, sizes = cf.Explainer(spy := Spy(chance), rows), set()
    for confidence in np.linspace(0.95, 0.99, 9):
        spy.calls.clear()
        explainer.interview({"income": 38_000}, confidence)
        sizes.add(len(spy.calls[0]))
    assert np.diff(sorted(sizes)).min() >= 100


@pytest.mark.parametrize(
    "name", [name for name, op in OPERATIONS.items() if "fact" in op.question.model_fields]
)
def test_a_rare_category_is_answered_like_one_that_nobody_has(operations, name):
    keys = {"withheld": ["debt"], "edits": {"income": 90_000}}
    own = {key: keys[key] for key in keys.keys() & OPERATIONS[name].question.model_fields}
    rare, new = (
        json.dumps(ask(operations, name, fact=FACT | {"job": job}, **own)).replace(job, "")
        for job in (RARE, NEW)
    )
    assert rare == new and "error" not in rare


@pytest.mark.parametrize(
    "wish",
    [
        '{"features": {"job": {"allowed": ["?"]}}}',
        '{"features": {"job": {"forbid": [["clerk", "?"]]}}}',
        """{"rules": ["job == '?'"]}""",
    ],
)
def test_nor_does_a_preference_or_its_error_tell_them_apart(operations, wish):
    def reply(job):
        preferences = json.loads(wish.replace("?", job))
        return json.dumps(ask(operations, "explain", fact=FACT, preferences=preferences))

    assert reply(RARE).replace(RARE, "") == reply(NEW).replace(NEW, "")


def test_no_example_is_a_row_that_few_people_have():
    data = pd.DataFrame(np.random.default_rng(0).choice(["a", "b"], (60, 6))).add_prefix("x")
    form = ask(Operations(cf.Explainer(lambda rows: rows["x0"] == "a", data)), "schema")
    examples = pd.DataFrame([example["fact"] for example in form["examples"]])
    assert len(examples) == 5 and (examples.merge(data).value_counts() >= 5).all()


def test_a_plot_does_not_reach_out_to_a_lone_value():
    data = pd.DataFrame({"income": np.r_[np.random.default_rng(0).normal(50, 5, 99), 100]})
    (panel,) = cf.Explainer(lambda rows: rows["income"] > 50, data).plot_densities().axes
    assert panel.get_xlim()[1] < 70


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(
        st.integers(-30, 30) | st.integers(0, 10**9) | st.just(np.nan), min_size=5, max_size=90
    ),
    st.sampled_from([1, 0.01]),
)
def test_pooled_numbers_are_shared_and_in_range(numbers, unit):
    values = np.array(numbers, float) * unit
    pooled = pooled_numbers(values, Number("x", whole=unit == 1), unit)
    known = pooled[~np.isnan(pooled)]
    assert len(known) in (0, np.count_nonzero(~np.isnan(values)))
    if len(known):
        assert np.unique(known, return_counts=True)[1].min() >= 5
        assert np.nanmin(values) - 1e-6 <= known.min() and known.max() <= np.nanmax(values) + 1e-6
        assert unit != 1 or not (known % 1).any()


def test_an_outlier_has_no_say_in_its_pool():
    pools = [pooled_numbers(np.r_[np.arange(19) * 7.3, top], Number("x"), 0) for top in (200, 9e9)]
    np.testing.assert_array_equal(*pools)


def test_no_reply_holds_the_density_that_peaks_at_real_rows(operations):
    """Far out, it is a parabola whose top is the richest person's income."""
    detail = {"preferences": {"detail": 3}}
    for name in ("what-if", "explain"):
        assert "density" not in json.dumps(ask(operations, name, fact=FACT, **detail))


def test_typicality_does_not_jump_at_anyones_value(operations, rows):
    def typicality(income):
        return ask(operations, "what-if", fact=FACT | {"income": income})["typicality"]

    middle = np.sort(rows["income"])[650:850]
    jumps = [abs(typicality(x + 1e-4) - typicality(x - 1e-4)) for x in middle]
    assert max(jumps) < 0.01
