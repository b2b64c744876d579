"""The administrator's page in Chromium, also over a slow and a failing connection."""

import tomllib

import pytest
from browsing import assert_accessible, enter, link, press, settle, suggestions
from playwright.sync_api import expect
from serving import ADMIN_TOKEN, FACT, POLICY, serving, wait_until

import counterfoil as cf

SAVED = "Saved, and in force now."


@pytest.fixture
def open_editor(visit, administered):
    def open_editor(**options):
        page = visit(administered, f"admin#token={ADMIN_TOKEN}", **options)
        settle(page)
        return page

    return open_editor


@pytest.fixture
def page(open_editor):
    return open_editor()


@pytest.fixture
def on_disk(policy_file):
    return lambda: tomllib.loads(policy_file.read_text("utf-8"))


def feature(page, column):
    details = page.locator(".features .feature").filter(has=page.get_by_text(column, exact=True))
    details.locator("summary").click()
    return details


def status(page):
    return expect(page.get_by_role("status"))


def test_from_the_token_to_what_a_person_is_told(visit, administered, on_disk):
    page = visit(administered, "admin")
    enter(page, "Administrator's token", ADMIN_TOKEN)
    press(page, "Continue")
    expect(page.get_by_text("same explanation")).to_have_count(3)
    enter(page, "Wording for “refused”", "turned down")
    expect(page.get_by_text("different explanation")).to_have_count(3)
    feature(page, "income").get_by_label("Never suggest a change").check()
    page.get_by_label("How hard it is to change").uncheck()
    enter(page, "Contact for a human review", "Ring the front desk.")
    settle(page)
    status(page).to_have_text("You have unsaved changes.")
    assert_accessible(page)
    assert on_disk() == tomllib.loads(POLICY)

    press(page, "Save")
    status(page).to_have_text(SAVED)
    assert on_disk()["contact"]["de"] == "Schreiben Sie der Prüfstelle."
    person = visit(administered, link())
    press(person, "Show my options")
    expect(person.get_by_role("heading", level=1)).to_contain_text("turned down")
    assert suggestions(person) and "income" not in " ".join(suggestions(person))
    expect(person.get_by_text("Ring the front desk.").first).to_be_visible()
    expect(person.get_by_role("button", name="That's hard")).to_have_count(0)


def test_what_is_assumed_is_shown_and_can_be_overruled(open_editor, policy_file, on_disk):
    policy_file.write_text("", "utf-8")
    page = open_editor()
    expect(feature(page, "debt")).to_contain_text("Assumed: Only down.")
    years = feature(page, "job_years")
    said = "Only in hindsight · Counts time in years · A wait of at most 5 years"
    expect(years.locator("summary")).to_contain_text(said)
    years.get_by_label("It is past").uncheck()
    expect(years.locator("summary")).not_to_contain_text("hindsight")
    press(page, "Save")
    status(page).to_have_text(SAVED)
    assert on_disk() == {"features": {"job_years": {"past": False}}}


def test_unticking_restores_what_was_there(open_editor, policy_file, on_disk):
    policy_file.write_text("features.income.required = false\n", "utf-8")
    page = open_editor()
    age, income, debt = (feature(page, name) for name in ("age", "income", "debt"))
    lock = age.get_by_label("Never suggest a change")
    for box in (lock, age.get_by_label("It is past"), income.get_by_label("cannot keep it")):
        for _ in range(2):
            box.click()
            settle(page)
    for way in ({"index": 0}, {"label": "Only down"}):
        debt.get_by_label("Direction").select_option(**way)
    settle(page)
    expect(page.get_by_role("button", name="Discard")).to_be_disabled()

    lock.check()
    press(page, "Save")
    assert on_disk()["features"]["age"] == {"immutable": True}
    page = open_editor()
    feature(page, "age").get_by_label("Never suggest a change").uncheck()
    press(page, "Save")
    assert policy_file.read_text("utf-8") == "features.income.required = false\n"


LOCK, PAST, WAY = "Never suggest a change", "It is past", "Direction"


@pytest.mark.parametrize(
    ("text", "turns", "between"),
    [
        (
            "",
            [("age", PAST), ("sex", PAST), ("job_years", PAST), ("debt", WAY)],
            {
                "age": {"past": True, "direction": "up"},
                "sex": {"past": True, "immutable": True},
                "job_years": {"past": False},
                "debt": {"immutable": False},
            },
        ),
        (
            '[features]\nage.direction = "up"\ndebt.immutable = false  # Legal agrees\n'
            "sex.immutable = true\nschool_years = { step = 1 }\n",
            [("age", PAST), ("debt", LOCK), ("sex", LOCK), ("school_years", PAST)],
            {
                "age": {"past": True, "direction": "up"},
                "debt": {"immutable": True},
                "sex": {"immutable": False},
                "school_years": {"step": 1, "past": True, "direction": "up"},
            },
        ),
    ],
    ids=["assumed", "written"],
)
def test_a_switch_is_taken_back_after_a_save(
    open_editor, policy_file, on_disk, text, turns, between
):
    policy_file.write_text(text, "utf-8")
    for way in ({"index": 0}, {"label": "Only down"}):
        page = open_editor()
        for column, label in turns:
            control = feature(page, column).get_by_label(label)
            control.select_option(**way) if label == WAY else control.click()
        press(page, "Save")
        status(page).to_have_text(SAVED)
        assert "label" in way or on_disk() == {"features": between}
    assert policy_file.read_text("utf-8") == text


def test_assumed_values_are_shown_kept_and_given_back(visit, loans, policy_file, on_disk):
    rows = loans[["income"]].assign(
        defaulted=loans.index % 2 == 0,
        plan=[("a", "b", "unknown")[k % 3] for k in range(len(loans))],
    )
    policy_file.write_text("", "utf-8")
    changed = {"defaulted": {"past": False, "allowed": [False]}, "plan": {"allowed": ["b"]}}
    explainer = cf.Explainer(lambda rows: rows["income"] > 40_000, rows)
    with serving(explainer, policy_file, admin_token=ADMIN_TOKEN) as client:
        for keys in ({"features": changed}, {}):
            page = visit(client, f"admin#token={ADMIN_TOKEN}")
            feature(page, "defaulted").get_by_label(PAST).click()
            plan = feature(page, "plan")
            expect(plan.get_by_label("unknown", exact=True)).not_to_be_checked()
            plan.get_by_label("a", exact=True).click()
            press(page, "Save")
            assert on_disk() == keys
        expect(plan.locator("summary")).to_contain_text("Never to a value that says nothing")


def test_a_missing_file_and_a_calculated_column_are_marked(open_editor, policy_file):
    policy_file.write_text('features.debt.derived = "income / 2"\n', "utf-8")
    page = open_editor()
    press(page, "Save")
    policy_file.unlink()
    page = open_editor()
    status(page).to_contain_text("The policy file is missing")
    expect(feature(page, "debt").locator("summary")).to_contain_text("Calculated")
    press(page, "Save")
    assert "income / 2" in policy_file.read_text("utf-8")


def test_a_refused_edit_stays_as_typed_and_nothing_is_saved(page, on_disk):
    scope = feature(page, "income")
    for label, wrong, cause, right in [
        ("Rules, one per line", "debt >= 1000\nage =< 70", "age =< 70", "debt >= 1000\nage <= 70"),
        ("Lowest value to suggest", "200,000", "above max", "20,000"),
        ("In steps of", "ten", "enter a number", "10"),
        ("Largest change", "12.000", "two ways", "2.5 %"),
    ]:
        box, before = (page if "Rules" in label else scope).get_by_label(label), on_disk()
        box.fill(wrong)
        press(page, "Save")
        status(page).to_have_text("Nothing was saved.")
        expect(page.get_by_role("alert")).to_contain_text(cause)
        expect(box).to_have_value(wrong)
        expect(box).to_have_attribute("aria-invalid", "true")
        expect(page.get_by_text("same explanation")).to_have_count(0)
        assert on_disk() == before
        box.fill(right)
        press(page, "Save")
        status(page).to_have_text(SAVED)
    assert on_disk()["rules"] == ["debt >= 1000", "age <= 70"]
    assert [on_disk()["features"]["income"][k] for k in ("min", "max_change")] == [20_000, "2.5%"]


def test_a_text_changes_only_in_the_pages_language(open_editor, policy_file, on_disk):
    policy_file.write_text(POLICY + '\n[features.home]\nlabel = "your home"\n', "utf-8")
    page = open_editor(locale="de-DE", width=360)
    home = feature(page, "home")
    enter(home, "Angezeigter Name", "Ihre Wohnung")
    page.get_by_label("Sprache", exact=True).select_option(label="Español")
    enter(home, "Nombre que se muestra", "su vivienda")
    press(page, "Guardar")
    labels = {"en": "your home", "de": "Ihre Wohnung", "es": "su vivienda"}
    assert on_disk()["features"]["home"]["label"] == labels
    assert_accessible(page)


def test_two_administrators_keep_both_their_changes(open_editor, on_disk):
    first, second = open_editor(), open_editor()
    enter(second, "Importance of realism", "3")
    enter(second, "Importance of variety", "4")
    enter(first, "Importance of realism", "2")
    enter(first, "Changes per option", "2")
    press(first, "Save")
    press(second, "Save")
    expect(second.get_by_text("You both changed realism")).to_be_visible()
    press(second, "Save")
    assert on_disk()["realism"] == 2
    press(second, "Keep mine")
    expect(second.get_by_label("Changes per option")).to_have_value("2")
    press(second, "Save")
    assert [on_disk()[key] for key in ("realism", "diversity", "max_changes")] == [3, 4, 2]
    first.evaluate("dispatchEvent(new Event('focus'))")
    expect(first.get_by_label("Importance of realism", exact=True)).to_have_value("3")


def test_a_file_that_was_broken_on_disk_can_be_mended(open_editor, policy_file, on_disk):
    policy_file.write_text("realism = = 2\n")
    page = open_editor()
    status(page).to_contain_text("not in force")
    expect(page.get_by_role("alert")).to_contain_text("realism = = 2")
    page.get_by_label("Every key and comment").fill("realism = 2\n")
    enter(page, "Importance of variety", "3")
    press(page, "Save")
    assert on_disk() == {"realism": 2, "diversity": 3}


def test_no_click_is_lost_on_a_slow_line(page, on_disk):
    town, held = feature(page, "town"), []
    page.route("**/v1/admin/review", lambda route: held.append(route))
    for k in range(4):
        town.get_by_role("checkbox", name=f"Town {k}", exact=True).click()
        wait_until(lambda: page.wait_for_timeout(20) or held, 30)
    expect(page.get_by_text("same explanation")).to_have_count(0)
    page.get_by_role("button", name="Save").click()
    enter(page, "Importance of realism", "2")  # after the click, so it is not saved
    page.route("**/v1/admin/review", lambda route: route.continue_())
    for route in reversed(held):  # the oldest reply comes last
        route.continue_()
    settle(page)
    assert set(on_disk()["features"]["town"]["allowed"]) == {f"Town {k}" for k in range(4, 30)}
    assert "realism" not in on_disk()
    expect(page.get_by_label("Importance of realism", exact=True)).to_have_value("2")
    status(page).to_have_text("You have unsaved changes.")


def test_a_failing_line_loses_nothing_and_claims_nothing(page, on_disk):
    page.route("**/v1/admin/*", lambda route: route.abort())
    enter(page, "Importance of realism", "2")
    press(page, "Save")
    status(page).to_have_text("Nothing was saved.")
    expect(page.get_by_text("The preview could not be loaded.")).to_be_visible()
    page.unroute_all()

    page.route("**/save", lambda route: (route.fetch(), route.abort()))  # only the reply is lost
    page.route("**/policy", lambda route: route.abort())
    press(page, "Try again")
    status(page).to_contain_text("did not confirm")
    page.unroute("**/save")
    press(page, "Save")
    status(page).to_have_text(SAVED)
    assert on_disk()["realism"] == 2


def test_the_boxes_say_what_the_patterns_offer(open_editor, policy_file, on_disk):
    policy_file.write_text('adjustable = ["features.income", "features.*.m*"]\n')
    page = open_editor()
    expect(page.get_by_label("Its lowest value")).to_be_checked()
    expect(page.get_by_label("Rules of their own")).not_to_be_checked()
    page.get_by_label("How hard it is to change (only for income)").click()
    press(page, "Save")
    assert "features.income.weight" not in on_disk()["adjustable"]
    assert {"features.income.step", "features.*.m*"} <= set(on_disk()["adjustable"])


def test_a_token_with_a_plus_and_a_changed_token(visit, lender, policy_file, on_disk):
    token = "a+token/in+base64+=="
    with serving(lender, policy_file, admin_token=token) as client:
        page = visit(client, f"admin#token={token}")
        enter(page, "Importance of realism", "2")
        settle(page)
        page.evaluate("import('/page/common/api.js').then((api) => api.useToken('an old one'))")
        press(page, "Save")
        enter(page, "Administrator's token", token)
        press(page, "Continue")
        expect(page.get_by_label("Importance of realism", exact=True)).to_have_value("2")
        press(page, "Save")
    assert on_disk()["realism"] == 2


def test_an_own_case_is_previewed_once_it_is_complete(page):
    page.get_by_text("Add a case of your own").click()
    form = page.locator(".preview form")
    press(form, "Add to the preview")
    expect(page.locator(".comparison")).to_have_count(3)
    for field, value in zip(form.locator(".field").all(), FACT.values(), strict=True):
        box = field.locator("select, input[type=text]")
        if field.locator("select").count():
            box.select_option(index=1)
        else:
            box.fill(str(value))
    press(form, "Add to the preview")
    expect(page.locator(".comparison")).to_have_count(4)
    expect(page.locator(".comparison").first).to_contain_text("38,250")
