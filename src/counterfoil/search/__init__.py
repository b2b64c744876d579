"""Finds foils: the four methods, pruning, choosing a diverse set, and the path of steps."""

from counterfoil.search.engine import Engine, Query
from counterfoil.search.findings import Finding, Foil, Point, Status
from counterfoil.search.job import Job
from counterfoil.search.papers import Becker, Density, Foerster, Method, Proposal, Wachter

__all__ = [
    "Becker",
    "Density",
    "Engine",
    "Finding",
    "Foerster",
    "Foil",
    "Job",
    "Method",
    "Point",
    "Proposal",
    "Query",
    "Status",
    "Wachter",
]
