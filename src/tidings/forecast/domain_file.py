"""A model's domain, to and from the variables of its statistics.nc."""

import json
from typing import Any

import numpy as np
import xarray as xr

from tidings.geography.areas import Area, Kind
from tidings.geography.domains import Domain, Grid, Stations


def encode(domain: Domain) -> xr.Dataset:
    """The attribute `areas` lists the regions and groups. `outline` holds all their rings' points."""
    codes = {at: code for code, at in domain.countries.items()}
    variables: dict[str, Any] = {
        "site_lat": ("site", domain.lat),
        "site_lon": ("site", domain.lon),
        "site_is_sea": ("site", domain.is_sea),
        "site_country": ("site", [codes.get(at, "") for at in range(len(domain))]),
    }
    areas = [domain.area(at) for at in np.flatnonzero(domain.is_users)]
    if rings := [ring for area in areas for ring in area.rings]:
        variables["outline"] = ("outline_point", "lon_and_lat"), np.concatenate(rings)
    listed = [
        {"kind": one.kind, "id": one.id, "name": one.name, "point": one.point, "members": one.members}
        | {"rings": list(map(len, one.rings))}
        for one in areas
    ]
    attributes = {
        "lat_step": domain.steps[0],
        "lon_step": domain.steps[1],
        "land_only": int(domain.land_only),
        "is_world": int(isinstance(domain, Grid) and domain.is_world),
        "are_boxes": int(isinstance(domain, Stations) and domain.are_boxes),
        "areas": json.dumps(listed),
    }
    return xr.Dataset(variables, {"site": list(domain.names)}, attributes)


def decode(stored: xr.Dataset, *, is_grid: bool) -> Domain:
    said = stored.attrs
    names = tuple(stored["site"].values.tolist())
    codes = stored["site_country"].values.tolist() if "site_country" in stored else []
    shared: dict[str, Any] = {
        "names": names,
        **{part: stored[f"site_{part}"].values for part in ("lat", "lon", "is_sea")},
        "steps": (float(said["lat_step"]), float(said["lon_step"])),
        "land_only": bool(said["land_only"]),
        "areas": {name: Area.country(code) for name, code in zip(names, codes, strict=False) if code}
        | {area.name: area for area in _users_areas(stored)},
    }
    if is_grid:
        return Grid(**shared, is_world=bool(said["is_world"]))
    return Stations(**shared, are_boxes=bool(said["are_boxes"]))


def _users_areas(stored: xr.Dataset) -> list[Area]:
    listed = json.loads(stored.attrs.get("areas", "[]"))
    ends = np.cumsum([count for fields in listed for count in fields["rings"]], dtype=int)
    rings = iter(np.split(stored["outline"].values, ends) if ends.size else ())
    return [
        Area(
            Kind(fields["kind"]),
            fields["id"],
            fields["name"],
            fields["point"] and tuple(fields["point"]),
            [next(rings) for _ in fields["rings"]],
            fields["members"],
        )
        for fields in listed
    ]
