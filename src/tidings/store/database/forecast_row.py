"""A forecast as a row of the database's view, and of every export. Light to import."""

from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from tidings.concepts.months import Month
from tidings.concepts.periods import Period
from tidings.concepts.predictands import READABLE
from tidings.concepts.predictors import GUIDANCE, LAND, OCEAN, Part
from tidings.forecast.site_forecast import Forecast, Origin, Usual

_month = lru_cache(maxsize=4096)(Month.parse)


@lru_cache(maxsize=4096)
def _period(centre: str, months: int) -> Period:
    return Period.centred(Month.parse(centre), months)


class ForecastRow(NamedTuple):
    """docs/database.md describes the columns."""

    site: str
    sst_month: str
    lead: int
    season: str
    opportunity: bool
    p_warm: float | None
    p_below: float | None
    p_near: float | None
    p_above: float | None
    departure: float
    sd: float
    trend: float
    ocean: float
    trend_sd: float
    normal_sd: float
    temperature: float | None
    observed: float | None
    model: str
    kind: str
    revision: int
    issued_at: datetime
    in_training: bool
    withheld: str | None
    normal: str
    centre: str
    cell: str
    of_record: bool
    state: str
    reason: str | None
    is_current: bool
    predictand: str
    window: int
    land: float
    observed_to: str | None
    q10: float
    q20: float
    q30: float
    q40: float
    q50: float
    q60: float
    q70: float
    q80: float
    q90: float
    lower_tercile: float
    upper_tercile: float
    normal_value: float
    percent_of_normal: float | None
    dry_season: bool
    units: str
    station: str | None
    area: str | None
    has_signal: bool
    temperature_q10: float | None
    temperature_q90: float | None
    guidance: float
    guided_by: str | None

    @property
    def period(self) -> Period:
        return _period(self.centre, self.window)

    @property
    def observed_month(self) -> Month | None:
        return _month(self.observed_to) if self.observed_to else None

    def as_forecast(self, *, has_skill: bool = True) -> Forecast:
        sst_month = _month(self.sst_month)
        below = self.p_below
        near = self.p_near
        above = self.p_above
        return Forecast(
            site=self.site,
            predictand=READABLE[self.predictand],
            sst_month=sst_month,
            period=self.period,
            origin=Origin(**{name: getattr(self, name) for name in _OF_THE_ORIGIN}),
            median=self.q50,
            low=self.q10,
            high=self.q90,
            usual=Usual(self.normal_value, self.lower_tercile, self.upper_tercile),
            departure=self.departure,
            trend=self.trend,
            parts={
                OCEAN: Part(self.ocean, sst_month),
                LAND: Part(self.land, self.observed_month),
                GUIDANCE: Part(self.guidance, sst_month if self.guided_by else None),
            },
            guided_by=self.guided_by,
            chances=None if below is None or near is None or above is None else (below, near, above),
            p_warm=self.p_warm,
            opportunity=self.opportunity,
            temperature=self.temperature,
            percent_of_normal=self.percent_of_normal,
            observed=self.observed,
            station=self.station,
            area=self.area,
            has_signal=self.has_signal,
            has_skill=has_skill,
        )


_OF_THE_ORIGIN = [name for name in Origin.__annotations__ if name in ForecastRow._fields]
