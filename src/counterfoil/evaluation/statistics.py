"""The paper's two tests. Both are two-sided."""

import numpy as np
from scipy import stats

from counterfoil._arrays import Floats


def paired(a: Floats, b: Floats) -> dict[str, float]:
    """How often `a` is the larger and the smaller, and Wilcoxon's signed-rank test."""
    differences = np.round(a - b, 9)  # round-off must not break a tie
    if not len(differences):
        return {"pairs": 0, "larger": np.nan, "smaller": np.nan, "p": np.nan}
    return {
        "pairs": len(differences),
        "larger": float(np.mean(differences > 0)),
        "smaller": float(np.mean(differences < 0)),
        "p": float(stats.wilcoxon(differences).pvalue) if differences.any() else 1.0,
    }


def unpaired(a: Floats, b: Floats) -> dict[str, float]:
    """The Mann-Whitney U test. Its effect size is the chance that `a` is larger, ties as half."""
    if not (len(a) and len(b)):
        return {"effect_size": np.nan, "p": np.nan}
    test = stats.mannwhitneyu(a, b)
    return {"effect_size": float(test.statistic / len(a) / len(b)), "p": float(test.pvalue)}


def spell_p(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"
