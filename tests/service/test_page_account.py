"""The page lays out Python's account, and tries the very values that it shows."""

import linking
import pytest
from browsing import (
    downloaded,
    enter,
    last_request,
    link,
    open_cards,
    open_tab,
    press,
    settle,
    suggestions,
    wishes_for,
)
from playwright.sync_api import expect
from serving import FACT, applications, serving

import counterfoil as cf


def choices(option):
    return [line.text for line in (*option.lines, option.safer) if line]


@pytest.fixture(scope="module")
def refused(lender):
    cases = applications().head(40)[[*FACT]].dropna().to_dict("records")
    return [case for case in cases if lender.what_if(case, {}).outcome == "refused"][:8]


@pytest.mark.parametrize("language", ["en", "de", "es"])
def test_links_show_the_account_and_begin_with_the_letters_options(
    visit, lender, refused, tmp_path, language
):
    explainer, voice = linking.bounded(lender), {"language": language}
    with linking.bank(explainer, tmp_path) as bank:
        for case in refused:
            page = visit(bank.http, f"#link={bank.link(case)}", locale=language)
            page.locator("#options").wait_for()
            settle(page)
            account = explainer.explain(case, n=3, preferences=voice).account
            cards = page.locator(".card").all()
            shown = [card.locator(".choice").all_inner_texts() for card in cards]
            assert shown == [*map(choices, account.options)]
            for card, option in zip(cards, account.options, strict=True):
                assert card.locator(".cautions li").all_inner_texts() == option.cautions
                rest = [option.follows, option.duration, option.price, option.outcome]
                assert all(text in card.inner_text() for text in rest if text)
            (letter,) = explainer.letters(case, preferences=voice)
            in_letter = [*map(choices, letter.explanation.account.options)]
            assert shown[: len(in_letter)] == in_letter
            page.close()


def test_a_plan_is_the_account_also_after_adjusting(results, lender):
    page, (option, *_) = results, lender.explain(FACT, n=3).account.options
    plan, (reasons,) = downloaded(page), lender.reasons(FACT)
    assert all(text in plan for text in [*choices(option), *(one.text for one in reasons)])
    press(page, "Adjust")
    page.wait_for_timeout(1100)  # sooner, the same plan would count as a double tap
    assert downloaded(page) == plan

    for income in range(40_000, 70_001, 5_000):
        press(page, "Reset")
        enter(page, "Yearly income", f"{income:,}")
        (tried,) = lender.what_if(FACT, {"income": income}).account.options
        plan = downloaded(page)
        said = [*choices(tried), *tried.cautions, tried.outcome, reasons[0].text]
        assert all(text in plan for text in said)
        assert page.locator(".cautions li").all_inner_texts() == tried.cautions


def test_a_desktop_shows_all_on_the_first_screen_and_a_phone_short_cards(results):
    page = results
    page.set_viewport_size({"width": 1440, "height": 900})
    for part in (".decision", ".reasons", ".cards"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    page.set_viewport_size({"width": 390, "height": 800})
    expect(page.locator(".card").get_by_role("button")).to_have_count(3)
    expect(page.locator(".card .histogram")).to_have_count(0)
    open_cards(page)
    expect(page.locator(".card .histogram").first).to_be_visible()


def test_a_typed_range_applies_in_sight_and_the_next_click_counts(results):
    page, first = results, suggestions(results)
    page.set_viewport_size({"width": 390, "height": 800})
    expect(page.locator(".wishes[open]")).to_have_count(0)
    income = wishes_for(page, "Yearly income")
    income.get_by_label("At most").press_sequentially("39000")
    settle(page)
    assert last_request(page, "explain")["preferences"]["features"] == {"income": {"max": 39_000}}
    assert suggestions(page) != first
    expect(page.locator(".glimpse")).to_be_in_viewport()
    expect(page.locator(".glimpse")).to_contain_text(page.locator(".choice").first.inner_text())
    press(page, "Undo")
    assert suggestions(page) == first


def test_what_follows_is_shown_and_can_be_overruled_with_ones_own_value(visit, loans):
    rows = loans[["age", "job_years", "home"]]
    features = {"age": {"clock": "years"}, "job_years": {"clock": "years", "reset_by": ["home"]}}
    policy = {"features": features, "outcome": {"labels": {"true": "yes", "false": "no"}}}
    explainer = cf.Explainer(
        lambda r: (r["job_years"] > 9) & (r["home"] == "own"), rows, policy=policy
    )
    with serving(explainer) as client:
        page = visit(client, link({"age": 41, "job_years": 12, "home": "rent"}))
        press(page, "Show my options")
        open_tab(page, "Try it yourself")
        years, verdict = page.get_by_label("job_years", exact=True), page.locator(".live .verdict")
        page.get_by_label("home", exact=True).select_option(label="own")
        expect(years).to_have_value("0")
        expect(verdict).to_have_text("no")
        for typed in ("11", "12", "13"):
            enter(page, "job_years", typed)
            settle(page)
            expect(verdict).to_have_text("yes")
            expect(page.get_by_label("age", exact=True)).not_to_have_attribute(
                "aria-invalid", "true"
            )
        press(page, "Reset")
        enter(page, "age", "26")
        expect(page.locator(".field", has_text="age").first).to_contain_text("not allowed")
        assert int(years.input_value()) >= 0
        expect(page.locator(".live")).not_to_contain_text("-")


def test_the_trial_shows_limits_and_says_which_one_refuses_a_value(results):
    page = results
    wishes_for(page, "Other debt").get_by_label("I can't change this").check()
    open_tab(page, "Try it yourself")
    income, debt = (page.locator(".field", has_text=one) for one in ("Yearly income", "Other debt"))
    expect(income).to_contain_text("at most 150,000")
    enter(page, "Yearly income", "890,000")  # far out, but as the page writes it
    expect(income.locator(".fault")).to_contain_text("not allowed. Limits: at most 150,000")
    expect(page.locator(".doubt")).to_have_count(0)
    enter(page, "Other debt", "5,000")
    expect(debt.locator(".fault")).to_contain_text("Your own wish: can't change.")


def test_a_refusal_names_the_one_limit_at_the_field_that_was_touched(visit, loans):
    features = {
        "age": {"clock": "years", "max_change": 3},
        "job_years": {"clock": "years"},
        "debt": {"max_change": "50%", "step": 100},
    }
    policy = {"features": features, "outcome": {"favourable": True}}
    explainer = cf.Explainer(lambda r: r["job_years"] > 9, loans[[*features]], policy=policy)
    with serving(explainer) as client:
        page = visit(client, link({"age": 41, "job_years": 2, "debt": 8_000}))
        press(page, "Show my options")
        open_tab(page, "Try it yourself")
        fault, live = page.locator(".fields .fault"), page.locator(".live")
        enter(page, "job_years", "12")
        expect(live).to_contain_text("This takes ten years, and the limits do not allow")
        expect(live.locator(".goal")).to_have_text("But these changes go beyond the limits.")
        expect(fault).to_contain_text("longer wait")
        expect(page.get_by_label("job_years", exact=True)).to_have_attribute("aria-invalid", "true")
        press(page, "Reset")
        for typed, limit in (("3000", "a change of at most 50%"), ("7050", "in steps of 100")):
            enter(page, "debt", typed)
            expect(fault).to_have_text(f"This value is not allowed. Limits: {limit}.")


def test_only_what_was_touched_is_warned_of(lender):
    odd = FACT | {"debt": 9_000_000}
    tried = lender.what_if(odd, {"job_years": 7})
    assert ("debt",) in tried.clashes and "debt" not in str(tried)
    assert "beyond nearly all" in str(lender.what_if(FACT, {"debt": odd["debt"]}))
