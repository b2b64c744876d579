"""The audit's false alarms and power on planted data, its actions on Adult, and its memory.

python benchmarks/audit.py DATA_FOLDER [gaps] [actions] [facts] [memory] [--facts 100000]

`facts` runs FACTS on the same task as `actions`. It needs aif360, mlxtend, colorama and tqdm, but
not Counterfoil, so it can have an environment of its own.
"""

import argparse
import subprocess
import sys
import time
from contextlib import chdir, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

FIXED = ["age", "marital-status", "race", "sex"]
BANDS = {
    "age": [0, 25, 35, 45, 55, 99],
    "hours-per-week": [0, 25, 39, 40, 50, 99],
    "capital-gain": [-1, 0, 5_000, 99_999],
}


def people(rng, count):
    regions = rng.choice([*"abcdef"], count, p=[0.4, 0.25, 0.2, 0.1, 0.04, 0.01])
    rows = {"sex": rng.choice(["f", "m"], count), "region": regions}
    rows |= {"income": rng.lognormal(3.6, 0.4, count).round(), "debt": rng.poisson(8, count)}
    return pd.DataFrame(rows)


def gaps():
    """One model treats all alike, and the others ask more of one intersection."""
    import counterfoil as cf

    rng, audits = np.random.default_rng(0), 100
    limits = {"region": {"immutable": True}, "income": {"max_change": 20}}
    print("| That intersection needs | Audits that report a gap |\n| --- | --- |")
    for burden in (0, 5, 10):

        def model(rows, burden=burden):
            extra = burden * ((rows["sex"] == "f") & (rows["region"] == "b"))
            return (rows["income"] - rows["debt"] - extra >= 50).astype(int)

        explainer = cf.Explainer(
            model, people(rng, 2_000), policy={"durability": 0, "features": limits}
        )
        runs, found = audits if burden == 0 else audits // 5, []
        for _ in range(runs):
            batch = explainer.explain_many(people(rng, 400), 1)
            table = batch.audit(["sex", "region"], actions=0, protected=[]).gaps
            found.append(len(table if burden == 0 else table.query("group == 'f, b' and worse")))
        needs = f"{burden} more" if burden else "The same income as the others"
        group = "that" if burden else "any"
        print(f"| {needs} | {np.count_nonzero(found)} of {runs}, for {group} group |", flush=True)


def banded_adult(folder):
    """FACTS takes only categories, so the numbers are banded for both."""
    data = pd.read_csv(folder / "adult.csv.gz", skipinitialspace=True)
    labels = (data["Salary"] == ">50K").astype(int)
    data = data[[*FIXED, "workclass", "education", "occupation", "hours-per-week", "capital-gain"]]
    data = data.assign(**{n: pd.cut(data[n], ends).astype(str) for n, ends in BANDS.items()})
    encoder = make_column_transformer((OneHotEncoder(), [*data]))
    model = make_pipeline(encoder, LogisticRegression(max_iter=500)).fit(data, labels)
    return model, data, data.sample(3_000, random_state=0).reset_index(drop=True)


def report(name, model, rows, edits, seconds):
    """Both are judged alike: the model's own `predict`, and the fewest changes that work."""
    refused = rows[model.predict(rows) == 0]
    counts = np.full((len(edits), len(refused)), np.inf)
    for k, edit in enumerate(edits):
        edited = refused.assign(**edit)
        is_helped = model.predict(edited) == 1
        counts[k, is_helped] = (edited != refused).sum(axis=1)[is_helped]
        print(f"  {is_helped.mean():.0%} {edit}")
    fewest = counts.min(axis=0)
    helped = np.isfinite(fewest)
    print(f"Of {len(refused):,} who are refused:")
    print(f"| {name} | {helped.mean():.1%} | {fewest[helped].mean():.2f} | {seconds:.0f} |")


def actions(folder):
    import counterfoil as cf

    model, data, rows = banded_adult(folder)
    policy = {"features": {name: {"immutable": True} for name in FIXED}}
    explainer = cf.Explainer(model, data, policy=policy)
    explainer.explain_many(rows[:5], 1).audit()  # compiles, if that is still to do
    start = time.process_time()
    audit = explainer.explain_many(rows, 1).audit("sex")
    seconds, own = time.process_time() - start, audit.actions.query("by == ''")
    edits = [{c["feature"]: c["value"] for c in changes} for changes in own["changes"]]
    report("Counterfoil, with its searches", model, rows, edits, seconds)
    print(f"It counts {own['share_so_far'].max():.1%} itself.", *audit.gaps["text"], sep="\n")


def facts(folder):
    """FACTS offers actions per subgroup. The three that together help most are taken from those."""
    from aif360.sklearn.detectors.facts import FACTS

    model, _, rows = banded_adult(folder)
    start, fixed = time.process_time(), [name for name in FIXED if name != "sex"]
    ages = {str(band): band for band in pd.IntervalIndex.from_breaks(BANDS["age"])}
    as_text = SimpleNamespace(predict=lambda some: model.predict(some.astype(str)))
    found = FACTS(as_text, "sex", [*rows], 0.03, feats_not_allowed_to_change=fixed)
    found.fit(rows.assign(age=[*map(ages.get, rows["age"])]), verbose=False)  # it needs intervals
    seconds, refused = time.process_time() - start, rows[model.predict(rows) == 0]
    thens = {
        tuple((n, v) for n, v in then.to_dict().items() if n not in FIXED)
        for by_sex in found.rules_by_if.values()
        for _, offers in by_sex.values()
        for then, *_ in offers
    }
    helps = {then: model.predict(refused.assign(**dict(then))) == 1 for then in sorted(thens)}
    chosen, helped = [], np.zeros(len(refused), bool)
    for _ in range(3):
        chosen.append(max(helps, key=lambda then, helped=helped: (helps[then] | helped).sum()))
        helped = helped | helps[chosen[-1]]
    report("FACTS", model, rows, [*map(dict, chosen)], seconds)


def memory(count):
    """The command on made-up applicants. Memory is the sum over its processes."""
    import joblib
    import psutil

    rng = np.random.default_rng(0)
    sample = people(rng, 5_000)
    is_repaid = sample["income"] - 2 * sample["debt"] + rng.logistic(0, 6, len(sample)) > 22
    encoder = make_column_transformer(
        (OneHotEncoder(), ["sex", "region"]), remainder=StandardScaler()
    )
    model = make_pipeline(encoder, LogisticRegression())
    model.fit(sample, np.where(is_repaid, "approved", "refused"))
    command = [sys.executable, "-m", "counterfoil", "audit", "--model", "model.joblib"]
    command += ["--allow-pickle", "--data", "sample.csv", "--facts", "facts.csv"]
    command += ["--target", "approved", "--by", "sex", "--by", "region", "--out", "audit.html"]

    def measure(facts, workers):
        people(rng, facts).to_csv("facts.csv", index_label="customer")
        start, peak = time.perf_counter(), 0
        process = psutil.Popen([*command, "--workers", str(workers)], stdout=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(one.memory_info().rss for one in family))
            time.sleep(0.1)
        assert process.returncode == 0
        seconds = time.perf_counter() - start
        return f"| {facts:,} | {workers} | {seconds:.0f} | {peak / 2**20:,.0f} MB |"

    with TemporaryDirectory() as scratch, chdir(scratch):
        joblib.dump(model, "model.joblib")
        sample.to_csv("sample.csv", index=False)
        measure(100, 1)  # compiles, if that is still to do
        print(f"{(model.predict(sample) == 'refused').mean():.0%} are refused.")
        print("| Facts | Workers | Seconds | Peak memory |\n| --- | --- | --- | --- |")
        for facts, workers in ((count // 10, 1), (count, 1), (count, 2)):
            print(measure(facts, workers), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=["gaps", "actions", "memory"])
    parser.add_argument("--facts", type=int, default=100_000)
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    parts = {"gaps": gaps, "actions": lambda: actions(folder), "facts": lambda: facts(folder)}
    parts["memory"] = lambda: memory(arguments.facts)
    for part in arguments.parts:
        parts[part]()
