"""The outlines of countries and regions: to draw them, and to find the one at a point."""

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from tidings.geography import countries, grid

POINTS_A_DEGREE = 200
# A harbour town can lie just outside a simplified coast.
COAST_KM = 30
type Detail = Literal["fine", "coarse"]


class Rings(NamedTuple):
    """Closed lines of (point, [lon, lat]), from 180°W to 180°E.

    A coast runs anticlockwise, and a hole clockwise. Each has its owner, and its box as west, south, east and
    north.
    """

    lines: list[np.ndarray]
    owners: np.ndarray
    boxes: np.ndarray

    @classmethod
    def of(cls, outlines: Mapping[Any, Sequence[np.ndarray]]) -> Rings:
        lines = [line for outline in outlines.values() for line in outline]
        owners = np.array([owner for owner, outline in outlines.items() for _ in outline])
        if not lines:
            return cls([], np.empty(0, int), np.empty((0, 4)))
        points = np.concatenate(lines)
        starts = np.cumsum([0, *map(len, lines[:-1])])
        return cls(
            lines, owners, np.hstack([end.reduceat(points, starts) for end in (np.minimum, np.maximum)])
        )

    def owner_at(self, lat: float, lon: float) -> Any:
        """That of the outline that holds a point, or else of the one whose coast is close by; or None."""
        point = np.array([(lon + 180) % 360 - 180, lat])
        near = np.flatnonzero(((self.boxes[:, :2] - 1 <= point) & (point <= self.boxes[:, 2:] + 1)).all(1))
        for owner in dict.fromkeys(self.owners[near].tolist()):
            if contains([self.lines[at] for at in near if self.owners[at] == owner], point[None]).all():
                return owner
        coasts = [(grid.kilometres(lat, lon, *self.lines[at].T[::-1]).min(), at) for at in near]
        return self.owners[min(coasts)[1]].item() if coasts and min(coasts)[0] <= COAST_KM else None


def contains(outline: Sequence[np.ndarray], points: np.ndarray) -> np.ndarray:
    """Whether each of (point, [lon, lat]) is inside. A second ring around it is a hole in the first."""
    from matplotlib.path import Path as Line

    return np.sum([Line(line).contains_points(points) for line in outline], 0) % 2 == 1


@cache
def _by_country(detail: Detail) -> dict[str, list[np.ndarray]]:
    with np.load(Path(__file__).with_name("countries.npz")) as file:
        steps, counts, owners = (file[f"{detail}_{part}"] for part in ("steps", "counts", "countries"))
    by_country: dict[str, list[np.ndarray]] = {code: [] for code in countries.by_code()}
    codes = list(by_country)
    points = steps.cumsum(1).T / POINTS_A_DEGREE
    for line, owner in zip(np.split(points, counts.cumsum()[:-1]), owners.tolist(), strict=True):
        by_country[codes[owner]].append(line)
    return by_country


def of_country(code: str, detail: Detail = "fine") -> list[np.ndarray]:
    return _by_country(detail)[code]


@cache
def rings(detail: Detail) -> Rings:
    """Those of all countries, by their codes."""
    return Rings.of(_by_country(detail))


@lru_cache(maxsize=2000)
def country_at(lat: float, lon: float) -> str | None:
    code: str | None = rings("fine").owner_at(lat, lon)
    return code
