"""The period that each value of a record covers, where that is more than a month."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tidings.concepts.months import NAMES, Month
from tidings.concepts.periods import Period, Window
from tidings.errors import InputError
from tidings.ingest.readings import Readings, first_days

log = logging.getLogger(__name__)
FEWEST_STEPS_TO_JUDGE = 3


def usual_length(periods: Sequence[Period], name: str) -> int:
    """The first and last may be cut short, as when seasons are made from whole years. They are not used."""
    lengths = Counter(period.months for period in periods)
    months, _ = max(lengths.most_common(), key=lambda counted: counted[::-1])
    if others := {period.months for period in sorted(periods)[1:-1]} - {months}:
        raise InputError(
            f"{name} has periods of both {min(others)} and {months} months. Give a file for each."
        )
    return months


def settled(found: Readings, seasons: Sequence[Window], name: str) -> Readings:
    """For a file that has only time stamps. If they lie a season or more apart, they may not be months.

    Each is then taken for the season that is wanted in which it lies.
    """
    if found.period_months:
        return found
    table = found.table
    stamped = table.index if found.domain is None else table.index[table.notna().any(axis=1)]
    months = np.asarray(12 * stamped.year + stamped.month - 1)
    if months.size < FEWEST_STEPS_TO_JUDGE or np.diff(months).min() < 3:
        return replace(found, period_months=1)
    centres: dict[object, Month] = {}
    for season in seasons:
        since_start = (months + 1 - (season.start or 1)) % 12
        if (
            np.unique(since_start[since_start < season.months]).size == 1
            and season.months == seasons[0].months
        ):
            centres |= {
                day: Period(month.plus(-since), season.months).centre
                for day, month, since in zip(stamped, map(Month, months), since_start.tolist(), strict=True)
                if since < season.months
            }
    dated = ", ".join(NAMES[month] for month in np.unique(months % 12))
    if not centres:
        advice = f"None lies in {seasons[0].name}." if seasons else "Name its season, as in --season Jun-Sep."
        raise InputError(
            f"{name} has values only for {dated}, and does not say how many months each covers. {advice}"
        )
    log.info("%s is dated in %s. Each value is taken for a whole season.", name, dated)
    by_centre = table.loc[list(centres)].set_axis(first_days(list(centres.values()))).sort_index()
    return replace(found, table=by_centre, period_months=seasons[0].months)
