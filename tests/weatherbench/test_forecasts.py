import numpy as np
import pandas as pd
import pytest
import xarray as xr

from tests.weatherbench.generated import rmse, save, weather
from tidings.geography import grid

MONTHLY = {"lead": "3mo", "baselines": "persistence,climatology"}


@pytest.fixture
def truth(tmp_path):
    save(weather(), tmp_path / "z.nc")
    return weather()


def by_start(truth, days):
    """Forecasts that are too high by a tenth of their lead in days."""
    leads = pd.Index([24 * day for day in days], name="lead_time")
    return xr.concat([truth.shift(time=-day) + day / 10 for day in days], leads)


LAYOUTS = {
    "lead first": lambda truth: by_start(truth, [0, 1, 3, 5]),
    "time first": lambda truth: by_start(truth, [5, 3]).transpose("time", ...),
    "scalar lead": lambda truth: by_start(truth, [3])[0],
    "timedelta": lambda truth: (
        by_start(truth, [1, 3]).rename(lead_time="step").assign_coords(step=pd.to_timedelta([1, 3], "D"))
    ),
    "valid times": lambda truth: truth + 0.3,
    "valid times and period": lambda truth: (truth + 0.3).assign_coords(forecast_period=72),
    "one start, dated leads": lambda truth: (
        by_start(truth, [1, 3])
        .sel(time="2016-05-01")
        .assign_coords(valid_time=("lead_time", pd.to_datetime(["2016-05-02", "2016-05-04"])))
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_meets_the_right_observation(scores, truth, tmp_path, layout):
    got = scores("z.nc", forecast=save(LAYOUTS[layout](truth), tmp_path / "ifs.nc"), baselines="persistence")
    assert got["ifs"] == pytest.approx({"rmse": 0.3, "mae": 0.3, "acc": 1}, abs=1e-4)


def test_all_rows_are_scored_where_every_file_has_a_forecast(scores, truth, tmp_path):
    save((truth + 1).where(truth.lat > 0), tmp_path / "north.nc")
    save(truth.sel(time="2016-07") + 2, tmp_path / "other.nc")
    got = scores("z.nc", "--forecast=north.nc", "--forecast=July=other.nc")
    shared = truth.sel(time="2016-07").where(truth.lat > 0)
    assert (got["north"]["rmse"], got["July"]["rmse"]) == pytest.approx((1, 2), abs=1e-4)
    assert got["persistence"]["rmse"] == pytest.approx(rmse(truth.shift(time=3), shared), rel=1e-5)
    climatology = truth.sel(time=slice("2015")).mean("time", dtype=float)
    assert got["climatology"]["rmse"] == pytest.approx(rmse(climatology, shared), rel=1e-5)


def test_forecasts_that_do_not_fit_are_refused(refusal, truth, tmp_path):
    in_months = by_start(truth, [3])
    in_months.lead_time.attrs["units"] = "months"
    for maps, message in (
        (weather(shape=(8, 16)), "The grids differ: the data is 4 × 8"),
        (by_start(truth, [1, 2]), "no forecasts at lead 3d. Its leads are: 1d, 2d."),
        (truth.sel(time="2015"), "no start in the test years"),
        (truth.rename("t"), "no variable 'z'"),
        (truth.expand_dims(member=2), "2 values along 'member'"),
        (truth * np.nan, "Nothing can be scored"),
        (truth.convert_calendar("noleap"), "noleap calendar"),
        (in_months, "leads in 'months'"),
    ):
        assert message in refusal("z.nc", forecast=save(maps, tmp_path / "f.nc"))
    assert "does not say what its lead is" in refusal("z.nc", forecast="z.nc", lead="3d,5d")
    assert "Two rows would be called 'linear'" in refusal("z.nc", forecast="linear=z.nc")


def test_other_units_get_a_warning(scores, truth, tmp_path, caplog):
    save(truth.assign_attrs(units="m**2 s**-2"), tmp_path / "z.nc")
    scores("z.nc", forecast=save(truth.assign_attrs(units="m2 s-2"), tmp_path / "f.nc"))
    assert "units differ" not in caplog.text
    scores("z.nc", forecast=save(truth.assign_attrs(units="m"), tmp_path / "f.nc"))
    assert "the data is in m**2 s**-2; f is in m." in caplog.text


@pytest.fixture
def hindcast(tmp_path):
    """Tidings's layout, for observations at 2°. The forecasts are too warm by their lead, over 'land'."""
    coarse = weather(step="MS", shape=grid.SHAPE).assign_coords(lat=grid.LAT, lon=grid.LON)
    fine = coarse.reindex(lat=np.arange(-89, 90, 2), lon=np.arange(1, 360, 2), method="nearest")
    save(fine, tmp_path / "z.nc")
    seasons = coarse.rolling(time=3, center=True).mean()
    mean = xr.concat([seasons.shift(time=-lead) + lead for lead in (2, 3)], pd.Index([2, 3], name="lead"))
    mean = mean.where(mean.lon < 100).sel(time=slice("2016-01", "2016-06")).transpose("time", ...)
    mean.lead.attrs["units"] = "months"
    return xr.Dataset({"sd": mean * 0, "mean": mean}).rename(time="forecast_reference_time")


def test_tidings_hindcast_is_scored_on_seasons(scores, refusal, hindcast, tmp_path):
    options = MONTHLY | {"forecast": save(hindcast, tmp_path / "tidings.nc")}
    got = scores("z.nc", "--regrid", **options | {"lead": "2mo,3mo"})
    assert [got[lead]["tidings"]["rmse"] for lead in ("2mo", "3mo")] == pytest.approx([2, 3], abs=1e-4)
    assert "Add --regrid" in refusal("z.nc", **options)
    assert "three-month means" in refusal("z.nc", "--regrid", mean=1, **options)


def test_of_revisions_the_first_issued_is_scored(scores, refusal, hindcast, tmp_path):
    def error():
        return scores("z.nc", "--regrid", forecast="grids", **MONTHLY)["grids"]["rmse"]

    months = [hindcast.isel(forecast_reference_time=month) for month in range(6)]
    for number, month in enumerate(months):
        save(month, tmp_path / "grids" / f"{number}.nc", issued_at=f"2016-0{number + 2}-10T12:00:00+00:00")
    assert error() == pytest.approx(3, abs=1e-4)
    rival = tmp_path / "grids" / "0-rival.nc"
    save(months[3], rival)
    assert error() == pytest.approx(3, abs=1e-4)
    save(months[3] + 9, rival, issued_at="2016-09-01T00:00:00Z")
    assert error() == pytest.approx(3, abs=1e-4)
    save(months[3] + 9, rival, issued_at="2016-05-10T13:00:00+02:00")
    assert error() == pytest.approx(np.sqrt((3 * 3**2 + 12**2) / 4), abs=1e-4)
    save(months[3] + 9, rival)
    assert "different forecasts from 2016-04" in refusal("z.nc", "--regrid", forecast="grids", **MONTHLY)


def test_starts_that_the_model_was_trained_on_are_left_out(scores, refusal, hindcast, tmp_path, caplog):
    hindcast["mean"].loc[{"forecast_reference_time": slice("2016-04")}] -= 3
    path = save(hindcast, tmp_path / "f.nc", trained_until="2016-04")
    assert scores("z.nc", "--regrid", forecast=path, **MONTHLY)["f"]["rmse"] == pytest.approx(3, abs=1e-4)
    assert "4 starts are left out" in caplog.text
    save(hindcast, path, trained_until="2020-12")
    assert "no start in the test years" in refusal("z.nc", "--regrid", forecast=path, **MONTHLY)
