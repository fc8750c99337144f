import numpy as np
import pytest
import xarray as xr
import xskillscore

from tidings.skill import fields

DIMS = ["time", "lat", "lon"]


def case(seed, masked):
    random = np.random.default_rng(seed)
    shape = tuple(random.integers([3, 2, 2], [60, 33, 65]))
    lat = np.sort(random.uniform(-89, 89, shape[1]))
    observed = random.choice([0, 280, 54_000]) + random.normal(0, 5, shape[1:]) + random.normal(0, 3, shape)
    forecast = observed + random.normal(random.normal(0, 2), 2, shape) + lat[:, None] / 30
    if masked:
        observed[1:][random.random(observed[1:].shape) < 0.3] = np.nan
        forecast[random.random(shape) < 0.1] = np.nan
        forecast[:, 0] = np.nan
    dtype = random.choice(["f4", "f8"])
    return forecast.astype(dtype), observed.astype(dtype), lat


def totals(forecast, observed, lat):
    return fields.field_sums(forecast, observed, np.nanmean(observed, 0, dtype=float), lat).sum(0)


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_errors_agree_with_xskillscore(seed, masked):
    forecast, observed, lat = case(seed, masked)
    pair = [xr.DataArray(maps.astype(float), dims=DIMS) for maps in (forecast, observed)]
    weights = xr.DataArray(np.cos(np.deg2rad(lat)), dims="lat").broadcast_like(pair[0])
    sums = totals(forecast, observed, lat)
    for ours, theirs in ((fields.rmse, xskillscore.rmse), (fields.mae, xskillscore.mae)):
        assert ours(sums) == pytest.approx(float(theirs(*pair, dim=DIMS, weights=weights, skipna=True)))
    each = xskillscore.rmse(*pair, dim=DIMS[1:], weights=weights.isel(time=0), skipna=True)
    assert fields.rmse_per_forecast(sums) == pytest.approx(float(each.mean()))


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_acc_is_its_equation_taken_literally(seed, masked):
    forecast, observed, lat = case(seed, masked)
    known = np.isfinite(forecast + observed)
    f, o = ((maps - np.nanmean(observed, 0, dtype=float))[known] for maps in (forecast, observed))
    w = np.broadcast_to(np.cos(np.deg2rad(lat))[:, None], known.shape)[known]
    f, o = f - f.mean(), o - o.mean()
    expected = (w * f * o).sum() / np.sqrt((w * f * f).sum() * (w * o * o).sum())
    assert fields.acc(totals(forecast, observed, lat)) == pytest.approx(expected)


def test_acc_is_xskillscores_correlation_where_weighting_moves_no_mean():
    random = np.random.default_rng(0)
    observed = random.normal(280, 3, (50, 8, 16))
    forecast = observed + random.normal(0, 3, observed.shape)
    forecast += observed.mean(0) - forecast.mean(0) + 2
    lat = np.linspace(-80, 80, 8)
    pair = [xr.DataArray(maps - observed.mean(0), dims=DIMS) for maps in (forecast, observed)]
    weights = xr.DataArray(np.cos(np.deg2rad(lat)), dims="lat").broadcast_like(pair[0])
    expected = float(xskillscore.pearson_r(*pair, dim=DIMS, weights=weights))
    assert fields.acc(totals(forecast, observed, lat)) == pytest.approx(expected)


def test_a_masked_cell_takes_its_weight_with_it():
    observed = np.zeros((2, 3, 4))
    observed[:, 1] = np.nan
    sums = fields.field_sums(np.full((3, 4), 2.0), observed, np.zeros((3, 4)), np.array([-80, 0, 80])).sum(0)
    assert (fields.rmse(sums), fields.mae(sums)) == pytest.approx((2, 2))


def test_pieces_add_up_and_inputs_are_left_alone():
    forecast, observed, lat = case(3, masked=True)
    before = forecast.copy(), observed.copy()
    normal = np.nanmean(observed, 0)
    pieces = [fields.field_sums(forecast[at], observed[at], normal, lat) for at in (slice(2), slice(2, None))]
    np.testing.assert_allclose(np.vstack(pieces), fields.field_sums(forecast, observed, normal, lat))
    np.testing.assert_array_equal((forecast, observed), before)


@pytest.mark.parametrize("bias", [0, 0.1, 273.15])
def test_a_forecast_that_never_varies_has_no_acc(bias):
    _, observed, lat = case(1, masked=False)
    sums = totals(observed.mean(0, dtype=float) + bias, observed, lat)
    assert np.isnan(fields.acc(sums))
    assert fields.rmse(sums) > 0


def test_nothing_to_score_gives_nan():
    forecast, observed, lat = case(1, masked=False)
    sums = totals(forecast * np.nan, observed, lat)
    assert np.isnan([f(sums) for f in (fields.rmse, fields.rmse_per_forecast, fields.mae, fields.acc)]).all()
