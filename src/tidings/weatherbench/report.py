"""A benchmark's result as a table and as JSON."""

import json
import math

from tidings.skill.intervals import LEVEL, Estimate
from tidings.text import aligned
from tidings.weatherbench import published
from tidings.weatherbench.benchmark import Result
from tidings.weatherbench.clock import years_name
from tidings.weatherbench.scoring import Row, block_length
from tidings.weatherbench.series import Series


def as_json(result: Result) -> str:
    """{baseline: {score: value}}, under the name of each lead if there are several."""
    leads = {
        result.experiment.clock.span_name(lead): {
            row.name: {key: s.value if math.isfinite(s.value) else None for key, s in row.scores.items()}
            for row in result.rows
            if row.lead == lead
        }
        for lead in result.experiment.leads
    }
    return json.dumps(leads if len(leads) > 1 else leads.popitem()[1], indent=2)


def title(result: Result) -> str:
    truth = result.truth
    experiment = result.experiment
    level = f" at {truth.level:g} hPa" if truth.level else ""
    span = experiment.clock.span_name(experiment.window * experiment.step)
    means = f", {span} means" if experiment.window > 1 else ""
    years = f"trained on {_years(experiment.train)}, tested on {_years(experiment.test)}"
    return f"{truth.variable}{level}{means}: {years}"


def as_table(result: Result) -> str:
    experiment = result.experiment
    request = result.request
    name = experiment.clock.span_name
    units = f", in {result.truth.units}" if result.truth.units else ""
    lines = [title(result), f"Grid {experiment.test.grid}, every {name(experiment.step)}{units}"]
    for lead in experiment.leads:
        head = [f"Lead {name(lead)}", "RMSE", "MAE", "ACC", "Forecasts", "Cells"]
        lines += [
            "",
            *aligned([head, *(_cells(row) for row in result.rows if row.lead == lead)], numbers=True),
        ]
    blocks = f"blocks of {name(block_length(experiment))}"
    if any(math.isfinite(row.scores["rmse"].low) for row in result.rows):
        lines += ["", f"In brackets: {LEVEL:.0%} intervals, from {blocks}."]
    else:
        lines += ["", f"The test period is too short for intervals, which need three {blocks}."]
    if experiment.forecasts:
        lines.append("All rows of a lead are scored on the same starts and cells.")
    if request.rmse == "per-forecast":
        lines.append("RMSE is the mean of each forecast's own, unlike WeatherBench's table.")
    if request.acc == "seasonal":
        lines.append(
            f"ACC is of anomalies from the {experiment.period}ly climatology, unlike WeatherBench's."
        )
    if figures := result.published:
        digits = 2 if figures.units == "K" else 0
        head = [f"{figures.field} RMSE, {figures.units}", *map(name, published.LEADS)]
        rows = [
            [f"{key} (published)", *(f"{x:.{digits}f}" for x in pair)] for key, pair in figures.rmse.items()
        ]
        lines += [
            "",
            f"Published, not computed here ({published.SOURCE})",
            *aligned([head, *rows], numbers=True),
        ]
    return "\n".join(lines)


def _years(series: Series) -> str:
    return years_name(range(series.clock.year(series.ticks[0]), series.clock.year(series.ticks[-1]) + 1))


def _cells(row: Row) -> list[str]:
    style = _style(row.scores["rmse"].value)
    scores = [_estimate(estimate, ".3f" if key == "acc" else style) for key, estimate in row.scores.items()]
    return [row.name, *scores, f"{row.forecasts:,}", f"{row.cells:,}"]


def _style(error: float) -> str:
    """Three decimals, or fewer as the error grows. Precipitation in metres needs an exponent."""
    return ".2e" if 0 < error < 0.01 or error >= 1e6 else f".{3 - (error >= 10) - (error >= 100)}f"


def _estimate(estimate: Estimate, style: str) -> str:
    if math.isnan(estimate.value):
        return "undefined"
    value, low, high = (format(x, f"z{style}") for x in estimate)
    return value if math.isnan(estimate.low) else f"{value} [{low}, {high}]"
