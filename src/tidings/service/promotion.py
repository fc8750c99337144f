"""Whether a newly trained model may take the place of the one in service."""

from collections.abc import Sequence

import numpy as np

from tidings.concepts.months import Month
from tidings.concepts.periods import SEASON
from tidings.forecast import sites
from tidings.forecast.card import Card
from tidings.forecast.model import Model
from tidings.geography.places import Place
from tidings.service import climates

# A source may lose a few of its cells or some of its past between editions.
FEWEST_SITES_SHARE = 0.97
FEWEST_CASES_SHARE = 0.9
LATEST_START_MONTHS = 24
# A hindcast for a few places has a calibration error near 0.07 by chance alone, so for them the limit widens.
WORST_CALIBRATION = 0.05
COVER_80_TOLERANCE = 0.08
MOST_NAMED = 12
# A model that is trained for an addition leaves out the newest month, so as to forecast from it.
MONTHS_SPARED = 1


def rejection_reason(current: Model, new: Model, places: Sequence[Place], *, is_stand_in: bool) -> str | None:
    """Why the new model is not promoted, if it is not: it is narrower, of another climate, untested, badly
    calibrated or worse. It has a fresher trend, so it need not show skill that the one in service lacks too.

    A model that `is_stand_in` was made from another record, so its cells and its gain are no yardstick.
    """
    in_use = sites.covered(current, places) if is_stand_in else sites.choose(current, (), places)
    in_use = [site for site in in_use if _must_stay(current)[site.position]]
    kept = {site.name for site in sites.covered(new, [site.place for site in in_use])}
    if lost := [site.name for site in in_use if site.name not in kept]:
        return f"it does not cover the same places, and has no forecast for {_some(lost)}"
    if not is_stand_in and (reason := _narrower(current, new)):
        return reason
    if reason := climates.difference(current, new, in_use, is_stand_in=is_stand_in):
        return f"{reason}. Check the units of its observations"
    if not new.card.is_tested:
        return "it has no hindcast, because its record is too short or too dry"
    return _badly_calibrated(current.card, new.card) or (
        None if is_stand_in else _worse(current.card, new.card)
    )


def _must_stay(current: Model) -> np.ndarray:
    """Groups come and go with the settings. So do regions, unless they are all that the model has."""
    domain = current.domain
    return domain.is_region if domain.is_users.all() else ~domain.is_users


def lost_countries(current: Model, new: Model) -> str:
    """A sentence about the countries that only the model in service has, if there are any."""
    lost = [
        current.domain.area(at).in_a_sentence
        for code, at in current.domain.countries.items()
        if code not in new.domain.countries
    ]
    return (
        f"It has no record for {len(lost)} countries that {current.card.id} had: {_some(lost)}."
        if lost
        else ""
    )


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more


def _narrower(current: Model, new: Model) -> str | None:
    if new.card.last_month < current.card.last_month - (MONTHS_SPARED if new.card.asked else 0):
        return f"its records end earlier, in {new.card.trained_until}"
    if new.card.gridded != current.card.gridded:
        return "it does not cover the same places"
    _, in_current, in_new = np.intersect1d(current.sites, new.sites, return_indices=True)
    if (kept := _must_stay(current)[in_current].sum()) < FEWEST_SITES_SHARE * (
        needed := _must_stay(current).sum()
    ):
        return f"it covers only {kept:,} of the {needed:,} cells"
    before, after = (
        int(model.statistics.calibration.cases.isel(site=at, horizon=0, delay=-1).sum())
        for model, at in ((current, in_current), (new, in_new))
    )
    later_by = Month.parse(new.card.trained_from) - Month.parse(current.card.trained_from)
    # A card of format 1 gives the start of the SST even if the observations began later, so the cases decide.
    if later_by > LATEST_START_MONTHS and after < before:
        return f"its records start later, in {new.card.trained_from}"
    if after < FEWEST_CASES_SHARE * before:
        return f"its records have gaps, and hold {after / before:.0%} of the cases"
    return None


def _miscalibration(card: Card) -> float:
    """As a multiple of what is tolerated."""
    error, cover = (card.hindcast[name][0] for name in ("calibration_error", "cover_80"))
    apart = card.hindcast["forecasts"] / card.hindcast.get("window", SEASON.months)  # seasons overlap
    tolerated = max(WORST_CALIBRATION, 2 / apart**0.5)
    return float(max(error / tolerated, abs(cover - 0.8) / COVER_80_TOLERANCE))


def _badly_calibrated(current: Card, new: Card) -> str | None:
    """Where both miss the limits, keeping the older one would mend nothing."""
    if _miscalibration(new) <= max(1, 1.1 * _miscalibration(current) if current.is_tested else 1):
        return None
    error, cover = (new.hindcast[name][0] for name in ("calibration_error", "cover_80"))
    return f"it is badly calibrated (error {error:.3f}; its 80% interval held {cover:.0%} of seasons)"


def _worse(current: Card, new: Card) -> str | None:
    """The two hindcasts cover different years, so only intervals that do not overlap tell them apart."""
    (before, low, _), (after, _, high) = (
        card.hindcast.get("ocean_gain", [None] * 3) for card in (current, new)
    )
    if low is not None and high is not None and high < low:
        return f"it is worse: its gain over the {new.quantity.baseline} is {after:.3f}, against {before:.3f}"
    return None
