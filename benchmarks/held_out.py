"""Models on public data, with the 40% of rows that they were not trained on."""

import time
from dataclasses import dataclass

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import counterfoil as cf

DATA_SETS = {
    "health": "Stroke (health)",
    "adult": "Adult",
    "german_credit": "German credit",
    "heloc": "HELOC",
}
MODELS = {
    "boosting": "LightGBM",
    "forest": "random forest",
    "linear": "logistic regression",
    "network": "neural network",
}


def encoder():
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    return make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )


@dataclass
class Task:
    name: str
    kind: str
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
    kind = kind or usual
    model = make_pipeline(encoder(), models[kind]).fit(train, known)
    flagged = np.quantile(model.predict_proba(test)[:, 1], 0.96)
    return Task(name, kind, model, train, test, float(flagged) if name == "health" else 0.5)


def timed(call, *args, **keywords):
    start = time.process_time()
    return call(*args, **keywords), time.process_time() - start


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def print_head(*cells):
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))
