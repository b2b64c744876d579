"""The KDE against statsmodels, and set-up and search on samples of many sizes.

    python benchmarks/core.py DATA

Times are processor time on one thread, with the kernels already compiled.
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from statsmodels.nonparametric.kernel_density import KDEMultivariate
from threadpoolctl import threadpool_limits

import counterfoil as cf

QUESTIONS = {
    "One fact": {},
    "`n=10`": {"n": 10},
    "Closest": {"preferences": {"realism": 0, "sparsity": 0}},
    "`foerster`": {"method": "foerster"},
    "`becker`": {"method": "becker"},
}


def seconds(work):
    start = time.process_time()
    result = work()
    return result, time.process_time() - start


def density(adult):
    rows = adult.sample(36_000, replace=True, random_state=0)
    is_text = [name not in rows.select_dtypes("number") for name in rows]
    coded = np.column_stack(
        [
            pd.factorize(rows[n])[0] if text else rows[n]
            for n, text in zip(rows, is_text, strict=True)
        ]
    ).astype(float)
    kde = cf.MixedKDE(rows)
    oracle = KDEMultivariate(
        coded, "".join("cu"[text] for text in is_text), list(kde.bandwidths.values()), rng=0
    )
    kde.log_density(rows.iloc[:2_000])
    ours, fast = seconds(lambda: kde.log_density(rows.iloc[:2_000]))
    theirs, slow = seconds(lambda: np.log(oracle.pdf(coded[:200])))
    fast, slow = fast / len(ours) * 1e6, slow / len(theirs) * 1e6
    print(f"KDE at {rows.shape}: {fast:.1f} us a query, statsmodels {slow:.0f} us")
    print(f"{slow / fast:.0f} times; largest difference {np.abs(ours[:200] - theirs).max():.1e}")


def made_up(rows, numbers, levels):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, 3)) @ rng.normal(size=(3, numbers)) + rng.normal(
        size=(rows, numbers)
    )
    return (
        pd.DataFrame(values)
        .add_prefix("x")
        .assign(place=np.char.add("p", rng.integers(0, levels, rows).astype(str)))
    )


def scale(name, data):
    numbers, calls = list(data.select_dtypes("number")), []
    weights = np.random.default_rng(0).normal(size=len(numbers)) / data[numbers].iloc[:1_000].std()
    middle = (data[numbers].iloc[:1_000] @ weights).median()

    def model(rows):
        calls.append(len(rows))
        return expit((rows[numbers].to_numpy() @ weights.to_numpy() - middle) / len(numbers) ** 0.5)

    explainer, set_up = seconds(lambda: cf.Explainer(model, data))
    batch, search = seconds(lambda: explainer.explain_many(data.iloc[:50]))
    assert batch.found.all()
    cells = [name, f"{set_up:.1f} s", f"{search / 50 * 1e3:.1f}"]
    for keywords in QUESTIONS.values():
        runs = []
        for i in range(5):
            calls.clear()
            fact = data.iloc[[i]]
            took = seconds(lambda: explainer.explain(fact, **keywords).to_json())[1]  # noqa: B023
            runs.append((took * 1e3, len(calls)))
        cells.append("{:,.0f} ({:.0f})".format(*np.median(runs, axis=0)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"| {' | '.join(cells)} | peak so far {peak:.2f} GB", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    adult = pd.read_csv(parser.parse_args().data / "adult.csv.gz", skipinitialspace=True)
    adult = adult.drop(columns=["Salary", "fnlwgt"])
    with threadpool_limits(1):
        density(adult)
        print(f"| Sample | Set-up | In a batch | {' | '.join(QUESTIONS)} |")
        scale("(loading the compiled kernels)", made_up(50, 2, 3))
        scale("50 rows, 3 columns", made_up(50, 2, 3))
        scale("Adult: 32,561 rows, 13 columns", adult)
        scale("Adult, drawn to a million rows", adult.sample(10**6, replace=True, random_state=0))
        scale("200,000 rows, 10,000 levels", made_up(200_000, 10, 10_000))
        for rows, columns in ((20_000, 30), (20_000, 300), (5_000, 1_000)):
            scale(f"{rows:,} rows, {columns:,} columns", made_up(rows, columns - 1, 10))
