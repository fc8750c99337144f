"""Where the providers publish."""

from typing import NamedTuple

PSL_SUBSET_PATH = "/thredds/ncss/grid/Datasets/COBE2/sst.mon.mean.nc"
PSL_FILE_PATH = "/thredds/fileServer/Datasets/COBE2/sst.mon.mean.nc"
GISTEMP = "GISTEMP v4"
# For each predictand that has a provider: the product, and where it is.
OBSERVED_PRODUCTS = {"temperature": GISTEMP}
OBSERVED = {"temperature": "https://data.giss.nasa.gov/pub/gistemp/gistemp1200_GHCNv4_ERSSTv5.nc.gz"}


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
