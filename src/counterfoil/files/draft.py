"""Drafts a commented policy from a sample."""

import re
from collections.abc import Collection, Iterator
from itertools import combinations, permutations
from keyword import iskeyword
from typing import Any

import numpy as np
import tomli_w

from counterfoil.errors import SettingsError, suggest
from counterfoil.moves.grid import round_numbers
from counterfoil.settings import Feature, Policy, assumption
from counterfoil.table import Category, Date, OneHot, Sample, draw, infer_schema

_HEAD = """\
# A policy drafted from {rows:,} rows. Review every line: it knows the data, not the world.
# Lines that begin with "# " are remarks or offers. Remove the sign to accept an offer.

realism = 1.0    # 0 gives the closest foil, however odd
sparsity = 1.0   # how much it matters that few features change
diversity = 1.0  # how different several foils should be
# max_changes = 3
# adjustable = ["features.*.weight", "features.*.immutable", "diversity"]  # all that users may set
"""
_OUTCOME = """\
[outcome]
# favourable = "approved"  # the model's label that people want
# threshold = 0.5          # if the decision is a cut-off on that label's probability
"""
_MISSING_WORDS = {
    "unknown",
    "missing",
    "n/a",
    "na",
    "?",
    "-",
    "no information",
    "not specified",
    "unbekannt",
    "keine angabe",
}
_MOST_RULES = 20
_MOST_NUMBERS = 40  # columns that are searched for rules
_EVIDENCE = 20  # rows that would break a rule if its columns were unrelated
_SLIPS = 0.005  # the share of rows that may break a rule, as real data has errors


def draft_policy(data: Any, ignore: Collection[str] = ()) -> str:
    """TOML that loads as it is. It names no category that fewer than 5 rows have."""
    table, weights = draw(data, None, np.random.default_rng(0))
    for name in ignore:
        if name not in table.cells:
            raise SettingsError(
                f"There is no column {name!r} to ignore. {suggest(name, table.cells)}"
            )
    schema = infer_schema(table, Policy(features={name: Feature(ignore=True) for name in ignore}))
    sample = Sample.of(schema, schema.read(table).matrix, weights)
    rules = [
        f"  # {_toml(rule)},  # holds in {share:.1%} of rows" for rule, share in _rules(sample)
    ]
    blocks = [
        _HEAD.format(rows=len(data)),
        "\n".join(
            [
                "# Rules that hold in the data. Keep those that must always hold.",
                "rules = [",
                *rules[:_MOST_RULES],
                "]\n",
            ]
        ),
        _OUTCOME,
        *(f"{_section(name)}\nignore = true\n" for name in ignore),
        *(
            "\n".join([_section(name), *_feature(sample, j), ""])
            for j, name in enumerate(schema.names)
        ),
    ]
    return "\n".join(blocks)


def _feature(sample: Sample, j: int) -> Iterator[str]:
    column, profile = sample.schema.columns[j], sample.profiles[j]
    if isinstance(column, Category) and not column.levels:
        yield 'kind = "identifier"  # its values hardly repeat; it is never changed'
        yield "# ignore = true  # if the model does not take it"
        return
    if isinstance(column, Category):
        levels = [column.levels[code] for code in column.offered]
        yield (
            "# One category in dummy columns."
            if isinstance(column, OneHot)
            else 'kind = "category"'
        )
        if blanks := [value for value in levels if str(value).strip().casefold() in _MISSING_WORDS]:
            yield f"missing = {_toml(blanks)}  # never proposed"
        levels = [v for v in levels if v not in blanks and isinstance(v, str | int | float)]
        if 1 < len(levels) <= 30 and not isinstance(column, OneHot):
            yield f"# order = {_toml(levels)}  # if it has one: sort it, lowest first"
        else:
            yield f"# {len(levels):,} values can be proposed."
    else:
        yield "# A date." if isinstance(column, Date) else 'kind = "number"'
        if profile.codes:
            codes = [int(code) for code in profile.codes]
            yield f"# missing = {_toml(codes)}  # these look like codes, not amounts"
        # Round ends, because the exact ones are some person's values.
        values = round_numbers(
            profile.low,
            profile.high,
            profile.median,
            profile.scale,
            1.0 if isinstance(column, Date) else profile.unit,
        )
        for key, value in zip(("min", "max"), values[[0, -1]] if len(values) else (), strict=False):
            yield f"{key} = {_toml(column.value(value))}"
    match assumption(column.name, getattr(column, "ordered", True)):
        case "immutable":
            yield "immutable = true  # named like a protected attribute"
        case "up":
            yield 'direction = "up"  # named like an age'
    yield f"# label = {_toml(column.name.replace('_', ' '))}"


def _rules(sample: Sample) -> list[tuple[str, float]]:
    """Sums, comparisons and implications that hold, and that chance does not explain."""
    names = [
        name if name.isidentifier() and not iskeyword(name) else f"`{name}`"
        for name in sample.schema.names
    ]
    usable = [
        j for j, name in enumerate(sample.schema.names) if "`" not in name and name.isprintable()
    ]
    numbers = [j for j in usable if not sample.schema.is_category[j]][:_MOST_NUMBERS]
    matrix = sample.matrix[:5_000].copy()
    for j in numbers:
        matrix[np.isin(matrix[:, j], sample.profiles[j].codes), j] = np.nan
    shuffled = np.random.default_rng(0).permuted(matrix, axis=0)
    found = []

    def offer(rule: str, columns: list[int], breaks: Any) -> None:
        real, chance = (
            rows[:, columns][~np.isnan(rows[:, columns]).any(axis=1)].T
            for rows in (matrix, shuffled)
        )
        broken = breaks(*real).sum()
        if broken <= _SLIPS * real.shape[1] and (expected := breaks(*chance).sum()) >= max(
            _EVIDENCE, 20 * broken
        ):
            found.append((expected, rule, 1 - broken / real.shape[1]))

    for a, b in permutations(numbers, 2):
        offer(f"{names[a]} <= {names[b]}", [a, b], np.greater)
    few = matrix[:50]
    for a, b in combinations(numbers, 2):
        for c in np.flatnonzero(
            np.isclose(few, (few[:, a] + few[:, b])[:, None]).mean(axis=0) > 0.5
        ).tolist():
            if c in numbers and c not in (a, b):
                offer(
                    f"{names[c]} == {names[a]} + {names[b]}",
                    [a, b, c],
                    lambda x, y, z: ~np.isclose(x + y, z),
                )
    for a, b in permutations(usable[: 2 * _MOST_NUMBERS], 2):
        condition, other = sample.schema.columns[a], sample.schema.columns[b]
        for code in (
            condition.offered
            if isinstance(condition, Category) and len(condition.levels) <= 20
            else ()
        ):
            values, counts = np.unique(matrix[matrix[:, a] == code, b], return_counts=True)
            usual = (
                values[counts.argmax()]
                if len(counts) and counts.max() >= max(_EVIDENCE, 0.99 * counts.sum())
                else np.nan
            )
            if isinstance(then := other.value(usual), str | int | float) and isinstance(
                when := condition.value(code), str | int | float
            ):
                rule = f"if {names[a]} == {when!r} then {names[b]} == {then!r}"
                offer(rule, [a, b], lambda x, y, code=code, usual=usual: (x == code) & (y != usual))
    return [(rule, share) for _, rule, share in sorted(found, reverse=True)]


def _section(name: str) -> str:
    return f"[features.{name if re.fullmatch(r'[A-Za-z0-9_-]+', name) else _toml(name)}]"


def _toml(value: Any) -> str:
    """A value on one line, so that a comment sign covers all of it."""
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return tomli_w.dumps({"value": value}).removeprefix("value = ").strip()
