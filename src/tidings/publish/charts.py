"""Charts of skill and of a site's history. Each is a PNG."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from tidings.forecast.distribution import RANGE_80, Normal
from tidings.forecast.record import Forecast
from tidings.publish.pictures import GREY, INK, SERIES, png
from tidings.publish.wording import Degrees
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
    x, (y, low, high) = [one.x for one in bins], np.transpose([one.y for one in bins])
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
) -> bytes:
    """Accuracy against confidence. The first curve is ours; `levels` are forecasts with no confidence."""
    figure, axes = _chart("Share of forecasts kept, most confident first", "Right side of the trend")
    for place, (name, bins) in enumerate(curves.items()):
        _curve(axes, bins, name, place)
    for name, level in levels.items():
        axes.axhline(level, color=GREY, linestyle=":", label=name)
    if published:
        axes.plot(list(published), list(published.values()), "D", color=INK, label="Published (other data)")
    axes.invert_xaxis()
    return _in_percent(figure, axes)


def reliability(bins: Sequence[Bin]) -> bytes:
    figure, axes = _chart("Forecast chance of a season warmer than the trend", "How often it was")
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", label="Perfectly reliable")
    _curve(axes, bins, "Tidings (with the count of forecasts)")
    for one in bins:
        axes.annotate(
            f"{one.size:,}", (one.x, one.y.value), (4, -12), textcoords="offset points", size=9, color=INK
        )
    return _in_percent(figure, axes)


def roc(curves: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> bytes:
    figure, axes = _chart("Cool seasons called warm", "Warm seasons called warm")
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", label="Trend, or always warm")
    for place, (name, curve) in enumerate(curves.items()):
        axes.plot(*curve, linestyle=_DASHES[place], color=SERIES[place], label=name)
    return _in_percent(figure, axes)


def history(rows: Sequence[Forecast], degrees: Degrees) -> bytes:
    """Forecasts of one lead against what happened. A month with no forecast breaks the line."""
    figure, axes = _chart("Middle of the period", f"°{degrees.units} from normal", (9, 3.8))
    centres = np.array([row.centre for row in rows], "datetime64[M]")
    months = np.arange(centres.min(), centres.max() + 1)
    values = np.full((6, months.size), np.nan)
    values[:, (centres - months[0]).astype(int)] = (
        degrees.factor
        * np.array(
            [
                (row.departure, row.sd, row.trend, row.observed, row.opportunity, row.in_training)
                for row in rows
            ],
            float,
        ).T
    )
    departure, sd, trend, observed, flagged, trained = values
    size = 5 if months.size < 150 else 2.5
    axes.fill_between(
        months,
        *map(Normal(departure, sd).quantile, RANGE_80),
        color=SERIES[0],
        alpha=0.16,
        linewidth=0,
        label="80% range",
    )
    axes.plot(months, departure, marker=".", markersize=size, color=SERIES[0], label="Forecast")
    axes.plot(months, trend, "--", color=GREY, label="Trend")
    axes.plot(months, observed, "o", markersize=size, color=INK, label="Observed")
    axes.plot(
        months[flagged > 0],
        departure[flagged > 0],
        "D",
        markersize=size + 1,
        color=SERIES[1],
        label="Opportunity",
    )
    if (trained > 0).any():
        shade: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "facecolor": "#f6e3b4", "zorder": 0}
        axes.fill_between(months, 0, 1, trained > 0, step="mid", label="In training: not a test", **shade)
    figure.legend(loc="outside upper center", ncols=6, columnspacing=1, frameon=False, fontsize=11)
    return png(figure)
