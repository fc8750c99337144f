"""What a record of observations can be trained on: which periods, and which series."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np

from tidings.concepts.months import Month
from tidings.concepts.periods import LENGTHS, MONTH, Period, Window
from tidings.errors import InputError
from tidings.forecast.distribution import SMALLEST_SD
from tidings.forecast.seasonality import monthly_sds, monthly_sums, timeline
from tidings.geography.areas import Kind
from tidings.geography.domains import Grid
from tidings.ingest.observed.checks import SILENT_MONTHS
from tidings.ingest.records import Observed
from tidings.training.baseline import FEWEST_YEARS

log = logging.getLogger(__name__)


def centres_held(observed: Observed, months: int) -> list[int]:
    """The calendar months on which the record's periods of this length are centred.

    A time of year does not count if it has too few years to train on, and under half those of the best one.
    """
    has_value = np.isfinite(observed.periods(months, timeline(observed.months)).values).any(1)
    years = np.bincount(observed.months[has_value] % 12, minlength=12)
    return np.flatnonzero((2 * years > years.max()) | (years >= FEWEST_YEARS)).tolist()


def holds(observed: Observed, window: Window) -> bool:
    return set(window.centres) <= set(centres_held(observed, window.months))


def own_seasons(observed: Observed) -> list[Window]:
    """The seasons of a record that does not run through the year. Months make one season if they adjoin."""
    centres = centres_held(observed, observed.period_months)
    if observed.period_months > 1:
        return [Period.centred(centre, observed.period_months).season for centre in centres]
    starts = [centre for centre in centres if (centre - 1) % 12 not in centres]
    return [Window(len(centres), starts[0] + 1)] if len(starts) == 1 and len(centres) in LENGTHS else []


def chosen_windows(observed: Observed, asked: Sequence[Window]) -> list[Window]:
    """Those asked for. Where these are running windows that the record lacks, its own seasons stand in."""
    lacking = [window for window in asked if not holds(observed, window)]
    if not lacking:
        return list(asked)
    own = own_seasons(observed)
    names = " and ".join(season.name for season in own)
    if own and not lacking[0].is_named:
        log.info("%s holds only %s, so that is what is forecast.", observed.title, names)
        return own
    if own:
        raise InputError(f"{observed.title} holds only {names}, and not {lacking[0].name}.")
    return list(asked)  # its gaps are for `usable_series` to explain


def usable_series(
    observed: Observed, months: np.ndarray, centres: Mapping[int, Sequence[int]]
) -> tuple[Observed, dict[str, str]]:
    """The series that can be learned from in these months, and why each of the others cannot.

    `centres` are the calendar months that are needed, by the length of the periods.
    """
    years = np.full(len(observed.sites), np.inf)
    varies = np.ones(len(observed.sites), bool)
    is_total = observed.predictand.is_total
    for length, needed in centres.items():
        if length == MONTH.months and len(needed) == 12 and len(centres) > 1:
            continue  # the seasons speak for their months
        periods = observed.periods(length, timeline(months))
        years = np.minimum(years, monthly_sums(periods.notnull()).values[needed].min(0))
        has_spread = monthly_sds(periods).values[needed] > SMALLEST_SD
        varies &= has_spread.any(0) if is_total else has_spread.all(0)  # a season may never have rain
    is_silent = (
        np.isnan(observed.at(months[-SILENT_MONTHS:])).all(0) & is_total & isinstance(observed.domain, Grid)
    )
    span = f"{Month(max(months[0], observed.first_month)).year}–{Month(months[-1]).year}"
    reasons = {}
    for site, count, varied, silent in zip(observed.sites, years, varies, is_silent, strict=True):
        if count < FEWEST_YEARS:
            reasons[site] = (
                f"too short: some seasons are complete in only {count:.0f} of the years {span}, and "
                f"{FEWEST_YEARS} are needed"
            )
        elif silent:
            reasons[site] = "silent: its gauges have stopped reporting"
        elif not varied:
            reasons[site] = "constant: it does not vary from year to year"
    domain = observed.domain
    for name, area in domain.areas.items():
        if area.kind == Kind.GROUP and (lost := [member for member in area.members if member in reasons]):
            reasons.setdefault(name, f"incomplete: that of its member {lost[0]} is left out")
    needed_sites = [site for site in domain.names if not (isinstance(domain, Grid) and site in domain.areas)]
    if reasons.keys() >= set(needed_sites):
        site, reason = next(iter(reasons.items()))
        raise InputError(f"There is nothing to train on. The record of {site} is {reason}.")
    return observed.only(np.flatnonzero([site not in reasons for site in observed.sites])), reasons
