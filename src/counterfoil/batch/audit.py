"""Audits a file of facts, which is read twice: to plan, and then to count chunk by chunk."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from counterfoil.audit import Auditor, Part, Tally, draw
from counterfoil.audit.tally import FlaggedFact, is_category
from counterfoil.batch.partition import explain_sound
from counterfoil.batch.run import FileRun
from counterfoil.errors import DataError, SettingsError, suggest
from counterfoil.explainer.workers import in_order
from counterfoil.files import Chunk, cells
from counterfoil.files.cells import Numbers, Read
from counterfoil.files.columns import decimal_mark, guess_column, read_column
from counterfoil.files.expectations import Expected
from counterfoil.results import Audit

MOST_PEOPLE = 1_000  # that the audit itself keeps; `tell` is given all


@dataclass(frozen=True)
class FileAudit:
    """The audit of a run's facts. The arguments are those of `Batch.audit`."""

    run: FileRun
    by: Sequence[str]
    actions: int = 3
    protected: Sequence[str] | None = None

    def finish(
        self, workers: int, tell: Callable[[Chunk, Sequence[FlaggedFact], Mapping[int, str]], None]
    ) -> Audit:
        """`tell` is given each chunk with its people to look into, and its bad rows."""
        parts, problems = self._parts(self._drawn)
        if not parts:
            raise DataError(
                f"No fact could be explained. Row {min(problems)}: {problems[min(problems)]}"
            )
        explainer, facts = self.run.explainer, self._drawn.facts
        sound = facts[~facts.index.isin([*problems])]
        drawn = Part(
            explainer.schema.read(sound),
            [finding for part in parts for finding in part.findings],
            {name: [v for part in parts for v in part.columns[name]] for name in self.by},
        )
        engine = explainer.engine.with_labels([finding.query.target for finding in drawn.findings])
        auditor = Auditor.plan(engine, drawn, self.actions, self.protected)
        total = auditor.empty()
        with closing(self.run.chunks()) as chunks:
            tasks = ((chunk,) for chunk in chunks)
            for chunk, tally, problems in in_order(_count, (self, auditor), tasks, workers):
                tell(chunk, tally.people, problems)
                total.add(tally, MOST_PEOPLE)
        return Audit(auditor, total, explainer.wording(self.run.task.preferences))

    @cached_property
    def _drawn(self) -> Chunk:
        def rows() -> Iterator[tuple[int, list[Any], list[Any]]]:
            for facts, others, _ in self.run.chunks():
                names[:] = [*facts], [name for name in self.by if name in others]
                for name in self.by:
                    if name not in (known := [*features, *others]):
                        raise SettingsError(
                            f"--by: there is no column {name!r}. {suggest(name, known)}"
                        )
                own = others.loc[facts.index, names[1]].to_numpy(object, na_value=None).tolist()
                yield from zip(facts.index, facts.to_numpy().tolist(), own, strict=True)

        names, features = list[list[str]](), self.run.explainer.features
        if not (drawn := draw(rows())):
            raise DataError(
                f"No row of {self.run.facts} can be read. `explain` names their faults."
            )
        index, facts, others = zip(*drawn, strict=True)
        return Chunk(
            pd.DataFrame(facts, index, names[0], object),
            pd.DataFrame(others, index, names[1], "string"),
            {},
        )

    @cached_property
    def _readers(self) -> dict[str, Read]:
        """For the columns that are no features, and so arrive as text."""
        readers: dict[str, Read] = {}
        for name, column in self._drawn.others.items():
            texts = column.dropna().tolist()
            numbers = Numbers(self.run.reader.decimal or decimal_mark(texts, None))
            guess = guess_column(name, texts, Expected.by(None), numbers).read
            is_code = any(text[0] == "0" and text[1:2].isdigit() for text in texts)
            is_text = is_code or guess is cells.text or is_category(self.run.explainer.engine, name)
            readers[name] = cells.as_written if is_text else guess
            if (
                not read_column(name, texts, dates := cells.days(texts)).faults
                and guess is cells.text
            ):
                readers[name] = dates
        return readers

    def _parts(self, chunk: Chunk) -> tuple[list[Part], dict[int, str]]:
        problems, others = dict(chunk.problems), {}
        for name, read in self._readers.items():
            texts = chunk.others[name].to_numpy(object, na_value=None).tolist()
            _, _, values, faults = read_column(name, texts, read)
            others[name] = pd.Series(values, chunk.others.index, object, name)
            problems |= {chunk.others.index[i]: fault for i, fault in faults.items()}
        batches = explain_sound(self.run.explainer, chunk.facts, self.run.task, problems)
        by = [others.get(name, name) for name in self.by]
        return [batch.for_audit(by) for _, batch in batches], problems


def _count(shared: tuple[FileAudit, Auditor], chunk: Chunk) -> tuple[Chunk, Tally, dict[int, str]]:
    audit, auditor = shared
    (parts, problems), tally = audit._parts(chunk), auditor.empty()
    for part in parts:
        tally.add(auditor.count(part))
    tally.bad_rows = len(problems)
    return chunk, tally, problems
