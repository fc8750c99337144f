"""The hindcast beside africas2s's CCA: its speed and its skill, as it comes and tuned."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

from benchmarks.harness import Inputs, Target, header, in_turns, python, row, tidings
from tidings.forecast.distribution import Distribution
from tidings.geography import grid
from tidings.geography.places import cell_position
from tidings.months import Month
from tidings.predictands import RAINFALL, TEMPERATURE, Predictand
from tidings.publish.figures import estimate
from tidings.skill import seasonal
from tidings.skill.intervals import Estimate

SETTINGS = {"CCA as it comes": (), "CCA tuned": ("--tuned",)}


def _cases(inputs: Inputs) -> list[tuple[Path, Predictand]]:
    return [(inputs.globe, TEMPERATURE), (inputs.rain, RAINFALL)]


def _ours(inputs: Inputs, observed: Path, predictand: Predictand) -> list[object]:
    records = [
        "--sst",
        inputs.spliced,
        "--observed",
        observed,
        "--predictand",
        predictand.name,
        "--units",
        predictand.units,
    ]
    return [
        "hindcast",
        *records,
        "--from",
        "1995-01",
        "--to",
        "2019-12",
        "--out",
        inputs.scratch / f"{predictand.name}.csv",
    ]


def _theirs(inputs: Inputs, observed: Path, predictand: Predictand, out: Path) -> list[object]:
    return [
        "-m",
        "benchmarks.cca",
        inputs.spliced,
        observed,
        out,
        *(["--rainfall"] if predictand.is_total else []),
    ]


def speed(inputs: Inputs) -> Iterator[Target]:
    home = inputs.home("hindcast")
    for observed, predictand in _cases(inputs):
        theirs = _theirs(inputs, observed, predictand, inputs.scratch / "cca.csv")
        command = _ours(inputs, observed, predictand)
        ours, plain, tuned = in_turns(
            [
                lambda _, command=command: tidings(home, *command, "--lead", 3),
                lambda _, theirs=theirs: python(*theirs),
                lambda _, theirs=theirs: python(*theirs, "--tuned"),
            ],
            3,
        )
        work = f"africas2s's CCA over `hindcast`, {observed.name}, lead 3"
        measured = f"{ours}; CCA {plain}; tuned, on the tropics alone, {tuned.seconds:.3g} s"
        yield Target(work, measured, plain.seconds / ours.seconds, at_least=10)


def _gain(table: pd.DataFrame, mean: np.ndarray, sd: np.ndarray, predictand: Predictand) -> Estimate:
    """Of transformed forecasts, over the baseline in Tidings's hindcast `table`."""
    baseline = Distribution(table.baseline.values, table.baseline_sd.values, predictand).transformed
    lat = table.site.map({site: (cell_position(site) or (0,))[0] for site in table.site.unique()})
    cases = {
        "departure": mean,
        "sd": sd.clip(1e-4),
        "trend": baseline.mean,
        "trend_sd": baseline.sd,
        "observed": predictand.transform(table.observed.values),
        "sst_month": table.sst_month.map({one: Month.parse(one) for one in table.sst_month.unique()}).values,
        "weight": grid.area_weights(lat.values),
    }
    return seasonal.ocean_gain(cases)


def skill(inputs: Inputs) -> Iterator[str]:
    """Both are scored on the same cases, against the baseline that Tidings's hindcast gives."""
    home = inputs.home("skill")
    yield header("Lead 3", "Forecasts", "Tidings", *SETTINGS)
    runs = {
        (observed, setting): [
            *_theirs(inputs, observed, predictand, inputs.scratch / f"{observed.stem}{at}.csv"),
            *setting,
        ]
        for observed, predictand in _cases(inputs)
        for at, setting in enumerate(SETTINGS.values())
    }
    with mock.patch.dict(os.environ, OMP_NUM_THREADS="1"), ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda command: python(*command), runs.values()))
    for observed, predictand in _cases(inputs):
        command = _ours(inputs, observed, predictand)
        tidings(home, *command, "--lead", 3)
        ours = pd.read_csv(command[-1]).dropna(subset="observed")
        ours = ours[~predictand.is_dry(predictand.transform(ours.baseline), 3)]
        own = Distribution(ours.q50.values, ours.sd.values, predictand).transformed
        gains = [_gain(ours, *own, predictand)]
        for setting in SETTINGS.values():
            theirs = ours[["site", "sst_month"]].merge(pd.read_csv(runs[observed, setting][4]), "left")
            gains.append(_gain(ours, theirs["mean"].values, theirs.sd.values, predictand))
        yield row(observed.name, f"{len(ours):,}", *map(estimate, gains))
