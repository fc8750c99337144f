"""Which SST product a map comes from, and the credit that it is owed."""

import re
import zlib
from collections.abc import Sequence

import numpy as np

from tidings.geography import grid, land
from tidings.ingest.netcdf import Field
from tidings.ingest.sst.plausibility import reference

COBE2 = "COBE-SST2"
# These continue COBE-SST2 in the training records of the starter models: those of today, and those of 0.2.0.
OFFSET_ERSST = "ERSST less its offset from COBE-SST2"
OFFSET_HADISST = "HadISST less its offset from COBE-SST2"
STAND_INS = {OFFSET_ERSST, OFFSET_HADISST}
UNNAMED = "an unnamed product"
TERMS = {
    COBE2: "COBE-SST2: Japan Meteorological Agency (Hirahara et al. 2014), provided by NOAA PSL.",
    OFFSET_ERSST: "ERSST v5: NOAA NCEI (Huang et al. 2017).",
    OFFSET_HADISST: "HadISST: Met Office Hadley Centre (Rayner et al. 2003), Crown copyright, "
    "Non-Commercial Government Licence.",
}
JMA_CREDIT = "This month's COBE-SST2 is a preliminary grid from JMA's NEAR-GOOS Regional Real Time Data Base."
_PATTERNS = {
    COBE2: r"(?<!offset from )COBE[- ]?(SST)?[- ]?2",
    OFFSET_HADISST: r"HadISST.*offset from COBE",
    "HadISST": r"HadISST(?!.*offset from COBE)",
    "COBE-SST3": r"COBE[- ]?(SST)?[- ]?3",
    OFFSET_ERSST: r"ERSST.*offset from COBE",
    "ERSST": r"(ERSST|extended reconstructed)(?!.*offset from COBE)",
    "OISST": r"OI ?SST|optimum interpolation",
    "ERA5": r"ERA5",
    "CMIP": r"CMIP\d",
    **{name: name for name in ("OSTIA", "HadSST", "Kaplan", "GHRSST", "MGDSST")},
}
# How far a 1° land mask may be from COBE-SST2's: points of land with values, and the share of its sea
# without.
MOST_EXTRA_POINTS = 20
MOST_ABSENT_SHARE = 0.01


def named_by(field: Field) -> tuple[str, ...]:
    """The products in a file's title, or else in its other descriptions of itself."""
    said = field.said
    lesser = " ".join(str(said.get(key, "")) for key in ("long_name", "id", "institution", "GRIB_centre"))
    for text in (field.description, lesser):
        if names := tuple(name for name, pattern in _PATTERNS.items() if re.search(pattern, text, re.I)):
            return names
    return ("an ECMWF product",) if re.search("ecmf|ECMWF|Medium-Range Weather", lesser) else ()


def by_land_mask(lat: np.ndarray, lon: np.ndarray, present: np.ndarray) -> str:
    """COBE-SST2 if the map has its grid and coasts, at 1° or 4°. Any other gets a name made from its own.

    So a model that was trained on an untitled file knows the next file of that kind.
    """
    if present.shape == grid.SHAPE and np.array_equal(present, land.ocean()):
        return COBE2
    cobe = reference().cobe_ocean
    if present.shape == cobe.shape and np.allclose((lat[0], lon[0]), (-89.5, 0.5)):
        ice_free = abs(lat) < 50
        absent = (cobe & ~present)[ice_free].sum() / cobe[ice_free].sum()
        if (present & ~cobe).sum() <= MOST_EXTRA_POINTS and absent <= MOST_ABSENT_SHARE:
            return COBE2
    coasts = zlib.crc32(np.packbits(present[abs(lat) < 30]).tobytes())
    return f"{UNNAMED} ({lat.size} × {lon.size} points, land mask {coasts:08x})"


def foreign(products: Sequence[str], trained_on: Sequence[str]) -> str | None:
    """The first of the products that a model was not trained on.

    A model of format 1 that learned from an untitled file names no product, and takes any untitled file.
    """
    if not trained_on:
        products = [name for name in products if name != COBE2 and not name.startswith(UNNAMED)]
    return next((name for name in products if name not in trained_on), None)


def credit(products: Sequence[str]) -> str:
    return " ".join(TERMS[product] for product in products if product in TERMS)
