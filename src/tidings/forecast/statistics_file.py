"""A model's statistics and domain, to and from its statistics.nc, in every released format."""

from dataclasses import replace

import numpy as np
import xarray as xr

from tidings.concepts.periods import SEASON, Horizon
from tidings.concepts.predictors import Delay
from tidings.forecast import domain_file, guidance_file
from tidings.forecast.card import Card
from tidings.forecast.seasonality import Trend
from tidings.forecast.statistics import Calibration, Climate, Neighbours, Ocean, Statistics
from tidings.geography import grid
from tidings.geography.domains import Domain

# The file's variable for each field.
_OCEAN = {
    "normal": "sst_normal",
    "extent": "sst_extent",
    "warming_pattern": "warming_pattern",
    "warming_detector": "warming_detector",
    "mean": "sst_mean",
    "keeps_warming": "sst_keeps_warming",
}
_CLIMATE = {name: name for name in ("scale", "normal", "normal_sd", "offset")}
_CALIBRATION = {
    "slope": "calibration_slope",
    **{name: name for name in ("spread", "threshold", "skilled", "land_slope")},
    **{name: f"record_{name}" for name in ("cases", "hits", "years", "flags", "flag_hits", "flag_years")},
}
_NEIGHBOURS = {"positions": "neighbour", "weights": "neighbour_weight", "area": "site_area"}


def _variables(part: object, names: dict[str, str]) -> dict[str, xr.Variable]:
    tables = {name: getattr(part, field, None) for field, name in names.items()}
    return {name: table.variable for name, table in tables.items() if table is not None}


def _of_trend(trend: Trend, prefix: str) -> dict[str, xr.Variable]:
    return _variables(trend, {field: f"{prefix}_{field}" for field in ("level", "slope")})


def encode(statistics: Statistics, domain: Domain) -> xr.Dataset:
    """The ocean is laid out as maps, and numbers get single precision."""

    def stored(values: xr.Variable) -> xr.Variable:
        data = values.values.astype(np.float32) if values.dtype.kind == "f" else values.values
        if values.dims[-1:] == ("cell",):
            return xr.Variable((*values.dims[:-1], "lat", "lon"), data.reshape(*data.shape[:-1], *grid.SHAPE))
        return xr.Variable(values.dims, data)

    climates = [
        xr.Dataset(_of_trend(climate.baseline, "baseline") | _variables(climate, _CLIMATE))
        for climate in statistics.climates.values()
    ]
    variables = {
        **_of_trend(statistics.ocean.trend, "sst"),
        **_variables(statistics.ocean, _OCEAN),
        **{str(name): table for name, table in xr.concat(climates, "window").variables.items()},
        **_variables(statistics.calibration, _CALIBRATION),
        **_variables(statistics.neighbours, _NEIGHBOURS),
        "horizon_window": xr.Variable("horizon", [horizon.months for horizon in statistics.horizons]),
        "horizon_lead": xr.Variable("horizon", [horizon.lead for horizon in statistics.horizons]),
    }
    coordinates = {
        "window": list(statistics.climates),
        "delay": np.arange(statistics.calibration.least_delay, len(Delay)),
        "month": np.arange(1, 13),
        **grid.COORDINATES,
    }
    dataset = xr.Dataset({name: stored(values) for name, values in variables.items()}, coordinates)
    if statistics.guided:
        dataset = dataset.merge(guidance_file.encode(statistics.guided), combine_attrs="no_conflicts")
    return dataset.merge(domain_file.encode(domain), combine_attrs="no_conflicts").assign_attrs(
        trend_start=statistics.ocean.trend.start
    )


def decode(stored: xr.Dataset, card: Card) -> tuple[Statistics, Domain]:
    if card.format_version == 1:
        stored = _from_format_1(stored, card)

    def table(name: str, **where: int) -> xr.DataArray:
        values = stored.variables[name].isel(where)
        if values.dims[-2:] == ("lat", "lon"):
            return xr.DataArray(
                values.values.reshape(*values.shape[:-2], -1), dims=(*values.dims[:-2], "cell")
            )
        return xr.DataArray(values)

    def fields(names: dict[str, str], **where: int) -> dict[str, xr.DataArray]:
        return {field: table(name, **where) for field, name in names.items() if name in stored}

    def trend(prefix: str, **where: int) -> Trend:
        level, slope = (table(f"{prefix}_{field}", **where) for field in ("level", "slope"))
        return Trend(level, slope, float(stored.attrs["trend_start"]))

    statistics = Statistics(
        ocean=Ocean(trend=trend("sst"), **fields(_OCEAN)),
        climates={
            months: Climate(baseline=trend("baseline", window=at), **fields(_CLIMATE, window=at))
            for at, months in enumerate(stored["window"].values.tolist())
        },
        horizons=list(
            map(
                Horizon,
                *(stored[f"horizon_{part}"].values.tolist() for part in ("window", "lead")),
                strict=True,
            )
        ),
        calibration=Calibration(least_delay=Delay(int(stored["delay"][0])), **fields(_CALIBRATION)),
        neighbours=Neighbours(**fields(_NEIGHBOURS)) if "neighbour" in stored else None,
    )
    domain = domain_file.decode(stored, is_grid=card.gridded)
    guided = guidance_file.decode(stored, domain, statistics.horizons, has_trend=card.quantity.has_trend)
    return replace(statistics, guided=guided), domain


def _from_format_1(stored: xr.Dataset, card: Card) -> xr.Dataset:
    """Format 1 is temperature in seasons, from SST alone, on the 4° grid or at series."""
    leads = stored["lead"].values
    stored = stored.drop_vars(["lead", "correlation"]).rename(lead="horizon", gain="calibration_slope")
    stored["record_years"] = stored["record_cases"] // 3  # it counted each year's three nearby months
    by_window = ("baseline_level", "baseline_slope", *_CLIMATE.values())
    return (
        stored.assign(
            {name: stored[name].expand_dims(window=[SEASON.months]) for name in by_window}
            | {
                name: stored[name].expand_dims(delay=[int(Delay.ABSENT)])
                for name in _CALIBRATION.values()
                if name in stored
            }
        )
        .assign(
            horizon_window=("horizon", np.full(leads.size, SEASON.months)),
            horizon_lead=("horizon", leads),
            site_is_sea=("site", np.zeros(stored.sizes["site"], bool)),
        )
        .assign_attrs(lat_step=grid.STEP, lon_step=grid.STEP, land_only=0, is_world=card.gridded, are_boxes=1)
    )
