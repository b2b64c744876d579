"""Tables of figures as text."""

from collections.abc import Callable, Mapping
from textwrap import fill

import pandas as pd


def spelled(table: pd.DataFrame, formats: Mapping[str, Callable[[float], str]]) -> pd.DataFrame:
    """Each column in its format, with a dash where there is no figure."""
    columns = {key: ["-" if x != x else formats[key](x) for x in table[key]] for key in table}
    return pd.DataFrame(columns, list(table.index))


def as_text(tables: Mapping[str, pd.DataFrame], note: str) -> str:
    blocks = [
        f"{title}\n{table.rename(columns=lambda c: f' {c}').to_string()}"
        for title, table in tables.items()
    ]
    return "\n\n".join([*blocks, fill(note, 90)])
