"""Section 4.3 of Förster et al., "Capturing Users' Reality", on public house prices.

python benchmarks/reproduce.py DATA_FOLDER germany|melbourne [--facts 1000] [--report FILE.html]
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import counterfoil as cf

BANDS = 8
PARAMETERS = 50_000
SECOND_LAYER = 64
# The nearest that each data set has to the variables of the paper's Table 1: numbers, categories
COLUMNS = {
    "germany": (
        ["Year_built", "Living_space", "Rooms", "Floors", "Lot", "Garages"],
        ["Type", "Heating", "Condition", "Furnishing_quality", "State", "City"],
    ),
    "melbourne": (
        ["YearBuilt", "BuildingArea", "Rooms", "Bathroom", "Landsize", "Car", "Distance"],
        ["Type", "Regionname", "CouncilArea", "Suburb"],
    ),
}


def read(folder, name):
    """The houses that have a price, with their missing values, and eight bands of equal size."""
    rows = pd.read_csv(folder / f"houses_{name}.csv.gz").query("Price > 0")
    numbers, categories = COLUMNS[name]
    return rows[numbers + categories], pd.qcut(rows["Price"], BANDS, labels=False)


def train(rows, bands, name):
    numbers, categories = COLUMNS[name]
    scaling = make_pipeline(
        SimpleImputer(strategy="median", add_indicator=True),
        FunctionTransformer(np.log1p),
        StandardScaler(),
    )
    encoder = make_column_transformer(
        (scaling, numbers),
        (OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=5), categories),
    )
    inputs = encoder.fit_transform(rows).shape[1]
    layers = round(PARAMETERS / (inputs + SECOND_LAYER)), SECOND_LAYER
    network = MLPClassifier(layers, early_stopping=True, n_iter_no_change=5, random_state=0)
    return make_pipeline(encoder, network).fit(rows, bands)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("name", choices=COLUMNS)
    parser.add_argument("--facts", type=int, default=1_000)
    parser.add_argument("--report", type=Path)
    arguments = parser.parse_args()

    rows, bands = read(arguments.folder, arguments.name)
    known, test, known_bands, true = train_test_split(rows, bands, test_size=0.2, random_state=0)
    model = train(known, known_bands, arguments.name)
    size = sum(weights.size for weights in [*model[-1].coefs_, *model[-1].intercepts_])
    given = model.predict(test)
    print(
        f"{len(known):,} houses to train and {len(test):,} to test. {size:,} parameters. Accuracy "
        f"{np.mean(given == true):.1%}, or {np.mean(abs(given - true) <= 1):.1%} within one band.\n"
    )

    # The paper does not say how it chose the target, and its one example is not the next band.
    facts = test.iloc[: arguments.facts]
    shifts = np.random.default_rng(0).integers(1, BANDS, len(facts))
    targets = (given[: len(facts)] + shifts) % BANDS
    result = cf.evaluate(cf.Explainer(model, known, policy={"assume": False}), facts, targets)
    print(f"{result}\n\nProcessor time in all: {time.process_time():.0f} s")
    if arguments.report:
        arguments.report.write_text(result.to_html(), encoding="utf-8")


if __name__ == "__main__":
    main()
