"""One site's forecast for one period, as pages and messages speak of it. Light to import."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from tidings.concepts.months import Month
from tidings.concepts.periods import Horizon, Period
from tidings.concepts.predictands import Predictand
from tidings.concepts.predictors import LAND, Delay, Part, Predictor

DECILES = {f"q{percent}": percent / 100 for percent in range(10, 100, 10)}


def was_right(departure: Any, trend: Any, observed: Any) -> Any:
    """Whether a forecast had the right side of the trend. It takes numbers or arrays."""
    return (departure > trend) == (observed > trend)


class Usual(NamedTuple):
    """The median of the normal, and the edges of its middle third."""

    value: float
    lower_tercile: float
    upper_tercile: float


@dataclass(frozen=True, kw_only=True, slots=True)
class Origin:
    """The revision that a forecast is from. docs/database.md describes these fields."""

    model: str
    normal: str
    revision: int
    kind: str
    in_training: bool
    withheld: str | None
    state: str
    reason: str | None
    is_current: bool
    of_record: bool
    awaits_approval: bool = False

    @property
    def is_live_advice(self) -> bool:
        """Whether a reader may act on it, now or once it is approved. Only a page knows of the approval."""
        is_true_forecast = self.kind == "live" and not (self.in_training or self.withheld)
        return is_true_forecast and (self.is_current or self.awaits_approval)


@dataclass(frozen=True, kw_only=True, slots=True)
class Forecast:
    """Its values are totals, or else departures from the normal: the scale of the deciles.

    `low` and `high` bound the 80% range. `departure` is the median less the usual value, and is the trend
    plus the predictors' `parts`. A dry season has no `chances` of the terciles, and no `p_warm`.
    `guided_by` names the dynamical models that it uses.

    It is for a town's `station`; or for an `area` that stands in for the site; or, with neither, for the site
    itself. Without `has_signal` it is only the station's climate. Only a page knows if it `has_skill`.
    """

    site: str
    predictand: Predictand
    sst_month: Month
    period: Period
    origin: Origin
    median: float
    low: float
    high: float
    usual: Usual
    departure: float
    trend: float
    parts: Mapping[Predictor, Part]
    chances: tuple[float, float, float] | None
    p_warm: float | None
    opportunity: bool
    temperature: float | None
    percent_of_normal: float | None
    observed: float | None
    station: str | None = None
    area: str | None = None
    has_signal: bool = True
    has_skill: bool = True
    guided_by: str | None = None

    def actual(self, value: float) -> float:
        """A value on its scale as a temperature, where the normal is known."""
        return value if self.temperature is None else self.temperature - self.median + value

    @property
    def horizon(self) -> Horizon:
        return Horizon.of(self.period, self.sst_month)

    @property
    def lead(self) -> int:
        return self.horizon.lead

    @property
    def dry_season(self) -> bool:
        return self.chances is None

    @property
    def observed_to(self) -> Month | None:
        return self.parts[LAND].runs_to

    @property
    def delay(self) -> Delay:
        return Delay.of(self.observed_to, self.sst_month)

    @property
    def baseline(self) -> float:
        return self.usual.value + self.trend

    @property
    def signal_is_up(self) -> bool:
        """Whether the forecast lies above its baseline."""
        return self.departure > self.trend

    @property
    def confidence(self) -> float:
        """The chance of the forecast's own side of the baseline."""
        return 0.5 if self.p_warm is None else max(self.p_warm, 1 - self.p_warm)

    @property
    def was_right(self) -> bool:
        return bool(was_right(self.departure, self.trend, (self.observed or 0) - self.usual.value))
