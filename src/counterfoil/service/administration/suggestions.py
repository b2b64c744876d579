"""What would be assumed of each feature, if the page's switches were taken back."""

import tomllib

from counterfoil.explainer import Explainer
from counterfoil.service.administration.editing import Keys, with_changes
from counterfoil.service.administration.notes import read_notes
from counterfoil.settings import load
from counterfoil.settings.assumptions import assume, assumption
from counterfoil.table.glances import glances

_OWN_WORD = ("immutable", "past", "direction")
_LIMITS = (*_OWN_WORD, "forbid")


def suggested(explainer: Explainer, text: str) -> tuple[dict[str, str], dict[str, Keys]]:
    """For the valid policy `text`, by feature: in words, and the limits among it as keys."""
    unsaid = {name: dict.fromkeys(_OWN_WORD) for name in explainer.features}
    for name, notes in read_notes(text).items():
        unsaid[name] |= {key: None for key in notes if notes[key].startswith("came with")}
    keys = with_changes(tomllib.loads(text), {"features": unsaid})
    policy, columns = load(keys), list(glances(explainer.sample))
    # A written `allowed` ends other assumptions too, so it is taken back on its own.
    unlisted = load(with_changes(keys, {"features": {name: {"allowed": None} for name in unsaid}}))
    limits: dict[str, Keys] = {column.name: {} for column in columns}
    for column in columns if policy.assume else ():
        for without, wanted in ((policy, _LIMITS), (unlisted, ("allowed",))):
            if reading := assumption(without, column):
                limits[column.name] |= {k: v for k, v in reading.keys.items() if k in wanted}
    return assume(policy, columns)[1], limits
