"""Run methods side by side on one thread and print a table. docs/benchmarks.md explains it.

python benchmarks/arena/run.py [DATA] [--methods counterfoil --tasks adult]

With DATA it takes the arena's tasks, and else those of `others.py`.
"""

import os

for _pool in ("OMP", "OPENBLAS", "RAYON", "NUMBA"):  # must precede the numerical imports
    os.environ[f"{_pool}_NUM_THREADS"] = "1"

import argparse
import contextlib
import io
import time
import warnings
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
from judge import Judge
from methods import METHODS, Unsupported
from others import tasks_in
from ratios import ratios
from tasks import Task

SPARE = 8  # facts kept out of the batch: one warms up, the others are timed alone
USUAL = [m for m in METHODS if m != "dice_genetic"]  # it does not end on some facts


def measure(task: Task, judge: Judge, method: str, count: int) -> dict[str, float]:
    """Quality and cost of one method on the first `count` facts. Times are processor time."""
    facts, wanted = task.facts.iloc[:-SPARE][:count], task.wanted[:-SPARE][:count]
    chatter = io.StringIO()
    with contextlib.redirect_stdout(chatter), contextlib.redirect_stderr(chatter):
        warnings.simplefilter("ignore")
        start = time.process_time()
        explain = METHODS[method](task)
        explain(task.facts.iloc[-1:], task.wanted[-1:])
        marks = [time.process_time()]
        for i in range(-SPARE, -1):
            explain(task.facts.iloc[[i]], task.wanted[[i]])
            marks.append(time.process_time())
        foils = explain(facts, wanted)
        done = time.process_time()
    return asdict(judge.score(facts, wanted, foils)) | {
        "batch_ms": (done - marks[-1]) / len(facts) * 1e3,
        "alone_ms": float(np.median(np.diff(marks))) * 1e3,
        "set_up_s": marks[0] - start,
    }


def compare(task: Task, judge: Judge, methods: list[str], count: int) -> pd.DataFrame:
    rows = {}
    for method in methods:
        with contextlib.suppress(Unsupported):
            rows[method] = measure(task, judge, method, count)
    return pd.DataFrame.from_dict(rows, orient="index")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="the folder that tasks.py describes")
    parser.add_argument("--tasks", nargs="+", help="by default, all")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=USUAL)
    parser.add_argument("--facts", type=int, default=200)
    options = parser.parse_args()
    tables, tasks = {}, tasks_in(options.data)
    for name in options.tasks or tasks:
        task = tasks[name]()
        tables[name] = compare(task, Judge(task), options.methods, options.facts)
        print(f"{name}\n{tables[name].round(2).to_string(na_rep='')}\n", flush=True)
    means = pd.concat(tables).groupby(level=1, sort=False).mean()
    print(f"mean\n{means.round(2).to_string()}\n")
    print(ratios(tables).round(2).to_string())


if __name__ == "__main__":
    main()
