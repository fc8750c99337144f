"""Where the providers publish."""

import re
from typing import NamedTuple

PSL_SUBSET_PATH = "/thredds/ncss/grid/Datasets/COBE2/sst.mon.mean.nc"
PSL_FILE_PATH = "/thredds/fileServer/Datasets/COBE2/sst.mon.mean.nc"
GISTEMP = "GISTEMP v4"
PRECL = "PREC/L"
_PRECL_FILE = "precip.mon.mean.2.5x2.5.nc"
_PRECL_PATH = f"Datasets/precl/2.5deg/{_PRECL_FILE}"
# For each predictand that has a provider: the product, and its addresses in the order in which they are
# tried.
OBSERVED_PRODUCTS = {"temperature": GISTEMP, "rainfall": PRECL}
OBSERVED = {
    "temperature": ("https://data.giss.nasa.gov/pub/gistemp/gistemp1200_GHCNv4_ERSSTv5.nc.gz",),
    "rainfall": (
        f"https://downloads.psl.noaa.gov/{_PRECL_PATH}",
        f"https://psl.noaa.gov/thredds/fileServer/{_PRECL_PATH}",
    ),
}
CLIMAT = "https://opendata.dwd.de/climate_environment/CDC/observations_global/CLIMAT/monthly/raw/"


def product_at(address: str) -> str | None:
    """The product that a URL or a path shows a file to be, whatever its own title says."""
    path = address.partition("?")[0]
    return (
        PRECL
        if path.endswith(_PRECL_FILE) or re.search(r"/precl/.*precip\.mon\.mean\.[^/]*$", path)
        else None
    )


def gauge_counts_beside(address: str) -> str | None:
    """PSL keeps the number of gauges in each cell of PREC/L in a file beside it."""
    start, _, end = address.rpartition("precip.mon.mean.")
    return f"{start}precip.mon.number_gauges.{end}" if product_at(address) == PRECL else None


class Addresses(NamedTuple):
    """The routes to COBE-SST2, in the order in which they are tried."""

    subset: str
    files: tuple[str, ...]
    jma: str


LIVE = Addresses(
    subset=f"https://psl.noaa.gov{PSL_SUBSET_PATH}",
    files=(
        "https://downloads.psl.noaa.gov/Datasets/COBE2/sst.mon.mean.nc",
        f"https://psl.noaa.gov{PSL_FILE_PATH}",
    ),
    jma="https://www.data.jma.go.jp/goos/data/pub/JMA-product/cobe2_sst_glb_M",
)
