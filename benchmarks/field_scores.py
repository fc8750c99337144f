"""RMSE, MAE and ACC of two years of six-hourly 5.625° fields, timed beside xskillscore."""

import timeit

import numpy as np
import xarray as xr
import xskillscore

from tidings.geography.grid import area_weights
from tidings.skill import fields

SHAPE = (2 * 365 * 4, 32, 64)
LAT = np.linspace(-87.1875, 87.1875, SHAPE[1])
DIMS = ["time", "lat", "lon"]
REPEATS = 5


def _compare(forecast: np.ndarray, observed: np.ndarray, *, masked: bool) -> tuple[float, float]:
    """The best seconds of each. Only ours is charged for the time mean and the anomalies."""

    def ours() -> list[float]:
        totals = fields.field_sums(forecast, observed, observed.mean(0), LAT).sum(0)
        return [float(score(totals)) for score in (fields.rmse, fields.mae, fields.acc)]

    normal = observed.mean(0)
    anomalies = [xr.DataArray(maps - normal, dims=DIMS) for maps in (forecast, observed)]
    weights = xr.DataArray(area_weights(LAT), dims="lat").broadcast_like(anomalies[0])

    def theirs() -> list[float]:
        scores = (xskillscore.rmse, xskillscore.mae, xskillscore.pearson_r)
        return [float(score(*anomalies, dim=DIMS, weights=weights, skipna=masked)) for score in scores]

    np.testing.assert_allclose(ours(), theirs(), rtol=1e-5)
    turns = [[timeit.timeit(work, number=1) for work in (ours, theirs)] for _ in range(REPEATS)]
    return tuple(np.min(turns, axis=0).tolist())


def measure() -> list[tuple[str, float, float]]:
    """(case, our seconds, xskillscore's seconds), on fields of the size and type of Z500's."""
    random = np.random.default_rng(0)
    observed = random.normal(54_000, 1000, SHAPE).astype(np.float32)
    forecast = observed + random.normal(0, 700, SHAPE).astype(np.float32)
    masked = np.where(random.random(SHAPE[1:]) < 0.3, np.nan, observed)
    return [
        ("Whole fields", *_compare(forecast, observed, masked=False)),
        ("30% of cells masked", *_compare(forecast, masked, masked=True)),
    ]


if __name__ == "__main__":
    for case, our_seconds, their_seconds in measure():
        print(
            f"{case}: Tidings {our_seconds:.3f} s, xskillscore {their_seconds:.3f} s, "
            f"{their_seconds / our_seconds:.1f} times as fast"
        )
