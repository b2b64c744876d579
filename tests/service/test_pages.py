"""The person's journeys, in Chromium."""

import json
import re

import pytest
from browsing import (
    answer_back,
    assert_accessible,
    confirm,
    downloaded,
    enter,
    headline,
    last_request,
    link,
    open_cards,
    open_tab,
    press,
    settle,
    suggestions,
    traffic,
    wishes_for,
)
from playwright.sync_api import expect
from serving import FACT, MARKUP, TOKEN, serving
from support import merit

import counterfoil as cf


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
    page.get_by_role("button", name="Show my options").press("Enter")
    expect(page.get_by_text("Please enter a whole number")).to_be_visible()
    assert "38250" not in traffic(page)

    page.keyboard.press("Control+a")
    page.keyboard.type("7313")
    page.get_by_role("button", name="Show my options").press("Enter")
    expect(page.get_by_role("button", name="Send", exact=True)).to_be_enabled()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(headline(page)).to_have_text("Decision refused")
    expect(headline(page)).to_be_focused()
    settle(page)
    assert last_request(page, "explain")["fact"] == FACT | {"home": "rent"}
    page.get_by_role("tab", name="Your options").press("ArrowRight")
    expect(page.get_by_role("heading", name="What if")).to_be_visible()


def test_a_prefilled_case_stays_in_the_browser_until_it_is_submitted(visit, client):
    page = visit(client, link())
    expect(page.get_by_label("Yearly income", exact=True)).to_have_value("38,250")
    page.get_by_label("What does “Yearly income” mean?").click()
    expect(page.get_by_text("Before tax.")).to_be_visible()
    assert "38250" not in traffic(page) + page.url
    assert page.evaluate("localStorage.length + sessionStorage.length + document.cookie") == "0"


def test_answering_back(results):
    page, first = results, suggestions(results)
    assert len(first) == 3
    expect(page.get_by_text("Write to the review desk.")).to_be_visible()
    open_cards(page)
    expect(page.locator(".card .histogram").first).to_be_visible()
    assert_accessible(page)

    answer_back(page, "I can't change this: Yearly income")
    assert "income" in " ".join(first) and "income" not in " ".join(suggestions(page))
    press(page, "Undo")
    assert suggestions(page) == first
    press(page, "Show me others")
    assert suggestions(page) and not set(suggestions(page)) & set(first)

    income = wishes_for(page, "Yearly income")
    income.get_by_label("Hard", exact=True).check()
    income.get_by_label("Only up").check()
    enter(income, "At most", "900,000")  # beyond the policy's limit, which then holds
    page.get_by_label("More varied", exact=True).check()
    settle(page)
    assert last_request(page, "explain")["preferences"] == {
        "diversity": 4,
        "features": {"income": {"weight": 4, "direction": "up", "max": 150_000}},
        "language": "en",
    }
    expect(income.get_by_label("At most")).to_have_value("900,000")
    expect(income).to_contain_text("limit is tighter: at most 150,000")


def test_the_reasons_come_before_the_options(results, lender):
    (reasons,) = lender.reasons(FACT)
    expect(results.locator(".reasons li")).to_contain_text([reason.text for reason in reasons])
    reasons, options = (results.locator(one).bounding_box() for one in (".reasons", "#options"))
    assert reasons["y"] < options["y"]


def test_one_click_applies_the_relaxation_that_helps(visit, lender):
    fixed = {name: {"immutable": True} for name in FACT if name != "income"}
    policy = {"features": fixed, "adjustable": ["features.*.immutable"]}
    with serving(lender.with_policy(policy)) as client:
        page = visit(client, link())
        press(page, "Show my options")
        page.locator(".feature summary").click()
        expect(page.get_by_label("I can't change this", exact=True)).to_be_visible()
        expect(page.get_by_role("radio")).to_have_count(0)
        expect(page.get_by_label("Level of detail")).to_have_count(0)
        open_cards(page)
        expect(page.get_by_role("button", name="That's hard")).to_have_count(0)
        answer_back(page, "I can't change this")
        expect(page.get_by_text("Without your lock on income")).to_be_visible()
        press(page, "Drop this wish")
        assert "income" in suggestions(page)[0]


def test_a_relaxation_that_only_just_works_says_so(visit, loans):
    def model(rows):
        return 0.2 + 0.6 * rows["income"].between(59_000, 61_000)

    with serving(cf.Explainer(model, loans[["income"]])) as client:
        page = visit(client, link())
        press(page, "Show my options")
        answer_back(page, "I can't change this")
        expect(page.locator(".remedy")).to_contain_text("may fail")


def test_what_if_the_plan_and_a_correction(results):
    page = results
    plan = downloaded(page)
    assert "The main reasons" in plan and "The result is then “approved”." in plan
    assert "It is no promise" in plan and "review desk" in plan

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
    expect(headline(page)).to_have_text("Decision approved")


def test_experts_see_more(results):
    expect(results.get_by_text("Distance")).to_have_count(0)
    results.get_by_label("Level of detail").select_option(label="Data scientist")
    figures = re.compile(r"a chance of.*Distance.*cost")
    expect(results.locator(".card").first).to_contain_text(figures)


def test_markup_in_a_category_stays_text(results):
    results.locator(".feature", has_text="home").locator("summary").click()
    expect(results.get_by_label(MARKUP, exact=True)).to_be_visible()
    open_tab(results, "Privacy")
    expect(results.locator(".details")).to_contain_text(MARKUP)
    expect(results.locator("main img")).to_have_count(0)


def test_an_unknown_value_that_the_model_refuses_can_be_estimated(visit, client):
    page = visit(client, link())
    page.get_by_label("I don't know: Other debt").check()
    press(page, "Show my options")
    expect(page.get_by_role("alert")).to_contain_text("what you entered for other debt")
    press(page, "Estimate without these values")
    assert suggestions(page)


def test_a_refused_value_is_named_in_the_readers_language(visit, client):
    page = visit(client, link(), locale="de-DE")
    enter(page, "town", "Twon 3")
    expect(page.get_by_text("keiner der üblichen Werte")).to_be_visible()
    enter(page, "Die Verschuldung", "9" * 20)
    press(page, "Ich meine")
    press(page, "Möglichkeiten zeigen")
    expect(page.get_by_role("alert")).to_have_text(re.compile("^Die Verschuldung: Bitte"))
    expect(page.get_by_role("alert")).not_to_contain_text("debt")


def test_a_long_list_is_searched_and_narrowed_in_one_click(visit, lender):
    policy = lender.policy.given()
    policy["features"]["town"] = {"past": False}
    with serving(lender.with_policy(policy)) as client:
        page = visit(client, link())
        press(page, "Show my options")
        town = wishes_for(page, "town")
        town.get_by_label("Search: Which would you accept?").fill("town 2")
        expect(town.locator(".choices").get_by_role("checkbox")).to_have_count(11)
        press(town, "Only this: Town 21")
        expect(page.get_by_role("button", name="Take back: town: only Town 21")).to_be_visible()


def test_levels_that_differ_by_case_or_a_space_stay_apart(visit, loans):
    jobs = ["nurse", "nurse ", "Nurse", *"abcdefghijklm"]
    rows = loans[["income"]].assign(job=[jobs[k % len(jobs)] for k in range(len(loans))])
    with serving(cf.Explainer(lambda rows: rows["job"] == "Nurse", rows)) as client:
        page = visit(client, link({"income": 38_250, "job": "nurse "}))
        press(page, "Show my options")
        assert last_request(page, "explain")["fact"]["job"] == "nurse "
        for typed, meant in (("Nurse", "Nurse"), ("nurse", "nurse"), (" A", "a")):
            press(page, "Correct my details")
            enter(page, "job", typed)
            press(page, "Show my options")
            assert last_request(page, "explain")["fact"]["job"] == meant


def test_a_number_as_outcome_behind_a_token(visit, loans):
    explainer = cf.Explainer(lambda rows: 500 + 100 * merit(rows), loans)
    with serving(explainer, token=TOKEN) as client:
        page = visit(client, link())
        enter(page, "Access token", "not the token")
        press(page, "Continue")
        expect(page.get_by_role("alert")).to_have_text("That token is not right.")
        enter(page, "Access token", TOKEN)
        press(page, "Continue")
        press(page, "Show my options")
        proposed = page.get_by_label("You want at least").input_value()
        enter(page, "You want at most", "1,050")
        expect(page.get_by_label("You want at least")).to_have_value(proposed)
        settle(page)
        assert last_request(page, "explain")["target"] == {"min": float(proposed), "max": 1050}
        enter(page, "You want at least", "600")
        expect(page.locator(".card").first).to_contain_text(re.compile(r"result is then 6\d\d"))
        enter(page, "You want at most", "300")
        expect(page.get_by_text("The lower end is above the upper end.")).to_be_visible()
        expect(page.get_by_label("You want at least")).to_have_value("600")
        assert not suggestions(page)
        enter(page, "You want at least", "")
        expect(page.locator(".card").first).to_contain_text(re.compile(r"result is then [23]\d\d"))
        page.get_by_role("tab", name="Privacy").click()
        expect(page.get_by_text("lowers it clearly").first).to_be_visible()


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


def test_a_doubtful_value_is_sent_only_once_it_is_confirmed(visit, client):
    page = visit(client, link(FACT | {"age": 700, "job_years": "six"}))
    enter(page, "Other debt", "12.000")
    enter(page, "Yearly income", "-90")
    press(page, "Show my options")
    expect(page.get_by_text("That is far from other cases.")).to_have_count(2)
    expect(page.get_by_text("“12.000” can be read in two ways.")).to_be_visible()
    expect(page.get_by_label("job_years", exact=True)).to_have_value("six")
    assert "fact" not in traffic(page)
    assert_accessible(page)

    press(page, "I mean 12,000")
    press(page, "I mean -90")
    enter(page, "age", "70")
    enter(page, "job_years", "6")
    press(page, "Show my options")
    used = {"age": 70, "debt": 12_000, "income": -90}
    assert last_request(page, "explain")["fact"] == FACT | used
    assert {"age: 70", "Other debt: 12,000"} <= {*page.locator(".used li").all_text_contents()}


@pytest.mark.parametrize(
    ("locale", "whole", "middle", "typed"),
    [
        ("en", True, 9000, {"12,000": 12000, "12.000": [12, 12000], "12.500": [12500], "2.5": []}),
        ("de", True, 9000, {"12.000": 12000, "12,000": [12, 12000], "-1": [-1], "99999": [99999]}),
        ("es", False, 9000, {"1.250": 1250, "1,250": [1.25, 1250], "1250,5": 1250.5}),
        ("en", False, 2, {"1.250": 1.25, "1,250": [1250, 1.25], "0.125": 0.125}),
    ],
)
def test_what_is_ambiguous_or_far_out_has_readings(visit, client, locale, whole, middle, typed):
    bars = [{"middle": middle, "width": 2 * middle, "share": 1}]
    read = """([field, texts]) => import("/page/common/entry.js").then(({ read }) =>
        texts.map((text) => read(field, text)).map((value) => value.readings ?? value))"""
    field = {"kind": "number", "whole": whole, "bars": bars}
    assert visit(client, locale=locale).evaluate(read, [field, [*typed]]) == [*typed.values()]


@pytest.mark.parametrize("adjustable", [None, ["features.*.max", "features.*.allowed"]])
def test_a_range_and_a_choice_hold_for_the_final_value(visit, lender, adjustable):
    policy = lender.policy.given() | {"adjustable": adjustable}
    policy["features"]["job_years"] = {"past": False}
    with serving(lender.with_policy(policy)) as client:
        page = visit(client, link(FACT | {"town": "Town 4", "home": "rent"}))
        press(page, "Show my options")
        enter(wishes_for(page, "job_years"), "At most", "4")
        wishes_for(page, "home").get_by_label("rent", exact=True).uncheck()
        settle(page)
        foils = page.sent[-1].response().json()["foils"]
        assert len(suggestions(page)) == len(foils) > 0
        assert all(f["values"]["job_years"] <= 4 and f["values"]["home"] != "rent" for f in foils)


@pytest.mark.parametrize("rule", ["changed(debt)", "income <= 9", "changed(income) or debt < 1"])
def test_an_offered_range_lets_no_other_rule_through(lender, rule):
    narrow = lender.with_policy({"adjustable": ["features.income.max"]})
    with pytest.raises(cf.SettingsError, match="adjust 'rules'"):
        narrow.explain(FACT, preferences={"rules": ["changed(income)", rule]})


def test_a_wish_that_no_option_meets_is_named_and_dropped(results):
    page = results
    enter(wishes_for(page, "Yearly income"), "At most", "-5")
    expect(page.get_by_text("Without your upper limit on")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text("changed(")
    press(page, "Drop this wish")
    assert suggestions(page)


def test_the_policys_word_for_a_gap_is_used(visit, loans):
    rows = loans[["income", "debt"]].assign(debt=loans["debt"].where(loans.index % 5 > 0))
    policy = {"features": {"debt": {"labels": {"missing": "no earlier loan"}}}}
    with serving(cf.Explainer(lambda r: r["income"] > 50_000, rows, policy=policy)) as client:
        page = visit(client, link())
        page.get_by_label("no earlier loan: debt").check()
        press(page, "Show my options")
        expect(page.locator(".used")).to_contain_text("debt: no earlier loan")


@pytest.mark.parametrize("locale", ["en", "de", "es"])
def test_a_phone_with_wide_letters_does_not_scroll_sideways(visit, client, locale):
    page = visit(client, link(), width=320, locale=locale)
    page.evaluate("document.body.style.cssText = 'font-family: monospace; letter-spacing: 1px'")
    sticking_out = """[...document.querySelectorAll("#app *")]
        .filter((node) => node.getBoundingClientRect().right > innerWidth && !node.closest(".plot"))
        .map((node) => node.outerHTML.slice(0, 80))"""
    assert not page.evaluate(sticking_out)
    page.locator("button.primary").click()
    assert not page.evaluate(sticking_out)
    confirm(page)
    open_cards(page)
    for tab in page.get_by_role("tab").all():
        tab.click()
        settle(page)
        assert not page.evaluate(sticking_out)


def test_a_phone_tells_the_goal_in_words_and_never_covers_the_focus(visit, client):
    page = visit(client, link(), width=360)
    page.set_viewport_size({"width": 360, "height": 500})
    press(page, "Show my options")
    open_tab(page, "Try it yourself")
    expect(page.get_by_text("That is not yet the outcome you want.")).to_be_visible()
    open_tab(page, "Privacy")
    page.get_by_role("switch").last.focus()
    for _ in range(len(FACT) - 2):
        page.keyboard.press("Shift+Tab")
        box, focused = (page.locator(one).bounding_box() for one in (".so-far", ":focus"))
        assert focused["y"] >= box["y"] + box["height"]


def test_a_long_name_of_the_wanted_outcome_is_not_cut_off(visit, lender):
    outcome = {"favourable": "approved", "labels": {"approved": "from $215,000 up to $270,000"}}
    with serving(lender.with_policy({"outcome": outcome})) as client:
        page = visit(client, link())
        press(page, "Show my options")
        wanted = page.get_by_label("The outcome you want")
        width = wanted.bounding_box()["width"]
        wanted.evaluate("select => select.style.cssText = 'position: fixed; width: max-content'")
        assert width >= wanted.bounding_box()["width"] - 1


def test_percentages_clocks_and_rules_read_as_in_the_services_sentences(visit, loans):
    rows = loans[["age", "job_years", "income"]].assign(used=(loans["debt"] % 997) / 997)
    features = {"used": {"percent": True}, "age": {"clock": "years"}}
    policy = {"rules": ["used <= 0.9"], "features": features | {"job_years": {"clock": "years"}}}
    with serving(cf.Explainer(lambda r: r["used"] < 0.5, rows, policy=policy)) as client:
        page = visit(client, link(FACT | {"used": 0.6608776}))
        expect(page.get_by_label("used", exact=True)).to_have_value("66.08776")
        press(page, "Show my options")
        assert re.search(r"from 66[.\d]*% to [.\d]+%", suggestions(page)[0])

        open_tab(page, "Try it yourself")
        enter(page, "used", "95.5")
        enter(page, "age", "44")
        expect(page.get_by_text("This breaks")).to_be_visible()
        expect(page.get_by_label("job_years", exact=True)).to_have_value("9")
        assert last_request(page, "what-if")["edits"] == {"used": 0.955, "age": 44}
