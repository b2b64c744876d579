"""Cases of nobody, to try the page with: each value is drawn on its own, from common ones."""

import numpy as np
import pandas as pd

from counterfoil._arrays import Floats
from counterfoil.errors import CounterfoilError
from counterfoil.explainer import Explainer, core_of
from counterfoil.results.population import spread
from counterfoil.search import Engine
from counterfoil.service.form import with_dummies
from counterfoil.service.questions import Case, Values
from counterfoil.table import MIN_ROWS, Category, Column, Date, Sample, changed

_DRAWS = 200


def made_up_cases(explainer: Explainer) -> list[Case]:
    """The most typical that lack the favourable outcome come first. None, if the model fails."""
    schema, engine = explainer.schema, core_of(explainer).engine
    facts, decision = _facts(engine), engine.oracle.decision
    if not facts:
        return []
    try:
        records = schema.read([with_dummies(schema, fact) for fact in facts])
        answers = explainer.decide(records)
    except CounterfoilError:
        return []
    is_there = np.array([decision.wanted(k) == k for k in answers.decided])
    other = next((str(v) for k, v in enumerate(decision.labels) if k != decision.favourable), None)
    return [
        Case(fact=facts[i], target=other if is_there[i] and not decision.order else None)
        for i in np.argsort(is_there, kind="stable")
        if np.isfinite(answers.scores[i]).all()
    ]


def _facts(engine: Engine) -> list[Values]:
    """The most typical first. They keep the policy's rules, unless none does."""
    rng, constraints, columns = np.random.default_rng(0), engine.base, engine.sample.schema.columns
    rows = np.column_stack([_drawn(engine.sample, j, rng) for j in range(len(columns))])
    rows = pd.DataFrame(rows).drop_duplicates().to_numpy().copy()
    constraints.calculate(rows)
    # By chance, and above all where there are only categories, a draw can be a real person's row.
    twins = np.array([(~changed(engine.sample.matrix, row)).all(axis=1).sum() for row in rows])
    rows = rows[(twins == 0) | (twins >= MIN_ROWS)]
    if not len(rows):
        return []
    rows = rows[np.argsort(-engine.coherence.typicality(rows))]
    each = zip(rows, map(constraints.around, rows), strict=True)
    legal = [row for row, moves in each if not constraints.violations(moves, moves.fact).rules]
    return [
        {column.name: _value(column, code) for column, code in zip(columns, row, strict=True)}
        for row in legal or rows
    ]


def _drawn(sample: Sample, j: int, rng: np.random.Generator) -> Floats:
    """A bar's middle may be impossible, like a term of 48 months, so common values come first."""
    column, known = sample.schema.columns[j], sample.matrix[:, j]
    values, shares, _ = spread(sample, j)
    if not isinstance(column, Category):
        distinct, counts = np.unique(known[known == known], return_counts=True)
        if counts[is_common := counts >= MIN_ROWS].sum() > counts.sum() / 2:
            values, shares = distinct[is_common], counts[is_common].astype(float)
        values = np.array([round(v) if column.whole else float(f"{v:.4g}") for v in values])
    if not shares.any():
        return np.full(_DRAWS, np.nan)
    odds = shares**2  # as common values are likelier to go together
    return np.asarray(rng.choice(values, _DRAWS, p=odds / odds.sum()), float)


def _value(column: Column, code: float) -> bool | float | str | None:
    if isinstance(column, Category) and not column.levels:
        return "0"
    if code != code:
        return getattr(column, "gap", None)
    return str(column.value(code)) if isinstance(column, Date) else column.value(code)
