"""A link that holds one case, as a Fernet token after the "#". Nothing is stored for it."""

from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime, timedelta
from secrets import token_hex
from typing import Any, Literal
from urllib.parse import urlsplit

from cryptography.fernet import InvalidToken
from pydantic import AwareDatetime, BaseModel, ValidationError

from counterfoil.customers.keys import Keys
from counterfoil.errors import DataError, SettingsError
from counterfoil.explainer import Explainer
from counterfoil.model import Target, as_targets
from counterfoil.results.serial import to_json
from counterfoil.settings import Policy, Settings
from counterfoil.table import Records

DAYS, REQUESTS = 30, 1_000
MOST_DAYS = 3_650
LONGEST_URL = 30_000  # characters; browsers take more
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Link:
    """One customer's link.

    Attributes:
        url: Whoever has it sees the case, so send it as you would the decision itself.
        id: A random name for it, which is no secret. Receipts and the record carry it.
        expires: When it stops working.
    """

    url: str = field(repr=False)
    id: str
    expires: datetime


class Grant(BaseModel):
    """What a link holds: the case that it opens, for how long, and for how many requests."""

    format: Literal[1] = 1
    id: str
    reference: str | None
    expires: AwareDatetime
    requests: int
    target: dict[str, Any]
    fact: dict[str, Any]


def make_link(
    explainer: Explainer,
    fact: Any,
    keys: Keys,
    url: str,
    *,
    target: Any = None,
    reference: str | None = None,
    days: float = DAYS,
    requests: int = REQUESTS,
) -> Link:
    """Make the link that opens one case in the service.

    Args:
        explainer: With the model and the policy that the service runs.
        fact: The row that the model decided on. Only the columns that it takes go into the link.
        keys: Those that the service has.
        url: Where customers reach the service, such as "https://explain.example.org/".
        target: The wanted outcome, as in `explain`.
        reference: Your own name for the case, for receipts and the record.
        days: How long the link works.
        requests: How many questions its holder may put to the model.

    Returns:
        The link.

    Raises:
        SettingsError: The policy has no `max_changes`, the target would give scores away, or the
            address is not HTTPS.
        DataError: The fact is not one row of the model's columns, or is too large for a link.

    Example:
        >>> make_link(explainer, fact, Keys.read("keys.json"), "https://explain.example.org").url
    """
    maker = LinkMaker(explainer, keys, url, target, days, requests)
    if len(records := explainer.schema.read(fact)) != 1:
        raise DataError(f"A link holds one fact, but there are {len(records)} rows.")
    return maker.link(records, 0, reference)


class LinkMaker:
    """Makes many links on the same terms, which are those of `make_link`."""

    def __init__(
        self,
        explainer: Explainer,
        keys: Keys,
        url: str,
        target: Any = None,
        days: float = DAYS,
        requests: int = REQUESTS,
    ) -> None:
        require_bounded(explainer.policy)
        if not 0 < days <= MOST_DAYS or requests < 1:
            raise SettingsError(
                f"A link needs at least one request, and lasts up to {MOST_DAYS} days."
            )
        wanted = {k: v for k, v in asdict(_target(target, explainer)).items() if v is not None}
        self._terms, self._life = {"requests": requests, "target": wanted}, timedelta(days)
        self._cipher, self._home = keys.cipher(), _home(url)

    def link(self, facts: Records, i: int, reference: str | None) -> Link:
        """For fact `i`. Raises `DataError` if it is too large for a link."""
        values = facts.values(i, facts.matrix[i])
        content = self._terms | {
            "id": token_hex(8),
            "reference": None if reference is None else str(reference),
            "expires": datetime.now(UTC).replace(microsecond=0) + self._life,
            "fact": {name: values[name] for name in facts.schema.inputs},
        }
        grant = Grant.model_validate_json(to_json(content, None))
        token = self._cipher.encrypt(grant.model_dump_json().encode()).decode()
        # Without the padding, which mail programs take for punctuation.
        if len(address := f"{self._home}#link={token.rstrip('=')}") > LONGEST_URL:
            raise DataError(
                f"The link would have {len(address):,} characters, over {LONGEST_URL:,}."
            )
        return Link(address, grant.id, grant.expires)


def open_link(token: str, keys: Keys) -> Grant | None:
    """What a link holds, even if it has expired. None if it is altered or has another's key."""
    try:
        return Grant.model_validate_json(keys.cipher().decrypt(token + "=" * (-len(token) % 4)))
    except (InvalidToken, ValidationError, ValueError):
        return None


def require_bounded(policy: Policy) -> None:
    """Refuse a policy under which a holder could edit their case into anyone else's."""
    if policy.max_changes is None:
        raise SettingsError(
            "With links, the policy needs a limit such as `max_changes = 3`. Without one, a link's "
            "holder could change their case into anyone else's, and learn that decision."
        )


def shows_scores(policy: Policy) -> bool:
    """Whether a link's holder may see scores: if the policy's own audience does."""
    return Settings(policy).tastes.detail > 1


def reveals_scores(target: Target, explainer: Explainer) -> bool:
    """Whether a target names a score that is kept from holders. A number is the outcome itself."""
    names_one = target.probability is not None or target.is_range
    return names_one and bool(explainer.decision.labels) and not shows_scores(explainer.policy)


def _target(given: Any, explainer: Explainer) -> Target:
    (target,) = as_targets(given, 1)
    if reveals_scores(target, explainer):
        raise SettingsError(
            "This target names a score, and links show none under this policy. "
            "Name only the outcome, or set `detail = 2`."
        )
    if target.label is None:
        if not (target.is_range or explainer.decision.labels):
            raise SettingsError("The model gives a number, so the target must be a range.")
        return target
    known = explainer.decision.with_labels(target.labels)
    labels = [known.labels[known.position(label, "Target")] for label in target.labels]
    return replace(target, label=labels)


def _home(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        parts = urlsplit("")
    is_private = parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in _LOOPBACK)
    if not (is_private and parts.hostname) or parts.query or parts.fragment:
        raise SettingsError(
            f"{url!r} cannot carry links. Name the service's address with https://, and without "
            "'?' or '#'."
        )
    return parts.geturl().rstrip("/") + "/"
