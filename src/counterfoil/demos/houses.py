"""Eight price bands for houses sold in Ames, Iowa, from 2006 to 2010 (data by Dean De Cock)."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from counterfoil.demos.demo import Demo, dataset, logistic_model, texts

_CUTS = (110_000, 130_000, 145_000, 160_000, 185_000, 215_000, 270_000)
BANDS = (
    f"under ${_CUTS[0]:,}",
    *(f"${a:,} to ${b:,}" for a, b in pairwise(_CUTS)),
    f"over ${_CUTS[-1]:,}",
)

_TYPES = {
    "1Fam": "detached",
    "2fmCon": "two-family",
    "Duplex": "two-family",
    "Twnhs": "townhouse",
    "TwnhsE": "townhouse",
}
_GRADES = {"Po": "basic", "Fa": "basic", "TA": "average", "Gd": "good", "Ex": "excellent"}
_CONDITIONS = ["derelict", "needs work", "average", "well kept", "mint"]


def houses() -> tuple[pd.DataFrame, pd.Series]:
    """The houses in plain words, and the position of each one's price band."""
    ames = dataset("openintro", "ames")
    rows = pd.DataFrame(
        {
            "type": ames["Bldg.Type"].map(_TYPES),
            "neighbourhood": ames["Neighborhood"],
            "year_built": ames["Year.Built"],
            "lot_area": ames["Lot.Area"],
            "living_area": ames["area"],
            "finished_basement": (ames["BsmtFin.SF.1"] + ames["BsmtFin.SF.2"])
            .fillna(0)
            .astype(int),
            "bathrooms": ames["Full.Bath"],
            "garage": ames["Garage.Cars"].fillna(0).astype(int),
            "fireplaces": ames["Fireplaces"],
            "kitchen": ames["Kitchen.Qual"].map(_GRADES),
            "condition": pd.cut(
                ames["Overall.Cond"], [0, 2, 4, 5, 7, 10], labels=_CONDITIONS
            ).astype(str),
            "central_air": ames["Central.Air"] == "Y",
        }
    )
    return rows, pd.Series(np.digitize(ames["price"], _CUTS))


def build() -> Demo:
    rows, bands = houses()
    train, test, known, true = train_test_split(rows, bands, test_size=0.2, random_state=0)
    model = logistic_model(train, np.take(BANDS, known))
    given = np.array([BANDS.index(band) for band in model.predict(test)])
    near, can_rise = np.mean(np.abs(given - true) <= 1), given < len(BANDS) - 1
    introduction, subject = texts("houses", len(train), float(near))
    targets = [BANDS[band + 1] for band in given[can_rise]]
    policy = Path(__file__).with_suffix(".toml")
    return Demo(model, train, policy, test[can_rise], targets, introduction, subject)
