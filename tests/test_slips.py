"""Policies that are valid, though they cannot be what their author meant."""

import numpy as np
import pandas as pd
import pytest
import tomlkit

import counterfoil as cf
from counterfoil.batch.recheck import with_threshold

SLIPS = [
    ({"rules": ["amount"]}, "'amount' is not a yes-or-no feature"),
    ({"rules": ["if children then amount < 900"]}, "'children' is not a yes-or-no feature"),
    ({"rules": ["insured or not old(share)"]}, "'share' is not a yes-or-no feature"),
    ({"rules": ["amount > 0 and since"]}, "'since' is not a yes-or-no feature"),
    ({"outcome": {"labels": {"aproved": "yes"}}}, "no such outcome. Did you mean 'approved'"),
]


def model(rows):
    return np.where(rows["amount"] < 500, "approved", "refused")


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    ends = {"amount": 1_000, "children": 4, "insured": 2}
    rows = pd.DataFrame({name: rng.integers(0, end, 200) for name, end in ends.items()})
    since = pd.to_datetime(rng.integers(0, 900, 200), unit="D")
    return rows.assign(share=rng.random(200), owner=rng.random(200) < 0.5, since=since)


@pytest.fixture(scope="module")
def plain(data):
    return cf.Explainer(model, data)


@pytest.mark.parametrize(("policy", "cause"), SLIPS)
def test_a_slip_is_refused(data, plain, policy, cause):
    with pytest.raises(cf.SettingsError, match=cause):
        cf.Explainer(model, data, policy=policy)
    with pytest.raises(cf.SettingsError, match=cause):
        plain.with_policy(cf.Policy(**policy))


def test_so_is_one_in_preferences(data, plain):
    with pytest.raises(cf.SettingsError, match="needs a comparison"):
        plain.explain(data[:1], preferences={"rules": ["amount"]})


@pytest.mark.parametrize(("policy", "cause"), SLIPS)
def test_files_with_a_slip_open_whole_and_name_it(data, tmp_path, policy, cause):
    (file := tmp_path / "policy.toml").write_text(tomlkit.dumps(policy), "utf-8")
    with pytest.warns(UserWarning, match=f"policy.toml: .*{cause}"):
        cf.Explainer(model, data, policy=file).save(tmp_path / "saved")
    with pytest.warns(UserWarning, match=f"saved: .*{cause}"):
        loaded = cf.Explainer.load(tmp_path / "saved", model)
    assert policy.items() <= loaded.policy.given().items()
    assert loaded.with_policy(policy | {"max_changes": 2}).policy.max_changes == 2


@pytest.mark.filterwarnings("error")
def test_yes_or_no_columns_and_true_labels_are_no_slips(data):
    outcome = {"labels": {"true": "yes", "False": "no", "missing": "undecided"}}
    policy = {"rules": ["if insured then not owner"], "outcome": outcome}
    explainer = cf.Explainer(lambda rows: rows["amount"] < 500, data, policy=policy)
    fact = data.query("insured == 1 and not owner")[:1]
    assert explainer.what_if(fact, {"owner": True}).broken_rules


def test_a_label_that_the_sample_cannot_show_is_taken(data):
    policy = {"outcome": {"labels": {"approved": "yes"}}}
    assert cf.Explainer(model, data[data["amount"] > 500], policy=policy).policy.outcome.labels


def test_the_labels_of_a_cut_off_do_not_hinder_dropping_it(data):
    def price(rows):
        return rows["amount"] + 0.5

    labels = cf.Explainer(price, data, policy={"outcome": {"threshold": 500}}).decision.labels
    outcome = {"threshold": 500, "labels": {str(labels[1]): "dear"}}
    explainer = cf.Explainer(price, data, policy={"outcome": outcome})
    assert not with_threshold(explainer, None).decision.labels
