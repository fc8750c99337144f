"""Make the reference that tidings.ingest.plausibility checks SST against.

Usage: make_ocean_reference.py COBE2_FOLDER

The folder holds COBE-SST2 at 1° for 1950 to 2009, a file a year.
"""

import sys
from pathlib import Path

import numpy as np

from tidings.forecast.anomalies import as_maps
from tidings.geography import grid, oceans
from tidings.geography.oceans import OPEN_OCEAN, OPEN_OCEAN_WEIGHTS
from tidings.ingest.netcdf import open_field
from tidings.ingest.sst.plausibility import REFERENCE
from tidings.training.baseline import hinge_trend

PATTERNS = 60
VARIANCE_FLOOR = 0.01  # K², so that a cell which hardly varies does not outweigh the rest


def main(folder: str) -> None:
    months, maps = [], []
    for path in sorted(Path(folder).glob("*.nc")):
        with open_field(path, ["sst"]) as field:
            native = field.read(slice(None))
            months += field.months
            maps += list(grid.AreaMean(field.lat, field.lon)(native).reshape(len(native), -1))
    sst = as_maps(np.array(maps), np.array(months))
    trend = hinge_trend(sst)
    anomalies, level = (sst - trend.at(sst["time"])).values, trend.level.values

    def relative(fields: np.ndarray) -> np.ndarray:
        return (fields - np.nansum(fields * OPEN_OCEAN_WEIGHTS, 1, keepdims=True))[:, OPEN_OCEAN]

    patterns = np.linalg.svd(relative(anomalies), full_matrices=False)[2][:PATTERNS]
    residual = relative(anomalies) - relative(anomalies) @ patterns.T @ patterns
    residual_sd = np.sqrt(residual.var(0) + VARIANCE_FLOOR)
    basis = np.linalg.qr((patterns / residual_sd).T)[0]
    cycle = relative(level - level.mean(0)) / residual_sd
    numbers = {
        "level": level.round(2),
        "slope": trend.slope.values.round(5),
        "seasonal_cycle": (cycle - cycle @ basis @ basis.T).round(2),
        "residual_sd": residual_sd,
        "region_records": [abs(series).max() for series in oceans.regional_departures(anomalies).values()],
    }
    np.savez_compressed(
        REFERENCE,
        cobe_ocean=np.isfinite(native[0]),
        **{name: np.float32(values) for name, values in numbers.items()},
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
