"""How often forecasts came true at weather stations. A town's own reports are too few to judge by.

tools/make_town_record.py measures it, on years and stations that nothing was fitted to.
"""

import csv
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tidings.concepts.periods import MONTH, SEASON, Horizon, Window

FILE = Path(__file__).with_name("town_record.csv")
YEARS = "2013–2020"
TROPICS_LATITUDE = 24
TROPICS = "in the tropics"
ELSEWHERE = "outside the tropics"


class Kind(NamedTuple):
    predictand: str
    zone: str
    window: int
    lead: int


class Counts(NamedTuple):
    """The flags are those of all leads. Stations share their weather, so few cases are `independent`."""

    right: int
    forecasts: int
    independent: int
    flags_right: int
    flags: int
    flags_independent: int


def zone_of(latitude: float) -> str:
    return TROPICS if abs(latitude) < TROPICS_LATITUDE else ELSEWHERE


@cache
def _table() -> dict[Kind, Counts]:
    with FILE.open(encoding="utf-8") as file:
        _, *rows = csv.reader(file)
    return {
        Kind(predictand, zone, int(window), int(lead)): Counts(*map(int, counts))
        for predictand, zone, window, lead, *counts in rows
    }


def counts(predictand: str, zone: str, horizon: Horizon) -> Counts:
    """A named season has the record of the running seasons, at the nearest lead."""
    window: Window = MONTH if horizon.months == MONTH.months else SEASON
    lead = window.nearest_lead(window.leads, horizon.lead)
    return _table()[Kind(predictand, zone, window.months, lead)]
