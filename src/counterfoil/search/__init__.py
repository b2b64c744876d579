"""Finds foils. docs/own-method.md shows how a method of your own plugs in.

problem    One fact's whole question: its legal moves, the cost of a row, and its validity.
validity   What it takes for a row to count as a foil.
method     A method takes a problem, gives candidates, and says what it has proved.
methods/   The default search, and the papers'.
finish     For every method: round, prune, and plan the steps.
confirm    The user's own model confirms each foil, and each change gets its role.
attempts   Runs those three, and settles for less margin where it must.
settling   Has `exact/` prove that there is no foil, or no cheaper one.
runner     One fact from start to end, with `relaxations` and hindsight.
solving    Many facts, whose calls and steps `lockstep` joins.
"""

from counterfoil.search.engine import Engine
from counterfoil.search.findings import Finding, Foil, Status
from counterfoil.search.method import Method, Miss, Proposal
from counterfoil.search.methods import Becker, Density, Foerster, Wachter, as_method
from counterfoil.search.points import Point
from counterfoil.search.problem import Choice, Problem
from counterfoil.search.query import Query
from counterfoil.search.solving import solve

__all__ = [
    "Becker",
    "Choice",
    "Density",
    "Engine",
    "Finding",
    "Foerster",
    "Foil",
    "Method",
    "Miss",
    "Point",
    "Problem",
    "Proposal",
    "Query",
    "Status",
    "Wachter",
    "as_method",
    "solve",
]
