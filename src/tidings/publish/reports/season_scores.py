"""Scores by site and season, as a table and as maps: of a hindcast, of a model, or of stored forecasts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from tidings.concepts.periods import Period, Window
from tidings.concepts.predictands import Predictand
from tidings.geography.domains import Domain
from tidings.publish.exports.tables import Table
from tidings.skill.by_site import FALSE_DISCOVERY_RATE, SCORES, Score

VERDICTS = {1: "better than chance", 0: "not told from chance", -1: "worse than chance"}
_PARTS = ("", "_low", "_high", "_baseline", "_verdict")
COLUMNS = ("site", "season", "lead", "years", *(score.name + part for score in SCORES for part in _PARTS))
_SCORE_COLUMNS = len(SCORES) * len(_PARTS)
TESTS = (
    "The tests allow for how many are made: of the scores that are marked as differing from chance, no more "
    f"than {FALSE_DISCOVERY_RATE:.0%} are expected to be luck."
)
ABOUT = {
    "rpss": "Ranked probability skill for the terciles of the normal. Chance scores 0.",
    "roc_area": "The mean of the areas for the lower and the upper tercile. Chance scores 0.5.",
    "correlation": "Of the forecast and the observed departures from the normal. Chance scores 0.",
    "_low, _high": "The score's 90% interval. Empty if there are too few years to judge.",
    "_baseline": "What the trend alone scores, or for rainfall chance.",
    "_verdict": TESTS,
}
# How far a score is from chance, at each step of a map's colours.
_STEPS = {
    "rpss": (0.02, 0.05, 0.1, 0.3, 0.5),
    "roc_area": (0.05, 0.1, 0.2, 0.3, 0.4),
    "correlation": (0.1, 0.2, 0.3, 0.5, 0.7),
}


class Cell(NamedTuple):
    """One score of one site and season."""

    value: float | None
    low: float | None
    high: float | None
    baseline: float | None
    verdict: int


def in_window(scores: xr.Dataset, window: Window) -> xr.Dataset:
    """The rows of its periods, at the lead that comes closest to the headline's."""
    periods = scores.isel(row=(scores["months"] == window.months) & scores["centre"].isin(window.centres))
    leads = np.unique(periods["lead"]).tolist()
    return periods.isel(row=periods["lead"] == window.nearest_lead(leads)) if leads else periods


def rows(scores: xr.Dataset, positions: dict[str, int]) -> Iterator[list[Any]]:
    """As `COLUMNS`, for these sites. Two towns may share a series."""
    scores = scores.isel(row=scores["position"].isin(list(positions.values())))
    columns = {str(name): column.values.tolist() for name, column in scores.variables.items()}
    for name in COLUMNS[-_SCORE_COLUMNS:]:
        if name.endswith("_verdict"):
            columns[name] = [VERDICTS[verdict] for verdict in columns[name]]
        else:
            columns[name] = [round(value, 3) + 0.0 if np.isfinite(value) else None for value in columns[name]]
    periods = map(Period.centred, columns["centre"], columns["months"], strict=True)
    columns["season"] = [period.time_of_year for period in periods]
    by_position = defaultdict(list)
    for position, *row in zip(*(columns[name] for name in ("position", *COLUMNS[1:])), strict=True):
        by_position[position].append(row)
    return ([site, *row] for site, position in positions.items() for row in by_position[position])


def cells(row: Sequence[Any]) -> list[Cell]:
    """A row's scores."""
    numbers = {words: number for number, words in VERDICTS.items()}
    parts = batched(row[-_SCORE_COLUMNS:], len(_PARTS), strict=True)
    return [Cell._make([*figures, numbers[verdict]]) for *figures, verdict in parts]


def in_brief(table: Table) -> Table:
    """For a terminal. The table may have more columns before its scores."""

    def words(cell: Cell) -> str:
        if cell.value is None:
            return ""
        interval = "too few to judge" if cell.low is None else f"{cell.low:z.2f} to {cell.high:z.2f}"
        baseline = "" if cell.baseline is None else f" [{cell.baseline:z.2f}]"
        return f"{cell.value:z.2f}{' *!'[cell.verdict]} ({interval}){baseline}"

    labels = len(table.columns) - _SCORE_COLUMNS
    return Table(
        [*table.columns[:labels], *(score.title for score in SCORES)],
        [[*row[:labels], *map(words, cells(row))] for row in table.rows],
    )


KEY_IN_BRIEF = f"* is better than chance, and ! worse. (90% interval) [the baseline's score]. {TESTS}"


def medians(scores: xr.Dataset, score: Score, predictand: Predictand) -> str:
    """For a map's caption."""
    median, baseline = (float(scores[name].median()) for name in (score.name, f"{score.name}_baseline"))
    rival = "the trend alone" if predictand.has_trend else "chance"
    years = float(scores["years"].median())
    return f"The median place scores {median:z.2f} in {years:.0f} years, and {rival} {baseline:z.2f}."


def draw(scores: xr.Dataset, score: Score, domain: Domain, title: str = "") -> tuple[bytes, Any]:
    """One season's map, and its key. Hatching marks what cannot be told from chance."""
    from tidings.publish.drawing import legends, maps

    values, verdicts = np.full((2, len(domain)), np.nan)
    values[scores["position"]] = scores[score.name]
    verdicts[scores["position"]] = scores[f"{score.name}_verdict"]
    less, more = (f"{score.title}, {side} {score.chance:g} by" for side in ("below", "above"))
    shading = legends.diverging(
        values - score.chance, _STEPS[score.name], "PuOr", less=less, more=more, neutral="About chance"
    )
    shading = shading.with_hatching((verdicts == 0) & np.isfinite(values), "Cannot be told from chance")
    return maps.area(domain, shading, title=title), shading
