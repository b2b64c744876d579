"""Every plan has one layout, and edits to a partly private case have an account too."""

import json

import linking
import numpy as np
import pandas as pd
import pytest
import shop
from browsing import downloaded, enter, link, open_tab, press, traffic
from playwright.sync_api import expect
from serving import FACT

import counterfoil as cf
from counterfoil.service.operations import Operations

EDITS = {"income": 70_000}
SHARED = {name: value for name, value in FACT.items() if name != "debt"}


def asked(explainer, name, **question):
    return json.loads(Operations(explainer).call(name, json.dumps(question).encode()).body)


def without(fact, *names):
    return {name: value for name, value in fact.items() if name not in names}


@pytest.mark.parametrize("language", ["en", "de", "es"])
def test_a_signed_plan_is_the_unsigned_one_and_its_receipt(lender, tmp_path, language):
    with linking.bank(linking.bounded(lender), tmp_path) as bank:
        voice = {"preferences": {"language": language}}
        for edits in (EDITS, *(foil["edits"] for foil in bank.ask("explain", n=3).json()["foils"])):
            question = {"edits": edits, "search": {"n": 3}, **voice}
            signed = bank.ask("receipt", **question).json()["plan"]
            unsigned = bank.ask("plan", **question).json()
            assert (unsigned["title"], unsigned["sections"]) == (
                signed["title"],
                signed["sections"][:-1],
            )
        assert bank.ask("plan", edits={"sex": "m"}).status_code == 403


def test_edits_that_fail_are_no_advice_and_none_are_no_plan(lender):
    sections = dict(asked(lender, "plan", fact=FACT, edits={"income": 21_000})["sections"])
    assert sections["What you tried"] == ["Yearly income: 21,000 EUR instead of 38,250 EUR."]
    assert "What to do" not in sections and "Receipt" not in sections
    assert asked(lender, "plan", fact=FACT)["code"] == "invalid"


def test_private_edits_have_the_estimate_what_follows_and_the_limits(lender):
    tried = asked(lender, "what-if-withholding", fact=SHARED, edits={"income": 890_000})
    estimate = lender.withhold(SHARED | {"income": 890_000}, ["debt"])
    (told,) = tried["account"]["options"]
    assert (tried["confidence"], told["outcome"]) == (estimate.confidence, str(estimate))
    assert tried["beyond_limits"] == ["income"] and not tried["allowed"]
    assert told["cautions"] == ["The limits do not allow this change of yearly income."]
    assert asked(lender, "what-if-withholding", fact=SHARED, edits={"debt": 1})["code"] == "invalid"
    plan = dict(asked(lender, "plan", fact=SHARED, edits=EDITS)["sections"])
    assert "debt" not in str(plan["The details that were used"]) and "The main reasons" not in plan


def test_only_actions_that_need_no_private_value_are_open():
    explainer, (fact, *_) = shop.explainer(), json.loads(shop.FACTS.to_json(orient="records"))
    question = {"fact": without(fact, "bill", "tenure")}
    assert asked(explainer, "actions", **question) == {"actions": {"support": None}}
    tried = asked(explainer, "what-if-withholding", edits={"actions.support": None}, **question)
    assert [change["feature"] for change in tried["changes"]] == ["support"]
    assert "Add support. " in tried["account"]["options"][0]["text"]
    refused = asked(explainer, "what-if-withholding", edits={"actions.discount": 5}, **question)
    assert "needs a private value" in refused["error"]


def test_formulas_and_rules_are_told_only_where_they_read_shared_values():
    rows = pd.DataFrame(np.random.default_rng(0).integers(1, 100, (400, 3)), columns=[*"abc"])
    rows = rows.assign(ab=rows["a"] + rows["b"], ac=rows["a"] + rows["c"])
    features = {"ab": {"derived": "a + b"}, "ac": {"derived": "a + c"}}
    policy = {"features": features, "rules": ["a <= b + 50", "a <= c"]}
    explainer = cf.Explainer(lambda r: r["ab"] + r["ac"] > 200, rows, policy=policy)
    question = {"fact": {"a": 5, "b": 10}, "edits": {"a": 90}, "target": True}
    tried = asked(explainer, "what-if-withholding", **question)
    changes = [(c["feature"], c["from"], c["to"]) for c in tried["changes"]]
    assert changes == [("a", 5, 90), ("ab", 15, 100)]
    assert tried["account"]["options"][0]["cautions"] == ["This breaks a rule about a and b."]
    details = dict(asked(explainer, "plan", **question)["sections"])["The details that were used"]
    assert details[:-1] == ["a: 5", "b: 10", "ab: 15"]


def test_with_a_private_value_the_page_refuses_a_value_and_its_plan_says_so(visit, client):
    page = visit(client, link())
    page.get_by_label("Keep private: Other debt").check()
    press(page, "Show my options")
    open_tab(page, "Try it yourself")
    enter(page, "Yearly income", "890,000")
    expect(page.locator(".fields .fault")).to_contain_text("not allowed. Limits: at most 150,000")
    plan = downloaded(page)
    for words in ("890,000 EUR instead of", "limits do not allow", "left out: other debt", "sure"):
        assert words in plan
    assert "7313" not in traffic(page) and "7,313" not in plan


def test_a_link_lays_too_long_a_wait_to_the_value_that_was_tried(lender, tmp_path):
    features = {"age": {"clock": "years", "max_change": 3}, "job_years": {"clock": "years"}}
    with linking.bank(linking.bounded(lender, features=features), tmp_path) as bank:
        refusal = bank.ask("plan", edits={"job_years": 16}).json()
    assert refusal["feature"] == "job_years" and "takes ten years" in refusal["message"]
