"""The analysis of section 4.4, from oTree's export."""

import re
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import pandas as pd

from counterfoil.errors import DataError
from counterfoil.evaluation.statistics import paired, spell_p, unpaired
from counterfoil.evaluation.text import as_text, spelled

SETS = ("ARTIFACT", "BENCHMARK", "REAL", "FAKE")
_POINTS = {
    "realism": range(4),
    "typicality": range(4),
    "suitability": range(1, 6),
    "sparseness": range(1, 6),
}
_FIELDS = ("item_set", "fact", *_POINTS)
_COLUMN = re.compile(rf"(?:survey\.(\d+)\.)?player\.({'|'.join(_FIELDS)})")
_NOTE = (
    "An effect size is the chance that a rating of the first set is the higher, equations counting "
    "half. Sparseness is reversed, so that 5 is the sparsest. All tests are two-sided."
)


@dataclass(frozen=True, repr=False)
class Analysis:
    """The results of a user study. Print it, or read its tables.

    Attributes:
        means: Realism and typicality by set, with the number of ratings: the paper's Table 2.
        contrasts: Mann-Whitney tests, for each of those questions and each two sets.
        pairs: Wilcoxon tests of ARTIFACT against BENCHMARK, on each fact's mean rating.
    """

    means: pd.DataFrame
    contrasts: pd.DataFrame
    pairs: pd.DataFrame

    def __repr__(self) -> str:
        formats: dict[str, Any] = dict.fromkeys([*_POINTS, *SETS, "effect_size"], "{:.2f}".format)
        formats |= dict.fromkeys(["larger", "smaller"], "{:.0%}".format)
        formats |= dict.fromkeys(["ratings", "pairs"], "{:,.0f}".format) | {"p": spell_p}
        contrasts = self.contrasts.set_axis(
            [f"{q}, {a} against {b}" for q, a, b in self.contrasts.index]
        )
        tables = {
            "Mean ratings, from 0 to 3": self.means,
            "Mann-Whitney U tests": contrasts,
            "ARTIFACT against BENCHMARK on each fact's mean rating, from 1 to 5": self.pairs,
        }
        return as_text({title: spelled(table, formats) for title, table in tables.items()}, _NOTE)


def analyse(export: pd.DataFrame) -> Analysis:
    """Analyse a study's ratings as in section 4.4 of Förster et al.

    Pages without an answer are left out, so someone who stopped early counts as far as they came.

    Args:
        export: Either of oTree's exports: that of the app "survey", or that of all apps.

    Returns:
        The mean ratings and the tests.

    Raises:
        DataError: It is no export of the study, holds no ratings, or has one off its scale.
    """
    ratings = _ratings(export)
    ratings["sparseness"] = 6 - ratings["sparseness"]  # agreeing means "too many variables"
    singles, by_set = ["realism", "typicality"], ratings.groupby("item_set")
    means = by_set[singles].mean().assign(ratings=by_set["realism"].count()).reindex(SETS)

    def of(name: str, question: str) -> Any:
        return ratings.loc[ratings["item_set"] == name, question].dropna().to_numpy()

    contrasts = {
        (question, a, b): unpaired(of(a, question), of(b, question))
        for question in singles
        for a, b in combinations(SETS, 2)
    }
    pairs = {}
    for question in ("suitability", "sparseness"):
        per_fact = ratings.groupby(["fact", "item_set"])[question].mean().unstack()
        both = per_fact.reindex(columns=SETS[:2]).dropna()
        pairs[question] = both.mean().to_dict() | paired(*both.to_numpy(float).T)
    return Analysis(means, *(pd.DataFrame.from_dict(t, orient="index") for t in (contrasts, pairs)))


def _ratings(export: pd.DataFrame) -> pd.DataFrame:
    """A row per page that was answered."""
    rounds: dict[str | None, dict[str, pd.Series]] = {}
    for name in export:
        if found := _COLUMN.fullmatch(str(name)):
            rounds.setdefault(found[1], {})[found[2]] = export[name]
    if not rounds or any(len(fields) < len(_FIELDS) for fields in rounds.values()):
        raise DataError(
            f"This is no export of the study: it needs player.{', player.'.join(_FIELDS)}. "
            "Download it from oTree's page Data."
        )
    ratings = pd.concat(map(pd.DataFrame, rounds.values()), ignore_index=True)
    ratings = ratings.dropna(subset=list(_POINTS), how="all")
    if not len(ratings):
        raise DataError("The export holds no ratings yet.")
    for question, points in _POINTS.items():
        given = ratings[question].dropna()
        if len(wrong := given[~pd.to_numeric(given, errors="coerce").isin(points)]):
            raise DataError(
                f"player.{question} holds {wrong.tolist()[0]!r}, but its scale is from "
                f"{points[0]} to {points[-1]}."
            )
    return ratings.astype(dict.fromkeys(_POINTS, float))
