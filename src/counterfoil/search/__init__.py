"""Finds foils: the search, pruning, choosing a diverse set, and the path of steps."""

from counterfoil.search.engine import Engine, Query
from counterfoil.search.findings import Finding, Foil, Point, Status

__all__ = ["Engine", "Finding", "Foil", "Point", "Query", "Status"]
