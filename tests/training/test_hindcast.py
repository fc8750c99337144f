import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from tests import world
from tidings.training import paper


@pytest.fixture(scope="module")
def white_sst(tmp_path_factory):
    """Weather that lasts resembles El Niño by chance, which blurs an exact answer."""
    return world.write_sst(
        tmp_path_factory.mktemp("white") / "sst.nc", "1960-01", "2020-12", white_noise=True
    )


@pytest.fixture
def hindcast(tidings, sst_record, tmp_path):
    def run(table, *options, sst=sst_record, span=("2000-01", "2014-12")):
        table.to_csv(tmp_path / "observed.csv")
        files = ["--sst", sst, "--observed", tmp_path / "observed.csv", "--out", tmp_path / "out.csv"]
        tidings("hindcast", "--from", span[0], "--to", span[1], *files, *options)
        return pd.read_csv(tmp_path / "out.csv")

    return run


@pytest.mark.parametrize(("recipe", "window"), [("outlook", 3), ("outlook", 1), ("paper", 3)])
def test_changing_data_after_a_date_changes_no_forecast_before_it(
    hindcast, tmp_path, sst_record, monkeypatch, recipe, window
):
    monkeypatch.setitem(paper.train.__kwdefaults__, "rates", paper.RATES[:10])
    options, table = {"span": ("2000-01", "2009-12")}, world.series()
    before = hindcast(table, "--recipe", recipe, "--window", window, **options)
    sst = xr.load_dataset(sst_record, decode_coords=False)
    sst.sst.loc["2002-07":] += (
        np.random.default_rng(0).normal(0, 0.3, sst.sst.loc["2002-07":].shape).astype("f4")
    )
    sst.to_netcdf(tmp_path / "changed.nc")
    table.loc["2002-07":] = 1 - table.loc["2002-07":]
    after = hindcast(table, "--recipe", recipe, "--window", window, sst=tmp_path / "changed.nc", **options)
    early = before.sst_month < "2002-07"
    forecasts = before.columns.drop("observed")
    pd.testing.assert_frame_equal(before.loc[early, forecasts], after.loc[early, forecasts], check_exact=True)
    assert (before["mean"] != after["mean"])[~early].mean() > 0.6


@pytest.mark.parametrize("predictand", ["temperature", "rainfall"])
def test_a_refit_sees_no_observation_of_its_own_first_month(hindcast, predictand):
    table, options = world.series(), ["--lead", 3, "--predictand", predictand]
    if predictand == "rainfall":
        table, options = 100 * np.exp(table / 3 - table.mean() / 3), [*options, "--units", "mm"]
    before = hindcast(table, *options, span=("2005-01", "2009-12"))
    table.loc["2005-01":] += table.std() / 2
    after = hindcast(table, *options, span=("2005-01", "2009-12"))
    fitted = ["baseline", "baseline_sd", "lower_tercile", "upper_tercile"]
    pd.testing.assert_frame_equal(before[fitted], after[fitted], check_exact=True)
    assert (before["observed"] != after["observed"]).all()


@pytest.mark.parametrize("sites", [1, 5, 300])
def test_noise_is_hardly_ever_flagged(hindcast, sites):
    assert hindcast(world.series(**{f"noise {n}": 0.0 for n in range(sites)})).opportunity.mean() < 0.02


def test_a_forecast_sees_the_observations_of_its_own_month(hindcast):
    table = world.remembering_series()
    before = hindcast(table, "--window", 1, "--lead", 1, span=("2010-01", "2010-12"))
    table.loc["2010-06"] += 0.5
    after = hindcast(table, "--window", 1, "--lead", 1, span=("2010-01", "2010-12"))
    change = (after["mean"] - before["mean"]).groupby(before.sst_month).mean()
    assert (change[:"2010-05"] == 0).all() and change["2010-06"] > 0.15


def test_on_stations_with_a_memory_it_keeps_up_with_persistence(hindcast, tmp_path):
    hindcast(world.remembering_series(), "--lead", 2, "--report", tmp_path, span=("1995-01", "2019-12"))
    page = (tmp_path / "index.html").read_text().replace("−", "-")
    ours, persistence = (
        float(re.search(f"{name}</th><td>([-.0-9]+)", page)[1]) for name in ("Tidings", "Persistence")
    )
    assert ours > persistence > 0.03


def test_flags_go_where_the_skill_is(hindcast, white_sst):
    flagged = hindcast(world.series(), "--lead", "3", sst=white_sst).groupby("site").opportunity.mean()
    assert flagged["Warm Bay"] > 0.3 and flagged["Cool Cove"] > 0.3
    assert flagged["Nowhere"] == 0


def test_the_result_is_on_the_scale_of_the_file(hindcast):
    celsius = hindcast(world.series() + 10, "--lead", "3")
    fahrenheit = hindcast(((world.series() + 10) * 1.8 + 32).add_suffix(" (°F)"), "--lead", "3")
    np.testing.assert_allclose(fahrenheit["mean"], celsius["mean"] * 1.8 + 32, atol=1e-3)
    np.testing.assert_allclose(fahrenheit["sd"], celsius["sd"] * 1.8, rtol=1e-3)


def test_a_lead_does_not_depend_on_the_others_asked_for(hindcast, white_sst):
    every, one = (
        hindcast(world.series(), sst=white_sst),
        hindcast(world.series(), "--lead", "5", sst=white_sst),
    )
    np.testing.assert_allclose(every[every.lead == 5]["mean"], one["mean"], atol=0.02)


def test_a_short_series_joins_at_a_later_refit(hindcast):
    table = world.series().rename(columns={"Nowhere": 'New, "late"'})
    table.loc[:"1983-12", 'New, "late"'] = np.nan
    assert hindcast(table, "--lead", "3").groupby("site").sst_month.min()['New, "late"'] == "2005-01"


@pytest.mark.long
def test_a_dask_cluster_gives_the_same_hindcast(hindcast, configure):
    alone = hindcast(world.series())
    configure('dask = "local"')
    pd.testing.assert_frame_equal(hindcast(world.series()), alone, check_exact=True)


def test_the_report_and_the_grid(tidings, sst_record, tmp_path):
    world.gistemp("1975-01", "2009-12").sel(lat=slice(30, 60), lon=slice(-130, -80)).to_netcdf(
        tmp_path / "land.nc"
    )
    files = [
        "--sst",
        sst_record,
        "--observed",
        tmp_path / "land.nc",
        "--out",
        tmp_path / "out.nc",
        "--report",
        tmp_path / "report",
    ]
    tidings("hindcast", "--from", "2000-01", "--to", "2009-12", "--lead", "3,6", *files)
    assert dict(xr.load_dataset(tmp_path / "out.nc")["mean"].sizes) == {
        "forecast_reference_time": 120,
        "lead": 2,
        "lat": 45,
        "lon": 90,
    }
    page = (tmp_path / "report/index.html").read_text()
    for part in (
        "Climatology",
        "Trend",
        "last 15 years",
        "Persistence",
        "Always warm",
        "Brier",
        "RPSS",
        "Heidke",
        "ROC",
        "Lead 6",
        "Dec–Feb",
    ):
        assert part in page
    # Accuracy; two for each event; gain by lead; and for four seasons, the gain and three more scores.
    assert page.count("<img") == 1 + 2 * 4 + 2 + 4 * 4 and "as if live" in page


# Each is 0.003 below what 0.2.0 scores on the same files.
MUSTS = {
    "pnw": {3: 0.0939},
    "us": {3: 0.013},
    "globe": {2: 0.1073, 3: 0.0845, 4: 0.0728, 5: 0.0641, 6: 0.055, 7: 0.0474},
    "globe in single months": {1: 0.0926},
}


@pytest.mark.parametrize("case", MUSTS)
@pytest.mark.long
def test_the_independent_scorer_confirms_the_skill(tidings, data, tmp_path, case):
    observed, out = data / f"skill/{case.split()[0]}.csv", tmp_path / "out.csv"
    files = ["--sst", data / "sst/cobe2_ersst_4deg_1950-2022.nc", "--observed", observed, "--out", out]
    window, leads = ["--window", "1" if "months" in case else "3"], ",".join(map(str, MUSTS[case]))
    tidings(
        "hindcast",
        "--from",
        "1995-01",
        "--to",
        "2019-12",
        *window,
        "--lead",
        leads,
        *files,
        "--report",
        tmp_path,
    )
    scorer = [sys.executable, data.parent / "tools/score_hindcast.py", out, observed, *window, "--json"]
    scores = {row["lead"]: row for row in json.loads(subprocess.check_output(scorer))}
    assert [lead for lead, must in MUSTS[case].items() if scores[lead]["ocean_gain"] < must] == []
    headline, page = scores.get(3) or scores[1], (tmp_path / "index.html").read_text()
    assert f"Tidings</th><td>{headline['ocean_gain']:.3f}" in page
    if case == "globe":
        assert headline["flagged_share"] >= 0.15 and headline["flagged_hit_rate"] >= 0.81
        assert headline["calibration_error"] <= 0.03 and 0.77 <= headline["cover_80"] <= 0.83
        bins = np.array(re.findall(r"<tr><td>(\d+)%</td><td>(\d+)% \((\d+)% to (\d+)%\)", page), int)
        quoted, verified, low, high = bins.T
        assert len(bins) == 5 and ((abs(quoted - verified) <= 4) | ((low <= quoted) & (quoted <= high))).all()


def test_a_file_name_that_promises_another_format_is_refused_at_once(tidings, tmp_path):
    years = ["--from", "2000-01", "--to", "2001-01"]
    refusal = tidings("hindcast", *years, "--out", tmp_path / "hindcast.tsv", fails=True)
    assert "must end in .csv or .nc" in refusal.err
