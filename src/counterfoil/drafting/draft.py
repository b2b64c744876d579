"""Drafts a commented policy from a sample."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import tomlkit

from counterfoil.audit.rewards import rewards
from counterfoil.errors import ModelError, SettingsError, suggest
from counterfoil.explainer import Explainer, core_of
from counterfoil.model import BlackBox, Target, schema_for
from counterfoil.results import Batch
from counterfoil.search import Engine
from counterfoil.settings import Feature, Policy, assumption
from counterfoil.settings.assumptions import LONGEST_WAIT
from counterfoil.settings.readings import Reading
from counterfoil.table import (
    Category,
    Column,
    Date,
    OneHot,
    Profile,
    Sample,
    draw,
    infer_schema,
)
from counterfoil.table.glances import glances
from counterfoil.table.identities import with_identities

_HEAD = """\
# A policy drafted from {rows:,} rows. Review every line: it knows the data, not the world.
# Lines that begin with "# " are remarks or offers. Remove the sign to accept an offer.
# A feature with "past = true" explains in hindsight, and is never advice.

realism = 1.0    # 0 gives the closest foil, however odd
sparsity = 1.0   # how much it matters that few features change
diversity = 1.0  # how different several foils should be
longest_wait = "{wait}"  # the most time that an option may ask for
# max_changes = 3
# adjustable = ["features.*.weight", "features.*.immutable", "diversity"]  # all that users may set
"""
_MISSING_WORDS = {"unknown", "missing", "n/a", "na", "?", "-", "no information", "not specified"}
_MISSING_WORDS |= {"unbekannt", "keine angabe"}
_EFFECTS = {
    "clock": "all clocks move together",
    "lapses_after": "it is 0 after this wait",
    "direction": "more of it is no advice",
    "allowed": "taking it up is no advice",
    "forbid": "nobody is told to have had it",
    "protected": "it is reported among the reasons",
}
_MOST_RULES = 20
_TRIED, _MOST_OUTCOMES, _MOST_ADVICE = 200, 8, 8  # rows, targets, and lines for each
_MOST_LISTED = 30  # values of a category


def draft_policy(data: Any, ignore: Collection[str] = (), model: Any = None) -> str:
    """TOML that loads as it is. It names no category that fewer than 5 rows have.

    The `model` tells which columns are features, which numbers are codes, and its outcomes.
    """
    table, weights = draw(data, None, np.random.default_rng(0))
    if absent := [name for name in ignore if name not in table.cells]:
        hint = suggest(absent[0], table.cells)
        raise SettingsError(f"There is no column {absent[0]!r} to ignore. {hint}")
    box = None if model is None else BlackBox(model)
    policy = Policy(features={name: Feature(ignore=True) for name in ignore})
    try:
        schema = schema_for(table, box, policy) if box else infer_schema(table, policy)
    except ModelError:  # a draft is of use even while the model does not answer
        assert box is not None
        schema = infer_schema(table, policy, box.inputs(table.cells), box.categorical())
    sample = Sample.of(schema, schema.read(table).matrix, weights)
    features = zip(schema.columns, sample.profiles, strict=True)
    policy, formulas = with_identities(policy, sample.identities)
    readings = {column.name: assumption(policy, column) for column in glances(sample)}
    sections = [
        _rules(sample),
        _outcome(box),
        *([_section(name), "ignore = true"] for name in dict.fromkeys(ignore)),
        *(
            _feature(column, profile, formulas.get(column.name), readings.get(column.name))
            for column, profile in features
            if column.name not in ignore
        ),
    ]
    return "\n".join(
        [_HEAD.format(rows=len(data), wait=LONGEST_WAIT), *("\n".join([*s, ""]) for s in sections)]
    )


def advice_for_review(explainer: Explainer, rows: pd.DataFrame) -> str:
    """Comments with the commonest advice towards each outcome, as any may be the wanted one."""
    labels, rows = explainer.decision.labels, rows.sample(min(len(rows), _TRIED), random_state=0)
    targets = {_toml(label): Target(label) for label in labels[:_MOST_OUTCOMES]}
    if not labels:
        middle = float(np.median(core_of(explainer).engine.answers.scores))
        targets = {"a higher number": Target(min=middle), "a lower number": Target(max=middle)}
    lines = [
        f"The commonest advice that {len(rows):,} of the rows get under this draft. Review it, and",
        "bar what nobody should be told with `immutable`, `direction` or `allowed`.",
    ]
    for name, target in targets.items():
        batch = explainer.explain_many(rows, target)
        shares = islice(batch.summary().advice.items(), _MOST_ADVICE)
        own = [f"  {share:4.0%}  {_toml(text)}" for text, share in shares]
        own += _rewarded(core_of(explainer).engine.with_labels([target]), batch)
        lines += [f"To get {name}:", *own] if own else []
    return "".join(f"# {line}\n" for line in lines)


def _rewarded(engine: Engine, batch: Batch) -> Iterator[str]:
    """What is barred is never advised, so the advice alone hides that the model rewards it."""
    found = rewards(engine, batch.records, batch.findings)
    for barred, count in Counter(barred for own in found for barred in own).most_common():
        wins = sum(own.get(barred, False) for own in found)
        change = barred.in_words(_toml(barred.feature), _toml)
        yield f"  Barred, yet {change} would bring {count:,} rows closer, {wins:,} all the way."


def _rules(sample: Sample) -> Iterator[str]:
    yield "# Rules that hold in the data. Keep those that must always hold."
    yield "rules = ["
    for rule, _, share in sample.relations[:_MOST_RULES]:
        yield f"  # {_toml(rule)},  # holds in {share:.1%} of rows"
    yield "]"


def _outcome(box: BlackBox | None) -> Iterator[str]:
    """Neither data nor a model shows which outcome people want, so none is suggested."""
    yield "[outcome]"
    yield '# label = "Decision"  # what the model decides or predicts'
    if box and box.adapter.gives == "number":
        yield "# threshold = 0  # if the decision is a cut-off on the model's number"
        yield '# better = "?"  # "lower" or "higher": the way that people want it to go'
        return
    if (classes := box and box.classes) and len(classes) <= _MOST_LISTED:
        yield f"# Which of {_toml(classes)} do people want? Write it in place of the question mark."
    else:
        yield "# If the model only knows its outcomes as 0, 1, ...: what does each mean, in order?"
        yield '# classes = ["?", "?"]'
        yield "# Which outcome do people want? Write it in place of the question mark."
    yield '# favourable = "?"'
    if classes is None or len(classes or ()) > 2:
        yield '# order = ["?", "?", "?"]  # or all of them, worst first, to aim for the next better'
    yield "# threshold = 0.5  # if the decision is a cut-off on that outcome's probability"


def _feature(
    column: Column, profile: Profile, formula: str | None, reading: Reading | None
) -> Iterator[str]:
    yield _section(column.name)
    if isinstance(column, Category) and not column.levels:
        yield 'kind = "identifier"  # it looks like a key or free text; it is never changed'
        yield "# ignore = true  # if the model does not take it"
        return
    yield from _category(column) if isinstance(column, Category) else _number(column, profile)
    if formula:
        yield f"derived = {_toml(formula)}  # as in the sample; false lets it change on its own"
    if reading:
        yield from _assumed(reading)
    yield f"# label = {_toml(column.name.replace('_', ' '))}"


def _assumed(reading: Reading) -> Iterator[str]:
    """The first line says why, and each further one what it adds."""
    for k, (key, value) in enumerate(reading.keys.items()):
        yield f"{key} = {_toml(value)}  # {_EFFECTS[key] if k else reading.reason}"


def _category(column: Category) -> Iterator[str]:
    levels, is_dummies = (
        [column.levels[code] for code in column.offered],
        isinstance(column, OneHot),
    )
    yield "# One category in dummy columns." if is_dummies else 'kind = "category"'
    if blanks := [value for value in levels if str(value).strip().casefold() in _MISSING_WORDS]:
        yield f"missing = {_toml(blanks)}  # never proposed"
    levels = [v for v in levels if v not in blanks and isinstance(v, str | int | float)]
    if 1 < len(levels) <= _MOST_LISTED and not is_dummies:
        yield f"# order = {_toml(levels)}  # if it has one: sort it, lowest first"
    else:
        yield f"# {len(levels):,} values can be proposed."


def _number(column: Column, profile: Profile) -> Iterator[str]:
    yield "# A date." if isinstance(column, Date) else 'kind = "number"'
    if codes := list(getattr(column, "codes", ())):
        yield f"missing = {_toml(codes)}  # codes, not amounts; or else []"
    if profile.low <= profile.high:
        yield f"min = {_toml(column.value(profile.low))}"
        yield f"max = {_toml(column.value(profile.high))}"


def _section(name: str) -> str:
    return f"[features.{name if re.fullmatch(r'[A-Za-z0-9_-]+', name) else _toml(name)}]"


def _toml(value: Any) -> str:
    """A value on one line, so that a comment sign covers all of it."""
    return str(tomlkit.item(value).as_string())
