import json
import pickle
import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from scipy import stats
from support import chance, need

import counterfoil as cf
from counterfoil.audit import statistics
from counterfoil.audit.gaps import find_gaps
from counterfoil.audit.groups import Grouping, too_small
from counterfoil.audit.tally import Tally
from counterfoil.drafting.draft import advice_for_review
from counterfoil.search import Status

RNG = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {
        "sex": RNG.choice(["f", "m"], 600),
        "region": RNG.choice(["north", "south", "<b>west"], 600),
        "income": RNG.integers(20, 80, 600),
        "debt": RNG.integers(0, 30, 600),
    }
)
LOCKED = {"region": {"immutable": True}}


def fair(rows):
    return (rows["income"] - rows["debt"] >= 50).astype(int)


def biased(rows):
    """Women in the south need 15 more."""
    burden = 15 * ((rows["sex"] == "f") & (rows["region"] == "south"))
    return (rows["income"] - rows["debt"] - burden >= 50).astype(int)


def explained(model, **features):
    explainer = cf.Explainer(model, PEOPLE, policy={"features": LOCKED | features})
    return explainer.explain_many(PEOPLE, 1)


@pytest.fixture(scope="module")
def batch():
    return explained(biased, income={"max_change": 20, "label": "pay"}, debt={"immutable": True})


@pytest.fixture(scope="module")
def audit(batch):
    return batch.audit(by=["sex", "region"])


def test_groups_and_intersections_hold_the_batchs_own_figures(batch, audit):
    table = batch.to_table().join(PEOPLE).query("status != 'already'")
    own = table.query("sex == 'f' and region == 'south'")
    row = audit.groups.set_index("group").loc["f, south"]
    assert len(audit.groups) == 1 + 2 + 3 + 6 and row["in_need"] == len(own)
    assert row["share_found"] == (own["status"] == "found").mean()
    interval = stats.binomtest(own["foil"].count(), len(own)).proportion_ci()
    assert (row["share_found_low"], row["share_found_high"]) == pytest.approx(tuple(interval))
    assert row["cost_low"] <= row["cost"] == pytest.approx(own["distance"].median(), rel=0.01)


def test_a_planted_gap_is_found_and_a_fair_model_shows_none(audit):
    worse = audit.gaps.query("worse")
    assert worse.iloc[0][["group", "measure"]].tolist() == ["f, south", "share_found"]
    dearer = explained(biased).audit(["sex", "region"]).gaps.iloc[0]
    assert dearer[["group", "measure", "worse"]].tolist() == ["f, south", "cost", True]
    assert len(explained(fair).audit(["sex", "region"]).gaps) == 0


@pytest.mark.parametrize("costs", ["skewed", "nearly all alike"])
def test_false_alarms_come_no_more_often_than_stated(costs):
    rng, alarms = np.random.default_rng(1), 0
    for _ in range(100):
        tally = Tally(["a"])
        for group, size in enumerate([6, 8, 12, 150]):
            own = rng.lognormal(0, 2, size) if costs == "skewed" else rng.random(size) < 0.03
            found = own[rng.random(size) < 0.85].round(2) if costs == "skewed" else own * 1.0
            counts = tally.cells[group,]
            counts.statuses.update({Status.FOUND: len(found), Status.NOT_FOUND: size - len(found)})
            counts.costs.update(found.tolist())
        alarms += bool(find_gaps(tally.divisions())[0])
    assert alarms <= 5


def test_the_statistics_agree_with_scipy_and_cover_the_truth():
    a, b = RNG.random(30), RNG.random(50) + 0.2
    expected = stats.mannwhitneyu(a, b, method="exact").pvalue
    assert statistics.compare_values(Counter(a), Counter(b)) == (
        pytest.approx(expected, 0.05),
        False,
    )
    assert statistics.holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])
    intervals = [statistics.median(Counter(RNG.lognormal(0, 2, 15))) for _ in range(400)]
    assert np.mean([low <= 1 <= high for _, low, high in intervals]) >= 0.94


def test_ties_hide_no_gap():
    p, is_higher = statistics.compare_values({1: 10, 2: 10}, {1: 190, 2: 10})
    exact = 2 * stats.fisher_exact([[10, 10], [10, 190]], alternative="greater").pvalue
    assert is_higher and p == pytest.approx(exact, 0.2)
    assert statistics.compare_values({1: 8}, {1: 50}) == (1, False)


def test_rates_of_refusal_are_shown_and_compared(audit):
    rates = (biased(PEOPLE) == 0).groupby(PEOPLE["sex"]).mean()
    assert audit.groups.set_index("group")["share_in_need"][["f", "m"]].tolist() == [*rates]
    assert "By sex, from" in audit.to_html() and "Of this group" in audit.gaps["text"][0]
    spared = explained(lambda rows: fair(rows) | (rows["region"] == "north")).audit("region")
    gaps = spared.gaps.query("measure == 'share_in_need'").set_index("group")
    assert gaps["worse"].to_dict() == {"north": False, "south": True, "<b>west": True}
    assert gaps["value"]["north"] == 0 and "is refused less often: 0%" in gaps["text"]["north"]


def test_a_pool_says_who_is_in_it_and_spellings_are_one_group(batch):
    status = ["Married"] * 400 + ["married "] * 170 + ["divorced"] * 29 + [" "]
    audit = batch.audit(pd.Series(status, name="status"), actions=0)
    groups = audit.groups.set_index("group")[1:]
    assert groups["facts"].to_dict() == {"Married": 570, "divorced, pooled with 1 more": 30}
    told = "holds “divorced” (29 people) and 1 person with no value. Figures for fewer than 5"
    assert told in audit.to_html() and told in " ".join(str(audit).split())


def test_found_impossible_and_unknown_are_told_apart(batch):
    some, stuck = batch[:100], [Status.IMPOSSIBLE] * 3 + [Status.TIMED_OUT] * 2
    some.findings = [
        replace(own, status=stuck.pop() if stuck else Status.NOT_FOUND) if own.is_failure else own
        for own in some.findings
    ]
    found, lacking = some.found.sum(), sum(biased(PEOPLE[:100]) == 0)
    audit, summary, unknown = some.audit(actions=0), some.summary("sex"), lacking - found - 3
    counts = audit.groups.loc[0, ["in_need", "found", "impossible", "unknown"]].tolist()
    assert counts == [lacking, found, 3, unknown]
    assert f"For 3 it is proved that there is none. For {unknown} none was" in audit.headline()
    assert (audit.people["status"] == "timed_out").sum() == 2
    assert (summary.impossible, summary.unknown) == (3, unknown)
    assert sum(own["unknown"] for own in summary.groups.values()) == unknown


@pytest.mark.parametrize("is_number", [False, True])
def test_it_counts_whom_the_model_would_reward_for_more_debt(is_number):
    def model(rows):
        """Debt harms women and helps men, by a little or, from 20 on, by a lot."""
        debt = np.where(rows["sex"] == "m", 1, -1) * (rows["debt"] / 1e3 + 3 * (rows["debt"] >= 20))
        score = (rows["income"] - 60.5) / 20 + debt
        return -5 * score if is_number else 1 / (1 + np.exp(-score))

    rows, target = PEOPLE[:150], cf.Target(max=0) if is_number else 1
    explainer = cf.Explainer(model, rows, policy={"features": {"income": {"direction": "up"}}})
    audit = explainer.explain_many(rows, target).audit(actions=0)
    helped = rows.query("sex == 'm' and debt < 20")
    wins = helped["income"] <= 60
    counts = audit.rewards.set_index("change")[["rewarded", "would_gain"]]
    assert counts.T.to_dict("list") == {
        "lowering income": [0, 0],
        "raising debt": [len(helped), wins.sum()],
    }
    assert "raising debt" in audit.to_html() and "raising debt" in str(audit)
    review = advice_for_review(explainer, rows)
    assert f'raising "debt" would bring {len(helped)} rows closer' in review


@pytest.mark.parametrize("towns", [3, 12])
def test_it_counts_whom_the_model_would_reward_for_a_value_that_is_not_allowed(towns):
    rows = PEOPLE[:150].assign(town=[f"t{k % towns}" for k in range(150)])
    rows.loc[0, "town"] = "rare"

    def model(rows):
        return (rows["income"] + 20 * rows["town"].isin(["t1", "rare"]) >= 70).astype(int)

    policy = {"assume": False, "features": {"town": {"allowed": ["t0"]}}}
    explainer = cf.Explainer(model, rows, policy=policy)
    audit = explainer.explain_many(rows, 1).audit(actions=0)
    wins = ((model(rows) == 0) & (rows["income"] >= 50)).sum()
    ends = {"“t1”": wins, "“t2”": 0} if towns == 3 else {"a value that is not allowed": wins}
    assert audit.rewards.set_index("change")["would_gain"].to_dict() == {
        f"changing town to {end}": count for end, count in ends.items()
    }
    assert 'Barred, yet changing "town" to' in advice_for_review(explainer, rows)


def test_a_gap_between_equal_medians_says_where_it_lies():
    rows = pd.DataFrame({"side": ["a"] * 100 + ["b"] * 100, "steps": [1] * 180 + [0] * 20})
    sample, policy = pd.concat([rows, rows.assign(steps=2)]), {"levers": ["steps"]}
    explainer = cf.Explainer(lambda rows: rows["steps"] >= 2, sample, policy=policy)
    (text,) = explainer.explain_many(rows, True).audit(by="side", actions=0).gaps["text"]
    assert "“b”" in text and "20% need more than the median cost" in text
    assert text.endswith("against 0% of all others.")


def test_the_report_speaks_about_people_and_names_bare_values():
    rows = PEOPLE[:200].assign(children=PEOPLE["debt"] % 2)
    labels = {"income": {"label": "your pay"}, "debt": {"label": "what you owe"}}
    explainer = cf.Explainer(lambda d: fair(d) * 0.9 + 0.001, rows, policy={"features": labels})
    audit = explainer.explain_many(rows, cf.Target(max=0.004)).audit(["income", "children"])
    page = audit.to_html()
    assert "By pay" in page and "what they owe" in page and "you" not in page
    assert "at most 0.4%" in page and f"<time>{audit.date}</time>" in page
    assert audit.groups["group"].str.fullmatch(r"pay: under \d+, children: 0").any()


def test_the_report_fits_a_printed_page(audit):
    need(path := shutil.which("chromium"), "needs Chromium on PATH")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=path).new_page()
        page.set_content(audit.to_html())
        for media, width in (("print", 680), ("screen", 1024)):  # A4 within its margins
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 900})
            ends = "cells => cells.map(cell => cell.getBoundingClientRect().right)"
            assert max(page.locator("td").evaluate_all(ends)) <= width
        assert not page.locator("td:not(:visible)").count() and page.locator(".scale").count()


def test_numbers_are_banded_and_small_groups_pooled(batch):
    bands = batch.audit("income", actions=0).groups["group"].tolist()
    assert len(bands) <= 5 and bands[1].startswith("under") and bands[-1].endswith("and over")
    assert Grouping.of("debt", [0] * 900 + [*range(1_000, 9_000, 80)], False).edges[0] > 0
    refused = PEOPLE.index[biased(PEOPLE) == 0]
    towns = PEOPLE["region"].rename("town").mask(PEOPLE.index.isin(refused[:3]), "Tiny")
    pooled = batch.audit([towns[::-1], "sex"])
    shown = pooled.groups.query("by == 'town'")["group"].tolist()
    assert len(shown) == 3 and shown[-1] == "<b>west, pooled with 3 more"
    assert len(pooled.groups.query("by == 'town and sex'")) == 2 * 2 + 1
    assert "Tiny" not in pooled.to_json() + pooled.to_html() and pooled.groups["in_need"].min() >= 5
    assert too_small({"a": 2, "b": 3, "c": 9}) == {"a", "b"}


def test_it_names_who_has_no_way_back_and_the_limit_in_their_way(batch, audit):
    people = audit.people.dropna(subset="obstacle").set_index("fact")
    assert people.index.tolist() == [i for i, e in enumerate(batch) if e.finding.is_failure]
    rows = PEOPLE.loc[people.index]
    for limit, edit in {
        "the largest change of pay allowed": {"income": 79},
        "debt may not change": {"debt": 0, "income": (rows["income"] + 20).clip(upper=79)},
    }.items():
        named = (
            people["obstacle"]
            .str.split(" | ", regex=False)
            .map(lambda ways, own=limit: own in ways)
        )
        assert named.any() and biased(rows.assign(**edit))[named].all()
    assert not people["obstacle"].str.contains("sex").any()


def test_a_protected_attribute_is_the_obstacle_only_where_nothing_else_helps():
    batch = explained(lambda rows: fair(rows) * (rows["sex"] == "m"))[:60]
    assert batch.audit().obstacles["obstacle"].tolist() == ["sex may not change"]


def test_it_finds_whose_decision_turns_on_a_protected_attribute(audit):
    turned = biased(PEOPLE.assign(sex=PEOPLE["sex"].map({"f": "m", "m": "f"}))) - biased(PEOPLE)
    everyone = audit.attributes.iloc[0]
    assert everyone[["would_gain", "would_lose"]].tolist() == [sum(turned > 0), sum(turned < 0)]
    assert audit.people.dropna(subset="attributes")["fact"].tolist() == [*turned.index[turned != 0]]


def test_without_durability_the_model_accepts_each_action_for_just_those_counted():
    limits = {"income": {"max_change": 20, "label": "pay"}, "debt": {"immutable": True}}
    explainer = cf.Explainer(biased, PEOPLE, policy={"durability": 0, "features": LOCKED | limits})
    audit = explainer.explain_many(PEOPLE, 1).audit("sex")
    for group, actions in audit.actions.query("by in ('', 'sex')").groupby("group"):
        rows = PEOPLE[(biased(PEOPLE) == 0) & ((PEOPLE["sex"] == group) | (group == "Everyone"))]
        so_far = pd.Series(False, rows.index)
        for action in actions.itertuples():
            ((feature, kind, value),) = (change.values() for change in action.changes)
            new = (rows["income"] + value).clip(upper=79) if kind == "add" else value
            is_helped = (biased(rows.assign(income=new)) == 1) & (new - rows["income"] <= 20)
            so_far |= is_helped
            assert feature == "income" and action.action.startswith("raise pay")
            assert (action.helped, action.share_so_far) == (is_helped.sum(), so_far.mean())
    found = audit.groups["share_found"][0]
    assert audit.actions.query("by == ''")["share_so_far"].max() >= 0.95 * found


def test_an_action_helps_only_with_a_margin_and_under_the_rivals():
    def scored(rows, cut_off=60):
        noise = np.sin(rows["debt"] * 7.0) / 2
        return 1 / (1 + np.exp(-(rows["income"] - cut_off) / 5 - noise))

    def least_score(durability, rivals=()):
        """Of those whom the cheapest action helps, taken to be its best scorers."""
        policy = {"durability": durability, "features": {"debt": {"immutable": True}}}
        explainer = cf.Explainer(scored, rows, policy=policy, rivals=rivals)
        action = explainer.explain_many(refused, 1).audit().actions.iloc[0]
        ((_, kind, value),) = (change.values() for change in action["changes"])
        income = (refused["income"] + value).clip(upper=79) if kind == "add" else value
        judge = rivals[0] if rivals else scored
        return judge(refused.assign(income=income)).nlargest(action["helped"]).min()

    rows = PEOPLE[["income", "debt"]]
    refused = rows[scored(rows) < 0.5][:100]
    assert 0.5 < least_score(0) < 0.53 < least_score(1)
    assert least_score(0, [lambda some: scored(some, 70)]) > 0.5


def test_no_action_runs_against_the_models_trend():
    """More debt harms, except in one pocket, which is all that is open to these people."""

    def model(rows):
        return 1 / (1 + np.exp((rows["debt"] - 8) / 3 - 9 * (rows["debt"] >= 29)))

    def actions(durability):
        policy = {"durability": durability, "features": {"debt": {"max_change": 5, "past": False}}}
        explainer = cf.Explainer(model, PEOPLE[["debt"]], policy=policy)
        batch = explainer.explain_many(PEOPLE[PEOPLE["debt"].between(25, 28)], 1)
        assert all(one.found for one in batch)
        return batch.audit().actions["action"]

    assert actions(0).str.startswith("raise debt").any() and actions(1).empty


def test_it_counts_the_foils_that_last_under_rivals():
    """The rival refuses the south whatever people do."""
    rivals = [lambda rows: fair(rows) * (rows["region"] != "south")]
    explainer = cf.Explainer(fair, PEOPLE, policy={"features": LOCKED}, rivals=rivals)
    audit = explainer.explain_many(PEOPLE[:120], 1).audit("region", actions=0)
    lasting = audit.groups.set_index("group")["share_lasting"]
    assert (lasting["south"], lasting["north"]) == (0, 1) and "It lasts" in audit.to_html()
    worse = audit.gaps.query("worse")[["group", "measure"]]
    assert worse.to_numpy().tolist() == [["south", "share_lasting"]]


def test_another_age_moves_its_formulas_but_no_clock(loans):
    rows = loans[["age", "job_years", "income"]][:300].assign(late=lambda d: 2 * d["age"])
    features = {name: {"clock": "years"} for name in ("age", "job_years")}
    policy = {"features": features | {"late": {"derived": "2 * age"}}}

    def turned(model):
        batch = cf.Explainer(model, rows, policy=policy).explain_many(rows[:20], True)
        return batch.audit(actions=0).attributes[["would_gain", "would_lose"]].to_numpy().sum()

    assert turned(lambda d: d["job_years"] > 10) == 0 and turned(lambda d: d["late"] > 90) == 20


def test_clocks_make_one_action_of_waiting_and_a_reset_is_none(loans):
    clocks = {"age": {"clock": "years"}, "job_years": {"clock": "years", "reset_by": ["home"]}}
    clocks["home"] = {"weight": 2}
    rows = loans[["age", "job_years", "home"]][:300]
    explainer = cf.Explainer(
        lambda d: (d["job_years"] >= 8) | (d["home"] == "own"), rows, policy={"features": clocks}
    )
    actions = explainer.explain_many(rows[:100], True).audit().actions
    assert actions["share_so_far"].max() == 1 and not actions["action"].str.contains("job_y").any()
    assert actions["action"].str.fullmatch(r"wait \d+ years?").any()


def test_groups_may_be_a_column_that_the_model_does_not_take():
    explainer = cf.Explainer(fair, PEOPLE[["income", "debt"]])
    batch = explainer.explain_many(PEOPLE[:60], 1)[10:]
    counts = batch.audit("sex", actions=0).groups["facts"].tolist()
    assert counts == [50, *PEOPLE["sex"][10:60].value_counts().sort_index()]


def test_the_report_keeps_text_as_text(audit):
    page = audit.to_html()
    assert "<b>west" not in page and "&lt;b&gt;west" in page and "<script" not in page
    assert page.count("<circle") == 3 * len(audit.groups) and "<html" not in audit._repr_html_()
    assert json.loads(audit.to_json())["gaps"][0]["text"] in " ".join(str(audit).split())


def test_the_report_opens_with_the_outcome_and_the_deciding_attributes(audit):
    opening = audit.to_html().partition("<h2>")[0]
    count = audit.attributes.iloc[0][["would_gain", "would_lose"]].sum()
    assert (
        "The wanted outcome is “1”." in opening and f"“sex” alone decides for {count} " in opening
    )


def test_odd_batches_get_an_audit_or_a_clear_error(batch, loans):
    accepted = batch[int(biased(PEOPLE).argmax()) :][:1]
    for few in (batch[:0], batch[:3], accepted):
        audit = few.audit("sex")
        assert len(audit.gaps) == 0 and audit.to_html() and "no groups large" in str(audit)
    matrix = loans[["income", "debt"]].to_numpy(float)[:80]
    numbers = cf.Explainer(lambda rows: rows @ [1, -1], matrix)
    audit = numbers.explain_many(matrix, cf.Target(min=5e4)).audit(["a", "b"] * 40)
    assert len(audit.actions) and "outcome is at least 50,000." in audit.to_html()
    with pytest.raises(cf.SettingsError, match="Did you mean 'region'"):
        batch.audit("regoin")
    with pytest.raises(cf.CounterfoilError, match="pickled"):
        pickle.loads(pickle.dumps(cf.Explainer(chance, loans).explain_many(loans[:2]))).audit()
