"""`counterfoil demo`"""

from enum import StrEnum
from typing import Annotated

import typer

from counterfoil.cli.output import complain, show, show_pairs


class Name(StrEnum):
    HOUSES = "houses"
    CREDIT = "credit"


class Language(StrEnum):
    EN = "en"
    DE = "de"


def demo(
    name: Annotated[
        Name, typer.Argument(help="House prices in Ames, Iowa, or loan applications.")
    ] = Name.HOUSES,
    language: Annotated[Language, typer.Option(help="Of the explanations.")] = Language.EN,
    n: Annotated[int, typer.Option("--n", "-n", help="Options per case.")] = 2,
    cases: Annotated[int, typer.Option(min=1, help="How many cases to explain.")] = 3,
) -> None:
    """Train a model on real data, and explain a few of its decisions."""
    complain(
        "Training the model. The very first run also compiles the search, which takes a while."
    )
    from counterfoil import demos

    example = demos.load(name)
    explainer = example.explainer()
    show(example.introduction[language])
    facts, targets = example.facts.iloc[:cases], example.targets[:cases]
    batch = explainer.explain_many(facts, targets, n=n, preferences={"language": language.value})
    for number, explanation in enumerate(batch, 1):
        words, values = explanation.narrator.words, explanation.fact.values
        show(f"\n{example.subject[language]} {number}", bold=True)
        show_pairs(
            {words.title(k): words.value(k, v, quoted=False) for k, v in values.items()}, indent=2
        )
        show(f"\n{explanation}", indent=2)
