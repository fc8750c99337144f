"""A rule's years, and how its hits and false alarms trade. Each is a PNG."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from tidings.concepts.rules import Rule
from tidings.publish.drawing.pictures import GREY, INK, SERIES, png
from tidings.skill.backtests import Case, Outcome, Scores

# Each has a colour and a shape, so that a page printed in grey can be read.
_MARKS: dict[Outcome | None, tuple[str, str]] = {
    "hit": (SERIES[0], "o"),
    "miss": (SERIES[1], "X"),
    "false alarm": (SERIES[4], "^"),
    "quiet": ("#aab3bb", "."),
    None: (INK, "_"),
}
LEADS_IN_A_ROW = 3


def _plain(axes: Axes, title: str) -> None:
    axes.set_title(title, loc="left", size=12, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e4e9ed")
    axes.set_axisbelow(True)


def years(rule: Rule, cases: Sequence[Case], values: np.ndarray, symbol: str) -> bytes:
    """`values` are each year's threshold and observation, in the units that `symbol` names."""
    figure = Figure(figsize=(9, 6), layout="constrained")
    upper, lower = figure.subplots(2, sharex=True)
    when = np.array([case.period.first.year for case in cases])
    chances = np.array([case.chance for case in cases])
    thresholds, observed = values.T
    upper.vlines(when, 0, chances, color="#c9ced3")
    upper.axhline(rule.chance, color=INK, linestyle="--", label="The rule’s chance, and the threshold")
    lower.vlines(when, thresholds, observed, color="#c9ced3")
    lower.hlines(thresholds, when - 0.5, when + 0.5, color=INK, linestyle="--")
    for outcome, (colour, marker) in _MARKS.items():
        own = np.array([case.outcome(rule.chance) == outcome for case in cases])
        if outcome or own.any():
            label = outcome.capitalize() if outcome else "Not observed"
            upper.plot(when[own], chances[own], marker, color=colour, markersize=10, label=label)
            lower.plot(when[own], observed[own], marker, color=colour, markersize=10)
    _plain(upper, "The forecast chance. The rule fires on or above the dashes")
    _plain(lower, f"What happened, in {symbol}. A bad year is {rule.threshold.side} the dashes")
    upper.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    upper.set_ylim(0)
    lower.xaxis.set_major_locator(MaxNLocator(integer=True))
    lower.set_xlabel("The year in which the season began")
    figure.legend(loc="outside upper center", ncols=6, frameon=False, columnspacing=1)
    return png(figure)


def trade(rule: Rule, by_title: Mapping[str, Sequence[Case]]) -> bytes:
    """A panel for each lead."""
    rows = -(-len(by_title) // LEADS_IN_A_ROW)
    figure = Figure(figsize=(9, 0.6 + 2.7 * rows), layout="constrained")
    highest = max(rule.chance, *(case.chance for cases in by_title.values() for case in cases))
    levels = np.linspace(0, min(highest + 0.05, 1), 200)
    for at, (title, cases) in enumerate(by_title.items()):
        axes = figure.add_subplot(rows, min(len(by_title), LEADS_IN_A_ROW), at + 1)
        scores = [Scores.of(cases, level) for level in levels]
        for outcome, label, dashes in (("hit", "Hits", "-"), ("false alarm", "False alarms", "-.")):
            counts = [one.counts[outcome] for one in scores]  # type: ignore[index]
            colour = _MARKS[outcome][0]  # type: ignore[index]
            axes.plot(levels, counts, dashes, color=colour, linewidth=2, label=None if at else label)
        axes.axhline(scores[0].caught.whole, color=GREY, linestyle=":", label=None if at else "All bad years")
        axes.axvline(
            rule.chance, color=INK, linestyle="--", linewidth=1, label=None if at else "The rule’s chance"
        )
        _plain(axes, title)
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.set(xlabel="Chance at which to act", ylabel="Years")
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    return png(figure)
