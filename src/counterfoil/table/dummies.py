"""Finds columns that are one category, already one-hot encoded."""

import re
from collections.abc import Iterator

import numpy as np

from counterfoil._arrays import Flags
from counterfoil.settings import Policy
from counterfoil.table.cells import CellError
from counterfoil.table.columns import Category, Column, Number, OneHot
from counterfoil.table.frames import Table

NONE_OF_THESE = "other"  # the level that `drop_first` left out


def find_dummies(
    table: Table, columns: list[Column], policy: Policy, min_rows: int
) -> list[Column]:
    """`columns`, with each group of dummies replaced by one feature."""
    flags = {
        c.name: ones
        for c in columns
        if not policy.feature(c.name).kind and (ones := _ones(table, c)) is not None
    }
    taken = set(table.cells)
    groups: dict[str, OneHot] = {}
    for stem, members in _candidates(flags):
        if any(member in groups for member in members):
            continue
        total = np.sum([flags[member] for member in members], axis=0)
        if total.max() != 1:
            continue
        counts = [flags[member].sum() for member in members]
        levels = [member[len(stem) + 1 :] if stem else member for member in members]
        if total.min() == 0:
            if not stem or _could_be_chance(stem, np.array(counts), len(total)):
                continue
            counts.append((total == 0).sum())
            levels.append(NONE_OF_THESE if NONE_OF_THESE not in levels else "none of these")
        name = stem if stem and stem not in taken else f"{members[0]}..{members[-1]}"
        taken.add(name)
        named = policy.feature(name).allowed or ()
        hidden = {i for i, n in enumerate(counts) if n < min_rows and levels[i] not in named}
        group = OneHot(name, tuple(levels), hidden=frozenset(hidden), members=tuple(members))
        groups |= dict.fromkeys(members, group)
    joined = [groups.get(column.name, column) for column in columns]
    return list({column.name: column for column in joined}.values())


def _ones(table: Table, column: Column) -> Flags | None:
    """Where a column of 0 and 1, or of booleans, is 1."""
    is_flag = isinstance(column, Category) and all(isinstance(v, bool) for v in column.levels)
    is_whole = isinstance(column, Number) and column.whole
    if not (is_whole or (is_flag and column.levels)):  # type: ignore[union-attr]
        return None
    try:
        values = Number(column.name).read(table.cells)[0]
    except CellError:  # a stray word, which reading the sample reports without quoting it
        return None
    return values == 1 if np.isin(values, (0, 1)).all() else None


def _candidates(flags: dict[str, Flags]) -> Iterator[tuple[str, list[str]]]:
    """Columns with a common stem, shortest stem first; then runs of neighbours, for any names."""
    stems: dict[str, list[str]] = {}
    for name in flags:
        for separator in re.finditer(r"(?<=.)[_=.:](?=.)", name):
            stems.setdefault(name[: separator.start()], []).append(name)
    for stem in sorted(stems, key=lambda stem: (-len(stems[stem]), -len(stem))):
        if len(stems[stem]) > 1:
            yield stem, stems[stem]
    names = list(flags)
    for start, name in enumerate(names):
        covered = flags[name].copy()
        for stop in range(start + 1, len(names)):
            if (covered & flags[names[stop]]).any():
                break
            covered |= flags[names[stop]]
            if covered.all() and len(covered) >= 20:
                yield "", names[start : stop + 1]
                break


def _could_be_chance(stem: str, counts: np.ndarray, rows: int) -> bool:
    """Whether chance explains that flags such as `has_pool` and `has_lift` are never both 1."""
    rows_with_two = (counts.sum() ** 2 - (counts**2).sum()) / 2 / rows
    return bool(rows_with_two < (5 if stem.lower() in ("is", "has", "flag") else 1))
