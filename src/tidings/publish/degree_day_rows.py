"""A town's temperature forecast as one of degree days. Every decile follows from the temperature's."""

from functools import lru_cache

from tidings.concepts.periods import Period
from tidings.concepts.predictands import TEMPERATURE, DegreeDays
from tidings.concepts.predictors import PREDICTORS
from tidings.forecast import degree_days
from tidings.forecast.degree_days import FEWEST_A_MONTH, Curve
from tidings.forecast.exceedance import Distributions
from tidings.forecast.site_forecast import DECILES
from tidings.geography import stations
from tidings.store.database.forecast_row import ForecastRow


@lru_cache(maxsize=4096)
def _curve(station: str, period: Period, wanted: DegreeDays) -> Curve:
    return Curve(stations.with_id(station, TEMPERATURE), period, wanted)


def distributions(row: ForecastRow, wanted: DegreeDays) -> Distributions:
    """`row` is the temperature's."""
    return degree_days.distributions(row._asdict(), _curve(str(row.station), row.period, wanted))


def of(row: ForecastRow, wanted: DegreeDays) -> ForecastRow:
    """`row` is the temperature at a station. For heating, what was warmer is now lower."""
    curve = _curve(str(row.station), row.period, wanted)
    way = curve.sign
    # The departures of temperature that give each total.
    departures = dict(zip(DECILES, [getattr(row, name) for name in DECILES][::way], strict=True))
    lower, upper = (row.lower_tercile, row.upper_tercile)[::way]
    departures |= {"lower_tercile": lower, "upper_tercile": upper, "normal_value": 0.0}
    departures |= {"baseline": row.trend, "observed": row.observed or 0.0}
    departures |= {"sd": row.departure + way * row.sd, "trend_sd": row.trend + way * row.trend_sd}
    departures |= {"normal_sd": way * row.normal_sd}
    assert row.temperature is not None
    level = row.temperature - row.departure
    totals = curve([level + departure for departure in departures.values()]).round()
    fields = dict(zip(departures, totals.tolist(), strict=True))

    median = fields["q50"]
    normal = fields["normal_value"]
    baseline = fields.pop("baseline")
    fields["sd"] -= median
    fields["trend_sd"] -= baseline
    fields["normal_sd"] -= normal
    signal = row.departure - row.trend
    for predictor in PREDICTORS:
        share = getattr(row, predictor.name) / signal if signal else 0
        fields[predictor.name] = round(share * (median - baseline), 6)
    fields |= {"departure": median - normal, "trend": baseline - normal}
    if row.observed is None:
        del fields["observed"]
    if has_few := normal < FEWEST_A_MONTH * row.window:
        fields |= dict.fromkeys(("p_warm", "p_below", "p_near", "p_above"))
    else:
        fields["p_below"], fields["p_above"] = (row.p_below, row.p_above)[::way]
        fields["p_warm"] = round(0.5 + way * ((row.p_warm or 0) - 0.5), 6)
        fields["percent_of_normal"] = round(100 * median / normal, 6)
    return row._replace(
        predictand=wanted.predictand.name,
        units=wanted.predictand.units,
        dry_season=has_few,
        opportunity=row.opportunity and not has_few,
        temperature=None,
        temperature_q10=None,
        temperature_q90=None,
        **fields,
    )
