"""A model's own observations, checked against the record that it was trained on.

Verification and the recent observations of a forecast both come through here.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import xarray as xr

from tidings.concepts.months import Month
from tidings.errors import InputError
from tidings.forecast import month_checks
from tidings.forecast.card import Card
from tidings.forecast.model import Model
from tidings.forecast.seasonality import in_months, timeline
from tidings.ingest import addresses
from tidings.ingest.readings import Request
from tidings.ingest.records import Observed
from tidings.service.sources import ObservedSource
from tidings.store import registry
from tidings.store.database import rejected_months
from tidings.store.database.rejected_months import Rejected

# These limits are in transformed units: °C, or cube roots of mm.
# A record is refused if its normal differs from the model's by over the first at the median site. A single
# site is left out if its normal differs by over the second.
NORMAL_TOLERANCE = 0.3
SITE_TOLERANCE = 1.5
# No true season is further from the normal than these degrees plus this many of its standard deviations.
PLAUSIBLE_DEGREES = 5.0
PLAUSIBLE_SDS = 5.0
# Nor does a true record stay this many standard deviations from the baseline, on average over two years or
# more.
LASTING_SDS = 3.0
LASTING_MONTHS = 24


class Checked(NamedTuple):
    """`observed` is on the model's domain, with gaps for what cannot be right.

    Only the sites that are `trusted` may replace stored values. `faults` gives the cause for the others.
    `rejected` months are gaps at every site.
    """

    observed: Observed
    trusted: np.ndarray
    faults: list[str]
    rejected: list[Rejected]


def awaits_replacement(card: Card) -> bool:
    """Whether it is a shipped model that was made from another record than its predictand's provider's."""
    return not _is_from_its_provider(card) and registry.is_default(card)


def _products(card: Card) -> set[str]:
    """Those that it was trained on. A card of 0.2.0 may know a provider's file only by its name."""
    return {*card.observed.products, *filter(None, [addresses.product_at(card.observed.title)])}


def _is_from_its_provider(card: Card) -> bool:
    return addresses.OBSERVED_PRODUCTS.get(card.predictand) in _products(card)


def has_source(model: Model, source: ObservedSource) -> bool:
    """Whether a source is named, or the model was trained on a provider's record that may be read."""
    card = model.card
    if awaits_replacement(card) and not source.named:
        return False
    if source.address(card.quantity):
        return True
    return _is_from_its_provider(card) and source.may_read_provider(card.quantity)


def request_for(model: Model, first: Month) -> Request:
    seasons = [window for window in model.windows if window.is_named]
    return Request(first, model.card.quantity, domain=model.domain, seasons=seasons)


def departures(model: Model, observed: Observed, length: int, centres: np.ndarray) -> xr.DataArray:
    """(time, site) transformed departures from the model's normal."""
    time = timeline(centres)
    return observed.periods(length, time) - in_months(model.statistics.climates[length].normal, time)


def outcomes(model: Model, observed: Observed, length: int, centres: np.ndarray) -> xr.DataArray:
    """(time, site) values on the scale of a forecast's deciles."""
    if not observed.predictand.is_total:
        return departures(model, observed, length, centres)
    return observed.predictand.untransform(observed.periods(length, timeline(centres)))


def of_model(model: Model, source: ObservedSource, first: Month, witness: month_checks.Witness) -> Checked:
    """From the month `first` on, and over the model's normal period."""
    card = model.card
    found = source.read(request_for(model, min(first, Month.of(card.normal_years.start - 1, 10))))
    if found.product not in _products(card):
        raise InputError(f"The model {card.id} is verified against {card.observed.title}, not {found.title}.")
    if found.period_months > 1 and set(model.centres) != {found.period_months}:
        raise InputError(
            f"{found.title} holds seasons of {found.period_months} months, which cannot verify the model "
            f"{card.id}. Give monthly observations."
        )
    is_there = np.array([found.domain.position_of(site) is not None for site in model.sites])
    if not is_there.any():
        raise InputError(
            f"{found.title} has none of the series of the model {card.id}, such as {model.sites[0]}."
        )
    observed = found.on(model.domain)
    advice = f"the record that the model {card.id} was trained on. Check its units and its reference period."

    def how_far(size: float) -> str:
        return f"{size:.1f} {card.quantity.units}" if card.quantity.root == 1 else "far"

    rejected = _rejected(model, observed, source, first, witness)
    gaps = {one.month for one in rejected}
    if 2 * len(gaps) > np.isfinite(observed.values[observed.months >= first]).any(1).sum() > 12:
        raise InputError(f"Most months of {found.title} are unlike {advice} {rejected[-1]}")
    observed = observed.without(gaps)
    length, climate = model.main_climate
    centres = np.arange(12 * card.normal_years.start, 12 * card.normal_years.stop)
    is_learned = climate.normal.notnull().values.any(1)
    in_normal = departures(model, observed, length, centres[is_learned[centres % 12]])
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
        is_news = (finding.month or first) >= first and finding.month not in gaps
        if finding.is_left_out and is_news and at is not None and trusted[at]:
            trusted[at] = False
            faults.append(f"{finding.site} in {found.title} is suspect. {finding} Check its units.")
    return Checked(
        replace(observed, values=np.where(usable, observed.values, np.nan)), trusted, faults, rejected
    )


def _rejected(
    model: Model, observed: Observed, source: ObservedSource, first: Month, witness: month_checks.Witness
) -> list[Rejected]:
    """The months from `first` on that the model rejects, or that the one in service has.

    What the model in service finds in the service's own source is stored, for `status` and the operator. A
    month that the sea has rejected stays so until its SST is at hand again.
    """
    home = source.home
    card = model.card
    found = [
        Rejected(one.month, card.predictand, observed.product, one.fault.value, one.cause)
        for one in month_checks.rejections(model, observed, first, witness)
    ]
    if source.named:
        return found
    own_record = (card.predictand, observed.product)
    stored = [
        one for one in rejected_months.listed(home.database) if (one.predictand, one.product) == own_record
    ]
    is_in_service = registry.id_in_service(home, card.quantity) == card.id
    kept = [
        one
        for one in stored
        if not is_in_service
        or one.month < first
        or (one.fault in month_checks.FOUND_BY_THE_SEA and not witness([one.month]))
    ]
    merged = sorted({one.month: one for one in (*kept, *found)}.values())
    if is_in_service and merged != stored:
        rejected_months.replace(home.database, card.predictand, merged)
    return [one for one in merged if one.month >= first]


def _implausible_by(model: Model, observed: Observed, first: Month) -> np.ndarray:
    """For each site, how far out its seasons are from the month `first` on; 0 where they are plausible."""
    time = timeline(np.arange(first, max(observed.months[-1], first + 1)))
    length, climate = model.main_climate
    errors = observed.periods(length, time) - climate.baseline.at(time)
    # One storm in a dry season is any number of sds out, and says nothing about the record's units.
    errors = errors.where(~model.card.quantity.is_dry(in_months(climate.normal, time), length))
    scale = in_months(climate.scale, time)
    count = errors.count("time")
    wild = abs(errors).where(abs(errors) > PLAUSIBLE_DEGREES + PLAUSIBLE_SDS * scale, 0).max("time")
    is_lasting = (count >= LASTING_MONTHS) & (abs((errors / scale).sum("time")) > LASTING_SDS * count)
    return np.maximum(wild.values, abs(errors.sum("time") / count.clip(1)).where(is_lasting, 0).values)
