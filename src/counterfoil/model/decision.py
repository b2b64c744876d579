"""The scores in a model's output, and the decision that follows from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import ceil, floor, isfinite, log10
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from counterfoil._arrays import Cells, Flags, Floats, Ints
from counterfoil.errors import ModelError, SettingsError, suggest
from counterfoil.model.blackbox import BlackBox, Output
from counterfoil.model.meaning import Kind, meaning_of
from counterfoil.model.outputs import Picks
from counterfoil.model.ranking import ranking
from counterfoil.settings import Outcome

NO_LABEL = -1


class Answers(NamedTuple):
    """The model's answers for some rows."""

    scores: Floats  # a column per class; one column for a number
    logits: Floats  # per class, on a scale where effects add up; the strongest is decided
    decided: Ints  # position of the label

    def take(self, rows: Any) -> "Answers":
        return Answers(self.scores[rows], self.logits[rows], self.decided[rows])

    def agree(self, other: "Answers") -> bool:
        """Whether these are the same scores, bar round-off."""
        return not self.differ(other).any()

    def differ(self, other: "Answers") -> Flags:
        """Which rows have other scores, by more than round-off."""
        gaps, sizes = np.abs(self.scores - other.scores), np.abs(other.scores)
        return np.asarray((gaps > 1e-4 + 1e-3 * sizes).any(axis=1))

    @classmethod
    def joined(cls, some: Iterable["Answers"]) -> "Answers":
        return cls(*map(np.concatenate, zip(*some, strict=True)))


@dataclass(frozen=True)
class Decision:
    """The rule that turns a model's output into scores and a decided label."""

    kind: Kind
    labels: tuple[Any, ...]  # none for a number without a threshold
    favourable: int | None = None
    threshold: float | None = None
    closed: bool = True  # whether every label is known
    follows_scores: bool = True  # whether `predict` is simply the class with the highest score
    offset: float = 0.0  # if not, roughly where it cuts between two classes
    floor: float = 1e-30  # added before taking logarithms
    shares: tuple[float, ...] = ()  # of each label in the sample, where there are no scores
    model_labels: tuple[Any, ...] = ()  # as the model gives them, where `labels` renames them
    from_logits: bool = False  # whether the model's output is turned into probabilities
    order: tuple[int, ...] = ()  # positions from worst to best, if the policy ranks the labels
    better: Literal["lower", "higher"] | None = None
    step: float = 1.0  # a clear change in a number, by its spread in the sample
    best: float = 0.0  # the number that the best 5% of the sample reach
    picks: tuple[Any, ...] = ()  # the fields of `Picks`, if the output has a decision among scores

    @classmethod
    def learn(cls, box: BlackBox, output: Output, outcome: Outcome) -> Self:
        """Read the meaning from the output on the sample."""
        is_silent = box.adapter.gives in (None, "probability") and box.classes is None
        if is_silent and output.labels is None and (picks := Picks.find(output)):
            return replace(cls._learn(box, picks.of(output), outcome), picks=tuple(picks))
        return cls._learn(box, output, outcome)

    @classmethod
    def _learn(cls, box: BlackBox, output: Output, outcome: Outcome) -> Self:
        if outcome.threshold is not None:
            output = output._replace(labels=None)
        decision = cls(**meaning_of(box, output, outcome)._asdict())
        if outcome.favourable is not None:
            decision = decision.with_labels([outcome.favourable])
            favourable = decision.position(outcome.favourable, "outcome.favourable")
            decision = replace(decision, favourable=favourable)
        decision = decision._ranked(outcome)
        if outcome.threshold is not None:
            decision._check_threshold(outcome.threshold)
            return replace(decision._fitted(output), threshold=outcome.threshold)
        return decision._fitted(output)

    @property
    def has_better_end(self) -> bool:
        """Whether the policy says which outcomes people want."""
        return self.favourable is not None or bool(self.order) or self.better is not None

    @property
    def cut_label(self) -> int:
        """The position of the label whose score a threshold cuts."""
        if self.cuts_downwards:
            return self.order[0]
        return 1 if self.favourable is None else self.favourable

    @property
    def cuts_downwards(self) -> bool:
        """Whether a threshold is the most that the worse of two outcomes may score."""
        return self.better == "lower" and len(self.labels) == 2

    def wanted(self, decided: int) -> int | None:
        """The label to aim for by default, given the one decided; None if the policy is silent.

        It is the favourable one, else the next better one, and never a worse one.
        """
        if not self.order:
            return self.favourable
        rank = self.order.index(decided) if decided in self.order else -1
        if self.favourable is None:
            return self.order[min(rank + 1, len(self.order) - 1)]
        return self.order[max(rank, self.order.index(self.favourable))]

    def improved(self, number: float) -> float:
        """A round number that is a clear step better, though no better than `best`."""
        decimals = -floor(log10(self.step))
        if self.better == "lower":
            return max(round(number - self.step, decimals), self.best)
        return min(round(number + self.step, decimals), self.best)

    def position(self, label: Any, where: str) -> int:
        """A label's position. Labels match by value, else by their text.

        Raises:
            SettingsError: If there is no such label. The message begins with `where`.
        """
        for labels in (self.labels, self.model_labels):
            for key in (lambda value: value, str, lambda value: str(value).casefold()):
                known = [key(value) for value in labels]
                if key(label) in known:
                    return known.index(key(label))
        if not self.labels:
            raise SettingsError(
                f"{where}: the model gives a number, not {label!r:.200}. Ask for a range, such as "
                "Target(min=300_000), or set outcome.threshold or outcome.kind in the policy."
            )
        raise SettingsError(
            f"{where}: the model has no outcome {label!r:.200}. {suggest(label, self.labels)}"
        )

    def with_labels(self, labels: Sequence[Any]) -> Self:
        """The decision with what the labels of some targets add to it.

        A function that gave one label on the whole sample may give any other elsewhere. A
        network's one raw output is a logit if it is asked for class 0 or 1.
        """
        if self.closed or not labels:
            return self
        if self.kind == "label":
            return replace(self, labels=tuple(dict.fromkeys([*self.labels, *labels])))
        if all(label in (0, 1, "0", "1") for label in labels):
            return replace(
                self, kind="probability", labels=(0, 1), closed=True, from_logits=True
            )._ranked(Outcome(better=self.better))
        return self

    def reread(self, answers: Answers) -> Answers:
        """Answers that were read before `with_labels`, as they are read now."""
        if self.kind != "label":
            is_raw = self.from_logits and answers.scores.shape[1] == 1
            return self.answers(Output(answers.scores[:, 0])) if is_raw else answers
        scores = np.pad(answers.scores, ((0, 0), (0, len(self.labels) - answers.scores.shape[1])))
        return Answers(scores, scores, answers.decided)

    def answers(self, output: Output) -> Answers:
        """Read the output of the model itself."""
        if self.picks:
            output = Picks(*self.picks).of(output)
        if self.from_logits:
            logits = output.scores.astype(float)
            chances = expit(logits) if logits.ndim == 1 else softmax(logits, axis=1)
            output = output._replace(scores=chances)
        return self.read(output, len(output.scores))

    def read(self, output: Output, rows: int) -> Answers:
        """Decide `rows` rows from scores that are of this decision's kind."""
        scores = self._scores(output.scores, rows)
        logits = self._logits(scores)
        if self.kind == "label":
            decided = np.where(scores.any(axis=1), scores.argmax(axis=1), NO_LABEL)
        elif self.threshold is not None:
            decided = self._cut(scores, self.threshold)
        elif output.labels is not None:
            decided = self._positions(output.labels)
        else:
            decided = scores.argmax(axis=1)
        usable = np.isfinite(scores).all(axis=1) if not np.isfinite(scores.sum()) else True
        return Answers(scores, logits, np.where(usable, decided, NO_LABEL))

    def outcome(self, answers: Answers, row: int = 0) -> Any:
        """A row's label, or its number; None if the model has no answer for it."""
        if not self.labels:
            return self.score(answers, 0, row)
        return None if answers.decided[row] == NO_LABEL else self.labels[answers.decided[row]]

    def score(self, answers: Answers, label: int, row: int = 0) -> float | None:
        """The probability or score of a label, or the number; None if the model gives none."""
        if self.kind == "label":
            return None
        score = float(answers.scores[row, 0 if self.kind == "number" else label])
        return score if isfinite(score) else None

    def _scores(self, raw: Cells, rows: int) -> Floats:
        if self.kind == "label":
            scores = (self._positions(raw)[:, None] == np.arange(len(self.labels))).astype(float)
            scores[pd.isna(raw)] = np.nan
            return np.asarray(scores)
        scores = np.ascontiguousarray(raw, float).reshape(rows, -1)
        if self.kind != "number" and scores.shape[1] == 1:
            scores = np.hstack([1 - scores if self.kind == "probability" else -scores, scores])
        if scores.shape[1] != (width := 1 if self.kind == "number" else len(self.labels)):
            raise ModelError(
                f"The model gave {scores.shape[1]} scores per row; {width} were expected."
            )
        return np.asarray(scores)

    def _logits(self, scores: Floats) -> Floats:
        if self.kind == "number":
            return np.hstack([np.full_like(scores, self.threshold or 0.0), scores])
        if self.kind == "probability":
            logits = np.log(np.maximum(scores, 0) + self.floor)
        else:
            logits = scores.copy()
        logits[:, -1] -= self.offset
        if self.threshold is not None:
            cut, score = self.cut_label, scores[:, self.cut_label]
            best_other = np.delete(logits, cut, axis=1).max(axis=1)
            if self.kind == "probability":
                logits[:, cut] = best_other + self._logit(score) - self._logit(self.threshold)
            else:
                logits[:, cut] = best_other + score - self.threshold
        return logits

    def _logit(self, p: Any) -> Any:
        return np.log((np.maximum(p, 0) + self.floor) / (np.maximum(1 - p, 0) + self.floor))

    def _cut(self, scores: Floats, threshold: float) -> Ints:
        passes = np.greater if self.cuts_downwards else np.greater_equal  # the better side has it
        if self.kind == "number":
            return passes(scores[:, 0], threshold).astype(np.int64)
        cut = self.cut_label
        others = np.where(np.arange(scores.shape[1]) == cut, -np.inf, scores)
        return np.where(passes(scores[:, cut], threshold), cut, others.argmax(axis=1))

    def _positions(self, labels: Cells) -> Ints:
        positions = np.full(len(labels), NO_LABEL)
        for position, label in enumerate(self.model_labels or self.labels):
            positions[labels == label] = position
        return positions

    def _ranked(self, outcome: Outcome) -> Self:
        if outcome.order and not self.labels:
            raise SettingsError(
                "outcome.order lists classes, but the model gives a number. Set outcome.better to "
                '"lower" or "higher" instead.'
            )
        order = ranking(outcome, self.model_labels or self.labels, self.position)
        favourable = self.favourable
        if len(order) > 1 and favourable == order[0]:
            raise SettingsError(
                f"outcome.favourable is {outcome.favourable!r}, which outcome."
                f"{'order' if outcome.order else 'better'} makes the worst outcome."
            )
        favourable = order[1] if len(order) == 2 else favourable
        closed = self.closed or bool(outcome.order)
        return replace(
            self, order=order, better=outcome.better, favourable=favourable, closed=closed
        )

    def _check_threshold(self, threshold: float) -> None:
        if self.kind == "label":
            raise SettingsError("outcome.threshold needs scores, but the model only gives labels.")
        if self.kind == "probability" and not 0 < threshold < 1:
            raise SettingsError(
                f"outcome.threshold is a probability, so {threshold} is out of range."
            )
        if len(self.labels) > 2 and self.favourable is None:
            raise SettingsError(
                "outcome.threshold needs outcome.favourable, to say whose cut-off it is."
            )

    def _with_step(self, numbers: Floats) -> Self:
        if not len(numbers):
            return self
        lowest, low, high, highest = np.quantile(numbers, [0.05, 0.25, 0.75, 0.95])
        # Rounded, since quantiles are single people's scores.
        step = float(f"{(high - low or numbers.std() or 1.0) / 2:.1g}")
        decimals = 1 - floor(log10(step))
        scale = 10.0**decimals
        best = ceil(lowest * scale) if self.better == "lower" else floor(highest * scale)
        return replace(self, step=step, best=round(best / scale, decimals))

    def _fitted(self, output: Output) -> Self:
        scores, logits, decided = self.answers(output)
        if self.kind == "label":
            return replace(self, shares=tuple(scores.mean(axis=0).tolist()))
        if self.kind == "number":
            return self._with_step(scores[np.isfinite(scores)]) if self.better else self
        fitted = self
        if self.kind == "probability" and (scores == 0).any():  # votes, as in a forest
            fitted = replace(fitted, floor=min(float(np.nanmin(scores[scores > 0])) / 2, 0.01))
        if output.labels is None or (decided == scores.argmax(axis=1)).all():
            return fitted
        lead = logits[:, -1] - logits[:, 0]
        offset = np.quantile(lead, (decided == 0).mean()) if len(self.labels) == 2 else 0.0
        return replace(fitted, follows_scores=False, offset=float(offset))
