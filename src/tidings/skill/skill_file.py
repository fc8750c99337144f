"""A model's skill.nc: the scores of its hindcast by site and season, to two decimals."""

from pathlib import Path

import numpy as np
import xarray as xr

from tidings.forecast import cf
from tidings.forecast.card import SKILL

_HUNDREDTHS = {
    "dtype": "int16",
    "scale_factor": 0.01,
    "_FillValue": -32768,
    "zlib": True,
    "complevel": 9,
    "shuffle": True,
}


def encode(scores: xr.Dataset) -> bytes:
    def packed(column: xr.Variable) -> xr.Variable:
        if column.dtype.kind == "f":
            return xr.Variable("row", column.values.clip(-300, 300), encoding=_HUNDREDTHS)
        return column.astype(np.min_scalar_type(-int(abs(column).max()) - 1))

    return cf.encode(xr.Dataset({name: packed(column) for name, column in scores.variables.items()}))


def load(folder: Path) -> xr.Dataset | None:
    """A model has none if it is older than format 3, or its record was too short for a hindcast."""
    return cf.load(folder / SKILL) if (folder / SKILL).exists() else None
