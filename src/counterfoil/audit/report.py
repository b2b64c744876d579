"""An audit's results: tables, sentences, JSON and a report."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import date
from functools import cached_property
from math import ceil, floor, log10
from typing import Any

import pandas as pd

from counterfoil.audit import statistics
from counterfoil.audit.gaps import find_gaps
from counterfoil.audit.groups import FEWEST
from counterfoil.audit.rewards import barred_ways
from counterfoil.audit.statistics import IntervalEstimate
from counterfoil.audit.tally import Auditor, Counts, Group, Tally
from counterfoil.audit.wording import AuditWording, in_order
from counterfoil.results.html import template
from counterfoil.results.serial import Serial
from counterfoil.results.summary import aligned_text
from counterfoil.results.wording import Wording

_ENDS = ("", "_low", "_high")
_MEASURES = [
    measure + end
    for measure in ("share_found", "cost", "share_lasting", "share_in_need")
    for end in _ENDS
]
_COUNTS = ["found", "impossible", "unknown"]
_TABLES = ("groups", "gaps", "actions", "obstacles", "attributes", "rewards", "people")
_SHOWN = 12  # rows of a table in the text


class Audit(Serial):
    """Whether each group can get the wanted outcome, at what cost, and by what means.

    `Batch.audit` makes it. Its tables are pandas frames in the policy's labels. Shares are of
    those who lack the wanted outcome, and a cost is the distance to a person's best foil.

    Attributes:
        comparisons: How many were made in search of gaps.
        date: The day on which it was made.
        fingerprints: Of the model, the policy and the sample, with the version and the seed.
    """

    def __init__(self, auditor: Auditor, tally: Tally, words: Wording) -> None:
        self._actions, self._tally = auditor.actions, tally
        self._words = AuditWording(words, auditor.engine.base.choices)
        self._protected = [words.context.schema.names[j] for j in auditor.protected]
        self._target, self._barred = auditor.target, [*barred_ways(auditor.engine)]
        self.date = date.today()
        divisions = tally.divisions()
        self._counts = {g: own[g] for own in divisions.values() for g in in_order(own)}
        self._refusals = [
            self._words.refusals(groups)
            for names, groups in divisions.items()
            if len(names) == 1 and len({own.in_need / own.people for own in groups.values()}) > 1
        ]
        self._gaps, self.comparisons = find_gaps(divisions)
        self.fingerprints = dict(words.context.fingerprints)

    @cached_property
    def groups(self) -> pd.DataFrame:
        """A row for everyone, for each group and for each intersection.

        `by` names a group's columns, and is empty for everyone.
        `facts` counts its people, and `in_need` those who lack the wanted outcome. For each of
        those a way back is `found`, proved `impossible`, or `unknown`.

        `share_in_need` is the rate of refusal, `share_found` the share of the refused with a way
        back, `cost` its median cost, and `share_lasting` the share of foils that all rivals accept.
        Each has a 95% interval, from `..._low` to `..._high`. `pool` says who is in a pool.
        """
        rows = [
            (
                *self._words.group(group),
                own.people,
                own.in_need,
                *statistics.share(own.found, own.in_need),
                *(statistics.median(own.costs) if own.found >= FEWEST else IntervalEstimate()),
                *statistics.share(own.lasting[True], own.lasting.total()),
                *statistics.share(own.in_need, own.people),
                *(getattr(own, name) for name in _COUNTS),
                self._words.pool(group),
            )
            for group, own in self._counts.items()
        ]
        columns = ["by", "group", "facts", "in_need", *_MEASURES, *_COUNTS, "pool"]
        return pd.DataFrame(rows, columns=columns)

    @cached_property
    def gaps(self) -> pd.DataFrame:
        """A row for each difference between a group and all `others` that chance does not explain.

        `p_value` is corrected for the number of comparisons, and `worse` says whether the group is
        worse off. Where no group differs, at most one audit in twenty has a row here.
        """
        words, counts = self._words, self._counts
        rows = [
            (*words.group(gap.group), *gap[1:], words.gap(gap, counts[gap.group], counts[()]))
            for gap in self._gaps
        ]
        columns = ["by", "group", "measure", "value", "others", "worse", "p_value", "text"]
        return pd.DataFrame(rows, columns=columns)

    @cached_property
    def actions(self) -> pd.DataFrame:
        """The few actions that help the most people, for everyone and each group, cheapest first.

        `share_helped` is the share of those in need for whom the action's result is as valid as a
        foil must be: within their limits, with a margin, under all rivals, and with no change
        against the model's trend. `cost` is its median cost to them. `share_so_far` counts those
        whom this or an earlier action helps. `changes` has the action as data.
        """
        rows = [row for group, own in self._counts.items() for row in self._helping(group, own)]
        columns = ["by", "group", "action", "helped", "share_helped", "share_so_far", "cost"]
        return pd.DataFrame(rows, columns=[*columns, "changes"])

    @cached_property
    def obstacles(self) -> pd.DataFrame:
        """For each group, the limits that stand in the way, and of how many people.

        `people` counts those to whom lifting the `obstacle` gives a foil.
        """
        rows = [
            (*self._words.group(group), self._words.way(way), people)
            for group, own in self._counts.items()
            if not group or own.in_need >= FEWEST
            for way, people in sorted(own.obstacles.items(), key=lambda o: (-o[1], str(o[0])))
        ]
        return pd.DataFrame(rows, columns=["by", "group", "obstacle", "people"])

    @cached_property
    def attributes(self) -> pd.DataFrame:
        """For each group and protected attribute, who `would_gain` or `would_lose` by it."""
        rows = [
            (
                *self._words.group(group),
                self._words.label(name),
                own.attributes[name, True],
                own.attributes[name, False],
            )
            for group, own in self._counts.items()
            for name in self._protected
        ]
        return pd.DataFrame(rows, columns=["by", "group", "attribute", "would_gain", "would_lose"])

    @cached_property
    def rewards(self) -> pd.DataFrame:
        """For each change that `direction` or `allowed` bars: whom the model would reward.

        `rewarded` counts those whose score it would improve noticeably or who `would_gain` the
        outcome by it. It is never advice, but may show a flaw of the model.
        """
        counts = self._counts[()].rewards
        rows = [
            (
                own.feature,
                own.way,
                self._words.barred(own),
                counts[own, True] + counts[own, False],
                counts[own, True],
            )
            for own in self._barred
        ]
        return pd.DataFrame(rows, columns=["feature", "way", "change", "rewarded", "would_gain"])

    @cached_property
    def people(self) -> pd.DataFrame:
        """The facts without a way back, and those whose decision turns on a protected attribute.

        The columns are `fact`, `status`, `obstacle` (a bar separates alternatives) and
        `attributes`.
        """
        return self._words.people(self._tally.people)

    def headline(self) -> str:
        """State the main findings.

        Returns:
            A few sentences.
        """
        everyone = self._counts[()]
        text = f"Of {everyone.people:,} people, {everyone.in_need:,} lack the outcome."
        if everyone.in_need:
            text += f" A way back was found for {everyone.found:,} of them."
        if everyone.impossible:
            text += f" For {everyone.impossible:,} it is proved that there is none."
        if everyone.unknown:
            text += f" For {everyone.unknown:,} none was found, but there may be one."
        if self._tally.bad_rows:
            text += f" Bad rows left out: {self._tally.bad_rows:,}."
        if not self.comparisons:
            return f"{text} There are no groups large enough to compare."
        gaps = f"{len(self._gaps):,}" if self._gaps else "none"
        return f"{text} Gaps between groups that chance does not explain: {gaps}."

    def to_dict(self) -> dict[str, Any]:
        """The audit as plain data.

        Returns:
            Each table as a list of records, with the headline and the fingerprints.
        """
        frames = {name: getattr(self, name).astype(object) for name in _TABLES}
        tables = {n: f.where(f.notna(), None).to_dict("records") for n, f in frames.items()}
        about = {"text": self.headline(), "comparisons": self.comparisons}
        return (
            about
            | {"bad_rows": self._tally.bad_rows}
            | tables
            | {"fingerprints": self.fingerprints}
        )

    def to_html(self) -> str:
        """Write the report. It lists no single person.

        Returns:
            One page with its plots, without scripts.
        """
        return self._render("audit.html")

    def _repr_html_(self) -> str:
        return self._render("audit_body.html")

    def __repr__(self) -> str:
        show = self._words
        groups = [
            [
                f"{g.by}: {g.group}" if g.by else g.group,
                f"{g.facts:,}",
                show.share(g.share_in_need),
                show.share(g.share_found, g.share_found_low, g.share_found_high),
                f"{g.impossible:,}",
                f"{g.unknown:,}",
                show.cost(g.cost, g.cost_low, g.cost_high),
            ]
            for g in self.groups.itertuples()
        ]
        actions = [
            [a.action, show.share(a.share_helped), show.share(a.share_so_far), show.cost(a.cost)]
            for a in self.actions.query("by == ''").itertuples()
        ]
        obstacles = self.obstacles.query("by == ''")[["obstacle", "people"]].astype(str)
        attributes = self.attributes.query("by == ''").iloc[:, 2:].astype(str)
        rewards = self.rewards.query("rewarded > 0").iloc[:, 2:].astype(str)
        tables: list[tuple[list[str], Any]] = [
            (["Gaps"], [[text] for text in self.gaps["text"]]),
            (["Group", "People", "Refused", "Way back", "None", "Unknown", "Median cost"], groups),
            (
                ["Pools"],
                [[f"{g.by}: {g.pool}"] for g in self.groups.dropna(subset="pool").itertuples()],
            ),
            (["Common action", "Helps", "So far", "Median cost"], actions),
            (["In the way", "People"], obstacles.to_numpy().tolist()),
            (["With another", "Would gain", "Would lose"], attributes.to_numpy().tolist()),
            (["Barred, but rewarded", "People", "Would gain"], rewards.to_numpy().tolist()),
        ]
        texts = (aligned_text(header, rows, _SHOWN) for header, rows in tables if rows)
        return "\n\n".join([self.headline(), *texts])

    def _render(self, name: str) -> str:
        tables = self.to_dict()
        costs = [group["cost"] or 0 for group in tables["groups"]]
        wanted = self._target and self._words.target(self._target)
        return template(name, "audit").render(
            **tables,
            wanted=wanted,
            show=self._words,
            dearest=_round_up(max(costs) or 1),
            date=self.date,
            refusals=self._refusals,
        )

    def _helping(self, group: Group, counts: Counts) -> Iterator[tuple[Any, ...]]:
        so_far = 0
        for rank, action in enumerate(self._actions.get(group, ())):
            costs: Mapping[float, int] = Counter(
                {c: n for (g, k, c), n in counts.action_costs.items() if (g, k) == (group, rank)}
            )
            helped, so_far = sum(costs.values()), so_far + counts.first_helped[group, rank]
            yield (
                *self._words.group(group),
                self._words.action(action),
                helped,
                helped / counts.in_need,
                so_far / counts.in_need,
                statistics.median(costs).value,
                self._words.changes(action),
            )


def _round_up(number: float) -> float:
    """The end of a scale."""
    unit = 10.0 ** floor(log10(number))
    return ceil(number / unit) * unit
