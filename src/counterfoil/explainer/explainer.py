"""The one object that users make."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

import pandas as pd

from counterfoil.errors import DataError, SettingsError
from counterfoil.explainer import saving
from counterfoil.explainer.dialogue import Dialogue, deadline
from counterfoil.explainer.learning import Learnt
from counterfoil.explainer.privacy import Privacy
from counterfoil.explainer.workers import count_workers, in_order
from counterfoil.model import as_targets
from counterfoil.results import Batch, Case, Context, Explanation, Request, WhatIf
from counterfoil.results.wording import Wording
from counterfoil.search import Engine, Method
from counterfoil.settings import Policy, Settings, SettingsLike, load
from counterfoil.table import Category, Records, Sample, Schema

_CELLS_PER_CHUNK = 8_000  # facts x features that advance together


class Internals(NamedTuple):
    """An explainer's parts, to be read by Counterfoil's own outer packages."""

    schema: Schema
    sample: Sample
    model: Any
    engine: Engine
    context: Context


class Explainer(Privacy):
    """Explains a model's decisions by what would have to be different.

    It keeps nothing of any query, can be pickled if the model can, and is safe to share between
    threads.

    Args:
        model: Anything with `predict_proba` or `predict`, or a function from rows to labels,
            probabilities or numbers. It is handed rows of the same kind and dtypes as `data`.
        data: A representative sample: a pandas or Polars frame, or a NumPy matrix.
        policy: The administrator's knowledge and limits: a `Policy`, a dict or a TOML file.
        sample_weight: A weight for each row of `data`.
        seed: The same seed, fact and settings always give the same answer.
    """

    def __init__(
        self,
        model: Any,
        data: Any,
        *,
        policy: SettingsLike = None,
        sample_weight: Any = None,
        seed: int = 0,
    ) -> None:
        self._adopt(Learnt.of(model, data, load(policy), sample_weight, seed))

    def with_policy(self, policy: SettingsLike) -> Self:
        """The same model, sample and seed under another policy, which replaces this one's.

        Other limits, tastes and wording take next to no time, and another outcome one pass of the
        model. Other kinds, orders, missing values, kernels or chains take a whole set-up. A loaded
        explainer does that from its saved rows, and refuses what would need other columns.
        """
        return object.__new__(type(self))._adopt(self._learnt.under(load(policy)))

    def save(self, path: str | PathLike[str]) -> None:
        """Write everything but the model to a file that only its owner can read.

        It holds no pickle, no identifiers, and at most 8,192 rows of the sample's features.
        """
        saving.save(self._learnt, Path(path))

    @classmethod
    def load(cls, path: str | PathLike[str], model: Any) -> Self:
        """A saved explainer, for the same model or for one retrained on the same columns."""
        return object.__new__(cls)._adopt(saving.load(Path(path), model))

    @property
    def fingerprints(self) -> dict[str, Any]:
        """Of the model, the policy and the sample, with the version and the seed."""
        return dict(self._dialogue.context.fingerprints)

    @property
    def internals(self) -> Internals:
        """Internal: no part of the public interface, and free to change in any release."""
        engine, context = self._dialogue.engine, self._dialogue.context
        return Internals(context.schema, engine.sample, engine.oracle.box.model, engine, context)

    @property
    def policy(self) -> Policy:
        """The policy in force, with the assumptions written in."""
        return self._dialogue.engine.settings.policy

    @property
    def assumptions(self) -> dict[str, str]:
        """Features taken to be "immutable" or to go only "up", because of their names."""
        return dict(self._dialogue.context.assumptions)

    @property
    def features(self) -> list[str]:
        """The features' names. A group of one-hot columns is one feature."""
        return list(self._dialogue.context.schema.names)

    def explain(
        self,
        fact: Any,
        target: Any = None,
        *,
        n: int = 1,
        preferences: SettingsLike = None,
        method: str | Method = "auto",
        time_limit: float | None = None,
        exclude: Sequence[Mapping[Any, Any]] = (),
    ) -> Explanation:
        """Find up to `n` foils for one fact. Finding none is a result with a reason, not an error.

        Args:
            fact: A one-row frame, a Series, a dict or an array.
            target: One of the model's labels, or a `Target`. By default the policy's favourable
                outcome, else the likeliest other class.
            n: How many different foils are wanted.
            preferences: The user's own limits and tastes, in the shape of a policy.
            method: "auto", "foerster", "wachter", "becker", or a search of your own.
            time_limit: Seconds after which the search stops with what it has.
            exclude: Options that must not come again, each as its decisive changes, such as
                `{"income": 52_000}`.
        """
        settings, records = self._dialogue.settings(preferences), self._one(fact)
        shown = tuple(records.edited(edits).matrix[0] for edits in exclude)
        request = Request(as_targets(target, 1)[0], settings, n, method, time_limit, shown)
        return self._dialogue.answer(records, request)

    def explain_many(
        self,
        facts: Any,
        target: Any = None,
        *,
        n: int = 1,
        preferences: SettingsLike | Sequence[SettingsLike] = None,
        method: str | Method = "auto",
        time_limit: float | None = None,
        workers: int = 1,
        progress: bool = False,
    ) -> Batch:
        """`explain` for each row of `facts`, with the same answers but far fewer model calls.

        `target` and `preferences` may also be lists with one entry per fact. `time_limit` is for
        the whole call. `workers` is the number of processes, or -1 for one per core, and `progress`
        shows a bar.
        """
        records = self._dialogue.context.schema.read(facts)
        targets = as_targets(target, len(records))
        settings = self._settings_each(preferences, len(records))
        requests = [
            Request(t, s, n, method, time_limit) for t, s in zip(targets, settings, strict=True)
        ]
        dialogue = self._dialogue.knowing(targets)
        cases = _in_chunks(dialogue, records, requests, deadline(time_limit), workers, progress)
        return Batch(records, cases, dialogue.context, self._dialogue)

    def what_if(
        self,
        fact: Any,
        edits: Mapping[Any, Any],
        target: Any = None,
        *,
        preferences: SettingsLike = None,
    ) -> WhatIf:
        """The outcome with `edits` made to the fact, how realistic that is, and what clashes."""
        request = Request(as_targets(target, 1)[0], self._dialogue.settings(preferences))
        return self._dialogue.what_if(self._one(fact), edits, request)

    def transitions(self, feature: str) -> pd.DataFrame:
        """A category's Markov chain: the chance of going from a row's value to a column's."""
        engine, schema = self._dialogue.engine, self._dialogue.context.schema
        j = schema.position(str(feature), "transitions")
        column = schema.columns[j]
        if not isinstance(column, Category) or j not in engine.chains:
            raise SettingsError(f"{feature!r} holds no categories, so it has no chain.")
        levels = [column.levels[code] for code in column.offered]
        chances = engine.chains[j].transitions[[*column.offered, -1]][:, column.offered]
        return pd.DataFrame(
            chances, pd.Index([*levels, "missing"], name="from"), pd.Index(levels, name="to")
        )

    def plot_densities(self, features: Iterable[str] | None = None) -> Any:
        """A Matplotlib figure of each feature's fitted density, for checking bandwidths."""
        from counterfoil.results import plots

        engine, context = self._dialogue.engine, self._dialogue.context
        if features is None:
            features = [c.name for c in context.schema.columns if getattr(c, "levels", True)]
        names = [features] if isinstance(features, str) else features
        positions = [context.schema.position(str(name), "plot_densities") for name in names]
        return plots.densities(
            positions, engine.sample, engine.coherence.kde, Wording(context, engine.settings)
        )

    def __repr__(self) -> str:
        model = self._dialogue.engine.oracle.box.model
        name = getattr(model, "__name__", type(model).__name__)
        return f"Explainer({name}, {len(self.features)} features)"

    def _adopt(self, learnt: Learnt) -> Self:
        self._learnt, self._dialogue = learnt, Dialogue(*learnt.assemble())
        return self

    def _one(self, fact: Any) -> Records:
        records = self._dialogue.context.schema.read(fact)
        if len(records) != 1:
            raise DataError(
                f"One fact was expected, but there are {len(records)} rows. Use explain_many."
            )
        return records

    def _settings_each(self, preferences: Any, facts: int) -> list[Settings]:
        if not isinstance(preferences, list | tuple | pd.Series):
            return [self._dialogue.settings(preferences)] * facts
        if len(preferences) != facts:
            raise SettingsError(
                f"Got {len(preferences)} preferences for {facts} facts. Give one, or one each."
            )
        distinct = {repr(own): own for own in preferences}  # equal ones share their preparation
        settings = {key: self._dialogue.settings(own) for key, own in distinct.items()}
        return [settings[repr(own)] for own in preferences]


def _in_chunks(
    dialogue: Dialogue,
    facts: Records,
    requests: list[Request],
    until: float,
    workers: int,
    progress: bool,
) -> list[Case]:
    workers = min(count_workers(workers), max(len(facts), 1))
    most = _CELLS_PER_CHUNK // max(facts.matrix.shape[1], 16)
    size = max(min(most, -(-len(facts) // workers)), 1)
    chunks = [slice(start, start + size) for start in range(0, len(facts), size)]
    tasks = ((facts.take(chunk), requests[chunk], until) for chunk in chunks)
    results: Iterable[list[Case]] = in_order(Dialogue.cases, dialogue, tasks, workers)
    if progress:
        from rich.console import Console
        from rich.progress import track

        results = track(results, "Explaining", len(chunks), console=Console(stderr=True))
    return [case for cases in results for case in cases]
