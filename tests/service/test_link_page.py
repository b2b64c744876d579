"""A customer with a link, in a browser."""

import linking
import pytest
from browsing import (
    assert_accessible,
    downloaded,
    enter,
    headline,
    link,
    open_cards,
    open_tab,
    press,
    settle,
    suggestions,
    traffic,
)
from playwright.sync_api import expect
from serving import FACT, TOKEN

from counterfoil.customers import Keys, Receipt, make_link


@pytest.fixture(scope="module")
def bank(lender, tmp_path_factory):
    with linking.bank(linking.bounded(lender), tmp_path_factory.mktemp("bank")) as bank:
        yield bank


def verified(bank, plan):
    return Receipt.verify(plan, Keys.read(bank.keys).public_pem())


def test_from_the_link_to_a_signed_plan(visit, bank):
    page = visit(bank.http, f"#link={bank.link(reference='A-17')}", width=390)
    page.reload()
    expect(headline(page)).to_contain_text("refused")
    settle(page)
    assert suggestions(page) and page.locator(".reasons li").count()
    assert page.get_by_role("tab").count() == 2
    assert not page.locator(".decision button").count()
    for words in ("up to 1,000 requests", "the operator keeps a copy"):
        expect(page.locator("main")).to_contain_text(words)
    open_cards(page)
    assert_accessible(page)
    receipt = verified(bank, downloaded(page))
    assert receipt.is_honoured(bank.explainer) and "A-17" in str(receipt)
    assert "/v1/" not in traffic(page) and '"fact"' not in traffic(page)


def test_only_what_the_policy_allows_can_be_tried(visit, bank):
    page = visit(bank.http, f"#link={bank.link(reference='A-17')}")
    open_tab(page, "Try it yourself")
    assert not page.locator(".fields").get_by_text("sex").count()
    verdict = page.locator(".live .verdict")
    enter(page, "Yearly income", "70000")
    expect(verdict).to_contain_text("approved")
    enter(page, "age", "30")
    expect(verdict).to_contain_text("cannot be tried here")
    expect(page.locator(".fields .fault")).to_contain_text("not allowed")
    expect(verdict).to_contain_text("this change of age")
    assert not page.get_by_role("alert").count()
    press(page, "Reset")
    enter(page, "Yearly income", "39000")
    expect(page.locator(".live")).to_contain_text("not yet the outcome")
    assert "This plan is not signed" in (plan := downloaded(page)) and "A-17" in plan


def test_a_link_that_does_not_work_names_the_contact(visit, bank):
    page = visit(bank.http, f"#link={bank.link(days=1e-9)}", locale="de-DE")
    expect(headline(page)).to_have_text("Dieser Link ist abgelaufen.")
    assert_accessible(page)
    for token, words in ((bank.link()[:-9], "nicht"), (bank.link(requests=1), "so oft")):
        page.evaluate("token => { location.hash = `link=${token}` }", token)
        expect(headline(page)).to_contain_text(words)
        expect(page.locator("main")).to_contain_text("Schreiben Sie der Prüfstelle.")


def test_an_expired_link_speaks_its_letters_language_until_another_is_chosen(visit, bank):
    page = visit(bank.http, f"#link={bank.link(days=1e-9, language='de')}")
    expect(headline(page)).to_have_text("Dieser Link ist abgelaufen.")
    expect(page.locator("main")).to_contain_text("Schreiben Sie der Prüfstelle.")
    page.get_by_label("Sprache").select_option(label="English")
    page.reload()
    expect(headline(page)).to_have_text("This link has expired.")
    expect(page.locator("main")).to_contain_text("Write to the review desk.")


def test_a_typed_case_is_told_of_the_record_and_gets_a_receipt(visit, bank):
    page = visit(bank.http, link(token=TOKEN))
    expect(page.locator("main")).to_contain_text("keeps a copy")
    assert "keeps none" not in page.locator("main").inner_text()
    press(page, "Show my options")
    assert "typed in" in str(verified(bank, downloaded(page)))


def test_a_double_tap_makes_one_plan_with_all_that_the_option_says(visit, bank):
    page, plans = visit(bank.http, f"#link={bank.link()}", width=390), []
    page.on("download", lambda download: plans.append(download))
    settle(page)
    open_cards(page)
    lines = len(bank.record.read_text().splitlines())
    with page.expect_download():
        page.get_by_role("button", name="Download").first.dblclick()
    page.wait_for_load_state("networkidle")
    assert len(plans) == traffic(page).count("link/receipt") == 1
    assert len(bank.record.read_text().splitlines()) == lines + 1
    plan = plans[0].path().read_text("utf-8")
    receipt = verified(bank, plan)
    assert receipt.covers_plan and not receipt.unsigned
    assert bank.explainer.explain(FACT, n=3).account.options[0].lines[0].text in plan


def test_a_printed_plan_verifies(visit, bank):
    page = visit(bank.http, f"#link={bank.link()}")
    page.evaluate("() => { window.print = () => {} }")
    press(page, "Print")
    page.emulate_media(media="print")
    assert verified(bank, page.locator(".plan").inner_text()).covers_plan


def test_the_page_follows_the_letter_and_keeps_a_chosen_language(visit, bank):
    page = visit(bank.http, f"#link={bank.link(reference='A-17', language='de')}).")
    expect(headline(page)).to_contain_text("abgelehnt")
    for words in ("Zeichen: A-17", "richtigen Wert"):
        expect(page.locator("main")).to_contain_text(words)
    page.locator("header select").last.select_option(label="Español")
    expect(page.locator("main")).to_contain_text("Referencia: A-17")
    page.get_by_role("tab").last.click()
    page.reload()
    expect(page.locator("main")).to_contain_text("Referencia: A-17")
    expect(headline(visit(bank.http, f"#link={bank.link()}", locale="de"))).to_contain_text("abgel")


def test_a_decision_that_differs_from_the_letter_says_so(visit, bank):
    outcome = bank.explainer.policy.given()["outcome"] | {"threshold": 1e-9}
    earlier = linking.bounded(bank.explainer, outcome=outcome)
    url = make_link(earlier, FACT, Keys.read(bank.keys), "http://localhost").url
    page = visit(bank.http, url[url.index("#") :])
    note = page.get_by_role("status").filter(has_text="differs from your letter")
    for words in ("was “approved”", "gives “refused”", "decided again", "review desk"):
        expect(note).to_contain_text(words)
    assert "differs from your letter" in downloaded(page)
    assert bank.ask("what-if").json()["difference"] is None


def test_a_refusal_that_the_model_would_not_repeat_is_not_called_settled(visit, bank):
    outcome = bank.explainer.policy.given()["outcome"] | {"threshold": 1 - 1e-9}
    earlier, fact = linking.bounded(bank.explainer, outcome=outcome), FACT | {"income": 90_000}
    url = make_link(earlier, fact, Keys.read(bank.keys), "http://localhost").url
    page = visit(bank.http, url[url.index("#") :])
    expect(page.get_by_role("status").filter(has_text="differs from")).to_contain_text("“approved”")
    settle(page)
    assert "needs to change" not in page.locator("main").inner_text()


def test_an_address_without_its_link_gets_plain_words(visit, bank):
    for path in ("", ".)", "link/schema", "a/b/c"):
        page = visit(bank.http, path, locale="de-DE")
        expect(headline(page)).to_have_text("Ein Teil Ihres Links fehlt")
        expect(page.locator("main")).to_contain_text("Schreiben Sie der Prüfstelle.")
    assert_accessible(page)
    page.get_by_role("button", name="Anmeldung").click()
    page.locator("[name=token]").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.locator(".fields").first).to_be_visible()
    expect(headline(visit(bank.http, f"%23link={bank.link()}"))).to_contain_text("refused")
    assert bank.http.get("/nothing").json()["code"] == "not_found"
