"""From the places that people name to the cells or series that a model forecasts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tidings.errors import InputError
from tidings.forecast.model import Model
from tidings.geography import grid, land
from tidings.geography.places import DEFAULT_PLACE, Place, describe_point, kilometres

# A series stands for a place up to the diagonal of half a cell away, which is also what a grid allows.
REACH_KM = 320
CELLS_SHOWN = 6


class Site(NamedTuple):
    """A place, the position of its series in a model, and that series in words."""

    place: Place
    position: int
    cell: str

    @property
    def name(self) -> str:
        return self.place.name


def locate(model: Model, place: Place) -> Site:
    lat, lon = (model.statistics[name].values for name in ("site_lat", "site_lon"))
    position = _cell(model, place) if model.card.gridded else _series(model, place, lat, lon)
    if np.isnan(lat[position]):
        return Site(place, position, f"the series {model.sites[position]}")
    centre = float(lat[position]), float(lon[position])
    cell = f"the {'4° cell' if model.card.gridded else 'area'} around {describe_point(*centre)}"
    if place.point and (distance := kilometres(place.point, centre)) >= 5:
        cell += f", centred {5 * round(distance / 5)} km away"
    return Site(place, position, cell)


def _cell(model: Model, place: Place) -> int:
    if place.point is None:
        if place.name.upper() in model.sites:
            return model.sites.index(place.name.upper())
        raise InputError(f"Where is {place.name}? Give it as '{place.name}=LAT,LON'.")
    cell = int(grid.cells_at(*place.point))
    name = grid.cell_name(grid.CELL_LAT[cell], grid.CELL_LON[cell])
    if place.point[0] < land.SOUTHERN_LIMIT:
        reason = "it is south of 60°S"
    elif name in model.sites:
        return model.sites.index(name)
    elif not land.land_share().flat[cell]:
        reason = (
            "its 4° cell has no land. If you typed it: latitude comes first, and south and west are negative"
        )
    else:
        reason = f"the model {model.card.name} was trained on no temperature record there"
    where = " at ".join(dict.fromkeys([place.name, describe_point(*place.point)]))
    raise InputError(f"There is no forecast for {where}: {reason}.")


def _series(model: Model, place: Place, lat: np.ndarray, lon: np.ndarray) -> int:
    if place.point is None and place.name in model.sites:
        return model.sites.index(place.name)
    distances = np.full(len(model.sites), np.nan)
    if place.point:
        distances = np.array([kilometres(place.point, centre) for centre in zip(lat, lon, strict=True)])
    for position, name in enumerate(model.sites):
        if name.casefold() == place.name.casefold() and not distances[position] > REACH_KM:
            return position
    if (distances <= REACH_KM).any():
        return int(np.nanargmin(distances))
    held = ", ".join(model.sites[:8]) + ", …" * (len(model.sites) > 8)
    raise InputError(
        f"There is no forecast for {place.name}: the model {model.card.name} covers only {held}."
    )


def covered(model: Model, places: Sequence[Place]) -> list[Site]:
    """Those of the places that the model has a forecast for."""
    sites = []
    for place in places:
        try:
            sites.append(locate(model, place))
        except InputError:
            continue
    return sites


def choose(model: Model, named: Sequence[Place], configured: Sequence[Place]) -> list[Site]:
    """A bulletin's sites: those named for the run; else a model's own series; else the configured ones."""
    if named or (configured and model.card.gridded):
        return [locate(model, place) for place in named or configured]
    if model.card.gridded:
        spread_out = model.sites[:: -(-len(model.sites) // CELLS_SHOWN)]
        return covered(model, [DEFAULT_PLACE]) or [locate(model, Place(name)) for name in spread_out]
    known = {
        site.position: site
        for site in covered(model, [DEFAULT_PLACE, *configured])
        if site.name == model.sites[site.position]
    }
    return [known.get(position) or locate(model, Place(name)) for position, name in enumerate(model.sites)]
