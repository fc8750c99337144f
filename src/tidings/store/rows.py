"""From a forecast file to the forecasts of some sites, and from those to rows of the database."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, insert

from tidings.concepts.predictors import Delay
from tidings.forecast.model import Model
from tidings.forecast.sites import Site
from tidings.store.database import schema
from tidings.store.database.forecast_row import ForecastRow
from tidings.store.files import forecast_files
from tidings.store.standing import Revision

_FLAGS = ("opportunity", "dry_season")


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
    positions = [site.position for site in sites]
    shared: dict[str, Any] = {
        name: getattr(revision, name)
        for name in ("predictand", "model", "kind", "issued_at", "in_training", "state")
    } | revision.in_words
    shared |= {"sst_month": str(month), "revision": revision.number, "normal": model.card.normal}
    shared |= {
        "observed": None,
        "of_record": of_record,
        "is_current": is_current,
        "units": model.card.quantity.units,
    }
    horizons = model.horizons_from(month)
    fields = forecast_files.fields(model, month, contents, horizons, positions)
    del fields["mean"]
    for horizon, table in zip(horizons, np.stack(list(fields.values()), -1).round(6) + 0.0, strict=True):
        period = horizon.period(month)
        shared |= {
            "window": period.months,
            "lead": horizon.lead,
            "season": period.name,
            "centre": str(period.centre),
        }
        for site, numbers in zip(sites, table.tolist(), strict=True):
            own: dict[str, Any] = {
                name: None if math.isnan(number) else number
                for name, number in zip(fields, numbers, strict=True)
            }
            runs_to = Delay(int(own.pop("delay"))).runs_to(month)
            own |= {name: bool(own[name]) for name in _FLAGS} | {"observed_to": runs_to and str(runs_to)}
            yield ForecastRow(site=site.name, cell=site.cell, **own, **shared)


def add(connection: Connection, forecasts: Iterable[ForecastRow]) -> None:
    columns = schema.forecasts.c.keys()
    if rows := [{name: getattr(forecast, name) for name in columns} for forecast in forecasts]:
        connection.execute(insert(schema.forecasts), rows)
