"""The peer with guidance: africas2s's CCA from a model's rainfall to the observed, three years left out.

Usage: python -m benchmarks.cca_on_guidance GUIDANCE.tsv OBSERVED.tsv OUT.npz {north,search}

It works in cube roots. Each fold chooses its own modes, by one of the package's two rules, and takes its
spread from its own leave-one-out errors.
"""

import argparse
from pathlib import Path

import numpy as np
import xarray as xr
from africas2s.methods import cca

from tidings.ingest.observed import cpt

# The package's own range, up to 10 modes, has 385 combinations where this has 14.
SEARCHED_MODES = (1, 3)


def _cube_roots(path: Path) -> xr.DataArray:
    """The files' values as they stand, so that the peer gets the model's full resolution."""
    blocks = cpt.grid_blocks(path, path.name)
    maps = cpt.as_dataset([blocks], path.name)[blocks[0].tags["field"]]
    years = [int(block.tags["T"][:4]) for block in blocks]
    axes = {"year": years, "lat": maps[maps.dims[1]].values, "lon": maps[maps.dims[2]].values}
    return xr.DataArray(np.cbrt(maps.values.clip(0)), axes)


def _fitted(x: xr.DataArray, y: xr.DataArray, modes: tuple[int, ...]) -> cca.CCAMethod:
    method = cca.CCAMethod(x_eof_modes=modes[0], y_eof_modes=modes[1], cca_modes=modes[2])
    method.fit(x, y)
    return method


def _forecast(x: xr.DataArray, y: xr.DataArray, new: xr.DataArray, rule: str) -> np.ndarray:
    """The mean and the sd, as maps."""
    years = list(range(y.sizes["year"]))  # the package refuses years with a gap
    x, y = x.assign_coords(year=years), y.assign_coords(year=years)
    if rule == "north":
        modes = cca.select_modes_north(x, y)
    else:
        modes = cca.select_modes(x, y, years, 1, *[SEARCHED_MODES] * 3)[:3]
    held_out = [
        _fitted(x.drop_sel(year=one), y.drop_sel(year=one), modes).predict(x.sel(year=one, drop=True))[0]
        for one in years
    ]
    sd = np.sqrt(np.mean((np.array(held_out) - y.values) ** 2, 0))
    return np.stack([_fitted(x, y, modes).predict(new)[0], sd])


def main(options: argparse.Namespace) -> None:
    x, y = xr.align(_cube_roots(options.guidance), _cube_roots(options.observed), exclude=["lat", "lon"])
    x, years = x.expand_dims("member"), y.year.values
    forecasts = []
    for year in years:
        kept = years[abs(years - year) > 1]
        forecasts.append(
            _forecast(x.sel(year=kept), y.sel(year=kept), x.sel(year=year, drop=True), options.rule)
        )
    np.savez(options.out, forecasts=forecasts, years=years, lat=y.lat, lon=y.lon)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("guidance", "observed", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("rule", choices=["north", "search"])
    main(parser.parse_args())
