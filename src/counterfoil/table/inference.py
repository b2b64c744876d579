"""What kind of feature each column is, from its dtype, its values, its name and the policy."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from counterfoil._arrays import Cells
from counterfoil.errors import DataError, SettingsError
from counterfoil.settings import Feature, Node, Policy, parse, words
from counterfoil.table.columns import Category, Column, Date, Number
from counterfoil.table.dummies import find_dummies
from counterfoil.table.frames import Table
from counterfoil.table.schema import Schema, plain

MIN_ROWS = 5  # a category with fewer rows could point to a person
MAX_LEVELS = 1_000  # the most common are proposed; the rest are treated as rare
MAX_FEATURES = 1_000
_TEXT_LEVELS = 20_000  # more than this is free text or a key

_NUMERIC = ("integer", "floating", "mixed-integer-float", "decimal")
_KEY_NAME = re.compile(
    r"(.* )?(id|uuid|guid|ssn|iban)|(row|customer|user|client|account) ?(id|no|nr|num|number)"
    r"|rownames?|index|unnamed \d+|pid|"
)
_CODE_NAME = re.compile(r"(.* )?(zip|(zip|post|postal) ?code|plz)")


def infer_schema(
    table: Table,
    policy: Policy,
    inputs: Sequence[str] | None = None,
    categorical: Collection[str] = (),
    *,
    verbatim: bool = False,
) -> Schema:
    """The schema of `inputs`, or of every column that is not ignored.

    `categorical` are columns that the model encodes as categories. With `verbatim`, each column
    is a feature with all its levels: no dummies are joined, and nothing is rare or an identifier.
    """
    if inputs is None:
        inputs = [name for name in table.cells if not policy.feature(name).ignore]
    if not inputs or not len(table):
        raise DataError("The sample is empty. Give it rows like those that the model decides on.")
    columns: list[Column] = []
    for name in inputs:
        feature, cells = policy.feature(name), table.cells[name]
        if feature.ignore or (not verbatim and is_identifier(name, cells, feature)):
            columns.append(Category(name))
        else:
            is_code = name in categorical or bool(_CODE_NAME.fullmatch(words(name)))
            columns.append(_column(table, name, policy, is_code and not verbatim, verbatim))
    if not verbatim:
        columns = find_dummies(table, columns, policy, MIN_ROWS)
    if len(columns) > MAX_FEATURES:
        raise DataError(f"The sample has {len(columns):,} features; the limit is {MAX_FEATURES:,}.")
    others = [name for name in table.cells if name not in inputs]
    carried = [n for n in others if is_identifier(n, table.cells[n], policy.feature(n))]
    return Schema(tuple(columns), table.layout, tuple(inputs), tuple(carried))


def is_identifier(name: str, cells: Cells, feature: Feature) -> bool:
    """Text that hardly repeats, whole numbers named like a key, or ones too long for a float."""
    if feature.kind or feature.order:
        return feature.kind == "identifier"
    content = pd.api.types.infer_dtype(cells)
    if content in ("date", "datetime", "datetime64"):
        return False
    known = cells[~pd.isna(cells)]
    try:
        distinct = len(pd.unique(known))
    except TypeError:  # lists and the like
        return True
    varied = distinct > max(len(known) / 2, MIN_ROWS)
    named = bool(_KEY_NAME.fullmatch(words(name))) and (varied or distinct > MAX_LEVELS)
    if content not in _NUMERIC:
        return named or distinct > _TEXT_LEVELS or distinct > max(0.9 * len(known), 20)
    numbers = known.astype(float)
    if content == "integer" and np.abs(numbers).max() > 2**53:
        return True
    return named and bool((np.round(numbers) == numbers).all())


def _column(table: Table, name: str, policy: Policy, is_code: bool, verbatim: bool) -> Column:
    feature, cells = policy.feature(name), table.cells[name]
    content, missing = pd.api.types.infer_dtype(cells), tuple(feature.missing)
    if content in _NUMERIC and feature.kind == "number":
        return _number(table, name, missing)
    if feature.kind == "number":
        raise SettingsError(f"features.{name}.kind: {name!r} holds {content} values, not numbers.")
    if feature.kind is None and not feature.order and not table.categories(name):
        if content in _NUMERIC and not is_code:
            return _number(table, name, missing)
        if content in ("date", "datetime", "datetime64"):
            dtype = table.layout.dtypes[name]
            unit = "ns" if "ns" in str(dtype) else "us"
            as_objects = content == "date" and cells.dtype == object
            return Date(name, unit, table.time_zone(name), as_objects, missing)
    return _category(table, name, policy, verbatim)


def _number(table: Table, name: str, missing: tuple[Any, ...]) -> Number:
    values = Number(name, missing=missing).read(table.cells)[0]
    known = values[~np.isnan(values)]
    bounds, is_decimal = None, pd.api.types.infer_dtype(table.cells[name]) == "decimal"
    if integer := re.match(r"u?int\d+", str(table.layout.dtypes[name]).lower()):
        limits = np.iinfo(integer[0])
        bounds = (float(limits.min), float(limits.max))
    return Number(
        name,
        bool((known % 1 == 0).all()),
        bounds,
        table.is_single_precision(name),
        missing,
        is_decimal,
        _gap(table.cells[name], missing),
    )


def _category(table: Table, name: str, policy: Policy, verbatim: bool) -> Category:
    feature, cells = policy.feature(name), table.cells[name].astype(object)
    absent = pd.isna(cells)
    seen = Counter(cells[~absent].tolist())
    counts = {value: n for cell, n in seen.items() if (value := plain(cell)) not in feature.missing}
    named = _named(name, policy)
    ranked = sorted(counts, key=lambda value: (-counts[value], str(value)))
    common = ranked if verbatim else [v for v in ranked[:MAX_LEVELS] if counts[v] >= MIN_ROWS]
    declared, ordered = table.categories(name) or (ranked, False)
    offered = dict.fromkeys([*common, *(v for v in declared if v in named or str(v) in named)])

    if feature.order:
        own = {str(value): value for value in declared} | {value: value for value in declared}
        levels = [own.get(value, value) for value in feature.order if value not in feature.missing]
        if unplaced := [value for value in common if value not in levels]:
            raise SettingsError(
                f"features.{name}.order lacks {', '.join(map(repr, unplaced[:5]))}. "
                "Give each category a place in it, or list it under `missing`."
            )
        offered = dict.fromkeys(levels)
    else:
        levels = [v for v in declared if v not in feature.missing] if ordered else list(offered)
    hidden = frozenset(code for code, value in enumerate(levels) if value not in offered)
    blank = cells[absent][0] if absent.any() else np.nan
    is_ordered = ordered or bool(feature.order)
    return Category(
        name,
        tuple(levels),
        is_ordered,
        hidden,
        tuple(feature.missing),
        blank,
        _gap(cells, feature.missing),
    )


def _gap(cells: Cells, missing: Sequence[Any]) -> Any:
    coded = Counter(cells[pd.Index(cells).isin(missing)].tolist()).most_common(1)
    return plain(coded[0][0]) if coded and coded[0][1] > pd.isna(cells).sum() else None


def _named(name: str, policy: Policy) -> set[Any]:
    """The values of a column that the policy names."""

    def literals(node: Node) -> list[Any]:
        own = [node.value] if node.op == "literal" else []
        return own + [value for arg in node.args for value in literals(arg)]

    feature = policy.feature(name)
    named = {*(feature.allowed or ()), *feature.labels, *feature.frequencies}
    named.update(value for pair in (*feature.forbid, *feature.reweight) for value in pair[:2])
    named.update(v for row in feature.frequencies.values() if isinstance(row, dict) for v in row)
    formulas = [*policy.rules, *(f.derived for f in policy.features.values() if f.derived)]
    for rule in map(parse, formulas):
        named.update(literals(rule) if name in rule.columns() else ())
    return named
