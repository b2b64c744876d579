"""Americans aged 66 and over (the National Medical Expenditure Survey of 1987-88, through AER)."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from counterfoil.demos.demo import Demo, below_cut_off, dataset, logistic_model, texts


def people() -> tuple[pd.DataFrame, pd.Series]:
    """The answers in plain words, and whether each person had a stay in hospital."""
    raw = dataset("AER", "NMES1988")
    rows = pd.DataFrame(
        {
            "age": (raw["age"] * 10).round().astype(int),
            "sex": raw["gender"],
            "married": raw["married"] == "yes",
            "region": raw["region"],
            "school_years": raw["school"],
            "income": (raw["income"] * 100).round().astype(int) * 100,
            "insured": raw["insurance"] == "yes",
            "own_health": raw["health"],
            "conditions": raw["chronic"],
            "limited": raw["adl"] == "limited",
            "doctor_visits": raw["visits"],
            "clinic_visits": raw["ovisits"],
        }
    )
    return rows, raw["hospital"] > 0


def build() -> Demo:
    rows, stayed = people()
    rates = np.where(stayed, "surcharge", "standard")
    train, test, known, _ = train_test_split(rows, rates, test_size=0.2, random_state=0)
    model = logistic_model(train, known)
    policy = Path(__file__).with_suffix(".toml")
    charged, cut_off = below_cut_off(model, test, policy)
    introduction, subject = texts("health", len(train), 1 - cut_off)
    return Demo(model, train, policy, charged, ["standard"] * len(charged), introduction, subject)
