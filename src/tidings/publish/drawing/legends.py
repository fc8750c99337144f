"""The colours of a map, and the key that explains them. Pictures and web maps are both drawn from these."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

# A picture's palette would merge a lighter grey than NEUTRAL with white.
NEUTRAL = "#ececec"
NEAR_NORMAL = "#b4b4b4"
DRY = "#b39ddb"
HATCHED = "▨"
UP = "▲"
DOWN = "▽"
STAR = "★"
NOTHING = -1


class Ramp(NamedTuple):
    """A run of colours with one meaning. Each label is the value from which its colour is used."""

    title: str
    colours: Sequence[str]
    labels: Sequence[str] = ("",)


class Mark(NamedTuple):
    symbol: str
    meaning: str


@dataclass(frozen=True)
class Shading:
    """For each place, its position among the `colours`, or NOTHING.

    `arrows` are 1 for up, and -1 for down.
    """

    classes: np.ndarray
    ramps: Sequence[Ramp]
    marks: Sequence[Mark] = ()
    hatched: np.ndarray | None = None
    arrows: np.ndarray | None = None

    @property
    def colours(self) -> list[str]:
        return [colour for ramp in self.ramps for colour in ramp.colours]

    def with_colour(self, where: np.ndarray, colour: str, title: str) -> Shading:
        """One more class, if any place is in it."""
        if not where.any():
            return self
        classes = np.where(where, len(self.colours), self.classes)
        return replace(self, classes=classes, ramps=[*self.ramps, Ramp(title, [colour])])

    def with_hatching(self, where: np.ndarray, meaning: str) -> Shading:
        return (
            replace(self, hatched=where, marks=[*self.marks, Mark(HATCHED, meaning)]) if where.any() else self
        )

    def with_arrows(self, arrows: np.ndarray, down: str, up: str) -> Shading:
        used = [Mark(*mark) for sign, *mark in ((1, UP, up), (-1, DOWN, down)) if (arrows == sign).any()]
        return replace(self, arrows=arrows, marks=[*self.marks, *used])


def _ramp(title: str, colour_map: str, start: float, end: float, steps: Sequence[float]) -> Ramp:
    colours = [to_hex(colour) for colour in colormaps[colour_map](np.linspace(start, end, len(steps)))]
    return Ramp(title, colours, [f"{step:g}" for step in steps[:-1]] + [f"{steps[-1]:g}+"])


def _shading(values: np.ndarray, steps: Sequence[float], ramps: Sequence[Ramp], neutral: str) -> Shading:
    """A positive value takes its colour from the last ramp, and a negative one from the first."""
    step = np.digitize(abs(values), steps) - 1
    classes = np.where(values > 0, len(steps) * (len(ramps) - 1) + step, step)
    shading = Shading(np.where(np.isnan(values), NOTHING, classes), ramps)
    return shading.with_colour(abs(values) < steps[0], NEUTRAL, neutral)


def diverging(
    values: np.ndarray, steps: Sequence[float], colour_map: str, *, less: str, more: str, neutral: str
) -> Shading:
    ramps = [_ramp(less, colour_map, 0.38, 0.05, steps), _ramp(more, colour_map, 0.62, 0.95, steps)]
    return _shading(values, steps, ramps, neutral)


def sequential(values: np.ndarray, steps: Sequence[float], *, title: str, neutral: str) -> Shading:
    return _shading(values, steps, [_ramp(title, "YlGnBu", 0.2, 0.9, steps)], neutral)


def one_side(
    values: np.ndarray, steps: Sequence[float], colour_map: str, *, is_more: bool, title: str, neutral: str
) -> Shading:
    """In the colours of one side of a diverging colour map."""
    return _shading(
        values, steps, [_ramp(title, colour_map, *((0.57, 1) if is_more else (0.43, 0)), steps)], neutral
    )


@cache
def side_colours(colour_map: str) -> tuple[str, str, str]:
    """One colour each for the lower, middle and upper tercile."""
    return to_hex(colormaps[colour_map](0.14)), NEAR_NORMAL, to_hex(colormaps[colour_map](0.84))
