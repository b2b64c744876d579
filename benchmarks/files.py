"""Speed and memory of `counterfoil explain` against the library, on the Adult data,
and of each command on made-up tables of several sizes.

python benchmarks/files.py DATA_FOLDER [throughput] [sizes] [--facts 10000]
"""

import argparse
import os
import subprocess
import sys
import time
from multiprocessing import Process
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

COMMAND = [sys.executable, "-m", "counterfoil"]
EXPLAIN = [*COMMAND, "explain", "--model", "model.joblib", "--allow-pickle", "--target", ">50K"]
LIBRARY = """
import sys, time, joblib, pandas, counterfoil
explainer = counterfoil.Explainer.load("saved", joblib.load("model.joblib"))
facts = pandas.read_csv(sys.argv[1])
explainer.explain(facts[:1], ">50K")
start = time.perf_counter()
explainer.explain_many(facts, ">50K")
print(time.perf_counter() - start)
"""
SIZES = [
    (50, 3, "CSV"),
    (100_000, 10, "CSV"),
    (1_000_000, 10, "CSV"),
    (1_000_000, 10, "Parquet"),
    (20_000, 10, "xlsx"),
    (10_000, 300, "CSV"),
]


class Cost(NamedTuple):
    seconds: float
    processor: float
    megabytes: float


def measure(command):
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return Cost(
        time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
    )


def prepare(folder, facts):
    import joblib
    import pandas as pd
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    import counterfoil as cf
    from counterfoil.files import read_table

    data = read_table(folder / "adult.csv.gz")
    labels = data.pop("Salary")
    encoder = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")), remainder=OneHotEncoder()
    )
    # A quick model, as a slow one would hide what the files and the workers cost.
    model = make_pipeline(encoder, LogisticRegression(max_iter=500)).fit(data, labels)
    joblib.dump(model, "model.joblib")
    explainer = cf.Explainer(model, data)
    explainer.save("saved")
    refused = data[model.predict(data) != ">50K"]
    explainer.explain(refused[:1])  # compiles, if that is still to do
    rows = refused.sample(facts, replace=True, random_state=0).assign(id=pd.RangeIndex(facts))
    for name, count in {"one": 1, "tenth": facts // 10, "all": facts}.items():
        rows[:count].to_csv(f"{name}.csv", index=False)


def explain(name, *options):
    return measure([*EXPLAIN, "--data", "saved", "--facts", f"{name}.csv", *options])


def throughput(facts):
    bare = [sys.executable, "-c", "import joblib; joblib.load('model.joblib')"]
    runs = [(measure([*COMMAND, "--help"]), measure(bare), explain("one")) for _ in range(3)]
    helping, loading, single = (median(c.seconds for c in own) for own in zip(*runs, strict=True))
    print("| What | Measured |\n| --- | --- |")
    print(f"| `counterfoil --help` | {helping:.2f} s |")
    print(f"| One fact | {single:.1f} s, of which loading the model takes {loading:.1f} s |")
    for name, count in (("tenth", facts // 10), ("all", facts)):
        one = explain(name, "--out", "out.csv")
        print(f"| {count:,} facts | {one.seconds:.1f} s, and {one.megabytes:.0f} MB at the peak |")
    two = explain("all", "--out", "out.csv", "--workers", "2").seconds
    print(f"| {facts:,} facts, two workers | {two:.1f} s, {one.seconds / two:.1f} times as fast |")
    alone = float(subprocess.check_output([sys.executable, "-c", LIBRARY, "all.csv"], text=True))
    print(f"| {facts:,} facts, `explain_many` alone | {alone:.1f} s |\n")


def make_table(rows, columns, ending):
    """Made-up numbers, and one column with up to 10,000 levels."""
    import joblib
    import numpy as np
    import pandas as pd
    from sklearn.compose import make_column_transformer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    import counterfoil as cf

    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(rows, columns - 1)).round(4)).add_prefix("x")
    data["town"] = np.char.add("t", rng.integers(0, min(rows // 10, 10_000), rows).astype(str))
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["town"]), remainder="passthrough"
    )
    some = data[:20_000]
    model = make_pipeline(encoder, LogisticRegression()).fit(some, some["x0"] + some["x1"] > 0)
    joblib.dump(model, "sized.joblib")
    cf.Explainer(model, some[:500]).explain(some[:1])  # compiles, if that is still to do
    getattr(data, f"to_{ending.replace('xlsx', 'excel')}")(f"table.{ending}", index=False)
    data.sample(200, replace=True, random_state=0).to_csv("some.csv", index=False)


def sizes(facts):
    model = ["--model", "sized.joblib", "--allow-pickle"]
    saved = [*model, "--data", "sized"]
    print("| Rows and columns | `init` | `save` | `explain` | `recheck` | Peak memory |")
    print("| --- | --- | --- | --- | --- | --- |")
    for rows, columns, name in SIZES:
        apart(make_table, rows, columns, ending := name.lower())
        commands = {
            "init": [f"table.{ending}"],
            "save": [*model, "--data", f"table.{ending}", "--out", "sized"],
            "explain": [*saved, "--facts", "some.csv", "--out", "report.csv"],
            "recheck": [*saved, "--results", "report.csv"],
        }
        costs = [measure([*COMMAND, command, *options]) for command, options in commands.items()]
        times = " | ".join(f"{cost.processor:.1f}" for cost in costs)
        peak = max(cost.megabytes for cost in costs)
        print(f"| {rows:,} \N{MULTIPLICATION SIGN} {columns}, {name} | {times} | {peak:.0f} MB |")


def apart(function, *arguments):
    """In another process, because a child's peak memory starts from its parent's."""
    (process := Process(target=function, args=arguments)).start()
    process.join()


if __name__ == "__main__":
    parts = {part.__name__: part for part in (throughput, sizes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda path: Path(path).resolve())
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--facts", type=int, default=10_000)
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with TemporaryDirectory() as scratch:
        os.chdir(scratch)
        if arguments.parts != ["sizes"]:
            apart(prepare, arguments.folder, arguments.facts)
        for part in arguments.parts:
            parts[part](arguments.facts)
