"""What `assume = true` reads into the names of columns."""

import re
from collections.abc import Mapping
from typing import Literal, TypeAlias

from counterfoil.settings.policy import Policy

Assumption: TypeAlias = Literal["immutable", "up"]

_PROTECTED = re.compile(
    r"\b(sex|gender|(fe)?male|race|ethnic\w*|skin colou?r|religio\w+|caste|nationality|citizen\w*"
    r"|native country|nativecountry|national origin|country of origin|foreign worker|birth\w*|born"
    r"|dob|marital\w*|married|marriage|personal status|disab(led|ility)|pregnan\w+|veteran"
    r"|sexual orientation|geschlecht|familienstand|geburts\w+|herkunft\w*|staatsangeh\w+"
    r"|nationalit\w+|konfession|behinderung)\b"
)


def words(name: str) -> str:
    """A column's name in lower-case words: `MaritalStatus` and `marital-status` read the same."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def assumption(name: str, ordered: bool) -> Assumption | None:
    """Protected attributes stay as they are. Age only rises, or stays where it has no order."""
    if _PROTECTED.search(words(name)):
        return "immutable"
    if re.search(r"\b(age|alter)\b", words(name)):
        return "up" if ordered else "immutable"
    return None


def assume(policy: Policy, ordered: Mapping[str, bool]) -> tuple[Policy, dict[str, Assumption]]:
    """The policy with its assumptions written in, and which they were. Its own word wins."""
    features, made = dict(policy.features), {}
    for name, has_order in ordered.items():
        feature = policy.feature(name)
        silent = feature.immutable is None and not (feature.direction or feature.derived)
        if policy.assume and silent and (guess := assumption(name, has_order)):
            made[name] = guess
            keys = {"direction": "up"} if guess == "up" else {"immutable": True}
            features[name] = feature.model_copy(update=keys)
    return policy.model_copy(update={"features": features}), made
