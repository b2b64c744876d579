"""Adapters for Dask and Spark. Each sends the explainer once to each worker."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from counterfoil._extras import require
from counterfoil.batch.partition import Task, explain_partition
from counterfoil.explainer import Explainer
from counterfoil.explainer.workers import pack, unpack
from counterfoil.results import flat

_SPARK_TYPES = {"Int64": "LongType", "float32": "FloatType", "float64": "DoubleType"}
_SPARK_TYPES |= {"boolean": "BooleanType", "string": "StringType"}


def explain_dask(explainer: Explainer, facts: Any, target: Any = None, **options: Any) -> Any:
    """A lazy Dask DataFrame of `explain_partition`'s table. The options are those of `Task`."""
    task = Task(target, **options)
    parcel = require("dask", "dask").delayed(pack((explainer, task)), pure=True, traverse=False)
    empty = explain_partition(
        explainer, require("dask.dataframe.utils", "dask").make_meta(facts), task
    )
    return facts.map_partitions(_explain, parcel, meta=empty)


def explain_spark(explainer: Explainer, facts: Any, target: Any = None, **options: Any) -> Any:
    """A lazy Spark DataFrame of `explain_partition`'s table. The options are those of `Task`."""
    types, task = require("pyspark.sql.types", "spark"), Task(target, **options)
    empty = explain_partition(explainer, pd.DataFrame(columns=facts.columns), task)
    passing = flat.passing(explainer.internals.schema, facts.columns)
    kinds = [facts.schema[name].dataType for name in passing]
    kinds += [getattr(types, _SPARK_TYPES[str(d)])() for d in empty.dtypes.iloc[len(passing) :]]
    parcel = facts.sparkSession.sparkContext.broadcast(pack((explainer, task)))

    def explain(frames: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        return (_explain(frame, parcel.value) for frame in frames)

    return facts.mapInPandas(explain, types.StructType([*map(types.StructField, empty, kinds)]))


def _explain(frame: pd.DataFrame, parcel: bytes) -> pd.DataFrame:
    explainer, task = unpack(parcel)
    return explain_partition(explainer, frame, task)
