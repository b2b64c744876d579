"""Editing the policy. A draft is the file's own text, so that its comments and order survive."""

import asyncio
import tomllib
from collections.abc import Mapping, MutableMapping
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from stat import S_IMODE
from typing import Any

import tomlkit

from counterfoil._atomic import write_atomically
from counterfoil.errors import CounterfoilError, SettingsError
from counterfoil.service import questions, replies
from counterfoil.service.operations import Operation, Operations
from counterfoil.service.refusals import RefusedError, Reply
from counterfoil.service.workers import Workers
from counterfoil.settings import Policy, load


class Administration:
    def __init__(self, workers: Workers, file: Path) -> None:
        self._workers, self._file, self._lock = workers, file.resolve(), asyncio.Lock()
        self._tried: tuple[str, Operations] | None = None

    async def call(self, name: str, body: bytes) -> Reply:
        """One at a time, beside the people's queue."""
        async with self._lock:
            return await asyncio.to_thread(ADMINISTRATION[name].call, self, body)

    def policy(self, question: questions.Question) -> dict[str, Any]:
        """The policy file: its text, its keys and its revision."""
        text = self._read()
        return {"text": text, "policy": _parse(text).given(), "revision": _revision(text)}

    def draft(self, question: questions.Draft) -> dict[str, Any]:
        """A policy's text with some keys changed. Nothing is saved."""
        _parse(question.text)
        try:
            document = tomlkit.parse(question.text)
            _change(document, question.changes)
        except (ValueError, TypeError) as error:
            raise SettingsError(f"These changes do not fit a policy file: {error}.") from None
        text = document.as_string()
        return {"text": text, "policy": _parse(text).given()}

    def preview(self, question: questions.Preview) -> dict[str, Any]:
        """For each case, the explanation under the policy in force and under the draft."""
        sides = {"before": self._workers.operations, "after": self._under(question.text)}
        preferences = {"language": question.language} if question.language else None
        asked = [
            questions.Explain(**dict(case), n=2, preferences=preferences) for case in question.cases
        ]
        return {"cases": [{k: side.explain(one) for k, side in sides.items()} for one in asked]}

    def save(self, question: questions.Save) -> dict[str, Any]:
        """Check a policy against the model and the sample, write it, and put it in force."""
        operations = self._under(question.text)
        if question.revision != _revision(self._read()):
            raise RefusedError(
                "conflict",
                "The policy file has changed since you opened it. Copy your draft, then reload.",
            )
        with write_atomically(self._file, S_IMODE(self._file.stat().st_mode)) as file:
            file.write(question.text.encode())
        self._workers.switch_to(operations)
        return self.policy(question)

    def _read(self) -> str:
        try:
            return self._file.read_bytes().decode("utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise CounterfoilError(f"Cannot read the policy file: {error}.") from None

    def _under(self, text: str) -> Operations:
        """Saving follows a preview of the same text, so the last one is kept."""
        if self._tried is None or self._tried[0] != text:
            current = self._workers.operations
            explainer = current.explainer.with_policy(_parse(text))
            self._tried = text, replace(current, explainer=explainer)
        return self._tried[1]


ADMINISTRATION = {
    "policy": Operation(questions.Question, Administration.policy, replies.PolicyFile),
    "draft": Operation(questions.Draft, Administration.draft, replies.PolicyDraft),
    "preview": Operation(questions.Preview, Administration.preview, replies.Comparisons),
    "save": Operation(questions.Save, Administration.save, replies.PolicyFile),
}


def _parse(text: str) -> Policy:
    try:
        return load(tomllib.loads(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SettingsError(f"The policy is not valid TOML: {error}.") from None


def _revision(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:16]


def _change(table: MutableMapping[str, Any], changes: Mapping[str, Any]) -> None:
    for key, value in changes.items():
        if value is None:
            table.pop(key, None)
        elif isinstance(value, Mapping) and isinstance(table.get(key), MutableMapping):
            _change(table[key], value)
        elif isinstance(value, Mapping):
            added: dict[str, Any] = {}
            _change(added, value)
            table[key] = added
        else:
            table[key] = value
