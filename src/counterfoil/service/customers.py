"""Answers links and signs plans. It runs in the server's own process, so no worker has the keys."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from datetime import UTC, datetime
from functools import partial
from heapq import heappop, heappush
from pathlib import Path
from typing import Any, TypeAlias, cast

from pydantic import BaseModel, Field, TypeAdapter

from counterfoil.customers import Keys, Record
from counterfoil.customers.links import Grant, open_link, require_bounded
from counterfoil.customers.plans import Contents
from counterfoil.errors import CounterfoilError, DataError, SettingsError
from counterfoil.explainer import Explainer, core_of
from counterfoil.languages import available
from counterfoil.letters.composing import used_values
from counterfoil.service import questions
from counterfoil.service.confinement import Confinement
from counterfoil.service.form import revision_of
from counterfoil.service.guard import Access
from counterfoil.service.notary import Notary
from counterfoil.service.operations import Operation
from counterfoil.service.refusals import STATUS, Code, RefusedError, Reply, log, refusal, reply_of
from counterfoil.service.speaking import wording_for
from counterfoil.service.workers import Workers

KEYS, RECORD = "COUNTERFOIL_KEYS", "COUNTERFOIL_RECORD"
LINK = "link/"  # before the name of an operation that a link asks for

Json: TypeAlias = dict[str, Any]
_OBJECT = TypeAdapter(Json)
_LINK_FAULTS: dict[Code, str] = {
    "link_invalid": "This link does not work. It may be incomplete, or withdrawn.",
    "link_expired": "This link has expired.",
    "link_spent": "This link has been used as often as it can be.",
}


class PlanLayout(BaseModel):
    title: str
    sections: list[tuple[str, list[str]]] = Field(description="Each a heading and its lines.")


class SignedPlan(BaseModel):
    receipt: str | None = Field(description="The plan's text and its receipt; null if not signed.")
    plan: PlanLayout | None = Field(None, description="The same in parts, for your own layout.")


class Budgets:
    """How many requests each link has made, by its random id, in memory and until it expires."""

    def __init__(self) -> None:
        self._used: dict[str, int] = {}
        self._ends: list[tuple[datetime, str]] = []

    def charge(self, grant: Grant) -> None:
        """Count a request, or refuse it."""
        while self._ends and self._ends[0][0] <= datetime.now(UTC):
            del self._used[heappop(self._ends)[1]]
        if grant.id not in self._used:
            heappush(self._ends, (grant.expires, grant.id))
        if self._used.setdefault(grant.id, 0) >= grant.requests:
            raise _LinkFault("link_spent", grant)
        self._used[grant.id] += 1

    def refund(self, grant: Grant) -> None:
        """Take back a request that the service had no room for."""
        if grant.id in self._used:
            self._used[grant.id] -= 1


class _LinkFault(RefusedError):
    """A link that does not work, with its letter's language if it could be read."""

    def __init__(self, code: Code, grant: Grant | None = None) -> None:
        super().__init__(code, _LINK_FAULTS[code])
        self.language = grant.language if grant else None


class _Passed(Exception):
    """Carries a worker's refusal to the caller."""

    def __init__(self, reply: Reply) -> None:
        self.reply = reply


class Customers:
    """The workers' operations, and with keys also "receipt" and those of links.

    Args:
        workers: They ask the model.
        keys: The file of keys, which is read for each request so that it can be rotated.
        record: Where each signed plan is noted.
    """

    def __init__(
        self, workers: Workers, keys: Path | None = None, record: Record | None = None
    ) -> None:
        self._workers, self._keys_file, self._record = workers, keys, record
        self._budgets, self._notary = Budgets(), Notary(record)

    @classmethod
    def from_environment(cls, workers: Workers, access: Access) -> "Customers":
        """With the files in COUNTERFOIL_KEYS and COUNTERFOIL_RECORD, if those are set.

        Raises:
            CounterfoilError: A file is unusable, or links would not confine their holders.
        """
        keys, record = os.environ.get(KEYS), os.environ.get(RECORD)
        if not keys:
            if record:
                raise SettingsError(f"The record holds signed plans, so {RECORD} needs {KEYS}.")
            return cls(workers)
        if not access.token:
            raise SettingsError(
                "With links, set COUNTERFOIL_TOKEN too, and keep it from customers. Without it, "
                "whoever reaches the service could score any case."
            )
        Keys.read(keys)
        require_bounded(workers.operations.explainer.policy)
        return cls(workers, Path(keys).absolute(), Record(record) if record else None)

    @property
    def has_keys(self) -> bool:
        """Whether links and receipts are on."""
        return self._keys_file is not None

    async def call(self, name: str, body: bytes) -> Reply:
        """The reply to an operation. One whose name starts with "link/" needs no token."""
        is_link = name.startswith(LINK)
        if not (is_link or name == "receipt" or (name == "schema" and self.has_keys)):
            return await self._workers.call(name, body)
        if not self.has_keys:
            return refusal("not_found", f"Links and receipts are off. Set {KEYS}.")
        explainer = self._workers.operations.explainer
        try:
            asked = _OBJECT.validate_json(body)
            if is_link:
                answer = await self._for_link(name.removeprefix(LINK), dict(asked), explainer)
            elif name == "receipt":
                answer = await self.receipt(asked, explainer)
            else:
                answer = self._schema(asked)
        except _Passed as passed:
            return passed.reply
        except Exception as error:
            if isinstance(error, _LinkFault):
                spoken = wording_for(body, explainer, error.language)
                contact = spoken.text(explainer.policy.contact)
                return refusal(error.code, str(error), contact=contact, language=spoken.language)
            words = partial(wording_for, body, explainer)
            return reply_of(partial(_raise, error), explainer.features, words)
        return reply_of(lambda: answer)

    async def _for_link(self, name: str, asked: Json, explainer: Explainer) -> Json:
        grant = self._grant(asked.pop("link", None), explainer)
        confinement = Confinement(grant, explainer)
        if name == "schema":
            usual = asked.pop("browser_language", None)
            own = grant.language if grant.language in available() else usual
            asked["language"] = asked.get("language") or own
            return confinement.form(self._schema(asked))
        if name == "revision":
            return {"revision": self._revision(explainer)}
        question = confinement.question(name, asked)
        self._budgets.charge(grant)
        try:
            if name == "receipt":
                return await self.receipt(question, explainer, confinement)
            answer = await self._ask(name, question, explainer)
            words = core_of(explainer).wording(question.get("preferences"))
            if name == "what-if":
                answer["difference"] = confinement.difference(answer, words)
            elif name == "plan":  # its first section tells the decision
                tried = await self._try(question, explainer)
                answer["sections"][0][1] = confinement.decision(tried, words)
            return confinement.reply(answer)
        except _Passed as passed:
            if passed.reply.status == STATUS["busy"]:
                self._budgets.refund(grant)
            if json.loads(passed.reply.body)["code"] == "model_failed":  # it may quote a score
                raise RefusedError("model_failed", "The model could not decide this.") from None
            raise

    def _grant(self, token: Any, explainer: Explainer) -> Grant:
        grant = open_link(token, self._keys()) if isinstance(token, str) else None
        if grant is None:
            raise _LinkFault("link_invalid")
        if grant.expires <= datetime.now(UTC):
            raise _LinkFault("link_expired", grant)
        try:
            explainer.schema.read(grant.fact)
        except DataError:  # it was made for a model with other columns
            raise _LinkFault("link_invalid", grant) from None
        with _operators_fault():
            require_bounded(explainer.policy)  # which may have been edited since the start
        return grant

    def _revision(self, explainer: Explainer) -> str:
        return revision_of(explainer, self._workers.operations.release)

    def _schema(self, asked: Json) -> Json:
        form = _opened(self._workers.operations.call("schema", json.dumps(asked).encode()))
        return form | {"receipts": True, "record": self._record is not None}

    async def _ask(self, name: str, question: Json, explainer: Explainer) -> Json:
        """Under the very policy that the question was checked against, or not at all."""
        if question.get("revision") not in (None, revision := self._revision(explainer)):
            raise RefusedError("conflict", "The policy has changed. Get the schema again.")
        body = json.dumps(question | {"revision": revision}).encode()
        return _opened(await self._workers.call(name, body))

    async def receipt(
        self, question: Json, explainer: Explainer, confinement: Confinement | None = None
    ) -> Json:
        """Sign a plan, if the model gives the wanted outcome for edits that the policy allows."""
        asked, core = questions.Sign.model_validate(question), core_of(explainer)
        goal, tried = asked.goal, await self._try(question, explainer)
        if explainer.decision.labels and not (goal.labels or goal.is_range):
            goal = replace(goal, label=tried["outcome"])
        # "Better than now" would mean something else by the time that the receipt is checked.
        is_definite = goal.labels or goal.is_range
        if not (tried["reached"] and is_definite and tried["allowed"] and tried["changes"]):
            return {"receipt": None}
        grant, words = confinement.grant if confinement else None, core.wording(asked.preferences)
        unsigned = await self._ask("plan", question, explainer)
        contents = Contents(
            confinement.decision(tried, words) if confinement else [tried["account"]["decision"]],
            unsigned["reasons"],
            unsigned["option"],
            used_values(core, explainer.schema.read(tried["fact"]["values"]), 0),
            is_recorded=self._record is not None,
        )
        about = {"target": asdict(goal), "fingerprints": explainer.fingerprints}
        signed = about | _as_foil(confinement.reply(tried) if confinement else tried)
        recorded, keys = about | _as_foil(tried) | core.context.cut_off, self._keys()
        with _operators_fault():
            plan = await self._notary.issue(
                contents, words, grant, keys, signed=signed, recorded=recorded
            )
        return {"receipt": str(plan), "plan": {"title": plan.title, "sections": plan.sections}}

    async def _try(self, question: Json, explainer: Explainer) -> Json:
        """The what-if for a plan's edits."""
        edits = {key: value for key, value in question.items() if key != "search"}
        return await self._ask("what-if", edits, explainer)

    def _keys(self) -> Keys:
        assert self._keys_file
        with _operators_fault():
            return Keys.read(self._keys_file)


# It describes the address in OpenAPI. `Customers.call` answers it.
RECEIPT = Operation(questions.Sign, cast(Any, Customers.receipt), SignedPlan)


def _as_foil(tried: Json) -> Json:
    """A what-if's answer in the shape of an explanation with one foil."""
    fact, foil = (
        {key: row[key] for key in ("values", "outcome", "score")} for row in (tried["fact"], tried)
    )
    changes = [{key: one[key] for key in ("feature", "from", "to")} for one in tried["changes"]]
    return {
        "text": tried["text"],
        "fact": fact,
        "foils": [foil | {"changes": changes, "actions": tried["actions"], "actionable": True}],
    }


def _opened(reply: Reply) -> Json:
    if reply.status != 200:
        raise _Passed(reply)
    return _OBJECT.validate_json(reply.body)


def _raise(error: Exception) -> None:
    raise error


@contextmanager
def _operators_fault() -> Iterator[None]:
    """Its message names files and settings, so it goes to the log and not to the customer."""
    try:
        yield
    except CounterfoilError as error:
        log.error("%s", error)
        raise RefusedError(
            "internal", "The service is not set up right. Its log says why."
        ) from None
