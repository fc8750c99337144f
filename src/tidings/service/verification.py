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
# Beyond this, in °C, a record's own normal shows that it is on another scale than the model's.
NORMAL_TOLERANCE = 0.3
# With no normal period to compare, no true record stays this far from the normal.
PLAUSIBLE_DEPARTURE = 8.0


def _departures(model: Model, observed: Observed, first: Month) -> xr.DataArray:
    """Finished seasons as (centre, site) departures from the model's normal."""
    card = model.card
    if observed.product not in card.observed.products:
        raise InputError(
            f"The model {card.id} is verified against {card.observed.title}, not {observed.title}."
        )
    columns = {site.casefold(): at for at, site in enumerate(observed.sites)}
    positions = np.array([columns.get(site.casefold(), -1) for site in model.sites])
    if (positions < 0).all():
        raise InputError(
            f"{observed.title} has none of the series of the model {card.id}, such as {model.sites[0]}."
        )

    def departures(centres: np.ndarray) -> np.ndarray:
        seasons = np.where(positions < 0, np.nan, observed.seasons(centres)[:, positions])
        return seasons - model.statistics["normal"].values[centres % 12]

    ended = np.arange(first, min(observed.months[-1], Month.current().plus(-1)))
    found = departures(ended)
    in_normal = np.ma.masked_invalid(departures(12 * card.normal_years.start + np.arange(360)))
    whole = in_normal.count(0) >= 330
    shift, limit = (
        (in_normal.mean(0)[whole], NORMAL_TOLERANCE)
        if whole.any()
        else (np.ma.masked_invalid(found), PLAUSIBLE_DEPARTURE)
    )
    if shift.count() and np.ma.median(abs(shift)) > limit:
        raise InputError(
            f"{observed.title} is {np.ma.median(abs(shift)):.1f} °C off the record that the model "
            f"{card.id} was trained on. Check its units and its reference period."
        )
    return xr.DataArray(found, {"centre": ended, "site": model.sites})


def verify(
    home: Home, source: str | None = None, *, units: Units | None = None, variable: str | None = None
) -> str:
    """Returns what was done. A model that the observations do not suit is passed over, unless all are."""
    first: dict[str, Month] = {}
    for revision in queries.revisions(home.database):
        first.setdefault(revision.model, revision.month)
    models, refusals, added, revised = [], [], 0, 0
    for model_id in first:
        try:
            models.append(issued.model_of(home, model_id))
        except ModelError as error:
            log.warning("%s", error)
    if not (source or home.settings.sources.observed):
        models = [model for model in models if GISTEMP in model.card.observed.products]
    if not models:
        return "Nothing to verify." + " Name the models' observations with --observed." * bool(first)
    start = min(*first.values(), *(Month.of(model.card.normal_years.start - 1, 12) for model in models))
    records: dict[tuple[Place, ...], Observed] = {}
    for model in models:
        boxes = boxes_of(model)
        if boxes not in records:
            records[boxes] = sources.observed_record(
                home, source, first=start, places=boxes, units=units, variable=variable
            )
        try:
            seasons = _departures(model, records[boxes], first[model.card.id].plus(1))
        except InputError as error:
            refusals.append(error)
            continue
        with home.lock():
            if seasons.size:
                outcomes.save(home, model, seasons, records[boxes].title)
            with home.database.writing() as connection:
                counts = outcomes.fill(home, connection, model, covered(model, queries.places(home.database)))
        added, revised = added + counts[0], revised + counts[1]
    if len(refusals) == len(models):
        raise refusals[0]
    for refusal in refusals:
        log.warning("%s", refusal)
    return f"Observed seasons: {added} new, {revised} revised."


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
