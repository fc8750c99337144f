"""A model's statistics and domain, to and from its statistics.nc, in every released format."""

from typing import Any

import numpy as np
import xarray as xr

from tidings.concepts.windows import SEASON
from tidings.forecast.card import Card
from tidings.forecast.recent import Delay
from tidings.geography import grid
from tidings.geography.domains import Domain, Grid, Stations

_BY_WINDOW = ("baseline_level", "baseline_slope", "scale", "normal", "normal_sd", "offset")
_BY_DELAY = (
    "calibration_slope",
    "spread",
    "threshold",
    "skilled",
    "record_hits",
    "record_flags",
    "record_flag_hits",
    "record_flag_years",
)


def encode(statistics: xr.Dataset, domain: Domain) -> xr.Dataset:
    """The ocean is laid out as maps, and numbers get single precision."""

    def stored(values: xr.DataArray) -> xr.Variable:
        data = values.values.astype(np.float32) if values.dtype.kind == "f" else values.values
        if values.dims[-1:] == ("cell",):
            return xr.Variable((*values.dims[:-1], "lat", "lon"), data.reshape(*data.shape[:-1], *grid.SHAPE))
        return xr.Variable(values.dims, data)

    variables = {name: stored(values) for name, values in statistics.data_vars.items()}
    places = {"site_lat": domain.lat, "site_lon": domain.lon, "site_is_sea": domain.is_sea}
    places["site_country"] = np.array([domain.country_codes.get(name, "") for name in domain.names])
    described = {
        "lat_step": domain.steps[0],
        "lon_step": domain.steps[1],
        "land_only": int(domain.land_only),
        "is_world": int(isinstance(domain, Grid) and domain.is_world),
        "are_boxes": int(isinstance(domain, Stations) and domain.are_boxes),
    }
    return xr.Dataset(
        variables | {name: ("site", values) for name, values in places.items()},
        {**statistics.coords, "site": list(domain.names), "month": np.arange(1, 13), **grid.COORDINATES},
        statistics.attrs | described,
    )


def decode(stored: xr.Dataset, card: Card) -> tuple[xr.Dataset, Domain]:
    if card.format_version == 1:
        stored = _from_format_1(stored, card)
    said = stored.attrs
    shared: dict[str, Any] = {part: stored[f"site_{part}"].values for part in ("lat", "lon", "is_sea")}
    shared |= {
        "names": tuple(stored["site"].values.tolist()),
        "steps": (float(said["lat_step"]), float(said["lon_step"])),
        "land_only": bool(said["land_only"]),
    }
    if "site_country" in stored:
        codes = zip(shared["names"], stored["site_country"].values.tolist(), strict=True)
        shared["country_codes"] = {name: code for name, code in codes if code}
    domain: Domain = Stations(**shared, are_boxes=bool(said["are_boxes"]))
    if card.gridded:
        domain = Grid(**shared, is_world=bool(said["is_world"]))

    def in_memory(values: xr.Variable) -> xr.Variable:
        if values.dims[-2:] == ("lat", "lon"):
            return xr.Variable((*values.dims[:-2], "cell"), values.values.reshape(*values.shape[:-2], -1))
        return values

    variables = {name: in_memory(values) for name, values in stored.data_vars.variables.items()}
    return xr.Dataset(variables, {name: stored[name] for name in ("window", "delay")}, said), domain


def _from_format_1(stored: xr.Dataset, card: Card) -> xr.Dataset:
    """Format 1 is temperature in seasons, from SST alone, on the 4° grid or at series."""
    leads = stored["lead"].values
    stored = stored.drop_vars(["lead", "correlation"]).rename(lead="horizon", gain="calibration_slope")
    stored["record_years"] = stored["record_cases"] // 3  # it counted each year's three nearby months
    return (
        stored.assign(
            {name: stored[name].expand_dims(window=[SEASON.months]) for name in _BY_WINDOW}
            | {name: stored[name].expand_dims(delay=[int(Delay.ABSENT)]) for name in _BY_DELAY}
        )
        .assign(
            horizon_window=("horizon", np.full(leads.size, SEASON.months)),
            horizon_lead=("horizon", leads),
            site_is_sea=("site", np.zeros(stored.sizes["site"], bool)),
        )
        .assign_attrs(lat_step=grid.STEP, lon_step=grid.STEP, land_only=0, is_world=card.gridded, are_boxes=1)
    )
