"""A customer with a link, in a browser."""

import linking
import pytest
from browsing import (
    assert_accessible,
    downloaded,
    enter,
    headline,
    link,
    open_tab,
    press,
    settle,
    suggestions,
    traffic,
)
from playwright.sync_api import expect
from serving import TOKEN

from counterfoil.customers import Keys, Receipt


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
    press(page, "Why?")
    assert_accessible(page)
    receipt = verified(bank, downloaded(page))
    assert receipt.is_honoured(bank.explainer) and "A-17" in str(receipt)
    assert "/v1/" not in traffic(page) and '"fact"' not in traffic(page)


def test_only_what_the_policy_allows_can_be_tried(visit, bank):
    page = visit(bank.http, f"#link={bank.link()}")
    open_tab(page, "Try it yourself")
    assert not page.locator(".fields").get_by_text("sex").count()
    verdict = page.locator(".live .verdict")
    enter(page, "Yearly income", "70000")
    expect(verdict).to_contain_text("approved")
    enter(page, "age", "30")
    expect(verdict).to_contain_text("cannot be tried here")
    assert not page.get_by_role("alert").count()
    press(page, "Reset")
    enter(page, "Yearly income", "39000")
    expect(page.locator(".live")).to_contain_text("not yet the outcome")
    assert "This plan is not signed" in downloaded(page)


def test_a_link_that_does_not_work_names_the_contact(visit, bank):
    page = visit(bank.http, f"#link={bank.link(days=1e-9)}", locale="de-DE")
    expect(headline(page)).to_have_text("Dieser Link ist abgelaufen.")
    assert_accessible(page)
    for token, words in ((bank.link()[:-9], "nicht"), (bank.link(requests=1), "so oft")):
        page.evaluate("token => { location.hash = `link=${token}` }", token)
        expect(headline(page)).to_contain_text(words)
        expect(page.locator("main")).to_contain_text("Schreiben Sie der Prüfstelle.")


def test_a_typed_case_is_told_of_the_record_and_gets_a_receipt(visit, bank):
    page = visit(bank.http, link(token=TOKEN))
    expect(page.locator("main")).to_contain_text("keeps a copy")
    assert "keeps none" not in page.locator("main").inner_text()
    press(page, "Show my options")
    assert "typed in" in str(verified(bank, downloaded(page)))
