"""Reads the foils back from what `counterfoil explain` wrote."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from counterfoil.errors import DataError
from counterfoil.files.reports import rearmed
from counterfoil.files.rows import Row, Sheet, open_sheet, reading, suffix
from counterfoil.model import Target
from counterfoil.results.flat import NEW
from counterfoil.results.targets import target_text


@contextmanager
def open_issued(path: Path, inputs: Sequence[str]) -> Iterator[Sheet]:
    """A row per foil: the fact's number and other columns, "foil", "target" and the `inputs`."""
    if clashing := sorted({"row", "foil", "target"} & set(inputs)):
        raise DataError(
            f"The model's column {clashing[0]!r} has the name of one of the results' own, so the "
            "foils cannot be read back. Wrap the model in a function that renames it."
        )
    try:
        if suffix(path) in (".json", ".jsonl"):
            with reading(path), path.open(encoding="utf-8-sig") as file:
                documents = json.load(file) if suffix(path) == ".json" else map(json.loads, file)
                yield _sheet(_from_documents(documents), path)
        else:
            with open_sheet(path, ("row", "status", "target", "foil")) as sheet:
                yield _sheet(_from_table(sheet, inputs, path), path, sheet.delimiter)
    except (KeyError, TypeError) as error:
        raise DataError(
            f"{path} is not what `counterfoil explain` writes as CSV, Parquet or JSON."
        ) from error


def _from_documents(documents: Any) -> Iterator[dict[str, Any]]:
    for position, document in enumerate(documents):
        for k, foil in enumerate(document["foils"]):
            about = {"row": document.get("row", position), **document.get("columns", {})}
            target = target_text(Target(**document["target"]))
            yield about | foil["values"] | {"foil": k, "target": target}


def _from_table(sheet: Sheet, inputs: Sequence[str], path: Path) -> Iterator[dict[str, Any]]:
    def restored(cells: Sequence[Any]) -> list[Any]:
        return [rearmed(c) if sheet.delimiter and isinstance(c, str) else c for c in cells]

    header = restored(sheet.header)
    own = header[: header.index("status")] if "status" in header else []
    for number, cells, problem in sheet.rows:
        if problem:
            raise DataError(f"Row {number} of {path}: {problem}")
        row = dict(zip(header, restored(cells), strict=True))
        if row["foil"] not in (None, ""):
            values = {name: row[NEW + name] for name in inputs if NEW + name in row}
            yield {name: row[name] for name in (*own, "foil", "target")} | values


def _sheet(foils: Iterator[dict[str, Any]], path: Path, delimiter: str | None = None) -> Sheet:
    if (first := next(foils, None)) is None:
        raise DataError(f"{path} holds no foils, so there is nothing to check.")
    rows = (Row(n, [*map(foil.get, first)]) for n, foil in enumerate(chain([first], foils), 1))
    return Sheet(list(first), rows, delimiter)
