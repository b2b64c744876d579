"""What an administrator can ask: to read, try out, merge and save the policy file."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from hashlib import sha256
from pathlib import Path
from stat import S_IMODE
from typing import Any

from counterfoil._atomic import write_atomically
from counterfoil.errors import CounterfoilError, SettingsError
from counterfoil.service import questions
from counterfoil.service.administration import bodies, checks
from counterfoil.service.administration.editing import (
    Keys,
    rewrite,
    with_changes,
    with_texts_following,
)
from counterfoil.service.administration.merging import merge
from counterfoil.service.administration.notes import read_notes, with_notes, without_notes
from counterfoil.service.administration.offers import Offers, are_patterns
from counterfoil.service.administration.suggestions import suggested
from counterfoil.service.operations import Operation, Operations
from counterfoil.service.refusals import RefusedError, Reply
from counterfoil.service.workers import Workers
from counterfoil.settings import Policy, load
from counterfoil.settings.loading import parse_toml


class Administration:
    """The administrator's operations.

    Args:
        workers: Their policy is replaced by the one that is saved.
        file: Where it is saved.
    """

    def __init__(self, workers: Workers, file: Path) -> None:
        self._workers, self._file = workers, file.absolute()
        self._live: Operations | None = None
        self._last_seen = self._read() or b""

    async def call(self, name: str, body: bytes) -> Reply:
        """One at a time and never during a reload, beside the people's queue."""
        async with self._workers.changing:
            if (live := self._workers.operations) is not self._live:
                # The page asks about two texts again and again: the draft's and the file's.
                self._live, self._under = live, lru_cache(2)(partial(_under, live))
            return await asyncio.to_thread(ADMINISTRATION[name].call, self, body)

    def policy(self, question: questions.Question) -> dict[str, Any]:
        """The policy file: its text, keys and revision, and whether it is in force."""
        content, operations = self._read(), self._workers.operations
        text = self._lost_text() if content is None else _text(content)
        file: dict[str, Any] = {"text": text, "revision": _revision(content), "policy": None}
        file |= {"exists": content is not None, "in_force": False}
        file["live"] = self._workers.fingerprints | operations.revision(question)
        try:
            if "\ufffd" in text:
                raise SettingsError("The file is not UTF-8. Type again what is shown as \ufffd.")
            file["policy"] = _policy(text).given()
            if content is not None and self._is_in_force(text):
                file["in_force"], self._last_seen = True, content
            self._checked(text)
        except CounterfoilError as error:
            return file | {"problem": str(error)}
        return file | {"problem": None}

    def draft(self, question: bodies.Draft) -> dict[str, Any]:
        """A policy's text with some keys changed. Nothing is saved."""
        keys = _keys(question.text)
        text = rewrite(
            question.text, with_texts_following(keys, with_changes(keys, question.changes))
        )
        return {"text": text, "policy": _policy(text).given()}

    def review(self, question: bodies.Review) -> dict[str, Any]:
        """Like `draft`, with the checks of a save. A fault is described, and the text is kept."""
        review = bodies.Reviewed(
            text=question.text, keys=None, offers={}, assumed=None, problem=None, warnings=[]
        )
        try:
            review.keys = keys = _keys(question.text)
            review.notes, changes = read_notes(question.text), dict(question.changes)
            if are_patterns(patterns := keys.get("adjustable")):
                actions = keys["actions"] if isinstance(keys.get("actions"), dict) else {}
                offers = Offers(self._workers.operations.explainer.features, actions)
                review.offers = offers.states(patterns)
                if question.offers:
                    changes["adjustable"] = offers.switched(patterns, question.offers)
            changed = with_changes(keys, changes)
            followed = with_texts_following(keys, changed)
            text = rewrite(without_notes(question.text, changes), followed)
            review.text = with_notes(text, question.notes)
            review.is_complete = True
            draft = self._checked(review.text)
            review.assumed = draft.explainer.assumptions
            review.suggested, review.assumable = suggested(draft.explainer, review.text)
            review.warnings = list(checks.warnings(draft.explainer.policy, draft.form()))
            review.warnings += checks.moved_texts(changed, followed)
        except CounterfoilError as error:
            review.problem = str(error)
        return dict(review.model_dump(mode="json"))

    def preview(self, question: bodies.Preview) -> dict[str, Any]:
        """For each case, the explanation under the policy in force and under the draft."""
        sides = {"before": self._workers.operations, "after": self._under(question.text)}
        preferences = {"language": question.language} if question.language else None
        asked = [
            questions.Explain(**dict(case), n=2, preferences=preferences) for case in question.cases
        ]
        return {"cases": [{k: side.explain(one) for k, side in sides.items()} for one in asked]}

    def merge(self, question: bodies.Merge) -> dict[str, Any]:
        """A draft with the changes that the file has had since `base`. Nothing is saved."""
        file = bodies.PolicyFile(**self.policy(question))
        features = self._workers.operations.explainer.features
        text, taken, clashes = merge(question.base, question.text, file.text, features)
        merged = bodies.Merged(file=file, text=text, taken=taken, clashes=clashes)
        return dict(merged.model_dump(mode="json"))

    def save(self, question: bodies.Save) -> dict[str, Any]:
        """Check a policy against the model and the sample, write it, and put it in force."""
        operations, content = self._checked(question.text), question.text.encode()
        with self._workers.switching_to(operations):
            # A save whose reply got lost may be repeated.
            if _revision(self._read()) not in (question.revision, _revision(content)):
                raise RefusedError(
                    "conflict",
                    "The policy file has changed since you opened it. "
                    "/v1/admin/merge brings its changes into your draft.",
                )
            target = self._file.resolve()
            mode = S_IMODE(target.stat().st_mode) if target.exists() else 0o666
            with write_atomically(target, mode) as file:
                file.write(content)
        return self.policy(question)

    def _is_in_force(self, text: str) -> bool:
        live, read = (o.explainer.policy for o in (self._workers.operations, self._under(text)))
        return live.given() == read.given()

    def _lost_text(self) -> str:
        """The policy in force, with its comments if they are known, so that a save restores it."""
        with suppress(CounterfoilError):
            if self._is_in_force(text := _text(self._last_seen)):
                return text
        return rewrite("", self._workers.operations.explainer.policy.given())

    def _read(self) -> bytes | None:
        try:
            return self._file.read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise CounterfoilError(f"Cannot read the policy file: {error.strerror}.") from None

    def _checked(self, text: str) -> Operations:
        operations = self._under(text)
        checks.refuse_slips(operations.explainer)
        return operations


ADMINISTRATION = {
    "policy": Operation(questions.Question, Administration.policy, bodies.PolicyFile),
    "draft": Operation(bodies.Draft, Administration.draft, bodies.PolicyDraft),
    "review": Operation(bodies.Review, Administration.review, bodies.Reviewed),
    "preview": Operation(bodies.Preview, Administration.preview, bodies.Comparisons),
    "merge": Operation(bodies.Merge, Administration.merge, bodies.Merged),
    "save": Operation(bodies.Save, Administration.save, bodies.PolicyFile),
}


def _keys(text: str) -> Keys:
    return parse_toml(text, "The policy")


def _policy(text: str) -> Policy:
    return load(_keys(text))


def _under(live: Operations, text: str) -> Operations:
    return replace(live, explainer=live.explainer.with_policy(_policy(text)))


def _text(content: bytes) -> str:
    return content.decode("utf-8-sig", "replace")


def _revision(content: bytes | None) -> str:
    return "missing" if content is None else sha256(content).hexdigest()[:16]
