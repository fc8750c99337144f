"""The paper's experiment as a table and as a page of figures."""

from pathlib import Path

import numpy as np

from tidings import files
from tidings.geography.oceans import leading_regions
from tidings.publish import pages
from tidings.publish.drawing import charts, maps, ocean
from tidings.publish.words import numerals
from tidings.skill.reproduction import PUBLISHED, Reproduction, Trial
from tidings.skill.seasonal import Bin
from tidings.text import aligned

_BASELINES = {"always_warm": "Always warm", "persistence": "Persistence", "linear": "Linear (ridge)"}


def _relevance_map(relevance: np.ndarray, title: str) -> bytes:
    shading = ocean.relevance_shading(relevance, "PuOr_r", "Against the forecast", "For the forecast")
    return maps.relevance(shading, title=title)


def _table(result: Reproduction) -> list[list[str]]:
    def row(name: str, trial: Trial) -> list[str]:
        cells = [numerals.estimate(score, ".0%") for score in result.scores(trial).values()]
        return [name, *(cells if np.ptp(trial.test) else [*cells[:2], "–", "–"])]

    tests = len(result.test_months)
    return [
        [
            "Accuracy",
            f"Training ({len(result.training_months)})",
            f"Test ({tests})",
            f"Surest half ({tests // 2})",
            f"Surest tenth ({tests // 10})",
        ],
        ["Paper, as published", *(f"{figure:.0%}" for figure in PUBLISHED.values())],
        row(f"Ours, median of {len(result.network.test)} seeds", result.network),
        *(row(_BASELINES[name], trial) for name, trial in result.baselines.items()),
    ]


def as_text(result: Reproduction) -> str:
    table = _table(result)
    notes = f"In brackets: cases, and 90% intervals. Collapsed networks, kept in: {result.collapsed}."
    return "\n".join([*aligned(table), "", notes, f"Data: {result.data}"])


def write(result: Reproduction, folder: Path) -> Path:
    def curve(trial: Trial) -> list[Bin]:
        return [Bin(tenths / 10, result.test_accuracy(trial, tenths / 10), 0) for tenths in range(1, 11)]

    curves = {"The paper's network": curve(result.network)}
    curves |= {_BASELINES[name]: curve(result.baselines[name]) for name in ("linear", "persistence")}
    published = {
        1.0: PUBLISHED["test_accuracy"],
        0.5: PUBLISHED["top50_accuracy"],
        0.1: PUBLISHED["top10_accuracy"],
    }
    pictures = {
        "accuracy": charts.accuracy(curves, {"Always warm": float(result.test_warm.mean())}, published),
        "relevance-mean": _relevance_map(result.mean_relevance, "Mean relevance"),
    }
    for number, example in enumerate(result.examples, 1):
        title = f"Relevance of the ocean of {example.month.name}"
        pictures[f"relevance-{number}"] = _relevance_map(example.relevance, title)
    for name, png in pictures.items():
        files.write(folder / f"{name}.png", png)
    page = pages.render(
        "reproduction.html",
        result=result,
        table=_table(result),
        pictures=pictures,
        regions_of=leading_regions,
        source_of=pages.inline,
    )
    files.write(folder / "index.html", page)
    return folder / "index.html"
