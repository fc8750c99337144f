"""What a model knows of its guidance, to and from the variables of its statistics.nc."""

import json
from collections.abc import Sequence

import xarray as xr

from tidings.concepts.periods import Horizon
from tidings.forecast.guidance import Channel, Climate, Guided, Source
from tidings.geography.domains import Domain


def encode(guided: Guided) -> xr.Dataset:
    """Each source has its own grid and channels, so its variables and dimensions carry its number."""
    variables = {
        "guidance_is_usable": (("guidance", "horizon", "month"), guided.is_usable),
        "guidance_serves": (("source", "site"), guided.serves),
    }
    for at, source in enumerate(guided.sources):
        channel, lat, lon = (f"source{at}_{dim}" for dim in ("channel", "lat", "lon"))
        tables = {
            "lat": ((lat,), source.lat),
            "lon": ((lon,), source.lon),
            "patterns": ((channel, "mode", lat, lon), source.patterns),
            "local_sd": ((channel, "site", "guidance_scale"), source.local_sd),
            **{name: ((channel, lat, lon), table) for name, table in source.climate._asdict().items()},
        }
        variables |= {f"source{at}_{name}": table for name, table in tables.items()}
    sources = [
        {"name": source.name, "grid": source.grid, "channels": source.channels} for source in guided.sources
    ]
    return xr.Dataset(
        variables, attrs={"guidance_sources": json.dumps(sources), "guidance_sets": json.dumps(guided.sets)}
    )


def decode(
    stored: xr.Dataset, domain: Domain, horizons: Sequence[Horizon], *, has_trend: bool
) -> Guided | None:
    if "guidance_sources" not in stored.attrs:
        return None
    sources = [
        Source(
            name=described["name"],
            grid=described["grid"],
            channels=[Channel(start, Horizon(*horizon)) for start, horizon in described["channels"]],
            climate=Climate(*(stored[f"source{at}_{name}"].values for name in Climate._fields)),
            **{name: stored[f"source{at}_{name}"].values for name in ("lat", "lon", "patterns", "local_sd")},
        )
        for at, described in enumerate(json.loads(stored.attrs["guidance_sources"]))
    ]
    return Guided(
        sources=sources,
        sets=list(map(tuple, json.loads(stored.attrs["guidance_sets"]))),
        is_usable=stored["guidance_is_usable"].values,
        serves=stored["guidance_serves"].values,
        domain=domain,
        horizons=horizons,
        has_trend=has_trend,
    )
