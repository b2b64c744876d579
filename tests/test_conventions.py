"""Cells that can mean two things: words like NA, numbers with a unit, and percentages."""

from unicodedata import normalize

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from support import fit_pipeline

import counterfoil as cf
from counterfoil.files import Conventions, read_facts, read_table
from counterfoil.files.cells import Numbers
from counterfoil.files.units import Amounts, split_unit

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {"income": RNG.integers(20, 90, 300), "used": RNG.integers(0, 1000, 300) / 1000}
)
REPAID = ROWS["income"] / 50 - 2 * ROWS["used"] + RNG.normal(0, 0.3, 300) > 0
PERCENTS = ROWS.assign(used=(ROWS["used"] * 100).round(1))
TYPED = ROWS.assign(used=ROWS["used"].map("{:.2%}".format))


@pytest.fixture
def saved(tmp_path):
    def save(rows, name="a.csv"):
        rows.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return save


def facts_by(sample, path, model=lambda rows: rows["income"], conventions=None):
    explainer, conventions = cf.Explainer(model, sample), conventions or Conventions()
    conventions.learn_sizes(explainer.sample)
    (chunk,) = read_facts(path, explainer.schema, model, conventions=conventions)
    return chunk


@pytest.mark.parametrize(
    ("cell", "value"),
    {
        "83.70%": 83.7,
        "5 %": 5,
        " 36 months": 36,
        "$1,234.50": 1234.5,
        "1.234,50\N{NO-BREAK SPACE}€": 1234.5,
        "-$5": -5,
        "$-5": -5,
        "($1,200.00)": -1200,
        "CHF 1'200.-": 1200,
        "R$ 12": 12,
        "72kg": 72,
        "85 m²": 85,
        "-3 °C": -3,
        "90 km/h": 90,
    }.items(),
)
def test_a_number_with_a_unit_is_the_number_in_the_cell(cell, value):
    assert Amounts(Numbers(None), split_unit(cell)[1])(cell) == value


@pytest.mark.parametrize(
    "cell", ["50k", "$1.2m", "2 Mio", "3 M", "10+ years", "< 1 year", "12A", "3rd", "ABC 12", "1O"]
)
def test_multiples_bands_and_names_have_no_unit(cell):
    assert split_unit(cell) == (cell, None)


def test_another_unit_is_a_fault_and_no_number(saved):
    conventions = Conventions()
    terms = ROWS.assign(term=np.resize(["1 month", "36 months", "60 Months"], 300))
    sample = read_table(saved(terms), conventions=conventions)
    chunk = facts_by(sample, saved(terms[:2].assign(term=["3 years", 36])), conventions=conventions)
    assert set(sample["term"]) == {1, 36, 60} and chunk.facts["term"].tolist() == [36]
    assert "'3 years', which is not in 'month'" in chunk.problems[2]


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (lambda rows: rows["income"] - rows["term"], {36, 60}),
        (lambda rows: rows["term"] == "36 months", {"36 months", "60 months"}),
        (lambda rows: rows["term"] == " 36 months", {" 36 months", " 60 months"}),
        (lambda rows: rows["term"].str[:2].astype(int) * rows["used"], {"36 months", "60 months"}),
    ],
)
def test_a_function_shows_whether_it_takes_the_number_or_the_text(model, expected, saved):
    path = saved(TYPED.assign(term=np.resize([" 36 months", " 60 months"], 300)))
    sample = read_table(path, model)
    assert set(sample["term"]) == expected and sample["used"].dtype == float
    assert set(facts_by(sample, path, model).facts["term"]) == expected


def test_a_function_keeps_the_spaces_that_it_learnt(saved):
    path = saved(ROWS.assign(home=np.resize([" own", " rent"], 300)))
    for home in ("own", " own"):
        sample = read_table(path, lambda rows, home=home: rows["home"] == home)
        assert (sample["home"] == home).sum() == 150


def test_slips_and_loose_accents_take_the_usual_spelling(saved):
    loose = normalize("NFD", "Köln")
    path = saved(ROWS.assign(town=["ULM", "Ulm.", "ulm", *["Ulm"] * 197, *[loose] * 100]))
    for town in ("Köln", loose):
        sample = read_table(path, lambda rows, town=town: rows["town"] == town)
        assert (sample["town"] == town).sum() == 100
    sample = read_table(path, lambda rows: rows["town"] == "ulm")
    assert sample["town"].value_counts().to_dict() == {"Ulm": 199, "Köln": 100, "ulm": 1}


def test_a_currency_bears_on_the_decimal_mark(saved):
    assert read_table(saved(ROWS.assign(debt="$1,234")[["income", "debt"]]))["debt"][0] == 1234
    with pytest.raises(cf.DataError, match="--decimal"):
        read_table(saved(ROWS.assign(debt="1.234 €")[["income", "debt"]]))


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y %H:%M"])
def test_dates_with_slashes_are_read_only_if_their_column_shows_the_order(form, saved):
    rows = ROWS.assign(opened=pd.date_range("2024-01-02", periods=300))
    typed = rows.assign(opened=rows["opened"].dt.strftime(form))
    assert facts_by(rows, saved(typed)).facts["opened"].tolist() == rows["opened"].tolist()
    assert "reads only one way" in facts_by(rows, saved(typed[:5])).problems[2]


@pytest.mark.parametrize("rows", [ROWS, PERCENTS], ids=["fractions", "percents"])
@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(StandardScaler(), LinearRegression()),
        LogisticRegression(),
        DecisionTreeClassifier(max_depth=5, random_state=0),
    ],
    ids=["scaler", "logistic", "tree"],
)
def test_the_model_shows_whether_it_takes_fractions(model, rows, saved, tmp_path):
    model.fit(rows, REPAID)
    TYPED.to_parquet(tmp_path / "a.parquet")
    for path in (saved(TYPED), tmp_path / "a.parquet"):
        pd.testing.assert_frame_equal(read_table(path, model), rows, check_exact=True)


@pytest.mark.parametrize("rows", [ROWS, PERCENTS], ids=["fractions", "percents"])
def test_the_sample_shows_it_for_the_facts_also_in_a_spreadsheet(rows, saved, tmp_path):
    book = openpyxl.Workbook()
    for row in [list(ROWS), *ROWS.to_numpy().tolist()]:
        book.active.append(row)
        book.active.cell(book.active.max_row, 2).number_format = "0.0%"
    book.save(tmp_path / "a.xlsx")
    for path in (saved(TYPED), tmp_path / "a.xlsx"):
        assert facts_by(rows, path).facts["used"].tolist() == rows["used"].tolist()
    assert read_table(tmp_path / "a.xlsx")["used"].equals(ROWS["used"])


def test_a_percentage_that_fits_both_ways_is_not_guessed(saved):
    path = saved(ROWS[:1].assign(used="0.9%"))
    assert "--percent" in facts_by(ROWS, path).problems[2]
    assert facts_by(ROWS, path, conventions=Conventions(True)).facts["used"].tolist() == [0.009]


@pytest.mark.parametrize("word", ["NA", "None", "?", "n/a"])
def test_a_word_for_missing_is_a_category_if_the_function_knows_it(word, saved):
    def model(rows):
        return rows["income"] - 30 * (rows["kind"] == word) > 45

    rows, told = ROWS.assign(kind=np.resize(["big", word, "small"], 300)), []
    sample = read_table(saved(rows), model, conventions=Conventions(tell=told.append))
    assert sample["kind"].tolist() == rows["kind"].tolist()
    assert told == [f"Read {word!r} in column 'kind' as a category."]

    conventions = Conventions()  # here the facts alone have it
    sample = read_table(saved(rows.replace(word, "big")), model, conventions=conventions)
    assert word in set(facts_by(sample, saved(rows), model, conventions).facts["kind"])


def test_it_stays_missing_for_a_function_that_learnt_it_so(saved):
    path = saved(ROWS.assign(garage=np.resize(["big", "None", "small"], 300)))
    rows = pd.read_csv(path)
    inner = fit_pipeline(rows, rows["garage"].isna())
    assert read_table(path, lambda rows: inner.predict_proba(rows))["garage"].isna().sum() == 100


@pytest.mark.parametrize(
    ("values", "number", "gaps"),
    [
        (["EU", "NA", "APAC"], 1, 0),
        (["big", "None", "small"], 1, 0),
        (["own", "NA", "rent"], 1, 1),
        (["EU", "NA", "APAC"], "NA", 1),
    ],
)
def test_without_a_model_the_file_shows_it(values, number, gaps, saved):
    path = saved(pd.DataFrame({"kind": values, "size": [number, 2, 3]}))
    assert read_table(path)["kind"].isna().sum() == gaps
    policy = {"features": {"kind": {"order": values}}}
    assert read_table(path, policy=policy)["kind"].tolist() == values


def test_a_file_like_lending_clubs_is_read_as_its_pipeline_was_fitted(tmp_path):
    rows = PERCENTS.assign(
        term=np.resize([" 36 months", " 60 months"], 300),
        employed=np.resize(["10+ years", "< 1 year", "1 year", "3 years"], 300),
        length=np.resize([12, 24, 48], 300),
    )
    typed = rows.assign(
        used=rows["used"].map(" {:.2f}%".format),
        income=rows["income"].map("${:,}".format),
        length=rows["length"].map(" {} months".format),
    )
    (path := tmp_path / "loans.csv").write_text(
        f"Notes offered by Prospectus\n{typed.to_csv(index=False, quoting=1)}\n\nTotal funded: 9\n"
    )
    model, bad = fit_pipeline(rows, REPAID), {}
    pd.testing.assert_frame_equal(read_table(path, model, skipped=bad.__setitem__), rows)
    assert list(bad) == [305]
