"""The study kit: its items, the oTree project under oTree's own bots, and the analysis."""

import json
import os
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import chance, need
from typer.testing import CliRunner

import counterfoil as cf
from counterfoil.cli import app
from counterfoil.evaluation.study import analyse, draw_items, write_project

MARKUP = "<b>{{ own }}</b>"


@pytest.fixture(scope="module")
def rows(loans):
    town = np.where(loans.index % 2, "Ulm", MARKUP).astype(object)
    town[::500] = "Hamlet"
    return loans.assign(town=town, customer=[f"c{i}" for i in loans.index])


@pytest.fixture(scope="module")
def quick(rows):
    return cf.Explainer(chance, rows, policy={"steps": 150})


@pytest.fixture(scope="module")
def study(quick, rows):
    return draw_items(quick, rows)


def table(study, name):
    values = [item["values"] for item in study["items"] if item["set"] == name]
    return pd.DataFrame(values, columns=study["labels"])


def test_each_fact_has_an_item_of_each_set(study):
    assert len(study["facts"]) == 51
    assert len({(item["set"], item["fact"]) for item in study["items"]}) == 4 * 51
    for item in study["items"]:
        if item["set"] in ("ARTIFACT", "BENCHMARK"):
            assert item["outcome"] != study["facts"][item["fact"]]["outcome"]
    ties = {
        name: table(study, name).groupby("school")["school_years"].nunique().max()
        for name in ("REAL", "FAKE")
    }
    assert ties["REAL"] == 1 < ties["FAKE"]


def test_items_betray_neither_their_set_nor_a_person(study):
    assert "customer" not in study["labels"] and "Hamlet" not in json.dumps(study)
    for name in ("ARTIFACT", "BENCHMARK", "REAL", "FAKE"):
        assert table(study, name)["income"].str.fullmatch(r"[\d,]+").all()


def test_a_region_holds_for_every_item_and_the_draw_repeats(quick, rows):
    study = draw_items(quick, rows, 1, count=10, where={"town": "Ulm"})
    town = study["labels"].index("town")
    assert {item["values"][town] for item in study["items"] + study["facts"]} == {"Ulm"}
    assert study == draw_items(quick, rows, 1, count=10, where={"town": "Ulm"})


def test_bad_input_is_named(quick, rows, study, tmp_path):
    for facts, keys, message in [
        (rows, {"count": 3}, "at least 10"),
        (rows.iloc[:20], {}, "needs 51 facts, but only"),
        (rows, {"where": {"town": "Ulmm"}}, "Did you mean 'Ulm'"),
        (rows, {"where": {"age": 30}}, "holds no categories"),
    ]:
        with pytest.raises(cf.CounterfoilError, match=message):
            draw_items(quick, facts, **keys)
    with pytest.raises(cf.CounterfoilError, match="exists"):
        write_project(study, tmp_path)
    with pytest.raises(cf.CounterfoilError, match="Cannot write"):
        write_project(study, tmp_path / "no" / "folder")


def test_the_analysis_is_that_of_the_paper():
    rng = np.random.default_rng(0)
    a, b = rng.integers(1, 4, 30), rng.integers(0, 3, 30)
    singles = pd.DataFrame({"item_set": np.repeat(["ARTIFACT", "FAKE"], 30), "realism": [*a, *b]})
    pairs = pd.DataFrame(
        [
            (s, f, *r)
            for f in range(8)
            for s, r in [("ARTIFACT", (5, 4)), ("ARTIFACT", (2, 5)), ("BENCHMARK", (3, 1))]
        ]
        + [("ARTIFACT", 9, 1, 1), ("BENCHMARK", 9, None, None)],
        columns=["item_set", "fact", "suitability", "sparseness"],
    )
    export = pd.concat([singles.assign(fact=0, typicality=1), pairs]).add_prefix("player.")
    result = analyse(export)
    assert result.means.loc["ARTIFACT"].tolist() == pytest.approx([a.mean(), 1, 30])
    effect = np.mean((a[:, None] > b) + (a[:, None] == b) / 2)
    assert result.contrasts.loc["realism", "ARTIFACT", "FAKE"].tolist() == pytest.approx(
        [effect, stats.mannwhitneyu(a, b).pvalue]
    )
    shown = result.pairs[["ARTIFACT", "BENCHMARK", "pairs", "larger"]]
    assert shown.to_numpy().tolist() == [[3.5, 3, 8, 1], [1.5, 5, 8, 0]]  # sparseness is reversed
    assert result.pairs["p"].tolist() == pytest.approx([2 / 2**8] * 2)
    assert "realism, ARTIFACT against FAKE" in str(result)
    for wrong, message in [
        (export.drop(columns="player.fact"), "no export of the study"),
        (export.iloc[-1:], "no ratings"),
        (export.assign(**{"player.realism": 4}), "from 0 to 3"),
    ]:
        with pytest.raises(cf.DataError, match=message):
            analyse(wrong)


def test_the_command_writes_a_project_that_bots_can_play_and_analyses_it(
    rows, tmp_path, monkeypatch
):
    otree = os.environ.get("OTREE")
    need(otree, "needs OTREE, the path of oTree's command; see .ci/setup/otree.sh")
    monkeypatch.chdir(tmp_path)
    rows.to_csv("rows.csv", index=False)
    (tmp_path / "policy.toml").write_text('steps = 150\nlanguage = "de"')
    files = "--model support:chance --data rows.csv --facts rows.csv --policy policy.toml"
    done = CliRunner().invoke(app, f"study {files} --count 12 --out study", catch_exceptions=False)
    assert done.exit_code == 0, done.output
    bots = subprocess.run(
        [otree, "test", "study", "12", "--export", "out"],
        cwd="study",
        capture_output=True,
        text=True,
    )
    assert bots.returncode == 0, bots.stderr[-3_000:]

    export = pd.read_csv("study/out/survey.csv").rename(columns=lambda c: c.removeprefix("player."))
    for question, pages, items in (("realism", 10, 48), ("suitability", 8, 24)):
        rated = export.dropna(subset=question)
        assert (rated.groupby("participant.code")["fact"].nunique() == pages).all()
        times = rated.groupby(["item_set", "fact"]).size()
        assert len(times) == items and times.min() >= 2
    assert export.query("`subsession.round_number` == 1")["item_set"].nunique() > 1
    long, wide = (
        CliRunner().invoke(app, f"study --analyse study/out/{name}.csv").output
        for name in ("survey", "all_apps_wide")
    )
    assert "Mann-Whitney" in long and long == wide
