import numpy as np
import pytest

from tests import world
from tidings import errors
from tidings.concepts.predictands import TEMPERATURE
from tidings.forecast.card import read_card
from tidings.service import retraining
from tidings.service.polling import poll
from tidings.store import registry
from tidings.store.home import Home

pytestmark = pytest.mark.long


@pytest.fixture
def serving(tidings, configure, own_model, sst_record, tmp_path, today):
    def start(table):
        table.to_csv(tmp_path / "now.csv")
        configure(f'[sources]\nsst = "{sst_record}"\nobserved = "../now.csv"')
        today("2024-01-12")
        tidings("models", "use", own_model)
        return read_card(own_model).id

    return start


def test_a_good_model_is_promoted_and_can_be_taken_back(serving, tidings, stored, today):
    old = serving(world.series(last="2023-12"))
    tidings("backfill", "2023-11", "2023-12")
    assert TEMPERATURE in retraining.due(Home())
    assert retraining.retrain(Home()).startswith("Promoted own-")
    assert f"* {old}" not in tidings("models", "list").out
    poll(Home())
    assert {row["model"] for row in stored("--all")} == {old}
    tidings("models", "use", old)
    assert f"* {old}" in tidings("models", "list").out
    assert TEMPERATURE not in retraining.due(Home())
    today("2025-01-12")
    assert TEMPERATURE in retraining.due(Home())


def later_start():
    table = world.series()
    table.loc[:"1984-12"] = np.nan
    return table


def with_anomalies(change):
    """The usual series, with the same warming and about the same spread."""
    table = world.series()
    warming = 0.02 * (np.array(world.span("1960-01", "2020-12")) / 12 - 1975).clip(0)[:, None]
    table[:] = warming + change(table.values - warming)
    return table


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        (with_anomalies(lambda values: np.roll(values, 200, 0)), "it is worse"),
        (
            with_anomalies(lambda values: values * np.where(np.arange(732) > 660, 2.8, 0.7)[:, None]),
            "badly calibrated",
        ),
        (world.series(last="2005-12"), "records end earlier"),
        (later_start(), "records start later, in 1985-01"),
        (world.series()[["Warm Bay"]], "same places"),
    ],
    ids=["noise", "miscalibrated", "older", "shorter", "narrower"],
)
def test_a_poor_model_is_not_promoted_and_is_tried_again_in_a_month(serving, tidings, today, table, reason):
    old = serving(table)
    with pytest.raises(errors.ModelError, match=reason):
        retraining.retrain(Home())
    assert f"* {old}" in tidings("models", "list").out
    assert reason in tidings("status", fails=True).out and TEMPERATURE not in retraining.due(Home())
    today("2024-02-12")
    assert TEMPERATURE in retraining.due(Home())


def test_a_series_without_ocean_skill_still_gets_a_fresh_trend_and_normal(
    serving, tidings, sst_record, tmp_path
):
    serving(world.series(last="2023-12", Nowhere=0.0))
    tidings("train", "--until", "2010-12", "--out", tmp_path / "quiet")
    tidings("models", "use", tmp_path / "quiet")
    assert retraining.retrain(Home()).startswith("Promoted quiet-")
    assert read_card(registry.in_service(Home())).normal == "1991–2020"


def test_a_grid_that_has_lost_its_eastern_half_is_not_promoted(
    tidings, configure, sst_record, tmp_path, today
):
    land = world.gistemp("1985-01", "2015-12").sel(lat=slice(30, 60), lon=slice(-130, -70))
    land.to_netcdf(tmp_path / "land.nc")
    configure(f'[sources]\nsst = "{sst_record}"\nobserved = "../land.nc"')
    tidings("train", "--until", "2010-12", "--lead", 3, "--out", tmp_path / "west")
    tidings("models", "use", tmp_path / "west")
    land.where(land.lon < -100).to_netcdf(tmp_path / "land.nc")
    with pytest.raises(errors.ModelError, match=r"covers only \d+ of the \d+ cells"):
        retraining.retrain(Home())


def test_only_the_papers_recipe_needs_torch(tidings, monkeypatch, configure):
    configure("[predictands.rainfall]\nenabled = false")
    monkeypatch.setitem(errors._EXTRAS, "train", ("a_module_that_is_not_installed",))
    assert retraining.due(Home()) == [TEMPERATURE]
    tidings("models", "use", "seattle")
    assert retraining.due(Home()) == []
    assert "Skipped, because the paper recipe needs the 'train' extra" in tidings("status", fails=True).out
    span = ["--from", "2000-01", "--to", "2000-12"]
    for command in (["train", "--recipe", "paper"], ["hindcast", "--recipe", "paper", *span], ["reproduce"]):
        assert "'.[train]'" in tidings(*command, "--out", "unused.csv", fails=True).err
