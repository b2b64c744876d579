"""The person's and the administrator's journeys, in Chromium."""

import json
import re
import tomllib
from urllib.parse import quote

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from serving import ADMIN_TOKEN, FACT, MARKUP, TOKEN, serving
from support import merit

import counterfoil as cf

expect.set_options(timeout=30_000)
PREFILLED = f"#case={quote(json.dumps(FACT))}"


def press(scope, name):
    scope.get_by_role("button", name=name).first.click()
    settle(getattr(scope, "page", scope))


def settle(page):
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")


def enter(scope, label, text):
    box = scope.get_by_label(re.compile(f"^{label}"))
    box.fill(text)
    box.press("Tab")


def assert_accessible(page):
    violations = Axe().run(page).response["violations"]
    serious = [v for v in violations if v["impact"] in ("serious", "critical")]
    assert not [(v["id"], v["nodes"][0]["html"]) for v in serious]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def suggestions(page):
    return page.locator(".card h3").all_inner_texts()


def traffic(page):
    return "\n".join(f"{request.url} {request.post_data}" for request in page.sent)


@pytest.fixture
def results(visit, client):
    page = visit(client, PREFILLED)
    press(page, "Show my options")
    return page


def test_filling_in_the_form_by_keyboard(visit, client):
    page = visit(client)
    press(page, "Show my options")
    expect(page.get_by_label("age", exact=True)).to_be_focused()
    expect(page.get_by_text("Please answer")).to_have_count(len(FACT))
    assert_accessible(page)

    for text in ("41", "f", "school", "12", "6", "38,250", "lots", "rent", "no", "town 3"):
        page.keyboard.type(text)
        for _ in range(3 if text == "41" else 4):  # a required field cannot be kept private
            page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Please enter a whole number")).to_be_visible()
    assert "38250" not in traffic(page)

    page.keyboard.press("Control+a")
    page.keyboard.type("7313\n")
    expect(page.get_by_role("heading", level=1)).to_have_text("Decision refused")
    expect(page.get_by_role("heading", level=1)).to_be_focused()
    settle(page)
    assert page.sent[-1].post_data_json["fact"] == FACT | {"home": "rent"}
    page.get_by_role("tab", name="Your options").press("ArrowRight")
    expect(page.get_by_role("heading", name="What if")).to_be_visible()


def test_a_prefilled_case_stays_in_the_browser_until_it_is_submitted(visit, client):
    page = visit(client, PREFILLED)
    expect(page.get_by_label("Yearly income", exact=True)).to_have_value("38,250")
    page.get_by_label("What does “Yearly income” mean?").click()
    expect(page.get_by_text("Before tax.")).to_be_visible()
    assert "38250" not in traffic(page) + page.url
    assert page.evaluate("localStorage.length + sessionStorage.length + document.cookie") == "0"


def test_answering_back(results, lender):
    page, first = results, suggestions(results)
    assert first == [foil["text"] for foil in lender.explain(FACT, n=3).to_dict()["foils"]]
    expect(page.get_by_text("Write to the review desk.")).to_be_visible()
    press(page, "Why?")
    expect(page.get_by_text("Without this change, the outcome would be: refused.")).to_be_visible()
    assert_accessible(page)

    press(page, "I can't change this: Yearly income")
    assert "income" in " ".join(first) and "income" not in " ".join(suggestions(page))
    press(page, "Undo")
    assert suggestions(page) == first
    press(page, "Show me others")
    assert suggestions(page) and not set(suggestions(page)) & set(first)

    income = page.locator(".feature", has_text="Yearly income")
    income.locator("summary").click()
    income.get_by_label("Hard", exact=True).check()
    income.get_by_label("Only up").check()
    enter(income, "At most", "900,000")  # beyond the policy's limit, which then holds
    page.get_by_label("More varied", exact=True).check()
    settle(page)
    assert page.sent[-1].post_data_json["preferences"] == {
        "diversity": 4,
        "features": {"income": {"weight": 4, "direction": "up", "max": 150_000}},
        "language": "en",
    }


def test_one_click_applies_the_relaxation_that_helps(visit, lender):
    fixed = {name: {"immutable": True} for name in FACT if name != "income"}
    policy = {"features": fixed, "adjustable": ["features.*.immutable"]}
    with serving(lender.with_policy(policy)) as client:
        page = visit(client, PREFILLED)
        press(page, "Show my options")
        page.locator(".feature summary").click()
        expect(page.get_by_label("I can't change this", exact=True)).to_be_visible()
        expect(page.get_by_role("radio")).to_have_count(0)
        expect(page.get_by_label("Level of detail")).to_have_count(0)
        expect(page.get_by_role("button", name="That's hard")).to_have_count(0)
        press(page, "I can't change this")
        expect(page.get_by_text("There is a way without “income: locked”")).to_be_visible()
        press(page, "Drop this wish")
        assert "income" in suggestions(page)[0]


def test_what_if_the_plan_and_a_correction(results):
    page = results
    with page.expect_download() as download:
        press(page, "Download")
    plan = download.value.path().read_text("utf-8")
    assert "→" in plan and "It is no promise" in plan and "review desk" in plan

    page.evaluate("window.print = () => {}; 0")
    press(page, "Print")
    page.emulate_media(media="print")
    expect(page.get_by_role("heading", name="Your plan")).to_be_visible()
    expect(page.locator("main")).to_be_hidden()
    page.emulate_media(media="screen")

    page.get_by_role("tab", name="Try it yourself").click()
    expect(page.get_by_role("status")).to_contain_text("refused")
    page.get_by_label("Slider: Yearly income").press("End")
    expect(page.get_by_role("status")).to_contain_text("approved")
    assert_accessible(page)

    press(page, "Correct my details")
    expect(page.get_by_label("Yearly income", exact=True)).to_have_value("38,250")
    enter(page, "Yearly income", "83,250")
    press(page, "Show my options")
    expect(page.get_by_role("heading", level=1)).to_have_text("Decision approved")


def test_experts_see_more(results):
    expect(results.get_by_text("Log density")).to_have_count(0)
    results.get_by_label("Level of detail").select_option(label="Data scientist")
    figures = re.compile(r"Chance of “approved”.*Distance.*Log density")
    expect(results.locator(".card").first).to_contain_text(figures)


def test_markup_in_a_category_stays_text(results):
    results.locator(".feature", has_text="home").locator("summary").click()
    expect(results.get_by_label(MARKUP, exact=True)).to_be_visible()
    results.get_by_role("tab", name="Privacy").click()
    expect(results.locator(".details")).to_contain_text(MARKUP)
    expect(results.locator("main img")).to_have_count(0)


def test_a_private_value_never_leaves_a_german_phone(visit, client):
    page = visit(client, PREFILLED, width=360, locale="de-DE", color_scheme="dark")
    expect(page.get_by_label("Das Jahreseinkommen", exact=True)).to_have_value("38.250")
    enter(page, "Das Jahreseinkommen", "30.100,50")
    page.get_by_label("Privat halten: Die Verschuldung").check()
    assert_accessible(page)
    press(page, "Möglichkeiten zeigen")
    expect(page.get_by_role("heading", level=1)).to_have_text("Entscheidung abgelehnt")
    expect(page.get_by_text("Geschätzt ohne eine private Angabe.")).to_be_visible()
    assert "bewilligt" in suggestions(page)[0]
    assert_accessible(page)
    press(page, "Warum?")
    press(page, "Andere zeigen")
    press(page, "Rückgängig")
    press(page, "Anpassen")
    expect(page.get_by_role("status")).to_contain_text("Das ist Ihr Wunschergebnis.")

    page.get_by_role("tab", name="Privatsphäre").click()
    income = page.get_by_role("listitem").filter(has=page.get_by_label("Teilen: Das Jahres"))
    expect(income).to_contain_text("deutlich gegen „bewilligt“")
    assert_accessible(page)
    press(page, "Nur diese teilen")
    assert 0 < page.get_by_role("switch", checked=True).count() < len(FACT) - 1
    page.get_by_label("Sprache").select_option(label="English")
    expect(page.get_by_role("heading", level=1)).to_have_text("Decision refused")
    settle(page)
    assert "30100.5" in traffic(page) and "7313" not in traffic(page)

    page.get_by_label("Share: Other debt").check()
    settle(page)
    assert "7313" in traffic(page)


def test_the_interview_sends_only_what_it_asked_for(visit, client):
    page = visit(client, PREFILLED)
    enter(page, "Yearly income", "15,000")
    press(page, "Ask me as little as possible")
    assert_accessible(page)
    asked = 0
    while page.get_by_role("button", name="Send this answer").count() and asked < len(FACT):
        is_debt = page.get_by_label("Other debt", exact=True).count()
        press(page, "I'd rather not say" if is_debt else "Send this answer")
        asked += 1
    expect(page.get_by_text(re.compile("“refused”"))).to_be_visible()
    press(page, "Show my options")
    expect(page.get_by_role("heading", level=1)).to_have_text("Decision refused")
    assert asked < len(FACT) and "7313" not in traffic(page) and "Town 3" not in traffic(page)


def test_an_unknown_value_that_the_model_refuses_can_be_estimated(visit, client):
    page = visit(client, PREFILLED)
    page.get_by_label("I don't know: Other debt").check()
    press(page, "Show my options")
    expect(page.get_by_role("alert")).to_contain_text("what you entered for other debt")
    press(page, "Estimate without these values")
    assert suggestions(page)


def test_a_refused_value_is_named_in_the_readers_language(visit, client):
    page = visit(client, PREFILLED, locale="de-DE")
    enter(page, "town", "Twon 3")
    expect(page.get_by_text("keiner der üblichen Werte")).to_be_visible()
    enter(page, "Die Verschuldung", "9" * 20)
    press(page, "Möglichkeiten zeigen")
    expect(page.get_by_role("alert")).to_have_text(re.compile("^Die Verschuldung: Dieser Wert"))


def test_what_is_sensitive_is_asked_for_last_and_left_out_if_it_can_be(visit, loans):
    explainer = cf.Explainer(lambda rows: rows["school_years"] > 12, loans)
    with serving(explainer) as client:
        page = visit(client, PREFILLED)
        press(page, "Show my options")
        page.get_by_role("tab", name="Privacy").click()
        page.get_by_text("How sensitive is each detail").click()
        for sensitive, other in (("school", "school_years"), ("school_years", "school")):
            for name, level in ((sensitive, "Sensitive"), (other, "Normal")):
                page.get_by_role("group", name=name, exact=True).get_by_label(level).check()
            expect(page.locator(".tag")).to_have_text([other])
        assert_accessible(page)
        press(page, "Start the interview")
        assert page.sent[-1].post_data_json["preferences"]["features"] == {
            "school_years": {"sensitivity": 5}
        }


def test_a_long_list_is_searched_and_narrowed_in_one_click(results):
    town = results.locator(".feature", has_text="town")
    town.locator("summary").click()
    town.get_by_label("Search: What could it become?").fill("town 2")
    expect(town.locator(".choices").get_by_role("checkbox")).to_have_count(11)
    press(town, "Only this: Town 21")
    expect(results.get_by_role("button", name="Take back: town: only Town 21")).to_be_visible()


def test_levels_that_differ_by_case_or_a_space_stay_apart(visit, loans):
    jobs = ["nurse", "nurse ", "Nurse", *"abcdefghijklm"]
    rows = loans[["income"]].assign(job=[jobs[k % len(jobs)] for k in range(len(loans))])
    with serving(cf.Explainer(lambda rows: rows["job"] == "Nurse", rows)) as client:
        page = visit(client, "#case=" + quote(json.dumps({"income": 9, "job": "nurse "})))
        press(page, "Show my options")
        assert page.sent[-1].post_data_json["fact"]["job"] == "nurse "
        for typed, meant in (("Nurse", "Nurse"), ("nurse", "nurse"), (" A", "a")):
            press(page, "Correct my details")
            enter(page, "job", typed)
            press(page, "Show my options")
            assert page.sent[-1].post_data_json["fact"]["job"] == meant


def test_a_number_as_outcome_behind_a_token(visit, loans):
    explainer = cf.Explainer(lambda rows: 500 + 100 * merit(rows), loans)
    with serving(explainer, token=TOKEN) as client:
        page = visit(client, PREFILLED)
        enter(page, "Access token", "not the token")
        press(page, "Continue")
        expect(page.get_by_role("alert")).to_have_text("That token is not right.")
        enter(page, "Access token", TOKEN)
        press(page, "Continue")
        press(page, "Show my options")
        enter(page, "You want at least", "600")
        expect(page.locator(".card h3").first).to_contain_text(re.compile(r"It would be 6\d\d"))
        enter(page, "You want at most", "300")  # below the other end, which gives way
        expect(page.locator(".card h3").first).to_contain_text(re.compile(r"It would be [23]\d\d"))
        page.get_by_role("tab", name="Privacy").click()
        expect(page.get_by_text("lowers it clearly").first).to_be_visible()


def test_the_administrators_journey(visit, administered, policy_file):
    page = visit(administered, "admin")
    enter(page, "Administrator's token", ADMIN_TOKEN)
    press(page, "Continue")
    expect(page.get_by_text("stays the same")).to_have_count(3)

    income = page.locator(".feature", has_text="Yearly income").first
    income.locator("summary").click()
    enter(income, "Lowest value", "200,000")
    expect(page.get_by_role("alert")).to_contain_text("above max")
    income.get_by_label("Never change it").check()
    expect(page.get_by_role("heading", name="With your draft").first).to_be_visible()
    page.get_by_label("Easy to hard").uncheck()
    enter(page, "Wording for “refused”", "turned down")
    enter(page, "Contact for a human review", "Ring the front desk.")
    expect(page.get_by_role("status")).to_have_text("You have unsaved changes.")
    assert_accessible(page)
    assert "front desk" not in policy_file.read_text("utf-8")

    press(page, "Save")
    expect(page.get_by_role("status")).to_have_text("Saved, and in force now.")
    saved = tomllib.loads(policy_file.read_text("utf-8"))
    assert saved["contact"] == {"en": "Ring the front desk.", "de": "Schreiben Sie der Prüfstelle."}

    person = visit(administered, PREFILLED)
    press(person, "Show my options")
    expect(person.get_by_role("heading", level=1)).to_have_text("Decision turned down")
    assert suggestions(person) and "income" not in " ".join(suggestions(person))
    expect(person.get_by_text("Ring the front desk.")).to_be_visible()
    expect(person.get_by_role("button", name="That's hard")).to_have_count(0)


@pytest.mark.parametrize(
    ("locale", "typed"),
    [
        ("en-GB", {"1,250": 1250, "1.25": 1.25, "1 250,5": 1250.5, "-3": -3, "1,2,3": None}),
        ("de-DE", {"1.250": 1250, "1,25": 1.25, "0.125": 0.125, "1.250,5": 1250.5, "1e3": None}),
    ],
)
def test_numbers_are_read_as_people_type_them(visit, client, locale, typed):
    read = """texts => import("/page/common/format.js")
        .then(({ parseNumber }) => JSON.stringify(texts.map(parseNumber)))"""
    numbers = json.loads(visit(client, locale=locale).evaluate(read, list(typed)))
    assert numbers == list(typed.values())
