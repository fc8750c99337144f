"""A forecast, as it goes from the store to a page or an export. Light to import."""

from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from tidings.concepts.months import Month
from tidings.concepts.predictands import PREDICTANDS, Predictand
from tidings.concepts.windows import WINDOWS, Window

if TYPE_CHECKING:
    from tidings.forecast.distribution import Distribution

DECILES = {f"q{percent}": percent / 100 for percent in range(10, 100, 10)}


def was_right(departure: Any, trend: Any, observed: Any) -> Any:
    """Whether a forecast had the right side of the trend. It takes numbers or arrays."""
    return (departure > trend) == (observed > trend)


class Forecast(NamedTuple):
    """One site and period of one revision. docs/database.md describes the fields, which are the export's
    columns.
    """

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

    @property
    def quantity(self) -> Predictand:
        return PREDICTANDS[self.predictand]

    @property
    def period(self) -> Window:
        return WINDOWS[self.window]

    @property
    def short_season(self) -> str:
        return self.period.short_name(Month.parse(self.centre))

    @property
    def time_of_year(self) -> str:
        return self.period.time_of_year(Month.parse(self.centre))

    @property
    def distribution(self) -> Distribution:
        """On the scale of the deciles."""
        from tidings.forecast.distribution import Distribution

        return Distribution(self.normal_value + self.departure, self.sd, self.quantity)

    @property
    def chances(self) -> tuple[float, float, float] | None:
        """Of the lower, middle and upper tercile. A dry season has none."""
        if self.p_below is None or self.p_near is None or self.p_above is None:
            return None
        return self.p_below, self.p_near, self.p_above

    @property
    def baseline(self) -> float:
        """On the scale of the deciles."""
        return self.normal_value + self.trend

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
        return bool(was_right(self.departure, self.trend, (self.observed or 0) - self.normal_value))
