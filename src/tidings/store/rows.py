"""From a forecast file to the forecasts of some sites, and from those to rows of the database."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, insert

from tidings.forecast.model import Model
from tidings.forecast.recent import Delay
from tidings.forecast.site_forecast import Forecast
from tidings.forecast.sites import Site
from tidings.store.database import schema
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
) -> Iterator[Forecast]:
    """A file knows nothing of outcomes, so `observed` is None."""
    month, positions = revision.month, [site.position for site in sites]
    shared: dict[str, Any] = {
        name: getattr(revision, name)
        for name in ("predictand", "model", "kind", "issued_at", "in_training", "withheld", "state", "reason")
    }
    shared |= {"sst_month": str(month), "revision": revision.number, "normal": model.card.normal}
    shared |= {
        "observed": None,
        "of_record": of_record,
        "is_current": is_current,
        "units": model.card.quantity.units,
    }
    for window in model.windows if sites else ():
        fields = forecast_files.fields(model, month, window, contents, positions)
        del fields["mean"]
        table = np.stack(list(fields.values()), -1).round(6) + 0.0
        for lead, by_site in zip(model.leads(window), table.tolist(), strict=True):
            centre = month.plus(lead)
            period: dict[str, Any] = {
                "window": window.months,
                "lead": lead,
                "season": window.name(centre),
                "centre": str(centre),
            }
            for site, numbers in zip(sites, by_site, strict=True):
                own: dict[str, Any] = {
                    name: None if math.isnan(number) else number
                    for name, number in zip(fields, numbers, strict=True)
                }
                delay = int(own.pop("delay"))
                own["observed_to"] = None if delay == Delay.ABSENT else str(month.plus(-delay))
                own |= {name: bool(own[name]) for name in _FLAGS}
                yield Forecast(site=site.name, cell=site.cell, **own, **period, **shared)


def add(connection: Connection, forecasts: Iterable[Forecast]) -> None:
    columns = schema.forecasts.c.keys()
    if rows := [{name: getattr(forecast, name) for name in columns} for forecast in forecasts]:
        connection.execute(insert(schema.forecasts), rows)
