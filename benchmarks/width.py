"""Set-up and the time per fact by the number of columns, with the model's own time apart.

python benchmarks/width.py [--widths 30 100 300 1000] [--tables mixed] [--models function]

Times are processor time. Memory is the most that set-up holds at once, beyond the table.
"""

import argparse
import time
import tracemalloc
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import counterfoil as cf

ROWS = 5_000
FACTS = 10
LEVELS = np.array([*"abcde"])
TELLING = 10  # columns that decide the label
# Per table: the share of categories, and the correlation within each group of ten columns
TABLES = {
    "numbers": (0, 0),
    "categories": (1, 0),
    "mixed": (0.3, 0),
    "correlated-numbers": (0, 0.6),
    "correlated-categories": (1, 0.6),
    "correlated-mixed": (0.3, 0.6),
}


class Stopwatch:
    seconds = 0.0

    @classmethod
    def time(cls, function, rows):
        start = time.process_time()
        answers = function(rows)
        cls.seconds += time.process_time() - start
        return answers


class TimedEncoder(ColumnTransformer):
    def transform(self, rows):
        return Stopwatch.time(super().transform, rows)


class TimedRegression(LogisticRegression):
    def decision_function(self, rows):
        return Stopwatch.time(super().decision_function, rows)


def make_table(width, categories, correlation):
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(ROWS, width // 10 + 1))[:, rng.permutation(width) // 10]
    hidden = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * rng.normal(
        size=shared.shape
    )
    columns = {
        f"x{j}": LEVELS[np.digitize(values, [-1, -0.3, 0.3, 1])]
        if j % 10 < 10 * categories
        else (50 + 10 * values).round(1)
        for j, values in enumerate(hidden.T)
    }
    return pd.DataFrame(columns), hidden[:, :TELLING].sum(axis=1) + rng.logistic(size=ROWS) > 0


def function(data, labels):
    """Of the few telling columns, so that it costs next to nothing."""

    def chances(rows):
        total = 0.0
        for name in data.columns[:TELLING]:
            values = rows[name].to_numpy()
            is_number = values.dtype.kind == "f"
            total += (values - 50) / 10 if is_number else 0.7 * (LEVELS.searchsorted(values) - 2)
        return np.c_[expit(-total), expit(total)]

    return lambda rows: Stopwatch.time(chances, rows)


def pipeline(data, labels):
    """A logistic regression on every column."""
    numbers = ("numbers", StandardScaler(), make_column_selector(dtype_include="number"))
    encoder = TimedEncoder([numbers], remainder=OneHotEncoder())
    return make_pipeline(encoder, TimedRegression(C=0.01)).fit(data, labels.astype(int))


def timed(action):
    """Its result, the seconds outside the model, and those inside."""
    start, Stopwatch.seconds = time.process_time(), 0.0
    result = action()
    return result, time.process_time() - start - Stopwatch.seconds, Stopwatch.seconds


def peak_megabytes(action):
    tracemalloc.start()
    action()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def measure(table, make_model, width, with_memory):
    data, labels = make_table(width, *TABLES[table])
    model = make_model(data, labels)
    explainer, own, inside = timed(lambda: cf.Explainer(model, data))
    facts = data[~labels][: FACTS + 1]
    explainer.explain(facts[FACTS:])
    _, own_facts, inside_facts = timed(lambda: explainer.explain_many(facts[:FACTS]))
    cells = [f"{own:.1f} s", f"{inside:.1f} s"]
    cells += [f"{1000 * seconds / FACTS:.0f} ms" for seconds in (own_facts, inside_facts)]
    if with_memory:
        cells.append(f"{peak_megabytes(lambda: cf.Explainer(model, data)):.0f} MB")
    return cells


if __name__ == "__main__":
    models = {model.__name__: model for model in (function, pipeline)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--widths", nargs="+", type=int, default=[30, 100, 300, 1_000])
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=["correlated-mixed"])
    parser.add_argument("--models", nargs="+", choices=models, default=list(models))
    parser.add_argument("--memory", action="store_true", help="set up again to trace the memory")
    arguments = parser.parse_args()
    for model in arguments.models:  # compiles, if that is still to do
        measure("correlated-mixed", models[model], TELLING, False)
    for table in arguments.tables:
        heads = ["Columns", "Model", "Set-up", "Its model calls", "A fact", "Its model calls"]
        heads += ["Memory of set-up"] * arguments.memory
        print(f"\n{table}\n\n| {' | '.join(heads)} |\n|{' --- |' * len(heads)}")
        for model, width in product(arguments.models, arguments.widths):
            cells = measure(table, models[model], width, arguments.memory)
            print(f"| {width:,} | {model} | {' | '.join(cells)} |", flush=True)
