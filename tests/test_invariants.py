"""What always holds for the default search."""

import json
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from support import Spy, chance, differences, merit

import counterfoil as cf


@pytest.fixture(scope="module")
def batch(explainer, refused):
    return explainer.explain_many(refused, "approved", n=3)


def reverted(foil, fact, name):
    return foil.assign(**{name: fact[name].iloc[0]})


def test_the_model_saw_each_foil_exactly_as_returned(loans, fact):
    spy = Spy(chance)
    foils = cf.Explainer(spy, loans).explain(fact, 1, n=3).foils
    assert len(foils.merge(spy.calls[-1].drop_duplicates())) == 3
    assert (chance(foils) > 0.5).all()


def test_changed_numbers_are_round_and_inside_the_data(batch, loans):
    changes = batch.to_frame()
    for name in ("income", "debt", "job_years"):
        values = changes.loc[changes["feature"] == name, "to"].astype(float)
        assert len(values)
        assert all(float(f"{value:.3g}") == value for value in values)
        assert values.between(loans[name].min(), loans[name].max()).all()


def test_the_changes_are_the_differences_and_their_roles_are_true(explainer, model, refused):
    without_clocks = explainer.with_policy({"assume": False})
    for k, e in enumerate(without_clocks.explain_many(refused, "approved", n=3)):
        fact = refused.iloc[[k]]
        assert differences(e.foils, fact).to_numpy().sum() == len(e.changes)
        for change in e.changes.itertuples():
            back = reverted(e.foils.iloc[[change.foil]], fact, change.feature)
            assert change.decisive == (model.predict(back)[0] == "refused")


def test_without_realism_and_a_margin_every_change_is_decisive(explainer, refused):
    plain = explainer.with_policy({"realism": 0, "durability": 0, "assume": False})
    batch = plain.explain_many(refused, n=3)
    assert batch.to_frame()["decisive"].all()


def test_answers_do_not_depend_on_the_batch_its_order_or_the_workers(explainer, refused, batch):
    expected = [e.foils for e in batch]
    alone = [explainer.explain(row, "approved", n=3).foils for _, row in refused.iterrows()]
    backwards = [e.foils for e in explainer.explain_many(refused.iloc[::-1], "approved", n=3)][::-1]
    apart = [e.foils for e in explainer.explain_many(refused, "approved", n=3, workers=2)]
    for foils in (alone, backwards, apart):
        pd.testing.assert_frame_equal(pd.concat(foils), pd.concat(expected))


def test_an_explainer_is_reproducible_picklable_and_safe_in_threads(
    explainer, model, loans, refused
):
    before = pickle.dumps(explainer)
    rows = [row for _, row in refused.iterrows()]
    expected = [explainer.explain(row).to_json() for row in rows]
    with ThreadPoolExecutor(4) as pool:
        assert [e.to_json() for e in pool.map(explainer.explain, rows)] == expected
    for other in (pickle.loads(before), cf.Explainer(model, loans)):
        assert [other.explain(row).to_json() for row in rows[:5]] == expected[:5]


def test_the_callers_data_and_random_state_are_untouched(loans):
    def careless(rows):
        chances = chance(rows)
        rows.loc[:, "income"] = 0.0
        return chances

    data, facts = loans.copy(), loans[merit(loans) < 0].iloc[:5].copy()
    states = random.getstate(), pickle.dumps(np.random.get_state())  # noqa: NPY002
    best = cf.Explainer(careless, data).explain_many(facts, 1).best
    assert (merit(best) > 0).tolist() == [True] * 5
    assert data.equals(loans)
    assert facts.equals(loans.loc[facts.index])
    assert states == (random.getstate(), pickle.dumps(np.random.get_state()))  # noqa: NPY002


@pytest.fixture(scope="module")
def with_secrets(loans):
    names = np.char.add("person-", np.arange(len(loans)).astype(str))
    return loans.assign(
        home=loans["home"].mask((loans.index > 0) & (loans.index < 5), "lighthouse"), name=names
    )


def test_a_rare_category_is_never_proposed_or_listed(with_secrets):
    explainer = cf.Explainer(lambda rows: rows["home"] == "lighthouse", with_secrets)
    e = explainer.explain(with_secrets.iloc[0], True)
    with pytest.raises(cf.SettingsError) as typo:
        e.refine({"features": {"home": {"allowed": ["lighthouze"]}}})
    with pytest.raises(cf.SettingsError, match="has no category"):
        e.refine({"rules": ["home == 'lighthouse'"]})
    assert not e.found
    assert (
        "lighthouse"
        not in e.to_json() + str(typo.value) + explainer.transitions("home").to_string()
    )


def test_the_policy_may_name_a_rare_category(with_secrets):
    policy = {"features": {"home": {"allowed": ["rent", "lighthouse"]}}}
    e = cf.Explainer(
        lambda rows: rows["home"] == "lighthouse", with_secrets, policy=policy
    ).explain(with_secrets.iloc[0], True)
    assert e.foils["home"].tolist() == ["lighthouse"]


def test_a_serialised_result_holds_no_one_else(with_secrets):
    batch = cf.Explainer(chance, with_secrets).explain_many(with_secrets.iloc[[0, 10, 11]])
    stored = pickle.dumps(batch[0])
    assert stored.count(b"person-") == 1
    assert b"lighthouse" not in stored
    assert len(stored) < 20_000
    assert not any(np.float64(income).tobytes() in stored for income in with_secrets["income"][1:])
    assert json.loads(batch[0].to_json())["foils"][0]["values"]["name"] == "person-0"


def test_a_density_is_the_same_whether_it_is_read_before_or_after_pickling(explainer, refused):
    unread, read = (explainer.explain_many(refused) for _ in range(2))
    densities = [e.options[0].log_density for e in read]
    assert [e.options[0].log_density for e in pickle.loads(pickle.dumps(unread))] == densities
    assert np.isfinite(densities).all() and len(set(densities)) > 1


def test_a_time_limit_says_when_it_hit(explainer, model, refused):
    batch = explainer.explain_many(refused, time_limit=0)
    assert all(e.timed_out and "time limit" in str(e) for e in batch)
    assert set(model.predict(batch.best)) == {"approved"}
    assert not explainer.explain(refused.iloc[0], time_limit=600).timed_out


def test_a_batch_shares_its_model_calls(loans):
    spy = Spy(chance)
    explainer = cf.Explainer(spy, loans)
    spy.calls.clear()
    assert explainer.explain_many(loans.iloc[:200]).found.all()
    assert len(spy.calls) < 25
