"""Which SST maps can follow from which, on the real ocean."""

import numpy as np
import pytest
import xarray as xr

from tidings.concepts.months import Month
from tidings.geography import grid, oceans
from tidings.ingest.sst.continuity import LONGEST_GAP, objection
from tidings.ingest.sst.plausibility import reference

FIRST = Month.of(1950, 1)


@pytest.fixture(scope="module")
def maps(data):
    return xr.load_dataarray(data / "sst/cobe2_ersst_4deg_1950-2022.nc").sortby("lat").values


@pytest.mark.parametrize("gap", [1, 2, 3, 6, LONGEST_GAP])
def test_every_real_month_can_follow_from_the_earlier_ones(maps, gap):
    objections = [
        objection(maps[at], FIRST.plus(at), maps[at - gap], FIRST.plus(at - gap))
        for at in range(gap, len(maps))
    ]
    assert len(objections) > 860 and not any(objections)


DAMAGE = {
    "0.35 K warmer": lambda anomaly: anomaly + 0.35,
    "0.35 K colder": lambda anomaly: anomaly - 0.35,
    "anomalies flipped": np.negative,
    "anomalies doubled": lambda anomaly: 2 * anomaly,
    "one sea 1.5 K warmer": lambda anomaly: anomaly + 1.5 * oceans.regions()["the tropical Atlantic"],
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_nine_in_ten_damaged_maps_cannot(maps, kind):
    def is_caught(at):
        usual = reference().expected(FIRST.plus(at))
        damaged = (usual + DAMAGE[kind](maps[at].ravel() - usual)).reshape(grid.SHAPE)
        return bool(objection(damaged, FIRST.plus(at), maps[at - 1], FIRST.plus(at - 1)))

    assert np.mean([is_caught(at) for at in range(1, len(maps), 5)]) >= 0.9
