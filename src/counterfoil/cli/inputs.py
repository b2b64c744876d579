"""What commands make of their shared options: a reader of files, an explainer and a target."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from counterfoil.cli.options import Percent
from counterfoil.cli.output import MOST_WARNINGS, complain
from counterfoil.errors import SettingsError

if TYPE_CHECKING:
    import pandas as pd

    from counterfoil import Explainer, Target
    from counterfoil.files.reader import TableReader
    from counterfoil.settings import SettingsLike


def reader(decimal: str | None, columns: str | None, percent: Percent | None) -> "TableReader":
    """For all the files of one run. It says how it read them."""
    from counterfoil.files import Conventions
    from counterfoil.files.reader import TableReader

    names = [name.strip() for name in columns.split(",")] if columns else []
    fractions = None if percent is None else percent == Percent.FRACTION
    return TableReader(decimal, names, Conventions(fractions, complain))


def explainer(
    model: str,
    data: Path,
    policy: Path | None,
    allow_pickle: bool,
    reader: "TableReader",
    rivals: Sequence[str] | None = None,
    seed: int | None = None,
) -> "Explainer":
    """From a sample or a saved explainer, whose own policy holds unless another is given."""
    from counterfoil import Explainer
    from counterfoil.explainer.saving import is_saved
    from counterfoil.files import load_model

    loaded = load_model(model, allow_pickle=allow_pickle)
    others = [load_model(rival, allow_pickle=allow_pickle) for rival in rivals or ()]
    if not is_saved(data):
        return learn(loaded, sample(data, loaded, policy, reader), policy, seed or 0, others)[0]
    saved = Explainer.load(data, loaded, rivals=others)
    if seed not in (None, own := saved.fingerprints["seed"]):
        raise SettingsError(f"{data} was saved with seed {own}. Another needs the sample itself.")
    return saved if policy is None else saved.with_policy(policy)


def learn(
    model: Any,
    sample: "pd.DataFrame",
    policy: "SettingsLike",
    seed: int,
    rivals: Sequence[Any] = (),
) -> tuple["Explainer", "pd.DataFrame"]:
    """An explainer, and the sample in the form that the model took."""
    from counterfoil import Explainer
    from counterfoil.files.expectations import Expected
    from counterfoil.files.mending import first_taken
    from counterfoil.settings import load

    given, taken = load(policy), Expected.by(model).taken(list(sample))
    features = [name for name in sample if name in taken and not given.feature(name).ignore]
    explainer, rows = first_taken(
        lambda form: Explainer(model, form, policy=policy, seed=seed, rivals=rivals),
        sample,
        features,
    )
    if len(rows) < len(sample):
        complain(
            f"Left out {len(sample) - len(rows):,} of the sample's {len(sample):,} rows, "
            "as the model does not take their missing values."
        )
    return explainer, rows


def sample(path: Path, model: Any, policy: "SettingsLike", reader: "TableReader") -> "pd.DataFrame":
    """A sample without its bad rows, which are reported."""
    bad: list[tuple[int, str]] = []
    rows = reader.sample(path, model, policy, lambda *row: bad.append(row))
    for number, problem in bad[:MOST_WARNINGS]:
        complain(f"Left out row {number} of {path}: {problem}")
    if len(bad) > MOST_WARNINGS:
        complain(f"Left out {len(bad) - MOST_WARNINGS:,} more rows of {path}.")
    return rows


def needed_target(text: str | None, explainer: "Explainer") -> "Target":
    """For a search, which has nothing to aim for in a number without a range."""
    if text is None and not (explainer.decision.labels or explainer.decision.better):
        raise typer.BadParameter("The model gives a number, so name a range, as in --target 3000..")
    return parse_target(text, explainer)


def parse_target(text: str | None, explainer: "Explainer") -> "Target":
    """One of the model's labels by its text, perhaps with `:probability`, or a range."""
    from counterfoil import Target
    from counterfoil.results.targets import read_target

    decision = explainer.decision
    if text is None:
        return Target()
    try:
        return read_target(text, decision)
    except SettingsError as error:
        if decision.labels[:2] == (0, 1) and text[:1].isalpha():
            raise SettingsError(
                f"{error} To name them, set outcome.classes in the policy."
            ) from None
        raise
