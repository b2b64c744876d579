"""Explains many facts: a file on one machine, or a frame on a Dask or Spark cluster."""

from counterfoil.batch.clusters import explain_dask, explain_spark
from counterfoil.batch.partition import Task, explain_partition

__all__ = ["Task", "explain_dask", "explain_partition", "explain_spark"]
