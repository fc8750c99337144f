import numpy as np
import pandas as pd
import pytest
import torch

from tests.weatherbench.generated import AMPLITUDE, field, rmse, save, save_years, times, wave, weather
from tidings import errors
from tidings.weatherbench import cnn, linear, series


def test_linear_regression_follows_an_hourly_wave_and_persistence_does_not(scores, tmp_path):
    got = scores(save_years(wave(step="1h"), tmp_path / "z"), train="2015")
    assert list(got) == ["persistence", "climatology", "weekly_climatology", "linear", "linear_iterated"]
    quarter_wave_off = {"rmse": AMPLITUDE, "acc": 0}
    assert {key: got["persistence"][key] for key in quarter_wave_off} == pytest.approx(
        quarter_wave_off, abs=0.01
    )
    assert got["climatology"]["rmse"] == pytest.approx(AMPLITUDE / np.sqrt(2), rel=1e-3)
    assert got["climatology"]["mae"] == pytest.approx(AMPLITUDE * 2 / np.pi, rel=1e-3)
    for name in ("linear", "linear_iterated"):
        assert got[name]["rmse"] < AMPLITUDE / 1000
        assert got[name]["acc"] > 0.9999


@pytest.mark.long
def test_the_cnn_follows_the_wave_around_a_masked_cell(scores, tmp_path):
    maps = wave()
    maps[:, 0, 0] = np.nan
    got = scores(save_years(maps, tmp_path / "z"), train="2015", baselines="cnn,cnn-iterated", epochs=4)
    for name in ("cnn", "cnn_iterated"):
        assert got[name]["rmse"] < AMPLITUDE / 5
        assert got[name]["acc"] > 0.95


def test_the_network_is_weatherbenchs_and_has_no_seam():
    network = cnn.Network(np.arange(0, 360, 11.25))
    assert sum(p.numel() for p in network.parameters()) == 2 * 64 * 25 + 3 * 64 * 64 * 25 + 4 * 64 + 1
    maps = torch.randn(2, 6, 32, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(network(maps.roll(5, 2)), network(maps).roll(5, 2))
    assert not torch.allclose(network(maps.roll(1, 1)), network(maps).roll(1, 1), atol=1e-3)


def test_a_region_across_greenwich_is_one_piece_and_does_not_wrap():
    maps = torch.randn(1, 4, 30, generator=torch.Generator().manual_seed(0))
    east, across = cnn.Network(np.arange(30.0)), cnn.Network(np.sort(np.arange(-10.0, 20) % 360))
    torch.testing.assert_close(across(maps.roll(-10, 2)), east(maps).roll(-10, 2))
    assert not torch.allclose(east(maps.roll(5, 2)), east(maps).roll(5, 2), atol=1e-3)


@pytest.mark.parametrize("values_at_once", [series.VALUES_AT_ONCE, 32 * 50])
def test_simple_baselines_agree_with_xarray_on_gappy_masked_data(
    scores, tmp_path, monkeypatch, values_at_once
):
    monkeypatch.setattr(series, "VALUES_AT_ONCE", values_at_once)
    maps = weather().drop_isel(time=[5, 400, 800, 801])
    maps = maps.where(np.random.default_rng(0).random(maps.shape) > 0.05).where(maps.lat > -60)
    train, test = maps.sel(time=slice("2014", "2015")), maps.sel(time="2016")
    weekly = train.groupby(train.time.dt.isocalendar().week).mean()
    expected = {
        "persistence": test.assign_coords(time=test.time + pd.Timedelta("3D")),
        "climatology": train.mean("time"),
        "weekly_climatology": weekly.sel(week=test.time.dt.isocalendar().week),
        "monthly_climatology": train.groupby("time.month").mean().sel(month=test.time.dt.month),
    }
    got = scores(save_years(maps, tmp_path / "z"), baselines=",".join(expected))
    for name, forecast in expected.items():
        assert got[name]["rmse"] == pytest.approx(rmse(forecast, test), rel=1e-5)


def test_week_53_borrows_from_week_52_when_training_has_none(benchmark, tmp_path):
    path = save(weather(2013, 2015), tmp_path / "z.nc")
    out = benchmark(path, train="2013-2014", test="2015", baselines="weekly_climatology").out
    assert next(line for line in out.splitlines() if line.startswith("weekly")).split()[-2] == "365"


@pytest.mark.parametrize(("step", "lead", "shape"), [("1D", "1d", (4, 8)), ("MS", "1mo", (8, 16))])
def test_linear_is_ridge_regression_with_more_maps_than_cells_or_fewer(
    scores, tmp_path, monkeypatch, step, lead, shape
):
    monkeypatch.setattr(linear, "PENALTIES", np.array([0.1]))
    maps = weather(step=step, shape=shape)
    train, test = maps.sel(time=slice("2014", "2015")).astype(float), maps.sel(time="2016")
    mean, sd = train.mean("time"), float(train.std("time").mean())
    x, later = (
        np.c_[((part - mean) / sd).values.reshape(len(part), -1), np.ones(len(part))]
        for part in (train, test)
    )
    ridge = 0.1 * (len(x) - 1) * np.eye(x.shape[1])
    weights = np.linalg.solve(x[:-1].T @ x[:-1] + ridge, x[:-1].T @ x[1:, :-1])
    forecast = test[1:].copy(data=(later[:-1] @ weights).reshape(-1, *shape)) * sd + mean
    got = scores(save(maps, tmp_path / "z.nc"), lead=lead, baselines="linear,linear_iterated")
    assert got["linear"]["rmse"] == pytest.approx(rmse(forecast, test), rel=1e-4)
    assert got["linear_iterated"] == got["linear"]


def test_the_penalty_keeps_regression_from_fitting_noise(scores, tmp_path):
    stamps = times(2005, 2016, "MS")
    noise = field(np.random.default_rng(0).normal(size=(len(stamps), 8, 16)), stamps)
    got = scores(save(noise, tmp_path / "z.nc"), lead="1mo", train="2005-2014", test="2015-2016")
    assert got["linear"]["rmse"] == pytest.approx(got["climatology"]["rmse"], rel=0.02)


def test_no_baseline_sees_past_its_start_or_between_the_periods(scores, tmp_path):
    """The one case starts in March 2016, and is of May to July."""
    maps = weather(2009, 2016, "MS")
    options = {"train": "2009-2014", "lead": "3mo", "mean": 3, "baselines": "all", "epochs": 1}
    options["forecast"] = save(maps.sel(time=["2016-06-01"]), tmp_path / "june.nc")
    before = scores(save(maps, tmp_path / "z.nc"), **options)
    known, target = (maps.sel(time=slice(f"2016-0{m}", f"2016-0{m + 2}")).mean("time") for m in (1, 5))
    assert before["persistence"]["rmse"] == pytest.approx(rmse(known, target), rel=1e-4)
    for unseen in ("2015", "2016-04", slice("2016-08", None)):
        maps.loc[{"time": unseen}] += 50
    after = scores(save(maps, tmp_path / "z.nc"), **options)
    assert [row["rmse"] for row in after.values()] == pytest.approx([row["rmse"] for row in before.values()])


def test_large_grids_get_the_simple_baselines_only(scores, refusal, tmp_path, caplog):
    path = save(weather(step="MS", shape=(64, 128)), tmp_path / "z.nc")
    assert list(scores(path, lead="1mo")) == ["persistence", "climatology", "monthly_climatology"]
    assert "Leaving out linear" in caplog.text
    for name in ("linear", "cnn_iterated"):
        assert "at most 4,096 cells, and this has 8,192" in refusal(path, lead="1mo", baselines=name)
    assert "linear" in scores(path, "--regrid", lead="1mo")


def test_without_torch_only_the_cnn_is_refused(scores, refusal, tmp_path, monkeypatch):
    monkeypatch.setattr(errors, "has_extra", lambda extra: False)
    path = save(weather(), tmp_path / "z.nc")
    assert "linear" in scores(path)
    assert "The CNN needs the 'train' extra" in refusal(path, baselines="all")
