"""A revision's forecast file: every cell's forecasts and the SST behind them, as CF netCDF.

Seasons and the SST are at the file's root. Single months are in its group `months`.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np
import xarray as xr

from tidings import months
from tidings.errors import InputError
from tidings.forecast import cf
from tidings.forecast.anomalies import as_maps
from tidings.forecast.model import Model
from tidings.forecast.predict import predict
from tidings.ingest.records import Observed, SstMonth
from tidings.store.home import Home
from tidings.store.standing import Revision
from tidings.windows import SEASON, Window

# Measures that are the same every year, and the statistics that hold them. The files leave them out.
IN_THE_MODEL = {"trend_sd": "scale", "normal_sd": "normal_sd"}


class Scored(NamedTuple):
    """One month, ready to store. `file` is the grids as netCDF."""

    sst: SstMonth
    grids: dict[Window, xr.Dataset]
    file: bytes
    withheld: str | None
    issued_at: datetime


def _group(window: Window) -> str | None:
    return None if window == SEASON else f"{window.noun}s"


def score(
    model: Model, maps: Sequence[SstMonth], observed: Observed | None, issued_at: datetime | None = None
) -> list[Scored]:
    """One batch through the network."""
    sst = as_maps(np.stack([one.values for one in maps]), np.array([one.month for one in maps]))
    forecasts = predict(model, sst, [one.products for one in maps], observed)
    unknown = ["temperature"] if forecasts["temperature"].isnull().all() else []
    forecasts = forecasts.drop_vars([*IN_THE_MODEL, *unknown]).rename(time="sst_month")
    by_window = {
        window: forecasts.isel(horizon=forecasts["window"].values == window.months).swap_dims(horizon="lead")
        for window in model.windows
    }
    now, card, scored = issued_at or months.now().replace(microsecond=0), model.card, []
    for at, one in enumerate(maps):
        withheld = str(forecasts["withheld"].values[at])
        attributes = {
            "title": f"{card.quantity.title} forecast from the SST of {one.month.name}",
            "predictand": card.predictand,
            "issued_at": now.isoformat(),
            "model": card.id,
            "trained_until": card.trained_until,
            "normal": card.normal,
            "withheld": withheld,
            "sst_source": one.source,
            "license": f"{card.sst.terms} {card.observed.terms}",
        }
        grids = {
            window: cf.as_cf(own.isel(sst_month=at), model.domain, **attributes)
            for window, own in by_window.items()
        }
        grids[SEASON] = cf.with_sst(grids.get(SEASON, xr.Dataset(attrs=attributes)), one.values, model.domain)
        groups = {name: grid for window, grid in grids.items() if (name := _group(window))}
        scored.append(Scored(one, grids, cf.encode(grids[SEASON], groups), withheld or None, now))
    return scored


def load(home: Home, revision: Revision, window: Window = SEASON) -> xr.Dataset:
    """The model must forecast this window."""
    try:
        return cf.load(home.path / revision.grid, _group(window))
    except InputError as error:
        again = f"tidings run --month {revision.month} --model {revision.model}"
        raise InputError(f"{error} With the same SST, `{again}` also makes it again.") from None


def exists(home: Home, revision: Revision) -> bool:
    path = home.path / revision.grid
    return path.is_file() and path.stat().st_size > 0
