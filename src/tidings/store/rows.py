"""From a forecast file to the forecasts of some sites, and from those to rows of the database."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, insert

from tidings.concepts.months import Month
from tidings.concepts.periods import Horizon
from tidings.concepts.predictors import Delay
from tidings.forecast import downscaling
from tidings.forecast.model import Model
from tidings.forecast.sites import Site
from tidings.geography import stations
from tidings.store.database import schema
from tidings.store.database.forecast_row import ForecastRow
from tidings.store.files import forecast_files
from tidings.store.standing import Revision

_FLAGS = ("opportunity", "dry_season", "has_signal")


def at_sites(
    model: Model,
    revision: Revision,
    contents: forecast_files.Contents,
    sites: Sequence[Site],
    *,
    is_current: bool = False,
    of_record: bool = False,
) -> Iterator[ForecastRow]:
    """A file knows nothing of outcomes, so `observed` is None."""
    if not sites:
        return
    month = revision.month
    shared: dict[str, Any] = {
        name: getattr(revision, name)
        for name in ("predictand", "model", "kind", "issued_at", "in_training", "state")
    } | revision.in_words
    shared |= {"sst_month": str(month), "revision": revision.number}
    shared |= {
        "observed": None,
        "of_record": of_record,
        "is_current": is_current,
        "units": model.card.quantity.units,
    }
    horizons = model.horizons_from(month)
    fields = fields_at(model, month, contents.fields, horizons, sites)
    del fields["mean"]
    low, high = (fields["temperature"] + fields[end] - fields["q50"] for end in ("q10", "q90"))
    fields |= {"temperature_q10": low, "temperature_q90": high}
    guided_by = model.statistics.guided.names if model.statistics.guided else [None]
    labels = [_labels(model, site) for site in sites]
    for horizon, table in zip(horizons, np.stack(list(fields.values()), -1).round(6) + 0.0, strict=True):
        period = horizon.period(month)
        shared |= {
            "window": period.months,
            "lead": horizon.lead,
            "season": period.name,
            "centre": str(period.centre),
        }
        for label, numbers in zip(labels, table.tolist(), strict=True):
            own: dict[str, Any] = {
                name: None if math.isnan(number) else number
                for name, number in zip(fields, numbers, strict=True)
            }
            runs_to = Delay(int(own.pop("delay"))).runs_to(month)
            own |= {name: bool(own[name]) for name in _FLAGS} | {"observed_to": runs_to and str(runs_to)}
            own["guided_by"] = guided_by[int(own.pop("guidance_set"))]
            yield ForecastRow(**label, **own, **shared)


def _labels(model: Model, site: Site) -> dict[str, Any]:
    """A station's rainfall has no trend by which to bring it to the model's years."""
    has_own_years = site.station and not model.card.quantity.has_trend
    return {
        "site": site.name,
        "cell": site.cell,
        "station": site.station and site.station.id,
        "area": None if site.station else site.stand_in,
        "normal": stations.NORMAL if has_own_years else model.card.normal,
    }


def fields_at(
    model: Model,
    month: Month,
    stored: Mapping[str, np.ndarray],
    horizons: Sequence[Horizon],
    sites: Sequence[Site],
) -> dict[str, np.ndarray]:
    """As (horizon, site). A town's are for its station."""
    fields = forecast_files.fields(model, month, stored, horizons, [site.position or 0 for site in sites])
    fields["has_signal"] = np.ones_like(fields["dry_season"])
    if towns := [at for at, site in enumerate(sites) if site.station]:
        areas = {name: field[:, towns] for name, field in fields.items()}
        periods = [horizon.period(month) for horizon in horizons]
        for name, field in downscaling.at_stations(
            model, periods, [sites[at] for at in towns], areas
        ).items():
            fields[name][:, towns] = field
    return fields


def add(connection: Connection, forecasts: Iterable[ForecastRow]) -> None:
    columns = schema.forecasts.c.keys()
    if rows := [{name: getattr(forecast, name) for name in columns} for forecast in forecasts]:
        connection.execute(insert(schema.forecasts), rows)
