"""Which issued foils still hold, under a retrained model, a new cut-off or new limits."""

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from counterfoil.batch.partition import beside, decide, sift
from counterfoil.errors import CounterfoilError
from counterfoil.explainer import Explainer
from counterfoil.files.cells import as_written
from counterfoil.files.issued import Issued, read_issued
from counterfoil.model import Goal, Target
from counterfoil.results.flat import ERROR, stamp
from counterfoil.results.targets import read_target, target_text
from counterfoil.settings.policy import FEATURE_LIMITS
from counterfoil.table import Records

HOLDS, LOST = "holds", "lost"


def recheck(
    explainer: Explainer, results: Path, target: Target | None = None, decimal: str | None = None
) -> Iterator[pd.DataFrame]:
    """In parts, a row for each foil in the output of `explain`. By default its own target holds."""
    schema, _, model, _, context = explainer.internals
    decision, limits = context.decision, _Limits(explainer)
    wanted = cache(lambda text: target or read_target(text, decision))
    outcome = "string" if decision.labels else "float64"
    dtypes = {"status": "string", "target": "string", "outcome": outcome, "score": "float64"}
    dtypes["reason"] = "string"

    for (foils, others, problems), issued in read_issued(results, schema, model, decimal):
        about, verdicts = dict(zip(others.index, issued, strict=True)), {}
        for index, answers in sift(lambda rows: decide(explainer, rows), foils, problems):
            records = schema.read(foils.loc[index])
            for i, number in enumerate(index):
                answer, aim = answers.take(slice(i, i + 1)), wanted(about[number].target)
                try:
                    breach = limits.breach(records, i, about[number].before)
                except CounterfoilError as error:
                    problems[number] = str(error)
                    continue
                goal = Goal.of(aim, decision, answer)
                verdicts[number] = {
                    "status": HOLDS if goal.is_met(answer)[0] and not breach else LOST,
                    "target": target_text(aim),
                    "outcome": decision.outcome(answer),
                    "score": decision.score(answer, goal.column),
                    "reason": breach,
                }
        verdicts |= {n: {"status": ERROR, "reason": why} for n, why in problems.items()}
        table = pd.DataFrame([verdicts[number] for number in about], None, [*dtypes], object)
        yield _headed(table.astype(dtypes).assign(**stamp(context)), issued)


def _headed(verdicts: pd.DataFrame, issued: list[Issued]) -> pd.DataFrame:
    """Each verdict after its fact's number and own columns, and its foil's rank."""

    def texts(values: Any) -> Any:
        return pd.array([*map(as_written, values)], "string")

    verdicts.insert(0, "foil", texts(foil.rank for foil in issued))
    own = {name: texts(foil.columns.get(name) for foil in issued) for name in issued[0].columns}
    return beside(pd.DataFrame(own, verdicts.index), verdicts, texts(foil.row for foil in issued))


class _Limits:
    """Those that the policy states. A foil is not lost for lying outside a newer sample."""

    def __init__(self, explainer: Explainer) -> None:
        engine, self._policy = explainer.internals.engine, explainer.policy
        self._space = engine.space(engine.settings)
        features = self._policy.given().get("features", {})
        self._limited = {name for name, keys in features.items() if keys.keys() & FEATURE_LIMITS}

    def breach(self, foils: Records, i: int, before: Mapping[str, Any]) -> str | None:
        """Why the policy does not allow foil `i`, whose changed features were as `before`."""
        policy, names = self._policy, foils.schema.names
        changes = sum(not policy.feature(name).derived for name in before)
        if policy.max_changes and changes > policy.max_changes:
            return f"It has {changes} changes, and the policy allows {policy.max_changes}."
        if not (policy.rules or self._limited & before.keys()):
            return None
        fact = foils.take([i]).edited(before).matrix[0]
        beyond, broken = self._space.violations(self._space.around(fact), foils.matrix[i])
        if barred := [names[j] for j in beyond if names[j] in self._limited]:
            return f"The policy does not allow this change of {', '.join(barred)}."
        return f"It breaks the rule {broken[0]!r}." if broken else None
