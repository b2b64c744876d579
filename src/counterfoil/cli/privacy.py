"""`counterfoil privacy`"""

from typing import TYPE_CHECKING

from counterfoil.cli.output import show

if TYPE_CHECKING:
    from counterfoil.demos import Demo


def privacy() -> None:
    raise NotImplementedError


def show_demo(example: "Demo", language: str, cases: int) -> None:
    explainer = example.explainer()
    show(example.introduction[language])
    for _, fact in example.facts.iloc[:cases].iterrows():
        show(f"\n{explainer.minimize(fact, preferences={'language': language})}")
