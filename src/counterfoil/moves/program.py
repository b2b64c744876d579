"""Rules and derived columns, compiled for a small stack machine that the search can call.

Truth is 1 or 0, and NaN where it depends on a missing value. Only 0 breaks a rule.
"""

from collections.abc import Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil._jit import by_reference, differs, inner
from counterfoil.errors import SettingsError
from counterfoil.settings import Node, parse
from counterfoil.table import Category, Column, Date, Schema

STACK = 128  # more than the deepest rule needs

_LEAVES = ("literal", "column", "old", "change", "changed", "missing")
_UNARY = ("not", "abs", "log", "sqrt", "round")
_BINARY = ("+", "-", "*", "/", "**", "min", "max", "and", "or", "<", "<=", ">", ">=", "==", "!=")
_OPS = {name: code for code, name in enumerate((*_LEAVES, *_UNARY, *_BINARY))}
LITERAL, COLUMN, OLD, CHANGE, CHANGED, MISSING, NOT, ABS, LOG, SQRT, ROUND = range(11)
ADD, SUB, MUL, DIV, POW, MIN, MAX, AND, OR, LT, LE, GT, GE, EQ, NE = range(11, 26)
_COMPARISONS = _BINARY[-6:]


@by_reference
class Program(NamedTuple):
    """Expressions in postfix order: first the formulas of derived columns, then the clauses."""

    ops: Ints
    operands: Floats
    first_op: Ints  # per expression, and one past the end
    reads: Ints  # the features that each expression depends on
    first_read: Ints
    targets: Ints  # the feature that each formula sets
    rule: Ints  # per expression, the rule that it is a clause of
    exact: Flags  # whether it is half of an equation


def compile_rules(schema: Schema, rules: Sequence[str], derived: Mapping[str, str]) -> Program:
    try:
        graph = {name: parse(formula).columns() for name, formula in derived.items()}
        order = [name for name in TopologicalSorter(graph).static_order() if name in derived]
    except CycleError as error:
        raise SettingsError(
            f"Derived columns depend on each other: {' -> '.join(error.args[1])}."
        ) from None

    def inputs(names: list[str]) -> list[str]:
        return [n for name in names for n in (inputs(graph[name]) if name in graph else [name])]

    codes, reads, origins = [], [], []
    for name in order:
        compiler = _Compiler(schema, f"features.{name}.derived")
        codes.append(compiler.number(parse(derived[name])))
        reads.append({schema.position(n, compiler.where) for n in graph[name]})
        origins.append((-1, False))
    for position, text in enumerate(rules):
        compiler = _Compiler(schema, f"In the rule {text!r}")
        for clause, exact in compiler.clauses(parse(text)):
            codes.append(compiler.truth(clause))
            reads.append({schema.position(n, compiler.where) for n in inputs(clause.columns())})
            origins.append((position, exact))
    return Program(
        np.array([_OPS[op] for code in codes for op, _ in code], np.int64),
        np.array([operand for code in codes for _, operand in code], float),
        np.cumsum([0, *map(len, codes)]),
        np.array([j for some in reads for j in sorted(some)], np.int64),
        np.cumsum([0, *map(len, reads)]),
        np.array([schema.position(name, "features") for name in order], np.int64),
        np.array([rule for rule, _ in origins], np.int64),
        np.array([exact for _, exact in origins], bool),
    )


class _Compiler:
    """Checks a tree against the columns, and flattens it."""

    def __init__(self, schema: Schema, where: str) -> None:
        self.schema, self.where = schema, where

    def clauses(self, node: Node) -> Iterator[tuple[Node, bool]]:
        """Parts that must each hold. An equation is two bounds, so each part is one-sided."""
        if node.op == "and":
            for part in node.args:
                yield from self.clauses(part)
        elif node.op == "if":
            unless = Node("not", node.args[:1])
            yield from (
                (Node("or", (unless, then)), exact) for then, exact in self.clauses(node.args[1])
            )
        elif node.op == "==" and all(self._is_number(side) for side in node.args):
            yield from ((Node(op, node.args), True) for op in ("<=", ">="))
        else:
            yield node, False

    def truth(self, node: Node) -> list[tuple[str, float]]:
        if node.op in ("and", "or"):
            first, *others = map(self.truth, node.args)
            return first + [step for code in others for step in (*code, (node.op, 0.0))]
        if node.op == "not":
            return [*self.truth(node.args[0]), ("not", 0.0)]
        if node.op in ("changed", "missing"):
            return [self._leaf(node)]
        if node.op in _COMPARISONS:
            return [*self._sides(node), (node.op, 0.0)]
        if self._is_flag(node):
            return self.truth(Node("==", (node, Node("literal", value=True))))
        raise self._error("a condition is needed here, such as a <= b")

    def number(self, node: Node) -> list[tuple[str, float]]:
        if node.op in ("and", "or", "not", "changed", "missing", *_COMPARISONS):
            return self.truth(node)  # counts as 1 or 0
        if not self._is_number(node):
            what = node.value if node.op == "literal" else node.columns()[0]
            raise self._error(
                f"{what!r} is no number, so it can only be compared with a column's value"
            )
        if node.op == "literal":
            return [("literal", float(node.value))]
        if node.op in _LEAVES:
            return [self._leaf(node)]
        return [step for arg in node.args for step in self.number(arg)] + [(node.op, 0.0)]

    def _sides(self, node: Node) -> list[tuple[str, float]]:
        columns = [self._column(side) for side in node.args]
        typed = next((c for c in columns if isinstance(c, Category | Date)), None)
        if typed is None or (isinstance(typed, Date) and all(map(self._is_number, node.args))):
            return [step for side in node.args for step in self.number(side)]
        if isinstance(typed, Category) and not typed.ordered and node.op not in ("==", "!="):
            raise self._error(f"{typed.name!r} has no order. Use == or `in`, or give it an `order`")
        sides = []
        for side, column in zip(node.args, columns, strict=True):
            if side.op == "literal":
                sides.append(("literal", typed.code(side.value, self.where)))
                if np.isnan(sides[-1][1]):
                    raise self._error(f"{side.value!r} means missing. Write missing({typed.name})")
            elif column is typed or (
                isinstance(column, Category)
                and column.ordered
                and column.levels == getattr(typed, "levels", None)
            ):
                sides.append(self._leaf(side))
            else:
                raise self._error(
                    f"compare {typed.name!r} with a value, or a column of the same `order`"
                )
        return sides

    def _leaf(self, node: Node) -> tuple[str, float]:
        return node.op, self.schema.position(node.columns()[0], self.where)

    def _column(self, node: Node) -> Column | None:
        return (
            self.schema.columns[int(self._leaf(node)[1])] if node.op in ("column", "old") else None
        )

    def _is_number(self, node: Node) -> bool:
        if node.op == "change":
            return getattr(self._column(node.args[0]), "ordered", True)
        return not isinstance(
            node.value if node.op == "literal" else self._column(node), str | Category
        )

    def _is_flag(self, node: Node) -> bool:
        column = self._column(node)
        return column is not None and set(getattr(column, "levels", ())) <= {True, False}

    def _error(self, problem: str) -> SettingsError:
        return SettingsError(f"{self.where}: {problem}.")


@inner
def evaluate(program: Program, expression: int, row: Floats, fact: Floats, stack: Floats) -> float:
    top = -1
    for at in range(program.first_op[expression], program.first_op[expression + 1]):
        op, operand = program.ops[at], program.operands[at]
        if op <= MISSING:
            top += 1
            stack[top] = (
                operand if op == LITERAL else _leaf(op, row[int(operand)], fact[int(operand)])
            )
        elif op <= ROUND:
            stack[top] = _unary(op, stack[top])
        else:
            top -= 1
            stack[top] = _binary(op, stack[top], stack[top + 1])
    return float(stack[0])


@inner
def _leaf(op: int, new: float, old: float) -> float:
    if op == COLUMN:
        return new
    if op == OLD:
        return old
    if op == CHANGE:
        return new - old if differs(new, old) else 0.0
    return 1.0 if (differs(new, old) if op == CHANGED else new != new) else 0.0


@inner
def _unary(op: int, a: float) -> float:
    if op == NOT:
        return 1 - a
    if op == ABS:
        return abs(a)
    return float(np.log(a) if op == LOG else np.sqrt(a) if op == SQRT else np.rint(a))


@inner
def _binary(op: int, a: float, b: float) -> float:
    if op == AND:
        return 0.0 if a == 0 or b == 0 else a * b
    if op == OR:
        return 1.0 if a == 1 or b == 1 else a + b
    if a != a or b != b:
        return np.nan
    if op <= DIV:
        return a + b if op == ADD else a - b if op == SUB else a * b if op == MUL else a / b
    if op <= MAX:
        return a**b if op == POW else min(a, b) if op == MIN else max(a, b)
    equal = a == b or abs(a - b) <= 1e-11 * min(abs(a), abs(b))  # 0.1 + 0.2 is 0.3
    if equal:
        return 1.0 if op in (LE, GE, EQ) else 0.0
    return 1.0 if op == NE or (op != EQ and (a < b) == (op <= LE)) else 0.0
