"""The period that each value of a record covers. It may be a day, a dekad, a month, or one season a year."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from tidings.concepts.months import NAMES, Month
from tidings.concepts.periods import Period, Window
from tidings.errors import InputError
from tidings.ingest.observed.daily import is_daily
from tidings.ingest.readings import Readings, first_days

log = logging.getLogger(__name__)
FEWEST_STEPS_TO_JUDGE = 3
# In a record of months, at least this share of the steps are one month long.
FEWEST_ADJOINING = 0.1
_GIVE_MONTHS = "Give a value for each month."


def usual_length(periods: Sequence[Period], name: str) -> int:
    """The first and last may be cut short, as when seasons are made from whole years. They are not used."""
    lengths = Counter(period.months for period in periods)
    months, _ = max(lengths.most_common(), key=lambda counted: counted[::-1])
    if others := {period.months for period in sorted(periods)[1:-1]} - {months}:
        raise InputError(
            f"{name} has periods of both {min(others)} and {months} months. Give a file for each."
        )
    return months


def by_centre(table: pd.DataFrame, periods: Sequence[Period], name: str) -> tuple[pd.DataFrame, int]:
    """The rows that cover whole periods, dated by their centres; and the length of those."""
    length = usual_length(periods, name)
    centred = table.set_axis(first_days([period.centre for period in periods]))
    return centred[[period.months == length for period in periods]].sort_index(), length


def settled(found: Readings, seasons: Sequence[Window], name: str) -> Readings:
    """With the length of its periods: the one that the file states, or else the one that its spacing shows.

    One value a year is taken for the season that is wanted in which its date lies.
    """
    length = found.period_months
    table = found.table.dropna(how="all") if found.domain else found.table
    months = np.asarray(12 * table.index.year + table.index.month - 1)
    times_of_year = np.unique(months % 12)
    if length and length > 1:
        if times_of_year.size * length >= 12:  # such a record was made from months
            raise InputError(
                f"{name} has values that each cover {length} months, at {times_of_year.size} times of "
                f"year. {_GIVE_MONTHS} Only a record of particular seasons can do without them."
            )
        return found
    are_far_apart = months.size >= FEWEST_STEPS_TO_JUDGE and (np.diff(months) == 1).mean() < FEWEST_ADJOINING
    if length or is_daily(table) or not are_far_apart:
        if found.longer_period:
            raise InputError(
                f"{name} says {found.longer_period!r}, so its values are not single months'. {_GIVE_MONTHS}"
            )
        return replace(found, period_months=1)
    dated = ", ".join(NAMES[month] for month in times_of_year)
    if re.search("annual|year", found.longer_period, re.I):
        raise InputError(f"{name} has one value for each whole year. {_GIVE_MONTHS}")
    if times_of_year.size > 1:
        raise InputError(
            f"{name} has a value every {np.median(np.diff(months)):.0f} months, in {dated}. {_GIVE_MONTHS}"
        )
    for season in seasons:
        since_start = int(times_of_year[0] + 1 - (season.start or 1)) % 12
        if since_start < season.months:
            log.info("%s is dated in %s. Each value is taken for the whole of %s.", name, dated, season.name)
            periods = [Period(Month(month - since_start), season.months) for month in months.tolist()]
            return replace(found, table=by_centre(table, periods, name)[0], period_months=season.months)
    advice = (
        f"None lies in {seasons[0].name}." if seasons else "If it is a season, name it: --season Jun-Sep."
    )
    raise InputError(
        f"{name} has one value a year, only for {dated}, and does not say how many months each covers. "
        f"{advice} A whole year's value cannot be used: give months."
    )
