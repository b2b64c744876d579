"""What a link's holder can and cannot do, and the receipts that they get."""

import json
import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from concurrent.futures import ThreadPoolExecutor

import joblib
import linking
import numpy as np
import pandas as pd
import pytest
from serving import FACT, RARE, TOKEN, applications, bearer, serving
from support import is_approved
from typer.testing import CliRunner

import counterfoil as cf
from counterfoil.batch.recheck import recheck
from counterfoil.cli import app
from counterfoil.customers import Keys, Receipt, ReceiptError, make_link
from counterfoil.service.operations import OPERATIONS

PLAN = {"income": 70_000}


@pytest.fixture(scope="module")
def bank(lender, tmp_path_factory):
    outcome = lender.policy.given()["outcome"] | {"threshold": 0.6125}
    explainer = linking.bounded(lender, outcome=outcome, rules=["debt <= income"])
    with linking.bank(explainer, tmp_path_factory.mktemp("bank")) as bank:
        yield bank


def code(reply):
    return reply.json().get("code")


def numbers(part):
    if isinstance(part, dict | list):
        return [n for p in (part.values() if isinstance(part, dict) else part) for n in numbers(p)]
    return [part] if isinstance(part, float) else []


def test_a_link_opens_its_case_with_the_librarys_options(bank):
    form = bank.ask("schema").json()
    assert form["link"]["fact"] == FACT and form["link"]["requests"] == 1000
    assert "sex" not in form["link"]["changeable"] and not form["examples"]
    assert list(form["audiences"]) == ["lay"] and "detail" not in form["adjustable"]
    wishes = {"language": "de", "features": {"debt": {"immutable": True}}}
    reply = bank.ask("explain", n=2, preferences=wishes).json()
    assert reply["found"]
    assert reply["text"] == str(bank.explainer.explain(FACT, n=2, preferences=wishes))
    assert bank.ask("what-if", edits=PLAN).json()["reached"]


@pytest.mark.parametrize(
    ("operation", "question"),
    [
        *(
            (name, {})
            for name in sorted(
                OPERATIONS.keys()
                - {"schema", "revision", "explain", "what-if", "plan", "reasons", "actions"}
            )
        ),
        ("explain", {"fact": FACT | {"sex": "m"}}),
        ("receipt", {"fact": FACT, "edits": PLAN}),
        ("receipt", {"edits": PLAN, "search": {"preferences": {"detail": 3}}}),
        ("explain", {"withheld": ["sex"]}),
        ("explain", {"method": "wachter"}),
        ("explain", {"target": {"label": "approved", "probability": 0.7}}),
        ("what-if", {"target": {"min": 0.3}}),
        ("explain", {"preferences": {"detail": 3}}),
        ("what-if", {"preferences": {"audience": "ml_expert"}}),
        ("explain", {"preferences": {"effort": 20}}),
        ("explain", {"preferences": {"durability": 0.5}}),
        ("explain", {"preferences": {"outcome": {"threshold": 0.2}}}),
        ("what-if", {"edits": {"sex": "m"}}),
        ("receipt", {"edits": {"sex": "m"}}),
        ("what-if", {"edits": {"age": 30}}),
        ("what-if", {"edits": {"income": 200_000}}),
        ("what-if", {"edits": {"income": None}}),
        ("what-if", {"edits": {"home": RARE}}),
        ("what-if", {"edits": {"home": "never seen"}}),
        ("what-if", {"edits": {"income": 20_000, "debt": 25_000}}),
        ("what-if", {"edits": {"income": 50_000, "debt": 0, "home": "own"}}),
    ],
)
def test_a_link_offers_nothing_else(bank, operation, question):
    reply = bank.ask(operation, **question)
    assert (reply.status_code, code(reply)) == (403, "not_offered")


def test_preferences_do_not_lead_to_other_people(bank):
    for wider in ({"max_changes": 9}, {"features": {"sex": {"immutable": False}}}):
        assert code(bank.ask("explain", preferences=wider)) == "invalid"
    for rules in (["sex == 'm'"], ["income == 90000", "debt == 0", "home == 'own'"]):
        reply = bank.ask("explain", preferences={"rules": rules}).json()
        assert not reply["found"]
        for row in filter(
            None, [reply["nearest_miss"], *(r["foil"] for r in reply["relaxations"])]
        ):
            assert len(row["changes"]) <= 2 and row["values"]["sex"] == "f"


def test_a_link_is_no_token(bank):
    for headers in ({}, bearer(bank.link())):
        assert (
            bank.http.post("/v1/explain", json={"fact": FACT}, headers=headers).status_code == 401
        )
        assert (
            bank.http.post("/v1/receipt", json={"fact": FACT}, headers=headers).status_code == 401
        )
        assert bank.http.get("/metrics", headers=headers).status_code == 401


@pytest.mark.parametrize(
    ("operation", "question"),
    [
        ("what-if", {"edits": PLAN}),
        ("explain", {"n": 3}),
        (
            "explain",
            {"preferences": {"max_changes": 1, "rules": ["income < 39000", "school == 'school'"]}},
        ),
    ],
)
def test_no_score_shows(bank, operation, question):
    own = bank.http.post(f"/v1/{operation}", json={"fact": FACT, **question}, headers=bearer(TOKEN))
    scores = {float(s) for s in re.findall(r'"(?:score|threshold|cost)": ([\d.e-]+)', own.text)}
    reply = bank.ask(operation, **question).json()
    assert len(scores) > 1 and not scores & set(numbers(reply))
    assert "chance" not in reply["text"] and "61" not in reply["text"]


def test_reasons_come_without_their_share_of_the_score(bank):
    reasons = bank.ask("reasons").json()["reasons"]
    (own,) = bank.explainer.reasons(FACT, 4)
    assert [one["text"] for one in reasons] == [one.text for one in own] != []
    assert {one["contribution"] for one in reasons} == {None}
    assert code(bank.ask("reasons", preferences={"detail": 3})) == "not_offered"


def test_the_policy_can_show_scores(lender, tmp_path):
    with linking.bank(linking.bounded(lender, detail=2), tmp_path, record=False) as bank:
        reply = bank.ask("what-if", target={"label": "approved", "probability": 0.7}).json()
        assert reply["score"] == pytest.approx(lender.what_if(FACT, {}).score)
        assert bank.ask("receipt", edits=PLAN).json()["receipt"]
        assert not bank.ask("schema").json()["record"]
    assert [path.name for path in tmp_path.iterdir()] == ["keys.json"]


def test_a_link_that_does_not_work_gets_a_plain_message_and_the_contact(bank, explainer, fact):
    own, home = bank.link(), "http://localhost"
    other_model = explainer.with_policy({"max_changes": 1})
    for token, expected in (
        (bank.link(days=1e-9), "link_expired"),
        (own[:80] + "AB"[own[80] == "A"] + own[81:], "link_invalid"),
        (own[:-9], "link_invalid"),
        (7, "link_invalid"),
        (make_link(bank.explainer, FACT, Keys.new(), home).url.split("=")[1], "link_invalid"),
        (
            make_link(other_model, fact, Keys.read(bank.keys), home).url.split("=")[1],
            "link_invalid",
        ),
    ):
        reply = bank.ask("schema", token, language="de").json()
        assert (reply["code"], reply["contact"]) == (expected, "Schreiben Sie der Prüfstelle.")
        assert code(bank.ask("explain", token)) == expected
    for body in (b"", b"[]", b"[" * 100_000, b'{"link": "a", "language": []}'):
        assert bank.http.post("/link/schema", content=body).status_code in (403, 422)


def test_the_budget_holds_for_requests_at_once_and_for_any_spelling(bank):
    token = bank.link(requests=5)
    padding = "=" * (-len(token) % 4)
    with ThreadPoolExecutor(8) as pool:
        replies = list(
            pool.map(lambda k: bank.ask("what-if", token + padding * (k % 2)), range(12))
        )
    assert sorted(reply.status_code for reply in replies) == [200] * 5 + [429] * 7
    assert bank.ask("explain", token).json()["contact"] == "Write to the review desk."
    assert bank.ask("what-if").is_success


def test_keys_are_rotated_without_a_restart(bank):
    old, plan = bank.link(), bank.ask("receipt", edits=PLAN).json()["receipt"]
    Keys.read(bank.keys).rotated().write(bank.keys)
    assert bank.ask("what-if", old).is_success
    Keys.read(bank.keys).retired().write(bank.keys)
    assert code(bank.ask("what-if", old)) == "link_invalid" and bank.ask("what-if").is_success
    assert Receipt.verify(plan, Keys.read(bank.keys).public_pem())


def test_links_need_a_token_and_a_bounded_policy(lender, client, tmp_path, monkeypatch):
    assert client.post("/link/schema", json={"link": "a"}).status_code == 404
    Keys.new().write(tmp_path / "keys")
    monkeypatch.setenv("COUNTERFOIL_KEYS", str(tmp_path / "keys"))
    with pytest.raises(cf.CounterfoilError, match="COUNTERFOIL_TOKEN"):
        serving(linking.bounded(lender))
    with pytest.raises(cf.CounterfoilError, match="max_changes"):
        serving(lender, token=TOKEN)


def test_a_receipt_holds_the_case_the_option_the_date_and_the_fingerprints(bank):
    plan = bank.ask("receipt", bank.link(reference="A-17"), edits=PLAN).json()["receipt"]
    quoted = "".join(f"> {line}\r\n" for line in ["Dear bank,", *plan.splitlines()])
    receipt = Receipt.verify(quoted, Keys.read(bank.keys).public_pem())
    assert receipt.content["fact"]["values"] == FACT
    assert receipt.content["foils"][0]["values"] == FACT | PLAN
    assert receipt.fingerprints == bank.explainer.fingerprints
    assert abs(pd.Timestamp.now("UTC") - receipt.issued) < pd.Timedelta(minutes=5)
    assert "operator's case A-17" in str(receipt) and set(numbers(receipt.content)) <= {
        38_250,
        70_000,
    }
    assert receipt.is_honoured(bank.explainer)
    retrained = cf.Explainer(lambda rows: is_approved(rows.assign(debt=50_000)), applications())
    assert not receipt.is_honoured(retrained)

    verdict = pd.concat(recheck(bank.explainer, bank.record)).iloc[-1]
    assert verdict[["reference", "kind", "status"]].tolist() == ["A-17", "plan", "holds"]
    assert json.loads(bank.record.read_text().splitlines()[-1])["threshold"] == 0.6125


def test_altered_and_foreign_receipts_are_refused(bank):
    _, first, *lines, last = bank.ask("receipt", edits=PLAN).json()["plan"]["sections"][-1][1][1:]
    header, content, signature = "".join(lines).split(".")
    cheaper = urlsafe_b64decode(content + "==").replace(b"70000", b"40000")
    encoded = [urlsafe_b64encode(p).decode().rstrip("=") for p in (cheaper, b'{"alg":"none"}')]
    public = Keys.read(bank.keys).public_pem()
    for token, keys in (
        (f"{header}.{encoded[0]}.{signature}", public),
        (f"{encoded[1]}.{content}.", public),
        ("ü", public),
        (f"{header}.{content}.{signature}", Keys.new().public_pem()),
    ):
        with pytest.raises(ReceiptError, match="altered, or was not signed"):
            Receipt.verify(f"{first}\n{token}\n{last}", keys)
    with pytest.raises(ReceiptError, match="there are 0"):
        Receipt.verify("My plan", public)


def test_only_plans_that_work_are_signed_and_recorded(bank):
    def typed(edits):
        question = {"fact": FACT, "edits": edits}
        return bank.http.post("/v1/receipt", json=question, headers=bearer(TOKEN)).json()["receipt"]

    before = bank.record.read_bytes()
    assert bank.ask("receipt", edits={"income": 39_000}).json()["receipt"] is None
    for edits in ({}, PLAN | {"sex": "m"}, PLAN | {"debt": 0, "home": "own"}):
        assert typed(edits) is None
    assert bank.record.read_bytes() == before
    assert "typed in" in str(Receipt.verify(typed(PLAN), Keys.read(bank.keys).public_pem()))


def test_no_plan_is_signed_that_could_not_be_recorded(bank):
    kept = bank.record.rename(bank.record.with_suffix(".old"))
    bank.record.mkdir()
    reply = bank.ask("receipt", edits=PLAN)
    bank.record.rmdir()
    kept.rename(bank.record)
    assert code(reply) == "internal" and "issued" not in reply.text


def test_the_command_says_whether_todays_model_honours_a_receipt(bank, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "plan.txt").write_text(bank.ask("receipt", edits=PLAN).json()["receipt"])
    (tmp_path / "public.pem").write_bytes(Keys.read(bank.keys).public_pem())
    (tmp_path / "strict.toml").write_text('[outcome]\nfavourable = "approved"\nthreshold = 0.9999')
    joblib.dump(bank.explainer.model, "model.joblib")
    bank.explainer.save("a.counterfoil")
    today = "--model model.joblib --allow-pickle --data a.counterfoil"
    for options, status, words in (
        ("", 0, "was not checked"),
        (today, 0, "still honours it"),
        (f"{today} --policy strict.toml", 4, "no longer honours it"),
    ):
        command = f"receipt plan.txt --public-key public.pem {options}"
        done = CliRunner().invoke(app, command.split(), catch_exceptions=False)
        assert done.exit_code == status and words in done.output


def test_a_link_keeps_dates_dummies_gaps_and_a_number_as_the_outcome(tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "size": rng.integers(40, 200, 300),
            "garden": np.where(rng.random(300) < 0.2, np.nan, rng.integers(0, 50, 300)),
            "listed": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 300), "D"),
        }
    ).join(pd.get_dummies(pd.Series(rng.choice(["a", "b", "c"], 300)), prefix="zone", dtype=int))

    def price(rows):
        return rows["size"] * 2 + rows["zone_a"] * 50 + rows["listed"].dt.month + 0.5

    explainer = cf.Explainer(price, rows, policy={"max_changes": 2, "assume": False})
    fact = rows[rows["garden"].isna() & (rows["zone_b"] == 1)].iloc[[0]]
    now = price(fact).item()
    with linking.bank(explainer, tmp_path) as bank:
        token = bank.link(fact, target=cf.Target(min=now + 40))
        shown = bank.ask("schema", token).json()["link"]["fact"]
        assert shown["garden"] is None and pd.Timestamp(shown["listed"]) == fact["listed"].item()
        assert bank.ask("what-if", token).json()["outcome"] == now
        plan = bank.ask("receipt", token, edits={"zone": shown["zone"].replace("b", "a")}).json()
    receipt = Receipt.verify(plan["receipt"], Keys.read(bank.keys).public_pem())
    assert receipt.content["foils"][0]["outcome"] == now + 50 and receipt.is_honoured(explainer)
    assert pd.concat(recheck(explainer, bank.record))["status"].tolist() == ["holds"]


def test_a_link_may_aim_for_any_of_several_outcomes(bank):
    token = bank.link(target=cf.Target(["approved", "refused"]))
    assert bank.ask("explain", token).json()["status"] == "already"
