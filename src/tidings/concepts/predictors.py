"""What a forecast is made from. A predictor is one entry in the table here. Light to import."""

from enum import IntEnum
from typing import NamedTuple

from tidings.concepts.months import Month


class Predictor(NamedTuple):
    """`name` is that of its part in files and exports, and `title` is what readers know it as."""

    name: str
    title: str


OCEAN = Predictor("ocean", "Ocean")
LAND = Predictor("land", "Recent weather")
GUIDANCE = Predictor("guidance", "Dynamical models")
PREDICTORS = (OCEAN, LAND, GUIDANCE)


class Part(NamedTuple):
    """What a predictor adds to one forecast, and the month that it runs to: None if it was absent."""

    amount: float
    runs_to: Month | None


class Delay(IntEnum):
    """How far a site's usable observations stop short of the SST month.

    These are the sets of inputs that can be present, and each is calibrated by itself.
    """

    UP_TO_DATE = 0
    ONE_MONTH = 1
    ABSENT = 2

    @classmethod
    def of(cls, runs_to: Month | None, sst_month: Month) -> Delay:
        return cls.ABSENT if runs_to is None else cls(sst_month - runs_to)

    def runs_to(self, sst_month: Month) -> Month | None:
        return None if self == Delay.ABSENT else sst_month.plus(-self)
