"""Which issued foils still get their outcome, from a retrained model or under a new cut-off."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from counterfoil.batch.partition import beside, decide, sift
from counterfoil.explainer import Explainer
from counterfoil.files.issued import open_issued
from counterfoil.files.tables import in_chunks
from counterfoil.model import Goal, Target
from counterfoil.results.flat import ERROR, stamp
from counterfoil.results.targets import read_target, target_text

HOLDS, LOST = "holds", "lost"


def recheck(
    explainer: Explainer, results: Path, target: Target | None = None, decimal: str | None = None
) -> Iterator[pd.DataFrame]:
    """In parts, a row for each foil in the output of `explain`. By default its own target holds."""
    own, decision = explainer.internals, explainer.internals.context.decision
    wanted = cache(lambda text: target or read_target(text, decision))
    outcome = "string" if decision.labels else "float64"
    dtypes = {"status": "string", "target": "string", "outcome": outcome, "score": "float64"}
    dtypes["reason"] = "string"

    with open_issued(results, own.schema.inputs) as sheet:
        for foils, others, problems in in_chunks(sheet, results, own.schema, own.model, decimal):
            verdicts: dict[int, dict[str, Any]] = {}
            targets = others.pop("target").fillna("").to_dict()
            for index, answers in sift(lambda rows: decide(explainer, rows), foils, problems):
                for i, number in enumerate(index):
                    answer, aim = answers.take(slice(i, i + 1)), wanted(targets[number])
                    goal = Goal.of(aim, decision, answer)
                    verdicts[number] = {
                        "status": HOLDS if goal.is_met(answer)[0] else LOST,
                        "target": target_text(aim),
                        "outcome": decision.outcome(answer),
                        "score": decision.score(answer, goal.column),
                    }
            verdicts |= {n: {"status": ERROR, "reason": why} for n, why in problems.items()}
            table = pd.DataFrame(
                [*map(verdicts.get, others.index)], others.index, [*dtypes], object
            )
            yield beside(others, table.astype(dtypes).assign(**stamp(own.context)))
