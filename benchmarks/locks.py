"""Facts that a person's own locks leave without a foil, which also need the locks to relax.

    python benchmarks/locks.py DATA

Times are processor time on one thread. Each cell has the median and the most.
"""

import argparse
import gc
import sys
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import counterfoil as cf
from counterfoil import demos

sys.path.append(str(Path(__file__).parent / "arena"))
import tasks

CASES = 150


def measure(name, model, data, facts, policy, locks):
    """Each fact gets another choice of locks, among the features that the policy leaves open."""
    calls, rng = [], np.random.default_rng(0)
    counted = cf.Explainer(
        lambda rows: calls.append(1) or model.predict_proba(rows), data, policy=policy
    )
    timed = cf.Explainer(model, data, policy=policy)
    names = [name for name in timed.features if not timed.policy.feature(name).immutable]
    runs = []
    for i in range(CASES):
        locked = rng.choice(names, locks, replace=False)
        question = {"preferences": {"features": {n: {"immutable": True} for n in locked}}}
        calls.clear()
        if not counted.explain(fact := facts.iloc[[i % len(facts)]], 1, **question).found:
            gc.collect()  # or a full collection, of a tenth of a second, falls on some fact
            start = time.process_time()
            timed.explain(fact, model.classes_[1], **question).to_json()
            runs.append((len(calls), (time.process_time() - start) * 1e3))
    middle, most = np.percentile(runs, [50, 100], axis=0)
    cells = [f"{a:.0f} / {b:.0f}" for a, b in zip(middle, most, strict=True)]
    print(f"| {name} | {locks} of {len(names)} | {len(runs)} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    folder, free = parser.parse_args().data, {"assume": False}
    print("| Task | Locked | Facts without a foil | Calls | Milliseconds |")
    print("| --- | --- | --- | --- | --- |")
    with threadpool_limits(1):
        loans = demos.load("credit")
        refused = loans.data[loans.model.predict(loans.data) == loans.model.classes_[0]]
        measure("The credit demo", loans.model, loans.data, refused, free, 9)
        for name, locks in (("adult", 9), ("bank", 12), ("heloc", 22)):
            task = tasks.TASKS[name](folder)
            measure(name, task.model, task.train, task.facts, free, locks)
