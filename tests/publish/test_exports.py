"""Forecasts that analysts take away."""

import csv
import io
import json
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xarray as xr
from compliance_checker.runner import CheckSuite, ComplianceChecker

from tidings import api
from tidings.forecast.site_forecast import DECILES


@pytest.fixture
def demo(demo_home, monkeypatch):
    monkeypatch.setenv("TIDINGS_HOME", str(demo_home))


@pytest.fixture
def gauges(tidings, rain_model, sst_record):
    observed = ["--observed", rain_model.parent / "gauges.xlsx"]
    tidings("backfill", "2020-09", "2020-10", "--model", rain_model, "--sst", sst_record, *observed)


@pytest.mark.parametrize("predictand", ["temperature", "rainfall"])
def test_deciles_terciles_and_thresholds_agree(demo, stored, predictand):
    options = ["--predictand", predictand, "--site", "Singapore", "--from", "2022-04", "--lead", 3]
    (row,) = stored(*options)
    for name, share in DECILES.items():
        assert stored(*options, f"--below={row[name]}")[0]["chance_below"] == pytest.approx(share, abs=1e-4)
    (edges,) = stored(*options, f"--above={row['upper_tercile']}", f"--below={row['lower_tercile']}")
    assert (edges["chance_below"], edges["chance_above"]) == pytest.approx(
        (row["p_below"], row["p_above"]), abs=1e-4
    )
    table = api.forecasts("Singapore", predictand=predictand, first="2022-04", lead=3, above=row["q70"])
    assert table.chance_above.item() == pytest.approx(0.3, abs=1e-4)
    assert table.units.item() == {"temperature": "°C", "rainfall": "mm"}[predictand]


@pytest.mark.parametrize(
    ("predictand", "typed", "value"),
    [
        ("temperature", "1,5", 1.5),
        ("temperature", "−1.8 °F", -1),
        ("rainfall", "2in", 50.8),
        ("rainfall", "0", 0),
    ],
)
def test_a_threshold_as_it_is_typed(demo, stored, predictand, typed, value):
    assert stored("--predictand", predictand, f"--above={typed}")[0]["above"] == pytest.approx(value)


@pytest.mark.parametrize(
    ("predictand", "typed", "words"),
    [
        ("temperature", "25", "add --actual"),
        ("temperature", "15F", "could be a temperature, or that much over the normal"),
        ("temperature", "-25", "No period is '-25' from its normal"),
        ("temperature", "3mm", "not an amount of temperature"),
        ("rainfall", "-20", "is negative"),
        ("rainfall", "1,200", "not one plain number"),
        ("rainfall", "nan", "not one plain number"),
    ],
)
def test_a_threshold_that_cannot_be_meant(demo, tidings, predictand, typed, words):
    assert words in tidings("forecasts", "--predictand", predictand, f"--above={typed}", fails=True).err


def test_a_workbook_and_a_saved_csv_hold_the_same_and_keep_names_as_text(tidings, sst_record, tmp_path):
    tidings("backfill", "2021-01", "2021-01", "--sst", sst_record, "--site", "=1+1=48,2")
    for name in ("f.xlsx", "f.csv"):
        tidings("forecasts", "--out", tmp_path / name)
    assert (tmp_path / "f.csv").read_bytes().startswith(b"\xef\xbb\xbfsite,")
    sheet, text = (
        pd.read_excel(tmp_path / "f.xlsx", "Forecasts", engine="openpyxl"),
        pd.read_csv(tmp_path / "f.csv"),
    )
    pd.testing.assert_frame_equal(sheet[["season", *DECILES, "units"]], text[["season", *DECILES, "units"]])
    cell = openpyxl.load_workbook(tmp_path / "f.xlsx")["Forecasts"]["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
    assert "--out FILE.xlsx" in tidings("forecasts", "--format", "xlsx", fails=True).err


def test_a_cpt_file(gauges, tidings, stored):
    lines = tidings("forecasts", "--predictand", "rainfall", "--format", "cpt").out.splitlines()
    assert lines[:2] == ["xmlns:cpt=http://iri.columbia.edu/CPT/v10/", "cpt:ncats=3"]
    assert (
        "cpt:field=prcp, cpt:C=1" in lines[2]
        and "cpt:nrow=7, cpt:ncol=6, cpt:row=T, cpt:col=station" in lines[2]
    )
    blocks = [
        pd.read_csv(io.StringIO("\n".join(lines[at : at + 10])), sep="\t", index_col=0) for at in (3, 14, 25)
    ]
    assert blocks[0].Nairobi.head(2).tolist() == [-1.29, 36.82]
    assert blocks[0].index[2:5].tolist() == ["2020-10/12", "2020-11/2021-01", "2020-12/2021-02"]
    (newest,) = stored("--predictand", "rainfall", "--site", "Nairobi", "--from", "2020-10", "--lead", 3)
    chances = [block.loc["2020-12/2021-02", "Nairobi"] / 100 for block in blocks]
    assert chances == pytest.approx([newest[name] for name in ("p_below", "p_near", "p_above")], abs=1e-6)
    assert (blocks[2].Lodwar[2:] == -1).all()


def test_the_skill_table_has_the_bulletins_record(demo, tidings, demo_home):
    rows = json.loads(tidings("skill", "--site", "Singapore", "--format", "json").out)
    (row,) = [row for row in rows if row["lead"] == 3]
    assert (
        f"in the tropics had the right direction {row['right']:,} times in {row['forecasts']:,}"
        in (demo_home / "bulletins/2022-04.html").read_text()
    )
    assert row["coin_hit_rate"] < row["low"] < row["hit_rate"] < row["high"]
    assert api.skill("Singapore").right.tolist() == [row["right"] for row in rows]
    assert f"{row['right']} of {row['forecasts']}" in tidings("skill").out


def test_the_skill_table_counts_what_is_verified(gauges, tidings, rain_model, stored):
    tidings("verify", "--observed", rain_model.parent / "gauges.xlsx")
    options = ["--predictand", "rainfall", "--site", "Mombasa"]
    total = list(csv.DictReader(io.StringIO(tidings("skill", *options, "--format", "csv").out)))[-1]
    rows = [row for row in stored(*options) if row["observed"] is not None]
    right = sum(
        (row["p_warm"] > 0.5) == (row["observed"] > row["normal_value"] + row["trend"]) for row in rows
    )
    assert (total["record"], int(total["right"]), int(total["forecasts"])) == ("backfill", right, len(rows))


def test_python_picks_a_place_and_the_grid_states_its_longitudes(demo):
    grid, place = api.grid("2022-04"), api.place("44N_122W", "2022-04")
    assert "Add 360" in grid.lon.attrs["comment"]
    np.testing.assert_allclose(
        place.q50, grid.q50.sel(lat=45.5, lon=360 - 122.7, method="nearest"), atol=1e-5
    )


def test_netcdf_files_pass_a_cf_checker(gauges, tidings, rain_model, sst_record, tmp_path, home_path):
    rainfall, records = (
        ["--predictand", "rainfall"],
        ["--sst", sst_record, "--observed", rain_model.parent / "gauges.xlsx"],
    )
    tidings("backfill", "2021-01", "2021-01", "--sst", sst_record, "--predictand", "temperature")
    tidings("map", "--out", tmp_path / "grid.nc")
    tidings("map", *rainfall, "--window", 1, "--out", tmp_path / "stations.nc")
    tidings("explain", "Nairobi", "2020-10", *rainfall, "--out", tmp_path / "relevance.nc")
    tidings(
        "hindcast",
        *rainfall,
        *records,
        "--from",
        "2015-01",
        "--to",
        "2015-12",
        "--out",
        tmp_path / "hindcast.nc",
    )
    CheckSuite.load_all_available_checkers()
    for path in (*tmp_path.glob("*.nc"), *home_path.glob("grids/2021/*.nc")):
        report = str(tmp_path / "report.txt")
        passed, failed_to_run = ComplianceChecker.run_checker(
            str(path), ["cf:1.8"], 0, "normal", output_filename=report
        )
        assert passed and not failed_to_run, (tmp_path / "report.txt").read_text()
    grid = xr.load_dataset(tmp_path / "grid.nc")
    assert str(grid.time.sel(lead=3).values)[:7] == "2021-04" and grid.lead.attrs["units"] == "months"
    assert xr.load_dataset(tmp_path / "relevance.nc").attrs["revision"] == 1


@pytest.mark.parametrize("predictand", ["temperature", "rainfall"])
def test_the_terminals_chances_add_up(demo, tidings, predictand):
    rows = re.findall(r"(\d+)% +(\d+)% +(\d+)%", tidings("forecasts", "--predictand", predictand).out)
    assert len(rows) > 100 and {sum(map(int, row)) for row in rows} == {100}


def test_an_empty_threshold_is_refused(demo, tidings):
    assert "''" in tidings("forecasts", "--above", "", fails=True).err


def test_each_countrys_map_has_its_own_file_and_one_outside_the_model_is_refused(gauges, tidings, rain_model):
    options = ["map", "--model", rain_model, "--country"]
    assert tidings(*options, "Kenya").out != tidings(*options, "Uganda").out
    assert "no forecast in or near Peru" in tidings(*options, "Peru", fails=True).err


def test_a_threshold_in_python_may_carry_its_unit(demo):
    assert api.forecasts("Lima", above="1.8F").chance_above.tolist() == pytest.approx(
        api.forecasts("Lima", above=1).chance_above.tolist()
    )


def test_a_cpt_file_is_ascii(tidings, sst_record):
    sites = ["--site", "São Paulo", "--site", "Łódź", "--site", "Tromsø"]
    tidings("backfill", "2022-04", "2022-04", "--sst", sst_record, *sites)
    text = tidings("forecasts", "--format", "cpt").out
    assert text.isascii() and all(name in text for name in ("Sao_Paulo", "Lodz", "Tromso"))
