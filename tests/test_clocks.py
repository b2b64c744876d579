"""Time passes for all clocks at once."""

import numpy as np
import pandas as pd
import pytest

import counterfoil as cf

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "age": RNG.integers(20, 66, 600).astype(float),
        "job": RNG.choice(["casual", "permanent"], 600),
        "tenure": RNG.integers(1, 20, 600).astype(float),
        "since_late": RNG.integers(0, 120, 600).astype(float),
    }
)
CLOCKS = {
    "age": {"clock": "years"},
    "tenure": {"clock": "years", "reset_by": ["job"]},
    "since_late": {"clock": "months"},
}
FACT = {"age": 30, "job": "casual", "tenure": 4, "since_late": 5}


def explainer(model, features=CLOCKS):
    policy = {"features": features, "realism": 0, "max_changes": 2}
    return cf.Explainer(model, DATA, policy=policy)


def foil(model, fact=FACT, features=CLOCKS, **preferences):
    e = explainer(model, features).explain(fact, True, preferences=preferences)
    return e.options[0].values if e.found else None


def is_settled(rows):
    return rows["tenure"] >= 7


def is_permanent(rows):
    return rows["job"] == "permanent"


def assert_three_years_pass(values, before):
    months = values["since_late"] - before["since_late"]
    assert months >= 36 and values["age"] - before["age"] == months // 12
    assert values["tenure"] - before["tenure"] == months // 12


def test_clocks_move_together_as_one_change():
    assert_three_years_pass(foil(is_settled, max_changes=1), FACT)


def test_time_does_not_run_backwards():
    assert (
        foil(lambda rows: rows["tenure"] < 3, FACT, features=CLOCKS | {"job": {"immutable": True}})
        is None
    )


@pytest.mark.parametrize("reading", [None, -7])
def test_a_clock_without_a_reading_stands_still_and_the_others_run(reading):
    values = foil(is_settled, FACT | {"since_late": reading})
    assert values["since_late"] == reading
    assert values["age"] - 30 == values["tenure"] - 4 >= 3


@pytest.mark.parametrize("features", [CLOCKS, {"tenure": CLOCKS["tenure"]}])
def test_a_new_job_resets_the_time_in_it(features):
    assert foil(is_permanent, features=features) == FACT | {"job": "permanent", "tenure": 0}
    assert foil(is_settled, features=features)["tenure"] >= 7


def test_time_may_pass_after_a_reset():
    values = foil(lambda rows: is_permanent(rows) & (rows["tenure"] >= 3))
    assert_three_years_pass(values, FACT | {"tenure": 0})


@pytest.mark.parametrize("name", CLOCKS)
def test_a_limit_on_any_clock_limits_the_wait(name):
    assert foil(is_settled, features=CLOCKS | {name: CLOCKS[name] | {"max_change": 2}}) is None
    locked = {"features": {name: {"immutable": True}}}
    assert not explainer(is_settled).explain(FACT, True, preferences=locked).found


def test_a_following_clock_keeps_its_step():
    assert foil(is_settled, features=CLOCKS | {"age": {"clock": "years", "step": 5}})["age"] == 35


def test_edits_move_the_clocks_that_were_not_edited():
    what_if = explainer(is_settled).what_if
    later = {"age": 32, "tenure": 6, "since_late": 29}
    assert what_if(FACT, {"since_late": 29}).values == FACT | later
    assert what_if(FACT, {"since_late": 29, "age": 40}).values == FACT | later | {"age": 40}
    assert what_if(FACT, {"job": "permanent"}).values["tenure"] == 0


def test_a_clock_can_be_withheld():
    assert explainer(is_settled).withhold({"tenure": 12}).outcome


def test_the_wait_is_told_in_the_plainest_unit():
    edits = {"age": 32, "job": "permanent", "tenure": 2, "since_late": 29}
    tried = explainer(is_settled).what_if(FACT, edits, True)
    assert vars(tried.wait) == {"length": 2, "unit": "years", "clock": "since_late"}
    assert tried.allowed and {c.feature for c in tried.changes if c.derived} == {"age", "tenure"}
    assert explainer(is_settled).what_if(FACT, {}, True).wait is None


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ({"job": {"clock": "years"}}, "holds no numbers"),
        ({"tenure": {"reset_by": ["job"]}}, "is for clocks"),
        ({"tenure": {"clock": "years", "reset_by": ["jobs"]}}, "Did you mean 'job'"),
        ({"tenure": CLOCKS["tenure"] | {"direction": "up"}}, "would forbid its reset"),
        ({"age": {"clock": "years", "direction": "down"}}, "only runs forwards"),
    ],
)
def test_a_clock_that_cannot_work_is_refused(features, message):
    with pytest.raises(cf.SettingsError, match=message):
        explainer(is_settled, features)


def test_the_wait_is_the_last_step():
    def model(rows):
        return is_settled(rows) & is_permanent(rows)

    clocks = CLOCKS | {"tenure": {"clock": "years"}}
    first, last = explainer(model, clocks).explain(FACT, True).options[0].steps
    assert first.values == FACT | {"job": "permanent"} and last.values["tenure"] >= 7
