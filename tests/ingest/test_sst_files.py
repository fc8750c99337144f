import cftime
import netCDF4
import numpy as np
import pytest
import xarray as xr

from tests import world
from tidings.concepts.months import Month
from tidings.geography import grid, land
from tidings.ingest.records import fetch_month
from tidings.ingest.sst.files import SstFiles
from tidings.ingest.sst.source import SAMPLE

JANUARY = Month.of(2021, 1)


def clean():
    return world.sst_dataset(world.span("2020-12", "2021-02"), fine=True)


def changed(function, **attributes):
    def change(dataset):
        dataset.sst.values[:] = function(dataset.sst.values)
        dataset.sst.attrs.update(attributes)
        return dataset

    return change


def encoded(**encoding):
    def change(dataset):
        dataset.sst.encoding = encoding
        return dataset

    return change


def stamped(values, **attributes):
    return lambda dataset: dataset.assign_coords(time=("time", values, attributes))


def stamped_at_the_end(dataset):
    bounds = [[0, 31], [31, 62], [62, 90]]
    dataset = stamped([31, 62, 90], units="days since 2020-12-01", bounds="edges")(dataset)
    return dataset.assign(edges=(("time", "end"), bounds))


LAYOUTS = {
    "ascending latitude": lambda d: d.sortby("lat"),
    "-180 to 180": lambda d: d.assign_coords(lon=(d.lon + 180) % 360 - 180).sortby("lon"),
    "20 to 380": lambda d: d.assign_coords(lon=(d.lon - 20) % 360 + 20).sortby("lon"),
    "descending longitude": lambda d: d.sortby("lon", ascending=False),
    "repeated seam": lambda d: xr.concat([d, d.isel(lon=[0]).assign_coords(lon=[360.5])], "lon"),
    "dimension order": lambda d: d.transpose("lon", "time", "lat"),
    "names": lambda d: d.rename(lat="Latitude", lon="LONGITUDE", time="valid_time", sst="tos"),
    "names by units": lambda d: d.assign_coords(
        lat=d.lat.assign_attrs(units="degrees_north"), lon=d.lon.assign_attrs(units="degrees_east")
    ).rename(lat="j", lon="i", time="step", sst="water"),
    "depth": lambda d: d.expand_dims(lev=[0.0], axis=1),
    "scalar time": lambda d: d.isel(time=1),
    "reversed time": lambda d: d.isel(time=slice(None, None, -1)),
    "360-day, mid-month": lambda d: d.assign_coords(
        time=[cftime.Datetime360Day(2020 + (m < 12), m, 16) for m in (12, 1, 2)]
    ),
    "last day": stamped([30, 61, 89], units="days since 2020-12-01", calendar="noleap"),
    "months since": stamped([731.5, 732.5, 733.5], units="months since 1960-01-01"),
    "decimal years": stamped([2020.958, 2021.042, 2021.125]),
    "bounds": stamped_at_the_end,
    "kelvin": changed(lambda v: v + 273.15, units="K"),
    "kelvin, mislabelled": changed(lambda v: v + 273.15),
    "fahrenheit": changed(lambda v: v * 1.8 + 32, units="degF"),
    "packed": encoded(dtype="int16", scale_factor=0.001, add_offset=15, _FillValue=-32768),
    "undeclared fill": changed(lambda v: np.nan_to_num(v, nan=-999)),
    "ice code": changed(lambda v: np.nan_to_num(v, nan=-1000)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_map(tmp_path, layout):
    LAYOUTS[layout](clean()).to_netcdf(tmp_path / "sst.nc")
    found = fetch_month(SstFiles(tmp_path / "sst.nc"), JANUARY)
    np.testing.assert_allclose(found.values, world.sst_map(JANUARY), atol=1e-3)


def without(share):
    def drop(values):
        polar_first = np.argsort(-abs(grid.CELL_LAT) * land.ocean().ravel(), kind="stable")
        gone = np.isin(np.arange(grid.CELL_LAT.size), polar_first[: int(share * 3055)]).reshape(grid.SHAPE)
        return np.where(gone[::-1].repeat(4, 0).repeat(4, 1), np.nan, values)

    return changed(drop)


def as_climatology(dataset):
    dataset.sst.attrs["statistic"] = "Long Term Mean"
    return dataset


FAULTS = {
    "zeros": (changed(np.zeros_like), "zeros"),
    "ocean of zeros": (changed(lambda v: v * 0), "zeros"),
    "half zeros": (changed(lambda v: v * (np.arange(180)[:, None] < 100)), "zeros"),
    "all fill": (changed(lambda v: v * np.nan), "fill value"),
    "another month": (lambda d: d.isel(time=[0]), "does not have 2021-01: it holds only 2020-12"),
    "July as January": (
        lambda d: world.sst_dataset([JANUARY.plus(7)]).assign_coords(time=d.time[1:2]),
        "wrong month",
    ),
    "tropics only": (lambda d: d.sel(lat=slice(30, -30)), "regional subset"),
    "Pacific only": (lambda d: d.sel(lon=slice(120, 290)), "regional subset"),
    "upside down": (changed(lambda v: v[:, ::-1]), "upside down"),
    "mirrored": (changed(lambda v: v[..., ::-1]), "east and west"),
    "half a turn": (changed(lambda v: np.roll(v, 180, -1)), "off by about 180°"),
    "a little turned": (changed(lambda v: np.roll(v, 8, -1)), "off by about 8°"),
    "no land": (changed(lambda v: np.nan_to_num(v, nan=20)), "values over land"),
    "anomalies": (changed(lambda v: v - v.mean(0)), "anomalies"),
    "anomalies in K": (changed(lambda v: v - v.mean(0), units="K"), "anomalies"),
    "unscaled": (changed(lambda v: v * 2), "not sea temperatures"),
    "climatology": (as_climatology, "climatology"),
    "year 1": (stamped([0, 31, 59], units="days since 0001-01-01"), "climatology"),
    "version 1": (changed(lambda v: v, dataset="COBE Sea Surface Temperature"), "COBE version 1"),
    "17% missing": (without(0.17), "of the ocean is missing"),
    "daily": (stamped([0, 1, 2], units="days since 2021-01-01"), "several maps for one month"),
    "no time": (lambda d: d.isel(time=1, drop=True), "no time coordinate"),
    "uneven": (lambda d: d.drop_isel(lat=[50, 51]), "regular"),
}


@pytest.fixture
def refusal(tidings, stored, home_path):
    def run(path, month="2021-01"):
        error = tidings("run", "--sst", path, "--month", month, fails=True).err
        assert stored() == []
        assert not list(home_path.glob("grids/*/*")) + list(home_path.glob("bulletins/*"))
        return error

    return run


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_map_is_named_and_not_stored(tmp_path, refusal, fault):
    spoil, cause = FAULTS[fault]
    spoil(clean()).to_netcdf(tmp_path / "sst.nc")
    assert cause in refusal(tmp_path / "sst.nc")


@pytest.mark.parametrize("form", ["NETCDF4", "NETCDF3_CLASSIC"])
@pytest.mark.parametrize("kept", [20, 3000, 400_000, -40])
def test_a_cut_off_file(tmp_path, refusal, form, kept):
    clean().to_netcdf(tmp_path / "whole.nc", format=form)
    (tmp_path / "sst.nc").write_bytes((tmp_path / "whole.nc").read_bytes()[:kept])
    assert "cut off" in refusal(tmp_path / "sst.nc", "2021-02")


@pytest.mark.parametrize(
    ("content", "cause"), [(b"<!DOCTYPE html><h1>503</h1>", "HTML page"), (b"", "empty"), (b"a,b", "neither")]
)
def test_what_is_not_data(tmp_path, refusal, content, cause):
    (tmp_path / "sst.nc").write_bytes(content)
    assert cause in refusal(tmp_path / "sst.nc")


def test_a_huge_grid_is_refused_unread(tmp_path, refusal):
    with netCDF4.Dataset(tmp_path / "sst.nc", "w") as dataset:
        for name, size in (("lat", 18000), ("lon", 36000)):
            dataset.createDimension(name, size)
            dataset.createVariable(name, "f4", name)
        dataset.createVariable("sst", "f4", ("lat", "lon"), zlib=True)
    assert "Coarsen" in refusal(tmp_path / "sst.nc")


def test_missing_polar_cells_count_as_no_anomaly(tmp_path, tidings, stored):
    without(0.158)(clean()).to_netcdf(tmp_path / "gaps.nc")
    clean().to_netcdf(tmp_path / "whole.nc")
    for name in ("whole.nc", "gaps.nc"):
        tidings("run", "--sst", tmp_path / name, "--month", "2021-01")
    whole, gaps = stored("--all", "--lead", "3")
    assert gaps["p_warm"] == pytest.approx(whole["p_warm"], abs=1e-4)


def test_jma_text(tmp_path, refusal):
    text = world.jma_text(world.sst_dataset([JANUARY], fine=True))
    (tmp_path / "cobe2_sst_glb_M202101.txt").write_bytes(text.replace("\n", "\r\n").encode())
    np.testing.assert_allclose(
        fetch_month(SstFiles(tmp_path), JANUARY).values, world.sst_map(JANUARY), atol=0.051
    )
    (tmp_path / "cobe2_sst_glb_M202101.txt").write_text(text[:90_000])
    assert "cut off" in refusal(tmp_path)


def test_a_folder_with_mixed_calendars_a_broken_file_and_a_clash(tmp_path, tidings, refusal):
    folder = tmp_path / "sst"
    folder.mkdir()
    world.write_sst(folder / "a.nc", "2020-11")
    LAYOUTS["360-day, mid-month"](clean()).to_netcdf(folder / "b.nc")
    assert SstFiles(folder).months() == world.span("2020-11", "2021-02")
    world.write_sst(folder / "c.nc", "2021-01", warming=0.1)
    assert "b.nc and c.nc hold different maps" in refusal(folder)
    (folder / "c.nc").write_text("<html>")
    assert "c.nc is an HTML page" in tidings("run", "--sst", folder, fails=True).err
    tidings("run", "--sst", folder, "--month", "2020-11")


def test_the_sample():
    assert SAMPLE.stat().st_size < 300_000
    assert SstFiles(SAMPLE).months() == world.span("2021-01", "2022-04")
    assert "Huang et al. 2017" in (SAMPLE.parent / "README.md").read_text()


def test_real_files(data, refusal, tidings, stored):
    error = refusal(data / "samples/cobe1_sst.mon.ltm.1981-2010.nc")
    assert "climatology" in error and "version 1" in error
    december = Month.of(1997, 12)
    native, coarse = (
        fetch_month(SstFiles(data / "sst" / name), december)
        for name in ("cobe2", "cobe2_ersst_4deg_1950-2022.nc")
    )
    np.testing.assert_allclose(native.values, coarse.values, atol=0.0051)
    tidings("run", "--sst", data / "samples/ersst.201502.nc")
    assert all("ERSST" in row["withheld"] and not row["opportunity"] for row in stored())
