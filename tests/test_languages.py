"""The shipped languages, and those that an operator adds."""

from collections import Counter

import pytest

import counterfoil as cf
from counterfoil.languages import DEFAULT, available, catalogue
from counterfoil.languages.catalogue import SHIPPED, VARIABLE, entries, placeholders


@pytest.mark.parametrize("code", available())
@pytest.mark.parametrize("part", [".", "page"])
def test_shipped_languages_have_the_same_files_keys_and_placeholders(code, part):
    def shape(code):
        found = list(entries(SHIPPED / code / part))
        assert not [key for key, n in Counter(key for _, key, _ in found).items() if n > 1]
        return {f"{path.name}: {key}": placeholders(message) for path, key, message in found}

    assert shape(code) == shape(DEFAULT)


@pytest.fixture
def add(tmp_path, monkeypatch):
    monkeypatch.setenv(VARIABLE, str(tmp_path))

    def add(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8-sig")

    return add


def test_an_added_language_has_its_plurals_and_falls_back(add):
    forms = 'one = "dom", few = "{count} domy", many = "{count} domów", other = "?"'
    add("pl/own.toml", f'yes = "tak"\nretired = "x"\ndemo_houses = {{ {forms} }}')
    polish = catalogue("pl")
    said = [polish.say("demo_houses", count=n) for n in (1, 22, 25)]
    assert said == ["dom", "22 domy", "25 domów"]
    assert [polish.unit("rok|lata|lat|roku", n) for n in (1, 3, 5)] == ["rok", "lata", "lat"]
    assert (polish.name, polish.say("yes"), polish.say("no")) == ("Polski", "tak", "no")
    assert cf.Policy(language="pl").language == "pl"


def test_a_shipped_message_can_be_replaced_also_for_one_region(add):
    add("de/own.toml", 'yes = "jawohl"')
    add("de-CH/own.toml", 'no = "nei"')
    words = [catalogue("de-CH").say(key) for key in ("yes", "no", "unknown")]
    assert (words, catalogue("de").say("no")) == (["jawohl", "nei", "unbekannt"], "nein")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("fr/a.toml", 'option = "Option {nombre}"', r"a.toml.*no part {nombre}. It has {number}"),
        ("fr/a.toml", 'yes = { one = "oui" }', "must be a text, or forms"),
        ("fr/page/a.toml", 'form.title = "x"', "needs quotes"),
        ("fr/a.toml", "yes = oui", "Cannot read .*a.toml"),
        ("fr/language.toml", "unit_before = []", "unit_before"),
        ("french/a.toml", "", "after its language"),
        ("a.toml", "", "the folder above"),
    ],
)
def test_a_fault_in_a_language_is_named(add, name, text, cause):
    add(name, text)
    with pytest.raises(cf.SettingsError, match=cause):
        catalogue("fr")


def test_a_policy_may_hold_texts_in_languages_that_are_not_here():
    assert cf.Policy(contact={"fr": "Écrivez-nous"}).contact == {"fr": "Écrivez-nous"}
    with pytest.raises(cf.SettingsError, match="'english' is not the code of a language"):
        cf.Policy(contact={"english": "Write"})
    with pytest.raises(cf.SettingsError, match="en, de, es"):
        cf.Policy(language="fr")
