"""Values as JSON with arrays beside it. Reading builds only the classes listed here."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, is_dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd

from counterfoil._arrays import Cells
from counterfoil.density import KDE, Coherence
from counterfoil.density.bins import Bins
from counterfoil.density.copula import Copula
from counterfoil.density.equations import Equations
from counterfoil.density.kde import Points
from counterfoil.density.pairs import PairTable
from counterfoil.density.trees import Trees
from counterfoil.distance import Chain
from counterfoil.errors import DataError
from counterfoil.explainer.fingerprints import digest
from counterfoil.explainer.saved_dtypes import dtype_data, dtype_from, zone_from
from counterfoil.model import Answers, Decision
from counterfoil.table import Category, Date, Number, OneHot, Profile, Schema
from counterfoil.table.casting import zone_name
from counterfoil.table.cells import objects
from counterfoil.table.frames import Layout

# Every later release reads these by their names and fields, so give a new field a default.
_LASTING = (Schema, Number, Date, Category, OneHot)
# These are only read by the code that wrote them.
_DENSITIES = (Bins, Coherence, Copula, Equations, KDE, PairTable, Points, Trees)
_ESTIMATED = (*_DENSITIES, Answers, Chain, Decision, Profile)
_CLASSES: dict[str, Any] = {kind.__name__: kind for kind in (*_LASTING, *_ESTIMATED)}
_BUILDERS: dict[str, Callable[..., Any]] = {
    "tuple": lambda *items: items,
    "set": lambda *items: frozenset(items),
    "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
    "objects": lambda distinct, codes: objects(distinct)[codes],
    "date": date.fromisoformat,
    "time": pd.Timestamp,
    "decimal": Decimal,
    "interval": pd.Interval,
    "NA": lambda: pd.NA,
    "time of day": time.fromisoformat,
    "duration": pd.Timedelta,
    "period": pd.Period,
    "bytes": bytes.fromhex,
    "uuid": UUID,
    "layout": lambda library, keys, dtypes, nan_columns=frozenset(): Layout(
        library, keys, {n: dtype_from(data, library) for n, data in dtypes.items()}, nan_columns
    ),
}


@dataclass
class Codec:
    """Anything but a plain value or a list becomes `{kind: [parts]}`."""

    arrays: dict[str, Cells] = field(default_factory=dict)  # by content, so each is kept once

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.number | np.bool_ | np.str_):
            value = float(value) if isinstance(value, np.floating) else value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, tzinfo):
            return zone_name(value)
        if isinstance(value, list):
            return [self.encode(item) for item in value]
        if isinstance(value, np.ndarray) and value.dtype != object:
            name = digest(value)
            self.arrays[name] = value
            return {"array": [name]}
        kind, parts = _parts(value)
        return {kind: self.encode(parts)}

    def decode(self, data: Any) -> Any:
        if not isinstance(data, dict):
            return [self.decode(item) for item in data] if isinstance(data, list) else data
        ((kind, parts),) = data.items()
        parts = self.decode(parts)
        if kind == "array":
            return self.arrays[parts[0]]
        if kind in _BUILDERS:
            return _BUILDERS[kind](*parts)
        if kind == "Date":
            parts[0]["zone"] = zone_from(parts[0]["zone"])
        if is_dataclass(_CLASSES[kind]) or issubclass(_CLASSES[kind], tuple):
            return _CLASSES[kind](**parts[0])
        built = object.__new__(_CLASSES[kind])
        vars(built).update(parts[0])
        return built


def _parts(value: Any) -> tuple[str, list[Any]]:
    kind = type(value).__name__
    if _CLASSES.get(kind) is type(value):
        if is_dataclass(value):
            return kind, [{f.name: getattr(value, f.name) for f in fields(value) if f.init}]
        if isinstance(value, tuple):
            return kind, [dict(zip(value._fields, value, strict=True))]  # type: ignore[attr-defined]
        # A cached property is the only attribute that the class has too.
        return kind, [{k: v for k, v in vars(value).items() if not hasattr(type(value), k)}]
    match value:
        case tuple():
            return "tuple", list(value)
        case frozenset():
            return "set", sorted(value)
        case dict():
            return "dict", [list(value), list(value.values())]
        case np.ndarray():
            spellings = objects([(type(cell), str(cell)) for cell in value])  # None is not NaN
            codes = pd.factorize(spellings)[0].astype(np.int32)
            return "objects", [list(value[np.unique(codes, return_index=True)[1]]), codes]
        case datetime() | np.datetime64():
            return "time", [str(value)]
        case date():
            return "date", [str(value)]
        case Decimal():
            return "decimal", [str(value)]
        case pd.Interval():
            return "interval", [value.left, value.right, value.closed]
        case time():
            return "time of day", [value.isoformat()]
        case timedelta():
            return "duration", [str(pd.Timedelta(value))]
        case pd.Period():
            return "period", [str(value.start_time), value.freqstr]
        case bytes():
            return "bytes", [value.hex()]
        case UUID():
            return "uuid", [str(value)]
        case Layout(library, keys, dtypes, nan_columns):
            described = {name: dtype_data(dtype) for name, dtype in dtypes.items()}
            return "layout", [library, keys, described, nan_columns]
    if value is pd.NA:
        return "NA", []
    raise DataError(f"A value of type {kind} cannot be saved. Turn its column into text.")
