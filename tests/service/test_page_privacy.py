"""Nothing leaves the page without a deliberate act, and the page says truly what has."""

import re

import pytest
from browsing import (
    SlowLine,
    answer_back,
    assert_accessible,
    confirm,
    downloaded,
    enter,
    headline,
    last_request,
    link,
    open_tab,
    press,
    settle,
    suggestions,
    traffic,
)
from playwright.sync_api import expect
from serving import FACT, serving

import counterfoil as cf


def facts(page):
    return [r.post_data_json["fact"] for r in page.sent if "fact" in (r.post_data or "")]


def interview_until(page, heading, decline=()):
    """Answers each question with what the form holds, and returns the labels asked for."""
    asked = []
    while not page.get_by_role("heading", name=heading).count():
        asked.append(page.locator(".field .name").inner_text())
        assert len(asked) <= len(FACT)
        press(page, "I'd rather not say" if asked[-1] in decline else "Send this answer")
    return asked


@pytest.fixture(scope="module")
def by_income(loans):
    """Income decides, and debt only for a few."""
    rows = loans[["income", "debt", "job_years", "school_years"]]
    policy = {"outcome": {"favourable": True, "labels": {"true": "approved", "false": "refused"}}}

    def model(rows):
        return rows["income"] + 300 * rows["job_years"] - rows["debt"] > loans["income"].median()

    with serving(cf.Explainer(model, rows, policy=policy)) as client:
        yield client


def test_a_private_value_never_leaves_a_german_phone(visit, client):
    page = visit(client, link(), width=360, locale="de-DE", color_scheme="dark")
    expect(page.get_by_label("Das Jahreseinkommen", exact=True)).to_have_value("38.250")
    enter(page, "Das Jahreseinkommen", "30.100,50")
    page.get_by_label("Privat halten: Die Verschuldung").check()
    assert_accessible(page)
    press(page, "Möglichkeiten zeigen")
    expect(headline(page)).to_have_text("Entscheidung (geschätzt) abgelehnt")
    assert "bewilligt" in suggestions(page)[0]
    assert_accessible(page)
    for button in ("Mehr: ", "Andere zeigen", "Rückgängig", "Anpassen"):
        press(page, button)
    expect(page.get_by_role("status")).to_contain_text("Das ist Ihr Wunschergebnis.")

    open_tab(page, "Privatsphäre")
    income = page.get_by_role("listitem").filter(has=page.get_by_label("Teilen: Das Jahres"))
    expect(income).to_contain_text("„bewilligt“ deutlich unwahrscheinlicher")
    assert_accessible(page)
    press(page, "Nur diese verwenden")
    assert 0 < page.get_by_role("switch", checked=True).count() < len(FACT) - 1
    page.get_by_label("Sprache").select_option(label="English")
    expect(headline(page)).to_have_text("Decision (estimate) refused")
    settle(page)
    assert "30100.5" in traffic(page) and "7313" not in traffic(page)

    page.get_by_label("Share: Other debt").click()
    confirm(page)
    settle(page)
    assert "7313" in traffic(page)


def test_enter_sends_nothing_and_ticks_a_box(visit, client):
    page = visit(client, link())
    page.get_by_label("Other debt", exact=True).press("Enter")
    page.get_by_label("Keep private: Other debt").press("Enter")
    expect(page.get_by_label("Keep private: Other debt")).to_be_checked()
    settle(page)
    assert not facts(page)


@pytest.mark.parametrize("policy", [{"features": {"ratio": {"derived": "debt / income"}}}, None])
def test_a_derived_value_stays_private_with_its_source(visit, loans, policy):
    rows = loans[["income", "debt"]].assign(ratio=loans["debt"] / loans["income"])
    with serving(cf.Explainer(lambda r: r["ratio"] < 0.1, rows, policy=policy)) as client:
        page = visit(client, link({"income": 40_000, "debt": 7_312, "ratio": 0.1828}))
        page.get_by_label("Keep private: debt").check()
        press(page, "Show my options")
        open_tab(page, "Privacy")
        assert {name for fact in facts(page) for name in fact} == {"income"}
        page.get_by_label("Share: debt").click()
        confirm(page)
        expect(headline(page)).not_to_contain_text("estimate")


def test_a_double_click_or_enter_sends_one_answer(visit, client):
    page = visit(client, link())
    press(page, "Ask me as little as possible")
    page.get_by_role("button", name="Send this answer").dblclick(delay=120)
    page.locator("dialog .primary").dblclick(delay=120)
    settle(page)
    assert len(facts(page)[-1]) == 1

    page.keyboard.press("Escape")
    page.locator(".field input[type=text]").focus()
    for _ in range(40):  # held down past the confirmation's reading time
        page.keyboard.down("Enter")
        page.wait_for_timeout(20)
    expect(page.get_by_role("dialog")).to_be_visible()
    assert len(facts(page)[-1]) == 1


def test_on_a_slow_line_an_outdated_offer_cannot_bring_a_value_back(results):
    page = results
    open_tab(page, "Privacy")
    expect(page.locator(".tag", has_text="Yearly income")).to_be_visible()
    page.sent.clear()
    line = SlowLine(page)
    page.get_by_label("Share: Yearly income").uncheck()
    outdated = page.locator("button", has_text="Use only these").first
    expect(outdated).to_be_hidden()
    outdated.dispatch_event("click")
    line.let_through()
    assert facts(page) and not [fact for fact in facts(page) if "income" in fact]


def test_what_was_sent_is_told_apart_from_what_never_was(visit, client):
    page = visit(client, link())
    page.get_by_label("Keep private: Other debt").check()
    press(page, "Show my options")
    open_tab(page, "Privacy")
    page.get_by_label("Share: Yearly income").uncheck()
    expect(page.locator(".kept")).to_have_text(["sent earlier, no longer used", "never sent"])
    host = client.base_url.netloc.decode()
    tally = f"sent to the service at {host} since you opened this page: 9 of 10."
    expect(page.get_by_text(f"{tally} One of them is no longer used")).to_be_visible()

    press(page, "Start the interview")
    page.get_by_text("How sensitive is each detail").click()
    expect(page.get_by_text(f"Each rating is sent to the service at {host}")).to_be_visible()
    interview_until(page, "will probably not settle it")
    press(page, "Back to the form")
    expect(page.get_by_text("sent earlier, no longer used")).to_have_count(1)


def test_a_failed_switch_stays_in_view_and_can_be_tried_again(results):
    page = results
    page.set_viewport_size({"width": 360, "height": 600})
    open_tab(page, "Privacy")
    page.context.set_offline(True)
    page.get_by_role("switch").last.uncheck()
    expect(page.get_by_role("alert")).to_be_in_viewport()
    expect(page.get_by_role("switch").last).not_to_be_checked()
    page.context.set_offline(False)
    press(page, "Try again")
    expect(page.get_by_role("status")).to_contain_text("With what you share: refused")


def test_headline_options_trial_and_plan_agree_on_a_likely_outcome(visit, by_income, loans):
    income = round(loans["income"].median() + loans["debt"].quantile(0.8) - 1800)
    page = visit(by_income, link(FACT | {"income": income}))
    page.get_by_label("Keep private: debt").check()
    press(page, "Show my options")
    expect(headline(page)).to_have_text("Decision (estimate) approved")
    expect(page.get_by_text("This is not settled.")).to_be_visible()
    expect(page.get_by_role("heading", name="to make it surer")).to_be_visible()
    plan = downloaded(page)
    assert "some details were left out: debt" in plan and "This is not settled." in plan
    now, then = re.findall(r"(\d+)% sure", plan)
    assert int(now) < int(then) and f"{then}%" in suggestions(page)[0]
    expect(page.locator(".decision")).to_contain_text(f"{now}%")

    open_tab(page, "Try it yourself")
    expect(page.get_by_role("status")).to_contain_text("That is the outcome you want.")
    open_tab(page, "Your options")
    press(page, "Adjust")
    expect(page.get_by_role("status")).to_contain_text(f"{then}%")


def test_an_even_chance_is_too_close_to_call(visit, by_income):
    def confidence(income):
        fact = {"income": income, "job_years": 6, "school_years": 12}
        return by_income.post("/v1/withhold", json={"fact": fact}).json()["confidence"]

    income = min(range(30_000, 70_000, 500), key=confidence)
    page = visit(by_income, link(FACT | {"income": income}))
    page.get_by_label("Keep private: debt").check()
    press(page, "Show my options")
    expect(headline(page)).to_contain_text("too close to call")
    assert "is too close to call" in downloaded(page)
    open_tab(page, "Try it yourself")
    expect(page.get_by_role("status")).not_to_contain_text("outcome you want")


def test_the_interview_sends_only_what_it_asked_for(visit, client):
    page = visit(client, link(FACT | {"income": 15_000}))
    press(page, "Ask me as little as possible")
    assert_accessible(page)
    asked = interview_until(page, "No more questions", decline=["Other debt"])
    expect(page.get_by_text(re.compile("“refused”"))).to_be_visible()
    press(page, "Show my options")
    expect(headline(page)).to_have_text("Decision (estimate) refused")
    assert len(asked) < len(FACT) and "7313" not in traffic(page) and "Town 3" not in traffic(page)

    press(page, "Correct my details")
    expect(page.get_by_label("Keep private: town")).to_be_checked()
    page.get_by_label("Keep private: sex").uncheck()
    page.get_by_label("Keep private: sex").check()
    press(page, "Ask me as little as possible")  # what was never asked has not been refused
    assert set(last_request(page, "interview")["withheld"]) - {"debt"} == {"sex"}


def test_an_interview_that_cannot_settle_says_so_early(visit, by_income):
    page = visit(by_income, link(FACT | {"income": 15_000}))
    press(page, "Ask me as little as possible")
    assert interview_until(page, "will probably not settle it", ["income"]) == ["income"]
    assert_accessible(page)
    press(page, "Answer after all: income")
    assert "15000" not in traffic(page)
    press(page, "Send this answer")
    expect(page.locator(".answers li")).to_contain_text(["income: 15,000"])

    press(page, "One step back")
    expect(page.get_by_label("income", exact=True)).to_have_value("15,000")
    press(page, "I'd rather not say")
    expect(page.locator(".answers li")).to_contain_text(["income: sent earlier, no longer used"])
    press(page, "Stop and show an estimate")
    expect(page.get_by_text("This is not settled.")).to_be_visible()


def test_what_is_sensitive_is_asked_for_last_and_left_out_if_it_can_be(visit, loans):
    explainer = cf.Explainer(lambda rows: rows["school_years"] > 12, loans)
    with serving(explainer) as client:
        page = visit(client, link())
        press(page, "Show my options")
        open_tab(page, "Privacy")
        page.get_by_text("How sensitive is each detail").click()
        for sensitive, other in (("school", "school_years"), ("school_years", "school")):
            for name, level in ((sensitive, "Sensitive"), (other, "Normal")):
                page.get_by_role("group", name=name, exact=True).get_by_label(level).check()
            expect(page.locator(".tag:visible")).to_have_text([other])
        assert_accessible(page)
        press(page, "Start the interview")
        assert last_request(page, "interview")["preferences"]["features"] == {
            "school_years": {"sensitivity": 5}
        }


def test_a_way_without_a_wish_says_how_sure_it_is(visit, loans):
    def model(rows):
        return (rows["income"] > 45_000) & (rows["debt"] < loans["debt"].quantile(0.8))

    policy = {"outcome": {"favourable": True, "labels": {"true": "approved", "false": "refused"}}}
    with serving(cf.Explainer(model, loans[["income", "debt"]], policy=policy)) as client:
        page = visit(client, link())
        page.get_by_label("Keep private: debt").check()
        press(page, "Show my options")
        with page.expect_response("**/explain-withholding") as reply:
            answer_back(page, "I can't change this")
        confidence = reply.value.json()["relaxations"][0]["foil"]["confidence"]
        assert confidence < 0.95
        expect(page.locator(".remedy")).to_contain_text(f"{int(confidence * 100)}% sure")


@pytest.mark.parametrize("width", [390, 1280])
def test_a_value_is_first_sent_only_after_a_confirmation_that_names_it(visit, client, width):
    page = visit(client, link(), width=width)
    for label in ("Yearly income", "Other debt"):
        page.get_by_label(f"Keep private: {label}").check()
    page.get_by_role("button", name="Show my options").dblclick(delay=80)
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_role("listitem")).to_have_count(len(FACT) - 2)
    assert not facts(page)
    dialog.locator(".primary").dblclick(delay=80)
    open_tab(page, "Privacy")

    switch = page.get_by_label("Share: Other debt")
    switch.evaluate("node => node.scrollIntoView({ block: 'center' })")
    place = switch.bounding_box()
    assert page.evaluate("scrollY") > 0
    for answer in ("Don't send", "Send"):
        switch.dblclick(delay=80)
        expect(dialog.get_by_role("listitem")).to_have_text(["Other debt: 7,313"])
        expect(dialog.locator(".primary")).to_be_enabled()
        assert_accessible(page)
        assert "7313" not in traffic(page)
        dialog.get_by_role("button", name=answer, exact=True).dblclick(delay=80)
        settle(page)
        expect(switch).to_be_focused()
        expect(switch).to_be_checked(checked=answer == "Send")
        assert switch.bounding_box() == pytest.approx(place, abs=1)
    assert "7313" in traffic(page) and "38250" not in traffic(page)

    press(page, "Correct my details")
    enter(page, "Other debt", "7,400")  # another value of a feature that was sent
    page.get_by_role("button", name="Show my options").click()
    expect(dialog.get_by_role("listitem")).to_have_text(["Other debt: 7,400"])
    page.keyboard.press("Escape")
    expect(dialog).to_be_hidden()
    assert "7400" not in traffic(page)


def test_no_single_click_on_any_control_sends_a_private_value(visit, client):
    page = visit(client, link(), width=390)
    page.get_by_label("Keep private: Other debt").check()
    press(page, "Show my options")
    open_tab(page, "Privacy")
    controls = page.locator("[role=tabpanel] :is(input, button):enabled")
    for k in range(controls.count()):
        if k < controls.count():  # some go with the values that are switched off
            controls.nth(k).dispatch_event("click")
            settle(page)
            page.keyboard.press("Escape")
    assert "7313" not in traffic(page)


def test_a_step_back_keeps_a_declined_value_private(visit, by_income):
    page = visit(by_income, link())
    press(page, "Ask me as little as possible")
    for button in ("I'd rather not say", "One step back", "Back to the form"):
        press(page, button)
    expect(page.get_by_label("Keep private: income")).to_be_checked()
    press(page, "Show my options")
    assert "38250" not in traffic(page)


def test_the_least_to_share_has_the_chance_that_it_then_shows(visit, by_income, loans):
    for share in (0.3, 0.5, 0.7, 0.9):
        income = round(loans["income"].median() + loans["debt"].quantile(share))
        page = visit(by_income, link(FACT | {"income": income, "job_years": 0}))
        page.get_by_label("Keep private: debt").check()
        press(page, "Show my options")
        open_tab(page, "Privacy")
        promised = re.search(r"of “.*%", page.get_by_text("With only these").inner_text())[0]
        press(page, "Use only these")
        expect(page.locator(".so-far")).to_contain_text(promised)


def test_an_answer_that_the_model_cannot_take_is_named_and_asked_again(visit, client):
    page = visit(client, link())
    press(page, "Ask me as little as possible")
    for label, advice in (("age", "is required"), ("Yearly income", "leave the question out")):
        while page.locator(".field .name").inner_text() != label:
            press(page, "Send this answer")
        page.get_by_label("I don't know").check()
        press(page, "Send this answer")
        expect(page.get_by_role("alert")).to_have_text(re.compile(f"^{label}: .*{advice}"))
        page.get_by_label("I don't know").uncheck()
        page.get_by_label(label, exact=True).fill("41" if label == "age" else "38,250")
        press(page, "Send this answer")
        expect(page.get_by_role("alert")).to_have_count(0)


@pytest.mark.parametrize("is_required", [False, True])
def test_stopping_at_once_gives_an_estimate_and_marks_nothing_private(visit, loans, is_required):
    rows, policy = (
        loans[["income", "debt", "age"]],
        {"features": {"age": {"required": is_required}}},
    )

    def model(rows):
        return rows["income"] - rows["debt"] / 3 > loans["income"].median()

    with serving(cf.Explainer(model, rows, policy=policy)) as client:
        page = visit(client, link())
        page.get_by_label("Keep private: income").check()
        press(page, "Ask me as little as possible")
        assert interview_until(page, "will probably not settle it") == ["age"] * is_required
        press(page, "Stop and show an estimate")
        expect(headline(page)).to_contain_text("(estimate)")
        press(page, "Correct my details")
        expect(page.get_by_role("checkbox", checked=True)).to_have_count(1)
        assert "7313" not in traffic(page)
