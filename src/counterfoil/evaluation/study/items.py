"""What the participants are shown: facts, their two foils, and real and fake rows as controls."""

from collections.abc import Mapping
from math import floor, log10
from typing import Any

import numpy as np

from counterfoil._arrays import Floats, Ints
from counterfoil.errors import DataError, SettingsError
from counterfoil.explainer import Explainer
from counterfoil.model import Target, as_targets
from counterfoil.results import Explanation
from counterfoil.results.wording import Wording
from counterfoil.search import Method
from counterfoil.table import Category, Number, Records, Sample, changed

FEWEST_FACTS = 10  # a participant rates ten items, and no two of the same fact
_TRIES = 5  # facts that are explained at most, per fact of the study
_TEXTS = ("title", "welcome", "progress", "single", "pair", "given", "alternative", "thanks")
_SCALES = {  # each question's points, by their name in the message catalogue
    "realism": "realism",
    "typicality": "typicality",
    "suitability": "agreement",
    "sparseness": "agreement",
}


def draw_items(
    explainer: Explainer,
    facts: Any,
    target: Any = None,
    *,
    count: int = 51,
    where: Mapping[str, Any] | None = None,
    artifact: str | Method = "foerster",
    seed: int = 0,
) -> dict[str, Any]:
    """The survey's content, as plain data in the policy's language.

    Args:
        explainer: Holds the model, the sample and the policy.
        facts: The rows from which the study's facts are drawn.
        target: As for `explain_many`.
        count: How many facts, and how many items of each of the four sets.
        where: Values that all items have, such as {"State": "Bayern"}.
        artifact: The method under test. The BENCHMARK is "wachter".
        seed: Of the draw.

    Returns:
        The texts, questions, facts and items, for `write_project`.

    Raises:
        SettingsError: `count` is below 10, or `where` names something other than a category.
        DataError: Too few facts get a foil from both methods, or too few rows fit `where`.
    """
    if count < FEWEST_FACTS:
        raise SettingsError(f"A study needs at least {FEWEST_FACTS} facts, not {count}.")
    sample, rng = explainer.sample, np.random.default_rng(seed)
    records, region = sample.schema.read(facts), _region(sample, where or {})
    targets = as_targets(target, len(records))
    pool = rng.permutation(_within(records.matrix, region))[: _TRIES * count]
    locks = {
        name: {"immutable": True}
        for name in (sample.schema.names[j] for j in region)
        if not explainer.policy.feature(name).immutable
    }
    pairs: list[tuple[Explanation, Explanation]] = []
    while len(pairs) < count and len(pool):
        some, pool = np.split(pool, [count - len(pairs)])
        pairs += _pairs(explainer, records.take(some), [targets[i] for i in some], artifact, locks)
    others = _within(sample.matrix, region)
    if min(len(pairs), len(others)) < count:
        raise DataError(
            f"The study needs {count} facts, but only {len(pairs)} got a foil from both methods, "
            f"and the sample has {len(others):,} rows that fit. Give more rows, widen the region "
            "or ask for fewer facts."
        )
    chances = sample.weights[others] / sample.weights[others].sum()
    real = sample.matrix[rng.choice(others, count, replace=False, p=chances)]
    fake = np.take_along_axis(sample.matrix, rng.choice(others, real.shape, p=chances), axis=0)

    words = pairs[0][0].narrator.words
    card, items, given = _Card(sample, words), [], []
    for number, (ours, theirs) in enumerate(pairs):
        outcome = words.outcome(ours.fact.outcome, quoted=False)
        given.append({"values": card.values(ours.finding.fact.row), "outcome": outcome})
        for name, explanation in (("ARTIFACT", ours), ("BENCHMARK", theirs)):
            values = card.values(explanation.finding.foils[0].point.row)
            outcome = words.outcome(explanation.options[0].outcome, quoted=False)
            items.append({"set": name, "fact": number, "values": values, "outcome": outcome})
        for name, rows in (("REAL", real), ("FAKE", fake)):
            items.append({"set": name, "fact": number, "values": card.values(rows[number])})
    return {
        "language": words.language,
        **_texts(words),
        "labels": card.labels,
        "facts": given,
        "items": items,
    }


def _region(sample: Sample, where: Mapping[str, Any]) -> dict[int, float]:
    region = {}
    for name, value in where.items():
        column = sample.schema.columns[j := sample.schema.position(str(name), "where")]
        if not isinstance(column, Category):
            raise SettingsError(
                f'where: {name!r} holds no categories. Give it kind = "category" in the policy.'
            )
        region[j] = column.code(value, "where")
    return region


def _within(rows: Floats, region: Mapping[int, float]) -> Ints:
    return np.flatnonzero(~changed(rows[:, list(region)], np.array([*region.values()])).any(axis=1))


def _pairs(
    explainer: Explainer,
    records: Records,
    targets: list[Target],
    artifact: str | Method,
    locks: dict[str, Any],
) -> list[tuple[Explanation, Explanation]]:
    facts = records.for_user(records.matrix, np.arange(len(records)))
    ours, theirs = (
        explainer.explain_many(facts, targets, method=method, preferences={"features": locks})
        for method in (artifact, "wachter")
    )
    return [(a, b) for a, b in zip(ours, theirs, strict=True) if a.found and b.found]


def _texts(words: Wording) -> dict[str, Any]:
    texts = {key: words.say(f"study_{key}") for key in _TEXTS} | {"outcome": words.outcome_name()}
    questions = {
        key: {
            "label": words.say(f"study_{key}"),
            "points": words.say(f"study_{scale}_points").split("|"),
        }
        for key, scale in _SCALES.items()
    }
    return {"texts": texts, "questions": questions}


class _Card:
    """Writes every row alike, so that no one can tell a foil by its digits. Names no rare value."""

    def __init__(self, sample: Sample, words: Wording) -> None:
        columns, self._words = sample.schema.columns, words
        self._columns = {j: c for j, c in enumerate(columns) if getattr(c, "levels", True)}
        self._decimals = {
            j: _usual_decimals(sample.matrix[:, j], sample.profiles[j].scale)
            for j, column in self._columns.items()
            if isinstance(column, Number)
        }
        self.labels = [words.title(column.name) for column in self._columns.values()]

    def values(self, row: Floats) -> list[str]:
        values = []
        for j, column in self._columns.items():
            step = self._words.policy.feature(column.name).step
            code = np.rint(row[j] / step) * step if step else row[j]
            code = round(code, 9 if step else self._decimals.get(j, 9))
            if isinstance(column, Category) and code == code and code not in column.offered:
                values.append(self._words.say("study_other"))
            else:
                values.append(self._words.value(column.name, column.value(code), quoted=False))
        return values


def _usual_decimals(values: Floats, scale: float) -> int:
    """The fewest that spell most real values, else enough for a tenth of a typical change."""
    known, enough = values[values == values], max(1 - floor(log10(scale)), 0)
    exact = (d for d in range(enough) if 2 * (np.round(known, d) == known).sum() > len(known))
    return next(exact, enough)
