"""One kernel per column, and its automatic bandwidth.

    gaussian          exp(-(d/h)^2 / 2) / (h sqrt(2 pi))
    exponential       exp(-|d|/h) / (2 h)
    wang-ryzin        1 - l if d = 0, else (1 - l) l^|d| / 2
    aitchison-aitken  1 - l if d = 0, else l / (c - 1), for c levels

Missing is a state of its own. In a column that has it, a row keeps its state (known or missing)
with probability 1 - m and switches with m; a missing value that becomes known is spread evenly.
"""

from math import exp, log, pi, sqrt
from typing import NamedTuple

import numpy as np

from counterfoil.errors import SettingsError
from counterfoil.settings import Feature
from counterfoil.table import Category, Sample

GAUSSIAN = -1.0  # in place of a slope, which is never negative
_NEVER = -700.0  # stands for log(0), so that densities stay finite


class Kernel(NamedTuple):
    """Any of the kernels in log space, on values shifted by `centre` and divided by `unit`."""

    centre: float
    unit: float
    same: float  # at d = 0
    other: float  # elsewhere, less `slope * |d|`; or less d^2, where the slope is GAUSSIAN
    slope: float
    filled: float = 0.0  # the query is known and the sample's value missing
    emptied: float = 0.0  # the other way round
    both_missing: float = 0.0


def smoothing(sample: Sample, rows: int) -> float:
    """Scott's factor n^(-1/(d+4)), for the effective size of the first `rows` rows."""
    weights = sample.weights[:rows]
    return float((weights.sum() ** 2 / (weights**2).sum()) ** (-1 / (sample.matrix.shape[1] + 4)))


def choose(sample: Sample, j: int, feature: Feature, factor: float) -> tuple[str, float]:
    """The kernel of column `j` and its h or lambda: the policy's, else automatic."""
    column = sample.schema.columns[j]
    if isinstance(column, Category):
        fitting = ["wang-ryzin", "aitchison-aitken"] if column.ordered else ["aitchison-aitken"]
    else:
        fitting = ["gaussian", "exponential", *(["wang-ryzin"] if column.whole else [])]
    name = feature.kernel or fitting[0]
    if name not in fitting:
        raise SettingsError(
            f"features.{column.name}.kernel: {name!r} does not fit. Use {' or '.join(fitting)}."
        )
    is_smooth = name in ("gaussian", "exponential")
    if (bandwidth := feature.bandwidth) is not None:
        if not (bandwidth > 0 if is_smooth else bandwidth < 1):
            needed = "above 0" if is_smooth else "from 0 to below 1"
            raise SettingsError(
                f"The bandwidth of {column.name!r} must be {needed}, not {bandwidth}."
            )
        return name, bandwidth
    if is_smooth:
        return name, 1.06 * factor * sample.profiles[j].spread
    most = min(factor**2, 0.9)
    if name == "wang-ryzin":
        return name, most / 2
    others = exp(-2 / (1.06 * factor) ** 2) * (_levels(sample, j) - 1)  # like 2 deviations apart
    return name, min(others / (1 + others), most)


def kernel_of(sample: Sample, j: int, feature: Feature, factor: float) -> Kernel:
    name, bandwidth = choose(sample, j, feature, factor)
    profile, levels = sample.profiles[j], _levels(sample, j)
    if name == "gaussian":
        peak = -log(bandwidth * sqrt(2 * pi))
        kernel = Kernel(profile.median, bandwidth * sqrt(2), peak, peak, GAUSSIAN)
    elif name == "exponential":
        kernel = Kernel(profile.median, bandwidth, -log(2 * bandwidth), -log(2 * bandwidth), 1.0)
    elif name == "wang-ryzin":
        stay = log(1 - bandwidth)
        kernel = Kernel(round(profile.median), 1.0, stay, stay - log(2), -_log(bandwidth))
    else:  # the unit keeps the codes of many levels small, and exact
        kernel = Kernel(0.0, 1024.0, log(1 - bandwidth), _log(bandwidth / max(levels - 1, 1)), 0.0)
    if not np.isnan(sample.matrix[:, j]).any():
        return kernel  # a query's missing value then leaves the column out
    switch = min(factor**2, 1) / 4
    extent = (
        levels if sample.schema.is_category[j] else max(profile.high - profile.low, profile.spread)
    )
    return kernel._replace(
        same=kernel.same + log(1 - switch),
        other=kernel.other + log(1 - switch),
        filled=log(switch / extent),
        emptied=log(switch),
        both_missing=log(1 - switch),
    )


def _levels(sample: Sample, j: int) -> int:
    column = sample.schema.columns[j]
    if not isinstance(column, Category):
        return 1
    return max(len(column.levels) + int((sample.matrix[:, j] == len(column.levels)).any()), 1)


def _log(x: float) -> float:
    return log(x) if x > 0 else _NEVER
