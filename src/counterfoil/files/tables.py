"""Reads a table from a file."""

from pathlib import Path

import pandas as pd

from counterfoil.errors import DataError


def read_table(path: Path) -> pd.DataFrame:
    try:
        return pd.read_csv(
            path,
            sep=None,
            engine="python",
            skipinitialspace=True,
            na_values="?",
            encoding="utf-8-sig",
        )
    except (OSError, ValueError) as error:
        raise DataError(f"Cannot read {path}: {error}.") from error
