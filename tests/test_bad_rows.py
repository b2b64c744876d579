"""Many rows that a model refuses cost few calls, and each gets its own verdict."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import counterfoil as cf
from counterfoil.batch.sifting import decide, sift, sound_rows


def model(rows):
    """It takes a missing income, but not together with a high debt."""
    if (rows["income"].isna() & (rows["debt"] > 5)).any() or not set(rows["job"]) <= {"a", "b"}:
        raise ValueError("refused")
    return (rows["income"].fillna(0) - rows["debt"] > 40).astype(int)


def people(count):
    rng = np.random.default_rng(0)
    numbers = {"income": rng.normal(50, 9, count), "debt": rng.normal(10, 4, count)}
    return pd.DataFrame(numbers | {"job": rng.choice(["a", "b"], count)})


@pytest.fixture(scope="module")
def explainer():
    return cf.Explainer(model, people(200))


def test_each_row_has_the_verdict_that_it_has_alone(explainer):
    rows, lot = people(80), np.random.default_rng(1).random((3, 80))
    rows["income"] = rows["income"].mask(lot[0] < 0.4)
    rows["job"] = rows["job"].mask(lot[1] < 0.1, "pilot")
    rows["debt"] = rows["debt"].astype(object).mask(lot[2] < 0.05, "much")
    alone, problems = {}, {}
    for number in rows.index:
        sift(partial(decide, explainer), rows.loc[[number]], alone)
    sound = sound_rows(explainer, rows, problems)
    assert problems == alone and len(set(problems.values())) > 2
    assert sound.index.equals(rows.index.drop([*alone])) and sound["income"].isna().any()


@pytest.mark.parametrize("every", [1, 5])
def test_a_bad_row_costs_about_one_question(explainer, monkeypatch, every):
    rows, asked, own = people(200), [], explainer.decide
    rows.loc[::every, "job"] = "pilot"
    monkeypatch.setattr(explainer, "decide", lambda records: asked.append(1) or own(records))
    assert len(sound_rows(explainer, rows, {})) == 200 - 200 // every
    assert len(asked) < 200 // every + 25
