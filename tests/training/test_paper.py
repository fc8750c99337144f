import json

import numpy as np
import pytest
import torch

from tests import world
from tidings.training import paper


def test_batched_training_in_the_span_is_plain_sgd_on_the_cells():
    """With no more cases than a batch holds, their order does not matter, so every step can be compared."""
    random = torch.Generator().manual_seed(0)
    maps, targets = torch.randn(30, 100, generator=random), torch.randn(30, 3, generator=random)
    targets[:7, 2] = torch.nan
    basis, rows, rates = paper.span(maps), [np.arange(30)] * 2, [0.01] * 15 + [0.005] * 10
    start, end = (
        paper.train(maps @ basis, targets, rows, 5, cells=100, rates=steps).in_cells(basis)
        for steps in ([], rates)
    )
    for index in np.ndindex(2, 3):
        plain = paper.Networks(
            *(tuple(part.clone().requires_grad_() for part in parts) for parts in start.pick(*index))
        )
        descent = torch.optim.SGD([*plain.weights, *plain.biases], 0.01, momentum=0.9, nesterov=True)
        known = targets[:, index[1]].isfinite()
        for rate in rates:
            descent.param_groups[0]["lr"] = rate
            descent.zero_grad()
            loss = torch.nn.functional.cross_entropy(
                plain.logits(maps[known]), (targets[known, index[1]] > 0).long()
            )
            (
                loss
                + sum(l2 * w.square().sum() for l2, w in zip((10, 0.01, 0.01), plain.weights, strict=True))
            ).backward()
            descent.step()
        torch.testing.assert_close(end.pick(*index).logits(maps), plain.logits(maps), atol=1e-4, rtol=1e-3)


def test_train_then_run(tidings, stored, sst_record, tmp_path):
    world.series("1985-01", "2008-12", Bay=2.0).to_csv(tmp_path / "bay.csv")
    tidings(
        "train",
        "--recipe",
        "paper",
        "--sst",
        sst_record,
        "--observed",
        tmp_path / "bay.csv",
        "--since",
        "1985-01",
        "--out",
        tmp_path / "bay",
    )
    for month, el_nino in (("2021-01", 2.5), ("2021-02", -2.5)):
        tidings(
            "run",
            "--model",
            tmp_path / "bay",
            "--sst",
            world.write_sst(tmp_path / f"{month}.nc", month, el_nino=el_nino),
        )
    warm, cool = stored()
    assert warm["opportunity"] and warm["p_warm"] > 0.7 and cool["p_warm"] < 0.5


def test_a_collapsed_network_is_never_saved(tidings, tmp_path):
    """On an ocean that never varies there is nothing for any seed to learn."""
    still = world.sst_dataset(world.span("1985-01", "2006-12"))
    still.sst.values[:] = np.tile(still.sst.values[:12], (22, 1, 1))
    still.sst.values[:] += np.arange(264, dtype="f4")[:, None, None] * 1e-3  # so that no map is a copy
    still.to_netcdf(tmp_path / "still.nc")
    world.series(Bay=2.0).to_csv(tmp_path / "bay.csv")
    options = ["--sst", tmp_path / "still.nc", "--observed", tmp_path / "bay.csv", "--out", tmp_path / "bay"]
    assert "collapsed" in tidings("train", "--recipe", "paper", *options, fails=True).err
    assert not (tmp_path / "bay").exists()


@pytest.mark.long
def test_reproduce_finds_a_planted_signal(tidings, sst_record, tmp_path):
    world.series(Bay=1.0).to_csv(tmp_path / "bay.csv")
    options = [
        "--sst",
        sst_record,
        "--observed",
        tmp_path / "bay.csv",
        "--seeds",
        3,
        "--out",
        tmp_path / "out",
    ]
    found = json.loads(tidings("reproduce", *options, "--json").out)
    assert (
        found["top10_accuracy"]
        > found["test_accuracy"]
        > found["baselines"]["always_warm"]["test_accuracy"] + 0.1
    )
    assert len(list((tmp_path / "out").glob("*.png"))) == 4


@pytest.mark.long
def test_reproduce_on_real_data(tidings, data, home_path):
    options = ["--sst", data / "sst/cobe2_ersst_4deg_1950-2022.nc", "--observed", data / "skill/pnw.csv"]
    found = json.loads(tidings("reproduce", *options, "--json").out)
    assert (found["seeds"], found["test_cases"]) == (20, 164)
    assert found["test_accuracy"] == pytest.approx(0.62, abs=0.03)
    assert found["top10_accuracy"] == pytest.approx(0.80, abs=0.08)
    assert (
        "over all seeds. Leading regions: the El Niño region"
        in (home_path / "reproduction/index.html").read_text()
    )
