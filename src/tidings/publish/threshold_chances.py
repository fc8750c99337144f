"""Stored forecasts held against a threshold."""

import math
from collections.abc import Sequence

import numpy as np

from tidings.concepts.predictands import DegreeDays
from tidings.concepts.thresholds import Threshold
from tidings.forecast import exceedance
from tidings.publish import degree_day_rows
from tidings.publish.exports.tables import Chance
from tidings.store.database.forecast_row import ForecastRow


def of(
    rows: Sequence[ForecastRow], threshold: Threshold, degree_days: DegreeDays | None = None
) -> list[Chance]:
    """With `degree_days`, the rows are of temperature at stations."""
    if degree_days:
        table = np.array([degree_day_rows.distributions(row, degree_days).odds(threshold) for row in rows])
    else:
        fields = {name: np.array([getattr(row, name) for row in rows], float) for name in exceedance.FIELDS}
        table = np.column_stack(exceedance.Distributions.of(fields, threshold.predictand).odds(threshold))
    return [_chance(exceedance.Odds(*numbers), threshold) for numbers in (table.round(6) + 0.0).tolist()]


def _chance(numbers: exceedance.Odds, threshold: Threshold) -> Chance:
    odds = exceedance.Odds(*(None if math.isnan(number) else number for number in numbers))
    words = threshold.in_words(odds.departure, odds.actual)
    return Chance(odds.value, odds.chance, odds.actual, words, odds.usual_chance, odds.baseline_chance)
