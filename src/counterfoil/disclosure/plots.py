"""The Matplotlib figure of what sharing each feature does."""

from textwrap import fill
from typing import Any

from counterfoil.disclosure.scenario import Scenario
from counterfoil.disclosure.withholding import Withholding
from counterfoil.results.plots import CROWD, FOIL, NOW, panels_of

_MOST_ROWS = 20


def scenarios(now: Withholding, every: list[Scenario]) -> Any:
    """A panel for the scenarios whose outcome is known, and one for values never supplied."""
    known = [s for s in every if s.outcome is not None][:_MOST_ROWS]
    unknown = [s for s in every if s.outcome is None][:_MOST_ROWS]
    parts = [(draw, some) for draw, some in ((_known, known), (_unknown, unknown)) if some]
    height = 2.0 + 0.33 * max(len(known), len(unknown))
    with panels_of(max(len(parts), 1), max(len(parts), 1), (7.0, height)) as (figure, panels):
        figure.suptitle(fill(str(now), 88 * len(panels)), x=0.01, ha="left", fontsize=10.5)
        for panel, (draw, some) in zip(panels, parts, strict=False):
            draw(panel, now, some)
            panel.set_yticks(range(len(some)), [fill(_name(s), 44) for s in some])
            panel.set_ylim(len(some) - 0.4, -0.6)
            panel.locator_params(axis="x", nbins=5)
    return figure


def _known(panel: Any, now: Withholding, some: list[Scenario]) -> None:
    """A line from the present score to each scenario's; without scores, how sure each one is."""
    words, decision = now.words, now.words.context.decision
    spell: Any = words.score
    start, ends = now.score, [s.score for s in some]
    title = words.say("privacy_plot_number", name=words.outcome_name())
    if now.score is None:
        start, ends, spell = now.confidence, [s.confidence for s in some], words.percent
        title = words.say("privacy_plot_sure")
    elif now.scored is not None:
        key = "plot_chance" if decision.kind == "probability" else "privacy_plot_score"
        title = words.say(key, label=words.outcome(now.scored))
    panel.hlines(range(len(some)), start, ends, color=CROWD, lw=3, zorder=1)
    panel.axvline(start, color="black", lw=1, label=words.say("plot_start"))
    for outcome in dict.fromkeys(s.outcome if decision.labels else None for s in some):
        rows = [k for k, s in enumerate(some) if outcome in (None, s.outcome)]
        is_same = outcome in (None, now.outcome)
        look = {"color": FOIL, "marker": "o"} if is_same else {"color": NOW, "marker": "D"}
        label = None if outcome is None else words.outcome(outcome)
        panel.scatter([ends[k] for k in rows], rows, label=label, zorder=2, **look)
    cut = decision.labels[decision.cut_label :][:1]
    if decision.threshold is not None and now.scored in (None, *cut):
        panel.axvline(decision.threshold, color=NOW, ls=":", label=words.say("privacy_plot_cut"))
    panel.xaxis.set_major_formatter(lambda value, _: spell(value))
    panel.set_xlabel(title)
    panel.figure.legend(loc="outside lower center", ncols=4)


def _unknown(panel: Any, now: Withholding, some: list[Scenario]) -> None:
    words = now.words
    bars = panel.barh(range(len(some)), [s.chance_of_change for s in some], 0.4, color=FOIL)
    panel.bar_label(bars, fmt=words.percent, padding=3)
    panel.set_xlim(0, 1)
    panel.xaxis.set_major_formatter(lambda share, _: words.percent(share))
    panel.set_xlabel(words.say("privacy_plot_change"))


def _name(scenario: Scenario) -> str:
    key = "privacy_plot_share" if scenario.share else "privacy_plot_withhold"
    return scenario.words.say(key, features=scenario.listed(scenario.share or scenario.withhold))
