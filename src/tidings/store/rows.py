"""From a forecast file to the forecasts of some sites, and from those to rows of the database."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from sqlalchemy import Connection, insert

from tidings.forecast import cf
from tidings.forecast.model import Model
from tidings.forecast.recent import Delay
from tidings.forecast.record import Forecast
from tidings.forecast.sites import Site
from tidings.store import schema
from tidings.store.forecast_files import IN_THE_MODEL
from tidings.store.standing import Revision
from tidings.windows import Window

# What a file leaves out where the normal is unknown, or if it is from a model of format 1.
_ABSENT = {"temperature": np.nan, "land": 0.0, "delay": Delay.ABSENT}


def at_sites(
    model: Model, revision: Revision, grids: Mapping[Window, xr.Dataset], sites: Sequence[Site]
) -> Iterator[Forecast]:
    """A file knows nothing of outcomes or of other revisions: `observed` is None, and nothing is of
    record.
    """
    month, positions = revision.month, [site.position for site in sites]
    shared: dict[str, Any] = {
        name: getattr(revision, name)
        for name in ("predictand", "model", "kind", "issued_at", "in_training", "withheld", "state", "reason")
    }
    shared |= {"sst_month": str(month), "revision": revision.number, "normal": model.card.normal}
    shared |= {"observed": None, "of_record": False, "is_current": False}
    for window in model.windows:
        leads, stored = model.leads(window), grids[window].variables
        in_model = (
            list(model.statistics.variables["window"].values).index(window.months),
            (month + np.array(leads)) % 12,
        )
        fields: dict[str, Any] = dict(_ABSENT)
        fields |= {
            name: model.statistics.variables[table].values[in_model][:, positions]
            for name, table in IN_THE_MODEL.items()
        }
        for name in {*schema.MEASURES, "opportunity", *_ABSENT} & stored.keys():
            fields[str(name)] = cf.at_sites(stored[name], model.domain)[..., positions]
        table = np.stack(np.broadcast_arrays(*fields.values()), -1).astype(float).round(6)
        for lead, by_site in zip(leads, table.tolist(), strict=True):
            centre = month.plus(lead)
            period: dict[str, Any] = {
                "window": window.months,
                "lead": lead,
                "season": window.name(centre),
                "centre": str(centre),
            }
            for site, numbers in zip(sites, by_site, strict=True):
                own = dict(zip(fields, numbers, strict=True))
                delay = int(own.pop("delay"))
                own["observed_to"] = None if delay == Delay.ABSENT else str(month.plus(-delay))
                own["opportunity"] = bool(own["opportunity"])
                own["temperature"] = None if np.isnan(own["temperature"]) else own["temperature"]
                yield Forecast(site=site.name, cell=site.cell, **own, **period, **shared)


def add(connection: Connection, forecasts: Iterator[Forecast]) -> None:
    columns = schema.forecasts.c.keys()
    if rows := [{name: getattr(forecast, name) for name in columns} for forecast in forecasts]:
        connection.execute(insert(schema.forecasts), rows)
