"""Identifiers are told from quantities, are never changed, and are never saved."""

import io
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from support import chance, make_loans

import counterfoil as cf
from counterfoil.settings import Feature
from counterfoil.table import as_table, is_identifier

ROWS = 600
YEAR = 365 * 86_400


def keys(rng):
    def between(low, high):
        return rng.integers(low, high, ROWS)

    areas = rng.choice([212, 415, 646, 917], ROWS, p=[0.1, 0.5, 0.3, 0.1])
    phones = areas * 10**7 + between(2_000_000, 10**7)
    return {
        "counter": ("x", rng.permutation(ROWS) + 7_001_234),
        "counter with holes": ("x", rng.choice(3 * ROWS, ROWS, replace=False) + 50_000),
        "phones": ("x", phones),
        "phones with gaps": ("x", np.where(np.arange(ROWS) % 9, phones, np.nan)),
        "phones with a placeholder": ("x", np.where(np.arange(ROWS) % 9, phones, 0)),
        "lost leading zeros": ("x", between(10**6, 10**9)),
        "cards": ("x", between(4 * 10**15, 5 * 10**15)),
        "six random digits": ("x", between(100_000, 10**6)),
        "too long for a float": ("x", between(2**60, 2**62)),
        "several rows each": ("x", np.repeat(between(10**7, 10**8)[:100], 6)),
        "phones like times": ("mobile_phone", between(1_510_000_000, 1_790_000_000)),
        "short, named": ("policy_number", rng.permutation(ROWS) + 1),
        "round, named": ("Vertragsnummer", 10 * np.arange(ROWS)),
        "named after a quantity": ("tax_number", between(200_000, 300_000)),
        "three rows each": ("customer_id", np.arange(ROWS) // 3),
        "text, six rows each": ("email", [f"{i // 6}@example.com" for i in range(ROWS)]),
    }


def quantities(rng):
    seconds = 1_600_000_000 + rng.integers(0, 3 * YEAR, ROWS)
    days = pd.date_range("2020", periods=ROWS)
    return {
        "incomes": ("x", rng.lognormal(10.5, 0.5, ROWS).round()),
        "incomes in rupiah": ("x", rng.lognormal(19, 0.5, ROWS).round()),
        "prices of one length": ("x", rng.normal(5e6, 8e5, ROWS).round()),
        "even prices": ("x", rng.integers(150_000, 800_000, ROWS)),
        "round prices": ("x", rng.integers(10**5, 10**6, ROWS) * 1_000),
        "even prices, named": ("SalePrice", rng.integers(10**6, 10**7, ROWS)),
        "seconds": ("x", seconds),
        "milliseconds": ("x", seconds * 1_000 + rng.integers(0, 1_000, ROWS)),
        "nanoseconds": ("x", seconds * 10**9),
        "each second, named": ("created_at", 1_700_000_000 + np.arange(ROWS)),
        "dates as digits": ("x", days.strftime("%Y%m%d").astype(int)),
        "a range": ("x", np.arange(ROWS)),
        "large floats": ("x", rng.uniform(1e19, 1e20, ROWS)),
        "counts named like a key": ("follower_number", rng.lognormal(11, 1, ROWS).round()),
        "few levels": ("education_num", rng.integers(1, 17, ROWS)),
        "any number": ("num", rng.integers(0, 100_000, ROWS)),
        "calls": ("minutes_on_phone", rng.permutation(ROWS)),
    }


def verdicts(columns, kind):
    for seed in range(10):
        name, values = columns(np.random.default_rng(seed))[kind]
        yield is_identifier(name, as_table(pd.DataFrame({name: values})).cells[name], Feature())


@pytest.mark.parametrize("kind", keys(np.random.default_rng(0)))
def test_a_key_is_an_identifier(kind):
    assert all(verdicts(keys, kind))


@pytest.mark.parametrize("kind", quantities(np.random.default_rng(0)))
def test_a_quantity_is_no_identifier(kind):
    assert not any(verdicts(quantities, kind))


@pytest.mark.parametrize("kind", ["counter", "phones with gaps", "several rows each"])
def test_an_identifier_is_neither_changed_nor_saved(kind, tmp_path):
    numbers = keys(np.random.default_rng(0))[kind][1]
    data, middle = make_loans(ROWS).assign(x=numbers), np.nanmedian(numbers)
    explainer = cf.Explainer(lambda rows: chance(rows) ** np.where(rows.x > middle, 0.01, 1), data)
    best = explainer.explain_many(data[:10], 1).best
    assert len(best) and best["x"].equals(data["x"][best.index])

    explainer.save(tmp_path / "saved")
    with ZipFile(tmp_path / "saved") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    arrays = [np.load(io.BytesIO(data)) for name, data in members.items() if name.endswith("npy")]
    assert not any(np.isin(numbers, array).any() for array in arrays)
    known = numbers[numbers == numbers]
    assert not any(b"%d" % number in members["explainer.json"] for number in known)


def test_the_policy_has_the_last_word():
    data = pd.DataFrame({"x": np.arange(ROWS) + 7_001_234})
    policy = {"features": {"x": {"kind": "number"}}}
    explainer = cf.Explainer(lambda rows: rows["x"] > 7_001_500, data, policy=policy)
    assert explainer.explain(data[:1], True).found
