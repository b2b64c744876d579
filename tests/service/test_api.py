"""What the JSON API answers, and what it keeps to itself."""

import json
import logging

import numpy as np
import pandas as pd
import pytest
from serving import FACT, MARKUP, RARE, applications, serving
from support import chance, make_loans, merit

import counterfoil as cf
from counterfoil.service import limits
from counterfoil.service.operations import Operations
from counterfoil.service.refusals import reply_of

SHARED = {name: value for name, value in FACT.items() if name != "debt"}


def post(client, operation, **question):
    response = client.post(f"/v1/{operation}", json=question)
    assert response.status_code == 200, response.text
    return response.json()


def test_an_explanation_is_the_librarys(client, lender):
    preferences = {"features": {"income": {"weight": 3}}, "language": "de"}
    answer = post(client, "explain", fact=FACT, target="approved", n=3, preferences=preferences)
    own = lender.explain(FACT, "approved", n=3, preferences=preferences)
    assert answer["found"]
    assert answer == json.loads(own.to_json())


def test_other_options_come_from_what_the_client_sends_back(client, lender):
    first = post(client, "explain", fact=FACT, n=2)["foils"]
    shown = [{c["feature"]: c["to"] for c in foil["changes"] if c["decisive"]} for foil in first]
    others = post(client, "explain", fact=FACT, n=2, exclude=shown)["foils"]
    assert others == lender.explain(FACT, n=2).refine(others=True).to_dict()["foils"]
    assert others and not any(foil in first for foil in others)


def test_a_probability_can_be_asked_for(client):
    answer = post(client, "explain", fact=FACT, target={"label": "approved", "probability": 0.9})
    assert answer["foils"][0]["score"] >= 0.9


def test_what_if(client):
    answer = post(client, "what-if", fact=FACT, edits={"income": 160_000})
    assert (answer["fact"]["outcome"], answer["outcome"]) == ("refused", "approved")
    assert answer["beyond_limits"] == ["income"]


def test_privacy_works_without_the_private_value(client, lender):
    assert post(client, "withhold", fact=SHARED) == lender.withhold(SHARED).to_dict()
    assert post(client, "sharing", fact=SHARED) == lender.sharing(SHARED).to_dict()
    least = post(client, "minimize", fact=SHARED)
    assert least["refused"] == ["debt"]
    assert post(client, "interview", fact={})["question"] == "age"  # as it is required

    values = post(client, "attributions", fact=SHARED)
    assert (
        values["contributions"]
        == lender.attributions(SHARED, withheld=["debt"], pooled=True).to_dict()
    )
    (foil,) = post(client, "explain-withholding", fact=SHARED)["foils"]
    assert "debt" not in foil["values"]


@pytest.mark.parametrize(
    ("question", "cause"),
    [
        ({"preferences": {"features": {"sex": {"immutable": False}}}}, "widen the policy"),
        ({"preferences": {"features": {"income": {"max": 900_000}}}}, "widen the policy"),
        ({"preferences": {"outcome": {"threshold": 0.1}}}, "only the policy"),
        ({"preferences": "policy.toml"}, "preferences"),
        ({"preferences": {"rules": ["age > 1"] * 21}}, "the limit is 20"),
        ({"n": limits.OPTIONS + 1}, "less than or equal to 10"),
        ({"exclude": [{}] * (limits.EXCLUDED + 1)}, "at most 100"),
        ({"fact": FACT | {"income": "plenty"}}, "'income' holds 'plenty'"),
        ({"fact": SHARED}, "'debt'"),
        ({"target": "aproved"}, "Did you mean 'approved'"),
        ({"tagret": "approved"}, "tagret"),
    ],
)
def test_a_refusal_names_its_cause(client, question, cause):
    response = client.post("/v1/explain", json={"fact": FACT} | question)
    assert (response.status_code, response.json()["code"]) == (422, "invalid")
    assert cause in response.json()["error"]


@pytest.mark.parametrize("body", [b"", b"{", b"\xff", b"[" * 100_000, b'{"fact": {"age": NaN}}'])
def test_broken_json_is_refused(client, body):
    assert client.post("/v1/explain", content=body).status_code == 422


def test_a_large_body_is_refused_whether_or_not_it_says_its_length(client):
    body = b" " * (limits.BODY_BYTES + 1)
    for content in (body, iter([body])):
        response = client.post("/v1/explain", content=content)
        assert (response.status_code, response.json()["code"]) == (413, "too_large")


def test_only_what_the_policy_offers_is_listed_and_accepted(lender):
    narrow = lender.with_policy({"adjustable": ["features.*.immutable", "features.debt.weight"]})
    with serving(narrow) as client:
        form = client.get("/v1/schema").json()
        refused = client.post("/v1/explain", json={"fact": FACT, "preferences": {"realism": 0}})
    offered = {field["name"]: field["adjustable"] for field in form["features"]}
    assert (offered["debt"], offered["home"]) == (["immutable", "weight"], ["immutable"])
    assert offered["sex"] == []
    assert (form["adjustable"], list(form["audiences"])) == (["language"], ["lay"])
    assert "does not let you adjust" in refused.json()["error"]


def test_the_schema_speaks_the_readers_language(client):
    form = client.get("/v1/schema", params={"language": "de"}).json()
    fields = {field["name"]: field for field in form["features"]}
    assert (fields["income"]["label"], fields["income"]["unit"]) == ("Das Jahreseinkommen", "EUR")
    assert {choice["value"] for choice in fields["home"]["choices"]} == {"rent", "own", MARKUP}
    assert form["contact"] == "Schreiben Sie der Prüfstelle."


def test_the_schema_points_to_no_one(client):
    rows, response = applications(), client.get("/v1/schema")
    form = response.json()
    assert RARE not in response.text
    for field in form["features"]:
        for bar in field["bars"]:
            inside = (rows[field["name"]] - bar["middle"]).abs() <= bar["width"] / 2
            assert bar["share"] == 0 or inside.sum() >= 5
    assert str(rows["income"].max()) not in response.text
    examples = pd.DataFrame([example["fact"] for example in form["examples"]])
    assert len(examples) and examples.astype(rows.dtypes).merge(rows).empty


def test_dummies_dates_and_a_number_as_outcome():
    rows = pd.get_dummies(make_loans()[["income", "home"]], dtype=int)
    rows["since"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(len(rows)), "D")
    explainer = cf.Explainer(lambda r: r["income"] + 9_000.5 * r["home_own"], rows)
    with serving(explainer) as client:
        form = client.get("/v1/schema").json()
        assert [field["kind"] for field in form["features"]] == ["number", "category", "date"]
        assert post(client, "explain", **form["examples"][0])["found"]
        fact = {"income": 30_000, "home": "own", "since": "2021-03-04"}
        assert post(client, "what-if", fact=fact)["outcome"] == 39_000.5


def test_a_number_without_a_target_gets_a_step_on_its_own_scale(loans):
    """Air pressure, say: a tenth more would be out of reach."""
    operations = Operations(cf.Explainer(lambda rows: 1_013 + merit(rows), loans))
    for income, end in ((38_250, "min"), (150_000, "max")):
        body = json.dumps({"fact": FACT | {"income": income}}).encode()
        answer = json.loads(operations.call("explain", body).body)
        assert answer["found"] and 0.5 < abs(answer["target"][end] - answer["fact"]["outcome"]) < 2


def test_examples_hold_possible_values_and_keep_the_rules(loans):
    rows = loans.assign(
        term=np.where(loans["guarantor"], 36, 360), burden=loans["debt"] / loans["income"]
    )
    policy = {"rules": ["job_years > 20"], "features": {"burden": {"derived": "debt / income"}}}
    form = Operations(cf.Explainer(chance, rows, policy=policy)).call("schema", b"{}").body
    examples = pd.DataFrame(example["fact"] for example in json.loads(form)["examples"])
    assert len(examples) == 5 and set(examples["term"]) <= {36, 360}
    assert (examples["job_years"] > 20).all()
    np.testing.assert_allclose(examples["burden"], examples["debt"] / examples["income"], atol=1e-3)


def test_a_refusal_names_the_feature_at_fault(client):
    refusal = client.post("/v1/what-if", json={"fact": FACT, "edits": {"debt": "income"}}).json()
    assert refusal["feature"] == "debt"


def test_a_model_that_throws_fails_one_request_and_nothing_is_logged(loans, caplog):
    def model(rows):
        if (rows["debt"] == 7_313).any():
            raise ValueError(f"cannot take {rows.iloc[0].tolist()}")
        return chance(rows)

    caplog.set_level(logging.DEBUG, "counterfoil")
    with serving(cf.Explainer(model, loans[loans["debt"] != 7_313])) as client:
        failed = client.post("/v1/explain", json={"fact": FACT})
        assert post(client, "explain", fact=FACT | {"debt": 7_000})["found"]
    assert failed.json()["code"] == "model_failed"
    assert "ValueError" in caplog.text
    assert "7313" not in caplog.text + failed.text


def test_operations_need_no_http(loans):
    operations = Operations(cf.Explainer(merit, loans, policy={"outcome": {"threshold": 0}}))
    status, body = operations.call("explain", json.dumps({"fact": FACT}).encode())
    assert status == 200 and json.loads(body)["found"]


def test_reasons_are_the_librarys_and_a_protected_one_is_logged(client, lender, loans, caplog):
    answer = post(client, "reasons", fact=FACT, count=2, preferences={"language": "de"})
    (own,) = lender.reasons(FACT, 2, preferences={"language": "de"})
    assert [reason["text"] for reason in answer["reasons"]] == [reason.text for reason in own]
    assert (answer["outcome"], answer["favourable"]) == ("refused", False)

    policy = {"outcome": {"favourable": True}}
    unfair = Operations(cf.Explainer(lambda rows: rows["sex"] == "m", loans, policy=policy))
    with pytest.warns(UserWarning, match="protected"):
        unfair.call("reasons", json.dumps({"fact": FACT | {"sex": "f"}}).encode())
    assert "unfavourable decision: sex." in caplog.text and str(FACT["income"]) not in caplog.text


def test_an_outage_is_not_blamed_on_the_person():
    def work():
        raise cf.ModelUnavailableError("http://127.0.0.1:1/invocations refused the connection")

    status, body = reply_of(work)
    assert (status, json.loads(body)["code"]) == (503, "model_unavailable")
    assert b"127.0.0.1" not in body
