import json
import shutil

import pytest

from tests import world
from tidings.forecast.card import FORMAT_VERSION


def test_old_forecasts_keep_their_model(tidings, stored, own_model, sst_record, tmp_path, database):
    mine = shutil.copytree(own_model, tmp_path / "mine")
    assert "* global-" in tidings("models", "list").out
    tidings("models", "use", mine)
    tidings("run", "--sst", sst_record, "--month", "2021-01")
    shutil.rmtree(mine)
    assert "* own-" in tidings("models", "list").out
    tidings("models", "use", "global")
    tidings("run", "--sst", sst_record, "--month", "2021-01")
    assert {row["site"]: row["model"][:3] for row in stored()} == {"Seattle": "glo"} | dict.fromkeys(
        world.series(), "own"
    )
    tidings("explain", "Warm Bay", "2021-01")
    assert tidings("models", "use", "own").out.startswith("own-")


def test_a_pinned_model_is_not_overruled(tidings, configure):
    configure('model = "seattle"')
    assert "pins the model" in tidings("models", "use", "global", fails=True).err
    assert "* seattle-" in tidings("models", "list").out


@pytest.mark.parametrize("name", ["network.onnx", "statistics.nc", "card.json"])
def test_a_damaged_model_forecasts_nothing(tidings, stored, own_model, sst_record, tmp_path, name):
    mine = shutil.copytree(own_model, tmp_path / "mine")
    (mine / name).write_bytes((mine / name).read_bytes()[:-20])
    error = tidings("run", "--model", mine, "--sst", sst_record, fails=True).err
    assert name in error and "damaged" in error
    assert stored() == []


def test_a_damaged_copy_of_a_shipped_model_is_restored(tidings, sst_record, home_path):
    tidings("models", "use", "global")
    (network,) = home_path.glob("models/*/network.onnx")
    network.write_bytes(b"")
    assert "Restoring" in tidings("run", "--sst", sst_record).log


def test_a_model_from_a_newer_release(tidings, own_model, tmp_path):
    card = shutil.copytree(own_model, tmp_path / "mine") / "card.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | {"format_version": FORMAT_VERSION + 1}))
    assert "newer Tidings" in tidings("models", "use", card.parent, fails=True).err
