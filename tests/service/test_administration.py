"""Drafting, previewing and saving the policy."""

import tomllib

import pytest
from serving import ADMIN_TOKEN, FACT, POLICY, bearer

LOCKED = {"features": {"income": {"immutable": True}}}


@pytest.fixture
def admin(administered):
    def admin(operation, **question):
        url = f"/v1/admin/{operation}"
        return administered.post(url, json=question, headers=bearer(ADMIN_TOKEN)).json()

    return admin


def changed(explanation):
    return {change["feature"] for foil in explanation["foils"] for change in foil["changes"]}


def test_a_draft_keeps_comments_and_other_keys(admin):
    changes = {"max_changes": 2, "features": {"income": {"step": None}, "a b": {"weight": 2}}}
    text = admin("draft", text=POLICY, changes=changes)["text"]
    expected = tomllib.loads(POLICY) | {"max_changes": 2}
    del expected["features"]["income"]["step"]
    expected["features"]["a b"] = {"weight": 2}
    assert tomllib.loads(text) == expected
    assert "# Agreed with the credit" in text and "# the highest that" in text


def test_a_preview_changes_nothing_and_saving_does(admin, administered, policy_file):
    def explain():
        return administered.post("/v1/explain", json={"fact": FACT, "n": 2}).json()

    policy_file.chmod(0o600)
    text = admin("draft", text=POLICY, changes=LOCKED)["text"]
    (case,) = admin("preview", text=text, cases=[{"fact": FACT}])["cases"]
    assert "income" in changed(case["before"]) - changed(case["after"])
    assert (explain(), policy_file.read_text("utf-8")) == (case["before"], POLICY)

    admin("save", text=text, revision=admin("policy")["revision"])
    assert (explain(), policy_file.read_text("utf-8")) == (case["after"], text)
    assert policy_file.stat().st_mode & 0o777 == 0o600
    assert list(policy_file.parent.iterdir()) == [policy_file]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("max_changes = ", "not valid TOML"),
        ("realsim = 1", "Did you mean 'realism'"),
        ("[features.incom]\nweight = 2", "Did you mean 'income'"),
        ("rules = ['wealth > 0']", "wealth"),
    ],
)
def test_a_bad_policy_is_not_saved(admin, policy_file, text, cause):
    assert cause in admin("save", text=text, revision=admin("policy")["revision"])["error"]
    assert policy_file.read_text("utf-8") == POLICY


def test_someone_elses_edit_is_not_overwritten(admin, policy_file):
    revision = admin("policy")["revision"]
    policy_file.write_text("realism = 2\n")
    assert admin("save", text=POLICY, revision=revision)["code"] == "conflict"
    assert policy_file.read_text() == "realism = 2\n"
