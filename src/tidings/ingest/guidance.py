"""Guidance: the forecasts of dynamical models, and which files belong to which model."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from tidings.concepts import periods
from tidings.concepts.months import Month
from tidings.concepts.periods import Period
from tidings.concepts.predictands import Predictand
from tidings.errors import InputError
from tidings.geography.places import name_key

# A model is learned from this many years of one start and period, or more.
FEWEST_YEARS = 15
MAX_MODELS = 8
_DATE = r"(?<![a-z\d])f?(?:19|20)\d\d(?:[-_]?(?:0[1-9]|1[0-2])(?:[-_]?\d\d)?)?(?![a-z\d])"
_NOT_A_NAME = r"(hind|fore|refore)casts?|[hf]cst|prcp|prec|precip|rain|rainfall|tref|t2m|data|nc|tsv|txt|gz"


class Run(NamedTuple):
    """One forecast of a dynamical model. It was started by the first day of the month `start`."""

    start: Month
    period: Period


@dataclass(frozen=True, eq=False)
class Guidance:
    """One file's ensemble means, as (lat, lon) maps on a coarse grid. `grid` describes the file's own.

    A total is that of the period's mean month. The values are in the `base` unit if the file's `label` for
    them is known, and else as they came. `name` is the model's, and `is_named` if the user gave that.
    """

    name: str
    title: str
    layout: str
    grid: str
    lat: np.ndarray
    lon: np.ndarray
    label: str
    base: str | None
    members: int
    maps: Mapping[Run, np.ndarray]
    is_named: bool = False

    def map_of(self, run: Run) -> np.ndarray | None:
        """A season that the file lacks is the mean of its months."""
        if run in self.maps:
            return self.maps[run]
        months = [Run(run.start, Period(month, 1)) for month in run.period.first.through(run.period.last)]
        return np.mean([self.maps[one] for one in months], 0) if self.maps.keys() >= set(months) else None

    @property
    def years(self) -> list[int]:
        return sorted({run.start.year for run in self.maps})

    @property
    def starts(self) -> str:
        """'1 May'."""
        return ", ".join(
            f"1 {Month(month).day():%B}" for month in sorted({run.start % 12 + 12 for run in self.maps})
        )

    @property
    def seasons(self) -> str:
        """'Jun–Sep'."""
        return ", ".join(dict.fromkeys(run.period.time_of_year for run in sorted(self.maps)))

    def require(self, predictand: Predictand) -> None:
        if self.base not in (None, predictand.units):
            raise InputError(
                f"{self.title} is not a forecast of {predictand.name}. Guidance must be of the predictand."
            )


def is_uniform(values: np.ndarray) -> bool:
    """Archives fill a lost run with zeros."""
    return bool(values.size > 1 and np.fmax.reduce(values, None) == np.fmin.reduce(values, None))


def name_from(file_name: str) -> str:
    """The file's name without its dates, seasons and the like: 'cfsv2' for ond_cfsv2_2021.nc."""

    def says_when(word: str) -> bool:
        try:
            return len(word) > 2 and bool(periods.season(word))
        except InputError:
            return False

    words = re.split(r"[\W_]+", re.sub(_DATE, "", PurePath(file_name).name, flags=re.I))
    kept = [word for word in words if word and not (re.fullmatch(_NOT_A_NAME, word, re.I) or says_when(word))]
    return "-".join(kept) or "guidance"


def by_model(files: Iterable[Guidance]) -> dict[str, list[Guidance]]:
    """The files of each model, the longest first."""
    groups: dict[str, list[Guidance]] = {}
    for file in sorted(files, key=lambda one: -len(one.years)):
        groups.setdefault(name_key(file.name), []).append(file)
    return {own[0].name: own for _, own in sorted(groups.items())}


def joined(files: Sequence[Guidance]) -> list[Guidance]:
    """For training. Files too short to learn from continue the one model that has their grid and lacks their
    years.
    """
    models = by_model(files)
    long = {
        name: own
        for name, own in models.items()
        if len({year for one in own for year in one.years}) >= FEWEST_YEARS
    }
    renamed = []
    for name, own in models.items():
        others = [
            other
            for other, theirs in long.items()
            if theirs[0].grid == own[0].grid
            and all(one.maps.keys().isdisjoint(own[0].maps) for one in theirs)
        ]
        is_continuation = name not in long and len(others) == 1 and not own[0].is_named
        renamed += [replace(one, name=others[0] if is_continuation else name) for one in own]
    require_distinct(renamed)
    if len(by_model(renamed)) > MAX_MODELS:
        raise InputError(
            f"The guidance is from {len(by_model(renamed))} models, and the limit is {MAX_MODELS}."
        )
    return renamed


def require_distinct(files: Sequence[Guidance]) -> None:
    """Two files of one model may repeat a forecast, but not differ in it."""
    for name, own in by_model(files).items():
        seen: dict[Run, Guidance] = {}
        for file in own:
            for run, values in file.maps.items():
                first = seen.setdefault(run, file)
                if first is not file and not (
                    first.grid == file.grid and np.allclose(first.maps[run], values, 1e-3, equal_nan=True)
                ):
                    raise InputError(
                        f"{first.title} and {file.title} are both taken for the model {name}, and differ for "
                        f"{run.period.name}.",
                        "Leave one out. If they are two models, name each, as --guidance NAME=FILE.",
                    )
