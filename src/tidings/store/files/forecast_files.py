"""A revision's forecast file: every series' forecasts and the SST behind them, as CF netCDF.

The running seasons are laid out by lead, as maps if the model has a grid. The other periods are in variables
whose names begin with `series_`, by period and series. Deciles, and whatever else follows from the model, are
worked out when the file is read.
"""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from tidings.concepts import months
from tidings.concepts.messages import Message
from tidings.concepts.months import Month
from tidings.concepts.periods import SEASON, Horizon
from tidings.concepts.predictors import PREDICTORS, Delay
from tidings.errors import InputError
from tidings.forecast import cf, values
from tidings.forecast.anomalies import as_maps
from tidings.forecast.distribution import Normal
from tidings.forecast.guidance import Maps
from tidings.forecast.model import Model
from tidings.forecast.predict import predict
from tidings.ingest.records import Observed, SstMonth
from tidings.store.home import Home
from tidings.store.standing import Revision

_FIELDS = (
    "p_warm", "opportunity", "p_below", "p_near", "p_above", "departure", "sd", "trend", "mean",
    "temperature", *(predictor.name for predictor in PREDICTORS), "delay", "guidance_set",
)  # fmt: skip
# What a file lacks where the normal is unknown, or if its model has no guidance or is of format 1.
_ABSENT = {"temperature": np.nan, "land": 0.0, "delay": Delay.ABSENT, "guidance": 0.0, "guidance_set": 0}
_SERIES = "series_"
# A fine grid can be mostly sea, and its maps then compress many times over.
COMPRESSED_FROM_BYTES = 4 * 2**20
# A file of 0.2.0 packs these fields of its single months in one variable, and of its countries in another.
_PACKED = (
    "p_warm", "opportunity", "p_below", "p_near", "p_above", "departure", "sd", "trend", "ocean", "mean",
    "temperature", "land", "delay",
)  # fmt: skip


class Contents(NamedTuple):
    """Each of the `fields` is (horizon, site), for the model's horizons from the month."""

    sst: np.ndarray
    fields: dict[str, np.ndarray]
    attributes: dict[str, Any]


class MonthForecast(NamedTuple):
    """One month, ready to store. `file` is its `contents` as netCDF."""

    sst: SstMonth
    contents: Contents
    file: bytes
    withheld: Message | None
    issued_at: datetime


def by_month(model: Model, predicted: xr.Dataset) -> Iterator[dict[str, np.ndarray]]:
    """The result of `predict`, as the fields of each month's `Contents`."""
    forecasts = values.in_units(predicted, model.card.quantity)
    sizes = {dim: forecasts.sizes[dim] for dim in ("time", "horizon", "site")}
    fields = {
        name: forecasts.variables.get(name, xr.Variable((), np.nan)).set_dims(sizes).values.astype(np.float32)
        for name in _FIELDS
    }
    for at, month in enumerate(map(Month, forecasts["time"].values)):
        rows = [model.position_of(horizon) for horizon in model.horizons_from(month)]
        yield {name: field[at, rows] for name, field in fields.items()}


def forecast_months(
    model: Model,
    maps: Sequence[SstMonth],
    observed: Observed | None,
    guidance: Maps | None = None,
    issued_at: datetime | None = None,
) -> list[MonthForecast]:
    """Run the network on a batch of months, and encode each month's file."""
    card = model.card
    now = issued_at or months.now().replace(microsecond=0)
    ssts = as_maps(np.stack([sst.values for sst in maps]), np.array([sst.month for sst in maps]))
    forecasts = predict(model, ssts, [sst.products for sst in maps], observed, guidance)
    made = []
    for sst, own, withheld in zip(
        maps, by_month(model, forecasts), forecasts["withheld"].values, strict=True
    ):
        attributes = cf.ATTRIBUTES | {
            "title": f"{card.quantity.title} forecast from the SST of {sst.month.name}",
            "predictand": card.predictand,
            "issued_at": now.isoformat(),
            "model": card.id,
            "trained_until": card.trained_until,
            "normal": card.normal,
            "withheld": str(withheld or ""),
            "sst_source": sst.source,
            "license": f"{card.sst.terms} {card.observed.terms}",
        }
        if guided := model.statistics.guided:
            attributes["guidance_sets"] = "; ".join(
                f"{at}: {names}" for at, names in enumerate(guided.names) if names
            )
        contents = Contents(sst.values, own, attributes)
        dataset = _as_cf(model, sst.month, contents)
        file = cf.encode(dataset, is_classic=dataset.nbytes < COMPRESSED_FROM_BYTES)
        made.append(MonthForecast(sst, contents, file, withheld, now))
    return made


def _as_cf(model: Model, month: Month, contents: Contents) -> xr.Dataset:
    predictand = model.card.quantity
    leads = model.windows.get(SEASON, ())
    lacking = [] if model.statistics.guided else ["guidance", "guidance_set"]
    lacking += ["temperature"] if np.isnan(contents.fields["temperature"]).all() else []
    known = {name: field for name, field in contents.fields.items() if name not in lacking}
    seasons = {name: (("lead", "site"), field[: len(leads)]) for name, field in known.items()}
    seasons["delay"] = ("site",), known["delay"][0]  # type: ignore[assignment]
    if leads:
        by_site = xr.Dataset(seasons, {"lead": list(leads), "sst_month": month})
    else:
        by_site = xr.Dataset({"delay": seasons["delay"]}, {"sst_month": month})
    dataset = cf.as_cf(by_site, model.domain, predictand)
    sst, axes = cf.sst_and_axes(contents.sst, model.domain)
    variables: dict[Any, Any] = {**dataset.data_vars.variables, "sst": sst}
    labels: dict[Any, Any] = {**dataset.coords.variables, **axes}
    if others := model.horizons_from(month)[len(leads) :]:
        variables |= {
            _SERIES + name: (("period", "series"), field[len(leads) :], cf.described(name, predictand))
            for name, field in known.items()
            if name != "delay"
        }
        labels |= {
            "period_name": (
                "period",
                [str(horizon.period(month)) for horizon in others],
                {"long_name": "period"},
            ),
            "series_name": ("series", list(model.sites), {"long_name": "cell, station or area"}),
        }
    # Made in one step, since each `assign` would copy and align the whole again.
    return xr.Dataset(variables, labels, dataset.attrs | contents.attributes)


def _read(home: Home, revision: Revision) -> xr.Dataset:
    try:
        return cf.load(home.path / revision.grid, decode=False)
    except InputError as error:
        again = revision.command_to_remake
        cause = f"The forecast file of {revision.label} cannot be read."
        raise InputError(cause, f"{error} With the same SST, `{again}` also makes it again.") from None


def load_sst(home: Home, revision: Revision) -> np.ndarray:
    return _read(home, revision).variables["sst"].values.astype(np.float32)


def load(home: Home, revision: Revision, model: Model) -> Contents:
    stored = _unpacked(_read(home, revision))
    shape = (len(model.horizons_from(revision.month)), len(model.sites))
    seasons = len(model.leads(SEASON))

    def field(name: str) -> np.ndarray:
        values = np.full(shape, _ABSENT.get(name, np.nan), np.float32)
        if name in stored:  # a site's one delay holds for all its periods
            values[: None if name == "delay" else seasons] = cf.at_sites(stored, name, model.domain)
        if _SERIES + name in stored:
            values[seasons:] = stored.variables[_SERIES + name].values
        return values

    return Contents(
        stored.variables["sst"].values.astype(np.float32),
        {name: field(name) for name in _FIELDS},
        stored.attrs,
    )


def _unpacked(stored: xr.Dataset) -> xr.Dataset:
    """A file of 0.2.0, with the variables that are written now."""
    variables = {}
    for packed, prefix in (("single_months", _SERIES), ("country_seasons", cf.COUNTRY)):
        for name, field in zip(_PACKED, stored.variables.get(packed, ()), strict=False):
            variables[prefix + name] = field[0] if name == "delay" else field
    return stored.assign(variables) if variables else stored


def fields(
    model: Model,
    month: Month,
    stored: Mapping[str, np.ndarray],
    horizons: Sequence[Horizon],
    positions: Sequence[int] | slice = slice(None),
) -> dict[str, np.ndarray]:
    """Every number of some of a file's forecasts, from its fields, as (horizon, site)."""
    rows = list(map(model.horizons_from(month).index, horizons))
    climates = [(model.statistics.climates[one.months], (month + one.lead) % 12) for one in horizons]
    normal, normal_sd, scale = (
        np.array([getattr(climate, name).values[centre, positions] for climate, centre in climates], float)
        for name in ("normal", "normal_sd", "scale")
    )
    found = {name: field[:, positions][rows].astype(float) for name, field in stored.items()}
    return found | values.derived(found, Normal(normal, normal_sd), scale, model.card.quantity)


def exists(home: Home, revision: Revision) -> bool:
    path = home.path / revision.grid
    return path.is_file() and path.stat().st_size > 0
