"""The one layout of a plan. The service makes it, so that it signs no one else's words."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

from babel.dates import format_date

from counterfoil.languages import catalogue
from counterfoil.letters.letter import in_words
from counterfoil.results.wording import Wording


class Section(NamedTuple):
    heading: str
    lines: list[str]  # one that starts with a space is a note on the line before


@dataclass(frozen=True)
class Plan:
    """One option to take away. If it is signed, the receipt's lines join its last section."""

    title: str
    sections: list[Section]

    def followed_by(self, receipt: list[str]) -> "Plan":
        """With the lines of its receipt."""
        *body, (heading, lines) = self.sections
        return Plan(self.title, [*body, Section(heading, lines + receipt)])

    def __str__(self) -> str:
        blocks = ("\n  ".join([heading, *lines]) for heading, lines in self.sections)
        return "\n\n".join([self.title, *blocks])


@dataclass(frozen=True)
class Contents:
    """What a plan says, before it has a date.

    Attributes:
        decision: Sentences on what the model says now.
        reasons: The principal ones, in words.
        option: Its part of an account, as JSON.
        details: The values that were used.
        is_recorded: Whether the operator keeps a copy.
        is_advice: Whether the option is allowed and works, or was only tried.
        is_signed: Whether a receipt will follow.
    """

    decision: Sequence[str]
    reasons: Sequence[str]
    option: Mapping[str, Any]
    details: Mapping[str, Any]
    is_recorded: bool = False
    is_advice: bool = True
    is_signed: bool = True

    def plan(self, words: Wording, day: date) -> Plan:
        """Laid out, with headings in the language of `words`."""
        say, option, contact = words.say, self.option, words.text(words.policy.contact)
        terms = [option[part] for part in ("outcome", "duration", "price", "confidence")]
        details = [f"{one['label']}: {one['value']}" for one in in_words(self.details, words)]
        sections: dict[str, Sequence[str | None]] = {
            "letter_title": self.decision,
            "letter_reasons": _numbered(self.reasons),
            "letter_plan_choices" if self.is_advice else "letter_plan_tried": list(
                _choices(option)
            ),
            "letter_plan_effects": [line["text"] for line in option["effects"]],
            "letter_plan_result": [*terms, *option["cautions"], say("letter_no_promise")],
            "letter_plan_steps": _numbered(option["steps"]),
            "letter_details": [*details, say("letter_correct")],
            "letter_review": [say("letter_contact"), contact] if contact else [],
            "letter_plan_receipt": [
                say("letter_plan_signed") if self.is_signed else None,
                say("letter_plan_recorded") if self.is_recorded else None,
            ],
        }
        said = (Section(say(key), list(filter(None, lines))) for key, lines in sections.items())
        written = format_date(day, "long", catalogue(words.language).locale)
        return Plan(say("letter_plan_title", date=written), [one for one in said if one.lines])


def _choices(option: Mapping[str, Any]) -> Iterator[str]:
    for line in filter(None, [*option["lines"], option["safer"]]):
        yield line["text"]
        yield from (f"  {line[note]}" for note in ("why", "range", "advice") if line[note])


def _numbered(texts: Sequence[str]) -> list[str]:
    return [f"{k}. {text}" for k, text in enumerate(texts, 1)]
