"""The ends of a feature's range are nobody's own values, and prove nothing that nobody set."""

import numpy as np
import pandas as pd
import pytest

import counterfoil as cf
from counterfoil.table import Profile


@pytest.mark.parametrize("rows", [30, 400, 9_000])
@pytest.mark.parametrize("decimals", [0, 2, 12])
def test_the_ends_are_nobody_s_values(rows, decimals):
    values = np.random.default_rng(rows).lognormal(10, 0.6, rows).round(decimals)
    profile = Profile.of(values, np.ones(rows))
    assert not np.isin([profile.low, profile.high], values).any()
    assert ((values >= profile.low) & (values <= profile.high)).mean() > 0.93


def test_a_rare_count_is_no_end():
    values = np.repeat([0.0, 1, 2, 3, 7, 9], [200, 100, 50, 20, 2, 1])
    assert Profile.of(values, np.ones(len(values))).high == 3


def status(data, model, policy=None):
    return cf.Explainer(model, data, policy=policy).explain(data[-1:], True).status


def test_a_real_tail_is_searched():
    deposits = np.r_[np.arange(600, 900, 12), np.arange(3_000) % 100]
    assert status(pd.DataFrame({"deposit": deposits}), lambda r: r["deposit"] >= 500) == "found"


def test_what_was_left_out_is_not_called_impossible():
    cards = pd.DataFrame({"cards": np.r_[40, np.arange(300) % 5]})
    assert status(cards, lambda r: r["cards"] > 30) == "not_found"
    assert (
        status(cards, lambda r: r["cards"] > 30, {"features": {"cards": {"max": 9}}})
        == "impossible"
    )
    assert status(cards[1:], lambda r: r["cards"] > 30) == "impossible"

    homes = pd.DataFrame({"home": ["boat"] + ["rent", "own"] * 50})
    assert status(homes, lambda r: r["home"] == "boat") == "not_found"

    terms, stated = pd.DataFrame({"term": [12, 24, 60] * 40}), {"term": {"min": 12, "max": 60}}
    assert status(terms, lambda r: r["term"] == 36, {"features": stated}) != "impossible"
