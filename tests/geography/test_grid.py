import numpy as np
import pytest

from tidings.geography import grid, land, oceans


@pytest.mark.parametrize(("step", "west"), [(1, 0.5), (2, 0), (2.5, 0), (5, 2.5), (5.625, 0)])
def test_area_means_keep_the_global_mean_and_close_the_seam(step, west):
    lat, lon = np.arange(-90 + step / 2, 90, step), np.arange(west, 360, step)
    values = np.random.default_rng(0).normal(size=(lat.size, lon.size))
    coarse = grid.AreaMean(lat, lon)(values)
    expected = np.average(values.mean(1), weights=np.cos(np.deg2rad(lat)))
    assert np.average(coarse.mean(1), weights=grid.area_weights(grid.LAT)) == pytest.approx(expected)


def test_a_cell_is_the_mean_of_its_ocean_alone():
    values = np.full((180, 360), np.nan)
    values[88:92, 0] = [1, 2, 2, 1]
    coarse = grid.AreaMean(np.arange(-89.5, 90), np.arange(0.5, 360))(values)
    assert np.isfinite(coarse).sum() == 1
    assert coarse[22, 0] == pytest.approx(1.5, abs=1e-3)


def test_every_point_lies_in_its_cell():
    random = np.random.default_rng(0)
    lat, lon = np.r_[random.uniform(-90, 90, 500), 90, -90], np.r_[random.uniform(-180, 360, 500), 360, -180]
    cells = grid.cells_at(lat, lon)
    assert abs(grid.CELL_LAT[cells] - lat).max() <= 2
    assert abs((grid.CELL_LON[cells] - lon + 180) % 360 - 180).max() <= 2


def test_the_regions_divide_the_ocean():
    count = sum(oceans.regions().values())[land.ocean().ravel()]
    assert land.ocean().sum() == 3055
    assert count.max() == 1
    assert count.mean() > 0.99
    assert oceans.regions()["the El Niño region of the equatorial Pacific"][grid.cells_at(0, -140)]
