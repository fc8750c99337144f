"""Scoring the forecasts whose season has ended, each against the source and baseline of its own model."""

import logging

import numpy as np
import xarray as xr

from tidings.errors import InputError, ModelError
from tidings.forecast.model import Model
from tidings.forecast.sites import covered
from tidings.geography.places import Place
from tidings.ingest.observed_grids import GISTEMP
from tidings.ingest.records import Observed
from tidings.months import Month
from tidings.service import sources
from tidings.store import issued, outcomes, queries
from tidings.store.home import Home
from tidings.units import Units

log = logging.getLogger(__name__)
# Beyond these, in °C, a record's own normal shows that it is on another scale than the model's: at the
# median site, or at one site.
NORMAL_TOLERANCE, SITE_TOLERANCE = 0.3, 1.5
# No true season is further from the normal than these degrees plus this many of its standard deviations.
PLAUSIBLE_DEGREES, PLAUSIBLE_SDS = 5.0, 5.0


def _departures(model: Model, observed: Observed, first: Month) -> tuple[xr.DataArray, list[str]]:
    """The seasons that the record spans, as (centre, site) departures from the model's normal.

    A site that is on another scale than the model's is left out, and the cause is returned.
    """
    card, statistics = model.card, model.statistics
    if observed.product not in card.observed.products:
        raise InputError(
            f"The model {card.id} is verified against {card.observed.title}, not {observed.title}."
        )
    columns = {site.casefold(): at for at, site in enumerate(observed.sites)}
    shared = [at for at, site in enumerate(model.sites) if site.casefold() in columns]
    if not shared:
        raise InputError(
            f"{observed.title} has none of the series of the model {card.id}, such as {model.sites[0]}."
        )
    names = np.array(model.sites)[shared]
    observed = observed.only(np.array([columns[site.casefold()] for site in names]))

    def departures(centres: np.ndarray) -> np.ndarray:
        return observed.seasons(centres) - statistics["normal"].values[centres % 12][:, shared]

    ended = np.arange(max(first, observed.months[0] + 1), min(observed.months[-1], Month.current().plus(-1)))
    found = departures(ended)
    in_normal = np.ma.masked_invalid(departures(12 * card.normal_years.start + np.arange(360)))
    shift = np.ma.masked_where(in_normal.count(0) < 330, abs(in_normal.mean(0)))
    advice = f"the record that the model {card.id} was trained on. Check its units and its reference period."
    if shift.count() and np.ma.median(shift) > NORMAL_TOLERANCE:
        raise InputError(f"{observed.title} is {np.ma.median(shift):.1f} °C off {advice}")
    reach = PLAUSIBLE_DEGREES + PLAUSIBLE_SDS * statistics["scale"].values[ended % 12][:, shared]
    wild = np.where(abs(found) > reach, abs(found), 0).max(0, initial=0)
    off = np.maximum(wild, np.where(shift.filled(0) > SITE_TOLERANCE, shift.filled(0), 0))
    faults = [
        f"{name} in {observed.title} is {size:.1f} °C off {advice}"
        for name, size in zip(names, off, strict=True)
        if size
    ]
    return xr.DataArray(found, {"centre": ended, "site": names}).isel(site=off == 0), faults


def verify(
    home: Home, source: str | None = None, *, units: Units | None = None, variable: str | None = None
) -> str:
    """Returns what was done. A model that the observations do not suit is passed over, unless all are.

    A site whose values cannot be right keeps those that it had. That is an error, once the rest are stored.
    """
    first: dict[str, Month] = {}
    for revision in queries.revisions(home.database):
        first.setdefault(revision.model, revision.month)
    models, refusals, faults, added, revised = [], [], list[str](), 0, 0
    for model_id in first:
        try:
            models.append(issued.model_of(home, model_id))
        except ModelError as error:
            log.warning("%s", error)
    if not (source or home.settings.sources.observed):
        models = [model for model in models if GISTEMP in model.card.observed.products]
    if not models:
        return (
            "Nothing to verify. Name the models' observations with --observed."
            if first
            else "Nothing to verify."
        )
    start = min(*first.values(), *(Month.of(model.card.normal_years.start - 1, 12) for model in models))
    records: dict[tuple[Place, ...], Observed] = {}
    for model in models:
        boxes = boxes_of(model)
        try:
            if boxes not in records:
                records[boxes] = sources.observed_record(
                    home, source, first=start, places=boxes, units=units, variable=variable
                )
            seasons, left_out = _departures(model, records[boxes], first[model.card.id].plus(1))
        except InputError as error:
            refusals.append(error)
            continue
        with home.lock():
            if seasons.size:
                outcomes.save(home, model, seasons, records[boxes].title)
            with home.database.writing() as connection:
                counts = outcomes.fill(home, connection, model, covered(model, queries.places(home.database)))
        added, revised, faults = added + counts[0], revised + counts[1], faults + left_out
    if len(refusals) == len(models):
        raise refusals[0]
    for refusal in refusals:
        log.warning("%s", refusal)
    warnings = dict.fromkeys(warning for record in records.values() for warning in record.warnings)
    done = " ".join([*warnings, f"Observed seasons: {added} new, {revised} revised."])
    if faults:
        raise InputError(f"{done} {len(faults)} series were left as they were. {faults[0]}")
    return done


def boxes_of(model: Model) -> tuple[Place, ...]:
    """Where a model of series takes them from, if the observations are a grid."""
    if model.card.gridded:
        return ()
    points = zip(
        model.statistics["site_lat"].values.tolist(),
        model.statistics["site_lon"].values.tolist(),
        strict=True,
    )
    return tuple(
        Place(name, point) for name, point in zip(model.sites, points, strict=True) if np.isfinite(point[0])
    )
