"""Shapley values that are just precise enough to rank each fact's strongest reasons.

All features get a few trials. The trials then double, but only for the reasons whose place is still
in doubt. Most people's reasons are clear early, which leaves the work for the close calls.
"""

from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil.disclosure.donors import chunks
from counterfoil.reasons.games import MOST_TRIALS, Game


class Effort(NamedTuple):
    first: int  # trials for every feature
    last: int  # the most for any
    entry: float  # standard errors between a principal reason and one that is left out
    order: float  # and between two principal reasons


# Chosen on public credit data; docs/benchmarks.md has what they achieve, and in what time.
_ASKING = Effort(first=16, last=2_048, entry=1.1, order=0.6)  # where the model itself is asked
_CHEAP = Effort(first=64, last=MOST_TRIALS, entry=2.3, order=1.3)
_EVENNESS = 0.3  # errors on Sobol points fall faster than on random ones, by about this power
_TIED = 0.002  # of the strongest reason; a smaller standard error settles a place
_ROUGH = 0.08  # and a larger one is too much for a principal reason, whatever its place
_MOST_CONTENDERS = 8  # beyond the principal reasons, or many equal features would take for ever


class Contributions(NamedTuple):
    """Per fact and feature. The parts show on which side of the donors the fact's value lies."""

    values: Floats
    from_lower: Floats  # the part that comes from donors with a lower value
    from_higher: Floats


def estimate(
    game: Game, facts: Floats, owners: Ints, members: Flags, signs: Floats, count: int
) -> Contributions:
    """For the `owners` among the `facts`.

    Args:
        game: What scores the hybrids.
        facts: The matrix of all the game's facts.
        owners: The positions of those that are wanted.
        members: Per reason, its features.
        signs: Per owner, 1 if a rise in the score is a reason, -1 if a fall is, and 0 for both.
        count: How many principal reasons are to be ranked.
    """
    effort = _ASKING if game.asks_model else _CHEAP
    exact = game.exact_values()
    # Over the trials: the weights, the gains, their squares, their two parts, and the trials.
    sums = np.zeros((6, len(owners), facts.shape[1]))
    edges = np.array([0, *(effort.first << np.arange((effort.last // effort.first).bit_length()))])
    rounds, is_open = np.zeros((len(edges) - 1, *sums.shape)), np.ones(sums.shape[1:], bool)
    for turn, own in enumerate(rounds):
        if not is_open.any():
            break
        _work_out(game, facts, owners, is_open & (own[0] == 0), edges[turn:], rounds[turn:])
        sums += own * is_open
        values, squares, lower, higher = sums[1:5] / sums[0]
        if exact is not None:
            return Contributions(exact[owners], lower, higher)
        variances = np.maximum(squares - values**2, 0) / sums[5]
        variances *= (sums[5] / _CHEAP.first) ** (-2 * _EVENNESS)
        errors = np.sqrt(variances @ members.T)
        is_open = _in_doubt(_strengths(values @ members.T, signs), errors, count, effort) @ members
    return Contributions(values, lower, higher)


def _strengths(contributions: Floats, signs: Floats) -> Floats:
    """How much each contribution speaks for the decision."""
    return np.where(signs[:, None] == 0, np.abs(contributions), contributions * signs[:, None])


def _work_out(
    game: Game, facts: Floats, owners: Ints, is_wanted: Flags, edges: Ints, rounds: Floats
) -> None:
    """Fill in the first of the `rounds`, and later ones while the call has room for them.

    A round counts only if it turns out to be needed, so this changes no result.
    """
    rows, features = np.nonzero(is_wanted)
    count = max(int((len(rows) * (edges[1:] - edges[0]) <= game.room).sum()), 1)
    for some in chunks(len(rows), 8 * int(edges[count] - edges[0])):
        found = _sums(game, facts, owners[rows[some]], features[some], edges[: count + 1])
        rounds[:count, :, rows[some], features[some]] = found


def _sums(game: Game, facts: Floats, owners: Ints, features: Ints, edges: Ints) -> Floats:
    """For each round of trials between two `edges`."""
    trials = slice(edges[0], edges[-1])
    donors, (tried, which) = game.trials.donors, np.unique(features, return_inverse=True)
    own = facts[owners, features, None]
    donated = donors.matrix[game.trials.givers[tried, trials], tried[:, None]][which]
    # Two gaps may be written differently, so they count as differing.
    differs = (donated != own) | (own == donors.questionnaire.blank.matrix.T[features])
    weights, ones = game.trials.weights[trials], np.ones(len(owners))
    gains = game.gains(owners, features, trials, differs) * weights
    others, found = (gains, donated < own, donated > own), []
    for some in starmap(slice, pairwise(edges - edges[0])):
        parts = (np.einsum("pt,pt->p", gains[:, some], other[:, some]) for other in others)
        total, count = weights[some].sum() * ones, len(weights[some]) * ones
        found.append([total, gains[:, some].sum(axis=1), *parts, count])
    return np.array(found)


def _in_doubt(values: Floats, errors: Floats, count: int, effort: Effort) -> Flags:
    """The reasons that may have the wrong place. "No reason" competes too, with a value of 0."""
    order = np.argsort(-(padded := np.pad(values, ((0, 0), (0, 1)))), kind="stable")
    ranked = np.take_along_axis(padded, order, axis=1)
    spread = np.take_along_axis(np.pad(errors, ((0, 0), (0, 1))), order, axis=1)
    # Each principal reason against every reason after it.
    places, top = np.arange(ranked.shape[1]), slice(min(count, values.shape[1]))
    gaps = ranked[:, top, None] - ranked[:, None]
    both = np.hypot(spread[:, top, None], spread[:, None])
    is_principal = (places < count) & (ranked > 0)
    needed = np.where(is_principal, effort.order, effort.entry)[:, None] * both
    is_close = (gaps < needed) & (places > places[top, None]) & (ranked[:, top, None] >= 0)
    strongest = np.abs(values).max(axis=1, keepdims=True)
    is_close &= both > _TIED * strongest[:, None]
    # Of two close reasons, one that is known far better than the other can wait.
    doubted = np.asarray((is_close & (spread[:, None] >= both / 2)).any(axis=1))
    doubted[:, top] |= (is_close & (spread[:, top, None] >= both / 2)).any(axis=2)
    doubted |= is_principal & (spread > _ROUGH * strongest)
    doubted &= np.cumsum(doubted, axis=1) <= count + _MOST_CONTENDERS
    return np.take_along_axis(doubted, np.argsort(order), axis=1)[:, :-1]
