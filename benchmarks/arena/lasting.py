"""How often foils fail under other models than the one that they were found for, beside NICE's.

python benchmarks/arena/lasting.py [DATA]

With DATA it takes the arena's tasks, and else those of `others.py`.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from methods import METHODS
from others import MODELS, tasks_in
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline
from tasks import Task
from threadpoolctl import threadpool_limits

FACTS = 200
SETTINGS = {  # one that is more regularised, and one that is less
    "LGBMClassifier": [{"num_leaves": 8, "min_child_samples": 50}, {"n_estimators": 300}],
    "RandomForestClassifier": [{"min_samples_leaf": 10}, {"max_features": 0.5}],
    "LogisticRegression": [{"C": 0.01}, {"C": 100}],
    "MLPClassifier": [{"alpha": 0.1}, {"hidden_layer_sizes": (128,)}],
}


def successors(task: Task) -> dict[str, list[Pipeline]]:
    """Models that might take the place of the task's, by what has changed."""
    encoder, own = task.model[0], task.model[-1]

    def fit(model: object, some: slice | np.ndarray = slice(None)) -> Pipeline:
        pipeline = make_pipeline(clone(encoder), model)
        return pipeline.fit(task.train.iloc[some], task.labels[some])

    halves = np.array_split(np.random.default_rng(7).permutation(len(task.train)), 2)
    settings = SETTINGS[type(own).__name__]
    families = [make() for make in MODELS.values()]
    return {
        "rows": [fit(clone(own), half) for half in halves],
        "settings": [fit(clone(own).set_params(**each)) for each in settings],
        "family": [fit(model) for model in families if type(model) is not type(own)],
    }


def failures(task: Task, foils: pd.DataFrame, later: dict[str, list[Pipeline]]) -> dict[str, float]:
    """Of the foils that the task's model accepts, the share that each kind of successor fails."""
    wanted = task.wanted[task.facts.index.get_indexer(foils.index)]
    foils = foils.astype(dict.fromkeys(task.train.select_dtypes("number"), float))
    valid = task.model.predict(foils) == wanted
    return {
        kind: np.mean([(model.predict(foils) < wanted)[valid] for model in models])
        for kind, models in later.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, nargs="?")
    tasks = tasks_in(parser.parse_args().data)
    warnings.simplefilter("ignore")
    rows = {}
    for name, make in tasks.items():
        later = successors(task := make())
        for method in ("counterfoil", "nice_sparsity"):
            foils = METHODS[method](task)(task.facts.iloc[:FACTS], task.wanted[:FACTS])
            rows[name, method] = failures(task, foils, later)
    table = pd.DataFrame(rows).T
    means = table.groupby(level=1).mean()
    print(table.round(2).to_string(), means.round(2).to_string(), sep="\n\n")
    print("\nours / NICE's", (means.iloc[0] / means.iloc[1]).round(2).to_dict())


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
