"""Explains a file of facts chunk by chunk, and takes up an interrupted run where it stopped."""

import json
import shutil
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from hashlib import file_digest
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from counterfoil.batch.partition import Task, beside, explain_rows
from counterfoil.errors import CounterfoilError, SettingsError, suggest
from counterfoil.explainer import Explainer
from counterfoil.explainer.workers import in_order
from counterfoil.files import Chunk, read_facts, write_atomically
from counterfoil.files.reports import DOCUMENT, document, write_report
from counterfoil.files.rows import open_sheet, reading
from counterfoil.results import Summary
from counterfoil.results.flat import cut_off

CHUNK_ROWS = 500
_GROUP = "(group)"  # a part's column for the summary alone


@dataclass(frozen=True)
class Run:
    """All that decides a run's output. A part is the flat table of one chunk."""

    explainer: Explainer
    facts: Path
    task: Task
    format: str
    by: str | None = None
    decimal: str | None = None

    def parts(self, workers: int = 1, done: int = 0) -> Generator[pd.DataFrame, None, None]:
        own = self.explainer.internals
        stream = read_facts(
            self.facts, own.schema, own.model, decimal=self.decimal, size=CHUNK_ROWS
        )
        with closing(stream):
            tasks = ((chunk,) for chunk in islice(stream, done, None))
            yield from in_order(Run._part, self, tasks, workers)

    def count(self) -> int:
        with open_sheet(self.facts, self.explainer.internals.schema.inputs) as sheet:
            return sum(1 for _ in sheet.rows)

    def counted(self, parts: Iterable[pd.DataFrame], summary: Summary) -> Iterator[pd.DataFrame]:
        """The same parts, each added to the summary as it passes."""
        for part in parts:
            summary.add(part, None if self.by is None else part.pop(_GROUP))
            yield part

    def write(self, file: BinaryIO, parts: Iterable[pd.DataFrame], summary: Summary) -> None:
        about = {"name": self.facts.name, "fingerprints": self.explainer.fingerprints}
        write_report(file, self.format, self.counted(parts, summary), summary=summary, **about)

    def identity(self) -> dict[str, Any]:
        with reading(self.facts), self.facts.open("rb") as file:
            facts = file_digest(file, "sha256").hexdigest()
        options = {key: repr(value) for key, value in vars(self.task).items()}
        options |= {"format": self.format, "group column": str(self.by)}
        options |= {"decimal mark": str(self.decimal), "chunk size": str(CHUNK_ROWS)}
        return self.explainer.fingerprints | {"file of facts": facts} | options

    def _part(self, chunk: Chunk) -> pd.DataFrame:
        groups = self._groups(chunk)
        table, batches, reasons = explain_rows(
            self.explainer, chunk.facts, self.task, chunk.problems
        )
        part = beside(chunk.others, table, table.index)
        if groups is not None:
            part[_GROUP] = groups.astype("string").reindex(part.index)
        if self.format in ("csv", "parquet"):
            return part.reset_index(drop=True)
        part = part[~part.index.duplicated()]
        results = part["reason"].to_dict()
        results |= {n: e for index, batch in batches for n, e in zip(index, batch, strict=True)}
        others = chunk.others.to_numpy(object, na_value=None).tolist()
        documents = [
            document(
                self.format,
                number,
                dict(zip(chunk.others, own, strict=True)),
                result,
                reasons.get(number),
                cut_off(self.explainer.internals.context),
            )
            for (number, result), own in zip(results.items(), others, strict=True)
        ]
        return part.assign(**{DOCUMENT: documents}).reset_index(drop=True)

    def _groups(self, chunk: Chunk) -> pd.Series | None:
        if self.by is None:
            return None
        columns = dict(chunk.facts.items()) | dict(chunk.others.items())
        if self.by not in columns:
            raise SettingsError(
                f"--by: there is no column {self.by!r}. {suggest(self.by, columns)}"
            )
        return columns[self.by]


class Checkpoint:
    """A folder beside the output, with the run's identity and each finished part."""

    def __init__(self, out: Path, run: Run, restart: bool = False) -> None:
        self._folder, self._run = out.with_name(f"{out.name}.unfinished"), run
        self._record, self._identity = self._folder / "run.json", run.identity()
        if restart:
            self.remove()
        self._done = 0
        while self._path(self._done).exists():
            self._done += 1
        if self._done or self._record.exists():
            self._refuse_another_run()

    @property
    def facts_done(self) -> int:
        return self._done * CHUNK_ROWS

    def finish(self, workers: int, advance: Callable[[int], None]) -> None:
        """Work out the parts that are still to do. `advance` is told how many facts are done."""
        advance(self.facts_done)
        try:
            self._folder.mkdir(0o700, exist_ok=True)
        except OSError as error:
            raise CounterfoilError(
                f"Cannot write in {self._folder.parent}: {error.strerror}."
            ) from error
        try:
            with write_atomically(self._record) as file:
                file.write(json.dumps(self._identity).encode())
            with closing(self._run.parts(workers, self._done)) as parts:
                for part in parts:
                    with write_atomically(self._path(self._done)) as file:
                        part.to_parquet(file)
                    self._done += 1
                    advance(self.facts_done)
        finally:
            if not self._done:
                self.remove()

    def parts(self) -> Iterator[pd.DataFrame]:
        for path in map(self._path, range(self._done)):
            with reading(path):
                yield pd.read_parquet(path, use_threads=False)

    def remove(self) -> None:
        if self._record.exists():  # else the folder is not ours
            shutil.rmtree(self._folder)

    def _path(self, part: int) -> Path:
        return self._folder / f"{part:06}.parquet"

    def _refuse_another_run(self) -> None:
        with reading(self._record):
            earlier = json.loads(self._record.read_bytes())
        if others := [key for key, value in self._identity.items() if earlier.get(key) != value]:
            raise CounterfoilError(
                f"{self._folder} holds an unfinished run that differs in: {', '.join(others)}. "
                "Repeat that run's command to resume it, or discard it with --restart."
            )
