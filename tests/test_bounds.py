"""Compiled code checks no index, so a wrong one would go unseen in every other test."""

import os
import subprocess
import sys
from pathlib import Path

SEARCHES = """
import numpy as np, pandas as pd, counterfoil as cf
from lightgbm import LGBMClassifier
from support import fit_pipeline, make_loans, merit

rng, loans = np.random.default_rng(0), make_loans()
spiky = merit(loans) + 3 * np.sin(loans["debt"] / 300) + rng.normal(size=len(loans)) > 1
model = fit_pipeline(loans, spiky, LGBMClassifier(verbose=-1, n_jobs=1))
explainer, facts = cf.Explainer(model, loans), loans[~model.predict(loans)]
locks = {name: {"immutable": True} for name in loans.columns.drop("home")}
for n, preferences in [
    (2, {}),
    (10, {"realism": 3}),
    (3, {"robustness": 0.2, "max_changes": 2, "rules": ["change(age) >= change(job_years)"]}),
    (1, {"features": locks}),
    (1, {"realism": 0, "sparsity": 0}),
]:
    assert explainer.explain_many(facts[:60], n=n, preferences=preferences).found.any()

wide = pd.DataFrame(rng.normal(size=(300, 3)) @ rng.normal(size=(3, 120))).round(2)
explainer = cf.Explainer(lambda rows: rows.sum(axis=1) > 20, wide)
assert explainer.explain_many(wide[:6], n=3).found.any()
"""


def test_no_search_leaves_its_arrays(tmp_path):
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    command, folder = [sys.executable, "-c", SEARCHES], Path(__file__).parent
    done = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
