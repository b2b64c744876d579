"""Searches share their steps and their calls, and none can tell."""

import numpy as np
import pytest

from counterfoil import demos
from counterfoil.model import Answers
from counterfoil.search import lockstep
from counterfoil.search.lockstep import Call, drive, joint, together


def echo(log):
    """A model whose score is a row's first value."""

    def ask(call):
        log.append(("exact" if call.exact else "quick", len(call.rows)))
        return [Answers(call.rows, call.rows, np.zeros(len(call.rows), int))]

    return ask


def doubling(log, name, **options):
    def work(numbers):
        log.append((name, *numbers))
        return [2 * x for x in numbers]

    return joint(work, **options)


def asked(x, exact=False):
    (answers,) = yield Call(np.array([[x]], float), 0, exact)
    return answers.scores.item()


def test_a_step_is_taken_once_for_all_of_a_kind_also_in_nested_searches():
    double = doubling(log := [], "double", by=lambda x: x % 2)

    def search(x):
        return sum((yield from together([double(x), double(x + 10), asked(x)])))

    assert drive(together([*map(search, range(4))]), echo(log)) == [20, 25, 30, 35]
    assert log == [("double", 0, 10, 2, 12), ("double", 1, 11, 3, 13), ("quick", 4)]


def test_the_last_step_and_the_exact_call_wait_for_the_longest_search():
    finish = doubling(log := [], "finish", is_last=True)

    def search(rounds):
        for _ in range(rounds):
            yield from asked(0)
        return (yield from asked((yield from finish(rounds)), exact=True))

    assert drive(together([*map(search, (2, 0, 1))]), echo(log)) == [4, 0, 2]
    assert log == [("quick", 2), ("quick", 1), ("finish", 0, 1, 2), ("exact", 3)]


@pytest.mark.parametrize("exact", [False, True])
def test_a_full_call_is_made_before_more_rows_are(monkeypatch, exact):
    monkeypatch.setattr(lockstep, "_CELLS_PER_CALL", 2)
    double = doubling(log := [], "double")

    def search(x):
        return (yield from asked((yield from double(x)), exact))

    assert drive(together([*map(search, range(7))]), echo(log)) == [*range(0, 14, 2)]
    assert [rows for kind, rows, *_ in log if kind != "double"] == [3, 3, 1]


@pytest.mark.parametrize("name", ["houses", "credit"])
def test_all_that_is_told_is_the_same_alone_and_among_others(name):
    demo = demos.load(name)
    explainer, facts, targets = demo.explainer(), demo.facts.iloc[:40], demo.targets[:40]
    batch = explainer.explain_many(facts, targets, n=2)
    for i, (among, target) in enumerate(zip(batch, targets, strict=True)):
        alone = explainer.explain(facts.iloc[[i]], target, n=2)
        assert among.account == alone.account
        for own, other in zip(among.options, alone.options, strict=True):
            assert (own.typicality, own.log_density) == (other.typicality, other.log_density)
