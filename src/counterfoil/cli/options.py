"""The options that several commands share, and what is built from them."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from counterfoil.cli.output import MOST_WARNINGS, complain
from counterfoil.errors import DataError, SettingsError

if TYPE_CHECKING:
    import pandas as pd

    from counterfoil import Explainer, Target
    from counterfoil.files import Conventions
    from counterfoil.settings import SettingsLike


class Mark(StrEnum):
    POINT = "."
    COMMA = ","


class Percent(StrEnum):
    NUMBER = "number"
    FRACTION = "fraction"


def _option(name: str, metavar: str, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, show_default=False)


ModelOption = Annotated[
    str,
    _option(
        "--model",
        "MODEL",
        "file.py:name, module:name, a model server's address, an MLflow folder, or a file: .skops, "
        ".onnx, .txt (LightGBM), .json or .ubj (XGBoost), .cbm (CatBoost), .pkl or .joblib.",
    ),
]
RivalOption = Annotated[
    list[str] | None,
    _option(
        "--rival",
        "MODEL",
        "Another version of the model, given like --model, to hold foils to as well. Repeatable.",
    ),
]
DataOption = Annotated[
    Path,
    _option(
        "--data",
        "FILE",
        "A representative sample (CSV, TSV, xlsx, Parquet or JSON Lines), or a saved explainer.",
    ),
]
FactsOption = Annotated[
    Path,
    _option(
        "--facts",
        "FILE",
        "The rows that the model decided on: a table, or a folder of Parquet parts.",
    ),
]
PolicyOption = Annotated[
    Path | None, _option("--policy", "FILE", "Knowledge and limits in TOML; `init` drafts one.")
]
TargetOption = Annotated[
    str | None,
    _option(
        "--target",
        "TARGET",
        "The wanted outcome: approved, approved:0.8 for a probability, 'A|B' for either, or a "
        "range such as 300000.., ..250000 or 200000..300000. By default the policy's favourable "
        "outcome, else the next better one, else the likeliest other one.",
    ),
]
AllowPickleOption = Annotated[
    bool, typer.Option("--allow-pickle", help="Open a model file that can run any code.")
]
SeedOption = Annotated[int | None, _option("--seed", "N", "Of all random choices; 0 by default.")]
DecimalOption = Annotated[
    Mark | None, _option("--decimal", "MARK", "'.' or ',', where a file's numbers do not show it.")
]


ColumnsOption = Annotated[
    str | None, _option("--columns", "A,B,...", "The columns' names, for files without a header.")
]
PercentOption = Annotated[
    Percent | None,
    _option(
        "--percent",
        "number|fraction",
        "Whether the model takes 83.7% as 83.7 or as 0.837, where nothing shows it.",
    ),
]


def column_names(columns: str | None) -> list[str]:
    return [name.strip() for name in columns.split(",")] if columns else []


def run_conventions(percent: Percent | None = None) -> "Conventions":
    """For all the files of one run, which says how it read them."""
    from counterfoil.files import Conventions

    return Conventions(None if percent is None else percent == Percent.FRACTION, complain)


def build_explainer(
    model: str,
    data: Path,
    policy: Path | None = None,
    allow_pickle: bool = False,
    *,
    seed: int | None = None,
    decimal: str | None = None,
    columns: str | None = None,
    conventions: "Conventions | None" = None,
    rivals: Sequence[str] | None = None,
) -> "Explainer":
    """From a sample or a saved explainer, whose own policy holds unless another is given."""
    from counterfoil import Explainer
    from counterfoil.explainer.saving import is_saved
    from counterfoil.files import load_model

    loaded = load_model(model, allow_pickle=allow_pickle)
    others = [load_model(rival, allow_pickle=allow_pickle) for rival in rivals or ()]
    if not is_saved(data):
        sample = read_sample(data, loaded, decimal, columns, policy, conventions)
        return learn(loaded, sample, policy, seed or 0, others)[0]
    explainer = Explainer.load(data, loaded, rivals=others)
    if seed not in (None, own := explainer.fingerprints["seed"]):
        raise SettingsError(f"{data} was saved with seed {own}. Another needs the sample itself.")
    return explainer if policy is None else explainer.with_policy(policy)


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
        lambda form: Explainer(model, form, policy=given, seed=seed, rivals=rivals),
        sample,
        features,
    )
    if len(rows) < len(sample):
        complain(
            f"Left out {len(sample) - len(rows):,} of the sample's {len(sample):,} rows, "
            "as the model does not take their missing values."
        )
    return explainer, rows


def read_sample(
    path: Path,
    model: Any = None,
    decimal: str | None = None,
    columns: str | None = None,
    policy: "SettingsLike" = None,
    conventions: "Conventions | None" = None,
) -> "pd.DataFrame":
    """A sample without its bad rows, which are reported."""
    from counterfoil.files import read_table

    bad: list[tuple[int, str]] = []
    sample = read_table(
        path,
        model,
        decimal=decimal,
        columns=column_names(columns),
        policy=policy,
        conventions=conventions or run_conventions(),
        skipped=lambda *row: bad.append(row),
        draw=True,
    )
    for number, problem in bad[:MOST_WARNINGS]:
        complain(f"Left out row {number} of {path}: {problem}")
    if len(bad) > MOST_WARNINGS:
        complain(f"Left out {len(bad) - MOST_WARNINGS:,} more rows of {path}.")
    return sample


def read_all_facts(
    path: Path,
    explainer: "Explainer",
    decimal: str | None,
    columns: str | None,
    conventions: "Conventions",
    *,
    partial: bool = False,
) -> "pd.DataFrame":
    """A whole file in the model's columns, indexed by row number. A bad row is an error."""
    import pandas as pd

    from counterfoil.files import read_facts

    schema, model, frames = explainer.schema, explainer.model, []
    conventions.learn_sizes(explainer.sample)
    for chunk in read_facts(
        path,
        schema,
        model,
        decimal=decimal,
        columns=column_names(columns),
        conventions=conventions,
        partial=partial,
    ):
        if chunk.problems:
            number = min(chunk.problems)
            raise DataError(f"Row {number} of {path}: {chunk.problems[number]}")
        frames.append(chunk.facts)
    return pd.concat(frames)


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
