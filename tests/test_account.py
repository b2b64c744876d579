"""Every surface gives one account of a case, and the model bears it out."""

import json
import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
import shop
from scipy.special import expit, softmax

import counterfoil as cf
from counterfoil import demos
from counterfoil.disclosure.reason import told
from counterfoil.languages import available
from counterfoil.service.operations import Operations

pytestmark = pytest.mark.filterwarnings("ignore::counterfoil.disclosure.ProtectedReasonWarning")
EVEN = pd.DataFrame(np.random.default_rng(0).uniform(0, 100, (600, 2)).round(), columns=["a", "b"])


@pytest.fixture(scope="module", params=["credit", "houses", "shop"])
def cases(request):
    if request.param == "shop":
        return shop.explainer(), shop.customers()[:20]
    demo = demos.load(request.param)
    return demo.explainer(), demo.facts.head(20)


def flat(text):
    return " ".join(unescape(str(text)).split())


def asked(explainer, name, **question):
    return json.loads(Operations(explainer).call(name, json.dumps(question).encode()).body)


def advice_of(explainer, facts):
    for e in explainer.explain_many(facts, n=3):
        for option, said in zip(e.options, e.account.options, strict=True):
            if option.actionable:
                yield e, option, said


@pytest.mark.parametrize("language", available())
def test_text_html_letter_and_service_say_the_same(cases, language):
    (explainer, facts), own = cases, {"language": language}
    letters = explainer.letters(facts, preferences=own)
    rows = json.loads(facts.to_json(orient="records"))
    for letter, fact in zip(letters, rows, strict=True):
        e, account = letter.explanation, letter.explanation.account
        said = [account.decision, account.hindsight, account.lead]
        said += [text for option in account.options for text in (option.text, *option.notes)]
        for surface in map(flat, (e, e.to_html(), letter, letter.to_html())):
            assert [text for text in filter(None, said) if flat(text) not in surface] == []
        # The page asks for three options, and a letter for two.
        page = asked(explainer, "explain", fact=fact, n=3, preferences=own)["account"]
        lines = [[line["text"] for line in option["lines"]] for option in page["options"]]
        assert lines[:2] == [[line.text for line in option.lines] for option in account.options]
        assert not re.search(r"[{}]|None|margin|\.\.", str(e))


def test_a_plan_from_an_options_own_choices_keeps_its_roles_and_warnings(cases):
    for e, option, said in advice_of(*cases):
        (tried,) = e.what_if(option.edits).account.options
        assert {(x.kind, x.name, x.after) for x in (*tried.lines, tried.safer) if x} == {
            (x.kind, x.name, x.after) for x in (*said.lines, said.safer) if x
        }
        assert (tried.follows, tried.duration) == (said.follows, said.duration)
        assert ("may fail" in str(tried.cautions)) == ("may fail" in str(said.cautions))
        assert not tried.lines[0].why and tried.text[0].isupper()


def test_the_outcome_is_reached_without_what_only_makes_it_safer():
    houses, count = demos.load("houses"), 0
    for e, option, said in advice_of(houses.explainer(), houses.facts.head(30)):
        if said.safer and said.safer.kind == "change":
            rest = {name: value for name, value in option.edits.items() if name != said.safer.name}
            assert e.what_if(rest).reached and said.text.count("To be safe") == 1
            count += 1
    assert count > 5


def test_a_lay_option_is_short(cases):
    explainer, facts = cases
    found = [e for e in explainer.explain_many(facts, n=3) if len(e.options) == 3]
    assert np.mean([len(str(e).split()) / 3 for e in found]) < 45


@pytest.mark.parametrize("top", [70, 1000])
def test_a_far_end_is_stated_only_where_the_model_has_one(top):
    def chance(rows):
        return expit(np.minimum(rows["a"] - 50, top - rows["a"]) / 10)

    e = cf.Explainer(chance, EVEN).explain({"a": 20.0, "b": 50.0}, 1)
    (line,), (change,) = e.account.options[0].lines, e.options[0].changes
    _, aim, *others = map(float, re.findall(r"\d+", line.text))
    assert aim == change.after and ("too far" in line.text) == (top == 70)
    assert others and sum(not 50 < value < top for value in others) == (top == 70)


def test_a_value_that_is_set_by_hand_is_not_said_to_follow():
    credit = demos.load("credit")
    tried = credit.explainer().what_if(credit.facts.iloc[0], {"age": 35, "debt": 1950})
    (said,) = tried.account.options
    assert "age at 35 instead of 40" in said.text and "debt at 1,950" in said.text
    assert "wait" not in said.text and "do not allow this change of your age" in str(said.cautions)


@pytest.mark.parametrize("order", [[0, 1, 2], None])
def test_among_many_classes_the_reasons_are_what_holds_a_case_back(order):
    def chances(rows):
        merit = (rows["a"] + rows["b"]).to_numpy()[:, None] / 10
        return softmax(merit * [0, 1, 2] - [0, 7, 20], axis=1)

    policy = {"outcome": {"order": order} if order else {"favourable": 2}}
    explainer = cf.Explainer(chances, EVEN, policy=policy)
    ((reason,),) = explainer.reasons({"a": 90.0, "b": 15.0})
    assert (reason.feature, reason.side) == ("b", "low") and reason.contribution > 0
    words = explainer.explain({"a": 90.0, "b": 15.0}).narrator.words
    assert told(reason._replace(enough=None), words) == reason.text
    assert told(reason._replace(enough=True), words).endswith("alone could have been enough.")


def test_an_option_is_the_cheapest_only_by_its_price():
    explainer, hard = shop.explainer(), {"actions": {"support": {"weight": 4}}}
    plain, weighted = (
        explainer.explain_many(shop.customers()[:20], n=3, preferences=own) for own in (None, hard)
    )
    cheapest = [e for e in plain if "cheapest" in str(e)]
    assert cheapest and all(e.options[0].price == min(o.price for o in e.options) for e in cheapest)
    assert not any("cheapest" in str(e) for e in weighted)


@pytest.mark.parametrize(
    ("change", "limits", "message"),
    [
        ({}, {"min": 40, "max": 20}, "Der kleinste Wert liegt über dem größten."),
        ({}, {"min": 1}, "Das geht über die geltenden Grenzen hinaus."),
        ({}, {"step": -1}, "Das lässt sich so nicht verwenden. Bitte prüfen Sie es."),
        ({"months": "viele"}, {}, "Bitte geben Sie eine Zahl ein."),
    ],
)
def test_a_persons_slip_is_told_in_their_language(change, limits, message):
    credit = demos.load("credit")
    fact = json.loads(credit.facts.iloc[0].to_json()) | change
    own = {"language": "de", "features": {"months": limits}}
    reply = asked(credit.explainer(), "explain", fact=fact, preferences=own)
    assert (reply["feature"], reply["message"]) == ("months", f"Die Laufzeit: {message}")


def named(said):
    return [line.name for line in (*said.lines, said.safer) if line]


def test_choices_have_one_order_in_text_parts_and_own_edits(cases):
    for e, option, said in advice_of(*cases):
        alone = [line.text for line in (*said.lines, said.safer) if line and line.text in said.text]
        assert alone == sorted(alone, key=said.text.index)
        assert bool(said.steps) == any(note.startswith("Step by step") for note in said.notes)
        (tried,) = e.what_if(option.edits).account.options
        policy = e.narrator.words.policy
        ruled = " ".join([*(policy.rules or ()), *(policy.relations or ())])
        free = {c.feature for c in option.changes if c.decisive and c.feature not in ruled}
        assert [x for x in named(tried) if x in free] == [x for x in named(said) if x in free]


def test_a_change_that_restarts_a_clock_is_never_told_after_the_wait():
    demo = demos.load("credit")
    facts, seen = demo.facts[demo.facts["job"] == "part-time"].head(40), set()
    for _, _, said in advice_of(demo.explainer(), facts):
        waits = [x.name for x in (*said.lines, said.safer) if x and x.kind == "wait"]
        if waits and "job" in (names := named(said)):
            is_safer = said.safer is not None and said.safer.name == "job"
            assert ("before the wait" in said.text) == is_safer
            assert is_safer or names.index("job") < names.index(waits[0])
            seen.add(is_safer)
    assert seen == {True, False}


@pytest.mark.parametrize(("rule", "order"), [("a <= b", ["b", "a"]), ("b <= a", ["a", "b"])])
def test_a_change_that_a_rule_wants_first_is_told_first(rule, order):
    explainer = cf.Explainer(lambda r: r[order[1]] > 60, EVEN, policy={"rules": [rule]})
    e = explainer.explain(dict(zip(order, (30, 20), strict=True)), True)
    told, made = named(e.account.options[0]), e.steps.sort_values("step")
    assert {*told} == {*order}
    assert told == order or made["step"].nunique() == 1
