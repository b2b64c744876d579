"""Method "foerster" on the Ames demo, without and with the rules in knowledge.toml.

python benchmarks/knowledge.py
"""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone

import counterfoil as cf
from counterfoil import demos
from counterfoil.demos.houses import BANDS, houses

RULES = Path(__file__).with_suffix(".toml")
BLANK = "no information"
# Ames knows every condition, so some are blanked: more of the poor ones, as sellers would.
BLANKED = {"derelict": 0.4, "needs work": 0.4, "average": 0.15, "well kept": 0.05, "mint": 0.05}


def main():
    demo, rng = demos.load("houses"), np.random.default_rng(0)
    rows, bands = houses()
    rows.loc[rng.random(len(rows)) < rows["condition"].map(BLANKED), "condition"] = BLANK
    known, facts = rows.loc[demo.data.index], rows.drop(demo.data.index)
    model = clone(demo.model).fit(known, np.take(BANDS, bands[known.index]))
    given = np.array([BANDS.index(band) for band in model.predict(facts)])
    targets = np.take(BANDS, (given + rng.integers(1, len(BANDS), len(facts))) % len(BANDS))
    rules = tomllib.loads(RULES.read_text(encoding="utf-8"))
    leaps = rules["features"]["condition"]["forbid"]

    counts, chains = {}, {}
    for name, policy in (("without", {}), ("with", rules)):
        # Counterfoil would assume the first rule by itself.
        explainer = cf.Explainer(model, known, policy=policy | {"assume": False})
        batch = explainer.explain_many(facts, targets, method="foerster")
        steps = pd.concat(e.steps for e in batch if e.found).query("feature == 'condition'")
        counts[name] = {
            "facts": len(facts),
            "foils": batch.found.sum(),
            "foils that erase the condition": (steps["to"] == BLANK).sum(),
            "steps that leap": sum([a, b] in leaps for a, b in steps[["from", "to"]].to_numpy()),
        }
        chains[name] = explainer.transitions("condition").loc["missing" if policy else BLANK]
    print(pd.DataFrame(counts), f'Transitions from "{BLANK}"', sep="\n\n")
    print(pd.DataFrame(chains).fillna(0).round(3))


if __name__ == "__main__":
    main()
