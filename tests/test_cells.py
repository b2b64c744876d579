"""Errors about cells: past the limit on text, and with nothing of the sample in them."""

import numpy as np
import pandas as pd
import pytest
from support import Spy, chance, make_loans

import counterfoil as cf
from counterfoil.table import MAX_TEXT, draw, infer_schema

LONG = "x" * 900_000
DATA = make_loans(200).assign(
    note=[f"note {i}" for i in range(200)], day=pd.date_range("2020", periods=200)
)
FACT = DATA.iloc[0].to_dict()
WAYS_IN = {
    "fact": lambda e, name: e.explain(FACT | {name: LONG}),
    "facts": lambda e, name: e.explain_many(DATA[:3].assign(**{name: LONG})),
    "edit": lambda e, name: e.what_if(FACT, {name: LONG}),
    "exclude": lambda e, name: e.explain(FACT, exclude=[{name: LONG}]),
    "withhold": lambda e, name: e.withhold({name: LONG}),
    "attributions": lambda e, name: e.attributions(FACT | {name: LONG}),
}


@pytest.fixture(scope="module")
def spied():
    spy = Spy(chance)
    return cf.Explainer(spy, DATA), spy


@pytest.mark.parametrize("name", ["home", "note", "income", "day"])
@pytest.mark.parametrize("way", WAYS_IN)
def test_a_long_text_is_refused_before_the_model_is_asked(spied, way, name):
    explainer, spy = spied
    spy.calls.clear()
    with pytest.raises(cf.DataError, match=f"'{name}'.*900,000 characters.*4,000") as error:
        WAYS_IN[way](explainer, name)
    assert "xx" not in str(error.value) and not spy.calls


@pytest.mark.parametrize("limit", [{"allowed": [LONG]}, {"forbid": [(LONG, "own")]}])
def test_a_long_text_in_preferences_is_refused(spied, limit):
    with pytest.raises(cf.SettingsError, match="900,000 characters") as error:
        spied[0].explain(FACT, preferences={"features": {"home": limit}})
    assert "xx" not in str(error.value)


def test_a_text_at_the_limit_is_taken(spied):
    text = "x" * MAX_TEXT
    assert spied[0].explain(FACT | {"note": text}).foils["note"].tolist() == [text]


def test_a_long_text_in_the_sample_is_refused_only_if_the_model_takes_it():
    data = DATA.assign(note=[LONG, *DATA["note"][1:]])
    with pytest.raises(cf.DataError, match=r"'note'.*the limit"):
        cf.Explainer(chance, data)
    explainer = cf.Explainer(chance, data, policy={"features": {"note": {"ignore": True}}})
    assert explainer.explain(data[:1]).found


@pytest.mark.parametrize("secret", ["castle", ["castle"]])
def test_an_error_about_the_sample_quotes_none_of_it(secret):
    flags = pd.Series([secret, *DATA["guarantor"][1:]], dtype=object)
    with pytest.raises(cf.DataError, match="'guarantor' of the sample") as error:
        cf.Explainer(chance, DATA.assign(guarantor=flags))
    assert "castle" not in str(error.value)


def test_hints_quote_the_callers_own_cells_alone():
    data = DATA.assign(home=["castle", *DATA["home"][1:]])
    table, _ = draw(data, None, np.random.default_rng(0))
    schema = infer_schema(table, cf.Policy())
    assert schema.read(table).surprises(values=True) == ["'home' is rare or new"]
    own = schema.read(data).take([0])
    assert own.surprises(values=True) == ["'home' = 'castle' is rare or new"]


@pytest.mark.parametrize("dtype", ["str", "category", pd.CategoricalDtype(ordered=True)])
def test_a_rare_category_is_neither_suggested_nor_confirmed(dtype):
    homes = pd.Series(["castle"] * 4 + list(DATA["home"][4:])).astype(dtype)
    explainer, messages = cf.Explainer(chance, DATA.assign(home=homes)), set()
    for guess in ("castle", "castla", "palace"):
        with pytest.raises(cf.SettingsError) as error:
            explainer.explain(DATA[9:10], preferences={"features": {"home": {"allowed": [guess]}}})
        messages.add(str(error.value).replace(repr(guess), "", 1))
    assert len(messages) == 1 and "castle" not in messages.pop()
