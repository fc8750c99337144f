"""Daily or dekadal values to monthly ones, by the completeness rules of WMO-No. 1203 (2017)."""

import numpy as np
import pandas as pd

from tidings.concepts.predictands import Predictand

MOST_MISSING_DAYS = 10
MOST_MISSING_IN_A_ROW = 4


def is_daily(table: pd.DataFrame) -> bool:
    return bool(table.index.to_period("M").has_duplicates)


def is_dekadal(table: pd.DataFrame) -> bool:
    """Each dekad is dated by its first day, each by its last, or each by its middle."""
    days = np.where(table.index.is_month_end, 30, table.index.day)
    are_middles = set(days) <= {5, 6, 15, 16, 24, 25, 26} and set(days // 10) == {0, 1, 2}
    return set(days) in ({1, 11, 21}, {10, 20, 30}) or (are_middles and is_daily(table))


def dekads_as_days(table: pd.DataFrame, *, are_totals: bool) -> pd.DataFrame:
    def dekads(days: pd.DatetimeIndex) -> pd.Index:
        return 36 * days.year + 3 * days.month + np.minimum((days.day - 1) // 10, 2)

    periods = table.index.to_period("M")
    days = pd.date_range(periods[0].start_time, periods[-1].end_time.normalize(), unit="s")
    spread = table.set_axis(dekads(table.index)).reindex(dekads(days))
    lengths = spread.index.value_counts()[spread.index].to_numpy() if are_totals else 1
    return spread.div(lengths, axis=0).set_axis(days)


def to_months(table: pd.DataFrame, predictand: Predictand) -> pd.DataFrame:
    """A row for every month of the span. A mean may lack 10 days, or 4 in a row. A total needs every day."""
    periods = table.index.to_period("M")
    if not is_daily(table):
        return table.set_axis(periods).reindex(pd.period_range(periods[0], periods[-1]))
    days = table.reindex(pd.date_range(periods[0].start_time, periods[-1].end_time.normalize(), unit="s"))
    by_month = days.index.to_period("M")
    missing = days.isna()
    count = missing.groupby(by_month).sum()
    if predictand.is_total:
        return days.groupby(by_month).sum().where(count == 0)
    ends_a_run = missing.mul(days.index.day > MOST_MISSING_IN_A_ROW, axis=0)
    for earlier in range(1, MOST_MISSING_IN_A_ROW + 1):
        ends_a_run &= missing.shift(earlier, fill_value=False)
    return (
        days.groupby(by_month)
        .mean()
        .where((count <= MOST_MISSING_DAYS) & ~ends_a_run.groupby(by_month).any())
    )
