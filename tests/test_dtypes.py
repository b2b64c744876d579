"""A column of any dtype reaches the model, the results and a saved explainer exactly as it is."""

import json
from datetime import time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import Spy

import counterfoil as cf
from counterfoil.table import tidy_frame

ROWS = 120
SMALL = (np.arange(ROWS) * 7 % 20).tolist()
TENTHS = [k / 10 for k in SMALL]
WORDS = ["abcd"[k % 4] for k in SMALL]
CENTS = [k + Decimal("0.37") for k in SMALL]
LONG_DECIMALS = [k + Decimal("0.12345678901234567891") for k in SMALL]
HUGE = [2**63 + 1 + k * 10**17 for k in SMALL]
TIMES = pd.date_range("2020-03-01 23:30:00.123456789", periods=ROWS, freq="2879min")
ZONED = TIMES.tz_localize("America/New_York")
OTHER = np.r_[[-1.0] * 6, np.random.default_rng(0).normal(size=ROWS - 6).round(2)]


def with_gap(values):
    return [None if i == 3 else value for i, value in enumerate(values)]


def arrow(values, kind):
    return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(with_gap(values), kind)))


def polars(values, kind):
    return pl.Series(with_gap(values), dtype=kind)


NUMBERS = {
    "float16": pd.Series(TENTHS, dtype="float16"),
    "coarse float16": pd.Series(np.multiply(SMALL, 3_000) + 7, dtype="float16"),
    "uint64": pd.Series(HUGE, dtype="uint64"),
    "UInt64": pd.Series(with_gap(HUGE), dtype="UInt64"),
    "past 2**53": pd.Series([2**53 + 1 + k * 10**14 for k in SMALL]),
    "near 1e20": pd.Series(np.random.default_rng(0).uniform(1e20, 9e20, ROWS)),
    "long decimals": pd.Series(LONG_DECIMALS),
    "sparse": pd.Series(TENTHS).astype(pd.SparseDtype("float32", 0)),
    "sparse integers": pd.Series(SMALL).astype(pd.SparseDtype("int32", 1)),
    "arrow float16": arrow(np.float16(TENTHS), pa.float16()),
    "arrow uint64": arrow(HUGE, pa.uint64()),
    "arrow decimal": arrow(CENTS, pa.decimal128(10, 2)),
    "arrow long decimal": arrow(LONG_DECIMALS, pa.decimal256(50, 20)),
    "arrow dictionary of numbers": arrow(SMALL, pa.dictionary(pa.int8(), pa.int64())),
    "polars Float16": polars(TENTHS, pl.Float16),
    "polars NaN": pl.Series(np.array(with_gap(TENTHS), float)),
    "polars UInt64": polars(HUGE, pl.UInt64),
    "polars Int128": pl.Series(SMALL, dtype=pl.Int128),
    "polars Decimal": polars(LONG_DECIMALS, pl.Decimal(38, 20)),
}
OTHERS = {
    "nanoseconds": pd.Series(TIMES),
    "fixed offset": pd.Series(TIMES.tz_localize(timezone(timedelta(hours=5.5)))),
    "zoned objects": pd.Series(ZONED.as_unit("us").to_pydatetime(), dtype=object),
    "durations": pd.Series(pd.to_timedelta(SMALL, "D")),
    "periods": pd.Series(TIMES.to_period("Q")),
    "times of day": pd.Series([time(k) for k in SMALL]),
    "uuids": pd.Series([UUID(int=k) for k in SMALL]),
    "python strings": pd.Series(WORDS, dtype="string[python]"),
    "category of decimals": pd.Series(CENTS, dtype="category"),
    "sparse text": pd.Series(WORDS, dtype=object).astype(pd.SparseDtype(object, "a")),
    "arrow zoned": arrow(ZONED, pa.timestamp("ns", "America/New_York")),
    "arrow zoned seconds": arrow(ZONED.as_unit("s"), pa.timestamp("s", "+05:30")),
    "arrow string": arrow(WORDS, pa.string()),
    "arrow string view": arrow(WORDS, pa.string_view()),
    "arrow dictionary": arrow(WORDS, pa.dictionary(pa.int8(), pa.string())),
    "arrow binary": arrow([word.encode() for word in WORDS], pa.binary(1)),
    "polars zoned": pl.from_pandas(pd.Series(ZONED)),
    "polars Duration": polars([timedelta(k) for k in SMALL], pl.Duration),
}
COLUMNS = NUMBERS | OTHERS


def frame(column):
    library = pl if isinstance(column, pl.Series) else pd
    return library.DataFrame({"own": column, "other": OTHER})


def by_other(rows):
    return np.asarray(rows["other"]) > 1


def assert_same(column, expected):
    assert column.dtype == expected.dtype
    assert repr(column.to_list()) == repr(expected.to_list())
    assert not isinstance(column, pl.Series) or column.equals(expected)  # lists lack nanoseconds


@pytest.mark.parametrize("role", ["feature", "identifier"])
@pytest.mark.parametrize("kind", COLUMNS)
def test_unchanged_cells_are_exact_before_and_after_saving(kind, role, tmp_path):
    data, spy = frame(COLUMNS[kind]), Spy(by_other)
    own = {"immutable": True} | ({"kind": "number"} if kind in NUMBERS else {})
    policy = {"features": {"own": own if role == "feature" else {"kind": "identifier"}}}
    explainer = cf.Explainer(spy, data, policy=policy)
    explainer.save(tmp_path / "saved")
    before, after = (
        each.explain_many(data[:6], True).best["own"]
        for each in (explainer, cf.Explainer.load(tmp_path / "saved", by_other))
    )
    assert_same(before, data[:6]["own"])
    if role == "identifier" and kind.startswith("category"):  # its list of levels is not saved
        after = after.astype(before.dtype)
    assert_same(after, before)
    explainer.what_if(data[:1], {})
    assert_same(spy.calls[-1][:1]["own"], data[:1]["own"])


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_change_keeps_the_dtype(kind):
    data = frame(COLUMNS[kind])
    usual = str(data["own"].to_list()[0])

    def differs(rows):
        return np.array([str(value) != usual for value in rows["own"].to_list()])

    policy = {"realism": 0, "features": {"own": {"kind": "number"} if kind in NUMBERS else {}}}
    e = cf.Explainer(differs, data, policy=policy).explain(data[:1], True)
    assert differs(e.foils).tolist() == [True]
    assert e.foils["own"].dtype == data["own"].dtype
    if kind in NUMBERS:
        assert float(e.changes["to"][0]) == pytest.approx(float(e.foils["own"][0]), 1e-3)


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("form", [int, str, Decimal])
def test_a_large_integer_keeps_its_digits_in_every_result(library, form):
    large, data = 2**53 + 1, library.DataFrame({"own": SMALL, "other": OTHER})
    explainer = cf.Explainer(lambda rows: by_other(rows) | (np.asarray(rows["own"]) < 9), data)
    fact = {"own": form(large), "other": -1.0}

    kept = explainer.explain(fact, True, preferences={"features": {"own": {"immutable": True}}})
    assert kept.foils["own"][0] == large
    assert json.loads(kept.to_json())["foils"][0]["values"]["own"] == large

    moved = explainer.explain(fact, True, preferences={"features": {"other": {"immutable": True}}})
    assert int(moved.changes["from"][0]) == moved.fact.values["own"] == large


@pytest.mark.parametrize("polars", [False, True])
@pytest.mark.parametrize("beside", [None, 0.5, 10**40])
def test_a_table_of_changes_rounds_no_integer(beside, polars):
    column = tidy_frame([{"from": 2**53 + 1}, {"from": beside}], ["from"], polars)["from"]
    assert int(column[0]) == 2**53 + 1


@pytest.mark.parametrize("kind", ["arrow zoned", "polars zoned", "zoned objects"])
def test_json_gives_a_time_in_its_zone(kind):
    data = frame(COLUMNS[kind])
    values = json.loads(cf.Explainer(by_other, data).explain(data[:1]).to_json())["fact"]["values"]
    assert values["own"].startswith("2020-03-01T23:30") and values["own"].endswith("-05:00")


def test_times_as_text_may_have_any_offset_or_none():
    texts = ["2020-03-02T05:30+01:00", "2020-03-01 23:30", "2020-03-02T04:30Z"]
    explainer = cf.Explainer(by_other, frame(pd.Series(ZONED)), policy={"realism": 0})
    best = explainer.explain_many([{"own": text, "other": -1.0} for text in texts], True).best
    assert best["own"].tolist() == [pd.Timestamp("2020-03-01 23:30", tz=ZONED.tz)] * 3


@pytest.mark.parametrize(
    ("kind", "value"),
    [("float16", 1e5), ("uint64", 2**64), ("arrow decimal", 0.375), ("arrow decimal", 1e8)],
)
def test_a_number_that_the_dtype_would_alter_is_refused(kind, value):
    policy = {"features": {"own": {"kind": "number"}}}
    explainer = cf.Explainer(by_other, frame(COLUMNS[kind]), policy=policy)
    with pytest.raises(cf.DataError, match=r"'own' holds .* dtype"):
        explainer.explain({"own": value, "other": 0.0})


def test_a_dtype_that_could_not_be_loaded_is_not_saved(tmp_path):
    with pytest.raises(cf.DataError, match="cannot be saved"):
        cf.Explainer(by_other, frame(pd.Series(SMALL) * 1j)).save(tmp_path / "saved")
    assert not list(tmp_path.iterdir())


def test_a_level_keeps_its_code_wherever_it_comes_in_a_long_dtype():
    dtype = pd.CategoricalDtype([f"town {k}" for k in range(30_000)][::-1])
    towns = np.resize(["town 0", "town 29999", None], 300)
    data = pd.DataFrame({"town": pd.Categorical(towns, dtype=dtype), "x": np.arange(300)})
    explainer = cf.Explainer(lambda rows: rows["x"] > 200, data, policy={"assume": False})
    locked = {"features": {"town": {"immutable": True}}}
    foils = explainer.explain_many(data[:3], True, preferences=locked).best
    assert foils["town"].cat.codes.tolist() == [29_999, 0, -1]
    assert foils["town"].cat.categories.equals(dtype.categories)
