"""A revision's forecast file: every cell's forecasts and the SST behind them, as CF netCDF.

The seasons of a grid's cells, or of a model's series, are named variables for anyone to read. The single
months and a grid's countries are each packed in one variable, because the time to write a file goes by the
number of its variables. Deciles, and whatever else follows from the model, are worked out when the file is
read.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from tidings.concepts import months
from tidings.concepts.months import Month
from tidings.concepts.windows import MONTH, SEASON, Window
from tidings.errors import InputError
from tidings.forecast import cf, values
from tidings.forecast.anomalies import as_maps
from tidings.forecast.model import Model
from tidings.forecast.predict import predict
from tidings.forecast.recent import Delay
from tidings.geography.domains import Grid
from tidings.ingest.records import Observed, SstMonth
from tidings.store.home import Home
from tidings.store.standing import Revision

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


# The variables that hold every field, as (field, lead, site).
_MONTHS, _COUNTRIES = "single_months", "country_seasons"


class Contents(NamedTuple):
    """`forecasts` holds each window's fields, as (field, lead, site)."""

    sst: np.ndarray
    forecasts: dict[Window, np.ndarray]
    attributes: dict[str, Any]


class MonthForecast(NamedTuple):
    """One month, ready to store. `file` is its `contents` as netCDF."""

    sst: SstMonth
    contents: Contents
    file: bytes
    withheld: str | None
    issued_at: datetime


def forecast_months(
    model: Model, maps: Sequence[SstMonth], observed: Observed | None, issued_at: datetime | None = None
) -> list[MonthForecast]:
    """Run the network on a batch of months, and encode each month's file."""
    sst, card = np.stack([one.values for one in maps]), model.card
    ssts = as_maps(sst, np.array([one.month for one in maps]))
    forecasts = values.in_units(predict(model, ssts, [one.products for one in maps], observed), card.quantity)
    known = [
        name for name in _STORED if name in forecasts and (name != "temperature" or forecasts[name].count())
    ]
    forecasts = forecasts[known].rename(time="sst_month")
    by_window = {
        window: forecasts.isel(horizon=forecasts["window"].values == window.months).swap_dims(horizon="lead")
        for window in model.windows
    }
    packed = {window: _packed(own) for window, own in by_window.items()}
    batch = _as_cf(model, by_window.get(SEASON), packed, sst)
    now, made = issued_at or months.now().replace(microsecond=0), []
    for at, one in enumerate(maps):
        withheld, dataset = str(forecasts.variables["withheld"].values[at]), batch.isel({cf.ISSUED: at})
        dataset.attrs = cf.ATTRIBUTES | {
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
        contents = Contents(one.values, {window: own[at] for window, own in packed.items()}, dataset.attrs)
        made.append(
            MonthForecast(
                one, contents, cf.encode(dataset, plain=(_MONTHS, _COUNTRIES)), withheld or None, now
            )
        )
    return made


def _packed(forecasts: xr.Dataset) -> np.ndarray:
    """(SST month, field, lead, site)."""
    sizes = {dim: forecasts.sizes[dim] for dim in ("sst_month", "lead", "site")}
    packed = np.empty((len(_STORED), *sizes.values()), np.float32)
    for at, name in enumerate(_STORED):
        packed[at] = forecasts.variables[name].set_dims(sizes).values if name in forecasts else _ABSENT[name]
    return packed.swapaxes(0, 1)


def _as_cf(
    model: Model, seasons: xr.Dataset | None, packed: dict[Window, np.ndarray], sst: np.ndarray
) -> xr.Dataset:
    domain, described = model.domain, {"comment": f"The fields are {', '.join(_STORED)}."}
    dataset = xr.Dataset() if seasons is None else cf.as_cf(seasons, domain, model.card.quantity)
    dataset = cf.with_sst(dataset.drop_dims("country", errors="ignore"), sst, domain)
    if MONTH in packed:
        named = described | {"long_name": "single months, for the model's series in its own order"}
        dataset[_MONTHS] = (cf.ISSUED, "field", "month_lead", "series"), packed[MONTH], named
    if SEASON in packed and isinstance(domain, Grid) and domain.countries:
        named = described | {"long_name": "seasons, for the model's countries in its own order"}
        dataset[_COUNTRIES] = (
            (cf.ISSUED, "field", "season_lead", "country"),
            packed[SEASON][..., domain.is_country],
            named,
        )
    return dataset


def _read(
    home: Home, revision: Revision, only: str | None = None
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    try:
        return cf.load_numbers(home.path / revision.grid, only)
    except InputError as error:
        again = revision.command_to_remake
        cause = f"The forecast file of {revision.label} cannot be read."
        raise InputError(cause, f"{error} With the same SST, `{again}` also makes it again.") from None


def load_sst(home: Home, revision: Revision) -> np.ndarray:
    return _read(home, revision, "sst")[0]["sst"]


def load(home: Home, revision: Revision, model: Model) -> Contents:
    (stored, attributes), domain = _read(home, revision), model.domain
    forecasts = {MONTH: stored[_MONTHS]} if MONTH in model.windows else {}
    if SEASON in model.windows:
        shape = stored["sd"].shape
        seasons = np.stack(
            [np.broadcast_to(stored.get(name, _ABSENT.get(name, np.nan)), shape) for name in _STORED]
        )
        if isinstance(domain, Grid):
            seasons = domain.from_map(seasons)
        forecasts[SEASON] = (
            np.concatenate([seasons, stored[_COUNTRIES]], -1) if _COUNTRIES in stored else seasons
        )
    return Contents(stored["sst"], forecasts, attributes)


def fields(
    model: Model,
    month: Month,
    window: Window,
    stored: Contents,
    positions: Sequence[int] | slice = slice(None),
) -> dict[str, np.ndarray]:
    """Every number of the forecasts in a window's part of a file, as (lead, site)."""
    statistics, centres = model.statistics.variables, (month + np.array(model.leads(window))) % 12
    at = list(statistics["window"].values).index(window.months)
    climate = {
        name: statistics[name].values[at, centres][:, positions].astype(float)
        for name in ("normal", "normal_sd", "scale")
    }
    found = dict(zip(_STORED, stored.forecasts[window][..., positions].astype(float), strict=True))
    return found | values.derived(found, climate, model.card.quantity)


def exists(home: Home, revision: Revision) -> bool:
    path = home.path / revision.grid
    return path.is_file() and path.stat().st_size > 0
