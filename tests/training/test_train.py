import json
from pathlib import Path

import numpy as np
import pytest
import torch

from tests import world
from tidings.forecast.anomalies import years_since
from tidings.months import Month
from tidings.training import baseline, outlook


@pytest.fixture
def train(tidings, sst_record, tmp_path):
    def run(table, *options, fails=False):
        table.to_csv(tmp_path / "own.csv")
        files = ["--sst", sst_record, "--observed", tmp_path / "own.csv", "--out", tmp_path / "own"]
        return tidings("train", *files, *options, fails=fails)

    return run


def test_the_card(own_model):
    card = json.loads((own_model / "card.json").read_text())
    assert sorted(path.name for path in own_model.iterdir()) == ["card.json", "network.onnx", "statistics.nc"]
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


def test_an_export_that_agrees_only_on_its_example_is_refused(train, tmp_path, monkeypatch):
    forward = outlook.OutlookNetwork.forward

    def untraceable(network, anomaly, month):
        return forward(network, anomaly, month) + 0.1 * (not torch.compiler.is_exporting() and len(month) > 3)

    monkeypatch.setattr(outlook.OutlookNetwork, "forward", untraceable)
    assert "differs from torch" in train(world.series(), "--lead", "3", fails=True).err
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
    design = np.c_[np.eye(12)[months % 12], years_since(1975, months)]
    fitted = baseline.hinge_trend(months, values).at(months)
    for own, line in zip(values.T, fitted.T, strict=True):
        known = np.isfinite(own)
        np.testing.assert_allclose(line, design @ np.linalg.lstsq(design[known], own[known])[0], atol=1e-9)
