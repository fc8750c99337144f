"""Where the providers publish."""

from typing import NamedTuple

PSL_SUBSET_PATH = "/thredds/ncss/grid/Datasets/COBE2/sst.mon.mean.nc"
PSL_FILE_PATH = "/thredds/fileServer/Datasets/COBE2/sst.mon.mean.nc"
GISTEMP, PRECL = "GISTEMP v4", "PREC/L"
_PRECL_PATH = "Datasets/precl/2.5deg/precip.mon.mean.2.5x2.5.nc"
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
