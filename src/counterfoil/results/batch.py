"""The answers for many facts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, overload

import numpy as np
import pandas as pd

from counterfoil._arrays import Flags, Frame
from counterfoil.errors import SettingsError
from counterfoil.results import flat, serial
from counterfoil.results.context import Context
from counterfoil.results.explanation import CHANGE_COLUMNS, Explanation
from counterfoil.results.summary import Summary
from counterfoil.search import Engine, Finding
from counterfoil.table import Records, tidy_frame
from counterfoil.table.alignment import aligned


class Batch(Sequence[Explanation]):
    """One `Explanation` per fact, in the facts' order."""

    def __init__(
        self, facts: Records, findings: Sequence[Finding], context: Context, engine: Engine | None
    ) -> None:
        self._facts, self._findings, self._context, self._engine = facts, findings, context, engine

    def __len__(self) -> int:
        return len(self._findings)

    @overload
    def __getitem__(self, position: int) -> Explanation: ...
    @overload
    def __getitem__(self, position: slice) -> "Batch": ...
    def __getitem__(self, position: int | slice) -> "Explanation | Batch":
        if isinstance(position, slice):
            return Batch(
                self._facts.take(position), self._findings[position], self._context, self._engine
            )
        finding = self._findings[position]
        return Explanation(self._facts.take([position]), finding, self._context, self._engine)

    def __iter__(self) -> Iterator[Explanation]:
        return (self[position] for position in range(len(self)))

    @property
    def found(self) -> Flags:
        """Which facts have a foil. Polars has no index, so this tells whose rows `best` holds."""
        return np.array([bool(finding.foils) for finding in self._findings], bool)

    @property
    def best(self) -> Frame:
        """The best foil of each fact, on the facts' index. Facts without one are left out."""
        owners = np.flatnonzero(self.found)
        rows = np.array([self._findings[i].foils[0].point.row for i in owners.tolist()])
        rows = rows.reshape(-1, self._facts.matrix.shape[1])
        return self._facts.for_user(rows, owners, self._facts.index[owners])

    def to_frame(self) -> Frame:
        """A row for each change of each foil, and one with the reason for each fact without any."""
        rows = []
        for label, explanation in zip(self._facts.index, self, strict=True):
            about = {"fact": label, "status": explanation.status, "reason": explanation.reason}
            rows += [about | change for change in explanation.change_rows() or [{}]]
        return tidy_frame(rows, ("fact", "status", *CHANGE_COLUMNS, "reason"), self._facts.polars)

    def to_table(self) -> pd.DataFrame:
        """A row for each foil, and one for each fact without any, on the facts' index."""
        table = flat.flatten(self._facts, self._findings, self._context)
        return table.set_axis(self._facts.index[table.index])

    def summary(self, by: Any = None) -> Summary:
        """The share with a foil, the features that change most, and cost by group.

        Args:
            by: The name of a feature, or a group for each fact. A pandas Series is matched to
                the facts by its index, and may have more rows.

        Returns:
            The summary, which prints as tables.

        Raises:
            SettingsError: There is no such feature, or a fact has no group.
        """
        table, name = flat.flatten(self._facts, self._findings, self._context), None
        if isinstance(by, str):
            name, j = by, self._facts.schema.position(by, "summary")
            by = [self._facts.value(i, j) for i in range(len(self))]
        has_index = not self._facts.polars and self._facts.schema.layout.library == "pandas"
        by = aligned(by, self._facts.index if has_index else None, "by")
        if by is not None and len(by) != len(self):
            raise SettingsError(f"Got {len(by)} groups for {len(self)} facts. Give one each.")
        summary = Summary(name or getattr(by, "name", None))
        summary.add(table, None if by is None else np.array(by, object)[table.index].tolist())
        return summary

    @property
    def fingerprints(self) -> dict[str, Any]:
        """Of the model, the policy and the sample, with the version and the seed."""
        return dict(self._context.fingerprints)

    def to_json(self, indent: int | None = None) -> str:
        return serial.to_json([explanation.to_dict() for explanation in self], indent)

    def __repr__(self) -> str:
        counts = Counter(finding.status.value for finding in self._findings)
        return f"Batch of {len(self):,} facts" + "".join(
            f", {n:,} {status}" for status, n in counts.items()
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickled result leaves the explainer behind, and with it the sample."""
        return type(self), (self._facts, self._findings, self._context, None)
