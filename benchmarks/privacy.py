"""The figures of docs/privacy.md and docs/reasons.md, on held-out rows.

python benchmarks/privacy.py DATA_FOLDER [--parts withhold interview ...] [--sets health ...]

"The decision" is the model's on the full row. Times are processor time.
"""

import argparse
import time
import warnings
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from scipy.special import comb
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.neighbors import NearestNeighbors
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import counterfoil as cf
from counterfoil.disclosure import ProtectedReasonWarning

CONFIDENCE = 0.95


def encoder():
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    return make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )


@dataclass
class Task:
    name: str
    model: object
    train: pd.DataFrame
    test: pd.DataFrame
    threshold: float

    def __post_init__(self):
        self.policy = {"outcome": {"threshold": self.threshold}}
        self.explainer = cf.Explainer(self.model, self.train, policy=self.policy)
        self.explainer.withhold(self.test.iloc[0], [])
        self.decided = self.decide(self.test)

    def decide(self, rows):
        return (self.model.predict_proba(rows)[:, 1] >= self.threshold).astype(int)

    def people(self, each):
        """As many of each decision, with the weights that give back the true mix."""
        for decision in (0, 1):
            rows = self.test[self.decided == decision]
            for _, fact in rows.iloc[:each].iterrows():
                yield fact, decision, len(rows) / min(len(rows), each)


def load(folder, name, kind=None):
    models = {
        "boosting": LGBMClassifier(random_state=0, n_jobs=1, verbose=-1),
        "forest": RandomForestClassifier(min_samples_leaf=2, random_state=0),
        "linear": LogisticRegression(max_iter=1_000),
        "network": MLPClassifier((64, 32), early_stopping=True, random_state=0),
    }
    rows = pd.read_csv(next(folder.glob(f"{name}.csv*")), skipinitialspace=True, na_values="?")
    label, wanted, unused, usual = {
        "health": ("stroke", 1, ["id"], "boosting"),
        "adult": ("Salary", ">50K", ["fnlwgt"], "boosting"),
        "german_credit": ("default", 1, [], "boosting"),
        "heloc": ("RiskPerformance", "Good", [], "network"),
    }[name]
    features, outcome = rows.drop(columns=[label, *unused]), (rows[label] == wanted).astype(int)
    train, test, known, _ = train_test_split(features, outcome, test_size=0.4, random_state=0)
    model = make_pipeline(encoder(), models[kind or usual]).fit(train, known)
    flagged = np.quantile(model.predict_proba(test)[:, 1], 0.96)
    return Task(name, model, train, test, float(flagged) if name == "health" else 0.5)


def timed(call, *args, **keywords):
    start = time.process_time()
    return call(*args, **keywords), time.process_time() - start


def shares(table, by, column):
    """The weighted mean of a column in each group, and the group's size."""
    return ", ".join(
        f"{key}: {np.average(group[column], weights=group.weight):.1%} of {len(group)}"
        for key, group in table.groupby(by)
    )


def withhold(task, each):
    rng, rows = np.random.default_rng(0), []
    for fact, decision, weight in task.people(each * 5):
        for _ in range(1 if weight > 1 else 5):  # a rare class is asked about more often
            shared = fact[rng.random(len(fact)) < rng.random()]
            for replacement in ("nearest", "random"):
                w, seconds = timed(task.explainer.withhold, shared, replacement=replacement)
                error = (w.chances[1].chance - decision) ** 2
                row = replacement, w.outcome, w.confidence, w.outcome == decision, error, seconds
                rows.append((*row, weight if weight > 1 else weight / 5))
    columns = ["replacement", "announced", "confidence", "right", "error", "seconds", "weight"]
    for replacement, table in pd.DataFrame(rows, columns=columns).groupby("replacement"):
        print(
            f"  {replacement}: Brier {np.average(table.error, weights=table.weight):.4f};",
            "claims come true",
            shares(table[table.confidence >= CONFIDENCE], "announced", "right"),
            f"; {table.seconds.median() * 1e3:.1f} ms",
        )


def rare(task, each):
    """People who share a rare category or a number from a tail, and up to two other values."""
    rng, rows = np.random.default_rng(0), []
    for name, values in task.test.items():
        known = task.train[name]
        if known.nunique() > 10 and pd.api.types.is_numeric_dtype(known):
            is_rare = ~values.between(*known.quantile([0.003, 0.997])) & values.notna()
        else:
            is_rare = values.map(known.value_counts(normalize=True)).fillna(0) < 0.01
        for i in rng.permutation(np.flatnonzero(is_rare))[: each * 3]:
            others = rng.choice(task.test.columns, rng.integers(3))
            w = task.explainer.withhold(task.test.iloc[i][list({name, *others})])
            rows.append((w.confidence, w.outcome == task.decided[i]))
    table = pd.DataFrame(rows, columns=["claimed", "right"])
    print(f"  Brier {((table.claimed - table.right) ** 2).mean():.4f}")
    for band, some in table.groupby(pd.cut(table.claimed, [0, 0.8, 0.9499, 1]), observed=True):
        print(f"  {band}: claimed {some.claimed.mean():.1%}, true {some.right.mean():.1%}", end="")
        print(f" of {len(some)}")


def interview(task, each):
    rows = []
    for fact, decision, weight in task.people(each * 3):
        answers, start = {}, time.process_time()
        while question := (state := task.explainer.interview(answers, CONFIDENCE)).question:
            answers[question] = fact[question]
        seconds = (time.process_time() - start) / (len(answers) + 1)
        asked = len(answers) / len(fact)
        rows.append((decision, state.outcome, state.outcome == decision, asked, seconds, weight))
    columns = ["decision", "announced", "right", "asked", "seconds", "weight"]
    table = pd.DataFrame(rows, columns=columns)
    print("  agrees by decision", shares(table, "decision", "right"))
    print("  agrees by announcement", shares(table, "announced", "right"))
    print(f"  asks {np.average(table.asked, weights=table.weight):.0%} of the form", end=" ")
    print(f"({shares(table, 'decision', 'asked')}); {table.seconds.median() * 1e3:.0f} ms a turn")


def rescored(task, fact, shared, decision):
    """The confidence with the 100 nearest held-out rows, found without Counterfoil."""
    others = task.test.drop(index=fact.name)
    if shared:
        space = encoder().fit(others[shared])
        index = NearestNeighbors(n_neighbors=100).fit(space.transform(others[shared]))
        near = index.kneighbors(space.transform(task.test.loc[[fact.name], shared]))[1][0]
        others = others.iloc[near]
    return np.mean(task.decide(others.assign(**fact[shared].to_dict())) == decision)


def suffices(task, fact, shared, decision):
    w = task.explainer.withhold(fact[list(shared)])
    return w.outcome == decision and w.confidence >= CONFIDENCE


def minimize(task, each):
    sizes, rows = [], []

    def counted(frame):
        sizes.append(len(frame))
        return task.model.predict_proba(frame)

    counting = cf.Explainer(counted, task.train, policy=task.policy)
    for fact, decision, weight in task.people(each):
        least, seconds = timed(task.explainer.minimize, fact, CONFIDENCE)
        towards = task.explainer.attributions(fact, outcome=decision, background=100)
        row = {"decision": decision, "weight": weight, "size": len(least.shared)}
        for name, key in (("signed", towards), ("absolute", towards.abs())):
            order = list(key.sort_values(ascending=False).index)
            prefixes = (order[:k] for k in range(len(order) + 1))
            row[name] = next(len(s) for s in prefixes if suffices(task, fact, s, decision))
        row["rescored"] = rescored(task, fact, least.shared, decision)
        rows.append(row | {"seconds": seconds})
        sizes.clear()
        counting.minimize(fact, CONFIDENCE)
        rows[-1] |= {"calls": len(sizes), "rows": sum(sizes)}
    table = pd.DataFrame(rows)
    print("  rescored", shares(table, "decision", "rescored"))
    means = table[["size", "signed", "absolute"]].mean()
    print("  mean size, and in SHAP order:", means.round(2).to_dict())
    print("  medians:", table[["calls", "rows", "seconds"]].median().round(2).to_dict())


def smallest(task, each):
    """Brute force, on the twelve first features at most."""
    found, best = [], []
    for fact, decision, _ in task.people(each // 2):
        names = list(fact.index[:12])
        size = len(task.explainer.minimize(fact, CONFIDENCE, refuse=fact.index[12:]).shared)
        if not suffices(task, fact, names, decision):
            continue
        subsets = (s for k in range(size) for s in combinations(names, k))
        found.append(size)
        best.append(next((len(s) for s in subsets if suffices(task, fact, s, decision)), size))
    print(f"  {np.mean(found):.2f} against {np.mean(best):.2f} features, for {len(best)} people")


def attributions(task, each):
    """Where there are ten features, against the definition, on a sample of 300 rows."""
    facts = [fact for fact, _, _ in task.people(each // 10)]
    print(f"  {np.median([timed(task.explainer.attributions, f)[1] for f in facts]):.2f} s")
    if (count := task.train.shape[1]) > 10:
        return
    sample, codes, errors = task.train.iloc[:300], np.arange(2**count), []
    explainer = cf.Explainer(task.model, sample, policy=task.policy)
    members = codes[:, None] >> np.arange(count) & 1 == 1
    weights = 1 / (count * comb(count - 1, np.minimum(members.sum(axis=1), count - 1)))
    for fact in facts:
        rows = pd.concat([sample] * len(codes), ignore_index=True)
        for name, is_own in zip(sample, members.T, strict=True):
            rows.loc[is_own.repeat(len(sample)), name] = fact[name]
        worth = task.model.predict_proba(rows)[:, 1].reshape(len(codes), -1).mean(axis=1)
        exact = np.array([weights @ (worth[codes | 1 << j] - worth) for j in range(count)])
        errors.append((explainer.attributions(fact) - exact).abs().sum() / np.abs(exact).sum())
    print(f"  off by at most {max(errors):.3%}, for {len(errors)} people")


def foils(task, each):
    """With a random quarter withheld. Does a foil hold for the person's true values?"""
    rng, rows = np.random.default_rng(0), []
    for fact, decision, _ in task.people(each // 2):
        shared = fact[rng.random(len(fact)) > 0.25]
        result, seconds = timed(task.explainer.explain_withholding, shared, target=1 - decision)
        row = {"found": result.found, "seconds": seconds}
        if result.found:
            changed = task.test.loc[[fact.name]].assign(**result.foils.iloc[0].to_dict())
            row |= {"claimed": result.options[0].confidence}
            row |= {"held": float(task.decide(changed)[0] != decision)}
        rows.append(row)
    print(" ", pd.DataFrame(rows).mean().round(3).to_dict(), f"for {len(rows)} people")


def reasons(task, each):
    """For people with the negative decision, against attributions with a million model rows."""
    warnings.simplefilter("ignore", ProtectedReasonWarning)
    seconds = timed(task.explainer.reasons, task.test.sample(2_000, replace=True, random_state=0))[
        1
    ]
    facts = task.test[task.decided == 0].iloc[: 2 * each]
    reseeded = cf.Explainer(task.model, task.train, policy=task.policy, seed=1)
    found, again = (
        [[reason.feature for reason in own] for own in explainer.reasons(facts)]
        for explainer in (task.explainer, reseeded)
    )
    rows = []
    for (_, fact), own, other in zip(facts.iterrows(), found, again, strict=True):
        values = task.explainer.attributions(fact, outcome=0, budget=1_000_000)
        top = list(values[values > 1e-9].nlargest(4).index)
        rows.append((set(own) == set(top), own == top, own[:1] == top[:1], own[:3] == other[:3]))
    table = pd.DataFrame(rows, columns=["same four", "same order", "same first", "other seed"])
    print(
        f"  10,000 rows, from 2,000: {5 * seconds:.0f} s; of {len(table)}:", table.sum().to_dict()
    )


def shap_times(task, each):
    import shap

    facts = task.test.sample(500, replace=True, random_state=0)
    codes = pd.concat([task.train.iloc[:100], facts.iloc[:30]], ignore_index=True)

    def by_codes(matrix):  # shap needs numbers, so a cell is the number of the row that holds it
        cells = {n: codes[n].array[matrix[:, j].astype(int)] for j, n in enumerate(codes)}
        return task.model.predict_proba(pd.DataFrame(cells))[:, 1]

    firsts = {n: codes.groupby(n, dropna=False)[n].transform(lambda s: s.index[0]) for n in codes}
    matrix = pd.DataFrame(firsts).to_numpy(float)
    general = shap.Explainer(by_codes, matrix[:100])
    general(matrix[100:102], silent=True)  # compiles
    seconds = timed(general, matrix[110:], silent=True)[1] * 10_000 / 20
    print(f"  shap's {type(general).__name__}, from 20 rows: {seconds:.0f} s")
    if isinstance(task.model[-1], LGBMClassifier):
        prepare = task.model[:-1].transform
        trees = shap.TreeExplainer(task.model[-1], prepare(task.train.iloc[:100]))
        seconds = timed(trees.shap_values, prepare(facts.iloc[:500]), check_additivity=False)[1]
        print(f"  shap's TreeExplainer, from 500 rows: {seconds * 20:.0f} s")


def main():
    every = withhold, rare, interview, minimize, smallest, attributions, foils, reasons, shap_times
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--sets", nargs="+", default=["health", "adult", "heloc"])
    parser.add_argument("--model", choices=["boosting", "forest", "linear", "network"])
    parser.add_argument("--each", type=int, default=50, help="scales the people per decision")
    options = parser.parse_args()
    for name in options.sets:
        task = load(options.folder, name, options.model)
        for part in options.parts:
            print(f"{name}: {part}")
            parts[part](task, options.each)


if __name__ == "__main__":
    main()
