"""An operator's language on the pages."""

from browsing import link, press
from playwright.sync_api import expect
from serving import serving

from counterfoil.languages import catalogue
from counterfoil.languages.catalogue import VARIABLE


def test_the_page_speaks_an_added_language_by_the_same_rules(visit, lender, tmp_path, monkeypatch):
    (tmp_path / "pl" / "page").mkdir(parents=True)
    forms = ", ".join(f'{form} = "{form}"' for form in ("one", "few", "many", "other"))
    own = f'"form.submit" = "Pokaż"\n"options.title" = {{ {forms} }}'
    (tmp_path / "pl" / "page" / "person.toml").write_text(own, "utf-8")
    (tmp_path / "pl" / "explanation.toml").write_text('decision = "Decyzja"', "utf-8")
    monkeypatch.setenv(VARIABLE, str(tmp_path))
    counts = [0, 1, 2, 5, 12, 22, 101, 1.5]
    with serving(lender) as client:
        page = visit(client, link(), locale="pl-PL")
        press(page, "Pokaż")
        expect(page.get_by_role("heading", level=1)).to_contain_text("Decyzja")
        say = """counts => import("/page/common/language.js")
            .then(({ t }) => counts.map((count) => t("options.title", { count })))"""
        assert page.evaluate(say, counts) == [catalogue("pl").locale.plural_form(n) for n in counts]
