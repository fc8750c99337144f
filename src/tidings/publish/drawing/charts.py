"""Charts of skill and of a site's history. Each is a PNG."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from tidings.concepts.months import Month
from tidings.concepts.periods import Period
from tidings.forecast.site_forecast import Forecast
from tidings.publish.drawing.pictures import GREY, INK, SERIES, png
from tidings.publish.words import wording
from tidings.publish.words.numerals import Amounts
from tidings.skill.seasonal import Bin

_DASHES = ("-", "--", "-.", ":", (0, (5, 1)), (0, (1, 3)))


def _chart(x_label: str, y_label: str, size: tuple[float, float] = (6.4, 4.2)) -> tuple[Figure, Axes]:
    figure = Figure(figsize=size, layout="constrained")
    axes = figure.add_subplot()
    axes.set_xlabel(x_label, size=12)
    axes.set_ylabel(y_label, size=12)
    axes.tick_params(labelsize=11)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e4e9ed")
    return figure, axes


def _curve(axes: Axes, bins: Sequence[Bin], label: str, place: int = 0) -> None:
    x = [one.x for one in bins]
    y, low, high = np.transpose([one.y for one in bins])
    axes.plot(x, y, marker="o", markersize=4, linestyle=_DASHES[place], color=SERIES[place], label=label)
    if place == 0:
        axes.fill_between(x, low, high, color=SERIES[0], alpha=0.18, linewidth=0, label="90% interval")


def _in_percent(figure: Figure, axes: Axes) -> bytes:
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend(frameon=False, fontsize=10)
    return png(figure)


def accuracy(
    curves: Mapping[str, Sequence[Bin]],
    levels: Mapping[str, float],
    published: Mapping[float, float] | None = None,
    baseline: str = "trend",
) -> bytes:
    """Accuracy against confidence. The first curve is ours; `levels` are forecasts with no confidence."""
    figure, axes = _chart("Share of forecasts kept, most confident first", f"Right side of the {baseline}")
    for place, (name, bins) in enumerate(curves.items()):
        _curve(axes, bins, name, place)
    for name, level in levels.items():
        axes.axhline(level, color=GREY, linestyle=":", label=name)
    if published:
        axes.plot(list(published), list(published.values()), "D", color=INK, label="Published (other data)")
    axes.invert_xaxis()
    return _in_percent(figure, axes)


def reliability(bins: Sequence[Bin], event: str) -> bytes:
    figure, axes = _chart(f"Forecast chance of {event}", "How often it was")
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", label="Perfectly reliable")
    _curve(axes, bins, "Tidings (with the count of forecasts)")
    for one in bins:
        axes.annotate(
            f"{one.size:,}", (one.x, one.y.value), (4, -12), textcoords="offset points", size=9, color=INK
        )
    return _in_percent(figure, axes)


def roc(curves: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> bytes:
    figure, axes = _chart(
        "False alarms: forecast, of the times that it did not happen",
        "Hits: forecast, of the times that it did",
    )
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", label="No skill")
    for place, (name, curve) in enumerate(curves.items()):
        axes.plot(*curve, linestyle=_DASHES[place], color=SERIES[place], label=name)
    return _in_percent(figure, axes)


def history(forecasts: Sequence[Forecast], amounts: Amounts, *, narrow: bool = False) -> bytes:
    """Forecasts of one lead against what happened. A month with no forecast leaves a gap."""
    predictand = amounts.predictand
    scale = amounts.symbol if predictand.is_total else f"{amounts.symbol} from normal"
    figure, axes = _chart("Middle of the period", scale, (4.4, 4.2) if narrow else (9, 3.8))
    centres = np.array([one.period.centre for one in forecasts])
    months = np.arange(centres.min(), centres.max() + 1)
    values = np.full((7, months.size), np.nan)
    rows = [
        (one.low, one.median, one.high, one.baseline, one.observed, one.opportunity, one.origin.in_training)
        for one in forecasts
    ]
    values[:, centres - months[0]] = amounts.unit.factor * np.array(rows, float).T
    low, median, high, baseline, observed, flagged, trained = values
    axes.use_sticky_edges = False  # a bar's foot would otherwise be the edge of the plot
    size = 5 if months.size < (50 if narrow else 150) else 2.5
    axes.bar(months, high - low, 1, low, color=SERIES[0], alpha=0.18, linewidth=0, label="80% range")
    axes.plot(months, median, marker=".", markersize=size, color=SERIES[0], label="Expected")
    axes.plot(months, baseline, "_--", color=GREY, label=wording.reference(predictand).capitalize())
    axes.plot(months, observed, "o", markersize=size, color=INK, label="Observed")
    axes.plot(
        months[flagged > 0],
        median[flagged > 0],
        "D",
        markersize=size + 1,
        color=SERIES[1],
        label="Opportunity",
    )
    if (trained > 0).any():
        shade: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "color": "#f6e3b4", "zorder": 0}
        axes.bar(months[trained > 0], 1, 1, linewidth=0, label="In training: not a test", **shade)
    step = next(
        step for step in (1, 3, 6, 12, 24, 60, 120, 600) if months.size / step <= (4 if narrow else 8)
    )
    ticks = [Month(month) for month in months if month % step == 0]
    labels = [str(tick.year) if step >= 12 else Period(tick, 1).short_name for tick in ticks]
    axes.set_xticks(ticks, labels)
    axes.set_xlim(int(months[0]) - 1, int(months[-1]) + 1)
    figure.legend(
        loc="outside upper center", ncols=2 if narrow else 6, columnspacing=1, frameon=False, fontsize=11
    )
    return png(figure)
