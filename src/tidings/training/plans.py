"""What to fit, and to which months."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tidings.concepts.months import Month
from tidings.concepts.periods import RUNNING, Horizon, Window
from tidings.ingest.guidance import Guidance
from tidings.ingest.records import Observed
from tidings.recipes import Recipe
from tidings.training import coverage


@dataclass(frozen=True)
class Plan:
    """`leads` are by window. `normal` gives the normal's years, if not the latest three decades.

    `asked` is for the card. A hindcast that `compares_predictors` also forecasts without the `guidance`, and
    from that alone.
    """

    recipe: Recipe
    leads: Mapping[Window, Sequence[int]]
    normal: range | None = None
    seed: int = 0
    name: str = "hindcast"
    asked: tuple[str, ...] = ()
    guidance: Sequence[Guidance] = ()
    compares_predictors: bool = False

    @property
    def horizons(self) -> list[Horizon]:
        """Seasons of one length share the network's outputs."""
        return list(
            dict.fromkeys(Horizon(window.months, lead) for window, own in self.leads.items() for lead in own)
        )

    def centres(self, observed: Observed) -> dict[int, list[int]]:
        """The calendar months at the centre of the periods to learn from, by their length.

        A named season learns from all the periods of its length, if the record runs through the year. The
        running seasons come first, since they show best how the sites vary together.
        """
        centres = {window.months: window.centres for window in RUNNING if coverage.holds(observed, window)}
        for window in self.leads:
            learned = Window(window.months) if coverage.holds(observed, Window(window.months)) else window
            centres[window.months] = sorted({*centres.get(window.months, ()), *learned.centres})
        return centres


class Fold(NamedTuple):
    """A fit may see the months through `until`, but for those that are `left_out`."""

    until: Month
    left_out: range = range(0)

    def seen(self, observed: Observed) -> Observed:
        past = observed.until(self.until)
        return past.without(self.left_out) if self.left_out else past
