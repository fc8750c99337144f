"""The physical checks of observations. Every table and grid passes them, whatever reads it."""

import warnings
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tidings.concepts.months import Month
from tidings.concepts.periods import Period
from tidings.concepts.predictands import Predictand
from tidings.ingest.records import Finding, Observed

FEWEST_YEARS = 5
MOST_WARNINGS = 30
# In robust standard deviations from the calendar month's median.
SUSPECT_SDS = 5.0
IMPOSSIBLE_SDS = 10.0
STEP_MONTHS = 48
STEP_ERRORS = 6.0


# A gauge analysis is silent where this many months differ from those a year before by less than this share of
# their usual size, in cube roots. Real cells differ by about 0.1, and the largest countries by over 0.03.
SILENT_MONTHS = 24
SILENT_CHANGE = 0.015


def _median(values: np.ndarray, axis: int) -> np.ndarray:
    """Of the values present. numpy's own takes a slow path for each slice that has a gap."""
    ordered = np.sort(values, axis)
    count = np.isfinite(values).sum(axis, keepdims=True)
    return (
        np.asarray(
            sum(
                np.take_along_axis(ordered, middle.clip(0), axis) for middle in ((count - 1) // 2, count // 2)
            )
        ).squeeze(axis)
        / 2
    )


def climate(months: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each calendar month's median, and its robust sd: 1.48 times the median deviation, as (12, site).

    The sd is at least that of the whole year, and is NaN with too few years.
    """
    years = np.pad(
        values, ((months[0] % 12, -(months[-1] + 1) % 12), (0, 0)), constant_values=np.nan
    ).reshape(-1, 12, values.shape[1])
    median = _median(years, 0)
    sd = 1.4826 * _median(abs(years - median), 0)
    return median, np.where(np.isfinite(years).sum(0) >= FEWEST_YEARS, np.fmax(sd, _median(sd, 0)), np.nan)


def is_plausible(predictand: Predictand, median: np.ndarray, sd: np.ndarray) -> np.ndarray:
    """For each site, whether some place on Earth has such a climate."""
    limits = predictand.limits
    return ~((median < limits.lowest) | (median > limits.highest_usual)).any(0) & ~(
        _median(sd, 0) > limits.largest_sd
    )


def outliers(
    predictand: Predictand, months: np.ndarray, values: np.ndarray, sites: Sequence[str], length: int = 1
) -> Iterator[tuple[int, int, Finding]]:
    """The row, column and finding of each value that is suspect, or that cannot be right.

    In a record of seasons of this `length`, the values are those of the seasons' mean months.
    """
    limits = predictand.limits
    median, sd = climate(months, values)
    away = abs(values - median[months % 12])
    sd = sd[months % 12]
    with np.errstate(invalid="ignore"):
        impossible = (values < limits.lowest) | (values > limits.highest)
        impossible |= away > np.where(
            np.isnan(sd),
            5 * limits.impossible_departure,
            np.fmax(IMPOSSIBLE_SDS * sd, limits.impossible_departure),
        )
        suspect = (away > SUSPECT_SDS * sd) & (away > limits.suspect_departure)
    for row, column in np.argwhere(impossible | suspect).tolist():
        value, usual = predictand.combine(
            [np.array([values[row, column], median[months[row] % 12, column]])] * length
        )
        text = f"{value:.1f} {predictand.units} is an outlier, where {usual:.1f} is usual."
        text += "" if length == 1 else f" That is for {Period.centred(months[row], length).name}."
        yield row, column, Finding(sites[column], Month(months[row]), text, bool(impossible[row, column]))


def is_silent(predictand: Predictand, values: np.ndarray) -> np.ndarray:
    """The (month, site) values of a grid that repeat its climatology or lie flat, as where gauges have
    closed.

    Years without rain are real in a desert.
    """
    silent = np.zeros(values.shape, bool)
    span = SILENT_MONTHS + 12
    if len(values) < span:
        return silent
    roots = predictand.transform(values)
    usual = np.nansum(roots, 0) / np.isfinite(roots).sum(0).clip(1)
    change = sliding_window_view(abs(roots[12:] - roots[:-12]), SILENT_MONTHS, 0).mean(-1)
    has_rain = sliding_window_view(roots, span, 0).max(-1) > 0
    starts = (change < SILENT_CHANGE * usual) & (has_rain | ~predictand.is_dry(usual, 1))
    for month in range(span):
        silent[month : month + len(starts)] |= starts
    return silent


def steps(
    predictand: Predictand, months: np.ndarray, values: np.ndarray, sites: Sequence[str]
) -> Iterator[Finding]:
    """Each site's largest lasting change of level, as when a station moves, if it stands clear of the noise.

    It compares the four years after a month with the four before. With three sites or more, what they share
    is taken out first.
    """
    if len(months) < 3 * STEP_MONTHS:
        return
    anomalies = values - climate(months, values)[0][months % 12]
    if len(sites) >= 3:
        anomalies = anomalies - _median(anomalies, 1)[:, None]
    totals, counts = (
        np.pad(np.cumsum(part, 0), ((1, 0), (0, 0)))
        for part in (np.nan_to_num(anomalies), np.isfinite(anomalies))
    )

    def changes(span: int) -> np.ndarray:
        present = counts[span:] - counts[:-span]
        means = (totals[span:] - totals[:-span]) / np.where(present > span / 2, present, np.nan)
        return np.asarray(means[span:] - means[:-span])

    with warnings.catch_warnings(action="ignore"):
        change = np.nan_to_num(changes(STEP_MONTHS))
        yearly = 1.4826 * _median(abs(changes(12)), 0)
    for column, row in enumerate(abs(change).argmax(0)):
        size = change[row, column]
        if abs(size) > max(
            predictand.limits.suspect_departure / 2, STEP_ERRORS * yearly[column] * (12 / STEP_MONTHS) ** 0.5
        ):
            text = f"the mean steps by {size:+.1f} {predictand.units}, as if the station had moved."
            yield Finding(sites[column], Month(months[row + STEP_MONTHS]), text, False)


def warnings_about(observed: Observed) -> list[str]:
    """What looks wrong in these series, with the values that were left out first."""
    sites = set(observed.sites)
    span = {None, *observed.months.tolist()}
    found = [one for one in observed.findings if one.site in sites and one.month in span]
    found[:0] = steps(observed.predictand, observed.months, observed.values, observed.sites)
    lines = [str(one) for one in sorted(found, key=lambda one: not one.is_left_out)[:MOST_WARNINGS]]
    if len(found) > len(lines):
        lines.append(f"… and {len(found) - len(lines):,} more.")
    return [*observed.remarks, *lines]
