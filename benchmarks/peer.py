"""The hindcast beside africas2s's CCA: its speed, and its skill as it comes and tuned."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.harness import Inputs, Target, header, in_turns, python, row, tidings
from benchmarks.networks import records
from benchmarks.skill import PLAN
from tidings.concepts.months import Month
from tidings.concepts.predictands import RAINFALL, TEMPERATURE, Predictand
from tidings.publish.words.numerals import estimate
from tidings.skill import seasonal
from tidings.training import hindcast, references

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


def _theirs(inputs: Inputs, observed: Path, predictand: Predictand) -> list[object]:
    return [
        "-m",
        "benchmarks.cca",
        inputs.spliced,
        observed,
        inputs.scratch / "cca.csv",
        *(["--rainfall"] if predictand.is_total else []),
    ]


def speed(inputs: Inputs) -> Iterator[Target]:
    home = inputs.home("hindcast")
    for observed, predictand in _cases(inputs):
        theirs = _theirs(inputs, observed, predictand)
        command = _ours(inputs, observed, predictand)
        ours, tuned = in_turns(
            [
                lambda _, command=command: tidings(home, *command, "--lead", 3),
                lambda _, theirs=theirs: python(*theirs, "--tuned"),
            ],
            3,
        )
        work = f"The tuned CCA over `hindcast`, {observed.name}"
        yield Target(work, f"{ours}; CCA {tuned}", tuned.seconds / ours.seconds, at_least=12)


def skill(inputs: Inputs) -> Iterator[str]:
    """Both are scored on the same cases, against the same baseline."""
    yield header("Lead 3", "Forecasts", "Tidings", *SETTINGS)
    for path, predictand in _cases(inputs):
        sst, observed = records(inputs, path, predictand)
        forecasts = hindcast.as_if_live(sst, observed, Month.of(1995, 1), Month.of(2019, 12), PLAN)
        ours = references.as_cases(forecasts, observed)
        keys = [
            (observed.sites[at], str(Month(month)))
            for at, month in zip(ours["position"], ours["sst_month"], strict=True)
        ]
        normal, gains = ours["normal"], [seasonal.crpss(ours)]
        for setting in SETTINGS.values():
            python(*_theirs(inputs, path, predictand), *setting)
            theirs = pd.read_csv(inputs.scratch / "cca.csv", index_col=["site", "sst_month"]).loc[keys]
            gains.append(
                seasonal.crpss(
                    {**ours, "departure": theirs["mean"].values - normal, "sd": theirs["sd"].values}
                )
            )
        yield row(path.name, f"{len(keys):,}", *map(estimate, gains))
