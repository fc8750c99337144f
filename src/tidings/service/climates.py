"""Whether two models describe the same climate. One that learned from a file in the wrong units does not."""

from collections.abc import Sequence
from math import inf, log
from typing import NamedTuple

import numpy as np

from tidings.forecast import sites
from tidings.forecast.model import Model
from tidings.forecast.seasonality import timeline
from tidings.geography.places import Place


class Limits(NamedTuple):
    """How far two climates may differ: at the median place, and at any single one that is in use.

    A level is in kelvins, or for a total the logarithm of a factor. A spread is always such a logarithm.
    """

    usual_level: float
    usual_spread: float
    single_level: float
    single_spread: float


TEMPERATURES = Limits(0.5, log(1.3), 2.0, log(1.6))
TOTALS = Limits(log(1.25), log(1.3), log(1.6), log(1.6))
# Two analyses of rainfall differ most over mountains and small islands.
TOTALS_OF_ANOTHER_RECORD = Limits(log(1.4), log(1.6), log(2.5), log(2.5))
# A gauge or a cell can be far wetter or drier than its country.
TOTALS_OF_ANOTHER_AREA = Limits(log(5), inf, inf, inf)
# A fault in this share of the places is not chance, even if none of them is in use.
LARGEST_SHARE_UNLIKE = 0.2


def difference(current: Model, new: Model, in_use: Sequence[sites.Site], *, is_stand_in: bool) -> str | None:
    """How the new model's normals or spreads are unlike those of the one in service, if they are."""
    predictand = current.card.quantity
    limits = TOTALS_OF_ANOTHER_RECORD if is_stand_in else TOTALS if predictand.is_total else TEMPERATURES
    pairs = _same_names(current, new)
    pairs = [pair for pair in pairs if not _is_redrawn(current, new, *pair)] or pairs
    if not pairs and predictand.is_total:
        pairs = _areas_within(current, new)
        limits = TOTALS_OF_ANOTHER_AREA
    if not pairs:
        return "it has no place in common with the model in service"
    in_current, in_new = np.array(pairs).T
    year = current.card.normal_years[len(current.card.normal_years) // 2]
    length, climate = current.main_climate
    if length not in new.statistics.climates:
        return "it has no season in common with the model in service"
    centres = 12 * year + np.flatnonzero(climate.normal.notnull().values.any(1))
    old_level, old_spread = _climate(current, length, centres, in_current)
    level, spread = _climate(new, length, centres, in_new)
    level = level - old_level
    spread = spread - old_spread
    is_in_use = np.isin(in_current, [site.position for site in in_use if site.position is not None])

    def of_level(by: float) -> str:
        if predictand.is_total:
            return f"normal is {np.exp(by):.2g} times"
        return f"normal is {abs(by):.1f} {predictand.units} {'above' if by > 0 else 'below'}"

    def of_spread(by: float) -> str:
        return f"spread between years is {np.exp(by):.2g} times"

    for change, usual, single, words in (
        (level, limits.usual_level, limits.single_level, of_level),
        (spread, limits.usual_spread, limits.single_spread, of_spread),
    ):
        median = np.argsort(abs(change))[change.size // 2]
        if abs(change[median]) > usual:
            return f"at a typical place, its {words(change[median])} that of the model in service"
        is_unlike = abs(change) > single
        culprits = is_unlike if is_unlike.mean() > LARGEST_SHARE_UNLIKE else is_unlike & is_in_use
        if culprits.any():
            worst = np.argmax(abs(change) * culprits)
            name = new.domain.place_of(in_new[worst]).name
            return f"at {name}, its {words(change[worst])} that of the model in service"
    return None


def _same_names(current: Model, new: Model) -> list[tuple[int, int]]:
    """The positions in each model of the series that both have."""
    found = ((at, new.domain.find(current.domain.place_of(at))) for at in range(len(current.domain)))
    return [(at, other) for at, other in found if other is not None]


def _is_redrawn(current: Model, new: Model, at: int, other: int) -> bool:
    return bool(current.domain.is_users[at]) and current.domain.area(at) != new.domain.area(other)


def _areas_within(current: Model, new: Model) -> list[tuple[int, int]]:
    """For each of the new model's series that has a position, the area of the other that holds it."""
    domain = new.domain
    sample = np.flatnonzero(np.isfinite(domain.lat))[:: len(domain) // 200 + 1]
    places = [
        Place(str(at), (float(domain.lat[at]), (float(domain.lon[at]) + 180) % 360 - 180)) for at in sample
    ]
    found = sites.covered(current, places)
    return [(site.position, int(site.name)) for site in found if site.position is not None]


def _climate(
    model: Model, length: int, centres: np.ndarray, positions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each site's level in these periods, and the logarithm of its spread. A total's level is one too."""
    predictand = model.card.quantity
    climate = model.statistics.climates[length]
    baseline = climate.baseline.at(timeline(centres))
    level = predictand.untransform(baseline).mean("time").values[positions]
    spread = np.log(climate.scale.values[centres % 12].mean(0)[positions])
    return (np.log1p(level) if predictand.is_total else level), spread
