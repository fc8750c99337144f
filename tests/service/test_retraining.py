import pytest

from tests import world
from tidings import errors
from tidings.forecast.card import read_card
from tidings.service import retraining
from tidings.service.polling import poll
from tidings.store.home import Home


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
    assert retraining.is_due(Home())
    assert retraining.retrain(Home()).startswith("Promoted own-")
    assert f"* {old}" not in tidings("models", "list").out
    poll(Home())
    assert {row["model"] for row in stored("--all")} == {old}
    tidings("models", "use", old)
    assert f"* {old}" in tidings("models", "list").out
    assert not retraining.is_due(Home())
    today("2025-01-12")
    assert retraining.is_due(Home())


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        (world.series(**dict.fromkeys(world.series(), 0.0)), "no gain over the trend"),
        (world.series().mul([1 + 3 * (at > 660) for at in range(732)], axis=0), "badly calibrated"),
        (world.series(last="2005-12"), "records end earlier"),
        (world.series()[["Warm Bay"]], "same places"),
    ],
    ids=["noise", "miscalibrated", "older", "narrower"],
)
def test_a_poor_model_is_not_promoted(serving, tidings, table, reason):
    old = serving(table)
    assert reason in retraining.retrain(Home())
    assert f"* {old}" in tidings("models", "list").out


def test_without_the_extra_it_is_skipped_and_status_says_so(tidings, monkeypatch):
    monkeypatch.setitem(errors._EXTRAS, "train", ("a_module_that_is_not_installed",))
    assert not retraining.is_due(Home())
    assert "Skipped, because the 'train' extra is not installed" in tidings("status", fails=True).out
    assert "'.[train]'" in tidings("train", "--out", "unused", fails=True).err
