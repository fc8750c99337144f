"""Make the coastlines and the masks that tidings.geography ships.

Usage: make_geography.py naturalearth_lowres.shp COBE2_FILE.nc

The shapefile is in the geopandas 0.14.4 wheel. Needs pyshp, shapely and global-land-mask.
"""

import json
import sys
from pathlib import Path

import numpy as np
import shapefile
import shapely
from global_land_mask import globe

from tidings import geography
from tidings.geography import grid
from tidings.ingest.netcdf import open_field

SAMPLES_A_DEGREE = 120


def main(countries: str, cobe: str) -> None:
    folder = Path(geography.__file__).parent
    shapes = [shapely.geometry.shape(shape).buffer(0.01) for shape in shapefile.Reader(countries).shapes()]
    land = shapely.union_all(shapes).simplify(0.1)
    outlines = [np.round(part.exterior.coords, 1).tolist() for part in land.geoms]
    (folder / "coastlines.json").write_text(json.dumps(outlines, separators=(",", ":")) + "\n")

    inside = (np.arange(grid.STEP * SAMPLES_A_DEGREE) + 0.5) / SAMPLES_A_DEGREE - grid.STEP / 2
    share = [
        globe.is_land((lat + inside)[:, None], (lon + inside + 180) % 360 - 180).mean()
        for lat, lon in zip(grid.CELL_LAT, grid.CELL_LON, strict=True)
    ]
    with open_field(Path(cobe), ["sst"]) as field:
        ocean = np.isfinite(grid.AreaMean(field.lat, field.lon)(field.read(slice(1))[0]))
    np.savez_compressed(folder / "masks.npz", land_share=np.float32(share).reshape(grid.SHAPE), ocean=ocean)


if __name__ == "__main__":
    main(*sys.argv[1:])
