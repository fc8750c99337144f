import json
from pathlib import Path

import numpy as np
import onnx
import pytest
import xarray as xr

from tests import world
from tidings.concepts.months import Month
from tidings.forecast import outlook_network
from tidings.forecast.model import Inputs, OnnxNetwork, load_model
from tidings.recipes import OUTLOOK, PAPER
from tidings.training import baseline, export, pooling
from tidings.training.cases import FittedNetwork


@pytest.fixture
def train(tidings, sst_record, tmp_path):
    def run(table, *options, fails=False):
        table.to_csv(tmp_path / "own.csv")
        files = ["--sst", sst_record, "--observed", tmp_path / "own.csv", "--out", tmp_path / "own"]
        return tidings("train", *files, *options, fails=fails)

    return run


def test_the_card(own_model):
    card = json.loads((own_model / "card.json").read_text())
    assert sorted(path.name for path in own_model.iterdir()) == [
        "card.json",
        "network.onnx",
        "skill.nc",
        "statistics.nc",
    ]
    assert (card["trained_until"], card["normal"], card["starter"]) == ("2010-12", "1981–2010", False)
    gain, low, high = card["hindcast"]["ocean_gain"]
    assert 0.1 < low < gain < high


def test_own_series_with_gaps_and_differing_spans(train, tidings, stored, sst_record, tmp_path):
    table = world.series(Long=1.0, Late=1.0, Short=1.0, Flat=0.0) + 12
    table = table.mask(np.random.default_rng(0).random(table.shape) < 0.03)
    table.loc[:"1989-12", "Late"] = table.loc[:"2009-12", "Short"] = np.nan
    table["Flat"] = 7.0
    log = train(table).log
    assert "Short. Its record is too short" in log and "Flat. Its record is constant" in log
    page = Path(tidings("run", "--model", tmp_path / "own", "--sst", sst_record).out.strip()).read_text()
    assert "the series Long" in page and "the series Late" in page and "Short" not in page
    assert all(row["temperature"] - row["departure"] == pytest.approx(12.6, abs=0.7) for row in stored())


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (world.series("2010-01"), "too short"),
        (world.series("1930-01", "1965-12"), "too short"),
        (world.series() * 0 + 3, "constant"),
        (world.series() + 60, "--units F"),
    ],
)
def test_refusals(train, tmp_path, table, cause):
    assert cause in train(table, fails=True).err
    assert not (tmp_path / "own").exists()


def test_a_folder_is_never_overwritten(train, tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/notes.txt").write_text("mine")
    assert "already exists" in train(world.series(), fails=True).err


@pytest.mark.parametrize(
    ("cases", "sites", "horizons", "patterns", "site_patterns"),
    [(1, 1, 1, 1, 1), (2, 3, 9, 96, 3), (3, 9, 3, 5, 2), (120, 500, 9, 96, 192)],
)
def test_the_graphs_agree_with_numpy(tmp_path, cases, sites, horizons, patterns, site_patterns):
    random = np.random.default_rng(cases)
    shapes = {
        OUTLOOK: {
            "patterns": (4050, patterns),
            "harmonics": (12, 5),
            "core": (5 * patterns, horizons * site_patterns),
            "loadings": (site_patterns, sites),
            "memory": (sites, 18, horizons),
        },
        PAPER: {
            f"{kind}{depth}": (min(sites, 9), horizons, rows, outputs)
            for depth, (inputs, outputs) in enumerate([(4050, 8), (8, 8), (8, 2)], 1)
            for kind, rows in (("weights", inputs), ("bias", 1))
        },
    }
    predictors = Inputs(
        anomaly=random.normal(size=(cases, 4050)).astype("f4"),
        month=np.eye(12, dtype="f4")[random.integers(12, size=cases)],
        recent=random.normal(size=(cases, sites, 9)).astype("f4"),
        delay=np.eye(3, dtype="f4")[random.integers(3, size=(cases, sites))],
    )
    for recipe, layers in shapes.items():
        weights = {name: random.normal(size=shape).astype("f4") for name, shape in layers.items()}
        fitted = FittedNetwork(recipe, weights)
        (tmp_path / "network.onnx").write_bytes(export.onnx_graph(fitted))
        onnx.checker.check_model(tmp_path / "network.onnx", full_check=True)
        stored = OnnxNetwork(tmp_path / "network.onnx")
        for output, expected in zip(stored(predictors), fitted(predictors), strict=True):
            np.testing.assert_allclose(output, expected, atol=1e-5 * abs(expected).max())
        np.testing.assert_equal({name: stored.weights[name] for name in weights}, weights)


def test_a_graph_that_differs_from_the_fit_is_refused(train, tmp_path, monkeypatch):
    wrong = outlook_network.GRAPH.replace("first = {0}", "first = {1}").replace(
        "absent = {2}", "absent = {3}"
    )
    monkeypatch.setattr(outlook_network, "GRAPH", wrong)
    assert "differs from the fitted network" in train(world.series(), "--lead", "3", fails=True).err
    assert not (tmp_path / "own").exists()


def test_with_no_sources_named_it_fetches_the_records(tidings, providers, configure, tmp_path, own_model):
    providers.first, providers.last = Month.of(1990, 1), Month.of(2020, 12)
    providers.faults["observed"] = (own_model.parent / "series.csv").read_bytes()
    configure(providers.settings.replace("gistemp.nc.gz", "gistemp.csv"))
    assert "1990-01 to 2020-12" in tidings("train", "--out", tmp_path / "live").log
    assert [request.route for request in providers.requests] == ["observed", "file1"]


def test_the_hinge_is_least_squares_despite_gaps():
    random, months = np.random.default_rng(0), np.array(world.span("1955-03", "2001-07"))
    values = np.where(random.random((months.size, 4)) < 0.2, np.nan, random.normal(size=(months.size, 4)))
    design = np.c_[np.eye(12)[months % 12], ((months + 1) / 12 - 1975).clip(0)]
    fitted = (
        baseline.hinge_trend(series := xr.DataArray(values, {"time": months}, ("time", "site")))
        .at(series.time)
        .values
    )
    for own, line in zip(values.T, fitted.T, strict=True):
        known = np.isfinite(own)
        np.testing.assert_allclose(line, design @ np.linalg.lstsq(design[known], own[known])[0], atol=1e-9)


def test_the_card_and_bulletin_give_the_records_own_start_and_the_chosen_normal(
    train, tidings, sst_record, tmp_path, stored
):
    table = world.series("1981-01", Town=1.0) + 15
    train(table, "--normal", "1985-2009", "--lead", 3)
    page = Path(
        tidings("run", "--model", tmp_path / "own", "--sst", sst_record, "--month", "2022-04").out.strip()
    ).read_text()
    assert "over 1981-01" in page and "held-out years in 1981–2020" in page and "1985–2009 for temp" in page
    (row,) = stored()
    july = table["Town"].rolling(3, center=True).mean()[[f"{year}-07" for year in range(1985, 2010)]]
    assert row["temperature"] - row["departure"] == pytest.approx(july.mean(), abs=1e-3)


@pytest.mark.parametrize(
    ("normal", "cause"),
    [("2001-2030", "must end within"), ("1941-1970", "share 20"), ("1990s", "span of years")],
)
def test_a_normal_that_the_record_cannot_give(train, normal, cause):
    assert cause in train(world.series(), "--normal", normal, fails=True).err


def test_a_site_without_a_position_picks_a_series_and_is_never_ignored(train, tidings, sst_record, tmp_path):
    train(world.series(), "--site", "warm bay", "--lead", 3)
    assert load_model(tmp_path / "own").sites == ("Warm Bay",)
    world.gistemp("1990-01", "2020-12").to_netcdf(tmp_path / "land.nc")
    files = ["--sst", sst_record, "--observed", tmp_path / "land.nc", "--out", tmp_path / "out.csv"]
    hindcast = ["hindcast", *files, "--from", "2015-01", "--to", "2015-12", "--site"]
    assert "--site 'Our Farm=LAT,LON'" in tidings(*hindcast, "Our Farm", fails=True).err
    assert not (tmp_path / "out.csv").exists()
    tidings(*hindcast, "Chicago")
    assert {line.partition(",")[0] for line in (tmp_path / "out.csv").read_text().splitlines()} == {
        "site",
        "Chicago",
    }


def test_pooling_over_a_sample_of_many_sites_is_close_to_pooling_over_all(monkeypatch):
    random = np.random.default_rng(0)
    position = np.linspace(0, np.pi, 600)
    series = random.normal(size=(300, 2)) @ [np.cos(position), np.sin(position)] + random.normal(
        0, 0.3, (300, 600)
    )
    anomalies, values = xr.DataArray(series, dims=("time", "site")), xr.DataArray(position, dims="site")
    exact = pooling.Pooling(anomalies).mean(values)
    monkeypatch.setattr(pooling, "MOST_REFERENCE_SITES", 100)
    np.testing.assert_allclose(pooling.Pooling(anomalies).mean(values), exact, atol=0.03)
