"""A revision's forecast file: every cell's forecasts and the SST behind them, as CF netCDF.

Seasons and the SST are at the file's root. Single months are in its group `months`. Deciles and whatever
else follows from the model are left out, and are worked out when the file is read.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np
import xarray as xr

from tidings import months
from tidings.errors import InputError
from tidings.forecast import cf, values
from tidings.forecast.anomalies import as_maps
from tidings.forecast.model import Model
from tidings.forecast.predict import predict
from tidings.forecast.recent import Delay
from tidings.ingest.records import Observed, SstMonth
from tidings.months import Month
from tidings.store.home import Home
from tidings.store.standing import Revision
from tidings.windows import SEASON, Window

# What a file lacks where the normal is unknown, or if it is from a model of format 1.
_ABSENT = {"temperature": np.nan, "land": 0.0, "delay": Delay.ABSENT}
_STORED = (
    "p_warm",
    "opportunity",
    "p_below",
    "p_near",
    "p_above",
    "departure",
    "sd",
    "trend",
    "ocean",
    "mean",
    *_ABSENT,
)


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
    forecasts = values.in_units(forecasts.drop_vars(unknown), model.card.quantity)
    forecasts = forecasts[[name for name in _STORED if name in forecasts]].rename(time="sst_month")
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
            window: cf.as_cf(own.isel(sst_month=at), model.domain, card.quantity, **attributes)
            for window, own in by_window.items()
        }
        grids[SEASON] = cf.with_sst(
            grids.get(SEASON, xr.Dataset(attrs=cf.ATTRIBUTES | attributes)), one.values, model.domain
        )
        groups = {name: grid for window, grid in grids.items() if (name := _group(window))}
        scored.append(Scored(one, grids, cf.encode(grids[SEASON], groups), withheld or None, now))
    return scored


def load(home: Home, revision: Revision, window: Window = SEASON) -> xr.Dataset:
    """The model must forecast this window."""
    try:
        return cf.load(home.path / revision.grid, _group(window))
    except InputError as error:
        again = f"tidings run --month {revision.month} --model {revision.model}"
        cause = f"The forecast file of {revision.label} cannot be read."
        raise InputError(cause, f"{error} With the same SST, `{again}` also makes it again.") from None


def fields(
    model: Model,
    month: Month,
    window: Window,
    stored: xr.Dataset,
    positions: Sequence[int] | slice = slice(None),
) -> dict[str, np.ndarray]:
    """Every number of the forecasts in a window's part of a file, as (lead, site)."""
    statistics, centres = model.statistics.variables, (month + np.array(model.leads(window))) % 12
    at = list(statistics["window"].values).index(window.months)
    climate = {
        name: statistics[name].values[at, centres][:, positions].astype(float)
        for name in ("normal", "normal_sd", "scale")
    }
    found = {
        name: cf.at_sites(stored, name, model.domain)[..., positions] if name in stored else _ABSENT[name]
        for name in _STORED
    }
    spread = {
        name: np.broadcast_to(field, climate["normal"].shape).astype(float) for name, field in found.items()
    }
    return spread | values.derived(spread, climate, model.card.quantity)


def exists(home: Home, revision: Revision) -> bool:
    path = home.path / revision.grid
    return path.is_file() and path.stat().st_size > 0
