"""The periods that are forecast: seasons and single months. Light to import."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tidings.concepts.months import NAMES, Month
from tidings.errors import InputError


class Window(NamedTuple):
    """A period of `months` months. A lead counts the months from the SST month to the period's centre."""

    months: int
    noun: str
    leads: tuple[int, ...]
    headline_lead: int

    @property
    def offsets(self) -> range:
        """The period's months, counted from its centre."""
        return range(-(self.months // 2), self.months // 2 + 1)

    def nearest_lead(self, among: Iterable[int], wanted: int | None = None) -> int:
        """The lead that comes closest to the one wanted, or to the headline's."""
        return min(among, key=lambda lead: abs(lead - (wanted or self.headline_lead)))

    def check_leads(self, leads: Sequence[int]) -> None:
        for lead in leads:
            if lead not in self.leads:
                raise InputError(
                    f"There is no lead {lead} for a window of {self.months}: "
                    f"the leads of {self.noun}s run from {self.leads[0]} to {self.leads[-1]}."
                )

    def name(self, centre: Month) -> str:
        """'February–April 1998', or 'March 1998'."""
        return centre.name if self.months == 1 else centre.season

    def short_name(self, centre: Month) -> str:
        return f"{self.time_of_year(centre)} {centre.year}" if self.months == 1 else centre.short_season

    def time_of_year(self, centre: Month) -> str:
        """'Feb–Apr', or 'Mar'."""
        return NAMES[centre % 12][:3] if self.months == 1 else centre.season_name


class Horizon(NamedTuple):
    window: Window
    lead: int


SEASON = Window(3, "season", (2, 3, 4, 5, 6, 7), headline_lead=3)
MONTH = Window(1, "month", (1, 2, 3), headline_lead=1)
WINDOWS = {window.months: window for window in (SEASON, MONTH)}
LONGEST_LEAD = max(SEASON.leads)


def of_length(months: int) -> Window:
    if months not in WINDOWS:
        raise InputError(
            f"There is no window of {months} months. Choose 3 for seasons, or 1 for single months."
        )
    return WINDOWS[months]
