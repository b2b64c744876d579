"""The explainer's verbs for data minimisation."""

from counterfoil.explainer.dialogue import Dialogue


class Privacy:
    _dialogue: Dialogue
