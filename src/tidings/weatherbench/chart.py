"""The chart of error against lead."""

import itertools
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tidings import files
from tidings.skill.intervals import LEVEL
from tidings.weatherbench import published
from tidings.weatherbench.benchmark import Result
from tidings.weatherbench.clock import DAY, HOUR
from tidings.weatherbench.report import title

# Okabe and Ito's colours, and a marker each, so that no line is told by its colour alone.
_STYLES = {
    "persistence": ("#777777", "v"),
    "climatology": ("#E69F00", "x"),
    "weekly_climatology": ("#009E73", "+"),
    "monthly_climatology": ("#009E73", "1"),
    "linear": ("#0072B2", "s"),
    "linear_iterated": ("#56B4E9", "D"),
    "cnn": ("#D55E00", "^"),
    "cnn_iterated": ("#CC79A7", "p"),
}
_FILE_STYLES = [("black", marker) for marker in "o*Xh<>"]


def draw(result: Result) -> Figure:
    experiment = result.experiment
    unit, size = ("days", DAY) if experiment.leads[-1] >= 2 * DAY else ("hours", HOUR)
    if experiment.clock.monthly:
        unit = "months"
        size = 1
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    spare = itertools.cycle(_FILE_STYLES)
    peaks = {}
    for name in dict.fromkeys(row.name for row in result.rows if row.lead == experiment.leads[-1]):
        rows = [row for row in result.rows if row.name == name]
        leads = np.array([row.lead / size for row in rows])
        rmse, low, high = np.transpose([row.scores["rmse"] for row in rows])
        colour, marker = _STYLES.get(name) or next(spare)
        line = "--" if name.endswith("_iterated") else "-"
        axes.plot(leads, rmse, line, color=colour, marker=marker, label=_label(name), zorder=3)
        axes.vlines(leads, low, high, color=colour, alpha=0.25, linewidth=4)
        peaks[name] = np.nan_to_num(rmse).max()
    for name, figures in result.published.rmse.items() if result.published else ():
        colour, marker = _STYLES.get(name, _FILE_STYLES[0])
        axes.plot(
            np.divide(published.LEADS, size), figures, ":", color=colour, marker=marker, markersize=9,
            fillstyle="none", label=f"{_label(name)} (published)",
        )  # fmt: skip
        peaks[f"{name} published"] = max(figures)
    # An iteration that runs away leaves the chart, and does not flatten the other lines.
    steady = max((peak for name, peak in peaks.items() if not name.endswith("_iterated")), default=0)
    if 0 < 2 * steady < max(peaks.values()):
        axes.set_ylim(0, 2 * steady)
    units = f" ({result.truth.units})" if result.truth.units else ""
    axes.set_xlabel(f"Lead ({unit})")
    axes.set_ylabel(f"Latitude-weighted RMSE{units}", parse_math=False)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(title(result), fontsize="medium", parse_math=False)
    figure.legend(loc="outside right center", frameon=False, title=f"Bars: {LEVEL:.0%} intervals")
    return figure


def save(result: Result, path: Path) -> None:
    with files.replacing(path) as scratch:
        draw(result).savefig(scratch, format=path.suffix[1:].lower(), dpi=110)


def _label(name: str) -> str:
    return name.replace("_", " ").replace("$", r"\$")
