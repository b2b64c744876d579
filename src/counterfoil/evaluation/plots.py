"""The figure of an evaluation."""

from collections.abc import Mapping
from math import log
from typing import Any

import pandas as pd

from counterfoil.evaluation.measures import DENSITIES, TITLES
from counterfoil.results.plots import panels_of


def spreads(measures: Mapping[str, pd.DataFrame]) -> Any:
    """A panel per measure, with a box per method; its whiskers span 90% of the facts."""
    keys = [key for key in TITLES if any(own[key].notna().any() for own in measures.values())]
    with panels_of(len(keys) or 1, 2, (4.8, 1.0 + 0.3 * len(measures))) as (figure, panels):
        for panel, key in zip(panels, keys, strict=False):
            unit = log(10) if key in DENSITIES else 1.0
            values = [own[key].dropna().to_numpy(float) / unit for own in measures.values()]
            panel.boxplot(values, orientation="horizontal", whis=(5, 95), sym="", widths=0.6)
            panel.set_yticks(range(1, len(measures) + 1), list(measures))
            panel.invert_yaxis()
            panel.set_title(TITLES[key], weight="bold")
            if key in DENSITIES:
                panel.axvline(0, color="grey", lw=1, ls=":")
                panel.set_xlabel("log10, where 0 is the median real row")
    return figure
