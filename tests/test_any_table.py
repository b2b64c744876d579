"""Tables as people save them read the same, and any other bytes get a clear error."""

import csv
import gzip
import io
from contextlib import suppress
from datetime import date

import numpy as np
import pandas as pd
import pytest
from damage import damaged, damaged_inside
from hypothesis import given, settings
from hypothesis import strategies as st
from support import make_loans

import counterfoil as cf
from counterfoil.files import read_facts, read_table
from counterfoil.files.cells import Numbers

TOWNS = ["Köln", "Bad Tölz", "São Paulo", "L’Aquila", 'The "Hague"', "a,b;c|d", "two\nlines", "€"]  # noqa: RUF001
DATES = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y-%m-%d 00:00:00"]
MARKS = [(".", ""), (".", ","), (".", "'"), (",", ""), (",", "."), (",", "\N{NO-BREAK SPACE}")]
NAMES = ["town", "price", "rooms", "sold"]

houses = st.lists(
    st.tuples(
        st.sampled_from(TOWNS),
        st.integers(-(10**10), 10**10).map(lambda n: n / 1_000) | st.just(np.nan),
        st.integers(0, 20_000),
        st.dates(date(1950, 1, 1), date(2050, 1, 1)),
    ),
    min_size=1,
    max_size=8,
)


@st.composite
def saved(draw, rows):
    """The bytes of a text file with these rows, and its decimal mark."""
    (mark, group), spelling = draw(st.sampled_from(MARKS)), draw(st.sampled_from(DATES))
    blank, signs = draw(st.sampled_from(["", "NA", "#N/A"])), {ord("."): mark, ord(","): group}
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=draw(st.sampled_from(",;\t|")),
        lineterminator=draw(st.sampled_from(["\n", "\r\n"])),
        quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    ).writerows(
        [
            *draw(st.sampled_from([[], [["Houses"], []]])),
            NAMES,
            *draw(st.sampled_from([[], [["", "€", "[count]", ""]]])),
            *(
                [
                    town,
                    *(f"{x:,}".translate(signs) if x == x else blank for x in numbers),
                    sold.strftime(spelling),
                ]
                for town, *numbers, sold in rows
            ),
            *draw(st.sampled_from([[], [[]], [["Total", "", "77", ""]]])),
        ]
    )
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return text.getvalue().encode(encoding), mark


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tables")


@pytest.fixture(scope="module")
def schema():
    rows = pd.DataFrame({"town": TOWNS * 5, "price": np.arange(40) / 3, "rooms": range(40)})
    rows["sold"] = pd.date_range("2020", periods=40)
    return cf.Explainer(lambda rows: rows["price"], rows).schema


@given(st.data(), houses)
def test_facts_read_as_they_were_meant_or_ask_for_the_mark(folder, schema, data, rows):
    content, mark = data.draw(saved(rows))
    (path := folder / "facts.csv").write_bytes(content)
    meant = pd.DataFrame(rows, columns=NAMES).astype({"sold": "datetime64[s]"})
    (chunk,) = read_facts(path, schema, decimal=mark)
    pd.testing.assert_frame_equal(chunk.facts.astype(meant.dtypes).reset_index(drop=True), meant)

    (guessed,) = read_facts(path, schema)
    assert all("--decimal" in problem for problem in guessed.problems.values())
    if mark == "." or meant["price"].notna().any():  # else a lone 1.234 is taken as it stands
        pd.testing.assert_frame_equal(guessed.facts, chunk.facts.drop(index=[*guessed.problems]))


@given(st.data(), houses.filter(lambda rows: len(rows) > 2))
def test_a_sample_reads_as_it_was_meant(folder, data, rows):
    rows = [("Köln", 0.5, 1, date(2020, 1, 1))] * 2 + rows
    content, mark = data.draw(saved(rows))
    (path := folder / "sample.csv").write_bytes(content)
    meant = pd.DataFrame(rows, columns=NAMES).drop(columns="sold")
    for decimal in (mark, None):
        pd.testing.assert_frame_equal(read_table(path, decimal=decimal).iloc[:, :3], meant)


@settings(max_examples=300)
@given(st.lists(st.text("019.,+-eE", max_size=6), max_size=2), st.sampled_from([".", ",", None]))
def test_a_whole_column_reads_as_its_cells_do(column, mark):
    numbers = Numbers(mark)
    assert numbers.plain(["12", "NA", "-3"]) == [12, None, -3]
    if values := numbers.plain(column):
        assert values == [numbers(cell) for cell in column]


def sound(ending):
    rows, file = make_loans(6).assign(day=pd.Timestamp("2024-01-31")), io.BytesIO()
    match ending:
        case "csv" | "csv.gz":
            rows.to_csv(file, index=False)
        case "jsonl":
            rows.to_json(file, orient="records", lines=True, date_format="iso")
        case "xlsx":
            rows.to_excel(file, index=False)
        case "parquet":
            rows.to_parquet(file)
    return gzip.compress(file.getvalue(), mtime=0) if ending == "csv.gz" else file.getvalue()


@pytest.mark.filterwarnings("ignore::UserWarning")  # openpyxl's, about what it cannot read
@pytest.mark.parametrize("ending", ["csv", "csv.gz", "jsonl", "xlsx", "parquet"])
def test_any_bytes_are_a_table_or_a_data_error(ending, folder, explainer):
    whole, path = sound(ending), folder / f"any.{ending}"

    @given(damaged(whole) | (damaged_inside(whole) if ending == "xlsx" else st.binary()))
    def check(content):
        path.write_bytes(content)
        with suppress(cf.DataError):
            assert read_table(path, skipped=lambda *row: None, draw=True).columns.is_unique
        with suppress(cf.DataError):
            for facts, others, problems in read_facts(path, explainer.schema):
                assert sorted([*facts.index, *problems]) == list(others.index)

    check()


def facts_in(text, folder, schema):
    (path := folder / "typed.csv").write_text(text, "utf-8")
    (chunk,) = read_facts(path, schema)
    return chunk


def test_rows_that_only_resemble_units_or_totals_stay(folder, schema):
    lines = ["town,price,rooms,sold", "Köln,NA,NA,", "Total,1,2,2020-01-01", "Total,3,4,2020-01-01"]
    assert list(facts_in("\n".join(lines), folder, schema).facts.index) == [2, 3, 4]


@pytest.mark.parametrize("first", ["<25,<10k", "none,none"])
def test_a_first_row_of_bands_is_no_row_of_units(folder, first):
    (folder / "bands.csv").write_text(f"a,b\n{first}\n" + "25-34,10-20k\n" * 3 + "none,none\n")
    assert len(read_table(folder / "bands.csv")) == 5


def test_each_unclosed_quote_spoils_only_its_line(folder, schema):
    lines = ["sold,price,rooms,town", '"2020-01-01" ,1,2,Köln', *['"2020-01-01",1,2,"Köln'] * 3]
    chunk = facts_in("\n".join(lines), folder, schema)
    assert (list(chunk.facts.index), list(chunk.problems)) == ([2], [3, 4, 5])


def test_a_separator_after_each_row_adds_no_column_and_hides_no_shift(folder, schema):
    lines = ["sold,town,price,rooms,", "2020-01-01,Köln,1,2,", "2020-01-01,Köln,1,234,2,"]
    assert list(facts_in("\n".join(lines[:2]), folder, schema).others) == []
    assert "this row has 6" in facts_in("\n".join(lines), folder, schema).problems[3]


def test_a_column_that_the_model_does_not_take_costs_no_row(folder, model):
    rows = make_loans(40).assign(reference=[*range(39), "39b"])
    rows.to_csv(folder / "a.csv", index=False)
    assert len(read_table(folder / "a.csv", model)) == 40


def test_a_long_parquet_sample_is_drawn_in_its_dtypes(folder, monkeypatch):
    monkeypatch.setattr("counterfoil.files.tables._DRAWN_ROWS", 200)
    rows = make_loans(2_000).astype({"home": "category"}).assign(position=range(2_000))
    rows.to_parquet(folder / "a.parquet")
    drawn = read_table(folder / "a.parquet", draw=True)
    assert 150 < len(drawn) < 250 and 900 < drawn["position"].mean() < 1_100
    pd.testing.assert_frame_equal(drawn, rows.iloc[drawn["position"]].reset_index(drop=True))


def test_numbers_may_first_show_far_into_the_sample(folder):
    (folder / "late.csv").write_text("a,b\n" + "x,\n" * 21_000 + "x,1.5\n")
    assert read_table(folder / "late.csv")["b"].iloc[-1] == 1.5


def test_short_utf_8_is_not_taken_for_windows_1252(folder, schema):
    chunk = facts_in("town,price,rooms,sold\n€,,0,2000-01-01\n", folder, schema)
    assert chunk.facts["town"].tolist() == ["€"]
