"""A model's own observations, checked against the record that it was trained on.

Verification and the recent observations of a forecast both come through here.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import xarray as xr

from tidings.errors import InputError
from tidings.forecast.card import Card
from tidings.forecast.model import Model
from tidings.forecast.seasonality import Trend, in_months, timeline
from tidings.ingest import addresses
from tidings.ingest.records import Observed
from tidings.months import Month
from tidings.service.sources import ObservedSource
from tidings.store import registry
from tidings.windows import SEASON, Window

# These limits are in transformed units: °C, or cube roots of mm.
# A record is refused if its normal differs from the model's by over the first at the median site. A single
# site is left out if its normal differs by over the second.
NORMAL_TOLERANCE, SITE_TOLERANCE = 0.3, 1.5
# No true season is further from the normal than these degrees plus this many of its standard deviations.
PLAUSIBLE_DEGREES, PLAUSIBLE_SDS = 5.0, 5.0
# Nor does a true record stay this many standard deviations from the baseline, on average over two years or
# more.
LASTING_SDS, LASTING_MONTHS = 3.0, 24


class Checked(NamedTuple):
    """`observed` is on the model's domain, with gaps for what cannot be right.

    Only the sites that are `trusted` may replace stored values. `faults` gives the cause for the others.
    """

    observed: Observed
    trusted: np.ndarray
    faults: list[str]


def awaits_replacement(card: Card) -> bool:
    """Whether it is a shipped model that was made from another record than its predictand's provider's."""
    return addresses.OBSERVED_PRODUCTS.get(
        card.predictand
    ) not in card.observed.products and registry.is_default(card)


def has_source(model: Model, source: ObservedSource) -> bool:
    """Whether a source is named, or the model was trained on a provider's record that may be read."""
    card = model.card
    if awaits_replacement(card) and not source.named:
        return False
    is_providers = addresses.OBSERVED_PRODUCTS.get(card.predictand) in card.observed.products
    return bool(source.address(card.quantity)) or (is_providers and source.may_read_provider(card.quantity))


def departures(model: Model, observed: Observed, window: Window, centres: np.ndarray) -> xr.DataArray:
    """(time, site) transformed departures from the model's normal."""
    time = timeline(centres)
    return observed.periods(window, time) - in_months(
        model.statistics["normal"].sel(window=window.months, drop=True), time
    )


def outcomes(model: Model, observed: Observed, window: Window, centres: np.ndarray) -> xr.DataArray:
    """(time, site) values on the scale of a forecast's deciles."""
    if not observed.predictand.is_total:
        return departures(model, observed, window, centres)
    return observed.predictand.untransform(observed.periods(window, timeline(centres)))


def of_model(model: Model, source: ObservedSource, first: Month) -> Checked:
    """From the month `first` on, and over the model's normal period."""
    card = model.card
    found = source.read(card.quantity, min(first, Month.of(card.normal_years.start - 1, 12)), model.domain)
    if found.product not in card.observed.products:
        raise InputError(f"The model {card.id} is verified against {card.observed.title}, not {found.title}.")
    is_there = np.array([found.domain.position_of(site) is not None for site in model.sites])
    if not is_there.any():
        raise InputError(
            f"{found.title} has none of the series of the model {card.id}, such as {model.sites[0]}."
        )
    observed = found.on(model.domain)
    advice = f"the record that the model {card.id} was trained on. Check its units and its reference period."

    def how_far(size: float) -> str:
        return f"{size:.1f} {card.quantity.units}" if card.quantity.root == 1 else "far"

    in_normal = departures(
        model, observed, SEASON, 12 * card.normal_years.start + np.arange(12 * len(card.normal_years))
    )
    is_whole = in_normal.count("time") >= 0.9 * in_normal.sizes["time"]
    shift = abs(in_normal.sum("time") / in_normal.count("time").clip(1)).where(is_whole)
    if is_whole.any() and shift.median() > NORMAL_TOLERANCE:
        raise InputError(f"{found.title} is {how_far(float(shift.median()))} off {advice}")
    off = np.maximum(shift.where(shift > SITE_TOLERANCE, 0).values, _implausible_by(model, observed, first))
    faults = [
        f"{name} in {found.title} is {how_far(size)} off {advice} It is left out."
        for name, size in zip(model.sites, off, strict=True)
        if size
    ]
    usable = is_there & (off == 0)
    trusted = usable.copy()
    for finding in found.findings:
        at = model.domain.position_of(finding.site)
        if finding.is_left_out and (finding.month or first) >= first and at is not None and trusted[at]:
            trusted[at] = False
            faults.append(f"{finding.site} in {found.title} is suspect. {finding} Check its units.")
    return Checked(replace(observed, values=np.where(usable, observed.values, np.nan)), trusted, faults)


def _implausible_by(model: Model, observed: Observed, first: Month) -> np.ndarray:
    """For each site, how far out its seasons are from the month `first` on; 0 where they are plausible."""
    time = timeline(np.arange(first, max(observed.months[-1], first + 1)))
    seasonal = model.statistics.sel(window=SEASON.months, drop=True)
    errors = observed.periods(SEASON, time) - Trend.stored(seasonal, "baseline").at(time)
    # One storm in a dry season is any number of sds out, and says nothing about the record's units.
    errors = errors.where(~model.card.quantity.is_dry(in_months(seasonal["normal"], time), SEASON.months))
    scale, count = in_months(seasonal["scale"], time), errors.count("time")
    wild = abs(errors).where(abs(errors) > PLAUSIBLE_DEGREES + PLAUSIBLE_SDS * scale, 0).max("time")
    is_lasting = (count >= LASTING_MONTHS) & (abs((errors / scale).sum("time")) > LASTING_SDS * count)
    return np.maximum(wild.values, abs(errors.sum("time") / count.clip(1)).where(is_lasting, 0).values)
