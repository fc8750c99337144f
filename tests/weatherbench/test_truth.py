import tracemalloc

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from tests.weatherbench.generated import AMPLITUDE, rmse, save, save_years, wave, weather
from tidings.geography import grid, land
from tidings.weatherbench import series, sources
from tidings.weatherbench.truth import open_truth

SIMPLE = "persistence,climatology"


@pytest.mark.parametrize("shape", [(32, 64), (64, 128), (128, 256)])
def test_all_three_resolutions(scores, tmp_path, shape):
    folder = save_years(wave(step="3D", shape=shape), tmp_path / "z")
    got = scores(folder, train="2015", baselines=SIMPLE)
    assert got["persistence"]["rmse"] == pytest.approx(AMPLITUDE, rel=1e-4)


LAYOUTS = {
    "scalar level": lambda maps: maps.assign_coords(level=500),
    "one level": lambda maps: maps.expand_dims(level=[500], axis=1),
    "levels": lambda maps: xr.concat([2 * maps, maps], pd.Index([850, 500], name="level")),
    "pascals": lambda maps: xr.concat(
        [2 * maps, maps], xr.DataArray([85000, 50000], dims="plev", name="plev", attrs={"units": "Pa"})
    ),
    "north first": lambda maps: maps.isel(lat=slice(None, None, -1)).rename(lat="latitude", lon="longitude"),
    "west first": lambda maps: maps.assign_coords(lon=(maps.lon + 180) % 360 - 180).sortby("lon"),
    "time last, shuffled": lambda maps: maps[np.random.default_rng(0).permutation(len(maps))].T,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_layout_does_not_change_the_scores(scores, tmp_path, layout):
    plain = scores(save(weather(), tmp_path / "z.nc"))
    assert scores(save_years(LAYOUTS[layout](weather()), tmp_path / "z")) == plain


def test_deep_compressed_chunks_are_unpacked_once_a_pass(scores, tmp_path, monkeypatch):
    for module in (series, sources):
        monkeypatch.setattr(module, "VALUES_AT_ONCE", 32 * 10)
    plain = scores(save(weather(), tmp_path / "z.nc"), baselines=SIMPLE)
    weather().to_netcdf(tmp_path / "packed.nc", encoding={"z": {"zlib": True, "chunksizes": (300, 2, 4)}})
    spans, read = [], sources.Source.read_spans
    monkeypatch.setattr(sources.Source, "read_spans", lambda self, at: spans.extend(at) or read(self, at))
    assert scores(tmp_path / "packed.nc", baselines=SIMPLE) == plain
    assert [span.start for span in spans] == [0, 300, 600, 900]


def test_the_variable_is_found_in_a_tree_of_others(scores, refusal, tmp_path):
    root = tmp_path / "5.625deg"
    save_years(weather(), root / "geopotential_500")
    alone = save_years(weather(name="t", seed=1), root / "temperature_850", "temperature_850hPa")
    save(weather(name="lsm")[0].drop_vars("time"), root / "constants" / "constants.nc")
    assert scores(root, variable="t") == scores(alone, variable="t") != scores(root)
    assert "no variable 'q'. It has: lsm, t, z." in refusal(root, variable="q")


@pytest.mark.parametrize("calendar", ["noleap", "360_day"])
def test_model_calendars(scores, tmp_path, calendar):
    maps = wave(2014, 2016)
    stamps = xr.date_range("2014-01-01", periods=len(maps), freq="6h", calendar=calendar, use_cftime=True)
    got = scores(save_years(maps.assign_coords(time=stamps), tmp_path / "z"))
    assert got["persistence"]["rmse"] == pytest.approx(AMPLITUDE, rel=1e-4)


def test_a_file_for_each_month(scores, tmp_path):
    maps = weather(step="MS")
    for month in maps:
        save(month, tmp_path / "z" / f"{month.time.dt.strftime('%b%Y').item()}.nc")
    assert scores(tmp_path / "z", lead="3mo") == scores(save(maps, tmp_path / "z.nc"), lead="3mo")


def test_memory_does_not_grow_with_the_years(scores, tmp_path, monkeypatch):
    monkeypatch.setattr(series, "VALUES_AT_ONCE", 2**15)
    maps = wave(2007, 2016, "1D", (16, 32))
    folder = save_years(maps, tmp_path / "z")
    scores(folder, baselines=SIMPLE)
    tracemalloc.start()
    scores(folder, train="2007-2011", test="2012-2016", baselines=SIMPLE)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < maps.nbytes / 3


def test_weatherbenchs_own_file(scores, data, tmp_path):
    maps = xr.load_dataarray(data / "samples" / "weatherbench-2m_temperature_5.625deg.nc")
    later = maps.assign_coords(time=maps.time + pd.Timedelta(weeks=53))[:-1]
    save(later, tmp_path / "t2m" / "2001.nc")
    (tmp_path / "t2m" / "2000.nc").symlink_to(data / "samples" / "weatherbench-2m_temperature_5.625deg.nc")
    got = scores(tmp_path / "t2m", variable="t2m", lead="1w", train="2000", test="2001", baselines=SIMPLE)
    assert got["persistence"]["rmse"] == pytest.approx(rmse(later.shift(time=1), later), rel=1e-5)


def test_gistemp_as_it_comes(scores, data):
    path = data / "observed" / "gistemp_2deg_clipped_1950-2020.nc"
    got = scores(path, variable="tempanomaly", lead="3mo", train="1995-2009", test="2010-2019")
    test = xr.load_dataarray(path).sel(time=slice("2010", "2019"))
    assert got["persistence"]["rmse"] == pytest.approx(rmse(test.shift(time=3), test), rel=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"train": "2014-2016"}, "(2014–2016) and the test years (2016) overlap"),
        ({"train": "2016", "test": "2015"}, "only from the past"),
        ({"test": "2020-2021"}, "nothing in the test years, 2020–2021. It runs from 2014-01-01 00:00"),
        ({"lead": "36h"}, "not a multiple of the data's step, 1d"),
        ({"lead": "3mo"}, "'3mo' is not a lead for this data"),
        ({"lead": "400d"}, "no two maps 400d apart"),
        ({"lead": ",".join(f"{n}d" for n in range(1, 42))}, "the limit is 40"),
        ({"lead": "300d", "baselines": "linear_iterated"}, "at most 240 steps"),
        ({"lead": "360d", "train": "2015", "baselines": "linear"}, "needs 10 pairs"),
        ({"baselines": "persistance"}, "'persistance' is not a baseline"),
        ({"level": 850}, "no level 850. It has 500"),
        ({"mean": 2}, "odd number"),
        ({"mean": 7}, "has begun already"),
        ({"chart": "chart.docx"}, ".png, .svg or .pdf"),
    ],
)
def test_options_that_cannot_work_are_refused(refusal, tmp_path, options, message):
    assert message in refusal(save_years(weather(), tmp_path / "z"), **options)


def test_files_that_cannot_be_joined_are_refused(refusal, tmp_path):
    folder = tmp_path / "z"
    assert "does not exist" in refusal(folder)
    folder.mkdir()
    assert "no netCDF (.nc) files" in refusal(folder)
    extra = save_years(weather(), folder) / "more.nc"
    later = weather(2017, 2017)
    for maps, message in (
        (weather(2017, 2017, shape=(8, 16)), "The grids differ"),
        (later.assign_coords(lon=later.lon + 10), "The grids differ"),
        (weather(2016, 2016), "2016-01-01 00:00 is there twice"),
        (later.convert_calendar("noleap"), "differ in calendar: noleap, standard"),
        (later.assign_coords(level=850), "no level 500"),
    ):
        save(maps, extra)
        assert message in refusal(folder)
    extra.write_bytes(extra.read_bytes()[:2000])
    assert "more.nc is cut off or damaged" in refusal(folder)


def test_other_data_that_cannot_be_scored_is_refused(refusal, tmp_path):
    maps, path = weather(), tmp_path / "z.nc"
    assert "training years is missing" in refusal(save(maps.where(maps.time.dt.year == 2016), path))
    assert "Nothing can be scored" in refusal(save(maps.where(maps.time.dt.year < 2016), path))
    levels = save(maps.rename("u").expand_dims(level=[500, 850]), path)
    assert "several levels. It has 500, 850" in refusal(levels, variable="u")
    assert "The data is monthly" in refusal(save(weather(step="MS"), path))
    assert "Use monthly_climatology" in refusal(path, lead="1mo", baselines="weekly_climatology")


def test_a_coastal_cell_can_be_scored_on_its_land_alone(tidings, tmp_path):
    lat, lon, times = (
        np.arange(-89.0, 90, 2),
        np.arange(1.0, 360, 2),
        pd.date_range("2000", "2002-12", freq="MS"),
    )
    is_land = land.share_of_cells(lat, lon) >= 0.5
    maps = np.broadcast_to(np.where(is_land, 10.0, 0), (times.size, *is_land.shape))
    xr.Dataset({"tas": (("time", "lat", "lon"), maps)}, {"time": times, "lat": lat, "lon": lon}).to_netcdf(
        tmp_path / "t.nc"
    )
    series = open_truth(tmp_path / "t.nc", "tas", None).series
    plain, on_land = (
        series.on_four_degrees(land_only=only).read(series.ticks[:1])[0] for only in (False, True)
    )
    north_of_antarctica = grid.LAT > -58
    assert len(set(plain[north_of_antarctica].round(3).ravel())) > 2
    assert set(on_land[north_of_antarctica].round(3).ravel()) == {0, 10}
