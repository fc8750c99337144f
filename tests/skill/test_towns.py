"""Towns' forecasts against what real stations measured, with the independent scorer."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from tidings import api
from tidings.geography import stations
from tools import make_stations, station_lists

pytestmark = pytest.mark.long
SST = "sst/cobe2_ersst_4deg_1950-2022.nc"
GISTEMP = "observed/gistemp_2deg_clipped_1950-2020.nc"


def forget_the_table():
    for cached in (stations.table, stations.with_id, stations.of_place):
        cached.cache_clear()


@pytest.fixture
def held_out(data, tmp_path, monkeypatch):
    """Every fourth station that has WMO's normals, in a table that saw none of their reports."""
    listed = pd.read_csv(data / "stations/stations.csv", index_col="name")
    published = station_lists.read(data / "stations")[1].values()
    ids = listed.index[np.all([listed.index.isin(normals.index) for normals in published], 0)][::4]
    monkeypatch.setattr(stations, "FILE", tmp_path / "stations.npz")
    np.savez(stations.FILE, **make_stations.build(data / "stations", data / GISTEMP, held_out=ids))
    listed.loc[ids, ["lat", "lon"]].to_csv(tmp_path / "sites.csv")
    forget_the_table()
    yield tmp_path / "sites.csv"
    forget_the_table()


def test_the_shipped_table_is_the_one_that_its_script_makes(data):
    with np.load(stations.FILE) as shipped:
        made = make_stations.build(data / "stations", data / GISTEMP)
        assert (
            shipped["id"].tolist() == made.pop("id").tolist()
            and shipped["name"].tolist() == made.pop("name").tolist()
        )
        for name, column in made.items():
            np.testing.assert_allclose(shipped[name], column, atol=0.11)


def test_stations_that_have_only_a_normal(tidings, data, held_out, tmp_path):
    tidings(
        "backfill",
        "2015-01",
        "2020-08",
        "--sst",
        data / SST,
        "--observed",
        data / GISTEMP,
        "--sites",
        held_out,
    )

    def scores(predictand, reports):
        tidings("forecasts", "--lead", 3, "--predictand", predictand, "--out", tmp_path / "made.csv")
        return scored(reports)

    def scored(reports):
        files = [tmp_path / "made.csv", data / "stations/stations.csv", data / "stations" / reports]
        scorer = data.parent / "tools/score_at_stations.py"
        found = json.loads(subprocess.check_output([sys.executable, scorer, *files, "--json"]))
        print(found)
        return found["all"], found["tropics"]

    everywhere, tropics = scores("temperature", "stations_temperature.csv")
    assert everywhere["given"] >= 0.97 and 0.77 <= everywhere["cover_80"] <= 0.83
    assert 0.75 <= tropics["cover_80"] <= 0.85
    assert everywhere["flagged_hit_rate"] >= 0.77 and tropics["flagged_share"] >= 0.10
    everywhere, _ = scores("rainfall", "stations_rain.csv")
    assert 0.77 <= everywhere["cover_80"] <= 0.83 and everywhere["flagged_share"] == 0
    made = pd.read_csv(tmp_path / "made.csv")
    made.assign(q50=made["normal_value"]).to_csv(tmp_path / "made.csv", index=False)
    assert everywhere["median_error"] < scored("stations_rain.csv")[0]["median_error"], "that of the normal"


def test_degree_days_against_the_sums_of_real_days(tidings, data):
    places = {"USW00012960": "29.98,-95.36", "USW00023174": "33.94,-118.39", "USW00024230": "44.26,-121.14"}
    named = [option for name, point in places.items() for option in ("--site", f"{name}={point}")]
    records = ["--sst", data / SST, "--observed", data / GISTEMP, "--predictand", "temperature"]
    tidings("backfill", "1991-01", "2020-08", *records, *named)
    sums = pd.read_csv(data / "stations/degree_days.csv")
    for name in ("hdd", "cdd"):
        for window, lead in ((3, 3), (1, 1)):
            true = (
                sums.pivot(index="month", columns="station", values=name).rolling(window, center=True).sum()
            )
            made = api.forecasts(predictand=name, window=window, lead=lead).query("not dry_season")
            made["true"] = true.stack().reindex(list(zip(made.centre, made.site, strict=True))).to_numpy()
            inside = made.dropna(subset="true").eval("q10 <= true <= q90")
            print(name, window, len(inside), inside.mean(), inside.groupby(made.site).mean().tolist())
            assert len(inside) > 400 and 0.72 <= inside.mean() <= 0.88
