"""A forecast, as it goes from the store to a page or an export. Light to import."""

from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from tidings.months import Month
from tidings.predictands import PREDICTANDS, Predictand
from tidings.windows import WINDOWS, Window

if TYPE_CHECKING:
    from tidings.forecast.distribution import Normal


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
    p_warm: float
    p_below: float
    p_near: float
    p_above: float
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
    def distribution(self) -> "Normal":
        """Of the departure from the normal."""
        from tidings.forecast.distribution import Normal

        return Normal(self.departure, self.sd)

    @property
    def was_right(self) -> bool:
        return bool(was_right(self.departure, self.trend, self.observed))
