"""Make the demo's SST sample.

Usage: make_sample.py cobe2_ersst_4deg_1950-2022.nc
"""

import sys

import xarray as xr

from tidings.ingest.sst.products import OFFSET_ERSST, TERMS
from tidings.ingest.sst.source import SAMPLE


def main(record: str) -> None:
    sample = xr.load_dataset(record).sel(time=slice("2021-01", "2022-04")).drop_encoding()
    sample.attrs = {
        "title": "ERSST v5 less its 1981-2009 monthly offset from COBE-SST2; 4 degree area means",
        "license": TERMS[OFFSET_ERSST],
        "Conventions": "CF-1.8",
    }
    packing = {"dtype": "int16", "scale_factor": 0.01, "_FillValue": -32768, "zlib": True}
    sample.to_netcdf(SAMPLE, encoding={"sst": packing})


if __name__ == "__main__":
    main(*sys.argv[1:])
