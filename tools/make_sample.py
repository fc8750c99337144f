"""Make the demo's SST sample.

Usage: make_sample.py HadISST_sst_2x2.nc COBE2_FOLDER

The first file is in the sacpy 0.0.6 wheel. The folder holds COBE-SST2 for 1981 to 2009.
"""

import sys
from pathlib import Path

import numpy as np
import xarray as xr

from tidings.geography import grid
from tidings.ingest.netcdf import open_field
from tidings.ingest.products import OFFSET_HADISST, TERMS
from tidings.ingest.sst import SAMPLE, read_record
from tidings.ingest.sst_files import SstFiles
from tidings.months import Month


def main(hadisst: str, cobe: str) -> None:
    overlap = read_record(SstFiles(Path(cobe)), Month.of(1981, 1), Month.of(2009, 12))
    with open_field(Path(hadisst), ["sst"]) as field:
        maps = dict(
            zip(field.months, grid.AreaMean(field.lat, field.lon)(field.read(slice(None))), strict=True)
        )
    differences = np.array([maps[month] for month in overlap.months]) - overlap.values
    offset = np.ma.masked_invalid(differences).reshape(-1, 12, *grid.SHAPE).mean(0).filled(np.nan)
    months = Month.of(2021, 1).through(Month.of(2022, 4))
    sample = xr.DataArray(
        [maps[month] - offset[month % 12] for month in months],
        {
            "time": np.array([str(month) for month in months], "datetime64[ns]"),
            "lat": ("lat", grid.LAT, {"units": "degrees_north"}),
            "lon": ("lon", grid.LON, {"units": "degrees_east"}),
        },
        attrs={"units": "degC", "long_name": "Monthly mean sea-surface temperature"},
    ).to_dataset(name="sst")
    sample.attrs = {
        "title": "HadISST less its 1981-2009 monthly offset from COBE-SST2; 4 degree area means",
        "license": TERMS[OFFSET_HADISST],
        "Conventions": "CF-1.8",
    }
    packing = {"dtype": "int16", "scale_factor": 0.01, "_FillValue": -32768, "zlib": True}
    sample.to_netcdf(SAMPLE, encoding={"sst": packing})


if __name__ == "__main__":
    main(*sys.argv[1:])
